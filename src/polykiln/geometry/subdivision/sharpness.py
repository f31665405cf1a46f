"""How sharpness decays, and how far it pulls new points from the smooth rules (DeRose et al. 1998).

Sharp features are few, so all here works on lists of them.
"""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, I32_2D, Array
from polykiln.core.mesh import INFINITELY_SHARP
from polykiln.geometry.subdivision.topology import Topology


class SharpVertices(NamedTuple):
    """Those that follow the smooth rule only in part. What is neither smooth nor crease stays where it is."""

    vertices: Array
    smooth_shares: Array
    crease_shares: Array
    crease_ends: I32_2D  # the two neighbours along the crease, where it has a share


class Decay(NamedTuple):
    """What sharpness does in one step."""

    edges: Array  # the sharp ones
    midpoint_shares: F32_1D  # of the new point of each
    halves: F32_2D  # the sharpness of each one's children
    vertex_sharpness: F32_1D  # of all vertices, after the step
    vertices: SharpVertices


def decay(topology: Topology) -> Decay:
    spokes = _Spokes(topology)
    before = spokes.sharpness
    after = _less_one(_chaikin(spokes) if topology.is_chaikin else before)
    halves = after.reshape(-1, 2)
    # Chaikin's rule can end half of a crease that is sharper than 1. OpenSubdiv then lets the share exceed 1.
    midpoint_shares = np.where((halves > 0).all(axis=1), np.float32(1), before[::2])

    own_before = topology.vertex_sharpness[spokes.vertices]
    own_after = _less_one(own_before)
    vertex_sharpness = np.zeros(topology.vertex_count, np.float32)
    vertex_sharpness[spokes.vertices] = own_after
    # A vertex blends its rules before and after the step, by the mean sharpness of all that becomes smooth at it.
    ends_now, own_ends_now = after == 0, (own_before > 0) & (own_after == 0)
    ending = spokes.total(before * ends_now) + own_before * own_ends_now
    share = np.minimum(ending / np.maximum(spokes.total(ends_now) + own_ends_now, 1), 1)
    old, new = spokes.rules(own_before, before), spokes.rules(own_after, after)
    vertices = SharpVertices(
        spokes.vertices,
        share * old.smooth_shares + (1 - share) * new.smooth_shares,
        share * old.crease_shares + (1 - share) * new.crease_shares,
        np.where(old.crease_shares[:, None] > 0, old.crease_ends, new.crease_ends),
    )
    return Decay(spokes.edges, midpoint_shares, halves, vertex_sharpness, vertices)


def present_rules(topology: Topology) -> SharpVertices:
    """Every vertex that is sharp or on a sharp edge, with shares of 0 or 1, as if no sharpness ever decayed."""
    spokes = _Spokes(topology)
    return spokes.rules(topology.vertex_sharpness[spokes.vertices], spokes.sharpness)


class _Spokes:
    """Both ends of every sharp edge, and the vertices that those or their own sharpness affect."""

    def __init__(self, topology: Topology) -> None:
        self.edges = np.flatnonzero(topology.edge_sharpness > 0)
        pairs = topology.edges[self.edges]
        is_affected = topology.vertex_sharpness > 0
        is_affected[pairs] = True
        self.vertices = np.flatnonzero(is_affected)
        self.hubs = np.searchsorted(self.vertices, pairs.ravel())
        self.tips = pairs[:, ::-1].ravel()
        self.sharpness = np.repeat(topology.edge_sharpness[self.edges], 2)

    def total(self, of_spokes: Array) -> Array:
        return np.bincount(self.hubs, of_spokes, minlength=len(self.vertices))

    def rules(self, of_vertices: Array, of_spokes: Array) -> SharpVertices:
        is_sharp = of_spokes > 0
        counts, is_free = self.total(is_sharp), of_vertices == 0
        is_crease = is_free & (counts == 2)
        along = np.flatnonzero(is_sharp & is_crease[self.hubs])
        ends = np.zeros((len(self.vertices), 2), np.int32)
        ends[is_crease] = self.tips[along[np.argsort(self.hubs[along], kind="stable")]].reshape(-1, 2)
        return SharpVertices(self.vertices, (is_free & (counts < 2)) * 1.0, is_crease * 1.0, ends)


def _less_one(sharpness: F32_1D) -> F32_1D:
    return np.where(sharpness < INFINITELY_SHARP, np.maximum(sharpness - 1, 0), sharpness).astype(np.float32)


def _chaikin(spokes: _Spokes) -> F32_1D:
    """Each semi-sharp spoke moves a quarter of the way to the mean of the others at its vertex."""
    own = spokes.sharpness
    is_finite = own < INFINITELY_SHARP
    others = spokes.total(is_finite)[spokes.hubs] - 1
    mean = (spokes.total(own * is_finite)[spokes.hubs] - own) / np.maximum(others, 1)
    return np.where(is_finite & (others > 0), 0.75 * own + 0.25 * mean, own).astype(np.float32)
