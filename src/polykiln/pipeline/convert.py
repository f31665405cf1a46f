"""`polykiln convert`: a model in another format, with nothing cleaned or reduced."""

from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.formats.writing import encode_scene, losses
from polykiln.pipeline.first_run import ensure_kernels
from polykiln.pipeline.inputs import ModelFile, blaming
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.options.forms import SUBDIVIDE
from polykiln.pipeline.output import check_output, publish

_WRITABLE_SUFFIXES = (".glb", ".fbx", ".obj", ".ply")


def convert(
    source: Path,
    target: Path,
    observer: Observer,
    *,
    up: str | None = None,
    unit: str | None = None,
    subdivide: object = None,
) -> dict[str, Any]:
    if target.suffix.lower() not in _WRITABLE_SUFFIXES:
        raise PolykilnError(f"{target}: the output's name must end in one of {', '.join(_WRITABLE_SUFFIXES)}.")
    try:
        levels = None if subdivide is None else SUBDIVIDE.parse(subdivide)
    except ValueError as error:
        raise PolykilnError(f"--subdivide {error}") from None
    model = ModelFile(source)
    model.check()
    inputs = model.files()
    check_output(target.parent, [target.name], inputs)
    ensure_kernels(observer, [model])
    with blaming(source):
        with observer.task("read"):
            scene = model.read(up=up, unit=unit)
        if levels:
            from polykiln.pipeline.displacement.expanding import subdivided

            with observer.task("subdivide"):
                scene = subdivided(scene, levels, keeps_normal_maps=target.suffix.lower() != ".ply")
        with observer.task("write"):
            files = encode_scene(scene, target.name)
    publish(target.parent, files, inputs)
    return {
        "source": str(source),
        "output": str(target),
        "files": {name: len(data) for name, data in files.items()},
        "triangles": sum(scene.meshes[node.mesh].triangle_count for node in scene.nodes if node.mesh is not None),
        "warnings": [*scene.warnings, *losses(scene, target.name)],
    }
