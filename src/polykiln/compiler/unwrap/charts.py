"""Cuts a surface into few, compact charts that lie flat.

Faces are merged into patches by their normals alone. From there on, two neighbours merge only if their union has been
flattened, and the stretch that it adds wastes fewer texels than the seam between them is worth.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polykiln.compiler.unwrap.borders import halve, straighten
from polykiln.compiler.unwrap.flatten import flatten
from polykiln.compiler.unwrap.groups import disjoint_pairs, group_sums
from polykiln.compiler.unwrap.plane import C128_1D
from polykiln.compiler.unwrap.surface import COST_STEPS, FaceGraph
from polykiln.core.arrays import F64_1D, I32_1D, Array

# Patches stop at this many faces, and at this shortfall of their mean normal's length: about 20 degrees of spread.
PATCH_FACES = 64
PATCH_SPREAD = 0.06
# Each round takes only the better pairs, which stands in for a priority queue.
ROUND_SHARE = 0.6
MAX_ROUNDS = 40
# The solver's cost for each face grows with the chart.
MAX_CHART_FACES = 6000
MAX_CHART_SHARE = 0.25
# A seam is worth the texels of a strip this many mean edges wide,
SEAM_WORTH = 0.6
# and a chart less is worth a seam of this many edges.
CHART_WORTH = 4.0
# No chart wastes more than this share of its area: an L2 stretch of 1.1.
MAX_WASTE = 0.21
MAX_ROUNDNESS = 3.0
# Area whose density is off by a factor e^x wastes this many times x squared of its texels.
MIXING_WASTE = 2.0


@dataclass(frozen=True)
class Charts:
    labels: I32_1D  # per face
    points: C128_1D  # per corner, in the surface's units
    wastes: F64_1D  # per chart


class _Neighbours(NamedTuple):
    """One row for each two charts that touch."""

    first: Array
    second: Array
    cost: Array  # of the seam between them, in mean edges
    length: Array
    hard_edges: Array
    refused_cost: Array  # of the part of the seam across which a merge has already failed

    def relabelled(self, new_labels: Array) -> "_Neighbours":
        first, second = new_labels[self.first].astype(np.int64), new_labels[self.second].astype(np.int64)
        apart = np.flatnonzero(first != second)
        keys = (np.minimum(first, second) << 32 | np.maximum(first, second))[apart]
        keys, rows = np.unique(keys, return_inverse=True)
        return _Neighbours(keys >> 32, keys & 0xFFFFFFFF, *(np.bincount(rows, sums[apart]) for sums in self[2:]))


def cut_charts(graph: FaceGraph, gutter: float, detail: F64_1D) -> Charts:
    """`gutter` is in the surface's units. Charts avoid mixing faces of different `detail`."""
    charts = _flatten_or_halve(graph, straighten(graph, _patches(graph)), gutter)
    charts = _merge(graph, charts, gutter, detail)
    charts = _flatten_or_halve(graph, straighten(graph, straighten(graph, charts.labels)), gutter)
    return _merge(graph, charts, gutter, detail)


def _neighbours(graph: FaceGraph, labels: Array) -> _Neighbours:
    across = np.maximum(graph.links // 3, graph.hard_neighbours)
    edges = np.flatnonzero(across > np.arange(len(across)) // 3)
    costs, hard = graph.cut_costs[edges] / (2 * COST_STEPS), graph.links[edges] < 0
    return _Neighbours(edges // 3, across[edges], costs, graph.lengths[edges], hard, 0 * costs).relabelled(labels)


def _perimeters(graph: FaceGraph, labels: Array) -> Array:
    return np.bincount(np.repeat(labels, 3), graph.lengths * (graph.links_within(labels) < 0))


def _joined_labels(first: Array, second: Array, count: int) -> Array:
    """Labels from 0 up, once each of `second` has joined its `first`."""
    stays = np.ones(count, np.bool_)
    stays[second] = False
    labels = np.cumsum(stays, dtype=np.int32) - 1
    labels[second] = labels[first]
    return labels


def _best_pairs(pairs: _Neighbours, allowed: Array, perimeters: Array, bias: Array, share: float) -> Array:
    """Disjoint pairs, preferring those whose seam is a costly and large part of the smaller one's border."""
    rows = np.flatnonzero(allowed & (pairs.hard_edges == 0))
    first, second = pairs.first[rows], pairs.second[rows]
    scores = np.sqrt(pairs.cost[rows] * pairs.length[rows]) / np.minimum(perimeters[first], perimeters[second])
    chosen = disjoint_pairs(first, second, scores * bias[rows], len(perimeters))
    return rows[chosen[: max(int(share * len(chosen)), 8)]]


def _patches(graph: FaceGraph) -> Array:
    labels = np.arange(len(graph.areas), dtype=np.int32)
    pairs, perimeters = _neighbours(graph, labels), _perimeters(graph, labels)
    sums = np.column_stack([np.ones(len(labels)), graph.areas, graph.normals * graph.areas[:, None]])
    for _ in range(MAX_ROUNDS):
        union = sums[pairs.first] + sums[pairs.second]
        spread = 1 - np.sqrt(np.einsum("nc,nc->n", union[:, 2:], union[:, 2:])) / union[:, 1]
        allowed = (union[:, 0] <= PATCH_FACES) & (spread < PATCH_SPREAD)
        rows = _best_pairs(pairs, allowed, perimeters, 1 / (1 + np.abs(spread) / PATCH_SPREAD), ROUND_SHARE)
        if len(rows) <= len(sums) // 100:
            break
        joined = _joined_labels(pairs.first[rows], pairs.second[rows], len(sums))
        perimeters[pairs.first[rows]] -= 2 * pairs.length[rows]
        sums, perimeters = group_sums(joined, sums, len(sums) - len(rows)), np.bincount(joined, perimeters)
        labels, pairs = joined[labels], pairs.relabelled(joined)
    return labels


def _flatten_or_halve(graph: FaceGraph, labels: I32_1D, gutter: float) -> Charts:
    """Halve the charts that will not lie flat until they do, as a single face always does."""
    points = np.zeros(len(graph.links), np.complex128)
    pending, face_wastes = np.ones(len(labels), np.bool_), np.zeros(len(labels))
    while True:
        _, trials = np.unique(labels[pending], return_inverse=True)
        trial_labels = np.full(len(labels), -1, np.int32)
        trial_labels[pending] = trials
        areas, sizes = np.bincount(trials, graph.areas[pending]), np.bincount(trials)
        flat = flatten(graph, trial_labels, MAX_WASTE * areas, gutter)
        np.copyto(points, flat.points, where=np.repeat(pending, 3))
        face_wastes[pending] = np.where(sizes > 1, flat.wastes / sizes, 0.0)[trials]
        wastes = np.bincount(labels, face_wastes)
        pending = np.isinf(face_wastes)
        if not pending.any():
            return Charts(labels, points, wastes)
        radii = np.sqrt(np.bincount(labels, graph.areas) / np.pi)
        features = np.hstack([graph.centroids, graph.normals * radii[labels, None]])
        labels = halve(graph, labels, np.isinf(wastes), features)


def _merge(graph: FaceGraph, charts: Charts, gutter: float, detail: F64_1D) -> Charts:
    labels, points, wastes = charts.labels, charts.points.copy(), charts.wastes.copy()
    pairs, perimeters = _neighbours(graph, labels), _perimeters(graph, labels)
    areas, sizes = np.bincount(labels, graph.areas), np.bincount(labels)
    detail_sums = np.bincount(labels, graph.areas * np.log(detail))
    edge_worth = SEAM_WORTH * graph.lengths.mean() ** 2
    for _ in range(MAX_ROUNDS):
        area = areas[pairs.first] + areas[pairs.second]
        perimeter = perimeters[pairs.first] + perimeters[pairs.second] - 2 * pairs.length
        allowed = (sizes[pairs.first] + sizes[pairs.second] <= MAX_CHART_FACES) & (
            pairs.refused_cost < 0.7 * pairs.cost
        )
        tiny = np.minimum(sizes[pairs.first], sizes[pairs.second]) < 20
        allowed &= tiny | (area <= MAX_CHART_SHARE * areas.sum()) & (perimeter**2 <= MAX_ROUNDNESS * 4 * np.pi * area)
        rows = _best_pairs(pairs, allowed, perimeters, area**-0.1, ROUND_SHARE)
        if len(rows) == 0:
            break
        first, second = pairs.first[rows], pairs.second[rows]
        trials = np.full(len(areas), -1, np.int32)
        trials[first] = trials[second] = np.arange(len(rows))
        affordable = wastes[first] + wastes[second] + edge_worth * (pairs.cost[rows] + CHART_WORTH)
        contrast = detail_sums[first] / areas[first] - detail_sums[second] / areas[second]
        affordable -= MIXING_WASTE * contrast**2 * areas[first] * areas[second] / area[rows]
        flat = flatten(graph, trials[labels], np.minimum(affordable, MAX_WASTE * area[rows]), gutter)
        merged = np.isfinite(flat.wastes)
        np.copyto(points, flat.points, where=np.repeat(np.append(merged, False)[trials][labels], 3))
        pairs.refused_cost[rows] = pairs.cost[rows]

        first, second = first[merged], second[merged]
        wastes[first], wastes[second] = flat.wastes[merged], 0.0
        perimeters[first] -= 2 * pairs.length[rows[merged]]
        joined = _joined_labels(first, second, len(areas))
        wastes, perimeters, areas, sizes = (np.bincount(joined, sums) for sums in (wastes, perimeters, areas, sizes))
        labels, pairs, detail_sums = joined[labels], pairs.relabelled(joined), np.bincount(joined, detail_sums)
    return Charts(labels, points, wastes)
