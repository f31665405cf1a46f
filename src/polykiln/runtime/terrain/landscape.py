"""Joins a terrain's ground, mesh, virtual texture and caves to the renderer."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Image
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part
from polykiln.gpu.timers import Commands
from polykiln.runtime.batches import Batch
from polykiln.runtime.layouts import DRAWINGS, RECORD
from polykiln.runtime.pieces import Pools
from polykiln.runtime.targets import Targets
from polykiln.runtime.terrain.caverns import Caverns
from polykiln.runtime.terrain.ground import GROUND_SHADERS, Ground
from polykiln.runtime.terrain.meshing.mesher import Mesher
from polykiln.runtime.terrain.outdoors import OUTDOOR_SHADERS, Outdoors
from polykiln.runtime.terrain.texture.texture import GroundTexture
from polykiln.runtime.tessellation.room import Room
from polykiln.runtime.world import Land, View, World


class Landscape:
    """It takes its room in the pools when it is made, and in the buffers at `upload`."""

    record_count = 2

    def __init__(self, gpu: Gpu, world: World, land: Land, pools: Pools, room: Room, first_record: int) -> None:
        self._gpu, self._first_record, error_pixels = gpu, first_record, world.budgets.error_pixels
        self.ground = ground = Ground(gpu, land, pools, world.budgets)
        self.outdoors = Outdoors(gpu, land, world.sun, pools)
        self.mesher = Mesher(gpu, ground, pools, room, first_record, error_pixels)
        self.texture = GroundTexture(gpu, ground, pools, world.budgets)
        self.caverns = Caverns(gpu, ground, pools, first_record + 1, error_pixels) if land.terrain.caves else None
        self._records = RECORD.zeros(self.record_count)
        self._records["world_from_mesh"], self._records["material"] = np.eye(4)[:3], pools.add_materials([]).start
        self._records["drawing"] = DRAWINGS.index("ground"), DRAWINGS.index("cave")
        self.resources = ground.resources | self.outdoors.resources | self.texture.resources

    @property
    def shading_parts(self) -> tuple[Part, ...]:
        return tuple(self.texture.shading_parts)

    @property
    def light_parts(self) -> tuple[Part, ...]:
        return *GROUND_SHADERS, *OUTDOOR_SHADERS

    @property
    def is_busy(self) -> bool:
        return self.mesher.is_busy or self.texture.is_busy

    def upload(self, resources: Mapping[str, Any], image_numbers: Mapping[Image, int]) -> None:
        self._gpu.write(resources["records"], self._records, self._first_record * RECORD.dtype.itemsize)
        self.ground.upload(resources)
        self.texture.upload(resources, image_numbers)
        self.mesher.upload(resources, self.texture.relief_parts)
        if self.caverns:
            self.caverns.upload(resources)

    def aim_at(self, targets: Targets, resources: Mapping[str, Any], shading_parts: Sequence[Part]) -> None:
        """`shading_parts` are all of shading's but its entry point."""
        self.texture.aim_at(targets, resources, shading_parts)

    def before_passes(self, commands: Commands, view: View, frame: Array, seconds: float) -> None:
        """Once the streamer has delivered."""
        if self.caverns:
            self.caverns.choose(view, float(np.linalg.norm(frame["ray_down"])))
        self.ground.prepare(view.position, seconds)
        self.texture.before_passes(commands, view, frame)
        if self.caverns:
            self.caverns.run(commands)

    def batches(self) -> list[Batch]:
        """Of its caves. The tessellator has the ground's."""
        return self.caverns.batches() if self.caverns else []

    def after_passes(self, commands: Commands) -> None:
        self.texture.after_passes(commands)

    def after_submit(self) -> None:
        self.texture.after_submit()

    def settle(self) -> bool:
        """Waits for the frame, whose heights have all come. Returns whether it has to be drawn again."""
        return self.mesher.settle() | self.texture.settle()
