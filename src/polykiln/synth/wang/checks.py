"""Measures a tile set: its joins, its cuts, and how much it repeats. A step lies between neighbouring texels."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.synth.wang.cutting import TileSet
from polykiln.synth.wang.lookup import columns_of
from polykiln.synth.wang.packing import corner_colors
from polykiln.synth.wang.stock import WHITE

# Steps are taken to be at least this share of white, so that those of a flat map compare as equal.
_LEAST_STEP = 1e-4
_SAMPLES_ALONG = 64  # a tile, for its correlation


class Measured(NamedTuple):
    join_step: float  # the mean across the joins of all legal pairs, over the mean beside them
    cut_step: float  # the mean at the cuts, over the source's own
    correlation: float  # of a field with itself, any whole number of tiles away. Plain repetition has 1


def measured(cut: TileSet, role: str) -> Measured:
    atlas, columns = cut.atlases[role], columns_of(cut.arrangement)
    side, white = len(atlas) // columns, np.iinfo(atlas.dtype).max
    tiles = atlas.reshape(columns, side, columns, side, -1).swapaxes(1, 2)
    corners = corner_colors(columns).reshape(-1, 4)
    across, beside = np.mean(
        [_join_steps(tiles, corners), _join_steps(tiles.swapaxes(2, 3), corners[:, [0, 2, 1, 3]])], axis=0
    )
    rows = np.concatenate([each.rows + number // columns * side for number, each in enumerate(cut.cuts)])
    ats = np.concatenate([each.columns + number % columns * side for number, each in enumerate(cut.cuts)])
    source = cut.stock.texels[:, :, cut.stock.channels[role]]
    own = _steps(source, *np.ix_(range(1, len(source), 3), range(1, source.shape[1], 3))) / WHITE
    return Measured(
        float((across / white + _LEAST_STEP) / (beside / white + _LEAST_STEP)),
        (_steps(atlas, rows, ats) / white + _LEAST_STEP) / (own + _LEAST_STEP),
        _correlation(tiles),
    )


def _join_steps(tiles: Array, corners: Array) -> tuple[float, float]:
    """Of tiles side by side."""
    lefts, rights = (tiles[:, :, :, ends].reshape(len(corners), -1, 2, tiles.shape[4]) for ends in ([0, 1], [-1, -2]))
    first, second = np.nonzero((corners[:, None, [1, 3]] == corners[None, :, [0, 2]]).all(axis=2))
    beside = np.mean([_apart(each[:, :, 0], each[:, :, 1]) for each in (lefts, rights)])
    return _apart(rights[first, :, 0], lefts[second, :, 0]), float(beside)


def _steps(pixels: Array, rows: Array, columns: Array) -> float:
    here = pixels[rows, columns]
    return (_apart(here, pixels[rows - 1, columns]) + _apart(here, pixels[rows, columns - 1])) / 2


def _apart(first: Array, second: Array) -> float:
    return float(np.abs(first.astype(np.float32) - second).mean(dtype=np.float64))


def _correlation(tiles: Array) -> float:
    """Tiles that share no corner are chosen independently, so only the mean tile is common to them."""
    step = tiles.shape[2] // _SAMPLES_ALONG
    samples = tiles[:, :, step // 2 :: step, step // 2 :: step].astype(np.float64)
    samples -= samples.mean(axis=(0, 1, 2, 3))
    return float((samples.mean(axis=(0, 1)) ** 2).mean() / max((samples**2).mean(), 1e-9))
