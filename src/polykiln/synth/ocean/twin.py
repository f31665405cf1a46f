"""The bands that displace, on the CPU and at half the GPU's resolution."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import map_coordinates

from polykiln.core.arrays import Array
from polykiln.synth.ocean.bands import LOW_BANDS, SHELF_SLOPE, SHOALING_HEIGHTS, SIDE, Band, live_bands
from polykiln.synth.ocean.settings import Ocean

_SIDE = SIDE // 2
# Each step takes about two thirds off the error. Where a crest folds over, they may never agree.
_MOST_STEPS, _CLOSE_ENOUGH = 24, 1e-3

BedHeights = Callable[[Array, Array], Array]


class Twin:
    def __init__(self, ocean: Ocean, bed: BedHeights | None = None) -> None:
        self._ocean, self._bed, self.bands = ocean, bed, live_bands(ocean, LOW_BANDS)
        self._factors = [_spline_factors(band, ocean.choppiness) for band in self.bands]
        self._last: tuple[float | None, list[list[Array]]] = None, []

    def shifts(self, places: Array, seconds: float, axes: tuple[int, ...] = (0, 1, 2)) -> Array:
        """How far the water that rests at these (2, count) places has moved, along those axes."""
        total = np.zeros((len(axes), places.shape[1]))
        depths = np.maximum(self._ocean.level - self._bed(*places), 0) if self._bed else np.inf
        for band, fields in zip(self.bands, self._splines(seconds), strict=True):
            texels = (band.axes @ places % 1 * _SIDE)[::-1]
            gains = -np.expm1(-depths / max(SHOALING_HEIGHTS * band.significant_height, 1e-6))
            for row, axis in zip(total, axes, strict=True):
                row += gains * map_coordinates(fields[axis], texels, mode="grid-wrap", prefilter=False)
        return total

    def heights(self, places: Array, seconds: float) -> Array:
        """Of the water that has come to be over these (2, count) places."""
        rests, unsettled = places.copy(), np.arange(places.shape[1])
        for _ in range(_MOST_STEPS):
            errors = rests[:, unsettled] + self.shifts(rests[:, unsettled], seconds, (0, 2)) - places[:, unsettled]
            rests[:, unsettled] -= errors
            if not len(unsettled := unsettled[np.abs(errors).max(axis=0) > _CLOSE_ENOUGH]):
                break
        return np.asarray(self._ocean.level + self.shifts(rests, seconds, (1,))[0])

    def _splines(self, seconds: float) -> list[list[Array]]:
        last_seconds, splines = self._last
        if seconds != last_seconds:
            pairs = zip(self.bands, self._factors, strict=True)
            series = ((band, factors * band.coefficients(seconds)) for band, factors in pairs)
            splines = [[band.field(each, _SIDE) for each in rows] for band, rows in series]
            self._last = seconds, splines
        return splines


def bed_off_map(edge_heights: Array, x: Array, z: Array, size: tuple[float, float]) -> Array:
    """From the heights of the nearest points on a map of that size."""
    return np.asarray(edge_heights - SHELF_SLOPE * np.hypot(x - x.clip(0, size[0]), z - z.clip(0, size[1])))


def _spline_factors(band: Band, choppiness: float) -> Array:
    """From a height's series to those of the cubic B-splines of the shifts along X, Y and Z."""
    across, along = 1j * choppiness * band.wave_vectors.T / band.wavenumbers
    blur = np.prod(np.sinc(band.modes / _SIDE) ** 4, axis=1)
    return np.asarray(np.array([across, np.ones(len(blur)), along]) / blur, np.complex64)
