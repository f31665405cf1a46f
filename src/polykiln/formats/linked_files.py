"""Finds the files that a model names, as users leave them. Only ordinary local files are ever opened."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath

from polykiln.core.material import Image
from polykiln.core.warning_kinds import warning
from polykiln.formats.checks import quoted
from polykiln.formats.images import color_image
from polykiln.formats.udim import tile_set

# UNC paths, NT device paths and URLs: on Windows, even asking whether one exists opens a connection.
_REMOTE = re.compile(r"//|/\?\?/|[A-Za-z][A-Za-z0-9+.-]+:/")
# Control characters, and bytes that were not UTF-8.
_NOT_IN_NAMES = re.compile(r"[\x00-\x1f\ud800-\udfff]")
# Where tools that gather a model's files put them.
_USUAL_FOLDERS = ("textures", "texture", "tex", "maps", "images", "../textures")
_DEEPEST_TAIL = 8


class LinkedFiles:
    """The files that one model names. `paths` gains each that is asked for, whether it is found or not."""

    def __init__(self, model: Path, packed: Mapping[str, bytes] | None = None) -> None:
        """`packed` holds the textures that are inside the model's own file."""
        self.model = model
        self.paths: list[Path] = []
        self.warnings: list[str] = []
        self._packed = {name: Image(_bare(name), encoded=data) for name, data in (packed or {}).items()}
        self._images: dict[Path, Image] = {}
        self._colors: dict[Image, Image] = {}
        self._listings: dict[Path, dict[str, str]] = {}

    def find(self, name: str, beside: Path | None = None) -> Path | None:
        """`beside` is the file that holds the name, if that is not the model."""
        folders = dict.fromkeys([(beside or self.model).parent, self.model.parent])
        candidates = [(folder, tail) for folder in folders for tail in _places(name)]
        for folder, tail in candidates:
            found = folder / tail
            if _is_ordinary_file(found) or _is_ordinary_file(found := self._in_any_case(folder, tail)):
                self.paths.append(found)
                return found
        self.paths += [folder / tail for folder, tail in candidates if not tail.is_absolute()][:1]
        return None

    def has(self, name: str, beside: Path | None = None) -> bool:
        return name in self._packed or self.find(name, beside) is not None

    def find_texture(self, name: str, beside: Path | None = None) -> None:
        """Add it to `paths`, with whatever files could be its UDIM tiles."""
        self.find(name, beside)
        if tiles := tile_set(name):
            near: set[str] = set()
            for folder in {(beside or self.model).parent, self.model.parent}:
                near.update(*(self._listing(self._in_any_case(folder, tail.parent)) for tail in _places(name)))
            for tile in tiles.names().values():
                if _folded(_bare(tile)) in near:
                    self.find(tile, beside)

    def image(self, name: str, beside: Path | None = None, *, is_color: bool = False) -> Image | None:
        image = self._packed.get(name) or self._loose_image(name, beside)
        if image is None or not is_color:
            return image
        if image not in self._colors:
            self._colors[image] = color_image(image)
        return self._colors[image]

    def _loose_image(self, name: str, beside: Path | None) -> Image | None:
        path = self.find(name, beside)
        if path is None:
            self.warnings.append(
                warning(
                    "missing-file", f"The texture {quoted(name)} was not found, or is empty. Put it beside the model."
                )
            )
            return None
        if path not in self._images:
            try:
                self._images[path] = Image(path.name, encoded=path.read_bytes())
            except OSError as error:
                self.warnings.append(
                    warning("missing-file", f"The texture {quoted(name)} cannot be read: {error.strerror}.")
                )
        return self._images.get(path)

    def _in_any_case(self, folder: Path, tail: PurePath) -> Path:
        for part in tail.parts:
            folder /= self._listing(folder).get(_folded(part), part)
        return folder

    def _listing(self, folder: Path) -> dict[str, str]:
        if folder not in self._listings:
            try:
                self._listings[folder] = {_folded(each.name): each.name for each in sorted(folder.iterdir())}
            except OSError:
                return {}
        return self._listings[folder]


def is_remote(name: str) -> bool:
    return bool(_REMOTE.match(name.strip().replace("\\", "/")))


def _folded(name: str) -> str:
    """macOS may store an accent apart from its letter."""
    return unicodedata.normalize("NFD", name.casefold())


def _bare(name: str) -> str:
    return re.split(r"[/\\]", name.strip().strip('"'))[-1]


def _places(name: str) -> Iterator[PurePath]:
    """The name as given, then ever shorter tails of it, then the bare file in the usual folders."""
    name = re.sub(r"^file:///(?=[A-Za-z]:)|^file://(?=/[^/])", "", name.strip().strip('"').replace("\\", "/"))
    given = PurePath(name)
    if not given.name or _NOT_IN_NAMES.search(name):
        return
    if not is_remote(name):
        yield given
    parts = [part for part in given.parts[-_DEEPEST_TAIL:] if not re.search(r"[/\\:]", part)]
    for first in range(len(parts)):
        yield PurePath(*parts[first:])
    for folder in _USUAL_FOLDERS if parts else ():
        yield PurePath(folder, parts[-1])


def _is_ordinary_file(path: Path) -> bool:
    try:
        # The kernel's pseudo-files pass for ordinary ones of no size, and reading one can block for ever.
        return path.is_file() and path.stat().st_size > 0
    except OSError:
        return False
