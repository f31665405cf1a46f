from dataclasses import replace

import numpy as np
import pytest
from shapes import box, joined, sheet, sphere

from polykiln.compiler.texture.tiling import Use, tiled
from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute
from polykiln.formats.stream.looks import slots_of
from polykiln.formats.stream.scenes import finest_mip
from polykiln.geometry.normals import shading_normals
from polykiln.geometry.texture_sampling import sample_texture
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.options import Options
from polykiln.pipeline.stages import Memory, Stages
from polykiln.pipeline.stream.texturing import baking, textured

PLAIN = (Material(),)


def run(mesh, materials=PLAIN, **options):
    mesh = replace(mesh, normals=shading_normals(mesh))
    return textured(mesh, materials, Options(device="cpu", **options), Stages(Memory(), None, Observer()))


def at_middles(result, slot):
    uvs, texture = result.mesh.uv_sets[0], getattr(result.materials[0], slot)
    middles = uvs.values[uvs.rows(result.mesh.faces)].mean(axis=1)
    return sample_texture(texture, finest_mip(texture.image.tiles), middles, srgb=slot == "base_color_texture")[:, :3]


def painted():
    return replace(mesh := sphere(2), colors=Attribute(mesh.positions + 0.5))


def picture(name, height=4, width=4):
    return Image(name, pixels=np.full((height, width, 3), 200, np.uint8))


def test_a_tile_has_its_neighbours_texels_round_it():
    across, down = np.meshgrid(*[np.arange(256, dtype=np.uint8)] * 2)
    tile = tiled(np.dstack([across, down, 0 * down]), 256, Use("plain")).read_tile(0, 1, 0)
    assert tile[0, :, 0].tolist() == [*range(124, 256), 0, 1, 2, 3]
    assert tile[:, 0, 1].tolist() == [252, 253, 254, 255, *range(132)] and tile[:, :, 3].min() == 255


@pytest.mark.parametrize(("kind", "grey"), [("color", 188), ("plain", 128)])
def test_colour_alone_is_averaged_in_linear_light(kind, grey):
    stripes = np.tile(np.uint16([0, 65535]), (256, 128))[:, :, None]
    assert (tiled(stripes, 256, Use(kind)).read_tile(1, 0, 0) == [grey, grey, grey, 255]).all()


def test_a_cut_out_keeps_its_coverage_and_shows_no_fringe():
    is_leaf = np.random.default_rng(0).random((256, 256, 1)) < 0.2
    tiles = tiled(is_leaf * np.uint8([0, 200, 0, 255]), 256, Use("color-and-alpha", 0.5))
    for tile in (tiles.read_tile(0, 0, 0), tiles.read_tile(1, 0, 0)):
        assert (tile[:, :, 3] >= 128).mean() == pytest.approx(0.2, abs=0.03) and (tile[:, :, 1] == 200).all()


def test_paint_and_normals_move_into_maps():
    mesh, material = painted(), Material("Clay", base_color=(0.5, 1, 1, 1), roughness=0.25)
    result = run(mesh, [material], texture_size=100)
    middles = mesh.positions[mesh.faces].mean(axis=1)
    assert np.abs(at_middles(result, "base_color_texture") - (middles + 0.5)).max() < 0.015
    assert np.abs(at_middles(result, "normal_texture") * 2 - 1 - middles / 0.25).max() < 0.05
    tiles = result.materials[0].normal_texture.image.tiles
    assert (tiles.side, tiles.holds_object_normals, result.mesh.colors, result.warnings) == (128, True, None, ())
    assert replace(result.materials[0], base_color_texture=None, normal_texture=None) == material


def test_maps_and_sizes_that_go_unused_are_named():
    (unbaked,) = run(sphere(1), maps=("normal", "color", "height"), texture_size=128).warnings
    assert unbaked.endswith("Not baked: color, height.")
    mesh = replace(mesh := sphere(1), uv_sets=(Attribute(mesh.positions[:, :2].copy()),))
    materials = [Material(base_color_texture=Texture(picture("paint")))]
    (kept,) = run(mesh, materials, maps=("occlusion",), texture_size=128).warnings
    assert kept.endswith("Not applied: --maps, --texture-size without --shrink-textures.")
    assert not run(mesh, materials, texture_size=128, shrink_textures=True).warnings


def test_a_bare_source_gets_occlusion():
    mesh = joined(sheet(4), box(size=(0.2, 0.2, 0.01), center=(0, 0, 0.02)))
    light = at_middles(run(mesh, texture_size=128), "occlusion_texture")[:32, 0]
    is_under = np.abs(mesh.positions[mesh.faces[:32]].mean(axis=1)).max(axis=1) < 0.05
    assert light[is_under].max() < 0.3 and light.max() > 0.9


@pytest.mark.parametrize(
    ("maps", "by_corner", "slots"),
    [
        (("normal",), False, ["normal"]),
        (None, True, ["normal"]),
        (("color",), True, ["base_color"]),
        (("metallic",), 0, []),
    ],
)
def test_colours_stay_on_the_vertices_unless_they_are_baked(maps, by_corner, slots):
    mesh = painted()
    mesh = replace(mesh, colors=replace(mesh.colors, indices=mesh.faces)) if by_corner else mesh
    result = run(mesh, maps=maps, texture_size=128)
    assert list(slots_of(result.materials[0])) == [f"{slot}_texture" for slot in slots]
    assert (result.mesh.colors is None, len(result.mesh.uv_sets)) == ("base_color" in slots, len(slots))


def test_a_source_of_too_many_charts_gets_maps_only_if_they_are_named(monkeypatch):
    monkeypatch.setattr(baking, "_MOST_CHARTS", 5)
    result = run(box())
    assert result.materials == PLAIN and not result.mesh.uv_sets and "name them with --maps" in result.warnings[0]
    assert run(box(), maps=("normal",), texture_size=128).materials[0].normal_texture


@pytest.mark.parametrize(
    ("triangles", "size"), [(12, 512), (1025, 1024), (4097, 2048), (2**22, 2048), (14e6, 4096), (2e8, 8192)]
)
def test_the_default_size_follows_the_source(triangles, size):
    assert baking.default_size(triangles) == size


def test_a_source_keeps_its_textures_on_one_uv_set():
    mesh = sheet(2)
    first, second = Attribute(mesh.positions[:, :2] * 40), Attribute(mesh.positions[:, 1::-1].copy())
    mesh = replace(mesh, uv_sets=(first, second), material_ids=np.int32([0, 0, 0, 1, 1, 1, 2, 2]))
    bricks = Texture(picture("bricks", 20, 130), wrap=("mirror", "clamp"), rotation=1, scale=(2, 3))
    glow = Texture(picture("glow"), uv_set=1)
    materials = [
        Material(base_color_texture=bricks, emissive_texture=glow, emissive=(1, 1, 1), extensions={"KHR_fur": {}}),
        Material(base_color_texture=replace(bricks, uv_set=1)),
        Material(normal_texture=Texture(picture("unreachable"), uv_set=2)),
        Material(base_color_texture=Texture(Image("unused, so never decoded"))),
    ]
    result = run(mesh, materials)
    (uvs,), kept = result.mesh.uv_sets, result.materials[0].base_color_texture
    expected = [first.values[mesh.faces[:3]], second.values[mesh.faces[3:6]], np.zeros((2, 3, 2))]
    assert np.array_equal(uvs.values[uvs.indices], np.vstack(expected))
    assert kept == replace(bricks, image=kept.image) and kept.image.tiles.side == 256
    assert result.materials == (Material(base_color_texture=kept),) * 2 + PLAIN * 2
    assert ["KHR_fur" in result.warnings[0], "glow" in result.warnings[1]] == [True, True]
    shrunk = run(mesh, materials, shrink_textures=True, texture_size=255)
    assert shrunk.materials[0].base_color_texture.image.tiles.side == 128


def test_a_normal_map_of_its_own_stays_in_tangent_space():
    mesh = replace(mesh := sheet(2), uv_sets=(Attribute(mesh.positions[:, :2] * np.float32([1, -1])),))
    result = run(mesh, [Material(normal_texture=Texture(picture("bumps")))])
    assert not result.materials[0].normal_texture.image.tiles.holds_object_normals
    assert np.allclose(result.mesh.tangents.values, [1, 0, 0, 1])
