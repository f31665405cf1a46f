"""The weather map: where clouds stand and how tall, and the distances that the marcher takes from it."""

import numpy as np
import PIL.Image
from scipy import ndimage

from polykiln.core.arrays import F32_2D, F32_3D, Array
from polykiln.synth.clouds.settings import CLEAR

_LEAST_SIDE, _MOST_SIDE = 256, 1024
# In standard deviations of the plan: how far past its threshold a cloud has most of its height.
_GROWTH = 1.1
_SHORTEST_SHARE = 0.4
# From this coverage on, the last gaps close into a deck, which is at least so deep when it is whole.
_CLOSING_COVERAGE, _THINNEST_DECK = 0.85, 0.45
# No wall is steeper than this, however sharply it was painted, so that noise has something to carve.
_STEEPEST = 1.2
# In texels. No longer stride is needed, and the margin that makes distances wrap is as wide.
_FARTHEST = 48


def generated_weather(plan: F32_3D, coverage: float) -> F32_2D:
    """That share of it is not clear."""
    favour, vigour = plan[:, :, 0], plan[:, :, 1]
    excess = (favour - np.quantile(favour, 1 - coverage)) / favour.std()
    tallness = _SHORTEST_SHARE + (1 - _SHORTEST_SHARE) * (0.5 + 0.5 * np.tanh(vigour / vigour.std()))
    deck = _THINNEST_DECK * max(coverage - _CLOSING_COVERAGE, 0) / (1 - _CLOSING_COVERAGE)
    least = max(deck, 1.01 * CLEAR)
    heights = least + (1 - least) * np.tanh(excess / _GROWTH) * tallness
    return np.asarray(heights * ((excess > 0) | (coverage == 1)), np.float32)


def fitted(weather: F32_2D) -> F32_2D:
    """A painted map, with texels enough for a smooth outline, and no more than the noise leaves anything of."""
    scale = min(max(max(weather.shape), _LEAST_SIDE), _MOST_SIDE) / max(weather.shape)
    size = max(round(weather.shape[1] * scale), 1), max(round(weather.shape[0] * scale), 1)
    return np.asarray(PIL.Image.fromarray(weather).resize(size, PIL.Image.Resampling.BILINEAR), np.float32)


def depths_within(weather: F32_2D, texel: float, girth: float) -> F32_2D:
    """About how far each place lies inside a cloud's base, up to `girth` where the map is 1, or how far outside it."""
    is_cloud = weather > CLEAR
    inside = np.minimum(weather * girth, _STEEPEST * texel * _distances(is_cloud))
    outside = texel * np.minimum(_distances(~is_cloud), _FARTHEST)
    # The blur hides the texels' steps along the outline.
    return np.asarray(ndimage.gaussian_filter(inside - outside, 0.7, mode="wrap"), np.float32)


def _distances(mask: Array) -> F32_2D:
    """In texels, from within the mask to its edge, on a map that wraps."""
    if mask.all():
        return np.full(mask.shape, np.inf, np.float32)
    distances = ndimage.distance_transform_edt(np.pad(mask, _FARTHEST, mode="wrap"))
    return np.asarray((distances[_FARTHEST:-_FARTHEST, _FARTHEST:-_FARTHEST] - 0.5) * mask, np.float32)
