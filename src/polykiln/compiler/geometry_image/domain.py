"""The one connected manifold that stands for a source while it is cut and relaxed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.bake import BakeSource
from polykiln.compiler.geometry_image.cutting import Square, onto_square
from polykiln.compiler.geometry_image.handles import handle_loops, with_handles_closed
from polykiln.compiler.geometry_image.sheet import Sheet, sheet_of
from polykiln.compiler.simplify import simplify
from polykiln.core.arrays import F32_2D
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.compact import drop_unused_vertices
from polykiln.geometry.grouping import first_equal_rows
from polykiln.geometry.sampling import face_areas, face_normals, open_sides, sample_faces
from polykiln.geometry.topology import BORDER, twin_edges
from polykiln.geometry.voxels import distance_grid, wrap

# Enough to hold horns and teeth, so that all finer detail lies along the faces' normals.
_TRIANGLES = 12_000
# Of the sheet's area, and of its root. Smaller holes and handles span too few cells of a grid to be drawn.
_SMALL_HOLE, _SMALL_HANDLE = 0.002, 0.04
# With more handles than this a surface is a tangle, of which a wrap makes more sense.
_MOST_HANDLES = 200
_WRAP_CELLS, _WRAP_RADII = 128, (1.5, 6.0)
# What is farther than this from the sheet, in diagonals, is left out. Shares are of the visible area.
_NEAR, _NEGLIGIBLE_SHARE, _MOST_LEFT_OUT = 0.01, 0.005, 0.1
_SAMPLES = 8_000


@dataclass(frozen=True)
class Repairs:
    is_wrapped: bool = False
    holes_filled: int = 0
    handles_closed: int = 0
    left_out_share: float = 0.0
    lacks_room: bool = False  # the grid is too coarse for some hole or handle that is not small


def laid_on_square(source: BakeSource, cells: int) -> tuple[Square, Repairs]:
    """For a grid of so many cells a side."""
    sheet, repairs = _best_sheet(source)
    if repairs.left_out_share > _MOST_LEFT_OUT:
        raise PolykilnError(
            f"a geometry image is one connected surface, and {repairs.left_out_share:.0%} of this model lies apart "
            "from its largest piece. Build each part alone, using --without or --crop, or use --as displaced."
        )
    area = float(sheet.areas.sum())
    is_closed = not (twin_edges(source.mesh.faces, len(source.mesh.positions)) == BORDER).any()
    # A closed source's holes are where the reduction tore it.
    small = [loop for loop in sheet.borders if is_closed or sheet.spanned_area(loop) < _SMALL_HOLE * area]
    sheet = sheet.filled(small)
    genus, holes = sheet.genus, len(sheet.borders)
    while sheet.genus and (loops := [loop for size, loop in handle_loops(sheet) if size < _SMALL_HANDLE * area**0.5]):
        sheet = with_handles_closed(sheet, loops)
    sheet = sheet.refined(3 * math.sqrt(2 * area / _TRIANGLES), most_faces=_TRIANGLES * 3 // 2)
    for tried, simpler in enumerate(_ever_simpler(sheet)):
        if square := onto_square(simpler, cells):
            filled = max(holes - len(simpler.borders), 0) + (0 if is_closed else len(small))
            closed = max(genus - simpler.genus, 0)
            return square, replace(repairs, holes_filled=filled, handles_closed=closed, lacks_room=tried > 0)
    raise PolykilnError(
        "it has too many long, thin parts to lie on one square. Raise --triangles, or use --as displaced."
    )


def reduced_sheet(mesh: Mesh, triangles: int) -> Sheet:
    """With the parts joined wherever they share positions."""
    faces = first_equal_rows(mesh.positions)[mesh.faces] if np.ptp(mesh.part_ids) else mesh.faces
    bare = drop_unused_vertices(Mesh(positions=mesh.positions, faces=faces[(faces != np.roll(faces, 1, 1)).all(1)]))
    return sheet_of(simplify(bare, triangles=triangles))


def _best_sheet(source: BakeSource) -> tuple[Sheet, Repairs]:
    points, tried = _visible_points(source), list[tuple[Sheet, Repairs]]()
    for sheet, is_wrapped in _sheets(source):
        mesh = sheet.mesh()
        distances = closest_points(build_bvh(mesh.positions, mesh.faces), points).distances
        share = float(np.mean(distances > _NEAR))
        # A later sheet is rougher, so it must hold clearly more of the model.
        if not tried or share < tried[-1][1].left_out_share - _NEGLIGIBLE_SHARE:
            tried.append((sheet, Repairs(is_wrapped, left_out_share=share)))
        if tried[-1][1].left_out_share <= _NEGLIGIBLE_SHARE:
            break
    return tried[-1]


def _sheets(source: BakeSource) -> Iterator[tuple[Sheet, bool]]:
    own = reduced_sheet(source.mesh, _TRIANGLES).largest_piece()
    if own.genus + len(own.borders) <= _MOST_HANDLES:
        yield own, False
    grid = distance_grid(source.bvh, 1 / _WRAP_CELLS, max(_WRAP_RADII))
    for radius in _WRAP_RADII:
        positions, faces = wrap(grid, radius)
        wrapped = reduced_sheet(Mesh(positions=positions, faces=faces), _TRIANGLES).largest_piece()
        yield wrapped.filled(wrapped.borders), True


def _visible_points(source: BakeSource) -> F32_2D:
    positions, faces = source.mesh.positions, source.mesh.faces
    chosen, points = sample_faces(positions, faces, face_areas(positions, faces), _SAMPLES)
    is_seen = np.logical_or(*open_sides(source.rays, points, face_normals(positions, faces[chosen])))
    return points[is_seen] if is_seen.any() else points


def _ever_simpler(sheet: Sheet) -> Iterator[Sheet]:
    """Each has lost the smallest quarter of the holes and handles of the one before."""
    yield sheet
    while sheet.genus or len(sheet.borders) > 1:
        handles = handle_loops(sheet) if sheet.genus else []
        holes = sorted(((sheet.lengths[loop].sum(), loop) for loop in sheet.borders), key=lambda hole: hole[0])[:-1]
        sizes = sorted(size for size, _ in (*handles, *holes))
        largest = sizes[min((sheet.genus + len(holes)) // 4, len(sizes) - 1)]
        if loops := [loop for size, loop in handles if size <= largest]:
            sheet = with_handles_closed(sheet, loops)
        else:
            sheet = sheet.filled([loop for size, loop in holes if size <= largest])
        yield sheet
