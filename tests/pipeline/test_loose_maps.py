"""Maps as files: what they hold, how they are packed, and what they are called."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import pytest
from bake_models import bake, plate
from built_assets import blob, build
from built_scenes import card, in_a_row, write
from cut_outs import alpha_of, leaves
from gpu_textures import degrees_between, normals_of, read_dds, read_ktx2, unit
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image as Pillow

from polykiln import PolykilnError
from polykiln.core.material import Image, Material, Texture
from polykiln.formats.images import decode_image
from polykiln.formats.reading import read_scene
from polykiln.pipeline.file_names import Folder
from polykiln.pipeline.loose_maps.naming import Owner, stem_of
from polykiln.pipeline.options.parsing import parse_options

RIDGES = np.tile(np.uint8([[171, 128, 247], [84, 128, 247]]), (8, 4, 1))


def texture(pixels, side=8, **fields):
    pixels = np.uint8(pixels)
    return Texture(Image("map", pixels=pixels if pixels.ndim == 3 else np.tile(pixels, (side, side, 1))), **fields)


def kept(folder, *materials, **options):
    """A build of cards, which keep their own textures."""
    nodes = in_a_row(*(f"card{number}" for number in range(len(materials))))
    source = write(folder, nodes, list(map(card, range(len(materials)))), materials)
    return build(source, folder / "out", **{"maps": None} | options)


def path_of(asset, name):
    return Path(asset.report["output"]).with_name(name)


def pixels_of(asset, name):
    return np.atleast_3d(Pillow.open(path_of(asset, name))).astype(int)


def deep_pixels_of(asset, name):
    file = oiio.ImageInput.open(str(path_of(asset, name)))
    return file.read_image(file.spec().format)


def texel_of(asset, name):
    pixels = pixels_of(asset, name)
    (texel,) = np.unique(pixels.reshape(-1, pixels.shape[2]), axis=0)
    return texel.tolist()


def levels_of(asset, name):
    return (read_dds if name.endswith(".dds") else read_ktx2)(path_of(asset, name).read_bytes())


def loose_names(asset):
    return [name for name in asset.report["files"] if not name.endswith((".glb", ".fbx"))]


def test_a_default_build_has_none(tmp_path):
    asset = build(blob(), tmp_path)
    assert (loose_names(asset), asset.report["loose_maps"]) == ([], None)


def test_baked_maps_are_those_of_the_glb_and_green_turns_only_in_the_files(tmp_path):
    asset = build(blob(), tmp_path, maps=None, loose_maps="N=normal,orm,bent-normal,object-normal", green="down")
    up = build(blob(), tmp_path / "up", maps=None, loose_maps="bent-normal,object-normal")
    assert asset.data == up.data
    turned = pixels_of(asset, "model.N.png") * (1, -1, 1) + (0, 255, 0)
    assert np.array_equal(turned, asset.pixels(asset.material["normalTexture"]))
    bent, bent_up = (pixels_of(each, "model.bent-normal.png")[:, :, 1] for each in (asset, up))
    assert np.array_equal(bent, 255 - bent_up)
    assert np.array_equal(*(pixels_of(each, "model.object-normal.png") for each in (asset, up)))
    packed = pixels_of(asset, "model.orm.png")
    assert np.array_equal(packed[:, :, 0], asset.pixels(asset.material["occlusionTexture"]))
    assert (packed[:, :, 1:] == (153, 0)).all()
    assert asset.report["loose_maps"]["materials"][0]["files"]["normal"] == "model.N.png"


def test_each_atlas_and_level_names_its_own_files(tmp_path):
    options = {"lods": 2, "bake_lods": True, "atlases": 2, "loose_maps": "H=height"}
    asset = build(blob(), tmp_path, map_name="T_{asset}_{set}_{level}_{map}", **options)
    names = ["T_model_atlas0_H.png", "T_model_atlas1_H.png", "T_model_lod1_H.png"]
    assert [atlas["loose_maps"]["height"]["file"] for atlas in asset.report["atlases"]] == names
    listed = [(each["name"], each["files"]["height"]) for each in asset.report["loose_maps"]["materials"]]
    assert listed == list(zip((each["name"] for each in asset.json["materials"]), names, strict=True))
    assert [len(pixels_of(asset, name)) for name in names] == [64, 64, 32]


def test_a_deep_format_is_baked_that_deep(tmp_path):
    asset = build(blob(), tmp_path, loose_maps="normal,occlusion,thickness", map_format="png16")
    for name in ("normal", "occlusion", "thickness"):
        assert (deep_pixels_of(asset, f"model.{name}.png") % 257 > 0).any()
    worn = asset.pixels(asset.material["normalTexture"])
    assert np.abs(deep_pixels_of(asset, "model.normal.png") / 257 - worn).max() < 0.51


def test_the_sources_own_textures_have_their_factors_in_them(tmp_path):
    material = Material(
        base_color=(0.5, 1, 0, 0.5),
        base_color_texture=texture([255, 100, 255, 200]),
        alpha_mode="blend",
        roughness=0.5,
        metallic=1,
        metallic_roughness_texture=texture([0, 200, 40], side=4),
        occlusion_texture=texture([55]),
        occlusion_strength=0.5,
        normal_texture=texture([218, 128, 218]),
        normal_scale=0.5,
        emissive=(4, 2, 0),
        emissive_texture=texture([255, 255, 255]),
    )
    expected = {
        "color": [188, 100, 0, 100],
        "opacity": [100],
        "emissive": [255, 188, 0],
        "normal": [185, 128, 242],
        "roughness": [100],
        "smoothness": [155],
        "orm": [155, 100, 40],
        "mask": [40, 155, 255, 155],
    }
    asset = kept(tmp_path, material, loose_maps=[*expected, "rm=roughness+metallic", "x=0+opacity+1"])
    expected |= {"rm": [100, 40, 0], "x": [0, 100, 255]}
    assert {name: texel_of(asset, f"scene.{name}.png") for name in expected} == expected
    assert [len(pixels_of(asset, f"scene.{name}.png")) for name in ("orm", "roughness")] == [8, 4]


def test_exr_holds_linear_colour_and_an_opaque_material_has_no_alpha(tmp_path):
    asset = kept(tmp_path, Material(base_color_texture=texture([188, 0, 255, 9])), loose_maps="color", map_format="exr")
    assert deep_pixels_of(asset, "scene.color.exr")[0, 0] == pytest.approx([0.503, 0, 1], abs=1e-3)


def test_a_flat_packing_is_written_and_a_flat_map_is_not(tmp_path):
    asset = kept(tmp_path, Material(roughness=0.2, metallic=1), loose_maps="color,roughness,mask")
    assert loose_names(asset) == ["scene.mask.png"]
    assert texel_of(asset, "scene.mask.png") == [255, 255, 255, 204]
    assert "No loose map was written" in kept(tmp_path, Material(), loose_maps="color").report["warnings"][-1]


def test_materials_share_a_file_unless_it_is_named_after_them(tmp_path):
    shared = Material(base_color_texture=texture([9, 9, 9]), normal_texture=texture(RIDGES))
    tinted = replace(shared, name="../A b", base_color=(0, 0, 0, 1))
    materials = replace(shared, name="Wood.001"), replace(shared, name="wood.001", roughness=0.1), tinted
    asset = kept(tmp_path, *materials, loose_maps="color,normal")
    assert loose_names(asset) == ["scene.Wood_001.color.png", "scene.normal.png", "scene.A_b.color.png"]
    asset = kept(tmp_path, *materials, loose_maps="color", map_name="{material}_{map}")
    assert loose_names(asset) == ["Wood.001_color.png", "wood.001_color_2.png", "_A b_color.png"]


def test_channels_on_other_uvs_are_not_packed_together(tmp_path):
    material = Material(roughness=1, metallic_roughness_texture=texture([0, 80, 0]))
    tiled = replace(material, occlusion_texture=texture([7], scale=(2, 2)))
    colored = replace(tiled, roughness=80 / 255, metallic_roughness_texture=None, base_color_texture=texture([9]))
    for each, options in ((tiled, {}), (colored, {}), (material, {"maps": "occlusion"})):
        asset = kept(tmp_path, each, loose_maps="orm", **options)
        assert texel_of(asset, "scene.orm.png") == [255, 80, 0]
        assert "occlusion lies on other UVs" in asset.report["warnings"][-1]


def test_what_cannot_be_baked_or_lies_on_added_uvs_is_named(tmp_path):
    assert "no file holds height" in build(blob(), tmp_path, maps="none", loose_maps="height").report["warnings"][-1]
    assert (
        "UV set that was added" in kept(tmp_path, Material(), loose_maps="height", keep_uvs=True).report["warnings"][-1]
    )


def test_painter_gets_one_uv_set_from_a_light_model_that_has_its_own(tmp_path):
    asset = kept(tmp_path, Material("Material"), preset="painter", format="glb,fbx")
    (primitive,) = asset.json["meshes"][0]["primitives"]
    assert [name for name in primitive["attributes"] if "TEXCOORD" in name] == ["TEXCOORD_0"]
    assert asset.report["levels"][0]["triangles"] == asset.report["source_triangles"]
    assert f"{Path(asset.report['output']).stem}_curvature.png" in asset.report["files"]
    assert any("UVs were replaced" in each for each in asset.report["warnings"])
    assert not any("occlusion" in each for each in asset.report["warnings"])


@pytest.mark.parametrize("model", ["fbx", "obj"])
def test_a_models_bc5_normals_are_read_back_whole(tmp_path, model):
    asset = build(blob(), tmp_path, format=["glb", model], map_format="dds")
    (material,) = read_scene(path_of(asset, f"model.{model}")).materials
    images = decode_image(material.normal_texture.image), asset.pixels(asset.material["normalTexture"])
    assert degrees_between(*(unit(each / 127.5 - 1) for each in images)).mean() < 2


def test_the_painter_preset_names_mesh_maps_after_each_texture_set(tmp_path):
    asset = build(blob(), tmp_path, preset="painter", format="glb", maps=None, lods=None, atlases=2)
    maps = "normal_base", "world_space_normals", "ambient_occlusion", "curvature", "position", "thickness", "id"
    assert {f"{each['name']}_{name}.png" for each in asset.json["materials"] for name in maps} <= {*loose_names(asset)}
    assert (len(asset.json["materials"]), len(asset.report["levels"])) == (2, 1)


@pytest.mark.parametrize("form", ["dds", "ktx2"])
def test_each_map_gets_its_block_format_and_normals_stay_within_a_degree(tmp_path, form):
    positions, faces = blob(4)
    source = {"positions": positions, "faces": faces, "colors": np.uint8(100 * positions + 128)}
    formats = {"normal": "BC5", "color": "BC7", "orm": "BC7", "height": "BC4", "id": "BC7", "position": "BC7"}
    asset = build(source, tmp_path, maps=None, texture_size=256, loose_maps=[*formats], map_format=form)
    read = {name: levels_of(asset, f"model.{name}.{form}") for name in formats}
    assert {name: each[0] for name, each in read.items()} == formats
    worn = unit(asset.pixels(asset.material["normalTexture"]) / 127.5 - 1)
    assert degrees_between(normals_of(read["normal"][1][0]), worn).mean() < 1
    colors = asset.pixels(asset.material["pbrMetallicRoughness"]["baseColorTexture"])
    assert np.abs(read["color"][1][0][:, :, :3] - colors).mean() < 1
    srgb_flag = {"dds": (128, 99), "ktx2": (12, 146)}[form]
    flagged = [
        name for name in formats if path_of(asset, f"model.{name}.{form}").read_bytes()[srgb_flag[0]] == srgb_flag[1]
    ]
    assert flagged == ["color"]


def test_mips_move_lost_normals_into_roughness_wherever_it_is_packed(tmp_path):
    material = Material(roughness=0.2, normal_texture=texture(RIDGES))
    asset = kept(tmp_path, material, loose_maps="normal,roughness,orm,mask", map_format="dds")
    assert np.abs(levels_of(asset, "scene.normal.dds")[1][1][:, :, :2] - 127.5).max() < 1
    widened = 255 * (0.2**4 + 2 / np.cos(np.radians(20)) - 2) ** 0.25
    for name, channel, ends in (
        ("roughness", 0, (51, widened)),
        ("orm", 1, (51, widened)),
        ("mask", 3, (204, 255 - widened)),
    ):
        first, *rest = (level[:, :, channel].mean() for level in levels_of(asset, f"scene.{name}.dds")[1])
        assert [first, *rest] == pytest.approx([ends[0], *ends[1:] * 3], abs=1.5)


def test_compressed_cut_outs_keep_their_coverage(tmp_path):
    alpha = alpha_of(leaves)[:256, :256]
    pixels = np.dstack([(alpha > 127)[:, :, None] * np.array([40, 200, 60]), alpha])
    material = Material(base_color_texture=texture(pixels), alpha_mode="mask")
    _, levels = levels_of(kept(tmp_path, material, loose_maps="color", map_format="ktx2"), "scene.color.ktx2")
    for level in levels[1:5]:
        passes = level[:, :, 3] > 127
        assert passes.mean() == pytest.approx((alpha > 127).mean(), rel=0.1)
        assert np.abs(level[passes][:, :3].mean(axis=0) - (40, 200, 60)).max() < 4


@pytest.mark.parametrize(("size", "stretched"), [((1, 1), (4, 4)), ((6, 30), (8, 32)), ((12, 20), (12, 20))])
def test_sides_are_stretched_to_whole_blocks(tmp_path, size, stretched):
    def ramp(height, width):
        return np.tile((np.arange(width)[:, None] + 0.5) / width * 200 if size[1] > 1 else 100, (height, 1, 3))

    material = Material(base_color_texture=texture(ramp(*size).round()))
    first = levels_of(kept(tmp_path, material, loose_maps="color", map_format="dds"), "scene.color.dds")[1][0]
    assert first.shape[:2] == stretched
    assert np.abs(first[:, :, :3] - ramp(*stretched)).max() < 2.5


def test_a_bake_packs_names_and_compresses_as_a_build_does(tmp_path):
    high = plate("part", 8, lambda x, y: 0.03 * np.sin(9 * x))
    lows = plate("part", material="Gun Metal"), plate("far", uv_box=(1, 0, 2, 1), material="Gun Metal").moved(z=-0.01)
    options = {"loose_maps": "mask,hr=height+roughness", "map_name": "{material}_{map}", "udim": "on"}
    asset = bake(tmp_path, [high], lows, maps="normal,height", **options)
    names = [f"Gun Metal_{name}.{tile}.png" for tile in (1001, 1002) for name in ("normal", "height", "mask", "hr")]
    assert loose_names(asset) == names
    assert np.array_equal(deep_pixels_of(asset, names[3])[:, :, :1], deep_pixels_of(asset, names[1]))
    assert (pixels_of(asset, names[2])[:, :, [0, 2, 3]] == (0, 255, 102)).all()
    compressed = bake(tmp_path / "gpu", [high], lows, map_format="ktx2", **options)
    form, levels = levels_of(compressed, "Gun Metal_hr.1001.ktx2")
    assert form == "BC5"
    assert levels[0][0, 0, 1] == 153 < levels[-1][0, 0, 1]


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("loose_maps", "normals", "Did you mean normal?"),
        ("loose_maps", "roughness+metallic", "needs a name of your own"),
        ("loose_maps", "orm=roughness+metallic", "needs a name of your own"),
        ("loose_maps", "x=normal+roughness", "cannot pack 'normal'"),
        ("loose_maps", "x=0+1", "packs no map"),
        ("loose_maps", "x=" + "+".join(["roughness"] * 5), "packs 5 channels"),
        ("loose_maps", "../x=normal", "cannot call a map"),
        ("loose_maps", "n=normal,N=color", "names n twice"),
        ("loose_maps", "a=normal,b=normal", "names normal twice"),
        ("loose_maps", [1], "must list the names"),
        ("map_name", "../{asset}_{map}", "no folder"),
        ("map_name", "maps\\{asset}_{map}", "no folder"),
        ("map_name", "{asset}_{map", "no folder"),
        ("map_name", "{asset.__class__}_{map}", "has no field"),
        ("map_name", "{asset}", "must hold"),
        ("map_name", "{set}_{map}", "must hold"),
        ("map_name", "{asset}_{map}.png", "extension"),
    ],
)
def test_refusals(option, value, message):
    with pytest.raises(PolykilnError, match=message):
        parse_options({option: value})


def test_a_blank_field_takes_its_separator_with_it():
    assert stem_of("{set}_{asset}-{level}_{map}", Owner("gun", ""), "N") == "gun_N"
    assert stem_of("{asset}.{set}.{map}", Owner("_gun", ""), "N") == "_gun.N"


@given(st.lists(st.text() | st.sampled_from(["CON", "con", "nul.x", "..", "é" * 300, "a", "A", "a_2"]), max_size=8))
def test_any_materials_get_distinct_portable_names(materials):
    folder = Folder()
    names = [folder.claim(stem_of("{material}.{material}.{map}", Owner("", each), "n"), ".png") for each in materials]
    assert len({name.casefold() for name in names}) == len(names)
    for name in names:
        assert len(name.encode()) <= 255
        assert not {*name} & {*'<>:"/\\|?*\0\n'}
        assert name.split(".")[0].lower() not in ("", "con", "nul")
