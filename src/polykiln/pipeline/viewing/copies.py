"""A scene's streams, instances and crowds, as the renderer takes them."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np

from polykiln.core.clusters import ClusteredModel
from polykiln.core.errors import PolykilnError
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.viewing.clips import clip_names, find_clip, has_clip
from polykiln.pipeline.viewing.coat_tables import CoatTable
from polykiln.pipeline.viewing.coating import coated_levels, coated_scene
from polykiln.pipeline.viewing.copy_tables import CopiesTable, CrowdTable, StreamingTable
from polykiln.pipeline.viewing.description import AssetTable, matrix_of
from polykiln.pipeline.viewing.models import is_stream
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime.assets import coverages_of
from polykiln.runtime.instancing.arrangements import Arrangement, Listed
from polykiln.runtime.world import Budgets, Crowd, Instances

_STREAM_KEYS = ("file", "position", "rotation", "scale", "level", "coats")


def check_streamed(asset: AssetTable) -> None:
    for each in fields(asset):
        if each.name not in _STREAM_KEYS and getattr(asset, each.name) != each.default:
            raise PolykilnError(f"{asset.file}: a stream takes only {', '.join(_STREAM_KEYS[1:])}. Drop {each.name}.")


def streamed_assets(assets: Sequence[AssetTable], options: ViewingOptions, shelf: Shelf) -> dict[Instances, Path]:
    """The placements of one file are drawn together."""
    groups: dict[tuple[Path, int | None, tuple[CoatTable, ...]], list[AssetTable]] = {}
    for asset in assets:
        check_streamed(asset)
        groups.setdefault((asset.file, _level(asset, options), asset.coats), []).append(asset)
    return {
        Instances(_levels(file, coats, shelf), Listed(np.array(list(map(matrix_of, group)))), level=level): file
        for (file, level, coats), group in groups.items()
    }


def _levels(file: Path, coats: Sequence[CoatTable], shelf: Shelf) -> tuple[ClusteredModel, ...]:
    levels = (shelf.stream(file),) if is_stream(file) else shelf.clustered(file)
    with blaming(file):
        return coated_levels(levels, coats, shelf)


def instances_of(table: CopiesTable, arrangement: Arrangement, options: ViewingOptions, shelf: Shelf) -> Instances:
    levels = _levels(table.file, table.coats, shelf)
    if is_stream(table.file):
        return Instances(levels, arrangement, level=_level(table, options))
    coverages = coverages_of(shelf.model(table.file), len(levels))
    return Instances(levels, arrangement, coverages, _level(table, options))


def crowd_of(table: CrowdTable, arrangement: Arrangement, options: ViewingOptions, shelf: Shelf) -> Crowd:
    if is_stream(table.file):
        raise PolykilnError(f"{table.file}: a stream holds no rig. Put it under [[instances]], or name a character.")
    scene = shelf.model(table.file)
    names = tuple(clip_names(scene)[:1]) if table.clips is None else table.clips
    with blaming(table.file):
        scene = coated_scene(scene, table.coats, shelf)
        clips = [find_clip(scene, name) for name in names]
        if options.clip and has_clip(scene, options.clip):
            clips = [find_clip(scene, options.clip)]
    return Crowd(
        scene,
        arrangement,
        clips=tuple(clip for clip in clips if clip is not None),
        tints=table.tints,
        skins=tuple(shelf.image(each, is_color=True) for each in table.skins),
        decals=tuple(shelf.image(each, is_color=True) for each in table.decals),
        decal_count=table.decal_count,
        decal_size=table.decal_size,
        tessellated=table.tessellated if options.displacement in (None, "tessellate") else 0,
        tessellation=options.tessellation or table.tessellation,
        tessellation_distance=table.tessellation_distance,
        level=_level(table, options),
    )


def blends(tables: Sequence[AssetTable | CopiesTable], shelf: Shelf) -> Iterator[str]:
    """A warning for each of their files that has glass or the like, which may vanish."""
    for file in dict.fromkeys(table.file for table in tables):
        model = shelf.stream(file) if is_stream(file) else shelf.model(file)
        if any(material.alpha_mode == "blend" for material in model.materials):
            cause = "Streams, instances and crowds draw a blended material as a cut-out"
            yield f"{file}: {cause}, so what is under half opaque does not show."


def budgets_of(table: StreamingTable) -> Budgets:
    return Budgets(
        table.geometry, table.textures, table.heights, table.ground, table.ram, table.frame_ms, table.error_pixels
    )


def _level(table: AssetTable | CopiesTable, options: ViewingOptions) -> int | None:
    return table.level if options.level is None else options.level
