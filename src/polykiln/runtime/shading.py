"""The compute passes that turn the visibility buffer into the picture."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.environment import ENVIRONMENT_SHADERS
from polykiln.runtime.layouts import COMMON, SHADERS, Drawing
from polykiln.runtime.materials import material_shaders
from polykiln.runtime.props import PROP_STRUCTS
from polykiln.runtime.streaming.tiles import TileStore
from polykiln.runtime.targets import LAYER, Targets

_FILES = ("samples", "surface", "parallax", "octahedron", "impostor", "look", "lighting", "tone", "modes")


class Shader:
    def __init__(
        self,
        gpu: Gpu,
        resources: Mapping[str, Any],
        drawings: Collection[Drawing],
        clusters: Sequence[Part],
        terrain: Sequence[Part],
        tiles: TileStore | None,
    ) -> None:
        """`clusters` are the shaders of what the GPU places, if it places any, and `terrain` those of a terrain."""
        # What a world does not use is compiled out: its registers would slow every pixel.
        uses = {
            "HAS_PARALLAX": "parallax" in drawings,
            "HAS_IMPOSTORS": "impostor" in drawings,
            "HAS_CLUSTERS": bool(clusters),
            "HAS_TERRAIN": bool(terrain),
        }
        clusters = clusters or (SHADERS / "no_clusters.wgsl", SHADERS / "no_crowds.wgsl")
        shared = (*COMMON, uses, *material_shaders(resources), *ENVIRONMENT_SHADERS, *PROP_STRUCTS, LAYER, *clusters)
        terrain = terrain or (SHADERS / "no_terrain.wgsl",)
        self.parts = parts = *shared, *(SHADERS / f"{name}.wgsl" for name in _FILES), *terrain
        self._survey = tiles.survey_with(parts) if tiles else None
        self._programs = {
            "shade": program_of(gpu, *parts, SHADERS / "shade.wgsl"),
            "present": program_of(gpu, *COMMON, SHADERS / "present.wgsl"),
        }

    def aim_at(self, targets: Targets, resources: Mapping[str, Any]) -> None:
        self._groups = [groups_for(side, 8) for side in targets.size]
        self._bound = {name: each.bind(**resources, **targets.resources) for name, each in self._programs.items()}
        if self._survey:
            self._survey.aim_at(targets.size, {**resources, **targets.resources})

    def run(self, commands: Commands) -> None:
        for name, program in self._programs.items():
            with commands.computing(name) as work:
                program.dispatch(work, name, self._bound[name], *self._groups)
