"""Copies that walk round lanes. All in one lane keep one speed, so none overtakes another through it.

A walker's way round its lane is a 32-bit share of a lap, which wraps as the lane does: it is as exact after a day as at
the start.
"""

import math

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.gpu.structs import Struct
from polykiln.runtime.instancing.arrangements import Walking
from polykiln.runtime.instancing.chance import random_share, random_word, stream_of
from polykiln.runtime.instancing.lanes import band_of, evenly, length_of
from polykiln.runtime.instancing.plans import DRAWS, KINDS, PLAN, Placed, Upright, aim, point_words

LANE = Struct(
    "Lane",
    # It has 2^point_bits points. `gap` lies between two walkers, and `step` is a second's way, as shares of a lap.
    **dict.fromkeys(("first_number", "points", "point_bits", "start", "gap", "step"), "u32"),
    **dict.fromkeys(("laps_per_second", "pace", "sway"), "f32"),
)
# How far each strays from its place in the ranks, so that those do not show: shares of a gap and of a lane's width.
STRAY_ALONG, _STRAY_ACROSS = 0.4, 0.3
_LAP = 1 << 32
_SINGLE_FILE_WIDTH = 1.0  # what a narrower route counts as, when they are shared out
_MOST_LANES = 512
_POINT_SPACING, _LEAST_POINT_BITS, _MOST_POINTS = 0.25, 8, 1 << 18


def _lanes_of(walking: Walking) -> tuple[list[F64_2D], F64_1D, Array]:
    """Their curves, their widths, and how many walk in each. Lanes are as far apart as the walkers in them."""
    bands = [band_of(route) for route in walking.routes]
    areas = np.array([length_of(band.middle) * max(band.width, _SINGLE_FILE_WIDTH) for band in bands])
    spacing = max(math.sqrt(areas.sum() / max(walking.count, 1)), sum(band.width for band in bands) / _MOST_LANES)
    loops, widths, shares = [], [], []
    for band, area in zip(bands, areas, strict=True):
        count = max(round(band.width / spacing), 1)
        own = [band.lane((2 * lane + 1) / count - 1) for lane in range(count)]
        lengths = np.array([length_of(loop) for loop in own])
        loops += own
        widths += [band.width / count] * count
        shares += list(area * lengths / lengths.sum())
    ends = np.rint(np.cumsum(shares) / sum(shares) * walking.count).astype(np.int64)
    counts = np.diff(ends, prepend=0)
    return [loops[lane] for lane in np.flatnonzero(counts)], np.array(widths)[counts > 0], counts[counts > 0]


class Walkers:
    """Its table holds the lanes, and then their points."""

    def __init__(self, walking: Walking, upright: Upright) -> None:
        self._upright, self._stream = upright, stream_of(walking.seed)
        self.candidate_count = self.most_count = walking.count
        self.largest_scale = upright.largest_scale
        loops, widths, counts = _lanes_of(walking)
        lengths = np.array([length_of(loop) for loop in loops])
        spacing = max(_POINT_SPACING, 2 * lengths.sum() / _MOST_POINTS)
        bits = np.maximum(np.ceil(np.log2(lengths / spacing)), _LEAST_POINT_BITS).astype(np.int64)
        self._points = np.concatenate([evenly(loop, 1 << each) for loop, each in zip(loops, bits, strict=True)])
        self._first_points = np.cumsum(1 << bits) - (1 << bits)

        seeds, (slowest, fastest) = random_word(stream_of(self._stream), np.arange(len(loops))), walking.speeds
        speeds = slowest + (fastest - slowest) * random_share(seeds, 0)
        lanes = self._lanes = LANE.zeros(len(loops))
        lanes["first_number"], lanes["point_bits"] = np.cumsum(counts) - counts, bits
        lanes["points"] = lanes.nbytes // 4 + 6 * self._first_points
        lanes["start"], lanes["gap"] = random_word(seeds, 1), (_LAP - 1) // counts
        steps = np.rint(speeds / lengths * _LAP)
        lanes["step"], lanes["laps_per_second"] = steps % _LAP, steps / _LAP
        lanes["pace"] = 2 * speeds / (slowest + fastest) if fastest else 1.0
        lanes["sway"] = _STRAY_ACROSS * widths
        self.words = np.concatenate([lanes.view(np.uint32), point_words(self._points).reshape(-1)])
        self.blank_plan = PLAN.one(
            kind=KINDS["PLAN_WALKING"],
            upright_from_model=upright.upright_from_model[:3],
            scales=upright.scales,
            lane_count=len(lanes),
        )

    def aim(self, plan: Array, camera: F64_1D) -> None:
        aim(plan, camera)

    def box(self, model_box: Array) -> F64_2D:
        sway = np.array([0.5, 0, 0.5]) * self._lanes["sway"].max()
        ground = np.stack([self._points.min(axis=0) - sway, self._points.max(axis=0) + sway])
        return np.asarray(ground + self._upright.reach(model_box))

    def placed(self, seconds: float) -> Placed:
        numbers = np.arange(self.candidate_count, dtype=np.uint32)
        seeds = random_word(self._stream, numbers)
        which = np.searchsorted(self._lanes["first_number"], numbers, side="right") - 1
        lanes = self._lanes[which]
        whole = lanes["start"] + (numbers - lanes["first_number"]) * lanes["gap"]
        whole += lanes["step"] * np.uint32(math.floor(seconds) % _LAP)
        strayed = random_share(seeds, DRAWS["DRAW_ALONG"]) * STRAY_ALONG * lanes["gap"]
        laps = (whole + strayed) / _LAP + lanes["laps_per_second"].astype(np.float64) * (seconds % 1)
        point_counts = 1 << lanes["point_bits"].astype(np.int64)
        points, shares = np.divmod(laps * point_counts, 1)
        before, here, after = (
            self._points[self._first_points[which] + (points.astype(np.int64) + step) % point_counts]
            for step in range(3)
        )
        # A quadratic B-spline, along which the heading turns without a jolt.
        behind, ahead, shares = here - before, after - here, shares[:, None]
        forward = behind + (ahead - behind) * shares
        headings = np.arctan2(forward[:, 0], forward[:, 2])
        lefts = np.stack([np.cos(headings), np.zeros(len(headings)), -np.sin(headings)], axis=1)
        positions = here + (ahead * shares**2 - behind * (1 - shares) ** 2) / 2
        positions += lefts * ((random_share(seeds, DRAWS["DRAW_ACROSS"]) - 0.5) * lanes["sway"])[:, None]
        return Placed(numbers, self._upright.stood(seeds, positions, headings), seeds, lanes["pace"].astype(np.float64))
