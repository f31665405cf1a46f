"""The shadows that a flock's particles cast on each other, and on what lies behind them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polykiln.core.arrays import F64_2D, Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.particles.layouts import (
    NO_SHADE,
    SHADE_TOPS,
    SHADE_VEIL,
    SHADE_WORDS,
    SHADERS,
    SHOWN_SHADERS,
    TOPS_SIDE,
    VEIL_SIDE,
)
from polykiln.runtime.world import Sun, axes_toward
from polykiln.synth.particles.flock import Flock
from polykiln.synth.particles.layouts import GROUP_SIZE
from polykiln.synth.particles.reach import usual_box

_TEXELS_TO_A_GRAIN = 4
# Of the diagonal of the box that particles usually keep to.
_REACH = 1.5


class Shades:
    def __init__(self, gpu: Gpu, flocks: Sequence[Flock], sun: Sun, placings: Array) -> None:
        """It fills its own fields of `placings`."""
        self._placings = placings
        self.casters: list[int] = []
        for number, (flock, row) in enumerate(zip(flocks, placings, strict=True)):
            row["shade"] = shade = _shade_of(flock) if sun.casts_shadows and any(sun.color) else NO_SHADE
            if shade != NO_SHADE:
                row["first_shade"] = len(self.casters) * SHADE_WORDS
                row["shade_from_flock"] = _shade_from(flock, sun, TOPS_SIDE if shade == SHADE_TOPS else VEIL_SIDE)
                self.casters.append(number)
        self.buffer = gpu.buffer("particles", 4 * SHADE_WORDS * len(self.casters))
        self._program = program_of(gpu, *SHOWN_SHADERS, SHADERS / "cast.wgsl")

    def bind(self, flocks: Sequence[Mapping[str, Any]]) -> None:
        """With each flock's resources."""
        self._bound = [
            (self._program.bind(**flocks[at]), int(self._placings["slots"][at]), int(self._placings["shade"][at]))
            for at in self.casters
        ]

    def run(self, commands: Commands) -> None:
        if not self.casters:
            return
        commands.encoder.clear_buffer(self.buffer)
        with commands.computing("particles: shadows") as work:
            for bound, slots, shade in self._bound:
                self._program.dispatch(work, "cast_shade", bound, groups_for(slots, GROUP_SIZE))
                if shade == SHADE_VEIL:
                    self._program.dispatch(work, "sum_veil", bound, VEIL_SIDE**2 // GROUP_SIZE)


def _shade_of(flock: Flock) -> int:
    if any(each.solid for each in flock.emitters):
        return SHADE_TOPS
    return NO_SHADE if all(min(each.glow) > 0 for each in flock.emitters) else SHADE_VEIL


def _shade_from(flock: Flock, sun: Sun, side: int) -> F64_2D:
    corners = np.concatenate([usual_box(each) for each in flock.emitters]) - flock.origin
    low, high = corners.min(axis=0), corners.max(axis=0)
    grain = max(each.size[1] * max(each.growth) for each in flock.emitters)
    texel = max(_REACH * math.dist(low, high) / side, grain / _TEXELS_TO_A_GRAIN, 1e-6)
    axes = axes_toward(np.array(sun.toward)).T / texel
    return np.column_stack([axes, side / 2 - axes @ (low + high) / 2])
