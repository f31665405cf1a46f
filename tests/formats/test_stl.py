import numpy as np
import pytest
from model_files import TRIANGLE, binary_stl, read, refusal, text_stl, world_triangles

from polykiln.formats import text

TRIANGLES = np.array([TRIANGLE, TRIANGLE + 2.5])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.stl"


@pytest.mark.parametrize(
    "content",
    [
        binary_stl(TRIANGLES),
        binary_stl(TRIANGLES, b"solid but binary"),
        binary_stl(TRIANGLES, count=0),
        binary_stl(TRIANGLES) + b"\r\n",
        text_stl(TRIANGLES, "vertex 1 2 3"),
        text_stl(TRIANGLES).upper(),
    ],
    ids=["binary", "solid header", "no count", "trailing bytes", "text", "capitals"],
)
def test_every_dialect_gives_the_same_triangles(path, content):
    assert world_triangles(read(path, content)).tolist() == TRIANGLES.tolist()


def test_solids_are_groups_of_one_mesh(path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 50)
    (mesh,) = read(path, text_stl(TRIANGLES) + text_stl(TRIANGLES[:1])).meshes
    assert mesh.group_ids.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (binary_stl(TRIANGLES)[:-1], "promises 2 triangles but the file ends after 1"),
        (binary_stl(TRIANGLES, count=2_000_000_000), "promises 2,000,000,000"),
        (binary_stl([]), "no faces"),
        (text_stl([]), "no faces"),
        (text_stl(TRIANGLES).removesuffix("endsolid part\n"), "no 'endsolid'"),
        (text_stl([TRIANGLE[:2]]), "three vertices"),
        (text_stl(TRIANGLES).replace("2.5", "2,5"), "line 11 has commas"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "binary",
)
def test_faults_are_named(path, content, cause):
    assert cause in refusal(path, content)
