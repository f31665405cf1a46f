"""Displaced meshes as plain triangles."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F32_2D, Array
from polykiln.core.material import Image, Material
from polykiln.core.mesh import Attribute, Mesh, PolyMesh, Skin
from polykiln.formats.gltf.write_materials import textures_of
from polykiln.formats.gltf.write_meshes import completed
from polykiln.geometry.displacing import DisplacedSurface, Owners, blend, owners_of
from polykiln.geometry.normals import shading_normals
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.skinning import strongest
from polykiln.geometry.splitting import split_evenly, split_points
from polykiln.geometry.triangulate import as_polymesh, triangulate
from polykiln.geometry.unique_rows import unique_rows

# Writing takes about 200 bytes for each.
MAX_TRIANGLES = 50_000_000


def expanded(
    polygons: PolyMesh,
    materials: Sequence[Material],
    decode: Callable[[Image], Array],
    segments: int,
    keeps_normal_maps: bool,
) -> PolyMesh:
    mesh = triangulate(polygons)
    used = [materials[number] for number in np.unique(mesh.material_ids) if number >= 0]
    mesh = completed(mesh, used)
    surface = DisplacedSurface(mesh, materials, decode)
    welded, apart = (split_evenly(owners, segments) for owners in (surface.owners, _seams_kept(mesh, surface)))

    over = functools.partial(split_points, surface)

    def of_vertices(values: F32_2D) -> F32_2D:
        return over(welded, functools.partial(blend, mesh, Attribute(values)))

    def of_corners(attribute: Attribute, *, is_direction: bool = False) -> Attribute:
        values = over(apart, functools.partial(blend, mesh, attribute))
        if is_direction:
            values[:, :3] = unit_rows(values[:, :3])
        return Attribute(values, apart.triangles)

    fine = Mesh(
        positions=over(welded, surface.own_points),
        faces=welded.triangles,
        material_ids=mesh.material_ids.repeat(segments**2),
        uv_sets=tuple(map(of_corners, _uv_sets_in_use(mesh, used))),
        colors=mesh.colors and of_corners(mesh.colors),
        skin=mesh.skin and _skin(mesh.skin, mesh.faces[welded.faces], over(welded, lambda _, weights: weights)),
        morphs=tuple(
            replace(
                morph,
                positions=of_vertices(morph.positions),
                normals=None if morph.normals is None else of_vertices(morph.normals),
            )
            for morph in mesh.morphs
        ),
    )
    # A normal map is relative to the base. Without one, the base's normals would hide all the detail.
    if keeps_normal_maps and any(material.normal_texture for material in used):
        normals, tangents = (each and of_corners(each, is_direction=True) for each in (mesh.normals, mesh.tangents))
        fine = replace(fine, normals=normals, tangents=tangents)
    else:
        fine = replace(fine, normals=shading_normals(fine))
    return replace(as_polymesh(fine), name=polygons.name, extras=polygons.extras)


def _seams_kept(mesh: Mesh, surface: DisplacedSurface) -> Owners:
    attributes = filter(None, (mesh.normals, mesh.tangents, mesh.colors, *mesh.uv_sets))
    rows = np.stack([mesh.faces, *(each.rows(mesh.faces) for each in attributes)], axis=2)
    return owners_of(unique_rows(rows.reshape(mesh.faces.size, -1))[1].reshape(-1, 3), surface.is_displaced)


def _uv_sets_in_use(mesh: Mesh, materials: Sequence[Material]) -> tuple[Attribute, ...]:
    """Without a last one that served displacement alone."""
    last = len(mesh.uv_sets) - 1
    displacing = {layer.texture.uv_set for material in materials for layer in material.displacements}
    shading = {texture.uv_set for material in materials for texture in textures_of(material)}
    return mesh.uv_sets[:last] if last > 0 and last in displacing - shading else mesh.uv_sets


def _skin(skin: Skin, corners: Array, weights: F32_2D) -> Skin:
    """With no more influences than the base has."""
    shares = (skin.weights[corners] * weights[:, :, None]).reshape(len(corners), -1)
    return strongest(skin.joints[corners].reshape(shares.shape), shares, skin.joints.shape[1])
