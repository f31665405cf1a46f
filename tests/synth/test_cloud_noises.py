"""The volumes and the weather that clouds are made of."""

import numpy as np
import pytest
from scipy import ndimage

from polykiln.gpu.context import shared_gpu
from polykiln.synth.clouds.settings import CLEAR
from polykiln.synth.clouds.volumes import MEAN_BILLOW, noises_of, texels_of
from polykiln.synth.clouds.weather import depths_within, fitted, generated_weather


@pytest.fixture(scope="module")
def noises():
    return noises_of(shared_gpu(), 0)


def steps_along(values, axis):
    """The mean step between each slice and the next, of which the last wraps round."""
    slices = np.moveaxis(values, axis, 0)
    return np.abs(np.roll(slices, -1, axis=0) - slices).reshape(len(slices), -1).mean(axis=1)


@pytest.mark.parametrize("name", ["shape", "detail"])
def test_a_volume_tiles_and_each_channel_is_finer_than_the_last(noises, name):
    texels = texels_of(shared_gpu(), getattr(noises, name)) / np.float32(255)
    steps = np.array([[steps_along(texels[..., channel], axis) for axis in range(3)] for channel in range(4)])
    assert np.all(steps[:, :, -1] < 1.1 * steps[:, :, :-1].max(axis=2))
    assert np.all(np.diff(np.log2(steps.mean(axis=(1, 2)))) > 0.7)
    assert texels[..., 2:].mean() == pytest.approx(MEAN_BILLOW, abs=0.02)


@pytest.mark.parametrize("coverage", [0, 0.05, 0.3, 0.9, 1])
def test_the_weather_covers_the_share_that_is_asked(noises, coverage):
    weather = generated_weather(noises.plan, coverage)
    assert np.mean(weather > CLEAR) == pytest.approx(coverage, abs=1e-3) and 0 <= weather.min() <= weather.max() <= 1


def test_the_weather_wraps_and_does_not_repeat_within_itself(noises):
    weather = generated_weather(noises.plan, 0.5)
    assert all(steps[-1] <= steps[:-1].max() for steps in (steps_along(weather, 0), steps_along(weather, 1)))
    likeness = np.fft.fftshift(np.fft.irfft2(np.abs(np.fft.rfft2(weather - weather.mean())) ** 2))
    peak, likeness[224:288, 224:288] = likeness.max(), 0
    assert likeness.max() < 0.3 * peak


def test_depths_are_distances_to_a_disc_across_the_maps_edge():
    rows, columns = np.indices((128, 128)) - 64
    outside = np.hypot(rows, columns) - 20
    depths = depths_within(np.roll(np.float32(outside < 0), 64, axis=1), 10.0, 50.0)
    depths, near = np.roll(depths, 64, axis=1), (outside > 2) & (outside < 40)
    assert np.abs(depths + 10 * outside)[near].max() < 10 and np.allclose(depths[outside < -8], 50)


@pytest.mark.parametrize(
    ("shape", "fitted_shape"), [((1, 1), (256, 256)), ((300, 600), (300, 600)), ((1, 4096), (1, 1024))]
)
def test_a_painted_map_keeps_its_proportions_and_its_mean(shape, fitted_shape):
    painted = ndimage.gaussian_filter(np.random.default_rng(0).random(shape, np.float32), 2)
    assert fitted(painted).shape == fitted_shape and fitted(painted).mean() == pytest.approx(painted.mean(), abs=0.01)
