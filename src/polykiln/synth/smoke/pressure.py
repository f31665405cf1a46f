"""Solves for pressure by multigrid, and works on the fine levels only in the tiles that have flow.

A cycle sums the residual down to the coarsest level, and relaxes on the way back up. Where a tile is idle, its pressure
is the coarser level's, interpolated, so the far field is carried at a sixty-fourth of the cost.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.passes import ComputePass
from polykiln.gpu.programs import Part, Program, groups_for, program_of
from polykiln.gpu.structs import Struct
from polykiln.synth.smoke.grid import SHADERS, SPARSE_LEVELS, TILE_CELLS, Grid, openings_of, walled_tiles

_MOST_LEVELS = 9
LEVEL = Struct("Level", blocks="vec2i", tiles="vec2i", first_block="i32", first_tile="i32", tile_count="i32", pad="i32")
PYRAMID = Struct("Pyramid", levels=(LEVEL, _MOST_LEVELS), coarsest="i32", level="i32", is_first="u32", is_last="u32")
# Enough to fill any GPU. Each strides along the list of tiles, which costs less than an indirect dispatch.
_MOST_GROUPS = 4096
# Groups that climb the coarse levels repeat each other's work, which is free only while each has a core to itself.
_MOST_CLIMBERS = 128
# Tiles are counted in several histograms, so that fewer wait for the same word.
_EXPONENTS, _HISTOGRAMS = 256, 8
# One group adds up what all the others have found.
_EXTRAPOLATING_GROUP = 256
_ACTIVE_COUNTS = _EXPONENTS * _HISTOGRAMS


class Dispatch(NamedTuple):
    program: Program
    entry_point: str
    bound: Any
    groups: tuple[int, ...]


def run(work: ComputePass, dispatches: list[Dispatch]) -> None:
    for program, entry_point, bound, groups in dispatches:
        program.dispatch(work, entry_point, bound, *groups)


class PressureSolver:
    """From `moved` to `pressure`, which is zero along the border. Without `adapts`, every tile is active."""

    def __init__(self, gpu: Gpu, grid: Grid, solid: Array | None, moved: Any, *, adapts: bool = True) -> None:
        self._gpu, self._grid, self._adapts = gpu, grid, adapts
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
            "moved": moved,
            "openings": gpu.buffer("smoke", 0 if solid is None else openings_of(solid, grid.coarsest)),
            "walled": gpu.buffer("smoke", 4 * counts[0] if solid is None else walled_tiles(solid).astype(np.uint32)),
            "tiles": gpu.buffer("smoke", listing.astype(np.int32)),
            "energies": gpu.buffer("smoke", 4 * counts[0]),
            "tally": gpu.buffer("smoke", tally),
            "pyramid": self._stage(0, is_first=True, is_last=False),
        }

    def dispatches(self, cycles: int, *, extrapolates: bool = False) -> list[Dispatch]:
        """Of two cycles or more."""
        dispatches, middle, last = self._cycle(True, False), self._cycle(False, False), self._cycle(False, True)
        remember, extrapolate = self._extrapolation() if extrapolates else ([], [])
        for number in range(1, cycles):
            find_remainder, *rest = last if number == cycles - 1 else middle
            dispatches += [find_remainder, *(remember if number == 1 else extrapolate), *rest]
        return dispatches

    def active_share(self) -> float:
        """Of the finest tiles, in the last solve."""
        count = self._gpu.read(self.resources["tally"], np.int32, 1, 4 * _ACTIVE_COUNTS)[0]
        return float(count / self._levels["tile_count"][0])

    def _cycle(self, is_first: bool, is_last: bool) -> list[Dispatch]:
        # `wanted` is its right-hand side.
        resources = self.resources | {"wanted": self.resources["divergence" if is_first else "residuals"]}

        def dispatch(files: str, entry_point: str, level: int, groups: tuple[int, ...]) -> Dispatch:
            program = program_of(self._gpu, *self.parts, *(SHADERS / f"{name}.wgsl" for name in files.split()))
            stage = self._stage(level, is_first=is_first, is_last=is_last)
            return Dispatch(program, entry_point, program.bind(**resources | {"pyramid": stage}), groups)

        if is_first:
            summing = dispatch(
                "outflow gather survey", "survey" if self._adapts else "gather_only", 0, self._grid.tiles(0)
            )
        else:
            summing = dispatch("gather composite remainder", "find_remainder", 0, self._groups(0))
        patches = tuple(groups_for(side, 64) for side in self._grid.blocks(SPARSE_LEVELS - 1))
        climbed = SPARSE_LEVELS + (self._groups(SPARSE_LEVELS)[0] > _MOST_CLIMBERS)
        (climbers,), rising = self._groups(climbed), "composite relax ascend"
        if is_first and self._adapts:
            choosers = sum(groups_for(int(count), _EXPONENTS) for count in self._levels["tile_count"][:SPARSE_LEVELS])
            coarse = dispatch(f"{rising} choose", "solve_coarse_and_choose", climbed, (climbers + choosers,))
        else:
            coarse = dispatch(rising, "solve_coarse", climbed, (climbers,))
        finer = [dispatch(f"{rising} refine", "refine", level, self._groups(level)) for level in range(climbed)[::-1]]
        return [summing, dispatch("coarsen", "coarsen", 0, patches), coarse, *finer]

    def _extrapolation(self) -> tuple[list[Dispatch], list[Dispatch]]:
        """What starts it after the first cycle, and what follows each later one."""
        gpu, size = self._gpu, self.resources["pressure"].size
        if "products" not in self.resources:
            self.resources |= {name: gpu.buffer("smoke", 3 * size) for name in ("past_pressure", "past_residuals")}
            self.resources["products"] = gpu.buffer("smoke", 32 * _EXTRAPOLATING_GROUP)
        program = program_of(gpu, *self.parts, {"GROUP": _EXTRAPOLATING_GROUP}, SHADERS / "extrapolate.wgsl")
        # Eight blocks to a thread are worth its part in the sums.
        groups = (min(groups_for(size // 16, 8 * _EXTRAPOLATING_GROUP), _EXTRAPOLATING_GROUP),)
        bound = program.bind(**self.resources)
        remember, *rest = (Dispatch(program, name, bound, groups) for name in ("remember", "correlate", "extrapolate"))
        return [remember], rest

    def _groups(self, level: int) -> tuple[int]:
        return (min(math.prod(self._grid.tiles(level)), _MOST_GROUPS),)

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
