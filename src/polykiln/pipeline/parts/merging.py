"""`--merge`: which parts become one mesh, and which nodes then have no purpose."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import I32_1D
from polykiln.core.rig import Rig
from polykiln.core.scene import Node, Scene
from polykiln.pipeline.flatten import Layout, Part
from polykiln.pipeline.motion.bones import STILL, anchors_of, moving_nodes


def merge_parts(layout: Layout, name: str) -> tuple[Layout, I32_1D]:
    """The layout with a part for each set of rigid parts that move as one, and each old part's new number.

    A set gets a new node below the one that moves it. Those that stand still get a new root, called `name`.
    """
    motion = layout.motion
    anchors = anchors_of(layout.nodes, moving_nodes(motion.rig) if motion else ())
    members: dict[tuple[int, bool], list[int]] = {}
    for index, part in enumerate(layout.parts):
        members.setdefault((part.node if part.deforms else anchors[part.node], part.deforms), []).append(index)

    parts: list[Part] = []
    nodes, numbers = list(layout.nodes), np.empty(len(layout.parts), np.int32)
    for (anchor, _), merged in members.items():
        numbers[merged] = len(parts)
        if len(merged) == 1:
            parts.append(layout.parts[merged[0]])
        elif motion is None or anchor == STILL:
            parts.append(Part(len(nodes), name, None, np.eye(4)))
            nodes.append(Node(name))
        else:
            own_name = f"{nodes[anchor].name or 'part'}_mesh"
            parts.append(Part(len(nodes), own_name, None, motion.roots_from_nodes[anchor]))
            nodes.append(Node(own_name, anchor))
    return replace(layout, nodes=tuple(nodes), parts=tuple(parts)), numbers


def spare_nodes(scene: Scene, *, keeps_motion: bool) -> set[int]:
    """Those that only place meshes or hold a frozen skeleton. An empty leaf is a socket, and extras are data."""
    rig = scene.rig or Rig()
    inner = {node.parent for node in scene.nodes} | rig.joints
    spare = {at for at, node in enumerate(scene.nodes) if (node.mesh is not None or at in inner) and not node.extras}
    played = {channel.node for clip in rig.clips for channel in clip.channels}
    return spare - played - moving_nodes(rig) if keeps_motion else spare


def without_nodes(scene: Scene, spare: Collection[int]) -> Scene:
    """Drops those of the spare nodes that have no mesh, and nothing below them that stays."""
    stays = np.ones(len(scene.nodes), bool)
    stays[[index for index in spare if scene.nodes[index].mesh is None]] = False
    for index, node in reversed(list(enumerate(scene.nodes))):
        if stays[index] and node.parent is not None:
            stays[node.parent] = True
    numbers = (np.cumsum(stays) - 1).tolist()
    nodes = tuple(
        node if node.parent is None else replace(node, parent=numbers[node.parent])
        for node, kept in zip(scene.nodes, stays, strict=True)
        if kept
    )
    return replace(scene, nodes=nodes, rig=scene.rig and scene.rig.renumbered(numbers.__getitem__))
