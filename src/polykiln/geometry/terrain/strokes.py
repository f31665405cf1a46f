"""Roads, craters and tracks as one kind of thing: segments that reach some way to either side."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F64_2D, I64_2D, Array
from polykiln.core.terrain import ROOT_BITS, Crater, Grid, Road, Track
from polykiln.geometry.terrain.bins import Bins, binned, square_count, square_key, squares_under

# The columns of a stroke. Its two values are a road's heights, a crater's depth, or a track's times.
X, Z, END_X, END_Z, VALUE, END_VALUE, HALF_WIDTH, BANK, END_BANK, ALONG, LAYER, HAS_LINES = range(12)
COLUMNS = 12
# Of its radius, how far beyond it a crater's rim reaches.
CRATER_RIM = 0.7
# A road is known this far beyond its edge however narrow its banks, for its verges and for plants to keep clear.
VERGE = 8.0
_BIN_METRES, _MOST_ENTRIES_EACH = 16.0, 16
_LONGEST_TRACK_STROKE = 4.0


class Strokes(NamedTuple):
    rows: F64_2D
    boxes: I64_2D  # in steps, round all that each reaches
    bins: Bins


def road_strokes(grid: Grid, roads: Sequence[Road]) -> Strokes:
    parts = []
    for road in roads:
        rows = _segments(road.points[:, ::2], road.points[:, 1], road.width)
        rows[:, BANK], rows[:, END_BANK] = np.maximum([road.banks[:-1], road.banks[1:]], 0.01)
        rows[:, LAYER], rows[:, HAS_LINES] = road.layer, road.has_lines
        parts.append(rows)
    return _indexed(grid, parts, VERGE)


def crater_strokes(grid: Grid, craters: Sequence[Crater]) -> Strokes:
    rows = np.zeros((len(craters), COLUMNS))
    x, z, radii, depths = np.array([(each.x, each.z, each.radius, each.depth) for each in craters]).reshape(-1, 4).T
    rows[:, : HALF_WIDTH + 1] = np.column_stack([x, z, x, z, depths, depths, radii])
    rows[:, BANK] = rows[:, END_BANK] = CRATER_RIM * radii
    return _indexed(grid, [rows], 0.0)


def track_strokes(grid: Grid, tracks: Sequence[Track]) -> Strokes:
    parts = []
    for track in tracks:
        # Short strokes touch few squares, and each changes little of the ground as it is pressed.
        lengths = np.linalg.norm(np.diff(track.points[:, :2], axis=0), axis=1)
        ends = np.concatenate([[0], np.cumsum(np.maximum(np.ceil(lengths / _LONGEST_TRACK_STROKE), 1))])
        points = np.column_stack([np.interp(np.arange(ends[-1] + 1), ends, each) for each in track.points.T])
        rows = _segments(points[:, :2], points[:, 2], track.width)
        rows[:, BANK] = rows[:, END_BANK] = track.width / 2
        parts.append(rows)
    return _indexed(grid, parts, 0.0)


def _segments(points: Array, values: Array, width: float) -> F64_2D:
    rows = np.zeros((len(points) - 1, COLUMNS))
    rows[:, :HALF_WIDTH] = np.column_stack([points[:-1], points[1:], values[:-1], values[1:]])
    lengths = np.linalg.norm(np.diff(points, axis=0), axis=1)
    rows[:, HALF_WIDTH], rows[:, ALONG] = width / 2, np.cumsum(lengths) - lengths
    return rows


def _indexed(grid: Grid, parts: Sequence[F64_2D], least_bank: float) -> Strokes:
    """What lies wholly off the map is left out."""
    rows = np.concatenate([np.zeros((0, COLUMNS)), *parts])
    reaches = (rows[:, HALF_WIDTH] + np.maximum(rows[:, BANK : END_BANK + 1].max(axis=1), least_bank))[:, None]
    lows, highs = np.minimum(rows[:, :2], rows[:, 2:4]) - reaches, np.maximum(rows[:, :2], rows[:, 2:4]) + reaches
    is_on_map = ((highs >= 0) & (lows <= grid.size)).all(axis=1)
    boxes = (np.hstack([lows, highs])[is_on_map] / np.tile(grid.step_size, 2)).clip(0, 1 << ROOT_BITS).astype(np.int64)
    bits = min(max(round(math.log2(_BIN_METRES / max(grid.step_size))), 4), ROOT_BITS)
    while square_count(boxes, bits) > _MOST_ENTRIES_EACH * max(len(boxes), 256):
        bits += 1
    owners, columns, lines = squares_under(boxes, bits)
    return Strokes(rows[is_on_map], boxes, binned(square_key(columns, lines, bits), owners, bits))
