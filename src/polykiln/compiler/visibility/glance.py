"""A quick estimate of how much is hidden, from a coarse copy, which spares a clean scan the whole search."""

import math

import numpy as np

from polykiln.compiler.visibility.stalls import Stalls
from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, I32_2D, U8_1D, Array
from polykiln.core.kernels import kernel
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges, run_ranges
from polykiln.geometry.occluders import occluders
from polykiln.geometry.rays import RayScene
from polykiln.geometry.sampling import face_areas, face_normals, sample_faces, unit_rows
from polykiln.geometry.topology import face_components

# Along a group's diagonal. Two shells a tenth of a cell apart still differ in enough cells to be noticed.
_CELLS = 256
_POINTS = 2048
# Lines through each point that is still unseen, round after round.
_LINES = (1, 3, 12, 48, 128)
# The copy lies up to a cell from the true surface, and must not hide it.
_CLEARANCE_CELLS = 1.5
# A hidden loose piece goes whole and leaves no border to pay for, so a smaller share of it is worth the search.
_LOOSE_WEIGHT = 4.0
# Beyond this, finding the pieces would show in a clean scan's time and memory.
_MOST_FACES_SORTED_INTO_PIECES = 4_000_000


def hidden_share(mesh: Mesh, stalls: Stalls, stops: U8_1D | None) -> float:
    """Of the area, the faces or the pieces, whichever is most: a small mechanism takes triangles too."""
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
    by_count = _unseen_share(scene, points, normals, _CLEARANCE_CELLS * cell, stalls.reach)
    if len(mesh.faces) > _MOST_FACES_SORTED_INTO_PIECES:
        return max(by_area, by_count)
    claims = _claims_of_loose_pieces(face_components(mesh.faces, len(mesh.positions))[0][kept], areas)
    if not claims.any():
        return max(by_area, by_count)
    chosen, points = sample_faces(positions, faces, claims, _POINTS)
    unseen = _unseen_share(scene, points, face_normals(positions, faces[chosen]), stalls.lift, stalls.reach)
    return max(by_area, by_count, min(_LOOSE_WEIGHT * unseen * float(claims.sum()), 1.0))


def _claims_of_loose_pieces(pieces: I32_1D, areas: F32_1D) -> F32_1D:
    """Each face's share of the result, where pieces get triangles by their width. 0 on the largest piece."""
    widths = np.sqrt(np.bincount(pieces, areas))
    per_area = np.where(np.arange(len(widths)) == widths.argmax(), 0, 1 / np.maximum(widths * widths.sum(), 1e-30))
    return np.asarray(areas * per_area[pieces], np.float32)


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
