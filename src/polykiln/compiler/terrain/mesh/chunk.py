"""One chunk's mesh: refined until it keeps the bound, then thinned for as long as it still does."""

from dataclasses import dataclass

import numpy as np

from polykiln.compiler.terrain.mesh.flipping import flip_edges
from polykiln.compiler.terrain.mesh.merging import merge_vertices
from polykiln.compiler.terrain.mesh.pins import pins_of
from polykiln.compiler.terrain.mesh.refining import refined
from polykiln.compiler.terrain.mesh.removing import remove_vertices
from polykiln.compiler.terrain.mesh.scanning import Field
from polykiln.compiler.terrain.mesh.triangulation import NONE, Triangulation
from polykiln.core.arrays import F32_2D, I32_1D, I32_2D, Array
from polykiln.core.kernels import kernel


@dataclass(frozen=True, eq=False)
class HeightMesh:
    points: F32_2D  # a whole column and row, and a height
    faces: I32_2D  # counter-clockwise from above, where rows run along +Z


def mesh_chunk(field: Field, holes: Array | None = None, kept: Array | None = None) -> HeightMesh:
    """`holes` are of its cells, and of one more on every side. `kept` are the samples that must be vertices."""
    inside = np.zeros((0, 0), np.bool_) if holes is None else np.ascontiguousarray(holes[1:-1, 1:-1])
    mesh = refined(field, pins_of(field.heights, field.bound, holes, kept), inside)
    remove_vertices(field, mesh)
    merge_vertices(field, mesh)
    flip_edges(field, mesh)
    vertex_count, triangle_count = mesh.counts
    points, faces = np.empty((vertex_count, 3), np.float32), np.empty((triangle_count, 3), np.int32)
    _compact(mesh, np.full(vertex_count, NONE, np.int32), points, faces)
    return HeightMesh(points[: mesh.counts[0]].copy(), faces[: mesh.counts[1]].copy())


@kernel
def _compact(mesh: Triangulation, numbers: I32_1D, points: F32_2D, faces: I32_2D) -> None:
    point_count = face_count = 0
    for first in range(0, 4 * mesh.counts[1], 4):
        if mesh.corners[first] == NONE:
            continue
        for corner in range(3):
            vertex = mesh.corners[first + 2 - corner]
            if numbers[vertex] == NONE:
                for axis in range(3):
                    points[point_count, axis] = mesh.points[vertex, axis]
                numbers[vertex], point_count = point_count, point_count + 1
            faces[face_count, corner] = numbers[vertex]
        face_count += 1
    mesh.counts[0], mesh.counts[1] = point_count, face_count
