"""Makes a terrain's triangles in one compute pass, with a list of them for the view and for each cascade."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.terrain import BLOCK_CELLS, ROOT_BITS, Grid
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.cast import Batch
from polykiln.runtime.layouts import COMMON, VERTEX, planes_of
from polykiln.runtime.pieces import Pools, RasterState
from polykiln.runtime.terrain.ground import GROUND_SHADERS, Ground
from polykiln.runtime.terrain.meshing import layouts
from polykiln.runtime.terrain.meshing.layouts import EYES, GROUP_SIZE, LISTED, MESHING, PATCH, SHADERS, SLOTS, SPLIT
from polykiln.runtime.terrain.meshing.rims import rim_words
from polykiln.runtime.terrain.meshing.room import reserve_room
from polykiln.runtime.terrain.meshing.ways import WAYS
from polykiln.runtime.tessellation.sieve import DRAW_WORDS, SHOWING_SHADERS

ROOM_BYTES = 80_000_000
# An error counts for at most this share of the spacing. With half a pixel allowed, 10 pixels are not halved.
SPACING_SHARE = 1 / 20
# These hold the search within 64 squares of the camera, and what it finds well within the table.
_MOST_FINENESS, _MOST_WIDE_FINENESS = 720.0, 300.0
_LEAST_SPACING = 0.02
# Vertices are at least 4 steps apart, so that a triangle's centroid is a point within it.
_DEEPEST = 23
# Out of view, vertices may lie this share of their distance from its side further apart, whatever the picture's size.
_ASIDE_SHARE, _LEAST_ASIDE = 1 / 12, 4.0
_GROUPS = 512
# Back faces are culled as they are diced, but for the few that a rim turns over.
_STATE = RasterState(is_two_sided=True)


class Mesher:
    """It takes its room in the pools when it is made. `record` has the identity matrix."""

    def __init__(self, gpu: Gpu, ground: Ground, pools: Pools, record: int, error_pixels: float) -> None:
        self._gpu, self._ground, self._error_pixels = gpu, ground, error_pixels
        self._way = way = WAYS[ground.land.meshing]
        self.room = room = reserve_room(pools, way, ROOM_BYTES)
        rims = rim_words(ground.terrain, way)
        self._rim_groups, self._deepest = groups_for(1 + len(rims), GROUP_SIZE), _deepest_for(ground.terrain.grid)
        self._row = MESHING.one(
            deepest=self._deepest,
            first_rim=pools.add_table(rims),
            rim_count=len(rims),
            first_point=pools.add_table(way.point_words()),
            first_triangle=pools.add_table(way.triangle_words()),
            record=record,
            first_vertex=room.first_vertex,
            first_index=room.first_index,
            index_room=room.index_room,
            split_room=room.split_room,
            first_kept=SLOTS,
        )
        self._last_camera: tuple[list[float], list[float], float] | None = None
        self.is_busy = False
        self.culls = True  # without it, every eye's list has the whole mesh

    def upload(self, resources: Mapping[str, Any], relief_parts: Sequence[Part]) -> None:
        gpu, way, room = self._gpu, self._way, self.room
        gpu.set_aside(resources["vertices"], "terrain", room.vertex_room * VERTEX.dtype.itemsize)
        gpu.set_aside(resources["indices"], "terrain", 4 * room.index_room)
        self.buffers = {
            "meshing": gpu.buffer("frame", self._row, "UNIFORM"),
            "table": gpu.buffer("terrain", layouts.TABLE_BYTES),
            "listed": gpu.buffer("terrain", 2 * SLOTS * LISTED.dtype.itemsize),
            "patches": gpu.buffer("terrain", room.patch_room * PATCH.dtype.itemsize),
            "counts": gpu.buffer("frame", 4 * (1 + layouts.BIAS), "STORAGE|INDIRECT"),
            "draws": gpu.buffer("frame", 4 * DRAW_WORDS * EYES, "STORAGE|INDIRECT"),
        }
        sizes = {"STRIDE": way.stride, "POINTS": len(way.pattern.points), "TRIANGLES": len(way.pattern.triangles)}
        shared = (*COMMON, *GROUND_SHADERS, *relief_parts, *SHOWING_SHADERS, layouts.CONSTANTS, sizes, MESHING, PATCH)
        steps = ("splits", "table", "urgency", "search", "force", "choose", "eyes", way.name, "leaves")
        self._choosing = program_of(gpu, *shared, SPLIT, LISTED, *(SHADERS / f"{name}.wgsl" for name in steps))
        self._dicing = program_of(gpu, *shared, SHADERS / "dice.wgsl")
        self._choosing_bound, self._dicing_bound = (
            program.bind(**{**resources, **self.buffers}) for program in (self._choosing, self._dicing)
        )
        self._batches = [Batch(_STATE, indirect=(self.buffers["draws"], 4 * DRAW_WORDS * eye)) for eye in range(EYES)]

    def run(self, commands: Commands, frame: Array) -> None:
        """With the frame's and the ground's uniforms written."""
        columns, rows = self._aim(frame[0])
        choosing, bound = self._choosing, self._choosing_bound
        commands.encoder.clear_buffer(self.buffers["table"])
        with commands.computing("terrain") as work:
            if self.is_busy:
                choosing.dispatch(work, "follow", bound, _GROUPS)
            else:
                groups = max(groups_for(columns * rows, GROUP_SIZE), self._rim_groups)
                choosing.dispatch(work, "search", bound, groups, 1 + self._deepest, 3 if self._way.stride == 1 else 1)
            choosing.dispatch(work, "force", bound, _GROUPS)
            choosing.dispatch(work, "choose", bound, 1)
            choosing.dispatch(work, "gather", bound, _GROUPS)
            self._dicing.select(work, "dice", self._dicing_bound)
            work.dispatch_workgroups_indirect(self.buffers["counts"], 0)

    def batches_for(self, commands: Commands, eye: int) -> list[Batch]:
        """The view is eye 0, and the cascades follow. Their lists are all made at once, so any order will do."""
        return [self._batches[eye]]

    def settle(self) -> bool:
        """Whether drawing the frame again may change the mesh. A camera that stands still gets a whole search."""
        return self.is_busy

    def draws(self) -> Array:
        """The arguments of each eye's draw in the last frame, which it waits for."""
        return self._gpu.read(self.buffers["draws"], np.uint32, DRAW_WORDS * EYES).reshape(EYES, -1)

    def triangle_count(self) -> int:
        return int(self.draws()[0, 0]) // 3

    def _aim(self, frame: Array) -> list[int]:
        """Returns how many columns and rows of squares are to be searched at each depth."""
        row, planes = self._row, planes_of(frame["clip_from_world"])
        pixel = math.hypot(*frame["ray_down"].tolist())
        sharpness = 1 / (pixel * self._error_pixels)
        half_width = min(pixel * int(frame["size"][0]) / 2, 2.0)
        fineness = min(SPACING_SHARE * sharpness, _MOST_FINENESS, _MOST_WIDE_FINENESS / math.sqrt(half_width))
        sides = self._ground.terrain.grid.cell_size
        farthest = 2 ** (layouts.HEAD_START / layouts.OCTAVE) * fineness * math.sqrt(sides[0] * sides[1])
        reach = [math.ceil(farthest / (BLOCK_CELLS * side) + 0.5) for side in sides]
        aside = max(_ASIDE_SHARE * fineness, _LEAST_ASIDE)
        row["planes"], row["sharpness"], row["fineness"], row["reach"] = planes, sharpness, fineness, reach
        row["aside"], row["culls"] = aside, self.culls
        if self._way.is_kept:
            row["first_listed"], row["first_kept"] = SLOTS - row["first_listed"], SLOTS - row["first_kept"]
            self.is_busy = self._follows((self._ground.camera, list(planes[4]), sharpness), fineness, aside)
        self._gpu.write(self.buffers["meshing"], row)
        return [2 * each + 1 for each in reach]

    def _follows(self, camera: tuple[list[float], list[float], float], fineness: float, aside: float) -> bool:
        """Whether it has moved, but so little that no split's urgency can have doubled."""
        last, self._last_camera = self._last_camera, camera
        if last is None or last == camera or last[2] != camera[2]:
            return False
        travel, turn = math.dist(last[0], camera[0]), math.dist(last[1], camera[1])
        return travel / (2 * _LEAST_SPACING * fineness) + aside * turn < 1


def _deepest_for(grid: Grid) -> int:
    """The depth of the smallest square that may be split. A map of small cells is always drawn in quarters of them."""
    spacing = min(_LEAST_SPACING, max(grid.cell_size) / 4) / max(grid.step_size)
    return min(math.floor(ROOT_BITS - math.log2(2 * BLOCK_CELLS * spacing)), _DEEPEST)
