"""A mask of any size, as bytes on a map's grid: averaged where it is finer, and then interpolated."""

import math

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, F64_1D, F64_3D, U8_2D, U32_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import parallel_map, ranges
from polykiln.core.terrain import Raster, Window
from polykiln.formats.scratch_raster import NewRaster

_BLOCK = 512


def resampled(mask: Raster, gain: float, lattice: Array, shape: tuple[int, int], new_raster: NewRaster) -> Raster:
    """`lattice` is (2, n, n): the mask's row and column under points that are spread evenly over the map."""
    per_sample = (lattice.shape[1] - 1) / (np.array(shape) - 1)
    strides = [np.abs(np.diff(lattice, axis=axis + 1)).mean(axis=(1, 2)) * per_sample[axis] for axis in (0, 1)]
    factors = np.clip(np.hypot(*strides) + 1e-6, 1, mask.shape).astype(int)
    edges = np.array(mask.shape) / factors - 0.5
    lattice = np.ascontiguousarray((lattice + 0.5) / factors[:, None, None] - 0.5)
    if factors.max() > 1:
        mask = _averaged(mask, int(factors[0]), int(factors[1]), new_raster)
    last, stations = np.array(mask.shape) - 1, np.arange(lattice.shape[1]) / per_sample[:, None]
    is_upright = max(np.ptp(lattice[0], axis=1).max(), np.ptp(lattice[1], axis=0).max()) < 1e-4

    def read_block(rows: Array, columns: Array) -> Array:
        if is_upright:
            return _stretched(
                mask, gain, edges, *map(np.interp, (rows, columns), stations, (lattice[0, :, 0], lattice[1, 0]))
            )
        spots = np.empty((2, len(rows), len(columns)))
        _locate(lattice, rows * per_sample[0], columns * per_sample[1], spots)
        low = np.floor(spots.min(axis=(1, 2))).clip(0, last).astype(int)
        high = np.ceil(spots.max(axis=(1, 2))).clip(0, last).astype(int)
        under = np.ascontiguousarray(mask.read(Window(*low, *(high - low + 1))), np.float32)
        shares = np.empty(spots.shape[1:], np.uint8)
        _interpolate(under, low[0], low[1], edges, spots, gain, shares)
        return shares

    def read(window: Window) -> Array:
        shares = np.empty(window[2:], np.uint8)
        for top, bottom in ranges(window.rows, _BLOCK):
            for left, right in ranges(window.columns, _BLOCK):
                rows, columns = window.row + np.arange(top, bottom), window.column + np.arange(left, right)
                shares[top:bottom, left:right] = read_block(rows, columns)
        return shares

    return Raster(shape, read)


def _stretched(mask: Raster, gain: float, edges: Array, rows: Array, columns: Array) -> Array:
    """The usual case, and a far quicker one: each of the map's rows and columns lies along one of the mask's."""
    down, across = rows.clip(0, mask.shape[0] - 1), columns.clip(0, mask.shape[1] - 1)
    top, left = int(down.min()), int(across.min())
    window = Window(top, left, math.ceil(down.max()) - top + 1, math.ceil(across.max()) - left + 1)
    under = np.pad(mask.read(window) * np.float32(gain), (0, 1), "edge")
    shares = np.empty((len(rows), len(columns)), np.uint8)
    lefts, parts = np.divmod(across - left, 1)
    _stretch(under, down - top, lefts.astype(np.uint32), parts.astype(np.float32), np.empty_like(under[0]), shares)
    shares[(rows < -0.5) | (rows > edges[0])] = shares[:, (columns < -0.5) | (columns > edges[1])] = 0
    return shares


def _averaged(mask: Raster, down: int, across: int, new_raster: NewRaster) -> Raster:
    rows, columns = mask.shape
    means = new_raster((-(-rows // down), -(-columns // across)), np.float32)
    firsts = np.arange(0, columns, across)
    widths, piece_rows = np.diff(firsts, append=columns), max(4 * _BLOCK**2 // columns, 1)

    def average(span: tuple[int, int]) -> None:
        top, bottom = span
        sums = np.concatenate(
            [
                np.add.reduceat(mask.read(Window(top + start, 0, stop - start, columns)), firsts, 1, np.float32)
                for start, stop in ranges(bottom - top, piece_rows)
            ]
        )
        tops = np.arange(0, len(sums), down)
        means.write(top // down, 0, np.add.reduceat(sums, tops) / np.outer(np.diff(tops, append=len(sums)), widths))

    parallel_map(average, ranges(rows, max(piece_rows // down, 1) * down))
    return means.raster


@kernel
def _stretch(under: F32_2D, rows: F64_1D, lefts: U32_1D, parts: F32_1D, line: F32_1D, shares: U8_2D) -> None:
    for row in range(len(rows)):
        above, below, part = under[int(rows[row])], under[int(rows[row]) + 1], np.float32(rows[row] % 1.0)
        for at in range(len(line)):
            line[at] = min(above[at] + (below[at] - above[at]) * part, 255.0) + 0.5
        for column in range(len(lefts)):
            first, second = line[lefts[column]], line[lefts[column] + np.uint32(1)]
            shares[row, column] = np.uint8(first + (second - first) * parts[column])


@kernel
def _locate(lattice: F64_3D, rows: F64_1D, columns: F64_1D, spots: F64_3D) -> None:
    for axis in range(2):
        plane = lattice[axis]
        for row in range(len(rows)):
            for column in range(len(columns)):
                spots[axis, row, column] = _bilinear(plane, rows[row], columns[column])


@kernel
def _interpolate(under: F32_2D, top: int, left: int, edges: F64_1D, spots: F64_3D, gain: float, shares: U8_2D) -> None:
    for row in range(shares.shape[0]):
        for column in range(shares.shape[1]):
            down, across = spots[0, row, column], spots[1, row, column]
            is_inside = -0.5 <= down <= edges[0] and -0.5 <= across <= edges[1]
            value = _bilinear(under, down - top, across - left) * gain if is_inside else 0.0
            shares[row, column] = np.uint8(min(value, 255.0) + 0.5)


@inline
def _bilinear(values: Array, row: float, column: float) -> float:
    last_row, last_column = values.shape[0] - 1, values.shape[1] - 1
    row, column = min(max(row, 0.0), last_row), min(max(column, 0.0), last_column)
    top, left = math.floor(row), math.floor(column)
    bottom, right = min(top + 1, last_row), min(left + 1, last_column)
    upper = values[top, left] + (values[top, right] - values[top, left]) * (column - left)
    lower = values[bottom, left] + (values[bottom, right] - values[bottom, left]) * (column - left)
    return float(upper + (lower - upper) * (row - top))
