"""A large scan from its file into chunks, a block at a time, so that its triangles are never all in memory."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_3D, F64_2D
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import ranges
from polykiln.core.warning_kinds import warning
from polykiln.formats.facets import Facets
from polykiln.formats.units import METRES, our_space_from
from polykiln.geometry.creases import crease_rule
from polykiln.geometry.grouping import group_by_key
from polykiln.geometry.rotations import rotation_from_degrees
from polykiln.geometry.topology import corners_by_vertex
from polykiln.pipeline.assemble import Placement, place
from polykiln.pipeline.flatten import Frame
from polykiln.pipeline.options import Options
from polykiln.pipeline.stream.cells import Cells, Rim, owners_of, sample_stride
from polykiln.pipeline.stream.chunks import BLOCK_TRIANGLES, Chunks, Grid
from polykiln.pipeline.stream.queueing import few_at_a_time
from polykiln.pipeline.stream.soups import Soups, soup_name
from polykiln.pipeline.stream.spill import Spill
from polykiln.pipeline.transforms import bounds_of, enclosing


class Direct(NamedTuple):
    chunks: Chunks
    placement: Placement
    warnings: tuple[str, ...]


def chunks_of_facets(facets: Facets, options: Options, spill: Spill) -> Direct | None:
    """None if its winding is wrong, which only the whole mesh can put right."""
    turn = (rotation_from_degrees(options.rotate or (0, 0, 0)) @ our_space_from(options.up or "y", 1.0))[:3, :3]
    box, sample, finite_count = _survey(facets, turn)
    scene_box = (box + turn @ facets.origin) * METRES[options.unit or "m"]
    own_frame, frame = Frame.around(box), Frame.around(scene_box)
    spanning = _spanning((scene_box - frame.center) / frame.diagonal)
    placement = place(frame, spanning, height=options.height, pivot=options.pivot)
    grid = Grid.fitting(placement.output_from_working @ own_frame.working_from_scene, box, sample)
    cells = Cells.around(grid.snapped(sample[:, 0]), facets.count)
    straddling = _deal(facets, turn, grid, cells, spill)

    spanning = _spanning(box)
    rule = crease_rule(spanning, corners_by_vertex(spanning.faces, 3), options.crease_angle)
    soups = Soups(facets, straddling, grid, cells, spill)
    if not soups.make_chunks(rule, own_frame):
        return None
    warnings = []
    if broken := facets.count - finite_count:
        faces = "1 face that has" if broken == 1 else f"{broken:,} faces that have"
        warnings.append(warning("damaged", f"Dropped {faces} a NaN or infinite vertex."))
    rim = Rim.of(grid.snapped(straddling[:, :, :3]), cells)
    return Direct(Chunks(len(cells.axes), finite_count, rim, grid, soups.columns), placement, tuple(warnings))


def _block(facets: Facets, turn: F64_2D, span: tuple[int, int]) -> F32_3D:
    """The finite triangles, turned as the options ask, but still in the file's unit."""
    soup = facets.read(*span)
    if not np.isfinite(soup).all():
        soup = np.nan_to_num(soup[np.isfinite(soup[:, :, :3]).all(axis=(1, 2))], posinf=0, neginf=0)
    if not np.array_equal(turn, np.eye(3)):
        for start in (0, 3)[: 1 + facets.has_normals]:
            # Not a matrix product, whose rounding may depend on a row's place: equal corners must stay equal.
            vectors = soup[:, :, start : start + 3]
            vectors[:] = sum(vectors[:, :, axis, None] * turn[:, axis] for axis in range(3))
    return soup + np.float32(0)


def _survey(facets: Facets, turn: F64_2D) -> tuple[F64_2D, F32_3D, int]:
    """The box, a sample of the triangles, and how many are finite."""

    def look(span: tuple[int, int]) -> tuple[F64_2D, F32_3D, int]:
        corners = np.ascontiguousarray(_block(facets, turn, span)[:, :, :3])
        faces = np.arange(3 * len(corners), dtype=np.int32).reshape(-1, 3)
        box = bounds_of(Mesh(positions=corners.reshape(-1, 3), faces=faces), np.eye(4))
        return box, corners[:: sample_stride(facets.count)].copy(), len(corners)

    boxes, samples, counts = zip(*few_at_a_time(look, ranges(facets.count, BLOCK_TRIANGLES)), strict=True)
    return enclosing(list(boxes)), np.concatenate(samples), sum(counts)


def _deal(facets: Facets, turn: F64_2D, grid: Grid, cells: Cells, spill: Spill) -> F32_3D:
    """Spill each triangle that lies in one cell, and give the others."""
    count = len(cells.axes)

    def sort(span: tuple[int, int]) -> list[F32_3D]:
        soup = _block(facets, turn, span)
        owners, straddles = owners_of(cells.of(grid.snapped(soup[:, :, :3])))
        owners[straddles] = count
        starts, order = group_by_key(owners, count + 1)
        return np.split(soup.take(order, axis=0), starts[1:-1])

    straddling = []
    for *inside, across in few_at_a_time(sort, ranges(facets.count, BLOCK_TRIANGLES)):
        straddling.append(across.copy())
        for cell, soup in enumerate(inside):
            if len(soup):
                spill.add(soup_name(cell), soup)
    return np.concatenate(straddling)


def _spanning(box: F64_2D) -> Mesh:
    """A stand-in for whatever needs only the model's bounds."""
    corners = np.array([box[0], box[1], (box[0] + box[1]) / 2], np.float32)
    return Mesh(positions=corners, faces=np.array([[0, 1, 2]], np.int32))
