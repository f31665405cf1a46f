"""Finds the source's hard edges again on a mesh that was made from it."""

import math

import numpy as np

from polykiln.compiler.subdiv.edges import Net, lengths_of
from polykiln.core.arrays import I32_2D
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.topology import turned, twin_edges
from polykiln.geometry.union_find import lowest_connected

# A slighter break in the shading is a facet of something round.
_HARD_COSINE = math.cos(math.radians(25))
# In edges of the cage: how near the source's crease must be, and how long a run of them, or it is a scan's noise.
_REACH, _SHORTEST_RUN = 0.1, 2.0


def hard_edges(mesh: Mesh) -> I32_2D:
    """Those across which its normals differ."""
    if mesh.normals is None or mesh.normals.indices is None:
        return np.zeros((0, 2), np.int32)
    rows, twins = mesh.normals.indices.reshape(-1), twin_edges(mesh.faces, len(mesh.positions))
    edges = np.flatnonzero(twins > np.arange(len(twins)))
    cosines = np.ones(len(edges))
    for here, there in ((edges, turned(twins[edges], 1)), (turned(edges, 1), twins[edges])):
        split = np.flatnonzero(rows[here] != rows[there])
        own = np.vecdot(mesh.normals.values[rows[here[split]]], mesh.normals.values[rows[there[split]]])
        cosines[split] = np.minimum(cosines[split], own)
    edges = edges[cosines < _HARD_COSINE]
    return np.column_stack([mesh.faces.reshape(-1)[at] for at in (edges, turned(edges, 1))])


def creased_net(reduced: Mesh, source: Mesh, hard: I32_2D, spacing: float) -> Net:
    """`spacing` is the length of the cage's typical edge."""
    net = Net(reduced.positions, reduced.faces, reduced.part_ids, hard[:0])
    if len(hard) == 0:
        return net
    edges, facing = net.edges[net.twins[net.edges] >= 0], unit_rows(net.area_normals)
    edges = edges[np.vecdot(facing[edges // 3], facing[net.twins[edges] // 3]) < _HARD_COSINE]
    pairs = np.column_stack([net.tails[edges], net.heads[edges]])
    index = build_bvh(source.positions, np.ascontiguousarray(hard[:, [0, 1, 1]]))
    for share in (0.15, 0.5, 0.85):
        points = net.positions[pairs[:, 0]] * share + net.positions[pairs[:, 1]] * (1 - share)
        pairs = pairs[closest_points(index, points, _REACH * spacing).faces >= 0]
    runs = lowest_connected(pairs, len(net.positions))[pairs[:, 0]]
    totals = np.bincount(runs, lengths_of(net.positions[pairs[:, 0]] - net.positions[pairs[:, 1]]))
    return Net(net.positions, net.faces, net.parts, pairs[totals[runs] > _SHORTEST_RUN * spacing])
