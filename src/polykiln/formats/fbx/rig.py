"""FBX skins, blend shapes and takes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np
import ufbx

from polykiln.core.arrays import Array
from polykiln.core.mesh import Morph, Skin
from polykiln.core.rig import Channel, Clip, Skeleton
from polykiln.formats.deformers import scattered, skin_of
from polykiln.formats.fbx.binding import Held, hold, integers, matrix_of, numbers

_TARGETS: tuple[Literal["translation", "rotation", "scale"], ...] = ("translation", "rotation", "scale")


def read_skin(mesh: Held, warnings: list[str]) -> tuple[Skin, list[Held]] | None:
    """With a cluster for each joint. Vertices that no bone moves follow one joint more."""
    if not mesh.skin_deformers:
        return None
    deformer = mesh.skin_deformers[0]
    clusters = [cluster for cluster in deformer.clusters if cluster.bone_node]
    if not clusters:
        return None
    if len(mesh.skin_deformers) > 1:
        warnings.append("Of a mesh with several skins, only the first was read.")
    if deformer.skinning_method in (ufbx.SkinningMethod.DUAL_QUATERNION, ufbx.SkinningMethod.BLENDED_DQ_LINEAR):
        warnings.append("Dual-quaternion skinning was read as linear.")
    bones = {cluster.bone_node.typed_id: cluster for cluster in clusters}
    places = {bone: place for place, bone in enumerate(bones)}
    skin = skin_of(
        np.concatenate([integers(cluster.vertices) for cluster in clusters]),
        np.repeat([places[each.bone_node.typed_id] for each in clusters], [each.num_weights for each in clusters]),
        np.concatenate([numbers(cluster.weights) for cluster in clusters]),
        mesh.num_vertices,
        spare_joint=len(bones),
    )
    return skin, list(bones.values())


def skeleton_of(node: Held, skin: Skin, clusters: list[Held], node_numbers: Mapping[int, int], spare: int) -> Skeleton:
    """`spare` is the node that carries the vertices which no bone moves."""
    joints = [node_numbers[cluster.bone_node.typed_id] for cluster in clusters]
    matrices = [matrix_of(cluster.geometry_to_bone) for cluster in clusters]
    if skin.joints.max() == len(clusters):
        joints, matrices = [*joints, spare], [*matrices, np.eye(4)]
    return Skeleton(node.name, tuple(joints), np.array(matrices))


def morph_channels(mesh: Held) -> list[Held]:
    return [channel for deformer in mesh.blend_deformers for channel in deformer.channels if channel.keyframes]


def read_morphs(mesh: Held, warnings: list[str]) -> Iterator[Morph]:
    for channel in morph_channels(mesh):
        if len(channel.keyframes) > 1:
            warnings.append("In-between blend shapes were left out.")
        last = channel.keyframes[len(channel.keyframes) - 1]
        shape = last.shape
        # A shape may be whole at another weight than 1, and Blender stores the vertex group that masks it apart.
        shares = numbers(shape.offset_weights)[:, None] if shape.offset_weights else 1.0
        moves = numbers(shape.position_offsets) * shares / (last.target_weight or 1.0)
        offsets = scattered(moves, integers(shape.offset_vertices), mesh.num_vertices)
        # Maya puts the deformer's name and a dot first.
        name = channel.name if channel.name == shape.name else channel.name.split(".", 1)[-1]
        yield Morph(name, offsets, default_weight=float(np.nan_to_num(channel.weight)))


def read_clips(scene: Held, node_numbers: Mapping[int, int], morphed: Mapping[int, Sequence[Held]]) -> Iterator[Clip]:
    """Curves, layers, pivots and Euler angles are baked to linear keys. `morphed` holds each node's blend channels."""
    for index, stack in enumerate(scene.anim_stacks):
        baked = hold(
            ufbx.bake_anim(scene.wrapped, stack.anim.wrapped, trim_start_time=True, key_reduction_enabled=True)
        )
        channels = [
            Channel(node_numbers[node.typed_id], target, *_keys(keys))
            for node in baked.nodes
            for target in _TARGETS
            if node.typed_id in node_numbers and (keys := getattr(node, f"{target}_keys"))
        ]
        percents = {
            element.element_id: _keys(prop.keys)
            for element in baked.elements
            for prop in element.props
            if prop.name == "DeformPercent" and prop.keys
        }
        for node, blends in morphed.items():
            curves = [percents.get(blend.element_id) for blend in blends]
            if times := [curve[0] for curve in curves if curve]:
                seconds = np.unique(np.concatenate(times))
                weights = [
                    np.interp(seconds, curve[0], curve[1][:, 0] / 100) if curve else np.full(len(seconds), blend.weight)
                    for curve, blend in zip(curves, blends, strict=True)
                ]
                channels.append(Channel(node, "weights", seconds, np.stack(weights, axis=1).astype(np.float32)))
        if channels:
            yield Clip(stack.name or f"animation_{index}", tuple(channels))


def _keys(keys: Held) -> tuple[Array, Array]:
    """Those from the take's start on. A curve may begin before it."""
    rows = np.array([(key.time, *key.value) for key in keys])
    if rows[0, 0] < 0:
        at_start = [np.interp(0, rows[:, 0], column) for column in rows.T[1:]]
        rows = np.vstack([[0, *at_start], rows[rows[:, 0] > 0]])
    return rows[:, 0].astype(np.float32), rows[:, 1:].astype(np.float32)
