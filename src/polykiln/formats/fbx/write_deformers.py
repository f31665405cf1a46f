"""Skins, their bind pose and blend shapes into an FBX."""

from collections.abc import Mapping, Sequence

import numpy as np

from polykiln.core.arrays import F64_3D
from polykiln.core.mesh import PolyMesh, Skin
from polykiln.core.scene import Scene
from polykiln.formats.fbx.document import CENTIMETRES, Document, animatable, matrix_record, properties
from polykiln.formats.fbx.records import Record, record
from polykiln.formats.side_files import Names
from polykiln.formats.unit_vectors import finite
from polykiln.geometry.skinning import strongest


def write_skins(document: Document, scene: Scene, models: Sequence[int], geometries: Mapping[int, int]) -> None:
    """`models` and `geometries` hold the ids of each node's objects."""
    worlds = scene.scene_from_nodes()
    bound, posed = worlds.copy(), set[int]()
    for index, node in enumerate(scene.nodes):
        if index not in geometries or node.mesh is None or node.skeleton is None or scene.rig is None:
            continue
        skeleton, skin = scene.rig.skeletons[node.skeleton], scene.meshes[node.mesh].skin
        assert skin is not None
        joints, joint_from_bind = list(skeleton.joints), finite(skeleton.joint_from_bind)
        links = worlds[index] @ np.linalg.pinv(joint_from_bind)
        bound[joints] = links
        posed |= {index, *joints}
        names = [scene.nodes[joint].name for joint in joints]
        deformer = document.add(
            "Deformer", node.name, "Skin", record("Version", 101), record("Link_DeformAcuracy", 50.0)
        )
        document.connect(deformer, geometries[index])
        above = scene.nodes[min(joints)].parent
        # Blender takes its armature's place from this, and misplaces the mesh without it.
        armature = matrix_record("TransformAssociateModel", np.eye(4) if above is None else worlds[above])
        matrices = [
            [matrix_record("Transform", inverse), matrix_record("TransformLink", link), armature]
            for inverse, link in zip(joint_from_bind, links, strict=True)
        ]
        for joint, cluster in zip(joints, _clusters(document, skin, names, matrices), strict=True):
            document.connect(cluster, deformer)
            document.connect(models[joint], cluster)
    if posed:
        _write_bind_pose(document, scene, models, bound, posed)


def _clusters(document: Document, skin: Skin, names: list[str], matrices: list[list[Record]]) -> list[int]:
    """One for every joint, so that those which move no vertex keep their bind pose too."""
    skin = strongest(skin.joints, skin.weights, skin.joints.shape[1])
    vertices, columns = np.nonzero(skin.weights > 0)
    joints, weights = skin.joints[vertices, columns], skin.weights[vertices, columns].astype(np.float64)
    runs = np.split(np.argsort(joints, kind="stable"), np.cumsum(np.bincount(joints, minlength=len(names)))[:-1])
    clusters = []
    for name, run, own in zip(names, runs, matrices, strict=True):
        moved = [record("Indexes", vertices[run].astype(np.int32)), record("Weights", weights[run])] if len(run) else []
        head = record("Version", 100), record("UserData", "", "")
        clusters.append(document.add("Deformer", name, "Cluster", *head, *moved, *own, class_name="SubDeformer"))
    return clusters


def _write_bind_pose(document: Document, scene: Scene, models: Sequence[int], bound: F64_3D, known: set[int]) -> None:
    """Autodesk's library rejects a pose that lacks any member's ancestor."""
    members = set(known)
    for index, node in reversed(list(enumerate(scene.nodes))):
        if index in members and node.parent is not None:
            members.add(node.parent)
    entries = []
    for index in sorted(members):
        node = scene.nodes[index]
        if index not in known and node.parent is not None:
            bound[index] = bound[node.parent] @ node.parent_from_node
        entries.append(
            record("PoseNode", record("Node", np.int64(models[index])), matrix_record("Matrix", bound[index]))
        )
    head = record("Type", "BindPose"), record("Version", 100), record("NbPoseNodes", len(entries))
    document.add("Pose", "bind", "BindPose", *head, *entries)


def write_blend_shapes(document: Document, mesh: PolyMesh, name: str, geometry: int) -> list[int]:
    """Returns each morph target's channel."""
    deformer = document.add("Deformer", name, "BlendShape", record("Version", 100))
    document.connect(deformer, geometry)
    channels, names = [], Names()
    for number, morph in enumerate(mesh.morphs):
        offsets = finite(morph.positions).astype(np.float64) * CENTIMETRES
        turns = np.zeros_like(offsets) if morph.normals is None else finite(morph.normals).astype(np.float64)
        is_moved = np.asarray(offsets.any(axis=1) | turns.any(axis=1))
        is_moved[0] |= not is_moved.any()  # importers drop an empty shape, and levels would then differ in theirs
        own_name, percent = names.unique(morph.name or f"shape_{number}"), 100.0 * float(morph.default_weight)
        shape = document.add(
            "Geometry",
            own_name,
            "Shape",
            record("Version", 100),
            record("Indexes", np.flatnonzero(is_moved).astype(np.int32)),
            record("Vertices", offsets[is_moved]),
            record("Normals", turns[is_moved]),
        )
        channel = document.add(
            "Deformer",
            own_name,
            "BlendShapeChannel",
            properties(animatable("DeformPercent", "Number", [percent])),
            record("Version", 100),
            record("DeformPercent", percent),
            record("FullWeights", np.array([100.0])),
            class_name="SubDeformer",
        )
        document.connect(channel, deformer)
        document.connect(shape, channel)
        channels.append(channel)
    return channels
