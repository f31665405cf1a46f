"""Where roads run, and at what heights."""

import numpy as np
import pytest
from scipy.spatial import KDTree
from terrains import lay_road, terrain_of

from polykiln.compiler.terrain.roads import MOST_GRADE, Course, lay_roads
from polykiln.geometry.terrain.surface import Surface

Z, X = np.mgrid[:257, :257] * 4.0


def surface_of(heights):
    return Surface(terrain_of(heights.astype(np.float32), 4))


@pytest.fixture(scope="module")
def bumpy():
    return surface_of(500 + 5 * np.sin(X / 14) + 9 * np.sin(Z / 31 + X / 90) + 0.02 * X)


def grades_of(road):
    steps = np.diff(road.points, axis=0)
    return steps[:, 1] / np.hypot(steps[:, 0], steps[:, 2])


def turns_deg(road):
    steps = np.diff(road.points, axis=0)
    return np.abs(np.degrees(np.diff(np.unwrap(np.arctan2(steps[:, 2], steps[:, 0])))))


def test_a_spline_passes_through_its_points_and_a_polyline_cuts_its_corners(bumpy):
    points = np.array([[100, 100], [400, 100], [400, 500], [800, 600]])
    spline, straight = (lay_road(bumpy, points, width=6, layer=0, is_spline=each) for each in (True, False))
    assert KDTree(spline.points[:, ::2]).query(points)[0].max() < 1.6
    assert turns_deg(spline).max() < 3 and turns_deg(straight).max() < 20
    assert np.array_equal(straight.points[:90, 2], np.full(90, 100.0))
    assert 3 < KDTree(straight.points[:, ::2]).query(points[1])[0] < 8


def test_the_grade_is_limited_and_cuts_balance_fills(bumpy):
    road = lay_road(bumpy, np.array([[20, 100], [1000, 400]]), width=12, layer=0)
    ground = bumpy.height_at(*road.points[:, ::2].T)
    assert np.abs(np.diff(ground)).max() / 3 > 2 * MOST_GRADE
    assert np.abs(grades_of(road)).max() <= MOST_GRADE + 1e-9
    assert np.abs(np.diff(grades_of(road))).max() < 0.02
    depths = ground - road.points[:, 1]
    assert np.abs(depths[[0, -1]]).max() < 1e-6
    assert abs(depths.sum()) < 0.15 * np.abs(depths).sum()
    assert (road.banks > 1.5 * np.abs(depths)).all()


def test_a_path_hugs_the_ground_that_a_highway_cuts_through(bumpy):
    roads = [lay_road(bumpy, np.array([[20, 100], [1000, 400]]), width=width, layer=0) for width in (1, 10)]
    path, highway = (np.abs(bumpy.height_at(*road.points[:, ::2].T) - road.points[:, 1]).max() for road in roads)
    assert path < 1 and highway > 4


def test_a_road_up_a_long_steep_slope_lies_on_it():
    road = lay_road(surface_of(0.4 * X), np.array([[50, 500], [950, 500]]), width=4, layer=0)
    assert np.allclose(road.points[:, 1], 0.4 * road.points[:, 0], atol=1e-3)
    assert np.allclose(road.banks, 2, atol=0.01)


def test_roads_that_cross_or_meet_agree_in_height(bumpy):
    lines = [[[300, 20], [330, 900]], [[20, 415], [1000, 430]], [[600, 700], [610, 424]]]
    courses = [Course(np.array(line), width, 0) for line, width in zip(lines, (4, 8, 3), strict=True)]
    (first,), (widest,), (last,) = lay_roads(bumpy, courses)
    assert np.array_equal(widest.points, lay_road(bumpy, courses[1].points, width=8, layer=0).points)
    for road, course in ((first, courses[0]), (last, courses[2])):
        gaps, nearest = KDTree(widest.points[:, ::2]).query(road.points[:, ::2])
        alone = lay_road(bumpy, course.points, width=course.width, layer=0)
        apart, joined = (
            np.abs(each.points[:, 1] - widest.points[nearest, 1])[gaps < 4].max() for each in (alone, road)
        )
        assert joined < 0.05 and apart > 0.3
        assert np.abs(grades_of(road)).max() < np.abs(grades_of(alone)).max() + MOST_GRADE


def test_a_ring_ends_where_it_starts(bumpy):
    road = lay_road(bumpy, np.array([[200, 200], [700, 230], [600, 700], [230, 600], [200, 200]]), width=6, layer=0)
    assert np.allclose(road.points[0], road.points[-1], atol=0.1)


@pytest.mark.parametrize("is_spline", [True, False])
def test_what_is_off_the_map_is_clipped(bumpy, is_spline):
    out_and_back = Course(np.array([[100, 900], [300, 1500], [300, 1500], [500, 900]]), 5, 0, is_spline)
    across = Course(np.array([[-1e8, 50], [1e8, 50]]), 5, 0, is_spline)
    stretches, (long,), none = lay_roads(bumpy, [out_and_back, across, across._replace(points=[[5, 5], [5, 5]])])
    assert [road.points[[0, -1], 2].round(6).tolist() for road in stretches] == [[900, 1024], [1024, 900]]
    assert np.allclose(long.points[[0, -1], 0], [0, 1024], atol=1e-4) and not none
    assert lay_roads(bumpy, [Course(np.array([[-5, -5], [-100, 40]]), 5, 0)]) == [[]]
