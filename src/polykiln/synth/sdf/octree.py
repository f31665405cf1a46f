"""Finds the solid's bounds, and the bricks of samples that its surface may pass through, each with its own tape."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, I64_1D, I64_2D, Array
from polykiln.core.parallel import parallel_map, ranges
from polykiln.synth.sdf import limits
from polykiln.synth.sdf.evaluating import Grid, distances
from polykiln.synth.sdf.program import Program, Tapes, whole_tape
from polykiln.synth.sdf.pruning import Demand, pruned

BRICK = 8  # cells along each side

_OCTANTS = np.array(list(np.ndindex(2, 2, 2)))
# A cube's half diagonal, and enough over that rounding cannot matter.
BALL = 1.02 * math.sqrt(3) / 2
# In cells. Only values this near to zero place vertices.
_WINDOW = 2.0
# Enough to bound a solid within a per cent or two.
_BOUNDING_CUBES, _BOUNDING_STEPS, _BOUNDING_DETAIL = 100_000, 2_000_000, 2048
_STEPS_PER_TASK = 200_000


class Cubes(NamedTuple):
    """Of one level. A cube spans from its place to the next, times the level's side."""

    places: I64_2D
    tapes: Tapes

    def part(self, start: int, stop: int) -> "Cubes":
        return Cubes(self.places[start:stop], Tapes(self.tapes.starts[start : stop + 1], self.tapes.steps))


class Bounds(NamedTuple):
    low: F64_1D
    high: F64_1D
    is_solid: bool  # whether some point was seen to lie inside


def bounds_of(program: Program, reach: float) -> Bounds | None:
    """A box round the solid, or None if there is none. Only cubes that could still move one of its sides are split."""
    origin, side = np.full(3, -1.013 * reach), 2.03 * reach
    cubes = Cubes(np.zeros((1, 3), np.int64), whole_tape(program))
    inner_low, inner_high, chosen = np.full(3, np.inf), np.full(3, -np.inf), np.zeros(1, np.int64)
    while True:
        side /= 2
        cubes, inside = _split(program, cubes, chosen, origin, side, Demand(BALL * side, 0.01 * side, 0.0))
        lows = origin + side * cubes.places
        centers = lows + side / 2
        values = distances(program, cubes.tapes, Grid(0, 0, 0, 1), np.arange(len(lows) + 1), centers.T.copy())
        within = np.vstack([origin + side * inside, origin + side * (inside + 1), centers[values < 0]])
        inner_low, inner_high = np.vstack([inner_low, within]).min(axis=0), np.vstack([inner_high, within]).max(axis=0)
        low, high = np.vstack([inner_low, lows]).min(axis=0), np.vstack([inner_high, lows + side]).max(axis=0)
        if not (low < high).all():
            return None
        chosen = np.flatnonzero((np.maximum(inner_low - lows, lows + side - inner_high) > 1e-6 * side).any(axis=1))
        is_costly = len(chosen) > _BOUNDING_CUBES or np.diff(cubes.tapes.starts)[chosen].sum() > _BOUNDING_STEPS
        if is_costly or not len(chosen) or side < max((high - low).max() / _BOUNDING_DETAIL, 1e-13 * reach):
            return Bounds(low, high, bool(np.isfinite(inner_low).all()))


def bricks_of(program: Program, grid: Grid, cells: int) -> Cubes:
    """Within a cube of that many cells. Their tapes give colours too."""
    cubes = Cubes(np.zeros((1, 3), np.int64), whole_tape(program))
    for level in reversed(range(max(math.ceil(math.log2(cells / BRICK)), 1))):
        _foresee(program, grid, cubes, level)
        cubes = _split(program, cubes, np.arange(len(cubes.places)), *_level(grid, level))[0]
    return cubes


def _level(grid: Grid, level: int) -> tuple[F64_1D, float, Demand]:
    """The origin, the side and the demand of cubes that many levels above bricks."""
    side = BRICK * 2**level * grid.cell
    return np.array(grid[:3]), side, Demand(BALL * side, _WINDOW * grid.cell, grid.cell)


def _foresee(program: Program, grid: Grid, cubes: Cubes, first_level: int) -> None:
    """Follows a few cubes down to bricks, each time by one random child that stands for all (Knuth 1975)."""
    count, growth, rng = len(cubes.places), 8 ** (first_level + 1), np.random.default_rng(0)
    if count * growth <= limits.BRICKS.most and len(cubes.tapes.steps) * growth <= limits.STEPS.most:
        return
    chosen = limits.picks(count)
    weights = np.ones(len(chosen))
    for level in reversed(range(first_level + 1)):
        is_live = weights > 0
        cubes, is_kept, _ = _children(program, cubes, chosen, *_level(grid, level))
        kept = is_kept.reshape(-1, 8).sum(axis=1)
        steps = np.zeros(len(weights))
        steps[is_live] = weights[is_live] * np.diff(cubes.tapes.starts[np.r_[0, kept.cumsum()]])
        weights[is_live] *= kept
        limits.BRICKS.foresee(weights, count)
        limits.STEPS.foresee(steps, count)
        chosen = kept.cumsum()[kept > 0] - 1 - rng.integers(kept[kept > 0])


def without_colors(program: Program, grid: Grid, bricks: Cubes) -> tuple[Cubes, Array]:
    """Bricks with tapes for the shape alone, and which of the given ones they are."""
    side = BRICK * grid.cell
    centers = np.array(grid[:3]) + side * (bricks.places + 0.5)
    demand = Demand(BALL * side, _WINDOW * grid.cell, 0.0)
    tapes, is_kept, _ = pruned(program, bricks.tapes, np.arange(len(centers)), centers, demand)
    return Cubes(bricks.places[is_kept], tapes), np.flatnonzero(is_kept)


def taken(cubes: Cubes, chosen: Array) -> Cubes:
    firsts, lengths = cubes.tapes.starts[chosen], np.diff(cubes.tapes.starts)[chosen]
    starts = np.r_[0, np.cumsum(lengths)]
    steps = cubes.tapes.steps[np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths)]
    return Cubes(cubes.places[chosen], Tapes(starts, steps))


def joined(parts: list[Cubes]) -> Cubes:
    lengths = np.concatenate([[0], *(np.diff(part.tapes.starts) for part in parts)])
    steps = np.concatenate([np.zeros(0, np.int32), *(part.tapes.steps for part in parts)])
    places = np.concatenate([np.zeros((0, 3), np.int64), *(part.places for part in parts)])
    return Cubes(places, Tapes(np.cumsum(lengths), steps))


def _split(
    program: Program, cubes: Cubes, chosen: I64_1D, origin: F64_1D, side: float, demand: Demand
) -> tuple[Cubes, F64_2D]:
    """The children of the chosen cubes that the surface may pass through, and the places of those that lie inside."""
    work = int(np.diff(cubes.tapes.starts)[chosen].sum())
    made: list[tuple[int, int]] = []

    def split(span: tuple[int, int]) -> tuple[Cubes, Array]:
        children, _, inside = _children(program, cubes, chosen[slice(*span)], origin, side, demand)
        made.append((len(children.places), len(children.tapes.steps)))
        cube_count, step_count = np.sum(made, axis=0)
        limits.BRICKS.check(cube_count)
        limits.STEPS.check(step_count)
        return children, inside

    grain = min(max(_STEPS_PER_TASK * len(chosen) // max(8 * work, 1), 1), 2048)
    parts = parallel_map(split, ranges(len(chosen), grain))
    return joined([part for part, _ in parts]), np.concatenate([np.zeros((0, 3)), *(inside for _, inside in parts)])


def _children(
    program: Program, cubes: Cubes, parents: I64_1D, origin: F64_1D, side: float, demand: Demand
) -> tuple[Cubes, Array, I64_2D]:
    """Those that are kept, which of each parent's eight they are, and the places of those that lie inside."""
    places = (2 * cubes.places[parents, None] + _OCTANTS).reshape(-1, 3)
    tapes, is_kept, is_inside = pruned(program, cubes.tapes, parents.repeat(8), origin + side * (places + 0.5), demand)
    return Cubes(places[is_kept], tapes), is_kept, places[is_inside]
