"""Particles against each other."""

from dataclasses import replace

import numpy as np
import pytest
from flocks import FLOOR, burst, flock_of, is_same, state_at
from scipy.spatial import KDTree

from polykiln.synth.particles import schedule
from polykiln.synth.particles.ground import Ground, HeightField
from polykiln.synth.particles.settings import PRESETS, Emitter

pytestmark = pytest.mark.long
ADRIFT = {"gravity": 0, "collide": True, "size": (0.04, 0.04)}


def overlaps_of(state):
    """Each pair that touches, and the share of its two radii by which it overlaps."""
    pairs = KDTree(state.positions).query_pairs(2 * state.radii.max(), output_type="ndarray")
    shares = 1 - np.linalg.norm(np.diff(state.positions[pairs], axis=1)[:, 0], axis=1) / state.radii[pairs].sum(axis=1)
    return pairs[shares > 0], shares[shares > 0]


def head_on(speed, bounce, size=0.04, gap=0.5):
    moving = burst(direction=(1, 0, 0), speed=(speed, speed), bounce=bounce, **ADRIFT)
    return state_at(flock_of(moving, replace(moving, position=(gap, 0, 0), speed=(0, 0), size=(size, size))), 25)


@pytest.mark.parametrize(("bounce", "size"), [(1.0, 0.04), (0.4, 0.04), (0.8, 0.08)])
def test_two_that_meet_head_on_part_as_newton_has_it(bounce, size):
    mass = (size / 0.04) ** 3
    expected = 2 * np.array([1 - bounce * mass, 1 + bounce]) / (1 + mass)
    assert head_on(2, bounce, size).velocities[:, 0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("gap", np.linspace(0.5, 0.54, 5))
def test_none_passes_another_at_under_its_width_in_a_move(gap):
    assert head_on(0.99 * 0.04 * 360, 0.4, gap=gap).velocities[:, 0] == pytest.approx([4.277, 9.979], abs=0.01)


def test_clouds_that_crash_keep_their_momentum_and_gain_no_energy():
    one = burst(600, box=(0.5, 0.5, 0.5), direction=(1, 0, 0), speed=(2, 4), **ADRIFT | {"size": (0.02, 0.04)})
    flock = flock_of(one, replace(one, position=(0.7, 0.1, 0), direction=(-1, 0, 1), speed=(1, 1), seed=1))
    before, after = state_at(flock, 1), state_at(flock, 30)
    masses = before.radii**3
    assert masses @ after.velocities == pytest.approx(masses @ before.velocities, abs=1e-4 * masses.sum())
    assert masses @ np.sum(after.velocities**2, axis=1) < 0.8 * masses @ np.sum(before.velocities**2, axis=1)


def test_neighbours_are_a_kd_trees():
    # The second step is cut down to one move, so that its counts are of the places that the first one left.
    flock = flock_of(burst(20_000, box=(1.1, 0.9, 1.3), **ADRIFT | {"size": (0.02, 0.04)}))
    placed, flock.moves = state_at(flock, 1), 1
    expected = np.bincount(overlaps_of(placed)[0].ravel(), minlength=20_000)
    assert expected.mean() > 1.5
    assert np.array_equal(state_at(flock, 2).contacts, expected)


def test_a_crowd_in_one_spot_stays_finite():
    state = state_at(flock_of(burst(20_000, radius=0.001, **ADRIFT)), 3)
    assert np.abs(state.positions).max() <= 0.001


def test_grains_pour_into_a_heap_that_comes_to_rest():
    grains = replace(PRESETS["grains"], position=(0, 0.6, 0), radius=0.08, rate=500, start=0, stop=3, growth=(1,))
    flock = flock_of(grains, ground=FLOOR)
    settled, later = state_at(flock, 300), state_at(flock, 360)
    assert np.percentile(np.linalg.norm(later.positions - settled.positions, axis=1), 99) < 1e-3
    x, y, z = later.positions.T
    rings = (np.hypot(x, z) / 0.05).astype(int)
    tops = [y[rings == ring].max() for ring in range(1, 7)]
    assert 22 < np.degrees(np.arctan(-np.polyfit(0.05 * np.arange(6), tops, 1)[0])) < 40
    shares = overlaps_of(later)[1]
    assert np.median(shares) < 0.03
    assert np.percentile(shares, 99) < 0.15


def test_none_is_pushed_under_the_ground():
    def pit(x, z):
        return 3 * (np.abs(x) + np.abs(z))

    falling = {"direction": (0, -1, 0), "speed": (8, 12), "size": (0.03, 0.04), "collide": True}
    ground = Ground(HeightField(pit, (0, 0), (0.25, 0.25)))
    flock = flock_of(burst(1200, position=(0, 2.5, 0), box=(0.4, 2, 0.4), **falling), ground=ground)
    for step in range(3, 60, 3):
        state = state_at(flock, step)
        x, y, z = state.positions.T
        assert (y - state.radii - pit(x, z)).min() > -1e-5
    assert state.contacts.mean() > 4


def test_a_moment_is_the_same_to_the_bit_by_any_way(monkeypatch):
    monkeypatch.setattr(schedule, "_GENERATION_STEPS", 20)
    pour = {"position": (0, 0.25, 0), "radius": 0.15, "rate": 500, "life": (0.5, 0.6), "size": (0.04, 0.04)}
    walked, jumping = (flock_of(Emitter(collide=True, **pour), ground=FLOOR) for _ in range(2))
    for step in range(0, 181, 30):
        expected = state_at(walked, step)
    assert jumping.rewind_for(180) > 100
    assert expected.contacts.mean() > 1
    assert is_same(expected, state_at(jumping, 180))


def test_no_jump_is_longer_than_a_minute_and_two_lives():
    memory = schedule.Memory([PRESETS["grains"]])
    lengths = [step - memory.first_needed(step) for step in range(-(10**4), 10**7, 997)]
    assert 600 <= min(lengths) <= max(lengths) <= (60 + 2 * 10.04) * 60
