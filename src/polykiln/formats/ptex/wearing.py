"""Gives a scene's meshes the Ptex files that its materials name, or that lie beside it."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image, Material
from polykiln.core.mesh import PolyMesh, Rules
from polykiln.core.scene import Scene
from polykiln.core.warning_kinds import warning
from polykiln.formats.checks import quoted
from polykiln.formats.ptex.cages import check_version, has_cage, is_ours
from polykiln.formats.ptex.decoding import decode_ptex
from polykiln.formats.ptex.fitting import count_for, grids_on
from polykiln.formats.ptex.layout import Ptex
from polykiln.formats.ptex.materials import Dresser, FittedMap
from polykiln.formats.ptex_names import NAMED_MAPS, split_name
from polykiln.geometry.polygons import with_holes

_SLOTS = {"color": "base_color", "roughness": "metallic_roughness", "metallic": "metallic_roughness"}


@dataclass(frozen=True, eq=False)
class Map:
    name: str
    ptex: Ptex
    stated: tuple[float, float] | None = None  # a gain and a bias


def opened(name: str, data: bytes) -> Ptex:
    try:
        check_version((ptex := decode_ptex(data)).metadata)
    except PolykilnError as error:
        raise PolykilnError(f"the texture {quoted(name)} cannot be used: {error}") from None
    return ptex


def role_of(path: Path, ptex: Ptex) -> str:
    """With no word for it in the name, it is displacement if it has one deep channel, or falls below zero."""
    if role := split_name(path)[1]:
        return role
    texels = ptex.texels
    is_length = texels.itemsize > 1 and (texels.shape[1] == 1 or (texels < 0).mean() > 0.1)
    return "displacement" if is_length and not is_ours(ptex.metadata) else "color"


def with_ptex(scene: Scene, beside: Sequence[Path], own: Mapping[str, Map] | None = None) -> Scene:
    """Each mesh gets materials of its own, since the textures are its own. `own` is what a .ptx model itself holds."""
    warnings = list(scene.warnings)
    found = _found(scene, beside, dict(own or {}), warnings)

    @functools.cache
    def decoded(image: Image, stated: tuple[float, float] | None) -> Map:
        return Map(image.name, opened(image.name, image.encoded or b""), stated)

    named = {
        number: {role: decoded(image, stated) for role, (image, stated) in maps.items()}
        for number, material in enumerate(scene.materials)
        if (maps := material.extensions.get(NAMED_MAPS))
    }
    bare = [replace(each, extensions={}) if number in named else each for number, each in enumerate(scene.materials)]
    materials, meshes, worn = list(bare), list(scene.meshes), list(map(_worn_by, scene.meshes))
    cages = list(map(with_holes, scene.meshes))
    covers = functools.cache(lambda file: _covered(file, cages) or [True] * len(cages))
    for index, mesh in enumerate(cages):
        dresser, numbers, is_flat, on_mesh = None, {}, False, dict[Map, FittedMap]()
        for number in worn[index]:
            material = bare[number] if number >= 0 else Material()
            maps = {role: each for role, each in found.items() if _lacks(material, role) and covers(each)[index]}
            maps |= named.get(number, {})
            if not maps:
                continue
            wearers = [other for other, own in enumerate(worn) if number in own]
            for each in maps.values():
                on_mesh[each] = on_mesh.get(each) or _fitted(each, cages, index, wearers, warnings)
            dresser, is_flat = dresser or Dresser(mesh, warnings), any(each.ptex.is_triangles for each in maps.values())
            # A material's last wearer takes its place, so that no bare copy is left over.
            numbers[number] = number if number >= 0 and index == wearers[-1] else len(materials)
            if numbers[number] != number:
                materials.append(material)
            materials[numbers[number]] = dresser.dressed(material, {role: on_mesh[each] for role, each in maps.items()})
        if numbers:
            table = np.array([numbers.get(each, each) for each in (*range(len(bare)), -1)], np.int32)
            ids = table[np.full(mesh.face_count, -1) if mesh.material_ids is None else mesh.material_ids]
            meshes[index] = replace(
                mesh,
                material_ids=ids,
                is_split=False,
                rules=mesh.rules or (Rules(scheme="bilinear") if is_flat else None),
            )
    return replace(scene, meshes=tuple(meshes), materials=tuple(materials), warnings=tuple(warnings))


def _worn_by(mesh: PolyMesh) -> list[int]:
    return [-1] * (mesh.face_count > 0) if mesh.material_ids is None else np.unique(mesh.material_ids).tolist()


def _covered(file: Map, cages: Sequence[PolyMesh]) -> list[bool] | None:
    """Which meshes a file is for, if no material names it: all of them together, or each that has as many faces."""
    count = len(file.ptex.log_sizes)
    if count_for(file.ptex, cages) == count:
        return [True] * len(cages)
    fits = [count_for(file.ptex, [cage]) == count for cage in cages]
    return fits if any(fits) else None


def _lacks(material: Material, role: str) -> bool:
    if role == "displacement":
        return not (material.displacements or material.cage_map)
    return not getattr(material, f"{_SLOTS.get(role, role)}_texture", None)


def _found(scene: Scene, paths: Sequence[Path], own: dict[str, Map], warnings: list[str]) -> dict[str, Map]:
    """By role. A model that names any Ptex file has said all that it wears."""
    if any(NAMED_MAPS in material.extensions for material in scene.materials):
        return {}
    candidates: dict[str, list[Map]] = {}
    cages = [mesh.uncut or mesh for mesh in scene.meshes]
    for path in paths:
        each = Map(path.name, opened(path.name, path.read_bytes()))
        is_cage = any(mesh.face_starts is not None for mesh in cages)
        # A sculpt or a scan often shares its name with the cage that it was baked to.
        if not _covered(each, cages) and (has_cage(each.ptex.metadata) or not is_cage):
            warnings.append(warning("ignored", f"{quoted(path.name)} is for another mesh, and was left out."))
        elif (role := role_of(path, each.ptex)) not in own:
            candidates.setdefault(role, []).append(each)
    for role, maps in candidates.items():
        if len(maps) > 1:
            names = " and ".join(quoted(each.name) for each in maps[:2])
            raise PolykilnError(f"both {names} seem to be its {role}. Rename one, or name the other in its material.")
    return own | {role: maps[0] for role, maps in candidates.items()}


def _fitted(file: Map, meshes: Sequence[PolyMesh], index: int, wearers: list[int], warnings: list[str]) -> FittedMap:
    """A file covers one mesh, or all that wear its material, or the whole model, in the model's order."""
    ptex, mesh, count = file.ptex, meshes[index], len(file.ptex.log_sizes)
    for covered in ([index], wearers, list(range(len(meshes)))):
        if count_for(ptex, [meshes[each] for each in covered]) == count:
            first = count_for(ptex, [meshes[each] for each in covered if each < index])
            grids, agrees = grids_on(ptex, mesh, first)
            if not agrees:
                warnings.append(
                    warning(
                        "damaged",
                        f"The faces of {quoted(file.name)} have other neighbours than the cage's, so it will look "
                        "scrambled. Export the cage with its faces in their first order.",
                    )
                )
            return FittedMap(file.name, ptex, grids, file.stated)
    if ptex.is_triangles:
        has = f"{mesh.face_count:,} faces" + ", not all triangles" * (mesh.face_starts is not None)
    else:
        has = f"{count_for(ptex, [mesh]):,}: one for a quad, and one for each corner of any other polygon"
    raise PolykilnError(
        f"the texture {quoted(file.name)} has {count:,} {'triangles' if ptex.is_triangles else 'faces'}, but "
        f"{quoted(mesh.name)} has {has}. Export the cage that it was painted on, neither subdivided nor triangulated."
    )
