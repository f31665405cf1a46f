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
    """Red and blue follow green in a picture, but not in a normal map, so each tile takes what suits it."""
    planes = texels.transpose(2, 0, 1).reshape(_PLANES)
    for axis in (1, 2):
        planes = np.diff(planes, axis=axis, prepend=np.uint8(0))
    less_green = planes[::2] - planes[1]
    follows_green = bool(_size_of(less_green) < _size_of(planes[::2]))
    if follows_green:
        planes[::2] = less_green
    return deflated([bytes([follows_green]), *planes], zlib.Z_RLE)


def _size_of(differences: U8_3D) -> int:
    return int(np.minimum(differences, -differences).sum())


def decode_tile(encoded: bytes) -> U8_3D:
    texels = np.empty((STORED_SIDE, STORED_SIDE, 4), np.uint8)
    data = inflated(encoded, 1 + texels.size)
    if len(data) != 1 + texels.size:
        raise PolykilnError("it is not of the size that it should be")
    _add_up(np.frombuffer(data, np.uint8)[1:].reshape(_PLANES), data[0] != 0, texels)
    return texels


@kernel
def _add_up(planes: U8_3D, follows_green: bool, texels: U8_3D) -> None:
    for row in range(STORED_SIDE):
        for channel in range(4):
            total, greens = 0, follows_green and channel % 2 == 0
            for column in range(STORED_SIDE):
                total += planes[channel, row, column] + greens * planes[1, row, column]
                texels[row, column, channel] = total + (texels[row - 1, column, channel] if row else 0)
