"""Runs a texture's program, a step at a time over batches of points. `texel.wgsl` is its twin."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, F64_2D, U32_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.synth.noise.plane_cells import CELL_ROWS
from polykiln.synth.texture.code import (
    BARE_COLOR,
    BARE_HEIGHT,
    BARE_ROUGHNESS,
    COLOR,
    COUNT_SHIFT,
    FIELDS,
    HEADER_WORDS,
    HEIGHT,
    INK,
    NOTHING,
    OPACITY,
    PATTERN,
    PATTERN_WORDS,
    PLANE,
    PLANE_WORDS,
    RAMP,
    RECALL,
    ROUGHNESS,
    WARP_U,
    PatternWords,
)
from polykiln.synth.texture.patterns import fill_pattern
from polykiln.synth.texture.planes import Planes, fill_plane, packed_planes
from polykiln.synth.texture.ramps import fill, fill_ink, lay_field, lay_ink, saturated

# The rows of the table. Those before these are the targets.
_VALUE = COLOR + 3
_SPREAD, _FIELD_SPREADS = _VALUE + 1, _VALUE + 2
_START = _FIELD_SPREADS + FIELDS
_PLACE, _INK, _SCRATCH = _START + 2, _START + 4, _START + 9
# Its rows stay in the nearest caches, and no two start at the same place in a page.
_BATCH = 136


class _Program(NamedTuple):
    words: U32_1D
    floats: F32_1D  # the same bits
    planes: Planes


def evaluate(words: Array, uv: Array, width: float = 0.0, planes: Planes | None = None) -> Array:
    """Rows of linear red, green and blue, height and roughness, for rows of u and v. `width` is a pixel's."""
    texels = np.empty((5, uv.shape[1]), np.float32)
    program = _Program(words, words.view(np.float32), planes or packed_planes())
    _evaluate(program, np.ascontiguousarray(uv, np.float64), width, np.zeros((_SCRATCH + CELL_ROWS, _BATCH)), texels)
    return texels


@kernel
def _evaluate(program: _Program, uv: F64_2D, width: float, table: F64_2D, texels: F32_2D) -> None:
    for first in range(0, uv.shape[1], _BATCH):
        count = min(_BATCH, uv.shape[1] - first)
        for axis in range(2):
            _copy(uv[axis, first:], table[_START + axis], count)
        for row in range(HEIGHT, COLOR + 3):
            bare = BARE_HEIGHT if row == HEIGHT else BARE_ROUGHNESS if row == ROUGHNESS else BARE_COLOR
            fill(table[row], bare, count)
        at = HEADER_WORDS
        while at < len(program.words):
            at += _run_step(program, at, width, table, count)
        for channel in range(5):
            made, target = table[COLOR + channel if channel < 3 else HEIGHT + channel - 3], texels[channel, first:]
            for point in range(count):
                target[point] = saturated(made[point])


@inline
def _run_step(program: _Program, at: int, width: float, table: Array, count: int) -> int:
    """Returns its length."""
    head = int(program.words[at])
    kind, first, second, third = head & 15, head >> 4 & 15, head >> 8 & 15, head >> 12 & 15
    if kind == RAMP or kind == INK:  # noqa: SIM109
        channels = 3 if first == COLOR else 1
        length = 1 + (channels + (2 + channels) * (head >> COUNT_SHIFT) if kind == RAMP else 0)
        if kind == RAMP:
            ramp = program.floats[at + 1 : at + length]
            fill_ink(ramp, channels, third != 0, table[_VALUE, :count], table[_SPREAD], table[_INK:])
        _lay(first, second, table, count)
        return length
    if kind == PLANE:
        _warp(table, program.floats[at + 3], program.floats[at + 4], count)
        repeats = int(program.words[at + 1]), int(program.words[at + 2])
        row = table[_VALUE if first == NOTHING else _INK + first, :count]
        fill_plane(program.planes, head >> COUNT_SHIFT, repeats, table[_PLACE:], row)
        return PLANE_WORDS
    _mask(first, second != 0, table, count)
    if kind == PATTERN:
        _run_pattern(program, at, width, table, count)
    else:
        _recall(third, table, count)
    return 1 if kind == RECALL else PATTERN_WORDS


@inline
def _run_pattern(program: _Program, at: int, width: float, table: Array, count: int) -> None:
    head, whole, real = int(program.words[at]), program.words[at + 1 :], program.floats[at + 4 :]
    cells_u, cells_v, weight = int(np.int32(whole[1])), int(np.int32(whole[2])), np.float64(real[4])
    words = PatternWords(
        whole[0], cells_u, cells_v, real[0], real[1], real[2], real[3], weight, real[5], real[6], real[7]
    )
    _warp(table, words.warp_u, words.warp_v, count)
    kind, values = (head >> 12 & 15, head >> COUNT_SHIFT, program.words[1] != 0), table[_VALUE, :count]
    fill(table[_SPREAD], fill_pattern(kind, words, table[_PLACE:], width, table[_SCRATCH:], values), count)
    target = head >> 16 & 15
    if target != NOTHING:
        warp = table[target]
        for point in range(count):
            warp[point] = 2.0 * values[point] - 1.0


@inline
def _warp(table: Array, along_u: float, along_v: float, count: int) -> None:
    for axis in range(2):
        start, warp, place = table[_START + axis], table[WARP_U + axis], table[_PLACE + axis]
        distance = along_v if axis else along_u
        for point in range(count):
            place[point] = start[point] + distance * warp[point]


@inline
def _mask(field: int, is_inverted: bool, table: Array, count: int) -> None:
    opacities, mask = table[OPACITY], table[field % FIELDS]
    for point in range(count):
        opacities[point] = 1.0 if field == NOTHING else 1.0 - mask[point] if is_inverted else mask[point]


@inline
def _recall(field: int, table: Array, count: int) -> None:
    if field == NOTHING:
        fill(table[_VALUE], 1.0, count)
        fill(table[_SPREAD], 0.0, count)
    else:
        _copy(table[field], table[_VALUE], count)
        _copy(table[_FIELD_SPREADS + field], table[_SPREAD], count)


@inline
def _lay(target: int, blend: int, table: Array, count: int) -> None:
    opacities, ink = table[OPACITY, :count], table[_INK]
    if target < FIELDS:
        lay_field(blend, table[_INK:], opacities, table[target], table[_FIELD_SPREADS + target])
    elif target == OPACITY:
        for point in range(count):
            opacities[point] *= ink[point]
    else:
        for channel in range(3 if target == COLOR else 1):
            lay_ink(blend, table[_INK + channel], opacities, table[target + channel])


@inline
def _copy(source: Array, target: Array, count: int) -> None:
    for point in range(count):
        target[point] = source[point]
