"""One particle's life: it follows the output's flow, while the patch that it carries follows the clip's."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, F32_3D
from polykiln.core.kernels import inline

# A track has a row for each frame of a life. EDGE is 1 for a patch that may show the clip's edge within the output.
X, Y, CLIP_X, CLIP_Y, COSINE, SINE, RADIUS, STRENGTH, EDGE = range(9)
# A patch that would show what lies outside the clip fades over this share of its radius.
_EDGE_FADE = 0.6
# It takes its picture from at least this share of its radius inside the clip.
_INSET = 0.9


class Patch(NamedTuple):
    period_x: float  # 0 where the output does not tile
    period_y: float
    clip_width: float
    clip_height: float


class Fields(NamedTuple):
    velocity: F32_3D
    home: F32_3D
    turn: F32_3D
    clip_velocity: F32_3D
    radius: F32_2D


@inline
def launch(fields: Fields, patch: Patch, x: int, y: int, known: int, track: F32_2D) -> None:
    """It is at this pixel at the age `known`."""
    clip_x, clip_y = _looked_up(fields.home, (x + 0.0, y + 0.0), 0.0, 0.0)
    _travel(fields, patch, x, y, known, clip_x, clip_y, track)
    astray, radius = patch.period_x + patch.period_y, fields.radius[y, x]
    for age in range(len(track)):
        astray += abs(track[age, X] - track[age, CLIP_X]) + abs(track[age, Y] - track[age, CLIP_Y])
        astray += abs(track[age, SINE])
    # One that stays where it was filmed meets the clip's edge only at the output's.
    if astray > 0.01:
        inset = math.floor(min(_INSET * radius, min(patch.clip_width, patch.clip_height) / 2 - 1))
        clip_x = min(max(clip_x, inset), patch.clip_width - 1 - inset)
        clip_y = min(max(clip_y, inset), patch.clip_height - 1 - inset)
        _travel(fields, patch, x, y, known, clip_x, clip_y, track)
    for age in range(len(track)):
        track[age, RADIUS], track[age, EDGE] = radius, astray > 0.01


@inline
def _travel(
    fields: Fields, patch: Patch, x: int, y: int, known: int, clip_x: float, clip_y: float, track: F32_2D
) -> None:
    for way in (-1, 1):
        here, there = (x + 0.0, y + 0.0), (clip_x, clip_y)
        for age in range(known, len(track) if way > 0 else -1, way):
            cosine, sine = _looked_up(fields.turn, here, patch.period_x, patch.period_y)
            size = max(math.hypot(cosine, sine), 1e-9)
            track[age, X], track[age, Y], track[age, CLIP_X], track[age, CLIP_Y] = here[0], here[1], there[0], there[1]
            track[age, COSINE], track[age, SINE] = cosine / size, sine / size
            here = _advanced(fields.velocity, here, way, patch.period_x, patch.period_y)
            there = _advanced(fields.clip_velocity, there, way, 0.0, 0.0)


@inline
def _advanced(
    velocity: F32_3D, point: tuple[float, float], way: int, period_x: float, period_y: float
) -> tuple[float, float]:
    right, down = _looked_up(velocity, point, period_x, period_y)
    right, down = _looked_up(velocity, (point[0] + way * right / 2, point[1] + way * down / 2), period_x, period_y)
    return point[0] + way * right, point[1] + way * down


@inline
def _looked_up(field: F32_3D, point: tuple[float, float], period_x: float, period_y: float) -> tuple[float, float]:
    column = min(max(int(point[0] % period_x if period_x else point[0]), 0), field.shape[1] - 1)
    row = min(max(int(point[1] % period_y if period_y else point[1]), 0), field.shape[0] - 1)
    return np.float64(field[row, column, 0]), np.float64(field[row, column, 1])


@inline
def shortest(offset: float, period: float) -> float:
    return offset - period * math.floor(offset / period + 0.5) if period else offset


@inline
def claim(patch: Patch, state: F32_1D, across: float, down: float) -> tuple[float, float, float]:
    """How strongly a particle claims the pixel at this offset, and the point of the clip that it shows there."""
    nearness = max(1 - (across * across + down * down) / state[RADIUS] ** 2, 0.0)
    x = state[CLIP_X] + across * state[COSINE] + down * state[SINE]
    y = state[CLIP_Y] - across * state[SINE] + down * state[COSINE]
    strength = state[STRENGTH] * nearness * nearness
    if state[EDGE]:
        margin = min(min(x, patch.clip_width - 1 - x), min(y, patch.clip_height - 1 - y))
        strength *= min(max(margin / (_EDGE_FADE * state[RADIUS]), 1e-3), 1.0)
    return strength, x, y
