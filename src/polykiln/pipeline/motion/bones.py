"""How a scene that moves is held as one mesh: in its bind pose, with every vertex skinned to one list of bones.

A rigid part has one bone, the nearest moving node at or above it. Morph targets of one name share a slot.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.rig.budgets import NO_PARENT
from polykiln.core.arrays import F64_2D, F64_3D, I32_1D
from polykiln.core.mesh import Mesh, Morph, Skin
from polykiln.core.rig import Rig
from polykiln.core.scene import Node, Scene
from polykiln.formats.bind_pose import bind_pose
from polykiln.geometry.skinning import strongest

STILL = -1


@dataclass(frozen=True)
class Target:
    """One of a part's morph targets."""

    name: str
    slot: int  # among the flattened mesh's
    default_weight: float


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
    return animated | rig.joints


def anchors_of(nodes: Sequence[Node], moving: Collection[int]) -> list[int]:
    """For each node, the nearest of `moving` at or above it, or `STILL`."""
    anchors: list[int] = []
    for index, node in enumerate(nodes):
        anchors.append(index if index in moving else STILL if node.parent is None else anchors[node.parent])
    return anchors


def parents_among(nodes: Sequence[Node], joints: Sequence[int], first: int = 0) -> list[int]:
    """For each joint, the nearest one above it, or `NO_PARENT`. They are numbered from `first`."""
    numbers = {joint: number for number, joint in enumerate(joints, first)}
    anchors, above = anchors_of(nodes, numbers), (nodes[joint].parent for joint in joints)
    return [NO_PARENT if node is None else numbers.get(anchors[node], NO_PARENT) for node in above]


class Binder:
    """Gives each drawn mesh its share of the bones and slots, and then `motion`."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._rig = scene, scene.rig or Rig()
        self._anchors = anchors_of(scene.nodes, moving_nodes(self._rig))
        self._roots_from_binds, self._worlds = bind_pose(scene, self._rig)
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
            targets.append(Target(morph.name, slot, morph.default_weight))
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
