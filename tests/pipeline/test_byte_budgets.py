import io
import re

import numpy as np
import pytest
from built_assets import blob, build, save
from built_scenes import polygons, write
from coarse import coarse
from PIL import Image as Picture

import polykiln
from polykiln import PolykilnError
from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute
from polykiln.core.scene import Node
from polykiln.pipeline.budget.ladders import climb
from polykiln.pipeline.options.sizes import SIZES

pytestmark = pytest.mark.usefixtures("shared_stages")
FREE = {"triangles": None, "texture_size": None, "maps": None}


@pytest.fixture(autouse=True)
def _fewer_samples():
    with coarse("appearance", "bounds"):
        yield


def painted_blob():
    positions, faces = blob(4)
    return {"positions": positions, "faces": faces, "colors": 0.5 + 0.4 * np.sin(7 * positions)}


def texels(asset):
    return sum(np.prod(Picture.open(io.BytesIO(asset._view(each["bufferView"]))).size) for each in asset.json["images"])


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("1MB", (10**6,)),
        ("1.5 MiB", (1_572_864,)),
        ("4.35k", (4350,)),
        (250, (250,)),
        ("2mb,30KB", (2_000_000, 30_000)),
    ],
)
def test_sizes(text, sizes):
    assert SIZES.parse(text) == sizes


@pytest.mark.parametrize("text", ["0", "-1MB", "1TB", "MB", "1,500,000", "1,5MB", True, "nan", []])
def test_a_doubtful_size_is_refused(text):
    with pytest.raises(ValueError, match="must be"):
        SIZES.parse(text)


def test_bytes_go_where_they_save_most():
    costs, errors = [[1, 3, 9], [1, 2, 4]], [[10, 4, 3], [5, 4.5, 1]]
    assert [climb(costs, errors, room) for room in (2, 4, 5, 7, 13)] == [[0, 0], [1, 0], [1, 1], [1, 2], [2, 2]]


@pytest.mark.parametrize("options", [{"preset": "web"}, {"preset": "web", "compress": "meshopt"}, {"lods": 2}])
def test_the_budget_is_met_and_spent_on_the_best_trial(tmp_path, options):
    asset = build(painted_blob(), tmp_path, max_bytes="30KB", **FREE | options)
    budget = asset.report["budget"]
    assert 24_000 < len(asset.data) == budget["bytes"] <= 30_000
    assert len(budget["trials"]) > 1
    assert budget["trials"][budget["chosen"]]["error"] == min(trial["error"] for trial in budget["trials"])
    assert ("extensionsRequired" in asset.json) == ("preset" in options)


def test_more_bytes_give_less_error(tmp_path):
    reports = [build(painted_blob(), tmp_path, preset="web", max_bytes=size, **FREE).report for size in (8000, 40_000)]
    small, large = (report["budget"]["trials"][report["budget"]["chosen"]] for report in reports)
    assert large["error"] < 0.6 * small["error"]
    assert large["triangles"] > small["triangles"]


@pytest.mark.parametrize("name", ["max_bytes", "max_gpu_bytes"])
def test_an_impossible_budget_names_the_least_that_does(tmp_path, name):
    with pytest.raises(PolykilnError, match="The least that would do") as raised:
        build(painted_blob(), tmp_path / "out", preset="web", **FREE | {name: 300})
    assert not (tmp_path / "out").exists()
    least = int(re.search(r"bytes (\d+)", str(raised.value))[1])
    assert build(painted_blob(), tmp_path, preset="web", **FREE | {name: least}).report["budget"][name[4:]] <= least
    with pytest.raises(PolykilnError, match=f"bytes {least}"):
        build(painted_blob(), tmp_path, preset="web", **FREE | {name: least * 9 // 10})


def test_gpu_memory_counts_buffers_and_mips(tmp_path):
    asset = build(painted_blob(), tmp_path, max_gpu_bytes="300KB", **FREE)
    buffers = sum(view["byteLength"] for view in asset.json["bufferViews"] if "target" in view)
    assert 150_000 < buffers + texels(asset) * 16 / 3 <= 300_000
    assert asset.report["budget"]["gpu_bytes"] == pytest.approx(buffers + texels(asset) * 16 / 3, abs=4)


def test_each_lower_level_fills_its_own_budget(tmp_path):
    levels = build(painted_blob(), tmp_path, max_bytes="80KB,9KB,4KB", **FREE | {"lods": None}).report["levels"]
    assert len(levels) == 3
    assert 6000 < levels[1]["bytes"] <= 9000
    assert 2500 < levels[2]["bytes"] <= 4000


def test_loose_maps_count_and_the_users_ceilings_hold(tmp_path):
    report = build(painted_blob(), tmp_path, max_bytes=40_000, loose_maps="normal,color", maps=None).report
    assert len(report["files"]) == 3
    assert sum((tmp_path / name).stat().st_size for name in report["files"]) <= 40_000
    assert report["levels"][0]["triangles"] <= 200
    assert report["atlases"][0]["size"] <= 64


def light_model(folder, side=1024):
    positions, faces = blob(1)
    noise = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    image = Image("rock", pixels=np.asarray(Picture.fromarray(noise).resize((side, side), Picture.BICUBIC)))
    mesh = polygons(positions, faces, uv_sets=(Attribute(3 * positions[:, :2].astype(np.float32)),))
    return write(folder, [Node("rock", mesh=0)], [mesh], [Material("rock", base_color_texture=Texture(image))])


def test_a_light_model_keeps_its_triangles_and_uvs_and_its_texture_shrinks(tmp_path):
    asset = build(light_model(tmp_path, 256), tmp_path / "out", max_bytes="20KB", **FREE)
    assert asset.report["warnings"] == []
    assert len(asset.data) <= 20_000
    assert [(level["triangles"], level["maps"]) for level in asset.report["levels"]] == [(80, "source")]


def test_targets_share_what_they_have_in_common(tmp_path):
    options = {"triangles": 200, "texture_size": 64, "maps": "normal", "device": "cpu", "no_cache": True}
    web, mobile = polykiln.build(painted_blob(), tmp_path, target="web,mobile", **options)["assets"]
    assert (web["output"], mobile["output"]) == (str(tmp_path / "web/model.glb"), str(tmp_path / "mobile/model.glb"))
    assert {"simplify", "unwrap", "bake"} <= set(web["seconds"]) & set(mobile["cached"])
    assert (len(web["levels"]), len(mobile["levels"])) == (1, 3)


@pytest.mark.parametrize(("size", "side"), [(None, 1024), (1023, 512), (256, 256), (255, 128)])
def test_a_platforms_texture_size_holds_for_a_sources_own_textures(tmp_path, size, side):
    asset = build(light_model(tmp_path), tmp_path / "out", preset="mobile", maps=None, texture_size=size)
    assert (texels(asset), asset.report["warnings"]) == (side**2, [])


@pytest.mark.parametrize("engine", ["godot", "unity"])
def test_compression_that_an_engine_does_not_get_is_not_counted(tmp_path, engine):
    options = {"triangles": 200, "texture_size": 64, "maps": "normal", "lods": 1, "device": "cpu", "engine": engine}
    options |= {"no_cache": True}
    plain, web = (polykiln.build(painted_blob(), tmp_path, **options, preset=each) for each in (None, "web"))
    assert web["levels"][0]["gpu_bytes"] == plain["levels"][0]["gpu_bytes"]
    assert web["warning_kinds"] == [*plain["warning_kinds"], "ignored"]


def test_an_import_script_takes_none_of_the_budget(tmp_path):
    report = polykiln.build(
        painted_blob(), tmp_path, preset="unity", lods=1, max_bytes="20KB", device="cpu", no_cache=True
    )
    assert sum(report["files"].values()) - report["files"]["PolykilnImporter.cs"] == report["budget"]["bytes"] <= 20_000


def test_clips_that_alone_exceed_the_budget_are_named(tmp_path, corpus):
    with pytest.raises(PolykilnError, match="includes its clips, which --static drops"):
        build(corpus / "rigged/Fox.glb", tmp_path, max_bytes="10KB")


def test_no_target_is_written_if_one_cannot_fit(tmp_path):
    save(tmp_path / "a.ply", *blob(1))
    (tmp_path / "a.toml").write_text('source = "a.ply"\nmaps = "none"\n[targets.one]\n[targets.two]\nmax_bytes = 10')
    with pytest.raises(PolykilnError, match="target two: it cannot fit"):
        polykiln.build(tmp_path / "a.toml", tmp_path / "out", no_cache=True)
    assert not (tmp_path / "out").exists()


def test_the_least_for_a_lower_level_is_named_in_its_place_in_the_list(tmp_path):
    with pytest.raises(PolykilnError, match=r"LOD1 cannot fit .* --max-bytes 40000,\d{3,}\.$"):
        build(blob(), tmp_path, max_bytes="40KB,10", lods=None)


def test_an_error_bound_that_the_bytes_can_pay_for_is_met(tmp_path):
    free = build(blob(), tmp_path, max_error="0.3%", triangles=None)
    fitted = build(blob(), tmp_path, max_error="0.3%", triangles=None, max_bytes=len(free.data) + 100).report
    assert fitted["levels"][0]["surface_distance"]["max"] <= 0.003 * fitted["diagonal"]
    assert len(fitted["budget"]["trials"]) == 1


def test_a_textured_source_that_could_fit_whole_is_tried_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("polykiln.pipeline.budget.search._MOST_STEPS", 0)
    report = build(light_model(tmp_path, 128), tmp_path / "out", max_bytes="7KB", **FREE).report
    assert [trial["triangles"] == 80 for trial in report["budget"]["trials"]] == [False, True]
