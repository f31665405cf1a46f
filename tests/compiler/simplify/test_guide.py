from dataclasses import replace

import numpy as np
import pytest
from modular import tile, tree, wall
from shapes import box, edge_uses, joined, mesh_of, sheet, sphere

from polykiln.compiler.simplify import Guide, LocksForbidError, reduce_keeping_uvs, simplify, simplify_keeping_uvs
from polykiln.compiler.simplify.exposure import vertex_importance
from polykiln.compiler.simplify.locks import border_vertices
from polykiln.core.material import Material
from polykiln.geometry.rays import RayScene
from polykiln.geometry.sampling import face_areas

LEAVES = (Material(), Material(alpha_mode="mask", double_sided=True))
REDUCERS = {
    "free": lambda mesh, count, guide: guide.with_coverage(simplify(mesh, triangles=count, guide=guide)),
    "own UVs": lambda mesh, count, guide: simplify_keeping_uvs(mesh, triangles=count, guide=guide),
    "lower level": lambda mesh, count, guide: reduce_keeping_uvs(mesh, [count], guide)[0],
}
every_reducer = pytest.mark.parametrize("reduce", REDUCERS.values(), ids=REDUCERS)


def edges_at(mesh, is_chosen):
    """Directed, by their coordinates."""
    ends = mesh.positions[np.stack([mesh.faces, np.roll(mesh.faces, -1, 1)], -1).reshape(-1, 2)]
    return {tuple(edge.reshape(-1)) for edge in ends[is_chosen(ends).all(1)]}


def test_a_box_is_locked_along_its_edges_and_a_sheet_along_its_border():
    assert border_vertices(box(2)).sum() == 8 + 12 * 3
    assert border_vertices(sheet(4)).sum() == 16
    two = joined(box(2), box(2, (0.1, 0.1, 0.1)), as_parts=True)
    assert border_vertices(two).sum() == 2 * 44


@every_reducer
def test_an_open_border_keeps_every_edge(reduce):
    mesh = tile(1)
    result = reduce(mesh, 200, Guide(mesh, lock_border=True))
    assert len(result.faces) in (199, 200) and (edge_uses(result.faces) == 1).sum() == 96
    for axis in range(2):
        for side in (-0.25, 0.25):
            on_side = lambda ends: ends[..., axis] == side  # noqa: B023, E731
            assert edges_at(mesh, on_side) <= edges_at(result, on_side)


@every_reducer
def test_a_closed_wall_keeps_its_ends_and_stays_within_them(reduce):
    mesh = wall(1)
    result = reduce(mesh, 400, Guide(mesh, lock_border=True))
    assert (edge_uses(result.faces) == 2).all() and np.abs(result.positions[:, 0]).max() == 0.25

    def end_area(of):
        return face_areas(of.positions, of.faces[(of.positions[of.faces, 0] == 0.25).all(1)]).sum()

    assert end_area(result) == pytest.approx(end_area(mesh), rel=1e-5)


@pytest.mark.parametrize("reduce", [simplify, simplify_keeping_uvs])
@pytest.mark.parametrize("mesh", [tile(1), wall(2)], ids=["tile", "wall"])
def test_the_least_budget_that_an_error_names_will_do(mesh, reduce):
    guide = Guide(mesh, lock_border=True)
    with pytest.raises(LocksForbidError) as raised:
        reduce(mesh, triangles=20, guide=guide)
    least = raised.value.least
    result = reduce(mesh, triangles=least, guide=guide)
    assert len(result.faces) <= least < 2.2 * len(guide.locked)
    assert len(guide.locked_in(result)) == len(guide.locked)


@pytest.mark.parametrize("reduce", [simplify, simplify_keeping_uvs])
def test_an_error_bound_keeps_the_locks(reduce, monkeypatch):
    monkeypatch.setattr("polykiln.compiler.simplify.nearness._SAMPLES", 10_000)
    mesh = tile(1)
    guide = Guide(mesh, lock_border=True)
    result = reduce(mesh, max_error=0.005, guide=guide)
    assert len(result.faces) < 400 and len(guide.locked_in(result)) == len(guide.locked)


@every_reducer
@pytest.mark.parametrize(("paint", "density"), [(0.25, 2), (0.5, 4)])
def test_each_quarter_of_paint_about_doubles_the_triangles(paint, density, reduce):
    mesh = sphere(5)
    result = reduce(mesh, 1500, Guide(mesh, paint=np.float32(paint) * (mesh.positions[:, 0] > 0)))
    painted = np.count_nonzero(result.positions[result.faces, 0].mean(1) > 0)
    assert painted / (len(result.faces) - painted) == pytest.approx(density, rel=0.35)


def test_white_paint_keeps_its_faces_through_two_reductions():
    mesh = sphere(4)
    guide = Guide(mesh, paint=(mesh.positions[:, 0] > 0.23).astype(np.float32))
    (result,) = reduce_keeping_uvs(simplify(mesh, triangles=900, guide=guide), [400], guide)
    white = lambda ends: ends[..., 0] > 0.23  # noqa: E731
    assert len(result.faces) == 400 and edges_at(mesh, white) <= edges_at(result, white)


@pytest.mark.parametrize(
    ("shell", "inside_out", "hides"),
    [
        (Material(double_sided=True), True, True),
        (Material(double_sided=False), False, True),
        (Material(double_sided=False), True, False),
        (Material(alpha_mode="mask"), False, False),
        (Material(alpha_mode="blend"), False, False),
    ],
)
def test_what_a_shell_hides_depends_on_its_material(shell, inside_out, hides):
    inner, outer = sphere(2, 0.2), sphere(2)
    mesh = joined(inner, mesh_of(outer.positions, outer.faces[:, ::-1]) if inside_out else outer, as_parts=True)
    mesh = replace(mesh, material_ids=mesh.part_ids)
    importance = vertex_importance(mesh, Guide(mesh, (Material(), shell)).stops(mesh))[: len(inner.positions)]
    assert importance.max() < 0.11 if hides else importance.min() > 1


def covered(mesh):
    x, y = np.meshgrid(*[np.linspace(-0.35, 0.35, 200)] * 2)
    origins = np.stack([x, y, 1 + 0 * x], -1).reshape(-1, 3)
    return RayScene(mesh.positions, mesh.faces).occluded(origins, np.array([0, 0, -1])).reshape(200, 200)


@every_reducer
@pytest.mark.parametrize("cells", [1, 2])
def test_foliage_keeps_its_coverage_and_its_trunk(cells, reduce):
    mesh = tree(cells=cells)
    result = reduce(mesh, 250, Guide(mesh, LEAVES))
    before, after = covered(mesh), covered(result)
    assert 240 <= len(result.faces) <= 250
    assert after.sum() == pytest.approx(before.sum(), rel=0.12)
    np.testing.assert_array_equal(after[:50], before[:50])
    if result.uv_sets:  # every card still shows its whole leaf
        uvs = result.uv_sets[0].values[result.uv_sets[0].indices[result.material_ids == 1]]
        np.testing.assert_allclose(np.abs(np.linalg.det(uvs[:, 1:] - uvs[:, :1])), 1, atol=0.05)


def test_an_open_trunk_in_the_crown_is_no_card():
    leaves, tube = tree(), box(1, (0.1, 0.2, 0.1), (0, 0.1, 0))
    mesh = joined(leaves, tube.take_faces(np.ptp(tube.positions[tube.faces, 1], axis=1) > 0))
    mesh = replace(mesh, material_ids=np.pad(leaves.material_ids, (0, 32)))
    assert Guide(mesh, LEAVES).cards(mesh).is_card.sum() == 800


def test_panes_in_a_wall_are_no_foliage():
    pane = sheet(1)
    panes = joined(*(mesh_of(0.02 * pane.positions + [0.012 * i - 0.3, 0, 0], pane.faces) for i in range(50)))
    assert Guide(panes, LEAVES[1:]).cards(panes) is None
