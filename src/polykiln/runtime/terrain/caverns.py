"""Draws a terrain's caves: one mesh of those that are open, which is made again when the choice of blocks changes."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.terrain import MOST_CAVES
from polykiln.geometry.terrain.caves.choosing import Choice, choice_of, distance_to_hollows, split_for
from polykiln.geometry.terrain.caves.meshes import assemble
from polykiln.geometry.terrain.caves.volume import DARKEST, ROW, ROW_WORDS, volume_of
from polykiln.geometry.vectors import Vector
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.structs import Struct
from polykiln.gpu.timers import Commands
from polykiln.runtime.batches import Batch
from polykiln.runtime.layouts import COMMON, RECORD, VERTEX
from polykiln.runtime.pieces import Pools, RasterState
from polykiln.runtime.terrain.ground import GROUND_SHADERS, SHADERS, Ground
from polykiln.runtime.world import View

MOST_TRIANGLES = 1 << 18  # of all the caves in one frame
# A cave whose widest mouth takes fewer pixels than this is closed, and the height field is drawn over it.
_LEAST_PIXELS = 3.0
# Each time that the choice does not fit, the error that is allowed grows by this, up to so many times.
_COARSENING, _MOST_COARSENINGS = math.sqrt(2), 48
_GROUP_SIZE = 64
_CONSTANTS = {"CAVE_GROUP_SIZE": _GROUP_SIZE, "CAVE_DARKEST": DARKEST}
# For each open cave, where its vertices end and its layer.
_CAVERNS = Struct("Caverns", first_vertex="u32", count="u32", caves=("vec4u", MOST_CAVES))


class _Shown(NamedTuple):
    number: int
    split: bytes
    choice: Choice
    triangle_count: int


class Caverns:
    """It takes its room in the pools when it is made. `record` has the identity matrix."""

    def __init__(
        self, gpu: Gpu, ground: Ground, pools: Pools, record: int, error_pixels: float, room: int = MOST_TRIANGLES
    ) -> None:
        self._gpu, self._ground, self._record, self._error_pixels = gpu, ground, record, error_pixels
        self._caves = caves = ground.terrain.caves
        self._volumes = [volume_of(cave, ground.terrain.grid) for cave in caves]
        self._rims = [volume.rims[cave.rim_bits] for cave, volume in zip(caves, self._volumes, strict=True)]
        # No mesh has more vertices than triangles.
        self.room = room = min(room, sum(len(each.triangles) for each in self._volumes) + sum(map(len, self._rims)))
        self.first_index = pools.reserve_indices(3 * room)
        self._row = _CAVERNS.one(first_vertex=pools.reserve_vertices(room))
        self._vertices, self._triangles = np.empty((room, ROW_WORDS), np.int32), np.empty((room, 3), np.int32)
        self._shown: list[_Shown] = []
        self._last_request: tuple[Vector, float] | None = None
        self._coarsenings = 0

    def upload(self, resources: Mapping[str, Any]) -> None:
        gpu, self._indices = self._gpu, resources["indices"]
        gpu.set_aside(resources["vertices"], "terrain", self.room * VERTEX.dtype.itemsize)
        gpu.set_aside(resources["indices"], "terrain", self._triangles.nbytes)
        # Shading finds a triangle by its number within the draw.
        assert RECORD.dtype.fields
        place = self._record * RECORD.dtype.itemsize + RECORD.dtype.fields["first_index"][1]
        gpu.write(resources["records"], np.array([self.first_index], np.uint32), place)
        self._buffers = {
            "caverns": gpu.buffer("frame", self._row, "UNIFORM"),
            "cave_rows": gpu.buffer("terrain", self._vertices.nbytes),
        }
        parts = *COMMON, *GROUND_SHADERS, _CAVERNS, _CONSTANTS, SHADERS / "caverns.wgsl"
        self._program = program_of(gpu, *parts)
        self._program.prepare("place_cave_vertices")
        self._bound = self._program.bind(**{**resources, **self._buffers})
        # Meshing one loads the kernels, for which the frame that first opens a cave would wait.
        if (coarsest := self._choice(0, (0.0, 0.0, 0.0), math.inf)).triangle_count <= self.room:
            self._show([coarsest])

    def choose(self, view: View, pixel_slope: float) -> None:
        """Before the ground's uniform is written. The result depends on these alone, and on no earlier frame."""
        x, y, z = (view.position - self._ground.land.position).tolist()
        if self._last_request != (request := ((x, y, z), pixel_slope)):
            self._show(self._fitting(*request))
            self._last_request = request
        self._ground.open_caves = sum(1 << each.number for each in self._shown)

    def run(self, commands: Commands) -> None:
        if self._shown:
            with commands.computing("terrain") as work:
                groups = groups_for(int(self._row["count"][0]), _GROUP_SIZE)
                self._program.dispatch(work, "place_cave_vertices", self._bound, groups)

    def batches(self) -> list[Batch]:
        """For the view and the cascades alike."""
        count = 3 * self.triangle_count()
        return [Batch(RasterState(), count, self.first_index, 0, self._record, 1)] if count else []

    def triangle_count(self) -> int:
        return sum(each.triangle_count for each in self._shown)

    def _fitting(self, camera: Vector, pixel_slope: float) -> list[_Shown]:
        """The finest choice that has room. Where even the coarsest has none, the farthest caves are closed."""
        distances = [distance_to_hollows(volume.tree, camera) for volume in self._volumes]
        widths = [volume.mouth / (_LEAST_PIXELS * pixel_slope) for volume in self._volumes]
        numbers = [number for number, width in enumerate(widths) if distances[number] <= width]

        def chosen(coarsenings: int) -> list[_Shown] | None:
            slope = self._error_pixels * pixel_slope * _COARSENING**coarsenings
            found = [self._choice(number, camera, slope) for number in numbers]
            return found if sum(each.triangle_count for each in found) <= self.room else None

        # The search starts from the last frame's answer, which is nearly always this one's.
        while (found := chosen(self._coarsenings)) is None:
            if self._coarsenings < _MOST_COARSENINGS:
                self._coarsenings += 1
            else:
                numbers.remove(max(numbers, key=distances.__getitem__))
        while self._coarsenings and (finer := chosen(self._coarsenings - 1)) is not None:
            found, self._coarsenings = finer, self._coarsenings - 1
        return found

    def _choice(self, number: int, camera: Vector, error_slope: float) -> _Shown:
        tree = self._volumes[number].tree
        is_split = split_for(tree, camera, error_slope)
        split = is_split.tobytes()
        if same := next((each for each in self._shown if (each.number, each.split) == (number, split)), None):
            return same
        choice = choice_of(tree, is_split)
        return _Shown(number, split, choice, choice.triangle_count + len(self._rims[number]))

    def _show(self, shown: list[_Shown]) -> None:
        """The caves lie end to end, so all from the first that changed are made again."""
        same = [new is old for new, old in zip(shown, self._shown, strict=False)]
        kept, table = [*same, False].index(False), self._row["caves"][0]
        if kept == len(shown) == len(self._shown):
            return
        first_vertex = vertex = int(table[kept - 1, 0]) if kept else 0
        first_triangle = triangle = sum(each.triangle_count for each in shown[:kept])
        for place, (number, _, choice, count) in enumerate(shown[kept:], kept):
            own = self._triangles[triangle : triangle + count]
            vertex = assemble(self._volumes[number], choice, self._rims[number], self._vertices, own, vertex)
            table[place, :2], triangle = (vertex, self._caves[number].layer), triangle + count
        self._shown, self._row["count"], changed = shown, vertex, self._triangles[first_triangle:triangle]
        changed += int(self._row["first_vertex"][0])
        self._gpu.write(self._indices, changed, 4 * (self.first_index + 3 * first_triangle))
        self._gpu.write(self._buffers["cave_rows"], self._vertices[first_vertex:vertex], ROW.itemsize * first_vertex)
        self._gpu.write(self._buffers["caverns"], self._row)
