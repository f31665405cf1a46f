"""Grows each plan's quadtree until its caps fit every face that shares it, and then weighs its supports.

Both passes take blocks down the tree, with a row for each slot of a cell's ring. The first pass has the positions of
all the plan's faces side by side. The second starts from the identity.
"""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, F32_2D, F64_1D, I32_1D, I32_2D, I64_1D, Array
from polykiln.core.kernels import kernel
from polykiln.core.parallel import run_ranges
from polykiln.core.plans import CAP, KIND_BITS, NODE, SPLINE
from polykiln.geometry.grouping import first_equal_rows, number_firsts
from polykiln.geometry.subdivision.adaptive.caps import ERROR_COUNT
from polykiln.geometry.subdivision.adaptive.kinds import Kinds
from polykiln.geometry.subdivision.adaptive.limits import MOST_DEPTH, TooCostly, check_weight_count

# A cap that fits at rest need not fit a pose.
_LEAST_LEVEL = 2
_CELLS_PER_TASK = 512


class Trees(NamedTuple):
    """Plan `i` starts from kind `i`, and its root is node `i`."""

    support_counts: I32_1D
    weight_starts: I32_1D
    weights: F32_1D
    nodes: I32_2D
    sharpness: F32_2D


class _Stencils(NamedTuple):
    starts: I64_1D
    slots: I32_1D
    weights: F64_1D


class _Blocks(NamedTuple):
    starts: I64_1D
    widths: I64_1D
    values: F32_1D


class _Level(NamedTuple):
    """The cells at one depth that are not splines."""

    plans: Array
    kinds: Array
    parents: Array  # in the level above, or for roots the plans
    quarters: Array
    rows: Array  # the first stencil from the parent's ring
    is_cap: Array


def grow_trees(kinds: Kinds, face_counts: Array, positions: F32_1D, tolerance: float) -> Trees:
    """For each plan in turn, `positions` has a row for each slot of its ring, with the xyz of each of its faces."""
    stencils = _Stencils(
        kinds.stencils.indptr.astype(np.int64), kinds.stencils.indices.astype(np.int32), kinds.stencils.data
    )
    sizes = kinds.ring_sizes[: len(face_counts)].astype(np.int64)
    levels = _grow(kinds, stencils, _Blocks(_starts(3 * face_counts * sizes), 3 * face_counts, positions), tolerance)
    plans, is_cap = (np.concatenate([getattr(level, name) for level in levels]) for name in ("plans", "is_cap"))
    counts, order = np.where(is_cap, 16, 25), np.argsort(plans, kind="stable")
    support_counts, supports = np.bincount(plans, counts).astype(np.int64), np.empty_like(counts)
    supports[order] = _starts(counts[order])
    supports -= _starts(support_counts)[plans]
    weight_starts = _starts(support_counts * sizes)
    weights = np.empty(support_counts @ sizes, np.float32)
    identities = {size: np.eye(size, dtype=np.float32).ravel() for size in np.unique(sizes)}
    identity_starts = _starts(np.array([*identities]) ** 2)[np.searchsorted([*identities], sizes)]
    blocks, done = _Blocks(identity_starts, sizes, np.concatenate([*identities.values()])), 0
    for level in levels:
        blocks, cells = _descend(kinds, stencils, blocks, level), slice(done, done + len(level.plans))
        rows = np.where(level.is_cap, kinds.cap_rows[level.kinds], kinds.grid_rows[level.kinds])
        starts = weight_starts[level.plans] + supports[cells] * blocks.widths
        run_ranges(_apply, len(rows), stencils, rows, counts[cells], blocks, starts, weights, grain=_CELLS_PER_TASK)
        done = cells.stop
    nodes, sharpness = _link(kinds, levels, is_cap, supports)
    return Trees(support_counts.astype(np.int32), weight_starts.astype(np.int32), weights, nodes, sharpness)


def _grow(kinds: Kinds, stencils: _Stencils, blocks: _Blocks, tolerance: float) -> list[_Level]:
    plans = np.arange(len(blocks.starts))
    is_quad, sizes = kinds.is_quad[plans], kinds.ring_sizes[plans].astype(np.int64)
    roots, rows = np.where(is_quad, plans, kinds.quarters[plans, 0]), np.where(is_quad, 0, kinds.quarter_rows[plans, 0])
    level, levels, weight_count = _Level(plans, roots, plans, plans, rows, plans < 0), list[_Level](), 0
    while len(level.plans):
        depth = len(levels)
        check_weight_count(weight_count + 16 * sizes[level.plans].sum())
        blocks, cap_rows = _descend(kinds, stencils, blocks, level), kinds.cap_rows[level.kinds]
        level.is_cap[:] = (cap_rows >= 0) & (depth + ~is_quad[level.plans] >= _LEAST_LEVEL)
        if depth < MOST_DEPTH:
            run_ranges(
                _judge, len(cap_rows), stencils, cap_rows + 16, blocks, tolerance, level.is_cap, grain=_CELLS_PER_TASK
            )
        elif not level.is_cap.all():
            raise TooCostly("the faces round a vertex never become regular. Remove degenerate faces.")
        levels.append(level)
        weight_count += int(np.where(level.is_cap, 16, 25) @ sizes[level.plans])
        parents, quarters = np.nonzero((kinds.quarters[level.kinds] >= 0) & ~level.is_cap[:, None])
        children = level.kinds[parents], quarters
        rows = kinds.quarter_rows[children]
        level = _Level(level.plans[parents], kinds.quarters[children], parents, quarters, rows, parents < 0)
    return levels


def _descend(kinds: Kinds, stencils: _Stencils, above: _Blocks, level: _Level) -> _Blocks:
    sources = _Blocks(above.starts[level.parents], above.widths[level.parents], above.values)
    counts = kinds.ring_sizes[level.kinds].astype(np.int64)
    starts, values = _starts(counts * sources.widths), np.empty(counts @ sources.widths, np.float32)
    run_ranges(_apply, len(counts), stencils, level.rows, counts, sources, starts, values, grain=_CELLS_PER_TASK)
    return _Blocks(starts, sources.widths, values)


def _link(kinds: Kinds, levels: list[_Level], is_cap: Array, supports: Array) -> tuple[I32_2D, F32_2D]:
    numbers = np.cumsum(~is_cap) - 1
    of_nodes = np.concatenate([level.kinds for level in levels])[~is_cap]
    used, of_nodes = np.unique(of_nodes, return_inverse=True)
    sharpness, splines = distinct_rows(kinds.sharpness[used].reshape(-1, 4))
    nodes = np.column_stack([splines.reshape(-1, 4)[of_nodes] << KIND_BITS | SPLINE, supports[~is_cap]])
    codes = np.where(is_cap, supports << KIND_BITS | CAP, numbers << KIND_BITS | NODE)
    starts = np.cumsum([0, *(len(level.plans) for level in levels)])
    for depth, level in enumerate(levels[1:], 1):
        nodes[numbers[starts[depth - 1] + level.parents], level.quarters] = codes[starts[depth] : starts[depth + 1]]
    return nodes.astype(np.int32), sharpness


def distinct_rows(rows: F32_2D) -> tuple[F32_2D, I32_1D]:
    numbers = first_equal_rows(rows)
    return rows[number_firsts(numbers)], numbers


def _starts(counts: Array) -> I64_1D:
    starts: Array = np.cumsum(counts, dtype=np.int64) - counts
    return starts


@kernel
def _apply(
    start: int,
    stop: int,
    stencils: _Stencils,
    rows: I64_1D,
    counts: I64_1D,
    blocks: _Blocks,
    starts: I64_1D,
    out: F32_1D,
) -> None:
    for cell in range(start, stop):
        width = blocks.widths[cell]
        for row in range(counts[cell]):
            for column in range(width):
                total, first = 0.0, blocks.starts[cell] + column
                for entry in range(stencils.starts[rows[cell] + row], stencils.starts[rows[cell] + row + 1]):
                    total += stencils.weights[entry] * blocks.values[first + stencils.slots[entry] * width]
                out[starts[cell] + row * width + column] = total


@kernel
def _judge(
    start: int, stop: int, stencils: _Stencils, rows: I64_1D, blocks: _Blocks, tolerance: float, fits: BOOL_1D
) -> None:
    """Clears `fits` where any face is too far from its cap."""
    for cell in range(start, stop):
        width = blocks.widths[cell]
        for first in range(blocks.starts[cell], blocks.starts[cell] + width, 3):
            for row in range(rows[cell], rows[cell] + ERROR_COUNT):
                if not fits[cell]:
                    break
                x = y = z = 0.0
                for entry in range(stencils.starts[row], stencils.starts[row + 1]):
                    weight, at = stencils.weights[entry], first + stencils.slots[entry] * width
                    x, y, z = (
                        x + weight * blocks.values[at],
                        y + weight * blocks.values[at + 1],
                        z + weight * blocks.values[at + 2],
                    )
                if x * x + y * y + z * z > tolerance * tolerance:
                    fits[cell] = False
