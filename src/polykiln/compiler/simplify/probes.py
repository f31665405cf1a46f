"""Points of the reduced mesh, checked against the surface. Samples alone cannot see a spike or a bridged hollow."""

import numpy as np

from polykiln.compiler.simplify.loss import outlier_loss
from polykiln.compiler.simplify.samples import Matches, Samples, Shape
from polykiln.core.arrays import Array
from polykiln.geometry.bvh import Bvh
from polykiln.geometry.closest import closest_points

_CORNERS = np.array([[0, 0], [1, 0], [0, 1]], np.float32)
_EDGE_MIDDLES = np.array([[0.5, 0], [0.5, 0.5], [0, 0.5]], np.float32)


def probe(shape: Shape, surface: Bvh, weight: float, near: float) -> tuple[Samples, Matches]:
    """The surface's nearest points to those vertices and edge middles that are not `near` it."""
    starts, corners = shape.around
    at_vertices = corners[starts[:-1][np.diff(starts) > 0]]
    tails, heads = shape.faces.reshape(-1), np.roll(shape.faces, -1, axis=1).reshape(-1)
    at_edges = np.flatnonzero(tails < heads).astype(np.int32)
    middles = 0.5 * (shape.positions[tails[at_edges]] + shape.positions[heads[at_edges]])
    found = closest_points(surface, np.concatenate([shape.positions[tails[at_vertices]], middles]), near_enough=near)
    far = found.distances > near
    faces = np.concatenate([at_vertices, at_edges])[far] // 3
    barycentrics = np.concatenate([_CORNERS[at_vertices % 3], _EDGE_MIDDLES[at_edges % 3]])[far]
    a, b, c = surface.positions[surface.faces[found.faces[far]].T]
    points = a + found.barycentrics[far, :1] * (b - a) + found.barycentrics[far, 1:] * (c - a)
    weights = np.full(len(points), weight, np.float32)
    samples = Samples(points, np.zeros_like(points), weights, found.faces[far], found.barycentrics[far])
    return samples, Matches(faces, barycentrics, found.distances[far])


def bridging_costs(surface: Bvh, weight: float, typical: float, middles: Array) -> Array:
    """What edges with these middles add to the loss by standing far from the surface."""
    distances = closest_points(surface, middles, near_enough=typical).distances.astype(np.float64)
    costs: Array = weight * outlier_loss((distances / typical) ** 2)
    return costs
