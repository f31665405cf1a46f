import numpy as np
import pytest
import trimesh
from built_assets import blob, build, distances_to
from built_scenes import polygons, write
from coarse import coarse
from rigged_scenes import PLAIN, arm, saved
from shapes import box, mesh_of

from polykiln import PolykilnError
from polykiln.compiler.simplify.search import fewest
from polykiln.core.mesh import Attribute
from polykiln.core.scene import Node
from polykiln.pipeline.plan import screen_coverages, switch_distances

pytestmark = pytest.mark.usefixtures("shared_stages")
BY_ERROR = {"triangles": None, "lods": None}


def counts(asset):
    return [level["triangles"] for level in asset.report["levels"]]


def worst_both_ways(asset, level, positions, faces):
    """By brute force, as a share of the diagonal."""
    corners = asset.corners(level=level)
    points = np.vstack([corners.mean(axis=1), asset.welded(level).vertices])
    worst = max(distances_to(corners, positions).max(), distances_to(positions[faces], points).max())
    return worst / asset.report["diagonal"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bake_lods": True},
        {"keep_uvs": True, "maps": None, "texture_size": None},
        {"mirror": "x"},
        {"maps": "none"},
    ],
)
@coarse("bounds")
def test_each_level_comes_near_its_own_bound(tmp_path, options):
    positions, faces = blob()
    mesh = polygons(positions, faces, uv_sets=(Attribute(positions[:, :2].astype(np.float32)),))
    source = write(tmp_path, [Node("blob", mesh=0)], [mesh], [PLAIN])
    asset = build(source, tmp_path / "out", max_error="0.8%,1.6%,3%", **BY_ERROR, **options)
    assert len(counts(asset)) == 3
    for level, bound in enumerate([0.008, 0.016, 0.03]):
        assert 0.6 * bound < worst_both_ways(asset, level, positions, faces) <= bound
    assert asset.report["warnings"] == []
    if options.get("bake_lods"):
        assert [level["maps"] for level in asset.report["levels"]] == ["shared", "own", "own"]


@coarse("bounds")
def test_sizes_on_screen_set_the_errors_and_the_switches(tmp_path):
    asset = build(blob(), tmp_path, pixels=[120, 60, 30], maps="none", **BY_ERROR)
    for level, pixels in enumerate([120, 60, 30]):
        assert 0.6 < pixels * worst_both_ways(asset, level, *blob()) <= 1
    assert asset.json["nodes"][0]["extras"]["MSFT_screencoverage"] == pytest.approx([60 / 1080, 30 / 1080, 0])
    # A diagonal spans the screen's 60 degrees from sqrt(3) / 2 diagonals away.
    switches = [level["switch_distance"] / asset.report["diagonal"] for level in asset.report["levels"]]
    assert switches == pytest.approx([0, 18 * 3**0.5 / 2, 36 * 3**0.5 / 2])


def test_a_halved_level_leaves_lod0_the_size_that_it_was_made_for():
    assert screen_coverages(switch_distances([0, 0], [108, None])) == pytest.approx([0.08, 0])


@coarse("bounds")
def test_levels_past_the_bounds_take_their_counts(tmp_path):
    asset = build(blob(), tmp_path, triangles=[1200, 1000, 20], max_error=["1.6%", "3%"], lods=None, maps="none")
    assert 1000 > counts(asset)[0] > counts(asset)[1] > counts(asset)[2] == 20


def test_a_thin_spike_does_not_hold_the_whole_surface_fine(tmp_path):
    positions, faces = blob(5)
    smooth = build((positions, faces), tmp_path, triangles=None, max_error=0.02, maps="none")
    positions[::1000] *= 1.05
    spiky = build((positions, faces), tmp_path, triangles=None, max_error=0.02, maps="none")
    assert distances_to(spiky.corners(), positions[::1000]).max() <= 0.02
    assert counts(spiky)[0] < 1.5 * counts(smooth)[0]


@coarse("bounds")
def test_a_count_is_a_ceiling_and_the_stricter_bound_counts(tmp_path):
    asset = build(
        blob(), tmp_path, triangles=[1000, 40, 30], max_error="5%,6%", pixels=[100, 50, 8], lods=None, maps="none"
    )
    assert 0.006 < worst_both_ways(asset, 0, *blob()) <= 0.01
    assert counts(asset)[1] == 40
    assert counts(asset)[2] < 30
    (warning,) = asset.report["warnings"]
    assert warning.startswith("The error bound of 2.000%, one pixel in 50, was not met: LOD1 strays")


@coarse("bounds")
def test_a_bound_that_lod0_already_breaks_is_held_from_lod0(tmp_path):
    asset = build(blob(), tmp_path, triangles=100, max_error="0.5%,1.3%", lods=None, maps="none")
    assert counts(asset)[1] < counts(asset)[0] == 100
    assert distances_to(asset.corners(level=1), asset.welded().vertices).max() <= 0.013 * asset.report["diagonal"]
    assert ["LOD0" in asset.report["warnings"][0], "LOD1" in asset.report["warnings"][1]] == [True, True]


@coarse("bounds")
def test_a_level_that_would_save_nothing_is_left_out(tmp_path):
    crate = box(2)
    asset = build((crate.positions, crate.faces), tmp_path, pixels="1000,300,100", maps="none", **BY_ERROR)
    assert counts(asset) == [12]
    assert asset.report["warnings"] == [
        "Made 1 of 3 levels: the others would save no triangles within their error bounds."
    ]


@coarse("bounds", "motion")
def test_bounds_hold_in_motion(tmp_path):
    asset = build(saved(tmp_path, arm()), tmp_path / "out", max_error="0.4%,1%,2%", **BY_ERROR)
    for level, bound in zip(asset.report["levels"], [0.004, 0.01, 0.02], strict=True):
        assert 0.5 * bound < max(level["motion"]["max"], level["surface_distance"]["max"]) / asset.report["diagonal"]
        assert level["motion"]["max"] / asset.report["diagonal"] <= bound


@pytest.mark.parametrize(
    ("options", "message"),
    [({"max_error": "2%,1%"}, "rises"), ({"max_error": "0,5"}, "above 0"), ({"pixels": "100,200"}, "falls")],
)
def test_lists_out_of_order_are_refused(tmp_path, options, message):
    with pytest.raises(PolykilnError, match=message):
        build(blob(1), tmp_path, **options)


def test_the_search_looks_past_unlucky_counts():
    def attempt(count):
        is_near = count >= 100 and not 240 <= count <= 260
        return mesh_of(trimesh.creation.box().vertices, np.zeros((count, 3), int)) if is_near else None

    assert 100 <= len(fewest(attempt, 4, 1000).faces) <= 108
    assert fewest(attempt, 4, 99) is None
    assert len(fewest(attempt, 4, 100).faces) == 100
