"""A spectrum as waves on square tiles, each of which holds one ring of wavenumbers."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polykiln.core.arrays import Array
from polykiln.synth.ocean.settings import Ocean
from polykiln.synth.ocean.spectrum import Spectrum

SIDE = 512
BAND_COUNT, LOW_BANDS = 3, 2  # the low ones displace
# The most waves across a tile. A low band keeps five texels to a wave, so that a mesh can read it linearly.
LOW_MODES, HIGH_MODES = 96, 224
# Live waves make whole turns in this time, so that their phases are exact in 32-bit integers however late it is.
LIVE_SECONDS = 4096.0
# In radians. No two tiles line up with each other, or with an axis, so their sum does not repeat.
_TURNS = 0.35, 1.31, 2.48
# The widest tile, in the peak's wavelengths: as many as there is room for, between these sizes.
_MOST_PEAKS, _LEAST_PEAKS, _WIDEST_TILE = 28, 10, (400.0, 4000.0)
_FINEST_TILE, _TILE_RATIO = (6.0, 24.0), 113.0
# In water as deep as this many of its significant heights, a band keeps 63% of them. No trough then meets the bed.
SHOALING_HEIGHTS = 1.5
# Past a terrain's edge, the bed is taken to fall away at this slope.
SHELF_SLOPE = 0.1


@dataclass(frozen=True, eq=False)
class Band:
    """The height is the real part of the sum of `amplitudes * exp(i (k . x - frequency * t))`."""

    size: float
    turn: float  # of its first axis, from +X towards +Z
    modes: Array  # (count, 2): the waves across the tile, along each of its axes. Reversed, it lists their opposites
    amplitudes: Array
    harmonics: Array  # the turns that each makes in `seconds`
    seconds: float

    @cached_property
    def axes(self) -> Array:
        """From an X and a Z to shares of the tile."""
        return _axes(self.size, self.turn)

    @cached_property
    def wave_vectors(self) -> Array:
        return np.asarray(math.tau * self.modes @ self.axes)

    @cached_property
    def wavenumbers(self) -> Array:
        return np.asarray(np.hypot(*self.wave_vectors.T))

    @cached_property
    def variances(self) -> Array:
        return np.asarray(np.abs(self.amplitudes) ** 2 / 2)

    @cached_property
    def significant_height(self) -> float:
        return 4 * math.sqrt(self.variances.sum())

    @cached_property
    def strain(self) -> float:
        """The deviation of its slope, which is also that of the linear part of its Jacobian. It is never zero."""
        return max(math.sqrt(self.variances @ self.wavenumbers**2), 1e-6)

    def coefficients(self, seconds: float) -> Array:
        """Of the height's Fourier series."""
        phases = (self.harmonics * (seconds / self.seconds % 1) % 1 * math.tau).astype(np.float32)
        waves = self.amplitudes * (np.cos(phases) - 1j * np.sin(phases))
        return np.asarray((waves + waves[::-1].conj()) / 2)

    def field(self, coefficients: Array, side: int) -> Array:
        """The sum of such a series, with a row for each step along the second axis."""
        half, (columns, rows) = np.zeros((side, side // 2 + 1), np.complex64), self.modes.T
        is_kept = columns >= 0
        half[rows[is_kept], columns[is_kept]] = coefficients[is_kept]
        return np.fft.irfft2(half, norm="forward")


def _axes(size: float, turn: float) -> Array:
    cosine, sine = math.cos(turn) / size, math.sin(turn) / size
    return np.array([[cosine, sine], [-sine, cosine]])


def band_of(
    ocean: Ocean, number: int, size: float, turn: float, ring: tuple[float, float], seconds: float, samples: int = 1
) -> Band:
    """Of the waves of which more than `ring[0]` cross the tile, and at most `ring[1]`.

    Only phases are random, so that every seed has the spectrum's energy. That is averaged over `samples` squared
    points round each wave, for tiles too small to resolve the peak.
    """
    spectrum, most = Spectrum(ocean), int(ring[1])
    modes = np.indices((2 * most + 1,) * 2).reshape(2, -1).T - most
    counts = np.hypot(*modes.T)
    modes = modes[(counts > ring[0]) & (counts <= ring[1])]
    vector_from_mode = math.tau * _axes(size, turn)
    offsets = itertools.product((np.arange(samples) + 0.5) / samples - 0.5, repeat=2)
    densities = np.mean([spectrum.by_wave_vector(*((modes + each) @ vector_from_mode).T) for each in offsets], axis=0)
    phases = np.random.default_rng([ocean.seed, number]).uniform(0, math.tau, len(modes))
    amplitudes = (np.sqrt(2 * densities) * math.tau / size * np.exp(1j * phases)).astype(np.complex64)
    frequencies = spectrum.frequencies(math.tau / size * np.hypot(*modes.T))
    harmonics = np.maximum(np.rint(frequencies * seconds / math.tau), 1).astype(np.uint32)
    return Band(size, turn, modes, amplitudes, harmonics, seconds)


def live_bands(ocean: Ocean, count: int = BAND_COUNT) -> list[Band]:
    """The first so many, from the longest waves to the shortest."""
    peak = Spectrum(ocean).peak_length
    widest = max(float(np.clip(_MOST_PEAKS * peak, *_WIDEST_TILE)), _LEAST_PEAKS * peak)
    finest = float(np.clip(widest / _TILE_RATIO, *_FINEST_TILE))
    sizes = widest, math.sqrt(widest * finest), finest
    lows = 0.0, *(LOW_MODES * finer / wider for wider, finer in itertools.pairwise(sizes))
    rings = list(zip(lows, (LOW_MODES, LOW_MODES, HIGH_MODES), strict=True))
    return [band_of(ocean, at, sizes[at], _TURNS[at], rings[at], LIVE_SECONDS) for at in range(count)]
