"""Each map, on shapes whose right values can be worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest
from shapes import box, joined, sheet, sphere

from polykiln.compiler.bake import MAP_NAMES, BakeSource, bake, source_maps, surface_detail
from polykiln.compiler.unwrap import unwrap
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute
from polykiln.core.parallel import using_threads
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.normals import shading_normals
from polykiln.geometry.rays import RayScene
from polykiln.geometry.tangents import mikk_tangents


def source_of(mesh, *materials):
    mesh = replace(mesh, normals=shading_normals(mesh, 60.0))
    scene, bvh = RayScene(mesh.positions, mesh.faces), build_bvh(mesh.positions, mesh.faces)
    return BakeSource(mesh, materials or [Material()], scene, bvh)


def with_planar_uvs(mesh, scale=2.0):
    """x runs to the right of the image, and y up it."""
    return replace(mesh, uv_sets=(Attribute((mesh.positions[:, :2] * [scale, -scale] + 0.5).astype(np.float32)),))


def with_frames(mesh):
    mesh = replace(mesh, normals=shading_normals(mesh, 60.0))
    return replace(mesh, tangents=mikk_tangents(mesh))


def moved(mesh, offset=(0, 0, 0), scale=1.0):
    return replace(mesh, positions=(mesh.positions * scale + offset).astype(np.float32))


def painted(mesh, colors):
    return replace(mesh, colors=Attribute(np.ones((len(mesh.positions), 3), np.float32) * np.float32(colors)))


def on_square(source, name, *, size=32, target=None, **options):
    target = target or with_frames(with_planar_uvs(sheet(1)))
    return bake(source, target, size=size, maps=[name], device="cpu", **options)


def pixels(source, name, **options):
    return on_square(source, name, **options).maps[name]


def decoded(baked, name):
    black, white = np.array(baked.ranges[name])
    return black + (white - black) * baked.maps[name] / np.iinfo(baked.maps[name].dtype).max


def ball_target():
    mesh = sphere(2)
    return with_frames(unwrap(replace(mesh, normals=shading_normals(mesh, 60.0)), texture_size=128).mesh)


def test_a_flat_source_gives_one_flat_normal():
    assert np.unique(pixels(source_of(sheet(7)), "normal").reshape(-1, 3), axis=0).tolist() == [[128, 128, 255]]


@pytest.mark.parametrize("name", ["normal", "object-normal"])
def test_a_ramp_gives_its_normal_with_green_up_rounded_to_nearest(name):
    # The normal is (-0.06, 0.08, 1) / 1.00499, which is stored as (119.89, 137.65, 254.37).
    ramp = source_of(sheet(8, lambda x, y: 0.06 * x - 0.08 * y))
    assert np.unique(pixels(ramp, name).reshape(-1, 3), axis=0).tolist() == [[120, 138, 254]]


def test_mirrored_uvs_flip_red_alone():
    target = with_planar_uvs(sheet(1))
    target = with_frames(replace(target, uv_sets=(Attribute(np.abs(np.float32([1, 0]) - target.uv_sets[0].values)),)))
    ramp = source_of(sheet(8, lambda x, y: 0.06 * x - 0.08 * y))
    assert pixels(ramp, "normal", target=target)[16, 16].tolist() == [135, 138, 254]


def test_a_coarse_ball_decodes_to_a_fine_ones_normals():
    target = ball_target()
    baked = bake(source_of(sphere(5)), target, size=128, maps=["normal"], device="cpu")

    def inside_faces(attribute):
        return np.einsum("k,nkc->nc", [0.5, 0.3, 0.2], attribute.values[attribute.rows(target.faces)])

    def unit(vectors):
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    column, row = (inside_faces(target.uv_sets[0]) * 128).astype(int).T
    x, y, z = (baked.maps["normal"][row, column] / 127.5 - 1).T[:, :, None]
    normal, frame = unit(inside_faces(target.normals)), inside_faces(target.tangents)
    tangent = unit(frame[:, :3])
    shaded = unit(tangent * x + np.cross(normal, tangent) * frame[:, 3:] * y + normal * z)
    cosines = np.vecdot(shaded, unit(inside_faces(Attribute(target.positions))))
    assert np.degrees(np.arccos(cosines.clip(max=1))).max() < 1
    assert baked.missed_share == 0


def test_the_sources_own_normal_map_is_carried_over():
    texture = Texture(Image("bumps", pixels=np.full((4, 4, 3), (166, 102, 246), np.uint8)))
    source = source_of(with_planar_uvs(sheet(4)), Material(normal_texture=texture))
    np.testing.assert_allclose(pixels(source, "normal")[16, 16], (166, 102, 246), atol=1)


def test_a_checker_finer_than_the_texels_averages_in_linear_light():
    checker = (np.indices((250, 250)).sum(0) % 2 * 255).astype(np.uint8)[..., None]
    material = Material(base_color_texture=Texture(Image("checker", pixels=checker)))
    color = pixels(source_of(with_planar_uvs(sheet(2)), material), "color")
    assert color.mean() == pytest.approx(187.5, abs=1)  # half the light, where half the stored value is 127.5
    assert color.std() < 8


def test_vertex_colours_multiply_the_materials():
    source = source_of(painted(sheet(2), (1, 0.5, 0.2)), Material(base_color=(0.5, 1, 0, 1)))
    assert pixels(source, "color")[5, 9].tolist() == [188, 188, 0]


def test_each_material_gives_its_own_factors_and_id():
    mesh = sheet(2)
    mesh = replace(mesh, material_ids=(mesh.positions[mesh.faces, 0].mean(1) > 0).astype(np.int32))
    materials = Material(roughness=0.2, emissive=(4, 2, 0)), Material(roughness=0.8, metallic=1.0)
    source = source_of(mesh, *materials)
    assert set(source_maps(mesh, materials)) == {"roughness", "metallic", "emissive"}
    assert pixels(source, "roughness")[16, [4, 28], 0].tolist() == [51, 204]
    assert pixels(source, "metallic")[16, [4, 28], 0].tolist() == [0, 255]
    emissive = on_square(source, "emissive")
    assert emissive.maps["emissive"][16, [4, 28]].tolist() == [[255, 188, 0], [0, 0, 0]]
    assert emissive.ranges["emissive"] == (0, 4)
    assert len(np.unique(pixels(source, "id").reshape(-1, 3), axis=0)) == 2


def test_height_and_position_give_the_sources_point():
    source = source_of(sheet(8, lambda x, y: 0.01 + 0.1 * x))
    x = np.broadcast_to((np.arange(32) + 0.5) / 64 - 0.25, (32, 32))
    np.testing.assert_allclose(decoded(on_square(source, "height"), "height")[..., 0], 0.01 + 0.1 * x, atol=1e-4)
    position = decoded(on_square(source, "position"), "position")
    np.testing.assert_allclose(position, np.dstack([x, -x.T, 0.01 + 0.1 * x]), atol=1e-3)


@pytest.mark.parametrize(("size", "rays"), [(32, 1024), (160, None)])
def test_occlusion_under_a_roof_is_its_form_factor(size, rays):
    # From under its middle, a square as far away as half its side hides 4 atan(1 / sqrt 2) / (pi sqrt 2) = 0.5541.
    source = source_of(joined(sheet(4), moved(sheet(1), (0, 0, 0.25))))
    middle = slice(size // 2 - 1, size // 2 + 1)
    light = pixels(source, "occlusion", size=size, occlusion_rays=rays)[middle, middle].mean()
    assert light == pytest.approx(255 * (1 - 0.5541), abs=4)


def test_a_convex_source_does_not_shade_itself():
    assert bake(source_of(sphere(4)), ball_target(), size=128, maps=["occlusion"]).maps["occlusion"].min() == 255


def test_a_bent_normal_leans_away_from_a_wall():
    # Half the sky is left, and its cosine-weighted mean direction is (-2 / pi, 0, 1) made unit.
    source = source_of(joined(sheet(4), box(0, (0.1, 40, 40), (0.31, 0, 0))))
    bent = pixels(source, "bent-normal", occlusion_rays=1024)[16, 16] / 127.5 - 1
    np.testing.assert_allclose(bent, (-0.537, 0, 0.844), atol=0.02)


def test_a_ball_is_four_thirds_of_its_radius_thick_and_curves_by_one_over_it():
    baked = bake(source_of(sphere(5)), ball_target(), size=128, maps=["thickness", "curvature"], device="cpu")
    assert np.median(decoded(baked, "thickness")) == pytest.approx(4 / 3 * 0.25, rel=0.02)
    assert np.median(decoded(baked, "curvature")) == pytest.approx(1 / 0.25, rel=0.02)


def test_rays_through_a_hole_are_counted_and_show_its_rim():
    mesh = sheet(8)
    holed = painted(mesh.take_faces(np.abs(mesh.positions[mesh.faces].mean(1)).max(1) > 0.125), (1, 0, 0))
    baked = on_square(source_of(holed), "color")
    assert baked.missed_share == pytest.approx(0.25, abs=0.01)
    assert (baked.maps["color"] == (255, 0, 0)).all()


@pytest.mark.parametrize("as_parts", [False, True])
def test_a_surface_just_above_does_not_bake_onto_the_one_below(as_parts):
    def layers(cells):
        return joined(sheet(cells), moved(sheet(cells), (0, 0, 0.004), 0.5), as_parts=as_parts)

    source = layers(4)
    source = painted(source, source.positions[:, 2:] > 0)
    target = with_planar_uvs(layers(1))
    target = replace(target, material_ids=np.int32([0, 0, 1, 1]))
    assert pixels(source_of(source), "color", target=target, atlas=0).max() == 0
    assert pixels(source_of(source), "color", target=target, atlas=1).min() == 255


def test_gutters_take_the_nearest_charts_value():
    source = sheet(16)
    source = source_of(painted(source, np.where(source.positions[:, :1] > 0, (1, 0, 0), (0, 0, 1))))
    color = pixels(source, "color", size=64, target=with_planar_uvs(sheet(1), scale=0.8))
    assert (color[:, :16] == (0, 0, 255)).all()
    assert (color[:, 48:] == (255, 0, 0)).all()


def test_every_map_is_the_same_on_any_number_of_threads():
    def baked(threads):
        with using_threads(threads):
            source = source_of(joined(sphere(4), sphere(2, 0.1, (0.3, 0, 0))))
            return bake(source, ball_target(), size=130, maps=MAP_NAMES, device="cpu", occlusion_rays=2).maps

    np.testing.assert_equal(baked(1), baked(3))


def test_a_speckled_half_deserves_more_texels_than_a_plain_one():
    mesh = sheet(200)
    speckles = np.random.default_rng(0).random((len(mesh.positions), 1))
    target = sheet(8)
    density = surface_detail(source_of(painted(mesh, np.where(mesh.positions[:, :1] > 0, speckles, 0.5))), target)
    x = target.positions[target.faces, 0].mean(1)
    assert density[x > 0.07].min() > 1.3 * density[x < -0.07].max()
    assert np.mean(density**2) == pytest.approx(1)


def test_an_unknown_map_is_refused_by_name():
    with pytest.raises(PolykilnError, match="no map called 'cavity'"):
        on_square(source_of(sheet(1)), "cavity")


def test_the_colour_of_clear_texels_cannot_tint_a_decal():
    decal = np.full((32, 32, 4), (0, 255, 0, 0), np.uint8)
    decal[8:24, 8:24] = 200, 0, 0, 128
    material = Material(base_color_texture=Texture(Image("decal", pixels=decal), nearest=True), alpha_mode="blend")
    baked = pixels(source_of(with_planar_uvs(sheet(1)), material), "color").astype(int)
    assert np.abs(baked[..., 3] - decal[..., 3]).max() <= 1
    assert baked[..., 0].min() >= 198 and baked[..., 1].max() == 0
