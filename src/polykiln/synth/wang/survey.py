"""What a source is like: whether it wraps, whether it has a period, and so how much of it a tile should take."""

import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import PIL.Image
from scipy import fft, ndimage

from polykiln.core.arrays import F32_2D, Array

# JPEG's blocks alone make the step across a border that wraps up to half as large again as the others.
_WRAPPING_STEP = 1.6
# The correlation of its edges with themselves, above which a shift may be a period.
_REGULAR_LIKENESS = 0.25
_PLAIN_LIKENESS = 0.7  # which needs no second echo
_TRUE_ECHO = 0.6  # as a share of the best
_WIDEST_SURVEY = 1024
# Of a source that does not wrap, a tile leaves this much of each side to search in.
_LEAST_ROOM = 0.4


class Survey(NamedTuple):
    """Each pair is down, then across."""

    shape: tuple[int, int]
    wraps: tuple[bool, bool]
    periods: tuple[Array, Array]  # every shift in texels after which it is like itself

    @property
    def longest(self) -> tuple[float, float]:
        """The most texels that a tile can take."""
        down, across = (side * (1 if wraps else 1 - _LEAST_ROOM) for side, wraps in zip(*self[:2], strict=True))
        return down, across


def survey_of(maps: Mapping[str, Array]) -> Survey:
    color = maps["color"]
    shown = [color[:, :, min(1, color.shape[2] - 1)], *([maps["height"][:, :, 0]] if "height" in maps else [])]
    down, across = (all(_wraps(plane.swapaxes(0, axis)) for plane in shown) for axis in (0, 1))
    times = math.ceil(max(color.shape[:2]) / _WIDEST_SURVEY)
    size = max(color.shape[1] // times, 8), max(color.shape[0] // times, 8)
    small = [np.asarray(PIL.Image.fromarray(plane.astype(np.float32)).resize(size)) for plane in shown]
    periods = [
        _periods([plane.swapaxes(1, axis) for plane in small], wraps) * color.shape[axis] / size[1 - axis]
        for axis, wraps in enumerate((down, across))
    ]
    return Survey((color.shape[0], color.shape[1]), (down, across), (periods[0], periods[1]))


def spans_near(survey: Survey, wanted: float) -> tuple[float, float, bool]:
    """The texels that a tile takes down and across, and whether they are periods of a pattern.

    One corner patch meets itself a tile further on, so courses of bricks line up only if a tile holds whole ones.
    """
    wanted = min(wanted, *survey.longest)
    downs, acrosses = (
        periods[(periods > wanted / 2) & (periods <= min(2 * wanted, longest))].tolist()
        for periods, longest in zip(survey.periods, survey.longest, strict=True)
    )
    if not downs and not acrosses:
        return wanted, wanted, False
    if downs and acrosses:
        pairs = list(itertools.product(downs, acrosses))
    else:
        pairs = [(min(each, survey.longest[0]), min(each, survey.longest[1])) for each in downs + acrosses]
    # Being square matters more than the size.
    down, across = min(pairs, key=lambda it: 3 * abs(math.log(it[0] / it[1])) + abs(math.log(max(it) / wanted)))
    return down, across, True


def _wraps(plane: Array) -> bool:
    def step(first: int, second: int) -> float:
        return float(np.abs(plane[first].astype(np.float32) - plane[second]).mean())

    beside = max(step(at, at + 1) for at in (0, 1, -3, -2))
    # In grain, any two rows differ as much as neighbours do, so broad differences are compared too.
    first, second, before, last = ndimage.uniform_filter1d(plane[[0, 1, -2, -1]].astype(np.float32), 16)
    broad = max(np.abs(first - second).mean(), np.abs(before - last).mean())
    return bool(step(-1, 0) <= _WRAPPING_STEP * beside and np.abs(first - last).mean() <= 2 * _WRAPPING_STEP * broad)


def _periods(planes: list[F32_2D], wraps: bool) -> Array:
    """Along rows."""
    upright, level = (np.max([_likeness(each, order, wraps) for each in planes], axis=0) for order in ((0, 1), (1, 0)))
    inner = upright[1:-1]
    peaks = 1 + np.flatnonzero((inner > _REGULAR_LIKENESS) & (inner > upright[:-2]) & (inner >= upright[2:]))
    # Edges have lesser echoes, such as a joint's far side.
    peaks = peaks[upright[peaks] > _TRUE_ECHO * upright[peaks].max(initial=0)]
    before, at, after = (upright[peaks + step] for step in (-1, 0, 1))
    shifts = peaks + (after - before) / (2 * (2 * at - before - after))
    # What was only cloned, to make a scan tile, is like itself once and not twice as far on.
    recurs = (np.abs(2 * shifts - shifts[:, None]) < 2 + 0.02 * shifts).any()
    if not recurs and at.max(initial=0) < _PLAIN_LIKENESS:
        return np.zeros(0)
    # One course down, a bond's beds line up but its joints do not.
    best = level[peaks].max()
    return np.asarray(shifts[level[peaks] > _TRUE_ECHO * best] if best > _REGULAR_LIKENESS else shifts)


def _likeness(plane: F32_2D, order: tuple[int, int], wraps: bool) -> Array:
    """Of one of its derivatives to itself, by shift."""
    edges = ndimage.gaussian_filter(plane, 2, order=order, mode=["reflect", "wrap" if wraps else "reflect"])[::2]
    width = edges.shape[1]
    length, shifts = width if wraps else 2 * width, np.arange(int(width * (0.9 if wraps else 1 - _LEAST_ROOM)))
    sums = fft.irfft((np.abs(fft.rfft(edges, length)) ** 2).sum(axis=0), length)[shifts]
    return np.asarray(sums / max(sums[0], 1e-3 * edges.size) * (1 if wraps else width / (width - shifts)))
