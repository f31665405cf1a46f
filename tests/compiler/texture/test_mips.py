import numpy as np
import pytest
from cut_outs import alpha_of, disc, fence, leaves, wires
from gpu_textures import sides
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from polykiln.compiler.texture import mips
from polykiln.compiler.texture.resampling import Picture, resampled


def picture(values):
    return Picture.of(np.atleast_3d(np.float32(values)))


def stored(levels, depth=np.uint8):
    return [level.stored(depth) for level in levels]


def tilted(degrees):
    """Encoded normals, turned about y."""
    angles = np.radians(degrees)
    return picture(np.dstack([np.sin(angles), 0 * angles, np.cos(angles)]) / 2 + 0.5)


@given(st.integers(1, 40), st.integers(1, 40))
def test_every_level_has_the_size_that_gpus_expect_and_the_same_mean(height, width):
    values = np.random.default_rng(0).random((height, width))
    levels = stored(mips.plain_mips(picture(values)), np.float32)
    assert [level.shape[1::-1] for level in levels] == sides(width, height)[1:]
    assert [level.mean() for level in levels] == pytest.approx([values.mean()] * len(levels), abs=1e-5)


def test_an_odd_side_shares_its_middle_texel():
    (half, _) = stored(mips.plain_mips(picture([[0, 0, 1, 0, 0.5]])), np.float32)
    assert half.ravel() == pytest.approx([0.2, 0.4])


def test_growing_interpolates():
    assert resampled(picture([[0, 1]]), 1, 4).stored(np.float32).ravel() == pytest.approx([0, 0.25, 0.75, 1])


def test_levels_are_rounded_to_nearest_and_only_once():
    # Rounding each level from the last would give 1, 0 and then 1; truncating would give 0 throughout.
    levels = stored(mips.plain_mips(Picture.of(np.uint8([[0, 1, 0, 0]])[:, :, None])))
    assert [level.ravel().tolist() for level in levels] == [[1, 0], [0]]


def test_colour_is_averaged_in_linear_light():
    (level,) = stored(mips.color_mips(picture([[[0, 0, 0], [1, 1, 1]]]), cutoff=None))
    assert level.ravel().tolist() == [188] * 3


def test_colour_that_cannot_be_seen_leaves_no_fringe():
    seen, unseen = stored(mips.color_mips(picture([[[1, 0, 0, 1], *[[0, 1, 0, 0]] * 3]]), cutoff=None))[0][0]
    assert seen.tolist() == [255, 0, 0, 128]
    assert unseen.tolist() == [0, 255, 0, 0]


def test_normals_are_renormalised():
    (level,) = stored(mips.normal_mips(tilted(np.array([[0, 90]]))), np.float32)
    assert level.ravel() * 2 - 1 == pytest.approx([0.5**0.5, 0, 0.5**0.5], abs=1e-6)


def test_opposite_normals_make_a_flat_one():
    (level,) = stored(mips.normal_mips(tilted(np.array([[-90, 90]]))))
    assert level.ravel().tolist() == [128, 128, 255]


def test_roughness_gains_the_slopes_that_a_mip_loses():
    """Slopes of deviation 0.1 along each axis are a Beckmann lobe whose alpha is 0.1 times the root of 2."""
    slopes = np.random.default_rng(0).normal(0, 0.1, (64, 64, 2))
    normals = np.dstack([slopes, np.ones((64, 64))])
    normals = picture(normals / np.linalg.norm(normals, axis=2, keepdims=True) / 2 + 0.5)
    last = stored(mips.roughness_mips(picture(np.full((64, 64), 0.3)), normals), np.float32)[-1]
    assert last.item() ** 2 == pytest.approx(np.hypot(0.3**2, 0.1 * 2**0.5), rel=0.03)


@pytest.mark.parametrize("normals_side", [4, 16, 64])
def test_roughness_widens_only_in_the_mip_that_loses_a_crease(normals_side):
    normals = tilted(np.tile(np.repeat([-20, 20], normals_side // 2), (normals_side, 1)))
    *finer, last = stored(mips.roughness_mips(picture(np.zeros((16, 16))), normals))
    assert all(level[:, [0, -1]].max() == 0 for level in finer[: 2 if normals_side == 4 else 3])
    assert last.item() == pytest.approx(255 * (2 / np.cos(np.radians(20)) - 2) ** 0.25, abs=8 * (normals_side == 4) + 1)


def test_ids_are_never_blended():
    ids = np.uint8(np.random.default_rng(0).integers(0, 3, (9, 12, 1)) * 100)
    assert {value for level in stored(mips.picked_mips(Picture.of(ids))) for value in level.flat} <= {0, 100, 200}


@pytest.mark.parametrize("pattern", [leaves, fence, wires])
@pytest.mark.parametrize("cutoff", [0.3, 0.5])
def test_cut_outs_keep_their_coverage(pattern, cutoff):
    alpha = alpha_of(pattern) / 255
    for level in stored(mips.opacity_mips(picture(alpha), cutoff=cutoff))[:5]:
        assert (level >= 255 * cutoff).mean() == pytest.approx((alpha >= cutoff).mean(), rel=0.1)
        filtered = np.array(Image.fromarray(level[:, :, 0]).resize(alpha.shape, Image.Resampling.BILINEAR))
        assert (filtered >= 255 * cutoff).mean() == pytest.approx((alpha >= cutoff).mean(), rel=0.25)


def test_a_broad_shape_keeps_its_outline():
    passes = alpha_of(disc) > 127
    level = stored(mips.opacity_mips(picture(passes), cutoff=0.5))[2][:, :, 0]
    shares = passes.reshape(64, 8, 64, 8).mean(axis=(1, 3))
    assert np.abs(shares[(level > 127) != (shares > 0.5)] - 0.5).max(initial=0) < 0.25
