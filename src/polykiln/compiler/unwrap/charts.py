"""Cuts a surface into few, compact charts that lie flat."""

from dataclasses import replace

import numpy as np

from polykiln.compiler.unwrap.borders import halve, straighten
from polykiln.compiler.unwrap.flatten import MAX_WASTE, flatten
from polykiln.compiler.unwrap.groups import renumbered
from polykiln.compiler.unwrap.merging import Charts, grow_patches, merge_charts
from polykiln.compiler.unwrap.surface import FaceGraph
from polykiln.core.arrays import BOOL_1D, I32_1D
from polykiln.geometry.grouping import group_sums

# A panel is a whole connected piece, such as a terrain or a plate with holes, that lies flat as it is.
# Its mean normal keeps this much of its length, and it wastes at most this share of its area.
MIN_PANEL_FLATNESS = 0.7
MAX_PANEL_WASTE = 0.04
MAX_PANEL_FACES = 24_000
STRAIGHTENINGS = 2


def cut_charts(graph: FaceGraph, gutter: float) -> Charts:
    """`gutter` is in the surface's units."""
    panels = _panels(graph, gutter, MIN_PANEL_FLATNESS, MAX_PANEL_WASTE)
    labels = np.where(panels >= 0, panels, grow_patches(graph) + panels.max() + 1)
    charts = merge_charts(graph, _flatten_or_halve(graph, straighten(graph, labels), gutter), gutter)
    labels = charts.labels
    for _ in range(STRAIGHTENINGS):
        labels = straighten(graph, labels)
    return merge_charts(graph, _flatten_or_halve(graph, labels, gutter), gutter)


def charts_within_seams(graph: FaceGraph, seams: BOOL_1D, gutter: float) -> tuple[FaceGraph, Charts]:
    """Islands between `seams` (per half-edge) stay whole where they lie flat, and then join as any charts do.

    The graph that comes back is cut where an island meets itself.
    """
    apart = replace(graph, links=np.where(seams, np.int32(-1), graph.links))
    whole = _panels(apart, gutter, 0.0, MAX_WASTE)
    labels = whole
    if (whole < 0).any():
        labels = apart.connected(np.where(whole >= 0, whole, cut_charts(apart, gutter).labels + whole.max() + 1))
    charts = _flatten_or_halve(apart, labels, gutter)
    is_slit = seams & (graph.links_within(charts.labels) >= 0)
    graph = replace(graph, links=np.where(is_slit, np.int32(-1), graph.links))
    return graph, merge_charts(graph, charts, gutter)


def _panels(graph: FaceGraph, gutter: float, least_flatness: float, most_waste: float) -> I32_1D:
    """Per face: its panel, or -1."""
    pieces = graph.connected(np.zeros(len(graph.areas), np.int32))
    sizes, areas = np.bincount(pieces), np.bincount(pieces, graph.areas)
    flatness = np.linalg.norm(group_sums(pieces, graph.normals * graph.areas[:, None], len(sizes)), axis=1) / areas
    chosen = (flatness > least_flatness) & (sizes > 1) & (sizes <= MAX_PANEL_FACES)
    hard = np.flatnonzero(graph.hard_neighbours >= 0)
    chosen[pieces[hard // 3][pieces[hard // 3] == pieces[graph.hard_neighbours[hard]]]] = False
    points = np.empty(len(graph.links), np.complex128)
    wastes = flatten(graph, renumbered(chosen)[pieces], most_waste * areas[chosen], gutter, points)
    chosen[chosen] = np.isfinite(wastes)
    return renumbered(chosen)[pieces]


def _flatten_or_halve(graph: FaceGraph, labels: I32_1D, gutter: float) -> Charts:
    """Halve the charts that will not lie flat until they do, as a single face always does."""
    points = np.empty(len(graph.links), np.complex128)
    face_wastes = np.full(len(labels), np.inf)
    while True:
        wastes, areas, sizes = np.bincount(labels, face_wastes), np.bincount(labels, graph.areas), np.bincount(labels)
        pending = np.isinf(wastes)
        wastes[pending] = flatten(graph, renumbered(pending)[labels], MAX_WASTE * areas[pending], gutter, points)
        if np.isfinite(wastes).all():
            return Charts(labels, points, wastes)
        face_wastes = (wastes / sizes)[labels]
        # With normals among the features, a tube is cut along its length and not into rings.
        features = np.hstack([graph.centroids, graph.normals * np.sqrt(areas / np.pi)[labels, None]])
        labels = halve(graph, labels, np.isinf(wastes), features)
