"""`build --as subdiv`."""

import json
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import trimesh
from built_assets import Asset, build, save
from built_scenes import at
from coarse import coarse
from model_files import at_corners, saved, written
from opensubdiv_oracle import CUBE_FACES, CUBE_POINTS, cube, grid
from ptex_files import obj_of
from rigged_scenes import arm, tube
from rigged_scenes import saved as saved_scene
from scipy.spatial import KDTree

from polykiln import PolykilnError
from polykiln.cli.main import run
from polykiln.compiler.subdiv.surface import fan_corners
from polykiln.core.mesh import Morph
from polykiln.core.scene import Node, Scene
from polykiln.formats.images import decode_image, encode_image
from polykiln.formats.reading import read_scene
from polykiln.geometry.subdivision.adaptive import evaluate
from polykiln.geometry.subdivision.uniform import subdivide
from polykiln.pipeline.subdiv import authored, reporting, surface_stages, tables

pytestmark = pytest.mark.usefixtures("shared_stages")
EXTENSION = "POLYKILN_subdivision"
POINTS = "".join(f"v {x} {y} {z}\n" for x, y, z in CUBE_POINTS)
CUBE = POINTS + "".join("f {} {} {} {}\n".format(*np.add(face, 1)) for face in CUBE_FACES)
TAGS = "t crease 2/1/0 0 1 1.5\nt corner 1/1/0 7 10\n"
SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt {0} 0\nvt {0} {0}\nvt 0 {0}\nf 1/1 2/2 3/3 4/4\n"
SQUARE += "t interpolateboundary 1/0/0 1\n"


@pytest.fixture(autouse=True)
def coarse_high_polys(monkeypatch):
    monkeypatch.setattr(authored, "SMOOTH_TRIANGLES", 8_000)
    monkeypatch.setattr(authored, "_DISPLACED_TRIANGLES", 8_000)
    monkeypatch.setattr(surface_stages, "SMOOTH_TRIANGLES", 16_000)
    monkeypatch.setattr(surface_stages, "_MOST_MEASURED_TRIANGLES", 30_000)
    monkeypatch.setattr(reporting, "SMOOTH_TRIANGLES", 16_000)
    with coarse("motion"):
        yield


def built(source, folder, **options):
    return build(source, folder / "out", **{"as_": "subdiv", "maps": None} | options)


def cage_in(asset):
    scene = read_scene(Path(asset.report["output"]))
    (cage,) = (mesh.cage for mesh in scene.meshes if mesh.cage)
    return cage


def layers_in(asset):
    materials = read_scene(Path(asset.report["output"])).materials
    return [each for material in materials for each in material.displacements]


def expanded(asset, level=3):
    path = asset.report["output"] + ".ply"
    assert run(["convert", asset.report["output"], path, "--subdivide", str(level), "--limit"]) == 0
    mesh = read_scene(Path(path)).meshes[0]
    return trimesh.Trimesh(mesh.positions, mesh.corners[fan_corners(mesh)])


def corners_of(mesh):
    return mesh.positions[mesh.corners]


def near(one, other, tolerance=1e-5):
    np.testing.assert_allclose(one, other, atol=tolerance, rtol=0)


def height_file(path, rows):
    return saved(path, encode_image(np.float32(rows)[:, :, None], ".exr"))


def ramp(folder):
    return height_file(folder / "heights.exr", np.tile(np.linspace(0, 1, 64), (64, 1)))


def test_a_cage_is_stored_as_it_is_with_tables_that_give_its_limit(tmp_path):
    asset = built(saved(tmp_path / "cube.obj", CUBE + TAGS), tmp_path, lods=2)
    cage, original, report = cage_in(asset), cube({(0, 1): 1.5}, {7: 10}), asset.report["subdivision"]
    near(corners_of(cage.mesh), corners_of(original))
    near(corners_of(subdivide(cage.mesh, 3)), corners_of(subdivide(original, 3)))
    middles = evaluate(cage.plans, cage.mesh.positions, np.arange(6, dtype=np.int32), np.full((6, 2), 0.5, np.float32))
    assert KDTree(subdivide(original, 4, limit=True).positions).query(middles[0])[0].max() < 1e-4
    assert (report["method"], report["faces"], report["creases"], report["stores_tables"]) == ("kept", 6, 1, True)


def test_other_viewers_get_triangles_on_the_limit_surface(tmp_path):
    asset = built(saved(tmp_path / "cube.obj", CUBE), tmp_path, lods=2)
    assert EXTENSION in asset.json["extensionsUsed"] and "extensionsRequired" not in asset.json
    assert [EXTENSION in mesh.get("extensions", {}) for mesh in asset.json["meshes"]] == [True, False]
    limit = KDTree(subdivide(cube(), 6, limit=True).positions)
    for level, triangles in enumerate((200, 100)):
        mesh = asset.welded(level)
        assert mesh.is_watertight and len(mesh.faces) <= triangles
        assert limit.query(np.vstack([mesh.vertices, mesh.triangles_center]))[0].max() < 6 / triangles


def test_a_few_quads_make_a_mesh_a_cage(tmp_path):
    pyramid = "v 1 0 0\nv 0 0 1\nv -1 0 0\nv 0 0 -1\nv 0 1 0\nf 1 2 3 4\nf 2 1 5\nf 3 2 5\nf 4 3 5\nf 1 4 5\n"
    report = built(saved(tmp_path / "pyramid.obj", pyramid), tmp_path).report["subdivision"]
    assert (report["method"], report["creases"]) == ("kept", 0)


def test_the_cage_is_placed_with_its_triangles(tmp_path):
    source = saved(tmp_path / "cube.obj", CUBE + TAGS)
    asset = built(source, tmp_path, height=3, pivot="base", rotate="0,0,40")
    near(expanded(asset).bounds, asset.bounds(), 0.08)
    near(asset.bounds()[:, 1], [0, 3], 1e-3)


def test_a_mirrored_part_still_faces_outward(tmp_path):
    nodes = Node("left", mesh=0), Node("right", mesh=0, parent_from_node=at(x=5) @ np.diag([-1.0, 1, 1, 1]))
    asset = built(written(Scene(nodes, (cube(),)), tmp_path / "pair.fbx"), tmp_path)
    whole = expanded(asset)
    volumes = [whole.submesh([(whole.triangles_center[:, 0] > 2.5) == side], append=True).volume for side in (0, 1)]
    assert asset.report["subdivision"]["faces"] == 12 and min(volumes) > 0
    near(*volumes, 1e-3)


def test_a_cage_keeps_its_own_uvs_and_heights_and_gets_their_normals(tmp_path):
    source = saved(tmp_path / "square.obj", SQUARE.format(1))
    asset = built(source, tmp_path, displacement_map=ramp(tmp_path), displacement_scale=0.5, displacement_midpoint=0)
    mesh, points = cage_in(asset).mesh, expanded(asset).vertices
    near(at_corners(mesh, mesh.uv_sets[0]), [[0, 1], [1, 1], [1, 0], [0, 0]])
    inner = points[abs(points[:, 0] - 0.5) < 0.45]
    near(inner[:, 2], 0.5 * inner[:, 0], 0.005)
    normal = asset.pixels(asset.json["materials"][0]["normalTexture"])[32, 32, :3] / 127.5 - 1
    near(normal, np.array([-0.5, 0, 1]) / np.hypot(0.5, 1), 0.02)


def test_heights_on_uvs_that_tile_are_baked_anew_so_that_they_are_lit(tmp_path):
    source = saved(tmp_path / "square.obj", SQUARE.format(2))
    waves = height_file(tmp_path / "waves.exr", np.tile(np.sin(np.arange(0.5, 64) * np.pi / 32), (64, 1)))
    asset = built(source, tmp_path, displacement_map=waves, displacement_scale=0.02, displacement_midpoint=0)
    points = expanded(asset, 4).vertices
    near(points[:, 2], 0.02 * np.sin(4 * np.pi * points[:, 0]), 0.003)
    assert "normal" in asset.report["atlases"][0]["maps"] and "new ones" in " ".join(asset.report["warnings"])


@pytest.mark.parametrize("scale", [0.5, -0.5])
def test_baked_heights_and_normals_reach_as_far_as_the_cages_own_displacement(tmp_path, scale):
    source = saved(tmp_path / "square.obj", SQUARE.format(2))
    waves = height_file(tmp_path / "waves.exr", np.tile(np.sin(np.arange(0.5, 64) * np.pi / 64) ** 2, (64, 1)))
    asset = built(source, tmp_path, displacement_map=waves, displacement_scale=scale, displacement_midpoint=0)
    points = expanded(asset, 4).vertices
    near(points[:, 2], scale * np.sin(2 * np.pi * points[:, 0]) ** 2, 0.02)
    assert asset.report["levels"][0]["missed_rays"] < 0.01


def test_vectors_that_become_heights_give_a_warning(tmp_path):
    vectors = saved(tmp_path / "vectors.exr", encode_image(np.tile(np.float32([0.01, 0, 0.02]), (8, 8, 1)), ".exr"))
    for tiles, warns in ((1, False), (2, True)):
        asset = built(saved(tmp_path / "square.obj", SQUARE.format(tiles)), tmp_path, displacement_map=vectors)
        assert ("baked as heights" in " ".join(asset.report["warnings"])) == warns


def test_a_dense_cage_gets_its_first_level_back(tmp_path):
    first = subdivide(cube(), 1)
    first = replace(first, positions=first.positions + np.float32(np.random.default_rng(0).normal(0, 0.05, (26, 3))))
    dense = written(Scene((Node("dense", mesh=0),), (subdivide(first, 3),)), tmp_path / "dense.obj")
    asset = built(dense, tmp_path, triangles=100)
    assert (asset.report["subdivision"]["method"], asset.report["subdivision"]["faces"]) == ("unsubdivided", 24)
    assert KDTree(first.positions).query(cage_in(asset).mesh.positions)[0].max() < 0.03


def test_a_cage_that_is_replaced_names_the_budget_that_would_keep_it(tmp_path):
    sheet = saved(tmp_path / "sheet.obj", obj_of(*grid(7)))
    assert "give --triangles 98." in " ".join(built(sheet, tmp_path, triangles=97).report["warnings"])
    kept = built(sheet, tmp_path, triangles=98).report
    assert kept["subdivision"]["method"] == "kept" and "--triangles" not in " ".join(kept["warnings"])


def test_an_expanded_cages_morph_targets_turn_its_normals(tmp_path):
    positions, faces = tube(5, 16, radius=0.3)
    flare = Morph("flare", np.float32(positions * [1, 0, 1] * positions[:, 1:2]))
    asset = built(saved_scene(tmp_path, arm(shape=(positions, faces), morphs=(flare,))), tmp_path, triangles=600)
    assert run(["convert", asset.report["output"], str(tmp_path / "fine.glb"), "--subdivide", "1", "--limit"]) == 0
    cage, fine = cage_in(asset).mesh, read_scene(tmp_path / "fine.glb").meshes[0]
    morphed = subdivide(replace(cage, positions=cage.positions + cage.morphs[0].positions), 1, limit=True)
    is_smooth = np.abs(fine.positions[:, 1] - 1) < 0.9
    normals = (fine.normals.values + fine.morphs[0].normals)[is_smooth]
    assert np.abs(fine.morphs[0].normals).max() > 0.05
    assert KDTree(morphed.normals.values).query(normals)[0].max() < 0.01


def test_triangles_within_the_budget_are_paired_and_keep_their_hard_edges(tmp_path):
    box = trimesh.creation.box()
    asset = built(save(tmp_path / "box.ply", box.vertices, box.faces), tmp_path)
    report = asset.report["subdivision"]
    assert (report["method"], report["quads"], report["creases"]) == ("paired", 6, 12)
    near(expanded(asset).volume, 1)


def radii_towards(points):
    """Lumps that a cage can follow, and ripples that it cannot."""
    x, y, z = points.T / np.linalg.norm(points, axis=1)
    return 1 + 0.1 * np.sin(3 * z + 2 * y) + 0.015 * np.sin(15 * x) * np.sin(15 * y)


@pytest.fixture(scope="module")
def sculpt(tmp_path_factory):
    ball = trimesh.creation.icosphere(5)
    points = ball.vertices * radii_towards(ball.vertices)[:, None]
    return save(tmp_path_factory.mktemp("sculpt") / "blob.ply", points, ball.faces)


def test_a_sculpt_gets_a_cage_of_quads_whose_heights_lead_back_to_it(tmp_path, sculpt):
    asset = built(sculpt, tmp_path, triangles=600, lods=2, texture_size=256)
    report, whole = asset.report["subdivision"], expanded(asset)
    assert report["faces"] == report["quads"] <= 300 and report["table_bytes"] < 1e6
    assert report["surface_distance"]["mean"] < report["limit_distance"]["mean"] / 2
    near(np.linalg.norm(whole.vertices, axis=1), radii_towards(whole.vertices), 0.004)
    assert whole.is_watertight and whole.euler_number == 2
    assert asset.materials_at(0) == asset.materials_at(1)
    assert [0 < level["mean"] < most for level, most in zip(report["lighting_deg"], (3, 5), strict=True)] == [True] * 2


def test_threads_and_the_cache_change_no_byte(tmp_path, sculpt):
    cached = {"no_cache": False, "cache_dir": tmp_path / "cache"}
    first, again = (built(sculpt, tmp_path, **cached) for _ in range(2))
    assert "cage" in again.report["cached"]
    assert first.data == again.data == built(sculpt, tmp_path, threads=1, no_cache=True).data


def bulging_arm(rings, sides):
    positions, faces = tube(rings, sides, radius=0.3)
    bulge = Morph("bulge", np.float32(positions * [0.5, 0, 0.5]))
    return arm(shape=(positions, faces), morphs=(bulge,))


@pytest.mark.parametrize(("rings", "sides", "methods"), [(12, 8, ["paired"]), (60, 30, ["reduced", "remeshed"])])
def test_the_cage_is_skinned_and_morphed_as_its_source_is(tmp_path, rings, sides, methods):
    asset = built(saved_scene(tmp_path, bulging_arm(rings, sides)), tmp_path, triangles=600)
    limit = subdivide(cage_in(asset).mesh, 1, limit=True)
    heights, of_elbow = limit.positions[:, 1], (limit.skin.weights * (limit.skin.joints == 1)).sum(axis=1)
    assert asset.report["subdivision"]["method"] in methods
    near(of_elbow, np.clip((heights - 1) / 0.3 + 0.5, 0, 1), 0.15)
    near(limit.morphs[0].positions, limit.positions * [0.5, 0, 0.5], 0.03)


def test_a_rig_is_transferred_to_a_cage(tmp_path):
    proxy = saved_scene(tmp_path, arm(shape=tube(12, 8, radius=0.3)), "proxy")
    asset = built(
        save(tmp_path / "arm.ply", *tube(10, 12, radius=0.3)), tmp_path, rig=proxy, subdivide=2, triangles=400
    )
    mesh = cage_in(asset).mesh
    assert asset.report["subdivision"]["method"] == "kept"
    of_elbow = (mesh.skin.weights * (mesh.skin.joints == 1)).sum(axis=1)
    assert of_elbow[mesh.positions[:, 1] > 1.4].min() > 0.9 and of_elbow[mesh.positions[:, 1] < 0.6].max() < 0.1


def test_wrinkles_are_a_layer_of_the_depth_asked_for_which_rests_flat(tmp_path):
    source = saved(tmp_path / "square.obj", SQUARE.format(1))
    asset = built(source, tmp_path, wrinkles=ramp(tmp_path), wrinkle_depth=0.2, height=4)
    (layer,) = layers_in(asset)
    heights = layer.bias + layer.scale * decode_image(layer.texture.image)[0, [0, -1], 0] / 65_535
    near(heights, [-0.1, 0.1], 1e-3)
    assert layer.tension == "compression" and "never show" in " ".join(asset.report["warnings"])
    near(expanded(asset).vertices[:, 2], 0)


def test_heavy_tables_are_left_out_of_the_file_but_counted_on_the_gpu(tmp_path, monkeypatch):
    source = saved(tmp_path / "cube.obj", CUBE + TAGS)
    whole = built(source, tmp_path)
    monkeypatch.setattr(tables, "MOST_STORED_BYTES", 1_000)
    light = built(source, tmp_path, no_cache=True)
    size = light.report["subdivision"]["table_bytes"]
    assert cage_in(light).plans is None and len(whole.data) - len(light.data) > 0.9 * size
    assert light.report["levels"][0]["gpu_bytes"] == pytest.approx(whole.report["levels"][0]["gpu_bytes"], rel=0.05)


def test_an_asset_can_be_built_again_from_its_cage(tmp_path):
    first = built(saved(tmp_path / "cube.obj", CUBE + TAGS), tmp_path)
    again = built(first.report["output"], tmp_path / "again")
    near(*(corners_of(subdivide(cage_in(each).mesh, 2)) for each in (first, again)))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"mirror": "x"}, "cannot take --mirror"),
        ({"max_error": "1%"}, "cannot take --max-error"),
        ({"maps": "none"}, "--maps none forbids"),
        ({"maps": "occlusion"}, "Add normal to --maps"),
        ({"wrinkle_depth": 1}, "--wrinkles"),
        ({"as_": "lods", "wrinkles": "map.png"}, "Give --as subdiv too"),
    ],
)
def test_what_cannot_be_done_is_refused(tmp_path, sculpt, options, words):
    with pytest.raises(PolykilnError, match=words):
        built(sculpt, tmp_path, **options)


def test_wrinkles_need_uvs_and_a_map_that_is_not_flat(tmp_path):
    with pytest.raises(PolykilnError, match="no UVs"):
        built(saved(tmp_path / "cube.obj", CUBE), tmp_path, wrinkles=ramp(tmp_path))
    flat = height_file(tmp_path / "flat.exr", np.ones((4, 4)))
    with pytest.raises(PolykilnError, match="one flat colour"):
        built(saved(tmp_path / "square.obj", SQUARE.format(1)), tmp_path, wrinkles=flat)


def test_a_later_version_and_damaged_tables_are_refused(tmp_path):
    asset = built(saved(tmp_path / "square.obj", SQUARE.format(1)), tmp_path)
    rest = asset.data[20 + struct.unpack_from("<I", asset.data, 12)[0] :]
    for change, words in [
        (lambda cage: cage.update(version=2), "Upgrade polykiln"),
        (lambda cage: cage["positions"].update(count=9), "out of range"),
        (lambda cage: cage["plans"]["rings"].update(count=3), "damaged"),
        (lambda cage: cage["uvPlans"]["points"].update(count=2), "damaged"),
    ]:
        document = Asset(asset.report).json
        change(document["meshes"][0]["extensions"][EXTENSION])
        text = json.dumps(document).encode()
        text += b" " * (-len(text) % 4)
        header = struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text) + len(rest), len(text), b"JSON")
        with pytest.raises(PolykilnError, match=words):
            read_scene(saved(tmp_path / "changed.glb", header + text + rest))
