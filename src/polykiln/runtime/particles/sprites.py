"""Lights and projects every flock's particles, and sorts them all from back to front."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.particles.layouts import PLACING, SHADERS, SHOWN_SHADERS, SPRITE
from polykiln.runtime.particles.shades import Shades
from polykiln.runtime.props import PROP_STRUCTS
from polykiln.runtime.world import View, World
from polykiln.synth.particles.flock import Flock
from polykiln.synth.particles.layouts import GROUP_SIZE
from polykiln.synth.particles.sorting import Sorter


class Sprites:
    def __init__(self, gpu: Gpu, flocks: Sequence[Flock], world: World, light: Sequence[Part]) -> None:
        self._gpu, self._flocks = gpu, flocks
        self._origins = np.array([flock.origin for flock in flocks])
        self._rows = rows = PLACING.zeros(len(flocks))
        rows["slots"] = [flock.slots for flock in flocks]
        rows["first_sprite"], self.count = np.cumsum(rows["slots"]) - rows["slots"], int(rows["slots"].sum())
        self.shades = Shades(gpu, flocks, world.sun, rows)
        self.sorter = Sorter(gpu, self.count)
        self.resources = {
            "placings": gpu.buffer("particles", rows),
            "sprites": gpu.buffer("particles", self.count * SPRITE.dtype.itemsize),
            "shades": self.shades.buffer,
            "far_to_near": self.sorter.ordered,
        }
        files = (SHADERS / f"{name}.wgsl" for name in ("shade", "outline", "project"))
        lamps = (*PROP_STRUCTS, SHADERS / "lamps.wgsl") if world.lamps else (SHADERS / "no_lamps.wgsl",)
        self._projecting = program_of(gpu, *light, *SHOWN_SHADERS, SPRITE, *lamps, *files)

    def bind(self, resources: Mapping[str, Any]) -> None:
        size = PLACING.dtype.itemsize
        flocks = []
        for number, flock in enumerate(self._flocks):
            placing = {"buffer": self.resources["placings"], "offset": number * size, "size": size}
            flocks.append({**resources, **self.resources, **flock.resources, "placing": placing})
        self._projected = [self._projecting.bind(**own, unsorted=self.sorter.items) for own in flocks]
        self.shades.bind(flocks)

    def run(self, commands: Commands, view: View, step_share: float) -> None:
        self._rows["origin"], self._rows["step_share"] = self._origins - view.position, step_share
        self._gpu.write(self.resources["placings"], self._rows)
        self.shades.run(commands)
        with commands.computing("particles: light") as work:
            for flock, bound in zip(self._flocks, self._projected, strict=True):
                self._projecting.dispatch(work, "project", bound, groups_for(flock.slots, GROUP_SIZE))
        with commands.computing("particles: sort") as work:
            self.sorter.run(work)
