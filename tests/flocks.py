"""Particles with no picture."""

from typing import NamedTuple

import numpy as np

from polykiln.gpu.context import shared_gpu
from polykiln.synth.particles.flock import Flock
from polykiln.synth.particles.ground import Ground
from polykiln.synth.particles.settings import Emitter

STEP, GRAVITY = 1 / 60, 9.81
FLOOR = Ground(floor=((-500, 0, -500), (500, 0, 500)))


class State(NamedTuple):
    """Of those that are alive, in the order of their slots, and in the world."""

    positions: np.ndarray
    velocities: np.ndarray
    radii: np.ndarray
    ages: np.ndarray
    contacts: np.ndarray


def burst(count=1, **fields):
    return Emitter(**{"burst": count, "start": 0.0, "life": (30, 30)} | fields)


def flock_of(*emitters, ground=None):
    return Flock(shared_gpu(), emitters, ground or Ground())


def state_at(flock, step):
    flock.rewind_for(step)
    flock.run_to(step)
    rows = flock.read()
    rows = rows[rows["age"] < rows["life"]]
    positions = rows["position"].astype(float) + flock.origin
    return State(
        positions, rows["velocity"].astype(float), rows["size"].astype(float) / 2, rows["age"], rows["state"] & 63
    )


def is_same(one, other):
    return len(one.ages) > 0 and all(np.array_equal(*pair) for pair in zip(one, other, strict=True))
