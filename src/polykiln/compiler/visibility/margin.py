"""The faces round each point that was seen. They fill the gaps between the rays, and reach on under what hides them."""

import math

import numpy as np

from polykiln.compiler.visibility.sights import Sights, seen_point
from polykiln.core.arrays import BOOL_1D, F32_1D, F32_2D, I32_1D, I32_2D, Array
from polykiln.core.kernels import kernel
from polykiln.core.mesh import Mesh
from polykiln.geometry.grouping import first_equal_rows, group_by_key, numbers_below, places_of, rows_where, take_rows
from polykiln.geometry.topology import NON_MANIFOLD, turned, twin_edges
from polykiln.geometry.union_find import lowest_connected
from polykiln.geometry.vectors import load_face, nearest_on

# Shares of the width. A point farther than the first from all known ones is news. A distance is corrected only by the
# second or more, which bounds the work.
_NEAR_SHARE, _STEP_SHARE = 0.6, 0.3
# Of the faces on one edge, each looks at this many of the others.
_MOST_STEPS = 4


class Margin:
    """It spreads along the surface only, so a second shell is not kept for being close."""

    def __init__(self, mesh: Mesh, width: float) -> None:
        self._mesh, self._width, self.near = mesh, width, _NEAR_SHARE * width
        self._rings = _edge_rings(mesh)
        self.distances: F32_1D = np.full(len(mesh.faces), np.inf, np.float32)
        """From each face to a point that was seen, if one is within the width."""

    def add(self, sights: Sights) -> Sights:
        """Gives those that were news."""
        mesh, is_news = self._mesh, np.empty(len(sights.faces), np.bool_)
        waiting = np.empty(len(mesh.faces) + 1, np.int32)
        _spread(mesh.positions, mesh.faces, self._rings, sights, self._width, self.distances, waiting, is_news)
        return sights.take(is_news)

    def in_doubt(self) -> I32_1D:
        """The faces where another sight could widen the margin."""

        def test(own: Array, rings: Array) -> Array:
            beyond = np.isinf(self.distances.take(rings // 3)) & (rings >= 0)
            doubtful: Array = (own > self.near) | beyond[:, 0] | beyond[:, 1] | beyond[:, 2]
            return doubtful

        return rows_where(test, self.distances, self._rings.reshape(-1, 3))

    def kept(self, areas: F32_1D) -> BOOL_1D:
        """With the patches beyond the margin that are so narrow that a border would cost more triangles than they."""
        kept: BOOL_1D = np.isfinite(self.distances)
        hidden = rows_where(np.logical_not, kept)
        across = take_rows(self._rings.reshape(-1, 3), hidden) // 3
        is_cut = (across >= 0) & take_rows(kept, across)
        own = numbers_below(len(hidden))[:, None]
        links = np.where(is_cut | (across < 0), own, take_rows(places_of(hidden, len(kept)), across))
        patches = lowest_connected(np.hstack([own, links]), len(hidden))
        faces, sides = np.nonzero(is_cut)
        tails, heads = (self._mesh.positions[self._mesh.faces[hidden[faces], k % 3]] for k in (sides, sides + 1))
        borders = np.bincount(patches[faces], np.linalg.norm(heads - tails, axis=1), len(hidden))
        kept[hidden] = (np.bincount(patches, areas[hidden], len(hidden)) < borders * self._width)[patches]
        return kept


def _edge_rings(mesh: Mesh) -> I32_1D:
    """For each half-edge, the next on the same edge, round and round. Negative on a border."""
    rings, vertices = twin_edges(mesh.faces, len(mesh.positions)), mesh.faces.reshape(-1)
    edges = rows_where(lambda some: some == NON_MANIFOLD, rings)
    if len(edges):
        ends = np.sort(take_rows(vertices, np.stack([edges, turned(edges)], axis=1)), axis=1)
        starts, order = group_by_key(first_equal_rows(ends), len(ends))
        used, following = np.diff(starts) > 0, np.arange(1, len(edges) + 1)
        following[starts[1:][used] - 1] = starts[:-1][used]
        rings[edges[order]] = edges[order[following]]
    return rings


@kernel
def _spread(
    positions: F32_2D,
    faces: I32_2D,
    rings: I32_1D,
    sights: Sights,
    width: float,
    distances: F32_1D,
    waiting: I32_1D,
    is_news: BOOL_1D,
) -> None:
    near, step = _NEAR_SHARE * width, _STEP_SHARE * width
    for index in range(len(sights.faces)):
        point, seen = seen_point(positions, faces, sights, index), sights.faces[index]
        is_news[index] = distances[seen] > near
        distances[seen], waiting[0], count = 0.0, seen, 1
        while count > 0:
            count -= 1
            first = 3 * waiting[count]
            for start in range(first, first + 3):
                edge = rings[start]
                for _ in range(_MOST_STEPS):
                    if edge < 0 or edge == start:
                        break
                    face, edge = edge // 3, rings[edge]
                    if distances[face] > step:
                        a, b, c = load_face(positions, faces, face)
                        distance = math.sqrt(nearest_on(point, a, b, c)[0])
                        if distance <= min(width, distances[face] - step):
                            distances[face], waiting[count] = distance, face
                            count += 1
