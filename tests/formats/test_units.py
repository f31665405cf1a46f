import numpy as np
import pytest
import trimesh
from built_assets import build
from model_files import TRIANGLE, Gltf, read, saved, world_triangles
from numpy.testing import assert_allclose

from polykiln.cli.arguments import parse_arguments
from polykiln.cli.commands import COMMANDS
from polykiln.formats.reading import read_scene
from polykiln.formats.units import as_told

FAR = "v 500000.01 0 7\nv 500001.01 0 7\nv 500000.01 2 7\nvn 0 0 1\nf 1//1 2//1 3//1\n"


def test_convert_turns_and_scales_vertices_normals_and_a_far_origin(tmp_path):
    paths = [str(saved(tmp_path / "a.obj", FAR)), str(tmp_path / "b.obj")]
    assert COMMANDS["convert"](parse_arguments(["convert", *paths, "--up", "z", "--unit", "cm"])) == 0
    scene = read_scene(tmp_path / "b.obj")
    expected = [[[5000.0001, 0.07, 0], [5000.0101, 0.07, 0], [5000.0001, 0.07, -0.02]]]
    assert_allclose(world_triangles(scene), expected, atol=1e-7, rtol=0)
    assert scene.meshes[0].normals.values.tolist() == [[0, 1, 0]]


def test_each_choice_has_its_own_place_in_the_cache(tmp_path):
    trimesh.creation.box(bounds=[[0, 0, 0], [1, 2, 3]]).export(tmp_path / "a.stl")
    for told, bounds in [
        ({}, [[0, 0, 0], [1, 2, 3]]),
        ({"up": "x"}, [[-2, 0, 0], [0, 1, 3]]),
        ({"unit": "in"}, [[0, 0, 0], [0.0254, 0.0508, 0.0762]]),
    ]:
        asset = build(tmp_path / "a.stl", tmp_path / "out", maps="none", no_cache=False, cache_dir=tmp_path, **told)
        assert asset.bounds() == pytest.approx(np.array(bounds), abs=1e-5)


def test_a_file_that_states_its_own_is_left_alone_with_a_warning(tmp_path):
    scene = as_told(read(tmp_path / "a.glb", Gltf().glb()), up="z", unit="mm")
    assert world_triangles(scene).tolist() == [TRIANGLE.tolist()] and "ignored" in scene.warnings[0]
