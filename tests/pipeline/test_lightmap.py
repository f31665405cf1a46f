import re
from dataclasses import replace

import numpy as np
import pytest
from built_assets import blob, build
from built_scenes import polygons, write
from coarse import coarse
from lightmap_oracle import Lightmap, charts_of, cross
from rigged_scenes import arm, saved
from shapes import box, joined, sheet

from polykiln import PolykilnError
from polykiln.compiler.unwrap.lightmap_matching import LightmapMatcher
from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute
from polykiln.core.scene import Node

pytestmark = pytest.mark.usefixtures("shared_stages")
GREY = Image("grey", pixels=np.full((4, 4, 3), 128, np.uint8))


def assert_sound(asset, size, most_drift=0.015):
    lightmap, report = Lightmap(asset, size), asset.report["lightmap"]
    assert lightmap.overlapping_samples == 0
    assert lightmap.mixed_texels() == 0
    assert (cross(*(lightmap.uvs[:, 1:] - lightmap.uvs[:, :1]).swapaxes(0, 1)) < 0).all()
    assert 0.75 < lightmap.density_range()[0] <= lightmap.density_range()[1] < 1.25
    assert report["charts"] == lightmap.charts.max() + 1
    assert report["used_share"] == pytest.approx(lightmap.used_share, abs=0.01)
    for level, described in enumerate(report["levels"]):
        drift = lightmap.drifts(level).mean()
        assert drift < most_drift
        sample = asset.report["diagonal"] * report["texels_per_metre"] * 8
        assert described["drift"]["mean"] / asset.report["diagonal"] == pytest.approx(drift, rel=0.1, abs=1 / sample)


def stacked_blob(folder, material, sets=1):
    """Its front and back share their UVs, which tile. Each further set is shifted by 100."""
    positions, faces = blob()
    uv_sets = tuple(Attribute((3 * positions[:, :2] + 100 * index).astype(np.float32)) for index in range(sets))
    return write(folder, [Node("blob", mesh=0)], [polygons(positions, faces, uv_sets=uv_sets)], [material])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bake_lods": True},
        {"mirror": "x"},
        {"mirror": "x", "bake_lods": True},
        {"maps": "none"},
        {"atlases": 2},
        {"triangles": None, "pixels": "150,80,50"},
    ],
)
@coarse("bounds")
def test_one_lightmap_serves_every_level(tmp_path, options):
    asset = build(blob(), tmp_path, **{"triangles": 800, "lods": 3, "lightmap_size": 64} | options)
    assert_sound(asset, 64)
    assert [level["projected"] for level in asset.report["lightmap"]["levels"]] == [False] * 3
    for level in range(3):
        for primitive, _, _ in asset.primitives(level):
            assert sorted(name for name in primitive["attributes"] if "TEX" in name) == ["TEXCOORD_0", "TEXCOORD_1"]


def test_it_changes_neither_lod0_nor_its_maps(tmp_path):
    plain, lit = (build(blob(), tmp_path, lightmap_size=size, no_cache=True) for size in (None, 64))
    assert plain.report["lightmap"] is None
    assert sorted(plain.corners("TEXCOORD_0").tolist()) == sorted(lit.corners("TEXCOORD_0").tolist())
    assert (plain.pixels(plain.material["normalTexture"]) == lit.pixels(lit.material["normalTexture"])).all()


@pytest.mark.parametrize("options", [{"triangles": 2000}, {"triangles": 800, "keep_uvs": True}])
def test_stacked_and_tiling_uvs_stay_and_added_occlusion_shares_the_lightmaps(tmp_path, options):
    source = stacked_blob(tmp_path, Material(base_color_texture=Texture(GREY)))
    asset = build(source, tmp_path / "out", lods=3, lightmap_size=64, maps="occlusion", **options)
    assert_sound(asset, 64)
    assert np.abs(asset.corners("TEXCOORD_0") - 3 * asset.corners()[..., :2]).mean() < 0.02
    assert asset.material["occlusionTexture"]["texCoord"] == 1
    assert all("TEXCOORD_2" not in primitive["attributes"] for primitive, _, _ in asset.primitives())


def test_the_sources_further_sets_move_up_with_their_textures(tmp_path):
    source = stacked_blob(tmp_path, Material(base_color_texture=Texture(GREY, uv_set=1)), sets=2)
    asset = build(source, tmp_path / "out", triangles=2000, lods=2, lightmap_size=128, maps="occlusion")
    assert_sound(asset, 128)
    assert asset.material["pbrMetallicRoughness"]["baseColorTexture"]["texCoord"] == 2
    assert asset.corners("TEXCOORD_2", level=1).mean() == pytest.approx(100, abs=1)
    # The maps are smaller than the lightmap, so its gutters would not do for them.
    assert asset.material["occlusionTexture"]["texCoord"] == 3
    assert 0 < asset.corners("TEXCOORD_3").min() < asset.corners("TEXCOORD_3").max() < 1
    assert any("moved up by one" in warning for warning in asset.report["warnings"])


def test_a_rig_keeps_its_skin(tmp_path):
    asset = build(saved(tmp_path, arm()), tmp_path / "out", triangles=400, lods=2, lightmap_size=64)
    assert_sound(asset, 64)
    assert asset.report["levels"][1]["motion"]["max"] < 0.03 * asset.report["diagonal"]


def test_hard_edges_are_cut_until_the_charts_cannot_fit(tmp_path):
    crates = joined(*(box(center=(x, 0, z)) for x in range(4) for z in range(4)))

    def built(size):
        return build((crates.positions, crates.faces), tmp_path, maps="none", lightmap_size=size)

    roomy = built(64)
    assert_sound(roomy, 64)
    assert roomy.report["lightmap"]["charts"] == 16 * 6
    assert roomy.report["lightmap"]["cuts_hard_edges"]
    with pytest.raises(PolykilnError, match="at least") as refusal:
        built(8)
    least = int(re.search(r"at least (\d+)", str(refusal.value))[1])
    with pytest.raises(PolykilnError, match=f"at least {least}"):
        built(least - 1)
    tight = built(least)
    assert Lightmap(tight, least).mixed_texels() == 0
    assert not tight.report["lightmap"]["cuts_hard_edges"]
    assert "cross hard edges" in tight.report["warnings"][0]


def test_a_level_that_cannot_hold_the_seams_is_projected_and_an_impostor_has_none(tmp_path):
    asset = build(blob(), tmp_path, triangles=[400, 4], lods=None, lightmap_size=64, impostor=True)
    assert [level["projected"] for level in asset.report["lightmap"]["levels"]] == [False, True]
    assert_sound(asset, 64, most_drift=0.2)
    assert "An impostor has no lightmap" in asset.report["warnings"][-1]


def test_a_face_over_a_bay_of_its_chart_shrinks_off_the_chart_that_lies_there():
    # The top right quarter of a sheet is lifted far away, but keeps its place in the lightmap.
    flat = sheet(8)
    corners = flat.positions[flat.faces]
    uvs = (corners[..., :2] - corners.min()) / np.ptp(corners[..., :2])
    in_bay = (uvs.mean(axis=1) > 0.5).all(axis=1)
    uvs[in_bay] = 0.75 + 0.9 * (uvs[in_bay] - 0.75)
    corners[in_bay, :, 2] += 10
    soup = np.arange(corners.size // 3, dtype=np.int32).reshape(-1, 3)
    finest = replace(flat, positions=corners.reshape(-1, 3), faces=soup)
    assert charts_of(uvs).max() == 1
    across = np.array([[[0, 0], [1, 0.45], [0.45, 1]]], np.float32)
    points = np.pad(across[0] * np.ptp(corners[..., :2]) + corners.min(), ((0, 0), (0, 1)))
    level, matcher = replace(flat.take_faces([0]), positions=points, faces=soup[:1]), LightmapMatcher(finest, uvs)
    assert matcher.drift(level, across).percentile_99 > 9
    assert matcher.drift(level, matcher.mended(level, across)).percentile_99 < 0.3
