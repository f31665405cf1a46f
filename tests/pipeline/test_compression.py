import io

import meshopt
import numpy as np
import pytest
from built_assets import blob, build
from built_scenes import at, polygons, write
from PIL import Image as Picture
from posed_assets import clip_names, posed
from rigged_scenes import arm, saved

from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute
from polykiln.core.scene import Node

pytestmark = pytest.mark.usefixtures("shared_stages")


def textured(folder, pixels, tiles=1.0, nearest=False, **fields):
    positions, faces = blob(2)
    mesh = polygons(positions, faces, uv_sets=(Attribute(tiles * (positions[:, :2] / 3 + 0.5).astype(np.float32)),))
    material = Material("skin", base_color_texture=Texture(Image("skin", pixels=pixels), nearest=nearest), **fields)
    return write(folder, [Node("rock", mesh=0, parent_from_node=at(x=5, scale=(2, 2, 2)))], [mesh], [material])


def noise(channels):
    return np.random.default_rng(0).integers(0, 256, (64, 64, channels), np.uint8)


def image_of(asset):
    (image,) = asset.json["images"]
    return image["mimeType"], np.array(Picture.open(io.BytesIO(asset._view(image["bufferView"]))))


@pytest.mark.parametrize("tiles", [1, 4])
def test_quantised_levels_lie_where_the_plain_ones_do(tmp_path, tiles):
    source, options = textured(tmp_path, noise(3), tiles), {"triangles": 400, "lods": 2, "maps": None}
    plain, small = (build(source, tmp_path / each, compress=each, **options) for each in ("none", "quantize"))
    for level in (0, 1):
        assert np.abs(small.corners(level=level) - plain.corners(level=level)).max() < 5 / 65_534 * 0.6
        assert np.abs(small.corners("TEXCOORD_0", level) - plain.corners("TEXCOORD_0", level)).max() < 1e-5
        assert np.abs(small.corners("NORMAL", level) - plain.corners("NORMAL", level)).max() <= 0.501 / 127
    assert small.json["extensionsRequired"] == ["KHR_mesh_quantization"]
    assert small.node("rock")["scale"] == [2, 2, 2]
    assert small.report["levels"][1]["bytes"] < 0.8 * plain.report["levels"][1]["bytes"]


def test_a_quantised_rig_moves_as_the_plain_one_does(tmp_path):
    source = saved(tmp_path, arm())
    plain, small = (build(source, tmp_path / each, compress=each, lods=2) for each in ("none", "quantize"))
    for level in (0, 1):
        one, other = (posed(asset, clip_names(asset)[0], 0.7, level=level)[0] for asset in (plain, small))
        assert np.abs(one - other).max() < 5e-5


def test_meshopt_holds_the_quantised_rows(tmp_path):
    plain, packed = (build(blob(), tmp_path / each, compress=each) for each in ("quantize", "meshopt"))
    assert packed.report["levels"][0]["bytes"] < plain.report["levels"][0]["bytes"]
    assert packed.report["levels"][0]["gpu_bytes"] == plain.report["levels"][0]["gpu_bytes"]
    for index, view in enumerate(packed.json["bufferViews"][:4]):
        stored = view["extensions"]["EXT_meshopt_compression"]
        data = np.frombuffer(packed._buffer[stored["byteOffset"] :][: stored["byteLength"]], np.uint8)
        rows = meshopt.decode_gltf_buffer(data.copy(), stored["count"], stored["byteStride"], stored["mode"], None)
        assert rows.tobytes() == plain._view(index)


def test_locked_borders_keep_their_floats(tmp_path):
    asset = build(blob(), tmp_path, compress="quantize", lock_border=True)
    assert (
        asset.json["accessors"][asset.json["meshes"][0]["primitives"][0]["attributes"]["POSITION"]]["componentType"]
        == 5126
    )


@pytest.mark.parametrize(("image_format", "stored_as"), [("webp", "image/webp"), ("jpeg", "image/png")])
def test_a_cut_outs_alpha_is_exact(tmp_path, image_format, stored_as):
    source = textured(tmp_path, noise(4), alpha_mode="mask")
    kind, pixels = image_of(build(source, tmp_path / "out", triangles=400, image_format=image_format))
    assert kind == stored_as
    assert np.array_equal(pixels[:, :, 3], noise(4)[:, :, 3])


def test_pixel_art_and_palettes_lose_nothing(tmp_path):
    palette = noise(3)[:8, :8].repeat(37, axis=0).repeat(37, axis=1)
    for pixels, nearest in ((noise(3), True), (palette, False)):
        source = textured(tmp_path, pixels, nearest=nearest)
        assert np.array_equal(image_of(build(source, tmp_path / "out", triangles=400, preset="web"))[1], pixels)
