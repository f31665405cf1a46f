import json
import math
from pathlib import Path

import numpy as np
import pytest
from built_assets import blob, build, distances_to
from coarse import coarse
from shapes import box, joined

from polykiln.pipeline.plan import own_texture_size, screen_coverages, switch_distances


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    return build(blob(), tmp_path_factory.mktemp("default"), triangles=600, lods=None, maps=None, texture_size=128)


def counts(asset):
    return [len(asset.corners(level=level)) for level in range(len(asset.report["levels"]))]


def test_four_closed_levels_halve_and_share_one_material(default):
    for level, budget in enumerate([600, 300, 150, 75]):
        assert budget - 2 <= counts(default)[level] <= budget
        assert default.welded(level).is_volume
        assert default.materials_at(level) == {0}


def test_the_scene_holds_lod0_alone_and_requires_no_extension(default):
    assert default.json["scenes"][0]["nodes"] == [0]
    assert default.json["nodes"][0]["extensions"]["MSFT_lod"]["ids"] == [1, 2, 3]
    assert "extensionsRequired" not in default.json


def test_the_report_describes_the_file(default):
    report = default.report
    assert json.loads(Path(report["output"]).with_suffix(".report.json").read_text()) == report
    assert report["version"] == 1
    assert report["files"] == {"model.glb": len(default.data)}
    assert report["source_triangles"] == 1280
    assert report["warnings"] == []
    assert {"read", "clean", "simplify", "unwrap", "bake", "write", "total"} <= report["seconds"].keys()
    assert [level["triangles"] for level in report["levels"]] == counts(default)
    for index, level in enumerate(report["levels"]):
        ((primitive, _, _),) = default.primitives(index)
        assert level["vertices"] == len(default.accessor(primitive["attributes"]["POSITION"]))
        assert 0 <= level["missed_rays"] < 0.01
    assert 0.9 < sum(level["bytes"] for level in report["levels"]) / len(default.data) < 1


def test_the_reference_explains_every_field_of_the_report(default):
    report, reference = default.report, (Path(__file__).parents[2] / "docs/reference.md").read_text(encoding="utf-8")
    fields = [*report, *report["view"], *report["levels"][0], *report["atlases"][0]]
    assert [field for field in fields if f"`{field}`" not in reference] == []


def test_the_reported_distance_agrees_with_brute_force(default):
    positions, faces = blob()
    weights = np.random.default_rng(0).dirichlet([1, 1, 1], len(faces))
    found = distances_to(default.corners(level=3), np.einsum("fk,fkc->fc", weights, positions[faces]))
    reported = default.report["levels"][3]["surface_distance"]
    assert reported["mean"] == pytest.approx(found.mean(), rel=0.1)
    assert 0.95 * found.max() < reported["max"] < 2 * found.max()


def test_a_level_takes_over_where_its_error_is_one_pixel(default):
    levels = default.report["levels"]
    for level in levels[1:]:
        pixel = 2 * level["switch_distance"] * math.tan(math.radians(30)) / 1080
        assert pixel == pytest.approx(level["surface_distance"]["percentile_99"])
    coverages = default.json["nodes"][0]["extras"]["MSFT_screencoverage"]
    assert coverages == pytest.approx([level["screen_coverage"] for level in levels])
    assert coverages == sorted(set(coverages), reverse=True)


def test_exact_levels_still_get_bands_of_their_own():
    distances = switch_distances([0, 0, 0])
    assert distances == pytest.approx([0, 1.25 * math.sqrt(3) / 2, 1.25**2 * math.sqrt(3) / 2])
    assert screen_coverages(distances) == pytest.approx([0.8, 0.64, 0])


def test_listed_budgets_set_each_level(tmp_path):
    assert counts(build(blob(), tmp_path, triangles="400,300,100", lods=None)) == [400, 300, 100]


def test_bake_lods_gives_each_level_a_smaller_map(tmp_path):
    asset = build(blob(), tmp_path, lods=2, bake_lods=True, texture_size=128)
    assert [asset.materials_at(level) for level in (0, 1)] == [{0}, {1}]
    assert [len(asset.pixels(material["normalTexture"])) for material in asset.json["materials"]] == [128, 64]
    assert [level["maps"] for level in asset.report["levels"]] == ["shared", "own"]


@pytest.mark.parametrize(
    ("share", "atlases", "size"), [(0.5, 1, 1024), (0.249, 1, 1024), (0.125, 1, 512), (0.1, 4, 1024)]
)
def test_an_own_bake_gets_its_share_of_the_texels(share, atlases, size):
    assert own_texture_size([2048] * atlases, share) == size


def test_a_level_that_seams_would_hold_above_its_budget_gets_its_own_bake(tmp_path):
    asset = build(blob(), tmp_path, triangles=[400, 4], lods=None)
    assert counts(asset) == [400, 4]
    assert asset.report["levels"][1]["maps"] == "own"
    assert "seams" in asset.report["levels"][1]["own_maps_because"]


def test_many_loose_parts_meet_every_budget(tmp_path):
    crates = joined(*(box(size=(0.5, 0.4, 0.3), center=(x, 0, z)) for x in range(7) for z in range(7)))
    asset = build((crates.positions, crates.faces), tmp_path, triangles=[240, 60], lods=None)
    assert 200 < counts(asset)[0] <= 240
    assert 0 < counts(asset)[1] <= 60


def test_levels_stop_halving_when_no_shape_is_left(tmp_path):
    asset = build(blob(2), tmp_path, triangles=20, lods=4, maps="none")
    assert counts(asset) == [20, 10]
    assert asset.report["warnings"] == ["Made 2 of 4 levels: LOD0 has only 20 triangles."]


@pytest.mark.parametrize(("options", "scale"), [({"max_error": 0.05}, 1), ({"max_error": 0.5, "height": 20}, None)])
def test_max_error_is_a_length_in_the_output(tmp_path, options, scale):
    positions, _ = source = blob()
    asset = build(source, tmp_path, triangles=None, maps="none", **options)
    scale = scale or asset.report["diagonal"] / np.linalg.norm(np.ptp(positions, axis=0))
    assert 0.4 * options["max_error"] < distances_to(asset.corners(), positions * scale).max() <= options["max_error"]
    assert asset.report["warnings"] == []


@coarse("bounds")
def test_an_error_bound_that_the_budget_forbids_is_named(tmp_path):
    asset = build(blob(2), tmp_path, triangles=50, max_error="0.1%", maps="none")
    assert counts(asset) == [50]
    (warning,) = asset.report["warnings"]
    assert warning.startswith("The error bound of 0.100% was not met")


def test_the_bytes_depend_on_neither_the_run_nor_the_threads(tmp_path):
    options = {"lods": 2, "maps": "normal,occlusion", "occlusion_rays": 8}
    first, second = (build(blob(5), tmp_path / str(count), threads=count, **options) for count in (1, 3))
    assert first.data == second.data
