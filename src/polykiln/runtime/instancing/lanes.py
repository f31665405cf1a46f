"""A route's smooth curve, and the lanes beside it."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D
from polykiln.runtime.instancing.arrangements import Route

_STEPS = 64  # from one point to the next
_U_TURN_RADIUS = 0.5  # of a there-and-back route with no width
# Past a bend's centre, a lane would run backwards.
_DEEPEST_INTO_BEND = 0.9
_NARROWING = 0.5  # metres of width, for each metre of the way


class Band(NamedTuple):
    """A closed strip, in short steps."""

    middle: F64_2D
    lefts: F64_2D  # level, and of length 1
    reaches: F64_2D  # to the right and to the left: half its width, but less inside a tight bend
    width: float

    def lane(self, across: float) -> F64_2D:
        """From -1 at its right edge to 1 at its left."""
        return np.asarray(self.middle + self.lefts * (across * self.reaches[int(across > 0)])[:, None])


def distinct_points(points: F64_2D) -> F64_2D:
    """Without those that stand where the next does, seen from above."""
    return np.asarray(points[np.linalg.norm(_steps(points)[:, ::2], axis=1) > 1e-6])


def band_of(route: Route) -> Band:
    points = distinct_points(route.points)
    if len(points) == 2:
        middle, width = _there_and_back(points, route.width), route.width / 2
    else:
        middle, width = _curve_through(points), route.width
    steps = _steps(middle) * [1, 0, 1]
    lengths, ahead = np.linalg.norm(steps, axis=1), _unit(steps)
    behind = np.roll(ahead, 1, axis=0)
    # Each counts for more the shorter it is, as on a circle through the three points.
    forward = _unit(ahead * np.roll(lengths, 1)[:, None] + behind * lengths[:, None])
    leftward_bends = np.cross(behind, ahead)[:, 1] / np.maximum((lengths + np.roll(lengths, 1)) / 2, 1e-12)
    room = [_DEEPEST_INTO_BEND / np.maximum(side * leftward_bends, 1e-12) for side in (-1, 1)]
    reaches = np.stack([_eased(np.minimum(each, width / 2), lengths) for each in room])
    return Band(middle, np.cross([0, 1, 0], forward), reaches, width)


def length_of(loop: F64_2D) -> float:
    return float(np.linalg.norm(_steps(loop), axis=1).sum())


def evenly(loop: F64_2D, count: int) -> F64_2D:
    """So many points, equally far apart along it."""
    along = np.concatenate([[0], np.cumsum(np.linalg.norm(_steps(loop), axis=1))])
    wanted = np.arange(count) * along[-1] / count
    return np.stack([np.interp(wanted, along, np.append(axis, axis[0])) for axis in loop.T], axis=1)


def _steps(loop: F64_2D) -> F64_2D:
    return np.roll(loop, -1, axis=0) - loop


def _unit(vectors: F64_2D) -> F64_2D:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30))


def _eased(reaches: F64_1D, lengths: F64_1D) -> F64_1D:
    """The widest strip within these that narrows gently."""
    thrice, slack = np.tile(reaches, 3), _NARROWING * np.cumsum(np.tile(np.roll(lengths, 1), 3))
    from_behind = np.minimum.accumulate(thrice - slack) + slack
    from_ahead = np.minimum.accumulate((thrice + slack)[::-1])[::-1] - slack
    return np.asarray(np.minimum(from_behind, from_ahead)[len(reaches) : 2 * len(reaches)])


def _curve_through(points: F64_2D) -> F64_2D:
    """Cubic pieces, which make a circle of a regular polygon, and stay near a long side between two short ones."""
    chords = _steps(points)
    lengths, ahead = np.linalg.norm(chords, axis=1), _unit(chords)
    behind = np.roll(ahead, 1, axis=0)
    turns_back = np.linalg.norm((ahead + behind)[:, ::2], axis=1, keepdims=True) < 1e-6
    tangents = _unit(np.where(turns_back, np.cross([0, 1, 0], behind), ahead + behind))
    tangents *= 2 / (1 + np.abs((tangents * ahead).sum(axis=1, keepdims=True)))
    leaving = tangents * np.minimum(lengths, 2 * np.roll(lengths, 1))[:, None]
    arriving = np.roll(tangents, -1, axis=0) * np.minimum(lengths, 2 * np.roll(lengths, -1))[:, None]
    share = (np.arange(_STEPS) / _STEPS)[:, None, None]
    bulge = share * (1 - share) * ((1 - share) * leaving - share * arriving)
    return np.asarray((points + share**2 * (3 - 2 * share) * chords + bulge).transpose(1, 0, 2).reshape(-1, 3))


def _there_and_back(ends: F64_2D, width: float) -> F64_2D:
    """Down the middle of one half of the width, round the end, and back down the other."""
    way = (ends[1] - ends[0]) * [1, 0, 1]
    radius = max(width / 4, min(_U_TURN_RADIUS, float(np.linalg.norm(way)) / 8))
    angles = np.linspace(0, np.pi, _STEPS)[:, None]
    turn = radius * (np.sin(angles) * _unit(way) - np.cos(angles) * np.cross([0, 1, 0], _unit(way)))
    out, back = np.linspace(ends[0], ends[1], _STEPS)[1:-1] + turn[0], np.linspace(ends[1], ends[0], _STEPS)[1:-1]
    return np.concatenate([out, ends[1] + turn, back - turn[0], ends[0] - turn])
