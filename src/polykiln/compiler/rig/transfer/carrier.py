"""A sculpt at an even, modest density, on which weights are solved.

Each of its vertices stands for a connected patch within one cell of a grid, so fingers and lips that touch stay apart.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from polykiln.core.arrays import F32_2D, F64_1D, F64_2D, I32_1D, I32_2D, Array
from polykiln.core.kernels import kernel
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import run_ranges
from polykiln.geometry.blending_matrix import blending_matrix
from polykiln.geometry.grouping import first_equal_rows, number_firsts, take_rows
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.topology import BORDER, VertexCorners, corners_by_vertex, twin_edges
from polykiln.geometry.union_find import lowest_connected
from polykiln.geometry.vectors import (
    area_normal,
    length,
    load,
    load_face,
    nearest_on,
    subtract,
)

# How many the surface's area would fill. That makes some 25,000 triangles.
_CELLS = 10_000


@dataclass(frozen=True)
class Carrier:
    mesh: Mesh  # where the sculpt is thinner than a cell, a face is only an edge
    cell: float
    # Per vertex:
    normals: F32_2D  # short where the patch curls
    areas: F64_1D
    components: I32_1D
    couplings: Any  # sparse and symmetric: the length of two patches' border, over the distance between them
    patches: I32_1D  # per vertex of the sculpt
    spreading: Any  # sparse: interpolates from its vertices to the sculpt's


def carrier_of(sculpt: Mesh, cells: int = _CELLS) -> Carrier:
    cell = max(math.sqrt(face_areas(sculpt.positions, sculpt.faces).sum(dtype=np.float64) / cells), 1e-6)
    patches, count = _patches(sculpt, cell)
    sums, borders = np.zeros((count, 7)), np.empty(sculpt.faces.shape, np.float32)
    _sum_patches(sculpt.positions, sculpt.faces, patches, sums, borders)
    areas = sums[:, 6].copy()
    positions, normals = ((sums[:, first : first + 3] / areas[:, None]).astype(np.float32) for first in (0, 3))

    corners = take_rows(patches, sculpt.faces)
    ahead = corners.take([1, 2, 0], axis=1)
    crosses = corners != ahead
    shared = sparse.csr_array((borders[crosses], (corners[crosses], ahead[crosses])), (count, count))
    shared = (shared + shared.T).tocoo()
    gaps = np.linalg.norm(positions[shared.row] - positions[shared.col], axis=1)
    couplings = sparse.csr_array((shared.data / np.maximum(gaps, cell / 10), shared.coords), shared.shape, np.float64)
    edges = np.column_stack(shared.coords).astype(np.int32)
    components = lowest_connected(edges, count)
    number_firsts(components)

    faces = _covering(corners[crosses[:, 0] & crosses[:, 1] & crosses[:, 2]], edges, count)
    found, shares = np.empty((len(patches), 3), np.int32), np.empty((len(patches), 3), np.float32)
    around = corners_by_vertex(faces, count)
    run_ranges(_locate, len(patches), sculpt.positions, patches, positions, faces, around, found, shares)
    spreading = blending_matrix(found, shares, count)
    return Carrier(
        Mesh(positions=positions, faces=faces), cell, normals, areas, components, couplings, patches, spreading
    )


def _patches(sculpt: Mesh, cell: float) -> tuple[I32_1D, int]:
    faces = sculpt.faces
    cells = take_rows(first_equal_rows(np.floor(sculpt.positions / np.float32(cell))), faces)
    links = [
        np.column_stack(
            [faces[:, first], np.where(cells[:, first] == cells[:, second], faces[:, second], faces[:, first])]
        )
        for first, second in ((0, 1), (1, 2), (2, 0))
    ]
    patches = lowest_connected(np.vstack([*links, _seams(sculpt)]), len(sculpt.positions))
    return patches, len(number_firsts(patches))


def _seams(sculpt: Mesh) -> Array:
    """Pairs of vertices at which one part or material ends and the next begins, which must not come apart."""
    if not sculpt.part_ids.any():
        return np.zeros((0, 2), np.int32)
    on_border = twin_edges(sculpt.faces, len(sculpt.positions)).reshape(-1, 3) == BORDER
    vertices, parts = sculpt.faces[on_border], sculpt.part_ids[np.nonzero(on_border)[0]]
    firsts = first_equal_rows(sculpt.positions[vertices]) if len(vertices) else vertices
    return np.asarray(np.column_stack([vertices, vertices[firsts]])[parts != parts[firsts]])


def _covering(faces: I32_2D, edges: I32_2D, count: int) -> I32_2D:
    """With an edge, or else a point, for each vertex that has no face."""
    is_bare = np.bincount(faces.reshape(-1), minlength=count) == 0
    edges = edges[is_bare[edges[:, 0]]]
    is_bare[edges] = False
    return np.vstack([faces, edges[:, [0, 1, 1]], np.repeat(np.flatnonzero(is_bare), 3).reshape(-1, 3)], dtype=np.int32)


@kernel
def _sum_patches(positions: F32_2D, faces: I32_2D, patches: I32_1D, sums: F64_2D, borders: F32_2D) -> None:
    """A row of `sums` is the position and the normal, both times the area, and the area."""
    for face in range(len(faces)):
        a, b, c = load_face(positions, faces, face)
        normal = area_normal(a, b, c)
        third = length(normal) / 6.0 + 1e-20
        for corner in range(3):
            vertex = faces[face, corner]
            point, patch = load(positions, vertex), patches[vertex]
            for axis in range(3):
                sums[patch, axis] += third * point[axis]
                sums[patch, 3 + axis] += normal[axis] / 6.0
            sums[patch, 6] += third
            edge = subtract(load(positions, faces[face, (corner + 1) % 3]), point)
            borders[face, corner] = 2.0 * third / (length(edge) + 1e-12)


@kernel
def _locate(
    start: int,
    stop: int,
    points: F32_2D,
    patches: I32_1D,
    positions: F32_2D,
    faces: I32_2D,
    around: VertexCorners,
    found: I32_2D,
    shares: F32_2D,
) -> None:
    """The nearest point among the faces round each one's own patch."""
    for index in range(start, stop):
        point, best = load(points, index), math.inf
        for slot in range(around.starts[patches[index]], around.starts[patches[index] + 1]):
            face = around.corners[slot] // 3
            a, b, c = load_face(positions, faces, face)
            squared, u, v = nearest_on(point, a, b, c)
            if squared < best:
                best = squared
                found[index, 0], found[index, 1], found[index, 2] = faces[face, 0], faces[face, 1], faces[face, 2]
                shares[index, 0], shares[index, 1], shares[index, 2] = max(1.0 - u - v, 0.0), u, v
