"""The ocean's part in a frame: its waves, where its surface is, and then its light, over what has been shaded."""

from collections.abc import Mapping
from typing import Any

from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.effects.effect import Effect, Moment, Surroundings
from polykiln.runtime.lights import EFFECT_SHADERS
from polykiln.runtime.ocean.layouts import SEA_STRUCTS, SHADERS
from polykiln.runtime.ocean.mesh import SeaMesh
from polykiln.runtime.ocean.state import SeaState
from polykiln.runtime.ocean.trails import Trails
from polykiln.runtime.props import PROP_STRUCTS
from polykiln.runtime.world import World
from polykiln.synth.ocean.bands import live_bands
from polykiln.synth.ocean.settings import Ocean
from polykiln.synth.ocean.simulation import Simulation

_SHADING = ("ripples", "foam", "mirror", "beneath", "water", "submerged", "composite")


class OceanEffect(Effect):
    moves = True

    def __init__(self, gpu: Gpu, world: World, ocean: Ocean) -> None:
        self._gpu, self._world, self.floor_height, bands = gpu, world, ocean.level, live_bands(ocean)
        self._simulation = Simulation(gpu, bands, ocean.choppiness, ocean.seed)
        self._state = SeaState(ocean, bands, world.land, world.lamps)
        self._trails = Trails(gpu, ocean.wakes, self._state.row["wakes"][0])
        self._sea = gpu.buffer("ocean", self._state.row)
        self._has_wakes = bool(ocean.wakes)

    def enter(self, surroundings: Surroundings) -> None:
        world, lights = self._world, surroundings.lights
        uses = {
            "HAS_SOLIDS": bool(world.placements or world.instances or world.crowds or world.land),
            "HAS_WAKES": self._has_wakes,
        }
        files = "bed" if world.land else "no_bed", "surf", "wakes", "surface"
        shared = *lights.for_effects(), *SEA_STRUCTS, uses, *(SHADERS / f"{name}.wgsl" for name in files)
        surface = *shared, *lights.offered("eddies")
        self._mesh = SeaMesh(self._gpu, surface)
        # It reads no eddies, and has no binding left for them.
        resolving = *shared, EFFECT_SHADERS / "no_eddies.wgsl", SHADERS / "resolve.wgsl"
        self._resolve = program_of(self._gpu, *resolving)
        lamps = (*PROP_STRUCTS, SHADERS / "lamps.wgsl") if world.lamps else (SHADERS / "no_lamps.wgsl",)
        shading = (*surface, *lamps, *(SHADERS / f"{name}.wgsl" for name in _SHADING))
        self._shade = program_of(self._gpu, *shading)

    def resize(self, size: tuple[int, int]) -> None:
        self._mesh.resize(size)
        self._size, self._groups = size, [groups_for(side, 8) for side in size]
        kinds = {"before_water": "rgba16float", "with_water": "rgba16float", "sea_nearness": "rgba32uint"}
        self.textures = {
            name: self._gpu.texture("ocean", (*size, 1), kind, "STORAGE_BINDING|COPY_SRC")
            for name, kind in kinds.items()
        }
        self.resources = {name: texture.create_view() for name, texture in self.textures.items()}
        self.resources["water_words"] = self._gpu.buffer("ocean", 4 * (1 + 2 * size[0] * size[1]))

    def bind(self, resources: Mapping[str, Any]) -> Mapping[str, Any]:
        own = {"sea": self._sea, "trail_nodes": self._trails.buffer}
        resources = {**resources, **own, **self._simulation.resources, **self._mesh.resources}
        self._mesh.bind(resources)
        self._resolving, self._shading = self._resolve.bind(**resources), self._shade.bind(**resources)
        return {"shaded": resources["with_water"], "nearness": resources["sea_nearness"]}

    def simulate(self, commands: Commands, moment: Moment) -> None:
        self._simulation.run(commands, moment.seconds)

    def before_shading(self, commands: Commands, moment: Moment) -> None:
        tiles_across, ring_count = self._state.move(moment.view, moment.seconds, self._size[1])
        self._trails.move(moment.view.position, moment.seconds)
        self._gpu.write(self._sea, self._state.row)
        self._mesh.draw(commands, tiles_across, ring_count)
        with commands.computing("ocean: depths") as work:
            self._resolve.dispatch(work, "resolve", self._resolving, *self._groups)

    def composite(self, commands: Commands, moment: Moment) -> None:
        with commands.computing("ocean: shade") as work:
            self._shade.dispatch(work, "composite", self._shading, *self._groups)
