"""Bytes as a page. Whatever they are, no index that comes back is out of range, and every number is finite."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_2D, I32_1D, I64_2D, U8_1D, U8_2D, U16_1D, U16_2D
from polykiln.core.clusters import CLUSTER_TRIANGLES, MOST_PAGE_CLUSTERS, MOST_PAGE_VERTICES, NO_PAGE, Page
from polykiln.core.errors import PolykilnError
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
from polykiln.formats.stream.layout import ATTRIBUTES, DIRECTION_STEPS, PAGE_HEAD, UV_STEP, inflated
from polykiln.formats.stream.numbers import MOST_BYTES, take_number, unfolded

_BAD = -1
_MOST_NUMBERS_TO_A_VERTEX, _MOST_NUMBERS_TO_A_TRIANGLE = 15, 4
_LARGEST_FLOAT = float(np.finfo(np.float32).max)


class _Arrays(NamedTuple):
    """An attribute that the page lacks has no rows."""

    positions: F32_2D
    normals: F32_2D
    ancestors: U16_1D
    triangles: U16_2D
    sizes: I32_1D
    materials: I32_1D
    uvs: F32_2D
    colors: U8_2D
    tangents: F32_2D


def decode_page(encoded: bytes, cluster_sources: I32_1D | None = None, material_count: int = 1 << 31) -> Page:
    if len(encoded) < PAGE_HEAD.size:
        raise PolykilnError("it is cut short")
    count, triangles, clusters, exponent, present = PAGE_HEAD.unpack_from(encoded)
    fits = 0 < clusters <= MOST_PAGE_CLUSTERS and clusters <= triangles <= clusters * CLUSTER_TRIANGLES
    if not (fits and 0 < count <= MOST_PAGE_VERTICES) or present >> len(ATTRIBUTES):
        raise PolykilnError("its counts are out of range")
    numbers = _MOST_NUMBERS_TO_A_VERTEX * count + _MOST_NUMBERS_TO_A_TRIANGLE * triangles + 2 * clusters + 1
    data = np.frombuffer(inflated(encoded[PAGE_HEAD.size :], MOST_BYTES * numbers), np.uint8)
    arrays = _Arrays(
        np.empty((count, 3), np.float32),
        np.empty((count, 3), np.float32),
        np.empty(count, np.uint16),
        np.empty((triangles, 3), np.uint16),
        np.empty(clusters, np.int32),
        np.empty(clusters, np.int32),
        np.empty((count * (present & 1), 2), np.float32),
        np.empty((count * (present >> 1 & 1), 4), np.uint8),
        np.empty((count * (present >> 2), 4), np.float32),
    )
    scratch = np.empty((count, 4), np.int64)
    if _decode(data, 2.0**exponent, material_count, new_front(count, triangles), scratch, arrays) != len(data):
        raise PolykilnError("it holds an index or a value that is out of range")
    sources = np.full(clusters, NO_PAGE, np.int32) if cluster_sources is None else cluster_sources
    uvs, colors, tangents = (each if len(each) else None for each in (arrays.uvs, arrays.colors, arrays.tangents))
    return Page(*arrays[:6], sources, uvs, colors, tangents)


@inline
def _take_clusters(data: U8_1D, material_count: int, page: _Arrays) -> int:
    at = total = 0
    for cluster in range(len(page.sizes)):
        size, at = take_number(data, at)
        material, at = take_number(data, at)
        if not 0 < size <= CLUSTER_TRIANGLES or material >= material_count:
            return _BAD
        page.sizes[cluster], page.materials[cluster] = size, material
        total += size
    return at if total == len(page.triangles) else _BAD


@inline
def _take_triangles(data: U8_1D, at: int, front: Front, triangles: U16_2D) -> int:
    size, at = take_number(data, at)
    nibble, stop, at = 2 * at, 2 * (at + size), at + size
    row = depth = upcoming = 0
    while row < len(triangles):
        if nibble >= stop or at > len(data):
            return _BAD
        move = data[nibble >> 1] >> 4 * (nibble & 1) & 15
        nibble += 1
        first = second = third = NONE
        if move == START:
            depth = 0
            for _ in range(3):
                behind, at = take_number(data, at)
                first, second, third = second, third, upcoming - behind
                upcoming += behind == 0
        else:
            depth = without_closed_gates(front, depth) - 1
            if depth < 0:
                return _BAD
            first, second = front.gates[depth, 0], front.gates[depth, 1]
            if move == SKIP:
                continue
            if move == NEW and upcoming < len(front.guides):
                guide(front, upcoming, first, second, front.gates[depth, 2])
                third, upcoming = upcoming, upcoming + 1
            elif move == AFTER:
                third = front.afters[second]
            elif move == BEFORE:
                third = front.befores[first]
            elif move == OLD:
                behind, at = take_number(data, at)
                third = upcoming - behind if behind > 0 else NONE
        if min(first, second, third) < 0 or upcoming > len(front.guides):
            return _BAD
        triangles[row, 0], triangles[row, 1], triangles[row, 2] = first, second, third
        depth = lay(front, depth, first, second, third)
        row += 1
    return at


@inline
def _take_ancestors(data: U8_1D, at: int, ranks: I32_1D, page: _Arrays) -> int:
    ancestors, triangles = page.ancestors, page.triangles
    for vertex in range(len(ancestors)):
        name, at = take_number(data, at)
        ancestor = vertex + unfolded(max(name - MOST_RANK, 0))
        if not 0 <= ancestor < len(ancestors):
            return _BAD
        ancestors[vertex], ranks[vertex] = ancestor, name if name <= MOST_RANK else 0
    for triangle in range(len(triangles)):
        for corner in range(3):
            vertex = triangles[triangle, corner]
            ranks[vertex] -= 1
            following = triangles[triangle, 0 if corner == 2 else corner + 1]
            ancestors[vertex] = following if ranks[vertex] == 0 else ancestors[vertex]
    for vertex in range(len(ancestors)):
        if ranks[vertex] > 0:
            return _BAD
    return at


@inline
def _take_values(data: U8_1D, at: int, front: Front, values: I64_2D, channels: int, is_linear: bool, most: int) -> int:
    """Like a bad number, a value beyond `most` leaves no next place in `data`."""
    for channel in range(channels):
        for vertex in range(len(values)):
            residual, at = take_number(data, at)
            value = predicted(values, front.guides, vertex, channel, is_linear) + unfolded(residual)
            if abs(value) > most:
                return len(data) + 1
            values[vertex, channel] = value
    return at


@inline
def _set_directions(values: I64_2D, directions: F32_2D) -> None:
    for vertex in range(len(directions)):
        x, y = values[vertex, 0], values[vertex, 1]
        z = DIRECTION_STEPS - abs(x) - abs(y)
        beyond = max(-z, 0)
        x, y = x + (beyond if x < 0 else -beyond), y + (beyond if y < 0 else -beyond)
        scale = 1 / np.sqrt(np.float64(x * x + y * y + z * z))
        directions[vertex, 0], directions[vertex, 1], directions[vertex, 2] = x * scale, y * scale, z * scale


@inline
def _set_multiples(values: I64_2D, step: float, rows: F32_2D) -> None:
    for vertex in range(len(rows)):
        for channel in range(rows.shape[1]):
            rows[vertex, channel] = values[vertex, channel] * step


@kernel
def _decode(data: U8_1D, step: float, material_count: int, front: Front, values: I64_2D, page: _Arrays) -> int:
    """How many bytes it took, which is all of them only if all is well."""
    at = _take_clusters(data, material_count, page)
    if at != _BAD:
        at = _take_triangles(data, at, front, page.triangles)
    if at != _BAD:
        at = _take_ancestors(data, at, front.afters, page)
    if at == _BAD:
        return _BAD
    at = _take_values(data, at, front, values, 3, True, int(min(VALUE_LIMIT - 1, _LARGEST_FLOAT / step)))
    _set_multiples(values, step, page.positions)
    at = _take_values(data, at, front, values, 2, False, DIRECTION_STEPS)
    _set_directions(values, page.normals)
    if len(page.uvs):
        at = _take_values(data, at, front, values, 2, True, VALUE_LIMIT - 1)
        _set_multiples(values, UV_STEP, page.uvs)
    if len(page.colors):
        at = _take_values(data, at, front, values, 4, False, 255)
        for vertex in range(len(values)):
            for channel in range(4):
                page.colors[vertex, channel] = max(values[vertex, channel], 0)
    if len(page.tangents):
        at = _take_values(data, at, front, values, 3, False, DIRECTION_STEPS)
        _set_directions(values, page.tangents)
        for vertex in range(len(values)):
            page.tangents[vertex, 3] = -1.0 if values[vertex, 2] else 1.0
    return at
