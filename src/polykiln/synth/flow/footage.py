"""Parts a clip into what stays and what changes."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.easing import smoothstep
from polykiln.synth.flow.fields import at, blurred, pixel_points, span_of

# A standard deviation over time, in levels of 255. A sensor's and a codec's noise stay under the first.
_STILL_LEVELS, _FLOWING_LEVELS = 1.5, 3.0
# A block's side, and about the share of a flow's deviation that its mean keeps. Of grain it keeps a quarter.
_BLOCK, _KEPT_BY_BLOCKS = 4, 0.8
# More frames than this tell no more about a pixel's mean and spread.
_MOST_FRAMES = 48
# Enough that each of the 256 levels has entries of its own.
_LEVEL_ENTRIES = 8192


@dataclass(frozen=True, eq=False)
class Footage:
    frames: Array  # (count, height, width, channels) of bytes
    still: Array  # like one frame: banks, rocks, a bed seen through water, and the flow's mean colour
    flowing: Array  # (height, width), from 0 to 1
    amplitude: Array  # (height, width): the standard deviation of what changes, in scores
    scores: Array  # (channels, 257): each level's place in a normal distribution. The last is repeated
    levels: Array  # (channels, entries): the inverse, at even steps from the least score to the greatest


def study(frames: Array) -> Footage:
    some = frames[:: -(-len(frames) // _MOST_FRAMES)]
    span = span_of(frames.shape[1:])
    flowing = _flowing(some)
    if not (flowing > 0.5).any():
        raise PolykilnError("nothing in the clip moves. Choose another clip, or another start.")
    scores = np.stack([_scores(some[:, ::2, ::2, each][:, flowing[::2, ::2] > 0]) for each in range(frames.shape[3])])
    early, late, variance = _moments(some, scores)
    mean = (early + late) / 2
    steady = mean + flowing[..., None] * (_without_leftovers(early, late, span) - mean)
    still = np.dstack([np.interp(steady[..., each], row, np.arange(256)) for each, row in enumerate(scores)])
    variance += np.square(steady - mean).mean(axis=2)
    # Smooth, or the chance of a few frames would be printed on every patch that is moved. It ends sharply at a bank.
    nearby = blurred(variance * flowing, span / 30) / np.maximum(blurred(flowing, span / 30), 1e-3)
    amplitude = flowing * np.sqrt(np.maximum(nearby, 0))
    levels = [np.interp(np.linspace(row[0], row[-1], _LEVEL_ENTRIES), row, np.arange(256)) for row in scores]
    return Footage(
        frames,
        np.rint(still).astype(np.uint8),
        flowing,
        amplitude.astype(np.float32),
        np.pad(scores, ((0, 0), (0, 1)), "edge"),
        np.rint(levels).astype(np.uint8),
    )


def _flowing(frames: Array) -> Array:
    def variance(rows: tuple[int, int]) -> Array:
        strip: Array = frames[:, slice(*rows)].var(axis=0, dtype=np.float32).max(axis=2)
        return strip

    spread = np.sqrt(np.concatenate(parallel_map(variance, ranges(frames.shape[1], 16))))
    # Grain averages out over a block of pixels, and a flow's texture does not.
    blocks = np.stack(parallel_map(_block_means, frames)).std(axis=0).max(axis=2)
    centres = (pixel_points(spread.shape) - (_BLOCK - 1) * (0.5 + 0.5j)) / _BLOCK
    spread = np.minimum(spread, at(blocks, centres) / _KEPT_BY_BLOCKS)
    # Closing fills the specks of a flow that happen not to change, and opening drops those of a bank that do.
    spread = ndimage.grey_opening(ndimage.grey_closing(spread, 3), 2)
    return smoothstep(_STILL_LEVELS, _FLOWING_LEVELS, spread)


def _block_means(frame: Array) -> Array:
    height, width = (side // _BLOCK * _BLOCK for side in frame.shape[:2])
    rows = frame[:height, :width].reshape(-1, _BLOCK, width, frame.shape[2]).sum(axis=1, dtype=np.uint16)
    means: Array = np.add.reduceat(rows, np.arange(0, width, _BLOCK), axis=1, dtype=np.uint16) / np.float32(_BLOCK**2)
    return means


def _scores(samples: Array) -> Array:
    """Patches are mixed as normal scores, so that a mixture has the clip's histogram (Heitz and Neyret 2018)."""
    counts = ndimage.gaussian_filter1d(np.bincount(samples.ravel(), minlength=256) + 1e-6, 2.0)
    shares, levels = counts / counts.sum(), np.arange(256)
    deviation = max(float(np.sqrt(shares @ (levels - shares @ levels) ** 2)), 4.0)
    scores = special.ndtri(np.clip(np.cumsum(shares) - shares / 2, 1e-4, 1 - 1e-4))
    # Unbounded steps sparkle: a mixture leaps over levels that the clip lacks, and noise grows at a crowded one.
    steps = np.clip(np.diff(scores), 0.6 / deviation, 2 / deviation)
    return np.concatenate([[0], np.cumsum(steps)]).astype(np.float32)


def _moments(frames: Array, scores: Array) -> tuple[Array, Array, Array]:
    """The mean scores of the clip's two halves, and the variance of the whole."""
    half = len(frames) // 2

    def strip(rows: tuple[int, int]) -> tuple[Array, Array, Array]:
        scored = np.stack([row[frames[:, slice(*rows), :, each]] for each, row in enumerate(scores)], axis=-1)
        return scored[:half].mean(axis=0), scored[half:].mean(axis=0), scored.var(axis=0).mean(axis=2)

    early, late, variance = map(np.concatenate, zip(*parallel_map(strip, ranges(frames.shape[1], 16)), strict=True))
    return early, late, variance


def _without_leftovers(early: Array, late: Array, span: float) -> Array:
    """A short clip's mean keeps traces of what moved. Detail is truly still only so far as both halves show it."""
    steady = np.zeros_like(early)
    for sigma in (span / 200, span / 40):
        smooth_early, smooth_late = blurred(early, sigma), blurred(late, sigma)
        first, second = early - smooth_early, late - smooth_late
        detail = (first + second) / 2
        shared = blurred((first * second).sum(axis=2), span / 25)
        whole = blurred(np.square(detail).sum(axis=2), span / 25)
        steady += smoothstep(0.1, 0.8, shared / np.maximum(whole, 1e-9))[..., None] * detail
        early, late = smooth_early, smooth_late
    steady += (early + late) / 2
    return steady
