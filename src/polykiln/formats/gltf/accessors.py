"""glTF's accessors as arrays."""

from typing import Any

import numpy as np

from polykiln.core.arrays import F32_2D, Array
from polykiln.formats.checks import check_size, damaged
from polykiln.formats.gltf.document import Document, whole
from polykiln.formats.gltf.vocabulary import COMPONENT_TYPES, WIDTHS, Json


def count_of(document: Document, index: object) -> int:
    count = whole(document.item("accessors", index)["count"])
    check_size(vertices=count)
    return count


def stored_rows(document: Document, index: object, expected_count: int | None = None) -> Array:
    """(count, width) in the file's own type, and perhaps a strided view of its buffer."""
    accessor, count = document.item("accessors", index), count_of(document, index)
    dtype, width = COMPONENT_TYPES[accessor["componentType"]], WIDTHS[accessor["type"]]
    if expected_count not in (None, count):
        raise damaged(f"accessor {index} has {count:,} rows where {expected_count:,} belong")
    if "bufferView" in accessor:
        rows = _rows_in_view(document, accessor, dtype, count, width)
    elif expected_count is None and count > document.file_size:  # zeros take no room in the file
        raise damaged(f"accessor {index} claims {count:,} rows but has no data")
    else:
        rows = np.zeros((count, width), dtype)
    if sparse := accessor.get("sparse"):
        changed, places = whole(sparse["count"]), sparse["indices"]
        where = _rows_in_view(document, places, COMPONENT_TYPES[places["componentType"]], changed, 1)[:, 0]
        if changed and not 0 <= where.min() <= where.max() < count:
            raise damaged(f"an index is out of range in the sparse accessor {index}")
        rows = rows.copy()
        rows[where] = _rows_in_view(document, sparse["values"], dtype, changed, width)
    return rows


def as_floats(rows: Array, *, normalized: bool) -> F32_2D:
    floats = rows.astype(np.float32, order="C")
    if normalized and rows.dtype.kind != "f":
        floats /= np.iinfo(rows.dtype).max
        np.maximum(floats, -1, out=floats)
    return floats


def float_rows(document: Document, index: object, width: int, expected_count: int | None = None) -> F32_2D:
    rows = stored_rows(document, index, expected_count)
    if rows.shape[1] != width:
        raise damaged(f"accessor {index} has {rows.shape[1]} numbers a row where {width} belong")
    return as_floats(rows, normalized=is_normalized(document, index))


def is_normalized(document: Document, index: object) -> bool:
    return bool(document.item("accessors", index).get("normalized"))


def _rows_in_view(document: Document, place: Json, dtype: np.dtype[Any], count: int, width: int) -> Array:
    data, start = document.view(place["bufferView"]), whole(place.get("byteOffset", 0))
    row_bytes = width * dtype.itemsize
    stride = whole(document.item("bufferViews", place["bufferView"]).get("byteStride", 0)) or row_bytes
    if count == 0:
        return np.zeros((0, width), dtype)
    if stride < row_bytes or start + (count - 1) * stride + row_bytes > len(data):
        raise damaged(f"an accessor claims {count:,} rows, which its {len(data):,} bytes cannot hold")
    return np.ndarray((count, width), dtype, data, start, (stride, dtype.itemsize))
