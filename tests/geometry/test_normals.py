from dataclasses import replace

import numpy as np
import pytest
import shapes
import trimesh

from polykiln.geometry.normals import angle_of, shading_normals


def at_corners(mesh, angle=None):
    normals = shading_normals(mesh, angle)
    return normals.values[normals.rows(mesh.faces)]


def of_faces(mesh):
    return trimesh.Trimesh(mesh.positions, mesh.faces, process=False).face_normals[:, None].repeat(3, axis=1)


def roof(turn_deg):
    turn = np.radians(turn_deg)
    return shapes.mesh_of([[0, 0, 0], [0, 1, 0], [-1, 0, 0], [np.cos(turn), 0, -np.sin(turn)]], [[0, 1, 2], [0, 3, 1]])


def rough_ball(subdivisions, roughness):
    ball = shapes.sphere(subdivisions)
    bumps = 1 + roughness * np.random.default_rng(0).uniform(-1, 1, (len(ball.positions), 1))
    return shapes.mesh_of(ball.positions * bumps, ball.faces)


def test_the_angle_is_within_its_stated_error():
    angles = np.linspace(0, np.pi, 181)
    found = [angle_of(3 * np.sin(angle), 3 * np.cos(angle)) for angle in angles]
    np.testing.assert_allclose(found, angles, atol=np.radians(0.025))


def test_an_edge_is_smooth_below_the_angle_and_sharp_above():
    np.testing.assert_allclose(at_corners(roof(60), 61)[:, 0], [[0.5, 0, 0.75**0.5]] * 2, atol=1e-6)
    np.testing.assert_allclose(at_corners(roof(60), 59)[:, 0], [[0, 0, 1], [0.75**0.5, 0, 0.5]], atol=1e-6)


def test_smooth_normals_match_trimesh():
    ball = rough_ball(3, 0.05)
    expected = trimesh.Trimesh(ball.positions, ball.faces, process=False).vertex_normals
    normals = shading_normals(ball, 180)
    assert normals.indices is None
    np.testing.assert_allclose(normals.values, expected, atol=2e-4)


def test_zero_is_faceted_but_leaves_a_flat_wall_whole():
    np.testing.assert_allclose(at_corners(shapes.sphere(2), 0), of_faces(shapes.sphere(2)), atol=1e-6)
    assert len(shading_normals(shapes.box(2), 0).values) == 6 * 25


@pytest.mark.parametrize("subdivisions", [0, 5])
def test_a_box_is_crisp_by_default(subdivisions):
    box = shapes.box(subdivisions)
    np.testing.assert_allclose(at_corners(box), of_faces(box), atol=1e-6)


@pytest.mark.parametrize(("sides", "normals"), [(8, 50), (12, 50)])
def test_twelve_sides_are_round_by_default_and_eight_are_flat(sides, normals):
    """Each cap has `sides + 1` normals, and the wall two or four for each side."""
    shape = trimesh.creation.cylinder(0.2, 0.5, sections=sides)
    assert len(shading_normals(shapes.mesh_of(shape.vertices, shape.faces)).values) == normals


def test_a_fillet_does_not_bend_the_wall_beside_it():
    positions = [[0, 0, 0], [0, 1, 0], [-1, 0, 0], [0.001, 0, -0.0005]]
    assert at_corners(shapes.mesh_of(positions, [[0, 1, 2], [0, 3, 1]]))[0, 0, 2] > np.cos(np.radians(0.1))


def test_a_coarse_scan_is_smooth_by_default():
    scan = rough_ball(5, 0.012)
    assert shading_normals(scan, 35).indices is not None
    np.testing.assert_array_equal(at_corners(scan), at_corners(scan, 180))


def test_fine_noise_on_a_design_is_smooth_by_default():
    grain = rough_ball(3, 0.2)
    assert shading_normals(grain).indices is not None
    design = shapes.joined(replace(grain, positions=grain.positions / 100), shapes.box(center=(1, 0, 0)))
    np.testing.assert_allclose(at_corners(design)[:1280], at_corners(design, 180)[:1280], atol=1e-6)


def test_a_sliver_does_not_bridge_a_crease():
    positions = [[0, 0, 0], [0, 1, 0], [-1, 0, 0], [0, 0, -1], [0, 0.5, 0]]
    mesh = shapes.mesh_of(positions, [[0, 1, 2], [0, 4, 1], [0, 3, 4], [4, 3, 1]])
    np.testing.assert_allclose(at_corners(mesh, 30)[[0, 2, 3]], of_faces(mesh)[[0, 2, 3]], atol=1e-6)


def test_back_to_back_faces_do_not_cancel():
    mesh = shapes.mesh_of(np.eye(3), [[0, 1, 2], [0, 2, 1]])
    np.testing.assert_allclose(at_corners(mesh, 180), of_faces(mesh), atol=1e-6)


def test_faces_without_area_get_a_unit_normal():
    line = shapes.mesh_of([[0, 0, 0], [1, 0, 0], [2, 0, 0], [5, 5, 5]], [[0, 1, 2]])
    np.testing.assert_allclose(np.linalg.norm(shading_normals(line).values, axis=1), 1)
