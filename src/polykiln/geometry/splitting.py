"""Splits every triangle evenly, with one number for each point that neighbours share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_2D, F64_2D, I32_1D, I32_2D, Array
from polykiln.core.parallel import parallel_map, ranges
from polykiln.core.patches import lattice, lattice_triangles
from polykiln.geometry.displacing import DisplacedSurface, Owners

_POINTS_PER_TASK = 65_536


class Split(NamedTuple):
    triangles: I32_2D  # those of each face together, in the faces' order
    faces: I32_1D  # per point: the face that owns it
    places: I32_1D  # per point: its place in that face's lattice
    segments: int

    def weights(self, points: slice = slice(None)) -> F64_2D:
        return (lattice(self.segments) / self.segments)[self.places[points]]


def split_points(surface: DisplacedSurface, split: Split, evaluate: Callable[[Array, F64_2D], Array]) -> F32_2D:
    """What `evaluate` gives for each point's face and weights, once those have been through its pattern."""

    def run(span: tuple[int, int]) -> F32_2D:
        faces = split.faces[slice(*span)]
        return evaluate(faces, surface.patterned(faces, split.weights(slice(*span)))).astype(np.float32)

    return np.concatenate(parallel_map(run, ranges(len(split.faces), _POINTS_PER_TASK)))


def split_evenly(owners: Owners, segments: int) -> Split:
    weights, count = lattice(segments), len(owners.points)
    size = len(weights)
    # Per edge of a face, the places from its start to its end.
    on_edges = [np.flatnonzero(weights[:, edge - 1] == 0) for edge in range(3)]
    along = np.array([places[np.argsort(-weights[places, edge])] for edge, places in enumerate(on_edges)])
    owning = np.arange(count * size, dtype=np.int32).reshape(count, size)
    edges, points = owners.edges.reshape(-1, 3), owners.points.reshape(-1)
    is_alike = (points[edges] == owners.points)[..., None]
    owning[:, along] = edges[..., None] // 3 * size + np.where(is_alike, along[edges % 3], along[edges % 3, ::-1])
    owning[:, along[:, 0]] = (owners.corners // 3 * size + along[owners.corners % 3, 0]).reshape(-1, 3)
    is_used = np.zeros(owning.size, np.bool_)
    is_used[owning] = True
    numbers = (np.cumsum(is_used, dtype=np.int32) - 1)[owning]
    faces, places = np.divmod(np.flatnonzero(is_used).astype(np.int32), size)
    return Split(numbers.take(lattice_triangles(segments), axis=1).reshape(-1, 3), faces, places, segments)
