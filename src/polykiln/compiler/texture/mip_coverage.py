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


def alpha_of_coverage(coverage: Array, cutoff: float) -> Array:
    """From the share of each texel that passes at full size, an alpha with which as many pass (after Castaño 2010)."""
    margins = np.empty(coverage.shape, np.float32)

    def fill(span: tuple[int, int]) -> None:
        margins[slice(*span)] = _margins(coverage[slice(*span)], np.random.default_rng(span))

    parallel_map(fill, ranges(len(coverage), 8 * _TILE))
    alpha: Array = cutoff + margins * np.where(margins > 0, np.float32(1 - cutoff), np.float32(cutoff))
    return alpha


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
    level = np.where(is_off, between.clip(1e-3, 1 - 1e-3), 0.5)
    # Scaled, and not shifted, so that filtering does not shrink the few texels that pass to dots.
    margins = np.clip((scores - level) / np.minimum(level, 1 - level), -1, 1)
    cleared: Array = np.where(margins > 0, np.maximum(margins, _CLEARANCE), np.minimum(margins, -_CLEARANCE))
    return cleared
