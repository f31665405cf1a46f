"""The sky's part in a frame: it keeps its tables, and the light that it sheds, true to the camera's height."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.effects.effect import Effect, Moment, Surroundings
from polykiln.runtime.environment import ENVIRONMENT_SHADERS, LiveEnvironment
from polykiln.runtime.layouts import COMMON
from polykiln.runtime.world import World
from polykiln.synth.sky.atmosphere import Atmosphere
from polykiln.synth.sky.settings import Sky

SHADERS = Path(__file__).parent / "shaders"
_PANORAMA_SIZE = 512, 256


class SkyEffect(Effect):
    lights_the_scene = True

    def __init__(self, gpu: Gpu, world: World, sky: Sky) -> None:
        self._gpu = gpu
        self.atmosphere = Atmosphere(gpu, sky, world.sun.toward, world.sun.color)
        self.environment = LiveEnvironment(gpu, _PANORAMA_SIZE)
        scenery = SHADERS / ("scenery.wgsl" if self.atmosphere.tables else "no_scenery.wgsl")
        self.offers = {"air": (*self.atmosphere.parts, scenery, SHADERS / "air.wgsl")}
        self.resources = self.atmosphere.resources | self.environment.resources
        self._painted_for: tuple[float, float, int] | None = None

    def enter(self, surroundings: Surroundings) -> None:
        self._lights = surroundings.lights
        parts = *COMMON, *ENVIRONMENT_SHADERS, *self.atmosphere.parts, *self._lights.offered("dome")
        self._painter = program_of(self._gpu, *parts, SHADERS / "paint.wgsl")

    def bind(self, resources: Mapping[str, Any]) -> Mapping[str, Any]:
        # The painter declares the panorama that it writes, so a level that it does not touch stands in.
        finest, *_, coarsest = self.environment.levels
        self._painting = self._painter.bind(**{**resources, "painted": finest, "panorama": coarsest})
        self._painted_for = None
        return {}

    def simulate(self, commands: Commands, moment: Moment) -> None:
        if self.atmosphere.place_eye(moment.view.position.tolist()) and self.atmosphere.tables:
            with commands.computing("sky: tables") as work:
                self.atmosphere.tables.march(work)

    def before_shading(self, commands: Commands, moment: Moment) -> None:
        state = self.atmosphere.table_height, self.atmosphere.gain, self._lights.revision_of("dome")
        if state != self._painted_for:
            self._painted_for = state
            with commands.computing("sky: light") as work:
                self._painter.dispatch(work, "paint", self._painting, _PANORAMA_SIZE[0] // 8, _PANORAMA_SIZE[1] // 8)
                self.environment.filter(work)
