import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest
from model_files import refusal, saved
from opensubdiv_oracle import cage, cube
from ptex_files import (
    FACES,
    POINTS,
    cut_cube,
    flat,
    mixed_sizes,
    noise,
    obj_of,
    painted,
    points_at,
    ptex_on,
    rainbow,
    texel_places,
)

from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Rules
from polykiln.formats.ptex.cages import cage_metadata
from polykiln.formats.ptex.decoding import decode_ptex
from polykiln.formats.ptex.encoding import encode_ptex
from polykiln.formats.ptex.layout import TEXEL_TYPES, Ptex
from polykiln.formats.reading import read_scene, referenced_files

COLOR, HEIGHT = painted(cut_cube(), rainbow), painted(cut_cube(), lambda points: points[:, 0] / 10, np.float32)


def by_hand(block, coding, log_size=(1, 1), edits=b"", faces=1):
    """One face of one 8-bit channel, in a file of the first kind, which has no extension."""
    face, mean = zlib.compress(struct.pack("<2b2B4i", *log_size, 0, 0, -1, -1, -1, -1)), zlib.compress(b"\0")
    listed = zlib.compress(struct.pack("<I", coding << 30 | len(block)))
    level, sizes = struct.pack("<Q2I", len(listed + block), len(listed), 1), (len(face), len(mean), 16, 0)
    header = struct.pack("<4s3Ii2H6IQ2I", b"Ptex", 1, 1, 0, -1, 1, 1, faces, 0, *sizes, len(listed + block), 0, 0)
    return header + face + mean + level + listed + block + bytes(8) + edits


def worn(folder, model="head.obj", text=None, **files):
    for name, data in files.items():
        saved(folder / f"{name}.ptx", data)
    return read_scene(saved(folder / model, text or obj_of()))


def error_of_paint(scene, number=0):
    """How far a mesh's texels are from the rainbow at their places."""
    mesh = scene.meshes[number]
    image = scene.materials[mesh.material_ids[0]].base_color_texture.image.faces
    return np.abs(image.texels - rainbow(points_at(mesh, *texel_places(image.log_sizes)))).max()


def test_differences_wrap_round():
    assert decode_ptex(by_hand(zlib.compress(bytes([200, 100, 1, 255])), 2)).texels[:, 0].tolist() == [200, 44, 45, 44]


def test_tiles_fill_a_face_row_by_row():
    tiles = b"\x07", zlib.compress(bytes([1, 2, 3, 4]))
    listed = zlib.compress(struct.pack("<2I", 1, 1 << 30 | len(tiles[1])))
    data = by_hand(struct.pack("<2bI", 1, 1, len(listed)) + listed + b"".join(tiles), 3, (2, 1))
    assert decode_ptex(data).texels[:, 0].tolist() == [7, 7, 1, 2, 7, 7, 3, 4]


def test_an_edit_replaces_a_face():
    block = zlib.compress(bytes([5, 6]))
    body = struct.pack("<I2b2B4iIB", 0, 1, 0, 0, 0, -1, -1, -1, -1, 1 << 30 | len(block), 5) + block
    ptex = decode_ptex(by_hand(zlib.compress(bytes(4)), 1, edits=struct.pack("<BI", 0, len(body)) + body))
    assert (ptex.log_sizes.tolist(), ptex.texels[:, 0].tolist()) == ([[1, 0]], [5, 6])


@pytest.mark.parametrize("dtype", TEXEL_TYPES)
def test_what_is_written_is_read(dtype):
    sizes = mixed_sizes(cut_cube())
    sizes[0] = 8, 7
    metadata = {"words": "Ünï", "few": np.int16([1, -2]), "many": np.arange(500.0)}
    ptex = ptex_on(cut_cube(), sizes, noise(sizes, 4, dtype), alpha=3, borders=("black", "periodic"), metadata=metadata)
    np.testing.assert_equal(vars(decode_ptex(encode_ptex(ptex))), vars(ptex))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"not a texture at all", "not a Ptex file"),
        (b"Ptex\2" + COLOR[5:], "version 2"),
        (COLOR[:-20], "cut short"),
        (by_hand(b"", 1, faces=2**31), "2,147,483,648 faces"),
        (by_hand(b"", 1, (15, 15)), "1,073,741,824 texels"),
        (by_hand(b"", 1, (16, 0)), "impossible"),
        (by_hand(zlib.compress(bytes(10**6)), 1), "wrong size"),
        (COLOR, "no cage"),
        (painted(cut_cube(), rainbow, metadata={"PolykilnVersion": np.int32([2])}), "later polykiln"),
        (b"2\n2\n" + b"0 0 0\n" * 4 + b"1 0 0 0\n", "Leica"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_refusals(tmp_path, data, words):
    assert words in refusal(tmp_path / "head.ptx", data)


def test_damage_anywhere_is_refused_or_harmless():
    data = painted(cut_cube(), rainbow, log_size=1, metadata=cage_metadata(cut_cube(), np.eye(4)))
    for at in range(len(data)):
        with pytest.raises(PolykilnError):
            decode_ptex(data[:at] if at < len(data) - 8 else b"")
        try:
            ptex = decode_ptex(data[:at] + bytes([data[at] ^ 0x81]) + data[at + 1 :])
        except PolykilnError:
            continue
        assert len(ptex.texels) == (1 << ptex.log_sizes.sum(axis=1)).sum()


@pytest.mark.parametrize(
    "change",
    [
        {"PtexFaceVertIndices": np.full(30, 10, np.int32)},
        {"PtexFaceVertIndices": np.full(30, np.nan, np.float32)},
        {"PtexFaceVertCounts": np.int32([3, 3])},
        {"PtexVertPositions": "text"},
        {"PolykilnHoles": np.int32([7])},
        {"PolykilnCreases": np.int32([0, 1, 2])},
        {"PolykilnSceneFromCage": np.zeros(3)},
    ],
)
def test_a_damaged_cage_is_refused(tmp_path, change):
    assert refusal(
        tmp_path / "a.ptx", painted(cut_cube(), rainbow, metadata=cage_metadata(cut_cube(), np.eye(4)) | change)
    )


def test_a_file_with_its_cage_is_a_model_that_wears_its_siblings(tmp_path):
    creased = cage(POINTS, FACES, {(0, 1): 2.5}, {3: 10}, rules=Rules("none", is_chaikin=True, holes=np.int32([6])))
    saved(tmp_path / "head_height.ptx", HEIGHT)
    data = painted(creased, rainbow, metadata=cage_metadata(creased, np.diag([2.0, 2, 2, 1])))
    scene = read_scene(saved(tmp_path / "head_color.ptx", data))
    np.testing.assert_equal(vars(scene.meshes[0].creases), vars(creased.creases))
    np.testing.assert_equal(vars(scene.meshes[0].rules), vars(creased.rules))
    assert scene.scene_from_nodes()[0, 0, 0] == 2 and error_of_paint(scene) <= 0.5
    assert len(scene.materials[0].displacements) == 1


def test_files_beside_a_cage_go_by_their_names(tmp_path):
    grey = painted(cut_cube(), flat(51))
    scene = worn(tmp_path, **{"Head-Base_Color": COLOR, "head.disp": HEIGHT, "head_rough": grey, "header": grey})
    [material] = scene.materials
    [layer] = material.displacements
    assert error_of_paint(scene) <= 0.5 and not scene.warnings
    assert (layer.scale, layer.bias) == pytest.approx((0.2, -0.1))
    assert set(material.metallic_roughness_texture.image.faces.texels[:, 1]) == {51} and material.roughness == 1
    assert len(referenced_files(tmp_path / "head.obj")) == 3


@pytest.mark.parametrize(
    ("values", "dtype", "is_displacement"),
    [([9], "u1", False), ([9], "u2", True), ([1], "f2", True), ([1, 0, 1], "f4", False), ([1, -1, 0], "f4", True)],
)
def test_with_no_word_in_its_name_its_texels_tell(tmp_path, values, dtype, is_displacement):
    scene = worn(tmp_path, head=painted(cut_cube(), flat(*values), dtype))
    assert bool(scene.materials[0].displacements) == is_displacement != bool(scene.materials[0].base_color_texture)
    assert ("state no length" in "".join(scene.warnings)) == (dtype == "u2")


def test_float_colour_is_linear_light(tmp_path):
    scene = worn(tmp_path, head=painted(cut_cube(), flat(0.2159, 0, 7), np.float32))
    np.testing.assert_allclose(scene.materials[0].base_color_texture.image.faces.texels[0] / 257, (128, 0, 255), 1e-3)


def test_a_material_names_its_files(tmp_path):
    saved(tmp_path / "a.mtl", "newmtl skin\nmap_Kd maps/paint.ptx\ndisp -mm -1 4 maps/sculpt.ptx\n")
    files = {"maps/paint": COLOR, "maps/sculpt": painted(cut_cube(), flat(9), np.uint16), "head_ao": COLOR}
    scene = worn(tmp_path, text="mtllib a.mtl\nusemtl skin\n" + obj_of(), **files)
    [layer] = scene.materials[0].displacements
    assert error_of_paint(scene) <= 0.5 and (layer.scale, layer.bias) == (4, -1)
    assert not scene.warnings and not scene.materials[0].occlusion_texture


def test_the_materials_of_a_mesh_share_its_textures(tmp_path):
    saved(tmp_path / "a.mtl", "newmtl a\nKd 1 0 0\nnewmtl b\nKd 0 1 0\n")
    text = "mtllib a.mtl\nusemtl a\n" + obj_of().replace("f 8 9 10", "usemtl b\nf 8 9 10")
    one, other = worn(tmp_path, text=text, head_color=COLOR, head_height=HEIGHT).materials
    assert one.base_color_texture.image is other.base_color_texture.image and one.displacements == other.displacements


@pytest.mark.parametrize("orientation", ["rightHanded", "leftHanded"])
def test_a_usd_network_names_its_file(tmp_path, orientation):
    text = f"""#usda 1.0
    def Mesh "head" (prepend apiSchemas = ["MaterialBindingAPI"]) {{
        uniform token orientation = "{orientation}"
        int[] faceVertexCounts = {list(map(len, FACES))}
        int[] faceVertexIndices = {cut_cube().corners.tolist()}
        point3f[] points = {POINTS}
        rel material:binding = </skin>
    }}
    def Material "skin" {{
        token outputs:ri:surface.connect = </skin/surface.outputs:out>
        def Shader "surface" {{
            uniform token info:id = "PxrSurface"
            color3f inputs:diffuseColor.connect = </skin/map.outputs:resultRGB>
            token outputs:out
        }}
        def Shader "map" {{
            uniform token info:id = "PxrPtexture"
            asset inputs:filename = @paint.ptx@
            color3f outputs:resultRGB
        }}
    }}"""
    assert error_of_paint(worn(tmp_path, "head.usda", text, paint=COLOR)) <= 0.5


def with_a_box():
    box = cube()
    return [*POINTS, *box.positions / 2], [*FACES, *box.corners.reshape(-1, 4) + len(POINTS)]


def in_two_objects():
    lines = obj_of(*with_a_box()).splitlines()
    return "\n".join(["o head", *lines[:-6], "o box", *lines[-6:]])


def test_one_file_may_cover_all_meshes(tmp_path):
    scene = worn(tmp_path, text=in_two_objects(), head=painted(cage(*with_a_box()), rainbow))
    assert max(error_of_paint(scene, 0), error_of_paint(scene, 1)) <= 0.5


def test_or_just_the_mesh_that_it_fits(tmp_path):
    scene = worn(tmp_path, text=in_two_objects(), head=COLOR)
    assert error_of_paint(scene) <= 0.5 and scene.meshes[1].material_ids is None


def test_a_file_of_triangles_lies_on_flat_subfaces(tmp_path):
    # The texel that points down is in the middle, where it fills three quarters of each subface's last.
    borders = np.full((1, 4), -1, np.int32)
    ptex = Ptex(np.int32([[1, 1]]), np.uint8([[10], [20], [30], [90]]), borders, 0 * borders, np.zeros(1, bool))
    scene = worn(tmp_path, text=obj_of(np.eye(3), [(0, 1, 2)]), head=encode_ptex(replace(ptex, is_triangles=True)))
    texels = scene.materials[0].base_color_texture.image.faces.texels[:, 0].reshape(3, 4)
    assert texels[:, [0, 3]].tolist() == [[10, 70], [20, 72], [30, 75]] and scene.meshes[0].rules.scheme == "bilinear"


def test_a_cage_that_does_not_fit_is_explained(tmp_path):
    saved(tmp_path / "head.ptx", COLOR)
    assert "has 21 faces, but" in refusal(tmp_path / "head.obj", obj_of(faces=FACES[:-1]))
    assert "scrambled" in read_scene(saved(tmp_path / "head.obj", obj_of(faces=FACES[::-1]))).warnings[0]
    assert "another mesh" in read_scene(saved(tmp_path / "head.obj", obj_of(faces=FACES[-1:]))).warnings[0]
    saved(tmp_path / "head_albedo.ptx", COLOR)
    assert "seem to be its color" in refusal(tmp_path / "head.obj", obj_of())
    saved(tmp_path / "head_albedo.ptx", COLOR[:200])
    assert "'head_albedo.ptx' cannot be used" in refusal(tmp_path / "head.obj")


def test_tangent_space_is_not_taken_for_object_space(tmp_path):
    scene = worn(tmp_path, head_normal=painted(cut_cube(), flat(128, 128, 255)))
    assert not scene.materials[0].normal_texture and "object space" in scene.warnings[0]
    saved(tmp_path / "head_vdisp.ptx", painted(cut_cube(), flat(0, 0, 1), np.float32, turns_vectors=True))
    assert "tangent space" in refusal(tmp_path / "head.obj")
