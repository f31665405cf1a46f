"""Copies whose places are given one by one."""

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.runtime.instancing.arrangements import Listed
from polykiln.runtime.instancing.chance import random_word, stream_of
from polykiln.runtime.instancing.plans import KINDS, PLAN, Placed, aim, boxes_by, largest_stretch, point_words


class Listing:
    """Its table has 15 words for each: a position, and three rows of three."""

    def __init__(self, listed: Listed, model_from_stored: F64_2D) -> None:
        self._matrices, self._stream = listed.world_from_models @ model_from_stored, stream_of(listed.seed)
        self.candidate_count = self.most_count = len(self._matrices)
        self.largest_scale = largest_stretch(self._matrices)
        linear = self._matrices[:, :3, :3].astype(np.float32).reshape(-1, 9).view(np.uint32)
        self.words = np.concatenate([point_words(self._matrices[:, :3, 3]), linear], axis=1).reshape(-1)
        self.blank_plan = PLAN.one(kind=KINDS["PLAN_LISTED"])

    def aim(self, plan: Array, camera: F64_1D) -> None:
        aim(plan, camera)

    def box(self, model_box: Array) -> F64_2D:
        lows, highs = boxes_by(self._matrices, model_box)
        return np.stack([lows.min(axis=0), highs.max(axis=0)]) if len(lows) else np.zeros((2, 3))

    def placed(self, _seconds: float) -> Placed:
        numbers = np.arange(self.candidate_count, dtype=np.uint32)
        return Placed(numbers, self._matrices, random_word(self._stream, numbers), np.ones(len(numbers)))
