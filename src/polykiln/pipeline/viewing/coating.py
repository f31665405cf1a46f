"""Lays a scene file's coats on the materials of what it places."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from polykiln.core.clusters import ClusteredModel
from polykiln.core.coats import Coat, LiveNoise, Maps, Mask, Sheets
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


class _Laying(NamedTuple):
    coat: Coat
    materials: tuple[str, ...] | None
    has_alpha: bool


def coated_scene(scene: Scene, tables: Sequence[CoatTable], shelf: Shelf) -> Scene:
    if not tables:
        return scene
    drawn = (scene.meshes[node.mesh] for node in scene.nodes if node.mesh is not None)
    has_uvs = all(mesh.uv_sets for mesh in drawn if mesh.face_count)
    return replace(scene, materials=_coated(scene.materials, _layings(tables, shelf, has_uvs)))


def coated_levels(
    levels: tuple[ClusteredModel, ...], tables: Sequence[CoatTable], shelf: Shelf
) -> tuple[ClusteredModel, ...]:
    if not tables:
        return levels
    # All levels share them, and so count once towards a scene's limit.
    layings = _layings(tables, shelf, all("uvs" in each.attributes for each in levels))
    return tuple(replace(each, materials=_coated(each.materials, layings)) for each in levels)


def _layings(tables: Sequence[CoatTable], shelf: Shelf, has_uvs: bool) -> list[_Laying]:
    layings = []
    for table in tables:
        path = table.file or table.noise
        assert path
        file = shelf.coat(path, table.seed)
        layings.append(_Laying(_coat(table, file, shelf, has_uvs), table.materials, file.has_alpha))
    return layings


def _coated(materials: Sequence[Material], layings: Sequence[_Laying]) -> tuple[Material, ...]:
    materials, names = list(materials), [material.name for material in materials]
    for coat, chosen, has_alpha in layings:
        for name in chosen or ():
            if name not in names:
                hint = values.did_you_mean(name, names) or f" It has {listed([*filter(None, names)]) or 'no names'}."
                raise PolykilnError(f"it has no material {name} for a coat.{hint}")
        for at, material in enumerate(materials):
            if not chosen or material.name in chosen:
                bare = _see_through(material, coat) if coat.blend == "replace" and has_alpha else material
                materials[at] = replace(bare, coats=(*material.coats, coat))
    return tuple(materials)


def _see_through(material: Material, coat: Coat) -> Material:
    """Where a mask or a strength leaves some of the material, that stays as solid as it was."""
    own = 1.0 if material.alpha_mode == "opaque" else material.base_color[3]
    alpha = own if coat.mask or coat.strength < 1 else _SHADOWLESS_ALPHA
    return replace(material, alpha_mode="blend", base_color=(*material.base_color[:3], alpha))


def _coat(table: CoatTable, file: "CoatFile", shelf: Shelf, has_uvs: bool) -> Coat:
    source = file.source
    if isinstance(source, Sheets):
        source = replace(source, fps=source.fps * (1.0 if table.speed is None else table.speed))
    elif table.speed is not None:
        raise PolykilnError("only a flipbook has a speed. Drop that key from the coat.")
    is_seeded = table.noise or table.mask or (isinstance(source, Maps) and source.arrangement)
    if table.seed is not None and not is_seeded:
        raise PolykilnError("only a noise, a mask and Wang tiles have a seed. Drop that key from the coat.")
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
