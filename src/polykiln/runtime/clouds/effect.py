"""The clouds' part in a frame."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from polykiln.gpu.context import Gpu
from polykiln.gpu.timers import Commands
from polykiln.runtime.clouds.dome import Dome
from polykiln.runtime.clouds.history import History
from polykiln.runtime.clouds.layouts import SHADE_SHADERS, SHADERS
from polykiln.runtime.clouds.picture import Picture
from polykiln.runtime.clouds.shadows import Shadows
from polykiln.runtime.effects.effect import Effect, Moment, Surroundings
from polykiln.runtime.environment import ENVIRONMENT_SHADERS
from polykiln.runtime.layouts import COMMON
from polykiln.runtime.layouts import SHADERS as FRAME_SHADERS
from polykiln.runtime.world import World
from polykiln.synth.clouds.layer import FIELD_SHADERS, MARCHING_SHADERS, Layer
from polykiln.synth.clouds.settings import Clouds

# Sharp enough for water to mirror. In a film, it is renewed over so many frames.
_DOME_SIZE, _DOME_PARTS = (512, 256), 8
_SCENE_SHADERS = FRAME_SHADERS / "rays.wgsl", SHADERS / "frame.wgsl"


class CloudEffect(Effect):
    moves = True

    def __init__(self, gpu: Gpu, world: World, clouds: Clouds) -> None:
        self._gpu, self.layer, sky = gpu, Layer(gpu, clouds), world.sky
        assert sky, "clouds need a sky"
        self._shadows = Shadows(gpu, sky.visibility)
        self._strength = world.environment_strength
        # It joins the sky's panorama, which is scaled by the strength where it is read.
        self._dome, self._dome_part, self._is_dome_whole = Dome(gpu, _DOME_SIZE, 1.0), 0, False
        self._history = History(self.layer.wind)
        self._origin = np.array([0.0, sky.floor, 0.0])
        self.offers = {
            "clouds": (*SHADE_SHADERS, SHADERS / "clouds.wgsl"),
            "dome": (SHADERS / "under_dome.wgsl",),
        }

    def enter(self, surroundings: Surroundings) -> None:
        self._landscape = surroundings.landscape
        # Neither a terrain's shadows nor those of what stands on it reach a cloud, so its shaders are left out.
        self._lights = (
            *COMMON,
            *ENVIRONMENT_SHADERS,
            *surroundings.lights.offered("air"),
            *self.offers["clouds"],
            *_SCENE_SHADERS,
        )
        self._tracing = *self._lights, *FIELD_SHADERS, *MARCHING_SHADERS, SHADERS / "tracing.wgsl"

    def resize(self, size: tuple[int, int]) -> None:
        self.picture = Picture(self._gpu, size)
        self._history.forget()
        self.resources = {
            "cloud_picture": self.picture.view,
            "cloud_dome": self._dome.view,
        }

    def bind(self, resources: Mapping[str, Any]) -> Mapping[str, Any]:
        self._bindings = {**resources, **self.layer.resources}
        self._shadows.bind(self._bindings, self.picture.size)
        self._dome.bind(self._tracing, self._bindings)
        self.picture.bind(self._lights, self._tracing, self._bindings)
        return {}

    def simulate(self, commands: Commands, moment: Moment) -> None:
        is_scene_changing = bool(self._landscape and self._landscape.is_busy)
        change, self._sight = self._history.advance(moment, is_scene_changing=is_scene_changing)
        if change != "none":
            self.layer.place(moment.view.position - self._origin, moment.seconds)
            self._shadows.draw(commands)
        if change == "step":
            self._dome_part, self._is_dome_whole = (self._dome_part + 1) % _DOME_PARTS, False
            self._dome.draw(commands, self._dome_part, _DOME_PARTS)
            self.revision += self._dome_part == 0
        elif change != "none" or not self._is_dome_whole:
            self._dome.draw(commands)
            self._dome_part, self._is_dome_whole = 0, True
            self.revision += 1

    def before_shading(self, commands: Commands, moment: Moment) -> None:
        self.picture.draw(commands, self._sight)

    def is_busy(self) -> bool:
        return self._history.frames_owed > 0

    def panorama(self, size: tuple[int, int]) -> Dome:
        """A dome of any size, yet to be drawn, from where the last frame was."""
        dome = Dome(self._gpu, size, self._strength)
        dome.bind(self._tracing, self._bindings)
        return dome
