"""Compact runs of nearly equal size, by halving along the principal axis again and again."""

import numpy as np

from polykiln.core.arrays import F32_2D, I32_1D, I32_2D, I64_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.geometry.vectors import Vector, add, add_scaled, dot, load, load_face, normalize, scale, store, subtract

# This many points tell a run's axis well enough.
_AXIS_SAMPLES = 64
_POWER_STEPS = 4
# A key is a place along the axis above an item's number, so no two are equal.
_ITEM_BITS, _PLACE_STEPS = 31, float(1 << 30)
_MOST_DEPTH = 64


def split_triangles(positions: F32_2D, triangles: I32_2D, kinds: Array, most: int) -> tuple[I32_1D, I32_1D]:
    """As `split_points`, by the triangles' centres. Only the first three columns of `positions` count."""
    centres = np.empty((len(triangles), 3), np.float32)
    _find_centres(positions, triangles, centres)
    return split_points(centres, most, kinds)


def split_points(points: F32_2D, most: int, kinds: Array | None = None) -> tuple[I32_1D, I32_1D]:
    """An order of the points, and the sizes of the fewest runs in it that have `most` at most, all of one kind."""
    if kinds is None or kinds.min() == kinds.max():
        keys, stops = np.arange(len(points), dtype=np.int64), np.array([len(points)], np.int64)
    else:
        keys = np.argsort(kinds, kind="stable").astype(np.int64)
        stops = np.append(np.flatnonzero(np.diff(kinds[keys])) + 1, len(keys)).astype(np.int64)
    sizes = np.empty(len(points) // most + len(stops), np.int32)
    count = _split(points, stops, most, keys, np.empty(_MOST_DEPTH, np.int64), sizes)
    return (keys & (1 << _ITEM_BITS) - 1).astype(np.int32), sizes[:count]


@kernel
def _find_centres(positions: F32_2D, triangles: I32_2D, centres: F32_2D) -> None:
    for triangle in range(len(triangles)):
        a, b, c = load_face(positions, triangles, triangle)
        store(centres, triangle, scale(add(add(a, b), c), 1 / 3))


@inline
def _item(key: int) -> np.uint32:
    return np.uint32(key & (1 << _ITEM_BITS) - 1)


@inline
def _principal_axis(points: F32_2D, keys: I64_1D) -> tuple[Vector, Vector]:
    """The middle, and an axis whose length is the inverse of the deviation along it."""
    stride = len(keys) // _AXIS_SAMPLES + 1
    middle, count = (0.0, 0.0, 0.0), 0
    for slot in range(0, len(keys), stride):
        middle, count = add(middle, load(points, _item(keys[slot]))), count + 1
    middle = scale(middle, 1 / count)
    x = y = z = (0.0, 0.0, 0.0)
    for slot in range(0, len(keys), stride):
        offset = subtract(load(points, _item(keys[slot])), middle)
        x, y, z = add_scaled(x, offset, offset[0]), add_scaled(y, offset, offset[1]), add_scaled(z, offset, offset[2])
    axis = x if x[0] >= max(y[1], z[2]) else y if y[1] >= z[2] else z
    for _ in range(_POWER_STEPS):
        axis = normalize((dot(x, axis), dot(y, axis), dot(z, axis)))
    return middle, scale(axis, 1 / np.sqrt((x[0] + y[1] + z[2]) / count + 1e-200))


@inline
def _select(keys: I64_1D, rank: int) -> None:
    """Bring the `rank` least keys to the front. The partition has no branch to mispredict."""
    low, high = 0, len(keys)
    while high - low > 1:
        a, b, c = keys[low + (high - low) // 4], keys[(low + high) // 2], keys[high - 1 - (high - low) // 4]
        pivot, lesser = max(min(a, b), min(max(a, b), c)), low
        pivot += pivot == min(a, b, c)
        for slot in range(low, high):
            key = keys[np.uint64(slot)]
            keys[np.uint64(slot)] = keys[np.uint64(lesser)]
            keys[np.uint64(lesser)] = key
            lesser += key < pivot
        if lesser == rank:
            return
        low, high = (lesser, high) if lesser < rank else (low, lesser)


@kernel
def _split(points: F32_2D, stops: I64_1D, most: int, keys: I64_1D, waiting: I64_1D, sizes: I32_1D) -> int:
    start, count = 0, 0
    for last in stops:
        waiting[0], depth = last, 1
        while depth > 0:
            run = keys[start : waiting[depth - 1]]
            if len(run) <= most:
                sizes[count] = len(run)
                start, count, depth = start + len(run), count + 1, depth - 1
                continue
            middle, axis = _principal_axis(points, run)
            for slot in range(len(run)):
                item = _item(run[slot])
                along = min(max(dot(subtract(load(points, item), middle), axis) / 8, -1.0), 1.0)
                run[slot] = int((along + 1) * _PLACE_STEPS) << _ITEM_BITS | int(item)
            shares = (len(run) + most - 1) // most
            rank = len(run) * (shares // 2) // shares
            _select(run, rank)
            waiting[depth], depth = start + rank, depth + 1
    return count
