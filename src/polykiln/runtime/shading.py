"""The compute passes that turn the visibility buffer into the picture."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.coats import Coats
from polykiln.runtime.layouts import COMMON, SHADERS, Drawing
from polykiln.runtime.lights import Lights
from polykiln.runtime.materials import material_shaders
from polykiln.runtime.props import PROP_STRUCTS
from polykiln.runtime.streaming.tiles import TileStore
from polykiln.runtime.targets import LAYER, Targets

_FILES = ("samples", "surface", "parallax", "octahedron", "impostor", "look", "lighting", "modes")


class Shader:
    def __init__(
        self,
        gpu: Gpu,
        resources: Mapping[str, Any],
        drawings: Collection[Drawing],
        clusters: Sequence[Part],
        terrain: Sequence[Part],
        lights: Lights,
        coats: Coats,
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
        shared = (*COMMON, uses, *material_shaders(resources), *lights.for_surfaces(), *PROP_STRUCTS, LAYER, *clusters)
        terrain = terrain or (SHADERS / "no_terrain.wgsl",)
        self.parts = parts = *shared, *(SHADERS / f"{name}.wgsl" for name in _FILES), *terrain, *coats.shading_parts
        self._survey = tiles.survey_with(parts) if tiles else None
        self._gpu = gpu
        self._present = program_of(gpu, *COMMON, SHADERS / "present.wgsl")

    def aim_at(self, targets: Targets, resources: Mapping[str, Any], composited: Any) -> None:
        """`composited` is the view of the picture under its effects."""
        self._groups = [groups_for(side, 8) for side in targets.size]
        resources = {**resources, **targets.resources}
        # An ocean's words follow a copy of the layers' heads, since shading has no binding to spare.
        heads = resources.get("water_words", resources["layer_heads"])
        water = SHADERS / ("water.wgsl" if "water_words" in resources else "no_water.wgsl")
        self._shade = program_of(self._gpu, *self.parts, water, SHADERS / "shade.wgsl")
        self._shading = self._shade.bind(**resources | {"layer_heads": heads})
        self._presenting = [
            self._present.bind(**resources | {"shaded": each}) for each in (resources["shaded"], composited)
        ]
        if self._survey:
            self._survey.aim_at(targets.size, resources)

    def shade(self, commands: Commands) -> None:
        with commands.computing("shade") as work:
            self._shade.dispatch(work, "shade", self._shading, *self._groups)

    def present(self, commands: Commands, *, is_composited: bool) -> None:
        with commands.computing("present") as work:
            self._present.dispatch(work, "present", self._presenting[is_composited], *self._groups)
