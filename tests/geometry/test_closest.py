import numpy as np
import pytest
import shapes
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points


def nearest(mesh, points, *limit):
    return closest_points(build_bvh(mesh.positions, mesh.faces), np.array(points), *limit)


TRIANGLE = shapes.mesh_of([[0, 0, 0], [2, 0, 0], [0, 2, 0]], [[0, 1, 2]])


@pytest.mark.parametrize(
    ("point", "barycentrics", "distance"),
    [
        ((0.5, 1, -3), (0.25, 0.5), 3),
        ((-3, -4, 0), (0, 0), 5),
        ((5, -4, 0), (1, 0), 5),
        ((0, 5, 4), (0, 1), 5),
        ((1, -3, 4), (0.5, 0), 5),
        ((-1, 0.5, 0), (0, 0.25), 1),
        ((3, 3, 1), (0.5, 0.5), 3),
    ],
)
def test_each_region_of_a_triangle(point, barycentrics, distance):
    found = nearest(TRIANGLE, [point])
    assert [*found.barycentrics[0], found.distances[0]] == pytest.approx([*barycentrics, distance])


def test_nothing_within_reach():
    found = nearest(TRIANGLE, [[0, 0, 1], [0, 0, 3], [np.nan, 0, 0]], 2)
    assert (found.faces.tolist(), found.distances.tolist()) == ([0, -1, -1], [1, np.inf, np.inf])


def test_faces_without_area():
    mesh = shapes.mesh_of([[0, 0, 0], [1, 0, 0], [2, 0, 0], [9, 0, 0]], [[0, 1, 2], [3, 3, 3]])
    assert nearest(mesh, [[1.5, 2, 0], [9, 0, 1]]).distances.tolist() == [2, 1]


@given(st.integers(0, 2**31), st.integers(1, 150))
def test_against_trimesh(seed, count):
    random = np.random.default_rng(seed)
    corners = np.float32(random.uniform(-9, 9, (count, 1, 3)) + random.normal(size=(count, 3, 3)))
    points = np.float32(random.uniform(-10, 10, (20, 3)))
    found = nearest(shapes.mesh_of(corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3)), points)
    every = trimesh.triangles.closest_point(np.tile(corners, (20, 1, 1)), points.repeat(count, 0)).reshape(20, -1, 3)
    np.testing.assert_allclose(found.distances, np.linalg.norm(every - points[:, None], axis=2).min(1), atol=1e-5)
    weights = np.c_[1 - found.barycentrics.sum(1), found.barycentrics]
    places = np.einsum("pk,pkc->pc", weights, corners[found.faces])
    np.testing.assert_allclose(places, every[np.arange(20), found.faces], atol=1e-5)


def test_near_enough_changes_only_the_points_that_are_that_near():
    mesh = shapes.sphere(3)
    bvh = build_bvh(mesh.positions, mesh.faces)
    points = np.random.default_rng(0).uniform(-0.3, 0.3, (2000, 3))
    exact, quick = closest_points(bvh, points).distances, closest_points(bvh, points, near_enough=0.05).distances
    np.testing.assert_array_equal(quick[exact >= 0.05], exact[exact >= 0.05])
    assert quick[exact < 0.05].max() <= 0.05
    assert (quick > exact).any()
