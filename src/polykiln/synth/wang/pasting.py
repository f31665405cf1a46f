"""Lays one patch on what is there: along the loop of least error, and bent in level so as to meet it."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from polykiln.core.arrays import F32_2D, F32_3D, I32_1D, U16_3D, Array
from polykiln.core.kernels import kernel
from polykiln.synth.wang.feathering import shares_within
from polykiln.synth.wang.loops import least_loop
from polykiln.synth.wang.stock import WHITE, Stock, detail_of
from polykiln.synth.wang.windows import Place, shrunk, window
from polykiln.synth.wang.zones import Kind, tolls_of

_MOST_CELLS = 128  # along a tile
# Against errors of about 1, so that a cut through a perfect match is still short.
_LEAST_ERROR = 0.05
_LEAST_EDGE = 0.4
_OUTLYING = 2  # times the usual error along a cut
# How far into a patch its level is bent, in tiles.
_BENDING = 1 / 10
_FINE_BENDING_CELLS = 4


class Cut(NamedTuple):
    rows: Array  # of texels along it
    columns: Array


def lengths_of(values: F32_3D) -> F32_2D:
    return np.asarray(np.sqrt(np.einsum("yxi,yxi->yx", values, values)))


def edges_in(guide: F32_3D) -> F32_2D:
    """How fast it changes about each cell."""
    steps = [lengths_of(np.roll(guide, 1, axis) - np.roll(guide, -1, axis)) for axis in (0, 1)]
    return np.asarray(ndimage.uniform_filter(steps[0] + steps[1], 3))


def errors_of(apart: F32_3D, edges: F32_2D) -> F32_2D:
    """A step hides where either side has an edge anyway (Kwatra et al. 2003), so cuts go round stones."""
    return np.asarray((lengths_of(apart) + np.float32(_LEAST_ERROR)) / (edges + np.float32(_LEAST_EDGE)))


def paste(ground: U16_3D, stock: Stock, place: Place, kind: Kind, slack: int) -> Cut:
    """Changes `ground`. `place` may be off by `slack` texels."""
    side = len(ground)
    cells = min(_MOST_CELLS, side // 2)
    cell = side // cells
    patch = np.ascontiguousarray(window(stock.texels, nudged(ground, stock, place, kind, slack), side))
    below, above = shrunk(ground, cell), shrunk(patch, cell)
    apart, edges = below - above, edges_in(below * stock.weights) + edges_in(above * stock.weights)
    path = least_loop(tolls_of(kind, cells) * errors_of(detail_of(apart * stock.weights, cells), edges))[1]
    shares, sharpness = shares_within(path, kind, cells, cell, stock.grain)
    fields = np.dstack([_bends(apart, path, stock), shares])
    _blend(ground, patch, fields, sharpness, np.empty(fields.shape[1:], np.float32))
    rows, columns = np.divmod(path, cells)
    return Cut(rows * cell + cell // 2, columns * cell + cell // 2)


def nudged(ground: U16_3D, stock: Stock, place: Place, kind: Kind, slack: int) -> Place:
    """To the very texel, or a joint in brickwork would kink."""
    side, (height, width, _) = len(ground), stock.texels.shape
    # Scattered, since a lattice could miss every joint.
    rows, columns = np.random.default_rng(0).integers(0, side, (2, 3000))
    is_open = np.isfinite(tolls_of(kind, 32)[rows * 32 // side, columns * 32 // side])
    rows, columns = rows[is_open], columns[is_open]
    wanted, at, step = ground[rows, columns] * stock.weights, np.array(place), slack
    lasts = [side * 99 if wraps else size - side for size, wraps in zip((height, width), stock.wraps, strict=True)]
    firsts = [-side * wraps for wraps in stock.wraps]
    while step := step // 2:
        for moves in np.array([[[0, 0], [-1, 0], [1, 0]], [[0, 0], [0, -1], [0, 1]]]):
            tries = np.clip(at + step * moves, firsts, lasts)
            found = stock.texels[(tries[:, :1] + rows) % height, (tries[:, 1:] + columns) % width] * stock.weights
            at = tries[np.argmin(((found - wanted) ** 2).sum(axis=(1, 2)))]
    return int(at[0]), int(at[1])


def _bends(apart: F32_3D, path: I32_1D, stock: Stock) -> F32_3D:
    """What is added to the patch. Like a membrane, it follows the difference at the cut, and less of it further in."""
    cells, along = len(apart), apart.reshape(-1, apart.shape[2])[path]
    errors = np.linalg.norm(along * stock.weights, axis=1, keepdims=True) + 1e-9
    # A great difference is a feature that one side lacks, and would stain the other. But a surface must not tear.
    trust = (1 / np.sqrt(1 + (errors / (_OUTLYING * np.median(errors))) ** 4)) * stock.can_shift
    trust[:, stock.channels.get("height", slice(0))] = 1
    bends = np.zeros_like(apart)
    for radius in (round(_BENDING * cells), _FINE_BENDING_CELLS):
        squares = ((np.indices((2 * radius + 1,) * 2) - radius) ** 2).sum(axis=0)
        weights = (np.maximum(1 - squares / radius**2, 0) ** 2 / (squares + 2)).astype(np.float32)
        sums = np.zeros((cells, cells, apart.shape[2] + 1), np.float32)
        _spread(along * trust - bends.reshape(-1, apart.shape[2])[path], path, weights, sums)
        # It fades to a half where the cut is half the radius away.
        bends += sums[:, :, :-1] / (sums[:, :, -1:] + weights[round(1.5 * radius)].sum())
    return bends


@kernel
def _spread(along: F32_2D, path: I32_1D, weights: F32_2D, sums: F32_3D) -> None:
    """The last channel of `sums` is of the weights."""
    cells, radius, channels = len(sums), len(weights) // 2, along.shape[1]
    for at in range(len(path)):
        y, x = path[at] // cells, path[at] % cells
        for row in range(max(y - radius, 0), min(y + radius + 1, cells)):
            for column in range(max(x - radius, 0), min(x + radius + 1, cells)):
                weight = weights[row - y + radius, column - x + radius]
                sums[row, column, channels] += weight
                for channel in range(channels):
                    sums[row, column, channel] += weight * along[at, channel]


@kernel
def _blend(ground: U16_3D, patch: U16_3D, fields: F32_3D, sharpness: float, line: F32_2D) -> None:
    """`fields` are coarser: what is added to each channel of the patch, and then its share."""
    cells, channels = len(fields), ground.shape[2]
    scale = cells / len(ground)
    for row in range(len(ground)):
        y = min(max((row + 0.5) * scale - 0.5, 0.0), cells - 1.001)
        above, below, down = fields[int(y)], fields[int(y) + 1], np.float32(y - int(y))
        for at in range(cells):
            for channel in range(channels + 1):
                line[at, channel] = above[at, channel] + down * (below[at, channel] - above[at, channel])
        for column in range(len(ground)):
            x = min(max((column + 0.5) * scale - 0.5, 0.0), cells - 1.001)
            at, along = int(x), np.float32(x - int(x))
            share = line[at, channels] + along * (line[at + 1, channels] - line[at, channels])
            share = np.float32(min((share - 0.5) * sharpness + 0.5, 1.0))
            if share > 0:
                for channel in range(channels):
                    old, bend = np.float32(ground[row, column, channel]), line[at, channel]
                    new = patch[row, column, channel] + bend + along * (line[at + 1, channel] - bend)
                    ground[row, column, channel] = min(max(old + share * (new - old) + 0.5, 0.0), WHITE)
