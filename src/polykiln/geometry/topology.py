"""Who meets whom in a triangle mesh. Corner `3 * face + k` also names the half-edge from corner k to k + 1."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import I32_1D, I32_2D, I64_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.grouping import group_by_key, number_firsts, take_rows
from polykiln.geometry.sorting import sort_prefix
from polykiln.geometry.union_find import lowest_connected

BORDER = -1
NON_MANIFOLD = -2


class VertexCorners(NamedTuple):
    """`corners[starts[vertex] : starts[vertex + 1]]` lie at `vertex`, in rising order."""

    starts: I32_1D
    corners: I32_1D

    def spans(self) -> list[tuple[int, int, int]]:
        """Ranges of vertices for the thread pool, each with the most corners that one of its vertices has."""
        spans = ranges(len(self.starts) - 1, 16_384)
        return [(start, stop, int(np.diff(self.starts[start : stop + 1]).max())) for start, stop in spans]


def corners_by_vertex(faces: I32_2D, vertex_count: int) -> VertexCorners:
    return VertexCorners(*group_by_key(faces.reshape(-1), vertex_count))


def twin_edges(faces: I32_2D, vertex_count: int, around: VertexCorners | None = None) -> I32_1D:
    """For each half-edge, the other face's on the same edge (in either direction), `BORDER` or `NON_MANIFOLD`.

    An edge from a vertex to itself is a border. Pass `around` if it is at hand.
    """
    around = around or corners_by_vertex(faces, vertex_count)
    twins = np.empty(faces.size, np.int32)

    def pair(span: tuple[int, int, int]) -> None:
        start, stop, valence = span
        _pair_edges(start, stop, faces.reshape(-1), around, np.empty(2 * valence + 1, np.int64), twins)

    parallel_map(pair, around.spans())
    return twins


def face_components(faces: I32_2D, vertex_count: int) -> tuple[I32_1D, int]:
    """A label for each face, shared by faces that are joined through vertices, and the number of labels."""
    parents = lowest_connected(faces, vertex_count)
    used = np.zeros(len(number_firsts(parents)), np.bool_)
    labels = take_rows(parents, faces[:, 0])
    used[labels] = True
    if not used.all():
        take_rows(np.cumsum(used, dtype=np.int32) - 1, labels, out=labels)
    return labels, int(used.sum())


def turned(corners: Array, steps: int = 1) -> Array:
    """So many corners further round the same face."""
    moved: Array = corners - corners % 3 + (corners + steps) % 3
    return moved


@inline
def next_corner(corner: int) -> int:
    return corner + 1 - 3 * bool(np.uint32(corner) % np.uint32(3) == 2)


@inline
def previous_corner(corner: int) -> int:
    return corner - 1 + 3 * bool(np.uint32(corner) % np.uint32(3) == 0)


@kernel
def _pair_edges(start: int, stop: int, vertices: I32_1D, around: VertexCorners, keys: I64_1D, twins: I32_1D) -> None:
    """Each edge is handled at its lower vertex."""
    for vertex in range(start, stop):
        count = 0
        for slot in range(around.starts[vertex], around.starts[vertex + 1]):
            leaving = around.corners[np.uint32(slot)]
            arriving = previous_corner(leaving)
            ahead, behind = vertices[np.uint32(next_corner(leaving))], vertices[np.uint32(arriving)]
            if ahead == vertex:
                twins[leaving] = BORDER
            keys[np.uint64(count)] = ahead << 32 | leaving
            count += ahead > vertex
            keys[np.uint64(count)] = behind << 32 | arriving
            count += behind > vertex
        sort_prefix(keys, count)
        run = 0
        while run < count:
            end = run + 1
            while end < count and keys[end] >> 32 == keys[run] >> 32:
                end += 1
            if end - run == 2:
                first, second = np.uint32(keys[run]), np.uint32(keys[run + 1])
                twins[first], twins[second] = second, first
            else:
                for member in range(run, end):
                    twins[np.uint32(keys[member])] = BORDER if end - run == 1 else NON_MANIFOLD
            run = end
