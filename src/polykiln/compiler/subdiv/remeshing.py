"""Turns any surface into triangles that pair into rows of squares along its curvature.

Vertices move to their lattice's points, and those that meet collapse. So unlike a mesh that is read off the lattice,
this one is as manifold as it was.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from polykiln.compiler.subdiv.edges import CORNER, FREE, Net, lengths_of
from polykiln.compiler.subdiv.editing import collapsed, collapsible, flipped, split
from polykiln.compiler.subdiv.lattice import Sites, lattice_points
from polykiln.compiler.subdiv.pairing import CORNER_COSINE
from polykiln.core.arrays import Array
from polykiln.geometry.grouping import group_sums
from polykiln.geometry.sampling import unit_rows

# Quads follow the reduction's density only by this power, and within these factors, since each change costs a triangle.
_ADAPTIVITY, _FINEST, _COARSEST = 0.7, 0.35, 1.6
_BLURS = 12
# In spacings: the longest edge that still tells how its ends' lattices meet, and how near two points are one.
_LONGEST_EDGE, _MEETING = 0.65, 0.55
# Opposite normals keep two points this many spacings apart, which saves the rims of thin walls.
_TURN_DISTANCE = 0.5
# Small features take more than their area's share.
_AIM = 0.93
_MOST_ROUNDS, _MOST_GROWTH = 60, 40


def remeshed(net: Net, triangles: int) -> Net | None:
    """`net` is a reduction with a few times as many. None if its topology and its lines need more."""
    net, spacings = _refined(net, _spacings(net, _AIM * triangles / 2), _MOST_GROWTH * triangles)
    normals, areas, ranks = _vertex_normals(net), _vertex_areas(net), net.ranks(CORNER_COSINE)
    lines = np.zeros_like(normals)
    lines[net.lines.T] = unit_rows(net.positions[net.lines[:, 1]] - net.positions[net.lines[:, 0]])
    sites = Sites(net.positions.astype(np.float64), normals, spacings, ranks, lines)
    points = lattice_points(sites, net.tails[net.edges], net.heads[net.edges], areas)
    gathering = _Gathering(replace(net, positions=points.astype(np.float32)), normals, spacings, areas, ranks)
    for _ in range(3):
        gathering.collapse(_MEETING, 0)
        gathering.flip()
    gathering.collapse(np.inf, triangles)
    gathering.flip()
    return gathering.net if len(gathering.net.faces) <= triangles else None


def _vertex_areas(net: Net) -> Array:
    return np.bincount(net.tails, lengths_of(net.area_normals).repeat(3) / 3, len(net.positions)) + 1e-14


def _vertex_normals(net: Net) -> Array:
    facing = unit_rows(net.area_normals).repeat(3, axis=0)
    return unit_rows(group_sums(net.tails, facing * net.angles[:, None], len(net.positions)))


def _spacings(net: Net, quads: float) -> Array:
    """The side of a quad at each vertex."""
    areas = _vertex_areas(net)
    links = sparse.csr_array((np.ones(len(net.tails)), (net.tails, net.heads)), shape=(len(areas),) * 2)
    blurred, counts = areas, links.sum(axis=1) + 1
    for _ in range(_BLURS):
        blurred = (blurred + links @ blurred) / counts
    spacings = ((blurred / areas.mean()) ** (_ADAPTIVITY / 2)).clip(_FINEST, _COARSEST)
    scaled: Array = spacings * np.sqrt((areas / spacings**2).sum() / quads)
    return scaled


def _refined(net: Net, spacings: Array, most_faces: int) -> tuple[Net, Array]:
    for _ in range(_MOST_ROUNDS):
        first, second = net.tails[net.edges], net.heads[net.edges]
        lengths = lengths_of(net.positions[first] - net.positions[second])
        excess = lengths - _LONGEST_EDGE * (spacings[first] + spacings[second]) / 2
        if (excess > 0).mean() < 0.002 or len(net.faces) > most_faces:
            break
        net, ends = split(net, excess)
        if len(ends) == 0:
            break
        spacings = np.r_[spacings, spacings[ends].mean(axis=1)]
    return net, spacings


class _Gathering:
    """A net whose vertices carry the means of those that have joined them."""

    def __init__(self, net: Net, normals: Array, spacings: Array, areas: Array, ranks: Array) -> None:
        self.net = net
        self._traits, self._areas, self._ranks = np.column_stack([normals, spacings]), areas, ranks

    def collapse(self, reach: float, triangles: int) -> None:
        """Edges shorter than `reach` spacings, for as long as there are more than so many triangles."""
        for _ in range(_MOST_ROUNDS):
            net, ranks, normals = self.net, self._ranks, unit_rows(self._traits[:, :3])
            if len(net.faces) <= triangles:
                return
            first, second = net.tails[net.edges], net.heads[net.edges]
            gaps = lengths_of(net.positions[first] - net.positions[second]) / self._traits[first, 3]
            turns = lengths_of(normals[first] - normals[second]) * (ranks[first] + ranks[second] == FREE)
            costs = np.hypot(gaps, _TURN_DISTANCE / 2 * turns) * (
                1 + (np.minimum(ranks[first], ranks[second]) == CORNER)
            )
            ends = collapsible(
                net, np.where(costs < reach, costs, np.inf), ranks, (len(net.faces) - triangles + 1) // 2
            )
            if len(ends) == 0:
                return
            self._join(ends)

    def _join(self, ends: Array) -> None:
        first, second = ends.T
        positions, traits, areas, ranks = self.net.positions.copy(), self._traits, self._areas, self._ranks
        shares = (areas[second] / (areas[first] + areas[second]))[:, None]
        traits[first] += shares * (traits[second] - traits[first])
        shares = np.where((ranks[first] == ranks[second])[:, None], shares, (ranks[second] > ranks[first])[:, None])
        positions[first] += shares * (positions[second] - positions[first])
        areas[first] += areas[second]
        ranks[first] = np.maximum(ranks[first], ranks[second])
        self.net, is_left = collapsed(replace(self.net, positions=positions), ends)
        self._traits, self._areas, self._ranks = traits[is_left], areas[is_left], ranks[is_left]

    def flip(self) -> None:
        for _ in range(_MOST_ROUNDS // 6):
            before, self.net = self.net, flipped(self.net, self._traits[:, :3], 0.5)
            if self.net is before:
                return
