"""What holds for every format."""

import json

import numpy as np
import pytest
import trimesh
from model_files import TRIANGLE, Gltf, binary_stl, image_file, ply, read, refusal, saved, text_stl, world_triangles

from polykiln.formats.reading import READABLE_SUFFIXES, read_scene, referenced_files

TEXTS = {
    ".obj": "mtllib a.mtl\no part\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl red paint\nf 1/1 2/1 3/1\n",
    ".ply": ply("ascii", TRIANGLE, [(0, 1, 2)]).decode(),
    ".stl": text_stl([TRIANGLE]),
    ".gltf": Gltf().text(),
}
SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bare returns": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "indented": lambda text: text.replace("\n", " \t\n  "),
    "no last line feed": str.rstrip,
}


@pytest.mark.parametrize("suffix", TEXTS)
@pytest.mark.parametrize("habit", SAVED_AS)
def test_text_reads_the_same_however_it_was_saved(tmp_path, suffix, habit):
    saved(tmp_path / "a b.png", image_file([[9]]))
    saved(tmp_path / "a.mtl", SAVED_AS[habit]("newmtl red paint\nPr 0.25\nmap_Kd a b.png\n"))
    path = tmp_path / f"MODEL{suffix.upper()}"
    scene = read(path, SAVED_AS[habit](TEXTS[suffix]))
    assert world_triangles(scene).tolist() == [TRIANGLE.tolist()] and not scene.warnings
    if suffix == ".obj":
        (material,) = scene.materials
        assert (scene.nodes[0].name, material.name, material.roughness) == ("part", "red paint", 0.25)
        assert referenced_files(path) == [tmp_path / "a.mtl", tmp_path / "a b.png"]


@pytest.mark.parametrize("suffix", READABLE_SUFFIXES)
def test_files_that_are_no_model(tmp_path, suffix):
    path = tmp_path / f"model{suffix}"
    assert "no such file" in refusal(path)
    assert "empty" in refusal(path, b"")
    assert "PNG image" in refusal(path, image_file([[0]]))
    assert "Download the model again" in refusal(path, "<!DOCTYPE html><html>Not found")
    assert "git lfs pull" in refusal(path, "version https://git-lfs.github.com/spec/v1\n")
    assert "UTF-8" in refusal(path, TEXTS[".obj"].encode("utf-16"))
    assert referenced_files(path) == []
    path.unlink()
    path.mkdir()
    assert "folder" in refusal(path)


@pytest.mark.parametrize("suffix", READABLE_SUFFIXES)
def test_a_mislabelled_file_is_told_its_real_suffix(tmp_path, suffix):
    for real, content in [*TEXTS.items(), (".glb", Gltf().glb()), (".stl", binary_stl([TRIANGLE]))]:
        if real[:3] != suffix[:3]:
            assert f"end in {real}." in refusal(tmp_path / f"model{suffix}", content)


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".stl", ".glb"])
def test_reads_what_trimesh_writes(tmp_path, suffix):
    mesh = trimesh.creation.torus(2, 0.5, 12, 7)
    mesh.export(tmp_path / f"torus{suffix}")
    np.testing.assert_allclose(world_triangles(read_scene(tmp_path / f"torus{suffix}")), mesh.triangles, atol=1e-6)


def test_real_files_have_the_expected_triangles_and_bounds(corpus):
    expected = json.loads((corpus / "formats/expected.json").read_text())["files"]
    assert expected
    for name in expected:
        triangles, bounds = world_triangles(read_scene(corpus / "formats" / name)), np.array(expected[name]["bbox"])
        triangles /= expected[name].get("unit_meters", 1)
        if expected[name].get("up", "Y").endswith("Z"):
            triangles = triangles[:, :, [0, 2, 1]] * [1, -1, 1]
        assert len(triangles) == expected[name]["triangles"], name
        error = np.abs([triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))] - bounds).max()
        assert error < 1e-4 * np.linalg.norm(bounds[1] - bounds[0]), name


def test_a_height_map_is_sent_to_the_terrain_command(tmp_path):
    assert "polykiln terrain" in refusal(tmp_path / "valley.tif", b"II*\0" + bytes(64))
    assert "polykiln terrain" in refusal(tmp_path / "valley.png", image_file([[0]]))
    assert "polykiln terrain" not in refusal(tmp_path / "model.dae", b"II*\0" + bytes(64))
