"""A model as read, made ready to be looked at."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from polykiln.core.arrays import I32_1D
from polykiln.core.clusters import ClusteredModel
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Displacement, Material
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.core.scene import Node, Scene
from polykiln.pipeline.options.subdivision import SubdivisionOptions
from polykiln.pipeline.ptex import has_ptex
from polykiln.pipeline.set_aside import set_aside
from polykiln.pipeline.stored_levels import split_levels
from polykiln.pipeline.viewing.description import GroundTable

# White would leave no room for highlights.
CLAY = 0.6, 0.56, 0.5
_NOTHING = PolyMesh(positions=np.zeros((0, 3), np.float32), corners=np.zeros(0, np.int32))


def tidied(scene: Scene) -> Scene:
    """Without collision meshes, with its levels on their nodes, and with a material on every face."""
    return _with_materials(_with_named_levels(set_aside(scene)[0]))


def prepared(scene: Scene) -> Scene:
    """Tidied, and in clay if nothing gives it colour."""
    scene = tidied(scene)
    if has_ptex(scene):
        from polykiln.pipeline.ptex.drawing import drawable

        scene = drawable(scene)
    drawn = [scene.meshes[mesh] for mesh in {node.mesh for node in scene.nodes} if mesh is not None]
    worn = {number for mesh in drawn if mesh.material_ids is not None for number in _distinct(mesh.material_ids)}
    if any(mesh.colors for mesh in drawn) or not all(_is_blank(scene.materials[number]) for number in worn):
        return scene
    return replace(scene, materials=tuple(map(_in_clay, scene.materials)))


def is_stream(path: Path) -> bool:
    return path.suffix.lower() == ".pkstream"


def prepared_stream(model: ClusteredModel) -> ClusteredModel:
    if "colors" in model.attributes or not all(map(_is_blank, model.materials)):
        return model
    return replace(model, materials=tuple(map(_in_clay, model.materials)))


def _in_clay(material: Material) -> Material:
    return replace(material, base_color=(*CLAY, material.base_color[3])) if _is_blank(material) else material


def _distinct(ids: I32_1D) -> list[int]:
    return np.flatnonzero(np.bincount(ids)).tolist()


def _is_blank(material: Material) -> bool:
    has_color = material.base_color[:3] != (1, 1, 1) or material.base_color_texture or any(material.emissive)
    return not (has_color or material.unlit)


def _with_materials(scene: Scene) -> Scene:
    def has_bare_faces(mesh: PolyMesh) -> bool:
        return mesh.face_count > 0 and (mesh.material_ids is None or bool(mesh.material_ids.min() < 0))

    def covered(mesh: PolyMesh) -> PolyMesh:
        ids = np.full(mesh.face_count, -1, np.int32) if mesh.material_ids is None else mesh.material_ids
        return replace(mesh, material_ids=np.where(ids < 0, np.int32(len(scene.materials)), ids))

    if not any(map(has_bare_faces, scene.meshes)):
        return scene
    meshes = tuple(covered(mesh) if has_bare_faces(mesh) else mesh for mesh in scene.meshes)
    return replace(scene, meshes=meshes, materials=(*scene.materials, Material()))


def _with_named_levels(scene: Scene) -> Scene:
    """Nodes named `_LOD0`, `_LOD1` and so on take turns, where they would all show at once."""
    if any(node.lods for node in scene.nodes) or len(levels := split_levels(scene)) == 1:
        return scene

    def chained(index: int, node: Node) -> Node:
        shown = (level.nodes[index].mesh for level in levels.values())
        first, *rest = (len(scene.meshes) if mesh is None else mesh for mesh in shown)
        return node if node.mesh is None or {*rest} == {first} else replace(node, mesh=first, lods=tuple(rest))

    nodes = tuple(chained(index, node) for index, node in enumerate(scene.nodes))
    return replace(scene, nodes=nodes, meshes=(*scene.meshes, _NOTHING))


def as_cages(scene: Scene) -> Scene:
    """As `--subdivide` takes them: joined at their seams, and displaced by the maps that their file names."""
    from polykiln.pipeline.expanding.cages import cage_of
    from polykiln.pipeline.expanding.maps import with_cage_layers

    if any(mesh.cage for mesh in scene.meshes):
        return scene
    scene = with_cage_layers(scene, SubdivisionOptions())
    return replace(scene, meshes=tuple(cage_of(mesh) if mesh.face_count else mesh for mesh in scene.meshes))


def with_layers(scene: Scene, layers: Sequence[Displacement]) -> Scene:
    drawn = (scene.meshes[node.mesh] for node in scene.nodes if node.mesh is not None)
    if any(mesh.face_count and not mesh.uv_sets for mesh in drawn):
        raise PolykilnError("it has no UVs for displacement layers to tile over. Build it first, which makes some.")
    materials = (replace(each, displacements=(*each.displacements, *layers)) for each in scene.materials)
    return replace(scene, materials=tuple(materials))


def ground_scene(ground: GroundTable) -> Scene:
    corners = np.array([[0, 0], [0, 1], [1, 1], [1, 0]], np.float32)
    mesh = PolyMesh(
        positions=np.insert((corners - 0.5) * np.float32(ground.size), 1, 0, axis=1),
        corners=np.array([0, 1, 2, 0, 2, 3], np.int32),
        uv_sets=(Attribute(corners),),
        material_ids=np.zeros(2, np.int32),
    )
    material = Material(base_color=(*ground.color, 1.0), roughness=0.9, double_sided=False)
    return Scene((Node(mesh=0),), (mesh,), (material,), origin=np.array([0.0, ground.height, 0.0]))
