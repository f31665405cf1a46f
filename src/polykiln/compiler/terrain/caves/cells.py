"""Marching cubes and transition cells: from the signs of blocks' samples to their patches of triangles.

A cell's cuts (sides.py) are followed from side to side into loops, and each loop is filled. Unlike those of Lengyel's
Transvoxel, a transition cell is the whole coarse cube, so no vertex need move to make room for it.

A vertex is named by the middle of its edge, in halves of the finest voxel, which no edge of another level shares.
"""

from typing import NamedTuple

import numpy as np

from polykiln.compiler.terrain.caves.sides import EDGE_COUNT, NO_EDGE, Sides, side_tables
from polykiln.core.arrays import BOOL_2D, I32_1D, I32_2D, I64_1D, I64_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.geometry.terrain.caves.blocks import BLOCK_VOXELS, FEATURES, FINER_BITS
from polykiln.geometry.terrain.caves.volume import BORDER

NAME_BITS = 20
# A loop that cannot be fanned from one of its own vertices gets a hub, whose name is negative.
_HUB_BITS = 20
_LAST = BLOCK_VOXELS - 1
_FIRST_GUESS = 400  # triangles in a block

_Triple = tuple[int, int, int]


class _Job(NamedTuple):
    first_block: int
    blocks: I32_2D
    is_inside: BOOL_2D
    samples: int  # along a block's side
    finer: I32_1D  # for each block, the bits that its mask can have
    extent: I64_1D
    feature_bits: I32_1D  # by 9 x + 3 y + z, where each is 0 on a block's low face and 2 on its high one
    finer_bits: I32_1D


class _Work(NamedTuple):
    following: I32_1D  # by edge
    starts: I32_1D  # of the cuts
    loop: I32_1D
    digits: I32_1D
    counts: I64_1D  # of triangles, patches and this block's hubs. The first two go on counting past their room
    triangles: I64_2D
    patches: I32_2D


def patches_of(
    first_block: int, blocks: I32_2D, is_inside: Array, finer: I32_1D, extent: I64_1D
) -> tuple[I32_2D, I64_2D]:
    """And their triangles, as the names of vertices.

    `is_inside` is (block, x, y, z), at whole voxels, or at halves if any block has bits in `finer`. Cells beyond
    `extent`, in the finest voxels, are left out, and those at its four walls give the edges of the open border.
    """
    feature_bits = np.zeros(27, np.int32)
    feature_bits[(FEATURES + 1) @ [9, 3, 1]] = 1 << np.arange(len(FEATURES))
    signs = np.ascontiguousarray(is_inside).reshape(len(blocks), -1)
    job = _Job(first_block, blocks, signs, is_inside.shape[1], finer, extent, feature_bits, FINER_BITS)
    room = np.array([_FIRST_GUESS, _FIRST_GUESS // 4]) * len(blocks)
    while True:
        scratch = np.full((4, EDGE_COUNT), NO_EDGE, np.int32)
        made = np.empty((room[0], 3), np.int64), np.empty((room[1], 4), np.int32)
        work = _Work(scratch[0], scratch[1], scratch[2], scratch[3], np.zeros(3, np.int64), *made)
        _march(job, side_tables(), work)
        if (work.counts[:2] <= room).all():
            return work.patches[: work.counts[1]].copy(), work.triangles[: work.counts[0]].copy()
        room = work.counts[:2]


def edges_of(names: I64_1D) -> tuple[I64_2D, I64_2D]:
    """The two ends of each vertex's edge, in the finest voxels."""
    middles = names[:, None] >> NAME_BITS * np.array([2, 1, 0]) & (1 << NAME_BITS) - 1
    lowest_bits = np.where(middles, middles & -middles, 1 << NAME_BITS)
    halves = lowest_bits * (lowest_bits == lowest_bits.min(axis=1, keepdims=True))
    return middles - halves >> 1, middles + halves >> 1


@inline
def _voxels_of(zone: int) -> tuple[int, int]:
    return (0, 1) if zone == 0 else (1, _LAST) if zone == 1 else (_LAST, BLOCK_VOXELS)


@inline
def _feature_at(job: _Job, zones: _Triple, sample: int) -> int:
    """The bit of the block's face or edge in which a cell's sample lies, if any."""
    x, y, z = sample // 9, sample // 3 % 3, sample % 3
    feature = 9 * (x if x == zones[0] else 1) + 3 * (y if y == zones[1] else 1) + (z if z == zones[2] else 1)
    return int(job.feature_bits[feature])


@inline
def _is_possible(job: _Job, bits: int, values: int) -> bool:
    """A face cannot be finer unless its edges are."""
    implied = 0
    for feature in range(len(job.finer_bits)):
        implied |= job.finer_bits[feature] * (values >> feature & 1)
    return implied & bits == values


@kernel
def _march(job: _Job, sides: Sides, work: _Work) -> None:
    """A block's cells fall into 27 zones, by the faces that they touch. Those that never change share one patch."""
    for block in range(len(job.blocks)):
        work.counts[2], patched = 0, work.counts[0]
        for turn in range(2 * 27):
            zones, bits = (turn % 27 // 9, turn // 3 % 3, turn % 3), 0
            for sample in range(27):
                bits |= _feature_at(job, zones, sample) & job.finer[block]
            if turn == 27:
                patched = _end_patch(work, job.first_block + block, 0, 0, patched)
            values = bits if (bits != 0) == (turn >= 27) else -1
            while values >= 0:
                if _is_possible(job, bits, values):
                    _march_zone(job, sides, work, block, zones, values)
                    patched = _end_patch(work, job.first_block + block, bits, values, patched) if bits else patched
                values = values - 1 & bits if values else -1


@inline
def _end_patch(work: _Work, block: int, bits: int, values: int, patched: int) -> int:
    end, count = work.counts[0], work.counts[1]
    if end > patched:
        if count < len(work.patches):
            patch = work.patches[count]
            patch[0], patch[1], patch[2], patch[3] = block, bits, values, end
        work.counts[1] += 1
    return int(end)


@inline
def _march_zone(job: _Job, sides: Sides, work: _Work, block: int, zones: _Triple, values: int) -> None:
    level, present = job.blocks[block, 0], 0
    for sample in range(27):
        is_corner = sample // 9 != 1 and sample // 3 % 3 != 1 and sample % 3 != 1
        present |= (is_corner or _feature_at(job, zones, sample) & values != 0) << sample
    xs, ys, zs, per_voxel = (
        _voxels_of(zones[0]),
        _voxels_of(zones[1]),
        _voxels_of(zones[2]),
        job.samples // BLOCK_VOXELS,
    )
    for x in range(xs[0], xs[1]):
        for y in range(ys[0], ys[1]):
            for z in range(zs[0], zs[1]):
                low_x, low_y = BLOCK_VOXELS * job.blocks[block, 1] + x, BLOCK_VOXELS * job.blocks[block, 2] + y
                low = low_x << level, low_y << level, BLOCK_VOXELS * job.blocks[block, 3] + z << level
                if low[0] >= job.extent[0] or low[1] >= job.extent[1] or low[2] >= job.extent[2]:
                    continue
                seen = 0
                for sample in range(27):
                    work.digits[sample] = 2
                    if present >> sample & 1:
                        at = per_voxel * (2 * x + sample // 9) // 2
                        at = at * job.samples + per_voxel * (2 * y + sample // 3 % 3) // 2
                        at = at * job.samples + per_voxel * (2 * z + sample % 3) // 2
                        work.digits[sample] = job.is_inside[block, at]
                        seen |= 1 << work.digits[sample]
                if seen == 3:
                    _march_cell(job, sides, work, block, low)


@inline
def _name(low: _Triple, level: int, edge: int) -> int:
    x, y, z = edge // 25 << level >> 1, edge // 5 % 5 << level >> 1, edge % 5 << level >> 1
    return (2 * low[0] + x << 2 * NAME_BITS) + (2 * low[1] + y << NAME_BITS) + 2 * low[2] + z


@inline
def _add(work: _Work, first: int, second: int, third: int) -> None:
    if work.counts[0] < len(work.triangles):
        triangle = work.triangles[work.counts[0]]
        triangle[0], triangle[1], triangle[2] = first, second, third
    work.counts[0] += 1


@inline
def _march_cell(job: _Job, sides: Sides, work: _Work, block: int, low: _Triple) -> None:
    level, cut_count = job.blocks[block, 0], 0
    for side in range(6):
        case, axis = 0, side // 2
        for sample in sides.samples[side]:
            case = 3 * case + work.digits[sample]
        is_wall = axis != 1 and low[axis] + (side % 2 << level) == side % 2 * job.extent[axis]
        for cut in range(0, sides.cuts.shape[1], 2):
            if sides.cuts[case, cut] == NO_EDGE:
                break
            start, end = sides.edges[side, sides.cuts[case, cut]], sides.edges[side, sides.cuts[case, cut + 1]]
            work.following[start], work.starts[cut_count], cut_count = end, start, cut_count + 1
            if is_wall:
                _add(work, _name(low, level, start), _name(low, level, end), BORDER)
    for edge in work.starts[:cut_count]:
        count = 0
        while work.following[edge] != NO_EDGE:
            work.loop[count], edge = edge, work.following[edge]
            work.following[work.loop[count]] = NO_EDGE
            count += 1
        # A loop of two lies along an edge of the cell, and its neighbours meet there without it.
        if count > 2:
            _fill(sides, work, job.first_block + block, low, level, count)


@inline
def _fill(sides: Sides, work: _Work, block: int, low: _Triple, level: int, count: int) -> None:
    """With no diagonal in a side of the cell, where its neighbour might draw the same one."""
    loop = work.loop
    for turn in range(count):
        shared = 0
        for step in range(2, count - 1):
            shared |= sides.sides_of_edges[loop[turn]] & sides.sides_of_edges[loop[(turn + step) % count]]
        if not shared:
            for step in range(turn + 1, turn + count - 1):
                second, third = _name(low, level, loop[step % count]), _name(low, level, loop[(step + 1) % count])
                _add(work, _name(low, level, loop[turn]), second, third)
            return
    work.counts[2] += 1
    hub = BORDER - (block << _HUB_BITS) - work.counts[2]
    for step in range(count):
        _add(work, hub, _name(low, level, loop[step]), _name(low, level, loop[(step + 1) % count]))
