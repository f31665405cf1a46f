from dataclasses import replace

import numpy as np
import pytest
from built_assets import blob
from built_scenes import at, polygons
from drawn import NIGHT, alone, floor, on_floor, picture, renderer_of, srgb, view

from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Morph
from polykiln.runtime.world import Decal, Lamp, Placement, Sun

ABOVE = view((0, 5, 1e-3))
GREY = Material(base_color=(0.5, 0.5, 0.5, 1), roughness=1)
# Square on, at a roughness of 1: 4% is reflected by a lobe of 1 / (4 pi), and the rest is diffuse.
GREY_RADIANCE_PER_IRRADIANCE = (0.96 * 0.5 + 0.04 / 4) / np.pi
CHECKS = Image("checks", pixels=np.uint8([[[255, 0, 0, 255], [0, 255, 0, 0]], [[0, 0, 255, 255], [9, 9, 9, 255]]]))


def unlit(*color, **fields):
    return Material(base_color=color, unlit=True, **fields)


def test_the_sun_gives_the_radiance_that_gltf_defines():
    renderer = renderer_of(alone(floor(), GREY), **NIGHT | {"sun": Sun((0, 1, 0), (2, 2, 2))})
    assert picture(renderer, ABOVE)[36, 48, 0] == pytest.approx(srgb(2 * GREY_RADIANCE_PER_IRRADIANCE), abs=1)


def test_a_lamp_falls_off_with_the_square_and_keeps_to_its_cone():
    renderer = renderer_of(alone(floor(), GREY), lamps=(Lamp((0, 2, 0), (8, 8, 8), cone_deg=30),), **NIGHT)
    red, distances = picture(renderer, ABOVE)[:, :, 0], np.linalg.norm(on_floor(ABOVE), axis=2)
    assert red[36, 48] == pytest.approx(srgb(2 * GREY_RADIANCE_PER_IRRADIANCE), abs=1)
    assert red[distances > 2 * np.tan(np.radians(15)) + 0.03].max() == 0


@pytest.mark.parametrize(("metallic", "roughness"), [(0, 0.5), (1, 0.05), (1, 1)])
def test_a_white_thing_vanishes_in_an_even_sky(metallic, roughness):
    ball, sky = (
        alone(polygons(*blob(2)), Material(metallic=metallic, roughness=roughness)),
        np.full((2, 4, 3), 0.4, "f4"),
    )
    assert np.abs(picture(renderer_of(ball, **NIGHT | {"environment": sky}), view((0, 0, 5))) - srgb(0.4)).max() < 2


def test_a_sky_lights_by_the_cosine_and_is_seen_where_it_is():
    sky = np.zeros((64, 128, 3), np.float32)
    sky[:16] = 1  # within 45 degrees of the zenith, which gives half of a whole sky's irradiance
    sky[32:, 64:, 1] = 0.5  # below the horizon, on the side of +x
    renderer = renderer_of(alone(floor(), GREY), **NIGHT | {"environment": sky})
    assert picture(renderer, ABOVE)[36, 48, 0] == pytest.approx(srgb(0.25), abs=4)
    assert picture(renderer, view((5, -5, 0), (6, -6, 0)))[36, 48] == pytest.approx(srgb([0, 0.5, 0]), abs=1)


@pytest.mark.parametrize(("half", "seen_from"), [(3, view((0, 9, 1e-3))), (300, view((0, 0.7, 4)))])
def test_a_shadow_falls_where_the_suns_rays_are_blocked_and_nowhere_else(half, seen_from):
    roof = Placement(alone(floor(0.5, y=10)), at(x=10))
    renderer = renderer_of(alone(floor(half), GREY), roof, **NIGHT | {"sun": Sun((1, 1, 0), (3, 3, 3))})
    red, points = picture(renderer, seen_from)[:, :, 0], on_floor(seen_from)
    reach, is_floor = np.abs(points).max(axis=2), picture(renderer, seen_from, "mask")[:, :, 0] == 255
    assert (reach < 0.4).sum() > 20
    assert red[reach < 0.4].max() == 0
    assert red[is_floor & (reach > 0.8)].min() >= srgb(3 * 0.5**0.5 * GREY_RADIANCE_PER_IRRADIANCE) - 8


@pytest.mark.parametrize("order", [1, -1])
def test_glass_is_composited_by_depth_in_any_order_and_hidden_by_what_is_solid(order):
    panes = [
        alone(floor(y=0.2), unlit(0.6, 0, 0, 0.5, alpha_mode="blend")),
        alone(floor(y=0.1), unlit(0, 0.6, 0, 0.5, alpha_mode="blend")),
        alone(floor(), unlit(0, 0, 0.6, 1)),
        alone(floor(y=-0.1), unlit(0.6, 0.6, 0.6, 0.9, alpha_mode="blend")),
    ]
    seen = picture(renderer_of(*panes[::order]), ABOVE)[20:52, 32:64]
    assert np.abs(seen - srgb([0.3, 0.15, 0.15])).max() <= 1


@pytest.mark.parametrize(
    ("wrap", "last_row"), [("repeat", [0, 1, 0, 1]), ("clamp", [0, 1, 1, 1]), ("mirror", [0, 1, 1, 0])]
)
def test_textures_wrap_and_cut_out(wrap, last_row):
    texture = Texture(CHECKS, wrap=(wrap, "repeat"), nearest=True)
    card = alone(floor(tiles=2), Material(base_color_texture=texture, alpha_mode="mask", unlit=True))
    seen = picture(renderer_of(card, background=(0, 0.2, 0)), ABOVE)
    assert np.abs(seen[56, [28, 41, 55, 68]] - CHECKS.pixels[1, last_row, :3]).max() <= 2
    assert np.abs(seen[16, [28, 41]] - [[255, 0, 0], srgb([0, 0.2, 0])]).max() <= 2


def test_a_far_texture_is_averaged_in_linear_light():
    stripes = Image("stripes", pixels=np.uint8(np.indices((64, 64, 3))[1] % 2 * 255))
    card = alone(floor(tiles=50), Material(base_color_texture=Texture(stripes), unlit=True))
    assert np.abs(picture(renderer_of(card), ABOVE)[20:52, 32:64] - srgb(0.5)).max() <= 2


def test_a_decal_paints_what_is_in_its_box_the_right_way_up():
    looking_down = np.array([[2.0, 0, 0, 0], [0, 0, 1, 0], [0, -2, 0, 0], [0, 0, 0, 1]])
    grey = unlit(0.2, 0.2, 0.2, 1)
    shown = alone(floor(2), grey), Placement(alone(floor(0.1, y=0.6), grey), at(x=-0.5, z=0.5))
    image = Image("decal", pixels=CHECKS.pixels.repeat(32, axis=0).repeat(32, axis=1))
    seen = picture(renderer_of(*shown, decals=(Decal(image, looking_down),)), ABOVE)
    assert np.abs(seen[22, 34] - [255, 0, 0]).max() <= 2
    assert np.abs(seen[49, 61] - 9).max() <= 2
    assert np.abs(seen[[22, 51, 36], [61, 33, 90]] - srgb(0.2)).max() <= 1


def test_a_morph_that_leaves_the_resting_bounds_still_casts_its_shadow():
    lid, sun, seen_from = floor(0.3, y=0.1), Sun(toward=(0, 1, 0)), view((0, 2, 3))
    rise = Morph("rise", np.tile(np.float32([0, 5, 0]), (4, 1)), default_weight=1.0)
    morphed, raised = (
        picture(renderer_of(alone(floor(), GREY), alone(each), sun=sun), seen_from)[:, :, 1]
        for each in (replace(lid, morphs=(rise,)), floor(0.3, y=5.1))
    )
    assert raised[36, 48] < raised[36, 20] - 30
    assert morphed[36, 48] == pytest.approx(raised[36, 48], abs=2)
