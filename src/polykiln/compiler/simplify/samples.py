"""Points of the surface that a reduced mesh should follow, each tied to its nearest face there."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, F32_2D, I32_1D, I32_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import run_ranges
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.sampling import face_areas, face_normals
from polykiln.geometry.topology import VertexCorners, corners_by_vertex
from polykiln.geometry.vectors import (
    area_normal,
    blend,
    load,
    load_face,
    nearest_on,
    normalize,
    store,
)

# Steps of the R2 sequence, which spreads any run of points evenly over a square.
R2_STEP = (0.7548776662466927, 0.5698402909980532)
LOST = -1
# A stray is this many times as far from its face as the mean sample is, and as it could be itself.
_STRAY_DISTANCES = 4.0


class Samples(NamedTuple):
    points: F32_2D
    normals: F32_2D
    weights: F32_1D  # the area that each stands for, times its importance
    faces: I32_1D  # where each lies on the sampled mesh
    barycentrics: F32_2D


class Matches(NamedTuple):
    """Per sample, on the reduced mesh."""

    faces: I32_1D  # LOST where the sample's piece has vanished
    barycentrics: F32_2D
    distances: F32_1D


class Shape(NamedTuple):
    """The mesh that is being fitted."""

    positions: F32_2D
    faces: I32_2D
    around: VertexCorners
    locked: BOOL_1D


def shape_of(positions: F32_2D, faces: I32_2D, locked: BOOL_1D) -> Shape:
    return Shape(positions, faces, corners_by_vertex(faces, len(positions)), locked)


def sample_surface(mesh: Mesh, *, per_face: int, by_area: int, importance: F32_1D | None = None) -> Samples:
    """At least `per_face` on each face, and more on large ones, as if `by_area` were spread evenly."""
    areas = face_areas(mesh.positions, mesh.faces)
    counts = np.maximum(areas * (by_area / max(areas.sum(dtype=np.float64), 1e-30)), per_face).astype(np.int32)
    return _samples(mesh, counts, areas / np.maximum(counts, 1), importance)


def sample_sparsely(mesh: Mesh, *, by_count: int, by_area: int, importance: F32_1D | None = None) -> Samples:
    """For a mesh with more faces than samples are wanted: `by_count` go evenly to its faces, the rest by area."""
    areas = face_areas(mesh.positions, mesh.faces).astype(np.float64)
    expected = areas * (by_area / max(areas.sum(), 1e-30)) + by_count / len(areas)
    counts = np.diff(np.cumsum(expected).astype(np.int32), prepend=0)
    return _samples(mesh, counts, areas / expected, importance)


def _samples(mesh: Mesh, counts: Array, areas_each: Array, importance: F32_1D | None) -> Samples:
    faces = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    weights = areas_each[faces] * (1.0 if importance is None else importance[mesh.faces[faces, 0]])
    points, normals = np.empty((2, len(faces), 3), np.float32)
    samples = Samples(points, normals, weights.astype(np.float32), faces, np.empty((len(faces), 2), np.float32))
    run_ranges(_place_samples, len(faces), mesh.positions, mesh.faces, samples)
    return samples


def start_matches(shape: Shape, vertices: Array) -> Matches:
    """Each sample starts on a face of the vertex that its own was merged into, so never across a thin wall."""
    starts, corners = shape.around
    face_of_vertex = np.where(np.diff(starts) > 0, corners[np.minimum(starts[:-1], len(corners) - 1)] // 3, LOST)
    count = len(vertices)
    return Matches(
        face_of_vertex.astype(np.int32)[vertices], np.empty((count, 2), np.float32), np.empty(count, np.float32)
    )


def update_matches(shape: Shape, samples: Samples, matches: Matches, *, thorough: bool) -> None:
    """Walk each sample to a nearer face. Unless `thorough`, one that lies over its face stays."""
    run_ranges(_walk, len(matches.faces), shape, samples.points, thorough, matches, grain=8192)
    while thorough and _rescue_strays(shape, samples, matches):
        pass


def _rescue_strays(shape: Shape, samples: Samples, matches: Matches) -> bool:
    """Among long, thin faces, as on a cone, a walk can stick far from its goal, and the fit would drag that face along.

    True if they made up much of the mean distance, which may then have hidden others.
    """
    mean = matches.distances.mean()
    strays = np.flatnonzero(matches.distances > _STRAY_DISTANCES * mean)
    if len(strays) == 0:
        return False
    found = closest_points(build_bvh(shape.positions, shape.faces), samples.points[strays])
    agreed, agrees = (
        np.vecdot(face_normals(shape.positions, shape.faces[faces]), samples.normals[strays]) > 0.5
        for faces in (matches.faces[strays], found.faces)
    )
    is_better = (agrees | ~agreed) & (_STRAY_DISTANCES * found.distances < matches.distances[strays])
    for name in Matches._fields:
        getattr(matches, name)[strays[is_better]] = getattr(found, name)[is_better]
    return bool(matches.distances.mean() < 0.8 * mean)


@inline
def is_inside(u: float, v: float) -> bool:
    return (u > 0.0) & (v > 0.0) & (u + v < 0.999999)


@kernel
def _place_samples(start: int, stop: int, positions: F32_2D, faces: I32_2D, samples: Samples) -> None:
    for sample in range(start, stop):
        u, v = (sample + 0.5) * R2_STEP[0], (sample + 0.5) * R2_STEP[1]
        u, v = u - int(u), v - int(v)
        if u + v > 1.0:
            u, v = 1.0 - u, 1.0 - v
        a, b, c = load_face(positions, faces, samples.faces[sample] + 0)
        store(samples.points, sample, blend(a, b, c, u, v))
        store(samples.normals, sample, normalize(area_normal(a, b, c)))
        samples.barycentrics[sample, 0], samples.barycentrics[sample, 1] = u, v


@kernel
def _walk(start: int, stop: int, shape: Shape, points: F32_2D, thorough: bool, matches: Matches) -> None:
    for sample in range(start, stop):
        face = matches.faces[sample] + 0
        if face == LOST:
            matches.distances[sample] = 0.0
            continue
        point, searched = load(points, sample), -1
        best, u, v = nearest_on(point, *load_face(shape.positions, shape.faces, face))
        while (thorough and searched < 0) or not is_inside(u, v):
            pivot = shape.faces[face, 0 if 1.0 - u - v >= max(u, v) else 1 if u >= v else 2]
            if pivot == searched:
                break
            searched = pivot
            for slot in range(shape.around.starts[pivot], shape.around.starts[pivot + 1]):
                other = shape.around.corners[slot] // 3
                if other != face:
                    squared, other_u, other_v = nearest_on(point, *load_face(shape.positions, shape.faces, other))
                    if squared < best:
                        face, best, u, v = other, squared, other_u, other_v
        matches.faces[sample], matches.distances[sample] = face, math.sqrt(best)
        matches.barycentrics[sample, 0], matches.barycentrics[sample, 1] = u, v
