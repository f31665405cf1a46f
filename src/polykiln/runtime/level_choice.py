"""Which of its levels each actor shows: the one that it is pinned to, or the one for its size on screen."""

import math
from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import Array
from polykiln.runtime.actors import Actor
from polykiln.runtime.world import View


class LevelChoice:
    def __init__(self, actors: Sequence[Actor]) -> None:
        self.most_levels = most = max((actor.asset.level_count for actor in actors), default=1)
        self._diagonals = np.array([actor.diagonal for actor in actors])
        coverages = [np.pad(a.asset.coverages, (0, most - len(a.asset.coverages))) for a in actors]
        self._coverages = np.array(coverages).reshape(-1, most)
        pins = (-1 if a.placement.level is None else min(a.placement.level, a.asset.level_count - 1) for a in actors)
        self._pins = np.array(list(pins), int)

    def levels_from(self, view: View, bounds: Array) -> Array:
        """`bounds` are relative to the camera."""
        if self.most_levels == 1:
            return np.zeros(len(bounds), int)
        heights = 2 * math.tan(math.radians(view.field_of_view_deg) / 2) * np.linalg.norm(bounds.mean(axis=1), axis=1)
        by_size = (self._diagonals[:, None] < self._coverages * heights[:, None]).sum(axis=1)
        return np.where(self._pins >= 0, self._pins, by_size)
