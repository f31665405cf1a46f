"""The poses in which a moving model is reduced and measured: its clips' extremes, or default bends, and its morphs."""

import math
from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import F64_1D, Array
from polykiln.core.mesh import Mesh
from polykiln.core.rig import Clip, Moment, Pose
from polykiln.formats.animation import Player, composed, sample, through_parents
from polykiln.pipeline.flatten import Layout
from polykiln.pipeline.motion.bones import Motion
from polykiln.pipeline.names import distinct

MOST_CLIP_POSES, MOST_MORPH_POSES, BENDS = 24, 24, 8
# About what an elbow or a knee has to either side of its middle.
BEND_DEG = 60.0
_CANDIDATES_PER_SECOND, _MOST_CANDIDATES, _FEWEST_PER_CLIP = 30, 2000, 8
# A joint that slides by this share of the diagonal counts as one that turns by a radian.
_SLIDE_PER_RADIAN = 0.1
# Poses that differ by less than this, in radians at their most different joint, are one.
_ALIKE = 0.02
# In diagonals. Its square is still a float32.
_FARTHEST = 1e9


def choose_moments(layout: Layout, mesh: Mesh) -> list[Moment]:
    motion = layout.motion
    assert motion is not None
    poser = Poser(layout)
    moments = poser.extremes()
    joints = motion.rig.joints
    if joints and not joints.intersection(poser.player.moved):
        moments += [Moment(bend=number) for number in range(BENDS)]
    reaches = [-float(np.abs(morph.positions).max(initial=0)) for morph in mesh.morphs]
    widest = sorted(np.argsort(reaches, kind="stable")[:MOST_MORPH_POSES].tolist())
    return list(dict.fromkeys([*moments, *(Moment(morph=motion.slot_names[slot]) for slot in widest)])) or [Moment()]


class Poser:
    """Moments go by name, so that two models can strike the same pose. One that lacks the clip or morph rests."""

    def __init__(self, layout: Layout) -> None:
        assert layout.motion is not None
        self._layout, self._motion = layout, layout.motion
        self._clips = dict(zip(clip_labels(layout.motion), layout.motion.rig.clips, strict=True))
        self._targets = {part.node: part.targets for part in layout.parts}
        self.player = Player(layout.nodes, layout.motion.rig.clips)

    @np.errstate(all="ignore")  # a damaged key may overflow
    def poses(self, moments: Sequence[Moment]) -> list[Pose]:
        layout, motion = self._layout, self._motion
        matrices = np.array([self.player.rest if each.bend is None else self._bent(each.bend) for each in moments])
        for label, clip in self._clips.items():
            if chosen := [index for index, moment in enumerate(moments) if moment.clip == label]:
                matrices[chosen] = self.player.matrices(clip, np.array([moments[index].seconds for index in chosen]))
        worlds = through_parents(layout.nodes, matrices)
        with_still = np.concatenate([worlds, np.tile(np.eye(4), (len(moments), 1, 1, 1))], axis=1)
        bones = with_still[:, motion.bone_nodes] @ motion.node_from_roots
        bones = layout.working_from_roots @ bones @ np.linalg.inv(layout.working_from_roots)
        bones = np.ascontiguousarray(np.nan_to_num(bones[:, :, :3]).clip(-_FARTHEST, _FARTHEST), np.float32)
        return [Pose(moment, own, self._morph_weights(moment)) for moment, own in zip(moments, bones, strict=True)]

    @np.errstate(all="ignore")
    def extremes(self) -> list[Moment]:
        """Each next moment is the one at which some joint or morph is farthest from where it has been."""
        moments: list[Moment] = []
        rows = []
        for label, clip in self._clips.items():
            seconds = _candidate_times(clip, max(_MOST_CANDIDATES // len(self._clips), _FEWEST_PER_CLIP))
            moments += [Moment(label, second) for second in seconds.tolist()]
            rows.append(
                np.hstack([self._features(self.player.moved_matrices(clip, seconds)), self._played(clip, seconds)])
            )
        if not moments:
            return []
        features = np.nan_to_num(np.vstack(rows)).astype(np.float32)
        at_rest = np.r_[self._features(self.player.rest[None, self.player.moved])[0], self._defaults()]
        gaps, chosen = np.abs(features - at_rest).max(axis=1, initial=0), list[int]()
        while not chosen or (len(chosen) < MOST_CLIP_POSES and gaps.max() > _ALIKE):
            chosen.append(int(gaps.argmax()))
            gaps = np.minimum(gaps, np.abs(features - features[chosen[-1]]).max(axis=1, initial=0))
        return [moments[index] for index in sorted(chosen)]

    def _features(self, matrices: Array) -> Array:
        """A skeleton's topmost joint bends nothing, however far it travels."""
        nodes, moved = self._layout.nodes, self.player.moved
        joints = self._motion.rig.joints
        counts = np.array([nodes[node].parent in joints or not joints for node in moved], float)
        own_scales = np.linalg.norm(self.player.rest[moved, :3, :3], axis=1).max(axis=1, initial=0)
        world_scales = np.linalg.norm(self._motion.roots_from_nodes[moved, :3, :3], axis=1).max(axis=1, initial=0)
        per_slide = world_scales / (self._layout.frame.diagonal * _SLIDE_PER_RADIAN)
        columns = np.column_stack([*[np.ones(len(moved))] * 3, per_slide]) * counts[:, None]
        columns /= np.where(own_scales > 0, own_scales, 1)[:, None]
        return np.asarray(matrices[:, :, :3] * columns[:, None]).reshape(len(matrices), -1)

    def _bent(self, number: int) -> Array:
        """Every joint at once, each across its own bone. Neighbours turn opposite ways, so that no chain curls up."""
        nodes, matrices = self._layout.nodes, self.player.rest.copy()
        joints = sorted(self._motion.rig.joints)
        children = {nodes[joint].parent: joint for joint in reversed(joints)}
        depths: dict[int | None, int] = {}
        for joint in joints:
            depths[joint] = depths.get(nodes[joint].parent, -1) + 1
            rest = self.player.rest
            along = rest[children[joint], :3, 3] if joint in children else rest[joint, :3, :3].T @ rest[joint, :3, 3]
            across = np.linalg.svd(np.nan_to_num(along[None]))[2][1:]
            angle = math.tau * number / BENDS + math.pi * depths[joint]
            axis, half = math.cos(angle) * across[0] + math.sin(angle) * across[1], math.radians(BEND_DEG) / 2
            if depths[joint]:
                matrices[joint] @= composed(np.zeros(3), np.r_[axis * math.sin(half), math.cos(half)], np.ones(3))
        return matrices

    def _defaults(self) -> F64_1D:
        weights = np.zeros(len(self._motion.slot_names))
        for target in (target for targets in self._targets.values() for target in targets):
            weights[target.slot] = target.default_weight
        return weights

    def _played(self, clip: Clip, seconds: F64_1D) -> Array:
        """The morph weights, as (times, slots)."""
        weights = np.tile(self._defaults(), (len(seconds), 1))
        for channel in clip.channels:
            targets = self._targets.get(channel.node, ())
            if channel.target == "weights" and len(targets) == channel.values.shape[1]:
                weights[:, [target.slot for target in targets]] = sample(channel, seconds)
        return weights

    def _morph_weights(self, moment: Moment) -> Array:
        if moment.clip in self._clips and moment.seconds is not None:
            return np.asarray(self._played(self._clips[moment.clip], np.array([moment.seconds]))[0], np.float32)
        is_named = np.array([name == moment.morph for name in self._motion.slot_names], bool)
        return np.where(is_named, 1, self._defaults()).astype(np.float32)


def clip_labels(motion: Motion) -> list[str]:
    return distinct(clip.name or f"animation_{index}" for index, clip in enumerate(motion.rig.clips))


def _candidate_times(clip: Clip, most: int) -> F64_1D:
    """The keys, where extremes lie, and times between them."""
    keys = np.unique(np.concatenate([channel.seconds for channel in clip.channels] or [np.zeros(1)])).astype(np.float64)
    count = min(math.ceil((keys[-1] - keys[0]) * _CANDIDATES_PER_SECOND) + 1, most)
    times = keys if len(keys) >= count else np.union1d(keys, np.linspace(keys[0], keys[-1], count))
    return np.asarray(times[np.unique(np.linspace(0, len(times) - 1, most).round().astype(int))])
