"""Points of the reduced mesh, checked against the surface. Samples alone cannot see a spike or a bridged hollow."""

import numpy as np

from polykiln.compiler.simplify.loss import outlier_loss
from polykiln.compiler.simplify.samples import Matches, Samples, Shape
from polykiln.core.arrays import BOOL_1D, F32_2D, I32_1D, Array
from polykiln.core.kernels import kernel
from polykiln.core.parallel import run_ranges
from polykiln.geometry.bvh import Bvh
from polykiln.geometry.closest import closest_points, points_on
from polykiln.geometry.vectors import load, load_face, nearest_on

_CORNERS = np.array([[0, 0], [1, 0], [0, 1]], np.float32)
_EDGE_MIDDLES = np.array([[0.5, 0], [0.5, 0.5], [0, 0.5]], np.float32)
# Of the distance. A point within this is near however a search would round it.
_SURELY = 0.999


class Prober:
    """For the rounds of one fit. Most points are still near the face that was last found, and need no search."""

    def __init__(self, shape: Shape, surface: Bvh) -> None:
        self._surface = surface
        # For each vertex, and then for each half-edge.
        self._last_faces = np.zeros(len(shape.positions) + shape.faces.size, np.int32)

    def probe(self, shape: Shape, weight: float, near: float) -> tuple[Samples, Matches]:
        """The surface's nearest points to those vertices and edge middles that are not `near` it."""
        starts, corners = shape.around
        at_vertices = corners[starts[:-1][np.diff(starts) > 0]]
        tails, heads = shape.faces.reshape(-1), np.roll(shape.faces, -1, axis=1).reshape(-1)
        at_edges = np.flatnonzero(tails < heads).astype(np.int32)
        middles = 0.5 * (shape.positions[tails[at_edges]] + shape.positions[heads[at_edges]])
        probes = np.concatenate([shape.positions[tails[at_vertices]], middles])
        names = np.concatenate([tails[at_vertices], len(shape.positions) + at_edges])

        has_left = np.empty(len(probes), np.bool_)
        run_ranges(_find_leavers, len(probes), self._surface, probes, self._last_faces[names], near, has_left)
        sought = np.flatnonzero(has_left)
        found = closest_points(self._surface, probes[sought], near_enough=near)
        self._last_faces[names[sought]] = found.faces

        far = found.distances > near
        faces = np.concatenate([at_vertices, at_edges])[sought[far]] // 3
        barycentrics = np.concatenate([_CORNERS[at_vertices % 3], _EDGE_MIDDLES[at_edges % 3]])[sought[far]]
        where = found.faces[far], found.barycentrics[far]
        points = points_on(self._surface, *where)
        samples = Samples(points, np.zeros_like(points), np.full(len(points), weight, np.float32), *where)
        return samples, Matches(faces, barycentrics, found.distances[far])


def bridging_costs(surface: Bvh, weight: float, typical: float, middles: Array) -> Array:
    """What edges with these middles add to the loss by standing far from the surface."""
    distances = closest_points(surface, middles, near_enough=typical).distances.astype(np.float64)
    costs: Array = weight * outlier_loss((distances / typical) ** 2)
    return costs


@kernel
def _find_leavers(
    start: int, stop: int, surface: Bvh, points: F32_2D, faces: I32_1D, near: float, has_left: BOOL_1D
) -> None:
    for index in range(start, stop):
        a, b, c = load_face(surface.positions, surface.faces, faces[index])
        has_left[index] = not nearest_on(load(points, index), a, b, c)[0] < (_SURELY * near) ** 2
