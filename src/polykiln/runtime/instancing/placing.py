"""An arrangement, made ready for `placed` in `placing.wgsl`, and the same placing on the CPU."""

import math
from pathlib import Path

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.gpu.programs import Part
from polykiln.runtime.instancing.arrangements import Arrangement, Listed, Scattered, Walking
from polykiln.runtime.instancing.chance import stream_of
from polykiln.runtime.instancing.listing import Listing
from polykiln.runtime.instancing.plans import DRAWS, KINDS, PLAN, Placed, Upright
from polykiln.runtime.instancing.scattering import LAYER_STEPS, Scattering
from polykiln.runtime.instancing.walking import LANE, STRAY_ALONG, Walkers

_CONSTANTS = {"LAYER_STEPS": LAYER_STEPS, "STRAY_ALONG": STRAY_ALONG, "LANE_WORDS": LANE.dtype.itemsize // 4}
CHANCE_SHADER = Path(__file__).with_name("chance.wgsl")
# They follow `COMMON`, and read `indices: array<u32>`, which the includer declares.
PLACING_SHADERS: tuple[Part, ...] = (
    PLAN,
    LANE,
    KINDS | DRAWS | _CONSTANTS,
    CHANCE_SHADER,
    Path(__file__).with_suffix(".wgsl"),
)


def _kind_of(arrangement: Arrangement, origin: F64_1D) -> Listing | Scattering | Walkers:
    model_from_stored = np.eye(4)
    model_from_stored[:3, 3] = origin
    if isinstance(arrangement, Listed):
        return Listing(arrangement, model_from_stored)
    first = np.eye(4) if arrangement.model_matrix is None else arrangement.model_matrix
    upright = Upright(first @ model_from_stored, arrangement.scales)
    return Scattering(arrangement, upright) if isinstance(arrangement, Scattered) else Walkers(arrangement, upright)


class Placer:
    """Its matrices take points that are measured from the model's `origin`."""

    def __init__(self, arrangement: Arrangement, origin: F64_1D) -> None:
        self._kind = _kind_of(arrangement, origin)
        self.candidate_count: int = self._kind.candidate_count  # the threads to run
        self.words: Array = self._kind.words  # for `indices`
        self.largest_scale: float = self._kind.largest_scale
        self.moves = isinstance(arrangement, Walking)
        blank = self._kind.blank_plan
        blank["candidate_count"], blank["seed"] = self.candidate_count, stream_of(arrangement.seed)
        self._blank_words = blank.view(np.uint32)  # which are copied far faster than fields

    @property
    def most_count(self) -> int:
        """How many of the candidates exist."""
        return self._kind.most_count

    def plan(self, first_word: int, camera: F64_1D, seconds: float) -> Array:
        """One row of `PLAN`. `first_word` is where `words` lie in `indices`."""
        plan = self._blank_words.copy().view(PLAN.dtype)
        plan["first_word"] = first_word
        # Those that stand still need the time too, for their clips.
        plan["whole_seconds"], plan["rest_seconds"] = math.floor(seconds) % 2**32, seconds % 1
        self._kind.aim(plan, camera)
        return plan

    def box(self, model_box: Array) -> F64_2D:
        """The lowest corner and the highest of all copies, at any time."""
        return self._kind.box(model_box)

    def placed(self, seconds: float = 0.0) -> Placed:
        return self._kind.placed(seconds)
