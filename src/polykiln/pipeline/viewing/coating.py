"""Lays a scene file's coats on the materials of what it places."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from polykiln.core.clusters import ClusteredModel
from polykiln.core.coats import Coat, LiveNoise, Mask, Sheets
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Material
from polykiln.core.scene import Scene
from polykiln.pipeline import values
from polykiln.pipeline.names import listed
from polykiln.pipeline.viewing.coat_tables import CoatTable
from polykiln.pipeline.viewing.shelf import Shelf

if TYPE_CHECKING:
    from polykiln.pipeline.viewing.coat_files import CoatFile

_COVERAGE, _MASK_SCALE = 0.5, 2.0
# The share of the surface over which a masked coat comes in.
_MASK_SOFTNESS = 0.12
# A shadow is cast by what is half solid, and knows nothing of coats.
_SHADOWLESS_ALPHA = 0.49


def coated_scene(scene: Scene, tables: Sequence[CoatTable], shelf: Shelf) -> Scene:
    if not tables:
        return scene
    drawn = (scene.meshes[node.mesh] for node in scene.nodes if node.mesh is not None)
    has_uvs = all(mesh.uv_sets for mesh in drawn if mesh.face_count)
    return replace(scene, materials=_coated(scene.materials, tables, shelf, has_uvs))


def coated_levels(
    levels: tuple[ClusteredModel, ...], tables: Sequence[CoatTable], shelf: Shelf
) -> tuple[ClusteredModel, ...]:
    if not tables:
        return levels
    return tuple(
        replace(each, materials=_coated(each.materials, tables, shelf, "uvs" in each.attributes)) for each in levels
    )


def _coated(
    materials: Sequence[Material], tables: Sequence[CoatTable], shelf: Shelf, has_uvs: bool
) -> tuple[Material, ...]:
    materials, names = list(materials), [material.name for material in materials]
    for table in tables:
        for name in table.materials or ():
            if name not in names:
                hint = values.did_you_mean(name, names) or f" It has {listed([*filter(None, names)]) or 'no names'}."
                raise PolykilnError(f"it has no material {name} for a coat.{hint}")
        path = table.file or table.noise
        assert path
        file = shelf.coat(path, table.seed)
        coat = _coat(table, file, shelf, has_uvs)
        for at, material in enumerate(materials):
            if not table.materials or material.name in table.materials:
                materials[at] = replace(material, coats=(*material.coats, coat))
                if coat.blend == "replace" and file.has_alpha:
                    color = (*material.base_color[:3], _SHADOWLESS_ALPHA)
                    materials[at] = replace(materials[at], alpha_mode="blend", base_color=color)
    return tuple(materials)


def _coat(table: CoatTable, file: "CoatFile", shelf: Shelf, has_uvs: bool) -> Coat:
    source = file.source
    if isinstance(source, Sheets):
        source = replace(source, fps=source.fps * (1.0 if table.speed is None else table.speed))
    elif table.speed is not None:
        raise PolykilnError("only a flipbook has a speed. Drop that key from the coat.")
    if table.tiling and not has_uvs:
        raise PolykilnError("it has no UVs for a coat's tiling. Give the coat a size, which needs none.")
    tiling = table.tiling or ((1.0, 1.0) if isinstance(source, Sheets) and has_uvs and not table.size else None)
    size = table.size or file.size
    repeats = tiling or (1 / size, file.aspect / size)
    mask = _mask(table, table.mask, repeats, shelf) if table.mask else None
    return Coat(source, repeats, not tiling, table.blend, table.strength, file.mean_color, table.roughness, mask)


def _mask(table: CoatTable, path: Path, repeats: tuple[float, float], shelf: Shelf) -> Mask:
    """The coat lies where the noise is highest."""
    file, scale = shelf.coat(path, table.seed), table.mask_scale or _MASK_SCALE
    if not isinstance(file.source, LiveNoise) or file.heights is None:
        raise PolykilnError(f"{path}: a mask is a noise with no images among its layers.")
    if not np.ptp(file.heights):
        raise PolykilnError(f"{path}: a mask goes by its noise's height, which is level. Give a layer a height.")
    bare = 1 - (_COVERAGE if table.coverage is None else table.coverage)
    reach = min(_MASK_SOFTNESS / 2, bare, 1 - bare)
    low, high = np.quantile(file.heights, [bare - reach, bare + reach]).tolist() if reach else (4 * bare - 2,) * 2
    return Mask(file.source, (repeats[0] / scale, repeats[1] / scale), (low - 1e-4, high + 1e-4))
