"""A world's effects, run together at each point of a frame."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polykiln.core.arrays import F64_2D
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.effects.effect import Effect, Moment, Surroundings
from polykiln.runtime.lights import EFFECT_SHADERS
from polykiln.runtime.targets import Targets
from polykiln.runtime.world import World


def _effects_of(gpu: Gpu, world: World) -> list[Effect]:
    """In the order in which they are composited."""
    effects: list[Effect] = []
    if world.sky:
        from polykiln.runtime.sky.effect import SkyEffect

        effects.append(SkyEffect(gpu, world, world.sky))
    if world.clouds:
        from polykiln.runtime.clouds.effect import CloudEffect

        effects.append(CloudEffect(gpu, world, world.clouds))
    if world.ocean:
        from polykiln.runtime.ocean.effect import OceanEffect

        effects.append(OceanEffect(gpu, world, world.ocean))
    if world.smoke:
        from polykiln.runtime.smoke.effect import SmokeEffect

        effects.append(SmokeEffect(gpu, world, world.smoke))
    if world.particles:
        from polykiln.runtime.particles.effect import ParticleEffect

        effects.append(ParticleEffect(gpu, world, world.particles))
    return effects


class Effects:
    def __init__(self, gpu: Gpu, world: World) -> None:
        self._gpu, self.all = gpu, _effects_of(gpu, world)
        self.moves = any(each.moves for each in self.all)
        self.floor_heights = [each.floor_height for each in self.all if each.floor_height is not None]
        self._reads_depths = any(not each.lights_the_scene for each in self.all)
        self._running: list[Effect] = []
        self.are_composited = False

    def outline(self) -> F64_2D:
        return np.concatenate([np.zeros((0, 3)), *(each.outline() for each in self.all)])

    def enter(self, surroundings: Surroundings, shading_parts: Sequence[Part]) -> None:
        """`shading_parts` are all of shading's but its entry point."""
        if self._reads_depths:
            self._gather = program_of(self._gpu, *shading_parts, EFFECT_SHADERS / "nearness.wgsl")
        for each in self.all:
            each.enter(surroundings)

    def resize(self, size: tuple[int, int]) -> dict[str, Any]:
        """Returns the resources that they offer."""
        resources: dict[str, Any] = {}
        if self._reads_depths:
            self._groups = [groups_for(side, 8) for side in size]
            self._nearness = self._gpu.texture("targets", (*size, 1), "rgba32uint", "STORAGE_BINDING")
            resources["nearness"] = self._nearness.create_view()
        for each in self.all:
            each.resize(size)
            resources |= each.resources
        return resources

    def aim_at(self, targets: Targets, resources: Mapping[str, Any]) -> Any:
        """Returns the view of `shaded` that the last of them writes."""
        chain = {**resources, **targets.resources}
        if self._reads_depths:
            self._gathering = self._gather.bind(**chain, gathered=chain["nearness"])
        for each in self.all:
            chain |= each.bind(chain)
        return chain["shaded"]

    def simulate(self, commands: Commands, moment: Moment, mode: str) -> None:
        self.are_composited = mode == "shaded"
        self._running = [each for each in self.all if self.are_composited or each.lights_the_scene]
        for each in self._running:
            each.simulate(commands, moment)

    def before_shading(self, commands: Commands, moment: Moment) -> None:
        if any(not each.lights_the_scene for each in self._running):
            with commands.computing("nearness") as work:
                self._gather.dispatch(work, "gather", self._gathering, *self._groups)
        for each in self._running:
            each.before_shading(commands, moment)

    def composite(self, commands: Commands, moment: Moment) -> None:
        for each in self._running if self.are_composited else ():
            each.composite(commands, moment)

    @property
    def is_busy(self) -> bool:
        return any(each.is_busy() for each in self._running)
