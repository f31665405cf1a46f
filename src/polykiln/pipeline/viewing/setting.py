"""From a model or a scene file, and the flags, to what the renderer draws."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from polykiln.core.arrays import F64_2D
from polykiln.core.errors import PolykilnError
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.model_names import is_scene_file, terrain_file
from polykiln.pipeline.viewing.arranging import arranged
from polykiln.pipeline.viewing.clips import clip_names
from polykiln.pipeline.viewing.coating import coated_scene
from polykiln.pipeline.viewing.copies import blends, budgets_of, crowd_of, instances_of, streamed_assets
from polykiln.pipeline.viewing.description import AssetTable, Description, GroundTable, LampTable, SunTable, matrix_of
from polykiln.pipeline.viewing.lands import ground_height_of, land_of, with_assets_grounded
from polykiln.pipeline.viewing.models import ground_scene, is_stream
from polykiln.pipeline.viewing.options import Triple, ViewingOptions
from polykiln.pipeline.viewing.outdoors import OUTDOOR_EXPOSURE, open_view, sky_table_of, sun_of, with_effects
from polykiln.pipeline.viewing.placements import placements_of
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.pipeline.viewing.terrain_tables import TerrainTable
from polykiln.runtime.camera_paths import CameraPath
from polykiln.runtime.framing import Framing
from polykiln.runtime.world import Decal, Instances, Lamp, Placement, View, World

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
    elif os.path.isfile(file / "terrain.report.json"):  # noqa: PTH113 (never raises)
        raise PolykilnError(f"{file}: it holds no world to draw. Run polykiln terrain again with --outputs world.")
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
        subjects + _floors(described.ground, shelf),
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


def _floors(ground: GroundTable | None, shelf: Shelf) -> tuple[Placement, ...]:
    return (Placement(coated_scene(ground_scene(ground), ground.coats, shelf), is_floor=True),) if ground else ()


def _path_of(described: Description, options: ViewingOptions, shelf: Shelf) -> CameraPath | None:
    cameras = {0.0: options.camera} if options.camera else {} if options.orbit else described.camera.cameras()
    views = {time: View(np.array(place), np.array(target), angle) for time, (place, target, angle) in cameras.items()}
    if not (options.above_ground if options.camera else views and described.camera.above_ground):
        return CameraPath(views) if views else None
    if not described.terrain:
        raise PolykilnError("--above-ground needs a terrain.")
    return CameraPath(views, ground_height_of(described.terrain, shelf))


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
