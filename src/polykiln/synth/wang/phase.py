"""Which places in a regular pattern are in step with one another."""

import numpy as np
from scipy import fft, ndimage

from polykiln.core.arrays import F32_3D, Array
from polykiln.synth.wang.zones import TILE_STARTS, Kind

# Edges one way that are less alike than this, even at the best places, follow no pattern.
_LEAST_LIKENESS = 0.3
_SHARE_OF_BEST = 0.55


def places_in_step(guide: F32_3D, corner: F32_3D, kind: Kind, fits: Array) -> Array:
    """Where a patch of that kind may start, given the first corner's. A tile is a whole number of periods.

    Upright and level edges must each agree, or the beds of brickwork would outvote its joints.
    """
    cells, shape = len(corner), guide.shape[:2]
    # The pattern at this kind's place in a tile.
    pattern = np.roll(corner, [cells // 2 * (start == 0) for start in TILE_STARTS[kind][0]], (0, 1))
    allowed = fits
    for axis in (0, 1):
        edges, wanted = (np.roll(each, 1, axis) - np.roll(each, -1, axis) for each in (guide, pattern))
        spectra = fft.rfft2(edges, axes=(0, 1)) * fft.rfft2(wanted, shape, axes=(0, 1)).conj()
        likeness = fft.irfft2(spectra.sum(axis=2), shape) / max(float((wanted**2).sum()), 1e-9)
        peaks = np.sort(likeness[allowed & (likeness >= ndimage.maximum_filter(likeness, 3, mode="wrap"))])
        # The very best is the corner's own place.
        if len(peaks) > 1 and peaks[-2] > _LEAST_LIKENESS:
            allowed = allowed & ndimage.maximum_filter(likeness > _SHARE_OF_BEST * peaks[-2], 3, mode="wrap")
    return allowed
