"""The node tree, its levels of detail and its rig into a GLB."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F32_1D
from polykiln.core.rig import Channel, Rig
from polykiln.core.scene import Node, Scene
from polykiln.formats.gltf.builder import Builder, labelled, plain
from polykiln.formats.gltf.quantize import Grid
from polykiln.formats.gltf.transforms import decompose
from polykiln.formats.gltf.vocabulary import COVERAGE_KEY, INTERPOLATIONS, Json
from polykiln.formats.posing import has_scattered_joints, is_mirroring
from polykiln.formats.unit_vectors import finite, unit_rows

_INTERPOLATION_NAMES = {ours: theirs for theirs, ours in INTERPOLATIONS.items()}


def write_nodes(
    builder: Builder,
    scene: Scene,
    mesh_indices: Sequence[int | None],
    collision: Sequence[int],
    grids: Mapping[int, Grid],
) -> None:
    """`mesh_indices` holds the glTF mesh of each of the scene's. The `collision` roots get a scene of their own."""
    _NodeWriter(builder, scene, mesh_indices, grids).write(collision)


def _rising(seconds: F32_1D) -> F32_1D:
    """Times from zero up, with equal ones moved apart by the least step of a float, as glTF demands."""
    steps = np.arange(len(seconds), dtype=np.int32)
    bits = np.where(seconds > 0, seconds, 0).astype(np.float32).view(np.int32)  # these sort as the floats do
    return (np.maximum.accumulate(bits - steps) + steps).view(np.float32)


class _NodeWriter:
    """A node keeps its index. Whatever nodes glTF needs besides come after the scene's."""

    def __init__(
        self, builder: Builder, scene: Scene, mesh_indices: Sequence[int | None], grids: Mapping[int, Grid]
    ) -> None:
        self._grids = grids
        self._builder = builder
        self._scene = scene
        self._mesh_indices = mesh_indices
        self._rig = scene.rig or Rig()
        self._nodes = [labelled(node.name, node.extras) for node in scene.nodes]
        self._roots: list[int] = []
        self._skinned_roots: list[int] = []
        self._holders: dict[int, list[tuple[int, int]]] = {}  # per node: each glTF node that shows it, and the mesh
        channels = [channel for clip in self._rig.clips for channel in clip.channels]
        self._rigged = {channel.node for channel in channels if channel.target != "weights"}
        self._rigged |= self._rig.joints
        self._parents = {node.parent for node in scene.nodes}
        worlds = scene.scene_from_nodes() if self._rig.skeletons else np.zeros((0, 4, 4))
        self._mirroring = {number for number, each in enumerate(self._rig.skeletons) if is_mirroring(each, worlds)}

    def write(self, collision: Sequence[int]) -> None:
        scene = self._scene
        roots = [index for index, node in enumerate(scene.nodes) if node.parent is None and index not in collision]
        root_takes_origin = len(roots) == 1 and not self._rig.skeletons and roots[0] not in self._rigged
        aside: list[int] = []
        for index, node in enumerate(scene.nodes):
            if (root_takes_origin and node.parent is None) or index in collision:
                node = replace(node, parent_from_node=node.parent_from_node.astype(np.float64))
                node.parent_from_node[:3, 3] += scene.origin
            self._write_node(index, node)
            if index in collision:
                aside.append(self._roots.pop())
        if self._roots and ((scene.origin.any() and not root_takes_origin) or has_scattered_joints(scene)):
            root = labelled(scene.name or "root") | {"translation": scene.origin.tolist(), "children": self._roots}
            self._roots = [self._append(root)]
        self._write_rig()
        if scene.copyrights:
            self._builder.json["asset"]["copyright"] = "\n".join(dict.fromkeys(scene.copyrights))
        described = labelled(scene.name, scene.extras)
        if self._nodes:
            self._builder.json["nodes"] = self._nodes
            described["nodes"] = self._roots + self._skinned_roots
        self._builder.json["scene"] = self._builder.add("scenes", described)
        if aside:
            self._builder.add("scenes", {"name": "collision", "nodes": aside})

    def _append(self, described: Json) -> int:
        self._nodes.append(described)
        return len(self._nodes) - 1

    def _attach(self, child: int, parent: int | None) -> None:
        (self._roots if parent is None else self._nodes[parent].setdefault("children", [])).append(child)

    def _is_skinned(self, node: Node, mesh: int | None) -> bool:
        return node.skeleton is not None and mesh is not None and self._scene.meshes[mesh].skin is not None

    def _write_node(self, index: int, node: Node) -> None:
        is_free = index not in self._parents and index not in self._rigged
        is_skinned = self._is_skinned(node, node.mesh)
        transform: Json = {}
        if not (is_skinned and is_free):
            *outer, transform = decompose(node.parent_from_node)
            self._nodes[index] |= transform
            self._attach(self._append(outer[0] | {"children": [index]}) if outer else index, node.parent)
        if node.mesh is None:
            return
        holder = index
        # A level replaces its whole node, children and all, and a skinned mesh belongs at the root.
        is_replaceable = is_free and isinstance(node.extras, dict | None)
        # A grid's scale goes on a child too, so that the artist's node keeps its own.
        grid = None if is_skinned else self._grids.get(node.mesh)
        if grid or (is_skinned and not is_free) or (node.lods and not is_replaceable):
            holder, transform = self._append(labelled(f"{node.name or 'mesh'}_{'LOD0' if node.lods else 'mesh'}")), {}
            if not is_skinned:
                self._attach(holder, index)
        if grid:
            transform = {"translation": grid.center.tolist(), "scale": [grid.half_side] * 3}
            self._nodes[holder] |= transform
        if is_skinned:
            self._skinned_roots.append(holder)
            if node.skeleton in self._mirroring:  # glTF tells front from back by the node alone
                transform = {"scale": [-1.0, 1.0, 1.0]}
                self._nodes[holder] |= transform
        levels = [
            self._append(labelled(f"{node.name or 'mesh'}_LOD{level + 1}") | transform)
            for level in range(len(node.lods))
        ]
        self._holders[index] = list(zip([holder, *levels], [node.mesh, *node.lods], strict=True))
        for shown, mesh in self._holders[index]:
            if self._mesh_indices[mesh] is not None:
                self._nodes[shown]["mesh"] = self._mesh_indices[mesh]
                if self._is_skinned(node, mesh):
                    self._nodes[shown]["skin"] = node.skeleton
        if levels:
            self._builder.extend(self._nodes[holder], "MSFT_lod", {"ids": levels})
            if coverages := self._scene.screen_coverages:
                # A node with fewer levels than the scene keeps its last one for as long as the scene's last.
                own = [*coverages[: len(levels)], coverages[-1]]
                self._nodes[holder].setdefault("extras", {})[COVERAGE_KEY] = plain(own)

    def _write_rig(self) -> None:
        skinned = {node.mesh: node.skeleton for node in self._scene.nodes if self._is_skinned(node, node.mesh)}
        grids = {skinned[mesh]: grid for mesh, grid in self._grids.items() if mesh in skinned}
        for number, skeleton in enumerate(self._rig.skeletons):
            matrices = skeleton.joint_from_bind
            matrices = (matrices @ grids[number].mesh_from_grid if number in grids else matrices).astype(np.float32)
            matrices[:, 3] = 0, 0, 0, 1
            accessor = self._builder.add_accessor(finite(matrices.transpose(0, 2, 1)))
            skin = {"joints": plain(skeleton.joints), "inverseBindMatrices": accessor}
            self._builder.add("skins", labelled(skeleton.name) | skin)
        key_times: dict[bytes, int] = {}
        for clip in self._rig.clips:
            samplers: list[Json] = []
            channels = {}
            for channel in clip.channels:
                if targets := self._targets(channel):
                    for node in targets:
                        target = {"node": node, "path": channel.target}
                        channels[node, channel.target] = {"sampler": len(samplers), "target": target}
                    samplers.append(self._sampler(channel, key_times))
            if channels:
                animation = {"samplers": samplers, "channels": list(channels.values())}
                self._builder.add("animations", labelled(clip.name) | animation)

    def _targets(self, channel: Channel) -> list[int]:
        if channel.target != "weights":
            return [channel.node]
        return [
            holder
            for holder, mesh in self._holders.get(channel.node, [])
            if "mesh" in self._nodes[holder] and len(self._scene.meshes[mesh].morphs) == channel.values.shape[1]
        ]

    def _sampler(self, channel: Channel, key_times: dict[bytes, int]) -> Json:
        seconds, values = _rising(channel.seconds), finite(channel.values).astype(np.float32)
        interpolation = channel.interpolation
        if interpolation == "cubic" and len(seconds) == 1:  # glTF demands two keys of a spline
            interpolation, values = "step", values[1:2]
        if channel.target == "rotation":
            keys = values[1::3] if interpolation == "cubic" else values
            keys[:] = unit_rows(keys)
        if seconds.tobytes() not in key_times:
            key_times[seconds.tobytes()] = self._builder.add_accessor(seconds, bounds=True)
        return {
            "input": key_times[seconds.tobytes()],
            "output": self._builder.add_accessor(values.reshape(-1) if channel.target == "weights" else values),
            "interpolation": _INTERPOLATION_NAMES[interpolation],
        }
