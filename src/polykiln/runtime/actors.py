"""A placed asset over time: where its nodes are, and what it covers."""

from collections.abc import Hashable, Sequence

import numpy as np

from polykiln.core.arrays import F32_1D, F64_2D, F64_3D
from polykiln.formats.animation import sample, through_parents
from polykiln.runtime.assets import Asset, Part
from polykiln.runtime.world import Placement


class Actor:
    """After `move_to`, its matrices and bounds are in the world, in 64 bits."""

    def __init__(self, placement: Placement, asset: Asset) -> None:
        self.placement, self.asset = placement, asset
        rig = asset.scene.rig
        self._clip = rig.clips[placement.clip] if rig and placement.clip is not None else None
        channels = self._clip.channels if self._clip else ()
        self.duration = max((float(each.seconds[-1]) for each in channels), default=0.0)
        self._morphing = {each.node: each for each in channels if each.target == "weights"}
        self._world_from_scene = placement.world_from_asset.copy()
        self._world_from_scene[:3, 3] += placement.world_from_asset[:3, :3] @ asset.scene.origin
        self.diagonal = asset.diagonal * float(np.linalg.norm(placement.world_from_asset[:3, :3], 2))
        self._seconds = np.zeros(1)
        self._place(asset.at_rest)
        self.move_to(0.0)

    @property
    def moves(self) -> bool:
        return self._clip is not None

    @property
    def clip_key(self) -> Hashable:
        """Equal for actors that go through the same poses."""
        return self.asset, self.placement.clip

    def move_to(self, seconds: float) -> None:
        Actor.move_together([self], seconds)

    @staticmethod
    def move_together(actors: Sequence["Actor"], seconds: float) -> None:
        """They have one `clip_key`. Sampling a clip at many times costs little more than at one."""
        first = actors[0]
        if first._clip is None:
            return
        times = seconds + np.array([each.placement.clip_offset_seconds for each in actors])
        times = np.where((times >= 0) & (times <= first.duration), times, times % (first.duration or 1))
        poses = through_parents(first.asset.scene.nodes, first.asset.player.matrices(first._clip, times))
        for actor, time, pose in zip(actors, times[:, None], poses, strict=True):
            actor._seconds = time
            actor._place(pose)

    def _place(self, scene_from_nodes: F64_3D) -> None:
        self.matrices: F64_3D = self._world_from_scene @ self.asset.with_joints(scene_from_nodes)
        self.outline = self.asset.outline(self.matrices)

    def morph_weights(self, part: Part) -> F32_1D:
        defaults = np.array([morph.default_weight for morph in part.piece.mesh.morphs], np.float32)
        channel = self._morphing.get(part.node)
        if channel is None or channel.values.shape[1] != len(defaults):
            return defaults
        weights: F32_1D = sample(channel, self._seconds)[0].astype(np.float32)
        return weights

    def bounds(self) -> F64_2D:
        """Its lowest and highest corner, with room for what its morphs add to the outline."""
        margin = 0.0
        for part, reaches in self.asset.morph_reaches:
            carriers = [part.node] if part.skeleton is None else self.asset.joints_of(part.skeleton)
            scale = np.linalg.norm(self.matrices[carriers, :3, :3], axis=1).max()
            margin = max(margin, float(scale * np.abs(self.morph_weights(part)) @ reaches))
        return np.array([self.outline.min(axis=0) - margin, self.outline.max(axis=0) + margin])
