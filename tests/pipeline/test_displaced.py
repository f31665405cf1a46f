import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import trimesh
from built_assets import Asset, blob, build, save
from coarse import coarse
from rigged_scenes import arm, saved, tube
from scipy.spatial import KDTree
from shapes import edge_uses, sheet

import polykiln
from polykiln.cli.main import run
from polykiln.core.errors import PolykilnError
from polykiln.formats.glb_writer import encode_glb
from polykiln.formats.reading import read_scene
from polykiln.geometry.triangulate import triangulate
from polykiln.pipeline.compare import compare
from polykiln.pipeline.convert import convert
from polykiln.pipeline.observer import Observer

DISPLACED = {"as_": "displaced", "texture_size": 256}
EXTENSION = "POLYKILN_displacement"


def expanded(asset, folder, suffix=".glb", levels=3):
    target = folder / f"expanded{suffix}"
    convert(Path(asset.report["output"]), target, Observer(), subdivide=levels)
    return target


def surface_of(path):
    """Read by trimesh, and welded where positions are equal to the bit."""
    mesh = trimesh.load_scene(path, process=False).to_mesh()
    positions, numbers = np.unique(mesh.vertices, axis=0, return_inverse=True)
    return trimesh.Trimesh(positions, numbers[mesh.faces], process=False)


def distances(points, mesh):
    near = KDTree(mesh.triangles_center).query(points, 16)[1]
    repeated = points.repeat(16, axis=0)
    gaps = trimesh.triangles.closest_point(mesh.triangles[near.ravel()], repeated) - repeated
    return np.linalg.norm(gaps, axis=1).reshape(-1, 16).min(axis=1)


def two_sided(source, result):
    there, back = (trimesh.sample.sample_surface(each, 2000, seed=0)[0] for each in (source, result))
    return np.r_[distances(there, result), distances(back, source)]


@pytest.fixture(scope="module")
def ball(tmp_path_factory):
    return build(blob(5), tmp_path_factory.mktemp("ball"), **DISPLACED, lods=2, height=7.0)


def test_the_expanded_ball_is_closed_and_as_near_as_the_report_says(ball, tmp_path):
    result, source = surface_of(expanded(ball, tmp_path, levels=5)), trimesh.Trimesh(*blob(5))
    base = trimesh.Trimesh(ball.corners().reshape(-1, 3), np.arange(600).reshape(-1, 3))
    source.apply_scale(ball.report["diagonal"] / source.scale)
    found, reported = two_sided(source, result).mean(), ball.report["displacement"]
    assert len(result.faces) == 200 * 4**5
    assert (edge_uses(result.faces) == 2).all()
    assert found < 0.05 * two_sided(source, base).mean()
    assert (reported["subdivide"], reported["surface_distance"]["mean"]) == (5, pytest.approx(found, rel=0.2))


def test_only_lod0_is_displaced_and_nothing_is_required(ball):
    finest, lower = (ball.json["materials"][mesh["primitives"][0]["material"]] for mesh in ball.json["meshes"])
    (layer,) = finest["extensions"][EXTENSION]["layers"]
    assert "extensionsRequired" not in ball.json
    assert "extensions" not in lower
    assert lower["normalTexture"] == finest["normalTexture"]
    assert (ball.pixels(layer["texture"]).dtype, layer["type"]) == (np.uint16, "height")
    assert ball.report["displacement"]["map_gpu_bytes"] == 2 * 256**2
    assert ball.report["displacement"]["vector_size"] is None


def test_heights_count_as_two_bytes_a_texel_on_the_gpu(ball):
    scene = read_scene(Path(ball.report["output"]))
    plain = replace(scene, materials=tuple(replace(each, displacements=()) for each in scene.materials))
    displaced, bare = (encode_glb(each, reorder=False).levels[0] for each in (scene, plain))
    assert displaced.texels == bare.texels
    assert ball.report["levels"][0]["gpu_bytes"] == pytest.approx(
        displaced.buffer_bytes + bare.texels * 16 / 3, rel=0.01
    )
    assert displaced.buffer_bytes - bare.buffer_bytes == pytest.approx(2 * 256**2, rel=0.15)


@coarse("comparison")
def test_compare_says_that_it_leaves_displacement_out(ball, tmp_path):
    full = expanded(ball, tmp_path, levels=1)
    (warning,) = compare(full, Path(ball.report["output"]), Observer())["warnings"]
    assert warning.startswith(f"{ball.report['output']}: Its base was measured without its displacement")


def test_threads_change_no_byte(ball, tmp_path):
    assert build(blob(5), tmp_path, **DISPLACED, lods=2, height=7.0, threads=1).data == ball.data


def studded():
    """A ball with a knob whose head is wider than its neck, and too small for the base to keep."""
    turns = np.linspace(0, 1, 60)
    knob = np.c_[0.16 * np.sin(2.5 * turns), 1.12 + 0.16 * np.cos(2.5 * turns)]
    angles = np.linspace(0.11, np.pi, 120)
    return trimesh.creation.revolve(np.r_[knob, np.c_[np.sin(angles), np.cos(angles)]][::-1], sections=96)


def test_vectors_reach_under_an_overhang_and_nowhere_else(tmp_path):
    source = studded()
    options = DISPLACED | {"triangles": 40, "texture_size": 512}
    with_vectors = build((source.vertices, source.faces), tmp_path / "a", **options)
    # A lightmap leaves no UV set for them.
    without = build((source.vertices, source.faces), tmp_path / "b", **options, lightmap_size=64)
    good, bad = (surface_of(expanded(each, tmp_path, levels=5)) for each in (with_vectors, without))
    knob = source.vertices[source.vertices[:, 2] > 0.98][::7]
    print(with_vectors.report["displacement"], distances(knob, good).max(), distances(knob, bad).max())
    assert 0 < with_vectors.report["displacement"]["vector_triangles"] < 30
    assert distances(knob, good).max() < 0.4 * distances(knob, bad).max()
    assert (edge_uses(good.faces) == 2).all()
    assert any("overhangs get heights alone" in text for text in without.report["warnings"])


def test_a_locked_border_is_not_displaced(tmp_path):
    source = sheet(24, lambda x, y: 0.02 * np.sin(30 * x) * np.cos(25 * y))
    asset = build((source.positions, source.faces), tmp_path, **DISPLACED, lock_border=True)
    result = surface_of(expanded(asset, tmp_path, levels=1))
    edges, counts = np.unique(result.edges_sorted, axis=0, return_counts=True)
    border = result.vertices[np.unique(edges[counts == 1])]
    assert len(border) == 2 * 4 * 24
    assert distances(border, trimesh.Trimesh(source.positions, source.faces)).max() < 1e-7


def test_a_rig_survives_the_build_and_the_expansion(tmp_path):
    positions, faces = tube(120, 48)
    positions[:, [0, 2]] *= 1 + 0.1 * np.sin(25 * positions[:, 1:2])
    asset = build(saved(tmp_path, arm(shape=(positions, faces))), tmp_path / "out", **DISPLACED)
    scene = read_scene(expanded(asset, tmp_path))
    mesh = triangulate(scene.meshes[0])
    on_elbow = (mesh.skin.weights * (mesh.skin.joints == 1)).sum(axis=1)
    states = np.unique(np.c_[mesh.positions, on_elbow], axis=0, return_inverse=True)[1]
    assert [clip.name for clip in scene.rig.clips] == ["flex"]
    assert (edge_uses(states[mesh.faces]) == 2).all()
    assert on_elbow[mesh.positions[:, 1] < 0.5].max() < 0.05 < 0.95 < on_elbow[mesh.positions[:, 1] > 1.5].min()
    assert two_sided(trimesh.Trimesh(positions, faces), trimesh.Trimesh(mesh.positions, mesh.faces)).mean() < 1e-3


def test_an_obj_is_welded_and_a_ply_is_shaded_by_its_own_shape(ball, tmp_path):
    mesh = triangulate(read_scene(expanded(ball, tmp_path, ".obj", levels=2)).meshes[0])
    assert (edge_uses(mesh.faces) == 2).all()
    mesh = trimesh.load_mesh(expanded(ball, tmp_path, ".ply"), process=False)
    assert np.vecdot(mesh.vertex_normals[mesh.faces[:, 0]], mesh.face_normals).mean() > 0.999


def test_the_recipe_key_and_the_flags(tmp_path, capsys):
    save(tmp_path / "a.ply", *blob())
    recipe = (
        'source = "a.ply"\nas = "displaced"\ntriangles = 100\ntexture_size = 64\nmaps = ["normal"]\nno_cache = true'
    )
    (tmp_path / "a.toml").write_text(recipe)
    assert run(["build", str(tmp_path / "a.toml"), "-o", str(tmp_path / "out")]) == 0
    assert "Displaced, LOD0 has a mean error" in capsys.readouterr().out
    assert run(["convert", str(tmp_path / "out/a.glb"), str(tmp_path / "b.glb"), "--subdivide", "2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["triangles"] == 1600


@pytest.mark.parametrize("clash", [{"keep_uvs": True}, {"mirror": "x"}, {"maps": "none"}, {"maps": "color"}])
def test_options_that_cannot_be_displaced_are_refused(tmp_path, clash):
    with pytest.raises(PolykilnError, match="--as displaced"):
        build(blob(), tmp_path, **DISPLACED, **clash)


def test_a_source_within_the_budget_says_so(tmp_path):
    asset = build(blob(1), tmp_path, **DISPLACED)
    assert asset.report["displacement"] is None
    assert any("no detail to displace" in text for text in asset.report["warnings"])


def test_a_displaced_source_loses_its_displacement_with_a_warning(ball, tmp_path):
    asset = Asset(polykiln.build(ball.report["output"], tmp_path, lods=1, no_cache=True))
    assert EXTENSION not in asset.json.get("extensionsUsed", [])
    assert any("displacement was dropped" in text for text in asset.report["warnings"])


def test_what_cannot_be_subdivided_is_refused(ball, tmp_path):
    with pytest.raises(PolykilnError, match="--subdivide must be"):
        expanded(ball, tmp_path, levels="9")
