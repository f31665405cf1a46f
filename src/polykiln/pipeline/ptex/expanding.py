"""Cages that wear Ptex, as ordinary meshes: subdivided, displaced, and with their faces in an atlas."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F32_2D, Array
from polykiln.core.material import TEXTURE_SLOTS, FaceTexels, Image, Material, wears_ptex
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.core.scene import Scene
from polykiln.formats.gltf.write_materials import every_texture_of
from polykiln.formats.unit_vectors import unit_rows
from polykiln.geometry.ptex.atlas import pack
from polykiln.geometry.ptex.filtering import Filter
from polykiln.geometry.ptex.grids import resized
from polykiln.geometry.ptex.refining import Refined, by_corner, on_polygons, quad_places, refined, smooth_level
from polykiln.pipeline.expanding.cages import cage_of
from polykiln.pipeline.options.subdivision import SubdivisionOptions
from polykiln.pipeline.ptex import stripped

_MOST_QUADS = 1 << 22
_MOST_ATLAS_SIDE = 16_384


def ptex_meshes(scene: Scene) -> list[int]:
    worn = [number for number, material in enumerate(scene.materials) if wears_ptex(material)]
    ids = (mesh.material_ids for mesh in scene.meshes)
    return [index for index, own in enumerate(ids) if own is not None and np.isin(own, worn).any()]


def expanded(scene: Scene, *, keeps_polygons: bool = False) -> Scene:
    """At a level that suits each. `keeps_polygons` spares the cages that need no vertices for their detail."""
    chosen, fine = ptex_meshes(scene), {}
    corners = sum(len(scene.meshes[index].corners) for index in chosen)
    for index in chosen:
        cage = cage_of(scene.meshes[index])
        detail = max((len(image.texels) for each in _worn(scene, cage).values() for image in _shaping(each)), default=0)
        is_flat = cage.rules is not None and cage.rules.scheme == "bilinear"
        if not detail and (keeps_polygons or is_flat):
            fine[index] = on_polygons(cage)
        else:
            fine[index] = refined(cage, _level_for(corners, detail * corners / len(cage.corners)))
    return _dressed(
        scene, {index: replace(each, mesh=replace(each.mesh, creases=None, rules=None)) for index, each in fine.items()}
    )


def subdivided(scene: Scene, levels: int, options: SubdivisionOptions, subdivide: Callable[..., Scene]) -> Scene:
    """`subdivide` takes the scene without its Ptex, and perhaps `limit`."""
    materials = scene.materials
    is_shaped = any(map(_shaping, materials))
    is_moved = any(layer.texture.image.faces for each in materials for layer in each.displacements)
    if is_moved and not any(material.cage_map for material in materials):  # the options have been spent on Ptex
        options = SubdivisionOptions()
    smooth = subdivide(stripped(scene), levels, options, **{"limit": True} if is_shaped else {})
    own = [
        replace(
            each, cage_map=None, displacements=tuple(layer for layer in each.displacements if layer.texture.image.faces)
        )
        for each in materials
    ]
    fine = {
        index: Refined(smooth.meshes[index], *quad_places(cage_of(scene.meshes[index]), levels))
        for index in ptex_meshes(scene)
        if smooth.meshes[index] is not scene.meshes[index]
    }
    return _dressed(replace(smooth, materials=(*own, *smooth.materials[len(own) :])), fine)


def _worn(scene: Scene, mesh: PolyMesh) -> dict[int, Material]:
    assert mesh.material_ids is not None
    return {number: scene.materials[number] for number in np.unique(mesh.material_ids).tolist() if number >= 0}


def _dressed(scene: Scene, fine: Mapping[int, Refined]) -> Scene:
    meshes, materials = list(scene.meshes), list(scene.materials)
    for index, each in fine.items():
        own = _worn(scene, each.mesh)
        meshes[index], dressed = _in_atlas(replace(each, mesh=_shaped(each, own)), list(own.values()))
        for number, material in zip(own, dressed, strict=True):
            materials[number] = material
    # What only holes or hidden meshes wear is dropped.
    return stripped(replace(scene, meshes=tuple(meshes), materials=tuple(materials)))


def _shaping(material: Material) -> list[FaceTexels]:
    textures = material.normal_texture, *(layer.texture for layer in material.displacements)
    return [texture.image.faces for texture in textures if texture and texture.image.faces]


def _level_for(corners: int, texels: float) -> int:
    """Smooth, and with about a quad for each texel. The first level has a quad for each corner."""
    wanted = round(math.log(max(texels, 1) / corners, 4))
    return max(smooth_level(corners), 1 + min(wanted, math.floor(math.log(_MOST_QUADS / corners, 4))))


def _shaped(fine: Refined, materials: dict[int, Material]) -> PolyMesh:
    """Each vertex moves once, so nothing cracks. Between materials it takes their mean."""
    mesh = fine.mesh
    if not any(map(_shaping, materials.values())):
        return mesh
    assert mesh.normals and mesh.material_ids is not None
    count, rows = len(mesh.positions), mesh.normals.rows(mesh.corners)
    directions = unit_rows(
        np.stack([np.bincount(mesh.corners, each[rows], count) for each in mesh.normals.values.T], 1)
    )
    offsets, normals, shares = np.zeros((count, 3)), np.zeros((count, 3)), np.zeros((count, 1))
    for number in np.unique(mesh.material_ids).tolist():
        material, corners = materials.get(number, Material()), np.full(count, -1)
        own = np.flatnonzero((mesh.material_ids == number).repeat(4))
        corners[mesh.corners[own]] = own
        vertices = np.flatnonzero(corners >= 0)
        points = fine.faces[corners[vertices] // 4], fine.places.reshape(-1, 2)[corners[vertices]]
        shares[vertices] += 1
        for layer in material.displacements:
            if image := layer.texture.image.faces:
                values = layer.bias + layer.scale * _shares(image, *points)
                offsets[vertices] += values if layer.is_vector else values * directions[vertices]
        image = material.normal_texture.image.faces if material.normal_texture else None
        normals[vertices] += 2 * _shares(image, *points) - 1 if image else np.nan
    shading = Attribute(unit_rows(normals).astype(np.float32)) if np.isfinite(normals).all() else None
    positions = (mesh.positions + offsets / np.maximum(shares, 1)).astype(np.float32)
    morphs = tuple(replace(morph, normals=None) for morph in mesh.morphs)
    return replace(mesh, positions=positions, normals=shading, morphs=morphs)


def _shares(image: FaceTexels, faces: Array, places: Array) -> F32_2D:
    return Filter(image).at(faces, places) / np.float32(np.iinfo(image.texels.dtype).max)


def _in_atlas(fine: Refined, worn: Sequence[Material]) -> tuple[PolyMesh, list[Material]]:
    """The atlas's UVs take the place of the mesh's own, unless some texture needs those."""
    mesh, materials = fine.mesh, list(map(_without_shaping, worn))
    textures = [texture for material in materials for texture in every_texture_of(material)]
    images = {texture.image: texture.image.faces for texture in textures if texture.image.faces}
    if not images:
        return mesh, materials
    log_sizes = np.max([image.log_sizes for image in images.values()], axis=0)
    while (atlas := pack(log_sizes)).side > _MOST_ATLAS_SIDE:
        log_sizes = np.maximum(log_sizes - 1, 0)
    kept = mesh.uv_sets if any(not texture.image.faces for texture in textures) else ()
    painted = {
        key: Image(key.name.rpartition(".")[0], pixels=atlas.painted(_within(image, log_sizes)))
        for key, image in images.items()
    }
    for place, material in enumerate(materials):
        slots = {slot: each for slot in TEXTURE_SLOTS if (each := getattr(material, slot)) and each.image in painted}
        changes = {slot: replace(each, image=painted[each.image], uv_set=len(kept)) for slot, each in slots.items()}
        materials[place] = replace(material, **changes)
    return replace(mesh, uv_sets=(*kept, by_corner(atlas.uvs(fine.faces[:, None], fine.places)))), materials


def _without_shaping(material: Material) -> Material:
    normal, layers = material.normal_texture, material.displacements
    return replace(
        material,
        normal_texture=None if normal and normal.image.faces else normal,
        displacements=tuple(layer for layer in layers if not layer.texture.image.faces),
    )


def _within(image: FaceTexels, log_sizes: Array) -> FaceTexels:
    if (image.log_sizes <= log_sizes).all():
        return image
    smaller = np.minimum(image.log_sizes, log_sizes)
    return replace(image, log_sizes=smaller, texels=resized(image.log_sizes, image.texels, smaller))
