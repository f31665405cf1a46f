"""Joins the proxy's nodes to the sculpt's, with every part of the sculpt skinned to them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import BOOL_2D, F64_2D
from polykiln.core.rig import Channel, Clip, Rig, Skeleton
from polykiln.core.scene import Node, Scene
from polykiln.formats.animation import moved_rig, sample
from polykiln.pipeline.flatten import Layout, Part
from polykiln.pipeline.motion.bones import Motion, Target, moving_nodes
from polykiln.pipeline.rig_transfer.proxy import Proxy, Stance
from polykiln.pipeline.transforms import similarity


def grafted(
    layout: Layout, proxy: Proxy, stance: Stance, roots_from_proxy: F64_2D, is_morphed: BOOL_2D
) -> tuple[Layout, set[int]]:
    """With the nodes that no longer have a purpose. `is_morphed` is (parts, slots)."""
    theirs = proxy.layout.motion
    assert theirs is not None
    name = next((each.name for each in theirs.rig.skeletons), "")
    bare = [Node(node.name, node.parent, node.parent_from_node, extras=node.extras) for node in proxy.layout.nodes]
    skeleton = Skeleton(name, proxy.joints, stance.joint_from_roots)
    nodes, rig = moved_rig(bare, Rig((skeleton,), theirs.rig.clips), roots_from_proxy)
    scale = float(np.cbrt(np.linalg.det(roots_from_proxy[:3, :3])))
    binds = rig.skeletons[0].joint_from_bind @ similarity(scale, np.zeros(3)) @ np.linalg.inv(roots_from_proxy)

    first = len(layout.nodes)
    rig = rig.renumbered(lambda node: node + first)
    parts = tuple(
        replace(part, roots_from_mesh=np.eye(4), skeleton=0, targets=_targets(proxy.layout.parts, own))
        for part, own in zip(layout.parts, is_morphed, strict=True)
    )
    donors = {part.node + first: part.targets for part in proxy.layout.parts}
    clips = tuple(_on_parts(clip, donors, parts) for clip in rig.clips)
    rig = Rig((replace(rig.skeletons[0], joint_from_bind=binds),), clips)

    own, spare = _without_namesakes(layout, {node.name for node in nodes} - {""})
    joined = (*own, *(node if node.parent is None else replace(node, parent=node.parent + first) for node in nodes))
    joints = np.array(rig.skeletons[0].joints, np.int32)
    motion = Motion(rig, joints, binds, Scene(joined, ()).scene_from_nodes(), theirs.slot_names)
    emptied = {at for at, node in enumerate(proxy.layout.nodes) if node.mesh is not None and not node.extras}
    spare |= {at + first for at in emptied - {*proxy.sockets}} - moving_nodes(rig)
    copyrights = layout.copyrights + proxy.layout.copyrights
    return replace(layout, nodes=joined, parts=parts, motion=motion, copyrights=copyrights), spare


def _without_namesakes(layout: Layout, names: set[str]) -> tuple[list[Node], set[int]]:
    """A sculpt often still has the nodes of an earlier rig. Engines find bones by name, so those give way."""
    drawn = {part.node for part in layout.parts}
    spare = {at for at, node in enumerate(layout.nodes) if node.name in names and at not in drawn}
    worlds = Scene(layout.nodes, ()).scene_from_nodes()
    nodes = [
        replace(node, parent=None, parent_from_node=worlds[at]) if node.parent in spare else node
        for at, node in enumerate(layout.nodes)
    ]
    return nodes, spare


def _targets(donors: Sequence[Part], is_morphed: Sequence[bool]) -> tuple[Target, ...]:
    """All those of each donor that moves the part, so that their numbers stay what the game knows."""
    targets: dict[int, Target] = {}
    for donor in donors:
        if any(is_morphed[target.slot] for target in donor.targets):
            targets |= {target.slot: target for target in donor.targets if target.slot not in targets}
    return tuple(targets.values())


def _on_parts(clip: Clip, donors: dict[int, tuple[Target, ...]], parts: Sequence[Part]) -> Clip:
    columns: dict[int, tuple[Channel, int]] = {}
    for channel in clip.channels:
        targets = donors.get(channel.node, ())
        if channel.target == "weights" and len(targets) == channel.values.shape[1]:
            columns = {target.slot: (channel, column) for column, target in enumerate(targets)} | columns
    played = (channel for part in parts for channel in _weights_of(part, columns))
    return Clip(clip.name, (*(each for each in clip.channels if each.target != "weights"), *played))


def _weights_of(part: Part, columns: dict[int, tuple[Channel, int]]) -> Iterator[Channel]:
    """One channel drives all of a part's targets, so those of several donors are sampled at all their keys."""
    sources = [columns[target.slot][0] for target in part.targets if target.slot in columns]
    if not sources:
        return
    first = sources[0]
    if len(sources) == len(part.targets) and all(each is first for each in sources):
        yield replace(first, node=part.node, values=first.values[:, [columns[each.slot][1] for each in part.targets]])
        return
    seconds = np.unique(np.concatenate([each.seconds for each in sources]))
    values = np.tile(np.array([target.default_weight for target in part.targets], np.float32), (len(seconds), 1))
    for place, target in enumerate(part.targets):
        if target.slot in columns:
            channel, column = columns[target.slot]
            values[:, place] = sample(channel, seconds.astype(np.float64))[:, column]
    steps = all(each.interpolation == "step" for each in sources)
    yield Channel(part.node, "weights", seconds, values, "step" if steps else "linear")
