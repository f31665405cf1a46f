import math

import numpy as np
import pytest
import shapes

from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute
from polykiln.formats import surface_shading
from polykiln.formats.surface_shading import SurfaceShader
from polykiln.geometry.texture_sampling import sample_texture

RAMP = np.array([[[0], [51], [102], [255]]], np.uint8)


def sample(pixels, uvs, srgb=False, **settings):
    return sample_texture(Texture(Image(""), **settings), pixels, np.array(uvs, np.float32), srgb=srgb)


def plain(*value, **settings):
    return Texture(Image("", pixels=np.array([[value]], np.uint8)), **settings)


def square(**fields):
    """Facing +z, with the image upright on it."""
    uvs = Attribute(np.float32([[0, 1], [1, 1], [1, 0], [0, 0]]))
    fields.setdefault("uv_sets", (uvs,))
    return shapes.mesh_of([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 1, 2], [0, 2, 3]], **fields)


POINTS = np.int32([0, 1]), np.float32([[0.5, 0.25], [0.25, 0.5]])


@pytest.mark.parametrize(
    ("wrap", "expected"), [("repeat", [0.5, 0.2, 0.4]), ("clamp", [0, 1, 0]), ("mirror", [0, 0.4, 0.2])]
)
def test_wrap_modes(wrap, expected):
    sampled = sample(RAMP, [[0, 0.5], [1.375, 0.5], [-0.375, 0.5]], wrap=(wrap, "repeat"))
    np.testing.assert_allclose(sampled[:, 0], expected, atol=1e-6)


def test_nearest_takes_one_texel():
    np.testing.assert_allclose(sample(RAMP, [[0.49, 0], [0.51, 0]], nearest=True)[:, 0], [0.2, 0.4], atol=1e-6)


def test_srgb_is_filtered_in_linear_light_and_alpha_is_not_decoded():
    pixels = np.array([[[0, 128], [255, 128]]], np.uint8)
    np.testing.assert_allclose(sample(pixels, [[0.5, 0.5]], srgb=True), [[0.5, 0.5, 0.5, 128 / 255]], atol=1e-6)


def test_sixteen_bits_are_kept():
    pixels = np.array([[[1, 300, 65535]]], np.uint16)
    np.testing.assert_allclose(sample(pixels, [[0.3, 0.3]]) * 65535, [[1, 300, 65535, 65535]], rtol=1e-6)


def test_a_transform_scales_then_rotates_then_offsets():
    # A quarter turn takes +v to +u.
    sampled = sample(RAMP, [[0, 0.25]], scale=(1, 2), rotation=math.pi / 2, offset=(0.125, 0))
    assert sampled[0, 0] == pytest.approx(0.4)


def test_uvs_that_are_not_finite_are_harmless():
    assert np.isfinite(sample(RAMP, [[np.nan, 0], [np.inf, -1e30]])).all()


def test_colour_is_factor_times_paint_times_texture_by_material():
    paint = Attribute(np.float32([[0, 1, 1], [1, 1, 1], [1, 1, 1], [1, 1, 1]]))
    materials = [
        Material(base_color=(1, 0.5, 1, 0.5), base_color_texture=plain(255, 255, 0), alpha_mode="blend"),
        Material(base_color=(1, 1, 1, 0.1)),
    ]
    color = SurfaceShader(square(colors=paint, material_ids=np.int32([0, 1])), materials).base_color(*POINTS)
    np.testing.assert_allclose(color, [[0.75, 0.5, 0, 0.5], [0.75, 1, 1, 1]], atol=1e-6)


def test_a_cut_out_is_all_or_nothing():
    materials = [Material(base_color=(1, 1, 1, 0.3), alpha_mode="mask", alpha_cutoff=cutoff) for cutoff in (0.2, 0.4)]
    color = SurfaceShader(square(material_ids=np.int32([0, 1])), materials).base_color(*POINTS)
    assert color[:, 3].tolist() == [1, 0]


def test_the_other_channels():
    material = Material(
        roughness=0.5,
        metallic=1,
        metallic_roughness_texture=plain(0, 102, 51),
        emissive=(4, 4, 4),
        emissive_texture=plain(255, 0, 0),
        occlusion_texture=plain(51, 0, 0),
        occlusion_strength=0.5,
    )
    shader = SurfaceShader(square(), [material])
    np.testing.assert_allclose(shader.roughness_metallic(*POINTS), [[0.2, 0.2]] * 2, atol=1e-6)
    np.testing.assert_allclose(shader.emissive(*POINTS), [[4, 0, 0]] * 2, atol=1e-6)
    np.testing.assert_allclose(shader.occlusion(*POINTS), [0.6] * 2, atol=1e-6)


@pytest.mark.parametrize("tangents", [None, Attribute(np.float32([[1, 0, 0, 1]] * 4))])
def test_a_normal_map_has_red_to_the_right_and_green_up(tangents):
    shader = SurfaceShader(square(tangents=tangents), [Material(normal_texture=plain(0, 255, 255), normal_scale=2)])
    np.testing.assert_allclose(shader.normals(*POINTS), [[-2 / 3, 2 / 3, 1 / 3]] * 2, atol=1e-6)


def test_a_texture_reads_its_own_uv_set_and_is_ignored_without_it():
    material = Material(occlusion_texture=Texture(Image("", pixels=RAMP), uv_set=1))
    two_sets = square(uv_sets=(*square().uv_sets, Attribute(np.full((4, 2), 0.375, np.float32))))
    np.testing.assert_allclose(SurfaceShader(two_sets, [material]).occlusion(*POINTS), 0.2, atol=1e-6)
    assert SurfaceShader(square(), [material]).occlusion(*POINTS).tolist() == [1, 1]


def test_an_image_is_decoded_once_and_only_when_needed(monkeypatch):
    decoded = []
    monkeypatch.setattr(surface_shading, "decode_image", lambda image: decoded.append(image) or image.pixels)
    material = Material(base_color_texture=plain(1, 2, 3), emissive_texture=plain(4, 5, 6))
    shader = SurfaceShader(square(), [material, material])
    shader.decode(["color"])
    shader.base_color(*POINTS)
    assert decoded == [material.base_color_texture.image]
