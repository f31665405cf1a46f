"""The greatest vertical distance from a mesh to the samples under it."""

import numpy as np

from polykiln.compiler.terrain.mesh.scanning import Point, columns_in, gradient, outline_of
from polykiln.core.arrays import F32_2D, F64_2D, I32_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.terrain import Window


def error_over(points: Array, faces: I32_2D, window: Window, heights: Array) -> float:
    """`points` are columns and rows of the map, which need not be whole, and heights. `heights` are the window's."""
    heights = np.ascontiguousarray(heights, np.float32)
    return _error_over(np.ascontiguousarray(points, np.float64), faces, window.row, window.column, heights)


@inline
def point_in(points: F64_2D, vertex: int) -> Point:
    return points[vertex, 0], points[vertex, 1], points[vertex, 2]


@kernel
def _error_over(points: F64_2D, faces: I32_2D, top: int, left: int, heights: F32_2D) -> float:
    worst, bottom, right = 0.0, top + heights.shape[0] - 1, left + heights.shape[1] - 1
    for face in range(len(faces)):
        a, b, c = point_in(points, faces[face, 0]), point_in(points, faces[face, 1]), point_in(points, faces[face, 2])
        if max(a[0], b[0], c[0]) < left or min(a[0], b[0], c[0]) > right:
            continue
        outline = outline_of(a, b, c)
        along_x, along_z = gradient(a, b, c)
        for row in range(max(int(np.ceil(outline[0])), top), min(int(outline[2]), bottom) + 1):
            first, last = columns_in(outline, row)
            start = a[2] + (row - a[1]) * along_z - a[0] * along_x
            for column in range(max(first, left), min(last, right) + 1):
                height = heights[np.uint32(row - top), np.uint32(column - left)]
                worst = max(worst, abs(height - (start + column * along_x)))
    return worst
