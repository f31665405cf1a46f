"""Turns some of a cage's faces round."""

from dataclasses import replace

import numpy as np

from polykiln.compiler.subdiv.surface import limit_rows
from polykiln.core.arrays import Array
from polykiln.core.mesh import Mesh, PolyMesh
from polykiln.geometry.parts import PartLocator
from polykiln.geometry.polygons import face_sizes, map_attributes, spans, starts_of
from polykiln.geometry.sampling import face_normals
from polykiln.geometry.subdivision.topology import topology_of
from polykiln.geometry.subdivision.uniform import Refinement
from polykiln.geometry.union_find import lowest_connected


def turned_round(cage: PolyMesh, chosen: Array) -> PolyMesh:
    if not chosen.any():
        return cage
    sizes, order = face_sizes(cage), np.arange(len(cage.corners))
    order[chosen.repeat(sizes)] = spans(starts_of(sizes)[1:][chosen] - 1, sizes[chosen], -1)
    cage = map_attributes(
        cage, lambda each: each if each.indices is None else replace(each, indices=each.indices[order])
    )
    return replace(cage, corners=cage.corners[order])


def facing_as(cage: PolyMesh, source: Mesh, locator: PartLocator) -> PolyMesh:
    """Cleaning turns a shell that is inside out, and a bake needs its cage to agree."""
    assert cage.group_ids is not None
    refinement = Refinement(topology_of(cage), 1)
    topology, limit = refinement.cage, (limit_rows(refinement) @ cage.positions).astype(np.float32)
    halves = refinement.corners.reshape(-1, 4)[:, :3]
    near = locator.closest(limit[halves].mean(axis=1), refinement.inherit(cage.group_ids))
    votes = np.vecdot(face_normals(limit, halves), face_normals(source.positions, source.faces[near.faces]))
    shells = lowest_connected(topology.edges, topology.vertex_count)[cage.corners]
    return turned_round(cage, np.bincount(shells, votes)[shells[topology.face_starts[:-1]]] < 0)
