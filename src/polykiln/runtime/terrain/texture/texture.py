"""The frame's side of the virtual texture: it hears what the last frames asked for, and makes the most urgent pages."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import TILE_SIDE, Image
from polykiln.geometry.terrain.strokes import track_strokes
from polykiln.gpu.context import Gpu
from polykiln.gpu.passes import copy
from polykiln.gpu.programs import Part
from polykiln.gpu.timers import Commands
from polykiln.runtime.pieces import Pools
from polykiln.runtime.streaming.readback import Readback
from polykiln.runtime.streaming.stock import ABSENT
from polykiln.runtime.streaming.streamer import MOST_ROUNDS
from polykiln.runtime.targets import Targets
from polykiln.runtime.terrain.ground import Ground
from polykiln.runtime.terrain.texture.baked import Bake
from polykiln.runtime.terrain.texture.composer import PAGES_AT_ONCE, Composer
from polykiln.runtime.terrain.texture.directory import Directory
from polykiln.runtime.terrain.texture.known_pages import MEMORY_FRAMES
from polykiln.runtime.terrain.texture.layouts import PAGE_BYTES, RELIEF_SHADERS, SHADERS
from polykiln.runtime.terrain.texture.survey import Survey
from polykiln.runtime.world import Budgets, View

# Each costs the frame's thread a copy.
_UPLOADS_AT_ONCE = 6
_READ_AHEAD = 32
# In pixels: how high the greatest relief stands where tessellation ends and where parallax does, and a vertex's texel.
_TESSELLATED_PIXELS, _PARALLAX_PIXELS, _RELIEF_TEXEL_PIXELS = 10.0, 2.5, 8.0


class GroundTexture:
    """It takes its room in the pools when it is made. `Textures` needs its `images`, and the streamer its `pantry`."""

    relief_parts: tuple[Part, ...] = RELIEF_SHADERS

    def __init__(self, gpu: Gpu, ground: Ground, pools: Pools, budgets: Budgets) -> None:
        if budgets.ground_bytes < PAGE_BYTES:
            raise PolykilnError(
                f"one page of its terrain's texture takes {PAGE_BYTES:,} bytes, and the budget for the ground is "
                f"{budgets.ground_bytes:,}. Raise that budget."
            )
        self._gpu, self._ground, land, terrain = gpu, ground, ground.land, ground.terrain
        self.composer = Composer(gpu, terrain, pools, budgets.ground_bytes // PAGE_BYTES)
        self._directory = Directory(terrain.grid, self.composer.slot_count)
        self._supply = self._directory.supply
        self.resources, self.images = self.composer.resources, self.composer.palette.images
        self.shading_parts = *RELIEF_SHADERS, *self.composer.palette.shaders, SHADERS / "grounded.wgsl"
        self._first_entry = pools.reserve_indices(self._directory.table.size)
        self.composer.paging["first_entry"] = self._first_entry
        self.composer.paging["entry_mask"] = len(self._directory.table) - 1
        self._bake = Bake(terrain.grid, terrain.baked) if terrain.baked and land.uses_bake else None
        self.pantry = self._bake.pantry if self._bake else None
        self._tracks = track_strokes(terrain.grid, land.tracks).boxes
        self._commands = Commands(gpu)
        self._rounds, self._is_repeat = 0, False
        self._sight: tuple[float, ...] = ()
        self._measures = 0.0, 0.0  # the pixel and the coarsening that the uniform was made for

    @property
    def is_busy(self) -> bool:
        """It takes in any feedback that has come, so it can turn true while nothing is drawn."""
        self._collect()
        return self._readback.is_awaited or len(self._directory.due()) > 0 or self._supply.is_changing

    def upload(self, resources: Mapping[str, Any], numbers: Mapping[Image, int]) -> None:
        """`numbers` say where `Textures` has put its images."""
        self._indices = resources["indices"]
        self.composer.upload(resources, numbers)

    def aim_at(self, targets: Targets, resources: Mapping[str, Any], shading_parts: Sequence[Part]) -> None:
        self._survey = Survey(self._gpu, shading_parts, {**resources, **targets.resources}, targets.size)
        self._readback: Readback[None] = Readback(self._gpu, self._survey.live_bytes)
        self._sight = ()

    def before_passes(self, commands: Commands, view: View, frame: Array) -> None:
        self._directory.note(self._ground.changes)
        if not self._is_repeat:
            self._collect()
            # The root cannot wait, since nothing stands in for it.
            self._make(commands, waits=not self._supply.residency.loaded)
            if self._supply.advance():
                self._show()
        sight = (*view.position.tolist(), *view.target.tolist(), view.field_of_view_deg, int(frame["mode"][0]))
        if sight != self._sight or len(self._ground.changes):
            self._sight = sight
            self._readback.await_frames(1 + MEMORY_FRAMES)
        self._is_repeat = False
        self._measure(math.hypot(*frame["ray_down"][0].tolist()))

    def after_passes(self, commands: Commands) -> None:
        if (buffer := self._readback.next_buffer) is not None:
            self._survey.run(commands, self._readback.frame)
            copy(commands.encoder, self._survey.asks, self._survey.live_bytes, buffer)

    def after_submit(self) -> None:
        self._readback.submitted(None)

    def settle(self) -> bool:
        """Waits for the frame, and makes all that it wanted. Returns whether it has to be drawn again."""
        self._readback.drain()
        directory, shown = self._directory, self._directory.entries()
        directory.hear(self._survey.whole(self._commands), is_whole=True)
        has_changed = self._supply.rest()
        while len(directory.due()):
            with self._commands.frame():
                self._make(self._commands, waits=True)
            has_changed = True
        self._supply.arrivals.finish()
        self._show(is_settled=True)
        has_changed |= not np.array_equal(shown, directory.entries())
        self._is_repeat = has_changed and self._rounds < MOST_ROUNDS
        self._rounds = (self._rounds + 1) * self._is_repeat
        return self._is_repeat

    def statistics(self) -> dict[str, float]:
        figures = self._supply.statistics()
        figures["loaded"] += self._directory.remade
        return figures | {"damaged": int(self.pantry.is_damaged.sum()) if self.pantry else 0}

    def _collect(self) -> None:
        for feedback, _ in self._readback.collect():
            self._directory.hear(feedback.words.reshape(-1, 2))

    def _make(self, commands: Commands, *, waits: bool) -> None:
        """One batch of the pages that are due."""
        directory, due = self._directory, self._directory.due()
        if self._bake and len(due):
            due = self._upload_baked(self._bake, due, waits=waits)
        if len(pages := due[:PAGES_AT_ONCE]):
            self.composer.compose(commands, directory.pages.keys[pages], directory.slots_for(pages))

    def _upload_baked(self, bake: Bake, due: Array, *, waits: bool) -> Array:
        """Returns those that have to be composed."""
        directory, changed = self._directory, np.concatenate([self._tracks, self._ground.surface.marks.craters.boxes])
        numbers = bake.numbers(directory.pages.keys[due], changed)
        is_baked = numbers != ABSENT
        next_up = np.flatnonzero(is_baked)[:_READ_AHEAD]
        if waits:
            found = bake.pantry.read_now(numbers[next_up])
            is_baked[next_up] = [words is not None for words in found]
        else:
            found = bake.pantry.take(numbers[next_up], directory.pages.urgency[due[next_up]] / self._supply.coarsening)
        ready = [(page, words) for page, words in zip(due[next_up], found, strict=True) if words is not None]
        if ready := ready[: None if waits else _UPLOADS_AT_ONCE]:
            slots = directory.slots_for(np.array([page for page, _ in ready]), is_baked=True)
            for slot, (_, words) in zip(slots.tolist(), ready, strict=True):
                self.composer.write(slot, words)
        return np.asarray(due[~is_baked])

    def _show(self, *, is_settled: bool = False) -> None:
        self._directory.show(is_settled=is_settled)
        self._gpu.write(self._indices, self._directory.table, 4 * self._first_entry)

    def _measure(self, pixel: float) -> None:
        """`pixel` is how wide one is, a metre away."""
        if self._measures == (measures := (pixel, self._supply.coarsening)):
            return
        self._measures, row, displacement = measures, self.composer.paging, self._ground.land.displacement
        # Past this sharpness, the pages of relief would not lie within the ring that is asked for.
        row["relief_slope"] = slope = max(_RELIEF_TEXEL_PIXELS * pixel, 1 / TILE_SIDE)
        relief = self.composer.palette.relief_range
        reach = relief * _RELIEF_TEXEL_PIXELS / (_TESSELLATED_PIXELS * slope)
        row["tessellated_reach"] = (displacement == "tessellate") * reach
        row["parallax_reach"] = (displacement != "off") * relief / (_PARALLAX_PIXELS * pixel)
        row["bias"] = math.log2(self._supply.coarsening)
        self._gpu.write(self.resources["paging"], row)
