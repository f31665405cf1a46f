"""The pass that finds which tiles a picture needs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, groups_for, program_of
from polykiln.gpu.structs import Struct
from polykiln.gpu.timers import Commands
from polykiln.runtime.layouts import SAMPLES
from polykiln.runtime.streaming.staging import FOLDER

# A frame asks through one pixel in each square of this side, and the next through another.
_STRIDE = 4
PHASES = _STRIDE**2
_SPARSENESS = Struct("Sparseness", first_pixel="vec2u", stride="u32", samples="u32")


class TileSurvey:
    """`parts` give it the materials, and the surface that each sample shows."""

    def __init__(self, gpu: Gpu, parts: Sequence[Part], wanted: Any) -> None:
        self._gpu, self._wanted = gpu, wanted
        self._program = program_of(gpu, *parts, _SPARSENESS, FOLDER / "survey.wgsl")
        self._sparseness = gpu.buffer("frame", _SPARSENESS.dtype.itemsize, "UNIFORM")

    def aim_at(self, size: tuple[int, int], resources: Mapping[str, Any]) -> None:
        self._size = size
        self._bound = self._program.bind(**resources, wanted_tiles=self._wanted, sparseness=self._sparseness)

    def run(self, commands: Commands, frame: int | None) -> None:
        """With no frame's number, through every sample of every pixel."""
        # Seven is prime to the count of phases, and keeps successive pixels apart.
        row = (0, 0, 1, SAMPLES) if frame is None else (*divmod(7 * frame % PHASES, _STRIDE), _STRIDE, 1)
        self._gpu.write(self._sparseness, np.array(row, np.uint32))
        with commands.computing("paging") as work:
            self._program.dispatch(work, "survey", self._bound, *(groups_for(side, 8 * row[2]) for side in self._size))
