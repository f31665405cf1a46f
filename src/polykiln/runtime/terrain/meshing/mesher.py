"""The tessellator's source for a terrain: it chooses the ground's patches, and makes their vertices."""

from collections.abc import Mapping, Sequence
from typing import Any

from polykiln.core.arrays import Array
from polykiln.core.terrain import BLOCK_CELLS
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.layouts import COMMON
from polykiln.runtime.pieces import Pools, RasterState
from polykiln.runtime.terrain.ground import GROUND_SHADERS, Ground
from polykiln.runtime.terrain.meshing import layouts
from polykiln.runtime.terrain.meshing.layouts import GROUP_SIZE, LISTED, MESHING, PATCH, SHADERS, SLOTS, SPLIT
from polykiln.runtime.terrain.meshing.rims import rim_words
from polykiln.runtime.terrain.meshing.sight import Sight, deepest_for, sight_of
from polykiln.runtime.terrain.meshing.ways import WAYS
from polykiln.runtime.tessellation.layouts import LAYING_SHADERS
from polykiln.runtime.tessellation.room import Room

ROOM_BYTES = 80_000_000
_GROUPS = 512
# Back faces are culled by the tessellator, but for the few that a rim turns over.
_STATE = RasterState(is_two_sided=True)


class Mesher:
    """It takes its share of the room when it is made. `record` has the identity matrix."""

    def __init__(self, gpu: Gpu, ground: Ground, pools: Pools, room: Room, record: int, error_pixels: float) -> None:
        self._gpu, self._ground, self._error_pixels = gpu, ground, error_pixels
        self._way = way = WAYS[ground.land.meshing]
        split_room = way.splits_within(ROOM_BYTES)
        self.share = room.take("terrain", way.size_of(split_room), [_STATE])
        rims = rim_words(ground.terrain, way)
        self._rim_groups, self._deepest = groups_for(1 + len(rims), GROUP_SIZE), deepest_for(ground.terrain.grid)
        self._row = MESHING.one(
            deepest=self._deepest,
            first_rim=pools.add_table(rims),
            rim_count=len(rims),
            stride=way.stride,
            pattern=way.pattern_number,
            record=record,
            first_vertex=self.share.first_vertex,
            stream=self.share.first_stream,
            split_room=split_room,
        )
        self._last_sight: Sight | None = None
        self._first_listed = 0
        self.is_busy = False
        self.culls = True  # without it, the whole mesh is laid for every eye

    def upload(self, resources: Mapping[str, Any], relief_parts: Sequence[Part]) -> None:
        gpu, way = self._gpu, self._way
        self.buffers = {
            "meshing": gpu.buffer("frame", self._row, "UNIFORM"),
            "table": gpu.buffer("terrain", layouts.TABLE_BYTES),
            "listed": gpu.buffer("terrain", 2 * SLOTS * LISTED.dtype.itemsize),
            "patches": gpu.buffer("terrain", self.share.size.tiles * PATCH.dtype.itemsize),
            "counts": gpu.buffer("frame", 4 * (1 + layouts.BIAS), "STORAGE|INDIRECT"),
        }
        shared = (*COMMON, *GROUND_SHADERS, *relief_parts, {"SEGMENTS": BLOCK_CELLS}, MESHING, PATCH)
        steps = ("splits", "table", "urgency", "search", "force", "choose", "eyes", way.name, "leaves")
        files = (SHADERS / f"{name}.wgsl" for name in steps)
        self._choosing = program_of(gpu, *shared, layouts.CONSTANTS, {"STRIDE": way.stride}, SPLIT, LISTED, *files)
        self._choosing.prepare(*["follow"] * way.is_kept)
        self._dicing = program_of(gpu, *shared, *LAYING_SHADERS, SHADERS / "dice.wgsl")
        self._choosing_bound, self._dicing_bound = (
            program.bind(**{**resources, **self.buffers}) for program in (self._choosing, self._dicing)
        )

    def dice(self, commands: Commands, frame: Array) -> list[int]:
        """With the ground's uniforms written."""
        self._aim(sight := sight_of(frame[0], self._ground.camera, self._ground.terrain.grid, self._error_pixels))
        choosing, bound = self._choosing, self._choosing_bound
        commands.encoder.clear_buffer(self.buffers["table"])
        with commands.computing("terrain") as work:
            if self.is_busy:
                choosing.dispatch(work, "follow", bound, _GROUPS)
            else:
                columns, rows = (2 * each + 1 for each in sight.reach)
                groups = max(groups_for(columns * rows, GROUP_SIZE), self._rim_groups)
                choosing.dispatch(work, "search", bound, groups, 1 + self._deepest, 3 if self._way.stride == 1 else 1)
            choosing.dispatch(work, "force", bound, _GROUPS)
            choosing.dispatch(work, "choose", bound, 1)
            choosing.dispatch(work, "gather", bound, _GROUPS)
            self._dicing.select(work, "dice", self._dicing_bound)
            work.dispatch_workgroups_indirect(self.buffers["counts"], 0)
        return [self.share.first_stream]

    def settle(self) -> bool:
        """Whether drawing the frame again may change the mesh. A camera that stands still gets a whole search."""
        return self.is_busy

    def _aim(self, sight: Sight) -> None:
        row = self._row
        row["planes"], row["reach"], row["culls"] = sight.planes, sight.reach, self.culls
        row["sharpness"], row["fineness"], row["aside"] = sight.sharpness, sight.fineness, sight.aside
        self._first_listed = SLOTS - self._first_listed
        row["first_listed"], row["first_kept"] = self._first_listed, SLOTS - self._first_listed
        self._gpu.write(self.buffers["meshing"], row)
        self.is_busy, self._last_sight = self._way.is_kept and sight.is_a_step_from(self._last_sight), sight
