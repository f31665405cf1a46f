"""Births and forces, against closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from flocks import FLOOR, GRAVITY, STEP, burst, flock_of, is_same, state_at
from scipy.integrate import solve_ivp

from polykiln.synth.particles.reach import farthest, flocks_of
from polykiln.synth.particles.settings import PRESETS, Attractor, Emitter


def test_arcs_are_parabolas_whenever_in_a_step_they_start():
    emitter = Emitter(position=(1e6, 5, 0), direction=(3, 4, 0), speed=(10, 10), rate=173, life=(3, 3))
    state = state_at(flock_of(emitter), 0)
    ages = state.ages[:, None]
    expected = emitter.position + ages * [6, 8, 0] - ages**2 * [0, GRAVITY / 2, 0]
    assert np.abs(state.positions - expected).max() < 1e-3
    assert len(ages) == pytest.approx(3 * 173, rel=0.005)
    assert np.diff(np.sort(state.ages)) == pytest.approx(1 / 173, rel=0.01)


@pytest.mark.parametrize("drag", [2.0, 900.0])
def test_drag_leads_to_the_wind_and_the_terminal_speed(drag):
    state = state_at(flock_of(burst(drag=drag, wind=(3, 0, -1), speed=(20, 20))), 420)
    assert state.velocities[0] == pytest.approx([3, -GRAVITY / drag, -1], rel=1e-4)


def test_a_path_under_drag_and_an_attractor_is_scipys():
    attractor = Attractor((2, 1, 0), radius=1.5, pull=12, swirl=4)

    def rates(_, state):
        offset = attractor.offset - state[:3]
        toward = 3 * offset / (offset @ offset + 1.5**2)
        return *state[3:], *(12 * toward - 4 * np.cross([0, 1, 0], toward) - 0.5 * state[3:] - [0, 2, 0])

    expected = solve_ivp(rates, (0, 2), [0, 0, 0, 0, 3, 0], rtol=1e-9, atol=1e-9).y[:3, -1]
    state = state_at(flock_of(burst(speed=(3, 3), gravity=2, drag=0.5, attractors=(attractor,))), 120)
    assert np.linalg.norm(state.positions[0] - expected) < 0.02


def test_turbulence_has_its_speed_and_no_divergence():
    # At this drag, a particle moves with the air at the place that it left.
    air = {"gravity": 0, "drag": 1000, "turbulence": 0.01}
    state = state_at(flock_of(burst(4000, box=(30, 30, 30), **air)), 2)
    assert np.sqrt(np.mean(np.sum(state.velocities**2, axis=1))) == pytest.approx(0.01, rel=0.05)
    for seed in range(3):
        state = state_at(flock_of(burst(200, box=(0.02, 0.02, 0.02), eddy_size=0.3, seed=seed, **air)), 2)
        gradient = np.linalg.lstsq(np.column_stack([state.positions, np.ones(200)]), state.velocities)[0][:3]
        assert abs(np.trace(gradient)) < 0.08 * np.linalg.norm(gradient)


def test_shapes_and_cones_are_filled_evenly():
    still = {"gravity": 0, "direction": (1, 0, 0)}
    disc = state_at(flock_of(burst(4000, radius=2, **still)), 1).positions
    assert not disc[:, 0].any()
    assert np.percentile(np.linalg.norm(disc, axis=1), [25, 100]) == pytest.approx([1, 2], rel=0.04)
    box = state_at(flock_of(burst(4000, box=(2, 4, 6), **still)), 1).positions
    assert box.std(axis=0) == pytest.approx(np.array([2, 4, 6]) / 12**0.5, rel=0.03)
    cosines = state_at(flock_of(burst(4000, cone=120, speed=(1, 1), **still)), 1).velocities[:, 0]
    assert np.percentile(cosines, [0, 50, 100]) == pytest.approx([0.5, 0.75, 1], abs=0.015)


@pytest.mark.parametrize(
    ("fields", "counts"),
    [
        ({"burst": 10, "start": 1.0}, [0, 10, 0, 0]),
        ({"burst": 10, "start": 1.0, "interval": 0.4}, [0, 10, 30, 20]),
        ({"burst": 10}, [10, 10, 10, 10]),
        ({"rate": 100, "start": 1.0, "stop": 2.0}, [0, 25, 75, 0]),
    ],
)
def test_births_keep_to_their_times(fields, counts):
    flock = flock_of(Emitter(life=(1, 1), **fields))
    found = [len(state_at(flock, round(seconds / STEP)).ages) for seconds in (0, 1.25, 2.25, 3.3)]
    assert found == pytest.approx(counts, abs=1)


def test_a_moment_is_the_same_by_any_way_and_differs_by_seed():
    sparks = replace(PRESETS["sparks"], rate=100)
    walked, hour = flock_of(sparks, ground=FLOOR), 3600 * 60
    for step in (hour - 400, hour - 300, hour - 200, hour - 100):
        state_at(walked, step)
    expected = state_at(walked, hour)
    assert is_same(expected, state_at(flock_of(sparks, ground=FLOOR), hour))
    state_at(walked, hour + 5)
    assert is_same(expected, state_at(walked, hour))
    assert not is_same(expected, state_at(flock_of(replace(sparks, seed=1), ground=FLOOR), hour))
    assert np.linalg.norm(expected.positions, axis=1).max() < farthest(sparks)


def test_only_emitters_that_collide_and_are_near_share_a_flock():
    here, near, far = (replace(PRESETS["grains"], position=(x, 1, 0)) for x in (0, 3, 5000))
    assert flocks_of([here, PRESETS["dust"], far, near]) == [[PRESETS["dust"]], [far], [here, near]]
