"""The checksummed pieces that a file consists of, and arrays and images as such pieces."""

import math
import threading
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO, Protocol

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.core.parallel import parallel_map
from polykiln.formats.stream.layout import HEADER_BYTES, deflated, inflated
from polykiln.formats.stream.looks import Json, of_type

Extent = tuple[int, int, int]  # an offset, a size and a checksum
MOST_PIECE_BYTES = 1 << 31
_CHANNELS = (), (1,), (2,), (3,), (4,)
_TYPES = ("|b1", "|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<u8", "<i8", "<f2", "<f4", "<f8")


class Source(Protocol):
    def checked(self, offset: int, size: int, checksum: int) -> bytes: ...


class Appender:
    """Adds pieces to a file, and reads them back from any thread."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._using = file, threading.Lock()
        self.size = file.write(bytes(HEADER_BYTES))

    def add(self, data: bytes) -> Extent:
        with self._using:
            offset = self._file.seek(self.size)
            self.size += self._file.write(data)
        return offset, len(data), zlib.crc32(data)

    def checked(self, offset: int, size: int, checksum: int) -> bytes:
        with self._using:
            self._file.seek(offset)
            data = self._file.read(size)
        if zlib.crc32(data) != checksum:
            raise PolykilnError("its checksum is wrong")
        return data

    def add_array(self, values: Array) -> Json:
        return self.add_arrays([values])[0]

    def add_arrays(self, arrays: Iterable[Array]) -> list[Json]:
        packed = parallel_map(lambda values: _packed(values, zlib.Z_DEFAULT_STRATEGY), arrays)
        return [self._add_packed(*each) for each in packed]

    def add_images(self, images: Sequence[Image]) -> list[Json]:
        return [
            {"name": image.name}
            | ({"rises": self._add_packed(*rises)} if rises else {"file": list(self.add(image.encoded or b""))})
            for image, rises in zip(images, parallel_map(_packed_rises, images), strict=True)
        ]

    def _add_packed(self, described: Json, data: bytes) -> Json:
        return described | {"extent": list(self.add(data))}


def _packed(values: Array, strategy: int) -> tuple[Json, bytes]:
    values = np.asarray(values, values.dtype.newbyteorder("<"))
    if values.dtype.str not in _TYPES:
        raise TypeError(f"a terrain holds no array of {values.dtype}")
    if values.nbytes > MOST_PIECE_BYTES:
        raise PolykilnError("an image, a plant or a cave takes more than 2 GiB. Make it smaller.")
    return {"type": values.dtype.str, "shape": list(values.shape)}, deflated([values.tobytes()], strategy)


def _packed_rises(image: Image) -> tuple[Json, bytes] | None:
    if image.pixels is None:
        return None
    return _packed(np.diff(image.pixels, axis=0, prepend=image.pixels.dtype.type(0)), zlib.Z_RLE)


class Taker:
    """Whatever does not fit raises `ValueError`, `TypeError` or `LookupError`, and damage `PolykilnError`."""

    def __init__(self, source: Source, end: int) -> None:
        self._source, self.end = source, end

    def bytes_at(self, extent: Any) -> bytes:
        offset, size, checksum = (whole(each, 0, 1 << 62) for each in extent)
        if offset + size > self.end:
            raise ValueError
        return self._source.checked(offset, size, checksum)

    def array(self, described: Json, kind: str | None = None, shape: tuple[int | None, ...] | None = None) -> Array:
        """None stands for any type, any shape, or any length along an axis."""
        found = [whole(length, 0, MOST_PIECE_BYTES) for length in described["shape"]]
        if described["type"] not in ([kind] if kind else _TYPES) or len(found) > 8:
            raise ValueError
        if shape and any(wanted not in (None, length) for wanted, length in zip(shape, found, strict=True)):
            raise ValueError
        size = whole(math.prod(found) * np.dtype(described["type"]).itemsize, 0, MOST_PIECE_BYTES)
        data = bytearray(inflated(self.bytes_at(described["extent"]), size))
        return np.frombuffer(data, described["type"]).reshape(found)

    def finite(self, described: Json, kind: str, *shape: int | None) -> Array:
        values = self.array(described, kind, shape)
        if not np.isfinite(values).all():
            raise ValueError
        return values

    def image(self, described: Json) -> Image:
        name = of_type(described["name"], str)
        if "file" in described:
            return Image(name, self.bytes_at(described["file"]))
        pixels = self.array(described["rises"])
        if pixels.dtype.str not in ("|u1", "<u2") or not pixels.size or pixels.shape[2:] not in _CHANNELS:
            raise ValueError
        whole(pixels.ndim, 2, 3)
        return Image(name, pixels=np.cumsum(pixels, axis=0, out=pixels))


def whole(value: Any, least: int, most: int) -> int:
    if not least <= of_type(value, int) <= most:
        raise ValueError
    return int(value)


def number(value: Any, least: float = -1e12, most: float = 1e12) -> float:
    if not least <= of_type(value, int, float) <= most:
        raise ValueError
    return float(value)
