"""The particles of one emitter, or of several that collide, stepped on the GPU."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.synth.noise.shaders import NOISE_SHADERS
from polykiln.synth.particles.ground import LEVEL_CELLS, NO_GROUND, Ground, HeightField, levels_round, sampled
from polykiln.synth.particles.layouts import FLOCK, GROUP_SIZE, LEVEL, PARTICLE, PARTICLE_SHADERS, SHADERS, emitter_rows
from polykiln.synth.particles.reach import farthest
from polykiln.synth.particles.schedule import STEPS_PER_SECOND, Memory
from polykiln.synth.particles.settings import Emitter
from polykiln.synth.particles.sorting import Sums

# A contact is as stiff as a move is short. With so many moves in a step at this size, a grain falls a 500th of its
# width in one, and a pile sinks alike at any size.
_MOVES, _AT_SIZE = 6, 0.04
_MOVE_RANGE = 4, 24
# More would risk the driver's limit on the time of one submission.
_STEPS_AT_ONCE = 16
# A cell's neighbours along Z and along Y lie these shares of the table away: the powers of the plastic number's
# inverse, whose multiples fall most evenly.
_STRIDE_SHARES = 0.5698402910, 0.7548776662
_GRAIN_BYTES = 48


class Flock:
    def __init__(self, gpu: Gpu, emitters: Sequence[Emitter], ground: Ground) -> None:
        self._gpu, self.origin, self.collides = gpu, emitters[0].position, emitters[0].collide
        self.emitters, self.memory, rows = emitters, Memory(emitters), emitter_rows(emitters)
        self.slots = int(rows["end_slot"][-1])
        self.step: int | None = None  # the last that it took
        self._groups, self._commands = groups_for(self.slots, GROUP_SIZE), Commands(gpu)
        smallest = min(each.size[1] for each in emitters)
        self.moves = int(np.clip(round(_MOVES * math.sqrt(_AT_SIZE / smallest)), *_MOVE_RANGE)) if self.collides else 1
        self._row = self._described(ground)
        self.reach = max(farthest(each) + math.dist(each.position, self.origin) for each in emitters)
        self._levels = levels_round(ground.field, self.origin, self.reach) if ground.field else LEVEL.zeros(0)
        self.resources = {
            "flock": gpu.buffer("particles", self._row, "UNIFORM"),
            "emitters": gpu.buffer("particles", rows),
            "particles": gpu.buffer("particles", self.slots * PARTICLE.dtype.itemsize),
            "heights": gpu.buffer("particles", 4 * len(self._levels) * (LEVEL_CELLS + 1) ** 2),
            "clock": gpu.buffer("particles", 4),
        }
        if ground.field:
            self.lay(ground.field)
        self._compile()

    def lay(self, field: HeightField) -> None:
        """For the steps that are submitted from now on."""
        heights, self._levels["greatest_rise"] = sampled(field, self.origin, self._levels)
        self._row["level_count"], self._row["levels"][0, : len(self._levels)] = len(self._levels), self._levels
        self._gpu.write(self.resources["heights"], heights)
        self._gpu.write(self.resources["flock"], self._row)

    def rewind_for(self, step: int) -> int:
        """Empties it, if that is the only way to that step or the shortest. Returns the next step to take."""
        first = self.memory.first_needed(step)
        if self.step is None or not first - 1 <= self.step <= step:
            self.step = first - 1
            self._gpu.write(self.resources["clock"], np.array([first], np.int32))
            with self._commands.frame():
                self._commands.encoder.clear_buffer(self.resources["particles"])
        return self.step + 1

    def run_to(self, step: int, commands: Commands | None = None) -> None:
        """Once it is rewound. The last few steps go into `commands`, if it is given, and the rest are done at once."""
        assert self.step is not None
        while step - self.step > (_STEPS_AT_ONCE if commands else 0):
            with self._commands.frame():
                self._record(self._commands, min(step - self.step, _STEPS_AT_ONCE))
            self._gpu.read(self.resources["clock"], np.int32, 1)
        if commands and step > self.step:
            self._record(commands, step - self.step)

    def read(self) -> Array:
        return self._gpu.read(self.resources["particles"], PARTICLE.dtype, self.slots)

    def _record(self, commands: Commands, steps: int) -> None:
        assert self.step is not None
        self.step += steps
        with commands.computing("particles: collide" if self.collides else "particles: move") as work:
            for _ in range(steps):
                self._flight.dispatch(work, "advance", self._flying, self._groups)
                for _ in range(self.moves if self.collides else 0):
                    self._cells.run(work)
                    self._contacts.dispatch(work, "gather_by_cell", self._touching, self._groups)
                    self._contacts.dispatch(work, "collide", self._touching, self._groups)
                if self.collides:
                    self._flight.dispatch(work, "return_grains", self._flying, self._groups)
                self._flight.dispatch(work, "tick", self._flying, 1)

    def _described(self, ground: Ground) -> Array:
        cell_count = 1 << max((2 * self.slots - 1).bit_length(), 9)
        row = FLOCK.one(
            slots=self.slots,
            cell_count=cell_count,
            cell_size=max(each.size[1] * max(each.growth) for each in self.emitters) * 1.001 + 1e-6,
            cell_strides=(1, *(round(share * cell_count) for share in _STRIDE_SHARES)),
            move_seconds=1 / STEPS_PER_SECOND / self.moves,
            floor_height=NO_GROUND,
            sea_level=NO_GROUND if ground.sea_level is None else ground.sea_level - self.origin[1],
            life_steps=self.memory.life,
            generation_steps=self.memory.generation,
        )
        if ground.floor:
            corners = np.subtract(ground.floor, self.origin)
            row["floor"], row["floor_height"] = corners[:, ::2].ravel(), corners[0, 1]
        return row

    def _compile(self) -> None:
        gpu, constants = self._gpu, {"GROUP_SIZE": GROUP_SIZE, "LEVEL_CELLS": LEVEL_CELLS, "NO_GROUND": NO_GROUND}
        shared = *PARTICLE_SHADERS, LEVEL, FLOCK, constants, SHADERS / "ground.wgsl", SHADERS / "grains.wgsl"
        flight = (SHADERS / f"{name}.wgsl" for name in ("birth", "forces", "advance"))
        self._flight = program_of(gpu, *shared, *NOISE_SHADERS, {"COLLIDES": self.collides}, *flight)
        # Two generations may be alive, and each has a table of cells.
        self._cells = Sums(gpu, 2 * int(self._row["cell_count"][0]) * self.collides)
        resources: dict[str, Any] = self.resources | {"tallies": self._cells.tallies, "starts": self._cells.starts}
        for name in ("grains", "gathered"):
            resources[name] = gpu.buffer("particles", _GRAIN_BYTES * self.slots * self.collides)
        self._flying = self._flight.bind(**resources)
        if self.collides:
            self._contacts = program_of(gpu, *shared, SHADERS / "contacts.wgsl")
            self._touching = self._contacts.bind(**resources)
