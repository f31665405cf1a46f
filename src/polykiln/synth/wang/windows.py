"""Squares of a source, which wrap round its borders."""

import numpy as np

from polykiln.core.arrays import F32_3D, U16_3D, Array
from polykiln.core.kernels import kernel

Place = tuple[int, int]  # a row and a column


def window(values: Array, place: Place, side: int) -> Array:
    """It may be a view."""
    for axis, start in enumerate(place):
        if 0 <= start <= values.shape[axis] - side:
            values = values[:, start : start + side] if axis else values[start : start + side]
        else:
            values = values.take(np.arange(start, start + side), axis, mode="wrap")
    return values


def shrunk(texels: U16_3D, cell: int) -> F32_3D:
    """The mean of each cell of so many texels a side. Any that are left over are dropped."""
    sums = np.zeros((texels.shape[0] // cell, texels.shape[1] // cell, texels.shape[2]), np.float32)
    _add_up(texels, cell, sums)
    return np.asarray(sums * np.float32(1 / cell**2))


@kernel
def _add_up(texels: U16_3D, cell: int, sums: F32_3D) -> None:
    for row in range(len(sums) * cell):
        line, into = texels[row], sums[row // cell]
        for column in range(len(into)):
            for channel in range(into.shape[1]):
                total = 0
                for at in range(column * cell, (column + 1) * cell):
                    total += line[at, channel]
                into[column, channel] += total
