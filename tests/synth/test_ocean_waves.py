"""The ocean's spectra and its CPU twin, against theory that shares no code with them."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq

from polykiln.synth.ocean.bands import SIDE, live_bands
from polykiln.synth.ocean.course import Course
from polykiln.synth.ocean.settings import Ocean, Wake
from polykiln.synth.ocean.twin import Twin

G = 9.81


def jonswap_height(wind, fetch, depth):
    """Hasselmann's spectrum by frequency, times Kitaigorodskii's factor for the depth."""
    alpha, peak = 0.076 * (wind**2 / (fetch * G)) ** 0.22, 22 * (G**2 / (wind * fetch)) ** (1 / 3)

    def density(omega):
        width = 0.07 if omega < peak else 0.09
        enhancement = 3.3 ** math.exp(-((omega - peak) ** 2) / (2 * width**2 * peak**2))
        kh = min(brentq(lambda kh: G / depth * kh * math.tanh(kh) - omega**2, 1e-9, 1e9), 100)
        shallows = math.tanh(kh) ** 2 / (1 + 2 * kh / math.sinh(2 * kh))
        return alpha * G**2 / omega**5 * math.exp(-1.25 * (peak / omega) ** 4) * enhancement * shallows

    return 4 * math.sqrt(quad(density, 0.2 * peak, 20 * peak, points=[peak], limit=200)[0])


def theory_of(ocean):
    wind = math.hypot(*ocean.wind)
    if ocean.spectrum == "jonswap":
        return jonswap_height(wind, ocean.fetch, ocean.depth)
    if ocean.spectrum == "phillips":
        return 2 * math.sqrt(0.0081) * wind**2 / G
    return 2 * math.sqrt(0.0081 / 0.74) * (1.026 * wind) ** 2 / G


SEAS = [
    *(
        Ocean(spectrum=name, wind=wind)
        for name in ("phillips", "pierson-moskowitz")
        for wind in ((3, 0), (-6, 8), (0, -20), (25, 25))
    ),
    Ocean(wind=(4, 0), fetch=2000),
    Ocean(),
    Ocean(wind=(0, 25), fetch=500_000, spread_deg=5),
    Ocean(wind=(15, 0), depth=6, spread_deg=90),
]


@pytest.mark.parametrize("ocean", SEAS, ids=lambda each: f"{each.spectrum} {each.wind}")
def test_the_significant_height_is_the_spectrums(ocean):
    random = np.random.default_rng(0)
    for seed in range(3):
        twin = Twin(replace(ocean, seed=seed))
        places = random.uniform(-20, 20, (2, 20_000)) * twin.bands[0].size
        heights = twin.shifts(places, random.uniform(0, 1000), (1,))
        assert 4 * heights.std() == pytest.approx(theory_of(ocean), rel=0.05)


@pytest.mark.parametrize("wind", [0.5, 10, 40])
def test_the_bands_meet_without_a_gap_or_an_overlap(wind):
    bands = live_bands(Ocean(wind=(wind, 0), fetch=1e8))
    for longer, shorter in itertools.pairwise(bands):
        assert 0 < shorter.wavenumbers.min() - longer.wavenumbers.max() < math.tau / shorter.size
    assert all(np.abs(band.modes).max() < SIDE / 2 for band in bands)


def test_waves_run_with_the_wind_and_spread_as_asked():
    band = live_bands(Ocean(wind=(-6, 8), spread_deg=15), 1)[0]
    is_peak = np.abs(band.wavenumbers / band.wavenumbers[band.variances.argmax()] - 1) < 0.1
    angles = np.degrees(np.angle(band.wave_vectors[is_peak] @ (1, 1j) / (-6 + 8j)))
    assert np.average(angles, weights=band.variances[is_peak]) == pytest.approx(0, abs=1)
    assert np.average(angles**2, weights=band.variances[is_peak]) ** 0.5 == pytest.approx(15, rel=0.1)


def summed(ocean, places, seconds):
    """Gerstner's waves one by one, at the frequencies that the depth gives them."""
    shifts = np.zeros((3, places.shape[1]))
    for band in live_bands(ocean, 2):
        wavenumbers = np.hypot(*band.wave_vectors.T)
        frequencies = np.sqrt(G * wavenumbers * np.tanh(wavenumbers * ocean.depth))
        phases = band.wave_vectors @ places + (np.angle(band.amplitudes) - frequencies * seconds)[:, None]
        shifts[1] += np.abs(band.amplitudes) @ np.cos(phases)
        orbits = np.abs(band.amplitudes) * band.wave_vectors.T / wavenumbers
        shifts[::2] -= ocean.choppiness * orbits @ np.sin(phases)
    return shifts


@pytest.mark.parametrize("depth", [1000, 5])
def test_the_twin_finds_the_water_that_the_waves_have_carried_over_a_place(depth):
    ocean = Ocean(seed=4, level=7, depth=depth)
    rests = np.random.default_rng(1).uniform(-500, 500, (2, 60)) + 1e6
    shifts = summed(ocean, rests, 3.3)
    errors = Twin(ocean).heights(rests + shifts[::2], 3.3) - 7 - shifts[1]
    assert np.abs(errors).max() < 0.01 * theory_of(ocean)
    assert np.abs(Twin(ocean).shifts(rests + shifts[::2], 3.3)[1] - shifts[1]).max() > 0.05 * theory_of(ocean)


def test_no_wind_leaves_a_level_sea_and_seeds_share_nothing():
    places = np.random.default_rng(2).uniform(0, 3000, (2, 2000))
    assert np.abs(Twin(Ocean(wind=(0, 0), level=2)).heights(places, 5) - 2).max() < 1e-9
    one, other = (Twin(Ocean(seed=seed)).heights(places, 0) for seed in (0, 1))
    assert abs(np.corrcoef(one, other)[0, 1]) < 0.1


def test_a_vessel_keeps_its_speed_round_a_loop_and_runs_straight_on_from_an_open_path():
    places, headings = Course(Wake(((0, 0), (30, 40)), speed=5, seconds=2)).at(np.array([0.0, 2, 7, 22]))
    assert places == pytest.approx(np.array([[-6, -8], [0, 0], [15, 20], [60, 80]]))
    assert headings == pytest.approx(np.tile([0.6, 0.8], (4, 1)))
    places, _ = Course(Wake(((50, 0), (0, 50), (-50, 0), (0, -50), (50, 0)), speed=5)).at(np.arange(-70, 200, 0.5))
    assert np.hypot(*places.T) == pytest.approx(50, rel=0.03)
    assert np.hypot(*np.diff(places, axis=0).T) == pytest.approx(2.5, rel=0.01)
