"""Solves for pressure by multigrid, and works on the fine levels only in the tiles that have flow.

A cycle sums the residual down to the coarsest level, and relaxes on the way back up. Where a tile is idle, its pressure
is the coarser level's, interpolated, so the far field is carried at a sixty-fourth of the cost.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, Program, groups_for, program_of
from polykiln.gpu.structs import Struct
from polykiln.synth.smoke.grid import (
    SHADERS,
    SPARSE_LEVELS,
    TILE_CELLS,
    Grid,
    has_thin_walls,
    openings_of,
    walled_tiles,
)

_MOST_LEVELS = 9
LEVEL = Struct("Level", blocks="vec2i", tiles="vec2i", first_block="i32", first_tile="i32", tile_count="i32", pad="i32")
PYRAMID = Struct("Pyramid", levels=(LEVEL, _MOST_LEVELS), coarsest="i32", level="i32", is_first="u32", is_last="u32")
# Coarse levels see obstacles only roughly, so a cycle gains less there, and least where they are thin.
_CYCLES, _CYCLES_WITH_OBSTACLES, _CYCLES_WITH_THIN_WALLS = 2, 4, 12
# Enough to fill any GPU. Each strides along the list of tiles, which costs less than an indirect dispatch.
_MOST_GROUPS = 4096
# Groups that climb the coarse levels repeat each other's work, which is free only while each has a core to itself.
_MOST_CLIMBERS = 128
# Tiles are counted in several histograms, so that fewer wait for the same word.
_EXPONENTS, _HISTOGRAMS = 256, 8
_ACTIVE_COUNTS = _EXPONENTS * _HISTOGRAMS


class Dispatch(NamedTuple):
    program: Program
    entry_point: str
    bound: Any
    groups: tuple[int, ...]


def run(work: Any, dispatches: list[Dispatch]) -> None:
    for program, entry_point, bound, groups in dispatches:
        program.dispatch(work, entry_point, bound, *groups)


class PressureSolver:
    """From `divergence` to `pressure`, which is zero along the border. Without `adapts`, every tile is active."""

    def __init__(self, gpu: Gpu, grid: Grid, solid: Array | None, *, adapts: bool = True) -> None:
        self._gpu, self._grid = gpu, grid
        self._levels = levels = _levels_of(grid)
        block_count = int(levels["blocks"].prod(axis=1).sum())
        counts = levels["tile_count"][:SPARSE_LEVELS].tolist()
        constants = {"HAS_OBSTACLES": solid is not None, "TILE": TILE_CELLS // 2, "SPARSE_LEVELS": SPARSE_LEVELS}
        constants |= {"EXPONENTS": _EXPONENTS, "HISTOGRAMS": _HISTOGRAMS}
        self.parts: tuple[Part, ...] = LEVEL, PYRAMID, constants, SHADERS / "pyramid.wgsl"
        # For each tile, whether it is active; and a list, with the active ones at the front.
        listing = np.concatenate([np.stack([np.ones(count), np.arange(count)], axis=1) for count in counts])
        tally = np.zeros(_ACTIVE_COUNTS + 2 * SPARSE_LEVELS, np.int32)
        tally[_ACTIVE_COUNTS : _ACTIVE_COUNTS + SPARSE_LEVELS] = counts
        pyramids = ("divergence", "residuals", "corrections", "pressure")
        self.resources = {name: gpu.buffer("smoke", 16 * block_count) for name in pyramids} | {
            "openings": gpu.buffer("smoke", 0 if solid is None else openings_of(solid, grid.coarsest)),
            "walled": gpu.buffer("smoke", 4 * counts[0] if solid is None else walled_tiles(solid).astype(np.uint32)),
            "tiles": gpu.buffer("smoke", listing.astype(np.int32)),
            "energies": gpu.buffer("smoke", 4 * counts[0]),
            "tally": gpu.buffer("smoke", tally),
            "pyramid": self._stage(0, is_first=True, is_last=False),
        }
        self.finding = self._finding(adapts)
        cycles = (
            _CYCLES if solid is None else _CYCLES_WITH_THIN_WALLS if has_thin_walls(solid) else _CYCLES_WITH_OBSTACLES
        )
        self.cycling = [each for number in range(cycles) for each in self._cycle(number == 0, number == cycles - 1)]

    def active_share(self) -> float:
        """Of the finest tiles, in the last solve."""
        count = self._gpu.read(self.resources["tally"], np.int32, 1, 4 * _ACTIVE_COUNTS)[0]
        return float(count / self._levels["tile_count"][0])

    def _finding(self, adapts: bool) -> list[Dispatch]:
        survey = self._program("gather", "survey")
        surveying = Dispatch(
            survey, "survey" if adapts else "gather_only", survey.bind(**self._summing(True)), self._grid.tiles(0)
        )
        choose = self._program("choose")
        groups = groups_for(int(self._levels["tile_count"][0]), _EXPONENTS), SPARSE_LEVELS
        return [surveying, *([Dispatch(choose, "choose", choose.bind(**self.resources), groups)] if adapts else [])]

    def _cycle(self, is_first: bool, is_last: bool) -> list[Dispatch]:
        resources, dispatches = self._summing(is_first), []
        if not is_first:
            remain = self._program("gather", "composite", "remainder")
            dispatches.append(Dispatch(remain, "find_remainder", remain.bind(**resources), self._groups(0)))
        coarsen = self._program("coarsen")
        groups = tuple(groups_for(side, 64) for side in self._grid.blocks(SPARSE_LEVELS - 1))
        dispatches.append(Dispatch(coarsen, "coarsen", coarsen.bind(**resources), groups))
        relax = self._program("composite", "relax", "ascend")
        climbed = SPARSE_LEVELS + (self._groups(SPARSE_LEVELS)[0] > _MOST_CLIMBERS)
        for level in range(climbed, -1, -1):
            bound = relax.bind(**resources | {"pyramid": self._stage(level, is_first=is_first, is_last=is_last)})
            entry_point = "solve_coarse" if level == climbed else "refine"
            dispatches.append(Dispatch(relax, entry_point, bound, self._groups(level)))
        return dispatches

    def _summing(self, is_first: bool) -> dict[str, Any]:
        """`wanted` is the right-hand side of a cycle."""
        return self.resources | {"wanted": self.resources["divergence" if is_first else "residuals"]}

    def _groups(self, level: int) -> tuple[int]:
        return (min(math.prod(self._grid.tiles(level)), _MOST_GROUPS),)

    def _program(self, *names: str) -> Program:
        return program_of(self._gpu, *self.parts, *(SHADERS / f"{name}.wgsl" for name in names))

    def _stage(self, level: int, *, is_first: bool, is_last: bool) -> Any:
        row = PYRAMID.one(
            levels=self._levels, coarsest=self._grid.coarsest, level=level, is_first=is_first, is_last=is_last
        )
        return self._gpu.buffer("smoke", row, "UNIFORM")


def _levels_of(grid: Grid) -> Array:
    levels, first_block, first_tile = LEVEL.zeros(_MOST_LEVELS), 0, 0
    for level in range(grid.coarsest + 1):
        blocks, tiles = grid.blocks(level), grid.tiles(level)
        levels[level] = blocks, tiles, first_block, first_tile, math.prod(tiles), 0
        first_block, first_tile = first_block + math.prod(blocks), first_tile + math.prod(tiles)
    return levels
