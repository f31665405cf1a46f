"""Packs whole charts by their boxes, in rows. It is loose, but quick for any number of charts, and never fails."""

import numpy as np

from polykiln.compiler.unwrap.outlines import Placement, boxes
from polykiln.compiler.unwrap.pieces import Pieces
from polykiln.compiler.unwrap.plane import C128_1D

BISECTIONS = 12


def pack_shelves(pieces: Pieces, gutter: float) -> tuple[float, Placement]:
    """The scale reached, and the placement. The gutter must leave room for as many points as there are charts."""
    outlines = pieces.outlines
    lows, sizes = boxes(outlines.starts, outlines.tails, outlines.uprights)
    charts = np.flatnonzero(pieces.parents < 0)
    charts = charts[np.argsort(-sizes[charts].imag, kind="stable")]
    groups = [charts[pieces.atlases[charts] == atlas] for atlas in range(pieces.atlases.max() + 1)]
    margin = gutter * (1 + 1j)

    def corners_at(scale: float) -> C128_1D | None:
        corners = np.zeros_like(sizes)
        for group in groups:
            if (found := _shelve(sizes[group] * scale + margin)) is None:
                return None
            corners[group] = found
        return corners

    scale = too_large = 1 / float(sizes[charts].real.max())
    while (corners := corners_at(scale)) is None:
        too_large, scale = scale, scale / 2
    for _ in range(BISECTIONS):
        middle = (scale + too_large) / 2
        if (found := corners_at(middle)) is None:
            too_large = middle
        else:
            scale, corners = middle, found
    return scale, Placement(outlines.uprights * scale * (pieces.parents < 0), corners + margin / 2 - lows * scale)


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
