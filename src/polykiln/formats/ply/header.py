"""A PLY's header."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from polykiln.formats.checks import damaged, quoted
from polykiln.formats.text import decode

MAX_HEADER_BYTES = 1 << 20
_BYTE_ORDERS: dict[str, Literal["=", "<", ">"]] = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_OLD_TYPE_NAMES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES = {
    **_OLD_TYPE_NAMES,
    **{name: name for name in ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")},
    **{"float": "f4", "float32": "f4", "double": "f8", "float64": "f8"},
}


@dataclass(frozen=True)
class Property:
    name: str
    dtype: np.dtype[Any]
    length_dtype: np.dtype[Any] | None = None  # set for a list


@dataclass(frozen=True)
class Element:
    name: str
    count: int
    properties: list[Property] = field(default_factory=list)

    @property
    def plural(self) -> str:
        return {"vertex": "vertices", "face": "faces"}.get(self.name, f"{quoted(self.name)} records")


@dataclass(frozen=True)
class Header:
    is_text: bool
    elements: list[Element]
    textures: list[str]
    byte_count: int


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        head = file.read(MAX_HEADER_BYTES)
    end = re.search(rb"([\r\n]+)[ \t]*end_header[ \t]*(\r\n|\n|\r|\Z)", head[: head.rfind(b"end_header") + 256])
    if end is None:
        raise damaged("the file ends inside its header, with no 'end_header' line")
    encoding, elements, textures = "", list[Element](), []
    for line in decode(head[: end.start()]).splitlines():
        try:
            match line.lower().split():
                case ["format", name, *_] if name in _BYTE_ORDERS:
                    encoding = name
                case ["comment", "texturefile", _, *_]:
                    textures.append(line.split(maxsplit=2)[2].strip().replace("<this>", path.stem))
                case ["element", name, count] if count.isdecimal():
                    elements.append(Element(name, int(count)))
                case ["property", "list", length_type, item_type, name]:
                    elements[-1].properties.append(
                        Property(name, _dtype(item_type, encoding), _dtype(length_type, encoding))
                    )
                case ["property", item_type, name]:
                    elements[-1].properties.append(Property(name, _dtype(item_type, encoding)))
                case ["format" | "element" | "property", *_]:
                    raise ValueError
        except (LookupError, ValueError):
            raise damaged(f"the header line {quoted(line)} cannot be read") from None
    if not encoding:
        raise damaged("the header has no 'format' line")
    # Where lines end in a bare return, a line feed after the last one is already data.
    return Header(encoding == "ascii", elements, textures, end.end() - (end[1] == b"\r" and end[2] == b"\r\n"))


def _dtype(name: str, encoding: str) -> np.dtype[Any]:
    return np.dtype(_TYPES[name]).newbyteorder(_BYTE_ORDERS[encoding])
