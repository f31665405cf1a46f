"""From a model or a scene file, and the flags, to what the renderer draws."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from polykiln.core.arrays import F64_2D
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Displacement, Texture
from polykiln.core.scene import Scene
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.model_names import is_scene_file, terrain_file
from polykiln.pipeline.viewing.arranging import arranged
from polykiln.pipeline.viewing.coat_tables import CoatTable
from polykiln.pipeline.viewing.coating import coated_scene
from polykiln.pipeline.viewing.copies import blends, budgets_of, crowd_of, instances_of, streamed_assets
from polykiln.pipeline.viewing.description import AssetTable, Description, LampTable, LayerTable, SunTable, matrix_of
from polykiln.pipeline.viewing.lands import ground_height_of, land_of, with_assets_grounded
from polykiln.pipeline.viewing.models import (
    as_cages,
    clip_names,
    find_clip,
    ground_scene,
    has_clip,
    is_stream,
    with_layers,
)
from polykiln.pipeline.viewing.options import DRAWING_KINDS, Triple, ViewingOptions
from polykiln.pipeline.viewing.outdoors import OUTDOOR_EXPOSURE, open_view, sky_table_of, sun_of, with_effects
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.pipeline.viewing.terrain_tables import TerrainTable
from polykiln.runtime.camera_paths import CameraPath
from polykiln.runtime.framing import Framing
from polykiln.runtime.world import UV_MODES, Crowd, Decal, Instances, Lamp, Placement, View, World

_SPOT_CONE_DEG = 45.0
_TERRAIN_ORBIT = 25.0, 30.0


@dataclass(frozen=True)
class Setting:
    world: World
    subjects: tuple[Placement, ...]  # all placements but the ground
    files: tuple[Path, ...]  # of the subjects
    streams: Mapping[Instances, Path]  # the assets that are streams, which are among the instances
    path: CameraPath | None  # None where the camera is to frame the subjects
    framing: Framing
    warnings: tuple[str, ...]


def load_setting(file: Path, options: ViewingOptions, shelf: Shelf, *, plays: bool = False) -> Setting:
    """If it `plays`, a lone model takes its first clip unless it is told otherwise."""
    if is_scene_file(file):
        if options.up:
            raise PolykilnError(f"{file}: --up is for a lone model. In a scene, give the asset a rotation.")
        described = with_assets_grounded(shelf.description(file), shelf)
    elif terrain_file(file):
        if options.up:
            raise PolykilnError(f"{file}: a terrain already has Y up.")
        described = Description(terrain=TerrainTable(file=file))
    elif is_stream(file) and options.up:
        raise PolykilnError(f"{file}: a stream already has Y up. Give --up when you build it.")
    else:
        moves = plays and not is_stream(file) and clip_names(shelf.model(file, options.up))
        described = Description(assets=(AssetTable(file=file, clip="0" if moves else None),))
    assets = tuple(each for each in described.assets if not is_stream(each.file))
    fields = [(each, *arranged(each, shelf)) for each in described.instances]
    throngs = [(each, *arranged(each, shelf)) for each in described.crowds]
    streamed = [each for each in described.assets if is_stream(each.file)]
    streams = streamed_assets(streamed, options, shelf)
    instances = [*streams, *(instances_of(table, arrangement, options, shelf) for table, arrangement, _ in fields)]
    crowds = tuple(crowd_of(table, arrangement, options, shelf) for table, arrangement, _ in throngs)
    subjects = placements_of(assets, options, shelf, crowds)
    panorama = options.environment or described.environment.file
    # A panorama brings its own sun, and one more would light the scene from somewhere else.
    sun = described.sun or (SunTable(strength=0.0) if panorama else SunTable())
    land = land_of(described.terrain, options, shelf) if described.terrain else None
    if land and land.terrain.plantings:
        from polykiln.pipeline.viewing.plantings import planted

        with blaming(described.terrain.file if described.terrain else file):
            instances += planted(land)
    sky = None if panorama else sky_table_of(described)
    world = World(
        subjects
        + (
            (Placement(coated_scene(ground_scene(ground), ground.coats, shelf), is_floor=True),)
            if (ground := described.ground)
            else ()
        ),
        sun_of(sun, is_above_air=bool(sky)),
        tuple(map(_lamp, described.lamps)),
        tuple(Decal(shelf.image(each.file, is_color=True), matrix_of(each), each.opacity) for each in described.decals),
        shelf.panorama(panorama) if panorama else None,
        described.environment.strength,
        described.background,
        described.exposure or (OUTDOOR_EXPOSURE if land or sky else 1.0),
        instances=tuple(instances),
        crowds=crowds,
        budgets=budgets_of(described.streaming),
        land=land,
    )
    with blaming(file):
        world = with_effects(world, described, shelf, sky)
    framing = replace(
        Framing(*options.orbit or (_TERRAIN_ORBIT if land else ())), field_of_view_deg=described.camera.field_of_view
    )
    files = tuple(each.file for each in assets)
    scenes = {table.file: shelf.model(table.file) for table, _, _ in (*fields, *throngs) if not is_stream(table.file)}
    scenes |= {path: subject.scene for path, subject in zip(files, subjects, strict=True)}
    warnings = tuple(f"{path}: {warning}" for path, scene in scenes.items() for warning in scene.warnings)
    warnings += tuple(dict.fromkeys(warning for _, _, own in (*fields, *throngs) for warning in own))
    warnings += tuple(blends([*streamed, *described.instances, *described.crowds], shelf))
    path = _path_of(described, options, shelf)
    if not (path or described.has_subjects):
        path = CameraPath({0.0: open_view(world, options.orbit)})
    return Setting(world, subjects, files, streams, path, framing, warnings)


def _path_of(described: Description, options: ViewingOptions, shelf: Shelf) -> CameraPath | None:
    cameras = {0.0: options.camera} if options.camera else {} if options.orbit else described.camera.cameras()
    views = {time: View(np.array(place), np.array(target), angle) for time, (place, target, angle) in cameras.items()}
    if not (options.above_ground if options.camera else views and described.camera.above_ground):
        return CameraPath(views) if views else None
    if not described.terrain:
        raise PolykilnError("--above-ground needs a terrain.")
    return CameraPath(views, ground_height_of(described.terrain, shelf))


def placements_of(
    assets: tuple[AssetTable, ...], options: ViewingOptions, shelf: Shelf, crowds: tuple[Crowd, ...] = ()
) -> tuple[Placement, ...]:
    @functools.cache
    def scene_of(file: Path, layers: tuple[LayerTable, ...], coats: tuple[CoatTable, ...], is_cage: bool) -> Scene:
        scene, displacements = shelf.model(file, options.up), [_displacement(each, shelf) for each in layers]
        with blaming(file):
            scene = coated_scene(as_cages(scene) if is_cage else scene, coats, shelf)
            return with_layers(scene, displacements) if layers else scene

    flags = {name: value for name in DRAWING_KINDS if (value := getattr(options, name)) is not None}
    flagged = [replace(each, **flags) for each in assets]
    scenes = [
        scene_of(each.file, each.layers, each.coats, each.smoothing == "catmull-clark" and each.subdivision != "off")
        for each in flagged
    ]
    # The flag is for those that have the clip. If none has, it is an error.
    have_clip = [has_clip(scene, options.clip) for scene in scenes]
    is_found = any(have_clip) or any(has_clip(crowd.scene, options.clip) for crowd in crowds)
    if options.clip not in (None, "none") and not (is_found or scenes):
        raise PolykilnError(f"--clip names {options.clip}, which nothing that is drawn has.")
    placements = []
    for own, asset, scene, has_it in zip(assets, flagged, scenes, have_clip, strict=True):
        with blaming(asset.file):
            clip = find_clip(scene, asset.clip if has_it or not is_found else own.clip)
        placements.append(
            Placement(
                scene,
                matrix_of(asset),
                clip=clip,
                clip_offset_seconds=asset.clip_offset,
                level=asset.level,
                displacement=asset.displacement,
                smoothing=None if asset.smoothing == "off" else asset.smoothing,
                subdivision=asset.subdivision,
                shows_uvs=options.mode in UV_MODES,
                tessellation=asset.tessellation,
            )
        )
    return tuple(placements)


def _displacement(layer: LayerTable, shelf: Shelf) -> Displacement:
    texture = Texture(shelf.image(layer.file, is_color=False), scale=layer.tiling)
    return Displacement(texture, layer.scale, layer.bias, layer.vector, layer.tension)


def _lamp(lamp: LampTable) -> Lamp:
    if lamp.target is None:
        return Lamp(lamp.position, _light(lamp))
    direction = _triple(np.subtract(lamp.target, lamp.position))
    return Lamp(lamp.position, _light(lamp), direction, lamp.cone or _SPOT_CONE_DEG)


def _light(light: LampTable) -> Triple:
    return _triple(np.multiply(light.color, light.strength))


def _triple(vector: F64_2D) -> Triple:
    x, y, z = vector.tolist()
    return x, y, z
