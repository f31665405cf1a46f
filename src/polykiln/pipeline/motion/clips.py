"""`--clips`: animation from other files, onto the nodes of the same names."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from polykiln.compiler.rig.retargeting import Retargeting
from polykiln.core.errors import PolykilnError
from polykiln.core.rig import Channel, Clip, Rig
from polykiln.core.scene import Scene
from polykiln.core.warning_kinds import warning
from polykiln.formats.reading import read_scene
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.names import distinct, listed

# A namespace or a path, and Mixamo's namespace once an exporter has dropped its colon.
_PREFIX = re.compile(r"^(.*[:|]|mixamorig\d*_?)", re.IGNORECASE)


def with_clips(scene: Scene, paths: Sequence[Path]) -> Scene:
    rig, warnings = scene.rig or Rig(), list(scene.warnings)
    clips, copyrights = list(rig.clips), scene.copyrights
    for path in paths:
        with blaming(path):
            donor = read_scene(path, needs_surface=False)
            clips += _clips_from(donor, path, scene, warnings)
        copyrights += donor.copyrights
    names = distinct(clip.name for clip in clips)[len(rig.clips) :]
    added = (replace(clip, name=name) for clip, name in zip(clips[len(rig.clips) :], names, strict=True))
    return replace(scene, rig=Rig(rig.skeletons, (*rig.clips, *added)), copyrights=copyrights, warnings=tuple(warnings))


def _clips_from(donor: Scene, path: Path, scene: Scene, warnings: list[str]) -> list[Clip]:
    clips = donor.rig.clips if donor.rig else ()
    if not clips:
        raise PolykilnError("it holds no animation. Export it again with its clips.")
    namesakes = _namesakes(donor, scene)
    joints = scene.rig.joints if scene.rig else set()
    # An exporter keys every object, and two armature objects of one name need not have the same axes.
    changing = {each.node for clip in clips for each in clip.channels if each.target != "weights" and _changes(each)}
    pairs = {theirs: ours for theirs, ours in namesakes.items() if ours in joints or theirs in changing}
    lost = [donor.nodes[node].name for node in sorted(changing - pairs.keys()) if not _leads_to(donor, node, pairs)]
    retargeting = Retargeting(donor.nodes, scene.nodes, pairs, clips) if pairs else None
    carried = [
        # Mixamo gives every clip the same name, and Unity's files are called model@clip.
        Clip(
            path.stem.rpartition("@")[2] if len(clips) == 1 or not clip.name else clip.name,
            (*(retargeting.channels(clip) if retargeting else ()), *_morph_channels(clip, donor, scene, namesakes)),
        )
        for clip in clips
    ]
    if not any(clip.channels for clip in carried):
        if not joints and not namesakes:
            raise PolykilnError("the model has no skeleton to play it on. Give it one with --rig.")
        names = listed([donor.nodes[each.node].name for clip in clips for each in clip.channels])
        raise PolykilnError(f"the model has none of the nodes that it moves: {names}. Name the joints alike in both.")
    if lost:
        warnings.append(warning("rig", f"{path.name} also moves joints that the model lacks: {listed(lost)}."))
    return carried


def _changes(channel: Channel) -> bool:
    return bool(np.ptp(channel.values, axis=0).max() > 1e-5 * np.abs(channel.values).max())


def _leads_to(scene: Scene, node: int, wanted: dict[int, int]) -> bool:
    """Such a node's motion is carried by those below it."""
    below = {node}
    for index in range(node + 1, len(scene.nodes)):
        if scene.nodes[index].parent in below:
            below.add(index)
    return not below.isdisjoint(wanted)


def _namesakes(donor: Scene, scene: Scene) -> dict[int, int]:
    """Of nodes that share a name, those without a mesh pair first, and then by their order."""

    def by_name(each: Scene) -> dict[tuple[str, int], int]:
        seen, found = Counter[str](), {}
        for index in sorted(range(len(each.nodes)), key=lambda index: each.nodes[index].mesh is not None):
            if name := _PREFIX.sub("", each.nodes[index].name).casefold():
                found[name, seen[name]] = index
                seen[name] += 1
        return found

    ours = by_name(scene)
    return {theirs: ours[key] for key, theirs in by_name(donor).items() if key in ours}


def _morph_channels(clip: Clip, donor: Scene, scene: Scene, namesakes: dict[int, int]) -> Iterator[Channel]:
    for channel in clip.channels:
        node = namesakes.get(channel.node)
        theirs, ours = donor.nodes[channel.node].mesh, None if node is None else scene.nodes[node].mesh
        if channel.target != "weights" or node is None or theirs is None or ours is None:
            continue
        columns = dict(zip((morph.name for morph in donor.meshes[theirs].morphs), channel.values.T, strict=False))
        is_key = (
            np.arange(len(channel.values)) % 3 == 1
            if channel.interpolation == "cubic"
            else np.ones(len(channel.values))
        )
        if values := [columns.get(morph.name, is_key * morph.default_weight) for morph in scene.meshes[ours].morphs]:
            yield replace(channel, node=node, values=np.column_stack(values).astype(np.float32))
