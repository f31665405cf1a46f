"""A cage's corners, edges and sharpness, laid out for kernels that walk round its vertices."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, I32_1D
from polykiln.core.kernels import inline
from polykiln.core.mesh import INFINITELY_SHARP
from polykiln.geometry.grouping import group_by_key
from polykiln.geometry.subdivision.topology import Topology

# Sharpness is compared in steps this fine, which hide the rounding of Chaikin's averages.
_STEPS_PER_SHARPNESS = 65_536


class Fans(NamedTuple):
    # By corner. Its edge leads to the next corner.
    vertices: I32_1D
    nexts: I32_1D
    previous: I32_1D
    sides: I32_1D  # of its polygon
    twins: I32_1D  # the corner whose edge runs the other way; -1 unless its edge has just those two
    edges: I32_1D
    # By edge.
    edge_sharpness: F32_1D
    # By vertex.
    vertex_sharpness: F32_1D
    infinite_counts: I32_1D
    soft_counts: I32_1D  # of semi-sharp edges
    soft_means: F32_1D  # their mean sharpness, under Chaikin's rule; else 0
    is_uneven: BOOL_1D  # under Chaikin's rule, they do not all decay by one
    sharp_starts: I32_1D
    # The sharp edges at each vertex, and their other ends.
    sharp_edges: I32_1D
    sharp_ends: I32_1D


def fans_of(topology: Topology) -> Fans:
    edges, count, every = topology.corner_edges, topology.vertex_count, np.arange(len(topology.corners))
    has_two = topology.edge_face_counts[edges] == 2
    others = np.where(has_two, np.bincount(edges, every)[edges] - every, every).astype(np.int32)
    is_paired = topology.corners[others] != topology.corners
    sharp = np.flatnonzero(topology.edge_sharpness > 0).astype(np.int32)
    hubs, tips = topology.edges[sharp].ravel(), topology.edges[sharp, ::-1].ravel()
    sharpness = np.repeat(topology.edge_sharpness[sharp], 2)
    is_soft = sharpness < INFINITELY_SHARP
    soft_counts = np.bincount(hubs[is_soft], minlength=count)
    means, is_uneven = np.zeros(count, np.float32), np.zeros(count, np.bool_)
    if topology.is_chaikin:
        means[:] = np.bincount(hubs, sharpness * is_soft, count) / soft_counts.clip(1)
        is_uneven[hubs[is_soft & (np.abs(sharpness - means[hubs]) > 1 / _STEPS_PER_SHARPNESS)]] = True
        is_uneven[hubs[is_soft & is_uneven[tips]]] = True
    starts, spokes = group_by_key(hubs, count)
    return Fans(
        topology.corners,
        topology.next_corners,
        topology.previous_corners,
        topology.face_sizes[topology.corner_faces],
        np.where(is_paired, others, np.int32(-1)),
        edges,
        topology.edge_sharpness,
        topology.vertex_sharpness,
        np.bincount(hubs[~is_soft], minlength=count).astype(np.int32),
        soft_counts.astype(np.int32),
        means,
        is_uneven,
        starts,
        sharp[spokes // 2],
        tips[spokes],
    )


@inline
def steps_of(sharpness: float) -> int:
    return math.ceil(sharpness * _STEPS_PER_SHARPNESS - 0.25)


@inline
def sharpness_at(fans: Fans, corner: int) -> float:
    sharpness: float = fans.edge_sharpness[fans.edges[corner]]
    return sharpness


@inline
def is_pinned_at(fans: Fans, vertex: int) -> bool:
    return bool(fans.vertex_sharpness[vertex] >= INFINITELY_SHARP or fans.infinite_counts[vertex] > 2)
