"""Safe and fast use of ufbx's Python binding."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import ufbx

from polykiln.core.arrays import F64_2D, I32_1D, Array
from polykiln.formats.checks import damaged, quoted

_TAIL_BYTES = 4096
# The binding hands out again wrappers that it has let Python free. The process ends with the file, so none ever is.
_alive: list[object] = []
_WRAPPERS = frozenset(
    kind
    for kind in vars(ufbx._native).values()
    if isinstance(kind, type) and not issubclass(kind, tuple | int | Exception)
)


class Held:
    """One of ufbx's objects or lists. Whatever is reached through it stays alive."""

    def __init__(self, wrapped: Any) -> None:
        self.wrapped = wrapped

    def __getattr__(self, name: str) -> Any:
        return hold(getattr(self.wrapped, name))

    def __bool__(self) -> bool:
        return not hasattr(self.wrapped, "__len__") or len(self) > 0

    def __len__(self) -> int:
        return len(self.wrapped)

    def __getitem__(self, index: int) -> Any:
        return hold(self.wrapped[index])

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))


def hold(value: Any) -> Any:
    if type(value) not in _WRAPPERS:
        return value
    _alive.append(value)
    return Held(value)


def load(path: Path, **options: Any) -> Any:
    data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    # ufbx takes the end of a text file for the end of every block that is still open.
    if not data.startswith(b"Kaydara") and not re.search(rb"}\s*(?:;[^\n]*\n\s*)*(?:;[^\n]*)?\Z", data[-_TAIL_BYTES:]):
        raise damaged("the file is cut short")
    try:
        return hold(ufbx.load_memory(data, file_format=ufbx.FileFormat.FBX, load_external_files=False, **options))
    except ufbx.OutOfMemoryError:
        raise MemoryError from None
    except ufbx.TruncatedFileError:
        raise damaged("the file is cut short") from None
    except ufbx.BadIndexError:
        raise damaged("an index is out of range") from None
    except ufbx.UfbxError as error:
        raise damaged(
            f"it is damaged or cut short, or its nodes form a cycle: ufbx says {quoted(str(error))}"
        ) from None


def numbers(values: Held) -> Array:
    """A view of a list of reals, vectors, faces, edges or flags."""
    _alive.append(view := memoryview(values.wrapped))
    return np.asarray(view)


def integers(values: Held) -> I32_1D:
    """A copy of a list of integers, where "none" is -1. These lists alone offer no buffer."""
    count = len(values)
    return np.fromiter(values.wrapped, np.uint32, count).view(np.int32)


def matrix_of(columns: Any) -> F64_2D:
    matrix = np.eye(4)
    matrix[:3] = np.transpose(columns)
    return matrix
