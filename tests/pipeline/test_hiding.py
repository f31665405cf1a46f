import numpy as np
import pytest
import trimesh
from built_assets import blob, build, save
from built_scenes import at, ball, write
from PIL import Image

from polykiln.cli.build_summary import print_summary
from polykiln.core.material import Material
from polykiln.core.scene import Node


def nested(path, wind=1):
    positions, faces = blob()
    return save(path, np.r_[positions, positions * 0.6], np.r_[faces, faces[:, ::wind] + len(positions)])


def inner_share(asset):
    return (np.linalg.norm(asset.corners().mean(axis=1), axis=1) < 0.74).mean()


@pytest.mark.parametrize("wind", [1, -1])
def test_a_whole_second_shell_inside_costs_nothing(tmp_path, capsys, wind):
    asset = build(nested(tmp_path / "nested.ply", wind), tmp_path / "out")
    alone = build(save(tmp_path / "alone.ply", *blob()), tmp_path / "out")
    assert np.array_equal(asset.corners(), alone.corners())
    assert asset.report["levels"][0]["surface_distance"] == alone.report["levels"][0]["surface_distance"]
    assert (asset.report["source_triangles"], asset.report["double_sided"]) == (2560, False)
    print_summary(asset.report)
    assert "Removed 1,280 hidden triangles, 26.5% of the surface." in capsys.readouterr().out


@pytest.mark.parametrize("options", [{"keep_hidden": True}, {"triangles": 3000}])
def test_the_inside_stays_when_asked_for_or_within_the_budget(tmp_path, options):
    asset = build(nested(tmp_path / "nested.ply"), tmp_path / "out", **options)
    assert inner_share(asset) > 0.1
    assert asset.report["hidden"] == {"triangles": 0, "area_share": 0, "parts": []}


@pytest.mark.parametrize("merge", [False, True])
def test_parts_hide_each_other_only_when_merged(tmp_path, merge):
    positions, faces = blob()
    trimesh.Scene([trimesh.Trimesh(positions * size, faces) for size in (1, 0.6)]).export(tmp_path / "two.glb")
    assert (inner_share(build(tmp_path / "two.glb", tmp_path / "out", merge=merge)) == 0) == merge


def balls(folder, name, **placed):
    nodes = [Node(part, parent_from_node=at(x, scale=(size,) * 3), mesh=0) for part, (x, size) in placed.items()]
    return write(folder, nodes, [ball()], [Material()], name)


def test_a_merge_names_the_parts_of_which_nothing_is_left_and_fails_no_strict_build(tmp_path, capsys):
    source = balls(tmp_path, "robot", hull=(0, 1), engine=(0, 0.5), knob=(1, 0.5))
    print_summary(build(source, tmp_path / "out", merge=True, fail_on="all").report)
    assert "Nothing is left of: engine. --keep-hidden keeps them." in capsys.readouterr().out
    assert build(source, tmp_path / "out", merge=True, keep_hidden=True).report["hidden"]["parts"] == []


def test_a_merge_names_their_files_too(tmp_path):
    files = [balls(tmp_path, "body", a=(0, 1), b=(0.3, 0.2)), balls(tmp_path, "core", a=(-0.4, 0.2), c=(0, 0.1))]
    hidden = build(files, tmp_path / "out", combine=True, merge=True).report["hidden"]
    assert hidden["parts"] == ["b of body.glb", "all of core.glb"]


def test_what_was_removed_does_not_spoil_a_mirror(tmp_path):
    positions, faces = blob(4)
    step = np.array([0, 0.8, 0])
    source = save(tmp_path / "pair.ply", np.r_[positions, positions + step], np.r_[faces, faces + len(positions)])
    report = build(source, tmp_path / "out", mirror="x", triangles=2000).report
    assert report["hidden"]["triangles"] > 1000
    assert report["mirror"]["max_difference"] < 1e-4


def test_a_quarter_of_the_edges_non_manifold(tmp_path):
    positions, faces = blob(4)
    ball = trimesh.Trimesh(positions, faces, process=False)
    edges = ball.edges_unique[np.random.default_rng(0).random(len(ball.edges_unique)) < 0.5]
    tips = positions[edges].mean(axis=1) * np.where(np.arange(len(edges)) % 2, 1.02, 0.98)[:, None]
    fins = np.c_[edges, len(positions) + np.arange(len(edges))]
    asset = build(save(tmp_path / "fins.ply", np.r_[positions, tips], np.r_[faces, fins]), tmp_path / "out")
    (level,) = asset.report["levels"]
    assert 180 <= level["triangles"] <= 200
    assert level["surface_distance"]["mean"] < 0.01 * asset.report["diagonal"]


def test_a_baked_cut_out_keeps_its_coverage_in_the_mips(tmp_path):
    card = trimesh.Trimesh([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], [(0, 1, 2), (0, 2, 3)]).subdivide(iterations=4)
    pixels = np.full((64, 64, 4), 255, np.uint8)
    pixels[np.random.default_rng(0).random((64, 64)) > 0.2] = 0
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.fromarray(pixels), alphaMode="MASK")
    card.visual = trimesh.visual.TextureVisuals(card.vertices[:, :2], material)
    card.export(tmp_path / "card.glb")
    asset = build(tmp_path / "card.glb", tmp_path / "out", maps="color", texture_size=256)
    alpha = Image.fromarray(asset.pixels(asset.material["pbrMetallicRoughness"]["baseColorTexture"])[:, :, 3])
    assert (np.array(alpha.reduce(16)) > 127).mean() == pytest.approx((np.array(alpha) > 127).mean(), rel=0.15)


@pytest.mark.parametrize("options", [{"importance": "r"}, {"keep_uvs": True}])
def test_paint_and_uvs_follow_the_faces_that_stay(tmp_path, options):
    positions, faces = blob()
    positions, faces = np.r_[positions * 0.6, positions], np.r_[faces, faces + len(positions)]
    shells = trimesh.Trimesh(positions, faces, vertex_colors=np.full((len(positions), 3), 80), process=False)
    if "keep_uvs" in options:
        shells.visual = trimesh.visual.TextureVisuals(positions[:, :2], trimesh.visual.material.PBRMaterial())
    shells.export(tmp_path / "shells.glb")
    asset = build(tmp_path / "shells.glb", tmp_path / "out", **options)
    assert (asset.report["hidden"]["triangles"], inner_share(asset)) == (1280, 0)
