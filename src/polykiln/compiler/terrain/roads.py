"""Lays roads on the ground: a height for each step along them, and banks to either side."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from scipy.spatial import KDTree

from polykiln.compiler.terrain.road_plans import STEP, distances_along, plans_of
from polykiln.core.arrays import Array
from polykiln.core.terrain import Road
from polykiln.geometry.terrain.surface import Surface

MOST_GRADE = 0.12
# Where the land itself is steeper over this distance, no cutting would help, and the road is as steep as the land.
# So a highway cuts through a knoll that a path goes over.
_LIE_OF_THE_LAND_IN_WIDTHS, _WIDEST_LIE = 8.0, 100.0
_CURVE_SHARE = 0.25
# With no more than the land's own grade, a road that has left it would never get back.
_CATCHING_UP = 1.25
# Over so many metres, a road returns to its own profile from the height of one that it meets.
_APPROACH = 60.0
_LEAST_BANK, _MOST_BANK, _BANK_RUN = 2.0, 40.0, 2.0


class Course(NamedTuple):
    points: Array  # (n, 2): x and z
    width: float
    layer: int
    is_spline: bool = True  # or else straight from point to point, with rounded corners
    has_lines: bool = False


def lay_roads(surface: Surface, courses: Sequence[Course]) -> list[list[Road]]:
    """For each, its stretches on the map. Where roads meet, the narrower or later takes the other's height."""
    stretches = [
        (number, plan)
        for number, course in sorted(enumerate(courses), key=lambda each: -each[1].width)
        for plan in plans_of(course.points, surface.terrain.grid.size, width=course.width, is_spline=course.is_spline)
    ]
    laid: list[list[Road]] = [[] for _ in courses]
    if not stretches:
        return laid
    numbers, plans = zip(*stretches, strict=True)
    counts = list(map(len, plans))
    starts, places = np.append(0, np.cumsum(counts)), np.concatenate(plans)
    halves = np.repeat([courses[number].width / 2 for number in numbers], counts)
    ways = np.concatenate([np.gradient(plan, axis=0) for plan in plans])
    ways /= np.maximum(np.linalg.norm(ways, axis=1, keepdims=True), 1e-9)
    ground = np.split(surface.filled_height_at(*places.T), starts[1:-1])
    heights = np.concatenate([_profile(*each) for each in zip(plans, ground, 2 * halves[starts[:-1]], strict=True)])
    met = _meetings(places, halves, np.repeat(np.arange(len(plans)), counts))
    for plan, start, stop in zip(plans, starts, starts[1:], strict=False):
        _join(distances_along(plan), heights, met, start, stop)
    banks = _banks(surface, places, heights, ways[:, ::-1] * [1, -1], halves)
    for number, plan, start, stop in zip(numbers, plans, starts, starts[1:], strict=False):
        course, points = courses[number], np.column_stack([plan[:, 0], heights[start:stop], plan[:, 1]])
        widths = gaussian_filter1d(maximum_filter1d(banks[start:stop], 5), 2).astype(np.float32)
        laid[number].append(Road(points, widths, course.width, course.layer, course.has_lines))
    return laid


def _profile(plan: Array, ground: Array, width: float) -> Array:
    """Midway between the profile that only cuts and the one that only fills. It starts and ends on the ground."""
    reach = min(_LIE_OF_THE_LAND_IN_WIDTHS * width, _WIDEST_LIE)
    land = np.abs(np.diff(_smoothed(ground, reach)))
    rises = np.maximum(MOST_GRADE * np.diff(distances_along(plan)), _CATCHING_UP * land)
    climbs, eased = np.append(0, np.cumsum(rises)), _smoothed(ground, _CURVE_SHARE * reach)
    heights = (_only_cut(eased, climbs) - _only_cut(-eased, climbs)) / 2
    for end, leeway in ((ground[0], climbs), (ground[-1], climbs[-1] - climbs)):
        heights = heights.clip(end - leeway, end + leeway)
    return _smoothed(heights, _CURVE_SHARE * reach)


def _only_cut(ground: Array, climbs: Array) -> Array:
    """The highest profile beneath the ground that rises and falls no faster than `climbs` does."""
    forward = np.minimum.accumulate(ground - climbs) + climbs
    backward = np.minimum.accumulate((ground + climbs)[::-1])[::-1] - climbs
    return np.asarray(np.minimum(forward, backward))


def _smoothed(heights: Array, metres: float) -> Array:
    """The ends keep their heights and their grades."""
    reach = int(4 * metres / STEP) + 1
    padded = np.pad(heights, reach, mode="reflect", reflect_type="odd")
    return np.asarray(gaussian_filter1d(padded, metres / STEP)[reach:-reach])


def _meetings(places: Array, halves: Array, owners: Array) -> Array:
    """For each point, the nearest earlier one whose road touches its own there, or -1."""
    earlier, later = KDTree(places).query_pairs(2 * halves.max() + STEP, output_type="ndarray").T
    gaps = np.linalg.norm(places[earlier] - places[later], axis=1)
    reach = halves[earlier] + halves[later] + STEP
    # A road meets itself only after a loop, and not in a hairpin.
    is_other = (owners[earlier] != owners[later]) | ((later - earlier) * STEP > _APPROACH + 2 * reach)
    touching = np.flatnonzero(is_other & (gaps < reach))
    touching = touching[np.lexsort((earlier[touching], gaps[touching]))]
    points, nearest = np.unique(later[touching], return_index=True)
    met = np.full(len(places), -1)
    met[points] = earlier[touching[nearest]]
    return met


def _join(along: Array, heights: Array, met: Array, start: int, stop: int) -> None:
    """Bends one road's heights to those of the roads before it, and then to its own where it crosses itself."""
    own, others = heights[start:stop], met[start:stop]
    for is_moved in ((others >= 0) & (others < start), others >= 0):
        if not (pinned := np.flatnonzero(is_moved)).size:
            continue
        lifts = np.zeros(len(own))
        lifts[pinned] = heights[others[pinned]] - own[pinned]
        pinned = np.union1d(pinned, others[is_moved & (others >= start)] - start)
        reach = max(_APPROACH, 2 * np.abs(lifts).max() / MOST_GRADE)
        after = np.searchsorted(pinned, np.arange(len(own))).clip(0, len(pinned) - 1)
        away = np.minimum(*(np.abs(along - along[pinned[side]]) for side in (after, np.maximum(after - 1, 0))))
        near = np.maximum(1 - away / reach, 0)
        # The nearest points of the other road make steps, which this rounds off.
        own[:] = _smoothed(own + np.interp(along, along[pinned], lifts[pinned]) * near**2 * (3 - 2 * near), STEP / 2)


def _banks(surface: Surface, places: Array, heights: Array, sideways: Array, halves: Array) -> Array:
    """Each runs out until it reaches the ground, on whichever side that takes longer."""
    banks = np.full(len(places), _LEAST_BANK)
    for _ in range(3):
        feet = places[:, None] + (sideways * (halves + banks)[:, None])[:, None] * [[1], [-1]]
        ground = surface.filled_height_at(*feet.clip(0, surface.terrain.grid.size).reshape(-1, 2).T).reshape(-1, 2)
        banks = np.minimum(_LEAST_BANK + _BANK_RUN * np.abs(ground - heights[:, None]).max(axis=1), _MOST_BANK)
    return banks
