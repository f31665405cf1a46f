"""A pattern's octaves, summed over a batch of points. `patterns.wgsl` is its twin."""

import math

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.kernels import inline
from polykiln.synth.noise.lattice import stirred
from polykiln.synth.noise.plane import ENDLESS, plane_noise
from polykiln.synth.noise.plane_cells import EDGE, NEAREST, OTHER, OWN, X, Y, fill_plane_cells, sure_edge
from polykiln.synth.texture.code import (
    BILLOWY,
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


@inline
def fill_pattern(
    kind: tuple[int, int, bool], words: PatternWords, places: Array, width: float, scratch: Array, values: Array
) -> float:
    """`kind` is the pattern, its octaves and whether it wraps. `places` has rows of u and v. Returns the spread."""
    pattern, octaves, wraps = kind
    count, weight, lost = len(values), words.weight, 0.0
    for at in range(count):
        values[at] = words.mean
    for octave in range(octaves):
        times = float(1 << octave)
        blur = min(width * words.fineness * times, 1.0)
        kept = 1.0 - blur * blur
        if kept > 0.0:
            cells = words.cells_u * times, words.cells_v * times
            key = stirred(np.uint32(stirred(np.uint32(words.seed)) + np.uint32(octave + 1)))
            _fill_places(places, cells, _shift(key) if pattern <= BILLOWY else (0.0, 0.0), scratch, count)
            period = cells if wraps else (ENDLESS, ENDLESS)
            if pattern <= BILLOWY:
                _fill_gradients(pattern, key, period, scratch, count)
            elif pattern <= CELLS:
                fill_plane_cells(key, period, words.jitter, pattern != WORLEY, scratch, count)
                _fill_cellular(pattern, max(blur, SHARPEST_BORDER), scratch, count)
            else:
                _fill_stripes(SAW_PEAK if pattern == SAW else 0.5, scratch, count)
            made = scratch[_OCTAVE]
            for at in range(count):
                values[at] += weight * kept * (made[at] - words.mean)
        lost += weight * weight * (1.0 - kept * kept)
        weight *= words.gain
    return words.spread * math.sqrt(lost)


@inline
def _shift(key: np.uint32) -> _Pair:
    """Without it, all octaves would be 0 together at the first one's lattice."""
    return (key & np.uint32(255)) / 256.0, ((key >> np.uint32(8)) & np.uint32(255)) / 256.0


@inline
def _fill_places(places: Array, cells: _Pair, shift: _Pair, scratch: Array, count: int) -> None:
    us, vs, xs, ys = places[0], places[1], scratch[X], scratch[Y]
    for at in range(count):
        xs[at], ys[at] = us[at] * cells[0] + shift[0], vs[at] * cells[1] + shift[1]


@inline
def _fill_gradients(pattern: int, key: np.uint32, period: _Pair, scratch: Array, count: int) -> None:
    xs, ys, made = scratch[X], scratch[Y], scratch[_OCTAVE]
    for at in range(count):
        noise = PERLIN_SCALE * plane_noise(key, xs[at], ys[at], period[0], period[1])
        folded = 2.0 * abs(noise)
        made[at] = 0.5 + noise if pattern == PERLIN else 1.0 - folded if pattern == RIDGED else folded


@inline
def _fill_cellular(pattern: int, border: float, scratch: Array, count: int) -> None:
    made, edges, own, other = scratch[_OCTAVE], scratch[EDGE], scratch[OWN], scratch[OTHER]
    for at in range(count if pattern == EDGES else 0):
        made[at] = 2.0 * sure_edge(made[at], edges[at])
    for at in range(count if pattern == CELLS else 0):
        made[at] = other[at] + (own[at] - other[at]) * min(0.5 + edges[at] / border, 1.0)


@inline
def _fill_stripes(peak: float, scratch: Array, count: int) -> None:
    xs, ys, made = scratch[X], scratch[Y], scratch[_OCTAVE]
    for at in range(count):
        phase = xs[at] + ys[at] - np.floor(xs[at] + ys[at])
        made[at] = min(phase / peak, (1.0 - phase) / (1.0 - peak))
