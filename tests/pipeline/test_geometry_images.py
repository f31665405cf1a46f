import json
from pathlib import Path

import numpy as np
import pytest
import rigged_scenes
import trimesh
import walls
from built_assets import blob, build, save
from coarse import coarse
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from shapes import edge_uses, joined, sheet, sphere, torus

from polykiln import PolykilnError
from polykiln.cli.main import run
from polykiln.core.material import Image
from polykiln.formats.images import decode_image
from polykiln.formats.reading import read_scene
from polykiln.geometry.displacing import DisplacedSurface
from polykiln.geometry.splitting import split_evenly
from polykiln.geometry.triangulate import triangulate

TURN = Rotation.from_euler("xyz", [15, 40, 12], degrees=True)


def image_of(folder, mesh, **options):
    source = save(folder / "model.ply", mesh.positions, mesh.faces)
    return build(source, folder / "out", **{"as_": "geometry-image", "triangles": 600, "texture_size": 160} | options)


def tile_of(folder, wall, turn=None, **options):
    source = walls.save_wall(folder / "wall.ply", *wall, turn)
    return build(source, folder / "out", **{"tileable": True, "texture_size": 128, "maps": None} | options)


def expanded(asset, segments):
    """Every face by itself, and then joined only where the positions are the same bits."""
    scene = read_scene(Path(asset.report["output"]))
    mesh = triangulate(scene.meshes[0])
    surface = DisplacedSurface(mesh, scene.materials, decode_image)
    split = split_evenly(surface.owners, segments)
    points, numbers = np.unique(surface.points(split.faces, split.weights()), axis=0, return_inverse=True)
    return trimesh.Trimesh(points, numbers[split.triangles], process=False)


def pixels_of(path):
    return decode_image(Image(path.name, encoded=path.read_bytes()))


def displacement_of(asset):
    described = asset.report["geometry_image"]["displacement"]
    pixels = pixels_of(Path(asset.report["output"]).with_name(described["file"]))
    assert pixels.dtype == np.uint16
    return described["bias"] + described["scale"] * pixels / 65535


def test_a_ball_comes_back_closed_round_and_lit_as_it_was(tmp_path):
    asset = image_of(tmp_path, sphere(4, radius=3, center=(10, 0, 0)))
    described, base = asset.report["geometry_image"], expanded(asset, 1)
    assert (described["cells"], described["subdivide"], len(base.faces)) == (17, 2, 578)
    assert described["square"]["flipped_triangles"] == 0
    for segments in (1, 3, 4):
        assert (edge_uses(expanded(asset, segments).faces) == 2).all()
    fine = expanded(asset, 4)
    assert np.abs(np.linalg.norm(fine.vertices - (10, 0, 0), axis=1) - 3).max() < 0.005
    assert fine.volume == pytest.approx(36 * np.pi, rel=0.01)
    assert described["surface_distance"]["mean"] < asset.report["levels"][0]["surface_distance"]["mean"] / 8

    (primitive,) = asset.json["meshes"][0]["primitives"]
    names = "POSITION", "NORMAL", "TANGENT", "TEXCOORD_0"
    corners = asset.accessor(primitive["indices"]).reshape(-1, 3)
    points, normals, tangents, uvs = (asset.accessor(primitive["attributes"][name])[corners].mean(1) for name in names)
    x, y, z = (asset.pixels(asset.material["normalTexture"])[tuple((uvs * 160).astype(int).T[::-1])] / 127.5 - 1).T
    lit = (x * tangents[:, :3].T + y * np.cross(normals, tangents[:, :3]).T * tangents[:, 3] + z * normals.T).T
    cosines = np.vecdot(*map(trimesh.unitize, (lit, points - (10, 0, 0))))
    assert np.degrees(np.arccos(cosines.clip(max=1))).mean() < 1.5


def test_a_torus_keeps_its_handle_and_a_sheet_its_border(tmp_path):
    ring = expanded(image_of(tmp_path, torus()), 4)
    assert (ring.is_watertight, ring.euler_number) == (True, 0)
    patch = expanded(image_of(tmp_path, sheet(16, lambda x, y: x * y)), 4)
    assert (patch.is_watertight, patch.euler_number) == (False, 1)
    assert patch.bounds[:, :2] == pytest.approx(np.array([[-0.25] * 2, [0.25] * 2]), abs=1e-3)


def test_a_scans_small_hole_is_filled_and_its_fin_dropped(tmp_path):
    positions, faces = blob()
    dirty = trimesh.Trimesh(np.r_[positions, positions[faces[99, :1]] * 1.01], [*faces[1:], [*faces[99, :2], 642]])
    source = save(tmp_path / "scan.ply", dirty.vertices, dirty.faces)
    asset = build(source, tmp_path / "out", as_="geometry-image")
    assert asset.report["geometry_image"]["square"]["holes_filled"] >= 1
    assert expanded(asset, 2).is_watertight


def test_parts_that_touch_are_fused(tmp_path):
    fused = image_of(tmp_path, joined(sphere(2), sphere(2, center=(0.3, 0, 0))))
    assert "fused" in fused.report["warnings"][0]
    assert np.ptp(expanded(fused, 2).vertices[:, 0]) == pytest.approx(0.8, abs=0.02)


@coarse("wraps")
def test_parts_that_lie_apart_are_named(tmp_path):
    speck = image_of(tmp_path, joined(sphere(2), sphere(1, 0.05, (0.5, 0, 0))))
    assert speck.report["geometry_image"]["square"]["left_out_share"] == pytest.approx(0.037, abs=0.01)
    assert speck.report["warning_kinds"] == ["dropped"]
    with pytest.raises(PolykilnError, match="50% of this model lies apart"):
        image_of(tmp_path, joined(sphere(2), sphere(2, center=(1, 0, 0))))


def test_threads_and_the_cache_change_nothing(tmp_path):
    cached = {"no_cache": False, "cache_dir": tmp_path / "cache"}
    first = image_of(tmp_path, torus(24, 12), threads=1).data
    image_of(tmp_path, torus(24, 12), threads=3, roughness=0.1, **cached)
    again = image_of(tmp_path, torus(24, 12), **cached)
    assert "bake" in again.report["cached"]
    assert again.data == first


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep_uvs": True}, "cannot take --keep-uvs"),
        ({"max_bytes": "1MB"}, "cannot take --max-bytes"),
        ({"maps": "none"}, "cannot be none"),
        ({"triangles": 100}, "at least 128"),
        ({"loose_maps": "bent-normal"}, "bakes no bent-normal"),
        ({"as_": "displaced", "tileable": True}, "Drop one"),
        ({"tileable": True}, "roughly flat"),
    ],
)
def test_refusals(tmp_path, options, message):
    with pytest.raises(PolykilnError, match=message):
        image_of(tmp_path, sphere(1), **options)


def test_a_rig_must_be_frozen_and_ignored_options_are_named(tmp_path):
    source = rigged_scenes.saved(tmp_path, rigged_scenes.arm())
    with pytest.raises(PolykilnError, match="Add --static"):
        build(source, tmp_path / "out", as_="geometry-image")
    asset = build(source, tmp_path / "out", as_="geometry-image", static=True, lods=3, impostor=True)
    assert len(asset.report["levels"]) == 1
    assert any("Not applied: --impostor, lower levels" in text for text in asset.report["warnings"])


@pytest.mark.parametrize("dress", [lambda *wall: wall, walls.slab])
def test_a_wall_that_tiles_is_unchanged_at_any_orientation(tmp_path, dress):
    asset = tile_of(tmp_path, dress(*walls.rock(128, tiles=True)), TURN)
    tile = asset.report["geometry_image"]["tile"]
    assert (tile["width"], tile["height"]) == pytest.approx((1, 1), abs=1e-4)
    assert not tile["joined_across"]
    assert not tile["joined_down"]
    y, x = (np.indices((128, 128)) + 0.5) / 128
    true = walls.rock_height(x, 1 - y, tiles=True)
    assert np.ptp(displacement_of(asset)[..., 0] - true) < 0.03 * np.ptp(true)
    assert {sampler.get("wrapS", 10497) for sampler in asset.json["samplers"]} == {10497}

    red, green, blue = np.moveaxis(asset.pixels(asset.material["normalTexture"]) / 127.5 - 1, 2, 0)
    down, right = np.gradient(true, 1 / 128)
    assert np.abs(red / blue + right).mean() < 0.02
    assert np.abs(green / blue - down).mean() < 0.02


def test_a_wall_that_does_not_tile_is_joined(tmp_path):
    asset = tile_of(tmp_path, walls.rock(128, tiles=False))
    folder = Path(asset.report["output"]).parent
    for name in ("displacement", "normal", "color"):
        tiled = np.tile(pixels_of(folder / f"wall.{name}.png").astype(float), (3, 3, 1))
        for axis in (0, 1):
            steps = np.abs(np.diff(tiled.swapaxes(0, axis), axis=0)).mean(axis=(1, 2))
            assert steps[127:160].max() < 1.25 * steps[160:255].max()


def test_ragged_bricks_repeat_after_whole_bricks(tmp_path):
    tile = tile_of(tmp_path, walls.ragged(*walls.bricks(200)), TURN).report["geometry_image"]["tile"]
    for count in (tile["width"] * 4.37, tile["height"] * 9.3 / 2):
        assert count == pytest.approx(round(count), abs=0.02)


def test_overhangs_become_vectors(tmp_path):
    wall = walls.ledges(72, tiles=True)
    asset = tile_of(tmp_path, wall, texture_size=256, triangles=512)
    assert asset.report["geometry_image"]["displacement"]["type"] == "vector"
    fine = expanded(asset, 8)
    assert fine.area_faces[fine.face_normals[:, 2] < -0.1].sum() > 0.01
    assert np.percentile(cKDTree(fine.vertices).query(wall[0])[0], 99) < 0.012


@coarse("pages")
def test_the_summary_and_the_page_give_the_displaced_error(tmp_path, capsys):
    source = save(tmp_path / "blob.ply", *blob(3))
    flags = "--as", "geometry-image", "--triangles", "200", "--texture-size", "128", "--report"
    assert run(["build", str(source), "-o", str(tmp_path / "out"), *flags]) == 0
    report = json.loads((tmp_path / "out/blob.report.json").read_text())
    share = report["geometry_image"]["surface_distance"]["mean"] / report["diagonal"]
    assert f"the grid has a mean error of {share:.4%}" in capsys.readouterr().out
    assert "without its displacement" in (tmp_path / "out/blob.report.html").read_text("utf-8")
