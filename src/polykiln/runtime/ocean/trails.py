"""Where each wake's vessel has lately been."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from polykiln.core.arrays import F64_1D, Array
from polykiln.gpu.context import Gpu
from polykiln.runtime.ocean.layouts import NODE_SECONDS, TRAIL_NODES
from polykiln.synth.ocean.settings import Wake

if TYPE_CHECKING:
    from polykiln.synth.ocean.course import Course

# Nodes ahead of the bow.
_LEADING = 2


class Trails:
    """Nodes are dropped at fixed times, so that they hold still in the world."""

    def __init__(self, gpu: Gpu, wakes: Sequence[Wake], rows: Array) -> None:
        """It keeps those `rows` of the sea's up to date."""
        self._gpu, self._rows, self._tick = gpu, rows[: len(wakes)], math.nan
        self._rows["speed"], self._rows["width"] = [each.speed for each in wakes], [each.width for each in wakes]
        self.buffer = gpu.buffer("ocean", 16 * TRAIL_NODES * len(wakes))
        self._courses: list[Course] = []
        if wakes:
            from polykiln.synth.ocean import course

            self._courses = [course.Course(each) for each in wakes]

    def move(self, camera: F64_1D, seconds: float) -> None:
        if not self._courses:
            return
        if (tick := math.floor(seconds / NODE_SECONDS) + _LEADING) != self._tick:
            self._drop_nodes(tick)
        self._rows["origin"], self._rows["first_age"] = self._origins - camera[::2], seconds - tick * NODE_SECONDS

    def _drop_nodes(self, tick: int) -> None:
        self._tick, ages = tick, np.arange(TRAIL_NODES) * NODE_SECONDS
        nodes = np.array([np.hstack(each.at(tick * NODE_SECONDS - ages)) for each in self._courses])
        self._origins = nodes[:, 0, :2].copy()
        nodes[:, :, :2] -= self._origins[:, None]
        # What a node sent out lies in a circle whose diameter is half of the run since, and fades a little beyond.
        radii = np.outer(self._rows["speed"], (ages + 2 * NODE_SECONDS) / 4)[:, :, None]
        middles, margins = (
            nodes[:, :, :2] + nodes[:, :, 2:] * radii,
            1.5 * radii + 3 * self._rows["width"][:, None, None],
        )
        self._rows["low"] = (middles - margins).min(axis=1)
        self._rows["high"] = (middles + margins).max(axis=1)
        self._gpu.write(self.buffer, nodes.astype(np.float32))
