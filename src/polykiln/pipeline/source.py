"""The high poly: read, flattened, cropped, split into pieces and cleaned."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from polykiln.compiler.clean import clean
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.scene import Scene
from polykiln.pipeline.crop import crop
from polykiln.pipeline.flatten import Flattened, Layout, flatten
from polykiln.pipeline.importance import with_paint_everywhere
from polykiln.pipeline.inputs import Model
from polykiln.pipeline.merging import merge_parts, moving_nodes, spare_nodes
from polykiln.pipeline.names import distinct, listed
from polykiln.pipeline.options import Options
from polykiln.pipeline.pieces import Piece, split_into_pieces
from polykiln.pipeline.set_aside import SetAside, set_aside
from polykiln.pipeline.stages import Stages
from polykiln.pipeline.transforms import rotation_from_degrees


@dataclass(frozen=True)
class Source:
    mesh: Mesh  # `part_ids` index `pieces`, and `group_ids` the layout's groups
    materials: tuple[Material, ...]
    layout: Layout
    pieces: tuple[Piece, ...]
    part_names: tuple[str, ...]  # before any merge
    spare_nodes: tuple[int, ...]  # which a merge may have left without a purpose
    aside: SetAside
    warnings: tuple[str, ...]


def source_inputs(options: Options, name: str) -> tuple[object, ...]:
    """Whatever `prepare_source` depends on, besides the model."""
    placing = options.up, options.unit, options.rotate, options.crop
    reading = *placing, options.importance
    return (
        *reading,
        options.crease_angle,
        options.merge and name,
        options.static,
        options.texture_sets == "part",
        _may_bake(options),
    )


def prepare_source(model: Model, name: str, options: Options, stages: Stages) -> Source:
    with stages.running("read"):
        flat, moving, spare, aside, warnings = _read(model, options)
        if options.crop:
            flat = crop(flat, options.crop)
        layout, materials = flat.layout, flat.materials
        names = distinct(layout.nodes[part.node].name or part.mesh_name or "unnamed" for part in layout.parts)
        new_parts = np.arange(len(names), dtype=np.int32)
        if options.merge:
            layout, new_parts = merge_parts(layout, moving, name)
        texture_sets = names if options.texture_sets == "part" else [""] * len(names)
        mesh, pieces = split_into_pieces(flat.mesh, materials if _may_bake(options) else (), new_parts, texture_sets)
        del flat
    if options.merge and len(layout.parts) > 1:
        apart = listed([layout.nodes[part.node].name for part in layout.parts])
        warnings += (f"These move, so they stay apart unless the build is static: {apart}.",)
    with stages.running("clean"):
        cleaned = clean(mesh, materials, crease_angle_deg=options.crease_angle)
    return Source(cleaned.mesh, materials, layout, pieces, tuple(names), spare, aside, (*warnings, *cleaned.warnings))


def _may_bake(options: Options) -> bool:
    """Otherwise every level keeps the source's materials, and nothing need come apart between them."""
    return options.bake_lods or not options.keep_uvs


def _read(model: Model, options: Options) -> tuple[Flattened, set[int], tuple[int, ...], SetAside, tuple[str, ...]]:
    """With the moving nodes, the spare ones and the warnings. The scene's own arrays are released on return."""
    scene, aside = set_aside(model.read(up=options.up, unit=options.unit))
    if options.importance:
        scene = with_paint_everywhere(scene, options.importance)
    rotation = rotation_from_degrees(options.rotate) if options.rotate else None
    moving = set() if options.static else moving_nodes(scene)
    spare = tuple(sorted({*spare_nodes(scene, moving)} - {*aside.nodes})) if options.merge else ()
    warnings = *scene.warnings, *(() if options.static else _motion_dropped(scene)), *_structure_dropped(scene)
    return flatten(scene, rotation=rotation), moving, spare, aside, warnings


def _motion_dropped(scene: Scene) -> Iterator[str]:
    if scene.rig and scene.rig.skeletons:
        yield "The rig was dropped: the asset stands in its rest pose, and the joints are plain nodes."
    if scene.rig and scene.rig.clips:
        yield f"Animations were dropped: {listed([clip.name for clip in scene.rig.clips])}."
    if morphs := [morph.name for mesh in scene.meshes for morph in mesh.morphs]:
        yield f"Morph targets were frozen at their default weights: {listed(morphs)}."


def _structure_dropped(scene: Scene) -> Iterator[str]:
    if any(node.lods for node in scene.nodes):
        yield "The source's own lower levels were dropped."
    if any(mesh.creases for mesh in scene.meshes):
        yield "Subdivision creases were dropped."
