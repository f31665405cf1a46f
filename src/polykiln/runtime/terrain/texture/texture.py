"""The frame's side of the virtual texture: it hears what the last frames asked for, and makes the most urgent pages."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import TILE_SIDE, Image
from polykiln.geometry.terrain.strokes import track_strokes
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part
from polykiln.gpu.timers import Commands
from polykiln.runtime.pieces import Pools
from polykiln.runtime.streaming.readback import Readback
from polykiln.runtime.targets import Targets
from polykiln.runtime.terrain.ground import Ground
from polykiln.runtime.terrain.texture.baked import BakeReader
from polykiln.runtime.terrain.texture.composer import PAGES_AT_ONCE, Composer
from polykiln.runtime.terrain.texture.directory import Directory
from polykiln.runtime.terrain.texture.known_pages import MEMORY_FRAMES
from polykiln.runtime.terrain.texture.layouts import PAGE_BYTES, RELIEF_SHADERS, SHADERS
from polykiln.runtime.terrain.texture.survey import Survey
from polykiln.runtime.world import Budgets, View

# Each costs the frame's thread a copy.
_UPLOADS_AT_ONCE = 6
# Relief moves what is asked for, so settling could go round in circles.
_MOST_ROUNDS = 8
# In pixels: how high the greatest relief stands where tessellation ends and where parallax does, and a vertex's texel.
_TESSELLATED_PIXELS, _PARALLAX_PIXELS, _RELIEF_TEXEL_PIXELS = 10.0, 2.5, 8.0


class GroundTexture:
    """It takes its room in the pools when it is made. Its `images` are for the renderer's `Textures`."""

    relief_parts: tuple[Part, ...] = RELIEF_SHADERS

    def __init__(self, gpu: Gpu, ground: Ground, pools: Pools, budgets: Budgets) -> None:
        if budgets.ground_bytes < PAGE_BYTES:
            raise PolykilnError(
                f"one page of its terrain's texture takes {PAGE_BYTES:,} bytes, and the budget for the ground is "
                f"{budgets.ground_bytes:,}. Raise that budget."
            )
        self._gpu, self._ground, land, terrain = gpu, ground, ground.land, ground.terrain
        self.composer = Composer(gpu, terrain, pools, budgets.ground_bytes // PAGE_BYTES)
        self.directory = Directory(terrain.grid, self.composer.slot_count)
        self.resources, self.images = self.composer.resources, self.composer.palette.images
        self.shading_parts = *RELIEF_SHADERS, *self.composer.palette.shaders, SHADERS / "grounded.wgsl"
        self._first_entry = pools.reserve_indices(self.directory.table.size)
        self.composer.paging["first_entry"] = self._first_entry
        self.composer.paging["entry_mask"] = len(self.directory.table) - 1
        self._bake = BakeReader(terrain.baked) if terrain.baked and land.uses_bake else None
        self.warnings = self._bake.warnings if self._bake else []
        self._tracks = track_strokes(terrain.grid, land.tracks).boxes
        self._commands = Commands(gpu)
        self._frame = self._last_heard = self._awaited = self._rounds = 0
        self._sight: tuple[float, ...] = ()
        self._measures = 0.0, 0.0  # the pixel and the coarsening that the uniform was made for
        self._is_asking = self._is_repeat = False

    @property
    def is_busy(self) -> bool:
        """It takes in any feedback that has come, so it can turn true while nothing is drawn."""
        self._collect()
        return self._last_heard < self._awaited or self.directory.is_changing or len(self.directory.wanted()) > 0

    def upload(self, resources: Mapping[str, Any], numbers: Mapping[Image, int]) -> None:
        """`numbers` say where `Textures` has put its images."""
        self._indices = resources["indices"]
        self.composer.upload(resources, numbers)

    def aim_at(self, targets: Targets, resources: Mapping[str, Any], shading_parts: Sequence[Part]) -> None:
        self._survey = Survey(self._gpu, shading_parts, {**resources, **targets.resources}, targets.size)
        self._readback: Readback[int] = Readback(self._gpu, self._survey.live_bytes, time.perf_counter)
        self._sight = ()

    def before_passes(self, commands: Commands, view: View, frame: Array) -> None:
        self._frame += 1
        self.directory.note(self._ground.changes)
        sight = (*view.position.tolist(), *view.target.tolist(), view.field_of_view_deg, int(frame["mode"][0]))
        has_changed = False
        if not self._is_repeat:
            self._collect()
            has_changed = self.directory.advance()
            # The root cannot wait, since nothing stands in for it.
            has_changed |= self._make(commands, waits=self._frame == 1)
        if has_changed:
            self._show(is_settled=False)
        if sight != self._sight or len(self._ground.changes):
            self._sight, self._awaited = sight, self._frame + MEMORY_FRAMES
        self._is_repeat = False
        self._measure(math.hypot(*frame["ray_down"][0].tolist()))

    def after_passes(self, commands: Commands) -> None:
        buffer = self._readback.next_buffer
        self._is_asking = buffer is not None
        if self._is_asking:
            self._survey.run(commands, self._frame)
            commands.encoder.copy_buffer_to_buffer(self._survey.asks, 0, buffer, 0, self._survey.live_bytes)

    def after_submit(self) -> None:
        if self._is_asking:
            self._readback.submitted(self._frame)

    def settle(self) -> bool:
        """Waits for the frame, and makes all that it wanted. Returns whether it has to be drawn again."""
        for _ in self._readback.collect(waits=True):
            pass
        directory = self.directory
        table, made, coarsening = directory.table.copy(), directory.made, directory.coarsening
        directory.hear(self._survey.whole(self._commands), is_whole=True)
        is_making = True
        while is_making:
            with self._commands.frame():
                is_making = self._make(self._commands, waits=True)
        self._show(is_settled=True)
        is_same = (made, coarsening) == (directory.made, directory.coarsening) and np.array_equal(
            table, directory.table
        )
        self._is_repeat = not is_same and self._rounds < _MOST_ROUNDS
        self._rounds = (self._rounds + 1) * self._is_repeat
        self._last_heard = self._awaited = self._frame
        return self._is_repeat

    def statistics(self) -> dict[str, float]:
        directory = self.directory
        return {
            "resident_bytes": directory.used_slots * PAGE_BYTES,
            "peak_bytes": directory.peak_slots * PAGE_BYTES,
            "loaded": directory.made,
            "evicted": directory.evicted,
            "missing": directory.missing,
            "damaged": self._bake.damaged_count if self._bake else 0,
            "coarsening": directory.coarsening,
        }

    def _collect(self) -> None:
        for words, frame, _ in self._readback.collect():
            self._last_heard = frame
            self.directory.hear(words.reshape(-1, 2))

    def _make(self, commands: Commands, *, waits: bool) -> bool:
        """One batch of the wanted pages. Returns whether it got anywhere."""
        directory, pages = self.directory, self.directory.pages
        if not len(wanted := directory.wanted()):
            return False
        made = directory.made
        if self._bake:
            changed = np.concatenate([self._tracks, self._ground.surface.marks.craters.boxes])
            baked = wanted[self._bake.holds(pages.keys[wanted], changed)]
            damaged = self._bake.damaged_count
            for at, texels in self._bake.take(pages.keys[baked], _UPLOADS_AT_ONCE, waits=waits).items():
                for page in directory.admit(baked[at : at + 1], is_baked=True):
                    self.composer.write(int(pages.slots[page]), texels)
            if damaged != self._bake.damaged_count:
                return self._make(commands, waits=waits) or made != directory.made
            wanted = wanted[~np.isin(wanted, baked, kind="table")]
        if len(admitted := directory.admit(wanted[:PAGES_AT_ONCE])):
            self.composer.compose(commands, pages.keys[admitted], pages.slots[admitted])
        return made != directory.made

    def _show(self, *, is_settled: bool) -> None:
        self.directory.show(is_settled=is_settled)
        self._gpu.write(self._indices, self.directory.table, 4 * self._first_entry)

    def _measure(self, pixel: float) -> None:
        """`pixel` is how wide one is, a metre away."""
        if self._measures == (measures := (pixel, self.directory.coarsening)):
            return
        self._measures, row, displacement = measures, self.composer.paging, self._ground.land.displacement
        # Past this sharpness, the pages of relief would not lie within the ring that is asked for.
        row["relief_slope"] = slope = max(_RELIEF_TEXEL_PIXELS * pixel, 1 / TILE_SIDE)
        relief = self.composer.palette.relief_range
        reach = relief * _RELIEF_TEXEL_PIXELS / (_TESSELLATED_PIXELS * slope)
        row["tessellated_reach"] = (displacement == "tessellate") * reach
        row["parallax_reach"] = (displacement != "off") * relief / (_PARALLAX_PIXELS * pixel)
        row["bias"] = math.log2(self.directory.coarsening)
        self._gpu.write(self.resources["paging"], row)
