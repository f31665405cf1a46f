"""`keep_uvs`, `lock_border` and `importance`, from file to file."""

import re

import numpy as np
import pytest
import trimesh
from built_assets import blob, build, save
from coarse import coarse
from modular import tile, tree, wall
from PIL import Image
from shapes import sheet

from polykiln import PolykilnError

pytestmark = pytest.mark.usefixtures("shared_stages")


def points_at(positions, x):
    return {(y, z) for at, y, z in positions.reshape(-1, 3).astype(np.float32).tolist() if at == x}


def outline_at(triangles, x):
    """The edges at which the surface reaches a plane."""
    return {frozenset(points_at(each, x)) for each in triangles[(np.abs(triangles[..., 0] - x) < 1e-5).sum(1) == 2]}


def textured(path, mesh, uvs, **material):
    image = Image.fromarray(np.random.default_rng(0).integers(130, 255, (8, 8, 4), np.uint8))
    visual = trimesh.visual.TextureVisuals(uvs, trimesh.visual.material.PBRMaterial(baseColorTexture=image, **material))
    trimesh.Trimesh(mesh.positions, mesh.faces, visual=visual, process=False).export(path)
    return path


@pytest.mark.parametrize("piece", [tile, wall])
@pytest.mark.parametrize(
    "options", [{}, {"keep_uvs": True}, {"bake_lods": True}, {"max_error": "0.2%"}, {"maps": "none"}]
)
@coarse("bounds")
def test_two_different_pieces_meet_at_every_pair_of_levels(tmp_path, piece, options):
    outlines = []
    for seed, end in ((1, 3.0), (2, 0.0)):
        positions = ((piece(seed).positions + np.array([0.25, 0.3, 0.07])) * 6).astype(np.float32)
        source = save(tmp_path / f"{seed}.ply", positions, piece(seed).faces)
        asset = build(source, tmp_path / "out", triangles=[700, 330], lods=None, lock_border=True, **options)
        levels = [asset.corners(level=level) for level in range(2)]
        outlines += [outline_at(triangles, end) for triangles in (positions[piece(seed).faces], *levels)]
    assert len(outlines[0]) == (24 if piece is tile else 64)
    assert all(outline == outlines[0] for outline in outlines)


def test_a_mirrored_piece_keeps_both_ends(tmp_path):
    mesh = sheet(25, lambda x, y: 0.02 * np.cos(20 * x) * np.sin(17 * y))
    positions = mesh.positions * np.float32(7) + np.float32([0, 0.3, 0.1])
    asset = build(
        save(tmp_path / "a.ply", positions, mesh.faces), tmp_path, triangles=500, lods=2, lock_border=True, mirror="x"
    )
    for level in range(2):
        for end in (-1.75, 1.75):
            assert points_at(asset.corners(level=level), end) == points_at(positions, end)
        welded = asset.welded(level)
        assert (
            welded.euler_number == 1 and len(trimesh.grouping.group_rows(welded.edges_sorted, require_count=1)) == 102
        )


def test_a_lopsided_border_cannot_be_mirrored(tmp_path):
    mesh = sheet(24, lambda x, y: 0.02 * np.sin(20 * x + 1))
    with pytest.raises(PolykilnError, match="border differs from its mirror image"):
        build(save(tmp_path / "a.ply", mesh.positions, mesh.faces), tmp_path, lock_border=True, mirror="x")


def test_locks_refuse_a_listed_budget_and_stop_the_halving(tmp_path):
    source = save(tmp_path / "a.ply", tile(1).positions, tile(1).faces)
    with pytest.raises(PolykilnError, match=r"a\.ply: .*at least \d+ triangles") as raised:
        build(source, tmp_path, triangles=[300, 50], lods=None, lock_border=True)
    least = int(re.search(r"at least (\d+)", str(raised.value))[1])
    assert len(build(source, tmp_path, triangles=[300, least], lods=None, lock_border=True).corners(level=1)) <= least
    report = build(source, tmp_path, triangles=300, lods=4, lock_border=True).report
    assert len(report["levels"]) == 2 and any("Made 2 of 4 levels" in warning for warning in report["warnings"])


def test_kept_uvs_need_no_bake_at_any_level(tmp_path):
    mesh = tile(1, 48)
    source = textured(tmp_path / "a.glb", mesh, 20 * mesh.positions[:, :2])
    asset = build(source, tmp_path / "out", keep_uvs=True, lods=3, maps=None, texture_size=None)
    assert asset.report["atlases"] == [] and asset.report["warnings"] == []
    assert asset.pixels(asset.material["pbrMetallicRoughness"]["baseColorTexture"]).shape[:2] == (8, 8)
    for level in range(3):
        assert len(asset.corners(level=level)) <= 200 >> level
        uvs = asset.corners("TEXCOORD_0", level) * [1, -1] + [0, 1]
        np.testing.assert_allclose(uvs / 20, asset.corners(level=level)[..., :2], atol=8e-3)


def test_kept_uvs_can_have_occlusion_on_a_set_of_its_own(tmp_path):
    mesh = tile(1)
    asset = build(
        textured(tmp_path / "a.glb", mesh, mesh.positions[:, :2]), tmp_path / "out", keep_uvs=True, maps="occlusion"
    )
    assert asset.material["occlusionTexture"]["texCoord"] == 1 and len(asset.corners("TEXCOORD_1")) <= 200


@pytest.mark.parametrize("channel", ["g", "a"])
def test_paint_locks_at_every_level_and_is_no_colour(tmp_path, channel):
    positions, faces = blob(4)
    colors = np.tile(np.uint8([200, 0, 30, 0]), (len(positions), 1))
    white = positions[:, 1] > np.sort(positions[:, 1])[-40]
    colors[white, "rgba".index(channel)] = 255
    trimesh.Trimesh(positions, faces, vertex_colors=colors, process=False).export(tmp_path / "a.ply")
    asset = build(tmp_path / "a.ply", tmp_path, triangles=400, lods=2, importance=channel, maps=None)
    for level in range(2):
        kept = set(map(tuple, asset.corners(level=level).reshape(-1, 3).tolist()))
        assert set(map(tuple, positions[white].astype(np.float32).tolist())) <= kept
    assert ("baseColorTexture" in asset.material["pbrMetallicRoughness"]) == (channel == "a")


def test_a_part_without_paint_is_free_beside_a_white_one(tmp_path):
    positions, faces = blob(1)
    white = trimesh.Trimesh(positions + 3, faces, vertex_colors=[255] * 4)
    trimesh.Scene({"white": white, "plain": trimesh.Trimesh(*blob())}).export(tmp_path / "a.glb")
    asset = build(tmp_path / "a.glb", tmp_path / "out", importance="r")
    assert (len(asset.corners(node="white")), len(asset.corners(node="plain"))) == (80, 120)


def test_importance_needs_paint(tmp_path):
    with pytest.raises(PolykilnError, match="no vertex colours"):
        build(save(tmp_path / "a.ply", *blob()), tmp_path, importance="r")


@pytest.mark.parametrize("options", [{"keep_uvs": True}, {}, {"bake_lods": True}])
def test_a_tree_keeps_its_leaves_area_at_every_level(tmp_path, options):
    mesh = tree()
    mesh = mesh.take_faces(mesh.material_ids == 1)
    source = textured(tmp_path / "a.glb", mesh, mesh.uv_sets[0].values, alphaMode="MASK", doubleSided=True)
    asset = build(source, tmp_path / "out", triangles=800, lods=3, maps=None, texture_size=256, **options)
    for level in range(3):
        assert asset.welded(level).area == pytest.approx(800 * 0.025**2, rel=0.05)


def test_an_unwelded_stl_is_closed_at_every_level(tmp_path):
    positions, faces = blob(4)
    slivers = faces[::50][:, [0, 1, 1]]
    asset = build(save(tmp_path / "a.stl", positions, np.vstack([faces, slivers])), tmp_path, lods=3)
    assert all(asset.welded(level).is_watertight for level in range(3))
