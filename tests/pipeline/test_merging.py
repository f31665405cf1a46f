"""Many parts and materials as one mesh, with an atlas for each blend mode."""

import numpy as np
import pytest
from built_assets import Asset, blob, build
from built_scenes import CHECKS, at, ball, card, in_a_row, polygons, uvs_at, write

from polykiln.core.material import Image, Material, Texture
from polykiln.core.rig import Channel, Clip, Rig
from polykiln.core.scene import Node

pytestmark = pytest.mark.usefixtures("shared_stages")
RED, BLUE = (
    Material(name, color, double_sided=False) for name, color in [("red", (1, 0, 0, 1)), ("blue", (0, 0, 1, 1))]
)
GLASS = Material("glass", (0, 1, 0, 0.4), alpha_mode="blend", double_sided=True)
# The top half passes this cutoff and the bottom half fails it, though both would fail the usual one.
LEAF = Material(
    "leaf",
    base_color_texture=Texture(Image("leaf", pixels=np.uint8([[[0, 99, 0, 60]], [[0, 99, 0, 20]]])), nearest=True),
    alpha_mode="mask",
    alpha_cutoff=0.15,
    double_sided=True,
)


def by_material(asset, level=0):
    return {asset.json["materials"][each["material"]]["name"]: each for each, _, _ in asset.primitives(level)}


def texel(asset, primitive, point, slot="baseColorTexture"):
    material = asset.json["materials"][primitive["material"]]
    pixels = asset.pixels(material.get(slot) or material["pbrMetallicRoughness"][slot])
    column, row = (uvs_at(asset, primitive, point) * len(pixels)).astype(int)
    return pixels[row, column].tolist()


def node_names(asset):
    return [node["name"] for node in asset.json["nodes"]]


@pytest.fixture
def kit(tmp_path):
    meshes = [ball(0), ball(1), card(2), card(3)]
    return write(tmp_path, in_a_row("a", "b", "pane", "leaf"), meshes, [RED, BLUE, GLASS, LEAF])


def test_there_is_one_node_and_a_draw_call_for_each_blend_mode(kit, tmp_path):
    asset = build(kit, tmp_path / "out", merge=True, maps=None, texture_size=256, lods=2)
    assert {name for _, name, _ in asset.primitives()} == {"scene"}
    assert asset.bounds() == pytest.approx(Asset({"output": kit}).bounds(), abs=0.1)
    drawn = by_material(asset)
    assert list(drawn) == list(by_material(asset, 1)) == ["scene.opaque", "scene.mask", "scene.blend"]
    assert [each.get("alphaMode") for each in asset.json["materials"]] == [None, "MASK", "BLEND"]
    assert texel(asset, drawn["scene.opaque"], (0, 1, 0)) == [255, 0, 0]
    assert texel(asset, drawn["scene.opaque"], (3, 1, 0)) == [0, 0, 255]
    assert texel(asset, drawn["scene.blend"], (6.5, 0.5, 0)) == [0, 255, 0, 102]


def test_a_cut_out_keeps_the_shape_that_its_own_cutoff_gave(kit, tmp_path):
    asset = build(kit, tmp_path / "out", merge=True, maps=None, texture_size=256)
    leaf = by_material(asset)["scene.mask"]
    assert asset.json["materials"][leaf["material"]].get("alphaCutoff", 0.5) == 0.5
    assert texel(asset, leaf, (9.5, 0.8, 0))[3] > 200
    assert texel(asset, leaf, (9.5, 0.2, 0))[3] < 50


def test_a_small_blend_mode_gets_a_small_atlas_of_like_density(kit, tmp_path):
    opaque, *others = build(kit, tmp_path / "out", merge=True, texture_size=512).report["atlases"]
    assert [opaque["size"], *(atlas["size"] for atlas in others)] == [512, 128, 128]
    assert all(0.9 <= atlas["texels_per_metre"] / opaque["texels_per_metre"] < 1.8 for atlas in others)


def test_tiling_textures_and_normal_maps_are_carried_over(tmp_path):
    tilted = Texture(Image("tilt", pixels=np.uint8([[[204, 128, 230]]])))
    tiled = Material(
        "tiled", base_color_texture=Texture(Image("checks", pixels=CHECKS), nearest=True), normal_texture=tilted
    )
    source = write(tmp_path, in_a_row("a", "b"), [card(0, tiles=2), card(1)], [tiled, BLUE])
    asset = build(source, tmp_path / "out", merge=True, maps=None, texture_size=256)
    (primitive, _, _), *_ = asset.primitives()
    reds = [texel(asset, primitive, (x, 0.875, 0))[0] for x in (0.125, 0.375, 0.625, 0.875)]
    assert reds == [255, 0, 255, 0]

    x, y, z = np.array(texel(asset, primitive, (0.5, 0.4, 0), "normalTexture")) / 127.5 - 1
    on_first = asset.accessor(primitive["attributes"]["POSITION"])[:, 0] < 2
    *tangent, sign = asset.accessor(primitive["attributes"]["TANGENT"])[on_first][0]
    normal = x * np.array(tangent) + y * sign * np.cross([0, 0, 1], tangent) + [0, 0, z]
    assert normal == pytest.approx([0.6, 0, 0.8], abs=0.02)


def test_parts_of_one_material_within_the_budget_keep_their_uvs(tmp_path):
    tiled = Material("tiled", base_color_texture=Texture(Image("checks", pixels=CHECKS)))
    asset = build(write(tmp_path, in_a_row("a", "b"), [card(tiles=3)] * 2, [tiled]), tmp_path / "out", merge=True)
    assert len(list(asset.primitives())) == 1
    assert asset.corners("TEXCOORD_0").max() == 3
    assert asset.material["name"] == "tiled"


def test_sockets_and_extras_outlive_a_merge_and_bare_groups_do_not(tmp_path):
    nodes = [
        Node("group", parent_from_node=at(y=2)),
        Node("a", 0, mesh=0),
        Node("muzzle", 1, at(z=3)),
        Node("b", 0, at(x=3), mesh=0, extras={"slot": 2}),
        Node("other"),
        Node("c", 4, at(x=6), mesh=0),
    ]
    asset = build(write(tmp_path, nodes, [ball()], [RED]), tmp_path / "out", merge=True)
    assert sorted(node_names(asset)) == ["a", "b", "group", "muzzle", "scene"]
    assert asset.node("b")["extras"] == {"slot": 2}
    assert [node["name"] for node in asset.json["nodes"] if "mesh" in node] == ["scene"]


@pytest.fixture
def cart(tmp_path):
    nodes = [*in_a_row("body", "seat"), Node("axle", parent_from_node=at(y=3))]
    nodes += [Node("left", 2, at(z=-2), mesh=0), Node("right", 2, at(z=2), mesh=0)]
    spin = Channel(2, "rotation", np.float32([0, 1]), np.float32([[0, 0, 0, 1], [0, 0, 1, 0]]))
    return write(tmp_path, nodes, [ball(), ball()], [RED], rig=Rig(clips=(Clip("drive", (spin,)),)))


def test_parts_merge_only_with_those_that_move_with_them(cart, tmp_path):
    asset = build(cart, tmp_path / "out", merge=True)
    assert sorted(name for _, name, _ in asset.primitives()) == ["axle_mesh", "scene"]
    assert asset.bounds("axle_mesh").mean(axis=0) == pytest.approx([0, 3, 0], abs=0.2)
    assert any("stay apart" in warning for warning in asset.report["warnings"])


def test_a_static_build_merges_everything_without_a_word(cart, tmp_path):
    asset = build(cart, tmp_path / "out", merge=True, static=True)
    assert node_names(asset) == ["scene"]
    assert asset.report["warnings"] == []


def test_closed_single_sided_parts_share_the_draw_call_of_a_double_sided_sheet(tmp_path):
    cloth = Material("cloth", double_sided=True)
    asset = build(write(tmp_path, in_a_row("a", "b"), [ball(0), card(1)], [RED, cloth]), tmp_path / "out", merge=True)
    assert asset.material["doubleSided"]


@pytest.mark.parametrize("merge", [False, True])
def test_an_outline_hull_stays_inside_out_and_neither_hides_nor_darkens_the_model(tmp_path, merge):
    positions, faces = blob(3)
    both = np.vstack([positions, positions * 1.03]), np.vstack([faces, faces[:, ::-1] + len(positions)])
    materials = [Material("skin", (1, 1, 0, 1), double_sided=True), Material("ink", (0, 0, 0, 1), double_sided=False)]
    source = write(tmp_path, [Node("toon", mesh=0)], [polygons(*both, np.repeat([0, 1], len(faces)))], materials)
    asset = build(source, tmp_path / "out", merge=merge, triangles=1200, maps="color,occlusion", texture_size=128)
    drawn = by_material(asset)
    skin, ink = drawn["scene"], drawn["scene.single-sided"]

    def volume(primitive):
        corners = asset.accessor(primitive["attributes"]["POSITION"])[
            asset.accessor(primitive["indices"]).reshape(-1, 3)
        ]
        return np.linalg.det(corners).sum() / 6

    assert volume(ink) / volume(skin) == pytest.approx(-(1.03**3), abs=0.02)
    assert not asset.json["materials"][ink["material"]].get("doubleSided")
    for point in positions[::60]:
        assert texel(asset, skin, point) == [255, 255, 0]
        assert texel(asset, ink, point) == [0, 0, 0]
        assert texel(asset, skin, point, "occlusionTexture") > 200


@pytest.mark.parametrize(("alpha", "is_dark"), [(0.2, False), (0.9, True)])
def test_only_glass_that_is_mostly_opaque_darkens_what_it_covers(tmp_path, alpha, is_dark):
    nodes = [Node("floor", mesh=0), Node("pane", parent_from_node=at(z=0.05), mesh=1)]
    pane = Material("pane", (1, 1, 1, alpha), alpha_mode="blend")
    source = write(tmp_path, nodes, [card(0), card(1)], [RED, pane])
    asset = build(source, tmp_path / "out", maps="occlusion", texture_size=128)
    uvs = uvs_at(asset, floor := by_material(asset)["red"], (0.4, 0.5, 0), "TEXCOORD_1")
    pixels = asset.pixels(asset.json["materials"][floor["material"]]["occlusionTexture"])
    assert int(pixels[int(uvs[1] * 128), int(uvs[0] * 128)]) == pytest.approx(0 if is_dark else 255, abs=10)


def test_a_model_that_is_all_glass_has_no_occlusion(tmp_path):
    asset = build(write(tmp_path, in_a_row("a"), [ball()], [GLASS]), tmp_path / "out", maps="occlusion")
    assert asset.pixels(asset.material["occlusionTexture"]).min() == 255


@pytest.mark.parametrize(("triangles", "merge", "is_told"), [(80, False, True), (80, True, False), (200, False, False)])
def test_parts_that_starve_apart_bring_the_advice_to_merge(tmp_path, triangles, merge, is_told):
    source = write(tmp_path, in_a_row(*"abcdefghij"), [ball()] * 10, [Material()])
    warnings = build(source, tmp_path / "out", triangles=triangles, merge=merge).report["warnings"]
    assert any("10 separate parts" in warning and "--merge" in warning for warning in warnings) == is_told


@pytest.mark.parametrize(("maps", "is_told"), [("none", True), ("normal", True), ("color", False)])
def test_cut_outs_that_get_no_colour_map_are_named(tmp_path, maps, is_told):
    holes = Texture(Image("holes", pixels=np.dstack([CHECKS, CHECKS[..., 0]])))
    materials = [Material(), Material("fence", alpha_mode="mask", base_color_texture=holes)]
    source = write(tmp_path, in_a_row("rock", "fence"), [ball(), card(1)], materials)
    warnings = build(source, tmp_path / "out", triangles=100, maps=maps).report["warnings"]
    assert any(warning.endswith("lose their outlines: fence.") for warning in warnings) == is_told


@pytest.mark.parametrize(("body", "is_merged"), [(1, True), (30, False)])
def test_parts_too_many_to_draw_merge_unasked_unless_they_are_small_beside_one(tmp_path, body, is_merged):
    nodes = [Node(f"p{x}", parent_from_node=at(x=x % 8, y=x // 8), mesh=0) for x in range(64)]
    nodes[0] = Node("p0", parent_from_node=at(z=-body, scale=(body,) * 3), mesh=0)
    asset = build(write(tmp_path, nodes, [ball()], [RED]), tmp_path / "out", triangles=120)
    assert {f"p{x}" for x in range(64)} <= {*node_names(asset)}
    assert ({name for _, name, _ in asset.primitives()} == {"scene"}) == is_merged
    assert any("so they were merged" in warning for warning in asset.report["warnings"]) == is_merged
