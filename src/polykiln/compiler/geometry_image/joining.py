"""Makes images repeat down their rows: an overlap is parted where its two layers differ least (Efros and Freeman 2001).

Every image is (rows, columns, channels). To repeat across, pass it with its first two axes swapped.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from polykiln.core.arrays import Array

# Shares of the wall that one repeat may take. The rest is overlap, of which at most this share of a repeat is used.
_SHORTEST, _LONGEST, MOST_OVERLAP = 0.55, 0.9, 0.25
# A narrower overlap than the most fades too quickly, unless its layers differ by under this many variances.
_TRUE_REPEAT = 0.4
# How much better a repeat must match to be worth losing the whole wall for.
_LOSS_COST = 0.6
# Edges meet if they differ by less than this share of what neighbouring rows do.
_MEETING = 0.5
# Of the overlap: the width over which the finest detail fades.
_FEATHER = 0.03
# A step at the seam this much greater than those beside it is levelled, over this share of the image.
_VISIBLE_STEP, _LEVELLING_SHARE = 1.25, 1 / 64
# A crease along the parting would hold about this many of the overlap's texels.
_SHARPEST_PERCENTILE = 99.5
_LEAST_BEND = 2.0  # what rounding to whole numbers can make


def period_of(features: Array) -> float:
    """The share of the image after which it repeats best; 1 if it already does. Its end rows lie on its edges."""
    steps = np.mean(np.diff(features, axis=0) ** 2, axis=(0, 1))
    if (np.mean((features[0] - features[-1]) ** 2, axis=0) <= _MEETING**2 * steps + 1e-10).all():
        return 1.0
    last = len(features) - 1
    features = features / np.maximum(features.std(axis=(0, 1)), 1e-4)
    shifts = np.arange(round(_SHORTEST * last), round(_LONGEST * last))
    # By variance, since a difference in level is spread over the overlap and does not show.
    errors = np.array([np.var(features[shift:] - features[:-shift], axis=(0, 1)).sum() for shift in shifts])
    has_room = (shifts * (1 + MOST_OVERLAP) <= last) | (errors < _TRUE_REPEAT)
    best = int(np.argmin(np.where(has_room, errors * (1 + _LOSS_COST * (1 - shifts / last)), np.inf)[1:-1])) + 1
    before, at, after = errors[best - 1 : best + 2]
    between = np.clip((before - after) / max(2 * (before - 2 * at + after), 1e-20), -0.5, 0.5)
    return float((shifts[best] + between) / last)


@dataclass(frozen=True)
class Parting:
    period: int  # in rows
    rows: Array  # for each column. Above it the image's end shows, and below it its start
    overlap: int
    wraps: bool  # whether the images repeat across already

    def joined(self, image: Array) -> Array:
        """One repeat. Each octave fades over its own width (Burt and Adelson 1983), so no edge blurs or doubles."""
        overlap, down = self.overlap, (np.arange(self.overlap) + 0.5)[:, None]
        repeat = image[: self.period].astype(np.float32)
        rest = image[self.period : self.period + overlap] - repeat[:overlap]
        width, rows = max(round(_FEATHER * overlap), 1), self.rows + 0.5
        across = "wrap" if self.wraps else "nearest"
        while 2 * width < overlap:
            rows = ndimage.gaussian_filter1d(rows, width / 2, mode=across)
            middles = width + rows * (1 - 2 * width / overlap)  # drawn in, so that the fade ends within the overlap
            coarser = rest
            for _ in range(2):
                coarser = ndimage.uniform_filter(coarser, width | 1, mode=("nearest", across), axes=(0, 1))
            repeat[:overlap] += _fading(0.5 + (down - middles) / (2 * width)) * (rest - coarser)
            rest, width = coarser, 2 * width
        repeat[:overlap] += _fading(down / overlap) * rest
        return np.asarray(repeat)


def parting_of(guides: list[Array], period: int, *, wraps: bool) -> Parting:
    """It ends in the row where it starts, so an image that repeats across still does."""
    overlap = len(guides[0]) - period
    costs = np.zeros((guides[0].shape[1], overlap))
    for guide in guides:
        difference = guide[period:].astype(np.float32) - guide[:overlap]
        difference -= ndimage.uniform_filter1d(difference.mean(axis=0), 2 * overlap, axis=0, mode="nearest")
        costs += np.sum(difference**2, axis=2).T / max(float(guide[::4, ::4].var(axis=(0, 1)).sum()), 1e-12)
    feather = max(round(_FEATHER * overlap), 1)
    costs = ndimage.uniform_filter1d(costs, 2 * feather + 1, axis=1)
    margin = min(8 * feather, (overlap - 1) // 2)
    costs = costs[:, margin : overlap - margin]
    end = int(np.argmin(costs[0] + costs[-1]))
    totals = np.full((len(costs), costs.shape[1] + 2), np.inf)
    totals[0, end + 1] = 0
    for column in range(1, len(costs)):
        before = totals[column - 1]
        totals[column, 1:-1] = costs[column] + np.minimum(before[1:-1], np.minimum(before[:-2], before[2:]))
    rows = [end]
    for before in totals[-2::-1]:
        rows.append(rows[-1] - 1 + int(before[rows[-1] : rows[-1] + 3].argmin()))
    return Parting(period, np.array(rows[::-1]) + margin, overlap, wraps)


def levelled(image: Array) -> Array:
    """Of an image that all but repeats. It is unchanged unless its seam shows."""
    if _edge_step(image) <= _VISIBLE_STEP:
        return image
    result = image.astype(np.float32)
    excess = result[0] - result[-1] - (result[1] - result[0] + result[-1] - result[-2]) / 2
    rows = max(round(_LEVELLING_SHARE * len(image)), 2)
    spread = _fading(np.arange(rows)[:, None] / rows) * excess / 2
    result[:rows] -= spread
    result[-rows:] += spread[::-1]
    return result


def seam_strength(image: Array, overlap: int) -> float:
    """The greater of the step over the edge, and the sharpest bends in the overlap against those in the other rows."""
    if not 2 < overlap < len(image) - 2:
        return _edge_step(image)
    bends = np.abs(np.diff(image[:, :: 1 + image.shape[1] // 512].astype(np.float32), 2, axis=0)).max(axis=2)
    inside, outside = (np.percentile(rows, _SHARPEST_PERCENTILE) for rows in (bends[:overlap], bends[overlap:]))
    return max(_edge_step(image), float(inside / max(outside, _LEAST_BEND)))


def _edge_step(image: Array) -> float:
    """The mean step over the seam, against the greater of those beside it and those all over the image."""
    edges = np.concatenate([image[-2:], image[:2]]).astype(np.float32)
    before, seam, after = np.abs(np.diff(edges, axis=0)).mean(axis=(1, 2))
    usual = np.abs(np.diff(image[:, ::8].astype(np.float32), axis=0)).mean()
    return float(seam / max(before, after, usual, 1e-12))


def _fading(shares: Array) -> Array:
    """From 1 to 0, smoothly, with an axis for channels."""
    shares = shares.clip(0, 1).astype(np.float32)[..., None]
    return np.asarray(1 - shares**2 * (3 - 2 * shares))
