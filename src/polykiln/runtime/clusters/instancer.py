"""The passes in which the GPU submits the scene: place, cull, find the cut, and rasterise it."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from polykiln.core.arrays import F64_1D, Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.cascades import SHADOW_SIDE
from polykiln.runtime.clusters import layouts
from polykiln.runtime.clusters.herds import Herds
from polykiln.runtime.clusters.larges import EMPTY_COUNTS, Larges
from polykiln.runtime.clusters.layouts import CUT, HERD, HERD_STRUCTS, LARGE, LISTS, PAGE_ROW, TALLIES, TURN, shaders
from polykiln.runtime.clusters.rooms import ENTRY_BYTES, list_rooms
from polykiln.runtime.crowds.layouts import SHADERS as CROWD_SHADERS
from polykiln.runtime.instancing.placing import CHANCE_SHADER, PLACING_SHADERS, PLAN
from polykiln.runtime.layouts import COMMON, MOST_CASCADES, SAMPLES, SHADERS, planes_of
from polykiln.runtime.materials import material_shaders
from polykiln.runtime.streaming.streamer import Streamer
from polykiln.runtime.targets import Targets
from polykiln.runtime.world import World

# Threads stride through each list, whose length only the GPU knows. They must be many: lavapipe ends a thread's
# loops after 65,535 rounds in all.
_MOST_GROUPS = 16384
# There, though, even a group with nothing to do takes long, so a full list takes each thread this many strides.
_SOFTWARE_STRIDES = 16
_SOFTWARE_FILL_GROUPS = 1024
_FILLED_LISTS = [at for at, name in enumerate(LISTS) if not name.startswith("late")]


class Instancer:
    """`resources` are the renderer's. Its records from `first_record` on are for the instances."""

    def __init__(
        self,
        gpu: Gpu,
        world: World,
        herds: Herds,
        streamer: Streamer,
        resources: Mapping[str, Any],
        first_record: int,
        first_mouth: int,
    ) -> None:
        self._gpu, self._world, self._herds, self._streamer = gpu, world, herds, streamer
        self._rooms = list_rooms(herds, gpu.largest_buffer)
        self.resources = {
            "cut": gpu.buffer("frame", CUT.dtype.itemsize, "UNIFORM"),
            "herds": gpu.buffer("frame", len(herds.herds) * HERD.dtype.itemsize),
            "pages": gpu.buffer("page tables", herds.page_rows),
            "lists": gpu.buffer("work lists", ENTRY_BYTES * int(self._rooms.sum())),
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
            first_mouth=first_mouth,
        )
        self._cut["lists"][0, :, :2] = np.column_stack([np.cumsum(self._rooms) - self._rooms, self._rooms])
        self._earlier: tuple[Array, F64_1D] | None = None  # the last frame's matrix and camera
        self._compile(resources)
        self._atlases = herds.billboards.upload(gpu) if herds.billboards else {}
        self.larges = Larges(gpu, self.resources)

    def _compile(self, resources: Mapping[str, Any]) -> None:
        gpu, herds = self._gpu, self._herds
        pages = layouts.page_shaders(
            has_crowds=bool(self._world.crowds), has_cut_outs=herds.has_cut_outs, has_billboards=bool(herds.billboards)
        )
        self.shading_parts: tuple[Part, ...] = *pages, *shaders("canvas", "corners")
        listing = *COMMON, *pages, TURN, *shaders("lists", "eyes")
        herding = *HERD_STRUCTS, *shaders("billboard_boxes")
        culling = *listing, *PLACING_SHADERS, PAGE_ROW, *herding, *shaders("occlusion", "place", "open")
        self._cull = program_of(gpu, *culling, *shaders("turn"))
        self._sow = None
        if herds.sown:
            from polykiln.runtime.instancing.sowing import SOWING_SHADERS

            self._sow = program_of(gpu, *culling, *SOWING_SHADERS, *shaders("sow"))
        plotting = *listing, CHANCE_SHADER, *shaders("turn", "canvas", "plot")
        stencils = *material_shaders(resources), SHADERS / "cut_outs.wgsl", *shaders("stencil", "patches")
        self._scan = program_of(gpu, *plotting, *stencils, LARGE, *shaders("scan"), CROWD_SHADERS / "impostors.wgsl")
        billing = *plotting, PLAN, *herding, SHADERS / "octahedron.wgsl", *shaders("billboards")
        self._bill = program_of(gpu, *billing) if herds.billboards else None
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
        resources = {**self._shared, **targets.resources, **self.resources, **self._atlases}
        self._culls = [self._cull.bind(turn=turn, **resources) for turn in self._turns[:2]]
        self._scans = [self._scan.bind(turn=turn, **resources) for turn in self._turns]
        self._bills = [self._bill.bind(turn=turn, **resources) for turn in self._turns] if self._bill else []
        self._sow_bound = self._sow and self._sow.bind(**resources)
        self._pyramid_bound = self._pyramid.bind(**resources)

    def prepare(self, commands: Commands, frame: Array, camera: F64_1D, seconds: float, lowest: float) -> None:
        """Before any pass that reads the plans or the cut."""
        self._streamer.note_pressure(self.pressure_of(self._streamer.status))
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
        self._gpu.write(self.resources["herds"], self._herds.rows_for(camera, seconds))
        self._gpu.write(self.resources["counts"], EMPTY_COUNTS)
        shadow_bytes = 4 * int(frame["cascade_count"][0]) * SHADOW_SIDE**2
        commands.encoder.clear_buffer(self.resources["canvas"], 0, self._view_bytes + shadow_bytes)

    def place(self, commands: Commands) -> None:
        with commands.computing("place") as work:
            if self._herds.placed:
                self._cull.dispatch(work, "place", self._culls[0], self._groups(self._herds.candidate_count))
            if self._sow:
                self._sow.dispatch(work, "sow", self._sow_bound, self._groups(self._herds.sown_count))
            self._cull.dispatch(work, "open", self._culls[0], self._groups_over("page_list"))

    def run_first_phase(self, commands: Commands) -> None:
        """Before the passes that draw the large triangles."""
        self.place(commands)
        with commands.computing("scan") as work:
            self._run_scans(work, 0)
        commands.encoder.clear_buffer(self.resources["pyramid"])

    def run_second_phase(self, commands: Commands) -> None:
        """After the view's first pass, whose depths decide what is still hidden."""
        with commands.computing("occlusion") as work:
            self._pyramid.dispatch(work, "build", self._pyramid_bound, *self._pyramid_groups)
            self._cull.dispatch(work, "retry", self._culls[1], self._groups_over("late_clusters"))
            self._cull.dispatch(work, "open", self._culls[1], self._groups_over("page_list"))
        with commands.computing("scan") as work:
            self._run_scans(work, 1)
            self._run_scans(work, 2)
        first_status = 4 * self._streamer.first_status
        commands.encoder.copy_buffer_to_buffer(
            self.resources["counts"], 0, self._streamer.wanted, first_status, 4 * layouts.FIRST_DRAW
        )

    def _run_scans(self, work: Any, turn: int) -> None:
        """Only the first turn draws shadows. Impostors are farthest, so they come last and find most pixels taken."""
        runs, rows = ("shadow_runs", 2) if turn == 0 else ("view_runs", 1)
        self._scan.dispatch(work, "scan", self._scans[turn], self._groups_over(runs, layouts.RUN_TRIANGLES), rows)
        if self._herds.has_cut_outs:
            groups = self._fill_groups("view_patches", layouts.PATCH_LANES // 2)
            self._scan.dispatch(work, "scan_patches", self._scans[turn], groups, rows)
        if self._bill:
            groups = self._fill_groups("billboards", layouts.BAND_ROWS)
            self._bill.dispatch(work, "scan_billboards", self._bills[turn], groups)

    def pressure_of(self, counts: Array) -> float:
        """How full the fullest list is. What does not fit those of the second phase is just drawn in the first."""
        lengths, rooms = counts[: 2 * len(LISTS)].tolist(), self._rooms.tolist()
        # Where every candidate has a record, those cannot run out.
        room = self._herds.plant_room
        plants = int(counts[TALLIES["plants"]]) / room if room < self._herds.sown_count else 0
        return float(max(plants, *((lengths[2 * at] + lengths[2 * at + 1]) / rooms[at] for at in _FILLED_LISTS)))

    def tallies(self) -> dict[str, int]:
        """Of the last frame, which it waits for."""
        counts = self._gpu.read(self.resources["counts"], np.uint32, layouts.FIRST_DRAW)
        return {name: int(counts[at]) for name, at in TALLIES.items()}

    def _groups_over(self, name: str, threads_each: int = 1) -> int:
        return self._groups(int(self._rooms[LISTS.index(name)]) * threads_each)

    def _fill_groups(self, name: str, threads_each: int) -> int:
        """These lists grow with the picture, which is small in software."""
        return min(
            self._groups_over(name, threads_each), _SOFTWARE_FILL_GROUPS if self._gpu.is_software else _MOST_GROUPS
        )

    def _groups(self, threads: int) -> int:
        strides = _SOFTWARE_STRIDES if self._gpu.is_software else 1
        return min(groups_for(threads, layouts.GROUP_SIZE * strides), _MOST_GROUPS)
