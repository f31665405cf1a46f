"""The particles' part in a frame: stepped to its time, sorted, and blended over it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from polykiln.core.arrays import F64_2D
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import Crater
from polykiln.gpu.context import Gpu
from polykiln.gpu.timers import Commands
from polykiln.runtime.effects.effect import Effect, Moment, Surroundings
from polykiln.runtime.particles.grounds import field_of, floor_of, step_of
from polykiln.runtime.particles.sprites import Sprites
from polykiln.runtime.particles.tiles import Tiles
from polykiln.runtime.world import World
from polykiln.synth.particles.flock import Flock
from polykiln.synth.particles.ground import Ground
from polykiln.synth.particles.reach import flocks_of, framed_box
from polykiln.synth.particles.schedule import ALL_STEPS, STEPS_PER_SECOND, births_of, step_at
from polykiln.synth.particles.settings import MOST_EMITTERS, MOST_PARTICLES, Emitter


class ParticleEffect(Effect):
    moves = True

    def __init__(self, gpu: Gpu, world: World, particles: tuple[Emitter, ...]) -> None:
        self._gpu, self._world = gpu, world
        # So that two of one preset are no twins.
        self._emitters = [replace(each, seed=each.seed ^ number << 26) for number, each in enumerate(particles)]
        count = sum(births_of(each).slots for each in particles)
        if len(particles) > MOST_EMITTERS or count > MOST_PARTICLES:
            raise PolykilnError(
                f"a scene may have {MOST_EMITTERS} [[particles]], with {MOST_PARTICLES:,} particles alive in all. "
                f"This one has {len(particles):,}, with {count:,}. Drop some, or lower their rates or their lives."
            )
        self._craters = list(world.land.craters) if world.land else []
        self._laid: dict[Flock, list[Crater]] = {}

    def outline(self) -> F64_2D:
        corners = np.indices((2, 2, 2)).reshape(3, -1).T
        return np.concatenate([np.where(corners, *framed_box(each)) for each in self._emitters])

    def enter(self, surroundings: Surroundings) -> None:
        world, self._landscape = self._world, surroundings.landscape
        lasting = [each for each in self._craters if step_of(each) == -ALL_STEPS]
        field = field_of(world.land, lasting) if world.land else None
        ground = Ground(field, floor_of(world), world.ocean.level if world.ocean else None)
        self.flocks = [Flock(self._gpu, emitters, ground) for emitters in flocks_of(self._emitters)]
        self._laid = {flock: self._near(flock, lasting) for flock in self.flocks}
        self._light = surroundings.lights.for_effects()
        self.sprites = Sprites(self._gpu, self.flocks, world, self._light)

    def resize(self, size: tuple[int, int]) -> None:
        self.tiles = Tiles(self._gpu, self.sprites, size, self._light)

    def bind(self, resources: Mapping[str, Any]) -> Mapping[str, Any]:
        self.sprites.bind(resources)
        return {"shaded": self.tiles.bind(resources)}

    def simulate(self, commands: Commands, moment: Moment) -> None:
        seconds = math.fmod(moment.seconds, ALL_STEPS / STEPS_PER_SECOND)
        step = step_at(seconds)
        self._step_share = seconds * STEPS_PER_SECOND - (step - 1)
        if self._landscape:
            # Those that were dug in the window.
            self._craters += [each for each in self._landscape.ground.surface.craters if each not in self._craters]
        for flock in self.flocks:
            first, craters = flock.rewind_for(step), self._near(flock, self._craters)
            for change in sorted({at for at in map(step_of, craters) if first < at <= step}):
                self._lay(flock, [each for each in craters if step_of(each) < change])
                flock.run_to(change - 1)
            self._lay(flock, [each for each in craters if step_of(each) <= step])
            flock.run_to(step, commands)

    def composite(self, commands: Commands, moment: Moment) -> None:
        self.sprites.run(commands, moment.view, self._step_share)
        self.tiles.run(commands)

    def _near(self, flock: Flock, craters: list[Crater]) -> list[Crater]:
        left, _, top = self._world.land.position if self._world.land else (0, 0, 0)
        place = flock.origin[0] - left, flock.origin[2] - top
        return [each for each in craters if math.dist((each.x, each.z), place) < flock.reach + 2 * each.radius]

    def _lay(self, flock: Flock, craters: list[Crater]) -> None:
        if self._world.land and craters != self._laid[flock]:
            self._laid[flock] = craters
            flock.lay(field_of(self._world.land, craters))
