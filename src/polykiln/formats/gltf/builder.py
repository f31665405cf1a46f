"""A GLB under construction: its JSON and its one buffer."""

import json
import math
import struct
from typing import Literal

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.formats.gltf.vocabulary import COMPONENT_TYPES, INDEX_BUFFER, VERTEX_BUFFER, WIDTHS, Json

COMPONENT_CODES = {dtype: code for code, dtype in COMPONENT_TYPES.items()}
_TYPE_NAMES = {width: name for name, width in WIDTHS.items()}
_MESHOPT = "EXT_meshopt_compression"
_Mode = Literal["ATTRIBUTES", "TRIANGLES", "INDICES"]


class Builder:
    def __init__(self, *, meshopt: bool = False) -> None:
        self.json: Json = {"asset": {"version": "2.0", "generator": "polykiln"}}
        self.byte_count = 0
        self.decoded_count = 0  # of the accessors' bytes, as a GPU holds them
        self._meshopt = meshopt
        self._pieces: list[bytes | memoryview] = []

    def add(self, collection: str, item: Json) -> int:
        items = self.json.setdefault(collection, [])
        items.append(item)
        return len(items) - 1

    def extend(self, item: Json, extension: str, content: object) -> None:
        item.setdefault("extensions", {})[extension] = content
        self._list_under("extensionsUsed", extension)

    def require(self, extension: str) -> None:
        self._list_under("extensionsUsed", extension)
        self._list_under("extensionsRequired", extension)

    def _list_under(self, key: str, extension: str) -> None:
        self.json[key] = sorted({extension, *self.json.get(key, ())})

    def add_view(self, data: bytes) -> int:
        return self.add("bufferViews", self._store(data))

    def _store(self, data: bytes | memoryview) -> Json:
        view = {"buffer": 0, "byteOffset": self.byte_count, "byteLength": len(data)}
        padding = bytes(-len(data) % 4)
        self._pieces += [data, padding]
        self.byte_count += len(data) + len(padding)
        return view

    def add_rows(self, rows: Array, target: int | None = None, *, may_turn: bool = True) -> int:
        """`may_turn` lets compression start a triangle at another of its corners, which packs indices tighter."""
        settings: Json = {"target": target} if target else {}
        if target == VERTEX_BUFFER and (odd_bytes := -rows[0].nbytes % 4):
            rows = np.pad(rows, ((0, 0), (0, odd_bytes // rows.itemsize)))
            settings["byteStride"] = rows[0].nbytes
        mode: _Mode = "ATTRIBUTES" if target != INDEX_BUFFER else "TRIANGLES" if may_turn else "INDICES"
        view = self._compressed(rows, mode) if self._meshopt else self._store(rows.data.cast("B"))
        self.decoded_count += rows.nbytes + -rows.nbytes % 4
        return self.add("bufferViews", view | settings)

    def _compressed(self, rows: Array, mode: _Mode) -> Json:
        """A view of the second buffer, which only a decoder fills."""
        import meshopt

        data = meshopt.encode_gltf_buffer(rows if mode == "ATTRIBUTES" else rows.reshape(-1), mode)
        view = {"buffer": 1, "byteOffset": self.decoded_count, "byteLength": rows.nbytes}
        layout = {"byteStride": rows[0].nbytes, "mode": mode, "count": len(rows)}
        self.extend(view, _MESHOPT, self._store(data) | layout)
        self.require(_MESHOPT)
        return view

    def add_accessor(
        self,
        values: Array,
        target: int | None = None,
        *,
        bounds: bool = False,
        normalized: bool = False,
        may_turn: bool = True,
    ) -> int:
        rows = np.ascontiguousarray(values).reshape(len(values), -1)
        accessor = {
            "bufferView": self.add_rows(rows, target, may_turn=may_turn),
            "componentType": COMPONENT_CODES[rows.dtype],
            "count": len(rows),
            "type": _TYPE_NAMES[rows.shape[1]],
        }
        if normalized:
            accessor["normalized"] = True
        if bounds:
            accessor["min"] = [column.min().item() for column in rows.T]
            accessor["max"] = [column.max().item() for column in rows.T]
        return self.add("accessors", accessor)

    def finish(self) -> bytes:
        if self.byte_count:
            self.json["buffers"] = [{"byteLength": self.byte_count}]
        if self._meshopt and self.decoded_count:
            self.add("buffers", {"byteLength": self.decoded_count, "extensions": {_MESHOPT: {"fallback": True}}})
        text = json.dumps(self.json, separators=(",", ":"), allow_nan=False).encode()
        text += b" " * (-len(text) % 4)
        size = 20 + len(text) + (8 + self.byte_count if self.byte_count else 0)
        if size >= 1 << 32:
            raise PolykilnError(f"the result takes {size / 1e9:.1f} GB, and a GLB holds 4 GiB at most. Write a PLY.")
        binary = [struct.pack("<I4s", self.byte_count, b"BIN\0"), *self._pieces] if self.byte_count else []
        return b"".join([struct.pack("<4sIII4s", b"glTF", 2, size, len(text), b"JSON"), text, *binary])


def labelled(name: str, extras: object = None) -> Json:
    """An object with the user's name and extras, where there are any."""
    # A file name that is not UTF-8 arrives with lone surrogates, on which Blender's importer fails.
    name = name.encode(errors="replace").decode()
    return ({"name": name} if name else {}) | ({} if extras is None else {"extras": plain(extras)})


def plain(value: object) -> object:
    """A copy that JSON can hold: no NumPy types, and null for NaN and infinity."""
    if isinstance(value, dict):
        return {str(key): plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [plain(member) for member in value]
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
