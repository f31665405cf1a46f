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
from polykiln.geometry.sampling import face_areas, face_normals

# In the working frame. A longer border is the artist's, or the edge of the scan.
_WIDEST, _MOST_EDGES = 0.05, 64
# A cap may stray as far as this share of the base's faces do, times two.
_TOLERATED_PERCENTILE = 99
# A card's outline is a loop too, whose cap would lie on its back.
_LEAST_AGREEMENT = -0.5


def with_slits_closed(base: Mesh, source: Mesh, bvh: Bvh, locked: Array) -> Mesh:
    """Only those where the source has a surface. It adds faces, and drops the normals if it does."""
    positions, is_locked = base.positions, np.zeros(len(base.positions), np.bool_)
    is_locked[locked] = True
    tolerance = 2 * np.percentile(
        closest_points(bvh, positions[base.faces].mean(axis=1)).distances, _TOLERATED_PERCENTILE
    )
    edges = set(map(frozenset, base.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).tolist()))
    caps = []
    for loop in _loops(border_edges(base)):
        is_small = len(loop) <= _MOST_EDGES and np.linalg.norm(np.ptp(positions[loop], axis=0)) <= _WIDEST
        if is_small and not is_locked[loop].any() and (cap := _cap(loop, positions, edges)) is not None:
            nearest, areas = closest_points(bvh, positions[cap].mean(axis=1)), face_areas(positions, cap)
            agreements = np.vecdot(
                face_normals(positions, cap), face_normals(source.positions, source.faces[nearest.faces])
            )
            if nearest.distances.max() <= tolerance and areas @ agreements >= _LEAST_AGREEMENT * areas.sum():
                caps.append(cap)
                edges.update(map(frozenset, cap[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).tolist()))
    if not caps:
        return base
    added = np.concatenate(caps)
    parts = np.r_[base.part_ids, vertex_parts(base)[added[:, 0]]]
    return Mesh(positions=positions, faces=np.vstack([base.faces, added]), part_ids=parts)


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


def _cap(loop: list[int], positions: F32_2D, edges: set[frozenset[int]]) -> Array | None:
    """By the shortest diagonals, which zips a slit. None if each one left is an edge already."""
    loop, faces = list(loop), []
    while len(loop) > 3:
        diagonals = np.column_stack([np.roll(loop, 1), np.roll(loop, -1)])
        lengths = np.linalg.norm(positions[diagonals[:, 0]] - positions[diagonals[:, 1]], axis=1)
        lengths[[frozenset(pair) in edges for pair in diagonals.tolist()]] = np.inf
        if np.isinf(lengths[ear := int(lengths.argmin())]):
            return None
        faces.append([diagonals[ear, 0], loop.pop(ear), diagonals[ear, 1]])
    return np.array([*faces, loop], np.int32) if len(loop) == 3 else None
