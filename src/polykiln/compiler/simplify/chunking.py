"""Orders a mesh along a Morton curve and cuts it into compact chunks, whatever order its file had."""

import numpy as np

from polykiln.core.arrays import F32_2D, F64_1D, I32_1D, I32_2D, I64_2D
from polykiln.core.kernels import kernel
from polykiln.core.parallel import run_ranges
from polykiln.geometry.bvh import bounds_of
from polykiln.geometry.grouping import group_by_key

BITS_PER_AXIS = 6


def spatial_chunks(positions: F32_2D, faces: I32_2D, count: int) -> tuple[I32_1D, I32_1D, I64_2D]:
    """The vertices and the faces in their new order, and the (vertex, face) where each of `count` chunks starts."""
    if count == 1:
        whole = np.array([[0, 0], [len(positions), len(faces)]])
        return np.arange(len(positions), dtype=np.int32), np.arange(len(faces), dtype=np.int32), whole
    low, high = bounds_of(positions)
    cells, face_cells = np.empty(len(positions), np.int32), np.empty(len(faces), np.int32)
    run_ranges(_vertex_cells, len(positions), positions, low, max((high - low).max(), 1e-30), cells)
    run_ranges(_face_cells, len(faces), faces, cells, face_cells)
    vertex_starts, vertex_order = group_by_key(cells, 8**BITS_PER_AXIS)
    face_starts, face_order = group_by_key(face_cells, 8**BITS_PER_AXIS)
    cuts = np.unique(np.searchsorted(vertex_starts, np.arange(count + 1) * len(positions) // count))
    return vertex_order, face_order, np.stack([vertex_starts[cuts], face_starts[cuts]], 1).astype(np.int64)


@kernel
def _vertex_cells(start: int, stop: int, positions: F32_2D, low: F64_1D, extent: float, cells: I32_1D) -> None:
    cells_per_unit = 0.999 * 2**BITS_PER_AXIS / extent
    for vertex in range(start, stop):
        code = 0
        for axis in range(3):
            cell = int((positions[vertex, axis] - low[axis]) * cells_per_unit)
            for bit in range(BITS_PER_AXIS):
                code |= (cell >> bit & 1) << (3 * bit + axis)
        cells[vertex] = code


@kernel
def _face_cells(start: int, stop: int, faces: I32_2D, cells: I32_1D, face_cells: I32_1D) -> None:
    for face in range(start, stop):
        face_cells[face] = min(cells[faces[face, 0]], cells[faces[face, 1]], cells[faces[face, 2]])
