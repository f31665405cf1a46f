"""Opens a stage with every path in it checked first, since USD itself would follow one onto a network share."""

import codecs
import contextlib
import functools
import os
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pxr import Ar, Sdf, Tf, Usd, UsdUtils, Work

from polykiln.core.warning_kinds import warning
from polykiln.formats.checks import damaged, quoted
from polykiln.formats.isolation import allow
from polykiln.formats.linked_files import LinkedFiles, is_remote
from polykiln.formats.native import Links
from polykiln.formats.udim import tile_set

# Each thread's stack counts against the memory that is allowed.
_MOST_THREADS = 8
# What a prim counts for once it is composed. A binary file holds an instance in a few bytes.
_BYTES_PER_PRIM = 200
_LAYER = re.compile(r"\.usd[acz]?$", re.IGNORECASE)


class _Home(NamedTuple):
    """Where a layer came from."""

    file: Path
    member: str = ""  # its name inside the file, if that is a package, and it is not the first there

    @property
    def is_package(self) -> bool:
        return self.file.suffix.lower() == ".usdz"


class Layers:
    """The root layer and all that it reaches. Their paths are changed in memory only."""

    def __init__(self, path: Path) -> None:
        Work.SetConcurrencyLimit(min(Work.GetPhysicalConcurrencyLimit(), _MOST_THREADS))
        self.files = LinkedFiles(path)
        self.textures: list[tuple[str, Path | None]] = []
        self._size = 0
        self._opened: dict[_Home, Any] = {}
        self._pending: list[Any] = []
        self._homes: dict[str, _Home] = {}
        self._members: dict[Path, dict[str, str]] = {}
        self._root = self._open(_Home(Path(os.path.normpath(path))))
        while self._pending:
            layer = self._pending.pop()
            UsdUtils.ModifyAssetPaths(
                layer, functools.partial(self._checked, layer, set(layer.GetCompositionAssetDependencies()))
            )

    def stage(self) -> Any:
        stage = Usd.Stage.Open(self._root)
        for error in stage.GetCompositionErrors():
            if "Cycle" in type(error).__name__:
                raise damaged("its layers or references form a cycle: one includes itself")
            self.files.warnings.append(f"Part of the stage was left out: {quoted(str(error))}.")
        allow(self._size + _BYTES_PER_PRIM * sum(1 for _ in stage.TraverseAll()))
        return stage

    def texture(self, layer: Any, name: str, packed: dict[str, bytes]) -> tuple[str, Path | None]:
        """A name and a place for `LinkedFiles`. `packed` gains the texture or its tiles, if they are in a package."""
        home = self._homes[layer.identifier]
        if not home.is_package:
            return name, home.file
        tiles, found, folder = tile_set(name), False, home.file / posixpath.dirname(home.member)
        for each in (name, *(tiles.names().values() if tiles else ())):
            if member := self._member(home, each):
                found = True
                if (key := f"{folder}/{each}") not in packed:
                    with zipfile.ZipFile(home.file) as archive:
                        packed[key] = archive.read(member)
        return (f"{folder}/{name}", None) if found else (name, home.file)

    def _open(self, home: _Home) -> Any:
        if home not in self._opened:
            self._size += 0 if home.member else home.file.stat().st_size
            allow(self._size)
            layer = self._opened[home] = _editable_layer(home)
            self._homes[layer.identifier] = home
            self._pending.append(layer)
        return self._opened[home]

    def _checked(self, layer: Any, composed: set[str], name: str) -> str:
        """What is to stand for a path. An empty one is dropped."""
        home = self._homes[layer.identifier]
        if name not in composed and not _LAYER.search(name):
            # A backtick opens an expression, which could give any path.
            name = re.split(r"[/\\:]", name)[-1].replace("`", "") if is_remote(name) or "`" in name else name
            self.textures.append((name, home.file))
            return name
        if _LAYER.search(name):
            if home.is_package and (member := self._member(home, name)):
                return str(self._open(_Home(home.file, member)).identifier)
            found = self.files.find(name, home.file)
            # The tail of a dead path may be this layer's own name, which is no cycle.
            if found and (found == home.file.parent / name or not found.samefile(home.file)):
                return str(self._open(_Home(Path(os.path.normpath(found)))).identifier)
        self.files.warnings.append(
            warning("missing-file", f"The layer {quoted(name)} was not found, or is not USD. Put it beside the model.")
        )
        return ""

    def _member(self, home: _Home, name: str) -> str | None:
        if home.file not in self._members:
            with zipfile.ZipFile(home.file) as archive:
                self._members[home.file] = {each.casefold(): each for each in archive.namelist()}
        members, name = self._members[home.file], name.replace("\\", "/")
        folders = (posixpath.dirname(home.member or next(iter(members))), "")
        places = (posixpath.normpath(posixpath.join(folder, name)) for folder in folders)
        return next(filter(None, (members.get(place.casefold()) for place in places)), None)


def _editable_layer(home: _Home) -> Any:
    """USD refuses a byte-order mark, and lets no path inside a package change, so those layers are copies."""
    identifier, name = Ar.JoinPackageRelativePath(str(home.file), home.member), quoted(home.member or home.file.name)
    try:
        with home.file.open("rb") as file:
            if file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8:
                layer = Sdf.Layer.CreateAnonymous(".usda")
                layer.ImportFromString(file.read().decode())
                return layer
        if not (layer := Sdf.Layer.FindOrOpen(identifier)):
            raise damaged(f"{name} is damaged or cut short")
        if home.is_package:
            layer, original = Sdf.Layer.CreateAnonymous(), layer
            layer.TransferContent(original)
    except Tf.ErrorException as error:
        cause = error.args[0].commentary.replace(identifier, "").strip()
        raise damaged(f"{name} is damaged: USD says {quoted(cause)}") from None
    return layer


@contextlib.contextmanager
def usd_faults() -> Iterator[None]:
    """A binary layer's arrays and a package's members are read only when needed, so damage may show at any time."""
    try:
        yield
    except Tf.ErrorException as error:
        raise damaged(f"it is damaged: USD says {quoted(error.args[0].commentary.strip())}") from None
    except UnicodeDecodeError:
        raise damaged("it is damaged, or holds text that is not UTF-8") from None
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, EOFError) as error:
        raise damaged(f"its package is damaged: {quoted(str(error))}") from None


@usd_faults()
def usd_links(path: Path) -> Links:
    layers = Layers(path)
    return Links(layers.files.paths, list(dict.fromkeys(layers.textures)))
