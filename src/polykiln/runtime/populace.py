"""All that the GPU places by itself: instances, streamed models and crowds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part
from polykiln.gpu.timers import Commands
from polykiln.runtime.cast import Cast
from polykiln.runtime.clusters.herds import Herds, PlacedHerd, SownHerd
from polykiln.runtime.clusters.instancer import Instancer
from polykiln.runtime.clusters.layouts import shaders
from polykiln.runtime.crowds.impostors import pictured_level
from polykiln.runtime.crowds.layouts import SHADERS as CROWD_SHADERS
from polykiln.runtime.crowds.looks import troop_words
from polykiln.runtime.crowds.muster import Muster
from polykiln.runtime.crowds.troop import Troop
from polykiln.runtime.instancing.arrangements import Sown
from polykiln.runtime.instancing.placing import CHANCE_SHADER
from polykiln.runtime.layouts import SHADERS
from polykiln.runtime.pieces import Pools
from polykiln.runtime.streaming.streamer import Streamer
from polykiln.runtime.tessellation.models.dicer import ModelDicer
from polykiln.runtime.textures import Textures
from polykiln.runtime.world import World

# A record's number has 24 bits in the work lists, and what the CPU places needs some too.
MOST_INSTANCES = 16_000_000


class Populace:
    """It takes its room in the pools when it is made, and in the buffers at `upload`."""

    def __init__(self, gpu: Gpu, world: World, pools: Pools) -> None:
        self._gpu, self._world = gpu, world
        self._troops = [Troop(crowd, pools) for crowd in world.crowds]
        placed = [PlacedHerd(each, pools) for each in world.instances if not isinstance(each.arrangement, Sown)]
        sown = [SownHerd(each, pools) for each in world.instances if isinstance(each.arrangement, Sown)]
        self.herds = Herds([each.herd for each in self._troops] + placed, sown, pools, world.land)
        if self.herds.instance_count > MOST_INSTANCES:
            raise PolykilnError(
                f"it has {self.herds.instance_count:,} instances, past the limit of {MOST_INSTANCES:,}."
            )
        self.streamer = Streamer(gpu, pools, self.herds.shelved, world.budgets)
        self.understudies = [each for troop in self._troops for each in troop.understudies]
        self.images = [image for crowd in world.crowds for image in (*crowd.skins, *crowd.decals)]
        self.least_diagonal = min(
            (each.diagonal * each.placer.largest_scale for each in self.herds.placed), default=np.inf
        )
        self.duration = max((reel.seconds for troop in self._troops for reel in troop.figure.reels), default=0.0)
        self.moves = bool(self.duration) or any(herd.placer.moves for herd in self.herds.placed)

    def upload(
        self,
        resources: Mapping[str, Any],
        textures: Textures,
        cast: Cast,
        models: ModelDicer | None,
        first_record: int,
    ) -> None:
        gpu, first_pages = self._gpu, {each.model: each.first_page for each in self.herds.shelved}
        self.instancer = Instancer(gpu, self._world, self.herds, self.streamer, resources, first_record)
        for troop in self._troops:
            impostor_page = first_pages[troop.herd.levels[pictured_level(troop.figure)]]
            words = troop_words(troop.crowd, troop.figure, troop.address, impostor_page, textures.numbers)
            gpu.write(resources["indices"], words, 4 * troop.address)
        resources = {**resources, **self.instancer.resources}
        self._musters = [Muster(gpu, each, at, cast, models, resources) for at, each in enumerate(self._troops)]

    @property
    def shading_parts(self) -> tuple[Part, ...]:
        looks = (CHANCE_SHADER, CROWD_SHADERS / "looks.wgsl") if self._troops else (SHADERS / "no_crowds.wgsl",)
        return *self.instancer.shading_parts, *looks

    @property
    def shadow_parts(self) -> tuple[Part, ...]:
        return shaders("canvas", "shadows")

    def outline(self) -> F64_2D:
        """Points that span it all, at any time."""
        return np.concatenate([np.zeros((0, 3)), *(herd.outline() for herd in self.herds.placed)])

    def prepare(self, commands: Commands, frame: Array, camera: F64_1D, seconds: float, lowest: float) -> None:
        """Before the tessellator runs. Nothing lies below `lowest`, which is relative to the camera."""
        self.instancer.prepare(commands, frame, camera, seconds, lowest)
        if self._musters:
            for muster in self._musters:
                commands.encoder.clear_buffer(muster.roll)
            with commands.computing("pose") as work:
                for muster in self._musters:
                    muster.run(work)

    def settle(self) -> bool:
        """As `Streamer.settle`."""
        return self.streamer.settle(self.instancer.rooms.pressure_of)

    def census(self) -> dict[str, int]:
        """What the last frame drew in view. It waits for that frame."""
        tallies, near = self.instancer.tallies(), [muster.tessellated() for muster in self._musters]
        tessellated = sum(count for count, _ in near)
        census = {"drawn": tallies["instances"] + tessellated, "triangles": tallies["triangles"]}
        if self.herds.billboards:
            census["impostors"] = tallies["billed"]
        if self._troops:
            census |= {"tessellated": tessellated, "rate": max(rate for _, rate in near)}
            census |= {"meshes": tallies["meshes"], "impostors": tallies["impostors"] + tallies["billed"]}
        return census
