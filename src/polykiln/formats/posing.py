"""A node's mesh as it stands at rest, with its morphs and skin applied."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from polykiln.core.arrays import F64_2D, F64_3D
from polykiln.core.mesh import Attribute, Mesh, PolyMesh, Surface
from polykiln.core.rig import Skeleton
from polykiln.core.scene import Scene

AnyMesh = TypeVar("AnyMesh", bound=Surface)

MIRROR = np.diag([-1.0, 1.0, 1.0, 1.0])


def are_mirrors(matrices: F64_3D) -> bool:
    with np.errstate(all="ignore"):
        signs = np.sign(np.linalg.det(matrices[:, :3, :3]))
    return bool((signs < 0).any() and not (signs > 0).any())


def is_mirroring(skeleton: Skeleton, roots_from_nodes: F64_3D) -> bool:
    """Such a skin keeps its front faces in front, as a mirrored node does."""
    return are_mirrors(roots_from_nodes[list(skeleton.joints)] @ skeleton.joint_from_bind)


def has_scattered_joints(scene: Scene) -> bool:
    """Whether some skeleton lacks the common root that glTF and engines demand."""
    tops: list[int] = []
    for index, node in enumerate(scene.nodes):
        tops.append(index if node.parent is None else tops[node.parent])
    return any(len({tops[joint] for joint in each.joints}) > 1 for each in (scene.rig.skeletons if scene.rig else ()))


def posed(mesh: AnyMesh, scene: Scene, node: int, roots_from_nodes: F64_3D) -> tuple[AnyMesh, F64_2D]:
    """The frozen mesh, and the matrix that places it. A skin ignores its own node's, as in glTF."""
    positions, normals = mesh.positions, mesh.normals
    for morph in mesh.morphs:
        if morph.default_weight:
            positions = positions + np.float32(morph.default_weight) * morph.positions
            if normals and normals.indices is None and morph.normals is not None:
                normals = Attribute(normals.values + np.float32(morph.default_weight) * morph.normals)
    still = replace(mesh, positions=positions, normals=normals, skin=None, morphs=())
    skeleton_index = scene.nodes[node].skeleton
    if mesh.skin is None or skeleton_index is None or scene.rig is None:
        return still, roots_from_nodes[node]

    skeleton = scene.rig.skeletons[skeleton_index]
    placing = MIRROR if is_mirroring(skeleton, roots_from_nodes) else np.eye(4)
    joints = (placing @ roots_from_nodes[list(skeleton.joints)] @ skeleton.joint_from_bind)[:, :3].astype(np.float32)
    blended = np.zeros((len(positions), 3, 4), np.float32)
    for joint_column, weight_column in zip(mesh.skin.joints.T, mesh.skin.weights.T, strict=True):
        blended += joints[joint_column] * weight_column[:, None, None]

    def skinned(directions: Attribute | None) -> Attribute | None:
        if directions is None:
            return None
        values, indices, linear = directions.values, directions.indices, blended[:, :, :3]
        if indices is not None:  # vertices that share a row may turn differently
            assert isinstance(mesh, Mesh | PolyMesh)
            vertices = mesh.faces if isinstance(mesh, Mesh) else mesh.corners
            values, linear = values[indices.reshape(-1)], linear[vertices.reshape(-1)]
            indices = np.arange(indices.size, dtype=np.int32).reshape(indices.shape)
        turned = np.einsum("vij,vj->vi", linear, values[:, :3])
        turned /= np.maximum(np.linalg.norm(turned, axis=1, keepdims=True), np.finfo(np.float32).tiny)
        return Attribute(np.hstack([turned, values[:, 3:]]), indices)

    positions = np.einsum("vij,vj->vi", blended[:, :, :3], positions) + blended[:, :, 3]
    still = replace(still, shell=mesh.shell and mesh.shell.times(blended[:, :, :3]))
    return replace(still, positions=positions, normals=skinned(normals), tangents=skinned(mesh.tangents)), placing
