"""The arrays of a `Cave`: their layout, their checks, and what is worked out from them once.

Each block has its triangles in patches. A patch is drawn if its block is, and if the block's `finer` mask has certain
values at certain bits. So the cells along a block's faces are there once as plain cubes and once as transition cells.
"""

import weakref
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, F64_2D, I32_1D, I32_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import Cave, Grid
from polykiln.geometry.terrain.caves import blocks as octree

VERSION = 1
# The sky's share far from any mouth, at which the walls' form still shows.
DARKEST = 0.16
# A triangle with this for its third corner stands for an edge of the volume's open border.
BORDER = -1
# The columns of a patch. Its triangles start where those of the one before it end.
PATCH_BLOCK, PATCH_BITS, PATCH_VALUES, PATCH_END = range(4)
# As the kernels and the GPU take a vertex: in five words.
ROW = np.dtype([("point", "<i4", 2), ("height", "<f4"), ("normal", "i1", 4), ("shares", "u1", 4)])
ROW_WORDS = ROW.itemsize // 4

# Each array's type and shape. A word stands for a length that several share.
_LAYOUT: dict[str, tuple[type, tuple[str | int, ...]]] = {
    "version": (np.int32, (1,)),
    "frame": (np.float64, (2, 3)),  # in metres: the first block's first corner, and the sides of a voxel of level 0
    "hollows": (np.float64, (2, 3)),  # the box round them
    "mouth": (np.float64, (1,)),  # how wide the largest part is that shows from outside
    "blocks": (np.int32, ("blocks", 4)),
    "errors": (np.float32, ("blocks",)),  # in metres, against the finest mesh
    "is_dark": (np.bool_, ("blocks",)),  # whether next to no daylight reaches it
    "patches": (np.int32, ("patches", 4)),
    "triangles": (np.int32, ("triangles", 3)),
    "points": (np.int32, ("vertices", 2)),
    "heights": (np.float32, ("vertices",)),
    "normals": (np.int8, ("vertices", 3)),
    "shares": (np.uint8, ("vertices", 2)),  # the square root of the sky's, and the wall's
    "rim_normals": (np.int8, ("rim", 3)),
    "sample_heights": (np.float32, ("samples",)),  # of the map's samples along the rim
    "sample_normals": (np.int8, ("samples", 3)),
}


class Tree(NamedTuple):
    blocks: I32_2D
    errors: F32_1D
    is_dark: BOOL_1D
    frame: F64_2D
    hollows: F64_2D
    parents: I32_1D
    can_split: BOOL_1D
    # These two have rows only for the blocks above level 0.
    neighbours: I32_2D
    split_first: I32_2D
    patch_starts: I32_1D  # for each block, and one more
    patches: I32_2D


class Volume(NamedTuple):
    tree: Tree
    triangles: I32_2D
    vertices: I32_2D  # as `ROW`s
    rims: Mapping[int, I32_2D]  # likewise, by their bits
    mouth: float


_VOLUMES: weakref.WeakKeyDictionary[Cave, Volume] = weakref.WeakKeyDictionary()


def volume_of(cave: Cave, grid: Grid) -> Volume:
    """Raises `PolykilnError` if the cave is damaged."""
    if cave not in _VOLUMES:
        _VOLUMES[cave] = _volume(cave, grid)
    return _VOLUMES[cave]


def rim_points(cave_window: tuple[int, int, int, int], grid: Grid, rim_bits: int) -> Array:
    """In the order of `Cave.rim_heights`."""
    row, column, rows, columns = cave_window
    across, down = ((count - 1) << grid.cell_bits >> rim_bits for count in (columns, rows))
    moves = np.repeat([[1, 0], [0, 1], [-1, 0], [0, -1]], [across, down, across, down], axis=0)
    return np.asarray((moves.cumsum(axis=0) - moves << rim_bits) + (np.array([column, row]) << grid.cell_bits))


def tree_of(arrays: Mapping[str, Array]) -> Tree:
    blocks, patches = arrays["blocks"], arrays["patches"]
    parents, coarse = octree.numbers_of(octree.parents_of(blocks), blocks), blocks[blocks[:, 0] > 0]
    return Tree(
        blocks,
        arrays["errors"],
        arrays["is_dark"],
        arrays["frame"],
        arrays["hollows"],
        parents,
        np.isin(np.arange(len(blocks)), parents),
        octree.numbers_of(octree.neighbours_of(coarse), blocks),
        octree.numbers_of(octree.split_first(coarse), blocks),
        np.searchsorted(patches[:, PATCH_BLOCK], np.arange(len(blocks) + 1)).astype(np.int32),
        patches,
    )


def damaged(cause: str) -> PolykilnError:
    return PolykilnError(f"one of its caves is damaged: {cause}. Compile the terrain again.")


def _volume(cave: Cave, grid: Grid) -> Volume:
    arrays = _laid_out(cave, grid)
    _check_numbers(arrays, cave, grid)
    rims = {
        bits: _rows(rim_points(cave.window, grid, bits), heights, normals, np.array([255, 0]))
        for bits, heights, normals in (
            (grid.cell_bits, arrays["sample_heights"], arrays["sample_normals"]),
            (cave.rim_bits, cave.rim_heights, arrays["rim_normals"]),
        )
    }
    vertices = _rows(arrays["points"], arrays["heights"], arrays["normals"], arrays["shares"])
    return Volume(tree_of(arrays), arrays["triangles"], vertices, rims, float(arrays["mouth"][0]))


def _rows(points: Array, heights: Array, normals: Array, shares: Array) -> I32_2D:
    rows = np.zeros(len(points), ROW)
    rows["point"], rows["height"], rows["normal"][:, :3], rows["shares"][:, :2] = points, heights, normals, shares
    return rows.view(np.int32).reshape(-1, ROW_WORDS)


def _laid_out(cave: Cave, grid: Grid) -> dict[str, Array]:
    row, column, rows, columns = cave.window
    if not (0 <= row < row + rows - 1 < grid.rows and 0 <= column < column + columns - 1 < grid.columns):
        raise damaged("it does not lie on the map")
    corners = np.array([row, column, row + rows - 1, column + columns - 1]) << grid.cell_bits
    if not 0 <= cave.rim_bits <= 30 or (corners % (1 << cave.rim_bits)).any():
        raise damaged("its rim misses its corners")
    if (version := cave.arrays.get("version")) is not None and version.dtype == np.int32 and (version > VERSION).any():
        raise PolykilnError("a later version of polykiln made its caves. Upgrade polykiln.")
    samples = 2 * (rows + columns - 2)
    lengths: dict[str | int, int] = {"samples": samples, "rim": samples << grid.cell_bits >> cave.rim_bits}
    arrays = {**cave.arrays, "rim_heights": cave.rim_heights}
    for name, (dtype, shape) in {**_LAYOUT, "rim_heights": (np.float32, ("rim",))}.items():
        if name not in arrays or arrays[name].dtype != dtype or arrays[name].ndim != len(shape):
            raise damaged(f"its {name} are missing, or of the wrong type")
        for wanted, found in zip(shape, arrays[name].shape, strict=True):
            if found != (lengths.setdefault(wanted, found) if isinstance(wanted, str) else wanted) or not found:
                raise damaged(f"its {name} are of the wrong size")
        if not np.isfinite(arrays[name]).all():
            raise damaged(f"its {name} are not all numbers")
    return {name: np.ascontiguousarray(each) for name, each in arrays.items()}


def _check_numbers(arrays: Mapping[str, Array], cave: Cave, grid: Grid) -> None:
    """The kernels check no bounds."""
    blocks, patches, triangles, points = (arrays[name] for name in ("blocks", "patches", "triangles", "points"))
    limits = [octree.MOST_LEVELS, *[(1 << octree.PLACE_BITS) - 2] * 3]
    if blocks.min() < 0 or (blocks >= limits).any() or (np.diff(octree.keys_of(blocks)) <= 0).any():
        raise damaged("its blocks are out of order")
    for column, last in ((PATCH_BLOCK, len(blocks) - 1), (PATCH_END, len(triangles))):
        if (np.diff(np.r_[0, patches[:, column], last].astype(np.int64)) < 0).any():
            raise damaged("its patches are out of order")
    if triangles[:, :2].min() < 0 or triangles[:, 2].min() < BORDER or triangles.max() >= len(points):
        raise damaged("its triangles name vertices that it lacks")
    rim = rim_points(cave.window, grid, grid.cell_bits)
    if (points <= rim.min(axis=0)).any() or (points >= rim.max(axis=0)).any():
        raise damaged("it reaches beyond its rim")
