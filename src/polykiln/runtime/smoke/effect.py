"""Smoke's part in a frame: wisps are laid over the picture, and eddies are offered to the ocean."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from polykiln.core.arrays import F64_2D
from polykiln.core.errors import PolykilnError
from polykiln.gpu.context import Gpu
from polykiln.gpu.timers import Commands
from polykiln.runtime.effects.effect import Effect, Moment, Surroundings
from polykiln.runtime.smoke.eddies import EDDY_PARTS, Eddies
from polykiln.runtime.smoke.gallery import Gallery
from polykiln.runtime.smoke.wisps import Wisps
from polykiln.runtime.world import World
from polykiln.synth.smoke.settings import Smoke

# Every pixel looks at each.
_MOST_SHEETS = 256


class SmokeEffect(Effect):
    moves = True

    def __init__(self, gpu: Gpu, world: World, smoke: tuple[Smoke, ...]) -> None:
        in_air = [each for each in smoke if not each.flow.is_water]
        on_water = [each for each in smoke if each.flow.is_water]
        if on_water and not world.ocean:
            raise PolykilnError('[[smoke]] with preset = "eddies" lies on water. Add an [ocean].')
        if len(smoke) > _MOST_SHEETS:
            raise PolykilnError(f"a scene may have {_MOST_SHEETS} [[smoke]] tables at most, not {len(smoke):,}.")
        self.wisps = Wisps(gpu, Gallery(gpu, in_air)) if in_air else None
        self.eddies = Eddies(gpu, Gallery(gpu, on_water), world.ocean.level) if on_water and world.ocean else None
        self._drawn: list[Wisps | Eddies] = [each for each in (self.wisps, self.eddies) if each]
        if self.eddies:
            self.offers, self.resources = {"eddies": EDDY_PARTS}, self.eddies.resources

    def outline(self) -> F64_2D:
        return np.concatenate([np.zeros((0, 3)), *(each.outline() for each in self._drawn)])

    def enter(self, surroundings: Surroundings) -> None:
        if self.wisps:
            self.wisps.compile(surroundings.lights)

    def resize(self, size: tuple[int, int]) -> None:
        if self.wisps:
            self.wisps.resize(size)

    def bind(self, resources: Mapping[str, Any]) -> Mapping[str, Any]:
        return {"shaded": self.wisps.bind(resources)} if self.wisps else {}

    def simulate(self, commands: Commands, moment: Moment) -> None:
        for each in self._drawn:
            each.gallery.show(commands, moment.seconds)
            each.place(moment.view)

    def composite(self, commands: Commands, moment: Moment) -> None:
        if self.wisps:
            self.wisps.draw(commands)
