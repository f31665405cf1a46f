"""Numbers as files hold them, turned into what a `Scene` holds."""

import math
from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import F32_2D, F64_1D, Array
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.color import srgb_to_linear

# Beyond this many diagonals from zero, float32 rounds by over 2e-6 of the model, which shows in a dense scan's normals.
FAR_DIAGONALS = 32.0
ROWS_PER_TASK = 65_536


def stack_columns(columns: Sequence[Array], offsets: Sequence[float] = ()) -> F32_2D:
    """Columns of any type and stride, less their offsets, as float32 rows."""
    rows = np.empty((len(columns[0]), len(columns)), np.float32)

    def copy(span: tuple[int, int]) -> None:
        part = slice(*span)
        with np.errstate(all="ignore"):  # what overflows is dropped later, like any other infinite vertex
            for axis, column in enumerate(columns):
                rows[part, axis] = column[part] - offsets[axis] if any(offsets) else column[part]

    parallel_map(copy, ranges(len(rows), ROWS_PER_TASK))
    return rows


def positions_and_origin(columns: Sequence[Array]) -> tuple[F32_2D, F64_1D]:
    """Float32 positions, measured from a round origin if they would otherwise lose precision."""
    origin = np.zeros(3)
    if len(columns[0]) and any(column.dtype.itemsize > 4 or column.dtype.kind != "f" for column in columns):
        low, high = np.array([_finite_range(column) for column in columns]).T
        diagonal = math.hypot(*(high - low))
        is_far = 0 < diagonal * FAR_DIAGONALS < np.abs([low, high]).max()
        if is_far and any((column.astype(np.float32) != column).any() for column in columns):
            digits = -math.floor(math.log10(diagonal))
            origin = np.array([round(float(middle), digits) + 0.0 for middle in low / 2 + high / 2])
    return stack_columns(columns, list(origin)), origin


def _finite_range(column: Array) -> tuple[float, float]:
    low, high = float(column.min()), float(column.max())
    if math.isfinite(low) and math.isfinite(high):
        return low, high
    finite = column[np.isfinite(column)]
    return _finite_range(finite) if len(finite) else (0.0, 0.0)


def linear_colors(channels: Sequence[Array], white: float) -> F32_2D:
    """sRGB channels from 0 to `white`, and perhaps alpha, as linear RGB or RGBA."""
    # Scanners write an alpha of 0 as readily as one of 255 for "opaque".
    if len(channels) == 4 and (channels[3].min(initial=white) >= white or channels[3].max(initial=0) <= 0):
        channels = channels[:3]
    colors = np.empty((len(channels[0]), len(channels)), np.float32)
    of_bytes = srgb_to_linear(np.arange(256, dtype=np.float32) / 255)

    def convert(span: tuple[int, int]) -> None:
        part = slice(*span)
        for index, channel in enumerate(channels):
            if index < 3 and channel.dtype == np.uint8 and white == 255:
                colors[part, index] = of_bytes.take(channel[part])
                continue
            with np.errstate(all="ignore"):
                share = np.nan_to_num(channel[part].astype(np.float32) / white, nan=1.0).clip(0, 1)
            colors[part, index] = srgb_to_linear(share) if index < 3 else share

    parallel_map(convert, ranges(len(colors), ROWS_PER_TASK))
    return colors


def white_of(channels: Sequence[Array]) -> float:
    """For colours whose type does not tell: whether they run to 1, 255 or 65,535."""
    brightest = max(float(np.fmax.reduce(channel, initial=0)) for channel in channels)
    return 1.0 if brightest < 2 else 255.0 if brightest < 256 else 65_535.0


def flip_v(uvs: F32_2D) -> F32_2D:
    """Between v running up the image, as in OBJ and PLY, and down, as in a `Scene`."""
    flipped = uvs.copy()
    np.subtract(1, uvs[:, 1], out=flipped[:, 1])
    return flipped
