"""A scene's node tree as one mesh in the working frame, and the layout that can put a result back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, Mesh, Morph, PolyMesh, Skin
from polykiln.core.scene import Node, Scene
from polykiln.formats.posing import posed
from polykiln.geometry.triangulate import triangulate
from polykiln.pipeline.motion.bones import Binder, Motion, Target, moves
from polykiln.pipeline.transforms import bounds_of, enclosing, similarity, transformed


@dataclass(frozen=True)
class Part:
    """One node's instance of a mesh."""

    node: int
    mesh_name: str
    mesh_extras: object
    # Where the scene moves:
    roots_from_mesh: F64_2D | None = None
    skeleton: int | None = None
    targets: tuple[Target, ...] = ()

    @property
    def deforms(self) -> bool:
        return self.skeleton is not None or bool(self.targets)


@dataclass(frozen=True)
class Group:
    """A polygroup, or with no name a whole part. `part` keeps its number through a merge."""

    part: int
    name: str


@dataclass(frozen=True)
class Frame:
    """The working frame: a point in it is at `center + diagonal * point` in the scene."""

    center: F64_1D
    diagonal: float

    @classmethod
    def around(cls, bounds: F64_2D) -> "Frame":
        diagonal = float(np.linalg.norm(bounds[1] - bounds[0]))
        if not 0 < diagonal < np.inf:
            raise PolykilnError("no face has both a size and finite vertices. Export the model again.")
        return cls(bounds.mean(0), diagonal)

    @property
    def scene_from_working(self) -> F64_2D:
        return similarity(self.diagonal, self.center)

    @property
    def working_from_scene(self) -> F64_2D:
        return similarity(1 / self.diagonal, -self.center / self.diagonal)


@dataclass(frozen=True)
class Layout:
    nodes: tuple[Node, ...]
    parts: tuple[Part, ...]
    groups: tuple[Group, ...]
    scene_from_roots: F64_2D  # the source's origin, then the user's rotation
    frame: Frame
    name: str
    extras: object
    copyrights: tuple[str, ...]
    motion: Motion | None = None

    @property
    def working_from_roots(self) -> F64_2D:
        return self.frame.working_from_scene @ self.scene_from_roots


@dataclass(frozen=True)
class Flattened:
    mesh: Mesh  # `part_ids` and `group_ids` index the layout's parts and groups, and `material_ids` index `materials`
    materials: tuple[Material, ...]
    layout: Layout


def flatten(
    scene: Scene, *, rotation: F64_2D | None = None, frame: Frame | None = None, keeps_motion: bool = False
) -> Flattened:
    """Rigs and morphs are frozen as they stand, unless it `keeps_motion`. With no `frame`, one fits the model."""
    binder = Binder(scene) if keeps_motion and moves(scene) else None
    drawn = {index: node.mesh for index, node in enumerate(scene.nodes) if node.mesh is not None}
    drawn = {node: mesh for node, mesh in drawn.items() if scene.meshes[mesh].triangle_count > 0}
    scene_from_roots = (np.eye(4) if rotation is None else rotation) @ similarity(1.0, scene.origin)
    roots_from_nodes = scene.scene_from_nodes()
    # No stage keeps displacement's data in step with the faces.
    undisplaced = {index: replace(scene.meshes[index], shell=None, patches=None) for index in set(drawn.values())}
    triangulated = {index: triangulate(mesh) for index, mesh in undisplaced.items()}
    parts: list[Part] = []
    groups: list[Group] = []
    placed = []
    for node, index in drawn.items():
        part = Part(node, scene.meshes[index].name, scene.meshes[index].extras)
        if binder:
            (mesh, targets), roots_from_mesh = binder.bound(triangulated[index], node), binder.roots_from_mesh(node)
            part = replace(part, roots_from_mesh=roots_from_mesh, skeleton=binder.skeleton_of(node), targets=targets)
        else:
            mesh, roots_from_mesh = posed(triangulated[index], scene, node, roots_from_nodes)
        names = _group_names(scene.meshes[index])
        if len(drawn) > 1:
            own = np.zeros(len(mesh.faces), np.int32) if mesh.group_ids is None else mesh.group_ids
            mesh = replace(mesh, group_ids=own + len(groups))
        placed.append((mesh, scene_from_roots @ roots_from_mesh))
        groups += [Group(len(parts), name) for name in names]
        parts.append(part)
    frame = frame or Frame.around(enclosing([bounds_of(mesh, matrix) for mesh, matrix in placed]))
    meshes = [transformed(mesh, frame.working_from_scene @ matrix) for mesh, matrix in placed]
    motion = binder.motion() if binder else None
    joined = join(meshes)
    if motion:
        joined = replace(joined, skin=_joined_skin(meshes), morphs=_in_slots(meshes, parts, motion.slot_names))
    labels = scene.name, scene.extras, scene.copyrights
    layout = Layout(scene.nodes, tuple(parts), tuple(groups), scene_from_roots, frame, *labels, motion)
    return Flattened(*_with_default_material(joined, scene.materials), layout)


def _group_names(mesh: PolyMesh) -> Sequence[str]:
    if mesh.group_ids is None:
        return [""]
    return mesh.group_names or [str(number) for number in range(mesh.group_ids.max() + 1)]


def _joined_skin(meshes: Sequence[Mesh]) -> Skin:
    skins = [mesh.skin for mesh in meshes if mesh.skin]
    width = max(skin.joints.shape[1] for skin in skins)

    def stacked(blocks: Iterable[Array]) -> Array:
        return np.concatenate([np.pad(rows, ((0, 0), (0, width - rows.shape[1]))) for rows in blocks])

    return Skin(stacked(skin.joints for skin in skins), stacked(skin.weights for skin in skins))


def _in_slots(meshes: Sequence[Mesh], parts: Sequence[Part], names: Sequence[str]) -> tuple[Morph, ...]:
    starts = np.cumsum([0, *(len(mesh.positions) for mesh in meshes)])
    morphs = tuple(Morph(name, np.zeros((starts[-1], 3), np.float32)) for name in names)
    for mesh, part, start in zip(meshes, parts, starts, strict=False):
        for morph, target in zip(mesh.morphs, part.targets, strict=True):
            morphs[target.slot].positions[start : start + len(mesh.positions)] = morph.positions
    return morphs


def _with_default_material(mesh: Mesh, materials: tuple[Material, ...]) -> tuple[Mesh, tuple[Material, ...]]:
    if not materials:
        # Untouched zeros cost no memory.
        return replace(mesh, material_ids=np.zeros(len(mesh.faces), np.int32)), (Material(),)
    if mesh.material_ids.min() >= 0:
        return mesh, materials
    ids = np.where(mesh.material_ids < 0, np.int32(len(materials)), mesh.material_ids)
    return replace(mesh, material_ids=ids), (*materials, Material())


def join(meshes: Sequence[Mesh]) -> Mesh:
    """Each mesh becomes a part. One that lacks normals or tangents gets zeros, which ask for them to be made."""
    if len(meshes) == 1:
        return meshes[0]
    starts = np.cumsum([0] + [len(mesh.positions) for mesh in meshes]).tolist()
    uv_sets = [
        _join_attribute(meshes, [mesh.uv_sets[index] if index < len(mesh.uv_sets) else None for mesh in meshes], 0.0)
        for index in range(max(len(mesh.uv_sets) for mesh in meshes))
    ]
    group_ids = [mesh.group_ids for mesh in meshes if mesh.group_ids is not None]
    return Mesh(
        positions=np.concatenate([mesh.positions for mesh in meshes]),
        faces=np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]),
        part_ids=np.repeat(np.arange(len(meshes), dtype=np.int32), [len(mesh.faces) for mesh in meshes]),
        material_ids=np.concatenate([mesh.material_ids for mesh in meshes]),
        group_ids=np.concatenate(group_ids) if len(group_ids) == len(meshes) else None,
        normals=_join_attribute(meshes, [mesh.normals for mesh in meshes], 0.0),
        tangents=_join_attribute(meshes, [mesh.tangents for mesh in meshes], 0.0),
        colors=_join_attribute(meshes, [mesh.colors for mesh in meshes], 1.0),
        uv_sets=tuple(filter(None, uv_sets)),
    )


def _join_attribute(meshes: Sequence[Mesh], attributes: list[Attribute | None], filler: float) -> Attribute | None:
    present = list(filter(None, attributes))
    if not present:
        return None
    pairs = list(zip(meshes, attributes, strict=True))
    starts = np.cumsum([0] + [len(attribute.values if attribute else mesh.positions) for mesh, attribute in pairs])
    values = np.full((starts[-1], max(attribute.values.shape[1] for attribute in present)), filler, np.float32)
    for start, attribute in zip(starts, attributes, strict=False):
        if attribute:
            values[start : start + len(attribute.values), : attribute.values.shape[1]] = attribute.values
    if all(attribute.indices is None for attribute in present):
        return Attribute(values)
    rows = [attribute.rows(mesh.faces) if attribute else mesh.faces for mesh, attribute in pairs]
    return Attribute(values, np.concatenate([own + int(start) for own, start in zip(rows, starts, strict=False)]))
