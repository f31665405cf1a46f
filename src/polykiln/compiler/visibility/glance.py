"""A quick estimate of how much is hidden, from a coarse copy, which spares a clean scan the whole search."""

import math

import numpy as np

from polykiln.compiler.visibility.stalls import Stalls
from polykiln.core.arrays import F32_2D, I32_1D, I32_2D, U8_1D, Array
from polykiln.core.kernels import kernel
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges, run_ranges
from polykiln.geometry.occluders import occluders
from polykiln.geometry.rays import RayScene
from polykiln.geometry.sampling import face_areas, face_normals, sample_faces, unit_rows

# Along a group's diagonal. Two shells a tenth of a cell apart still differ in enough cells to be noticed.
_CELLS = 256
_POINTS = 2048
# Lines through each point that is still unseen, round after round.
_LINES = (1, 3, 12, 48, 128)
# The copy lies up to a cell from the true surface, and must not hide it.
_CLEARANCE_CELLS = 1.5


def hidden_share(mesh: Mesh, stalls: Stalls, stops: U8_1D | None) -> float:
    """Of the area or of the faces, whichever is more: a small, dense mechanism takes triangles too."""
    cell = stalls.reach / _CELLS
    kept = _faces_across_cells(stalls.positions, mesh.faces, cell)
    if len(kept) == 0:  # dust
        return 0.0
    corners = (np.floor(stalls.positions[mesh.faces[kept].reshape(-1)] / np.float64(cell)) + 0.5) * cell
    positions, faces = corners.astype(np.float32), np.arange(len(corners), dtype=np.int32).reshape(-1, 3)
    scene = occluders(RayScene(positions, faces), None if stops is None else stops[kept], toward_viewer=True)

    areas = face_areas(positions, faces) * stalls.sizes[mesh.part_ids[kept]].astype(np.float32) ** 2
    chosen, points = sample_faces(positions, faces, areas, _POINTS)
    by_area = _unseen_share(scene, points, face_normals(positions, faces[chosen]), stalls.lift, stalls.reach)
    some = mesh.faces[np.random.default_rng(0).integers(len(mesh.faces), size=_POINTS)]
    points, normals = stalls.positions[some].mean(axis=1), face_normals(stalls.positions, some)
    return max(by_area, _unseen_share(scene, points, normals, _CLEARANCE_CELLS * cell, stalls.reach))


def _unseen_share(scene: RayScene, points: F32_2D, normals: F32_2D, lift: float, reach: float) -> float:
    random, count = np.random.default_rng(0), len(points)
    for lines in _LINES:
        sides = np.repeat(np.stack([normals, -normals], axis=1), lines, axis=1)
        directions = unit_rows(sides + np.float32(0.999) * unit_rows(random.standard_normal(sides.shape, np.float32)))
        is_blocked = scene.occluded(points[:, None] + sides * np.float32(lift), directions, reach)
        is_unseen = np.all(is_blocked.reshape(-1, 2 * lines), axis=1)
        points, normals = points[is_unseen], normals[is_unseen]
        if len(points) == 0:
            break
    return len(points) / count


def _faces_across_cells(positions: F32_2D, faces: I32_2D, cell: float) -> I32_1D:
    """Those that keep three corners when each vertex moves to the middle of its cell."""
    cells = np.empty(len(positions), np.int32)
    run_ranges(_number_cells, len(positions), positions, cell, cells)

    def search(span: tuple[int, int]) -> Array:
        found = np.empty(span[1] - span[0], np.int32)
        return found[: _list_faces_across(*span, faces, cells, found)].copy()

    return np.concatenate(parallel_map(search, ranges(len(faces), 262_144)))


@kernel
def _number_cells(start: int, stop: int, positions: F32_2D, cell: float, cells: I32_1D) -> None:
    """Numbers repeat every 1024 cells, which is farther than any face reaches."""
    for vertex in range(start, stop):
        number = 0
        for axis in range(3):
            number = number << 10 | math.floor(positions[vertex, axis] / cell) & 1023
        cells[vertex] = number


@kernel
def _list_faces_across(start: int, stop: int, faces: I32_2D, cells: I32_1D, found: I32_1D) -> int:
    count = 0
    for face in range(start, stop):
        a, b, c = cells[np.uint32(faces[face, 0])], cells[np.uint32(faces[face, 1])], cells[np.uint32(faces[face, 2])]
        found[count] = face
        count += (a != b) & (b != c) & (c != a)
    return count
