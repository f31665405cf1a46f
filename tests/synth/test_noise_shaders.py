"""The noises of space, on the GPU."""

import numpy as np
import pytest
from noise_probes import probe

from polykiln.synth.noise.gradient import gradient_noise
from polykiln.synth.noise.lattice import noise_key
from polykiln.synth.noise.shaders import NOISE_SHADERS
from polykiln.synth.noise.worley import worley_squares

BODY = """
    let key = noise_key(words[0], 0u);
    let period = vec3i(vec3u(words[1], words[2], words[3]));
    let sites = worley_noise(key, row.xyz, period);
    results[id.x] = array(gradient_noise(key, row.xyz, period), sites.x, sites.y, 0.0, 0.0);
"""
# Whole numbers of 1024ths, so that a float32 holds them and their shifted copies.
POINTS = np.random.default_rng(0).integers(-40_000, 40_000, (600, 3)) / 1024


def on_the_gpu(points, period=(0, 0, 0)):
    return probe(NOISE_SHADERS, BODY, np.pad(points, ((0, 0), (0, 1))), [7, *period])[:, :3]


def test_they_are_the_cpus():
    with np.errstate(over="ignore"):
        key = noise_key(7, 0)
        expected = [(gradient_noise(key, point), *np.sqrt(worley_squares(key, point))) for point in POINTS.tolist()]
    assert on_the_gpu(POINTS) == pytest.approx(np.array(expected), abs=2e-6)


def test_perlin_is_zero_on_the_lattice():
    assert not on_the_gpu(np.round(POINTS), (3, 4, 5))[:, 0].any()


@pytest.mark.parametrize("period", [(4, 4, 4), (1, 2, 7), (5, 0, 3)])
def test_they_repeat_without_a_seam(period):
    values = on_the_gpu(POINTS, period)
    assert (on_the_gpu(POINTS + np.array(period) * [3, -2, 1], period) == values).all()
    assert values.std(axis=0).min() > 0.1
    for axis in np.eye(3):
        border = POINTS * (1 - axis)
        steps = on_the_gpu(border + axis / 1024, period) - on_the_gpu(border - axis / 1024, period)
        assert np.abs(steps).max() < 4 * 2 / 1024
