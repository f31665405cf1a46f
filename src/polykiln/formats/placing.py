"""A scene for formats that have no node tree and one UV set: each instance where it stands in the world."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_2D, F64_2D, Array
from polykiln.core.material import Material, Texture
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.core.scene import Scene
from polykiln.formats.gltf.write_materials import textures_of
from polykiln.formats.posing import posed
from polykiln.formats.unit_vectors import finite, has_direction, unit_rows
from polykiln.formats.values import FAR_DIAGONALS
from polykiln.geometry.polygons import face_sizes, faces_by_id, rewound, spans, starts_of, used_rows


class Mapping(NamedTuple):
    """How a texture lies on a surface."""

    uv_set: int = 0
    offset: tuple[float, float] = (0.0, 0.0)
    rotation: float = 0.0
    scale: tuple[float, float] = (1.0, 1.0)

    def apply(self, uvs: F32_2D) -> F32_2D:
        cosine, sine = math.cos(self.rotation), math.sin(self.rotation)
        moved: Array = (uvs * self.scale) @ np.array([[cosine, -sine], [sine, cosine]]) + self.offset
        return moved.astype(np.float32)


def mapping_of(texture: Texture) -> Mapping:
    return Mapping(texture.uv_set, texture.offset, texture.rotation, texture.scale)


def placed_meshes(scene: Scene) -> list[PolyMesh]:
    """Named after their nodes. Positions are float64 where float32 would round them visibly."""
    roots_from_nodes, placed = scene.scene_from_nodes(), []
    for index, node in enumerate(scene.nodes):
        if node.mesh is not None and scene.meshes[node.mesh].face_count:
            with np.errstate(all="ignore"):
                mesh, matrix = posed(scene.meshes[node.mesh], scene, index, roots_from_nodes)
                mesh = _moved(_with_one_uv_set(mesh, scene.materials), matrix[:3, :3], matrix[:3, 3] + scene.origin)
            placed.append(replace(mesh, name=node.name or mesh.name))
    return placed


def _with_one_uv_set(mesh: PolyMesh, materials: Sequence[Material]) -> PolyMesh:
    """Each face takes the UVs with which its material's first texture is sampled."""
    if not mesh.uv_sets or mesh.material_ids is None:
        return replace(mesh, uv_sets=mesh.uv_sets[:1])
    groups = faces_by_id(mesh.material_ids)
    textures = [textures_of(materials[material]) if material >= 0 else [] for material, _ in groups]
    mappings = [mapping_of(own[0]) if own and own[0].uv_set < len(mesh.uv_sets) else Mapping() for own in textures]
    if len(set(mappings)) == 1:
        uvs = mesh.uv_sets[mappings[0].uv_set]
        return replace(mesh, uv_sets=(replace(uvs, values=mappings[0].apply(uvs.values)),))
    sizes = face_sizes(mesh)
    starts, indices, blocks, row_count = starts_of(sizes), np.empty_like(mesh.corners), [], 0
    for (_, faces), mapping in zip(groups, mappings, strict=True):
        uvs, corners = mesh.uv_sets[mapping.uv_set], spans(starts[faces], sizes[faces])
        rows, renumbered = used_rows(uvs.rows(mesh.corners)[corners])
        indices[corners] = renumbered + row_count
        blocks.append(mapping.apply(uvs.values[rows]))
        row_count += len(rows)
    return replace(mesh, uv_sets=(Attribute(np.concatenate(blocks), indices),))


def _moved(mesh: PolyMesh, linear: F64_2D, translation: Array) -> PolyMesh:
    mesh = replace(mesh, tangents=None)
    if not translation.any() and np.array_equal(linear, np.eye(3)):
        return mesh
    # einsum rather than a matrix product, whose rounding depends on the BLAS library's threads.
    offsets = np.einsum("ij,vj->vi", linear, mesh.positions)
    positions = offsets + translation
    if np.abs(translation).max() <= FAR_DIAGONALS * np.abs(finite(offsets)).max():
        positions = positions.astype(np.float32)
    is_mirrored = np.linalg.det(linear) < 0
    if mesh.normals:
        cofactors = np.cross(linear[[1, 2, 0]], linear[[2, 0, 1]]) * (-1 if is_mirrored else 1)
        turned = np.einsum("ij,vj->vi", cofactors, mesh.normals.values)
        mesh = replace(mesh, normals=replace(mesh.normals, values=unit_rows(turned) * has_direction(turned)[:, None]))
    return replace(rewound(mesh) if is_mirrored else mesh, positions=positions)
