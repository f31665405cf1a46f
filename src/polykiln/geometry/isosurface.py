"""The surface on which a sampled field is zero: marching cubes (Lorensen and Cline 1987), with cases that are derived.

Each side of a cube is cut by its own four corners alone, so neighbouring cubes always agree.
"""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import F32_2D, I32_2D, Array

# Bit `axis` of a corner's number is its coordinate on that axis. An edge is its lower corner and its axis.
_Edge = tuple[int, int]
_MOST_TRIANGLES = 5
# Of an edge: vertices keep this far from the samples, so that no two of them coincide.
_CLEARANCE = 1e-3


def isosurface(field: Array) -> tuple[F32_2D, I32_2D]:
    """Positions, in steps of the array's indices, and faces that look away from the negative samples.

    The surface is manifold, and closed unless a negative sample lies on the array's border.
    Negative samples are joined across the diagonal of a cube's side.
    """
    inside = field < 0
    cases = np.zeros([size - 1 for size in field.shape], np.uint8)
    for corner in range(8):
        window = tuple(slice(step, step + size) for step, size in zip(_coordinates(corner), cases.shape, strict=True))
        cases |= inside[window].view(np.uint8) << corner
    cubes = np.nonzero((cases != 0) & (cases != 255))
    edges = _triangles_by_case()[cases[cubes]]
    cube, slot = np.nonzero(edges[:, :, 0, 0] >= 0)
    corners, axes = np.moveaxis(edges[cube, slot], -1, 0)

    strides = np.array([field.shape[1] * field.shape[2], field.shape[2], 1])
    offsets = np.array([_coordinates(corner) for corner in range(8)]) @ strides
    starts = np.ravel_multi_index(cubes, field.shape)[cube, None] + offsets[corners]
    crossed, faces = np.unique(3 * starts + axes, return_inverse=True)
    start, axis = np.divmod(crossed, 3)
    first, second = field.reshape(-1)[start], field.reshape(-1)[start + strides[axis]]
    positions = np.column_stack(np.unravel_index(start, field.shape)).astype(np.float32)
    positions[np.arange(len(axis)), axis] += np.clip(first / (first - second), _CLEARANCE, 1 - _CLEARANCE)
    return positions, faces.reshape(-1, 3).astype(np.int32)


def _coordinates(corner: int) -> tuple[int, int, int]:
    return corner & 1, corner >> 1 & 1, corner >> 2


@functools.cache
def _triangles_by_case() -> Array:
    """(case, triangle, corner) to an edge, padded with -1. A case has a bit set for each corner that is inside."""
    table = np.full((256, _MOST_TRIANGLES, 3, 2), -1, np.int8)
    for case in range(1, 255):
        triangles = [triangle for loop in _loops(case) for triangle in _fan(loop)]
        table[case, : len(triangles)] = triangles
    return table


def side_cuts(is_inside: Sequence[int]) -> list[tuple[int, int]]:
    """Where the surface meets a side of a cell, whose samples are given anticlockwise as seen from outside the cell.

    A segment cuts off every run of samples that are outside. It is given by the edges on which it starts and ends,
    where edge `n` follows sample `n`.
    """
    after = [*is_inside[1:], is_inside[0]]
    crossed = [edge for edge, ends in enumerate(zip(is_inside, after, strict=True)) if ends[0] != ends[1]]
    return [(edge, crossed[index - 1]) for index, edge in enumerate(crossed) if after[edge]]


def _loops(case: int) -> list[list[_Edge]]:
    """Where the surface meets the cube's sides."""
    following: dict[_Edge, _Edge] = {}
    for axis, level in itertools.product(range(3), range(2)):
        across, up = 1 << (axis + 1) % 3, 1 << (axis + 2) % 3
        ring = [level << axis | corner for corner in (0, across, across | up, up)][:: 1 if level else -1]
        edges = [(a & b, (a ^ b).bit_length() - 1) for a, b in zip(ring, ring[1:] + ring[:1], strict=True)]
        following |= {edges[start]: edges[end] for start, end in side_cuts([case >> corner & 1 for corner in ring])}
    loops = []
    while following:
        loop = [min(following)]
        while (edge := following.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        loops.append(loop)
    return loops


def _fan(loop: list[_Edge]) -> list[tuple[_Edge, _Edge, _Edge]]:
    """With no diagonal in a side of the cube, where the neighbour might draw the same one."""
    turns = (loop[start:] + loop[:start] for start in range(len(loop)))
    hub, *rim = next(turn for turn in turns if not any(_share_a_side(turn[0], edge) for edge in turn[2:-1]))
    return [(hub, a, b) for a, b in itertools.pairwise(rim)]


def _share_a_side(a: _Edge, b: _Edge) -> bool:
    return any(axis not in (a[1], b[1]) and not (a[0] ^ b[0]) >> axis & 1 for axis in range(3))
