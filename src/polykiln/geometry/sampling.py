"""Seeded points on a surface, and what can be seen from them."""

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, F32_2D, I32_1D, I32_2D, Array
from polykiln.core.kernels import kernel
from polykiln.core.parallel import parallel_map, ranges, run_ranges
from polykiln.geometry.rays import RayScene
from polykiln.geometry.vectors import area_normal, length, load_face

# Rays start this far off a face, as a share of the points' largest coordinate: well clear of float32's rounding.
_LIFT = 2e-5


def face_areas(positions: F32_2D, faces: I32_2D) -> F32_1D:
    areas = np.empty(len(faces), np.float32)
    run_ranges(_face_areas, len(faces), positions, faces, areas)
    return areas


def face_normals(positions: F32_2D, faces: I32_2D) -> F32_2D:
    """Unit length, or zero for a face without area. Meant for a selection of faces, not for millions."""
    corners = positions.take(faces, axis=0).astype(np.float64)
    return unit_rows(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])).astype(np.float32)


def unit_rows(vectors: Array) -> Array:
    """A zero row stays zero."""
    lengths = np.sqrt(np.einsum("...c,...c->...", vectors, vectors))[..., None]
    scaled: Array = vectors / np.maximum(lengths, np.finfo(vectors.dtype).tiny)
    return scaled


def sample_faces(positions: F32_2D, faces: I32_2D, weights: F32_1D, count: int) -> tuple[I32_1D, F32_2D]:
    """The faces and positions of `count` points, dealt out in proportion to `weights`, in the faces' order."""
    random = np.random.default_rng(0)
    spans = ranges(len(faces), 65_536)
    totals = np.cumsum([0.0] + [weights[slice(*span)].sum(dtype=np.float64) for span in spans])
    marks = (np.arange(count) + random.random(count)) * (totals[-1] / count)
    cuts = np.r_[0, np.searchsorted(marks, totals[1:-1]), count]

    def pick(task: int) -> Array:
        start, stop = spans[task]
        reached = np.cumsum(weights[start:stop], dtype=np.float64)
        found = np.searchsorted(reached, marks[cuts[task] : cuts[task + 1]] - totals[task], side="right")
        picked: Array = np.minimum(found + start, stop - 1).astype(np.int32)
        return picked

    chosen = np.concatenate(parallel_map(pick, range(len(spans))))
    u, v = random.random((2, count, 1), np.float32)
    outside = u + v > 1
    u, v = np.where(outside, 1 - u, u), np.where(outside, 1 - v, v)
    a, b, c = positions.take(faces.take(chosen, axis=0).T, axis=0)
    return chosen, a + u * (b - a) + v * (c - a)


def open_sides(scene: RayScene, points: F32_2D, normals: F32_2D) -> tuple[BOOL_1D, BOOL_1D]:
    """Whether a ray escapes from each point's front, and the opposite ray from its back.

    Directions follow the cosine, so that each side counts for as much as it shows from afar.
    """
    scatter = unit_rows(np.random.default_rng(1).standard_normal(points.shape, np.float32))
    directions = unit_rows(normals + np.float32(0.999) * scatter)
    lift = normals * np.float32(_LIFT * np.abs(points).max())
    return ~scene.occluded(points + lift, directions), ~scene.occluded(points - lift, -directions)


@kernel
def _face_areas(start: int, stop: int, positions: F32_2D, faces: I32_2D, areas: F32_1D) -> None:
    for face in range(start, stop):
        a, b, c = load_face(positions, faces, face)
        areas[face] = 0.5 * length(area_normal(a, b, c))
