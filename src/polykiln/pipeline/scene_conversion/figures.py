"""A model as one mesh that needs no nodes, skin or morph targets, and that mesh's vertices at any time in a clip."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_2D, F64_1D, F64_3D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.core.rig import Clip
from polykiln.core.scene import Scene
from polykiln.formats.animation import Player, sample, through_parents
from polykiln.formats.checks import check_size
from polykiln.formats.gltf.write_meshes import Primitive, build_primitives
from polykiln.formats.posing import are_mirrors, is_mirroring
from polykiln.formats.unit_vectors import unit_rows
from polykiln.formats.vertex_animation import Frame
from polykiln.geometry.normals import DEFAULT_CREASE_ANGLE_DEG, shading_normals
from polykiln.geometry.triangulate import as_polymesh, triangulate


class _Part(NamedTuple):
    node: int
    primitive: Primitive
    skeleton: int | None
    is_mirrored: bool  # as it rests


def duration_of(clip: Clip) -> float:
    return max((float(each.seconds[-1]) for each in clip.channels), default=0.0)


class Figure:
    """Of the scene's first level, without displacement. Positions are measured from the scene's origin."""

    def __init__(self, scene: Scene) -> None:
        self._scene, at_rest = scene, scene.scene_from_nodes()
        self._skeletons = scene.rig.skeletons if scene.rig else ()
        self.materials = (*(replace(each, displacements=()) for each in scene.materials), Material(name="default"))
        drawn = {at: node.mesh for at, node in enumerate(scene.nodes) if node.mesh is not None}
        check_size(triangles=sum(scene.meshes[mesh].triangle_count for mesh in drawn.values()))
        primitives = {mesh: self._primitives_of(scene.meshes[mesh]) for mesh in set(drawn.values())}
        self._parts = []
        for node, mesh in drawn.items():
            skeleton = scene.nodes[node].skeleton if scene.meshes[mesh].skin else None
            is_mirrored = (
                are_mirrors(at_rest[[node]]) if skeleton is None else is_mirroring(self._skeletons[skeleton], at_rest)
            )
            self._parts += [_Part(node, each, skeleton, is_mirrored) for each in primitives[mesh]]
        if not self._parts:
            raise PolykilnError("it has no faces to write.")
        self._names = {name for part in self._parts for name in part.primitive.attributes}
        self.rest = self._frame(at_rest, {})

    def _primitives_of(self, polygons: PolyMesh) -> list[Primitive]:
        if polygons.face_count and not polygons.normals:
            mesh, angle = triangulate(polygons), polygons.crease_angle_deg
            normals = shading_normals(mesh, DEFAULT_CREASE_ANGLE_DEG if angle is None else angle)
            polygons = as_polymesh(replace(mesh, normals=normals))
        return build_primitives(replace(polygons, shell=None, patches=None), self.materials, reorder=False)

    def mesh(self, name: str) -> PolyMesh:
        """As it rests."""
        starts = np.cumsum([0, *(len(part.primitive.attributes["POSITION"]) for part in self._parts)])
        faces = [
            part.primitive.indices.reshape(-1, 3)[:, [0, 2, 1] if part.is_mirrored else [0, 1, 2]] + start
            for part, start in zip(self._parts, starts, strict=False)
        ]
        materials = np.array([part.primitive.material for part in self._parts], np.int32)
        uv_names = [f"TEXCOORD_{number}" for number in range(sum(each.startswith("TEXCOORD") for each in self._names))]
        return PolyMesh(
            positions=self.rest.positions,
            corners=np.concatenate(faces).astype(np.int32).reshape(-1),
            material_ids=np.repeat(materials, list(map(len, faces))),
            normals=Attribute(self.rest.normals),
            tangents=None if self.rest.tangents is None else Attribute(self.rest.tangents),
            uv_sets=tuple(self._joined(each, 0.0) for each in uv_names),
            colors=self._joined("COLOR_0", 1.0) if "COLOR_0" in self._names else None,
            name=name,
        )

    def _joined(self, name: str, blank: float) -> Attribute:
        found = [part.primitive.attributes for part in self._parts]
        blocks = [each.get(name, each["POSITION"][:, :0]) for each in found]
        width = max(block.shape[1] for block in blocks)
        padded = [np.pad(block, ((0, 0), (0, width - block.shape[1])), constant_values=blank) for block in blocks]
        return Attribute(np.concatenate(padded))

    def frames(self, clip: Clip, seconds: F64_1D) -> Iterator[Frame]:
        nodes = self._scene.nodes
        weights = {each.node: sample(each, seconds) for each in clip.channels if each.target == "weights"}
        for number, pose in enumerate(through_parents(nodes, Player(nodes, [clip]).matrices(clip, seconds))):
            yield self._frame(pose, {node: rows[number] for node, rows in weights.items()})

    def _frame(self, scene_from_nodes: F64_3D, weights: dict[int, F64_1D]) -> Frame:
        positions, normals, tangents = [], [], []
        for part in self._parts:
            matrices = self._matrices_of(part, scene_from_nodes)
            linear, (points, directions) = matrices[:, :, :3], self._morphed(part, weights.get(part.node))
            cofactors = np.cross(linear[:, [1, 2, 0]], linear[:, [2, 0, 1]])
            hand = -1 if part.is_mirrored else 1
            positions.append(_times(linear, points) + matrices[:, :, 3])
            normals.append(unit_rows(hand * _times(cofactors, directions)))
            if "TANGENT" in self._names:
                own = part.primitive.attributes.get("TANGENT", np.ones((len(points), 4)))
                tangents.append(np.hstack([unit_rows(_times(linear, own[:, :3])), hand * own[:, 3:]]))
        return Frame(_stacked(positions), _stacked(normals), _stacked(tangents) if tangents else None)

    def _matrices_of(self, part: _Part, scene_from_nodes: F64_3D) -> F64_3D:
        """Three rows for each vertex, or for all."""
        if part.skeleton is None:
            return scene_from_nodes[[part.node], :3]
        skeleton, attributes = self._skeletons[part.skeleton], part.primitive.attributes
        joints = (scene_from_nodes[list(skeleton.joints)] @ skeleton.joint_from_bind)[:, :3]
        blended = np.zeros((len(attributes["POSITION"]), 3, 4))
        for name in (each for each in attributes if each.startswith("JOINTS")):
            shares = attributes[name.replace("JOINTS", "WEIGHTS")]
            blended += np.einsum("vk,vkij->vij", shares / np.iinfo(shares.dtype).max, joints[attributes[name]])
        return blended

    def _morphed(self, part: _Part, weights: F64_1D | None) -> tuple[Array, Array]:
        morphs = self._scene.meshes[self._scene.nodes[part.node].mesh or 0].morphs
        if weights is None or len(weights) != len(morphs):
            weights = np.array([morph.default_weight for morph in morphs])
        positions, normals = part.primitive.attributes["POSITION"], part.primitive.attributes["NORMAL"]
        for weight, target in zip(weights, part.primitive.targets, strict=True):
            if weight:
                positions, normals = positions + weight * target["POSITION"], normals + weight * target.get("NORMAL", 0)
        return positions, normals


def _times(linear: F64_3D, rows: Array) -> Array:
    return np.asarray(np.einsum("...ij,...j->...i", linear, rows))


def _stacked(blocks: list[Array]) -> F32_2D:
    return np.concatenate(blocks, dtype=np.float32)
