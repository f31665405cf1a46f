"""Fills the space between charts with the nearest chart's values, for mips and for levels that stray outside one.

Near a chart, each texel copies the nearest covered one. Farther out whole blocks do, and compress to almost nothing.
"""

from collections.abc import Sequence

import numpy as np

from polykiln.compiler.bake.texels import Window
from polykiln.core.arrays import BOOL_2D, I32_2D, U8_2D, Array
from polykiln.core.kernels import kernel
from polykiln.core.parallel import parallel_map

# Both the size of a block and the reach of the exact fill, which so covers every block that a chart touches.
_BLOCK = 8
_NONE = -1


def fill_gutters(images: Sequence[Array], covered: BOOL_2D, tiles: Sequence[Window]) -> None:
    """In place. Tiles start at multiples of the block's size."""
    size = len(covered)
    blocks = np.full((-(-size // _BLOCK),) * 2, _NONE, np.int32)
    parallel_map(lambda tile: _pick_for_blocks(covered, tile, blocks), tiles)
    if blocks.max() == _NONE:
        return
    _spread(blocks, 0, 0, _BLOCK, size)

    def fill(tile: Window) -> None:
        left, top = max(tile.left - _BLOCK, 0), max(tile.top - _BLOCK, 0)
        around = covered[top : tile.top + tile.height + _BLOCK, left : tile.left + tile.width + _BLOCK]
        rows, columns = (
            np.arange(start, start + count, dtype=np.int32)
            for start, count in zip((top, left), around.shape, strict=True)
        )
        nearest = np.where(around, rows[:, None] << 16 | columns, np.int32(_NONE))
        _spread(nearest, left, top, 1, _BLOCK)
        for image in images:
            _copy(nearest, left, top, blocks, tile, size, image.reshape(size * size, -1).view(np.uint8))

    parallel_map(fill, tiles)


def fill_unseen_colors(pixels: Array, tiles: Sequence[Window]) -> None:
    """In place. Filtering draws the colour of a clear texel into its neighbours, so it takes the nearest that shows."""
    alpha = pixels[:, :, 3].copy()
    if not alpha.all():
        fill_gutters([pixels], alpha > 0, tiles)
        pixels[:, :, 3] = alpha


@kernel
def _pick_for_blocks(covered: BOOL_2D, tile: Window, blocks: I32_2D) -> None:
    """Any covered texel of each block. Texels are named by their row and column, 16 bits each."""
    for row in range(tile.top, tile.top + tile.height):
        for column in range(tile.left, tile.left + tile.width):
            if covered[np.uint32(row), np.uint32(column)]:
                blocks[np.uint32(row) // _BLOCK, np.uint32(column) // _BLOCK] = row << 16 | column


@kernel
def _spread(nearest: I32_2D, left: int, top: int, cell_size: int, reach: int) -> None:
    """Give each empty cell the nearest texel that its neighbours know of, in one sweep each way (Danielsson 1980)."""
    height, width = nearest.shape
    for step in (1, -1):
        for row in range(height) if step > 0 else range(height - 1, -1, -1):
            y = top + row * cell_size
            for column in range(width) if step > 0 else range(width - 1, -1, -1):
                x, best = left + column * cell_size, nearest[np.uint32(row), np.uint32(column)]
                if best == y << 16 | x:
                    continue
                least = 2 * reach * reach + 1 if best == _NONE else ((best >> 16) - y) ** 2 + ((best & 0xFFFF) - x) ** 2
                for down, across in ((0, -step), (-step, -1), (-step, 0), (-step, 1)):
                    if 0 <= row + down < height and 0 <= column + across < width:
                        known = nearest[np.uint32(row + down), np.uint32(column + across)]
                        if known != _NONE and known != best:
                            distance = ((known >> 16) - y) ** 2 + ((known & 0xFFFF) - x) ** 2
                            if distance < least:
                                best, least = known, distance
                nearest[np.uint32(row), np.uint32(column)] = best


@kernel
def _copy(nearest: I32_2D, left: int, top: int, blocks: I32_2D, tile: Window, size: int, texels: U8_2D) -> None:
    for row in range(tile.top, tile.top + tile.height):
        for column in range(tile.left, tile.left + tile.width):
            source = nearest[np.uint32(row - top), np.uint32(column - left)]
            if source == row << 16 | column:
                continue
            if source == _NONE:
                source = blocks[row // _BLOCK, column // _BLOCK]
            here, there = np.uint32(row * size + column), np.uint32((source >> 16) * size + (source & 0xFFFF))
            for byte in range(min(texels.shape[1], 16)):
                texels[here, byte] = texels[there, byte]
