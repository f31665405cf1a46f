"""The ocean as it is drawn: where its surface is, and what it does to light."""

import math
from dataclasses import replace

import numpy as np
import pytest
from caverns import carved
from drawn import NIGHT, SIZE, alone, floor, on_floor, picture, rays_of, renderer_of, srgb, unit, view
from painted_ground import plain
from terrains import terrain_of

from polykiln.core.material import Material
from polykiln.pipeline.terrain.cave_tables import CaveTable, hollows_of
from polykiln.runtime.world import Lamp, Land, Placement, Sun
from polykiln.synth.ocean.settings import Ocean, Wake
from polykiln.synth.ocean.twin import Twin

pytestmark = pytest.mark.long
G, RADIUS = 9.81, 6_371_000
GREY_SKY = {"sun": Sun(color=(0, 0, 0)), "environment": np.full((2, 4, 3), 0.5, np.float32)}
OCEAN = Ocean(seed=2, level=3)
CALM = Ocean(wind=(0, 0), color=(0, 0, 0))
WAKE_Z = 1024
SAMPLE_OFFSETS = np.array([[3, 1], [7, 3], [1, 5], [5, 7]]) / 8 - 0.5


def points_drawn(renderer, seen_from, seconds=0.0):
    """(height, width, samples, 3), in the world, of water and solids alike. The sky's are NaN."""
    renderer.draw_settled(seen_from, seconds)
    nearness = renderer.gpu.read_layer(renderer.effects.all[-1].textures["sea_nearness"], np.float32).astype(float)
    forward = unit(seen_from.target - seen_from.position)
    rays = rays_of(seen_from, renderer.targets.size)
    rays /= rays @ forward[:, None]
    rays = rays[:, :, None] + SAMPLE_OFFSETS @ [rays[0, 1] - rays[0, 0], rays[1, 0] - rays[0, 0]]
    near = renderer.gpu.read(renderer.buffers["frame"], np.float32, 20)[19]
    return seen_from.position + rays * (near / np.where(nearness > 0, nearness, np.nan))[..., None]


@pytest.fixture(scope="module")
def open_sea():
    return renderer_of(ocean=OCEAN, **GREY_SKY)


@pytest.mark.parametrize("far", [0, 1e6])
def test_the_twin_matches_the_drawn_surface(open_sea, far):
    points = points_drawn(open_sea, view((far, 9, -far), (far + 3, 0, 8 - far), 40), 3600.2).reshape(-1, 3)
    errors = Twin(OCEAN).heights(points[:, ::2].T, 3600.2) - points[:, 1]
    assert np.sqrt(np.mean(errors**2)) < 0.025 and np.ptp(points[:, 1]) > 0.5


def test_the_mesh_has_no_cracks_and_keeps_to_the_waves_as_the_camera_moves(open_sea):
    twin, errors = Twin(replace(OCEAN, level=0)), []
    for step in (0.0, 0.3):
        # From below, no sphere stands in for what the mesh misses.
        points = points_drawn(open_sea, view((step, -9, 0), (step + 10, 3, 0), 70), 3600.2).reshape(-1, 3)
        assert np.isfinite(points).all()
        errors.append(twin.heights(points[:, ::2].T, 3600.2) + 3 - points[:, 1])
    assert np.abs(np.median(np.abs(errors), axis=1)).max() < 0.05


def test_water_within_reach_of_the_lens_is_whole(open_sea):
    """Its triangles fill the picture, or pass behind the camera."""
    twin = Twin(OCEAN)
    eye = np.array([0, twin.heights(np.zeros((2, 1)), 3600.2)[0] - 0.1, 0])
    points = points_drawn(open_sea, view(eye, eye + np.array([1, 4, 0]), 70), 3600.2).reshape(-1, 3)
    assert np.abs(twin.heights(points[:, ::2].T, 3600.2) - points[:, 1]).max() < 0.03
    assert np.linalg.norm(points - eye, axis=1).max() < 0.5


@pytest.mark.parametrize("height", [300, 20_000, 3e6])
def test_the_horizon_dips_as_the_planets_does(open_sea, height):
    dip = math.acos(RADIUS / (RADIUS + height))
    eye = np.array([0, 3.0 + height, 0])
    points = points_drawn(open_sea, view(eye, eye + np.array([0, -math.sin(dip), math.cos(dip)]), 0.5), 3600.2)
    assert np.isfinite(points[:, SIZE[0] // 2, :, 0]).mean() == pytest.approx(0.5, abs=0.01)


def test_a_picture_does_not_hang_on_what_was_drawn_before(open_sea):
    seen_from = view((0, 40, 0), (30, 0, 40), 50)
    picture(open_sea, seen_from, seconds=3600.2)
    stepped = picture(open_sea, seen_from, seconds=3601.0)
    assert np.array_equal(stepped, picture(open_sea, seen_from, seconds=3601.0))
    assert np.abs(picture(open_sea, view((9, -5, 0)), seconds=3601.4) - stepped).mean() > 3
    assert np.abs(picture(open_sea, seen_from, seconds=3601.0) - stepped).max() <= 1


def test_far_water_is_rough_and_steady(open_sea):
    """A mirror would be as bright as the sky there, and unfiltered ripples would change with every frame."""
    seen_from = view((0, 33, 0), (0, 3, 1500), 2)
    one, other = (picture(open_sea, seen_from, seconds=seconds)[30:] for seconds in (3601.0, 3601.016))
    assert srgb(0.5 * 0.1) < one.mean() < srgb(0.5 * 0.55)
    assert np.abs(one - other).mean() < 1 and np.abs(one - other).max() < 25


def lit_card(color, half, y, x=0.0):
    material = Material(base_color=color, unlit=True, alpha_mode="blend" if color[3] < 1 else "opaque")
    world_from_asset = np.eye(4)
    world_from_asset[0, 3] = x
    return Placement(alone(floor(half, y), material), world_from_asset)


@pytest.fixture(scope="module")
def pool():
    """Beds at two depths, with glass over the water and under it, a raft, and a green wall. Far off is a wake."""
    beds = lit_card((0.6, 0.6, 0.6, 1), 4, -1, -4), lit_card((0.6, 0.6, 0.6, 1), 4, -3, 4)
    glass = lit_card((0.6, 0, 0, 0.5), 0.5, 1, 2), lit_card((0.6, 0, 0, 0.5), 0.5, -2.5, 5)
    upright = np.array([[1, 0, 0, 50], [0, 0, -1, 2], [0, 1, 0, -10], [0, 0, 0, 1.0]])
    wall = replace(lit_card((0, 0.6, 0, 1), 2, 0), world_from_asset=upright)
    ocean = replace(CALM, wakes=(Wake(((0, WAKE_Z), (10, WAKE_Z)), speed=4, width=4),))
    return renderer_of(*beds, *glass, wall, lit_card((0, 0, 0, 1), 1, 0.5, 20), ocean=ocean, **GREY_SKY)


def linear_at(renderer, position, target):
    renderer.draw(view(position, target, 1))
    return renderer.gpu.read_layer(renderer.effects.all[-1].textures["with_water"], np.float16)[36, 48, :3].astype(
        float
    )


@pytest.mark.parametrize("degrees", [5, 45, 70, 80])
def test_still_water_mirrors_what_fresnel_says(pool, degrees):
    before = math.radians(degrees)
    beyond = math.asin(math.sin(before) / 1.333)
    wanted = sum((each(before - beyond) / each(before + beyond)) ** 2 for each in (math.sin, math.tan)) / 2
    found = linear_at(pool, (100, 5, 0), (100 + 5 * math.tan(before), 0, 0))
    assert found == pytest.approx(0.5 * wanted, rel=0.03)


def test_a_wall_is_mirrored_where_its_image_stands(pool):
    seen_from = view((50, 2, 10), (50, 0, -10), 35)
    pixels, image = picture(pool, seen_from), rays_of(seen_from)
    image = seen_from.position + image * -20 / image[..., 2:]
    across, depth, is_green = np.abs(image[..., 0] - 50), -image[..., 1], pixels[..., 1] > pixels[..., 0] + 40
    assert is_green[(across < 1.6) & (depth > 0.4) & (depth < 3.4)].all()
    assert not is_green[(across > 2.4) | (depth > 4.4)].any()


@pytest.mark.parametrize(("ahead", "lens"), [(3, 20), (1, 60), (7, 60)])
def test_the_meshs_slivers_leave_no_specks_on_still_water(pool, ahead, lens):
    assert np.abs(points_drawn(pool, view((100, 6, 0), (103, 0, -ahead), lens))[..., 1]).max() < 0.005


def test_a_bed_dims_by_beers_law_with_red_first(pool):
    shallow, deep = (linear_at(pool, (x, 20, 2), (x, 0, 2.01)) - 0.5 * 0.0204 for x in (-4, 4))
    each_metre = np.sqrt(deep / shallow)
    assert each_metre[0] < 0.5 < 0.7 < each_metre[1] < 1
    at_the_surface = shallow / each_metre
    assert at_the_surface == pytest.approx(at_the_surface[1], rel=0.03) and 0.3 < at_the_surface[1] < 0.6


def test_glass_lies_over_the_water_or_under_it_as_it_should(pool):
    bare, over, under = (linear_at(pool, (x, 20, 0), (x, 0, 0.01)) for x in (3.5, 2, 5))
    assert over == pytest.approx((bare + np.array([0.6, 0, 0])) / 2, abs=0.005)
    assert under[0] < 0.06 and under[1] - 0.01 == pytest.approx((bare[1] - 0.01) / 2, rel=0.05)


def test_an_edge_against_water_is_smooth_and_has_no_halo(pool):
    pixels = picture(pool, view((23, 3, 5), (20, 0.5, 0), 25))[..., 1]
    water = picture(pool, view((123, 3, 5), (120, 0.5, 0), 25))[..., 1]
    assert (pixels <= water + 1).all()
    assert np.count_nonzero((pixels > 2) & (pixels < 0.9 * water)) > 40


def test_a_wake_has_kelvins_wavelength_and_wedge(pool, request):
    pool.resize((250, 250))
    request.addfinalizer(lambda: pool.resize(SIZE))
    seen_from = view((-30, 70, WAKE_Z), (-30, 0, WAKE_Z - 0.01), 60)
    x, y, z = (points_drawn(pool, seen_from).reshape(-1, 3) - (0, 0, WAKE_Z)).T
    is_astern = (np.abs(z) < 0.3) & (x < -10)
    lengths = np.linspace(4, 20, 400)
    powers = np.abs(np.exp(2j * np.pi * x[is_astern] / lengths[:, None]) @ y[is_astern])
    assert lengths[powers.argmax()] == pytest.approx(2 * math.pi * 4**2 / G, rel=0.03)
    angles, is_behind = np.degrees(np.arctan2(np.abs(z), -x)), x < -30
    assert angles[is_behind][np.abs(y[is_behind]).argmax()] == pytest.approx(19.47, abs=2)
    assert np.abs(y[(angles > 30) & (np.hypot(x, z) > 30)]).max() < 0.002 < 0.1 < np.abs(y).max()
    pixels, places = pool.pixels()[..., 1], on_floor(seen_from, size=(250, 250)) - (0, 0, WAKE_Z)
    is_trail = (np.abs(places[..., 2]) < 1) & (places[..., 0] < -5)
    assert pixels[is_trail].mean() > 2 * pixels[places[..., 0] > 5].mean()


@pytest.fixture(scope="module")
def coast():
    """At night: a beach, low land, and a knoll. A flooded cave in that has a red lamp, and over it is a green one."""
    z, x = np.indices((101, 101)) * 2.0
    heights = np.interp(x, [0, 100, 120, 130, 200], [-8, 0, 1, 0.05, 0.05])
    heights += np.interp(np.hypot(x - 170, z - 20), [8, 14], [9, 0])
    terrain = terrain_of(np.float32(heights), 2.0, layers=(plain((120, 120, 120)),))
    cave = CaveTable(points=((170.0, 20.0),), radius=6.0, depth=8.0, voxel=1.5, roughness=0)
    lamps = Lamp((170, 4, 20), (2e3, 0, 0)), Lamp((170, 10, 20), (0, 2e3, 0))
    return renderer_of(ocean=Ocean(), land=Land(carved(terrain, hollows_of([cave]))), lamps=lamps, **NIGHT)


def test_a_lamp_in_a_cave_glints_on_the_water_there_and_not_on_the_open_sea(coast):
    def glints(position, target):
        coast.draw_settled(view(position, target, 10))
        return coast.gpu.read_layer(coast.effects.all[-1].textures["with_water"], np.float16).mean((0, 1), float)

    red, green, *_ = glints((-100, 6, 20), (-70, 0, 20))
    assert green > 1e-3 and red == 0
    glint, beside = (glints((167, 3, 20), (168.3, 0, z))[0] for z in (20, 22))
    assert glint > 0.5 > beside


def test_waves_die_in_shallows_and_leave_low_land_dry(coast):
    x, y, z = points_drawn(coast, view((100, 80, 100), (100, 0, 99.9), 80)).reshape(-1, 3).T
    words = coast.gpu.read(coast.effects.all[-1].resources["water_words"], np.uint32, 1 + len(x) // 2)
    is_wet = (words[-len(x) // 4 :, None] >> np.arange(4) & 1).ravel() == 1
    is_inland = (x > 136) & (x < 195) & (np.abs(z - 100) < 90)
    assert is_inland.any() and not is_wet[is_inland].any() and is_wet[x < 92].all()
    assert y[(x > 92) & (x < 97)].std() < 0.45 * y[x < 40].std() and y[x < 40].std() > 0.25
