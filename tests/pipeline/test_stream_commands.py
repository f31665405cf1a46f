import json
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from coarse import coarse
from stream_files import STEP, numbered_tile, painted_material, square_pages, write_square

from polykiln.cli.main import run
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image, Texture, TiledTexels
from polykiln.formats.reading import read_scene
from polykiln.formats.stream import encode_page
from polykiln.formats.stream.layout import HEADER_BYTES
from polykiln.formats.stream.tiles import encode_tile
from polykiln.pipeline.library.discovery import sources_among


@pytest.fixture
def path(tmp_path):
    return write_square(tmp_path / "square.pkstream")


def result_of(capsys, code, *words):
    assert run([*map(str, words), "--json"]) == code
    return json.loads(capsys.readouterr().out)


def spoil(path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 1
    path.write_bytes(data)


def test_a_stream_is_read_as_its_finest_cut(path):
    scene = read_scene(path)
    (mesh,), pixels = scene.meshes, scene.materials[0].base_color_texture.image.pixels
    assert (mesh.triangle_count, len(mesh.positions), scene.origin[0], scene.states_units) == (4, 5, 5e5, True)
    assert np.array_equal(mesh.uv_sets[0].values, mesh.positions[:, :2])
    assert pixels.shape == (256, 256, 3)
    assert pixels[::128, ::128].tolist() == [[[0, 0, 0], [0, 100, 0]], [[0, 0, 100], [0, 100, 100]]]


def test_normals_in_the_models_axes_are_left_out(path):
    normals = Texture(Image("normal", tiles=TiledTexels(128, numbered_tile, holds_object_normals=True)))
    scene = read_scene(write_square(path, materials=[replace(painted_material(), normal_texture=normals)]))
    assert scene.materials[0].normal_texture is None and "normal map" in scene.warnings[0]


@coarse("comparison")
def test_convert_compare_and_build_take_a_stream(path, capsys):
    result_of(capsys, 0, "convert", path, glb := path.with_suffix(".glb"))
    assert trimesh.load(glb).to_mesh().bounds.tolist() == [[5e5, 0, 0.125], [5e5 + 1, 1, 0.375]]
    compared = result_of(capsys, 0, "compare", path, glb)
    assert compared["triangles"] == [4, 4] and max(compared["surface_distance"].values()) < 1e-6
    result_of(capsys, 0, "build", path, "-o", path.parent / "out", "--lods", "1", "--no-cache")
    assert read_scene(path.parent / "out/square.glb").materials[0].base_color_texture


def test_the_doctor_names_damage_and_examines_the_rest(path, capsys):
    spoil(path, HEADER_BYTES + 10)
    spoil(path, path.read_bytes().index(encode_tile(numbered_tile(0, 1, 0))))
    report = result_of(capsys, 1, "doctor", path)
    pages, tiles = report["findings"]
    assert (pages["code"], pages["fault"]) == ("stream-pages-damaged", "Of its 2 pages, these are damaged: 1.")
    assert (tiles["code"], tiles["where"]["image"]) == ("stream-tiles-damaged", "paint")
    assert "(1, 0) of mip 0." in tiles["fault"] and report["triangles"] == [2]


def test_without_its_root_the_doctor_gives_an_error(path, capsys):
    spoil(path, path.read_bytes().index(encode_page(square_pages()[0], STEP)))
    assert run(["doctor", str(path)]) == 2
    assert "damaged: 0" in capsys.readouterr().err


def test_a_bad_stream_is_named_once_with_its_cause(path):
    data = path.read_bytes()
    spoil(path, HEADER_BYTES + 10)
    for name, content, cause in (
        ("a.pkstream", path.read_bytes(), "page 1 is damaged"),
        ("b.pkstream", data[:5], "it is cut short"),
        ("c.glb", data, "it seems to be a stream"),
        ("d.pkstream", b"ply\n", "it seems to be a PLY file"),
    ):
        path.with_name(name).write_bytes(content)
        with pytest.raises(PolykilnError) as caught:
            read_scene(path.with_name(name))
        assert str(caught.value).startswith(f"{path.with_name(name)}: {cause}")


def test_a_batch_takes_no_stream_for_a_source(path):
    assert sources_among(path.parent, [path.name, "rock.ply"]) == [path.with_name("rock.ply")]
