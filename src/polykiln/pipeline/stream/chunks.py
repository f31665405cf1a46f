"""A source as chunks on disk, snapped to the one grid, in metres from the stream's origin."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.cluster.vertices import Columns, vertex_rows
from polykiln.core.arrays import F32_2D, F32_3D, F64_1D, F64_2D, Array
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import ranges
from polykiln.formats.stream import grid_step
from polykiln.formats.values import FAR_DIAGONALS
from polykiln.geometry.grouping import group_by_key
from polykiln.pipeline.assemble import Placement
from polykiln.pipeline.stream.attributes import columns_for
from polykiln.pipeline.stream.cells import Cells, Rim, owners_of, sample_stride
from polykiln.pipeline.stream.queueing import few_at_a_time
from polykiln.pipeline.stream.spill import Spill
from polykiln.pipeline.transforms import bounds_of

BLOCK_TRIANGLES = 1 << 18


@dataclass(frozen=True, eq=False)
class Grid:
    scale: float  # from the points that it snaps, as is the offset
    offset: F64_1D
    origin: F64_1D
    step: float
    box: F32_2D

    @classmethod
    def fitting(cls, output_from_points: F64_2D, box: F64_2D, sample: F32_3D) -> "Grid":
        """The matrix only scales and moves. `box` and the triangles of `sample` are before it."""
        scale, offset = float(output_from_points[0, 0]), output_from_points[:3, 3]
        placed = box * scale + offset
        is_far = np.abs(placed).max() > FAR_DIAGONALS * math.dist(*placed)
        origin = placed.mean(axis=0) if is_far else np.zeros(3)
        edges = np.linalg.norm(sample.astype(np.float64) - np.roll(sample, 1, axis=1), axis=2)
        grid = cls(scale, offset - origin, origin, grid_step(placed - origin, scale * float(edges.mean())), box)
        return replace(grid, box=grid.snapped(box))

    def snapped(self, points: Array) -> Array:
        steps = np.rint((points.astype(np.float64) * self.scale + self.offset) / self.step)
        snapped: Array = (steps * self.step + 0.0).astype(np.float32)
        return snapped


@dataclass(frozen=True, eq=False)
class Chunks:
    """Each is in the spill under `chunk_name`, as pairs of vertex rows and triangles."""

    count: int
    triangles: int  # of the source
    rim: Rim
    grid: Grid
    columns: Columns


def chunk_name(chunk: int) -> str:
    return f"chunk-{chunk}"


def chunks_of_mesh(mesh: Mesh, materials: Sequence[Material], placement: Placement, spill: Spill) -> Chunks:
    """The mesh is clean, and in the working frame."""
    count, columns = len(mesh.faces), columns_for(mesh, materials)
    sample = mesh.positions[mesh.faces[:: sample_stride(count)]]
    grid = Grid.fitting(placement.output_from_working, bounds_of(mesh, np.eye(4)), sample)
    positions = np.empty_like(mesh.positions)
    for span in ranges(len(positions), BLOCK_TRIANGLES):
        positions[slice(*span)] = grid.snapped(mesh.positions[slice(*span)])
    mesh, cells = replace(mesh, positions=positions), Cells.around(grid.snapped(sample[:, 0]), count)

    vertex_cells, owners, straddling = cells.of(positions), np.empty(count, np.int32), []
    for span in ranges(count, BLOCK_TRIANGLES):
        faces = mesh.faces[slice(*span)]
        owners[slice(*span)], straddles = owners_of(vertex_cells.take(faces))
        straddling.append(positions[faces[straddles]])
    starts, order = group_by_key(owners, len(cells.axes))

    def set_down(chunk: int) -> None:
        if len(faces := order[starts[chunk] : starts[chunk + 1]]):
            spill.add(chunk_name(chunk), *vertex_rows(mesh.take_faces(faces), columns.names))

    list(few_at_a_time(set_down, range(len(cells.axes))))
    return Chunks(len(cells.axes), count, Rim.of(np.concatenate(straddling), cells), grid, columns)
