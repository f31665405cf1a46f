"""A texture's patterns and ramps, against independent references."""

import numpy as np
import pytest
from noise_recipes import HEIGHT, RISING, grid, texture_of, values_of
from scipy.spatial import KDTree

from polykiln.synth.noise.lattice import bits_at, noise_key
from polykiln.synth.texture import code
from polykiln.synth.texture.evaluating import evaluate
from polykiln.synth.texture.layers import PATTERNS, Layer, Paint, Warp
from polykiln.synth.texture.lowering import noise_words, statistics_of

UV = np.random.default_rng(0).uniform(0, 1, (2, 20_000))


def first_key(**keys):
    seed = noise_words(texture_of(Layer(height=RISING, **keys)))[code.HEADER_WORDS + 1]
    with np.errstate(over="ignore"):
        return noise_key(seed, 0)


def shift_of(key):
    return np.array([key & 255, key >> 8 & 255]) / 256


def flat(value):
    return ((0.0, (value,)),)


@pytest.mark.parametrize(("cells", "jitter"), [((9, 9), 1.0), ((7, 2), 1.0), ((1, 3), 0.6)])
def test_worley_against_a_search_of_every_site(cells, jitter):
    key, squares = first_key(pattern="worley", cells=cells), np.array(list(np.ndindex(cells)))
    with np.errstate(over="ignore"):
        bits = np.array([bits_at(key, x, y, 0.0) for x, y in squares.tolist()])
    shares = (bits[:, None] >> [0, 10, 20] & 1023) / 1024
    sites = squares + 0.5 + jitter * (shares[:, :2] - 0.5 - shift_of(key))
    sites = np.concatenate([sites + (np.array(copy) - 2) * cells for copy in np.ndindex(5, 5)])
    # A site that matters is within two cells, so it is one of the 36 nearest.
    distances, found = KDTree(sites).query(UV[:, :3000].T * cells, k=36)
    apart = np.linalg.norm(sites[found[:, 1:]] - sites[found[:, :1]], axis=2)
    nearest, edge = distances[:, 0], ((distances[:, 1:] ** 2 - distances[:, :1] ** 2) / (2 * apart)).min(axis=1)

    made = {name: values_of(UV[:, :3000], pattern=name, cells=cells, jitter=jitter) for name in PATTERNS[3:6]}
    assert made["worley"] == pytest.approx(np.minimum(nearest, 1), abs=1e-6)
    assert made["edges"] == pytest.approx(np.minimum(2 * edge, 1 - nearest).clip(0), abs=1e-6)
    within = (edge > code.SHARPEST_BORDER) & (nearest < 1)
    assert made["cells"][within] == pytest.approx(shares[found[within, 0] % len(squares), 2], abs=1e-3)


def test_perlin_is_zero_on_its_lattice():
    lattice = np.array(list(np.ndindex(5, 8))) - shift_of(first_key(pattern="perlin", cells=(5, 8)))
    for pattern, zero in ("perlin", 0.5), ("ridged", 1), ("billowy", 0):
        assert values_of((lattice / (5, 8)).T, pattern=pattern, cells=(5, 8)) == pytest.approx(zero, abs=1e-7)
    assert values_of(((lattice + 0.4) / (5, 8)).T, pattern="perlin", cells=(5, 8)).std() > 0.1


@pytest.mark.parametrize("gain", [0.35, 0.5, 0.8])
def test_the_slope_of_a_fractal_sums_spectrum(gain):
    """Each octave has gain squared of the last one's power, over four times the area of frequencies."""
    values = values_of(grid(512), pattern="perlin", cells=(4, 4), octaves=7, gain=gain).reshape(512, 512)
    power, along = np.abs(np.fft.fft2(values)) ** 2, np.fft.fftfreq(512, 1 / 512)
    bands = np.log2(np.hypot(along, along[:, None]).clip(1)).astype(int)
    slope = np.polyfit(range(3, 7), [np.log2(power[bands == band].mean()) for band in range(3, 7)], 1)[0]
    assert slope == pytest.approx(2 * np.log2(gain) - 2, abs=0.15)


@pytest.mark.parametrize(("pattern", "jitter"), [*((name, 1) for name in PATTERNS), ("worley", 0.5), ("edges", 0)])
def test_a_pattern_fades_to_its_mean(pattern, jitter):
    keys = {"pattern": pattern, "cells": (200, 200), "jitter": jitter}
    values, stated = values_of(UV, **keys), statistics_of(pattern, jitter)
    assert values_of(UV[:, :50], 1 / 200, **keys) == pytest.approx(values.mean(), abs=0.025)
    assert stated.spread == pytest.approx(values.std() * (6 if stated.shape == code.TRIANGLE else 3) ** 0.5, rel=0.21)


@pytest.mark.parametrize(("pattern", "level"), [("perlin", 0.7), ("cells", 0.85), ("worley", 0.25), ("saw", 0.3)])
def test_specks_too_fine_to_see_keep_their_share(pattern, level):
    keys = {"pattern": pattern, "cells": (200, 200), "levels": (level, level)}
    share = values_of(UV, **keys).mean()
    for width in 1 / 2000, 1 / 500, 1:
        assert values_of(UV, width, **keys).mean() == pytest.approx(share, abs=0.025)


def test_octaves_keep_the_contrast_of_hills_and_cut_no_crest_off():
    assert values_of(UV, pattern="perlin", cells=(60, 60), octaves=6, gain=0.8).std() == pytest.approx(1 / 6, rel=0.03)
    assert 0.97 < values_of(UV, pattern="ridged", cells=(60, 60), octaves=4).max() < 1


def test_stripes_levels_and_ramps_by_hand():
    uv = [[0, 0.125, 0.25, 0.375], [0.3] * 4]
    assert values_of(uv, pattern="stripes", cells=(2, 0)) == pytest.approx([0, 0.5, 1, 0.5], abs=1e-6)
    assert values_of(uv, pattern="stripes", cells=(2, 0), levels=(0.75, 0)) == pytest.approx(
        [1, 1 / 3, 0, 1 / 3], abs=1e-6
    )
    peak = Paint(((0.25, (0.1,)), (0.75, (0.9,)), (1.0, (0.2,))))
    assert values_of(uv, pattern="stripes", cells=(2, 0), height=peak) == pytest.approx([0.1, 0.5, 0.2, 0.5], abs=1e-6)
    assert values_of([[0.6], [0.35]], pattern="stripes", cells=(1, -1)) == pytest.approx([0.5])


@pytest.mark.parametrize(
    ("blend", "full"), [("mix", 0.2), ("add", 0.8), ("multiply", 0.12), ("min", 0.2), ("max", 0.6)]
)
def test_blends_and_masks_by_hand(blend, full):
    texture = texture_of(
        Layer(pattern="stripes", cells=(1, 0), name="left", height=Paint(flat(0.6))),
        Layer(mask="left", inverts_mask=True, opacity=flat(0.5), height=Paint(flat(0.2), blend)),
    )
    heights = evaluate(noise_words(texture), np.array([[0.125], [0]]))[HEIGHT]
    assert heights == pytest.approx([0.6 + (full - 0.6) * 0.75 * 0.5])


def test_layers_of_one_name_blend_and_a_name_that_is_done_with_frees_its_place():
    layers = [Layer(pattern="stripes", cells=(1, 0), name="0")]
    layers += [Layer(source=str(number), name=str(number + 1)) for number in range(9)]
    layers += [
        Layer(pattern="stripes", cells=(0, 1), name="9", name_blend="multiply"),
        Layer(source="9", height=RISING),
    ]
    assert evaluate(noise_words(texture_of(*layers)), np.array([[0.25], [0.2]]))[HEIGHT] == pytest.approx([0.5 * 0.4])


def test_a_warp_moves_about_as_far_as_it_says_and_only_along_its_axis():
    uv, warp = np.array([np.full(5000, 0.25), UV[1, :5000]]), Warp((0.1, 0), (40, 40), 3)
    moved = values_of(uv, pattern="stripes", cells=(1, 0), warp=warp) / 2 - 0.25
    assert 0.07 < np.abs(moved).max() < 0.125
    assert (values_of(uv, pattern="saw", cells=(0, 3), warp=warp) == values_of(uv, pattern="saw", cells=(0, 3))).all()
