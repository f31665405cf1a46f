import numpy as np
import pytest
from built_assets import blob, build
from PIL import Image
from shapes import sheet

from polykiln import PolykilnError

pytestmark = pytest.mark.usefixtures("shared_stages")


def painted(color=(200, 100, 50)):
    positions, faces = blob()
    return {"positions": positions, "faces": faces, "colors": np.tile(np.uint8(color), (len(positions), 1))}


def test_an_unpainted_source_gets_normals_and_occlusion_and_is_not_metal(tmp_path):
    asset = build(blob(), tmp_path, maps=None, texture_size=100)
    assert asset.report["atlases"][0]["maps"] == ["normal", "occlusion"]
    assert asset.pixels(asset.material["normalTexture"]).shape == (100, 100, 3)
    assert asset.pixels(asset.material["occlusionTexture"]).mean() > 200
    assert asset.material["pbrMetallicRoughness"]["metallicFactor"] == 0
    assert not asset.material.get("doubleSided")


def test_a_painted_source_gets_its_colour_once_and_no_occlusion(tmp_path):
    asset = build(painted(), tmp_path, maps=None)
    assert asset.report["atlases"][0]["maps"] == ["normal", "color"]
    pixels = asset.pixels(asset.material["pbrMetallicRoughness"]["baseColorTexture"])
    assert np.abs(pixels.astype(int) - [200, 100, 50]).max() <= 1
    assert all("COLOR_0" not in primitive["attributes"] for primitive, _, _ in asset.primitives())


def test_dropped_colour_is_named(tmp_path):
    assert "color detail was dropped" in build(painted(), tmp_path, maps="normal").report["warnings"][0]


def test_without_maps_colour_goes_to_the_vertices(tmp_path):
    asset = build(painted((255, 188, 0)), tmp_path, maps="none", lods=2)
    assert "images" not in asset.json
    for level in range(2):
        assert np.abs(asset.corners("COLOR_0", level) - [1, 0.503, 0]).max() < 0.002


def test_overrides(tmp_path):
    material = build(blob(), tmp_path, metallic=0.75, roughness=0.25, unlit=True).material
    assert material["pbrMetallicRoughness"] == {"metallicFactor": 0.75, "roughnessFactor": 0.25}
    assert "KHR_materials_unlit" in material["extensions"]


def test_an_open_sheet_is_double_sided(tmp_path):
    mesh = sheet(16, lambda x, y: x * y)
    asset = build((mesh.positions, mesh.faces), tmp_path)
    assert asset.material["doubleSided"]
    assert asset.report["double_sided"]


def test_an_inside_out_source_is_turned_and_single_sided(tmp_path):
    positions, faces = blob()
    asset = build((positions, faces[:, ::-1]), tmp_path)
    assert asset.welded().volume > 0
    assert not asset.material.get("doubleSided")


def test_loose_maps_are_files_whose_ranges_are_in_the_output(tmp_path):
    names = ["height", "curvature", "thickness", "bent-normal", "object-normal", "position", "id"]
    asset = build(blob(), tmp_path, maps=names, height=10, pivot="base", occlusion_rays=8)
    loose = asset.report["atlases"][0]["loose_maps"]
    assert {name: entry["file"] for name, entry in loose.items()} == {name: f"model.{name}.png" for name in names}
    assert {Image.open(tmp_path / entry["file"]).size for entry in loose.values()} == {(64, 64)}
    assert np.array(loose["position"]["range"]) == pytest.approx(asset.bounds(), abs=0.3)
    worst = asset.report["levels"][0]["surface_distance"]["max"]
    assert loose["height"]["range"] == pytest.approx([-worst, worst], rel=0.4)


def test_each_atlas_has_a_material_and_its_own_files(tmp_path):
    asset = build(blob(), tmp_path, atlases=3, lods=2, maps="normal,height")
    assert [asset.materials_at(level) for level in range(2)] == [{0, 1, 2}] * 2
    assert len(asset.json["images"]) == 3
    assert sorted(path.name for path in tmp_path.glob("*.png")) == [f"model.atlas{n}.height.png" for n in range(3)]


def measured_density(asset):
    size = len(asset.pixels(asset.json["materials"][0]["normalTexture"]))
    (a, b), (c, d) = np.diff(asset.corners("TEXCOORD_0"), axis=1).transpose(1, 2, 0)
    return size * np.sqrt(np.abs(a * d - b * c).sum() / 2 / asset.welded().area)


@pytest.mark.parametrize("options", [{}, {"height": 0.5}, {"atlases": 2}, {"mirror": "x"}])
def test_texel_density_takes_the_smallest_size_that_reaches_it(tmp_path, options):
    asset = build(blob(), tmp_path, texture_size=None, texel_density=40, **options)
    assert 40 <= measured_density(asset) < 2.2 * 40
    assert asset.report["atlases"][0]["texels_per_metre"] == pytest.approx(measured_density(asset), rel=0.01)


def test_a_density_past_the_limit_is_refused(tmp_path):
    with pytest.raises(PolykilnError, match="the limit is 16,384"):
        build(blob(), tmp_path, texture_size=None, texel_density=100_000)


def test_texels_follow_colour_detail_unless_told_otherwise(tmp_path):
    positions, faces = blob(5)
    speckles = np.random.default_rng(0).random((len(positions), 3))
    source = {"positions": positions, "faces": faces, "colors": np.where(positions[:, 1:2] > 0, speckles, 0.5)}

    def upper_share(**options):
        asset = build(source, tmp_path, maps="color", triangles=400, **options)
        (a, b), (c, d) = np.diff(asset.corners("TEXCOORD_0"), axis=1).transpose(1, 2, 0)
        return np.average(asset.corners()[..., 1].mean(axis=1) > 0, weights=np.abs(a * d - b * c))

    assert upper_share() > upper_share(texel_distribution="even") + 0.05


def test_a_source_within_the_budget_keeps_its_triangles(tmp_path):
    positions, faces = blob(2)
    asset = build((positions, faces), tmp_path, triangles=320)
    assert len(asset.corners()) == 320
    assert np.sort(asset.corners().mean(axis=1), axis=0) == pytest.approx(
        np.sort(positions[faces].mean(axis=1), axis=0), abs=1e-6
    )


def test_faces_with_nan_vertices_are_dropped_with_a_warning(tmp_path):
    positions, faces = blob(2)
    positions[0] = np.nan
    asset = build((positions, faces), tmp_path, triangles=1000, maps="none")
    assert len(asset.corners()) == 315
    assert asset.report["warnings"] == ["Dropped 5 faces that have a NaN or infinite vertex."]


@pytest.mark.parametrize(("angle", "vertices"), [(0, 240), (180, 42)])
def test_crease_angle(tmp_path, angle, vertices):
    assert build(blob(1), tmp_path, crease_angle=angle, maps="none").report["levels"][0]["vertices"] == vertices
