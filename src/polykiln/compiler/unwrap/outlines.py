"""Charts as the packers see them: outlines, each turned upright in its smallest box."""

from typing import NamedTuple

import numpy as np

from polykiln.compiler.unwrap.groups import group_starts, order_by
from polykiln.compiler.unwrap.plane import C128_1D
from polykiln.compiler.unwrap.surface import FaceGraph
from polykiln.core.arrays import F64_1D, I64_1D, Array
from polykiln.geometry.topology import turned

# The smallest box has a side along the hull. This many of the rim's edges stand in for the hull's.
MAX_BOX_TRIALS = 16


class Outlines(NamedTuple):
    """Edges in no order, with the chart on their left."""

    starts: I64_1D  # per chart and one more: its first edge
    tails: C128_1D
    heads: C128_1D
    areas: F64_1D
    centroids: C128_1D
    uprights: C128_1D  # the rotation that puts the chart in its smallest box, lying on the longer side


class Placement(NamedTuple):
    """Each chart's point `p` goes to `p * turn + shift` in the unit square. A turn of 0 leaves it out."""

    turns: C128_1D
    shifts: C128_1D


def outlines_of(graph: FaceGraph, labels: Array, points: C128_1D) -> Outlines:
    """Of each label but -1."""
    owners = np.repeat(labels, 3)
    edges = np.flatnonzero((graph.links_within(labels) < 0) & (owners >= 0))
    edges = edges[order_by(owners[edges])]
    starts = group_starts(owners[edges], int(labels.max()) + 1)
    tails, heads = points[edges], points[turned(edges)]
    fans = (tails.conj() * heads).imag / 2
    areas = np.add.reduceat(fans, starts[:-1])
    centroids = np.add.reduceat(fans * (tails + heads), starts[:-1]) / (3 * areas)
    return Outlines(starts, tails, heads, areas, centroids, _uprights(starts, tails, heads))


def boxes(starts: I64_1D, points: C128_1D, turns: C128_1D) -> tuple[C128_1D, C128_1D]:
    """The lowest corner and the size of each turned chart's box."""
    placed = (points * np.repeat(turns, np.diff(starts))).view(np.float64).reshape(-1, 2)
    low, high = np.minimum.reduceat(placed, starts[:-1]), np.maximum.reduceat(placed, starts[:-1])
    return low.view(np.complex128).ravel(), (high - low).view(np.complex128).ravel()


def _uprights(starts: I64_1D, tails: C128_1D, heads: C128_1D) -> C128_1D:
    counts = np.diff(starts)
    trials = min(MAX_BOX_TRIALS, int(counts.max()))
    best, best_areas = np.ones(len(counts), np.complex128), np.full(len(counts), np.inf)
    for trial in range(trials):
        edges = starts[:-1] + trial * counts // trials
        along = heads[edges] - tails[edges]
        turns = along.conj() / np.abs(along)
        sizes = boxes(starts, tails, turns)[1]
        # A triangle has the same box on any side that has no obtuse corner. The perimeter breaks such ties.
        areas = sizes.real * sizes.imag - 1e-6 * np.abs(along) ** 2
        best = np.where(areas < best_areas, np.where(sizes.imag > sizes.real, 1j * turns, turns), best)
        best_areas = np.minimum(areas, best_areas)
    return best
