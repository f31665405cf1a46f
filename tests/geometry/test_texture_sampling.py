import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from polykiln.core.material import Image, Texture
from polykiln.geometry.color import linear_to_srgb, srgb_to_linear
from polykiln.geometry.texture_sampling import interpolate, sample_texture


def sample(pixels, uvs, srgb=False, **settings):
    return sample_texture(Texture(Image("test"), **settings), pixels, np.float32(uvs), srgb=srgb)


def test_srgb_by_hand_and_back():
    np.testing.assert_allclose(srgb_to_linear(np.array([0, 0.02, 0.5, 1])), [0, 0.02 / 12.92, 0.214041, 1], atol=1e-6)
    steps = np.linspace(0, 1, 256)
    np.testing.assert_allclose(linear_to_srgb(srgb_to_linear(steps)), steps, atol=1e-9)


def test_interpolation_by_hand():
    values, rows = np.float32([[0, 1], [4, 1], [8, 5]]), np.int32([[2, 2, 2], [0, 1, 2]])
    assert interpolate(values, rows, np.int32([1]), np.float32([[0.5, 0.25]])).tolist() == [[4, 2]]


@pytest.mark.parametrize(("wrap", "mode"), [("repeat", "grid-wrap"), ("clamp", "nearest"), ("mirror", "reflect")])
@pytest.mark.parametrize("nearest", [False, True])
@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_against_scipy(wrap, mode, nearest, kind):
    random, top = np.random.default_rng(0), np.iinfo(kind).max
    pixels, uvs = random.integers(0, top, (5, 7, 4), kind), np.float32(random.uniform(-2, 3, (500, 2)))
    at = (uvs * [7, 5] - 0.5).T[::-1]
    expected = [map_coordinates(pixels[..., channel] / top, at, order=1 - nearest, mode=mode) for channel in range(4)]
    np.testing.assert_allclose(sample(pixels, uvs, wrap=(wrap, wrap), nearest=nearest).T, expected, atol=1e-6)


def test_colour_is_filtered_in_linear_light_and_alpha_as_it_is():
    grey_and_alpha = np.uint8([[[0, 51], [255, 51]]])
    np.testing.assert_allclose(sample(grey_and_alpha, [[0.5, 0.5]], srgb=True), [[0.5, 0.5, 0.5, 0.2]], atol=1e-6)


def test_the_transform_scales_then_turns_then_moves():
    """(0.25, 0.125) is scaled to (0.5, 0.125), turned to (0.125, -0.5), and moved to texel 1 of row 2."""
    pixels = np.arange(16, dtype=np.uint8).reshape(4, 4, 1)
    found = sample(pixels, [[0.25, 0.125]], scale=(2, 1), rotation=np.pi / 2, offset=(0.25, 1.125))
    np.testing.assert_allclose(found, [[9 / 255] * 3 + [1]], atol=1e-6)


def test_uvs_that_are_not_finite_read_the_first_texel():
    assert sample(np.uint8([[[255], [0]]]), [[np.nan, 0], [np.inf, -1e30]]).tolist() == [[1, 1, 1, 1]] * 2
