"""Particles against the ground. The oracles are formulas, and share nothing with the sweep."""

import numpy as np
import pytest
from flocks import FLOOR, GRAVITY, STEP, burst, flock_of, state_at

from polykiln.synth.particles.ground import Ground, HeightField


def ground_of(height_at, cell=0.25):
    return Ground(HeightField(lambda x, z: height_at(*np.broadcast_arrays(x, z)), (0, 0), (cell, cell)))


def walls(x, z):
    """Round a yard 6 m wide: 50 m tall, and 12.5 cm thick at the foot."""
    return 50 * np.maximum(1 - np.abs(np.abs([x, z]) - 3).min(axis=0) / 0.0625, 0)


@pytest.mark.parametrize("collide", [False, True])
def test_none_passes_a_thin_wall_at_a_kilometre_a_second(collide):
    emitter = burst(
        1000, position=(0.3, 1, 0.2), box=(3, 1, 3), cone=360, speed=(20, 1000), bounce=0.9, friction=0, collide=collide
    )
    flock = flock_of(emitter, ground=ground_of(walls))
    has_left, turns, before = np.zeros(1000, bool), 0, None
    for step in range(1, 13):
        state = state_at(flock, step)
        x, y, z = state.positions.T
        # One that has been over the top may come down outside.
        has_left |= y > 45
        assert np.abs([x, z])[:, ~has_left].max() < 3
        assert (y - state.radii > 0 - 1e-4).all()
        turns += 0 if before is None else np.sum(state.velocities[:, 0] * before < 0)
        before = state.velocities[:, 0]
    assert turns > 1000
    assert np.sum(~has_left) > 300


def test_a_ridge_stops_exactly_those_that_would_cut_it():
    def ridge(x, _):
        return 2 * np.maximum(1 - np.abs(x - 8) / 0.0625, 0)

    aim = {"direction": (1, 0, 0), "speed": (900, 900), "gravity": 0, "bounce": 0, "friction": 10}
    emitter = burst(3000, position=(0, 2, 0), box=(0, 3, 3), **aim)
    free = state_at(flock_of(emitter), 1)
    stopped = state_at(flock_of(emitter, ground=ground_of(ridge)), 1).positions[:, 0] < 8
    assert np.array_equal(stopped, free.positions[:, 1] - free.radii < 2)
    assert 1400 < stopped.sum() < 1600


def test_none_ends_under_steep_hills_however_far_it_flies():
    def hills(x, z):
        return 40 * np.abs(x / 16 % 2 - 1) + 30 * np.abs(z / 16 % 2 - 1)

    emitter = burst(2000, position=(0, 80, 0), cone=360, speed=(10, 400), bounce=0.7, friction=0.1)
    flock = flock_of(emitter, ground=ground_of(hills, cell=4))
    for step in range(10, 130, 10):
        state = state_at(flock, step)
        x, y, z = state.positions.T
        assert (y - state.radii - hills(x, z)).min() > -1e-3
    assert np.sum(np.hypot(x, z) > 300) > 100


@pytest.mark.parametrize("bounce", [0.3, 0.8])
def test_a_bounce_rises_by_the_square_of_its_restitution(bounce):
    flock = flock_of(burst(position=(0, 10.01, 0), bounce=bounce), ground=FLOOR)
    landing = np.sqrt(20 / GRAVITY) / STEP
    top = state_at(flock, round(landing * (1 + bounce))).positions[0, 1] - 0.01
    assert top == pytest.approx(10 * bounce**2, rel=0.02)


@pytest.mark.parametrize(("slope", "friction"), [(0.4, 0.5), (0.6, 0.5), (1.0, 0.2)])
def test_a_slope_holds_or_lets_slide_as_coulomb_has_it(slope, friction):
    emitter = burst(position=(0, 0.01, 0), friction=friction, bounce=0)
    x, y, _ = state_at(flock_of(emitter, ground=ground_of(lambda x, _: -slope * x)), 120).positions[0]
    acceleration = GRAVITY * max(slope - friction, 0) / np.hypot(1, slope)
    assert np.hypot(x, y - 0.01) == pytest.approx(acceleration * 2**2 / 2, rel=0.01, abs=1e-4)


def test_they_fall_through_holes_and_off_edges():
    emitter = burst(500, position=(0, 1, 0), box=(8, 0, 8), bounce=0)
    holed = ground_of(lambda x, z: np.where(np.maximum(abs(x), abs(z)) < 2, np.nan, 0.0))
    for ground, is_held_inside in ((holed, False), (Ground(floor=((-2, 0, -2), (2, 0, 2))), True)):
        positions = state_at(flock_of(emitter, ground=ground), 60).positions
        is_inside = np.abs(positions[:, ::2]).max(axis=1) < 2
        assert np.array_equal(positions[:, 1] > 0, is_inside == is_held_inside)


@pytest.mark.parametrize("collide", [False, True])
@pytest.mark.parametrize("gravity", [GRAVITY, -GRAVITY])
def test_drops_and_bubbles_end_at_the_seas_surface(collide, gravity):
    emitter = burst(position=(0, 3 + gravity / 2, 0), gravity=gravity, collide=collide)
    flock = flock_of(emitter, ground=Ground(sea_level=3))
    assert [len(state_at(flock, step).ages) for step in (59, 61)] == [1, 0]
