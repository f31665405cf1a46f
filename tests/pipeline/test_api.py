import subprocess
import sys

import numpy as np
import pytest
from built_assets import blob, build, save

import polykiln
from polykiln.pipeline.output import check_output, publish

CORNERS = [[0, 0, 0], [2, 0, 0], [2, 1, 0], [0, 1, 0]]


def test_the_public_surface():
    assert polykiln.__all__ == ["PolykilnError", "bake", "build", "open_ocean", "open_terrain"]


def test_lists_of_quads_with_a_name_and_uvs(tmp_path):
    source = {"name": "wall", "positions": CORNERS, "faces": [[0, 1, 2, 3]], "uvs": np.array(CORNERS)[:, :2]}
    asset = build(source, tmp_path)
    assert asset.report["output"] == str(tmp_path / "wall.glb")
    assert asset.welded().area == pytest.approx(2)
    assert asset.corners("TEXCOORD_0") == pytest.approx(asset.corners()[..., :2], abs=1e-6)


def test_the_callers_arrays_are_left_alone(tmp_path):
    positions, faces = np.float32(blob(2)[0]), np.int32(blob(2)[1][:, ::-1])
    before = positions.copy(), faces.copy()
    build((positions, faces), tmp_path, rotate=(10, 0, 0))
    assert np.array_equal(positions, before[0])
    assert np.array_equal(faces, before[1])


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ((CORNERS, [[0, 1, 4]]), {}, "integers from 0 to 3"),
        ((CORNERS, []), {}, "faces must be rows of 3 or 4 numbers"),
        ((CORNERS, [[0, 0, 0]]), {}, "no face has"),
        ({"positions": CORNERS, "faces": [[0, 1, 2]], "colours": CORNERS}, {}, "Did you mean colors"),
        ({"positions": CORNERS, "faces": [[0, 1, 2]], "uvs": [[0, 0]]}, {}, "uvs has 1 rows"),
        (7, {}, "the source must be a path"),
        ("a\0.ply", {}, "source must be a path"),
        ("a.ply", {"triangles": np.array(50)}, "triangles must be a whole number"),
        ("a.ply", {"texturesize": 64}, "Did you mean texture_size"),
    ],
)
def test_bad_arguments(tmp_path, source, options, message):
    with pytest.raises(polykiln.PolykilnError, match=message):
        polykiln.build(source, tmp_path / "out", no_cache=True, **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("output", [5, "", "a\0b"])
def test_an_output_that_is_no_path(output):
    with pytest.raises(polykiln.PolykilnError, match="output must be a path"):
        polykiln.build((CORNERS, [[0, 1, 2]]), output)


def test_another_programs_glb_beside_the_source_is_never_replaced(tmp_path):
    source = save(tmp_path / "ball.ply", *blob(2))
    assert build(source, tmp_path).data == build(source, tmp_path).data
    theirs = save(tmp_path / "ball.glb", *blob(1)).read_bytes()
    with pytest.raises(polykiln.PolykilnError, match=r"ball\.glb: polykiln did not write this file"):
        build(source, tmp_path)
    assert (tmp_path / "ball.glb").read_bytes() == theirs


def test_a_folder_that_cannot_be_written_is_tried_once(tmp_path, monkeypatch):
    tries = []

    def refuse(path, *_, **__):
        tries.append(path)
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patched:
        patched.setattr("os.open", refuse)
        with pytest.raises(polykiln.PolykilnError, match="cannot write there: Permission denied"):
            check_output(tmp_path, ["a.glb"], [])
    assert len(tries) == 1


def test_an_interrupted_copy_whose_tail_is_zeros_gets_a_warning(tmp_path):
    source = save(tmp_path / "ball.stl", *blob(2))
    source.write_bytes(source.read_bytes()[: -50 * 120] + bytes(50 * 120))
    (warning,) = build(source, tmp_path / "out").report["warnings"]
    assert warning.startswith("Dropped 120 of 320 faces")


def test_a_failed_write_leaves_no_file_and_no_folder(tmp_path):
    with pytest.raises(polykiln.PolykilnError, match="cannot write there"):
        publish(tmp_path / "new/out", {"a.glb": b"1", "x" * 300: b"2"}, [])
    assert list(tmp_path.iterdir()) == []


def test_a_build_loads_nothing_heavy_that_it_does_not_need(tmp_path):
    program = (
        "import sys, polykiln\n"
        "assert 'numpy' not in sys.modules\n"
        f"source = {[array.tolist() for array in blob(1)]}\n"
        "polykiln.build(source, 'out', triangles=40, maps='normal', texture_size=32, no_cache=True)\n"
        "print(*sys.modules)"
    )
    build(blob(1), tmp_path, triangles=40, texture_size=32)  # which compiles any kernel that is missing
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).split()
    assert "polykiln.compiler.bake" in loaded
    assert not {"numba", "wgpu", "OpenImageIO", "rich", "scipy", "embreex", "DracoPy"} & set(loaded)
    assert [name for name in loaded if "subdiv" in name.split(".") or ".geometry.subdivision" in name] == []
