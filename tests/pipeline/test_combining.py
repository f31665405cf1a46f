"""One asset from many files."""

import numpy as np
import pytest
from built_assets import blob, build, save
from built_scenes import CHECKS, card, write
from rigged_scenes import arm, saved, turning

from polykiln import PolykilnError
from polykiln.core.material import Image, Material, Texture
from polykiln.core.rig import Clip
from polykiln.core.scene import Node


@pytest.fixture
def parts(tmp_path):
    positions, faces = blob(2)
    return [
        save(tmp_path / name, positions + shift, faces) for name, shift in [("head.ply", 0), ("arm.obj", [0, 0, 4])]
    ]


def test_each_file_is_a_node_in_its_place_and_all_share_an_atlas(parts, tmp_path):
    asset = build(parts, tmp_path / "out", combine=True)
    assert list(asset.report["files"]) == ["head.glb"]
    assert asset.bounds("arm") - asset.bounds("head") == pytest.approx(np.array([[0, 0, 4]] * 2), abs=0.1)
    assert len(asset.json["materials"]) == 1
    assert asset.report["levels"][0]["triangles"] <= 200


def test_axes_and_units_apply_only_to_the_files_that_state_none(parts, tmp_path):
    plate = write(tmp_path, [Node(mesh=0)], [card()], [Material()], name="plate")
    asset = build([*parts, plate], tmp_path / "out", combine=True, up="z", unit="cm", triangles=1000)
    assert asset.bounds("arm").mean(axis=0) == pytest.approx([0, 0.04, 0], abs=0.002)
    assert asset.bounds("plate") == pytest.approx(np.array([[0, 0, 0], [1, 1, 0]]), abs=1e-6)
    assert asset.report["warnings"][0].startswith("plate.glb: ")


def test_files_far_from_the_origin_keep_their_places_relative_to_each_other(tmp_path):
    positions, faces = blob(2)
    paths = [save(tmp_path / f"{x}.obj", positions + np.array([5e6 + x, 0, 0]), faces) for x in (0, 3)]
    asset = build(paths, tmp_path / "out", combine=True, triangles=1000)
    assert asset.bounds("3")[:, 0] - 5e6 == pytest.approx(
        [3 + positions[:, 0].min(), 3 + positions[:, 0].max()], abs=1e-4
    )


def test_a_material_that_the_files_share_is_written_once(tmp_path):
    tiled = Material("tiled", base_color_texture=Texture(Image("checks", pixels=CHECKS)))
    paths = [write(tmp_path, [Node(name, mesh=0)], [card()], [tiled], name=name) for name in "ab"]
    asset = build(paths, tmp_path / "out", combine=True)
    assert (len(asset.json["meshes"]), len(asset.json["materials"]), len(asset.json["images"])) == (2, 1, 1)


def test_a_recipe_lists_the_files_and_names_the_asset(parts, tmp_path):
    recipe = tmp_path / "robot.toml"
    recipe.write_text('source = ["head.ply", "arm.obj"]')
    with pytest.raises(PolykilnError, match="Add combine = true"):
        build(recipe, tmp_path / "out")
    recipe.write_text('source = ["head.ply", "arm.obj"]\ncombine = true\nmerge = true')
    assert [node["name"] for node in build(recipe, tmp_path / "out").json["nodes"]] == ["robot"]
    with pytest.raises(PolykilnError, match="a recipe cannot be combined"):
        build([*parts, recipe], tmp_path / "out", combine=True)


def test_a_change_to_any_file_is_built(parts, tmp_path):
    options = {"combine": True, "no_cache": False, "cache_dir": tmp_path / "cache"}
    build(parts, tmp_path / "out", **options)
    save(parts[1], blob(2)[0] + [0, 9, 0], blob(2)[1])
    assert build(parts, tmp_path / "out", **options).bounds("arm")[1, 1] > 9


def test_a_bad_file_is_named_and_nothing_is_written(parts, tmp_path):
    parts[1].write_text("f 1 2 3")
    with pytest.raises(PolykilnError, match=r"arm\.obj"):
        build(parts, tmp_path / "out", combine=True)
    assert not (tmp_path / "out").exists()


def test_a_list_of_paths_is_not_combined_unasked(parts, tmp_path):
    with pytest.raises(PolykilnError, match="combine=True"):
        build(parts, tmp_path / "out")


def test_one_files_unnamed_clips_stay_apart(parts, tmp_path):
    rigged = saved(tmp_path, arm(clips=(Clip("", (turning(1, 90),)), Clip("", (turning(1, -90),)))))
    asset = build([rigged, parts[0]], tmp_path / "out", combine=True)
    assert len(asset.json["animations"]) == 2
