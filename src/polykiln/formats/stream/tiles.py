"""The tiles of an image: their order, and each as bytes, without loss."""

import zlib
from collections.abc import Iterator

import numpy as np

from polykiln.core.arrays import U8_3D
from polykiln.core.errors import PolykilnError
from polykiln.core.kernels import kernel
from polykiln.core.material import TILE_BORDER, TILE_SIDE
from polykiln.formats.stream.layout import deflated, inflated

STORED_SIDE = TILE_SIDE + 2 * TILE_BORDER
MOST_SIDE = 1 << 14
_PLANES = (4, STORED_SIDE, STORED_SIDE)


def tile_places(side: int) -> Iterator[tuple[int, int, int]]:
    """The mip, column and row of each tile, in the file's order."""
    across = side // TILE_SIDE
    for mip in range(across.bit_length()):
        for row, column in np.ndindex(across >> mip, across >> mip):
            yield mip, column, row


def tile_count(side: int) -> int:
    return (4 * (side // TILE_SIDE) ** 2 - 1) // 3


def tile_number(side: int, mip: int, column: int, row: int) -> int:
    across = side // TILE_SIDE >> mip
    if not (0 <= column < across and 0 <= row < across):
        raise IndexError(f"mip {mip} of an image of {side} texels has no tile at {column}, {row}")
    return tile_count(side) - tile_count(side >> mip) + row * across + column


def encode_tile(texels: U8_3D) -> bytes:
    """Each plane holds what a texel differs by from the one above."""
    planes = texels.transpose(2, 0, 1).reshape(_PLANES)
    return deflated(np.diff(planes, axis=1, prepend=np.uint8(0)), zlib.Z_RLE)


def decode_tile(encoded: bytes) -> U8_3D:
    texels = np.empty((STORED_SIDE, STORED_SIDE, 4), np.uint8)
    data = inflated(encoded, texels.size)
    if len(data) != texels.size:
        raise PolykilnError("it is not of the size that it should be")
    _add_up(np.frombuffer(data, np.uint8).reshape(_PLANES), texels)
    return texels


@kernel
def _add_up(planes: U8_3D, texels: U8_3D) -> None:
    for row in range(STORED_SIDE):
        for column in range(STORED_SIDE):
            for channel in range(4):
                above = texels[row - 1, column, channel] if row else np.uint8(0)
                texels[row, column, channel] = above + planes[channel, row, column]
