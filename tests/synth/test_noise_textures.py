"""Whole textures: they wrap, they are filtered, and the GPU agrees."""

import numpy as np
import pytest
from hypothesis import given, settings
from noise_probes import probe
from noise_recipes import HEIGHT, RISING, grid, texture_of, textures

from polykiln.core.parallel import using_threads
from polykiln.geometry.color import linear_to_srgb
from polykiln.pipeline.synth.noise.maps import noise_maps
from polykiln.pipeline.synth.noise.presets import PRESETS
from polykiln.pipeline.synth.noise.recipe import read_noise
from polykiln.synth.texture.evaluating import evaluate
from polykiln.synth.texture.layers import Layer
from polykiln.synth.texture.lowering import noise_words
from polykiln.synth.texture.seams import seam_ratio
from polykiln.synth.texture.shaders import NOISE_TEXTURE_SHADERS

UV = np.random.default_rng(0).integers(-3 << 20, 3 << 20, (2, 1024)) / 2**20  # which a float32 holds
BODY = """
    let texel = noise_texel_at(3u, vec2i(i32(row.w)), row.xy, row.z);
    results[id.x] = array(texel.color.r, texel.color.g, texel.color.b, texel.height, texel.roughness);
"""
quickly = settings(max_examples=40, deadline=None, derandomize=True, database=None)


def on_the_gpu(words, uv, width, repeats=0):
    rows = np.column_stack([*uv, np.full((uv.shape[1], 2), (width, repeats))])
    return probe(NOISE_TEXTURE_SHADERS, BODY, rows, [9, 9, 9, *words]).T


def check_wrapping(texture):
    """A jump in a value or in a slope would show at every point of the border, however small the step."""
    words, step = noise_words(texture), 1e-9
    assert np.abs(evaluate(words, UV + np.array([[2], [-1]])) - evaluate(words, UV)).max() <= 1e-6
    for axis in np.eye(2)[:, :, None]:
        border = UV[:, :256] % 1 * (1 - axis)
        places = np.hstack([border + axis * u for u in (1 - 2 * step, 1 - step, 0, step)])
        far, near, first, second = np.hsplit(evaluate(words, places), 4)
        slopes = np.abs(np.stack([near - far, second - first]))
        assert (np.abs(first - near) <= 1.5 * slopes.max(axis=0) + 1e-8).mean() > 0.99
        # Stripes and grids have creases of their own there.
        if not any(each.pattern in ("stripes", "saw") or each.jitter < 1 for each in texture.layers):
            assert np.isclose(near - far, second - first, rtol=0.02, atol=1e-11).mean() > 0.98


def check_agreement(texture, width, wraps):
    """They may differ by what moving the point a few of a float32's steps would change."""
    words = noise_words(texture, wraps=wraps)
    places = np.hstack([UV + shift[:, None] for shift in 4e-7 * np.vstack([(0, 0), np.eye(2), -np.eye(2)])])
    expected, *moved = np.hsplit(evaluate(words, places, width), 5)
    allowed = 1e-3 + 2 * np.abs(moved - expected).max(axis=0)
    differences = np.abs(on_the_gpu(words, UV, width) - expected)
    assert (differences <= allowed).all()
    assert np.median(differences) < 1e-4


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_wraps(name):
    texture = read_noise(name)
    check_wrapping(texture)
    maps = noise_maps(texture, 128)
    assert max(map(seam_ratio, maps)) < 1.1
    assert maps.color.std(axis=(0, 1)).min() > 2


def test_a_seam_is_noticed():
    words = noise_words(read_noise("rust"), wraps=False)
    assert seam_ratio(255 * evaluate(words, grid(128), 1 / 128)[0].reshape(128, 128)) > 1.5


@pytest.mark.parametrize("name", PRESETS)
def test_the_gpu_agrees_on_a_preset(name):
    texture = read_noise(name)
    for width, wraps in (0, True), (1 / 2048, False), (1 / 60, True):
        check_agreement(texture, width, wraps)


@quickly
@given(textures())
def test_any_recipe_wraps_and_the_gpu_agrees_on_it(texture):
    check_wrapping(texture)
    check_agreement(texture, 1 / 2048, wraps=True)
    check_agreement(texture, 1 / 50, wraps=False)


def test_endless_noise_never_repeats_and_is_exact_far_away():
    words = noise_words(read_noise("moss"), wraps=False)
    near, far = on_the_gpu(words, UV, 1 / 512), on_the_gpu(words, UV, 1 / 512, repeats=-1_000_000)
    assert far == pytest.approx(evaluate(words, UV - 1e6, 1 / 512), abs=2e-4)
    for other in far, on_the_gpu(words, UV + 1, 1 / 512):
        assert abs(np.corrcoef(near[HEIGHT], other[HEIGHT])[0, 1]) < 0.2


@pytest.mark.parametrize("name", PRESETS)
def test_a_small_map_is_nearer_the_true_mean_of_each_texel_than_a_plain_sample_is(name):
    texture, size = read_noise(name), 32
    scattered = grid(8 * size) + np.random.default_rng(0).uniform(-0.5, 0.5, (2, 64 * size**2)) / (8 * size)
    means = evaluate(noise_words(texture), scattered)[:3].reshape(3, size, 8, size, 8).mean(axis=(2, 4))
    true = linear_to_srgb(means.reshape(3, -1).T)
    plain = linear_to_srgb(evaluate(noise_words(texture), grid(size))[:3].T)
    baked = noise_maps(texture, size).color.reshape(-1, 3) / 255
    assert np.linalg.norm(baked - true) < 0.5 * np.linalg.norm(plain - true)


def test_normals_against_finite_differences_in_metres():
    texture = texture_of(Layer(pattern="perlin", cells=(3, 5), octaves=2, height=RISING), size=2.5, relief=0.4)
    words, uv, step = noise_words(texture), grid(256), 1e-6
    across, down = (
        (evaluate(words, uv + step * axis) - evaluate(words, uv - step * axis))[HEIGHT] * 0.4 / (2 * step * 2.5)
        for axis in np.eye(2)[:, :, None]
    )
    # Green is up, against v.
    expected = np.column_stack([-across, down, np.ones_like(down)])
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    errors = np.linalg.norm(noise_maps(texture, 256).normal.reshape(-1, 3) / 127.5 - 1 - expected, axis=1)
    assert expected[:, :2].std(axis=0).min() > 0.15
    assert np.degrees(np.quantile(errors, 0.99)) < 0.6


def test_the_same_bytes_on_any_number_of_threads():
    made = []
    for count in 1, 5:
        with using_threads(count):
            made.append([pixels.tobytes() for pixels in noise_maps(read_noise("rust"), 300)])
    assert made[0] == made[1]
