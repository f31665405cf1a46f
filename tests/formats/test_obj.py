import numpy as np
import pytest
from model_files import SQUARE, at_corners, image_file, read, refusal, saved, world_triangles

from polykiln.formats import text
from polykiln.formats.images import decode_image
from polykiln.formats.reading import referenced_files

POINTS = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"
MAPPED = "mtllib a.mtl\n" + POINTS + "vt 0 0\nvt 1 0\nvt 1 1\nusemtl paint\nf 1/1 2/2 3/3\n"
RED = image_file([[[255, 0, 0]]])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.obj"


def material_of(path, definition, **images):
    for name, pixels in images.items():
        saved(path.with_name(f"{name}.png"), image_file(pixels))
    saved(path.with_name("a.mtl"), "newmtl paint\n" + definition)
    scene = read(path, MAPPED)
    return scene.materials[0], scene.warnings


def test_polygons_keep_their_corners_and_order(path):
    (mesh,) = read(path, POINTS + "f 1 2 3 4\nf 3 2 1").meshes
    assert mesh.positions.tolist() == SQUARE.tolist()
    assert (mesh.corners.tolist(), mesh.face_starts.tolist()) == ([0, 1, 2, 3, 2, 1, 0], [0, 4, 7])


@pytest.mark.parametrize(
    "word", ["1e-3", "+.5", "-2.", "1.25E+2", "0.000000000000000000000123", "123456789012345678901"]
)
def test_numbers_read_as_python_reads_them(path, word):
    (mesh,) = read(path, f"v {word} 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n").meshes
    assert mesh.positions[0, 0] == np.float32(float(word))


@pytest.mark.parametrize("word", ["nan", "-NaN", "inf", "1.#QNAN", "-1.#IND00"])
def test_a_vertex_that_is_not_a_number_is_left_for_cleaning(path, word):
    (mesh,) = read(path, POINTS + f"v {word} 0 0\nf 1 2 5\n").meshes
    assert np.isnan(mesh.positions[4, 0])


def test_corners_may_give_any_of_uv_and_normal(path):
    (mesh,) = read(path, POINTS + "vt .25 .75 0\nvt .5\nvn 0 0 1\nf 1/1 2/2 3/1\nf 1//1 3/2/1 4/\n").meshes
    assert at_corners(mesh, mesh.uv_sets[0]).tolist() == [[0.25] * 2, [0.5, 1], [0.25] * 2, [0, 0], [0.5, 1], [0, 0]]
    assert at_corners(mesh, mesh.normals)[:, 2].tolist() == [0, 0, 0, 1, 1, 0]


def test_indices_into_a_table_that_the_file_lacks_are_ignored(path):
    (mesh,) = read(path, POINTS + "f 1/1/1 2/2/2 3/3/3\n").meshes
    assert mesh.normals is None and not mesh.uv_sets


@pytest.mark.parametrize("chunk_bytes", [16, 37, 1 << 20])
def test_negative_indices_and_states_reach_across_chunks(path, monkeypatch, chunk_bytes):
    monkeypatch.setattr(text, "CHUNK_BYTES", chunk_bytes)
    block = "usemtl m{1}\nv {0} 0 0\nv {0} 1 0\nvn {0} 0 1\nv {0} 0 1\nf -3//-1 \\\r\n -2//-1 -1//-1\n"
    (mesh,) = read(path, "".join(block.format(x, x % 2) for x in range(20))).meshes
    assert mesh.corners.tolist() == list(range(60))
    assert at_corners(mesh, mesh.normals)[:, 0].tolist() == np.repeat(range(20), 3).tolist()
    assert mesh.material_ids.tolist() == [0, 1] * 10


@pytest.mark.parametrize(("grey", "white"), [("0.5", "1"), ("127.5", "255")])
def test_vertex_colours_are_srgb_on_either_scale(path, grey, white):
    (mesh,) = read(path, f"v 0 0 0 {grey} 0 {white}\nv 1 0 0 0 {white} 0\nv 0 1 0 2.0\nf 1 2 3\n").meshes
    np.testing.assert_allclose(mesh.colors.values, [[0.21404, 0, 1], [0, 1, 0], [1, 1, 1]], atol=1e-5)


def test_polypaint_skips_the_mask(path):
    (mesh,) = read(path, POINTS + "#MRGB 00ff0000ff00ff00\n#MRGB 800000ffff000000\n# End\nf 1 2 3 4\n").meshes
    np.testing.assert_allclose(mesh.colors.values, [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]], atol=1e-6)


def test_polypaint_of_another_length_is_named(path):
    scene = read(path, POINTS + "#MRGB ffff0000\nf 1 2 3\n")
    assert scene.meshes[0].colors is None and "1 colours for 4 vertices" in scene.warnings[0]


def test_objects_are_nodes_with_only_their_own_vertices(path):
    scene = read(path, POINTS + "o left wing\nf 1 2 3\no tail\nf 2 3 4\no left wing\nf 3 2 1\no unused\n")
    assert [node.name for node in scene.nodes] == ["left wing", "tail"]
    assert [(len(mesh.positions), mesh.face_count) for mesh in scene.meshes] == [(3, 2), (3, 1)]
    assert world_triangles(scene)[2].tolist() == SQUARE[1:].tolist()


def test_groups_that_touch_stay_one_surface(path):
    apart = "v 5 0 0\nv 6 0 0\nv 5 1 0\ng bolt\nf -3 -2 -1\n"
    scene = read(path, POINTS + "g top\nf 1 2 3\nv -0 0 0\nv 1 1 0\ng side\nf 5 6 4\n" + apart)
    assert [node.name for node in scene.nodes] == ["top", "bolt"]
    assert scene.meshes[0].group_ids.tolist() == [0, 1] and scene.meshes[1].group_ids is None


def test_smoothing_groups_give_normals(path):
    ridge = "v 0 0 0\nv 0 1 0\nv -1 0 -1\nv 1 0 -1\nv 0 -1 -1\ns 1\nf 1 2 3\nf 2 1 4\n"
    (mesh,) = read(path, ridge + "s off\nf 1 3 5\n").meshes
    normals = at_corners(mesh, mesh.normals)
    np.testing.assert_allclose(normals[[0, 1, 3, 4]], [[0, 0, 1]] * 4, atol=1e-6)
    np.testing.assert_allclose(normals[6:], np.array([[-1, -1, 1]] * 3) / 3**0.5, atol=1e-6)


@pytest.mark.parametrize("state", ["s off", "s 1"])
def test_one_smoothing_state_leaves_shading_to_the_crease_angle(path, state):
    assert read(path, POINTS + f"{state}\nf 1 2 3\nf 1 3 4\n").meshes[0].normals is None


def test_a_survey_keeps_its_millimetres(path):
    scene = read(path, "v 500000.001 0 4e6\nv 500001.002 0 4e6\nv 500000.003 1 4e6\nf 1 2 3\n")
    np.testing.assert_allclose(world_triangles(scene)[0, :, 0] - 500_000, [0.001, 1.002, 0.003], atol=1e-6)


def test_what_is_left_out_is_named(path):
    scene = read(path, POINTS + "l 1 2\nusemtl a\nf 1 2\ncurv 0 1 1 2\nwibble 3\nusemtl b\nf 1 2 3 # last\n")
    assert scene.materials[scene.meshes[0].material_ids.item()].name == "b"
    for words, warning in zip(["lines", "Free-form", "'wibble'", "fewer than three"], scene.warnings, strict=True):
        assert words in warning


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("f 1 2 5\n", "vertex 5 of 4"),
        ("f 0 1 2\n", "vertex 0 of 4"),
        ("f -1 -2 -5\n", "vertex -5 of 4"),
        ("f 1 2 99999999999999999999\n", "out of range"),
        ("vt 0 0\nf 1/1 2/1 3/2\n", "UV 2 of 1"),
        ("vn 0 0 1\nf 1//1 2//1 3//-2\n", "normal -2 of 1"),
        ("f 1 2 3\nf 1 2", "ends in the middle of line 6"),
        ("vt 0 0\nf 1/1 2/1 3", "ends in the middle of line 6"),
        ("v 1 2\nf 1 2 3\n", "line 5 cannot be read: 'v 1 2'"),
        ("f 1 2 3.5\n", "line 5 cannot be read"),
        ("v 0,5 1,5 0\nf 1 2 3\n", "commas"),
        ("#MRGB ffgg0000\nf 1 2 3\n", "hexadecimal"),
        ("p 1 2 3\n", "4 points but no faces"),
        ("cstype bspline\nsurf 0 1 0 1 1 2 3 4\n", "NURBS"),
    ],
)
def test_faults_are_named(path, ending, cause):
    assert cause in refusal(path, POINTS + ending)


def test_pbr_keys(path):
    material, warnings = material_of(path, "Kd .1 .2 .3\nd 0.5\nNs 900\nPr 0.25\nPm 0.75 # steel\nKe 2\n")
    assert (material.base_color, material.alpha_mode) == ((0.1, 0.2, 0.3, 0.5), "blend")
    assert (material.roughness, material.metallic, material.emissive) == (0.25, 0.75, (2, 2, 2))
    assert material.double_sided is None and not warnings


def test_old_keys(path):
    material, _ = material_of(path, "Ns 250\nTr 0.25\n")
    assert (material.roughness, material.metallic, material.base_color[3]) == (0.5, 0, 0.75)
    assert material_of(path, "Tr 1.0\n")[0].alpha_mode == "opaque"


def test_an_unreadable_number_is_named(path):
    material, warnings = material_of(path, "Kd 0,5 0,5 0,5\n")
    assert material.base_color == (1, 1, 1, 1) and "kd 0,5" in warnings[0]


@pytest.mark.parametrize("line", ["-s 2 4 1 -o .25 0.5 -clamp on 1 a.png", "1 a.png -clamp on -o .25 .5 0 -s 2 4"])
def test_texture_options(path, line):
    material, _ = material_of(path, f"Kd 0 0 0\nmap_Kd {line}\n", **{"1 a": [[9]]})
    texture = material.base_color_texture
    # v = 1 in the file is 0 here, and lands on 4.5 in the file's terms.
    assert (texture.scale, texture.offset, texture.wrap) == ((2, 4), (0.25, 1 - 4.5), ("clamp", "clamp"))
    assert material.base_color == (1, 1, 1, 1)


def test_roughness_and_metal_maps_are_packed(path):
    material, _ = material_of(path, "Pr 0.5\nmap_Pr r.png\nmap_Pm m.png\n", r=[[10, 20, 30, 40]], m=[[1, 2]])
    pixels = decode_image(material.metallic_roughness_texture.image)
    assert pixels[0, :, 1:].tolist() == [[10, 1], [20, 1], [30, 2], [40, 2]]
    assert (material.roughness, material.metallic) == (1, 1)


@pytest.mark.parametrize(("opacity", "mode"), [([0, 255], "mask"), ([100, 150], "blend")])
def test_an_opacity_map_becomes_alpha(path, opacity, mode):
    material, _ = material_of(path, "map_Kd c.png\nmap_d a.png\n", c=[[[1, 2, 3]]], a=[opacity])
    assert decode_image(material.base_color_texture.image).tolist() == [[[1, 2, 3, each] for each in opacity]]
    assert material.alpha_mode == mode


def test_a_bump_map_is_kept_only_if_it_holds_normals(path):
    material, _ = material_of(path, "map_Bump -bm 0.5 n.png\n", n=[[[128, 128, 255]]])
    assert (material.normal_texture.image.name, material.normal_scale) == ("n.png", 0.5)
    material, warnings = material_of(path, "bump h.png\n", h=[[[200, 200, 200]]])
    assert material.normal_texture is None and "heights" in warnings[0]


@pytest.mark.parametrize(
    ("named", "stored"),
    [
        (r"C:\Users\me\Desktop\skin.png", "skin.png"),
        (r"..\maps\Skin.PNG", "maps/skin.png"),
        ("/home/me/scan/skin.png", "Textures/skin.png"),
        ('"my skin.png"', "my skin.png"),
        ("häut #2.png", "häut #2.png"),
    ],
)
def test_textures_are_found_as_users_leave_them(path, named, stored):
    saved(path.parent / stored, RED)
    material, warnings = material_of(path, f"map_Kd {named}\n")
    assert material.base_color_texture.image.encoded == RED and not warnings
    assert referenced_files(path) == [path.with_name("a.mtl"), path.parent / stored]


def test_missing_files_are_named_and_watched(path):
    assert "'a.mtl' was not found" in read(path, MAPPED).warnings[0]
    material, warnings = material_of(path, "Kd 1 0 0\nmap_Kd gone.png\n")
    assert material.base_color == (1, 0, 0, 1) and "'gone.png' was not found" in warnings[0]
    assert path.with_name("gone.png") in referenced_files(path)


def test_a_library_that_was_renamed_with_its_model(path):
    saved(path.with_suffix(".mtl"), "newmtl paint\nKd 0 1 0\n")
    assert read(path, MAPPED).materials[0].base_color == (0, 1, 0, 1)


def test_several_libraries_on_a_line(path):
    saved(path.with_name("a b.mtl"), "newmtl one\nPm 1\n")
    saved(path.with_name("c.mtl"), "newmtl two\nPm 0.5\n")
    scene = read(path, "mtllib a b.mtl c.mtl\n" + POINTS + "f 1 2 3\nusemtl two\nf 1 2 3\nusemtl one\nf 1 3 4\n")
    assert [material.metallic for material in scene.materials] == [0.5, 1]
    assert scene.meshes[0].material_ids.tolist() == [-1, 0, 1]


def test_a_copy_that_ends_in_zeros_is_refused(path):
    assert "interrupted copy" in refusal(path, POINTS + "f 1 2 3\n" + "\0" * 100)


def test_a_continued_library_line_is_among_the_referenced_files(path):
    library = saved(path.with_name("a.mtl"), "newmtl paint\n")
    assert library in referenced_files(saved(path, MAPPED.replace("mtllib ", "mtllib \\\r\n")))
