"""Gives meshes the materials of their plans, one for each UDIM tile."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from polykiln.core.arrays import Array
from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import PolyMesh
from polykiln.formats.linked_files import LinkedFiles
from polykiln.formats.material_packing import Packer
from polykiln.formats.material_plans import MapPlan, MaterialPlan, Slot
from polykiln.formats.udim import FIRST_TILE, face_tiles, tile_offset, tile_set
from polykiln.geometry.polygons import faces_by_id


def with_materials(
    meshes: Sequence[PolyMesh], plans: Sequence[MaterialPlan], files: LinkedFiles
) -> tuple[tuple[PolyMesh, ...], tuple[Material, ...]]:
    """A material with UDIM maps becomes one for each tile that its faces lie in. Its first tile keeps its number."""
    packer, placed = Packer(files), _tiles_of_faces(meshes, plans)
    ids = [mesh.material_ids for mesh in meshes]
    materials, further = [], list[Material]()
    for number, plan in enumerate(plans):
        tiles = sorted({tile for _, tile, _ in placed[number]})
        slots = [slot for slot, each in plan.maps.items() if _is_tiled(each, tiles, files)]
        if not slots:
            materials.append(packer.material(plan))
            continue
        first, *rest = (packer.material(_for_tile(plan, slots, tile, len(tiles) > 1)) for tile in tiles)
        numbers = {tile: len(plans) + len(further) + place for place, tile in enumerate(tiles[1:])}
        materials.append(first)
        further += rest
        for mesh, tile, faces in placed[number]:
            own = ids[mesh]
            assert own is not None
            ids[mesh] = own = own.copy() if own is meshes[mesh].material_ids else own
            own[faces] = numbers.get(tile, number)
    return tuple(replace(mesh, material_ids=own) for mesh, own in zip(meshes, ids, strict=True)), (*materials, *further)


def _tiles_of_faces(
    meshes: Sequence[PolyMesh], plans: Sequence[MaterialPlan]
) -> dict[int, list[tuple[int, int, Array]]]:
    """For each plan that may be tiled: a mesh, a tile, and the faces in it."""
    uv_sets = {
        number: each.placement.uv_set
        for number, plan in enumerate(plans)
        for each in plan.maps.values()
        if tile_set(each.file_name)
    }
    placed = defaultdict[int, list[tuple[int, int, Array]]](list)
    for index, mesh in enumerate(meshes if uv_sets else ()):
        tiles: dict[int, Array] = {}
        for number, faces in faces_by_id(mesh.material_ids) if mesh.material_ids is not None else ():
            if (uv_set := uv_sets.get(number)) is not None:
                if uv_set not in tiles:
                    tiles[uv_set] = face_tiles(mesh, uv_set)
                placed[number] += [(index, tile, faces[own]) for tile, own in faces_by_id(tiles[uv_set][faces])]
    return placed


def _is_tiled(plan: MapPlan, tiles: list[int], files: LinkedFiles) -> bool:
    """Exporters often name just one tile. A number is taken so only if another tile in use has its file too."""
    if not tiles or (names := tile_set(plan.file_name)) is None:
        return False
    if names.named_tile is None:
        return True
    others = [tile for tile in tiles if tile != names.named_tile]
    return names.named_tile in (FIRST_TILE, *tiles) and any(files.has(names.name_of(t), plan.beside) for t in others)


def _for_tile(plan: MaterialPlan, slots: list[Slot], tile: int, is_one_of_many: bool) -> MaterialPlan:
    maps = dict(plan.maps)
    for slot in slots:
        names = tile_set(maps[slot].file_name)
        assert names
        placement = Texture(Image(""), maps[slot].placement.uv_set, ("clamp", "clamp"), offset=tile_offset(tile))
        maps[slot] = replace(maps[slot], file_name=names.name_of(tile), placement=placement)
    return MaterialPlan(replace(plan.plain, name=f"{plan.plain.name}.{tile}") if is_one_of_many else plan.plain, maps)
