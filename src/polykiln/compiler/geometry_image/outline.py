"""Lays a cut round the square, so that the grid's vertices on one side of it meet those on the other.

The outline is measured in cells from the corner at the origin. An arc is a stretch of it between two nodes: the
places where cuts branch, end or meet a border. Nodes lie on the grid, and an arc is as long as its other side.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from polykiln.compiler.geometry_image.relaxing import Rim
from polykiln.compiler.geometry_image.sheet import Sheet
from polykiln.core.arrays import Array

# In cells. With fewer, two edges of the grid could join the same two vertices.
_SHORTEST_ARC, _SHORTEST_LOOP = 2, 3
_CORNERS, _HEADINGS = np.array([0, 1, 1 + 1j, 1j]), np.array([1, 1j, -1, -1j])


@dataclass(frozen=True)
class Outline:
    rim: Rim
    firsts: Array  # for each of the grid's vertices on the outline, the first one that is the same point
    partners: Array  # for each of the grid's edges on the outline, the one that runs back along it, or -1


def _on_square(steps: Array, cells: int) -> Array:
    sides, along = np.divmod(steps % (4 * cells), cells)
    return np.asarray(_CORNERS[sides.astype(int) % 4] + _HEADINGS[sides.astype(int) % 4] * along / cells)


class Opened:
    """A sheet that is cut open into a disk. Arrays follow the disk's border, from a node."""

    def __init__(self, sheet: Sheet, is_cut: Array) -> None:
        disk = sheet.cut_along(is_cut)
        # Told apart by their half-edges, since the two sides of a short cut may have the same two vertices.
        edges = np.flatnonzero(is_cut | (sheet.twins < 0))
        leaving = dict(zip(disk.tails[edges].tolist(), edges.tolist(), strict=True))
        for index in range(1, len(edges)):
            edges[index] = leaving[int(disk.heads[edges[index - 1]])]
        edges = np.roll(edges, -int(np.argmax(_are_nodes(_partners(sheet, edges)))))
        self._partners = _partners(sheet, edges)
        self._nodes = np.union1d(np.flatnonzero(_are_nodes(self._partners)), [0, len(edges)])
        self._walked = np.r_[0, np.cumsum(sheet.soft_lengths[edges])]
        self._vertices, self._originals = disk.tails[edges], sheet.tails[edges]
        self.disk = disk.without_chords()

    def outlines(self, cells: int, count: int) -> Iterator[Outline]:
        """Up to so many ways to turn the outline round the square. None if the grid is too coarse for the cut."""
        arcs = self._arc_lengths(cells)
        if arcs is None:
            return
        at_nodes = np.r_[0, np.cumsum(arcs)]
        points, partners = self._grid_points(at_nodes)
        for turns in np.array_split(np.arange(cells), count):
            for turn in turns.tolist():
                corners = turn + cells * np.arange(4)
                # All five are neighbours of one vertex.
                near_corners = np.sort(points[(corners[:, None] + np.arange(-2, 3)) % len(points)], axis=1)
                if np.diff(near_corners).all() and (rim := self._rim(at_nodes, partners, corners, cells)):
                    _, firsts, inverse = np.unique(np.roll(points, -turn), return_index=True, return_inverse=True)
                    turned = np.where(partners < 0, -1, (partners - turn) % len(points))
                    yield Outline(rim, firsts[inverse], np.roll(turned, -turn))
                    break

    def _other_arcs(self) -> Array:
        across = self._partners[self._nodes[:-1]]
        return np.where(across < 0, -1, np.searchsorted(self._nodes, across, side="right") - 1)

    def _arc_lengths(self, cells: int) -> Array | None:
        """Whole cells, as nearly in proportion to their lengths on the surface as may be."""
        others, lengths = self._other_arcs(), np.diff(self._walked[self._nodes])
        ends = self._originals[self._nodes % len(self._originals)]
        arcs = np.where(ends[:-1] == ends[1:], _SHORTEST_LOOP, _SHORTEST_ARC)
        while (spare := 4 * cells - arcs.sum()) > 0:
            neediest = np.argmax(lengths / (arcs + 0.5) * ((others < 0) | (spare > 1)))
            arcs[[neediest, others[neediest]] if others[neediest] >= 0 else neediest] += 1
        return arcs if spare == 0 else None

    def _grid_points(self, at_nodes: Array) -> tuple[Array, Array]:
        """A name for each of the grid's vertices on the outline, which its copies share; and each edge's partner."""
        steps = np.arange(at_nodes[-1])
        arcs = np.searchsorted(at_nodes, steps, side="right") - 1
        others = self._other_arcs()[arcs]
        partners = np.where(others < 0, -1, at_nodes[others + 1] - 1 - (steps - at_nodes[arcs]))
        points = np.where(others < 0, steps, np.minimum(steps, partners + 1))
        points[at_nodes[:-1]] = len(steps) + self._originals[self._nodes[:-1]]
        return points, partners

    def _rim(self, at_nodes: Array, grid_partners: Array, corners: Array, cells: int) -> Rim | None:
        """Pins the nodes, and the nearest vertex to each corner on both sides of the cut. None if there are too few."""
        count, pins = len(self._vertices), dict(zip(self._nodes.tolist(), at_nodes.tolist(), strict=True))
        even = np.asarray(np.interp(self._walked, self._walked[self._nodes], at_nodes))
        for corner in corners.tolist():
            if corner not in pins.values():
                before = max(vertex for vertex, step in pins.items() if step < corner)
                after = min(vertex for vertex, step in pins.items() if step > corner)
                if after - before < 2:
                    return None
                vertex = before + 1 + int(np.abs(even[before + 1 : after] - corner).argmin())
                pins[vertex] = corner
                if self._partners[vertex] >= 0:
                    pins[int(self._partners[vertex]) + 1] = int(grid_partners[corner]) + 1
        pinned = np.array(sorted(pins))
        steps = np.interp(self._walked[:-1], self._walked[pinned], [pins[vertex] for vertex in pinned]) - corners[0]
        own = np.arange(count)
        slides = np.where(self._partners < 0, own, np.minimum(own, self._partners + 1))
        directions = _HEADINGS[(steps // cells).astype(int) % 4] * np.where(slides == own, 1, -1)
        slides[pinned[:-1]] = -1
        return Rim(self._vertices, _on_square(steps, cells), slides, directions)


def _partners(sheet: Sheet, edges: Array) -> Array:
    """Where each half-edge's twin is in the list, or -1."""
    places = np.full(len(sheet.tails) + 1, -1)
    places[edges] = np.arange(len(edges))
    return np.asarray(places[sheet.twins[edges]])


def _are_nodes(partners: Array) -> Array:
    """Of each edge's first vertex."""
    before, count = np.roll(partners, 1), len(partners)
    goes_on = (partners >= 0) & (before == (partners + 1) % count) & (before != np.arange(count))
    return np.asarray(~(goes_on | ((partners < 0) & (before < 0))))
