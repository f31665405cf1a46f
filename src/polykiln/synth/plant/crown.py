"""Foliage as a cloud that dims light: how much sky each point sees, and which way is out."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.geometry.sampling import unit_rows

_CELLS, _STEPS, _WAYS = 32, 14, 24
_HEIGHTS = (2 * np.arange(_WAYS) + 1) / _WAYS - 1
_TURNS = np.arange(_WAYS) * np.pi * (3 - np.sqrt(5))
_DIRECTIONS = np.stack([np.cos(_TURNS), _HEIGHTS / np.sqrt(1 - _HEIGHTS**2), np.sin(_TURNS)], axis=1)
_DIRECTIONS = _DIRECTIONS * np.sqrt(1 - _HEIGHTS**2)[:, None]
# The ground gives back little light.
_BRIGHTNESS = np.interp(_HEIGHTS, [-0.3, 0.3], [0.25, 1.0])
# Leaves that face every way show half their area to any ray.
_SHOWN_SHARE = 0.5
_UPWARD_LEAN = 0.45


class Crown:
    def __init__(self, points: Array, areas: Array) -> None:
        """Points all over the foliage, and the area of leaves that each stands for."""
        from scipy import ndimage

        self._cell = max(float(np.ptp(points, axis=0).max()), 1e-3) / _CELLS
        self._low = points.min(axis=0) - 3 * self._cell
        cells = ((points - self._low) / self._cell).round().astype(np.intp)
        totals = np.zeros(cells.max(axis=0) + 4)
        np.add.at(totals, tuple(cells.T), areas)
        depths = np.pad(ndimage.gaussian_filter(totals, 0.7) * _SHOWN_SHARE / self._cell**2, _CELLS)
        # Steps lengthen, since what is near matters most.
        ends = 0.5 + (_CELLS - 1) * np.linspace(0, 1, _STEPS + 1) ** 2
        self._light, self._outward = np.zeros(totals.shape), np.zeros((3, *totals.shape))
        for direction, brightness in zip(_DIRECTIONS, _BRIGHTNESS, strict=True):
            depth = np.zeros(totals.shape)
            for middle, length in zip((ends[1:] + ends[:-1]) / 2, np.diff(ends), strict=True):
                firsts = _CELLS + np.rint(direction * middle).astype(np.intp)
                depth += length * depths[tuple(map(slice, firsts, firsts + totals.shape))]
            self._light += np.exp(-depth) * brightness / _BRIGHTNESS.sum()
            self._outward -= np.multiply.outer(direction, np.log1p(4 * depth))

    def light_at(self, points: Array) -> Array:
        """From 0 to 1."""
        return self._sampled(self._light, points)

    def outward_at(self, points: Array) -> Array:
        away = np.stack([self._sampled(axis, points) for axis in self._outward], axis=-1)
        return unit_rows(away / (np.linalg.norm(away, axis=-1, keepdims=True) + 1) + [0, _UPWARD_LEAN, 0])

    def _sampled(self, grid: Array, points: Array) -> Array:
        from scipy import ndimage

        places = np.moveaxis((points - self._low) / self._cell, -1, 0)
        return np.asarray(ndimage.map_coordinates(grid, places, order=1, mode="nearest"))
