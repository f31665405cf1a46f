"""Flat arrays in buffer views. Unlike accessors, they may hold 32-bit integers that are not a primitive's indices."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.formats.checks import damaged, quoted
from polykiln.formats.gltf.builder import COMPONENT_CODES, Builder
from polykiln.formats.gltf.document import Document, whole
from polykiln.formats.gltf.vocabulary import COMPONENT_TYPES, Json


def write_table(builder: Builder, values: Array) -> Json:
    """Integers, none of them negative, take the smallest type that holds them."""
    is_float = values.dtype.kind == "f"
    stored = np.ascontiguousarray(values, np.float32 if is_float else np.min_scalar_type(int(values.max(initial=0))))
    table = {"componentType": COMPONENT_CODES[stored.dtype], "count": stored.size}
    if stored.size:
        words = np.frombuffer(stored.tobytes() + bytes(-stored.nbytes % 4), np.uint32)
        table["bufferView"] = builder.add_rows(
            words.reshape(-1, stored.shape[1] if is_float and stored.ndim > 1 else 1)
        )
    return table


class Tables:
    """Those of one JSON object, each checked as it is read."""

    def __init__(self, document: Document, content: Json, owner: str) -> None:
        self.document, self.content, self._owner = document, content, owner

    def within(self, content: Json) -> "Tables":
        return Tables(self.document, content, self._owner)

    def floats(self, name: str, shape: tuple[int, ...]) -> Array:
        values = self._read(name, shape, "f").astype(np.float32)
        self.demand(np.isfinite(values).all(), name, "holds a value that is not a number")
        return values

    def integers(self, name: str, shape: tuple[int, ...], below: int = 2**31) -> Array:
        values = self._read(name, shape, "u")
        self.demand(values.size == 0 or int(values.max()) < below, name, "holds an index that is out of range")
        return values.astype(np.int32)

    def demand(self, holds: object, name: str, fault: str) -> None:
        if not holds:
            raise damaged(f"in {self._owner}, {quoted(name)} {fault}")

    def _read(self, name: str, shape: tuple[int, ...], kind: str) -> Array:
        """The first length of `shape` may be -1, for any."""
        table = self.content[name]
        dtype, count = COMPONENT_TYPES[table["componentType"]], whole(table["count"])
        data = self.document.view(table["bufferView"]) if count else np.zeros(0, np.uint8)
        self.demand(dtype.kind == kind, name, "has the wrong type")
        row = int(np.prod(shape[1:]))
        fits = count * dtype.itemsize <= len(data) and count % row == 0 and shape[0] in (-1, count // row)
        self.demand(fits, name, "has the wrong size")
        return np.ndarray((count // row, *shape[1:]), dtype, data)
