"""The binary container of FBX 7.4: a tree of named records, each with a few typed values."""

import struct
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polykiln.core.errors import PolykilnError

VERSION = 7400
# Autodesk's library checks that the time, the file's id and the footer's id agree. These three do.
CREATION_TIME = "1970-01-01 10:00:00:000"
FILE_ID = bytes.fromhex("28b32aebb624ccc2bfc8b02aa92bfcf1")
_FOOTER_ID = bytes.fromhex("fabcab09d0c8d466b176fb831cf7267e")
_SIGNATURE = b"Kaydara FBX Binary  \0\x1a\0"
_LAST_BYTES = bytes.fromhex("f85a8c6adef5d97eece90ce3758f290b")

_HEADER = struct.Struct("<IIIB")
_END_OF_LIST = bytes(_HEADER.size)
# Importers look for a list in these, even an empty one.
_ALWAYS_LISTS = ("AnimationStack", "AnimationLayer")
_SCALARS = {bool: (b"C", "?"), int: (b"I", "<i"), np.int64: (b"L", "<q"), float: (b"D", "<d")}
_ARRAY_CODES = {"float64": b"d", "float32": b"f", "int32": b"i", "int64": b"l"}
_LEAST_DEFLATED_BYTES = 128


class Record(NamedTuple):
    name: str
    value_count: int
    values: bytes
    children: tuple["Record", ...]


def record(name: str, *items: object) -> Record:
    """Records among the items become children, and the rest values. An `np.int64` is stored in 64 bits."""
    values = [_packed(item) for item in items if not isinstance(item, Record)]
    return Record(name, len(values), b"".join(values), tuple(item for item in items if isinstance(item, Record)))


def encode_records(records: Sequence[Record]) -> bytes:
    pieces = [_SIGNATURE, struct.pack("<I", VERSION)]
    end = sum(map(len, pieces))
    for each in records:
        end = _append(each, end, pieces)
    pieces += [_END_OF_LIST, _FOOTER_ID, bytes(4)]
    end += sum(map(len, pieces[-3:]))
    return b"".join([*pieces, bytes(16 - end % 16), struct.pack("<I", VERSION), bytes(120), _LAST_BYTES])


def _append(item: Record, start: int, pieces: list[bytes]) -> int:
    """Returns the offset at which it ends."""
    header, name = len(pieces), item.name.encode()
    pieces += [b"", name, item.values]
    end = start + _HEADER.size + len(name) + len(item.values)
    for child in item.children:
        end = _append(child, end, pieces)
    if item.children or not item.value_count or item.name in _ALWAYS_LISTS:
        pieces.append(_END_OF_LIST)
        end += len(_END_OF_LIST)
    pieces[header] = _HEADER.pack(_checked(end), item.value_count, len(item.values), len(name))
    return end


def _packed(value: object) -> bytes:
    if isinstance(value, np.ndarray):
        data = value.tobytes()
        is_deflated = _checked(len(data)) >= _LEAST_DEFLATED_BYTES
        data = zlib.compress(data, 1) if is_deflated else data
        return _ARRAY_CODES[value.dtype.name] + struct.pack("<III", value.size, is_deflated, len(data)) + data
    if isinstance(value, str | bytes):
        code, data = (b"S", value.encode(errors="replace")) if isinstance(value, str) else (b"R", value)
        return code + struct.pack("<I", len(data)) + data
    code, layout = _SCALARS[type(value)]
    return code + struct.pack(layout, value)


def _checked(size: int) -> int:
    if size >= 2**32:
        raise PolykilnError("it is too large for an FBX, which holds 4 GiB. Reduce it, or write a PLY.")
    return size
