"""Opens a stage with every path in it checked first, since USD itself would follow one onto a network share."""

import functools
import posixpath
import re
import zipfile
from pathlib import Path
from typing import Any

from pxr import Ar, Sdf, Tf, Usd, UsdUtils, Work

from polykiln.formats.checks import damaged, quoted
from polykiln.formats.isolation import allow
from polykiln.formats.linked_files import LinkedFiles, is_remote
from polykiln.formats.native import Links
from polykiln.formats.udim import tile_set

# Each thread's stack counts against the memory that is allowed.
_MOST_THREADS = 8
_LAYER = re.compile(r"\.usd[acz]?$", re.IGNORECASE)


class Layers:
    """The root layer and all that it reaches. Their paths are changed in memory only."""

    def __init__(self, path: Path) -> None:
        Work.SetConcurrencyLimit(min(Work.GetPhysicalConcurrencyLimit(), _MOST_THREADS))
        self.files = LinkedFiles(path)
        self.textures: list[tuple[str, Path | None]] = []
        self._size = 0
        self._opened: dict[str, Any] = {}
        self._pending: list[Any] = []
        self._packages: dict[str, tuple[str, str]] = {}  # where a layer came from: its package, and its name there
        self._members: dict[str, dict[str, str]] = {}
        self._root = self._open(str(path), path.stat().st_size)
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
        return stage

    def texture(self, layer: Any, name: str, packed: dict[str, bytes]) -> tuple[str, Path | None]:
        """A name and a place for `LinkedFiles`. `packed` gains the texture or its tiles, if they are in a package."""
        package = self._packages.get(layer.identifier, (None, ""))[0]
        if package is None:
            return name, Path(layer.realPath)
        tiles, found = tile_set(name), False
        for each in (name, *(tiles.names().values() if tiles else ())):
            if member := self._member(layer, package, each):
                found = True
                if (key := f"{package}/{each}") not in packed:
                    with zipfile.ZipFile(package) as archive:
                        packed[key] = archive.read(member)
        return (f"{package}/{name}", None) if found else (name, Path(package))

    def _open(self, identifier: str, size: int) -> Any:
        if identifier not in self._opened:
            self._size += size
            allow(self._size)
            try:
                layer = Sdf.Layer.FindOrOpen(identifier)
            except Tf.ErrorException as error:
                cause = error.args[0].commentary.replace(identifier, "").strip()
                raise damaged(f"{quoted(Path(identifier).name)} is damaged: USD says {quoted(cause)}") from None
            if not layer:
                raise damaged(f"{quoted(Path(identifier).name)} is damaged or cut short")
            package, member = Ar.SplitPackageRelativePathOuter(identifier)
            if package.lower().endswith(".usdz"):  # its paths cannot be changed, but those of a copy can
                layer, original = Sdf.Layer.CreateAnonymous(), layer
                layer.TransferContent(original)
                self._packages[layer.identifier] = package, member
            self._opened[identifier] = layer
            self._pending.append(layer)
        return self._opened[identifier]

    def _checked(self, layer: Any, composed: set[str], name: str) -> str:
        """What is to stand for a path. An empty one is dropped."""
        package = self._packages.get(layer.identifier, (None, ""))[0]
        beside = Path(package or layer.realPath)
        if name not in composed and not _LAYER.search(name):
            # A backtick opens an expression, which could give any path.
            name = re.split(r"[/\\:]", name)[-1].replace("`", "") if is_remote(name) or "`" in name else name
            self.textures.append((name, beside))
            return name
        if package and (member := self._member(layer, package, name)) and _LAYER.search(member):
            return str(self._open(Ar.JoinPackageRelativePath(package, member), 0).identifier)
        if _LAYER.search(name) and (found := self.files.find(name, beside)):
            return str(self._open(str(found.resolve()), found.stat().st_size).identifier)
        self.files.warnings.append(f"The layer {quoted(name)} was not found, or is not USD. Put it beside the model.")
        return ""

    def _member(self, layer: Any, package: str, name: str) -> str | None:
        if package not in self._members:
            with zipfile.ZipFile(package) as archive:
                self._members[package] = {each.casefold(): each for each in archive.namelist()}
        members, name = self._members[package], name.replace("\\", "/")
        holder = self._packages[layer.identifier][1] or next(iter(members))
        places = (posixpath.normpath(posixpath.join(folder, name)) for folder in (posixpath.dirname(holder), ""))
        return next(filter(None, (members.get(place.casefold()) for place in places)), None)


def usd_links(path: Path) -> Links:
    layers = Layers(path)
    return Links(layers.files.paths, list(dict.fromkeys(layers.textures)))
