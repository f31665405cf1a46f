"""How a wind shares the sea's variance among waves. All three spectra fall as the frequency's fifth power."""

import math

import numpy as np

from polykiln.core.arrays import Array
from polykiln.synth.ocean.settings import Ocean

GRAVITY = 9.81
_PHILLIPS_CONSTANT = 0.0081
# Pierson and Moskowitz measured their wind at 19.5 m, where it is a little stronger than at 10.
_DEVELOPED_PEAK = 0.877 / 1.026
_JONSWAP_PEAK, _JONSWAP_ENHANCEMENT = 22.0, 3.3
# In units of the wind's speed squared over gravity. Past it, JONSWAP's peak would pass that of a developed sea.
_LONGEST_FETCH = (_JONSWAP_PEAK / _DEVELOPED_PEAK) ** 3
# Its waves are all shorter than any band holds.
_LIGHTEST_WIND = 0.01
# Waves away from the peak spread more widely, up to this many times.
_WIDEST_SPREAD = 2.6


class Spectrum:
    def __init__(self, ocean: Ocean) -> None:
        self._ocean, wind = ocean, max(ocean.wind_speed, _LIGHTEST_WIND)
        self._scale, self._enhancement = _PHILLIPS_CONSTANT, 1.0
        peak = _DEVELOPED_PEAK
        if ocean.spectrum == "phillips":
            peak = 1.25**-0.25  # which makes the cut-off exp(-1 / (k L)^2), with L = U^2 / g
        elif ocean.spectrum == "jonswap":
            fetch = min(GRAVITY * ocean.fetch / wind**2, _LONGEST_FETCH)
            peak, self._scale, self._enhancement = (
                _JONSWAP_PEAK / fetch ** (1 / 3),
                0.076 / fetch**0.22,
                _JONSWAP_ENHANCEMENT,
            )
        self.peak_frequency: float = peak * GRAVITY / wind  # in radians a second
        deep = self.peak_frequency**2 / GRAVITY
        # Eckart's approximation, which is good enough to size tiles by.
        self.peak_length: float = math.tau / deep * math.sqrt(math.tanh(deep * ocean.depth))

    def frequencies(self, wavenumbers: Array) -> Array:
        return np.asarray(np.sqrt(GRAVITY * wavenumbers * np.tanh(wavenumbers * self._ocean.depth)))

    def by_wavenumber(self, wavenumbers: Array) -> Array:
        """The variance for each unit of wavenumber, in all directions.

        In shallow water, Kitaigorodskii's factor and the group speed together leave this function of the wavenumber
        with the tail that it has in deep water.
        """
        ratios = self.frequencies(wavenumbers) / self.peak_frequency
        nearness = np.exp(-0.5 * ((ratios - 1) / np.where(ratios < 1, 0.07, 0.09)) ** 2)
        return np.asarray(self._scale / 2 / wavenumbers**3 * np.exp(-1.25 / ratios**4) * self._enhancement**nearness)

    def significant_height(self) -> float:
        wavenumbers = math.tau / self.peak_length * np.geomspace(0.1, 1000, 2000)
        return 4 * math.sqrt(np.trapezoid(self.by_wavenumber(wavenumbers), wavenumbers))

    def by_wave_vector(self, along_x: Array, along_z: Array) -> Array:
        """The variance for each unit of area in the plane of wave vectors. Directions spread as a squared sech."""
        wavenumbers = np.hypot(along_x, along_z)
        off_wind = (np.arctan2(along_x, along_z) - math.atan2(*self._ocean.wind) + math.pi) % math.tau
        ratios = self.frequencies(wavenumbers) / self.peak_frequency
        widening = np.minimum(np.maximum(ratios, 1 / ratios), _WIDEST_SPREAD)
        focus = math.pi / math.sqrt(12) / math.radians(self._ocean.spread_deg) / widening
        shares = focus / 2 / np.tanh(focus * math.pi) / np.cosh(focus * (off_wind - math.pi)) ** 2
        return np.asarray(self.by_wavenumber(wavenumbers) * shares / wavenumbers)
