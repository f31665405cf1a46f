"""Makes a closed surface manifold again where collapses have pinched it."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.mesh import Mesh
from polykiln.geometry.compact import drop_unused_vertices
from polykiln.geometry.edge_keys import edge_keys
from polykiln.geometry.topology import NON_MANIFOLD, face_components, turned, twin_edges
from polykiln.geometry.union_find import lowest_connected

# Copies of a vertex move this share of the way into their own faces, so that no importer welds them again.
_PARTING = 0.01
_MOST_SWAPS = 64


def without_pinches(mesh: Mesh) -> Mesh | None:
    """Each fan of faces gets a vertex of its own. None if the surface is not closed."""
    tails, heads = (each.reshape(-1).astype(np.int64) for each in (mesh.faces, np.roll(mesh.faces, -1, 1)))
    edges = edge_keys(tails, heads)
    order = np.argsort(edges, kind="stable")
    rising, falling = order[(tails < heads)[order]], order[(tails > heads)[order]]
    if not len(rising) or not np.array_equal(edges[rising], edges[falling]):
        return None
    for _ in range(_MOST_SWAPS):
        links = np.column_stack([np.r_[rising, falling], turned(np.r_[falling, rising])]).astype(np.int32)
        firsts, fans = np.unique(lowest_connected(links, len(tails)), return_inverse=True)
        faces = fans.reshape(-1, 3).astype(np.int32)
        doubled = np.flatnonzero(twin_edges(faces, len(firsts))[rising] == NON_MANIFOLD)
        if not len(doubled):
            return _parted(mesh, faces, tails[firsts])
        # Two edges join the same two fans. With their partners exchanged, each of those fans falls into two.
        ends = np.column_stack([fans[rising[doubled]], fans[falling[doubled]]])
        pair = doubled[(ends == ends[0]).all(axis=1)][:2]
        falling[pair] = falling[pair[::-1]]
    return None


def _parted(mesh: Mesh, faces: Array, originals: Array) -> Mesh | None:
    positions = mesh.positions[originals]
    middles = np.zeros(positions.shape)
    np.add.at(middles, faces, positions[faces].mean(axis=1, keepdims=True))
    middles /= np.bincount(faces.reshape(-1))[:, None]
    is_copy = np.bincount(originals)[originals] > 1
    positions[is_copy] += _PARTING * (middles - positions)[is_copy]
    pieces, _ = face_components(faces, len(positions))
    # Two faces back to back enclose nothing.
    faces = faces[np.bincount(pieces)[pieces] > 2]
    return drop_unused_vertices(Mesh(positions=positions, faces=faces)) if len(faces) else None
