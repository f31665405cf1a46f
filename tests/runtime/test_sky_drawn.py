"""The sky as the renderer draws it, against a path tracer and against physics."""

import math

import numpy as np
import pytest
import sky_oracle
from drawn import alone, floor, picture, renderer_of, srgb, view

from polykiln.core.material import Material
from polykiln.runtime.framing import direction_of
from polykiln.runtime.world import Sun
from polykiln.synth.sky.settings import Sky

GREY = Sky(ground_color=(0.2, 0.2, 0.2), is_plain=True, adapts=False)
# Six rings of equal area, and one more just over the horizon.
ELEVATIONS = 1.5, *np.degrees(np.arcsin((np.arange(6) + 0.5) / 6))
DIRECTIONS = np.array(
    [direction_of(azimuth, elevation) for elevation in ELEVATIONS for azimuth in (15, -70, 115, -165)]
)


def sun_at(elevation, strength=2.9):
    return Sun(tuple(direction_of(0, elevation)), (strength,) * 3, casts_shadows=False)


def linear(pixels):
    shares = pixels / 255
    return np.where(shares < 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)


def seen_toward(renderer, direction, height):
    eye = np.array([0, height, 0])
    return linear(picture(renderer, view(eye, eye + 1000 * direction, 0.05))).mean(axis=(0, 1))


def error_of(sky, sun_elevation, directions, height=2.0, paths=3000):
    """The mean of each direction's and channel's own relative error, from the picture's bytes."""
    toward_sun, visibility = direction_of(0, sun_elevation), sky.visibility / 1000
    truth = sky_oracle.traced(directions, toward_sun, height=height / 1000, visibility=visibility, paths=paths)
    # The brightest stays under the tone curve's knee.
    strength = 0.5 / truth.max()
    renderer = renderer_of(size=(6, 6), sun=sun_at(sun_elevation, strength), sky=sky)
    drawn = np.array([seen_toward(renderer, each, height) for each in directions]) / strength
    return np.abs(drawn / truth - 1).mean()


@pytest.mark.parametrize("sun_elevation", [60, 0], ids=["noon", "sunset"])
def test_it_is_within_five_percent_of_a_path_tracer(sun_elevation):
    assert error_of(GREY, sun_elevation, DIRECTIONS) < 0.05


def test_so_are_the_planet_and_its_limb_from_orbit():
    grazing = [-math.degrees(math.acos((6371 + height) / 6771)) for height in (5, 15, 30)]
    directions = np.array([direction_of(70, elevation) for elevation in (-80, -40, -22, *grazing)])
    assert error_of(GREY, 40, directions, height=400_000) < 0.05


def test_the_analytic_sky_is_near_it_by_day():
    analytic = Sky("analytic", ground_color=GREY.ground_color, adapts=False)
    assert error_of(analytic, 60, DIRECTIONS[::3]) < 0.12


def test_a_ground_of_the_planet_s_colour_has_no_edge():
    """The one is lit through the blurred panorama, and the other from the tables."""
    ground = alone(floor(5), Material(base_color=(0.2, 0.2, 0.2, 1), roughness=1.0, metallic=0.0))
    for elevation, strength in ((46, 3.0), (-1, 300.0)):
        renderer = renderer_of(ground, size=(6, 6), sun=sun_at(elevation, strength), sky=GREY)
        on, beyond = (picture(renderer, view((x, 9, 0.1), (x, 0, 0), 5)).mean(axis=(0, 1)) for x in (0, 50))
        assert beyond.min() > 40 and linear(on) == pytest.approx(linear(beyond), rel=0.15)


def test_the_sun_s_disc_has_its_size_and_a_dimmer_rim():
    renderer = renderer_of(size=(66, 66), sun=sun_at(60, 4e-5), sky=GREY)
    eye = np.array([0, 2, 0])
    disc = linear(picture(renderer, view(eye, eye + direction_of(0, 60), 66 / 64)))
    assert (disc[..., 1] > 0.05).sum() == pytest.approx(math.pi * (0.2666 * 64) ** 2, rel=0.06)
    irradiance = disc.sum(axis=(0, 1)) * math.radians(1 / 64) ** 2
    assert irradiance == pytest.approx(4e-5 * sky_oracle.transmittance(0.002, direction_of(0, 60)), rel=0.02)
    assert 0.5 < disc[33, 48, 2] / disc[33, 33, 2] < disc[33, 48, 0] / disc[33, 33, 0] < 0.85


def test_a_picture_does_not_depend_on_the_way_there_and_a_turn_remakes_nothing():
    renderer, here = renderer_of(size=(30, 24), sun=sun_at(3), sky=Sky()), view((0, 800, 0), (50, 800, 100), 70)
    first = picture(renderer, here)
    for height in (30_000, 801):
        renderer.draw(view((0, height, 0), (9, height, 0)))
    assert (picture(renderer, here) == first).all()
    renderer.draw(view((5000, 800, 0), (0, 0, 0)))
    assert not any(name.startswith("sky") for name in renderer.statistics().gpu_ms or ())


@pytest.mark.parametrize("sun_elevation", [90, 5, 0, -4, -8, -30])
def test_adaptation_keeps_every_hour_visible(sun_elevation):
    renderer = renderer_of(size=(30, 24), sun=sun_at(sun_elevation), sky=Sky(), exposure=1.8)
    pixels = picture(renderer, view((0, 2, 0), (10, 8, 0), 60))
    assert srgb(0.006) < pixels.mean() < srgb(0.35)


def test_a_slow_gradient_is_dithered():
    renderer = renderer_of(size=(66, 66), sun=sun_at(46), sky=Sky())
    rows = picture(renderer, view((0, 2, 0), (0, 12, -20), 1.0))[..., 2].mean(axis=1)
    assert np.ptp(rows) > 1 and np.abs(np.diff(rows)).max() < 0.3


def test_an_analytic_sky_seldom_relights_as_it_climbs_and_keeps_no_trace_of_the_way():
    renderer, here = renderer_of(size=(6, 6), sun=sun_at(3), sky=Sky("analytic")), view((0, 100, 0), (50, 90, 0))
    first, paintings = picture(renderer, here), 0
    for height in range(100, 220, 3):
        renderer.draw(view((0, height, 0), (50, 90, 0)))
        paintings += "sky: light" in renderer.statistics().gpu_ms
    assert 2 <= paintings <= 8 and (picture(renderer, here) == first).all()
