"""Which image each face of the low poly is baked into, and which face wins where several share texels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.bake.source import triangle_areas
from polykiln.core.arrays import BOOL_1D, F32_1D, I32_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, Mesh
from polykiln.formats.gltf.write_materials import textures_of
from polykiln.formats.udim import FIRST_TILE
from polykiln.geometry.grouping import first_equal_rows
from polykiln.geometry.polygons import faces_by_id
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.topology import face_components
from polykiln.pipeline.names import listed

MAX_ATLASES = 256
_COLUMNS, _ROWS = 10, 100
# A shell that pokes this far out of its tile is still meant to be in it.
_OVERHANG = 0.01
# Copies agree to this in UV, whatever rounding their offset and the file's decimals brought.
_SAME_UV = 2e-4
_COPIED_SHARE = 0.95
# A face that spans more tiles than this has a tiling texture, and is baked where its middle is.
_MOST_TILES_ACROSS = 3
# A shell has no high poly under it if that is this far away, as a share of the shell's size, and in diagonals.
_ASTRAY_SHARE, _LEAST_ASTRAY = 0.1, 0.002
# Readers split a material that has UDIM textures, and name the pieces so.
_TILE_ENDING = re.compile(r"\.1\d{3}$")


@dataclass(frozen=True)
class Atlas:
    texture_set: int
    tile: int | None  # its UDIM number, in a set that has tiles
    wraps: bool  # whether any of its UVs lie outside the unit square


@dataclass(frozen=True)
class TextureSets:
    names: list[str]
    atlases: list[Atlas]
    face_atlases: I32_1D  # the one that each face of the low poly wears
    # A face is placed once in each tile that it reaches. Where placed faces overlap, the first wins.
    placed: Mesh  # with atlases for material ids, and UVs in the unit square
    placed_faces: I32_1D  # the face of the low poly that each stands for
    warnings: list[str]


@dataclass(frozen=True)
class _Shells:
    """Each of these is per face."""

    ids: I32_1D
    tiles: Array  # the column and row of the shell's middle, with v running up
    crosses: BOOL_1D  # into another tile
    is_mirrored: BOOL_1D


def plan_texture_sets(low: Mesh, materials: Sequence[Material], gaps: F32_1D, udim: str) -> TextureSets:
    """`gaps` says how far each face is from the part of the high poly that it sees."""
    uvs = low.uv_sets[0].values[low.uv_sets[0].rows(low.faces)].astype(np.float64)
    uvs[..., 1] = 1 - uvs[..., 1]
    uvs = uvs.clip(-1e6, 1e6)
    names, face_sets = _sets(low, materials)
    shells = _find_shells(low, uvs, face_sets)
    faces, tiles = _placements(uvs)
    placed_atlases, face_atlases = np.empty(len(faces), np.int32), np.empty(len(uvs), np.int32)
    is_moved = np.empty(len(faces), np.bool_)
    atlases: list[Atlas] = []
    wrapping = []
    for (index, own), (_, places) in zip(faces_by_id(face_sets), faces_by_id(face_sets[faces]), strict=True):
        numbers = _own_tiles(uvs, shells, own, udim)
        reached = _numbers(tiles[places])
        is_moved[places] = ~np.isin(reached, numbers)
        placed_atlases[places] = len(atlases) + _place_in(numbers, reached)
        face_atlases[own] = len(atlases) + _place_in(numbers, _numbers(np.floor(uvs[own].mean(axis=1))))
        has_tiles, wraps = numbers != [FIRST_TILE], bool(np.abs(uvs[own] - 0.5).max() > 0.5 + _SAME_UV)
        atlases += [Atlas(index, number if has_tiles else None, wraps) for number in numbers]
        if (is_moved[places] & shells.crosses[faces[places]]).any():
            wrapping.append(names[index] or "LOW")
    if len(atlases) > MAX_ATLASES:
        raise PolykilnError(
            f"its materials and UV tiles need {len(atlases):,} sets of maps, and the limit is {MAX_ATLASES}. "
            "Join materials, or use --udim off."
        )

    astray = _astray(low, shells.ids, gaps)
    order = np.lexsort((faces, shells.is_mirrored[faces], is_moved, astray[faces]))
    faces, local = faces[order], (uvs[faces] - tiles[:, None])[order]
    local[..., 1] = 1 - local[..., 1]
    rows = np.arange(3 * len(faces), dtype=np.int32).reshape(-1, 3)
    placed_uvs = Attribute(local.reshape(-1, 2).astype(np.float32), rows)
    placed = replace(low.take_faces(faces), uv_sets=(placed_uvs,), material_ids=placed_atlases[order])
    way_out = "If they are meant as UDIMs, use --udim on." * (udim == "auto")
    warning = f"Some UV shells of {listed(wrapping)} cross a tile's border, and wrap round. {way_out}".strip()
    return TextureSets(names, atlases, face_atlases, placed, faces, [warning] * bool(wrapping))


def _sets(low: Mesh, materials: Sequence[Material]) -> tuple[list[str], I32_1D]:
    """The name of each set that some face is in, and each face's set."""
    numbers: dict[tuple[str, int | None], int] = {}
    material_sets = np.zeros(len(materials), np.int32)
    for index in np.unique(low.material_ids).tolist():
        name = materials[index].name
        is_tile = _TILE_ENDING.search(name) and textures_of(materials[index])
        key = (_TILE_ENDING.sub("", name), None) if is_tile else (name, index)
        material_sets[index] = numbers.setdefault(key, len(numbers))
    return [name for name, _ in numbers], material_sets[low.material_ids]


def _find_shells(low: Mesh, uvs: Array, face_sets: I32_1D) -> _Shells:
    """A shell that is folded over its mirror line counts as two."""
    first, second = (uvs[:, 1:] - uvs[:, :1]).transpose(1, 2, 0)
    is_mirrored = first[0] * second[1] < first[1] * second[0]
    kinds = np.repeat(2 * face_sets + is_mirrored, 3)
    corners = np.column_stack([uvs.reshape(-1, 2).astype(np.float32).view(np.int32), low.faces.ravel(), kinds])
    ids, count = face_components(first_equal_rows(corners.astype(np.int32)).reshape(-1, 3), len(corners))
    lows, highs = np.full((count, 2), np.inf), np.full((count, 2), -np.inf)
    np.minimum.at(lows, ids, uvs.min(axis=1))
    np.maximum.at(highs, ids, uvs.max(axis=1))
    tiles = np.floor((lows + highs) / 2)
    crosses = ((lows < tiles - _OVERHANG) | (highs > tiles + 1 + _OVERHANG)).any(axis=1)
    return _Shells(ids, tiles[ids], crosses[ids], is_mirrored)


def _placements(uvs: Array) -> tuple[I32_1D, Array]:
    """Each pair of a face and a tile that its box reaches."""
    middles = np.floor(uvs.mean(axis=1))
    first = np.minimum(np.floor(uvs.min(axis=1) + _SAME_UV), middles)
    spans = np.maximum(np.floor(uvs.max(axis=1) - _SAME_UV), middles) - first + 1
    is_tiling = spans.max(axis=1, keepdims=True) > _MOST_TILES_ACROSS
    first, (across, up) = np.where(is_tiling, middles, first), np.where(is_tiling, 1, spans).astype(np.int64).T
    counts = across * up
    faces = np.repeat(np.arange(len(uvs), dtype=np.int32), counts)
    rows, columns = np.divmod(np.arange(len(faces)) - (np.cumsum(counts) - counts)[faces], across[faces])
    return faces, first[faces] + np.column_stack([columns, rows])


def _numbers(tiles: Array) -> Array:
    """Zero for a tile that UDIMs cannot name."""
    is_named = ((tiles >= 0) & (tiles < (_COLUMNS, _ROWS))).all(axis=1)
    return np.where(is_named, FIRST_TILE + tiles[:, 0] + _COLUMNS * tiles[:, 1], 0).astype(np.int64)


def _place_in(own: list[int], numbers: Array) -> Array:
    """What lies in no tile of the set's own wraps into its first."""
    return np.where(np.isin(numbers, own), np.searchsorted(own, numbers), 0)


def _own_tiles(uvs: Array, shells: _Shells, faces: Array, udim: str) -> list[int]:
    """The tiles of one set that get maps, in rising order."""
    if udim == "off":
        return [FIRST_TILE]
    # A face that has no area has no say: unwrappers leave those anywhere.
    faces = faces[triangle_areas(uvs[faces]) > 0]
    crosses = shells.crosses[faces]
    numbers = _numbers(np.where(crosses[:, None], np.floor(uvs[faces].mean(axis=1)), shells.tiles[faces]))
    if udim == "auto":
        numbers[crosses & (numbers != FIRST_TILE)] = 0
    tiles = [(number, faces[own]) for number, own in faces_by_id(numbers.astype(np.int32)) if number]
    if udim == "auto" and tiles:
        first = tiles[0][1]
        tiles[1:] = [(number, own) for number, own in tiles[1:] if not _are_offset_copies(uvs, shells, own, first)]
    return [number for number, _ in tiles] or [FIRST_TILE]


def _are_offset_copies(uvs: Array, shells: _Shells, faces: Array, originals: Array) -> bool:
    """Artists move mirrored and repeated shells aside by whole tiles, so that one copy alone is baked.

    A tile that repeats all of the first, unmirrored, is a UDIM: nobody stacks a whole model on itself.
    """
    own, others = (uvs[each] - shells.tiles[each][:, None] for each in (faces, originals))
    if _share_found(own, others) < _COPIED_SHARE:
        return False
    mirrored_share, original_share = (shells.is_mirrored[each].mean() for each in (faces, originals))
    return bool(abs(mirrored_share - original_share) > 1 - _COPIED_SHARE or _share_found(others, own) < _COPIED_SHARE)


def _share_found(uvs: Array, among: Array) -> float:
    """By corners, since a mirrored quad may be split the other way."""
    cells, known = (np.floor(each.reshape(-1, 2) / _SAME_UV).astype(np.int64) @ [1, 1 << 32] for each in (uvs, among))
    around = [across + (up << 32) for across in (-1, 0, 1) for up in (-1, 0, 1)]
    return float(np.isin(np.unique(cells)[:, None] + around, known).any(axis=1).mean())


def _astray(low: Mesh, shell_ids: I32_1D, gaps: F32_1D) -> BOOL_1D:
    """Artists often sculpt one half, or one bolt of many. The copies that lie elsewhere must not win."""
    areas = face_areas(low.positions, low.faces)
    shell_areas = np.bincount(shell_ids, areas) + 1e-30
    mean_gaps = np.bincount(shell_ids, areas * gaps) / shell_areas
    is_astray: BOOL_1D = (mean_gaps > np.maximum(_ASTRAY_SHARE * np.sqrt(shell_areas), _LEAST_ASTRAY))[shell_ids]
    return is_astray
