"""A scene file as one GLB: its assets as nodes, and its instances and crowds as `EXT_mesh_gpu_instancing`."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F64_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.rig import Rig
from polykiln.core.scene import Node, Scene
from polykiln.formats.glb_writer import encode_glb
from polykiln.formats.gltf.write_instances import transform_attributes
from polykiln.formats.side_files import Names, SideFiles
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.model_names import model_name
from polykiln.pipeline.parts.combining import combine
from polykiln.pipeline.scene_conversion.figures import duration_of
from polykiln.pipeline.scene_conversion.models import ExportShelf, at_level
from polykiln.pipeline.scene_conversion.stills import AnimationFiles, still, without_unused
from polykiln.pipeline.transforms import similarity
from polykiln.pipeline.viewing.arranging import arranged
from polykiln.pipeline.viewing.clips import clip_names
from polykiln.pipeline.viewing.copies import check_streamed, crowd_of
from polykiln.pipeline.viewing.copy_tables import CopiesTable, CrowdTable
from polykiln.pipeline.viewing.description import AssetTable, Description, matrix_of
from polykiln.pipeline.viewing.lands import with_assets_grounded
from polykiln.pipeline.viewing.models import is_stream
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.placements import placements_of
from polykiln.runtime.instancing.chance import random_share, random_word
from polykiln.runtime.instancing.placing import Placer
from polykiln.runtime.instancing.plans import LOOK_DRAWS, Placed
from polykiln.runtime.world import Crowd

CROWD_KEY, CROWD_VERSION = "polykiln_crowd", 1
_UNSMOOTHED = ViewingOptions(smoothing="off")


class Exported(NamedTuple):
    files: dict[str, bytes]
    triangles: int  # of all copies
    warnings: list[str]


class _Entry(NamedTuple):
    file: Path
    scene: Scene  # with no origin
    source: object  # entries with an equal one share their meshes
    copies: dict[str, Array] | None = None  # of its only node


def export_scene(path: Path, file_name: str, shelf: ExportShelf, *, animates: bool) -> Exported:
    described, exporter = with_assets_grounded(shelf.description(path), shelf), _Exporter(file_name, shelf, animates)
    if not (described.assets or described.instances or described.crowds):
        raise PolykilnError(
            f"{path}: it holds only a terrain, which polykiln terrain exports as terrain.glb."
            if described.terrain
            else f"{path}: it places no model. polykiln synth bakes a sky, an ocean or smoke for other engines."
        )
    entries = exporter.assets(described.assets)
    entries += filter(None, map(exporter.copies, (*described.instances, *described.crowds)))
    scene, firsts = _together(entries, path.stem)
    instances = {first: entry.copies for entry, first in zip(entries, firsts, strict=True) if entry.copies}
    counts = {node: len(copies["TRANSLATION"]) for node, copies in instances.items()}
    triangles = sum(
        scene.meshes[node.mesh].triangle_count * counts.get(at, 1)
        for at, node in enumerate(scene.nodes)
        if node.mesh is not None
    )
    files = exporter.beside.files | exporter.animation.files
    files[file_name] = encode_glb(scene, reorder=False, instances=instances).data
    warnings = [*scene.warnings, *exporter.warnings, *_losses(described, animates, exporter.has_clips)]
    return Exported(files, triangles, list(dict.fromkeys(warnings)))


class _Exporter:
    def __init__(self, file_name: str, shelf: ExportShelf, animates: bool) -> None:
        self.beside, self.animation = SideFiles(file_name), AnimationFiles(file_name)
        self.warnings: list[str] = []
        self.has_clips = False  # whether any crowd does
        self._shelf, self._animates, self._names = shelf, animates, Names()

    def assets(self, assets: tuple[AssetTable, ...]) -> list[_Entry]:
        plain = tuple(replace(each, coats=()) for each in assets if not is_stream(each.file))
        placements, entries = iter(placements_of(plain, _UNSMOOTHED, self._shelf)), []
        for asset in assets:
            if is_stream(asset.file):
                check_streamed(asset)
                scene, clip = self._shelf.at_level(asset.file, asset.level), None
            else:
                placement = next(placements)
                scene, clip = at_level(placement.scene, asset.level), placement.clip
            placed = _under(scene, clip, self._names.unique(model_name(asset.file)), matrix_of(asset))
            entries.append(_Entry(asset.file, placed, (asset.file, asset.layers, asset.level)))
        # The description of the textures finds a crowd by its node's name.
        self._names = Names(node.name for entry in entries for node in entry.scene.nodes)
        return entries

    def copies(self, table: CopiesTable) -> _Entry | None:
        """None where a density map leaves none."""
        (arrangement, warnings), name = arranged(table, self._shelf), self._names.unique(model_name(table.file))
        self.warnings += warnings
        crowd = crowd_of(table, arrangement, _UNSMOOTHED, self._shelf) if isinstance(table, CrowdTable) else None
        model, clips = self._shelf.at_level(table.file, table.level), sorted({*crowd.clips}) if crowd else []
        placed = Placer(arrangement, model.origin).placed()
        if len(placed.numbers) == 0:
            return None
        self.has_clips |= bool(clips)
        is_animated = self._animates and bool(clips)
        with blaming(table.file):
            scene = self.animation.animated(model, name, clips) if is_animated else still(model, name)
        # The node takes what float32 could not hold.
        middle = similarity(1.0, placed.world_from_models[:, :3, 3].mean(axis=0).round(-3))
        attributes = transform_attributes(np.linalg.inv(middle) @ placed.world_from_models)
        node = Node(name, parent_from_node=middle, mesh=0)
        if crowd:
            attributes |= _looks(crowd, clips, placed)
            node = replace(node, extras={CROWD_KEY: self._legend(crowd, clips)})
        source = name if is_animated else (table.file, table.level)
        return _Entry(table.file, replace(scene, nodes=(node,), origin=np.zeros(3)), source, attributes)

    def _legend(self, crowd: Crowd, clips: list[int]) -> dict[str, object]:
        names, all_clips = clip_names(crowd.scene), (crowd.scene.rig or Rig()).clips
        return {
            "version": CROWD_VERSION,
            "clips": [{"name": names[each], "seconds": duration_of(all_clips[each])} for each in clips],
            "skins": [self.beside.add_color(each, "skin") for each in crowd.skins],
        }


def _looks(crowd: Crowd, clips: list[int], placed: Placed) -> dict[str, Array]:
    def chosen(options: Array, draw: str) -> Array:
        return np.asarray(options[random_word(placed.seeds, LOOK_DRAWS[draw]) % len(options)])

    looks = {}
    if clips:
        looks["_CLIP"] = chosen(np.searchsorted(clips, crowd.clips), "DRAW_CLIP")
        looks["_PHASE"], looks["_PACE"] = random_share(placed.seeds, LOOK_DRAWS["DRAW_PHASE"]), placed.paces
    if crowd.tints:
        looks["_COLOR_0"] = chosen(np.array(crowd.tints), "DRAW_TINT")
    if crowd.skins:
        looks["_SKIN"] = chosen(np.arange(len(crowd.skins)), "DRAW_SKIN")
    return looks


def _under(scene: Scene, clip: int | None, name: str, world_from_asset: F64_2D) -> Scene:
    """Below one new node, and with only that clip."""
    root = Node(name, parent_from_node=world_from_asset @ similarity(1.0, scene.origin))
    nodes = (replace(node, parent=0 if node.parent is None else node.parent + 1) for node in scene.nodes)
    rig = scene.rig and replace(scene.rig, clips=() if clip is None else (scene.rig.clips[clip],))
    return replace(scene, nodes=(root, *nodes), rig=rig and rig.renumbered((1).__add__), origin=np.zeros(3))


def _together(entries: list[_Entry], name: str) -> tuple[Scene, list[int]]:
    """With each entry's first node."""
    if not entries:
        return Scene((), (), name=name), []
    scene = combine([entry.scene for entry in entries], [entry.file for entry in entries])
    firsts, shared, first_meshes = [0], list[int](), dict[object, int]()
    for entry in entries:
        first = first_meshes.setdefault(entry.source, len(shared))
        shared += range(first, first + len(entry.scene.meshes))
        firsts.append(firsts[-1] + len(entry.scene.nodes))
    nodes = tuple(node if node.mesh is None else replace(node, mesh=shared[node.mesh]) for node in scene.nodes)
    return without_unused(replace(scene, nodes=nodes, name=name, extras=None)), firsts[:-1]


def _losses(described: Description, animates: bool, has_clips: bool) -> list[str]:
    copies = *described.instances, *described.crowds
    features = {
        "the ground": described.ground,
        "the terrain": described.terrain,
        "the lights": described.sun or described.lamps or described.environment.file,
        "the sky and its clouds": described.sky or described.clouds,
        "the ocean": described.ocean,
        "smoke": described.smoke,
        "particles": described.particles,
        "coats": any(each.coats for each in described.assets) or any(each.coats for each in copies),
        "the camera": described.camera.cameras(),
        "decals": described.decals or any(each.decals for each in described.crowds),
        "the crowds' paths": any(each.paths for each in described.crowds),
        "smoothing": any(each.smoothing != "off" for each in described.assets),
        "clip offsets": any(each.clip_offset for each in described.assets),
    }
    lost = [name for name, is_there in features.items() if is_there]
    warnings = [f"The GLB leaves out {', '.join(lost)}."] if lost else []
    if has_clips and not animates:
        warnings.append("The crowds stand at rest. Add --vertex-animation to write their clips as textures.")
    if animates and not has_clips:
        warnings.append("The scene has no crowd with clips, so --vertex-animation does nothing.")
    return warnings
