"""How a scene that moves is held as one mesh: in its bind pose, with every vertex skinned to one list of bones.

A rigid part has one bone, the nearest moving node at or above it. Morph targets of one name share a slot.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.core.arrays import F64_2D, F64_3D, I32_1D
from polykiln.core.mesh import Mesh, Morph, Skin
from polykiln.core.rig import Rig, Skeleton
from polykiln.core.scene import Node, Scene
from polykiln.formats.animation import composed, rest_transform, through_parents
from polykiln.geometry.skinning import strongest

STILL = -1
# How unlike, as a share of the model's size, a mesh's node and its root joint may place it, and still mean the same.
_ALIKE = 0.5
_FLATTEST_SCALE = 1e-6


@dataclass(frozen=True)
class Target:
    """One of a part's morph targets."""

    name: str
    slot: int  # among the flattened mesh's
    default_weight: float
    has_normals: bool


@dataclass(frozen=True)
class Motion:
    rig: Rig
    # The bones are each skeleton's joints in turn, and then those of the rigid parts.
    bone_nodes: I32_1D  # `STILL` for what never moves
    node_from_roots: F64_3D  # per bone, in the pose that the mesh is held in
    roots_from_nodes: F64_3D  # per node, likewise
    slot_names: tuple[str, ...]

    def first_bone(self, skeleton: int) -> int:
        return sum(len(each.joints) for each in self.rig.skeletons[:skeleton])


def moves(scene: Scene) -> bool:
    drawn = (scene.meshes[node.mesh] for node in scene.nodes if node.mesh is not None)
    return bool(scene.rig and (scene.rig.skeletons or scene.rig.clips)) or any(mesh.morphs for mesh in drawn)


def moving_nodes(rig: Rig) -> set[int]:
    """Joints count even with no clip, since a game will move them."""
    animated = {each.node for clip in rig.clips for each in clip.channels if each.target != "weights"}
    return animated | {joint for skeleton in rig.skeletons for joint in skeleton.joints}


def anchors_of(nodes: Sequence[Node], moving: Collection[int]) -> list[int]:
    """For each node, the nearest of `moving` at or above it, or `STILL`."""
    anchors: list[int] = []
    for index, node in enumerate(nodes):
        anchors.append(index if index in moving else STILL if node.parent is None else anchors[node.parent])
    return anchors


class Binder:
    """Gives each drawn mesh its share of the bones and slots, and then `motion`."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._rig = scene, scene.rig or Rig()
        self._anchors = anchors_of(scene.nodes, moving_nodes(self._rig))
        self._roots_from_binds, self._worlds = _bind_pose(scene, self._rig)
        self._firsts = np.cumsum([0, *(len(each.joints) for each in self._rig.skeletons)]).tolist()
        self._rigid_bones: dict[int, int] = {}
        self._slots: dict[tuple[str, int], int] = {}

    def skeleton_of(self, node: int) -> int | None:
        own = self._scene.nodes[node]
        has_skin = own.mesh is not None and self._scene.meshes[own.mesh].skin is not None
        return own.skeleton if has_skin and self._rig.skeletons else None

    def roots_from_mesh(self, node: int) -> F64_2D:
        skeleton = self.skeleton_of(node)
        return np.asarray(self._worlds[node] if skeleton is None else self._roots_from_binds[skeleton])

    def bound(self, mesh: Mesh, node: int) -> tuple[Mesh, tuple[Target, ...]]:
        """Morphs keep their order, and lose their normals, which are made again for each level."""
        skeleton, count = self.skeleton_of(node), len(mesh.positions)
        if skeleton is None or mesh.skin is None:
            bone = self._rigid_bones.setdefault(self._anchors[node], self._firsts[-1] + len(self._rigid_bones))
            skin = Skin(np.full((count, 1), bone, np.int32), np.ones((count, 1), np.float32))
        else:
            skin = strongest(mesh.skin.joints + self._firsts[skeleton], mesh.skin.weights, mesh.skin.joints.shape[1])
        targets, seen = [], dict[str, int]()
        for morph in mesh.morphs:
            seen[morph.name] = seen.get(morph.name, -1) + 1
            slot = self._slots.setdefault((morph.name, seen[morph.name]), len(self._slots))
            targets.append(Target(morph.name, slot, morph.default_weight, morph.normals is not None))
        morphs = tuple(Morph(morph.name, np.nan_to_num(morph.positions, posinf=0, neginf=0)) for morph in mesh.morphs)
        return replace(mesh, skin=skin, morphs=morphs), tuple(targets)

    def motion(self) -> Motion:
        skeletons, rigid = self._rig.skeletons, list(self._rigid_bones)
        skinned = [
            each.joint_from_bind @ np.linalg.inv(own)
            for each, own in zip(skeletons, self._roots_from_binds, strict=True)
        ]
        with_still = np.concatenate([self._worlds, np.eye(4)[None]])
        return Motion(
            self._rig,
            np.array([*(joint for each in skeletons for joint in each.joints), *rigid], np.int32),
            np.concatenate([*skinned, np.linalg.pinv(with_still[rigid])]),
            self._worlds,
            tuple(name for name, _ in self._slots),
        )


def _bind_pose(scene: Scene, rig: Rig) -> tuple[list[F64_2D], F64_3D]:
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
            matrix = _upright(scene, number, skeleton, resting, resting[min(usable)] @ usable[min(usable)])
        else:
            matrix = np.eye(4)
        roots_from_binds.append(matrix)
        bound = {joint: matrix @ np.linalg.inv(inverse) for joint, inverse in usable.items()} | bound
    return roots_from_binds, through_parents(scene.nodes, own, bound)


def _upright(scene: Scene, number: int, skeleton: Skeleton, resting: F64_3D, by_root: F64_2D) -> F64_2D:
    """A root joint that rests off its bind pose would tilt the model. The mesh's own node seldom does."""
    for index, node in enumerate(scene.nodes):
        if node.skeleton == number and node.mesh is not None and len(scene.meshes[node.mesh].positions):
            reach = float(np.nan_to_num(np.abs(scene.meshes[node.mesh].positions), posinf=0).max())
            to_size = np.array([reach, reach, reach, 1]) / max(reach * np.abs(by_root[:3, :3]).max(), 1e-300)
            rests = resting[list(skeleton.joints)] @ skeleton.joint_from_bind
            is_bound = np.abs((rests - by_root) * to_size).max() < 1e-3
            if not is_bound and np.abs((resting[index] - by_root) * to_size).max() < _ALIKE:
                return np.asarray(resting[index])
            break
    return by_root


def _unflattened(matrix: F64_2D) -> F64_2D:
    """A part that rests at no scale waits for a clip to show it."""
    lengths = np.linalg.norm(matrix[:3, :3], axis=0)
    if lengths.min() > _FLATTEST_SCALE * min(lengths.max(), 1):
        return matrix
    transform = rest_transform(matrix)
    return composed(np.array(transform["translation"]), np.array(transform["rotation"]), np.ones(3))
