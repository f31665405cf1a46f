"""Keeps a cut-out's coverage through the mips that an engine makes from a PNG, by averaging squares of four.

A PNG holds level 0 alone, but an alpha test sees only which side of the cutoff a texel is on. How far it is from the
cutoff is free, and that decides the mips. Going up the levels, each texel gets the range that its four can still
average to, narrowed so that the right number pass. Going down, each shares out the least change that will do.
"""

from typing import NamedTuple

import numpy as np

from polykiln.compiler.texture.bleeding import bleed_colors
from polykiln.core.arrays import U8_2D, U8_3D, Array
from polykiln.core.parallel import parallel_map

# Alpha is handled as its distance above this.
_CUTOFF = np.float32(127.5)
_LEVELS = 6
# Each square of this many texels of a level keeps its own coverage, so a broad leaf does not swell to pay for a wire.
_TILE = 16
# Squares of level 0 that are worked on alone.
_BLOCK = 512
# A texel stays this far from the cutoff, which rounding at each level cannot cross.
_CLEARANCE = np.float32(1.5)
# Block compression of a square of 4 texels that the outline crosses may be off by half a step of 255 / 7.
_COMPRESSED_CLEARANCE = np.float32(18.5)
# Beside the outline, a texel's distance is scaled within these, so a filtered outline moves by under half a texel.
_LEAST_SCALE, _MOST_SCALE = np.float32(0.35), np.float32(1.5)
# A tile may lack this share of what should pass. Otherwise the outline of a broad shape would grow bumps.
_TOLERANCE = 0.06
# Breaks the ties in a regular pattern, whose mips are all one grey.
_NOISE = np.float32(100)
# The share of its range that a texel leaves to the levels above, and of its rise that a failing one takes.
_HEADROOM, _NEIGHBOURS_RISE = np.float32(0.3), np.float32(0.8)


class _Level(NamedTuple):
    value: Array
    least: Array
    most: Array


def hold_coverage(pixels: U8_3D) -> U8_3D:
    """Takes RGBA for a cutoff of 0.5. The same texels pass afterwards, and they keep their colours."""
    result, alpha = pixels.copy(), np.ascontiguousarray(pixels[:, :, 3])
    height, width = alpha.shape
    bleed_colors(result, alpha > _CUTOFF)
    side = min(_BLOCK, 1 << (max(height, width, 4) - 1).bit_length())
    padded = np.pad(alpha, ((1, 1 + -height % side), (1, 1 + -width % side)), mode="symmetric")

    def hold(corner: tuple[int, int]) -> None:
        top, left = corner
        block = padded[top : top + side + 2, left : left + side + 2]
        if block.min() < _CUTOFF < block.max():
            held = _held(block, np.random.default_rng(corner))
            result[top : top + side, left : left + side, 3] = held[: height - top, : width - left]

    parallel_map(hold, [(top, left) for top in range(0, height, side) for left in range(0, width, side)])
    return result


def _held(block: U8_2D, random: np.random.Generator) -> U8_2D:
    """The block has a rim of one texel."""
    levels = [_first_level(block)]
    coverage = (levels[0].value > 0).astype(np.float32)
    while len(levels) <= _LEVELS and len(coverage) > 2:
        coverage = _halved(coverage)
        levels.append(_narrowed(_Level(*map(_halved, levels[-1])), coverage, random))
    wanted = levels[-1].value
    for coarse, fine in zip(levels[:0:-1], levels[-2::-1], strict=True):
        wanted = _shared_out(np.clip(wanted, coarse.least, coarse.most), fine)
    held: U8_2D = np.rint(wanted + _CUTOFF).astype(np.uint8)
    return held


def _first_level(block: U8_2D) -> _Level:
    value, passes = block[1:-1, 1:-1] - _CUTOFF, block > _CUTOFF
    count = passes[:-2].astype(np.uint8) + passes[1:-1] + passes[2:]
    count = count[:, :-2] + count[:, 1:-1] + count[:, 2:]
    squares = _halved(_halved((value > 0).astype(np.float32)))
    clearance = _doubled(_doubled(np.where(squares % 1 > 0, _COMPRESSED_CLEARANCE, _CLEARANCE)))
    distance = np.abs(value)
    nearest = np.copysign(np.maximum((count % 9 > 0) * _LEAST_SCALE * distance, np.minimum(distance, clearance)), value)
    farthest = np.clip(value * _MOST_SCALE, -_CUTOFF, _CUTOFF)
    return _Level(value, np.minimum(farthest, nearest), np.maximum(farthest, nearest))


def _halved(values: Array) -> Array:
    rows = values[::2] + values[1::2]
    mean: Array = (rows[:, ::2] + rows[:, 1::2]) * np.float32(0.25)
    return mean


def _narrowed(level: _Level, coverage: Array, random: np.random.Generator) -> _Level:
    """Moves the cutoff in each tile to where as many texels pass as did at level 0 (after Castaño 2010)."""
    tile = min(_TILE, len(coverage))
    count = len(coverage) // tile

    def tiled(values: Array) -> Array:
        return values.reshape(count, tile, count, tile).swapaxes(1, 2).reshape(count * count, -1)

    def whole(values: Array) -> Array:
        return values.reshape(count, count, tile, tile).swapaxes(1, 2).reshape(coverage.shape)

    value, least, most, shares = map(tiled, (*level, coverage))
    # A tile with too many that pass has too few holes, which is the same problem upside down.
    is_dense = (value > 0).sum(axis=1, keepdims=True) > shares.sum(axis=1, keepdims=True)
    sign = np.where(is_dense, np.float32(-1), np.float32(1))
    upright = _Level(sign * value, np.where(is_dense, -most, least), np.where(is_dense, -least, most))
    low, high = _ranges(upright, np.where(is_dense, 1 - shares, shares), random)
    least, most = np.where(is_dense, -high, low), np.where(is_dense, -low, high)
    return _Level(whole(np.clip(value, least, most)), whole(least), whole(most))


def _ranges(tiles: _Level, shares: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """A row is a tile, in which too few pass. Gives ranges with which as many do as `shares` add up to."""
    value, least, most = tiles
    scores = value + (random.random(shares.shape, np.float32) - 0.5) * shares * (1 - shares) * _NOISE
    ranks = np.where(value > 0, _CUTOFF, np.where(most < _CLEARANCE, -_CUTOFF, scores))
    failing = ((1 - shares).sum(axis=1, keepdims=True) + random.random((len(shares), 1))).astype(np.intp)
    cutoffs = np.take_along_axis(np.sort(ranks, axis=1), np.clip(failing - 1, 0, shares.shape[1] - 1), axis=1)
    wanted = shares.sum(axis=1, keepdims=True)
    lacking = wanted - (value > 0).sum(axis=1, keepdims=True)
    is_short = lacking > _TOLERANCE * np.minimum(wanted, shares.shape[1] - wanted)
    passes = (ranks > cutoffs) & is_short | (value > 0)
    # Neighbours rise too, or filtering would shrink a texel that barely passes to a dot.
    lifted = np.minimum(scores - np.minimum(cutoffs, 0), most - np.abs(most) * _HEADROOM)
    lifted = np.where(passes, lifted, value + (lifted - value) * _NEIGHBOURS_RISE)
    lifted = np.where((passes != (value > 0)).any(axis=1, keepdims=True), lifted, least)
    low = np.clip(np.where(passes, np.maximum(lifted, _CLEARANCE), np.minimum(lifted, -_CLEARANCE)), least, most)
    return low, np.where(passes, most, np.clip(-_CLEARANCE, low, most))


def _shared_out(wanted: Array, fine: _Level) -> Array:
    """Values of the finer level that average to `wanted`. Each moves by the same share of its room."""
    change = wanted - _halved(fine.value)
    ends = np.where(_doubled(change > 0), fine.most, fine.least)
    room = ends - fine.value
    total = _halved(room)
    share = np.clip(change / np.where(total == 0, np.float32(1), total), 0, 1)
    values: Array = fine.value + room * _doubled(share)
    return values


def _doubled(values: Array) -> Array:
    return values.repeat(2, axis=1).repeat(2, axis=0)
