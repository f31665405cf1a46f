"""Which of a placement's meshes are drawn as cages, and what each then puts into the pools."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import TEXTURE_SLOTS, Material, wears_ptex
from polykiln.core.mesh import Cage, PolyMesh
from polykiln.core.plans import Plans
from polykiln.formats.gltf.write_meshes import Primitive
from polykiln.geometry.polygons import faces_by_id, used_rows
from polykiln.geometry.skinning import strongest
from polykiln.geometry.subdivision.adaptive import TooCostly, analyse, analyse_uvs, evaluate
from polykiln.geometry.subdivision.faces import face_uvs
from polykiln.geometry.subdivision.limit import Limit
from polykiln.geometry.subdivision.topology import Topology, topology_of
from polykiln.runtime.subdivision.base import Faces, base_of
from polykiln.runtime.subdivision.rounding import sharpness_of
from polykiln.runtime.vertices import CARRIER, PLACE, POINT, SHARPNESS
from polykiln.runtime.world import Placement


class DrawnCage:
    """With no `plans` it is refined by global tables, and its `primitives` only name their materials."""

    def __init__(self, cage: Cage, materials: Sequence[Material], *, is_adaptive: bool, shows_uvs: bool) -> None:
        self.mesh = mesh = _with_materials(cage.mesh, len(materials) - 1)
        topology, self.warning = topology_of(mesh), ""
        self.limit_points, self.control = _limit_points(mesh, topology), _control_of(mesh)
        assert mesh.material_ids is not None
        numbers = np.unique(mesh.material_ids[~topology.is_hole]).tolist()
        worn = [materials[number] for number in numbers]
        self.wears_ptex = any(map(wears_ptex, worn))
        self.is_textured = bool(mesh.uv_sets) and (shows_uvs or any(map(_reads_first_uvs, worn)))
        self.plans: Plans | None = None
        self.uvs: tuple[Plans, Array] | None = None
        if is_adaptive:
            try:
                self.uvs = (cage.uv_plans or analyse_uvs(mesh)) if self.is_textured else None
                self.plans = cage.plans or analyse(mesh)
            except TooCostly as error:
                self.warning = f"A cage is drawn by global tables, with no displacement: {error}"
        nothing = {"POSITION": np.zeros((0, 3), np.float32)}
        named = [Primitive(number, np.zeros(0, np.uint32), nothing, []) for number in numbers]
        self.primitives = self._patches(self.plans, topology) if self.plans else named

    def _patches(self, plans: Plans, topology: Topology) -> list[Primitive]:
        mesh, faces = self.mesh, Faces(self.mesh)
        base = base_of(mesh, faces, plans)
        attributes = {
            "POSITION": evaluate(plans, mesh.positions, base.faces, base.places)[0],
            PLACE: np.column_stack([base.places, base.faces]),
            POINT: base.points[:, None].astype(np.int32),
            CARRIER: mesh.corners[base.corners],
            SHARPNESS: sharpness_of(topology, faces, plans, mesh.positions)[base.faces],
        }
        attributes |= {f"TEXCOORD_{number}": faces.linear(uvs, base) for number, uvs in enumerate(mesh.uv_sets[:2])}
        if self.wears_ptex:
            attributes["TEXCOORD_1"] = face_uvs(base.faces, base.places)
        if mesh.colors:
            attributes["COLOR_0"] = faces.linear(mesh.colors, base).clip(0, 1)
        primitives = []
        assert mesh.material_ids is not None
        for material, chosen in faces_by_id(mesh.material_ids[faces.polygons[base.faces[base.triangles[:, 0]]]]):
            vertices, indices = used_rows(base.triangles[chosen].reshape(-1).astype(np.int32))
            primitives.append(
                Primitive(material, indices, {name: rows[vertices] for name, rows in attributes.items()}, [])
            )
        return primitives


def cages_of(placement: Placement, materials: Sequence[Material]) -> dict[int, DrawnCage]:
    """By mesh, for LOD0. Faces with no material get the last. Parallax needs the triangles that stand in for a cage."""
    scene, cages = placement.scene, {}
    for number in sorted({node.mesh for node in scene.nodes if node.mesh is not None}):
        mesh = scene.meshes[number]
        if mesh.cage is None and (placement.smoothing != "catmull-clark" or not mesh.face_count):
            continue
        cage = mesh.cage or Cage(mesh)
        if not np.isfinite(cage.mesh.positions).all():
            raise PolykilnError("its cage has vertices that are not numbers. Export it again.")
        drawn = DrawnCage(
            cage, materials, is_adaptive=placement.subdivision == "adaptive", shows_uvs=placement.shows_uvs
        )
        is_displaced = any(materials[each.material or 0].displacements for each in drawn.primitives)
        if not (is_displaced and placement.displacement == "parallax"):
            cages[number] = drawn
    return cages


def _with_materials(mesh: PolyMesh, default: int) -> PolyMesh:
    ids = np.full(mesh.face_count, -1, np.int32) if mesh.material_ids is None else mesh.material_ids
    return replace(mesh, material_ids=np.where(ids < 0, np.int32(default), ids))


def _limit_points(mesh: PolyMesh, topology: Topology) -> Array:
    """By vertex. One that no drawn face has lies on one that is drawn, so that it widens no bounds."""
    points, is_shown = Limit(topology).positions(mesh.positions), np.zeros(len(mesh.positions), np.bool_)
    is_shown[mesh.corners[np.repeat(~topology.is_hole, topology.face_sizes)]] = True
    return np.where(is_shown[:, None], points, points[is_shown.argmax()]) if is_shown.any() else points


def _reads_first_uvs(material: Material) -> bool:
    textures = [getattr(material, slot) for slot in TEXTURE_SLOTS] + [each.texture for each in material.displacements]
    return any(texture and texture.uv_set == 0 for texture in textures)


def _control_of(mesh: PolyMesh) -> Primitive:
    attributes: dict[str, Array] = {"POSITION": mesh.positions}
    if mesh.skin:
        skin = strongest(mesh.skin.joints, mesh.skin.weights, mesh.skin.joints.shape[1])
        attributes |= {"JOINTS_0": skin.joints, "WEIGHTS_0": skin.weights}
    return Primitive(None, np.zeros(0, np.uint32), attributes, [{"POSITION": each.positions} for each in mesh.morphs])
