"""Packs the charts' boxes in rows. It is loose, but quick for any number of charts, and never fails."""

import numpy as np

from polykiln.compiler.unwrap.outlines import Outlines, Placement, boxes
from polykiln.compiler.unwrap.plane import C128_1D

BISECTIONS = 16


def pack_shelves(outlines: Outlines, gutter: float) -> tuple[float, Placement]:
    """The scale reached, and the placement. The gutter must leave room for as many points as there are charts."""
    lows, sizes = boxes(outlines.starts, outlines.tails, outlines.uprights)
    order = np.argsort(-sizes.imag, kind="stable")
    margin = gutter * (1 + 1j)
    too_large = min((1 - gutter) / sizes.real.max(), np.sum(sizes.real * sizes.imag) ** -0.5)
    scale = too_large
    while (corners := _shelve(sizes[order] * scale + margin)) is None:
        too_large, scale = scale, scale / 2
    for _ in range(BISECTIONS):
        middle = (scale + too_large) / 2
        if (found := _shelve(sizes[order] * middle + margin)) is None:
            too_large = middle
        else:
            scale, corners = middle, found
    shifts = np.empty_like(corners)
    shifts[order] = corners
    return float(scale), Placement(outlines.uprights * scale, shifts + margin / 2 - lows * scale)


def _shelve(sizes: C128_1D) -> C128_1D | None:
    """The corners of boxes that come tallest first, or None if they overflow the unit square."""
    lefts = np.concatenate([[0.0], np.cumsum(sizes.real)])
    corners = np.empty_like(sizes)
    first, floor = 0, 0.0
    while first < len(sizes):
        stop = int(np.searchsorted(lefts, lefts[first] + 1, side="right")) - 1
        if stop == first or floor + sizes[first].imag > 1:
            return None
        corners[first:stop] = lefts[first:stop] - lefts[first] + 1j * floor
        first, floor = stop, floor + sizes[first].imag
    return corners
