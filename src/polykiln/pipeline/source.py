"""The high poly: read, flattened, cropped, split into pieces and cleaned."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polykiln.compiler.clean import clean
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.scene import Scene
from polykiln.core.warning_kinds import warning
from polykiln.geometry.rotations import rotation_from_degrees
from polykiln.pipeline.flatten import Flattened, Layout, flatten
from polykiln.pipeline.inputs import Model, ModelFile
from polykiln.pipeline.motion.bones import moves
from polykiln.pipeline.names import distinct, listed
from polykiln.pipeline.options import Options
from polykiln.pipeline.parts.combining import Combined
from polykiln.pipeline.parts.crop import crop
from polykiln.pipeline.parts.importance import with_paint_everywhere
from polykiln.pipeline.parts.left_out import Selection
from polykiln.pipeline.parts.merging import merge_parts, spare_nodes
from polykiln.pipeline.parts.pieces import Piece, split_into_pieces
from polykiln.pipeline.ptex import as_asked, has_ptex, in_atlases, stripped
from polykiln.pipeline.rig_transfer.fit import Fit
from polykiln.pipeline.set_aside import SetAside, set_aside
from polykiln.pipeline.stages import Stages


@dataclass(frozen=True)
class Source:
    # `part_ids` index `pieces`, and `group_ids` the layout's groups. It has a skin if the layout has motion.
    mesh: Mesh
    materials: tuple[Material, ...]
    layout: Layout
    pieces: tuple[Piece, ...]
    part_names: tuple[str, ...]  # before any merge
    part_files: tuple[str, ...]  # likewise, or none for a source of one file
    spare_nodes: tuple[int, ...]  # which a merge may have left without a purpose
    aside: SetAside
    warnings: tuple[str, ...]
    fit: Fit | None = None  # of a rig from another model


class _Read(NamedTuple):
    flat: Flattened
    part_files: tuple[str, ...]
    spare_nodes: tuple[int, ...]
    aside: SetAside
    warnings: tuple[str, ...]
    crease_angle_deg: float | None


def source_inputs(options: Options, name: str) -> tuple[object, ...]:
    """Whatever `prepare_source` depends on, besides the model."""
    reading = options.up, options.unit, options.rotate, options.crop, options.importance, options.static
    smoothing = options.subdivide, bool(options.displacement_map), *options.map_options[1:]
    splitting = options.merge and name, options.texture_sets == "part", _may_bake(options)
    rigging = len(options.clips or ()), bool(options.rig), options.rigid
    return *reading, *smoothing, *splitting, options.crease_angle, *rigging


def prepare_source(model: Model | Selection, name: str, options: Options, stages: Stages) -> Source:
    with stages.running("read"):
        flat, files, spare, aside, warnings, crease_angle = _read(model, options)
        if options.crop:
            flat = crop(flat, options.crop)
        layout, materials = flat.layout, flat.materials
        names = distinct(layout.nodes[part.node].name or part.mesh_name or "unnamed" for part in layout.parts)
        new_parts = np.arange(len(names), dtype=np.int32)
        if options.merge:
            layout, new_parts = merge_parts(layout, name)
        texture_sets = names if options.texture_sets == "part" else [""] * len(names)
        mesh, pieces = split_into_pieces(flat.mesh, materials if _may_bake(options) else (), new_parts, texture_sets)
        del flat
    if options.merge and len(layout.parts) > 1:
        apart = listed([layout.nodes[part.node].name for part in layout.parts])
        warnings += (
            warning("ignored", f"Parts that move stay apart unless the build is static, so the meshes are: {apart}."),
        )
    with stages.running("clean"):
        cleaned = clean(mesh, materials, crease_angle_deg=crease_angle)
    warnings = (*warnings, *cleaned.warnings)
    source = Source(cleaned.mesh, materials, layout, pieces, tuple(names), files, spare, aside, warnings)
    if options.rig:
        with stages.running("transfer"):
            return _rigged(source, ModelFile(options.rig), options)
    return source


def _rigged(source: Source, proxy: Model, options: Options) -> Source:
    from polykiln.pipeline.rig_transfer.stage import with_rig

    scene, names, rigid = _with_clips(stripped(proxy.read()), options), source.part_names, options.rigid or ()
    done = with_rig(source.mesh, source.layout, source.pieces, names, scene, proxy.label, rigid=rigid)
    spare, warnings = (*source.spare_nodes, *done.spare_nodes), (*source.warnings, *done.warnings)
    return replace(source, mesh=done.mesh, layout=done.layout, spare_nodes=spare, warnings=warnings, fit=done.fit)


def _with_clips(scene: Scene, options: Options) -> Scene:
    if not options.clips:
        return scene
    from polykiln.pipeline.motion.clips import with_clips

    return with_clips(scene, options.clips)


def _may_bake(options: Options) -> bool:
    """Otherwise every level keeps the source's materials, and nothing need come apart between them."""
    return options.bake_lods or not options.keep_uvs


def _read(model: Model | Selection, options: Options) -> _Read:
    """The scene's own arrays are released on return."""
    scene, aside = set_aside(as_asked(model.read(up=options.up, unit=options.unit), options))
    node_files = scene.node_files if isinstance(scene, Combined) else ()
    dropped = tuple(_what_is_dropped(scene, options))
    scene = _as_high_poly(scene, options)
    if is_replaced := bool(options.rig) and moves(scene):
        scene = replace(scene, warnings=(*scene.warnings, "The source's own rig was frozen as it rests, and replaced."))
    elif not options.rig:
        scene = _with_clips(scene, options)
    if options.importance:
        scene = with_paint_everywhere(scene, options.importance)
    rotation = rotation_from_degrees(options.rotate) if options.rotate else None
    keeps_motion = not (options.static or options.rig)
    spare = spare_nodes(scene, keeps_motion=keeps_motion) - {*aside.nodes} if options.merge or is_replaced else set()
    flat = flatten(scene, rotation=rotation, keeps_motion=keeps_motion)
    crease_angle = scene.crease_angle_deg if options.crease_angle is None else options.crease_angle
    files = tuple(node_files[part.node] for part in flat.layout.parts) if node_files else ()
    return _Read(flat, files, tuple(sorted(spare)), aside, (*scene.warnings, *dropped), crease_angle)


def _as_high_poly(scene: Scene, options: Options) -> Scene:
    if not options.subdivide:
        scene = in_atlases(scene)
        return replace(scene, materials=tuple(replace(each, cage_map=None) for each in scene.materials))
    from polykiln.pipeline.expanding.scenes import subdivided_scene

    finest = replace(scene, nodes=tuple(replace(node, lods=()) for node in scene.nodes))
    return subdivided_scene(finest, options.subdivide, options, unit=options.unit)


def _what_is_dropped(scene: Scene, options: Options) -> Iterator[str]:
    if any(node.lods for node in scene.nodes):
        yield "The source's own lower levels were dropped."
    if not (options.subdivide or has_ptex(scene)) and any(mesh.creases for mesh in scene.meshes):
        yield "Subdivision creases were dropped. To build from the smooth surface, add --subdivide."
