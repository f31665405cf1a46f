"""The clouds' part in a frame."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from polykiln.gpu.context import Gpu
from polykiln.gpu.timers import Commands
from polykiln.runtime.clouds.dome import Dome
from polykiln.runtime.clouds.history import History
from polykiln.runtime.clouds.layouts import DISTANCES, SHADE_SHADERS, SHADERS
from polykiln.runtime.clouds.picture import Picture
from polykiln.runtime.clouds.shadows import Shadows
from polykiln.runtime.effects.effect import Effect, Moment, Surroundings
from polykiln.runtime.world import World
from polykiln.synth.clouds.layer import FIELD_SHADERS, MARCHING_SHADERS, Layer
from polykiln.synth.clouds.settings import Clouds

# Sharp enough for water to mirror. In a film, it is renewed over so many frames.
_DOME_SIZE, _DOME_PARTS = (512, 256), 8


class CloudEffect(Effect):
    moves = True

    def __init__(self, gpu: Gpu, world: World, clouds: Clouds) -> None:
        self._gpu, self.layer = gpu, Layer(gpu, clouds)
        self._shadows = Shadows(gpu, clouds, world.sun.toward)
        self._dome, self._dome_part, self._is_dome_whole = Dome(gpu, _DOME_SIZE), 0, False
        self._history = History(self.layer.wind)
        self._origin = np.array([0.0, world.sky.floor if world.sky else 0.0, 0.0])
        self.offers = {
            "clouds": (DISTANCES, *SHADE_SHADERS, SHADERS / "clouds.wgsl"),
            "dome": (SHADERS / "under_dome.wgsl",),
        }

    def enter(self, surroundings: Surroundings) -> None:
        self._landscape = surroundings.landscape
        lights = surroundings.lights.for_effects(besides=self)
        self._tracing = *lights, DISTANCES, *FIELD_SHADERS, *MARCHING_SHADERS, SHADERS / "tracing.wgsl"

    def resize(self, size: tuple[int, int]) -> None:
        self.picture = Picture(self._gpu, size)
        self._history.forget()
        self.resources = {
            "cloud_picture": self.picture.view,
            "cloud_shade": self._shadows.uniform,
            "cloud_dome": self._dome.view,
        }

    def bind(self, resources: Mapping[str, Any]) -> Mapping[str, Any]:
        self._bindings = {**resources, **self.layer.resources}
        self._shadows.bind(self._bindings)
        self._dome.bind(self._tracing, self._bindings)
        self.picture.bind(self._tracing, self._bindings)
        return {}

    def simulate(self, commands: Commands, moment: Moment) -> None:
        is_scene_changing = bool(self._landscape and self._landscape.is_busy)
        change, self._sight = self._history.advance(moment, is_scene_changing=is_scene_changing)
        if change != "none":
            self.layer.place(moment.view.position - self._origin, moment.seconds)
            self._shadows.draw(commands, moment.view.position - self._origin)
        if change == "step":
            self._dome_part, self._is_dome_whole = (self._dome_part + 1) % _DOME_PARTS, False
            self._dome.draw(commands, self._dome_part, _DOME_PARTS)
            self.revision += self._dome_part == 0
        elif change == "jump" or not self._is_dome_whole:
            self._dome.draw(commands)
            self._dome_part, self._is_dome_whole = 0, True
            self.revision += 1

    def before_shading(self, commands: Commands, moment: Moment) -> None:
        self.picture.draw(commands, self._sight)

    def is_busy(self) -> bool:
        return self._history.frames_owed > 0

    def panorama(self, size: tuple[int, int]) -> Dome:
        """A dome of any size, yet to be drawn, from where the last frame was."""
        dome = Dome(self._gpu, size)
        dome.bind(self._tracing, self._bindings)
        return dome
