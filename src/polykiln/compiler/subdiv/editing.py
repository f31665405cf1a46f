"""Splits, collapses and flips the edges of a `Net`, many at a time. None changes its topology or crosses a line."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from polykiln.compiler.subdiv.edges import FREE, Net, lengths_of
from polykiln.compiler.unwrap.groups import disjoint_pairs
from polykiln.core.arrays import BOOL_1D, I32_1D, I32_2D, Array
from polykiln.core.kernels import kernel
from polykiln.geometry.edge_keys import edge_keys
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.topology import BORDER, NON_MANIFOLD, turned

# The two triangles of a square must not flip back and forth.
_DELAUNAY_SLACK = 0.05


class Neighbours(NamedTuple):
    starts: I32_1D
    others: I32_1D


def neighbours_of(first: Array, second: Array, count: int) -> Neighbours:
    """Of each vertex, given the ends of the edges."""
    ends = np.r_[first, second], np.r_[second, first]
    matrix = sparse.csr_array((np.ones(len(ends[0]), np.bool_), ends), shape=(count, count))
    return Neighbours(matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32))


def split(net: Net, excess: Array) -> tuple[Net, I32_2D]:
    """Halves edges whose `excess` is positive, at most one of each face. Also gives the ends of each new vertex."""
    is_wanted = (excess > 0) & (net.twins[net.edges] != NON_MANIFOLD)
    edges, count = net.edges[is_wanted], len(net.faces)
    across = np.where(net.twins[edges] < 0, count + edges, net.twins[edges] // 3)
    edges = np.sort(edges[disjoint_pairs(edges // 3, across, excess[is_wanted], 4 * count)])
    ends = np.column_stack([net.tails[edges], net.heads[edges]])
    middles, is_inner = len(net.positions) + np.arange(len(edges), dtype=np.int32), net.twins[edges] >= 0
    sides, own = np.r_[edges, net.twins[edges[is_inner]]], np.r_[middles, middles[is_inner]]
    faces = net.faces.copy()
    faces.reshape(-1)[turned(sides, 1)] = own
    faces = np.vstack([faces, np.column_stack([own, net.heads[sides], net.tails[turned(sides, 2)]])])
    is_crease = net.is_line[edges] & is_inner
    halves = (np.column_stack([end[is_crease], middles[is_crease]]) for end in ends.T)
    creases = np.vstack([net.creases[~np.isin(edge_keys(*net.creases.T), net.keys[edges])], *halves])
    positions = np.vstack([net.positions, net.positions[ends].mean(axis=1)])
    return Net(positions, faces, np.r_[net.parts, net.parts[sides // 3]], creases), ends


def collapsible(net: Net, costs: Array, ranks: I32_1D, most: int) -> I32_2D:
    """The ends of up to `most` edges of finite cost that can collapse together, the cheapest first."""
    edges = net.edges
    first, second = net.tails[edges], net.heads[edges]
    is_tangled = np.zeros(len(net.positions), np.bool_)
    is_tangled[net.tails[net.twins == NON_MANIFOLD]] = is_tangled[net.heads[net.twins == NON_MANIFOLD]] = True
    sides = np.where(net.twins[edges] == BORDER, 1, 2).astype(np.int32)
    is_allowed = np.isfinite(costs) & ~(is_tangled[first] & is_tangled[second])
    is_allowed &= (ranks[first] == FREE) | (ranks[second] == FREE) | net.is_line[edges]
    # The last triangle of a sheet, and the last tetrahedron of a shell, stay.
    is_allowed &= net.valences[first] + net.valences[second] > 2 + 2 * sides
    order = np.flatnonzero(is_allowed)
    order = order[np.argsort(costs[order], kind="stable")]
    ends, chosen = np.column_stack([first[order], second[order]]), np.zeros(len(order), np.bool_)
    marks = np.full((2, len(ranks)), -1, np.int32)
    _choose(ends, sides[order], neighbours_of(first, second, len(ranks)), marks[0], marks[1], chosen)
    picked: I32_2D = ends[chosen][:most]
    return picked


def collapsed(net: Net, ends: I32_2D) -> tuple[Net, BOOL_1D]:
    """The second of each pair joins the first. Also tells which vertices are left."""
    is_left = np.ones(len(net.positions), np.bool_)
    is_left[ends[:, 1]] = False
    numbers = np.cumsum(is_left, dtype=np.int32) - 1
    numbers[ends[:, 1]] = numbers[ends[:, 0]]
    faces, creases = numbers[net.faces], numbers[net.creases]
    has_area = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    creases = creases[creases[:, 0] != creases[:, 1]]
    return Net(net.positions[is_left], faces[has_area], net.parts[has_area], creases), is_left


def flipped(net: Net, normals: Array, least_agreement: float) -> Net:
    """One round towards a Delaunay mesh. New faces agree so far with the vertices' `normals`, or beat the old."""
    edges = net.edges[~net.is_line[net.edges]]
    gains = net.angles[turned(edges, 2)] + net.angles[turned(net.twins[edges], 2)] - np.pi
    edges, gains = edges[gains > _DELAUNAY_SLACK], gains[gains > _DELAUNAY_SLACK]
    twins = net.twins[edges]
    a, b, c, d = net.tails[edges], net.heads[edges], net.tails[turned(edges, 2)], net.tails[turned(twins, 2)]
    up, points = unit_rows(normals[a] + normals[b] + normals[c] + normals[d]), net.positions

    def agreement(first: Array, second: Array, third: Array) -> Array:
        facing = np.cross(points[second] - points[first], points[third] - points[first])
        cosines: Array = np.vecdot(facing, up) / (lengths_of(facing) + 1e-30)
        return cosines

    before = np.minimum(agreement(a, b, c), agreement(b, a, d))
    after, keys = np.minimum(agreement(c, a, d), agreement(d, b, c)), edge_keys(c, d)
    tried = np.flatnonzero((after > np.minimum(before, least_agreement)) & (c != d) & ~np.isin(keys, net.keys))
    tried = tried[np.unique(keys[tried], return_index=True)[1]]
    if len(tried) == 0:
        return net
    at = tried[disjoint_pairs(edges[tried] // 3, twins[tried] // 3, gains[tried], len(net.faces))]
    faces = net.faces.copy()
    faces[edges[at] // 3], faces[twins[at] // 3] = np.column_stack([c, a, d])[at], np.column_stack([d, b, c])[at]
    return replace(net, faces=faces)


@kernel
def _choose(ends: I32_2D, sides: I32_1D, around: Neighbours, seen: I32_1D, taken: I32_1D, chosen: BOOL_1D) -> None:
    """No two are neighbours, and the ends of each share only the far corners of its faces."""
    for edge in range(len(ends)):
        first, second = ends[edge, 0], ends[edge, 1]
        if taken[first] >= 0 or taken[second] >= 0:
            continue
        shared = 0
        for slot in range(around.starts[first], around.starts[first + 1]):
            seen[around.others[slot]] = edge
        for slot in range(around.starts[second], around.starts[second + 1]):
            shared += seen[around.others[slot]] == edge
        if shared == sides[edge]:
            chosen[edge] = True
            for end in (first, second):
                for slot in range(around.starts[end], around.starts[end + 1]):
                    taken[around.others[slot]] = edge
