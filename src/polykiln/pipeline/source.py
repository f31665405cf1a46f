"""The high poly: read, flattened, cropped and cleaned."""

from collections.abc import Iterator
from dataclasses import dataclass

from polykiln.compiler.clean import clean
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.scene import Scene
from polykiln.formats.units import as_told
from polykiln.pipeline.crop import crop
from polykiln.pipeline.flatten import Flattened, Layout, flatten
from polykiln.pipeline.inputs import Model
from polykiln.pipeline.options import Options
from polykiln.pipeline.stages import Stages
from polykiln.pipeline.transforms import rotation_from_degrees


@dataclass(frozen=True)
class Source:
    mesh: Mesh
    materials: tuple[Material, ...]
    layout: Layout
    warnings: tuple[str, ...]


def prepare_source(model: Model, options: Options, stages: Stages) -> Source:
    with stages.running("read"):
        flat, warnings = _read(model, options)
        if options.crop:
            flat = crop(flat, options.crop)
    with stages.running("clean"):
        cleaned = clean(flat.mesh, flat.materials, crease_angle_deg=options.crease_angle)
    return Source(cleaned.mesh, flat.materials, flat.layout, (*warnings, *cleaned.warnings))


def _read(model: Model, options: Options) -> tuple[Flattened, tuple[str, ...]]:
    """The scene's own arrays are released on return."""
    scene = as_told(model.read(), up=options.up, unit=options.unit)
    rotation = rotation_from_degrees(options.rotate) if options.rotate else None
    return flatten(scene, rotation=rotation), (*scene.warnings, *_what_is_dropped(scene))


def _what_is_dropped(scene: Scene) -> Iterator[str]:
    if scene.rig and scene.rig.skeletons:
        yield "The rig was dropped: the asset stands in its rest pose, and the joints are plain nodes."
    if scene.rig and scene.rig.clips:
        yield f"Animations were dropped: {listed([clip.name for clip in scene.rig.clips])}."
    if morphs := [morph.name for mesh in scene.meshes for morph in mesh.morphs]:
        yield f"Morph targets were frozen at their default weights: {listed(morphs)}."
    if any(node.lods for node in scene.nodes):
        yield "The source's own lower levels were dropped."
    if any(mesh.creases for mesh in scene.meshes):
        yield "Subdivision creases were dropped."


def listed(names: list[str], most: int = 8) -> str:
    distinct = list(dict.fromkeys(name or "unnamed" for name in names))
    return ", ".join(distinct[:most]) + (f" and {len(distinct) - most} more" if len(distinct) > most else "")
