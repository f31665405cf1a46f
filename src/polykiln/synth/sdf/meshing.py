"""From a field to a closed, manifold and painted mesh, by dual contouring."""

import bisect
import functools
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_2D, F64_1D, I32_2D
from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.compact import renumber_used
from polykiln.geometry.grouping import rows_where, take_rows
from polykiln.geometry.topology import face_components
from polykiln.synth.sdf.cells import Cells, sampled
from polykiln.synth.sdf.crossings import crossed_edges, crossings_of
from polykiln.synth.sdf.edits import Field
from polykiln.synth.sdf.evaluating import Grid, colors, distances
from polykiln.synth.sdf.folds import GONE, collapse_folds
from polykiln.synth.sdf.lowering import lowered
from polykiln.synth.sdf.octree import BRICK, Bounds, Cubes, bounds_of, bricks_of
from polykiln.synth.sdf.program import Program
from polykiln.synth.sdf.quads import triangles_of
from polykiln.synth.sdf.vertices import placed_vertices

# In cells, from the first sample to the solid. They are no round shares, so that no flat side lies on the samples.
_MARGINS = np.array([1.414, 1.318, 1.577])
_BRICKS_PER_TASK = 256
# A piece round one or two samples, as a thin tip sheds, has no more triangles than this.
_SPECK = 20
# Below this share of its coordinates, a cell is lost in their rounding.
_FINEST_CELL = 1e-10


@dataclass(frozen=True)
class Meshed:
    positions: F32_2D  # from `origin`
    faces: I32_2D
    colors: F32_2D
    origin: F64_1D
    cell: float
    cells_across: int  # along its longest side, in whole bricks


def mesh_field(field: Field) -> Meshed:
    program, reach = lowered(field.edits, field.color)
    if (bounds := bounds_of(program, reach)) is None:
        raise _nothing_left(field)
    grid = grid_over(bounds, field.resolution)
    cells, plain, painted = sampled(program, grid, bricks_of(program, grid, field.resolution + 4))
    if not len(cells.places):
        raise _nothing_left(field)
    positions, vertex_colors, normals = _vertices(program, grid, cells, plain, painted)
    faces = triangles_of(cells, positions, normals)
    cells_across = BRICK * (int(np.ptp(cells.places, axis=0).max()) + 1)
    del cells, plain, painted
    is_kept = _outside_specks(faces, len(positions))
    collapse_folds(positions, faces, normals)
    del normals
    faces = take_rows(faces, rows_where(np.asarray, is_kept & (faces[:, 0] != GONE)))
    if not len(faces):
        raise _nothing_left(field)
    faces, kept = renumber_used(faces, len(positions))
    if kept is not None:
        positions, vertex_colors = take_rows(positions, kept), take_rows(vertex_colors, kept)
    # Float32 could not hold a small solid that is far from zero.
    is_far = np.abs(bounds.low + bounds.high).max() > 8 * grid.cell * field.resolution
    origin = (bounds.low + bounds.high) / 2 * is_far

    def leave_grid(span: tuple[int, int]) -> None:
        positions[slice(*span)] = positions[slice(*span)] * np.float64(grid.cell) + (grid[:3] - origin)

    parallel_map(leave_grid, ranges(len(positions), 1 << 16))
    return Meshed(positions, faces, vertex_colors, origin, grid.cell, cells_across)


def grid_over(bounds: Bounds, resolution: int) -> Grid:
    cell = float((bounds.high - bounds.low).max()) / resolution
    if cell < _FINEST_CELL * np.abs([bounds.low, bounds.high]).max():
        raise PolykilnError("the solid is too small for its distance from zero. Move it nearer.")
    x, y, z = bounds.low - cell * _MARGINS
    return Grid(x, y, z, cell)


def _vertices(
    program: Program, grid: Grid, cells: Cells, plain: Cubes, painted: Cubes
) -> tuple[F32_2D, F32_2D, F32_2D]:
    """Their grid coordinates and colours, and each quad's normal."""
    positions, found = (np.empty((cells.vertex_starts[-1], 3), np.float32) for _ in range(2))
    normals = np.empty((cells.quad_starts[-1], 3), np.float32)

    def place(span: tuple[int, int]) -> None:
        start, stop = span
        sample = functools.partial(distances, program, plain.part(*span).tapes, grid)
        starts = cells.vertex_starts[start : stop + 1] - cells.vertex_starts[start]
        edges = crossed_edges(cells, start, stop)
        crossings = crossings_of(edges, sample)
        points = placed_vertices(edges, crossings, starts, sample)
        own = slice(cells.vertex_starts[start], cells.vertex_starts[stop])
        positions[own], found[own] = points.T, colors(program, painted.part(*span).tapes, grid, starts, points)
        normals[cells.quad_starts[start] : cells.quad_starts[stop]] = crossings.normals.take(edges.of_quads, axis=1).T

    parallel_map(place, ranges(len(cells.places), _BRICKS_PER_TASK))
    return positions, found, normals


def _outside_specks(faces: I32_2D, vertex_count: int) -> BOOL_1D:
    pieces, count = face_components(faces, vertex_count)
    sizes = np.zeros(count, np.int64)
    np.add.at(sizes, pieces, 1)
    return take_rows(sizes > _SPECK, pieces)


def _nothing_left(field: Field) -> PolykilnError:
    def is_empty(count: int) -> bool:
        bounds = bounds_of(*lowered(field.edits[:count], field.color))
        return bounds is None or not bounds.is_solid

    culprit = field.edits[bisect.bisect_left(range(1, len(field.edits)), True, key=is_empty)]
    if culprit.op != "add" and is_empty(len(field.edits)):
        return PolykilnError(f"nothing is left after {culprit.label}. Check its op, its size and its position.")
    return PolykilnError(
        f"neither {field.edits[0].label} nor any later edit leaves anything thicker than a cell."
        " Check the sizes and positions, or raise the resolution."
    )
