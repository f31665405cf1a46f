"""Any supported file to a `Scene`, or to one line that says why not."""

import contextlib
import pkgutil
import stat
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from polykiln.core.errors import PolykilnError
from polykiln.core.scene import Scene
from polykiln.formats.checks import check_size, faults_named, no_faces
from polykiln.formats.level_tree import folded
from polykiln.formats.linked_files import LinkedFiles
from polykiln.formats.ptex_names import NAMED_MAPS, ptex_beside
from polykiln.formats.sniffing import HEAD_BYTES, model_suffix, other_content


class _Format(NamedTuple):
    """Functions go by name, so that a build imports the one reader that it needs."""

    description: str
    read: str
    find_files: str | None = None
    states_units: bool = False
    read_every_level: str | None = None
    splits_seams: bool = False


_GLTF = _Format(
    "a glTF file", "gltf.reader:read_gltf", "gltf.document:find_gltf_files", states_units=True, splits_seams=True
)
_FBX = _Format("an FBX file", "native:read_fbx", "native:find_fbx_files", True, "native:read_fbx_levels")
_USD = _Format("a USD file", "native:read_usd", "native:find_usd_files", states_units=True)
_FORMATS = {
    ".ply": _Format("a PLY file", "ply.reader:read_ply", "ply.reader:find_ply_files", splits_seams=True),
    ".obj": _Format("an OBJ file", "obj.reader:read_obj", "obj.reader:find_obj_files"),
    ".stl": _Format("an STL file", "stl:read_stl", splits_seams=True),
    ".glb": _GLTF,
    ".gltf": _GLTF,
    ".fbx": _FBX,
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), _USD),
}
# What a folder is searched for. There, a .ptx file is a texture, and a stream is some build's result.
READABLE_SUFFIXES = tuple(_FORMATS)
_FORMATS |= dict.fromkeys((".ptx", ".ptex"), _PTEX := _Format("a Ptex file", "ptex.reader:read_ptex"))
_FORMATS[".pkstream"] = _STREAM = _Format("a stream", "stream.scenes:read_stream", states_units=True, splits_seams=True)
# These hold only triangles, so they are no cage for a Ptex file that merely shares their name.
_NO_CAGES = _GLTF, _FORMATS[".stl"], _STREAM
_EXPORT_ADVICE = "Export the model as PLY, OBJ, STL, glTF, FBX or USD."


def read_scene(path: Path, *, needs_surface: bool = True, every_level: bool = False) -> Scene:
    """A scene that has faces, and whose indices are all in range. Vertices may still be NaN.

    Without `needs_surface`, clips will do in place of faces. A file with no mesh has no skin either: its joints are
    plain nodes, and its rig lists no skeleton. With `every_level`, the lower levels of an FBX LOD group show too,
    under names that end in `_LODn`.
    """
    with faults_named(path):
        kind = _format_of(path)
        read = (every_level and kind.read_every_level) or kind.read
        try:
            scene: Scene = pkgutil.resolve_name(f"{__package__}.{read}")(path)
            if kind.splits_seams:
                scene = replace(scene, meshes=tuple(replace(mesh, is_split=True) for mesh in scene.meshes))
            scene = folded(_with_ptex(scene, path, kind))
        except MemoryError:
            raise PolykilnError("there is not enough memory to read it. Split the model.") from None
        _check_content(scene, needs_surface=needs_surface)
    return replace(scene, states_units=kind.states_units, warnings=tuple(dict.fromkeys(scene.warnings)))


def _check_content(scene: Scene, *, needs_surface: bool) -> None:
    placed = [scene.meshes[node.mesh] for node in scene.nodes if node.mesh is not None]
    triangles = sum(mesh.triangle_count for mesh in placed)
    is_animated = bool(scene.rig and scene.rig.clips)
    if triangles == 0 and not is_animated and not needs_surface:
        raise PolykilnError("it holds neither faces nor animation. Export it again with its animation.")
    if triangles == 0 and needs_surface:
        if is_animated and not placed:
            raise PolykilnError("it holds animation but no mesh. Export it again with the mesh, or its skin.")
        raise no_faces(sum(len(mesh.positions) for mesh in placed))
    check_size(triangles=triangles)


def _with_ptex(scene: Scene, path: Path, kind: _Format) -> Scene:
    if kind is _PTEX or kind in _NO_CAGES:
        return scene
    if not (beside := ptex_beside(path)) and not any(NAMED_MAPS in each.extensions for each in scene.materials):
        return scene
    from polykiln.formats.ptex.wearing import with_ptex

    return with_ptex(scene, beside)


def referenced_files(path: Path) -> list[Path]:
    """The material files, buffers and textures that the model names, found or not. A damaged model names none."""
    files = LinkedFiles(path)
    with contextlib.suppress(PolykilnError, OSError):
        if (kind := _format_of(path)) not in _NO_CAGES:
            files.paths += ptex_beside(path)
        if find_files := kind.find_files:
            pkgutil.resolve_name(f"{__package__}.{find_files}")(files)
    return list(dict.fromkeys(files.paths))


def _advice_for(suffix: str) -> str:
    from polykiln.formats.elevation import ELEVATION_SUFFIXES

    return "If it holds heights, give it to polykiln terrain." if suffix in ELEVATION_SUFFIXES else _EXPORT_ADVICE


def _format_of(path: Path) -> _Format:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a device or a pipe"
        raise PolykilnError(f"it is {kind}, not a file. Name a model file.")
    if path.suffix.lower() == ".pkterrain":
        raise PolykilnError(
            "it is a terrain. Draw it alone or as a scene's [terrain], and export it by polykiln terrain."
        )
    if status.st_size == 0:
        raise PolykilnError("the file is empty. Export it again.")
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    suffix, real_suffix = path.suffix.lower(), model_suffix(head, status.st_size)
    named = _FORMATS.get(suffix)
    if real_suffix:
        # USD goes by the suffix, of which only ".usd" may stand for both text and binary.
        if named is _FORMATS[real_suffix] and (
            named is not _USD or suffix == real_suffix or (suffix == ".usd" and real_suffix != ".usdz")
        ):
            return named
        if real_suffix == ".gltf" and b'"geometricError"' in head:
            raise PolykilnError("it is a set of 3D Tiles, for Cesium and its like. Name one of its .glb files.")
        if named or real_suffix != ".gltf" or b'"asset"' in head:  # any JSON looks like glTF
            kind = _FORMATS[real_suffix].description
            raise PolykilnError(f"it seems to be {kind}, despite its name. Rename it to end in {real_suffix}.")
    elif other := other_content(head):
        way_out = other[1] or _advice_for(suffix)
        raise PolykilnError(f"it seems to be {other[0]}, which polykiln cannot read as a model. {way_out}")
    if named is None:
        kind = f"'{suffix}' files" if suffix else "a file with no suffix"
        raise PolykilnError(f"polykiln cannot read {kind} as a model. {_advice_for(suffix)}")
    if named is _STREAM:  # whose reader knows one that is cut short from another file
        return named
    # A binary STL has no signature, and an OBJ may open with any number of comments.
    is_binary = b"\0" in head.rstrip(b"\0") or not head.strip(b"\0")
    if not {".stl": is_binary, ".obj": not is_binary or head.startswith(b"#")}.get(suffix):
        raise PolykilnError(f"it is not {named.description}, despite its name. {_EXPORT_ADVICE}")
    return named
