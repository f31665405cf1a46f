import numpy as np
import pytest
from cut_outs import alpha_of, disc, fence, leaves, wires
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from polykiln.compiler.texture.coverage import hold_coverage
from polykiln.core.parallel import using_threads

GREEN = (40, 200, 60)


def green_on_black(alpha):
    return np.dstack([(alpha > 127)[:, :, None] * np.array(GREEN, np.uint8), alpha])


def mip(channel, level):
    image = Image.fromarray(channel)
    for _ in range(level):
        image = image.reduce(2)
    return np.array(image)


def coverage(alpha, level):
    return (mip(alpha, level) > 127).mean() / (alpha > 127).mean()


@pytest.mark.parametrize(("pattern", "levels"), [(leaves, 6), (fence, 3), (wires, 3)])
def test_thin_shapes_keep_their_coverage(pattern, levels):
    alpha = alpha_of(pattern)
    held = hold_coverage(green_on_black(alpha))[:, :, 3]
    assert coverage(alpha, levels) < 0.1
    assert [coverage(held, level + 1) for level in range(levels)] == pytest.approx([1] * levels, abs=0.12)


def test_thin_holes_stay_open():
    alpha = 255 - alpha_of(leaves)
    assert coverage(255 - hold_coverage(green_on_black(alpha))[:, :, 3], 5) == pytest.approx(1, abs=0.1)


def test_a_broad_shape_keeps_its_outline():
    alpha = alpha_of(disc)
    held = hold_coverage(green_on_black(alpha))[:, :, 3]
    for level in range(5):
        assert ((mip(held, level) > 127) != (mip(alpha, level) > 127)).mean() < 0.004


def test_no_mip_has_a_dark_fringe():
    held = hold_coverage(green_on_black(alpha_of(wires)))
    assert (held[:, :, :3] == GREEN).all()


def test_a_dropped_texel_takes_the_colour_beside_it():
    pixels = np.zeros((16, 16, 4), np.uint8)
    pixels[:, 7], pixels[:, 14] = (255, 0, 0, 255), (0, 0, 255, 255)
    row = hold_coverage(pixels)[5, :, :3].tolist()
    assert (row[0], row[8], row[13]) == ([255, 0, 0], [255, 0, 0], [0, 0, 255])


@given(st.integers(1, 70), st.integers(1, 70), st.floats(0, 1), st.integers(0, 99))
def test_the_same_texels_pass_with_the_same_colours(height, width, share, seed):
    random = np.random.default_rng(seed)
    pixels = random.integers(256, size=(height, width, 4), dtype=np.uint8)
    pixels[random.random((height, width)) < share, 3] = 0
    held, passes = hold_coverage(pixels), pixels[:, :, 3] > 127
    assert np.array_equal(held[:, :, 3] > 127, passes)
    assert np.array_equal(held[passes][:, :3], pixels[passes][:, :3])


def test_threads_do_not_change_the_result():
    pixels = green_on_black(np.tile(alpha_of(fence), (2, 2))[:700, :600])
    with using_threads(1):
        alone = hold_coverage(pixels)
    with using_threads(3):
        assert np.array_equal(hold_coverage(pixels), alone)
