"""One level of a stored asset as the doctor examines it: completed as an engine would, with what the file stated."""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, Mesh, PolyMesh
from polykiln.core.scene import Scene
from polykiln.formats.gltf.vocabulary import IMPOSTOR_KEY
from polykiln.geometry.normals import shading_normals
from polykiln.geometry.tangents import mikk_tangents
from polykiln.geometry.triangulate import as_polymesh, triangulate
from polykiln.inspection.doctor.cages import CagedPart, is_stated_cage
from polykiln.inspection.doctor.level import Level
from polykiln.inspection.doctor.weights import SkinnedPart
from polykiln.pipeline.flatten import Flattened, Frame, flatten


def has_surface(scene: Scene) -> bool:
    """An impostor's cards are pictures, to which no rule for a surface applies."""
    meshes = [scene.meshes[node.mesh] for node in scene.nodes if node.mesh is not None]
    return any(
        mesh.triangle_count and not (isinstance(mesh.extras, dict) and IMPOSTOR_KEY in mesh.extras) for mesh in meshes
    )


def level_of(scene: Scene, number: int, frame: Frame | None) -> tuple[Level, list[SkinnedPart], list[CagedPart], Frame]:
    drawn = {node.mesh for node in scene.nodes if node.mesh is not None and scene.meshes[node.mesh].triangle_count}
    stored = {index: _finite(triangulate(scene.meshes[index])) for index in drawn}
    completed = {index: _completed(mesh, scene.materials) for index, mesh in stored.items()}

    def flattened(which: int) -> Flattened:
        meshes: list[PolyMesh] = list(scene.meshes)
        for index, versions in completed.items():
            meshes[index] = replace(as_polymesh(versions[which]), name=meshes[index].name)
        return flatten(replace(scene, meshes=tuple(meshes)), frame=frame)

    flat = flattened(0)
    nodes = [scene.nodes[part.node] for part in flat.layout.parts]
    placed = [node.mesh for node in nodes if node.mesh is not None]
    meshes = [stored[index] for index in placed]
    # The normals that a cage's file holds are not those of its limit surface, which is what gets drawn.
    is_unbaked = not any(each.normal_texture for each in scene.materials)
    normals = {at: None if is_unbaked and is_stated_cage(scene.meshes[at]) else stored[at].normals for at in drawn}
    level = Level(
        number,
        flat.mesh,
        flattened(1).mesh.tangents if flat.mesh.tangents else None,
        np.concatenate([_states(stored[index], normals[index]) for index in placed]),
        np.concatenate([_states(mesh, mesh.tangents) for mesh in meshes]),
        (*scene.materials, Material()),
        [node.name or part.mesh_name for node, part in zip(nodes, flat.layout.parts, strict=True)],
        flat.layout.frame.scene_from_working,
    )
    starts, skins = np.cumsum([0, *(len(mesh.faces) for mesh in meshes)]), []
    cages: dict[int, CagedPart] = {}
    for node, mesh, start in zip(nodes, meshes, starts, strict=False):
        faces = np.arange(start, start + len(mesh.faces), dtype=np.int32)
        if node.mesh is not None:
            cages.setdefault(node.mesh, CagedPart(scene.meshes[node.mesh], mesh, faces))
        if mesh.skin and scene.rig and node.skeleton is not None:
            names = [scene.nodes[joint].name or f"node {joint}" for joint in scene.rig.skeletons[node.skeleton].joints]
            skins.append(SkinnedPart(mesh, faces, names))
    return level, skins, list(cages.values()), flat.layout.frame


def _finite(mesh: Mesh) -> Mesh:
    """A face with a vertex that is not a number shrinks to a point, and keeps its place in the list."""
    is_finite = np.isfinite(mesh.positions).min(axis=1)
    if is_finite.all():
        return mesh
    spare = np.int32(is_finite.argmax())
    positions = np.where(is_finite[:, None], mesh.positions, np.nan_to_num(mesh.positions[spare], posinf=0, neginf=0))
    faces = np.where(is_finite[mesh.faces].all(axis=1, keepdims=True), mesh.faces, spare)
    return replace(mesh, positions=positions, faces=faces)


def _states(mesh: Mesh, attribute: Attribute | None) -> Array:
    """Per face. Readers leave zeros where only some of a mesh has the attribute."""
    if attribute is None:
        return np.zeros(len(mesh.faces), np.bool_)
    sizes = np.abs(np.nan_to_num(attribute.values[:, :3])).max(axis=1)
    states: Array = sizes[attribute.rows(mesh.faces)].max(axis=1) > 0
    return states


def _filled(mesh: Mesh, stated: Attribute | None, made: Attribute) -> Attribute:
    if stated is None:
        return made
    rows = np.where(
        _states(mesh, stated)[:, None], stated.rows(mesh.faces), made.rows(mesh.faces) + np.int32(len(stated.values))
    )
    return Attribute(np.nan_to_num(np.concatenate([stated.values, made.values]), posinf=0, neginf=0), rows)


def _completed(mesh: Mesh, materials: tuple[Material, ...]) -> tuple[Mesh, Mesh]:
    """With what an engine would add to it; and the same with MikkTSpace's tangents throughout."""
    if not _states(mesh, mesh.normals).all():
        mesh = replace(mesh, normals=_filled(mesh, mesh.normals, shading_normals(mesh)))
    maps = [materials[index].normal_texture for index in np.unique(mesh.material_ids) if 0 <= index < len(materials)]
    uv_sets = [texture.uv_set for texture in maps if texture]
    if not uv_sets:
        return (replace(mesh, tangents=None),) * 2
    if uv_sets[0] >= len(mesh.uv_sets):
        return (replace(mesh, tangents=Attribute(np.zeros((len(mesh.positions), 4), np.float32))),) * 2
    tangents = mikk_tangents(mesh, uv_sets[0])
    return replace(mesh, tangents=_filled(mesh, mesh.tangents, tangents)), replace(mesh, tangents=tangents)
