from dataclasses import replace

import numpy as np
import pytest
import trimesh
from shapes import box, joined, mesh_of, sheet, sphere

from polykiln.compiler.simplify import simplify
from polykiln.compiler.visibility import keep_faces, stage, visible_faces
from polykiln.core.material import Material
from polykiln.core.parallel import using_threads
from polykiln.geometry.compact import drop_unused_vertices
from polykiln.geometry.rays import RayScene
from polykiln.geometry.sampling import face_normals, unit_rows
from polykiln.measure.backfaces import shows_back_faces

PLAIN, SINGLE_SIDED = Material(), Material(double_sided=False)


def turned(mesh):
    return replace(mesh, faces=mesh.faces[:, ::-1].copy())


def merged(mesh):
    return np.zeros(mesh.part_ids.max() + 1, np.int32)


def remove_hidden(mesh, materials, groups, **options):
    return keep_faces(mesh, visible_faces(mesh, materials, groups, **options))


def kept_shares(*parts, materials=None):
    """Of each part's faces, when all are one group."""
    mesh = joined(*parts, as_parts=True)
    kept = visible_faces(replace(mesh, material_ids=mesh.part_ids), materials or [PLAIN] * len(parts), merged(mesh))
    return (np.bincount(mesh.part_ids, kept) / np.bincount(mesh.part_ids)).tolist()


def lathed(profile):
    shape = trimesh.creation.revolve(np.array(profile), sections=24)
    positions, faces = trimesh.remesh.subdivide_to_size(shape.vertices, shape.faces, 0.04)
    shape = trimesh.Trimesh(positions, faces)
    return mesh_of(shape.vertices, shape.faces)


def first_seen(mesh, count=200_000):
    """The faces that random lines from outside meet first, and whether from behind."""
    random = np.random.default_rng(7)
    directions = unit_rows(random.standard_normal((count, 3)))
    targets = random.uniform(mesh.positions.min(0), mesh.positions.max(0), (count, 3))
    faces = RayScene(mesh.positions, mesh.faces).first_hits(targets - 2 * directions, directions).faces
    faces, directions = faces[faces >= 0], directions[faces >= 0]
    return faces, (face_normals(mesh.positions, mesh.faces[faces]) * directions).sum(axis=1) > 0


@pytest.mark.parametrize("material", [PLAIN, SINGLE_SIDED])
@pytest.mark.parametrize("wind", [lambda mesh: mesh, turned])
@pytest.mark.parametrize("radius", [0.01, 0.2495])
def test_a_sphere_inside_a_sphere_goes(material, wind, radius):
    assert kept_shares(sphere(), wind(sphere(radius=radius)), materials=[material] * 2) == [1, 0]


def test_the_result_says_how_much_went():
    result = remove_hidden(joined(sphere(), sphere(radius=0.125)), [PLAIN], np.zeros(1, np.int32))
    assert (result.removed_faces, result.removed_share) == (1280, pytest.approx(0.2))
    assert np.array_equal(result.mesh.positions, sphere().positions)


@pytest.mark.parametrize(
    "material",
    [
        Material(alpha_mode="blend"),
        Material(alpha_mode="mask"),
        Material(extensions={"KHR_materials_transmission": {"transmissionFactor": 1.0}}),
    ],
)
def test_what_is_behind_glass_or_a_cut_out_stays(material):
    assert kept_shares(sphere(), sphere(radius=0.1), materials=[material, PLAIN]) == [1, 1]
    assert kept_shares(sphere(), sphere(radius=0.1), materials=[PLAIN, material]) == [1, 0]


def test_an_inside_out_hull_stays_and_hides_nothing_if_it_is_single_sided():
    parts = turned(sphere()), sphere(radius=0.24)
    assert kept_shares(*parts, materials=[SINGLE_SIDED] * 2) == [1, 1]
    assert kept_shares(*parts, materials=[Material(double_sided=True)] * 2) == [1, 0]


def test_a_floor_under_a_wider_box_is_seen_from_below():
    assert kept_shares(sheet(), box(3, (0.6, 0.6, 0.2), (0, 0, 0.1001)))[0] == 1


@pytest.mark.parametrize(
    "profile",
    [
        pytest.param([(0, -0.3), (0.1, -0.3), (0.1, 0.3), (0.005, 0.3), (0.005, -0.25), (0, -0.25)], id="bore"),
        pytest.param([(0, -0.3), (0.15, -0.3), (0.15, 0.2), (0.02, 0.25), (0.02, 0.3)], id="bottle"),
    ],
)
def test_what_lies_at_the_end_of_a_narrow_way_stays(profile):
    vessel, pebble = lathed(profile), sphere(1, 0.003, (0, 0, -0.24))
    # Nobody sees the pebble's underside.
    assert kept_shares(vessel, pebble) == [1, pytest.approx(1, abs=0.1)]


def test_the_walls_of_a_narrow_slit_stay():
    halves = (box(4, (0.2, 0.5, 0.5), (side * 0.1005, 0, 0)) for side in (-1, 1))
    assert kept_shares(*halves) == [1, 1]


def test_all_that_shows_through_a_small_hole_stays():
    outer, inner = sphere(5), sphere(4, 0.2)
    is_wall = np.linalg.norm(outer.positions[outer.faces].mean(axis=1) - (0, 0, 0.25), axis=1) > 0.006
    mesh = joined(drop_unused_vertices(outer.take_faces(is_wall)), inner)
    kept = visible_faces(mesh, [PLAIN], merged(mesh))[-len(inner.faces) :]
    heights = inner.positions[inner.faces, 2].mean(axis=1)
    # From the hole, the horizon is at a height of 0.2 ** 2 / 0.25.
    assert kept[heights > 0.165].all()
    assert not kept[heights < 0.12].any()


def test_solids_that_overlap_lose_what_is_buried_but_for_a_margin():
    mesh = joined(*(sphere(5, 0.2, (x, 0, 0)) for x in (-0.1, 0.1)), as_parts=True)
    kept = visible_faces(mesh, [PLAIN], merged(mesh))
    depths = mesh.positions[mesh.faces, 0].mean(axis=1) * (1 - 2 * mesh.part_ids)
    assert kept[depths < 0.002].all()
    assert not kept[depths > 0.015].any()
    reduced = simplify(remove_hidden(mesh, [PLAIN], merged(mesh), triangles=600).mesh, triangles=600)
    assert not first_seen(reduced)[1].any()
    assert not shows_back_faces(reduced)


def test_the_buried_end_of_a_coarse_post_goes():
    assert kept_shares(box(), box(0, (0.1, 0.1, 0.6), (0, 0, 0.3))) == [1, 10 / 12]


def test_a_patch_too_small_to_pay_for_its_border_stays():
    ball, button = sphere(5), sphere(2, 0.022, (0, 0, 0.25))
    assert kept_shares(ball, button)[0] == 1


def test_a_heap_loses_its_inside_and_keeps_what_shows():
    random = np.random.default_rng(0)
    heap = joined(*(box(0, random.uniform(0.06, 0.12, 3), at) for at in random.uniform(-0.15, 0.15, (600, 3))))
    kept = visible_faces(heap, [PLAIN], merged(heap))
    assert kept.mean() < 0.3
    assert kept[first_seen(heap)[0]].mean() > 1 - 5e-5


def test_each_group_is_tested_alone(monkeypatch):
    """Each of 300 nested parts holds a small box of its own."""
    # As few lines for each as thousands of parts would get.
    monkeypatch.setattr("polykiln.compiler.visibility.search._PIECES_WITH_BONUS", 1)
    shell = joined(box(), box(size=(0.2, 0.2, 0.2)))
    sizes = np.geomspace(1e-3, 1, 300, dtype=np.float32)
    mesh = joined(*(replace(shell, positions=shell.positions * size) for size in sizes), as_parts=True)
    alone = visible_faces(mesh, [PLAIN], np.arange(300, dtype=np.int32) * 7)
    assert alone.tolist() == ([True] * 12 + [False] * 12) * 300
    in_pairs = visible_faces(mesh, [PLAIN], np.arange(300, dtype=np.int32) // 2)
    assert in_pairs.tolist() == ([False] * 24 + [True] * 12 + [False] * 12) * 150


def test_a_group_without_area_is_not_removed():
    line = mesh_of([(0, 0, 0), (0.1, 0, 0), (0.2, 0, 0)], [(0, 1, 2)])
    assert remove_hidden(line, [PLAIN], merged(line)).mesh is line
    assert visible_faces(joined(box(), line, as_parts=True), [PLAIN], np.array([0, 1, 2], np.int32)).all()


def test_a_large_clean_surface_gets_only_a_glance(monkeypatch):
    monkeypatch.setattr(stage, "search", None)
    mesh = sphere(6)
    assert remove_hidden(mesh, [PLAIN], merged(mesh)).mesh is mesh


@pytest.mark.parametrize("radius", [0.01, 0.2495])
def test_a_glance_notices_a_close_shell_and_a_small_dense_one(radius):
    assert kept_shares(sphere(6), sphere(5, radius)) == [1, 0]


def test_a_glance_notices_a_small_coarse_piece():
    assert kept_shares(sphere(6), sphere(2, 0.005)) == [1, 0]


def test_threads_do_not_change_the_result():
    mesh = joined(*(sphere(4, 0.2, (x, 0, 0)) for x in (-0.1, 0.1)))
    with using_threads(1):
        alone = visible_faces(mesh, [PLAIN], merged(mesh))
    with using_threads(3):
        assert np.array_equal(visible_faces(mesh, [PLAIN], merged(mesh)), alone)
