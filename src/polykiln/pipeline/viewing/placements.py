"""A scene's `[[assets]]` and the flags, as the renderer's placements."""

import functools
from dataclasses import replace
from pathlib import Path

from polykiln.core.errors import PolykilnError
from polykiln.core.material import Displacement, Texture
from polykiln.core.scene import Scene
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.viewing.clips import find_clip, has_clip
from polykiln.pipeline.viewing.coat_tables import CoatTable
from polykiln.pipeline.viewing.coating import coated_scene
from polykiln.pipeline.viewing.description import AssetTable, LayerTable, matrix_of
from polykiln.pipeline.viewing.models import as_cages, with_layers
from polykiln.pipeline.viewing.options import DRAWING_KINDS, ViewingOptions
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime.pictures import UV_MODES
from polykiln.runtime.world import Crowd, Placement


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
