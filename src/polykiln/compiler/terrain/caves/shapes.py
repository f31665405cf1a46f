"""Hollows once they are placed on the ground, as distances."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.compiler.terrain.caves.hollows import FLOOR_DEPTH, Hollow, Solid, Tunnel
from polykiln.compiler.terrain.caves.roughness import deepest, roughen
from polykiln.core.arrays import F64_1D, F64_2D, I32_1D, Array
from polykiln.core.kernels import kernel
from polykiln.geometry.terrain.surface import Surface
from polykiln.geometry.vectors import add_scaled, dot, length, load, subtract
from polykiln.synth.sdf.curves import radii_along, spline_through

# Where a rough shape meets the ground, the edge is rounded over this share of its radius, up to so many metres.
_BLEND_SHARE, _WIDEST_BLEND = 0.35, 1.5
# A solid is as rough as a tunnel whose radius is this share of its box's least side. It may well have thin parts.
_SOLID_RADIUS_SHARE = 1 / 8
_BATCH = 64


class _Measures(NamedTuple):
    distances: F64_1D
    radii: F64_1D
    floors: F64_1D


class Shape:
    def __init__(self, hollow: Hollow, surface: Surface) -> None:
        self.hollow, given = hollow, hollow.shape
        if isinstance(given, Tunnel):
            balls = _balls_along(given, surface)
            # Each end is a segment too, since a ball may bulge beyond the cone that leads to it.
            self._segments = np.hstack([np.vstack([balls[:1], balls]), np.vstack([balls, balls[-1:]])])
            ends = self._segments.reshape(-1, 2, 4)
            lows, highs = ends[..., :3] - ends[..., 3:], ends[..., :3] + ends[..., 3:]
            self._boxes = np.stack([lows.min(axis=1), highs.max(axis=1)], axis=1)
            self._radius, usual = float(balls[:, 3].max()), float(np.median(given.radii))
        else:
            ground = surface.filled_height_at(*np.array(given.anchor)) if given.anchor else 0
            self._lift = np.array([0, ground, 0])
            self._boxes = (given.box + self._lift)[None]
            self._radius = usual = float(np.ptp(given.box, axis=0).min()) * _SOLID_RADIUS_SHARE
        self.blend = min(_BLEND_SHARE * usual, _WIDEST_BLEND) * min(hollow.roughness, 1.0)
        # It changes nothing further than this from its smooth surface.
        self.margin = hollow.roughness * float(deepest(np.array(self._radius))) + self.blend
        self.box = np.array([self._boxes[:, 0].min(axis=0) - self.margin, self._boxes[:, 1].max(axis=0) + self.margin])

    def clearances(self, points: F64_2D, reach: float) -> Array:
        """How far they are from anywhere that its surface may be, up to `reach` at least."""
        found = self._measured(points, reach + self.margin)
        smooth = np.maximum(found.distances, found.floors - points[:, 1])
        return np.asarray(np.abs(smooth) - self.hollow.roughness * deepest(found.radii) - self.blend)

    def holds(self, points: F64_2D) -> Array:
        """Before it is roughened."""
        return self._measured(points, 1.0).distances < 0

    def distances(self, points: F64_2D, reach: float) -> F64_1D:
        """Those that come out beyond `reach` are only roughly right."""
        found = self._measured(points, reach + self.margin)
        roughness = -self.hollow.roughness if self.hollow.adds else self.hollow.roughness
        roughen(points, found.radii, found.floors, roughness, reach, found.distances)
        return found.distances

    def _measured(self, points: F64_2D, reach: float) -> _Measures:
        found = _Measures(*(np.full(len(points), each) for each in (reach, self._radius, -np.inf)))
        if isinstance(given := self.hollow.shape, Solid):
            gaps = np.maximum(self._boxes[0, 0] - points, points - self._boxes[0, 1]).max(axis=1)
            if len(near := np.flatnonzero(gaps < reach)):
                found.distances[near] = given.distances(points[near] - self._lift).clip(gaps[near], reach)
        else:
            floor_depth = math.inf if self.hollow.adds else FLOOR_DEPTH
            scratch = np.empty(len(self._boxes), np.int32)
            _measure(self._segments, self._boxes.reshape(-1, 6), points, reach, floor_depth, scratch, found)
        return found


def _balls_along(tunnel: Tunnel, surface: Surface) -> F64_2D:
    x, y, z = np.asarray(tunnel.points, np.float64).T
    y = np.where(tunnel.is_depth, surface.filled_height_at(x, z) - y, y)
    given = np.column_stack([x, y if tunnel.may_climb else np.minimum.accumulate(y), z])
    points, places = spline_through(given)
    return np.column_stack([points, radii_along(given, tuple(tunnel.radii), places, smooth=True)])


@kernel
def _measure(
    segments: F64_2D, boxes: F64_2D, points: F64_2D, reach: float, floor_depth: float, near: I32_1D, found: _Measures
) -> None:
    """A segment is two balls. Those that a batch leaves out are beyond `reach`, so no result depends on its batch."""
    for first in range(0, len(points), _BATCH):
        stop, count = min(first + _BATCH, len(points)), 0
        low = high = load(points, first)
        for at in range(first, stop):
            low = min(low[0], points[at, 0]), min(low[1], points[at, 1]), min(low[2], points[at, 2])
            high = max(high[0], points[at, 0]), max(high[1], points[at, 1]), max(high[2], points[at, 2])
        for segment in range(len(boxes)):
            box = boxes[segment]
            gap = max(box[0] - high[0], box[1] - high[1], box[2] - high[2], low[0] - box[3], low[1] - box[4])
            near[count] = segment
            count += max(gap, low[2] - box[5]) < 1.001 * reach
        for segment in near[:count]:
            start, row = load(segments, segment), segments[segment]
            run, first_radius, growth = subtract((row[4], row[5], row[6]), start), row[3], row[7] - row[3]
            per_square = 1.0 / max(dot(run, run), 1e-12)
            for at in range(first, stop):
                offset = subtract(load(points, at), start)
                share = min(max(dot(offset, run) * per_square, 0.0), 1.0)
                radius = first_radius + share * growth
                distance = length(add_scaled(offset, run, -share)) - radius
                floor = start[1] + share * run[1] - floor_depth * radius
                if distance < found.distances[at]:
                    found.distances[at], found.radii[at], found.floors[at] = distance, radius, floor
