"""What the writer and the reader agree on."""

import struct
import zlib
from collections.abc import Iterable

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError

SUFFIX = ".pkstream"
# As in PNG, a transfer that takes the file for text spoils these.
MAGIC = b"\x89PKS\r\n\x1a\n"
VERSION = 1
# The magic, the version, the table's checksum, offset, stored size and full size. Its own checksum follows.
HEADER = struct.Struct("<8sIIQQQ")
CHECKSUM = struct.Struct("<I")
HEADER_BYTES = HEADER.size + CHECKSUM.size
# Where a page or a tile is.
EXTENT = np.dtype([("offset", "<u8"), ("size", "<u4"), ("checksum", "<u4")])
# Vertices, triangles, clusters, the grid step's exponent, and a bit for each attribute.
PAGE_HEAD = struct.Struct("<HHBbB")
ATTRIBUTES = ("uvs", "colors", "tangents")
UV_STEP = 2.0**-16
# The corners of the octahedron. A direction strays by 0.12 degrees at most.
DIRECTION_STEPS = 1023
_RAW_DEFLATE = -zlib.MAX_WBITS


def spoilt(cause: str) -> PolykilnError:
    return PolykilnError(f"{cause}. Copy it again, or build it again.")


def deflated(sections: Iterable[bytes | Array], strategy: int = zlib.Z_DEFAULT_STRATEGY) -> bytes:
    """One stream, in which each section has Huffman codes of its own."""
    packer = zlib.compressobj(6, zlib.DEFLATED, _RAW_DEFLATE, 9, strategy)
    blocks = [packer.compress(bytes(section)) + packer.flush(zlib.Z_BLOCK) for section in sections]
    return b"".join(blocks) + packer.flush()


def inflated(data: bytes, most: int) -> bytes:
    unpacker = zlib.decompressobj(_RAW_DEFLATE)
    try:
        full = unpacker.decompress(data, most + 1)
    except zlib.error:
        raise PolykilnError("it cannot be decompressed") from None
    if len(full) > most or not unpacker.eof or unpacker.unused_data:
        raise PolykilnError("it is not of the size that it should be")
    return full
