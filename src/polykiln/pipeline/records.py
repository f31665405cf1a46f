"""Stage results as bytes: a JSON tree, then the arrays and byte strings that it points into.

Loading runs no code from the data: it can build only this package's dataclasses and named tuples.
"""

import dataclasses
import importlib
import json
from typing import Any

from polykiln.core.warning_kinds import KindedWarning, warning

_LENGTH_BYTES = 8
# Kernels may use aligned loads on the arrays, which are views into the entry.
_ALIGNMENT = 16


def encode(value: object) -> list[bytes | memoryview]:
    """Pieces to write in order. Arrays are not copied."""
    pieces: list[bytes | memoryview] = []
    size = 0
    # Writers store an image once however many materials use it, so what was shared must stay shared.
    numbers: dict[int, int] = {}

    def place(data: bytes | memoryview) -> list[int]:
        nonlocal size
        start = size
        pieces.extend((data, bytes(-len(data) % _ALIGNMENT)))
        size += len(data) + len(pieces[-1])
        return [start, start + len(data)]

    def tree(item: Any) -> Any:
        kind = type(item)
        if item is None or kind in (bool, int, float, str):
            return item
        if kind is KindedWarning:
            return ["warning", item.kind, str(item)]
        if kind in (bytes, bytearray, memoryview):
            return ["bytes", *place(bytes(item))]
        if kind in (list, tuple):
            return [kind.__name__, *map(tree, item)]
        if kind is dict:
            return ["dict", *([tree(key), tree(member)] for key, member in item.items())]
        if hasattr(item, "dtype"):
            if item.ndim == 0:
                return item.item()
            return ["array", item.dtype.str, item.shape, *place(item.ravel().view("u1").data)]
        if id(item) in numbers:
            return ["again", numbers[id(item)]]
        names = getattr(item, "_fields", None) or [field.name for field in dataclasses.fields(item)]
        members = {name: tree(getattr(item, name)) for name in names}
        numbers[id(item)] = len(numbers)
        return ["record", kind.__module__, kind.__name__, members]

    text = json.dumps(tree(value)).encode()
    text += b" " * (-(len(text) + _LENGTH_BYTES) % _ALIGNMENT)
    return [len(text).to_bytes(_LENGTH_BYTES, "little"), text, *pieces]


def decode(data: memoryview) -> Any:
    text_end = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")
    body = data[text_end:]
    built: list[object] = []

    def build(node: Any) -> Any:
        match node:
            case ["bytes", start, stop]:
                return bytes(body[start:stop])
            case ["warning", kind, text]:
                return warning(kind, text)
            case ["list", *members]:
                return list(map(build, members))
            case ["tuple", *members]:
                return tuple(map(build, members))
            case ["dict", *pairs]:
                return {build(key): build(member) for key, member in pairs}
            case ["array", dtype, shape, start, stop]:
                import numpy as np

                return np.frombuffer(body[start:stop], dtype).reshape(shape)
            case ["record", module, name, members]:
                built.append(_record_type(module, name)(**{field: build(member) for field, member in members.items()}))
                return built[-1]
            case ["again", number]:
                return built[number]
        return node

    return build(json.loads(bytes(data[_LENGTH_BYTES:text_end])))


def _record_type(module: str, name: str) -> Any:
    if not module.startswith("polykiln.") or "._" in module:
        raise ValueError(f"{module} holds no records")
    kind = getattr(importlib.import_module(module), name)
    if not (isinstance(kind, type) and (dataclasses.is_dataclass(kind) or hasattr(kind, "_fields"))):
        raise ValueError(f"{name} is not a record")
    return kind
