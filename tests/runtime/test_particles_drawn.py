"""Particles in the picture, beside blending done by hand."""

from dataclasses import replace

import numpy as np
import pytest
from built_scenes import polygons
from drawn import alone, floor, renderer_of, view
from flocks import burst, state_at
from terrain_meshes import land_renderer
from terrains import terrain_of

from polykiln.core.terrain import Crater, Road
from polykiln.geometry.terrain.surface import Surface
from polykiln.runtime.effects.effect import Moment
from polykiln.runtime.particles import tiles
from polykiln.runtime.world import Lamp, Land, Sun
from polykiln.synth.particles.settings import PRESETS

SIZE = 64, 48
FRONT = view((0, 0, 5))
PIXEL = 5 * 2 * np.tan(np.radians(15)) / SIZE[1]
RED, GREEN, BLUE = np.eye(3) * 0.4
DARK = {"sun": Sun(color=(0, 0, 0)), "environment_strength": 0}
WALL = alone(floor(20))


def still(count=1, color=(0.4, 0.4, 0.4), size=0.5, **fields):
    return burst(count, **{"gravity": 0, "color": (tuple(color),), "size": (size, size), "glow": (1,)} | fields)


def in_the_dark(*emitters, shown=()):
    return renderer_of(*shown, size=SIZE, particles=emitters, background=(0, 0, 0), **DARK)


def linear(renderer, seen_from=FRONT, seconds=0.1):
    renderer.draw(seen_from, seconds)
    return renderer.gpu.read_layer(renderer.effects.all[0].tiles.blended, np.float16).astype(float)


def test_all_emitters_are_sorted_together_by_depth():
    emitters = still(701, box=(1, 1, 3), size=0.01), still(300, box=(1, 1, 0), size=0.01), still(50, position=(0, 0, 9))
    renderer = in_the_dark(*emitters)
    renderer.draw(FRONT, 0.1)
    effect = renderer.effects.all[0]
    depths = np.concatenate([5 - state_at(flock, 6).positions[:, 2] for flock in effect.flocks])
    order = renderer.gpu.read(effect.sprites.sorter.ordered, np.uint32, 2 * 1051)[1::2]
    assert sorted(order[:1001]) == list(range(1001))
    assert np.diff(depths[order[:1001]]).max() < 1e-6
    assert np.array_equal(order[depths[order] == 5], np.arange(701, 1001))


def test_the_nearer_hides_the_further_from_either_side():
    renderer = in_the_dark(*(still(1, color, position=(0, 0, z), solid=True) for color, z in ((RED, 1), (BLUE, -1))))
    assert [linear(renderer, view((0, 0, z)))[24, 32, :3].argmax() for z in (5, -5)] == [0, 2]


def test_hundreds_of_layers_blend_as_by_hand():
    """They fill several runs of one tile's list, and interleave."""
    layers = {"box": (0, 0, 4), "size": 0.6, "opacity": (0.006,)}
    renderer = in_the_dark(still(400, RED, position=(0, 0, 0.5), **layers), still(401, BLUE, **layers))
    found = linear(renderer)[24, 32]
    rows = np.concatenate([flock.read() for flock in renderer.effects.all[0].flocks])
    depths = 5 - rows["position"][:, 2] - np.repeat([0.5, 0], [400, 401])
    radii = 0.3 / (PIXEL * depths / 5)
    variances = radii**2 / 2 + 0.36
    alphas = 0.006 * radii**2 / (2 * variances) * (np.exp(-0.25 / variances) - np.exp(-5)) / (1 - 6 * np.exp(-5))
    lights = (
        np.repeat([RED, BLUE], [400, 401], axis=0) * (0.25 + 2.25 * ((rows["chance"] >> 8 & 255) / 255) ** 2)[:, None]
    )

    def blended(order):
        color = np.zeros(3)
        for at in order:
            color += alphas[at] * (lights[at] - color)
        return color

    assert found[:3] == pytest.approx(blended(np.argsort(-depths)), rel=0.01, abs=1e-6)
    assert found[0] > 1.3 * blended(np.argsort(depths))[0]
    assert found[3] == pytest.approx(1 - np.prod(1 - alphas), rel=0.005)


@pytest.mark.parametrize(
    ("pixels", "solid", "streak"), [(0.3, False, 0), (0.3, True, 0), (2.5, True, 0), (0.5, False, 1)]
)
def test_a_small_one_covers_its_own_area_wherever_it_lies(pixels, solid, streak):
    drifting = {"direction": (3, 1, 0), "speed": (0.5, 0.5), "position": (-0.5, 0, 0), "streak": streak}
    renderer = in_the_dark(still(size=pixels * PIXEL, solid=solid, **drifting))
    areas = np.array([linear(renderer, seconds=1 + at / 70)[:, :, 3].sum() for at in range(8)])
    assert areas == pytest.approx(np.pi * pixels**2 / 4, rel=0.03)


def test_it_moves_evenly_between_steps():
    renderer = in_the_dark(still(size=0.1, direction=(1, 0, 0), speed=(6, 6)))
    times = np.linspace(0.1, 0.13, 7)
    columns = [linear(renderer, seconds=each)[:, :, 3].sum(axis=0) for each in times]
    middles = [np.average(np.arange(64) + 0.5, weights=each) for each in columns]
    assert middles == pytest.approx(32 + 6 * times / PIXEL, abs=0.03)


def test_it_sinks_softly_into_what_is_solid():
    above = view((0, 5, 1e-3))
    sheet, lights = polygons([[-9, 0, 9], [9, 0, 9], [0, 0, -9]], [[0, 1, 2]]), []
    for height in (0.5, 0.0, -0.5):
        # Only a square is ground, and would hold it up.
        renderer = in_the_dark(still(position=(0, height, 0)), shown=[alone(sheet)])
        lights.append(linear(renderer, above)[24, 32, 0])
    assert np.array(lights) / lights[0] == pytest.approx([1, 0.5, 0], abs=0.02)


def test_with_no_room_left_the_furthest_are_dropped(monkeypatch):
    monkeypatch.setattr(tiles, "_MOST_ENTRIES", 256)
    faint = {"size": 1.2, "opacity": (0.02,)}
    found = linear(in_the_dark(still(300, BLUE, **faint), still(10, RED, position=(0, 0, 0.1), **faint)))[24, 32]
    alone_in_front = linear(in_the_dark(still(1, BLUE, **faint), still(10, RED, position=(0, 0, 0.1), **faint)))[24, 32]
    assert found[0] == pytest.approx(alone_in_front[0], rel=0.01)
    assert found[3] < 0.5


def test_a_grain_is_lit_on_the_suns_side_and_casts_a_shadow():
    grain = still(position=(0, 0.25, 0), solid=True, glow=(0,))
    sunny = DARK | {"sun": Sun((0.8, 0.6, 0), (np.pi,) * 3)}
    row = linear(renderer_of(WALL, size=SIZE, particles=(grain,), **sunny), view((0, 5, 1e-3)))[24, :, 0]
    assert row[34] > 3 * row[28]
    assert row[32 - round(0.5 / PIXEL)] < 0.15 * row[32 + round(0.5 / PIXEL)]


def test_lamps_light_a_grain_as_they_would_a_matt_sphere():
    """Lit from the camera's side, its disc has two thirds of its middle's light. Lit from aside, that over pi."""
    grain, areas = still(color=(1, 1, 1), solid=True, glow=(0,)), np.pi * (0.25 / PIXEL) ** 2
    turned_away = Lamp((0, 0, 3), (0, 0, 9), direction=(0, 1, 0), cone_deg=90)
    lamps = Lamp((0, 0, 2), (4, 0, 0)), Lamp((4, 0, 0), (0, 16, 0)), turned_away
    renderer = renderer_of(size=SIZE, particles=(grain,), lamps=lamps, background=(0, 0, 0), **DARK)
    found = linear(renderer)[:, :, :3].sum(axis=(0, 1)) / areas
    assert found == pytest.approx(np.array([1, 1 / np.pi, 0]) * 2 / 3 / np.pi, rel=0.03)


def test_a_picture_is_the_same_whatever_came_before_and_wherever_it_stands():
    sparks = replace(PRESETS["sparks"], rate=200)
    renderer, seen_from = in_the_dark(sparks), view((0, 1, 6), (0, 1, 0))
    expected = linear(renderer, seen_from, 3600.51)
    for seconds in (3600.51, 3601, 0, 3600.4):
        linear(renderer, seen_from, seconds)
        assert np.array_equal(linear(renderer, seen_from, 3600.51), expected)
    far = in_the_dark(replace(sparks, position=(1e6, 0, 0)))
    assert np.array_equal(linear(far, view((1e6, 1, 6), (1e6, 1, 0)), 3600.51), expected)
    assert expected[:, :, 0].sum() > 5


def test_they_rest_on_a_terrains_roads_and_craters_as_those_appear():
    rows, columns = np.indices((65, 65))
    road = Road(
        np.column_stack([np.arange(0.0, 64, 4), np.full(16, 100.0), np.full(16, 40.0)]), np.full(16, 3, "f4"), 4, 0
    )
    terrain = terrain_of((100 + np.sin(rows / 3) * np.cos(columns / 4)).astype(np.float32), 1.0, roads=(road,))
    crater = Crater(30, 30, 3, 1, seconds=2)
    rain = burst(1500, position=(1032, 104, 34), box=(20, 0, 20), bounce=0, friction=10)
    renderer = land_renderer(Land(terrain, (1000, 0, 0), craters=(crater,)), size=SIZE, particles=(rain,))
    effect, surface = renderer.effects.all[0], Surface(terrain)
    for seconds, craters in ((3, [crater]), (1.5, []), (3, [crater])):
        with renderer._commands.frame():
            effect.simulate(renderer._commands, Moment(FRONT, seconds, None))
        state = state_at(effect.flocks[0], round(60 * seconds))
        x, y, z = state.positions.T
        surface.set_craters(craters)
        assert np.abs(y - state.radii - surface.height_at(x - 1000, z)).max() < 0.005
