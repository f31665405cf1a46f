"""Undoes steps of subdivision, where the connectivity shows that they were made.

Each quad of a step has an old vertex, opposite it the middle of an old face, and two middles of old edges. Taking one
corner of one quad for its old vertex decides that for the whole shell.
"""

from dataclasses import replace

import numpy as np

from polykiln.compiler.subdiv.creases import hard_edges
from polykiln.core.arrays import Array
from polykiln.core.mesh import INFINITELY_SHARP, Attribute, Creases, Mesh, PolyMesh, Rules
from polykiln.geometry.edge_keys import edge_keys
from polykiln.geometry.polygons import spans, starts_of, take_polygons, without_unused_rows
from polykiln.geometry.subdivision.topology import Topology, topology_of
from polykiln.geometry.union_find import lowest_connected

# So many pairs of faces tell a scan from split quads.
_GLANCE = 64


def unsubdivided(source: Mesh, triangles: int) -> PolyMesh | None:
    """The finest earlier level with at most so many triangles. It has the first UV set, if its edges hold the seams."""
    if _quad_corners(source.faces[: 2 * _GLANCE]) is None or (picked := _quad_corners(source.faces)) is None:
        return None
    corners, hard = source.faces.reshape(-1)[picked], hard_edges(source)
    mesh = PolyMesh(
        positions=source.positions,
        corners=corners,
        face_starts=np.arange(0, len(picked) + 1, 4, dtype=np.int32),
        group_ids=source.part_ids[::2],
        material_ids=source.material_ids[::2],
        uv_sets=tuple(
            Attribute(each.values, each.rows(source.faces).reshape(-1)[picked]) for each in source.uv_sets[:1]
        ),
    )
    while mesh.triangle_count > triangles:
        if (coarser := _coarser(mesh, hard)) is None:
            return None
        mesh, hard = coarser
    used = np.unique(mesh.corners)
    edges = np.searchsorted(used, hard).astype(np.int32)
    creases = Creases(edges, np.full(len(edges), INFINITELY_SHARP, np.float32), edges[:0, 0], np.zeros(0, np.float32))
    return replace(without_unused_rows(mesh), creases=creases if len(edges) else None, rules=Rules("edge-and-corner"))


def _quad_corners(faces: Array) -> Array | None:
    """Four corners of each two triangles in turn, if all of those share an edge."""
    if len(faces) % 2:
        return None
    is_shared = (faces[::2, :, None] == faces[1::2, None, :]).reshape(-1, 3, 3)
    if not (is_shared.sum(axis=(1, 2)) == 2).all():
        return None
    own, other = is_shared.any(axis=2).argmin(axis=1), is_shared.any(axis=1).argmin(axis=1)
    places = np.column_stack([own, (own + 1) % 3, 3 + other, (own + 2) % 3])
    picked: Array = (places + 6 * np.arange(len(own))[:, None]).reshape(-1)
    return picked


def _coarser(mesh: PolyMesh, hard: Array) -> tuple[PolyMesh, Array] | None:
    """Shells that are no step's result stay as they are. Vertices keep their numbers."""
    topology = topology_of(mesh)
    twins, ahead, vertices = _twins(topology), topology.next_corners, mesh.corners
    rows = [each.rows(vertices) for each in mesh.uv_sets]
    is_seam = np.zeros(len(twins), np.bool_)
    for attribute, own in zip(mesh.uv_sets, rows, strict=True):
        is_seam |= (twins >= 0) & (attribute.values[own] != attribute.values[own[ahead[twins]]]).any(axis=1)
    old = _old_corners(topology, twins, is_seam)
    if len(old) == 0:
        return None

    # Round the middle of an old face, the next old vertex is beyond the edge that leaves this one.
    following = np.zeros(len(twins), np.int64)
    following[old] = ahead[ahead[twins[ahead[old]]]]
    _, firsts, sizes = np.unique(vertices[ahead[ahead[old]]], return_index=True, return_counts=True)
    order = np.argsort(firsts)
    at, sizes = old[firsts[order]], sizes[order]
    picked, places = np.empty(len(old), np.int64), starts_of(sizes)[:-1].astype(np.int64)
    for step in range(sizes.max()):
        picked[places[sizes > step] + step] = at[sizes > step]
        at = following[at]

    kept = np.setdiff1d(np.arange(topology.face_count), topology.corner_faces[old])
    kept_corners = spans(topology.face_starts[kept], topology.face_sizes[kept])
    faces = take_polygons(mesh, np.r_[topology.corner_faces[picked[places]], kept])
    is_hard = np.isin(edge_keys(vertices, vertices[ahead]), edge_keys(*hard.T))
    ends = np.vstack([np.column_stack([old, following[old]]), np.column_stack([kept_corners, ahead[kept_corners]])])
    picked = np.r_[picked, kept_corners]
    uv_sets = tuple(Attribute(each.values, own[picked]) for each, own in zip(mesh.uv_sets, rows, strict=True))
    is_cut = is_seam[ahead[old]].any() or is_seam[ahead[ahead[old]]].any()
    starts = starts_of(np.r_[sizes, topology.face_sizes[kept]])
    coarser = replace(faces, corners=vertices[picked], face_starts=starts, uv_sets=() if is_cut else uv_sets)
    return coarser, np.unique(np.sort(vertices[ends[is_hard[ends[:, 0]]]], axis=1), axis=0)


def _twins(topology: Topology) -> Array:
    """-1 where an edge has not exactly two faces, running opposite ways."""
    own, edges = np.arange(len(topology.corners)), topology.corner_edges
    twins = np.bincount(edges, own).astype(np.int64)[edges] - own
    twins = np.where(topology.edge_face_counts[edges] == 2, twins, own)
    return np.where(topology.corners[twins] != topology.corners, twins, -1)


def _old_corners(topology: Topology, twins: Array, is_seam: Array) -> Array:
    """One of each quad. A closed shell may as well be taken for its dual: quads, seams, then low numbers decide."""
    ahead, behind, vertices, count = topology.next_corners, topology.previous_corners, topology.corners, len(twins)
    inner, faces = np.flatnonzero(twins >= 0), topology.corner_faces
    links = np.column_stack([np.r_[inner, behind[inner]], np.r_[ahead[twins[inner]], ahead[ahead[twins[inner]]]]])
    readings = lowest_connected(links.astype(np.int32), count)
    shells = lowest_connected(
        np.column_stack([faces[inner], faces[twins[inner]]]).astype(np.int32), topology.face_count
    )
    valences, is_open = np.bincount(vertices)[vertices], np.bincount(vertices, twins < 0)[vertices] > 0
    is_middle_of_edge, middles = valences == np.where(is_open, 2, 4), ahead[ahead]
    is_sound = is_middle_of_edge[ahead] & is_middle_of_edge[behind] & ~is_open[middles] & (valences[middles] > 2)
    is_sound &= topology.face_sizes[faces] == 4

    names = np.flatnonzero(readings == np.arange(count))
    sizes, own_shells = np.bincount(readings)[names], shells[faces[names]]
    is_valid = (np.bincount(readings, ~is_sound)[names] == 0) & (sizes == np.bincount(shells)[own_shells])
    oddness = np.bincount(readings, (valences[middles] != 4) * 1.0 + is_seam[ahead] + is_seam[middles])[names]
    order = np.lexsort((np.bincount(readings, vertices)[names], oddness, own_shells))
    order = order[is_valid[order]]
    return np.flatnonzero(np.isin(readings, names[order[np.unique(own_shells[order], return_index=True)[1]]]))
