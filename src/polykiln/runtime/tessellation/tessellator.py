"""Tessellates once in each frame, into streams that every pass draws."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.cast import Batch, Cast, Staging
from polykiln.runtime.deforming import Deformation, Shells
from polykiln.runtime.layouts import planes_of
from polykiln.runtime.pieces import CARRIER
from polykiln.runtime.subdivision.stencils import Stencils
from polykiln.runtime.tessellation.cage_shapes import CageShape
from polykiln.runtime.tessellation.gauges import depths_of
from polykiln.runtime.tessellation.layouts import (
    CHOICE,
    MOST_SPLITS,
    MOST_STREAMS,
    NOWHERE,
    PATCH,
    PATCH_SHADERS,
    PATTERN_LEVEL,
    RATES,
    SHADERS,
    SIGHT,
    SPLIT_LEVEL,
    TILE,
    TILE_SHADERS,
    surface_shaders,
)
from polykiln.runtime.tessellation.measuring import Bench
from polykiln.runtime.tessellation.palette import palette_words
from polykiln.runtime.tessellation.sieve import Sieve
from polykiln.runtime.tessellation.troupe import Troupe

_GROUP_SIZE, _MOST_GROUPS = 64, 4096
# As shaders/tally.wgsl declares it.
_TALLY_BYTES = 4 * ((MOST_SPLITS + 2 + MOST_STREAMS) * (RATES + 1) + 1)


class Tessellator:
    """`buffers` are the renderer's, with the meshes in them."""

    def __init__(self, gpu: Gpu, troupe: Troupe, cast: Cast, buffers: Mapping[str, Any], error_pixels: float) -> None:
        self._gpu, self._troupe, self._error_pixels = gpu, troupe, error_pixels
        tables = [shape.table for shape in troupe.shapes]
        patterns = np.concatenate([palette_words(), *(shape.words for shape in troupe.shapes)])
        self.buffers = dict(buffers) | {
            "patches": gpu.buffer("patch tables", np.concatenate([table.rows for table in tables], dtype=PATCH.dtype)),
            "patterns": gpu.buffer("patch tables", patterns),
            "vectors": gpu.buffer("control points" if troupe.cages.controls else "meshes", 16 * troupe.vector_count),
            "texels": gpu.buffer("displacement", troupe.layers.texels),
            "layers": gpu.buffer("displacement", troupe.layers.rows, "UNIFORM"),
            "instances": gpu.buffer("frame", troupe.at_rest),
            "sight": gpu.buffer("frame", SIGHT.dtype.itemsize, "UNIFORM"),
            "tiles": gpu.buffer("tessellated", troupe.room.tile_room * TILE.dtype.itemsize),
            "tally": gpu.buffer("tessellated", _TALLY_BYTES),
            "choice": gpu.buffer("tessellated", CHOICE.dtype.itemsize, "STORAGE|UNIFORM|INDIRECT"),
        }
        gpu.set_aside(buffers["vertices"], "tessellated", troupe.room.vertex_bytes)
        gpu.set_aside(buffers["indices"], "tessellated", troupe.room.index_bytes)
        for first, rows in troupe.shells.items():
            gpu.write(self.buffers["vectors"], rows, 16 * first)
        self.shells = Shells(self.buffers["vectors"], troupe.skinned_shells)
        self._stencils = Stencils(gpu, self.buffers, 1 + len(troupe.cages)) if troupe.cages.controls else None
        surfaces = surface_shaders(has_cages=bool(troupe.cages.controls), has_ptex=troupe.layers.has_ptex)
        self._shown: list[int] = []  # the last frame's streams
        self._kept: set[int] = set()
        self._gauge(Bench(gpu, surfaces, self.buffers), cast)
        self._sight = SIGHT.one(
            instance_count=len(troupe.roles),
            root_count=troupe.root_count,
            stream_count=len(troupe.streams),
            **troupe.room._asdict(),
        )
        factors, tally = SHADERS / "factors.wgsl", SHADERS / "tally.wgsl"
        evaluating = (*surfaces, *TILE_SHADERS, factors)
        self._survey = program_of(gpu, *evaluating, tally, SHADERS / "survey.wgsl")
        self._allot = program_of(gpu, *PATCH_SHADERS, *TILE_SHADERS, tally, SHADERS / "allot.wgsl")
        self._dice = program_of(gpu, *evaluating, SHADERS / "dice.wgsl")
        self._rounds = [
            self._survey.bind(splits=gpu.buffer("frame", np.full(4, splits, np.uint32), "UNIFORM"), **self.buffers)
            for splits in range(1 + self._most_splits())
        ]
        self._allot_bound, self._dice_bound = self._allot.bind(**self.buffers), self._dice.bind(**self.buffers)
        self._sieve = Sieve(gpu, self.buffers, troupe.streams, troupe.room)

    def run(self, commands: Commands, staging: Staging, frame: Array, moved: Sequence[Deformation]) -> None:
        """After the deformer, which has posed the `moved`, and with the frame written."""
        instances = self._troupe.staged(staging)
        if self._stencils:
            self._stencils.run(commands, self._troupe.cages.follow(instances, staging, moved))
        self._shown = sorted({*instances["stream"].tolist(), *self._kept} - {NOWHERE})
        if not self._shown:
            return
        self._sieve.clear(commands)
        self._gpu.write(self.buffers["instances"], instances)
        self._gpu.write(self.buffers["sight"], self._sight_of(frame[0]))
        commands.encoder.clear_buffer(self.buffers["tally"])
        roots, tiles = (_groups(count) for count in (self._troupe.root_count, self._troupe.room.tile_room))
        with commands.computing("tessellate") as work:
            self._survey.dispatch(work, "start", self._rounds[0], roots)
            for bound in self._rounds[1:]:
                self._survey.dispatch(work, "split", bound, tiles)
            self._allot.dispatch(work, "choose", self._allot_bound, 1)
            self._allot.dispatch(work, "allot", self._allot_bound, tiles)
            self._dice.dispatch(work, "connect", self._dice_bound, tiles)
            self._dice.select(work, "dice", self._dice_bound)
            work.dispatch_workgroups_indirect(self.buffers["choice"], 0)

    def keep_stream_for(self, role_number: int, *, is_mirrored: bool) -> tuple[int, int]:
        """The instance and the stream of a role that compute may show. That stream is drawn in every frame."""
        instance, first_stream = self._troupe.instance_of(role_number)
        self._kept.add(first_stream + is_mirrored)
        return instance, first_stream + is_mirrored

    def batches_for(self, commands: Commands, pass_number: int) -> list[Batch]:
        """Just before that pass: the cascades, from 1, and then the view, which is 0."""
        return self._sieve.run(commands, pass_number, self._shown) if self._shown else []

    def choice(self) -> Array:
        """Of the last frame, which it waits for."""
        chosen = self._gpu.read(self.buffers["choice"], CHOICE.dtype, 1) if self._shown else CHOICE.zeros(1)
        row: Array = chosen[0]
        return row

    def triangle_count(self) -> int:
        return int(self.choice()["draws"]["counts"][:, 0].sum()) // 3

    def _gauge(self, bench: Bench, cast: Cast) -> None:
        troupe = self._troupe
        firsts = {shape: at for at, shape in reversed(list(enumerate(troupe.shape_of)))}
        outlines = {}
        for shape, first in firsts.items():
            table = shape.table
            if isinstance(shape, CageShape) and self._stencils:
                controls = list(troupe.cages.controls[shape])
                extremes = shape.gauge_in(cast.poses_of(controls), self._stencils, bench, troupe.layers, first)
                corners = (piece.primitive.attributes[CARRIER][piece.primitive.indices[::3]] for piece in table.pieces)
                outlines[cast.roles[controls[0]].part.piece] = extremes.reshape(-1, 3), np.hstack([*corners]).repeat(6)
            else:
                extremes = shape.gauge(bench, troupe.layers, first)
            self._gpu.write(self.buffers["patches"], table.rows, table.first_patch * PATCH.dtype.itemsize)
            for number, piece in enumerate(table.pieces):
                span = table.span_of(number)
                if shape.layers[number] and not piece.cage:
                    outlines[piece] = extremes[span].reshape(-1, 3), table.rows["vertices"][span, 0].repeat(6)
        cast.widen(outlines)
        troupe.posed["amplitude"] = [shape.amplitude for shape in troupe.shape_of]

    def _most_splits(self) -> int:
        deepest = {shape: int(depths_of(shape.table.rows["gauges"]).max()) for shape in self._troupe.shapes}
        pins = zip(self._troupe.posed["pin"].tolist(), self._troupe.shape_of, strict=True)
        depth = max((pin - 1).bit_length() if pin else deepest[shape] for pin, shape in pins)
        return max(math.ceil((depth - PATTERN_LEVEL) / SPLIT_LEVEL), 0)

    def _sight_of(self, frame: Array) -> Array:
        self._sight["planes"] = planes_of(frame["clip_from_world"])
        self._sight["sharpness"] = 1 / (math.hypot(*frame["ray_down"].tolist()) * self._error_pixels)
        return self._sight


def _groups(count: int) -> int:
    return min(groups_for(count, _GROUP_SIZE), _MOST_GROUPS)
