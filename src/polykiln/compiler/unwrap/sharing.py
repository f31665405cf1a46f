"""Shares charts out over several atlases, as slices of equal area along the model."""

import numpy as np

from polykiln.compiler.unwrap.borders import halve
from polykiln.compiler.unwrap.surface import FaceGraph
from polykiln.core.arrays import F64_1D, I32_1D, I64_1D
from polykiln.geometry.grouping import group_sums

# All atlases have one density, so the fullest sets it. A chart is cut if it overfills one by more than this share.
TOLERANCE = 0.01


def share_out(graph: FaceGraph, labels: I32_1D, areas: F64_1D, count: int) -> tuple[I32_1D, I64_1D]:
    """New labels, and each chart's atlas. `areas` is per face, as laid flat. With enough faces, no atlas is empty."""
    along = graph.centroids[:, np.ptp(graph.centroids, axis=0).argmax()]
    # Halves keep their chart's place in the order.
    places = (np.bincount(labels, along * areas) / np.bincount(labels, areas))[labels]
    columns = np.column_stack([np.ones(len(labels)), areas * count / areas.sum(), places])
    while True:
        sizes, shares, place_sums = group_sums(labels, columns, labels.max() + 1).T
        order = np.argsort((place_sums / sizes).astype(np.float32), kind="stable")
        ends = np.cumsum(shares[order])
        starts = ends - shares[order]
        chosen = np.zeros(len(order), np.bool_)
        chosen[order] = (np.floor(starts + TOLERANCE) < np.floor(ends - TOLERANCE)) | (len(order) < count)
        chosen &= sizes > 1
        if not chosen.any():
            break
        labels = halve(graph, labels, chosen, graph.centroids)
    ranks, atlases = np.arange(len(order)), np.empty(len(order), np.int64)
    wanted = ((starts + ends) / 2).astype(np.int64).clip(0, count - 1)
    without_gaps = np.minimum.accumulate(np.minimum(wanted - ranks, 0)) + ranks
    atlases[order] = np.maximum(without_gaps, ranks + count - len(order))
    return labels, atlases
