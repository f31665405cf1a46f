"""`--merge`: which parts become one mesh, and which nodes then have no purpose."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import I32_1D
from polykiln.core.scene import Node, Scene
from polykiln.pipeline.flatten import Layout, Part


def moving_nodes(scene: Scene) -> set[int]:
    """Those that a clip moves, and those whose mesh has a skin or morph targets."""
    clips = scene.rig.clips if scene.rig else ()
    deformed = {
        index
        for index, node in enumerate(scene.nodes)
        if node.mesh is not None and (node.skeleton is not None or scene.meshes[node.mesh].morphs)
    }
    return deformed | {channel.node for clip in clips for channel in clip.channels}


def merge_parts(layout: Layout, moving: Collection[int], name: str) -> tuple[Layout, I32_1D]:
    """The layout with a part for each set of parts that move as one, and each old part's new number.

    Parts go to the nearest moving node above them, and the rest to a new root called `name`.
    """
    root = len(layout.nodes)
    anchors: list[int] = []
    for index, node in enumerate(layout.nodes):
        anchors.append(index if index in moving else root if node.parent is None else anchors[node.parent])
    members: dict[int, list[int]] = {}
    for index, part in enumerate(layout.parts):
        members.setdefault(anchors[part.node], []).append(index)

    parts: list[Part] = []
    nodes, numbers = layout.nodes, np.empty(len(layout.parts), np.int32)
    for anchor, merged in members.items():
        numbers[merged] = len(parts)
        if len(merged) == 1:
            parts.append(layout.parts[merged[0]])
            continue
        if anchor == root:
            nodes = (*nodes, Node(name))
        parts.append(Part(anchor, nodes[anchor].name, None))
    return replace(layout, nodes=nodes, parts=tuple(parts)), numbers


def spare_nodes(scene: Scene, moving: Collection[int]) -> tuple[int, ...]:
    """Those that only place meshes or hold a frozen skeleton. An empty leaf is a socket, and extras are data."""
    parents = {node.parent for node in scene.nodes}
    joints = {
        joint for skeleton in (scene.rig.skeletons if scene.rig and not moving else ()) for joint in skeleton.joints
    }
    return tuple(
        index
        for index, node in enumerate(scene.nodes)
        if (node.mesh is not None or index in parents or index in joints) and not node.extras and index not in moving
    )


def without_nodes(scene: Scene, spare: Collection[int]) -> Scene:
    """Drops those of the spare nodes that have no mesh, and nothing below them that stays."""
    stays = np.ones(len(scene.nodes), bool)
    stays[[index for index in spare if scene.nodes[index].mesh is None]] = False
    for index, node in reversed(list(enumerate(scene.nodes))):
        if stays[index] and node.parent is not None:
            stays[node.parent] = True
    numbers = (np.cumsum(stays) - 1).tolist()
    nodes = (node for node, kept in zip(scene.nodes, stays, strict=True) if kept)
    return replace(
        scene,
        nodes=tuple(node if node.parent is None else replace(node, parent=numbers[node.parent]) for node in nodes),
    )
