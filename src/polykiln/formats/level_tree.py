"""A scene for importers that know a level of detail only as a node of its own, named `NAME_LOD0` and so on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.core.arrays import F64_2D
from polykiln.core.mesh import PolyMesh
from polykiln.core.rig import Channel, Clip, Rig
from polykiln.core.scene import Node, Scene
from polykiln.formats.animation import composed, rest_transform
from polykiln.formats.gltf.bind_space import in_scene_space
from polykiln.formats.gltf.transforms import decompose
from polykiln.formats.posing import MIRROR, has_scattered_joints, is_mirroring
from polykiln.formats.side_files import Names


@dataclass(frozen=True)
class LevelTree:
    """Names are distinct, no node shears, no joint has a mesh, and a skinned node stands where its vertices do."""

    scene: Scene  # with no `lods` and no `origin`
    groups: dict[int, tuple[int, ...]]  # a node that holds only levels, and those, finest first. Some may lack a mesh


def level_tree(scene: Scene, stems_of: Callable[[Sequence[str]], list[str]] = list) -> LevelTree:
    """`stems_of` turns the nodes' names into those that their levels start with."""
    return _Unfolding(in_scene_space(scene), stems_of).finish()


def with_level_marks(tree: LevelTree) -> Scene:
    """Each lower level names its LOD0 in its extras, so that `folded` can tell it from a part."""
    nodes = list(tree.scene.nodes)
    for finest, *lower in tree.groups.values():
        for level, node in enumerate(lower, 1):
            mark = {"version": 1, "of": nodes[finest].name, "level": level}
            nodes[node] = replace(nodes[node], extras={"polykiln_level": mark})
    return replace(tree.scene, nodes=tuple(nodes))


def folded(scene: Scene) -> Scene:
    """As read, with marked nodes as their LOD0's levels again. Those nodes stay, empty."""
    finest = {node.name: index for index, node in enumerate(scene.nodes) if node.mesh is not None}
    levels: dict[int, list[tuple[int, int]]] = {}
    for index, node in enumerate(scene.nodes):
        match node.extras:
            case {"polykiln_level": {"version": 1, "of": str(name), "level": int(level)}} if name in finest:
                levels.setdefault(finest[name], []).append((level, index))
    lower = {index for own in levels.values() for _, index in own}
    if not levels or lower & set(levels):
        return scene
    nothing = PolyMesh(positions=np.zeros((0, 3), np.float32), corners=np.zeros(0, np.int32))
    nodes = [
        replace(node, mesh=None, skeleton=None, extras=None) if at in lower else node
        for at, node in enumerate(scene.nodes)
    ]
    for index, own in levels.items():
        meshes = (scene.nodes[node].mesh for _, node in sorted(own))
        nodes[index] = replace(nodes[index], lods=tuple(len(scene.meshes) if each is None else each for each in meshes))
    rig = scene.rig or Rig()
    clips = tuple(
        Clip(clip.name, tuple(each for each in clip.channels if each.node not in lower)) for clip in rig.clips
    )
    return replace(
        scene, nodes=tuple(nodes), meshes=(*scene.meshes, nothing), rig=scene.rig and replace(rig, clips=clips)
    )


class _Unfolding:
    def __init__(self, scene: Scene, stems_of: Callable[[Sequence[str]], list[str]]) -> None:
        self._scene, self._rig = scene, scene.rig or Rig()
        self._nodes: list[Node] = []
        self._numbers: list[int] = []
        self._groups: dict[int, tuple[int, ...]] = {}
        self._holders: dict[int, list[int]] = {}
        self._names = Names()
        self._joints = self._rig.joints
        self._moved = {each.node for clip in self._rig.clips for each in clip.channels if each.target != "weights"}
        self._parents = {node.parent for node in scene.nodes}
        worlds = scene.scene_from_nodes()
        self._mirroring = [is_mirroring(skeleton, worlds) for skeleton in self._rig.skeletons]
        # Clips from elsewhere find joints by name, so those claim theirs first. Made-up names come last.
        names = [node.name or ("node" if node.mesh is None else "mesh") for node in scene.nodes]
        for index in sorted(range(len(names)), key=lambda index: index not in self._joints):
            names[index] = self._names.unique(names[index])
        self._root = self._common_root()
        for index, (name, stem) in enumerate(zip(names, stems_of(names), strict=True)):
            self._unfold(index, replace(scene.nodes[index], name=name), stem)

    def finish(self) -> LevelTree:
        clips = tuple(
            Clip(clip.name, tuple(each for channel in clip.channels for each in self._retargeted(channel)))
            for clip in self._rig.clips
        )
        rig = self._scene.rig and replace(self._rig.renumbered(self._numbers.__getitem__), clips=clips)
        return LevelTree(replace(self._scene, nodes=tuple(self._nodes), rig=rig, origin=np.zeros(3)), self._groups)

    def _common_root(self) -> int | None:
        """It carries a far origin, and gives a skeleton the one root that engines demand."""
        if not has_scattered_joints(self._scene) and not self._scene.origin.any():
            return None
        matrix = np.eye(4)
        matrix[:3, 3] = self._scene.origin
        return self._make(self._scene.name or "root", None, matrix)

    def _add(self, node: Node) -> int:
        self._nodes.append(node)
        return len(self._nodes) - 1

    def _make(self, name: str, parent: int | None, matrix: F64_2D | None = None) -> int:
        return self._add(Node(self._names.unique(name), parent, np.eye(4) if matrix is None else matrix))

    def _unfold(self, index: int, node: Node, stem: str) -> None:
        chain = () if node.mesh is None else (node.mesh, *node.lods)
        is_skinned = node.skeleton is not None and any(self._scene.meshes[mesh].skin for mesh in chain)
        is_leaf = index not in self._parents and index not in self._joints
        parent = self._root if node.parent is None else self._numbers[node.parent]
        matrix = node.parent_from_node
        # A skin ignores its node's transform in glTF, but not in other formats.
        skin_matrix = MIRROR if is_skinned and self._mirroring[node.skeleton or 0] else np.eye(4)
        holds_own = is_leaf and index not in self._moved if is_skinned else index not in self._joints
        if is_skinned and holds_own:
            parent, matrix = self._root, skin_matrix
        elif len(transforms := decompose(matrix)) > 1:
            outer, matrix = (_matrix_of(transform) for transform in transforms)
            parent = self._make(f"{stem}_shear", parent, outer)
        holder = self._add(Node(node.name, parent, matrix, extras=node.extras))
        self._numbers.append(holder)
        if not chain:
            return
        if not holds_own or (node.lods and not is_leaf):
            name = f"{stem}_{'levels' if node.lods else 'mesh'}"
            holder = self._make(name, self._root if is_skinned else holder, skin_matrix)
        holders = [holder]
        if node.lods:
            holders = [self._make(f"{stem}_LOD{level}", holder) for level in range(len(chain))]
            self._groups[holder] = tuple(holders)
        self._holders[index] = holders
        for shown, mesh in zip(holders, chain, strict=True):
            if self._scene.meshes[mesh].face_count:
                skeleton = node.skeleton if self._scene.meshes[mesh].skin else None
                self._nodes[shown] = replace(self._nodes[shown], mesh=mesh, skeleton=skeleton)

    def _retargeted(self, channel: Channel) -> list[Channel]:
        if channel.target != "weights":
            return [replace(channel, node=self._numbers[channel.node])]
        return [
            replace(channel, node=holder)
            for holder in self._holders.get(channel.node, [])
            if (mesh := self._nodes[holder].mesh) is not None
            and len(self._scene.meshes[mesh].morphs) == channel.values.shape[1]
        ]


def _matrix_of(transform: dict[str, list[float]]) -> F64_2D:
    return composed(**{name: np.array(values) for name, values in (rest_transform(np.eye(4)) | transform).items()})
