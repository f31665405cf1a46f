"""Rules of glTF and its extensions that few files exercise, in both directions."""

import json
import struct
from dataclasses import replace
from urllib.parse import quote_from_bytes

import numpy as np
import pytest
from displaced_models import noisy_ball, scene_of
from model_files import SQUARE, Gltf, at_corners, image_file, read, refusal, rich_gltf, world_triangles
from numpy.testing import assert_allclose

from polykiln.formats.glb_writer import Compression, encode_glb
from polykiln.formats.images import decode_image, encode_png

# Two faces that meet at 16 degrees, which no crease angle would keep apart.
ROOF = np.float32([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0.2]])
ROOF_NORMALS = np.repeat([[0, 0, 1], np.divide([0.2, -0.2, 1], 1.08**0.5)], 3, axis=0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.glb"


def roof(material, image=None):
    file = Gltf(ROOF, [0, 1, 2, 0, 2, 3])
    file.texture(image or image_file([[[128, 128, 255]]]))
    file.primitive["attributes"]["TEXCOORD_0"] = file.accessor(SQUARE[:, :2])
    file.primitive["material"] = file.add("materials", material)
    return file


def converted(path, file, **options):
    return encode_glb(read(path, file.glb()), reorder=False, **options).data


def json_of(glb):
    return json.loads(glb[20 : 20 + struct.unpack_from("<I", glb, 12)[0]])


def extended(name, **content):
    return {"extensions": {f"KHR_materials_{name}": content}}


def test_every_property_of_an_extensions_texture_is_carried(path):
    moved = {"KHR_texture_transform": {"offset": [0.5, 0], "rotation": 1, "scale": [2, 3]}}
    reference = {"index": 0, "texCoord": 1, "extensions": moved}
    material = extended("clearcoat", clearcoatTexture=reference, clearcoatNormalTexture=reference | {"scale": 0.25})
    assert json_of(converted(path, roof(material)))["materials"] == [material]


def test_the_scale_of_a_missing_normal_map_goes_with_it(path):
    file = roof(extended("clearcoat", clearcoatFactor=1, clearcoatNormalTexture={"index": 0, "scale": 2}))
    file.json["images"] = [{"uri": "gone.png"}]
    assert json_of(converted(path, file))["materials"] == [extended("clearcoat", clearcoatFactor=1)]


@pytest.mark.parametrize(
    "material",
    [
        {"normalTexture": {"index": 0}},
        extended("clearcoat", clearcoatNormalTexture={"index": 0}),
        extended("anisotropy", anisotropyStrength=1),
    ],
)
def test_a_tangent_space_with_no_normals_is_flat(path, material):
    for mesh in (read(path, roof(material).glb()).meshes[0], read(path, converted(path, roof(material))).meshes[0]):
        assert_allclose(at_corners(mesh, mesh.normals), ROOF_NORMALS, atol=1e-6)
    assert mesh.tangents


def test_other_textures_give_no_normals_to_a_mesh_with_none(path):
    written = json_of(converted(path, roof(extended("sheen", sheenColorTexture={"index": 0}))))
    assert set(written["meshes"][0]["primitives"][0]["attributes"]) == {"POSITION", "TEXCOORD_0"}


def test_a_primitive_with_no_normals_is_flat_beside_one_with_them_and_loses_its_tangents(path):
    file = roof({})
    file.primitive["attributes"]["TANGENT"] = file.accessor([[0, 1, 0, -1]] * 4)
    smooth = file.primitive["attributes"] | {"NORMAL": file.accessor([[1, 0, 0]] * 4)}
    file.json["meshes"][0]["primitives"].append(file.primitive | {"attributes": smooth})
    (mesh,) = read(path, file.glb()).meshes
    assert_allclose(at_corners(mesh, mesh.normals), [*ROOF_NORMALS, *[[1, 0, 0]] * 6], atol=1e-6)
    assert at_corners(mesh, mesh.tangents)[:, 1].tolist() == [0] * 6 + [1] * 6


def test_quantising_does_not_scale_a_volumes_thickness(path):
    def scales(thickness):
        file = roof(extended("volume", thicknessFactor=thickness))
        nodes = json_of(converted(path, file, compression=Compression(quantize=True)))["nodes"]
        return [node["scale"] for node in nodes if "scale" in node]

    assert (scales(0.1), scales(0)) == ([], [[0.5] * 3])


def test_colour_is_written_in_8_bits_and_other_maps_stay_deep(path):
    deep = np.uint16([[[0, 0x7FFF, 0xFFFF]]])
    file = roof({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}, encode_png(deep))
    file.json["materials"][0] |= {
        slot: {"index": file.texture(encode_png(deep))} for slot in ("emissiveTexture", "normalTexture")
    }
    (material,) = read(path, converted(path, file)).materials
    textures = material.base_color_texture, material.emissive_texture, material.normal_texture
    assert [decode_image(each.image).tolist() for each in textures] == [[[[0, 127, 255]]]] * 2 + [deep.tolist()]


def test_meshopt_does_not_turn_a_triangle_under_its_pattern(path):
    mesh, materials = noisy_ball()
    scene = scene_of(replace(mesh, uv_sets=(), tangents=None, material_ids=mesh.material_ids * 0 + 1), materials)
    plain, packed = (
        read(path, encode_glb(scene, reorder=False, compression=Compression(meshopt=each)).data).meshes[0]
        for each in (False, True)
    )
    assert len(packed.patches.patterns) and np.array_equal(packed.corners, plain.corners)


def test_whole_numbers_may_be_written_with_a_point(path):
    file = rich_gltf()
    expected = converted(path, file)
    file.json = json.loads(json.dumps(file.json), parse_int=float)
    assert converted(path, file) == expected


def test_embedded_data_need_not_be_base64(path):
    file = roof({"occlusionTexture": {"index": 0}})
    file.json["images"] = [{"uri": "data:image/png," + quote_from_bytes(image_file([[7]]))}]
    assert decode_image(read(path, file.glb()).materials[0].occlusion_texture.image).tolist() == [[[7]]]


def test_version_20_is_not_version_2(path):
    file = Gltf()
    file.json["asset"]["version"] = "20.0"
    assert "glTF version '20.0'" in refusal(path, file.glb())


def test_an_instances_own_attribute_is_not_dropped_in_silence(path):
    file = Gltf()
    attributes = {"SCALE": file.accessor([[1, 1, 1]] * 2), "_ID": file.accessor([3, 4])}
    file.json["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    scene = read(path, file.glb())
    assert (len(world_triangles(scene)), scene.warnings) == (2, ("The instance attribute '_ID' was left out.",))
