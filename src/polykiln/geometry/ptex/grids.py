"""Grids of many sizes in one array: face after face, in rows of rising v."""

from collections.abc import Iterator

import numpy as np

from polykiln.core.arrays import I64_1D, Array

# Faces are worked on in batches of about this many texels, which bounds the temporary arrays.
_BATCH_TEXELS = 1 << 20


def starts_of(log_sizes: Array) -> I64_1D:
    """Each face's first texel, then the number of texels."""
    return np.concatenate([[0], np.cumsum(np.int64(1) << log_sizes.sum(axis=1))])


def batches(log_sizes: Array, kinds: Array | None = None) -> Iterator[tuple[Array, Array]]:
    """Faces of one size and one kind, with the numbers of their texels as (faces, v, u)."""
    starts = starts_of(log_sizes)
    keys = (0 if kinds is None else kinds.astype(np.int64) << 10) + (log_sizes[:, 0] << 5) + log_sizes[:, 1]
    order = np.argsort(keys, kind="stable")
    for alike in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(order) else ():
        width, height = (1 << log_sizes[alike[0]]).tolist()
        steps, count = np.arange(width * height).reshape(height, width), max(_BATCH_TEXELS // (width * height), 1)
        for first in range(0, len(alike), count):
            faces = alike[first : first + count]
            yield faces, starts[faces, None, None] + steps


def take_faces(log_sizes: Array, texels: Array, faces: Array) -> Array:
    old, new = starts_of(log_sizes), starts_of(log_sizes[faces])
    taken: Array = texels[np.repeat(old[faces] - new[:-1], np.diff(new)) + np.arange(new[-1])]
    return taken


def resized(log_sizes: Array, texels: Array, wanted: Array) -> Array:
    """Along each axis, texels are averaged or repeated. Integers are rounded."""
    starts = starts_of(wanted)
    result = np.empty((starts[-1], texels.shape[1]), texels.dtype)
    for faces, numbers in batches(log_sizes, wanted[:, 0] << 5 | wanted[:, 1]):
        grids, (width, height) = texels[numbers], (1 << wanted[faces[0]]).tolist()
        for axis, size in ((1, height), (2, width)):
            while grids.shape[axis] > size:
                even, odd = (grids[(slice(None),) * axis + (slice(first, None, 2),)] for first in (0, 1))
                grids = even * np.float32(0.5) + odd * np.float32(0.5)
            grids = grids.repeat(size // grids.shape[axis], axis=axis)
        places = starts[faces, None, None] + np.arange(width * height).reshape(height, width)
        result[places] = stored_as(grids, texels.dtype)
    return result


def stored_as(values: Array, dtype: np.dtype[np.generic]) -> Array:
    return (np.rint(values) if dtype.kind == "u" and values.dtype.kind == "f" else values).astype(dtype)
