"""A whole map's mesh, from chunks that share the vertices of their borders."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from polykiln.compiler.terrain.mesh.chunk import HeightMesh, mesh_chunk
from polykiln.compiler.terrain.mesh.measuring import error_over
from polykiln.compiler.terrain.mesh.scanning import Field
from polykiln.core.arrays import Array
from polykiln.core.parallel import parallel_map
from polykiln.core.progress import Progress, unreported
from polykiln.core.terrain import Grid, Raster, Window

# In cells. A chunk's triangles should stay in a core's cache, and its borders cost most where triangles are large.
_CHUNK_SIDE, _LARGE_CHUNK_SIDE, _LARGE_MAP_SIDE = 256, 512, 4096
# With fewer to a chunk, most are there for its borders, so the map is meshed again as one.
_FEW_TRIANGLES, _LARGEST_CHUNK_SIDE = 16, 2048


@dataclass(frozen=True, eq=False)
class Relief:
    """What is to be meshed."""

    grid: Grid
    heights: Raster
    holes: Raster | None = None
    cutouts: Sequence[Window] = ()  # they are left out too, and every sample of their rims is a vertex


class TooManyTriangles(Exception):
    pass


def mesh_relief(
    relief: Relief, bound: float, *, most_triangles: float = np.inf, progress: Progress = unreported
) -> tuple[HeightMesh, float]:
    """And its measured error. The bound holds once x and z, in metres, have been rounded to float32."""
    windows, (rows, columns) = chunks_of(relief.grid), relief.heights.shape
    mesh, error = _mesh_chunks(relief, windows, bound, most_triangles, progress)
    if len(mesh.faces) < _FEW_TRIANGLES * (len(windows) - 1) and max(rows, columns) <= _LARGEST_CHUNK_SIDE + 1:
        return _mesh_chunks(relief, [Window(0, 0, rows, columns)], bound, most_triangles, unreported)
    return mesh, error


def _mesh_chunks(
    relief: Relief, windows: Sequence[Window], bound: float, most_triangles: float, progress: Progress
) -> tuple[HeightMesh, float]:
    counting, counts = threading.Lock(), []

    def mesh(window: Window) -> tuple[HeightMesh, float]:
        chunk, heights = mesh_window(relief, window, bound)
        chunk.points[:, :2] += window.column, window.row
        with counting:
            counts.append(len(chunk.faces))
            if sum(counts) > most_triangles:
                raise TooManyTriangles
            progress(len(counts) / len(windows))
        return chunk, error_over(chunk.points, chunk.faces, window, heights)

    meshed = parallel_map(mesh, windows)
    return _welded([chunk for chunk, _ in meshed], windows, relief.grid), max(error for _, error in meshed)


def chunks_of(grid: Grid) -> list[Window]:
    side = _LARGE_CHUNK_SIDE if (grid.rows - 1) * (grid.columns - 1) > _LARGE_MAP_SIDE**2 else _CHUNK_SIDE
    rows, columns = (even_cuts(samples - 1, -((1 - samples) // side)) for samples in (grid.rows, grid.columns))
    return [
        Window(top, left, bottom - top + 1, right - left + 1)
        for top, bottom in pairwise(rows)
        for left, right in pairwise(columns)
    ]


def even_cuts(cells: int, parts: int) -> list[int]:
    return [part * cells // parts for part in range(parts + 1)]


def mesh_window(relief: Relief, window: Window, bound: float) -> tuple[HeightMesh, Array]:
    """In its own columns and rows, and its heights."""
    heights = np.ascontiguousarray(relief.heights.read(window), np.float32)
    slip_x = _slip(window.column, window.columns, relief.grid.cell_size[0])
    slip_z = _slip(window.row, window.rows, relief.grid.cell_size[1])
    return mesh_chunk(Field(heights, bound, slip_x, slip_z), *_left_out(relief, window)), heights


def _slip(first: int, count: int, cell_size: float) -> float:
    metres = np.arange(first, first + count) * cell_size
    return float(np.abs(metres.astype(np.float32) - metres).max() / cell_size)


def _left_out(relief: Relief, window: Window) -> tuple[Array | None, Array | None]:
    """The holes and the kept samples that `mesh_chunk` takes. Beyond the map's edge, its last cells repeat."""
    rows, columns = window.row + np.arange(window.rows + 1), window.column + np.arange(window.columns + 1)
    cell_rows = np.clip(rows - 1, 0, relief.grid.rows - 2)
    cell_columns = np.clip(columns - 1, 0, relief.grid.columns - 2)
    holes, kept = np.zeros((len(rows), len(columns)), np.bool_), np.zeros((window.rows, window.columns), np.bool_)
    if relief.holes is not None:
        top, left = int(cell_rows[0]), int(cell_columns[0])
        read = relief.holes.read(Window(top, left, int(cell_rows[-1]) - top + 1, int(cell_columns[-1]) - left + 1))
        holes |= read[cell_rows - top][:, cell_columns - left].astype(np.bool_)
    for top, left, height, width in relief.cutouts:
        bottom, right = top + height - 1, left + width - 1
        holes |= _within(cell_rows, top, bottom - 1)[:, None] & _within(cell_columns, left, right - 1)
        box = _within(rows[:-1], top, bottom)[:, None] & _within(columns[:-1], left, right)
        kept |= box & ~(_within(rows[:-1], top + 1, bottom - 1)[:, None] & _within(columns[:-1], left + 1, right - 1))
    return (holes, kept) if holes.any() else (None, None)


def _within(values: Array, first: int, last: int) -> Array:
    return (values >= first) & (values <= last)


def _welded(chunks: Sequence[HeightMesh], windows: Sequence[Window], grid: Grid) -> HeightMesh:
    points = np.concatenate([chunk.points for chunk in chunks])
    is_cut_column, is_cut_row = np.zeros(grid.columns, np.bool_), np.zeros(grid.rows, np.bool_)
    is_cut_column[[window.column for window in windows]] = is_cut_row[[window.row for window in windows]] = True
    columns, rows = points[:, 0].astype(np.int32), points[:, 1].astype(np.int32)
    shared = np.flatnonzero(is_cut_column[columns] | is_cut_row[rows])
    keys = rows[shared].astype(np.int64) * grid.columns + columns[shared]
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    is_kept = np.ones(len(points), np.bool_)
    is_kept[shared] = shared == shared[firsts[groups]]
    numbers = np.cumsum(is_kept, dtype=np.int32) - 1
    numbers[shared] = numbers[shared[firsts[groups]]]
    starts = np.cumsum([0, *(len(chunk.points) for chunk in chunks[:-1])])
    faces = [numbers[start:].take(chunk.faces) for start, chunk in zip(starts, chunks, strict=True)]
    return HeightMesh(points.compress(is_kept, axis=0), np.concatenate(faces))
