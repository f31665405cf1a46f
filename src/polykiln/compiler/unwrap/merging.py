"""Joins neighbouring charts, in rounds of disjoint pairs.

Faces join into patches by their normals alone. From there on, two neighbours join only if their union has been
flattened, and the stretch that it adds wastes fewer texels than the seam between them is worth.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polykiln.compiler.unwrap.flatten import MAX_WASTE, flatten
from polykiln.compiler.unwrap.groups import disjoint_pairs
from polykiln.compiler.unwrap.plane import C128_1D
from polykiln.compiler.unwrap.surface import COST_STEPS, FaceGraph
from polykiln.core.arrays import F64_1D, I32_1D, Array
from polykiln.geometry.edge_keys import edge_keys
from polykiln.geometry.grouping import group_sums

# Patches stop at this many faces, and at this shortfall of their mean normal's length: about 20 degrees of spread.
PATCH_FACES = 64
PATCH_SPREAD = 0.06
# Each round takes only the better pairs, which stands in for a priority queue.
ROUND_SHARE = 0.6
MERGE_SHARE = 0.6
MIN_ROUND = 8
MAX_ROUNDS = 40
# The solver's cost for each face grows with the chart.
MAX_CHART_FACES = 6000
# Larger or more straggling charts pack badly. The second is a squared perimeter, as a multiple of a disc's.
MAX_CHART_SHARE = 0.25
MAX_STRAGGLE = 3.0
# Neither limit keeps a chart from taking in a crumb with fewer faces than this.
CRUMB_FACES = 20
# A seam is worth the texels of a strip this many mean edges wide, besides its gutter,
SEAM_WORTH = 0.4
# and a chart less is worth a seam of this many edges.
CHART_WORTH = 4.0
# A pair is not tried again while more than this share of its seam has been refused.
REFUSED_SHARE = 0.7
# Small pairs go first, by this power of their area, so that charts grow evenly.
SIZE_BIAS = 0.1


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
        keys = edge_keys(first, second)[apart]
        keys, rows = np.unique(keys, return_inverse=True)
        return _Neighbours(keys >> 32, keys & 0xFFFFFFFF, *(np.bincount(rows, sums[apart]) for sums in self[2:]))

    def summed(self, values: Array) -> Array:
        sums: Array = values.take(self.first, axis=0) + values.take(self.second, axis=0)
        return sums


def grow_patches(graph: FaceGraph) -> I32_1D:
    labels = np.arange(len(graph.areas), dtype=np.int32)
    pairs, perimeters = _neighbours(graph, labels), _perimeters(graph, labels)
    sums = np.column_stack([np.ones(len(labels)), graph.areas, graph.normals * graph.areas[:, None]])
    for _ in range(MAX_ROUNDS):
        sizes, areas, *normal = pairs.summed(sums).T
        spread = np.abs(1 - np.sqrt(sum(part**2 for part in normal)) / areas) / PATCH_SPREAD
        rows = _best_pairs(pairs, (sizes <= PATCH_FACES) & (spread < 1), perimeters, 1 / (1 + spread), ROUND_SHARE)
        if len(rows) <= len(sums) // 100:
            break
        joined, perimeters = _join(pairs, rows, perimeters)
        labels, pairs, sums = joined[labels], pairs.relabelled(joined), group_sums(joined, sums, len(perimeters))
    return labels


def merge_charts(graph: FaceGraph, charts: Charts, gutter: float) -> Charts:
    labels, points, wastes = charts.labels, charts.points.copy(), charts.wastes.copy()
    pairs, perimeters = _neighbours(graph, labels), _perimeters(graph, labels)
    sizes, areas, mean_edge = np.bincount(labels), np.bincount(labels, graph.areas), graph.lengths.mean()
    edge_worth = mean_edge * (SEAM_WORTH * mean_edge + gutter)
    for _ in range(MAX_ROUNDS):
        allowed = _may_merge(pairs, sizes, areas, perimeters)
        rows = _best_pairs(pairs, allowed, perimeters, pairs.summed(areas) ** -SIZE_BIAS, MERGE_SHARE)
        if len(rows) == 0:
            break
        first, second = pairs.first[rows], pairs.second[rows]
        area = areas[first] + areas[second]
        affordable = wastes[first] + wastes[second] + edge_worth * (pairs.cost[rows] + CHART_WORTH)
        trials = np.full(len(areas), -1, np.int32)
        trials[first] = trials[second] = np.arange(len(rows))
        union_wastes = flatten(graph, trials[labels], np.minimum(affordable, MAX_WASTE * area), gutter, points)

        merged = np.isfinite(union_wastes)
        wastes[first[merged]], wastes[second[merged]] = union_wastes[merged], 0.0
        pairs.refused_cost[rows] = pairs.cost[rows]
        joined, perimeters = _join(pairs, rows[merged], perimeters)
        labels, pairs, wastes = joined[labels], pairs.relabelled(joined), np.bincount(joined, wastes)
        sizes, areas = np.bincount(joined, sizes), np.bincount(joined, areas)
    return Charts(labels, points, wastes)


def _neighbours(graph: FaceGraph, labels: Array) -> _Neighbours:
    across = np.maximum(graph.links // 3, graph.hard_neighbours)
    edges = np.flatnonzero(across > np.arange(len(across)) // 3)
    costs, hard = graph.cut_costs[edges] / (2 * COST_STEPS), graph.links[edges] < 0
    return _Neighbours(edges // 3, across[edges], costs, graph.lengths[edges], hard, 0 * costs).relabelled(labels)


def _perimeters(graph: FaceGraph, labels: Array) -> Array:
    return np.bincount(np.repeat(labels, 3), graph.lengths * (graph.links_within(labels) < 0))


def _may_merge(pairs: _Neighbours, sizes: Array, areas: Array, perimeters: Array) -> Array:
    area, perimeter = pairs.summed(areas), pairs.summed(perimeters) - 2 * pairs.length
    straggles = perimeters**2 / (4 * np.pi * areas)
    # Slivers and strips straggle already, so they may join if that does not make it worse.
    tolerated = np.maximum(np.minimum(straggles[pairs.first], straggles[pairs.second]), MAX_STRAGGLE)
    packs_well = (area <= MAX_CHART_SHARE * areas.sum()) & (perimeter**2 <= tolerated * 4 * np.pi * area)
    takes_crumb = np.minimum(sizes[pairs.first], sizes[pairs.second]) < CRUMB_FACES
    untried = pairs.refused_cost < REFUSED_SHARE * pairs.cost
    allowed: Array = (packs_well | takes_crumb) & untried & (pairs.summed(sizes) <= MAX_CHART_FACES)
    return allowed


def _best_pairs(pairs: _Neighbours, allowed: Array, perimeters: Array, bias: Array, share: float) -> Array:
    """Disjoint pairs, preferring those whose seam is a costly and large part of the smaller one's border.

    A hard edge needs a gutter, so the charts on its two sides never join, even elsewhere.
    """
    rows = np.flatnonzero(allowed & (pairs.hard_edges == 0))
    first, second = pairs.first[rows], pairs.second[rows]
    scores = np.sqrt(pairs.cost[rows] * pairs.length[rows]) / np.minimum(perimeters[first], perimeters[second])
    chosen = disjoint_pairs(first, second, scores * bias[rows], len(perimeters))
    return rows[chosen[: max(int(share * len(chosen)), MIN_ROUND)]]


def _join(pairs: _Neighbours, rows: Array, perimeters: Array) -> tuple[Array, Array]:
    """Each chart's new label once the pairs in `rows` are joined, and the new perimeters."""
    first, second = pairs.first[rows], pairs.second[rows]
    stays = np.ones(len(perimeters), np.bool_)
    stays[second] = False
    joined = np.cumsum(stays, dtype=np.int32) - 1
    joined[second] = joined[first]
    perimeters = np.bincount(joined, perimeters)
    perimeters[joined[first]] -= 2 * pairs.length[rows]
    return joined, perimeters
