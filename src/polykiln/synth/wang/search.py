"""Finds where in the source each patch comes from: a place that matches, cuts well, and that no other patch has taken.

Every place is scored at once by correlation (Kwatra et al. 2003), and the best few are tried with a real cut.
"""

from collections.abc import Sequence

import numpy as np
from scipy import fft, ndimage

from polykiln.core.arrays import F32_2D, F32_3D, U16_3D, Array
from polykiln.core.parallel import parallel_map
from polykiln.synth.wang.balance import Balance
from polykiln.synth.wang.loops import rough_loop
from polykiln.synth.wang.pasting import edges_in, errors_of
from polykiln.synth.wang.phase import places_in_step
from polykiln.synth.wang.stock import Stock, detail_of
from polykiln.synth.wang.windows import Place, shrunk, window
from polykiln.synth.wang.zones import TILE_STARTS, Kind, band_of, tolls_of

_MOST_CELLS = 64  # along a tile
_COMPONENTS = 4  # of all the maps together
# Two patches that are nearer than this, in tiles, show the same things at nearly the same place in a tile.
_NEARNESS = 1 / 20
# What it costs to take the very place of an earlier patch, against a match of 0 at best and 1 by chance.
_TAKEN = 0.35
_SHARED_TAKEN = 3  # times as much, if that patch is in many tiles
_IMBALANCE = 0.5  # against the cost of a usual cut
_CORNER_TRIES = 200
_WHIM = 0.03  # by which seeds differ


class Search:
    def __init__(self, stock: Stock, tile_size: int, is_regular: bool, seed: int) -> None:
        self._random, self._is_regular = np.random.default_rng(seed), is_regular
        self._cells = min(_MOST_CELLS, tile_size // 2)
        self.cell = tile_size // self._cells
        small = shrunk(stock.texels, self.cell)
        self._mean = small.mean(axis=(0, 1), dtype=np.float64).astype(np.float32)
        rows = ((small - self._mean) * stock.weights).reshape(-1, small.shape[2]).astype(np.float64)
        axes = np.linalg.eigh(np.einsum("ni,nj->ij", rows, rows))[1][:, -_COMPONENTS:]
        self._axes = (stock.weights[:, None] * axes).astype(np.float32)
        self._guide = self._guide_of(small, stock.wraps)
        self._edges = edges_in(self._guide)
        shared = [kind for kind in TILE_STARTS if kind != "middle" and not is_regular]
        self._balances = {kind: Balance(self._guide, self._edges, kind, self._cells) for kind in shared}
        self._shape = shape = small.shape[0], small.shape[1]
        self._spectra = fft.rfft2(self._guide.transpose(2, 0, 1))
        power = fft.rfft2((self._guide**2).sum(axis=2))
        self._energies = {
            kind: fft.irfft2(power * fft.rfft2(band_of(kind, self._cells), shape).conj(), shape) for kind in TILE_STARTS
        }
        down, across = (
            np.arange(side) <= side - self._cells * (not wraps) for side, wraps in zip(shape, stock.wraps, strict=True)
        )
        self._fits, self._taken = down[:, None] & across, np.zeros(shape, np.float32)
        self._in_step: dict[Kind, Array] = {}
        y, x = (np.minimum(np.arange(side), side - np.arange(side)) / self._cells for side in shape)
        self._mark = np.exp(-(y[:, None] ** 2 + x**2) / (2 * _NEARNESS**2)).astype(np.float32)

    def corners(self, count: int) -> list[Place]:
        """In a pattern, all are in step with the first."""
        hopeful, places = np.flatnonzero(self._fits), list[Place]()
        for _ in range(count):
            if self._is_regular and len(places) == 1:
                first = window(self._guide, places[0], self._cells)
                self._in_step = {kind: places_in_step(self._guide, first, kind, self._fits) for kind in TILE_STARTS}
                hopeful = self._hopeful(self._scores(first, "corner"), "corner")
            tried = self._best(hopeful, self._random.random(len(hopeful)), "corner", _CORNER_TRIES)
            places.append(self._take(tried, np.zeros(len(tried)), "corner"))
        return [(row * self.cell, column * self.cell) for row, column in places]

    def patches(self, grounds: Sequence[U16_3D], kind: Kind, tries: int) -> list[Place]:
        """For each ground, where the square that is best laid on it starts."""
        tolls, whims = tolls_of(kind, self._cells), self._random.random(self._shape, np.float32) * _WHIM

        def tried(ground: U16_3D) -> tuple[list[Place], Array]:
            guide = self._guide_of(shrunk(ground, self.cell))
            scores = self._scores(guide, kind)
            hopeful = self._hopeful(scores, kind)
            places = self._best(hopeful, scores.flat[hopeful] + whims.flat[hopeful], kind, tries)
            edges, costs = edges_in(guide), []
            for place in places:
                patch, more = (window(each, place, self._cells) for each in (self._guide, self._edges))
                costs.append(rough_loop(tolls * errors_of(guide - patch, edges + more))[0])
            return places, np.array(costs) / np.median(costs)

        chosen = [self._take(places, costs, kind) for places, costs in parallel_map(tried, grounds)]
        return [(row * self.cell, column * self.cell) for row, column in chosen]

    def _guide_of(self, small: F32_3D, wraps: tuple[bool, bool] = (False, False)) -> F32_3D:
        return detail_of(np.einsum("yxi,ij->yxj", small - self._mean, self._axes), self._cells, wraps)

    def _scores(self, guide: F32_3D, kind: Kind) -> F32_2D:
        """The squared difference, over what chance would give. Otherwise the blandest place would always win."""
        weighed = guide * band_of(kind, self._cells)[:, :, None]
        spectra = fft.fft(fft.rfft(weighed.transpose(2, 0, 1), self._shape[1]), self._shape[0], axis=1)
        likeness = fft.irfft2((self._spectra * spectra.conj()).sum(axis=0), self._shape)
        return np.asarray(1 - 2 * likeness / (self._energies[kind] + (weighed * guide).sum() + 1e-6))

    def _hopeful(self, scores: F32_2D, kind: Kind) -> Array:
        """Flat indices of the local minima. A pattern must stay in step, however crowded those places are."""
        allowed = self._in_step.get(kind, self._fits)
        fitting = np.where(allowed, scores, np.inf)
        return np.flatnonzero(allowed & (fitting <= ndimage.minimum_filter(fitting, 3, mode="wrap")))

    def _best(self, hopeful: Array, scores: Array, kind: Kind, count: int) -> list[Place]:
        rows, columns = np.divmod(hopeful, self._shape[1])
        order = np.argsort(scores + self._crowding(rows, columns, kind), kind="stable")[:count]
        return list(zip(rows[order].tolist(), columns[order].tolist(), strict=True))

    def _crowding(self, rows: Array, columns: Array, kind: Kind) -> Array:
        starts = np.array(TILE_STARTS[kind])[:, :, None] * self._cells // 2
        taken = self._taken[(rows + starts[:, 0]) % self._shape[0], (columns + starts[:, 1]) % self._shape[1]]
        return np.asarray(_TAKEN * taken.max(axis=0))

    def _take(self, places: list[Place], costs: Array, kind: Kind) -> Place:
        rows, columns = np.array(places).T
        costs = costs + self._crowding(rows, columns, kind)
        if kind in self._balances:
            costs += _IMBALANCE * self._balances[kind].costs(places)
        place = places[int(np.argmin(costs))]
        if kind in self._balances:
            self._balances[kind].add(place)
        for start in np.array(TILE_STARTS[kind]) * self._cells // 2 + place:
            self._taken += np.roll(self._mark, start, (0, 1)) * (1 if kind == "middle" else _SHARED_TAKEN)
        return place
