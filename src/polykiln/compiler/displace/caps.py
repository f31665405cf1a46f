"""Closes the slits that a scan's pinholes and flaps grow into as it is reduced. No displacement could fill them."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from polykiln.compiler.simplify.locks import border_edges
from polykiln.core.arrays import F32_2D, Array
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import Bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.parts import vertex_parts
from polykiln.geometry.union_find import lowest_connected

# In the working frame. A longer border is the artist's, or the edge of the scan.
_WIDEST, _MOST_EDGES = 0.05, 64
# A cap may stray as far as this share of the base's faces do, times two.
_TOLERATED_PERCENTILE = 99
# A card's outline is a loop too. A slit is at most this share as wide as the patch that it is in.
_MOST_SHARE_OF_PATCH = 0.5


def with_slits_closed(base: Mesh, source: Bvh, locked: Array) -> Mesh:
    """Only those where the source has a surface. It adds faces, and drops the normals if it does."""
    positions, count = base.positions, len(base.positions)
    tolerance = 2 * np.percentile(
        closest_points(source, positions[base.faces].mean(axis=1)).distances, _TOLERATED_PERCENTILE
    )
    pairs = base.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    edges, is_locked = set(map(frozenset, pairs.tolist())), np.isin(np.arange(count), np.arange(count)[locked])
    widest = np.minimum(_MOST_SHARE_OF_PATCH * _patch_widths(positions, pairs), _WIDEST)
    caps: list[Array] = []
    hubs: list[Array] = []
    for loop in _loops(border_edges(base)):
        points = positions[loop]
        if len(loop) > _MOST_EDGES or np.linalg.norm(np.ptp(points, axis=0)) > widest[loop[0]] or is_locked[loop].any():
            continue
        zipped, middle = _zipped(loop, positions, edges), points.mean(axis=0, keepdims=True)
        if (
            closest_points(source, middle if zipped is None else positions[zipped].mean(axis=1)).distances.max()
            > tolerance
        ):
            continue
        if zipped is None:
            caps.append(np.column_stack([np.array(loop), np.roll(loop, -1), np.full(len(loop), count + len(hubs))]))
            hubs.append(middle)
        else:
            caps.append(zipped)
            edges.update(map(frozenset, zipped[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).tolist()))
    if not caps:
        return base
    added = np.concatenate(caps, dtype=np.int32)
    parts = np.r_[base.part_ids, vertex_parts(base)[added[:, 0]]]
    return Mesh(positions=np.vstack([positions, *hubs]), faces=np.vstack([base.faces, added]), part_ids=parts)


def _patch_widths(positions: F32_2D, edges: Array) -> Array:
    """For each vertex, the diagonal of all that is joined to it."""
    patches = lowest_connected(np.ascontiguousarray(edges), len(positions))
    low, high = positions.astype(np.float64), positions.astype(np.float64)
    np.minimum.at(low, patches, positions)
    np.maximum.at(high, patches, positions)
    return np.asarray(np.linalg.norm(high - low, axis=1)[patches])


def _loops(borders: Array) -> Iterator[list[int]]:
    """Wound as their caps must be. Where loops touch, each comes alone."""
    onward = defaultdict(list)
    for end, start in borders.tolist():
        onward[start].append(end)
    for first in list(onward):
        places = {first: 0}
        while onward[last := next(reversed(places))]:
            if (vertex := onward[last].pop()) in places:
                yield [*reversed([places.popitem()[0] for _ in range(len(places) - places[vertex] - 1)]), vertex]
            else:
                places[vertex] = len(places)


def _zipped(loop: list[int], positions: F32_2D, edges: set[frozenset[int]]) -> Array | None:
    """A cap by the shortest diagonals. None if each one left is an edge already."""
    loop, faces = list(loop), []
    while len(loop) > 3:
        diagonals = np.column_stack([np.roll(loop, 1), np.roll(loop, -1)])
        lengths = np.linalg.norm(positions[diagonals[:, 0]] - positions[diagonals[:, 1]], axis=1)
        lengths[[frozenset(pair) in edges for pair in diagonals.tolist()]] = np.inf
        if np.isinf(lengths[ear := int(lengths.argmin())]):
            return None
        faces.append([diagonals[ear, 0], loop.pop(ear), diagonals[ear, 1]])
    return np.array([*faces, loop], np.int32) if len(loop) == 3 else None
