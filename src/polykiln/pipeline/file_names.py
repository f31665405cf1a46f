"""File names made from the names inside a model, which may hold anything."""

import re
import unicodedata
from collections.abc import Sequence

# File systems allow 255 bytes, and a name shares them with the model's name, a tile, a map's name and an extension.
MAX_NAME_BYTES = 64
_MAX_FILE_BYTES = 255

_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)[\d¹²³]", re.IGNORECASE)


def distinct_file_names(names: Sequence[str]) -> list[str]:
    """A file name without extension for each name, safe on every system and distinct even where case is ignored.

    A name that is safe and comes first among its equals stays as it is; later ones get `_2`, `_3` and so on.
    """
    safe = [_safe(name) for name in names]
    reserved = {folded(name) for name in safe}
    last_number: dict[str, int] = {}
    distinct = []
    for name in safe:
        key = folded(name)
        if key not in last_number:
            last_number[key] = 1
            distinct.append(name)
            continue
        while folded(numbered := f"{name}_{last_number[key] + 1}") in reserved:
            last_number[key] += 1
        reserved.add(folded(numbered))
        distinct.append(numbered)
    return distinct


def recognisable_file_name(name: str) -> str:
    """Changes only what some file system forbids, for a program that matches files to names inside a model."""
    kept = "".join(letter if letter.isprintable() and letter not in '<>:"/\\|?*' else "_" for letter in name)
    return kept.strip(". ").encode()[: 2 * MAX_NAME_BYTES].decode(errors="ignore") or "unnamed"


class Folder:
    """Hands out whole file names that every system allows, and that differ even where case is ignored."""

    def __init__(self) -> None:
        self._last_numbers: dict[str, int] = {}

    def claim(self, stem: str, suffix: str) -> str:
        start, dot, rest = stem.partition(".")
        stem = f"{start}_{dot}{rest}" if _WINDOWS_DEVICE.fullmatch(start) else stem
        name = _fitted(stem, suffix)
        key = folded(name)
        while folded(name) in self._last_numbers:
            self._last_numbers[key] += 1
            name = _fitted(stem, f"_{self._last_numbers[key]}{suffix}")
        self._last_numbers[folded(name)] = 1
        return name


def _fitted(stem: str, ending: str) -> str:
    while len((stem + ending).encode(errors="replace")) > _MAX_FILE_BYTES:
        stem = stem[:-1]
    return stem + ending


def _safe(name: str) -> str:
    """Letters, marks and digits of any script stay, and so do hyphens. With no dots there is no `..` or extension."""
    kept = "".join(
        letter if letter == "-" or unicodedata.category(letter)[0] in "LMN" else "_"
        for letter in unicodedata.normalize("NFC", name)
    )
    short = re.sub("_+", "_", kept).strip("_-").encode()[:MAX_NAME_BYTES].decode(errors="ignore")
    return f"{short}_" if _WINDOWS_DEVICE.fullmatch(short) else short or "unnamed"


def folded(name: str) -> str:
    # Windows compares in upper case, where the dotless i meets the dotted one; macOS also ignores composition.
    return unicodedata.normalize("NFKD", name.upper().casefold())
