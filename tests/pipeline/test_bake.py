"""`polykiln bake`: parts, texture sets, files and refusals."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import pytest
import trimesh
from bake_models import bake, degrees_between, loose, plate, seen_at, solid, together, unit, write_obj
from built_assets import Asset, blob
from scipy.spatial.transform import Rotation

import polykiln
from polykiln import PolykilnError
from polykiln.cli.main import run
from polykiln.compiler.bake import MAP_NAMES
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.core.scene import Node, Scene
from polykiln.formats.glb_writer import encode_glb
from polykiln.pipeline.rebake.tags import readings

RED, GREEN, BLUE = (1, 0, 0), (0, 1, 0), (0, 0, 1)
LEFT, RIGHT = (0.05, 0.05, 0.45, 0.95), (0.55, 0.05, 0.95, 0.95)
RAMP_NORMAL = unit(np.array([-0.06, 0.08, 1]))


def ramp(name="part", **fields):
    return plate(name, 4, lambda x, y: 0.06 * (x - 0.5) - 0.08 * (y - 0.5), **fields)


def slab(name, **fields):
    """Its top is the unit square. A sheet that another covers would be turned to face the open side."""
    return solid(name, trimesh.creation.box((1, 1, 0.2)), **fields).moved(0.5, 0.5, -0.1)


def halves(asset, name="low.color.png"):
    """The one colour of each half of a map."""
    pixels = loose(asset, name) / 255
    (left,), (right,) = (np.unique(pixels[:, side].reshape(-1, 3), axis=0) for side in (slice(15), slice(17, None)))
    return tuple(left), tuple(right)


def read(asset, name):
    file = oiio.ImageInput.open(str(Path(asset.report["output"]).with_name(name)))
    return file.read_image(file.spec().format)


@pytest.mark.parametrize(
    ("high", "low"),
    [
        ("gun_high", "gun_low"),
        ("Gun_HIGH", "gun_Low.001"),
        ("gun_high_bolts", "gun_low"),
        ("gun_hi", "gun_lo"),
        ("gun.HP", "gun-LP"),
        ("GunBarrelHighPoly", "gun_barrel_lowpoly"),
        ("sculpt:gun_high2", "|root|game:gun_low1"),
        ("HP_gun", "low_poly_gun"),
        ("high_wall_high", "high_wall_low"),
        ("Gun", "gun_low"),
        ("gun_high", "gun_LOD0"),
        ("пушка_high", "Пушка_low"),
    ],
)
def test_names_that_match(high, low):
    assert readings([high], "high")[0] == readings([low], "low")[0]


@pytest.mark.parametrize(
    ("high", "low"),
    [("bolt1_high", "bolt2_low"), ("gun_hinge", "gun_lock"), ("thigh", "tlow"), ("Cube.001", "Cube"), ("", "")],
)
def test_names_that_do_not(high, low):
    assert not set(readings([high], "high")) & set(readings([low], "low"))


def test_matched_parts_never_print_onto_each_other(tmp_path):
    """Each low lies on the other's high, and one high has a hole through which only the other could be seen."""
    holed = plate("a_high", 8, color=RED).moved(z=0.01)
    holed = replace(holed, faces=holed.faces[:24] + holed.faces[40:])
    highs = [holed, slab("B_HIGH", color=BLUE), plate("b_high_bolts", color=BLUE).moved(0.4, 0.4, 0.02, 0.2)]
    lows = [plate("a_low", uv_box=LEFT), plate("b_low.001", uv_box=RIGHT).moved(z=0.01)]
    asset = bake(tmp_path, highs, lows, maps="color")
    assert halves(asset) == (RED, BLUE)
    assert asset.report["pairs"] == [
        {"low": ["a_low"], "high": ["a_high"], "by_name": True},
        {"low": ["b_low.001"], "high": ["B_HIGH", "b_high_bolts"], "by_name": True},
    ]
    assert asset.report["warnings"] == []


def test_occlusion_sees_the_other_parts(tmp_path):
    # From under its middle, a square as far away as half its side hides 0.5541 of the sky.
    highs = [plate("floor_high", 2), plate("roof_high").moved(z=0.5)]
    lows = [plate("floor_low", material="floor"), plate("roof_low", material="roof").moved(z=0.5)]
    asset = bake(tmp_path, highs, lows, maps="occlusion", occlusion_rays=512)
    assert loose(asset, "low.floor.occlusion.png")[15:17, 15:17].mean() == pytest.approx(255 * (1 - 0.5541), abs=4)
    assert loose(asset, "low.roof.occlusion.png").min() == 255


def test_misspelt_parts_find_each_other_and_are_named(tmp_path):
    highs = [slab("body_high", color=RED), plate("handle_high", color=BLUE).moved(z=0.01)]
    lows = [plate("body_low", uv_box=LEFT), plate("handel_low", uv_box=RIGHT).moved(z=0.01)]
    asset = bake(tmp_path, highs, lows, maps="color")
    assert halves(asset) == (RED, BLUE)
    first, second = asset.report["warnings"]
    assert first.endswith("handel_low.")
    assert second.endswith("handle_high.")


def test_a_high_with_no_low_goes_onto_the_nearest(tmp_path):
    highs = [plate("a_high", color=RED), plate("b_high", color=RED).moved(2)]
    highs.append(plate("decal", color=GREEN).moved(2, z=0.01))
    asset = bake(tmp_path, highs, [plate("a_low", uv_box=LEFT), plate("b_low", uv_box=RIGHT).moved(2)], maps="color")
    assert halves(asset) == (RED, GREEN)


def test_the_id_map_tells_apart_the_highs_of_one_low(tmp_path):
    highs = [slab("a_high"), slab("a_high_bolt").moved(0.4, 0.4, 0.02, 0.2)]
    asset = bake(tmp_path, highs, [plate("a_low")], maps="id", id_by="part")
    pixels = loose(asset, "low.id.png")
    found = [f"#{bytes(pixels[at, at].tolist()).hex()}" for at in (2, 16)]
    assert asset.report["id_colors"] == dict(zip(["a_high", "a_high_bolt"], found, strict=True))


def test_one_file_may_hold_both(tmp_path):
    both = write_obj(tmp_path / "both.obj", ramp("a_high"), plate("a_low"))
    asset = Asset(polykiln.bake(both, both, tmp_path / "out", texture_size=32, maps="normal"))
    assert (asset.report["high_triangles"], len(asset.corners())) == (32, 2)
    assert loose(asset, "both.normal.png")[16, 16].tolist() == [120, 138, 254]


def test_the_low_poly_is_unchanged_and_its_own_tangents_are_used(tmp_path):
    """It is wound against its normals, has a doubled and an empty face, and tangents that follow v instead of u."""
    normals = np.float32(unit(np.array([[0, 0, 1], [0.2, 0, 1], [0, 0.3, 1], [0, 0, 1]])))
    tangents = np.c_[unit(np.cross(normals, (1, 0, 0))), -np.ones(4)].astype(np.float32)
    square, corners = plate("part"), np.int32([0, 3, 1, 0, 2, 3, 0, 2, 3, 1, 1, 2])
    stored = {"POSITION": np.float32(square.positions), "NORMAL": normals, "TANGENT": tangents}
    stored["TEXCOORD_0"] = np.float32(square.uvs)
    mesh = PolyMesh(
        positions=stored["POSITION"],
        corners=corners,
        normals=Attribute(normals),
        tangents=Attribute(tangents),
        uv_sets=(Attribute(stored["TEXCOORD_0"]),),
        material_ids=np.zeros(4, np.int32),
    )
    scene = Scene((Node("part", mesh=0, extras={"mass": 2}),), (mesh,), (Material("paint", roughness=0.25),))
    (tmp_path / "low.glb").write_bytes(encode_glb(scene, reorder=False).data)
    high = write_obj(tmp_path / "high.obj", ramp())
    asset = Asset(polykiln.bake(high, tmp_path / "low.glb", tmp_path / "out", texture_size=64))
    for name, values in stored.items():
        np.testing.assert_array_equal(asset.corners(name), values[corners.reshape(-1, 3)])
    assert asset.node("part")["extras"] == {"mass": 2}
    assert (asset.material["name"], asset.material["pbrMetallicRoughness"]["roughnessFactor"]) == ("paint", 0.25)
    assert degrees_between(seen_at(asset, [[0.8, 0.1, 0], [0.1, 0.7, 0]])[0], RAMP_NORMAL).max() < 0.5
    assert asset.report["atlases"][0]["missed_rays"] < 0.05


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("offset", [(0, 0), (1, 0), (0, 1), (-1, 0), (3, -2)])
def test_the_unmirrored_copy_wins_wherever_the_other_is_moved(tmp_path, offset, order):
    right = plate("part", uv_box=(0.1, 0.1, 0.9, 0.9))
    low = together(*[right, right.mirrored(uvs=right.uvs + offset)][::order])
    asset = bake(tmp_path, [plate("part", color=RED), plate("part", color=BLUE).mirrored()], [low], maps="color")
    assert list(asset.report["files"]) == ["low.glb", "low.color.png"]
    assert halves(asset) == (RED, RED)
    assert asset.report["atlases"][0]["stacked_share"] == pytest.approx(0.5, abs=0.03)


def test_the_copy_left_in_the_tile_wins_even_if_it_is_the_mirrored_one(tmp_path):
    right = plate("part", uv_box=(0.1, 0.1, 0.9, 0.9))
    low = together(replace(right, uvs=np.add(right.uvs, (1, 0))), right.mirrored())
    asset = bake(tmp_path, [plate("part", color=RED), plate("part", color=BLUE).mirrored()], [low], maps="color")
    assert halves(asset) == (BLUE, BLUE)


def test_the_copy_that_has_a_high_poly_wins(tmp_path):
    lows = [plate("bolt_low").moved(3), plate("bolt_low.001"), plate("bolt_low.002").moved(-3)]
    asset = bake(tmp_path, [ramp("bolt_high")], lows, maps="height")
    assert asset.report["atlases"][0]["missed_rays"] == 0
    assert asset.report["ranges"]["height"] == pytest.approx([-0.068, 0.068], abs=0.001)


def test_the_report_measures_what_stacking_loses(tmp_path):
    def error(second):
        asset = bake(tmp_path, [plate("part"), second.moved(1.5)], [together(plate("part"), plate("part").moved(1.5))])
        return asset.report["atlases"][0]["normal_error_deg"]["mean"]

    assert error(plate("part")) < 0.35  # 128 is half a step from flat, in red and in green
    assert error(ramp()) == pytest.approx(degrees_between(RAMP_NORMAL, (0, 0, 1)) / 2, abs=0.25)


def test_udim_tiles_get_their_own_maps_and_share_one_height_range(tmp_path):
    boxes = [(0.1, 0.1, 0.9, 0.9), (1.2, 0.1, 1.9, 0.9), (0.1, 1.2, 0.9, 1.9)]
    lows = [plate("part", uv_box=box).moved(2 * index) for index, box in enumerate(boxes)]
    highs = [plate("part", color=color).moved(2 * at, z=0.01 * (at + 1)) for at, color in enumerate((RED, GREEN, BLUE))]
    asset = bake(tmp_path, highs, lows, maps="color,height")
    assert asset.report["ranges"]["height"] == pytest.approx([-0.03, 0.03], abs=1e-5)
    for index, (tile, color) in enumerate([(1001, RED), (1002, GREEN), (1011, BLUE)]):
        assert halves(asset, f"low.color.{tile}.png") == (color, color)
        assert loose(asset, f"low.height.{tile}.png")[16, 16] / 65535 == pytest.approx(0.5 + (index + 1) / 6, abs=1e-3)
    for primitive, _, _ in asset.primitives():
        texture = asset.json["materials"][primitive["material"]]["pbrMetallicRoughness"]["baseColorTexture"]
        index = round(asset.accessor(primitive["attributes"]["POSITION"])[:, 0].min() / 2)
        assert asset.pixels(texture)[16, 16].tolist() == (np.eye(3)[index] * 255).tolist()
    assert list(bake(tmp_path, highs, lows, maps="color", udim="off").report["files"]) == ["low.glb", "low.color.png"]


@pytest.mark.parametrize(("is_mirrored", "udim"), [(False, "auto"), (True, "on")])
def test_tiles_with_one_layout_may_still_be_udims(tmp_path, is_mirrored, udim):
    second = plate("part", uv_box=(1, 0, 2, 1))
    low = together(plate("part"), second.mirrored() if is_mirrored else second.moved(-1))
    asset = bake(
        tmp_path, [plate("part", color=RED), plate("part", color=BLUE).moved(-1)], [low], maps="color", udim=udim
    )
    assert [halves(asset, f"low.color.{tile}.png")[0] for tile in (1001, 1002)] == [RED, BLUE]


def test_a_shell_across_the_border_wraps_round(tmp_path):
    highs = [plate("part", color=RED), plate("part", color=BLUE).moved(1)]
    low = plate("part", uv_box=(0.5, 0, 1.5, 1))
    asset = bake(tmp_path, highs, [replace(low, positions=low.positions * (2, 1, 1))], maps="color")
    assert halves(asset) == (BLUE, RED)
    assert "wrap round" in asset.report["warnings"][0]


def test_material_names_make_safe_and_distinct_files(tmp_path):
    names = ["../up", "Wood", "wood"]
    lows = [plate(f"p{at}_low", material=name).moved(2 * at) for at, name in enumerate(names)]
    highs = [plate(f"p{at}_high", color=color).moved(2 * at) for at, color in enumerate((RED, GREEN, BLUE))]
    asset = bake(tmp_path, highs, lows, maps="color")
    assert [halves(asset, f"low.{name}.color.png")[0] for name in ("up", "Wood", "wood_2")] == [RED, GREEN, BLUE]
    assert [material["name"] for material in asset.json["materials"]] == names


@pytest.mark.parametrize(
    ("map_format", "suffix", "white", "error"),
    [
        ("png8", "png", 255, 0.51 / 255),
        ("tiff8", "tif", 255, 0.51 / 255),
        ("png16", "png", 65535, 0.6 / 65535),
        ("tiff16", "tif", 65535, 0.6 / 65535),
        ("exr", "exr", 1, 1e-6),
    ],
)
def test_every_map_has_the_formats_full_precision(tmp_path, map_format, suffix, white, error):
    high = ramp(color=(0.4, 0.4, 0.4))
    asset = bake(tmp_path, [high], [plate("part")], maps=MAP_NAMES, map_format=map_format, green="down")
    maps = {name: read(asset, f"low.{name}.{suffix}") for name in MAP_NAMES}
    assert {pixels.dtype.name for pixels in maps.values()} == {{255: "uint8", 65535: "uint16", 1: "float32"}[white]}
    np.testing.assert_allclose(maps["normal"][16, 16] / white, RAMP_NORMAL * (0.5, -0.5, 0.5) + 0.5, atol=error)
    np.testing.assert_allclose(maps["object-normal"][16, 16] / white, RAMP_NORMAL / 2 + 0.5, atol=error)
    assert maps["bent-normal"][16, 16, 1] < white / 2
    # EXR holds linear light.
    np.testing.assert_allclose(maps["color"][16, 16] / white, 0.13287 if suffix == "exr" else 0.4, atol=error + 1e-4)
    assert asset.pixels(asset.material["normalTexture"])[16, 16].tolist() == [120, 138, 254]
    assert asset.pixels(asset.material["pbrMetallicRoughness"]["baseColorTexture"])[16, 16].tolist() == [102] * 3


@pytest.mark.parametrize("map_format", ["png", "tiff16", "exr"])
def test_files_are_the_same_on_any_number_of_threads(tmp_path, map_format):
    def files(threads):
        highs, lows = (
            [ramp("a_high"), ramp("b_high").moved(1)],
            [plate("a_low", uv_box=LEFT), plate("b_low", uv_box=RIGHT).moved(1)],
        )
        options = {"maps": "normal,occlusion,curvature", "texture_size": 70, "map_format": map_format}
        report = bake(tmp_path, highs, lows, threads=threads, **options).report
        return [(tmp_path / "out" / name).read_bytes() for name in report["files"]]

    first = files(1)
    assert first == files(3)
    assert map_format == "png" or b"1970:01:01" in first[1]


def lump(subdivisions):
    positions, faces = blob(subdivisions)
    shape = trimesh.Trimesh(positions * (1, 2, 0.6) + positions[:, 1:2] ** 2 * (0.3, 0, 0.2), faces)
    return solid("lump", shape, uvs=positions[:, :2] / 3 + 0.5)


Z_UP = Rotation.from_euler("x", 90, degrees=True).as_matrix()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda low: replace(low, uvs=None), "it has no UVs"),
        (lambda low: replace(low, uvs=0 * low.uvs), "its UVs have no area"),
        (lambda low: low.moved(scale=100), r"it is \d+.* times larger, as between m and cm\. "),
        (lambda low: low.moved(scale=1 / 2.54), "times smaller, as between in and cm"),
        (lambda low: replace(low, positions=low.positions @ Z_UP.T), "it is turned .* Y up and Z up"),
        (lambda low: replace(low, positions=low.positions @ Z_UP.T / 1000), "m and mm and is turned by 90"),
        (lambda low: low.moved(1), r"its centre is (1|0\.9|1\.0)\d* m away"),
        (lambda low: low.moved(5e5), r"its centre is 5e\+05 m away"),
    ],
)
def test_a_low_poly_that_cannot_be_baked_is_refused_with_the_cause(tmp_path, change, cause):
    with pytest.raises(PolykilnError, match=rf"low\.obj: .*{cause}"):
        bake(tmp_path, [lump(3)], [change(lump(2))])
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "low",
    [lump(0), lump(2).moved(scale=1.1), replace(lump(2), faces=lump(2).faces[:40])],
    ids=["coarse", "loose", "piece"],
)
def test_a_rough_fit_is_not_refused(tmp_path, low):
    assert bake(tmp_path, [lump(3)], [low]).report["surface_distance"]["max"] > 0.05


def test_a_card_may_lie_well_under_its_sculpt(tmp_path):
    asset = bake(tmp_path, [ramp().moved(z=0.25)], [plate("part")])
    assert loose(asset, "low.normal.png")[16, 16].tolist() == [120, 138, 254]


def test_unit_and_axis_serve_the_file_that_states_none(tmp_path):
    high = write_obj(tmp_path / "high.obj", replace(ramp(), positions=ramp().positions @ Z_UP.T * 100))
    low = bake(tmp_path / "first", [plate("part")], [plate("part")]).report["output"]
    report = polykiln.bake(high, low, tmp_path / "out", up="z", unit="cm", texture_size=32)
    assert (loose(Asset(report), "low.normal.png")[16, 16].tolist(), report["warnings"]) == ([120, 138, 254], [])


@pytest.mark.parametrize("shape", ["UCX_part", "rig:UBX_part", "part-convcolonly"])
def test_parts_without_uvs_and_collision_shapes_stay_but_are_not_baked(tmp_path, shape):
    lows = [plate(shape).moved(z=0.3), plate("usp_slide"), plate("bare", uv_box=None).moved(z=0.2)]
    asset = bake(tmp_path, [ramp()], lows)
    assert len(asset.corners()) == 6
    assert asset.report["atlases"][0]["triangles"] == 2
    assert asset.report["warnings"] == ["LOW: These parts have no UVs, and were not baked: bare."]


def test_a_low_poly_that_is_all_named_as_collision_is_baked(tmp_path):
    assert bake(tmp_path, [ramp()], [plate("USP_low")]).report["atlases"][0]["triangles"] == 2


def test_the_command(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = [
        "bake",
        str(write_obj("high.obj", ramp())),
        str(write_obj("low.obj", plate("part"))),
        "--texture-size",
        "32",
    ]
    assert run([*words, "-o", "out", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == json.loads(Path("out/low.report.json").read_text())
    assert run([*words, "-o", "out"]) == 0
    assert "2 loose maps, and low.report.json" in capsys.readouterr().out
    before = Path("out/low.glb").read_bytes()
    for wrong, message in [
        ([*words, "-o", "out", "--gren", "up"], "Did you mean --green?"),
        ([*words, "-o", "out", "--map-format", "jpg"], "--map-format must be one of png, png8"),
        ([*words, "-o", "out", "--maps", "none"], "nothing to bake"),
        (["bake", "high.obj", "out/low.glb", "-o", "out"], "would overwrite this source"),
    ]:
        assert run(wrong) == 2
        assert message in capsys.readouterr().err
    assert Path("out/low.glb").read_bytes() == before
