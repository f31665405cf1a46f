"""Lights and projects every flock's particles, and sorts them all from back to front."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polykiln.core.arrays import F64_2D
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.particles.layouts import DRAWING_CONSTANTS, PLACING, SHADE_SIDE, SHADERS, SPRITE
from polykiln.runtime.world import Sun, View, axes_toward
from polykiln.synth.particles.flock import Flock
from polykiln.synth.particles.layouts import GROUP_SIZE, PARTICLE_SHADERS
from polykiln.synth.particles.reach import usual_box
from polykiln.synth.particles.sorting import Sorter

_SHADE_BYTES = 4 * SHADE_SIDE**2
_TEXELS_TO_A_GRAIN = 4
# Of the diagonal of the box that particles usually keep to.
_SHADE_REACH = 1.3


class Sprites:
    def __init__(self, gpu: Gpu, flocks: Sequence[Flock], sun: Sun, light: Sequence[Part]) -> None:
        self._gpu, self._flocks = gpu, flocks
        self._origins = np.array([flock.origin for flock in flocks])
        self._rows = rows = PLACING.zeros(len(flocks))
        rows["slots"] = [flock.slots for flock in flocks]
        rows["first_sprite"], self.count = np.cumsum(rows["slots"]) - rows["slots"], int(rows["slots"].sum())
        rows["casts_shade"] = [sun.casts_shadows and any(each.solid for each in flock.emitters) for flock in flocks]
        rows["first_shade"] = (np.cumsum(rows["casts_shade"]) - rows["casts_shade"]) * SHADE_SIDE**2
        rows["shade_from_flock"] = [_shade_from(flock, sun) for flock in flocks]
        self.cast_shade = bool(rows["casts_shade"].any())
        self.sorter = Sorter(gpu, self.count)
        self.resources = {
            "placings": gpu.buffer("particles", rows),
            "sprites": gpu.buffer("particles", self.count * SPRITE.dtype.itemsize),
            "shades": gpu.buffer("particles", _SHADE_BYTES * int(rows["casts_shade"].sum())),
            "far_to_near": self.sorter.ordered,
        }
        own = *PARTICLE_SHADERS, PLACING, DRAWING_CONSTANTS, SHADERS / "between_steps.wgsl"
        self._casting = program_of(gpu, *own, SHADERS / "cast.wgsl") if self.cast_shade else None
        lit = SPRITE, *(SHADERS / f"{name}.wgsl" for name in ("shade", "outline", "project"))
        self._projecting = program_of(gpu, *light, *own, *lit)

    def bind(self, resources: Mapping[str, Any]) -> None:
        self._casters, self._projected, size = [], [], PLACING.dtype.itemsize
        for number, flock in enumerate(self._flocks):
            placing = {"buffer": self.resources["placings"], "offset": number * size, "size": size}
            own = {**resources, **self.resources, **flock.resources, "placing": placing, "unsorted": self.sorter.items}
            groups = groups_for(flock.slots, GROUP_SIZE)
            self._projected.append((self._projecting.bind(**own), groups))
            if self._casting and self._rows["casts_shade"][number]:
                self._casters.append((self._casting.bind(**own), groups))

    def run(self, commands: Commands, view: View, step_share: float) -> None:
        self._rows["origin"], self._rows["step_share"] = self._origins - view.position, step_share
        self._gpu.write(self.resources["placings"], self._rows)
        if self._casting:
            commands.encoder.clear_buffer(self.resources["shades"])
        with commands.computing("particles: light") as work:
            for bound, groups in self._casters:
                assert self._casting
                self._casting.dispatch(work, "cast_shade", bound, groups)
            for bound, groups in self._projected:
                self._projecting.dispatch(work, "project", bound, groups)
        with commands.computing("particles: sort") as work:
            self.sorter.run(work)


def _shade_from(flock: Flock, sun: Sun) -> F64_2D:
    corners = np.concatenate([usual_box(each) for each in flock.emitters]) - flock.origin
    low, high = corners.min(axis=0), corners.max(axis=0)
    grain = max(each.size[1] * max(each.growth) for each in flock.emitters)
    texel = max(_SHADE_REACH * math.dist(low, high) / SHADE_SIDE, grain / _TEXELS_TO_A_GRAIN, 1e-6)
    axes = axes_toward(np.array(sun.toward)).T / texel
    return np.column_stack([axes, SHADE_SIDE / 2 - axes @ (low + high) / 2])
