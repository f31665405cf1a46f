"""Rays against a terrain's surface. Stretches of all rays are cut finer together, and dropped where no ground is."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.terrain import TILE_CELLS
from polykiln.geometry.terrain.strokes import BANK, END_BANK, END_VALUE, HALF_WIDTH, VALUE

if TYPE_CHECKING:
    from polykiln.geometry.terrain.surface import Surface

_PIECES = 4
# A stretch is cut down to the first length to look for a crossing, and to the second to place it.
_SEARCHED_METRES, _PLACED_METRES = 0.05, 1e-4
_RAYS_AT_ONCE = 2048
_BANK_STEEPNESS = 3.0


class _Stretches(NamedTuple):
    rays: Array
    starts: Array
    ends: Array

    def kept(self, which: Array) -> "_Stretches":
        return _Stretches(*(each[which] for each in self))

    def cuts(self, pieces: int) -> Array:
        return np.asarray(np.linspace(self.starts, self.ends, pieces + 1, axis=1))

    def split(self, pieces: int) -> "_Stretches":
        cuts = self.cuts(pieces)
        return _Stretches(np.repeat(self.rays, pieces), cuts[:, :-1].ravel(), cuts[:, 1:].ravel())


def first_hits(surface: "Surface", origins: Array, directions: Array) -> Array:
    origins, directions = np.broadcast_arrays(np.asarray(origins, np.float64), np.asarray(directions, np.float64))
    shape, origins, directions = origins.shape[:-1], origins.reshape(-1, 3), directions.reshape(-1, 3)
    hits, lengths = np.full(len(origins), np.inf), np.linalg.norm(directions, axis=1)
    usable = np.flatnonzero((lengths > 0) & np.isfinite(lengths) & np.isfinite(origins).all(axis=1))
    for rays in np.split(usable, np.arange(_RAYS_AT_ONCE, len(usable), _RAYS_AT_ONCE)):
        units = directions[rays] / lengths[rays, None]
        hits[rays] = _crossings(surface, origins[rays], units, _near_ground(surface, origins[rays], units))
        hits[rays] /= lengths[rays]
    return hits.reshape(shape)


def _near_ground(surface: "Surface", origins: Array, units: Array) -> _Stretches:
    """By the tiles' bounds alone, so that no tile is read."""
    terrain, grid, marks = surface.terrain, surface.terrain.grid, surface.marks
    roads = marks.roads.rows[:, VALUE : END_VALUE + 1]
    road_heights, margin = (roads.min(initial=np.inf), roads.max(initial=-np.inf)), 1e-3
    margin += np.abs(marks.craters.rows[:, VALUE]).sum()
    low = [0, min(terrain.heights[0], road_heights[0]) - margin, 0]
    high = [grid.size[0], max(terrain.heights[1], road_heights[1]) + margin, grid.size[1]]
    is_within = (origins >= low) & (origins <= high)
    with np.errstate(divide="ignore", invalid="ignore"):
        walls = np.sort((np.array([low, high])[:, None] - origins) / units, axis=0)
    starts = np.where(units == 0, np.where(is_within, 0, np.inf), walls[0]).max(axis=1, initial=0)
    ends = np.where(units == 0, np.inf, walls[1]).min(axis=1)
    stretches = _Stretches(np.arange(len(origins)), starts, ends).kept(starts < ends)
    for level in range(grid.top_level, -1, -1):
        # No longer than a tile of this level, so that it lies in the four between its ends.
        stretches = stretches.split(2)
        points = origins[stretches.rays, None] + stretches.cuts(1)[:, :, None] * units[stretches.rays, None]
        bounds = terrain.tile_heights[level]
        tiles = points[:, :, ::2] // np.multiply(grid.cell_size, TILE_CELLS << level)
        tiles = tiles.clip(0, np.subtract(bounds.shape[1::-1], 1)).astype(np.int64)
        under = bounds[tiles[:, :, None, 1], tiles[:, None, :, 0]].reshape(-1, 4, 2)
        lowest = np.minimum(under[:, :, 0].min(axis=1), road_heights[0]) - margin
        highest = np.maximum(under[:, :, 1].max(axis=1), road_heights[1]) + margin
        stretches = stretches.kept((points[:, :, 1].min(axis=1) <= highest) & (points[:, :, 1].max(axis=1) >= lowest))
    return stretches


def _crossings(surface: "Surface", origins: Array, units: Array, stretches: _Stretches) -> Array:
    hits, limits = np.full(len(origins), np.inf), np.full(len(origins), np.inf)
    added, level_shares = _marks_steepness(surface), np.hypot(units[:, 0], units[:, 2])
    while len(stretches.rays):
        points = origins[stretches.rays, None] + stretches.cuts(_PIECES)[:, :, None] * units[stretches.rays, None]
        size = surface.terrain.grid.size
        probe = surface.probe(points[:, :, 0].clip(0, size[0]), points[:, :, 2].clip(0, size[1]))
        clearances = points[:, :, 1] - probe.heights
        before, after = clearances[:, :-1].ravel(), clearances[:, 1:].ravel()
        stretches = rays, starts, ends = stretches.split(_PIECES)
        lengths, crosses = ends - starts, (before >= 0) & (after < 0)
        is_sure = crosses & ~np.repeat(probe.is_near_holes.any(axis=1), _PIECES)
        np.minimum.at(limits, rays[is_sure], ends[is_sure])
        is_placed = crosses & (lengths <= _PLACED_METRES)
        found = is_placed & ~probe.is_void[:, :-1].ravel()
        np.minimum.at(hits, rays[found], starts[found] + lengths[found] * before[found] / (before - after)[found])
        rates = (np.repeat(probe.steepness.max(axis=1), _PIECES) + added) * level_shares[rays] + np.abs(units[rays, 1])
        may_dip = (np.abs(before) + np.abs(after) < rates * lengths) & (lengths > _SEARCHED_METRES)
        stretches = stretches.kept((crosses | may_dip) & ~is_placed & (starts < limits[rays]))
    return hits


def _marks_steepness(surface: "Surface") -> float:
    craters, roads = surface.marks.craters.rows, surface.marks.roads.rows[:, BANK : END_BANK + 1]
    return float(
        3 * np.abs(craters[:, VALUE] / craters[:, HALF_WIDTH]).max(initial=0) + _BANK_STEEPNESS * (len(roads) > 0)
    )
