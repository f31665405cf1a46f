"""Stands skinned meshes where they belong even without their skins.

glTF ignores a skinned node's transform. Importers that skip skins, and engines that cull by a mesh's own bounds, would
otherwise find a Z-up character lying on its back.

Only a mirror on that node still counts: it says which faces are in front.
"""

import functools
from collections import defaultdict
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F32_2D, F64_2D, Array
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.core.scene import Scene
from polykiln.formats.cages import with_cage, with_scaled_layers
from polykiln.formats.posing import MIRROR, are_mirrors, is_mirroring
from polykiln.geometry.polygons import rewound

_TOLERANCE = 1e-4


def in_scene_space(scene: Scene) -> Scene:
    """Vertices take a transform and bind matrices its inverse, so every pose stays as it was."""
    if not scene.rig or not scene.rig.skeletons:
        return scene
    worlds, meshes, skeletons = scene.scene_from_nodes(), list(scene.meshes), list(scene.rig.skeletons)
    scales: dict[int, float] = {}
    users, owners = defaultdict(list), defaultdict(set)
    for index, node in enumerate(scene.nodes):
        for mesh in () if node.mesh is None else (node.mesh, *node.lods):
            users[node.skeleton].append((index, mesh))
            owners[mesh].add(node.skeleton if meshes[mesh].skin else None)
    for number, skeleton in enumerate(skeletons):
        if not users[number] or any(owners[mesh] != {number} for _, mesh in users[number]):
            continue
        # A rig that rests in its bind pose moves all vertices alike. For any other, the node is the best guess.
        rests = worlds[list(skeleton.joints)] @ skeleton.joint_from_bind
        is_bound = np.abs(rests - rests[0]).max() <= _TOLERANCE * np.abs(rests[0]).max()
        matrix = rests[0] if is_bound else worlds[users[number][0][0]]
        # The meshes are mirrored just where their skeleton is, since Blender's importer goes by that.
        is_mirrored = are_mirrors(worlds[list(skeleton.joints)])
        matrix = (MIRROR if is_mirrored else np.eye(4)) @ np.vstack([matrix[:3], [0, 0, 0, 1]])
        must_flip = is_mirrored != are_mirrors(rests)
        if not _is_similarity(matrix[:3, :3]) or are_mirrors(matrix[None]) != must_flip:
            matrix = MIRROR if must_flip else np.eye(4)
        if not np.allclose(matrix, np.eye(4), atol=_TOLERANCE):
            for mesh in {mesh for _, mesh in users[number]}:
                meshes[mesh] = with_cage(meshes[mesh], functools.partial(_moved, matrix=matrix))
                if meshes[mesh].cage:
                    scales[mesh] = float(abs(np.cbrt(np.linalg.det(matrix))))
            skeletons[number] = replace(skeleton, joint_from_bind=skeleton.joint_from_bind @ np.linalg.inv(matrix))
    moved = replace(scene, meshes=tuple(meshes), rig=replace(scene.rig, skeletons=tuple(skeletons)))
    return with_scaled_layers(moved, scales) if scales else moved


def with_fronts_kept(scene: Scene) -> Scene:
    """As read. Under a mirrored armature, Blender stores the vertices mirrored, and the mirror stays on their node."""
    if not scene.rig:
        return scene
    worlds, nodes, meshes = scene.scene_from_nodes(), list(scene.nodes), list(scene.meshes)
    for index, node in enumerate(scene.nodes):
        if node.mesh is None or node.skeleton is None or not are_mirrors(worlds[[index]]):
            continue
        if not is_mirroring(scene.rig.skeletons[node.skeleton], worlds):
            first = len(meshes)
            meshes += [with_cage(meshes[level], rewound) for level in (node.mesh, *node.lods)]
            nodes[index] = replace(node, mesh=first, lods=tuple(range(first + 1, len(meshes))))
    return replace(scene, nodes=tuple(nodes), meshes=tuple(meshes))


def _is_similarity(linear: F64_2D) -> bool:
    scale = abs(np.cbrt(np.linalg.det(linear)))
    return bool(1e-9 < scale < 1e9 and np.allclose(linear.T @ linear / scale**2, np.eye(3), atol=_TOLERANCE))


def _moved(mesh: PolyMesh, matrix: F64_2D) -> PolyMesh:
    linear = matrix[:3, :3]
    rotation = linear / abs(np.cbrt(np.linalg.det(linear)))

    def times(factor: F64_2D, rows: F32_2D, offset: Array | float = 0.0) -> F32_2D:
        with np.errstate(all="ignore"):
            return np.hstack([np.einsum("ij,vj->vi", factor, rows[:, :3]) + offset, rows[:, 3:]], dtype=np.float32)

    def turned(attribute: Attribute | None) -> Attribute | None:
        return attribute and replace(attribute, values=times(rotation, attribute.values))

    morphs = tuple(
        replace(
            morph,
            positions=times(linear, morph.positions),
            normals=None if morph.normals is None else times(rotation, morph.normals),
        )
        for morph in mesh.morphs
    )
    positions = times(linear, mesh.positions, matrix[:3, 3])
    mesh = replace(
        mesh, positions=positions, normals=turned(mesh.normals), tangents=turned(mesh.tangents), morphs=morphs
    )
    mesh = replace(mesh, shell=mesh.shell and mesh.shell.times(linear))
    if np.linalg.det(linear) > 0:
        return mesh
    if mesh.tangents:
        mesh.tangents.values[:, 3] *= -1
    return rewound(mesh)
