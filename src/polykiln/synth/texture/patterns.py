"""A pattern's octaves, summed over a batch of points. `patterns.wgsl` is its twin."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.synth.noise.lattice import noise_key
from polykiln.synth.noise.plane import ENDLESS, plane_noise
from polykiln.synth.noise.plane_cells import CELL_ROWS, EDGE, NEAREST, OTHER, OWN, X, Y, fill_plane_cells, sure_edge
from polykiln.synth.texture.code import (
    BILLOWY,
    BORDER_SPREAD,
    CELLS,
    EDGES,
    PERLIN,
    PERLIN_SCALE,
    RIDGED,
    SAW,
    SAW_PEAK,
    SHARPEST_BORDER,
    WORLEY,
    PatternWords,
)

_Pair = tuple[float, float]
# An octave's values take the place of the nearest distances.
_OCTAVE = NEAREST
# The scratch rows stay in the nearest caches, and no two start at the same place in a page.
_BATCH = 136


class Octaves(NamedTuple):
    pattern: int
    number: int
    wraps: bool
    words: PatternWords


def pattern_values(octaves: Octaves, places: Array, width: float, found: Array) -> None:
    """Fills a row of values and one of their spreads within a pixel of this `width`, for rows of u and v."""
    words = octaves.words
    doublings = np.arange(octaves.number)
    weights = words.weight * words.gain**doublings
    blurs = np.minimum(width * words.fineness * 2.0**doublings, 1)
    kept = 1 - blurs ** (4 if octaves.pattern == CELLS else 2)  # a cell is flat until it is nearly too small
    lost = math.fsum(weights**2 * (1 - kept**2))
    _sum_octaves(octaves, weights * kept, blurs, lost, places, np.empty((CELL_ROWS, _BATCH)), found)


@kernel
def _sum_octaves(
    octaves: Octaves, weights: F64_1D, blurs: F64_1D, lost: float, places: F64_2D, scratch: F64_2D, found: F64_2D
) -> None:
    pattern, words, made = octaves.pattern, octaves.words, scratch[_OCTAVE]
    for first in range(0, found.shape[1], _BATCH):
        sums, squares = found[0, first : first + _BATCH], found[1, first:]
        count = len(sums)
        for at in range(count):
            sums[at], squares[at] = words.mean, lost
        for octave in range(octaves.number):
            weight, times = weights[octave], float(1 << octave)
            if weight == 0.0:
                break
            cells = words.cells_u * times, words.cells_v * times
            period = cells if octaves.wraps else (ENDLESS, ENDLESS)
            key = noise_key(words.seed, octave)
            shift = _shift(key, 1.0 if pattern <= BILLOWY else words.jitter if pattern <= CELLS else 0.0)
            _fill_places(places[0, first:], cells[0], shift[0], scratch[X], count)
            _fill_places(places[1, first:], cells[1], shift[1], scratch[Y], count)
            if pattern <= BILLOWY:
                _fill_gradients(pattern, key, period, scratch, count)
            elif pattern <= CELLS:
                fill_plane_cells(key, period, words.jitter, pattern != WORLEY, scratch, count)
                _fill_edges(scratch, count if pattern == EDGES else 0)
                border = max(blurs[octave], SHARPEST_BORDER)
                _fill_cell_values(border, weight, scratch, squares, count if pattern == CELLS else 0)
            else:
                _fill_stripes(SAW_PEAK if pattern == SAW else 0.5, scratch, count)
            for at in range(count):
                sums[at] += weight * (made[at] - words.mean)
        for at in range(count):
            squares[at] = words.spread * math.sqrt(squares[at])


@inline
def _shift(key: np.uint32, most: float) -> _Pair:
    """Without it, the lattices of all octaves and layers would line up along the border."""
    return most * (key & np.uint32(255)) / 256.0, most * ((key >> np.uint32(8)) & np.uint32(255)) / 256.0


@inline
def _fill_places(places: Array, cells: float, shift: float, scaled: Array, count: int) -> None:
    for at in range(count):
        scaled[at] = places[at] * cells + shift


@inline
def _fill_gradients(pattern: int, key: np.uint32, period: _Pair, scratch: Array, count: int) -> None:
    xs, ys, made = scratch[X], scratch[Y], scratch[_OCTAVE]
    for at in range(count):
        noise = PERLIN_SCALE * plane_noise(key, xs[at], ys[at], period[0], period[1])
        folded = 2.0 * abs(noise)
        made[at] = 0.5 + noise if pattern == PERLIN else 1.0 - folded if pattern == RIDGED else folded


@inline
def _fill_edges(scratch: Array, count: int) -> None:
    made, edges = scratch[_OCTAVE], scratch[EDGE]
    for at in range(count):
        made[at] = 2.0 * sure_edge(made[at], edges[at])


@inline
def _fill_cell_values(border: float, weight: float, scratch: Array, squares: Array, count: int) -> None:
    """A pixel on a border holds both values, which adds to the square of its spread."""
    made, edges, own, other = scratch[_OCTAVE], scratch[EDGE], scratch[OWN], scratch[OTHER]
    for at in range(count):
        step, share = other[at] - own[at], max(0.5 - edges[at] / border, 0.0)
        made[at] = own[at] + step * share
        stray = weight * BORDER_SPREAD * step * share * (1.0 - share)
        squares[at] += stray * stray


@inline
def _fill_stripes(peak: float, scratch: Array, count: int) -> None:
    xs, ys, made = scratch[X], scratch[Y], scratch[_OCTAVE]
    for at in range(count):
        phase = xs[at] + ys[at] - np.floor(xs[at] + ys[at])
        made[at] = min(phase / peak, (1.0 - phase) / (1.0 - peak))
