"""Each vertex's part, and closest points that stay on one part."""

import functools
import threading

import numpy as np

from polykiln.core.arrays import I32_1D, Array
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.geometry.closest import SurfacePoints, closest_points


def vertex_parts(mesh: Mesh) -> I32_1D:
    parts = np.zeros(len(mesh.positions), np.int32)
    if mesh.part_ids.any():
        parts[mesh.faces] = mesh.part_ids[:, None]
    return parts


class PartLocator:
    """A part gets a tree of its own only once the whole mesh's has led to another part."""

    def __init__(self, mesh: Mesh, bvh: Bvh) -> None:
        self._mesh, self._bvh = mesh, bvh
        self._trees: dict[int, tuple[I32_1D, Bvh]] = {}
        self._building = threading.Lock()

    def closest(self, points: Array, parts: Array) -> SurfacePoints:
        """A point whose part the mesh lacks takes any."""
        found = closest_points(self._bvh, points)
        strays = np.flatnonzero((parts >= 0) & (self._mesh.part_ids[found.faces] != parts))
        strays = strays[np.argsort(parts[strays], kind="stable")]
        for some in np.split(strays, np.flatnonzero(np.diff(parts[strays])) + 1) if len(strays) else ():
            if tree := self._tree(int(parts[some[0]])):
                own = closest_points(tree[1], points[some])
                found.faces[some], found.barycentrics[some] = tree[0][own.faces], own.barycentrics
                found.distances[some] = own.distances
        return found

    def _tree(self, part: int) -> tuple[I32_1D, Bvh] | None:
        with self._building:
            order, sorted_parts = self._by_part
            faces = order[slice(*np.searchsorted(sorted_parts, [part, part + 1]))]
            if len(faces) and part not in self._trees:
                self._trees[part] = faces, build_bvh(self._mesh.positions, self._mesh.faces[faces])
            return self._trees.get(part)

    @functools.cached_property
    def _by_part(self) -> tuple[I32_1D, I32_1D]:
        order = np.argsort(self._mesh.part_ids, kind="stable").astype(np.int32)
        return order, self._mesh.part_ids[order]
