"""Structs declared once, for NumPy and for WGSL."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from polykiln.core.arrays import Array


class _Layout(NamedTuple):
    wgsl: str
    dtype: np.dtype
    alignment: int


def _plain(name: str) -> _Layout:
    """A matrix is held as WGSL holds it: `matCxRf` is C rows of R here, and `v * m` there is `m @ v` here."""
    if name.startswith("mat"):
        assert name[5] == "4", "shorter columns would need padding"
        return _Layout(name, np.dtype(("<f4", (int(name[3]), 4))), 16)
    if name.startswith("vec"):
        return _Layout(name, np.dtype((f"<{name[4]}4", (int(name[3]),))), 8 if name[3] == "2" else 16)
    return _Layout(name, np.dtype(f"<{name[0]}4"), 4)


FieldType: TypeAlias = "str | Struct | tuple[str | Struct, int]"


def _layout_of(field: FieldType) -> _Layout:
    if isinstance(field, tuple):
        item, count = _layout_of(field[0]), field[1]
        assert item.dtype.itemsize % item.alignment == 0, "items of this type would need padding"
        return _Layout(f"array<{item.wgsl}, {count}>", np.dtype((item.dtype, (count,))), item.alignment)
    return _Layout(field.name, field.dtype, field.alignment) if isinstance(field, Struct) else _plain(field)


class Struct:
    """Each field is a WGSL type's name, another struct, or either of those with a count."""

    def __init__(self, name: str, /, **fields: FieldType) -> None:
        layouts = {key: _layout_of(field) for key, field in fields.items()}
        offsets, end = [], 0
        for layout in layouts.values():
            offsets.append(end + -end % layout.alignment)
            end = offsets[-1] + layout.dtype.itemsize
        self.name = name
        self.alignment: int = max(layout.alignment for layout in layouts.values())
        formats = [layout.dtype for layout in layouts.values()]
        size = end + -end % self.alignment
        self.dtype: np.dtype = np.dtype(
            {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size}
        )
        self.wgsl = f"struct {name} {{ {', '.join(f'{key}: {each.wgsl}' for key, each in layouts.items())} }}"

    def zeros(self, count: int) -> Array:
        return np.zeros(count, self.dtype)

    def whole(self, values: Mapping[str, object]) -> Array:
        """One row, of every field. From plain numbers and lists, this is far quicker than `one`."""
        row = self.zeros(1)
        row[0] = tuple(values[name] for name in self.dtype.names or ())
        return row

    def one(self, **values: object) -> Array:
        row = self.zeros(1)
        for name, value in values.items():
            row[name] = value
        return row
