"""Small layers and maps for the tests of the ground's texture."""

import functools

import numpy as np
from scipy.ndimage import gaussian_filter

from polykiln.core.material import Image
from polykiln.core.terrain import GroundLayer, Rule


def plain(color, **fields):
    return GroundLayer(fields.pop("name", "plain"), _flat(color), **fields)


@functools.cache
def _flat(color):
    return Image("flat", pixels=np.full((1, 1, 3), color, np.uint8))


def lumpy(**fields):
    """Its colour is its height."""
    return GroundLayer("lumpy", _LUMPS, _LUMPS, **{"size": 2.0, "relief": 0.1} | fields)


def hills(side=300):
    rows, columns = np.indices((side, side))
    return (500 + 25 * np.sin(rows / 17) * np.cos(columns / 13)).astype(np.float32)


_NOISE = gaussian_filter(np.random.default_rng(0).normal(size=(128, 128)), 1.5, mode="wrap")
_LUMPS = Image("lumps", pixels=(128 + 30 * _NOISE / _NOISE.std()).clip(0, 255).astype(np.uint8)[:, :, None])
MIXED = lumpy(), plain((60, 140, 40), rule=Rule(slopes_deg=(0, 25), cover=0.6, patch_size=30))
