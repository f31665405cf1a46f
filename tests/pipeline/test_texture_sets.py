"""Atlases by part or material, and the id map's colours."""

import numpy as np
import pytest
from built_assets import blob, build
from built_scenes import ball, in_a_row, polygons, write
from PIL import Image

from polykiln import PolykilnError
from polykiln.compiler.bake.ids import colors_for
from polykiln.core.material import Material
from polykiln.core.scene import Node

SKIN, CLOTH = Material("skin", (1, 0, 0, 1)), Material("../cloth", (0, 0, 1, 1))


def half_dressed():
    positions, faces = blob(3)
    return polygons(positions, faces, positions[faces].mean(axis=1)[:, 1] < 0)


def colors_in(path):
    return {f"#{bytes(color).hex()}" for color in np.unique(np.array(Image.open(path)).reshape(-1, 3), axis=0)}


@pytest.mark.parametrize("merge", [False, True])
def test_each_part_gets_a_whole_atlas_at_every_level(tmp_path, merge):
    source = write(tmp_path, in_a_row("head", "head"), [ball(), ball()], [SKIN])
    asset = build(source, tmp_path / "out", texture_sets="part", merge=merge, lods=2, triangles=400)
    assert [(atlas["name"], atlas["size"]) for atlas in asset.report["atlases"]] == [
        ("scene.head", 64),
        ("scene.head_2", 64),
    ]
    for level in range(2):
        for primitive, _, matrix in asset.primitives(level):
            middle = asset.accessor(primitive["attributes"]["POSITION"])[:, 0].mean() + matrix[0, 3]
            assert middle == pytest.approx(3 * primitive["material"], abs=0.3)


def test_sets_by_material_leave_the_surface_closed_and_have_safe_file_names(tmp_path):
    source = write(tmp_path, in_a_row("figure"), [half_dressed()], [SKIN, CLOTH])
    asset = build(source, tmp_path / "out", texture_sets="material", maps="color,height")
    assert asset.welded().is_watertight
    assert sorted(asset.report["files"]) == ["scene.cloth.height.png", "scene.glb", "scene.skin.height.png"]
    heights = [asset.accessor(each["attributes"]["POSITION"])[:, 1].mean() for each, _, _ in asset.primitives()]
    assert heights[0] > 0.2 > -0.2 > heights[1]


def test_no_face_goes_to_the_set_of_another_part_that_lies_nearer(tmp_path):
    positions, faces = blob(3)
    meshes = [polygons(positions, faces), polygons(positions * 1.003, faces, 1)]
    glass = Material("glass", (1, 1, 1, 0.3), alpha_mode="blend")
    source = write(tmp_path, [Node("body", mesh=0), Node("glaze", mesh=1)], meshes, [SKIN, glass])
    asset = build(source, tmp_path / "out", texture_sets="material", merge=True, triangles=200)
    assert [atlas["name"] for atlas in asset.report["atlases"]] == ["scene.skin", "scene.glass"]


def test_a_density_sizes_each_set_by_itself(tmp_path):
    positions, faces = blob(2)
    source = write(tmp_path, in_a_row("big", "small"), [ball(), polygons(positions / 4, faces)], [SKIN])
    big, small = build(source, tmp_path / "out", texture_sets="part", texture_size=None, texel_density=45).report[
        "atlases"
    ]
    assert (big["size"], small["size"]) == (256, 64)


def test_too_many_sets_are_refused(tmp_path):
    source = write(tmp_path, in_a_row(*map(str, range(65))), [ball()] * 65, [SKIN])
    with pytest.raises(PolykilnError, match="65 parts are too many"):
        build(source, tmp_path / "out", texture_sets="part")


@pytest.mark.parametrize(
    ("by", "names"),
    [
        ("part", ["figure", "hat"]),
        ("material", ["../cloth", "skin"]),
        (None, ["figure/../cloth", "figure/skin", "hat/skin"]),
    ],
)
def test_the_id_map_holds_the_colours_that_the_report_names(tmp_path, by, names):
    source = write(tmp_path, in_a_row("figure", "hat"), [half_dressed(), ball()], [SKIN, CLOTH])
    legend = build(source, tmp_path / "out", merge=True, maps="id", id_by=by).report["id_colors"]
    assert list(legend) == names
    assert colors_in(tmp_path / "out/scene.id.png") == set(legend.values())


def test_a_part_keeps_its_colour_when_others_come_before_it(tmp_path):
    legends = [
        build(write(tmp_path, in_a_row(*names), [ball()] * len(names), [SKIN]), tmp_path / "out", maps="id").report[
            "id_colors"
        ]
        for names in (["boot", "hat"], ["cape", "hat", "boot"])
    ]
    assert legends[0].items() < legends[1].items()


def test_polygroups_are_told_apart_by_name_through_a_crop(tmp_path):
    positions, faces = blob(2)
    lines = [f"v {x} {y} {z}" for x, y, z in positions]
    for name, side in (("top", 1), ("bottom", -1)):
        lines += [
            f"g {name}",
            *(f"f {a} {b} {c}" for a, b, c in faces[side * positions[faces, 1].sum(axis=1) >= 0] + 1),
        ]
    (tmp_path / "sculpt.obj").write_text("\n".join(lines))
    asset = build(
        tmp_path / "sculpt.obj", tmp_path / "out", maps="id", id_by="polygroup", crop="30%,0%,0%,100%,100%,100%"
    )
    pixels, legend = np.array(Image.open(tmp_path / "out/sculpt.id.png")), asset.report["id_colors"]
    heights, uvs = asset.corners().mean(axis=1)[:, 1], asset.corners("TEXCOORD_0").mean(axis=1)
    for name, chosen in (("sculpt/top", heights > 0.3), ("sculpt/bottom", heights < -0.3)):
        columns, rows = (uvs[chosen] * len(pixels)).astype(int).T
        assert {f"#{bytes(color).hex()}" for color in pixels[rows, columns]} == {legend[name]}


@pytest.mark.parametrize(("count", "step"), [(2000, 17), (5000, 5)])
def test_id_colours_are_all_different_by_a_clear_step(count, step):
    colors = np.array(list(colors_for(f"bolt {number}" for number in range(count)).values()))
    assert len(np.unique(colors, axis=0)) == count
    assert not (colors % step).any()
