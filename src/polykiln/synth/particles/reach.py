"""How far an emitter's particles go."""

import math
from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import F64_2D
from polykiln.synth.particles.settings import Emitter

# Of the turbulence's mean speed.
_STRONGEST_GUST = 3.0
_PATH_POINTS = 16
# Beyond this, 32-bit positions from a shared origin would be too coarse for a pile to rest.
_WIDEST_FLOCK = 100.0
# In diameters. Seen whole, a wider cloud would have particles of under a pixel.
_WIDEST_FRAMED = 150


def farthest(emitter: Emitter) -> float:
    """No particle gets further from it, on any ground, unless others throw it."""
    life, gusts = emitter.life[1], math.hypot(*emitter.wind) + _STRONGEST_GUST * emitter.turbulence
    push = abs(emitter.gravity) + sum(abs(each.pull) + abs(each.swirl) for each in emitter.attractors)
    gained = push * min(life / 2, 1 / max(emitter.drag, 1e-9))
    return emitter.radius + math.hypot(*emitter.box) / 2 + (emitter.speed[1] + gusts + gained) * life


def usual_box(emitter: Emitter) -> F64_2D:
    """The least and the most corner of its flight in still eddies. It ends where level ground is likely to be."""
    direction = np.divide(emitter.direction, math.hypot(*emitter.direction))
    aims = np.concatenate([np.eye(3), -np.eye(3)])
    aside = aims - np.outer(aims @ direction, direction)
    aside /= np.maximum(np.linalg.norm(aside, axis=1, keepdims=True), 1e-9)
    turns = np.minimum(np.arccos((aims @ direction).clip(-1, 1)), math.radians(emitter.cone) / 2)[:, None]
    velocities = (np.cos(turns) * direction + np.sin(turns) * aside) * np.mean(emitter.speed)
    times, drag = np.linspace(0, np.mean(emitter.life), _PATH_POINTS)[:, None, None], max(emitter.drag, 1e-3)
    terminal = np.array(emitter.wind) - [0, emitter.gravity / drag, 0]
    paths = terminal * times - (velocities - terminal) * np.expm1(-drag * times) / drag
    half = np.divide(emitter.box, 2) + emitter.radius + emitter.size[1] * max(emitter.growth)
    drop = emitter.position[1] if 0 <= emitter.position[1] < 10 + half[1] else 2.0
    points = paths[paths[:, :, 1] >= -drop]
    box = np.array([points.min(axis=0) - half, points.max(axis=0) + half])
    if emitter.gravity > 0 and direction[1] < 0:
        box[0, 1] = -max(drop, half[1])
        box[:, ::2] += [[-drop / 2], [drop / 2]]
    return np.asarray(box + emitter.position)


def framed_box(emitter: Emitter) -> F64_2D:
    """The usual one. But weather, such as snow, is seen from within: only the middle of its foot is framed."""
    side, (x, y, z) = _WIDEST_FRAMED * emitter.size[1] * max(*emitter.growth, 1), emitter.position
    if min(emitter.box) <= side:
        return usual_box(emitter)
    foot = y - emitter.box[1] / 2
    return np.array([[x - side / 2, foot, z - side / 2], [x + side / 2, foot + side, z + side / 2]])


def flocks_of(emitters: Sequence[Emitter]) -> list[list[Emitter]]:
    """Each is simulated alone. Emitters that collide share one if their particles might meet."""
    flocks: list[list[Emitter]] = []
    for emitter in emitters:
        met = [flock for flock in flocks if any(_might_meet(emitter, other) for other in flock)]
        flocks = [flock for flock in flocks if not any(flock is each for each in met)]
        flocks.append([*(other for flock in met for other in flock), emitter])
    return flocks


def _might_meet(one: Emitter, other: Emitter) -> bool:
    reach = min(farthest(one) + farthest(other), _WIDEST_FLOCK)
    return one.collide and other.collide and math.dist(one.position, other.position) <= reach
