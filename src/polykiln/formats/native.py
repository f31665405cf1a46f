"""Formats that a native library reads in a child process, which hands back all but the textures."""

import importlib.util
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from polykiln.core.errors import PolykilnError
from polykiln.core.scene import Scene
from polykiln.formats.checks import check_transforms
from polykiln.formats.isolation import isolated
from polykiln.formats.linked_files import LinkedFiles
from polykiln.formats.material_plans import MaterialPlan


class Draft(NamedTuple):
    scene: Scene  # its meshes' material ids index `plans`
    plans: list[MaterialPlan]
    packed: dict[str, bytes]  # textures inside the model's file, by the names that the plans use


class Links(NamedTuple):
    layers: list[Path]  # further files of geometry, found or not
    textures: list[tuple[str, Path | None]]  # each name, and the file that holds it


# A build asks for a model's links several times, and each answer costs a process.
_known_links: dict[Path, tuple[object, Links]] = {}


def read_fbx(path: Path) -> Scene:
    return _finished(path, _ask("fbx.reader:draft_fbx", path))


def read_fbx_levels(path: Path) -> Scene:
    return _finished(path, _ask("fbx.reader:draft_fbx_levels", path))


def find_fbx_files(files: LinkedFiles) -> None:
    _find_files("fbx.reader:fbx_links", files)


def read_usd(path: Path) -> Scene:
    _require_usd()
    return _finished(path, _ask("usd.reader:draft_usd", path))


def find_usd_files(files: LinkedFiles) -> None:
    _require_usd()
    _find_files("usd.layers:usd_links", files)


def _require_usd() -> None:
    if importlib.util.find_spec("pxr") is None:
        raise PolykilnError('reading USD needs the usd-core package. Install it with: pip install "polykiln[usd]"')


def _ask(function: str, path: Path) -> Any:
    return isolated(f"{__package__}.{function}", path.absolute(), subject="it", size=path.stat().st_size)


def _finished(path: Path, draft: Draft) -> Scene:
    from polykiln.formats.material_maps import with_materials
    from polykiln.formats.vertex_paint import yield_to_textures

    check_transforms(draft.scene)
    files = LinkedFiles(path, draft.packed)
    meshes, materials = with_materials(draft.scene.meshes, draft.plans, files)
    meshes = tuple(yield_to_textures(mesh, materials, files.warnings) for mesh in meshes)
    warnings = (*draft.scene.warnings, *files.warnings)
    return replace(draft.scene, meshes=meshes, materials=materials, name=path.stem, warnings=warnings)


def _find_files(function: str, files: LinkedFiles) -> None:
    model = files.model.absolute()
    stamps, links = _known_links.get(model, (None, Links([], [])))
    if stamps != _stamps([model, *links.layers]):
        before = _stamps([model])
        links = _ask(function, model)
        _known_links[model] = before + _stamps(links.layers), links
    files.paths += links.layers
    for name, beside in links.textures:
        files.find_texture(name, beside)


def _stamps(paths: list[Path]) -> list[object]:
    statuses = [path.stat() if path.is_file() else None for path in paths]
    return [status and (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino) for status in statuses]
