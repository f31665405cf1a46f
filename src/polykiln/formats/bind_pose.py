"""The pose in which a rig's skins were bound, which need not be the one in which it rests."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F64_2D, F64_3D, Array
from polykiln.core.rig import Rig, Skeleton
from polykiln.core.scene import Scene
from polykiln.formats.animation import composed, rest_transform, through_parents

# How unlike, as a share of the model's size, a mesh's node and its joints may place it, and still mean the same.
_ALIKE = 0.5
_VOTING_JOINTS = 64
_FLATTEST_SCALE = 1e-6


def bind_pose(scene: Scene, rig: Rig) -> tuple[list[F64_2D], F64_3D]:
    """Where each skeleton's meshes stand unposed, and every node's matrix when the joints are as they were bound.

    Baking in any other pose would change how the skin bends.
    """
    own = np.array([_unflattened(node.parent_from_node) for node in scene.nodes])
    resting = through_parents(scene.nodes, own)
    bound: dict[int, F64_2D] = {}
    roots_from_binds = []
    for number, skeleton in enumerate(rig.skeletons):
        is_usable = np.abs(np.linalg.det(skeleton.joint_from_bind)) > 0
        usable = {joint: skeleton.joint_from_bind[at] for at, joint in enumerate(skeleton.joints) if is_usable[at]}
        if shared := usable.keys() & bound.keys():
            matrix = bound[min(shared)] @ usable[min(shared)]
        elif usable:
            matrix = _upright(scene, number, resting, is_usable)
        else:
            matrix = np.eye(4)
        roots_from_binds.append(matrix)
        bound = {joint: matrix @ np.linalg.inv(inverse) for joint, inverse in usable.items()} | bound
    return roots_from_binds, through_parents(scene.nodes, own, bound)


def with_unweighted_bones(scene: Scene, bones: Collection[int]) -> Scene:
    """Each skeleton gains those of `bones` that are joined to it, such as fingertips, on which no vertex hangs."""
    if scene.rig is None:
        return scene
    tops: dict[int, int] = {}
    for bone in sorted(bones):
        parent = scene.nodes[bone].parent
        tops[bone] = bone if parent is None else tops.get(parent, bone)
    roots_from_binds, worlds = bind_pose(scene, scene.rig)

    def completed(skeleton: Skeleton, roots_from_bind: F64_2D) -> Skeleton:
        joints = set(skeleton.joints)
        own_tops = {tops.get(joint) for joint in joints}
        added = [bone for bone, top in tops.items() if top in own_tops and bone not in joints]
        matrices = np.concatenate([skeleton.joint_from_bind, np.linalg.pinv(worlds[added]) @ roots_from_bind])
        return replace(skeleton, joints=(*skeleton.joints, *added), joint_from_bind=matrices)

    return replace(
        scene, rig=replace(scene.rig, skeletons=tuple(map(completed, scene.rig.skeletons, roots_from_binds)))
    )


def _upright(scene: Scene, number: int, resting: F64_3D, is_usable: Array) -> F64_2D:
    """Where the mesh's own node puts it, which is seldom tilted, if some joint agrees; else the most typical joint."""
    assert scene.rig is not None
    skeleton = scene.rig.skeletons[number]
    rests = (resting[list(skeleton.joints)] @ skeleton.joint_from_bind)[is_usable]
    for index, node in enumerate(scene.nodes):
        mesh = None if node.mesh is None else scene.meshes[node.mesh]
        if node.skeleton == number and mesh and mesh.skin and len(mesh.positions):
            reach = float(np.nan_to_num(np.abs(mesh.positions), posinf=0).max())
            to_size = np.array([reach, reach, reach, 1]) / max(reach * np.abs(rests[0, :3, :3]).max(), 1e-300)
            held = np.bincount(mesh.skin.joints.ravel(), mesh.skin.weights.ravel(), len(is_usable))[is_usable]
            heaviest = np.argsort(-held, kind="stable")[:_VOTING_JOINTS]
            gaps = np.abs((rests[heaviest, None] - rests[heaviest]) * to_size).max(axis=(2, 3))
            typical = rests[heaviest[(gaps @ held[heaviest]).argmin()]]
            is_bound = np.abs((rests - typical) * to_size).max() < 1e-3
            is_near = np.abs((resting[index] - rests) * to_size).max(axis=(1, 2)).min() < _ALIKE
            return np.asarray(resting[index] if is_near and not is_bound else typical)
    return np.asarray(rests[0])


def _unflattened(matrix: F64_2D) -> F64_2D:
    """A part that rests at no scale waits for a clip to show it."""
    lengths = np.linalg.norm(matrix[:3, :3], axis=0)
    if lengths.min() > _FLATTEST_SCALE * min(lengths.max(), 1):
        return matrix
    transform = rest_transform(matrix)
    return composed(np.array(transform["translation"]), np.array(transform["rotation"]), np.ones(3))
