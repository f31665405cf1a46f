"""The passes in which the GPU submits the scene: place, cull, find the cut, and rasterise it."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from polykiln.core.arrays import F64_1D, Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.passes import clear, copy
from polykiln.gpu.programs import Part, groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.cascades import SHADOW_SIDE
from polykiln.runtime.clusters import layouts
from polykiln.runtime.clusters.herds import Herds
from polykiln.runtime.clusters.larges import EMPTY_COUNTS, Larges
from polykiln.runtime.clusters.layouts import CUT, HERD_STRUCTS, LARGE, PAGE_ROW, TALLIES, TURN, shaders
from polykiln.runtime.clusters.rooms import ENTRY_BYTES, Rooms
from polykiln.runtime.clusters.scanner import Scanner
from polykiln.runtime.instancing.placing import PLACING_SHADERS
from polykiln.runtime.layouts import COMMON, MOST_CASCADES, SAMPLES, planes_of
from polykiln.runtime.streaming.streamer import Streamer
from polykiln.runtime.targets import Targets
from polykiln.runtime.world import World


class Instancer:
    """`resources` are the renderer's. Its records from `first_record` on are for the instances."""

    def __init__(
        self, gpu: Gpu, world: World, herds: Herds, streamer: Streamer, resources: Mapping[str, Any], first_record: int
    ) -> None:
        self._gpu, self._world, self._herds, self._streamer = gpu, world, herds, streamer
        self.rooms = Rooms(gpu, herds)
        entries = self.rooms.entries
        self.resources = {
            "cut": gpu.buffer("frame", CUT.dtype.itemsize, "UNIFORM"),
            "herds": gpu.buffer("frame", herds.rows),
            "pages": gpu.buffer("page tables", herds.page_rows),
            "lists": gpu.buffer("work lists", ENTRY_BYTES * int(entries.sum())),
            "counts": gpu.buffer("work lists", EMPTY_COUNTS, "STORAGE|INDIRECT"),
            "larges": gpu.buffer("work lists", layouts.DRAW_COUNT * layouts.LARGE_ROOM * LARGE.dtype.itemsize),
            "wanted": streamer.wanted,
        }
        self._shared = resources
        self._turns = [
            gpu.buffer("frame", TURN.one(phase=phase, is_naming=names), "UNIFORM")
            for phase, names in ((0, 0), (1, 0), (1, 1))
        ]
        self._cut = CUT.one(
            first_state=streamer.first_state,
            first_record=first_record,
            herd_count=len(herds.herds),
            candidate_count=herds.candidate_count,
            sown_count=herds.sown_count,
            first_plant=first_record + herds.instance_count - herds.plant_room,
            plant_room=herds.plant_room,
            first_mouth=herds.first_mouth,
        )
        self._cut["lists"][0, :, :2] = np.column_stack([np.cumsum(entries) - entries, entries])
        self._earlier: tuple[Array, F64_1D] | None = None  # the last frame's matrix and camera
        self._compile(resources)
        self.larges = Larges(gpu, self.resources)

    def _compile(self, resources: Mapping[str, Any]) -> None:
        gpu, herds = self._gpu, self._herds
        pages = layouts.page_shaders(
            has_crowds=bool(self._world.crowds), has_cut_outs=herds.has_cut_outs, has_billboards=bool(herds.billboards)
        )
        self.shading_parts: tuple[Part, ...] = *pages, *shaders("corners")
        listing = *COMMON, *pages, TURN, *shaders("lists", "eyes")
        herding = *HERD_STRUCTS, *shaders("billboard_boxes")
        culling = *listing, *PLACING_SHADERS, PAGE_ROW, *herding, *shaders("occlusion", "place", "open")
        self._cull = program_of(gpu, *culling, *shaders("turn"))
        self._sow = None
        if herds.sown:
            from polykiln.runtime.instancing.sowing import SOWING_SHADERS

            self._sow = program_of(gpu, *culling, *SOWING_SHADERS, *shaders("sow"))
        self.scanner = Scanner(gpu, herds, self.rooms, listing, resources)
        self._pyramid = program_of(gpu, *COMMON, *layouts.CUT_PARTS, *shaders("canvas", "pyramid"))

    def aim_at(self, targets: Targets) -> None:
        width, height = targets.size
        sides = [
            (groups_for(width, cell), groups_for(height, cell))
            for cell in (layouts.PYRAMID_CELL << level for level in range(layouts.PYRAMID_LEVELS))
        ]
        ends = np.cumsum([0, *map(math.prod, sides)])
        self._cut["pyramid"][0, :, :2] = [(start, across) for start, (across, _) in zip(ends, sides, strict=False)]
        self._pyramid_groups = [groups_for(side, 8) for side in sides[0]]
        self._view_bytes = 4 * SAMPLES * width * height
        shadow_bytes = 4 * MOST_CASCADES * SHADOW_SIDE**2 * self._world.sun.casts_shadows
        self._scanned = self._gpu.texture("targets", (width, height, SAMPLES), "rg32uint", "STORAGE_BINDING")
        self.resources |= {
            "canvas": self._gpu.buffer("targets", self._view_bytes + shadow_bytes),
            "pyramid": self._gpu.buffer("targets", 4 * int(ends[-1])),
            "scanned": self._scanned.create_view(dimension="2d-array"),
        }
        self._gpu.set_aside(self.resources["canvas"], "shadows", shadow_bytes)
        resources = {**self._shared, **targets.resources, **self.resources}
        self._culls = [self._cull.bind(turn=turn, **resources) for turn in self._turns[:2]]
        self.scanner.aim_at(targets.size, resources, self._turns)
        self._sow_bound = self._sow and self._sow.bind(**resources)
        self._pyramid_bound = self._pyramid.bind(**resources)

    def prepare(self, commands: Commands, frame: Array, camera: F64_1D, seconds: float, lowest: float) -> None:
        """Before any pass that reads the plans or the cut."""
        self._streamer.note_pressure(self.rooms.pressure_of(self._streamer.status))
        self._streamer.before_frame(commands)
        matrix, cut = frame["clip_from_world"][0], self._cut
        earlier, was_at = self._earlier or (matrix.copy(), camera)
        self._earlier = matrix.copy(), camera.copy()
        earlier[:, 3] += earlier[:, :3] @ (camera - was_at)
        cut["earlier_clip_from_world"] = earlier
        cut["planes"] = planes_of(matrix)
        cut["error_slope"] = math.hypot(*frame["ray_down"][0].tolist()) * self._world.budgets.error_pixels
        cut["coarsening"], cut["lowest"] = self._streamer.coarsening, lowest
        self._gpu.write(self.resources["cut"], cut)
        self._gpu.write(self.resources["herds"], self._herds.placed_rows(camera, seconds))
        self._gpu.write(self.resources["counts"], EMPTY_COUNTS)
        shadow_bytes = 4 * int(frame["cascade_count"][0]) * SHADOW_SIDE**2
        clear(commands.encoder, self.resources["canvas"], self._view_bytes + shadow_bytes)

    def place(self, commands: Commands) -> None:
        with commands.computing("place") as work:
            if self._herds.placed:
                self._cull.dispatch(work, "place", self._culls[0], self.rooms.groups(self._herds.candidate_count))
            if self._sow:
                self._sow.dispatch(work, "sow", self._sow_bound, self.rooms.groups(self._herds.sown_count))
            self._cull.dispatch(work, "open", self._culls[0], self.rooms.groups_over("page_list"))

    def run_first_phase(self, commands: Commands) -> None:
        """Before the passes that draw the large triangles."""
        self.place(commands)
        with commands.computing("scan") as work:
            self.scanner.run(work, 0)
        clear(commands.encoder, self.resources["pyramid"])

    def run_second_phase(self, commands: Commands) -> None:
        """After the view's first pass, whose depths decide what is still hidden."""
        with commands.computing("occlusion") as work:
            self._pyramid.dispatch(work, "build", self._pyramid_bound, *self._pyramid_groups)
            self._cull.dispatch(work, "retry", self._culls[1], self.rooms.groups_over("late_clusters"))
            self._cull.dispatch(work, "open", self._culls[1], self.rooms.groups_over("page_list"))
        with commands.computing("scan") as work:
            self.scanner.run(work, 1)
            self.scanner.run(work, 2)
        first_status = 4 * self._streamer.first_status
        copy(commands.encoder, self.resources["counts"], 4 * layouts.FIRST_DRAW, self._streamer.wanted, first_status)

    def tallies(self) -> dict[str, int]:
        """Of the last frame, which it waits for."""
        counts = self._gpu.read(self.resources["counts"], np.uint32, layouts.FIRST_DRAW)
        return {name: int(counts[at]) for name, at in TALLIES.items()}
