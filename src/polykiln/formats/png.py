"""PNG encoding on all cores: strips are filtered and deflated apart, and joined into one zlib stream."""

import struct
import zlib

import numpy as np

from polykiln.core.arrays import U8_2D, Array
from polykiln.core.kernels import kernel
from polykiln.core.parallel import parallel_map, ranges

SIGNATURE = b"\x89PNG\r\n\x1a\n"
STRIP_BYTES = 1 << 19
_COLOR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels
_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_PAETH_FILTER = 4
_ADLER_MODULUS = 65_521
_ZLIB_HEADER = b"\x78\x01"
_LAST_DEFLATE_BLOCK = b"\x03\x00"


def encode_png(pixels: Array) -> bytes:
    """From (height, width) or (height, width, 1 to 4) pixels of uint8 or uint16. It states no colour space."""
    height, width, channels = np.atleast_3d(pixels).shape
    if pixels.dtype not in (np.uint8, np.uint16) or channels not in _COLOR_TYPES or pixels.size == 0:
        raise ValueError(f"a PNG cannot hold {pixels.dtype}{pixels.shape}")
    pixel_bytes = channels * pixels.itemsize
    row_bytes = width * pixel_bytes

    def encode_strip(span: tuple[int, int]) -> tuple[bytes, int, int]:
        start, stop = span
        # Zeros above and to the left spare the filter any special case.
        padded = np.zeros((stop - start + 1, pixel_bytes + row_bytes), np.uint8)
        rows = np.ascontiguousarray(pixels[max(start - 1, 0) : stop], pixels.dtype.newbyteorder(">"))
        padded[-len(rows) :, pixel_bytes:] = rows.reshape(len(rows), -1).view(np.uint8)
        filtered = np.empty((stop - start, 1 + row_bytes), np.uint8)
        _filter(padded, pixel_bytes, filtered)
        # After filtering, runs are nearly all that a search for matches would find.
        deflater = zlib.compressobj(1, wbits=-15, memLevel=9, strategy=zlib.Z_RLE)
        deflated = deflater.compress(filtered.data) + deflater.flush(zlib.Z_SYNC_FLUSH)
        return (
            _chunk(b"IDAT", deflated if start else _ZLIB_HEADER + deflated),
            zlib.adler32(filtered.data),
            filtered.size,
        )

    strips = parallel_map(encode_strip, ranges(height, max(STRIP_BYTES // row_bytes, 1)))
    low, high = 1, 0
    for _, checksum, size in strips:
        high = (high + (checksum >> 16) + size * (low - 1)) % _ADLER_MODULUS
        low = (low + (checksum & 0xFFFF) - 1) % _ADLER_MODULUS
    header = struct.pack(">IIBBBBB", width, height, 8 * pixels.itemsize, _COLOR_TYPES[channels], 0, 0, 0)
    ending = _chunk(b"IDAT", _LAST_DEFLATE_BLOCK + struct.pack(">HH", high, low)) + _chunk(b"IEND", b"")
    return b"".join([SIGNATURE, _chunk(b"IHDR", header), *(strip[0] for strip in strips), ending])


def pixels_alone(png: bytes) -> bytes | None:
    """The file without its colour profiles, which glTF forbids, or other notes. None if it is cut short or damaged."""
    kept: list[bytes | memoryview] = [SIGNATURE]
    at, data = len(SIGNATURE), memoryview(png)
    while (end := at + 12 + int.from_bytes(png[at : at + 4])) <= len(png):
        kind = png[at + 4 : at + 8]
        if kind in _PIXEL_CHUNKS:
            if zlib.crc32(data[at + 4 : end - 4]) != int.from_bytes(png[end - 4 : end]):
                return None
            kept.append(data[at:end])
        if kind == b"IEND":
            return b"".join(kept)
        at = end
    return None


def _chunk(kind: bytes, body: bytes) -> bytes:
    return b"".join([len(body).to_bytes(4), kind, body, zlib.crc32(body, zlib.crc32(kind)).to_bytes(4)])


@kernel
def _filter(padded: U8_2D, pixel_bytes: int, filtered: U8_2D) -> None:
    for row in range(len(filtered)):
        filtered[row, 0] = _PAETH_FILTER
        # Views that all start at zero let the loop run on vectors.
        corners, lefts, target = padded[row], padded[row + 1], filtered[row, 1:]
        aboves, values = corners[pixel_bytes:], lefts[pixel_bytes:]
        for at in range(len(target)):
            left, above, corner = np.int16(lefts[at]), np.int16(aboves[at]), np.int16(corners[at])
            off_left, off_above = abs(np.int16(above - corner)), abs(np.int16(left - corner))
            off_corner = abs(np.int16(left + above - corner - corner))
            guess = above if off_above <= off_corner else corner
            target[at] = values[at] - (left if (off_left <= off_above) & (off_left <= off_corner) else guess)
