"""A page as bytes."""

import math
import zlib
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, I32_1D, I32_2D, I64_1D, I64_2D, U8_1D, Array
from polykiln.core.clusters import CLUSTER_TRIANGLES, MOST_PAGE_CLUSTERS, MOST_PAGE_VERTICES, Page
from polykiln.core.kernels import inline, kernel
from polykiln.formats.stream.front import (
    AFTER,
    BEFORE,
    MOST_RANK,
    NEW,
    NONE,
    OLD,
    SKIP,
    START,
    VALUE_LIMIT,
    Front,
    guide,
    lay,
    new_front,
    predicted,
    without_closed_gates,
)
from polykiln.formats.stream.layout import ATTRIBUTES, DIRECTION_STEPS, PAGE_HEAD, UV_STEP, deflated
from polykiln.formats.stream.numbers import folded, number_bytes


class _Walk(NamedTuple):
    numbers: I32_1D  # each vertex's new one
    order: I32_1D  # and the reverse
    triangles: I32_2D  # as they are laid, in new numbers
    moves: U8_1D
    references: I64_1D
    counts: I64_1D  # of the vertices numbered, the moves and the references
    first_corners: I32_1D  # lists of the cluster's corners at each vertex
    next_corners: I32_1D
    is_laid: BOOL_1D


_VERTICES, _MOVES, _REFERENCES = range(3)


def encode_page(page: Page, step: float) -> bytes:
    """Without its `cluster_sources`. Its positions are multiples of `step`, and come back exactly."""
    _check(page, step)
    count, triangle_count = len(page.positions), len(page.triangles)
    front = new_front(count, triangle_count)
    walk = _Walk(
        np.full(count, NONE, np.int32),
        np.empty(count, np.int32),
        np.empty((triangle_count, 3), np.int32),
        np.zeros(4 * triangle_count + 1, np.uint8),
        np.empty(3 * triangle_count, np.int64),
        np.zeros(3, np.int64),
        np.full(count, NONE, np.int32),
        np.empty(3 * triangle_count, np.int32),
        np.zeros(triangle_count, np.bool_),
    )
    _walk(page.triangles.astype(np.int32, "C"), page.cluster_sizes.astype(np.int32), front, walk)
    moves = walk.moves[: (walk.counts[_MOVES] + 1) // 2 * 2]
    ancestry = np.empty(count, np.int64)
    _name_ancestors(walk.triangles, walk.numbers[page.ancestors[walk.order]], np.zeros(count, np.int32), ancestry)
    clusters = np.column_stack([page.cluster_sizes, page.cluster_materials])
    sections = [
        np.concatenate([number_bytes(np.append(clusters, len(moves) // 2)), moves[::2] | moves[1::2] << 4]),
        number_bytes(walk.references[: walk.counts[_REFERENCES]]),
        number_bytes(ancestry),
    ]
    for values, is_linear in _on_grids(page, step):
        residuals = np.empty(values.shape[::-1], np.int64)
        _subtract_guesses(values[walk.order].astype(np.int64, "C"), front.guides, is_linear, residuals)
        sections.append(number_bytes(residuals))
    present = sum(1 << bit for bit, name in enumerate(ATTRIBUTES) if getattr(page, name) is not None)
    head = PAGE_HEAD.pack(count, triangle_count, len(clusters), round(math.log2(step)), present)
    return head + deflated(sections, zlib.Z_RLE)


def _check(page: Page, step: float) -> None:
    count, sizes, steps = len(page.positions), page.cluster_sizes, page.positions.astype(np.float64) / step
    if not (0 < len(sizes) <= MOST_PAGE_CLUSTERS and count <= MOST_PAGE_VERTICES):
        raise ValueError(f"a page cannot have {len(sizes)} clusters and {count} vertices")
    if sizes.min() < 1 or sizes.max() > CLUSTER_TRIANGLES or sizes.sum() != len(page.triangles):
        raise ValueError("a page's clusters do not fit its triangles")
    if max(page.triangles.max(), page.ancestors.max()) >= count or page.cluster_materials.min() < 0:
        raise ValueError("a page has an index that is out of range")
    if math.frexp(step)[0] != 0.5 or (steps != np.rint(steps)).any() or np.abs(steps).max() >= VALUE_LIMIT:
        raise ValueError("a page's positions are not on the grid")


def _on_grids(page: Page, step: float) -> list[tuple[Array, bool]]:
    """Each attribute as whole numbers, and whether it runs on straight across an edge."""
    grids = [(page.positions.astype(np.float64) / step, True), (_on_octahedron(page.normals), False)]
    if page.uvs is not None:
        steps = np.nan_to_num(page.uvs).astype(np.float64) / UV_STEP
        grids.append((np.rint(steps).clip(1 - VALUE_LIMIT, VALUE_LIMIT - 1), True))
    if page.colors is not None:
        grids.append((page.colors, False))
    if page.tangents is not None:
        grids.append((np.column_stack([_on_octahedron(page.tangents[:, :3]), page.tangents[:, 3] < 0]), False))
    return grids


def _on_octahedron(directions: Array) -> Array:
    x, y, z = np.nan_to_num(directions).astype(np.float64).T
    total = np.maximum(np.abs(x) + np.abs(y) + np.abs(z), 1e-300)
    x, y = x / total, y / total
    unfolded = [np.where(z < 0, np.where(own < 0, -1, 1) * (1 - np.abs(other)), own) for own, other in ((x, y), (y, x))]
    steps: Array = np.rint(np.column_stack(unfolded) * DIRECTION_STEPS)
    return steps


@inline
def _move(walk: _Walk, move: int) -> None:
    walk.moves[walk.counts[_MOVES]] = move
    walk.counts[_MOVES] += 1


@inline
def _number(walk: _Walk, vertex: int) -> int:
    if walk.numbers[vertex] == NONE:
        walk.numbers[vertex], walk.order[walk.counts[_VERTICES]] = walk.counts[_VERTICES], vertex
        walk.counts[_VERTICES] += 1
    number: int = walk.numbers[vertex]
    return number


@inline
def _refer(walk: _Walk, vertex: int) -> int:
    """By how far it lies behind the next new vertex."""
    upcoming = walk.counts[_VERTICES]
    number = _number(walk, vertex)
    walk.references[walk.counts[_REFERENCES]] = upcoming - number
    walk.counts[_REFERENCES] += 1
    return number


@inline
def _corner_on(triangles: I32_2D, walk: _Walk, start: int, end: int) -> int:
    """Where that edge starts, in a triangle of this cluster that is yet to be laid."""
    corner: int = walk.first_corners[start]
    while corner != NONE and (walk.is_laid[corner // 3] or triangles[corner // 3, (corner + 1) % 3] != end):
        corner = walk.next_corners[corner]
    return corner


@inline
def _best_start(triangles: I32_2D, walk: _Walk, first: int, stop: int) -> int:
    """A triangle with known vertices, since new ones would have nothing to be predicted from."""
    best, most = first, -1
    for triangle in range(first, stop):
        known = 0
        for corner in range(3):
            known += walk.numbers[triangles[triangle, corner]] != NONE
        if known > most and not walk.is_laid[triangle]:
            best, most = triangle, known
    return best


@inline
def _advance(front: Front, walk: _Walk, gate: int, vertex: int) -> int:
    start, end, known = front.gates[gate, 0], front.gates[gate, 1], walk.numbers[vertex]
    if known == NONE:
        _move(walk, NEW)
        guide(front, _number(walk, vertex), start, end, front.gates[gate, 2])
    elif known == front.afters[end]:
        _move(walk, AFTER)
    elif known == front.befores[start]:
        _move(walk, BEFORE)
    else:
        _move(walk, OLD)
        _refer(walk, vertex)
    return _number(walk, vertex)


@kernel
def _walk(triangles: I32_2D, sizes: I32_1D, front: Front, walk: _Walk) -> None:
    stop = 0
    for cluster in range(len(sizes)):
        first, stop, depth = stop, stop + sizes[cluster], 0
        for corner in range(3 * first, 3 * stop):
            vertex = triangles[corner // 3, corner % 3]
            walk.next_corners[corner], walk.first_corners[vertex] = walk.first_corners[vertex], corner
        for row in range(first, stop):
            corner, moves_before = NONE, walk.counts[_MOVES]
            depth = without_closed_gates(front, depth)
            while depth > 0 and corner == NONE:
                depth -= 1
                corner = _corner_on(
                    triangles, walk, walk.order[front.gates[depth, 0]], walk.order[front.gates[depth, 1]]
                )
                if corner == NONE:
                    _move(walk, SKIP)
                    depth = without_closed_gates(front, depth)
            laid = walk.triangles[row]
            if corner == NONE:
                walk.counts[_MOVES], corner = moves_before, 3 * _best_start(triangles, walk, first, stop)
                _move(walk, START)
                for each in range(3):
                    laid[each] = _refer(walk, triangles[corner // 3, each])
            else:
                laid[0], laid[1] = front.gates[depth, 0], front.gates[depth, 1]
                laid[2] = _advance(front, walk, depth, triangles[corner // 3, (corner + 2) % 3])
            walk.is_laid[corner // 3] = True
            depth = lay(front, depth, laid[0], laid[1], laid[2])
    walk.moves[walk.counts[_MOVES]] = 0
    for vertex in range(len(walk.numbers)):
        _number(walk, vertex)


@kernel
def _name_ancestors(triangles: I32_2D, ancestors: I32_1D, ranks: I32_1D, names: I64_1D) -> None:
    for vertex in range(len(ancestors)):
        names[vertex] = 0 if ancestors[vertex] == vertex else MOST_RANK + folded(ancestors[vertex] - vertex)
    for triangle in range(len(triangles)):
        for corner in range(3):
            vertex = triangles[triangle, corner]
            ranks[vertex] += 1
            if (
                names[vertex] > MOST_RANK >= ranks[vertex]
                and ancestors[vertex] == triangles[triangle, (corner + 1) % 3]
            ):
                names[vertex] = ranks[vertex]


@kernel
def _subtract_guesses(values: I64_2D, guides: I32_2D, is_linear: bool, residuals: I64_2D) -> None:
    for channel in range(values.shape[1]):
        for vertex in range(len(values)):
            guess = predicted(values, guides, vertex, channel, is_linear)
            residuals[channel, vertex] = folded(values[vertex, channel] - guess)
