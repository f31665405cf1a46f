from dataclasses import replace

import numpy as np
import shapes

from polykiln.core.mesh import Attribute
from polykiln.formats.reading import read_scene
from polykiln.geometry.tangents import mikk_tangents
from polykiln.geometry.triangulate import triangulate


def at_corners(mesh):
    tangents = mikk_tangents(mesh)
    return tangents.values[tangents.indices]


def flat(positions, faces, uvs, normal=(0, 0, 1)):
    normals = Attribute(np.tile(np.float32(normal), (len(positions), 1)))
    return shapes.mesh_of(positions, faces, normals=normals, uv_sets=(Attribute(np.float32(uvs)),))


TRIANGLE = [[0, 0, 0], [1, 0, 0], [0, 1, 0]], [[0, 1, 2]]
KITE = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [-1, 0, 0]], [[0, 1, 2], [0, 2, 3]]


def test_an_upright_picture_has_its_tangent_to_the_right_and_a_positive_sign():
    assert at_corners(flat(*TRIANGLE, [[0, 1], [1, 1], [0, 0]])).tolist() == [[[1, 0, 0, 1]] * 3]


def test_the_tangent_is_at_right_angles_to_the_normal():
    tangents = at_corners(flat(*TRIANGLE, [[0, 1], [1, 1], [0, 0]], normal=(0.6, 0, 0.8)))
    np.testing.assert_allclose(tangents[0], [[0.8, 0, -0.6, 1]] * 3, atol=1e-6)


def test_a_mirror_line_splits_its_vertices():
    tangents = at_corners(flat(*KITE, [[0, 1], [1, 1], [0, 0], [1, 1]]))
    assert tangents.tolist() == [[[1, 0, 0, 1]] * 3, [[-1, 0, 0, -1]] * 3]


def test_faces_count_by_their_angle():
    """The faces' tangents are at 0 and -45 degrees. At the origin, their corners are 90 and 45 degrees."""
    positions = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [-1, 1, 0]]
    tangents = at_corners(flat(positions, KITE[1], [[0, 1], [1, 1], [0, 0], [-1, 1]]))
    expected = 2 * np.array([1, 0]) + np.array([1, -1]) / 2**0.5
    np.testing.assert_allclose(tangents[:, 0, :2], [expected / np.linalg.norm(expected)] * 2, atol=2e-4)


def test_a_face_without_uv_area_borrows_or_else_gets_any_tangent():
    assert at_corners(flat(*KITE, [[0, 1], [0, 0], [1, 1], [1, 1]]))[1, 0].tolist() == [0, 1, 0, -1]
    alone = at_corners(flat(*TRIANGLE, np.zeros((3, 2))))[0]
    np.testing.assert_allclose(np.linalg.norm(alone[:, :3], axis=1), 1)
    assert not alone[:, 2].any()


def test_indexing_does_not_matter():
    ball = shapes.sphere(2)
    ball = replace(ball, normals=Attribute(4 * ball.positions), uv_sets=(Attribute(ball.positions[:, :2].copy()),))
    corners = ball.positions[ball.faces.reshape(-1)]
    soup = shapes.mesh_of(corners, np.arange(len(corners)).reshape(-1, 3))
    soup = replace(soup, normals=Attribute(4 * corners), uv_sets=(Attribute(corners[:, :2].copy()),))
    assert np.array_equal(at_corners(soup), at_corners(ball))


def test_the_tangents_that_khronos_ships(corpus):
    mesh = triangulate(read_scene(corpus / "textured" / "NormalTangentMirrorTest.glb").meshes[0])
    np.testing.assert_allclose(at_corners(mesh), mesh.tangents.values[mesh.tangents.rows(mesh.faces)], atol=2e-3)
