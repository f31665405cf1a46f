"""Triangles with marked edges, as the remesher edits them. Half-edge `3 * face + k` leaves corner k."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_2D, I32_1D, I32_2D, Array
from polykiln.geometry.edge_keys import edge_keys
from polykiln.geometry.grouping import group_sums
from polykiln.geometry.topology import BORDER, NON_MANIFOLD, twin_edges

# A vertex's rank: how it is held.
FREE, ON_LINE, CORNER = range(3)


def lengths_of(vectors: Array) -> Array:
    lengths: Array = np.sqrt(np.einsum("...c,...c->...", vectors, vectors))
    return lengths


@dataclass(frozen=True, eq=False)
class Net:
    positions: F32_2D
    faces: I32_2D
    parts: I32_1D  # per face
    creases: I32_2D  # pairs of vertices

    @cached_property
    def tails(self) -> I32_1D:
        return self.faces.reshape(-1)

    @cached_property
    def heads(self) -> I32_1D:
        return np.roll(self.faces, -1, axis=1).reshape(-1)

    @cached_property
    def twins(self) -> I32_1D:
        """Faces that are wound against each other count as not manifold."""
        twins = twin_edges(self.faces, len(self.positions))
        twins[(twins >= 0) & (self.tails[twins] == self.tails)] = NON_MANIFOLD
        return twins

    @cached_property
    def edges(self) -> Array:
        """One half-edge for each edge."""
        edges = np.flatnonzero((self.twins == BORDER) | (self.twins > np.arange(len(self.twins))))
        tangled = np.flatnonzero(self.twins == NON_MANIFOLD)
        return np.concatenate([edges, tangled[np.unique(self.keys[tangled], return_index=True)[1]]])

    @cached_property
    def keys(self) -> Array:
        return edge_keys(self.tails, self.heads)

    @cached_property
    def is_line(self) -> BOOL_1D:
        """Per half-edge: whether it is a crease, a border or not manifold."""
        return (self.twins < 0) | np.isin(self.keys, edge_keys(*self.creases.T))

    @cached_property
    def lines(self) -> I32_2D:
        edges = self.edges[self.is_line[self.edges]]
        return np.column_stack([self.tails[edges], self.heads[edges]])

    @cached_property
    def valences(self) -> Array:
        return np.bincount(np.r_[self.tails[self.edges], self.heads[self.edges]], minlength=len(self.positions))

    @cached_property
    def area_normals(self) -> Array:
        a, b, c = self.positions[self.faces.T].astype(np.float64)
        return np.cross(b - a, c - a) / 2

    @cached_property
    def angles(self) -> Array:
        """At each corner."""
        points = self.positions.astype(np.float64)
        ahead = points[self.heads] - points[self.tails]
        behind = np.roll(ahead.reshape(-1, 3, 3), 1, axis=1).reshape(-1, 3)
        angles: Array = np.arctan2(2 * lengths_of(self.area_normals).repeat(3), -np.vecdot(ahead, behind))
        return angles

    def bends(self) -> Array:
        """Per vertex: the cosine of the angle by which a line turns there. It is -1 where lines meet, else 1."""
        first, second = self.lines.T
        along = self.positions[second].astype(np.float64) - self.positions[first]
        along /= lengths_of(along)[:, None] + 1e-30
        count, ends = len(self.positions), np.r_[first, second]
        sums, degrees = group_sums(ends, np.vstack([along, -along]), count), np.bincount(ends, minlength=count)
        return np.where(degrees == 2, 1 - np.vecdot(sums, sums) / 2, np.where(degrees > 2, -1.0, 1.0))

    def ranks(self, least_bend: float) -> I32_1D:
        degrees = np.bincount(self.lines.reshape(-1), minlength=len(self.positions))
        return np.where(self.bends() < least_bend, CORNER, np.where(degrees > 0, ON_LINE, FREE)).astype(np.int32)
