from dataclasses import replace

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from shapes import box, edge_uses, joined, mesh_of, sheet, sphere, torus

from polykiln.compiler.simplify import collapse_mesh, simplify, simplify_keeping_uvs
from polykiln.compiler.simplify.descent import is_searchable
from polykiln.core.parallel import using_threads


def as_trimesh(mesh):
    return trimesh.Trimesh(mesh.positions, mesh.faces, process=False)


def bumpy_sphere(subdivisions):
    mesh = sphere(subdivisions)
    x, y, z = mesh.positions.T
    return mesh_of(mesh.positions * (1 + 0.1 * np.sin(30 * x) * np.cos(23 * y + 17 * z))[:, None], mesh.faces)


def wall_with_windows():
    wall = sheet(48)
    cells = np.floor((wall.positions[wall.faces].mean(1)[:, :2] + 0.25) * 96).astype(int)
    return wall.take_faces(~((cells % 16 >= 4) & (cells % 16 < 12)).all(1))


@pytest.mark.parametrize("draft", [False, True])
@pytest.mark.parametrize(("mesh", "euler"), [(bumpy_sphere(5), 2), (torus(96, 48), 0)])
def test_closed_in_closed_out(mesh, euler, draft):
    result = as_trimesh(simplify(mesh, triangles=500, draft=draft))
    assert len(result.faces) == 500
    assert result.is_watertight and result.is_winding_consistent
    assert result.euler_number == euler
    assert result.volume == pytest.approx(as_trimesh(mesh).volume, rel=0.03)


def test_a_box_comes_back_as_its_twelve_triangles():
    result = simplify(box(4), triangles=12)
    assert len(result.faces) == 12
    np.testing.assert_allclose(np.abs(result.positions), 0.25, atol=2e-4)


@pytest.mark.parametrize("triangles", [60, 100, 300])
def test_fitting_does_not_dent_a_cone_of_long_faces(triangles):
    cone = trimesh.creation.cone(0.25, 0.5, sections=128).subdivide()
    result = as_trimesh(simplify(mesh_of(cone.vertices, cone.faces), triangles=triangles))
    _, distances, _ = trimesh.proximity.closest_point_naive(cone, np.vstack([result.vertices, result.triangles_center]))
    assert distances.max() < 0.002


def test_a_sphere_is_fitted_nearer_than_any_inscribed_mesh():
    result = simplify(sphere(5), triangles=320)
    inscribed = as_trimesh(sphere(2))

    def mean_error(mesh):
        return np.abs(np.linalg.norm(trimesh.sample.sample_surface(mesh, 20_000, seed=1)[0], axis=1) - 0.25).mean()

    assert mean_error(as_trimesh(result)) < 0.35 * mean_error(inscribed)


@pytest.mark.parametrize("reduce", [simplify, simplify_keeping_uvs])
def test_a_wall_with_windows_keeps_its_outlines_and_does_not_fold(reduce):
    result = as_trimesh(reduce(wall_with_windows(), triangles=80))
    assert len(result.faces) <= 80
    np.testing.assert_allclose(result.face_normals[:, 2], 1, atol=1e-5)
    assert result.area == pytest.approx(0.25 * 3 / 4, rel=2e-3)
    assert result.euler_number == 1 - 9
    assert np.abs(result.vertices).max() < 0.2502


def test_a_hole_stays_one_hole():
    mesh = bumpy_sphere(5)
    result = as_trimesh(simplify(mesh.take_faces(mesh.positions[mesh.faces, 1].mean(1) < 0.15), triangles=400))
    assert len(result.faces) in (399, 400)
    assert result.euler_number == 1
    assert edge_uses(result.faces).max() == 2


def test_small_parts_vanish_before_a_large_one_suffers():
    crumbs = np.random.default_rng(0).uniform(-0.4, 0.4, (400, 3))
    mesh = joined(sphere(4), *(box(0, (0.001,) * 3, center) for center in crumbs))
    result = simplify(mesh, triangles=300)
    assert 297 <= len(result.faces) <= 300
    assert as_trimesh(result).volume == pytest.approx(4 / 3 * np.pi * 0.25**3, rel=0.02)


def panels():
    """A square of 16 by 16, with gaps of a fiftieth of a panel."""
    panel, steps = sheet(2), np.arange(16) / 32 - 0.25
    return [mesh_of(panel.positions * 0.98 / 16 + [x, y, 0], panel.faces) for x in steps for y in steps]


@pytest.mark.parametrize("reduce", [simplify, simplify_keeping_uvs])
def test_loose_panels_fuse_before_they_vanish(reduce):
    result = as_trimesh(reduce(joined(*panels()), triangles=100))
    assert len(result.faces) <= 100 and result.euler_number == 1
    assert result.area == pytest.approx(0.25, rel=0.01)


def test_panels_of_different_parts_never_fuse():
    mesh = joined(*panels())
    mesh = replace(mesh, part_ids=(np.arange(len(mesh.faces)) >= len(mesh.faces) // 2).astype(np.int32))
    result = simplify(mesh, triangles=100)
    assert not set(result.faces[result.part_ids == 0].flat) & set(result.faces[result.part_ids == 1].flat)
    assert as_trimesh(result).euler_number == 2


def test_the_details_that_a_kitbash_loses_do_not_bend_its_walls():
    spots = np.random.default_rng(0).uniform(-0.24, 0.24, (500, 2))
    result = simplify(joined(box(2), *(box(1, (0.01,) * 3, (x, y, 0.254)) for x, y in spots)), triangles=2000)
    main = max(as_trimesh(result).split(only_watertight=False), key=lambda piece: piece.area)
    np.testing.assert_allclose(np.abs(main.vertices).max(1), 0.25, atol=1e-5)
    assert main.area == pytest.approx(1.5, rel=1e-4)


def test_a_slanting_pipe_of_slivers_is_reduced_without_searching_it():
    turn = trimesh.transformations.euler_matrix(0.5, 0.7, 0.3)
    fine = trimesh.creation.cylinder(0.03, 0.6, sections=4000, transform=turn)
    mesh = mesh_of(fine.vertices, fine.faces)
    assert is_searchable(sphere(4)) and not is_searchable(mesh)
    result = as_trimesh(simplify(mesh, triangles=320))
    assert result.is_watertight and result.volume == pytest.approx(fine.volume, rel=0.01)


def test_parts_keep_their_faces():
    result = simplify(joined(sphere(4, 0.1, (-0.2, 0, 0)), sphere(4, 0.1, (0.2, 0, 0)), as_parts=True), triangles=400)
    np.testing.assert_array_equal(result.part_ids, result.positions[result.faces[:, 0], 0] > 0)
    assert 150 < result.part_ids.sum() < 250


def test_a_hidden_surface_gets_fewer_triangles_than_an_open_one():
    result = simplify(joined(sphere(4), sphere(4, 0.24), as_parts=True), triangles=1000)
    hidden, shown = result.part_ids.sum(), (result.part_ids == 0).sum()
    assert hidden < 0.85 * shown


def test_a_thousand_faces_on_one_edge_still_meet_the_budget():
    turns = np.linspace(0, 2 * np.pi, 1000, endpoint=False)
    rim = 0.25 * np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
    mesh = mesh_of([[0, 0, -0.2], [0, 0, 0.2], *rim], [[0, 1, 2 + index] for index in range(1000)])
    assert 98 <= len(simplify(mesh, triangles=100).faces) <= 100


@pytest.mark.parametrize("chunk_vertices", [3000, 87], ids=["3 chunks", "117 chunks"])
def test_the_result_does_not_depend_on_the_threads(chunk_vertices, monkeypatch):
    monkeypatch.setattr(collapse_mesh, "MIN_CHUNK_VERTICES", chunk_vertices)
    mesh, results = bumpy_sphere(5), []
    for threads in (1, 5):
        with using_threads(threads):
            results.append(simplify(mesh, triangles=5000))
    np.testing.assert_array_equal(results[0].positions, results[1].positions)
    np.testing.assert_array_equal(results[0].faces, results[1].faces)
    assert len(results[0].faces) == 5000 and as_trimesh(results[0]).is_watertight


def test_a_mesh_within_the_budget_is_left_alone():
    mesh = sphere(2)
    result = simplify(mesh, triangles=320)
    np.testing.assert_array_equal(result.positions, mesh.positions)
    np.testing.assert_array_equal(result.faces, mesh.faces)


@given(st.integers(0, 2**32), st.integers(5, 300), st.integers(4, 200))
def test_any_soup_reaches_any_budget(seed, vertices, budget):
    random = np.random.default_rng(seed)
    faces = np.unique(np.sort(random.integers(0, vertices, (600, 3))), axis=0)
    faces = random.permuted(faces[(np.diff(faces) > 0).all(1)], axis=1)
    result = simplify(mesh_of(random.uniform(-0.28, 0.28, (vertices, 3)), faces), triangles=budget)
    assert 0 < len(result.faces) <= budget
    assert (np.diff(np.sort(result.faces)) > 0).all()
    assert np.abs(result.positions).max() < 2
