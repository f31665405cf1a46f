import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from built_assets import blob, save
from hierarchies import assert_sound, open_edges, random_cuts, root_triangles
from model_files import ply, rich_gltf

import polykiln
from polykiln import PolykilnError
from polykiln.cli import main
from polykiln.formats.stream import open_stream
from polykiln.geometry.cuts import cut
from polykiln.pipeline.jobs import plan_source
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.stream import cells, direct, source
from polykiln.pipeline.watch import Watcher

STREAM = {"as_": "stream", "maps": "none", "no_cache": True}


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(cells, "CHUNK_TRIANGLES", 3000)


@pytest.fixture
def in_blocks(monkeypatch, small_chunks):
    monkeypatch.setattr(source, "LEAST_DIRECT_TRIANGLES", 1)
    monkeypatch.setattr(direct, "BLOCK_TRIANGLES", 1000)


def built(model, folder, **options):
    report = polykiln.build(model, folder, **STREAM | options)
    return report, open_stream(Path(report["output"]))


def assert_same_surface(first, second):
    """But for a step of the grid, and of a normal or a colour."""
    from scipy.spatial import KDTree

    ours, theirs = cut(first), cut(second)
    assert len(ours.faces) == len(theirs.faces)
    distances, nearest = KDTree(theirs.positions + second.origin).query(ours.positions + first.origin)
    assert distances.max() < 1e-4 * np.linalg.norm(first.box[1] - first.box[0])
    assert np.abs(ours.normals.values - theirs.normals.values[nearest]).max() < 0.01
    assert (ours.colors is None) == (theirs.colors is None)
    assert ours.colors is None or np.array_equal(ours.colors.values, theirs.colors.values[nearest])


def test_chunks_leave_no_crack_and_no_dense_border(tmp_path, small_chunks):
    report, model = built(blob(5), tmp_path)
    assert report["stream"]["chunks"] == 8
    assert_sound(model)
    assert [open_edges(mesh) for mesh in random_cuts(model, 12)] == [0] * 12
    assert len(cut(model).faces) == report["source_triangles"] == 20_480
    assert root_triangles(model) == report["stream"]["root_triangles"] <= 16
    assert report["stream"]["bytes_per_triangle"] == Path(report["output"]).stat().st_size / 20_480 < 14
    assert report["stream"]["cuts"][-1]["triangles"] < 400 and not report["double_sided"]
    assert all(each["surface_distance"]["max"] < 2 * each["error"] for each in report["stream"]["cuts"])


def test_threads_and_dask_give_the_same_bytes(tmp_path, small_chunks):
    distributed = pytest.importorskip("distributed")
    path = save(tmp_path / "ball.ply", *blob(4))
    reports = [polykiln.build(path, tmp_path / str(threads), threads=threads, **STREAM) for threads in (1, 3)]
    settings = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        reports.append(polykiln.build(path, tmp_path / "dask", scheduler=cluster.scheduler_address, **STREAM))
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) == 3
    assert len({Path(report["output"]).read_bytes() for report in reports}) == 1


@pytest.mark.parametrize("suffix", [".ply", ".stl"])
def test_a_dirty_scan_read_in_blocks_is_the_one_read_whole(tmp_path, in_blocks, monkeypatch, suffix):
    positions, faces = blob(4)
    positions = np.vstack([np.add(positions, (3, 0, 1)), [np.nan, 0, 0]])
    faces = np.vstack([faces, faces[::50], [[0, 0, 1], [0, 1, len(positions) - 1]]])
    colors = np.random.default_rng(0).integers(0, 255, (len(positions), 3))
    path = tmp_path / f"scan{suffix}"
    with np.errstate(invalid="ignore"):
        trimesh.Trimesh(positions, faces, vertex_colors=colors, process=False).export(path)
    placing = {"up": "z", "unit": "cm", "rotate": (0, 30, 10), "height": 2, "pivot": "base"}
    report, model = built(path, tmp_path / "blocks", **placing)
    monkeypatch.setattr(source, "LEAST_DIRECT_TRIANGLES", 10**9)
    whole_report, whole = built(path, tmp_path / "whole", **placing)

    assert "clean" not in report["seconds"] and "clean" in whole_report["seconds"]
    assert report["warnings"] == whole_report["warnings"] == ["Dropped 1 face that has a NaN or infinite vertex."]
    assert np.allclose(report["placement"]["matrix"], whole_report["placement"]["matrix"], atol=1e-4)
    assert np.allclose(model.box[:, 1], (0, 2), atol=1e-4)
    assert_same_surface(model, whole)
    assert [open_edges(mesh) for mesh in random_cuts(model, 4)] == [0] * 4


@pytest.mark.parametrize("flipped", [slice(None), slice(None, None, 3)])
def test_a_scan_that_is_wound_wrongly_is_read_whole_and_repaired(tmp_path, in_blocks, flipped):
    positions, faces = blob(3)
    _, sound = built(save(tmp_path / "sound.ply", positions, faces), tmp_path)
    faces[flipped] = faces[flipped, ::-1]
    assert_same_surface(built(save(tmp_path / "turned.ply", positions, faces), tmp_path)[1], sound)


def test_quads_far_origins_and_truncation_in_a_file_that_would_be_read_in_blocks(tmp_path, in_blocks):
    path, far = tmp_path / "site.ply", np.array([500_000.1, 20, 4_000_000.3])
    corners = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [2, 0, 0]]) + far
    for faces in ([(1, 4, 2), (0, 1, 2, 3)], [(1, 4, 2), (0, 1, 2), (0, 2, 3)]):
        path.write_bytes(ply("binary_big_endian", corners, faces, kind="double"))
        report, model = built(path, tmp_path / "out")
        assert report["source_triangles"] == 3 and report["double_sided"]
        assert np.abs(model.box + model.origin - far - [[0, 0, 0], [2, 1, 0]]).max() < 1e-5
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(PolykilnError, match=r"site\.ply: the header promises 3 faces"):
        built(path, tmp_path / "out")


@pytest.mark.parametrize(
    ("options", "flag"),
    [
        ({"triangles": 500}, "triangles"),
        ({"format": "fbx"}, "format"),
        ({"preset": "mobile"}, "triangles.* The preset mobile sets it"),
    ],
)
def test_options_that_mean_nothing_for_a_stream_are_refused_by_name(tmp_path, options, flag):
    with pytest.raises(PolykilnError, match=f"--as stream cannot take --{flag}"):
        built(blob(1), tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_a_rig_goes_only_with_static_and_factors_stay(tmp_path):
    path = tmp_path / "actor.glb"
    path.write_bytes(rich_gltf().glb())
    with pytest.raises(PolykilnError, match="Add --static"):
        built(path, tmp_path / "out")
    _, model = built(path, tmp_path / "out", static=True, roughness=0.25)
    assert "uvs" not in model.attributes
    assert {(each.roughness, each.base_color_texture) for each in model.materials} == {(0.25, None)}


def test_the_command_the_cache_and_a_batch(tmp_path, capsys):
    (tmp_path / "in").mkdir()
    path = save(tmp_path / "in" / "ball.ply", *blob(2))
    flags = ["--as", "stream", "--maps", "none", "--cache-dir", str(tmp_path / "cache")]

    def run(model, folder, *more):
        assert main.run(["build", str(model), "-o", str(tmp_path / folder), *flags, *more]) == 0
        return capsys.readouterr().out

    assert "Triangles: 320" in run(path, "one")
    assert "cluster" in json.loads(run(path, "two", "--json"))["cached"]
    assert [json.loads(run(path.parent, "all", "--json"))["built"] for _ in range(2)] == [1, 0]
    assert len({(tmp_path / folder / "ball.pkstream").read_bytes() for folder in ("one", "two", "all")}) == 1


def test_a_batch_with_pages_builds_and_lists_its_streams(tmp_path, capsys):
    (tmp_path / "in").mkdir()
    save(tmp_path / "in" / "ball.ply", *blob(1))
    flags = ["--as", "stream", "--maps", "none", "--no-cache", "--report", "--json"]
    assert main.run(["build", str(tmp_path / "in"), "-o", str(tmp_path / "out"), *flags]) == 0
    (report,) = json.loads(capsys.readouterr().out)["assets"]
    assert (report["page"], report["warning_kinds"]) == (None, ["ignored"])
    assert "ball" in (tmp_path / "out" / "index.html").read_text(encoding="utf-8")


def test_a_watched_recipe_is_built_again_with_no_preview(tmp_path):
    recipe = tmp_path / "ball.toml"
    recipe.write_text('source = "ball.ply"\noutput = "out"\nas = "stream"\nmaps = "none"\nno_cache = true\n')
    save(tmp_path / "ball.ply", *blob(1))
    (job,) = plan_source(recipe, None, {})
    watcher = Watcher(job, lambda: job, Observer())
    reports = [*watcher.poll()]
    save(tmp_path / "ball.ply", *blob(2))
    reports += [*watcher.poll(), *watcher.poll()]
    assert [(report["source_triangles"], report["preview"]) for report in reports] == [(80, False), (320, False)]
