"""Against the definition in docs/distance-fields.md, written again in plain Python."""

import itertools
import math

import numpy as np
import pytest
from scipy.optimize import minimize

from polykiln.synth.noise.fractal import BORDERS, CELLS, GRADIENT, NOISE_ROW, TABLE_ROWS, Fractal
from polykiln.synth.noise.gradient import GREATEST_VALUE, STEEPEST
from polykiln.synth.plant.bark import _fill_noise

K = [math.isqrt(prime << 64) % 2**32 | 1 for prime in (2, 3, 5, 7, 11)]
BASES = pytest.mark.parametrize("basis", [GRADIENT, CELLS, BORDERS])
CORNERS = np.array(list(np.ndindex(2, 2, 2)))


def fractal_noise(points, fractal):
    table = np.empty((TABLE_ROWS, len(points)))
    table[:3] = points.T
    _fill_noise(fractal, table)  # it only calls `fill_fractal`, which takes seconds to compile
    return table[NOISE_ROW]


def stir(bits):
    for shift, factor in ((16, K[3]), (15, K[4])):
        bits = (bits % 2**32 ^ bits % 2**32 >> shift) * factor % 2**32
    return bits ^ bits >> 16


def numbers(cell, key):
    bits = stir(sum(int(place) * factor for place, factor in zip(cell, K, strict=False)) % 2**32 ^ key)
    return [bits >> shift & 1023 for shift in (0, 10, 20)]


def weights(within):
    eased = 6 * within**5 - 15 * within**4 + 10 * within**3
    return np.where(CORNERS, eased, 1 - eased).prod(axis=1)


def octave(basis, point, key):
    cell = np.floor(point)
    if basis == GRADIENT:
        slopes = [
            np.insert([1 if b < 512 else -1, 1 if c < 512 else -1], (a >= 341) + (a >= 683), 0)
            for a, b, c in (numbers(cell + corner, key) for corner in CORNERS)
        ]
        return weights(point - cell) @ np.vecdot(slopes, point - cell - CORNERS) / 1.04
    around = [cell + shift for shift in itertools.product(range(-2, 3), repeat=3)]
    sites = [each + np.array(numbers(each, key)) / 1024 for each in around]
    first, second = np.sort(np.linalg.norm(sites - point, axis=1))[:2].clip(max=1)
    return 2 * first - 1 if basis == CELLS else 1 - 2 * min(4 * (second - first), 1)


@BASES
def test_it_is_as_the_manual_defines_it(basis):
    points, seed = np.random.default_rng(1).uniform(-40, 40, (25, 3)), 2**32 - 5
    keys = [stir(stir(seed) + number + 1) for number in range(2)]
    wanted = [(2 * octave(basis, point, keys[0]) + octave(basis, 2 * point, keys[1])) / 3 for point in points]
    assert fractal_noise(points, Fractal(basis, 2, seed)) == pytest.approx(wanted, abs=1e-12)


@BASES
def test_a_point_has_the_same_bits_in_any_company(basis):
    rng = np.random.default_rng(2)
    for center in [np.zeros(3), *rng.uniform(-9, 9, (40, 3))]:
        close = center + rng.uniform(-0.2, 0.2, (50, 3))
        scattered = fractal_noise(np.vstack([close, [99, 99, 99]]), Fractal(basis, 2, 0))
        assert np.array_equal(fractal_noise(close, Fractal(basis, 2, 0)), scattered[:-1])


def test_no_choice_of_slopes_passes_the_bounds_that_pruning_trusts():
    slopes = np.array([each for each in itertools.product((-1, 0, 1), repeat=3) if each.count(0) == 1])

    def terms(within):
        return weights(within)[:, None] * ((within - CORNERS) @ slopes.T)

    def value(within):
        return terms(within).max(axis=1).sum()

    def slope(both):
        step = 1e-6 * both[3:] / np.linalg.norm(both[3:])
        return ((terms(both[:3] + step) - terms(both[:3] - step)) / 2e-6).max(axis=1).sum()

    for measure, count, bound in ((value, 3, GREATEST_VALUE), (slope, 6, STEEPEST)):
        tries = sorted(np.random.default_rng(4).random((400, count)), key=measure)[-3:]
        options = {"method": "Nelder-Mead", "bounds": [(0, 1)] * count}
        most = max(-minimize(lambda x, measure=measure: -measure(x), x, **options).fun for x in tries)
        assert 0.95 * bound < most <= bound
