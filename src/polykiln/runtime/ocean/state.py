"""The row that tells the ocean's passes where the sea is, and what it is like."""

import math
from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import Array
from polykiln.runtime.ocean.layouts import FINEST_CELL, FINEST_WIDTH, SEA, TILE_CELLS, WIDTH_COUNT
from polykiln.runtime.props import MOST_LAMPS
from polykiln.runtime.world import Lamp, Land, View
from polykiln.synth.ocean import foam
from polykiln.synth.ocean.bands import SHOALING_HEIGHTS, SIDE, Band
from polykiln.synth.ocean.settings import Ocean
from polykiln.synth.ocean.spectrum import Spectrum

# Of pure water, for each metre: red is gone in a few.
_ABSORPTION = np.array([0.33, 0.05, 0.015])
# What silt and plankton take, for each depth of clarity. Light goes down and comes back, and with the above
# about a twentieth of the green is left.
_MURK = np.array([0.7, 0.55, 0.68]) * math.log(20) / 2
# Gusts lie on a tile so many times the widest band's, and drift at this share of the wind's speed.
_GUST_TILE, _GUST_DRIFT = 4.37, 0.3
# The most that a cell of the mesh takes of the picture, unless its rings would then pass these reaches.
_CELL_PIXELS, _REACHES = 14, (64.0, 208.0)
_LEAST_LAST_CELL = 16.0
_SLOPE_BINS = 64


def _lost_slopes(ocean: Ocean, bands: Sequence[Band]) -> Array:
    """The variance of slope, along both axes together, that a texel of each width averages away."""
    wavenumbers, variances = (
        np.concatenate([getattr(each, name) for each in bands]) for name in ("wavenumbers", "variances")
    )
    slopes, edges = np.histogram(np.log(wavenumbers), _SLOPE_BINS, weights=variances * wavenumbers**2)
    spans = np.outer(FINEST_WIDTH * 2.0 ** np.arange(WIDTH_COUNT), np.exp((edges[1:] + edges[:-1]) / 2))
    # Ripples finer than any band: a twentieth of the slopes that Cox and Munk measured.
    ripples = (0.003 + 0.00512 * ocean.wind_speed) / 20
    return np.asarray(ripples - np.expm1(-(spans**2) / 4) @ slopes)


def _buried_lamps(lamps: Sequence[Lamp], land: Land | None) -> Array:
    """Lamps cast no shadows. But a glint shows from far away, so the open sea must know those that are under rock."""
    is_buried = np.zeros(MOST_LAMPS, bool)
    if lamps and land and land.terrain.caves:
        from polykiln.geometry.terrain.surface import Surface

        x, y, z = np.subtract([lamp.position for lamp in lamps[:MOST_LAMPS]], land.position).T
        is_buried[: len(y)] = y < Surface(land.terrain).height_at(x, z)
    return np.packbits(is_buried, bitorder="little").view("<u4")


class SeaState:
    def __init__(self, ocean: Ocean, bands: Sequence[Band], land: Land | None, lamps: Sequence[Lamp]) -> None:
        self._ocean, self._land, spectrum = ocean, land, Spectrum(ocean)
        self._axes = np.array(
            [*(band.axes for band in bands), bands[1].axes * bands[1].size / bands[0].size / _GUST_TILE]
        )
        self._surf_frequency = spectrum.peak_frequency
        self._last_ring = math.ceil(math.log2(max(spectrum.peak_length / 3, _LEAST_LAST_CELL) / FINEST_CELL))
        self._height = math.hypot(*(band.significant_height for band in bands))
        self.row = SEA.one(
            color=ocean.color,
            extinction=_ABSORPTION + _MURK / ocean.clarity,
            significant_height=self._height,
            buried_lamps=_buried_lamps(lamps, land),
            last_ring=self._last_ring,
            wake_count=len(ocean.wakes),
            surf_frequency=self._surf_frequency,
            breaking_squeeze=foam.breaking_squeeze(ocean),
            whitecap_cover=foam.whitecap_cover(ocean),
            surf_foam=min(ocean.foam, 1),
            lost_slopes=_lost_slopes(ocean, bands),
        )
        self._bands = own = self.row["bands"][0]
        own["axis"], own["texel"] = self._axes[:, 0], 1 / np.hypot(*self._axes[:, 0].T) / SIDE
        own["strain"][:-1] = [band.strain for band in bands]
        own["shoaling_depth"][:-1] = [max(SHOALING_HEIGHTS * band.significant_height, 1e-6) for band in bands]
        own["foam_weight"][:2] = own["strain"][:2] / np.linalg.norm(own["strain"][:2])

    def move(self, view: View, seconds: float, picture_height: int) -> tuple[int, int]:
        """Returns how many tiles the mesh's rings may have along a side, and how many rings there are."""
        row, (x, y, z), wind = self.row, view.position.tolist(), self._ocean.wind
        origins = self._axes @ (x, z)
        origins[-1] -= self._axes[-1] @ wind * _GUST_DRIFT * seconds
        self._bands["origin"] = origins % 1
        row["level"], row["surf_phase"] = self._ocean.level - y, self._surf_frequency * seconds / math.tau % 1
        cells, rests = zip(divmod(x, FINEST_CELL), divmod(z, FINEST_CELL), strict=True)
        row["camera_cell"], row["camera_rest"] = [each % (2 * TILE_CELLS << self._last_ring) for each in cells], rests
        focal = picture_height / 2 / math.tan(math.radians(view.field_of_view_deg) / 2)
        row["reach"] = reach = min(max(2 * focal / _CELL_PIXELS, _REACHES[0]), _REACHES[1])
        # A ring that cannot reach the water from this height has no tiles.
        row["first_ring"] = first = int(abs(self._ocean.level - y) / reach / FINEST_CELL).bit_length()
        if self._land:
            (left, _, top), (width, depth) = self._land.position, self._land.terrain.grid.size
            farthest = math.hypot(abs(left + width / 2 - x) + width / 2, abs(top + depth / 2 - z) + depth / 2)
            row["flat_reach"] = max(farthest, 1.5 * reach * FINEST_CELL * 2**self._last_ring)
        return 4 * math.ceil(reach / TILE_CELLS / 2) + 2, max(self._last_ring + 1 - first, 0)
