"""`polykiln convert`: a model or a scene in another format, with nothing cleaned or reduced."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.core.scene import Scene
from polykiln.formats.writing import encode_scene, losses
from polykiln.pipeline.first_run import ensure_kernels
from polykiln.pipeline.inputs import MapFile, ModelFile, blaming
from polykiln.pipeline.model_names import is_scene_file
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.options import Options
from polykiln.pipeline.options.declaration import flag_of
from polykiln.pipeline.options.parsing import parse_options
from polykiln.pipeline.output import check_output, publish
from polykiln.pipeline.ptex import as_asked, in_atlases

_WRITABLE_SUFFIXES = (".glb", ".fbx", ".obj", ".ply")


def convert(
    source: Path, target: Path, observer: Observer, *, limit: bool = False, vertex_animation: bool = False, **flags: Any
) -> dict[str, Any]:
    """`flags` are the rest of `CONVERT_DECLARATIONS`."""
    with blaming(source):
        options = Options(**parse_options(flags, flag_of))
    if target.suffix.lower() not in _WRITABLE_SUFFIXES:
        raise PolykilnError(f"{target}: the output's name must end in one of {', '.join(_WRITABLE_SUFFIXES)}.")
    if limit and not options.subdivide:
        raise PolykilnError("--limit moves the vertices that --subdivide makes. Give that too.")
    if (vertex_animation or is_scene_file(source)) and target.suffix.lower() != ".glb":
        raise PolykilnError(f"{target}: {'vertex animation' if vertex_animation else 'a scene'} is written as a .glb.")
    if is_scene_file(source):
        if given := [name for name, value in flags.items() if value is not None]:
            raise PolykilnError(f"{source}: {flag_of(given[0])} is for a lone model. Convert that first.")
        return _convert_scene(source, target, observer, vertex_animation)
    model = ModelFile(source)
    model.check()
    inputs = model.files() + (MapFile(options.displacement_map).files() if options.displacement_map else [])
    check_output(target.parent, [target.name], inputs)
    ensure_kernels(observer, [model])
    with blaming(source):
        with observer.task("read"):
            scene = as_asked(model.read(up=options.up, unit=options.unit), options)
        if options.subdivide:
            from polykiln.pipeline.expanding.scenes import subdivided_scene

            with observer.task("subdivide"):
                scene = subdivided_scene(
                    scene,
                    options.subdivide,
                    options,
                    unit=options.unit,
                    limit=limit,
                    normals=target.suffix.lower() in (".glb", ".fbx"),
                    keeps_normal_maps=target.suffix.lower() != ".ply",
                    morphs_normals=True,
                )
            if target.suffix.lower() in (".glb", ".ply"):  # they have done their work
                scene = replace(scene, meshes=tuple(replace(mesh, creases=None) for mesh in scene.meshes))
        scene = in_atlases(scene, keeps_polygons=True)
        with observer.task("write"):
            scene, files = _animated(scene, source, target) if vertex_animation else (scene, {})
            files |= encode_scene(scene, target.name)
    publish(target.parent, files, inputs)
    triangles = sum(scene.meshes[node.mesh].triangle_count for node in scene.nodes if node.mesh is not None)
    return _result(source, target, files, triangles, [*scene.warnings, *losses(scene, target.name)])


def _animated(scene: Scene, source: Path, target: Path) -> tuple[Scene, dict[str, bytes]]:
    from polykiln.pipeline.scene_conversion.stills import AnimationFiles
    from polykiln.pipeline.viewing.clips import clip_names
    from polykiln.pipeline.viewing.models import tidied

    animation = AnimationFiles(target.name)
    return animation.animated(tidied(scene), source.stem, range(len(clip_names(scene)))), animation.files


def _convert_scene(source: Path, target: Path, observer: Observer, animates: bool) -> dict[str, Any]:
    from polykiln.pipeline.scene_conversion.models import ExportShelf
    from polykiln.pipeline.scene_conversion.scenes import export_scene

    shelf = ExportShelf()
    shelf.description(source)
    check_output(target.parent, [target.name], [source])
    ensure_kernels(observer)
    with observer.task("write"), blaming(source):
        exported = export_scene(source, target.name, shelf, animates=animates)
    publish(target.parent, exported.files, shelf.stamps)
    return _result(source, target, *exported)


def _result(source: Path, target: Path, files: dict[str, bytes], triangles: int, warnings: list[str]) -> dict[str, Any]:
    return {
        "source": str(source),
        "output": str(target),
        "files": {name: len(data) for name, data in files.items()},
        "triangles": triangles,
        "warnings": warnings,
    }
