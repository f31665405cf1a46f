import numpy as np
import pytest
from model_files import SQUARE, at_corners, image_file, ply, read, refusal, saved, world_triangles

from polykiln.formats import text
from polykiln.formats.ply import records

ENCODINGS = ["ascii", "binary_little_endian", "binary_big_endian"]
HEADER = "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
POINTS = "end_header\n0 0 0\n1 0 0\n1 1 0\n0 1 0\n"
FACES = "element face 2\nproperty list uchar int vertex_indices\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.ply"


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("faces", [[(0, 1, 2), (0, 2, 3)], [(0, 1, 2, 3)], [(0, 1, 2), (3, 2, 1, 0), (1, 2, 3)] * 3])
def test_polygons_in_every_encoding(path, monkeypatch, encoding, faces):
    monkeypatch.setattr(text, "CHUNK_BYTES", 20)
    monkeypatch.setattr(records, "RECORDS_PER_TASK", 2)
    (mesh,) = read(path, ply(encoding, faces=faces)).meshes
    assert mesh.positions.tolist() == SQUARE.tolist()
    assert mesh.corners.tolist() == [corner for face in faces for corner in face] and mesh.face_count == len(faces)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(("kind", "white"), [("uchar", 255), ("ushort", 65535), ("float", 1), ("float", 255)])
def test_colours_are_srgb_on_their_own_scale(path, encoding, kind, white):
    column = [0, white // 5 if white > 1 else 0.2, white, white]
    (mesh,) = read(path, ply(encoding, more=[(kind, name, column) for name in ("red", "green", "blue")])).meshes
    np.testing.assert_allclose(mesh.colors.values.T, [[0, 0.0331048, 1, 1]] * 3, atol=1e-6)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_normals_and_uvs_among_other_properties(path, encoding):
    values = {"quality": 9, "nx": 0, "ny": 1, "nz": 0, "s": 0.5, "t": 0.25}
    (mesh,) = read(path, ply(encoding, more=[("float", name, [value] * 4) for name, value in values.items()])).meshes
    assert (mesh.normals.values[0].tolist(), mesh.uv_sets[0].values[0].tolist()) == ([0, 1, 0], [0.5, 0.75])


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_survey_keeps_its_millimetres(path, encoding):
    far = SQUARE + np.array([500_000.001, 0, 4e6])
    scene = read(path, ply(encoding, far, kind="double"))
    np.testing.assert_allclose(world_triangles(scene)[0], far[:3], rtol=0, atol=1e-6)


def test_textures_and_uvs_per_face(path):
    saved(path.with_name("b c.png"), image_file([[9]]))
    header = HEADER + "comment TextureFile a.png\ncomment TextureFile b c.png\n" + FACES
    header += "property list uchar float texcoord\nproperty int texnumber\n"
    scene = read(path, header + POINTS + "3 0 1 2 6 0 0 1 0 1 1 1\n3 0 2 3 0 0\n")
    (mesh,) = scene.meshes
    assert at_corners(mesh, mesh.uv_sets[0])[:3].tolist() == [[0, 1], [1, 1], [1, 0]]
    assert mesh.material_ids.tolist() == [1, 0] and scene.materials[1].base_color_texture.image.name == "b c.png"
    assert "'a.png' was not found" in scene.warnings[0]


def test_colours_per_face(path):
    header = HEADER + FACES + "property uchar red\nproperty uchar green\nproperty uchar blue\n"
    (mesh,) = read(path, header + POINTS + "3 0 1 2 255 0 0\n3 0 2 3 0 0 255\n").meshes
    np.testing.assert_allclose(at_corners(mesh, mesh.colors), [[1, 0, 0]] * 3 + [[0, 0, 1]] * 3, atol=1e-6)


def test_strips(path):
    header = HEADER + "element tristrips 1\nproperty list int int vertex_indices\n"
    (mesh,) = read(path, header + POINTS + "8 0 1 3 2 -1 2 1 0\n").meshes
    assert mesh.corners.tolist() == [0, 1, 3, 1, 2, 3, 2, 1, 0]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_faults_are_named(path, encoding):
    whole = ply(encoding)
    assert "promises 2 faces but the file ends after 1" in refusal(path, whole[:-3])
    assert "vertex 4 of 4" in refusal(path, ply(encoding, faces=[(0, 1, 4)]))
    assert "vertex -1 of 4" in refusal(path, ply(encoding, faces=[(0, 1, -1)]))
    assert "4 points but no faces" in refusal(path, ply(encoding, faces=[]))
    assert "2,000,000,000 vertices, and the limit" in refusal(path, whole.replace(b"vertex 4", b"vertex 2000000000"))
    assert "promises 700,000,000 vertices" in refusal(path, whole.replace(b"vertex 4", b"vertex 700000000"))
    assert "promises 200,000,000 faces" in refusal(path, whole.replace(b"face 2", b"face 200000000"))
    assert "'property flaot x'" in refusal(path, whole.replace(b"float x", b"flaot x"))
    assert "no x, y and z" in refusal(path, whole.replace(b"float x", b"float w"))
    assert "inside its header" in refusal(path, whole[:60])
