"""The tessellator's source for models: it chooses the tiles of their patches, and evaluates their surfaces."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.cast import Cast, Staging
from polykiln.runtime.deforming import Deformation, Shells
from polykiln.runtime.layouts import planes_of
from polykiln.runtime.pieces import Pools
from polykiln.runtime.tessellation.layouts import LAYING_SHADERS
from polykiln.runtime.tessellation.models.cage_shapes import CageShape
from polykiln.runtime.tessellation.models.gauges import depths_of
from polykiln.runtime.tessellation.models.layouts import (
    CHOICE,
    MOST_SPLITS,
    PATCH,
    PATCH_SHADERS,
    RATES,
    SHADERS,
    SIGHT,
    SPLIT_LEVEL,
    TILE,
    TILE_SHADERS,
    surface_shaders,
)
from polykiln.runtime.tessellation.models.measuring import Bench
from polykiln.runtime.tessellation.models.stencils import Stencils
from polykiln.runtime.tessellation.models.troupe import Troupe
from polykiln.runtime.tessellation.palette import PATTERN_LEVEL
from polykiln.runtime.tessellation.room import Room
from polykiln.runtime.vertices import CARRIER
from polykiln.runtime.words import NOWHERE
from polykiln.runtime.world import World

_GROUP_SIZE, _MOST_GROUPS = 64, 4096
# As shaders/tally.wgsl declares it.
_TALLY_BYTES = 4 * ((MOST_SPLITS + 1) * (RATES + 1) + 2 * RATES + 2)


class ModelDicer:
    """It takes its share of the room when it is made, and its buffers at `upload`."""

    def __init__(self, gpu: Gpu, world: World, cast: Cast, pools: Pools, room: Room) -> None:
        self._gpu, self._cast, self._error_pixels = gpu, cast, world.error_pixels
        self._troupe = troupe = Troupe(world, cast, pools, room)
        self._size = size = troupe.share.size
        self._sight = SIGHT.one(
            instance_count=len(troupe.roles),
            root_count=troupe.root_count,
            first_vertex=troupe.share.first_vertex,
            vertex_room=size.vertices,
            triangle_room=size.triangles,
            tile_room=size.tiles,
        )
        self._shown: list[int] = []  # this frame's streams
        self._kept: set[int] = set()

    def upload(self, buffers: Mapping[str, Any]) -> None:
        """`buffers` are the tessellator's and the renderer's, with the meshes in them."""
        gpu, troupe = self._gpu, self._troupe
        patches = np.concatenate([shape.table.rows for shape in troupe.shapes], dtype=PATCH.dtype)
        self.buffers = dict(buffers) | {
            "patches": gpu.buffer("patch tables", patches),
            "vectors": gpu.buffer("control points" if troupe.cages.controls else "meshes", 16 * troupe.vector_count),
            "texels": gpu.buffer("displacement", troupe.layers.texels),
            "layers": gpu.buffer("displacement", troupe.layers.rows, "UNIFORM"),
            "instances": gpu.buffer("frame", troupe.at_rest),
            "sight": gpu.buffer("frame", SIGHT.dtype.itemsize, "UNIFORM"),
            "tiles": gpu.buffer("tessellated", self._size.tiles * TILE.dtype.itemsize),
            "tally": gpu.buffer("tessellated", _TALLY_BYTES),
            "choice": gpu.buffer("tessellated", CHOICE.dtype.itemsize, "STORAGE|UNIFORM|INDIRECT"),
        }
        for first, rows in troupe.shells.items():
            gpu.write(self.buffers["vectors"], rows, 16 * first)
        self.shells = Shells(self.buffers["vectors"], troupe.skinned_shells)
        self._stencils = Stencils(gpu, self.buffers, 1 + len(troupe.cages)) if troupe.cages.controls else None
        surfaces = surface_shaders(has_cages=bool(troupe.cages.controls), has_ptex=troupe.layers.has_ptex)
        self._gauge(Bench(gpu, surfaces, self.buffers), self._cast)
        factors, tally = SHADERS / "factors.wgsl", SHADERS / "tally.wgsl"
        evaluating = (*surfaces, *TILE_SHADERS, factors)
        self._survey = program_of(gpu, *evaluating, tally, SHADERS / "survey.wgsl")
        self._allot = program_of(gpu, *PATCH_SHADERS, *LAYING_SHADERS, *TILE_SHADERS, tally, SHADERS / "allot.wgsl")
        self._dice = program_of(gpu, *evaluating, SHADERS / "dice.wgsl")
        self._rounds = [
            self._survey.bind(splits=gpu.buffer("frame", np.full(4, splits, np.uint32), "UNIFORM"), **self.buffers)
            for splits in range(1 + self._most_splits())
        ]
        self._allot_bound, self._dice_bound = self._allot.bind(**self.buffers), self._dice.bind(**self.buffers)

    def follow(self, commands: Commands, staging: Staging, moved: Sequence[Deformation]) -> None:
        """After the deformer, which has posed the `moved`."""
        instances = self._troupe.staged(staging)
        if self._stencils:
            self._stencils.run(commands, self._troupe.cages.follow(instances, staging, moved))
        self._shown = sorted({*instances["stream"].tolist(), *self._kept} - {NOWHERE})
        if self._shown:
            self._gpu.write(self.buffers["instances"], instances)

    def dice(self, commands: Commands, frame: Array) -> list[int]:
        if not self._shown:
            return []
        self._gpu.write(self.buffers["sight"], self._sight_of(frame[0]))
        commands.encoder.clear_buffer(self.buffers["tally"])
        roots, tiles = (_groups(count) for count in (self._troupe.root_count, self._size.tiles))
        with commands.computing("tessellate") as work:
            self._survey.dispatch(work, "start", self._rounds[0], roots)
            for bound in self._rounds[1:]:
                self._survey.dispatch(work, "split", bound, tiles)
            self._allot.dispatch(work, "choose", self._allot_bound, 1)
            self._allot.dispatch(work, "allot", self._allot_bound, tiles)
            self._dice.select(work, "dice", self._dice_bound)
            work.dispatch_workgroups_indirect(self.buffers["choice"], 0)
        return self._shown

    def keep_stream_for(self, role_number: int, *, is_mirrored: bool) -> tuple[int, int]:
        """The instance and the stream of a role that compute may show. That stream is drawn in every frame."""
        instance, first_stream = self._troupe.instance_of(role_number)
        self._kept.add(first_stream + is_mirrored)
        return instance, first_stream + is_mirrored

    def rate(self) -> int:
        """That the last frame chose, which it waits for."""
        return int(self._gpu.read(self.buffers["choice"], CHOICE.dtype, 1)["rate"][0])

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
