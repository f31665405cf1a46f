"""Joins a terrain's ground, mesh, virtual texture and caves to the renderer."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Image
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part
from polykiln.gpu.timers import Commands
from polykiln.runtime.cast import Batch
from polykiln.runtime.layouts import DRAWINGS, RECORD
from polykiln.runtime.pieces import Pools
from polykiln.runtime.targets import Targets
from polykiln.runtime.terrain.ground import GROUND_SHADERS, SHADERS, Ground
from polykiln.runtime.terrain.outdoors import OUTDOOR_SHADERS, Outdoors
from polykiln.runtime.world import Land, View, World


def _landed(module: str, name: str) -> Any:
    try:
        return getattr(import_module(f"polykiln.runtime.terrain.{module}"), name)
    except ModuleNotFoundError:
        return None


class Landscape:
    """It takes its room in the pools when it is made, and in the buffers at `upload`."""

    record_count = 2

    def __init__(self, gpu: Gpu, world: World, land: Land, pools: Pools, first_record: int) -> None:
        self._gpu, self._first_record, error_pixels = gpu, first_record, world.budgets.error_pixels
        self.ground = ground = Ground(gpu, land, pools, world.budgets)
        self.outdoors = Outdoors(gpu, land, world.sun, pools)
        mesher, texture = _landed("meshing.mesher", "Mesher"), _landed("texture.texture", "GroundTexture")
        caverns = land.terrain.caves and _landed("caverns", "Caverns")
        self.mesher = mesher and mesher(gpu, ground, pools, first_record, error_pixels)
        self.texture = texture and texture(gpu, ground, pools, world.budgets)
        self.caverns = caverns and caverns(gpu, ground, pools, first_record + 1, error_pixels)
        self._records = RECORD.zeros(self.record_count)
        self._records["world_from_mesh"], self._records["material"] = np.eye(4)[:3], pools.add_materials([]).start
        self._records["drawing"] = DRAWINGS.index("ground"), DRAWINGS.index("cave")
        self.resources = ground.resources | self.outdoors.resources | (self.texture.resources if self.texture else {})

    @property
    def shading_parts(self) -> tuple[Part, ...]:
        looks = self.texture.shading_parts if self.texture else (SHADERS / "plain.wgsl",)
        return *GROUND_SHADERS, *OUTDOOR_SHADERS, *looks

    @property
    def is_busy(self) -> bool:
        return any(each.is_busy for each in (self.mesher, self.texture) if each)

    def upload(self, resources: Mapping[str, Any], image_numbers: Mapping[Image, int]) -> None:
        self._gpu.write(resources["records"], self._records, self._first_record * RECORD.dtype.itemsize)
        self.ground.upload(resources)
        if self.texture:
            self.texture.upload(resources, image_numbers)
        if self.mesher:
            self.mesher.upload(resources, self.texture.relief_parts if self.texture else (SHADERS / "no_relief.wgsl",))
        if self.caverns:
            self.caverns.upload(resources)

    def aim_at(self, targets: Targets, resources: Mapping[str, Any], shading_parts: Sequence[Part]) -> None:
        """`shading_parts` are all of shading's but its entry point."""
        if self.texture:
            self.texture.aim_at(targets, resources, shading_parts)

    def before_passes(self, commands: Commands, view: View, frame: Array, seconds: float) -> None:
        """Once the streamer has delivered."""
        if self.caverns:
            self.caverns.choose(view, float(np.linalg.norm(frame["ray_down"])))
        self.ground.prepare(view.position, seconds)
        if self.texture:
            self.texture.before_passes(commands, view, frame)
        if self.mesher:
            self.mesher.run(commands, frame)
        if self.caverns:
            self.caverns.run(commands)

    def batches_for(self, commands: Commands, eye: int) -> list[Batch]:
        ground: list[Batch] = self.mesher.batches_for(commands, eye) if self.mesher else []
        return ground + (self.caverns.batches() if self.caverns else [])

    def after_passes(self, commands: Commands) -> None:
        if self.texture:
            self.texture.after_passes(commands)

    def after_submit(self) -> None:
        if self.texture:
            self.texture.after_submit()

    def settle(self) -> bool:
        """Waits for the frame, whose heights have all come. Returns whether it has to be drawn again."""
        return any([each.settle() for each in (self.mesher, self.texture) if each])  # noqa: C419

    def triangle_count(self) -> int:
        return int(self.mesher.triangle_count()) if self.mesher else 0
