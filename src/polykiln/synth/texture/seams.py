"""Whether a map wraps."""

import numpy as np

from polykiln.core.arrays import Array

# Of the lines that cross a border, about so many are measured.
_LINES = 256


def seam_ratio(pixels: Array) -> float:
    """The mean step across the worse border, over the largest between two other rows, or two other columns.

    So up to 1, the border is like any other line.
    """
    stride, ratios = max(len(pixels) // _LINES, 1), []
    for lines in pixels[:, ::stride], pixels[::stride].swapaxes(0, 1):
        steps = np.abs(lines.astype(np.int32) - np.roll(lines, 1, axis=0)).reshape(len(lines), -1).mean(axis=1)
        ratios.append(steps[0] / max(steps[1:].max(), 1.0))  # a step of one level is rounding
    return float(max(ratios))
