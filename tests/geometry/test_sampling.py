import numpy as np
import shapes

from polykiln.geometry.rays import RayScene
from polykiln.geometry.sampling import face_areas, face_normals, open_sides, sample_faces

PAIR = shapes.mesh_of([[0, 0, 0], [2, 0, 0], [0, 1, 0], [0, 0, 3]], [[0, 1, 2], [0, 0, 1], [0, 1, 3]])


def test_areas_and_normals_by_hand():
    assert face_areas(PAIR.positions, PAIR.faces).tolist() == [1, 0, 3]
    assert face_normals(PAIR.positions, PAIR.faces).tolist() == [[0, 0, 1], [0, 0, 0], [0, -1, 0]]


def test_points_are_dealt_by_weight_and_fill_each_face_evenly():
    faces, points = sample_faces(PAIR.positions, PAIR.faces, np.float32([1, 0, 3]), 40_000)
    assert np.bincount(faces).tolist() == [10_000, 0, 30_000]
    x, y, z = points[faces == 2].T
    assert not y.any()
    assert (x / 2 + z / 3 <= 1 + 1e-6).all()
    np.testing.assert_allclose([x.mean(), z.mean(), (x > 1).mean()], [2 / 3, 1, 0.25], atol=0.01)


def test_faces_without_weight_get_no_points_in_a_large_mesh():
    sheet = shapes.sheet(300)
    weights = np.zeros(len(sheet.faces), np.float32)
    weights[[65_535, 140_000]] = 1
    faces, _ = sample_faces(sheet.positions, sheet.faces, weights, 100)
    assert faces.tolist() == [65_535] * 50 + [140_000] * 50


def test_rays_follow_the_cosine():
    """A ball of radius r at height h hides (r / h) squared of the sky."""
    ball = shapes.sphere(4, radius=0.5, center=(0, 0, 1))
    points, up = np.zeros((20_000, 3), np.float32), np.tile(np.float32([0, 0, 1]), (20_000, 1))
    fronts, backs = open_sides(RayScene(ball.positions, ball.faces), points, up)
    assert backs.all()
    assert abs(fronts.mean() - 0.75) < 0.01
