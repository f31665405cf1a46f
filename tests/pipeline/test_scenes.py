"""Sources with nodes, materials and textures."""

from pathlib import Path

import numpy as np
import pytest
from built_assets import Asset, blob, build
from built_scenes import CHECKS, at, ball, texels_at, write

from polykiln import PolykilnError
from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute
from polykiln.core.scene import Node
from polykiln.formats.glb_writer import encode_glb
from polykiln.formats.reading import read_scene


@pytest.fixture
def pair(tmp_path):
    nodes = [
        Node("figure", parent_from_node=at(y=5), extras={"tag": "hero"}),
        Node("left", 0, at(x=-2, scale=(-1, 2, 1)), mesh=0),
        Node("right", 0, at(x=2, scale=(1, 2, 1)), mesh=1, extras={"slot": 2}),
        Node("socket", 0, at(z=3)),
    ]
    materials = [
        Material("red", (1, 0, 0, 1), metallic=1, roughness=0.2, double_sided=False),
        Material("blue", (0, 0, 1, 1), emissive=(0, 0.5, 0), double_sided=False),
    ]
    return write(tmp_path, nodes, [ball(0), ball(1)], materials)


@pytest.fixture
def textured(tmp_path):
    mesh = ball(uv_sets=(Attribute(np.float32(blob(2)[0][:, :2] * 3)),))
    material = Material("tiles", base_color_texture=Texture(Image("checks", pixels=CHECKS)), double_sided=True)
    return write(tmp_path, [Node("ball", mesh=0)], [mesh], [material])


def test_parts_stay_named_nodes_in_place_and_share_an_atlas(pair, tmp_path):
    asset, source = build(pair, tmp_path / "out", triangles=400, lods=2, maps=None), Asset({"output": pair})
    assert asset.node("figure")["extras"] == {"tag": "hero"}
    assert asset.node("right")["extras"]["slot"] == 2
    assert asset.node("socket")["translation"] == [0, 0, 3]
    for name in ("left", "right"):
        assert asset.bounds(name) == pytest.approx(source.bounds(name), abs=0.1)
    for level in range(2):
        assert all(part.volume > 0 for part in asset.welded(level).split())

    assert asset.report["atlases"][0]["maps"] == ["normal", "color", "roughness", "metallic", "emissive"]
    pbr = asset.material["pbrMetallicRoughness"]
    for name, color, packed, glow in [("left", [255, 0, 0], [51, 255], 0), ("right", [0, 0, 255], [153, 0], 188)]:
        assert texels_at(asset, pbr["baseColorTexture"], name) == pytest.approx(color, abs=1)
        assert texels_at(asset, pbr["metallicRoughnessTexture"], name)[1:] == pytest.approx(packed, abs=1)
        assert texels_at(asset, asset.material["emissiveTexture"], name) == pytest.approx([0, glow, 0], abs=1)


def test_an_override_replaces_one_channel(pair, tmp_path):
    asset = build(pair, tmp_path / "out", maps=None, roughness=0.5)
    pbr = asset.material["pbrMetallicRoughness"]
    assert pbr["roughnessFactor"] == 0.5
    assert texels_at(asset, pbr["metallicRoughnessTexture"], "left")[1:] == pytest.approx([255, 255])


def test_the_mirror_image_of_a_part_goes_to_its_partner(pair, tmp_path):
    asset = build(pair, tmp_path / "out", mirror="auto", lods=2)
    assert asset.bounds("left")[::-1, 0] == pytest.approx(-asset.bounds("right")[:, 0], abs=1e-4)
    assert len(asset.corners(level=1, node="left")) == len(asset.corners(level=1, node="right")) == 50


def test_empty_nodes_follow_the_placement(pair, tmp_path):
    asset = build(pair, tmp_path / "out", pivot="base", height=1, maps="none")
    assert asset.bounds()[:, 1] == pytest.approx([0, 1], abs=1e-6)
    assert asset.node("figure")["scale"] == pytest.approx([1 / np.ptp(2 * blob(2)[0][:, 1])] * 3, rel=0.05)


def test_a_source_within_the_budget_keeps_its_tiling_uvs_and_its_texture(textured, tmp_path):
    asset = build(textured, tmp_path / "out", triangles=320, lods=2, maps=None, texture_size=None)
    assert asset.report["warnings"] == []
    assert asset.corners("TEXCOORD_0") == pytest.approx(asset.corners()[..., :2] * 3, abs=1e-5)
    assert np.array_equal(asset.pixels(asset.material["pbrMetallicRoughness"]["baseColorTexture"]), CHECKS)
    assert (asset.material["name"], asset.material["doubleSided"]) == ("tiles", True)
    assert [(level["triangles"], level["maps"]) for level in asset.report["levels"]] == [
        (320, "source"),
        (160, "source"),
    ]


def test_occlusion_is_added_to_a_kept_source_on_a_second_uv_set(textured, tmp_path):
    asset = build(textured, tmp_path / "out", triangles=320, maps="normal,occlusion", mirror="x")
    assert asset.material["occlusionTexture"]["texCoord"] == 1
    assert asset.corners("TEXCOORD_0") == pytest.approx(asset.corners()[..., :2] * 3, abs=1e-5)
    assert 0 <= asset.corners("TEXCOORD_1").min() < asset.corners("TEXCOORD_1").max() <= 1
    assert asset.report["warnings"][0].endswith("Not applied to LOD0: normal, mirror.")


def test_a_stated_side_is_kept_through_a_bake(textured, tmp_path):
    assert build(textured, tmp_path / "out", maps=None).material["doubleSided"]


def test_glass_does_not_make_the_other_parts_blend(tmp_path):
    nodes = [Node("stone", mesh=0), Node("glass", parent_from_node=at(x=3), mesh=1)]
    materials = [Material(), Material(base_color=(1, 1, 1, 0.25), alpha_mode="blend")]
    asset = build(write(tmp_path, nodes, [ball(0), ball(1)], materials), tmp_path / "out", maps=None)
    used = {name: asset.json["materials"][primitive["material"]] for primitive, name, _ in asset.primitives()}
    assert {name: material.get("alphaMode") for name, material in used.items()} == {"stone": None, "glass": "BLEND"}
    assert texels_at(asset, used["glass"]["pbrMetallicRoughness"]["baseColorTexture"], "glass")[3] == 64


def test_a_source_is_never_overwritten(pair):
    before = Path(pair).read_bytes()
    with pytest.raises(PolykilnError, match="would overwrite this source"):
        build(pair, pair.parent)
    assert pair.read_bytes() == before


def test_a_part_that_vanishes_is_named_unless_it_was_cropped_away(tmp_path):
    nodes = [Node("body", mesh=0), Node("rivet", parent_from_node=at(x=2, scale=[1e-4] * 3), mesh=0)]
    source = write(tmp_path, nodes, [ball()], [Material()])
    asset = build(source, tmp_path / "out", triangles=100)
    assert "mesh" not in asset.node("rivet")
    assert asset.report["warnings"] == ["These parts have no triangles left in LOD0, and are empty nodes: rivet."]
    assert build(source, tmp_path / "out", triangles=100, crop="-2,-2,-2,1.5,2,2").report["warnings"] == []


def test_an_asset_whose_part_vanishes_at_a_level_reads_back_whole(tmp_path):
    nodes = [Node("body", mesh=0), Node("button", parent_from_node=at(x=1.3, scale=(0.04,) * 3), mesh=0)]
    asset = build(write(tmp_path, nodes, [ball()], [Material()]), tmp_path / "out", triangles=[400, 20], lods=None)
    assert {name for _, name, _ in asset.primitives(1)} == {"body"}
    scene = read_scene(Path(asset.report["output"]))
    (button,) = (node for node in scene.nodes if node.name == "button")
    assert scene.warnings == ()
    assert [scene.meshes[mesh].face_count > 0 for mesh in (button.mesh, *button.lods)] == [True, False]
    assert encode_glb(scene, reorder=False).levels[1].triangles == asset.report["levels"][1]["triangles"]
