"""Which faces lie on which texels, and which of those share them on purpose."""

from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import BOOL_1D, Array
from polykiln.inspection.doctor.sheets import Sheet, bounds_by_group

_MOST_CELLS, _LEAST_CELLS, _CELLS_PER_FACE = 400_000, 20_000, 200
# Off the cells' centres, where the edges of tidy layouts would count for both of their faces.
_PROBE = np.array([0.5137, 0.4729])
# Of the larger island. Copies that were cut into triangles differently still share this much.
_STACKED_SHARE = 0.9
# Where more of the layout than this is contested, the image is a trim sheet, a palette or a plain material.
_MOST_CONTESTED, _MOST_FILLED = 0.6, 0.98
# A rectangle fills this much of its box. A strip is this many times as long as wide, and a piece of it this wide.
_RECTANGLE_FILL, _STRIP_LENGTH, _STRIP_WIDTH_SHARE = 0.9, 4.0, 0.6


@dataclass(frozen=True)
class Coverage:
    """A sample for each face on each cell of a grid over the image. Deliberate copies have none."""

    side: int
    cells: Array
    rows: Array  # of the sheet
    contested: BOOL_1D  # per sample: another lies on its cell
    kept: BOOL_1D  # per row of the sheet: not a deliberate copy

    @property
    def is_atlas(self) -> bool:
        """Whether each place on the surface is meant to have texels of its own."""
        is_filled = np.count_nonzero(np.bincount(self.cells)) > _MOST_FILLED * self.side**2
        is_reused = is_filled and self.contested.any()
        return bool(len(self.cells) and self.contested.mean() <= _MOST_CONTESTED and not is_reused)

    def uvs(self, cells: Array) -> Array:
        uvs: Array = (np.column_stack([cells % self.side, cells // self.side]) + _PROBE) / self.side
        return uvs


def cover(sheet: Sheet) -> Coverage:
    rows = np.flatnonzero(sheet.originals & (np.ptp(sheet.uvs, axis=1).max(axis=1) <= 1.05))
    budget = np.clip(_CELLS_PER_FACE * len(rows), _LEAST_CELLS, _MOST_CELLS)
    side = max(int(np.sqrt(budget / max(sheet.uv_areas[rows].sum(), 0.5))), 1)
    faces, cells = _rasterize(sheet.home_uvs[rows] * side - _PROBE, side)
    rows = rows[faces]
    copies = _stacked_copies(sheet, rows, cells)
    rows, cells = rows[~copies[rows]], cells[~copies[rows]]
    return Coverage(side, cells, rows, np.bincount(cells)[cells] > 1, sheet.originals & ~copies)


def _rasterize(corners: Array, side: int) -> tuple[Array, Array]:
    """The face and the cell at each whole point inside a face."""
    faces, y = _runs(np.ceil(corners[..., 1].min(axis=1)), np.ceil(corners[..., 1].max(axis=1)))
    start = corners[faces]
    end = np.roll(start, -1, axis=1)
    crosses = (start[..., 1] <= y[:, None]) != (end[..., 1] <= y[:, None])
    rise = np.where(crosses, end[..., 1] - start[..., 1], 1)
    x = start[..., 0] + (y[:, None] - start[..., 1]) * (end[..., 0] - start[..., 0]) / rise
    left, right = x.min(axis=1, where=crosses, initial=1e9), x.max(axis=1, where=crosses, initial=-1e9)
    lines, column = _runs(np.ceil(left), np.ceil(right))
    return faces[lines], y[lines] % side * side + column % side


def _runs(starts: Array, stops: Array) -> tuple[Array, Array]:
    """Every whole number of every range, with the range that it is from."""
    counts = (stops - starts).clip(min=0).astype(np.int64)
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (starts.astype(np.int64) - np.cumsum(counts) + counts)[owners]


def _stacked_copies(sheet: Sheet, rows: Array, cells: Array) -> BOOL_1D:
    """Per row: whether its piece coincides with an earlier one, or reuses a stretch of a strip or a crop of a picture.

    A piece is the faces of an island that wind alike, so an island that is folded along a mirror line is two.
    """
    from scipy.sparse import csr_array

    pieces = 2 * sheet.islands + (sheet.signed_uv_areas < 0)
    count = int(pieces.max()) + 1
    # Each piece is compared with the first two on each of its cells, which keeps deep stacks linear.
    order = np.lexsort((pieces[rows], cells))
    cells, owners = cells[order], pieces[rows[order]]
    depths = np.arange(len(cells)) - np.searchsorted(cells, cells)
    above = np.concatenate([np.flatnonzero(depths > depth) for depth in (0, 1)])
    below = above - depths[above] + (np.arange(len(above)) >= np.count_nonzero(depths))
    shared = csr_array((np.ones(len(above)), (owners[above], owners[below])), shape=(count, count)).tocoo()
    sizes = np.bincount(owners, minlength=count)
    first, second = np.r_[shared.row, shared.col], np.r_[shared.col, shared.row]
    is_inside = (first != second) & (np.tile(shared.data, 2) >= _STACKED_SHARE * sizes[first])
    guests, hosts = first[is_inside], second[is_inside]
    extents = np.ptp(bounds_by_group(pieces, sheet.home_uvs), axis=0)
    coincides = sizes[guests] >= _STACKED_SHARE * sizes[hosts]
    is_stretch = extents[hosts].max(axis=1) > _STRIP_LENGTH * extents[hosts].min(axis=1)
    is_stretch &= (extents[guests] > _STRIP_WIDTH_SHARE * extents[hosts]).any(axis=1)
    is_crop = np.bincount(pieces, sheet.uv_areas)[guests] > _RECTANGLE_FILL * extents[guests].prod(axis=1)
    is_crop &= bool(sheet.color and not sheet.normal)
    return np.isin(pieces, guests[np.where(coincides, guests > hosts, is_stretch | is_crop)])
