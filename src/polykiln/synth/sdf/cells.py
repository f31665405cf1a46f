"""Samples the bricks, and settles the surface's topology: each cell's case, and the numbers of its vertices."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import I16_2D, I64_1D, I64_2D, U16_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import parallel_map, ranges, run_ranges
from polykiln.synth.sdf import limits
from polykiln.synth.sdf.cases import NO_LOOP, Cases, cases
from polykiln.synth.sdf.evaluating import Grid, distances
from polykiln.synth.sdf.octree import BRICK, Cubes, joined, taken, without_colors
from polykiln.synth.sdf.program import Program
from polykiln.synth.sdf.signs import SAMPLES, signed_samples

_BRICKS_PER_TASK = 256
_FACE_CENTERS = 0.5 + np.kron(np.eye(3), [[-0.5], [0.5]])


class Cells(NamedTuple):
    """By brick, and then by cell, with z running fastest."""

    places: I64_2D
    samples: I16_2D  # at the cells' corners
    cases: U16_2D  # 0 where the surface does not pass
    vertex_offsets: U16_2D  # from the brick's first vertex
    vertex_starts: I64_1D
    quad_starts: I64_1D  # a cell has a quad for each crossed edge that leaves its lowest corner
    bricks_below: I64_2D  # for each corner of a 2 by 2 by 2 block whose last is the brick itself; -1 for none


def sampled(program: Program, grid: Grid, bricks: Cubes) -> tuple[Cells, Cubes, Cubes]:
    """Of the bricks that the surface does pass through, with their tapes for the shape and those for colours."""
    _foresee_cells(program, grid, bricks)
    table, counts = cases(), []

    def sample(span: tuple[int, int]) -> tuple[Array, Cubes, Cubes, Array]:
        painted = bricks.part(*span)
        plain, numbers = without_colors(program, grid, painted)
        found = np.empty((len(numbers), BRICK**3), np.uint16)
        samples = signed_samples(program, grid, plain)
        counts.append(_classify(samples, found))
        limits.CELLS.check(sum(counts))
        _decide_faces(program, grid, plain, table, found)
        used = np.flatnonzero(found.any(axis=1))
        return found[used], taken(plain, used), taken(painted, numbers[used]), samples[used]

    parts = parallel_map(sample, ranges(len(bricks.places), _BRICKS_PER_TASK))
    found = np.concatenate([np.zeros((0, BRICK**3), np.uint16), *(part[0] for part in parts)])
    plain, painted = joined([part[1] for part in parts]), joined([part[2] for part in parts])
    samples = np.concatenate([np.zeros((0, SAMPLES**3), np.int16), *(part[3] for part in parts)])
    del parts
    starts = np.zeros((2, len(found) + 1), np.int64)
    cells = Cells(plain.places, samples, found, np.empty_like(found), starts[0], starts[1], _bricks_below(plain.places))
    _part_doubled_faces(cells, table)
    run_ranges(_number, len(found), cells, table, grain=2048)
    np.cumsum(starts, axis=1, out=starts)
    return cells, plain, painted


def _foresee_cells(program: Program, grid: Grid, bricks: Cubes) -> None:
    if len(bricks.places) * BRICK**3 > limits.CELLS.most:
        picked = limits.picks(len(bricks.places))
        plain, numbers = without_colors(program, grid, taken(bricks, picked))
        found = np.zeros((len(picked), BRICK**3), np.uint16)
        _classify(signed_samples(program, grid, plain), found[: len(numbers)])
        limits.CELLS.foresee(np.count_nonzero(found, axis=1), len(bricks.places))


def _decide_faces(program: Program, grid: Grid, bricks: Cubes, table: Cases, found: U16_2D) -> None:
    """The field at a face's centre says whether it joins its corners. That keeps both ridges and grooves unbroken."""
    flat = found.reshape(-1)
    crossed = np.flatnonzero(flat > 0)
    unsure = crossed[table.open_faces[flat[crossed]] > 0]
    rows, faces = np.nonzero(table.open_faces[flat[unsure], None] >> np.arange(6) & 1)
    brick, *cell = np.unravel_index(unsure[rows], (len(found), BRICK, BRICK, BRICK))
    points = np.ascontiguousarray((BRICK * bricks.places[brick] + _FACE_CENTERS[faces]).T + cell)
    values = distances(program, bricks.tapes, grid, np.searchsorted(brick, np.arange(len(found) + 1)), points)
    np.bitwise_or.at(flat, unsure[rows], ((values < 0) << 8 + faces).astype(np.uint16))


def _bricks_below(places: I64_2D) -> I64_2D:
    weights = 1 << np.array([40, 20, 0])
    keys = (places + 1) @ weights
    order = np.argsort(keys)
    below = np.empty((len(places), 8), np.int64)
    for corner, shift in enumerate(np.ndindex(2, 2, 2)):
        wanted = keys[order] + np.subtract(shift, 1) @ weights
        nearest = order[np.searchsorted(keys[order], wanted)]
        below[order, corner] = np.where(keys[nearest] == wanted, nearest, -1)
    return below


@inline
def cell_at(cells: Cells, brick: int, x: int, y: int, z: int) -> tuple[int, int]:
    """The brick and the cell, for coordinates from -1. Bricks agree on shared samples, so a crossed cell is there."""
    owner = cells.bricks_below[brick, 4 * (x >= 0) + 2 * (y >= 0) + (z >= 0)]
    return owner, (x % BRICK * BRICK + y % BRICK) * BRICK + z % BRICK


@inline
def coordinates_of(cell: int) -> tuple[int, int, int]:
    return cell // BRICK**2, cell // BRICK % BRICK, cell % BRICK


@kernel
def _classify(samples: I16_2D, found: U16_2D) -> int:
    crossed = 0
    for brick in range(len(found)):
        for x in range(BRICK):
            for y in range(BRICK):
                near = samples[brick, (x * SAMPLES + y) * SAMPLES :]
                row, before = found[brick, (x * BRICK + y) * BRICK :], _square_bits(near, 0)
                for z in range(BRICK):
                    after = _square_bits(near, z + 1)
                    corners = before | after << 1
                    row[z], before = (0 if corners == 255 else corners), after
                    crossed += row[z] != 0
    return crossed


@inline
def _square_bits(near: Array, z: int) -> int:
    low = int(near[z] < 0) | int(near[z + SAMPLES] < 0) << 2
    return low | int(near[z + SAMPLES**2] < 0) << 4 | int(near[z + SAMPLES**2 + SAMPLES] < 0) << 6


@kernel
def _part_doubled_faces(cells: Cells, table: Cases) -> None:
    """Two vertices that meet twice through one face would share an edge of four triangles (Wenger 2013).

    Joining that face the other way splits both of their loops, and so can double no other face.
    """
    for brick in range(len(cells.cases)):
        for cell in range(BRICK**3):
            for axis in range(3 if table.doubled_faces[cells.cases[brick, cell]] else 0):
                if table.doubled_faces[cells.cases[brick, cell]] >> 2 * axis & 1:
                    x, y, z = coordinates_of(cell)
                    owner, other = cell_at(cells, brick, x - (axis == 0), y - (axis == 1), z - (axis == 2))
                    if table.doubled_faces[cells.cases[owner, other]] >> 2 * axis + 1 & 1:
                        cells.cases[brick, cell] ^= 1 << 8 + 2 * axis
                        cells.cases[owner, other] ^= 1 << 9 + 2 * axis


@kernel
def _number(start: int, stop: int, cells: Cells, table: Cases) -> None:
    """Leaves each brick's counts in the place of the next one's starts."""
    for brick in range(start, stop):
        vertices = quads = 0
        for cell in range(BRICK**3):
            case = cells.cases[brick, cell]
            cells.vertex_offsets[brick, cell] = vertices
            vertices += table.loop_counts[case]
            for axis in range(3 if case else 0):
                quads += table.loops[case, 4 * axis] != NO_LOOP
        cells.vertex_starts[brick + 1], cells.quad_starts[brick + 1] = vertices, quads
