"""Skirts that close the gap between any two levels, since each hangs below the lowest edge that any tile has there."""

import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F64_2D, I32_2D, Array
from polykiln.core.terrain import Grid, Window
from polykiln.pipeline.terrain.exports.tiles.earth import Plane

# In cells, and further down still: it covers rounding, and leaves no triangle without area.
_SPARE_DEPTH = 0.25


class Border(NamedTuple):
    """One side of a tile, within the map."""

    axis: int  # the coordinate that is fixed: 0 for a column, and 1 for a row
    line: int
    outwards: int
    vertices: Array  # in order along it
    edges: Array  # pairs of places in `vertices`, the way that their faces run


def borders_of(grid: Grid, window: Window, points: F64_2D, faces: I32_2D) -> Iterator[Border]:
    for axis, first, count, samples in (
        (0, window.column, window.columns, grid.columns),
        (1, window.row, window.rows, grid.rows),
    ):
        for line, outwards in ((first, -1), (first + count - 1, 1)):
            is_on_line = points[:, axis] == line
            if line in (0, samples - 1) or not is_on_line.any():
                continue
            vertices = np.flatnonzero(is_on_line)
            vertices = vertices[np.argsort(points[vertices, 1 - axis])]
            places = np.full(len(points), -1, np.int32)
            places[vertices] = np.arange(len(vertices))
            corners = places[faces]
            starts, ends = corners.reshape(-1), np.roll(corners, -1, axis=1).reshape(-1)
            is_edge = (starts >= 0) & (ends >= 0)
            yield Border(axis, line, outwards, vertices, np.column_stack([starts[is_edge], ends[is_edge]]))


class Skirts:
    """Every tile's borders are noted before any skirt is made."""

    def __init__(self, frame: Plane) -> None:
        self._frame = frame
        # For each line: between two of its samples, no border is lower than both their floors.
        self._floors: dict[tuple[int, int], Array] = {}
        self._noting = threading.Lock()

    def note(self, border: Border, points: F64_2D) -> None:
        along, heights = points[border.vertices, 1 - border.axis], points[border.vertices, 2]
        samples = np.arange(int(along[0]), int(np.ceil(along[-1])) + 1)
        lowest = np.interp(samples, along, heights)
        np.minimum.at(lowest, along.astype(int) - samples[0], heights)
        with self._noting:
            length = self._frame.grid.columns if border.axis else self._frame.grid.rows
            floor = self._floors.setdefault((border.axis, border.line), np.full(length, np.inf))
            floor[samples] = np.minimum(floor[samples], lowest)

    def hem(self, border: Border, points: F64_2D) -> F64_2D:
        """A point under each of the border's vertices."""
        hem, floor = points[border.vertices], self._floors[border.axis, border.line]
        before, after = hem[:, 1 - border.axis].astype(int), np.ceil(hem[:, 1 - border.axis]).astype(int)
        spans = np.minimum.reduceat(floor[: after[-1] + 1], before)[:-1]
        spans = np.minimum(spans, np.minimum(floor[before[1:]], floor[after[1:]]))
        lowest = np.minimum(np.append(spans, np.inf), np.insert(spans, 0, np.inf))
        flare = 2 * self._bow(border, hem)
        hem[:, border.axis] += border.outwards * flare / self._frame.grid.cell_size[border.axis]
        hem[:, 2] = np.minimum(lowest, hem[:, 2]) - _SPARE_DEPTH * max(self._frame.grid.cell_size) - flare
        return hem

    def _bow(self, border: Border, points: F64_2D) -> float:
        """A row may curve on the Earth while an edge along it is straight. A skirt leans out to cover that too."""
        if self._frame.transform is None or not len(border.edges):
            return 0.0
        middles = points[border.edges].mean(axis=1)
        off = self._frame.positions(middles) - self._frame.positions(points)[border.edges].mean(axis=1)
        return float(np.abs((off * self._frame.axes(middles)[:, 2 * border.axis]).sum(axis=1)).max())


def skirt_faces(border: Border, first_of_hem: int) -> I32_2D:
    """They face outwards."""
    (start, end), (below_start, below_end) = border.vertices[border.edges].T, first_of_hem + border.edges.T
    return np.column_stack([end, start, below_start, end, below_start, below_end]).reshape(-1, 3).astype(np.int32)
