"""The indirect draws of the opaque triangles too large for compute: one for each pass, whatever the world holds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import program_of
from polykiln.runtime.clusters.layouts import (
    COUNTER_SPACING,
    CUT_PARTS,
    DRAW_COUNT,
    DRAW_SPACING,
    FIRST_COUNTER,
    FIRST_DRAW,
    LARGE,
    shaders,
)
from polykiln.runtime.layouts import COMMON, SHADERS
from polykiln.runtime.pieces import RasterState
from polykiln.runtime.raster import pipeline_of

# A frame's counts as it starts.
EMPTY_COUNTS = np.zeros(FIRST_COUNTER + FIRST_DRAW * COUNTER_SPACING, np.uint32)
EMPTY_COUNTS[FIRST_DRAW:][: 4 * DRAW_COUNT] = np.ravel([(0, 1, DRAW_SPACING * at, 0) for at in range(DRAW_COUNT)])


class Larges:
    def __init__(self, gpu: Gpu, resources: Mapping[str, Any]) -> None:
        parts = *COMMON, *CUT_PARTS, SHADERS / "coverage.wgsl", LARGE, *shaders("large")
        program = program_of(gpu, *parts, draws=True)
        self._bound, self._counts = program.bind(**resources), resources["counts"]
        # Compute has culled the backs.
        state = RasterState(is_two_sided=True)
        self._view, self._shadow = (pipeline_of(gpu, program, purpose, state) for purpose in ("visibility", "shadow"))

    def draw_view(self, phase: int, work: Any) -> None:
        self._draw(work, self._view, phase)

    def draw_shadow(self, cascade: int, work: Any) -> None:
        self._draw(work, self._shadow, 2 + cascade)

    def _draw(self, work: Any, pipeline: Any, number: int) -> None:
        work.set_pipeline(pipeline)
        work.set_bind_group(0, self._bound)
        work.draw_indirect(self._counts, 4 * (FIRST_DRAW + 4 * number))
