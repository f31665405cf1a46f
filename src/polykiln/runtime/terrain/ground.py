"""A terrain's surface as shaders read it: its pages of heights, its roads, craters and tracks, and its openings."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.core.arrays import F64_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import (
    BLOCK_CELLS,
    MOST_CAVES,
    MOST_CRATERS,
    ROOT_BITS,
    TILE_BLOCKS,
    TILE_CELLS,
    TILE_SAMPLES,
    Crater,
)
from polykiln.geometry.terrain import marks, strokes
from polykiln.geometry.terrain.surface import Surface
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part
from polykiln.gpu.structs import Struct
from polykiln.runtime.layouts import COMMON
from polykiln.runtime.pieces import Pools
from polykiln.runtime.terrain.heights import BLOCK_WORDS, PLANE_WORDS, HeightStore
from polykiln.runtime.terrain.stroke_words import BANK_RISE, STEP_ERROR, STROKE_TABLE, Kind, stroke_words
from polykiln.runtime.world import Budgets, Land

SHADERS = Path(__file__).parent / "shaders"
_CRATER_WORDS = 1 << 19
_MOST_LEVELS = 10

_OPENING = Struct("Opening", low="vec2i", high="vec2i", rim_bits="u32", first_height="u32", spare="vec2u")
GROUND = Struct(
    "Ground",
    step_size="vec2f",
    end="vec2i",
    camera_point="vec2i",  # the nearest on the root tile
    camera_rest="vec2f",  # in metres, from there to the camera
    camera_height="vec2f",  # its sum
    **dict.fromkeys(("cell_bits", "top_level", "first_state", "first_bound", "open_caves"), "u32"),
    seconds="f32",
    levels=("vec4u", _MOST_LEVELS),  # each one's first page, and its columns and rows of tiles
    **dict.fromkeys(("roads", "craters", "tracks"), STROKE_TABLE),
    openings=(_OPENING, MOST_CAVES),
)
_CONSTANTS = {
    "GROUND_ROOT_BITS": ROOT_BITS,
    "GROUND_TILE_CELLS": TILE_CELLS,
    "GROUND_TILE_SAMPLES": TILE_SAMPLES,
    "GROUND_BLOCK_CELLS": BLOCK_CELLS,
    "GROUND_TILE_BLOCKS": TILE_BLOCKS,
    "GROUND_BLOCK_WORDS": BLOCK_WORDS,
    "GROUND_PLANE_WORDS": PLANE_WORDS,
    "CRATER_RIM": strokes.CRATER_RIM,
    "CRATER_RIM_HEIGHT": marks.RIM_HEIGHT,
    "ROAD_VERGE": strokes.VERGE,
    "ROAD_SHARPNESS": marks.ROAD_SHARPNESS,
    "BANK_SOFTNESS": marks.BANK_SOFTNESS,
    "BANK_RISE": BANK_RISE,
    "STEP_ERROR": STEP_ERROR,
}
# They follow `COMMON`, and read `indices: array<u32>`, which the includer declares.
GROUND_SHADERS: tuple[Part, ...] = (
    STROKE_TABLE,
    _OPENING,
    GROUND,
    _CONSTANTS,
    *(SHADERS / f"{name}.wgsl" for name in ("ground", "nodes", "marks", "openings")),
)
_NO_CHANGES = np.zeros((0, 5), np.int64)


class Ground:
    """It takes its room in the pools when it is made. Its `store` is for the streamer."""

    def __init__(self, gpu: Gpu, land: Land, pools: Pools, budgets: Budgets) -> None:
        self._gpu, self.land, self.terrain, grid = gpu, land, land.terrain, land.terrain.grid
        self.surface = Surface(land.terrain)
        self.store = HeightStore(gpu, land.terrain, pools, budgets.height_bytes)
        # Of this frame: boxes of steps, each with the level of the heights that came there, or -1 for a mark.
        self.changes, self.open_caves = _NO_CHANGES, 0
        self._craters, self._seconds = list(land.craters), -math.inf
        self._crater_times = np.array([each.seconds for each in land.craters])
        self._is_dug = np.zeros(len(land.craters), np.bool_)
        self._tracks = strokes.track_strokes(grid, land.tracks)
        times = self._tracks.rows[:, [strokes.VALUE, strokes.END_VALUE]]
        self._track_times = float(times.min(initial=math.inf)), float(times.max(initial=-math.inf))
        self._row = row = GROUND.one(
            step_size=grid.step_size,
            end=((grid.columns - 1) << grid.cell_bits, (grid.rows - 1) << grid.cell_bits),
            cell_bits=grid.cell_bits,
            top_level=grid.top_level,
            first_state=self.store.first_state,
            first_bound=self.store.first_bound,
        )
        for level, first in enumerate(self.store.first_pages):
            row["levels"][0, level, :3] = first, *grid.tiles_of(level)[::-1]
        lasting: dict[Kind, strokes.Strokes] = {"roads": self.surface.marks.roads, "tracks": self._tracks}
        for kind, own in lasting.items():
            words, row[kind] = stroke_words(grid, own, kind, pools.index_count)
            pools.add_table(words)
        self._first_crater = pools.reserve_indices(_CRATER_WORDS)
        for number, cave in enumerate(land.terrain.caves):
            top, left, rows, columns = cave.window
            low, high = np.array([[left, top], [left + columns - 1, top + rows - 1]]) << grid.cell_bits
            first_height = pools.add_table(cave.rim_heights.astype(np.float32).view(np.uint32))
            row["openings"][0, number] = low, high, cave.rim_bits, first_height, 0
        self.resources = {"ground": gpu.buffer("frame", row, "UNIFORM")}

    @property
    def duration(self) -> float:
        """Until a second after the last of its craters and tracks is made, or 0 if all are there from the start."""
        last = float(max([0.0, *self._crater_times, self._track_times[1]]))
        return last and last + 1

    def upload(self, resources: Mapping[str, Any]) -> None:
        self._indices = resources["indices"]
        self.store.upload(resources, (*COMMON, *GROUND_SHADERS))

    def clearance(self, position: F64_1D) -> float:
        """Over the ground. It is infinite where a camera may go under: off the map, and at holes and caves."""
        (x, y, z), (width, depth) = position - self.land.position, self.terrain.grid.cell_size
        for top, left, rows, columns in (cave.window for cave in self.terrain.caves):
            if 0 < z / depth - top < rows - 1 and 0 < x / width - left < columns - 1:
                return math.inf
        return float(np.nan_to_num(y - self.surface.height_at(x, z), nan=math.inf))

    def add_crater(self, crater: Crater) -> None:
        if len(self._craters) >= MOST_CRATERS:
            raise PolykilnError(f"a terrain may have {MOST_CRATERS:,} craters at most.")
        self._craters.append(crater)
        self._crater_times, self._is_dug = np.append(self._crater_times, crater.seconds), np.append(self._is_dug, False)

    def prepare(self, camera: F64_1D, seconds: float) -> None:
        """Once the streamer has delivered, and before any pass reads the ground."""
        changes = [*self.store.take_arrivals(), *self._dig(seconds), *self._press(seconds)]
        self.changes = np.concatenate(changes) if changes else _NO_CHANGES
        x, y, z = (each - origin for each, origin in zip(camera.tolist(), self.land.position, strict=True))
        self.camera = [x, y, z]
        row, steps = self._row, self.terrain.grid.step_size
        point = [min(max(round(at / step), 0), 1 << ROOT_BITS) for at, step in zip((x, z), steps, strict=True)]
        row["camera_point"], row["camera_rest"] = point, (x - point[0] * steps[0], z - point[1] * steps[1])
        row["camera_height"] = (coarse := float(np.float32(y))), y - coarse
        row["open_caves"], row["seconds"] = self.open_caves, seconds
        self._gpu.write(self.resources["ground"], row)

    def _dig(self, seconds: float) -> Iterator[Array]:
        is_dug = self._crater_times <= seconds
        if not len(changed := (is_dug != self._is_dug).nonzero()[0]):
            return
        self._is_dug, grid = is_dug, self.terrain.grid
        self.surface.set_craters([self._craters[number] for number in np.flatnonzero(is_dug)])
        words, self._row["craters"] = stroke_words(grid, self.surface.marks.craters, "craters", self._first_crater)
        assert len(words) <= _CRATER_WORDS
        self._gpu.write(self._indices, words, 4 * self._first_crater)
        yield _changes_in(strokes.crater_strokes(grid, [self._craters[number] for number in changed]).boxes)

    def _press(self, seconds: float) -> Iterator[Array]:
        (earlier, later), self._seconds = sorted((self._seconds, seconds)), seconds
        if earlier < later and earlier <= self._track_times[1] and later >= self._track_times[0]:
            rows = self._tracks.rows
            is_pressed = (rows[:, strokes.END_VALUE] >= earlier) & (rows[:, strokes.VALUE] <= later)
            yield _changes_in(self._tracks.boxes[is_pressed])


def _changes_in(boxes: Array) -> Array:
    return np.column_stack([boxes, np.full(len(boxes), -1)])
