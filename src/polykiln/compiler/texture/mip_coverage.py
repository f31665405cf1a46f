"""Keeps a cut-out's coverage in mips that are stored. `coverage.py` does so for those that an engine will make."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.parallel import parallel_map, ranges

# Each square of this many texels keeps its own coverage, so a broad leaf does not swell to pay for a wire.
_TILE = 16
# A tile may be off by this share of what should pass. Otherwise the outline of a broad shape would grow bumps.
_TOLERANCE = 0.06
# Breaks the ties in a regular pattern, whose mips are all one grey.
_NOISE = np.float32(0.4)
# On a scale from -1 to 1. Compression does not move a texel across the cutoff from this far.
_CLEARANCE = np.float32(0.15)
# Among texels this far on the other side of the cutoff, bilinear filtering leaves a lone one its own area.
_AROUND_RARE = np.float32(0.62)
# Less than this is float32's rounding.
_LEAST_SHARE = 1e-5


def alpha_of_coverage(coverage: Array, cutoff: float) -> Array:
    """From the share of each texel that passes at full size, an alpha with which as many pass (after Castaño 2010)."""
    margins = np.empty(coverage.shape, np.float32)

    def fill(span: tuple[int, int]) -> None:
        margins[slice(*span)] = _margins(coverage[slice(*span)], np.random.default_rng(span))

    parallel_map(fill, ranges(len(coverage), 8 * _TILE))
    # Equally far on both sides, or filtering would favour one.
    return np.where(_is_mixed(coverage), cutoff + margins * min(cutoff, 1 - cutoff), coverage.round())


def _is_mixed(shares: Array) -> Array:
    is_mixed: Array = np.minimum(shares, 1 - shares) > _LEAST_SHARE
    return is_mixed


def _margins(coverage: Array, random: np.random.Generator) -> Array:
    """From -1 to 1, and above 0 where a texel passes."""
    height, width = coverage.shape
    tall, wide = min(_TILE, height), min(_TILE, width)
    padded = np.pad(coverage, ((0, -height % tall), (0, -width % wide)), mode="symmetric")
    grid = len(padded) // tall, padded.shape[1] // wide
    tiles = padded.reshape(grid[0], tall, grid[1], wide).swapaxes(1, 2).reshape(-1, tall * wide).clip(0, 1)
    margins = _tile_margins(tiles, random)
    return margins.reshape(*grid, tall, wide).swapaxes(1, 2).reshape(padded.shape)[:height, :width]


def _tile_margins(shares: Array, random: np.random.Generator) -> Array:
    count, wanted = shares.shape[1], shares.sum(axis=1, keepdims=True)
    error = (shares > 0.5).sum(axis=1, keepdims=True) - wanted
    is_off = np.abs(error) > _TOLERANCE * np.minimum(wanted, count - wanted)
    scores = shares + is_off * (random.random(shares.shape, np.float32) - 0.5) * shares * (1 - shares) * _NOISE
    # Rounded at random, so that many sparse tiles add up. A level of one tile has no others to make up for it.
    failing = (count - wanted + (random.random(wanted.shape) if len(shares) > 1 else 0.5)).astype(np.intp)
    ends = np.pad(np.sort(scores, axis=1), ((0, 0), (1, 1)), constant_values=(0, 1))
    between = np.take_along_axis(ends, failing.clip(0, count) + np.arange(2), axis=1).mean(axis=1, keepdims=True)
    passes = scores > between.clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
    is_rare = passes == (2 * wanted < count)
    # A texel that barely passed would be filtered down to a dot, so the rarer kind goes all the way.
    chosen = np.where(passes, 1, -1) * np.where(is_rare, 1, _AROUND_RARE)
    plain = np.where(shares > 0.5, 1, -1) * np.maximum(np.abs(2 * shares - 1), _CLEARANCE)
    margins: Array = np.where(is_off, chosen, plain)
    return margins
