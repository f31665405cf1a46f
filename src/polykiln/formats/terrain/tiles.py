"""A tile as bytes. Only its slopes lose anything, and they are rounded alike in every tile."""

import math
import struct
import zlib
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, F32_3D, I64_1D, I64_2D, U8_1D, U8_3D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.kernels import inline, kernel
from polykiln.core.terrain import TILE_BLOCKS, TILE_SAMPLES, Grid, HeightTile
from polykiln.formats.stream.layout import deflated, inflated
from polykiln.formats.stream.numbers import MOST_BYTES, folded, number_bytes, take_number, unfolded
from polykiln.formats.terrain.prediction import WEIGHT_COUNT, predicted_twist, residues_of

# A slope is off by a thirtieth of a degree at most.
SLOPE_STEP = 2.0**-10
_STEEPEST = 2.0**30
# How many heights are listed, or else 0 and the exponent of the step that all are multiples of; the weights.
_HEAD = struct.Struct(f"<Hb{WEIGHT_COUNT}b")
_FINEST_EXPONENT, _COARSEST_EXPONENT = -20, 8
_SAMPLES, _SQUARE = TILE_SAMPLES**2, (TILE_SAMPLES, TILE_SAMPLES)
_BLOCKS = TILE_BLOCKS, TILE_BLOCKS, 3
_HOLES_AT = _HEAD.size + 4 * math.prod(_BLOCKS)
_MASKS_AT = _HOLES_AT + (_SAMPLES + 7) // 8


class _Room(NamedTuple):
    listed: F32_1D
    twists: I64_2D
    above: I64_1D  # the last row's whole numbers


def encode_tile(grid: Grid, level: int, tile: HeightTile) -> bytes:
    heights = np.ascontiguousarray(tile.heights + np.float32(0))  # which leaves no negative zero
    exponent, listed, counts = _as_whole_numbers(heights)
    steps = np.diff(_in_order(listed.view(np.int32)).astype(np.int64), prepend=-(2**31))
    (weights, residues), slopes = residues_of(counts), np.empty(2 * _SAMPLES, np.int64)
    _put_slopes(heights, np.ascontiguousarray(tile.slopes), *_spacings(grid, level), slopes)
    masks = np.ascontiguousarray(tile.masks.transpose(2, 0, 1))
    masks[:, 1:] -= masks[:, :-1].copy()
    masks[:, :, 1:] -= masks[:, :, :-1].copy()
    head = _HEAD.pack(len(listed), exponent, *weights) + tile.blocks.astype("<f4").tobytes()
    numbers = map(number_bytes, (steps, residues, slopes))
    return deflated([head, np.packbits(tile.holes), *masks, *numbers], zlib.Z_RLE)


def decode_tile(grid: Grid, level: int, mask_count: int, encoded: bytes) -> HeightTile:
    numbers_at = _MASKS_AT + mask_count * _SAMPLES
    data = np.frombuffer(inflated(encoded, numbers_at + 4 * MOST_BYTES * _SAMPLES), np.uint8)
    if len(data) < numbers_at:
        raise PolykilnError("it is not of the size that it should be")
    count, exponent, *weights = _HEAD.unpack_from(data.data)
    heights, slopes = np.empty(_SQUARE, np.float32), np.empty((*_SQUARE, 2), np.float32)
    room = _Room(np.empty(count, np.float32), np.empty(_SQUARE, np.int64), np.zeros(TILE_SAMPLES, np.int64))
    end = _take_heights(data, numbers_at, 2.0**exponent, np.array(weights, np.int64), room, heights)
    blocks = data[_HEAD.size : _HOLES_AT].copy().view("<f4").reshape(_BLOCKS)
    is_sound = np.isfinite(blocks).all() and (blocks[..., 0] <= blocks[..., 1]).all() and blocks[..., 2].min() >= 0
    if not is_sound or _take_slopes(data, end, heights, *_spacings(grid, level), slopes) != len(data):
        raise PolykilnError("a value is missing or out of range")
    masks = np.empty((*_SQUARE, mask_count), np.uint8)
    _add_up(data[_MASKS_AT:numbers_at].reshape(mask_count, *_SQUARE), masks)
    holes = np.unpackbits(data[_HOLES_AT:_MASKS_AT], count=_SAMPLES).view(bool).reshape(_SQUARE)
    return HeightTile(heights, slopes, holes, masks, blocks)


def _spacings(grid: Grid, level: int) -> tuple[float, float]:
    return grid.cell_size[0] * 2**level, grid.cell_size[1] * 2**level


def _as_whole_numbers(heights: F32_2D) -> tuple[int, Array, Array]:
    """Multiples of a power of two, or ranks in a list: whichever is smaller. A scaled source needs the list."""
    scaled = heights.ravel().astype(np.float64) * 2.0**-_FINEST_EXPONENT
    counts = scaled.clip(-(2.0**60), 2.0**60).astype(np.int64)
    bits = int(np.bitwise_or.reduce(counts)) | 1 << _COARSEST_EXPONENT - _FINEST_EXPONENT
    spare = (bits & -bits).bit_length() - 1
    is_exact = np.array_equal(counts, scaled)
    # Heights that were rounded, or were whole, leave a float32's last bits unused.
    if is_exact and int(np.abs(counts).max()) >> spare < 1 << 23:
        return _FINEST_EXPONENT + spare, np.empty(0, np.float32), counts >> spare
    listed, ranks = np.unique(heights.ravel(), return_inverse=True)
    return 0, listed, ranks.astype(np.int64)


@inline
def _in_order(bits: Array) -> Array:
    """Between a float's bits and an integer that sorts as the float does. It is its own inverse."""
    flipped: Array = bits ^ (bits >> 31 & 0x7FFFFFFF)
    return flipped


@inline
def _slope_steps(slope: float) -> int:
    return int(np.floor(min(max(slope / SLOPE_STEP, -_STEEPEST), _STEEPEST) + 0.5))


@inline
def _guessed_slopes(heights: F32_2D, row: int, column: int, along_x: float, along_z: float) -> tuple[int, int]:
    """Central differences, which are all that level 0 holds within its border."""
    left, right = max(column - 1, 0), min(column + 1, TILE_SAMPLES - 1)
    near, far = max(row - 1, 0), min(row + 1, TILE_SAMPLES - 1)
    across = (heights[row, right] - heights[row, left]) / np.float32((right - left) * along_x)
    down = (heights[far, column] - heights[near, column]) / np.float32((far - near) * along_z)
    return _slope_steps(across), _slope_steps(down)


@kernel
def _put_slopes(heights: F32_2D, slopes: F32_3D, along_x: float, along_z: float, residues: I64_1D) -> None:
    for row in range(TILE_SAMPLES):
        for column in range(TILE_SAMPLES):
            at = 2 * (row * TILE_SAMPLES + column)
            across, down = _guessed_slopes(heights, row, column, along_x, along_z)
            residues[at] = folded(_slope_steps(slopes[row, column, 0]) - across)
            residues[at + 1] = folded(_slope_steps(slopes[row, column, 1]) - down)


@kernel
def _take_heights(data: U8_1D, at: int, step: float, weights: I64_1D, room: _Room, heights: F32_2D) -> int:
    """Returns where the slopes start, which is past the end if anything is wrong."""
    listed, twists, above = room
    order = -(1 << 31)
    for rank in range(len(listed)):
        number, at = take_number(data, at)
        order += number
        listed[rank] = np.int32(_in_order(order)).view(np.float32)  # type: ignore[arg-type]
    for row in range(TILE_SAMPLES):
        rise = 0
        for column in range(TILE_SAMPLES):
            number, at = take_number(data, at)
            twists[row, column] = unfolded(number) + predicted_twist(twists, weights, row, column)
            rise += twists[row, column]
            above[column] += rise
            if len(listed) and not 0 <= above[column] < len(listed):
                return len(data) + 1
            heights[row, column] = listed[above[column]] if len(listed) else above[column] * step
            if not np.isfinite(heights[row, column]):
                return len(data) + 1
    return at


@kernel
def _take_slopes(data: U8_1D, at: int, heights: F32_2D, along_x: float, along_z: float, slopes: F32_3D) -> int:
    if at > len(data):
        return at
    for row in range(TILE_SAMPLES):
        for column in range(TILE_SAMPLES):
            across, down = _guessed_slopes(heights, row, column, along_x, along_z)
            number, at = take_number(data, at)
            slopes[row, column, 0] = (across + unfolded(number)) * SLOPE_STEP
            number, at = take_number(data, at)
            slopes[row, column, 1] = (down + unfolded(number)) * SLOPE_STEP
    return at


@kernel
def _add_up(planes: U8_3D, masks: U8_3D) -> None:
    for mask in range(len(planes)):
        for row in range(TILE_SAMPLES):
            total = 0
            for column in range(TILE_SAMPLES):
                total += planes[mask, row, column]
                masks[row, column, mask] = total + (masks[row - 1, column, mask] if row else 0)
