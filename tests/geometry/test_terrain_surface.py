import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicHermiteSpline
from terrains import terrain_of

from polykiln.core.terrain import Crater, Grid, Raster, Road, Window
from polykiln.geometry.terrain.marks import Marks
from polykiln.geometry.terrain.surface import Surface

CELL = 2.0, 3.0


def hills(shape=(150, 270), seed=0):
    rows, columns = np.indices(shape)
    rough = np.random.default_rng(seed).normal(0, 0.4, shape)
    return (500 + 25 * np.sin(rows / 17) * np.cos(columns / 23) + rough).astype(np.float32)


def flat(**fields):
    return Surface(terrain_of(np.full((200, 200), 10, np.float32), 1.0, **fields))


def road(start, end, count=21, width=6.0, bank=4.0, layer=3):
    return Road(np.linspace(start, end, count), np.full(count, bank, np.float32), width, layer)


def test_it_passes_through_every_sample():
    heights = hills()
    rows, columns = np.indices(heights.shape)
    found = Surface(terrain_of(heights, CELL)).height_at(columns * CELL[0], rows * CELL[1])
    np.testing.assert_allclose(found, heights, atol=1e-9)


def test_between_samples_it_is_the_hermite_spline_of_central_differences():
    heights = hills()
    surface, places = Surface(terrain_of(heights, CELL)), np.random.default_rng(1).uniform(1, (148, 268), (40, 2))

    def through(values, at):
        return CubicHermiteSpline(np.arange(len(values)), values, np.gradient(values, axis=0))(at)

    expected = [through(through(heights.astype(float), row), column) for row, column in places]
    np.testing.assert_allclose(surface.height_at(places[:, 1] * CELL[0], places[:, 0] * CELL[1]), expected, atol=1e-8)


def test_there_is_no_height_in_a_hole_or_off_the_map():
    holes = np.zeros((200, 200), bool)
    holes[130, 5] = True
    surface = flat(holes=holes)
    x, z = np.array([[5.5, 130.5], [6.5, 130.5], [-0.1, 3], [199, 199], [199.1, 3], [np.nan, 3]]).T
    np.testing.assert_array_equal(surface.height_at(x, z), [np.nan, 10, np.nan, 10, np.nan, np.nan])
    np.testing.assert_array_equal(surface.filled_height_at(x, z), 10)
    assert surface.height_at(np.zeros(0), np.zeros(0)).shape == (0,)


def test_a_road_is_level_across_and_eases_into_the_ground():
    surface = flat(roads=(road((20, 14, 50), (120, 14, 50)),))
    across = np.array([0, 2.9, 5, 7, 30])
    for side in (1, -1):
        np.testing.assert_allclose(surface.height_at(63.0, 50 + side * across), [14, 14, 12, 10, 10], atol=1e-9)


def test_a_climbing_road_has_no_steps_at_its_joints():
    surface, x = flat(roads=(road((20, 10, 50), (120, 20, 50)),)), np.linspace(25, 115, 2001)
    for z in (50, 52.9):
        np.testing.assert_allclose(np.gradient(surface.height_at(x, z), x), 0.1, atol=1e-4)
        np.testing.assert_allclose(surface.height_at(x, z), 8 + x / 10, atol=1e-4)
    # Half way down its bank, the ground climbs half as fast.
    np.testing.assert_allclose(np.gradient(surface.height_at(x, 55.0), x)[200:-200], 0.05, atol=2e-3)


def test_the_ground_between_two_roads_has_no_cliff():
    surface = flat(roads=(road((20, 8, 50), (120, 8, 50), bank=12), road((20, 14, 66), (120, 14, 66), bank=12)))
    heights = surface.height_at(70.0, np.linspace(47.1, 68.9, 2181))
    assert np.abs(np.diff(heights)).max() / 0.01 < 3
    np.testing.assert_allclose(heights[[0, 570, -570, -1]], [8, 8, 14, 14], atol=0.01)


def test_a_raster_is_graded_as_the_surface_is():
    heights, roads = hills(), (road((20, 510, 50), (400, 490, 300), 120),)
    graded = Marks(Grid(*heights.shape, CELL), roads).graded(Raster.of(heights)).read(Window(10, 20, 100, 200))
    rows, columns = np.mgrid[10:110, 20:220]
    expected = Surface(terrain_of(heights, CELL, roads=roads)).height_at(columns * CELL[0], rows * CELL[1])
    np.testing.assert_allclose(graded, expected, atol=1e-4)
    assert np.abs(graded - heights[10:110, 20:220]).max() > 5


def test_a_crater_is_seen_by_heights_and_by_rays():
    surface = flat()
    surface.add_crater(Crater(100, 100, radius=10, depth=4))
    np.testing.assert_allclose(surface.height_at(np.array([100, 110, 113.5, 117]), 100.0), [6, 11.2, 10.6, 10])
    assert surface.raycast([100, 30, 100], [0, -2, 0]) == pytest.approx(12)
    # Level with the ground's own height, a ray meets the rim.
    assert surface.raycast([0, 10.6, 100], [1, 0, 0]) == pytest.approx(86.5, abs=1e-3)
    surface.add_crater(Crater(100, 100, radius=5, depth=1))
    assert surface.height_at(100.0, 100.0) == pytest.approx(5)


def test_rays_miss_through_holes_from_below_and_past_the_map():
    holes = np.zeros((200, 200), bool)
    holes[40:60, 40:60] = True
    origins = [[50, 20, 50], [70, 20, 50], [70, 0, 50], [-50, 70, 50], [-50, 20, 50], [70, 20, 50], [70, np.nan, 50]]
    directions = [[0, -1, 0], [0, -1, 0], [0, 1, 0], [2, -1, 0], [1, -1, 0], [0, 0, 0], [0, -1, 0]]
    found = flat(holes=holes).raycast(np.array(origins), np.array(directions))
    np.testing.assert_allclose(found, [np.inf, 10, np.inf, 60, np.inf, np.inf, np.inf])


@given(st.integers(0, 2**32 - 1))
def test_a_ray_stops_where_fine_steps_first_go_underground(seed):
    random = np.random.default_rng(seed)
    origins = random.uniform((0, 530, 0), (538, 560, 447), (6, 3))
    directions = random.normal(size=(6, 3)) * (1, 0.1, 1) - (0, 0.1, 0)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    steps = np.arange(0, 750, 0.05)
    for origin, direction, hit in zip(origins, directions, ROUGH.raycast(origins, directions), strict=True):
        x, y, z = (origin + steps[:, None] * direction).T
        under = steps[y < ROUGH.height_at(x, z)]
        assert hit == (pytest.approx(under[0], abs=0.051) if len(under) else np.inf)


ROUGH = Surface(terrain_of(hills(), CELL, roads=(road((20, 520, 50), (400, 490, 300), 120, bank=20),)))
