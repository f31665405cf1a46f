"""`Scene` to binary FBX 7.4, in centimetres with Y up. The same scene always gives the same bytes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.material import Material
from polykiln.core.parallel import parallel_map
from polykiln.core.rig import Rig
from polykiln.core.scene import Node, Scene
from polykiln.formats.animation import rest_transform
from polykiln.formats.fbx.curves import euler_degrees
from polykiln.formats.fbx.document import (
    CENTIMETRES,
    ROOT,
    Document,
    animatable,
    enum,
    integer,
    properties,
    user_properties,
)
from polykiln.formats.fbx.records import Record, record
from polykiln.formats.fbx.write_clips import frame_rate_of, write_clips
from polykiln.formats.fbx.write_deformers import write_blend_shapes, write_skins
from polykiln.formats.fbx.write_materials import MaterialWriter
from polykiln.formats.fbx.write_meshes import completed, geometry_records, material_slots
from polykiln.formats.level_tree import LevelTree
from polykiln.formats.side_files import Names

# A child's matrix is multiplied by its parent's whole, as in glTF.
_INHERIT_ALL = 1
_SHOWN_BY_THRESHOLD = 0


def encode_fbx(tree: LevelTree, map_files: Sequence[Mapping[str, str]]) -> bytes:
    """`map_files` names the file of each map of each material."""
    scene, document = tree.scene, Document()
    meshes = parallel_map(lambda mesh: completed(mesh, scene.materials), scene.meshes)
    nodes = tuple(
        node if node.mesh is None or meshes[node.mesh].face_count else replace(node, mesh=None) for node in scene.nodes
    )
    scene = replace(scene, nodes=nodes, meshes=tuple(meshes))
    models = _write_models(document, scene, tree.groups)
    geometries, blend_channels = _write_geometries(document, scene, models)
    _write_materials(document, scene, models, map_files)
    write_skins(document, scene, models, geometries)
    clips = (scene.rig or Rig()).clips
    write_clips(document, clips, models, blend_channels)
    return document.finish(frame_rate_of(clips), comment="\n".join(dict.fromkeys(scene.copyrights)))


def _write_models(document: Document, scene: Scene, groups: Mapping[int, tuple[int, ...]]) -> list[int]:
    models: list[int] = []
    joints = (scene.rig or Rig()).joints
    for index, node in enumerate(scene.nodes):
        attribute: list[Record] = []
        if index in groups:
            kind, attribute = "LodGroup", [_thresholds(scene.screen_coverages, len(groups[index]))]
        elif index in joints:
            kind, attribute = "LimbNode", [record("TypeFlags", "Skeleton")]
        elif node.mesh is None:
            kind, attribute = "Null", [properties(), record("TypeFlags", "Null")]
        else:
            kind = "Mesh"
        tail = record("Shading", True), record("Culling", "CullingOff")
        model = document.add("Model", node.name, kind, record("Version", 232), _node_properties(node), *tail)
        document.connect(model, ROOT if node.parent is None else models[node.parent])
        if attribute:
            document.connect(document.add("NodeAttribute", node.name, kind, *attribute), model)
        models.append(model)
    return models


def _node_properties(node: Node) -> Record:
    transform = {name: np.array(values, float) for name, values in rest_transform(node.parent_from_node).items()}
    local = {
        "Lcl Translation": transform["translation"] * CENTIMETRES,
        "Lcl Rotation": euler_degrees(transform["rotation"]),
        "Lcl Scaling": transform["scale"],
    }
    return properties(
        enum("InheritType", _INHERIT_ALL),
        integer("DefaultAttributeIndex", 0),
        *(animatable(name, name, values) for name, values in local.items()),
        *user_properties(node.extras),
    )


def _thresholds(coverages: Sequence[float], levels: int) -> Record:
    """As percentages of the screen's height. Without coverages, each level lasts to half the size of the one before."""
    shares = [*coverages[: levels - 1]] if len(coverages) >= levels else [0.5**level for level in range(1, levels)]
    return properties(
        record("P", "ThresholdsUsedAsPercentage", "bool", "", "", 1),
        record("P", "Thresholds", "Compound", "", ""),
        *(
            record("P", f"Thresholds|Level{level}", "double", "Number", "", 100 * float(share))
            for level, share in enumerate(shares)
        ),
        record("P", "DisplayLevels", "Compound", "", ""),
        *(enum(f"DisplayLevels|Level{level}", _SHOWN_BY_THRESHOLD) for level in range(levels)),
    )


def _write_geometries(
    document: Document, scene: Scene, models: list[int]
) -> tuple[dict[int, int], dict[int, list[int]]]:
    """Each node's geometry and blend channels. Those belong to a geometry, so only rigid instances share one."""
    shown = sorted({node.mesh for node in scene.nodes if node.mesh is not None})
    records = dict(zip(shown, parallel_map(lambda mesh: geometry_records(scene.meshes[mesh]), shown), strict=True))
    shared: dict[int, int] = {}
    geometries, blend_channels = {}, {}
    for index, node in enumerate(scene.nodes):
        if node.mesh is None:
            continue
        mesh = scene.meshes[node.mesh]
        if mesh.morphs or mesh.skin or node.mesh not in shared:
            shared[node.mesh] = document.add("Geometry", node.name, "Mesh", *records[node.mesh])
        geometries[index] = shared[node.mesh]
        document.connect(geometries[index], models[index])
        if mesh.morphs:
            blend_channels[index] = write_blend_shapes(document, mesh, node.name, geometries[index])
    return geometries, blend_channels


def _write_materials(
    document: Document, scene: Scene, models: list[int], map_files: Sequence[Mapping[str, str]]
) -> None:
    """A node's materials are numbered by the order of their connections."""
    writer, names, written = MaterialWriter(document), Names(), dict[int, int]()
    materials, files = [*scene.materials, Material(name="default")], [*map_files, {}]
    own_names = [names.unique(material.name or "material") for material in materials]
    slots = [material_slots(mesh)[0] for mesh in scene.meshes]
    for node, model in zip(scene.nodes, models, strict=True):
        for slot in [] if node.mesh is None or slots[node.mesh] == [-1] else slots[node.mesh]:
            if slot not in written:
                written[slot] = writer.write(materials[slot], own_names[slot], files[slot])
            document.connect(written[slot], model)
