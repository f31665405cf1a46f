import json

import numpy as np
import pytest
from model_files import at_corners, saved, world_triangles
from opensubdiv_oracle import cage, grid
from ptex_files import FACES, POINTS, cut_cube, flat, obj_of, painted, points_at, rainbow, texel_places
from scipy.ndimage import map_coordinates

from polykiln.cli.main import run
from polykiln.formats.images import decode_image, encode_image
from polykiln.formats.ptex.decoding import decode_ptex
from polykiln.formats.reading import read_scene
from polykiln.geometry.subdivision.adaptive import analyse, evaluate

SHEET = cage(*grid(2))
SHEET_OBJ = obj_of(*grid(2)) + "t interpolateboundary 1/0/0 1\n"
QUICK = ["--lods", "1", "--texture-size", "64", "--device", "cpu", "--triangles", "200"]


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def done(words, *more, code=0):
        assert run([*words.split(), *more, "--json"]) == code
        return json.loads(capsys.readouterr().out)

    return done


@pytest.fixture
def sheet(tmp_path):
    """Painted with the rainbow, and lifted to z = x / 4."""
    saved(tmp_path / "sheet_color.ptx", painted(SHEET, rainbow))
    saved(tmp_path / "sheet_height.ptx", painted(SHEET, lambda points: points[:, 0] / 4, np.float32))
    return saved(tmp_path / "sheet.obj", SHEET_OBJ)


def errors_of_sheet(path, slope=1 / 4):
    """Of its heights, and of its colours."""
    scene = read_scene(path)
    mesh = scene.meshes[0]
    texture, points = scene.materials[mesh.material_ids[0]].base_color_texture, mesh.positions[mesh.corners]
    pixels = decode_image(texture.image)
    at = at_corners(mesh, mesh.uv_sets[texture.uv_set]).T[::-1] * len(pixels) - 0.5
    colors = np.transpose([map_coordinates(pixels[..., each] * 1.0, at, order=1, mode="nearest") for each in range(3)])
    return np.abs(points[:, 2] - points[:, 0] * slope).max(), np.abs(colors - rainbow(points * (1, 1, 0))).max()


@pytest.mark.parametrize("flags", ["out.glb", "out.obj --subdivide 2"])
def test_convert_displaces_and_paints_an_atlas(command, sheet, flags):
    assert not [each for each in command(f"convert sheet.obj {flags}")["warnings"] if "ptx" in each]
    # At a border, the last half texel is level.
    height, color = errors_of_sheet(sheet.with_name(flags.split()[0]))
    assert height < 0.004 and color < 2.5


@pytest.mark.parametrize("has_uvs", [False, True])
@pytest.mark.parametrize("form", ["lods", "subdiv"])
def test_build_bakes_it(command, sheet, form, has_uvs):
    if has_uvs:
        lines = [f"vt {y} {x}" for x, y, _ in grid(2)[0]] + SHEET_OBJ.splitlines()
        paired = (
            "f " + " ".join(f"{at}/{at}" for at in each.split()[1:]) if each[0] == "f" else each for each in lines
        )
        saved(sheet, "\n".join(paired))
    command(f"build sheet.obj -o out --as {form} --subdivide 4 --displacement-scale 0.2 --cache-dir cache", *QUICK)
    if form == "subdiv":
        assert read_scene(sheet.parent / "out/sheet.glb").meshes[0].cage.mesh.face_count == 4
        command("convert out/sheet.glb out/sheet.obj --subdivide 3")
    height, color = errors_of_sheet(sheet.parent / ("out/sheet.obj" if form == "subdiv" else "out/sheet.glb"), 1 / 20)
    assert height < 0.002 and color < 6


def test_a_cage_cannot_keep_ptex_unbaked(command, sheet):
    assert (
        "--maps none forbids"
        in command("build sheet.obj -o out --as subdiv --subdivide 1 --maps none", code=2)["error"]
    )


def test_a_changed_file_is_no_cached_build(command, sheet):
    words = "build sheet.obj -o out --subdivide 2 --maps none --cache-dir cache"
    before = command(words, *QUICK)["diagonal"]
    saved(sheet.with_name("sheet_height.ptx"), painted(SHEET, lambda points: points[:, 0], np.float32))
    assert command(words, *QUICK)["diagonal"] > 1.15 * before


def test_the_flags_displace_in_place_of_what_lies_beside(command, sheet):
    saved(sheet.with_name("sculpt.ptx"), painted(SHEET, flat(204)))
    flags = "--displacement-map sculpt.ptx --displacement-scale 10 --displacement-midpoint 0.2"
    assert not command(f"convert sheet.obj out.glb --subdivide 1 {flags}")["warnings"]
    np.testing.assert_allclose(world_triangles(read_scene(sheet.with_name("out.glb")))[..., 2], 6, 1e-5)
    command("convert sheet.obj out.glb --subdivide 1 --displacement-scale 4")
    assert world_triangles(read_scene(sheet.with_name("out.glb")))[..., 2].max() == pytest.approx(1, abs=0.02)
    assert "none.ptx" in command("convert sheet.obj a.glb --subdivide 1 --displacement-map none.ptx", code=2)["error"]


def test_an_image_displaces_in_place_of_ptex(command, tmp_path):
    square = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n"
    saved(tmp_path / "a.obj", square)
    saved(tmp_path / "a_height.ptx", painted(cage(*grid(1)), flat(5), np.float32))
    saved(tmp_path / "a_color.ptx", painted(cage(*grid(1)), flat(5)))
    saved(tmp_path / "white.png", encode_image(np.full((2, 2, 1), 255, np.uint8), ".png"))
    command("convert a.obj out.glb --subdivide 1 --displacement-map white.png --displacement-scale 2")
    scene = read_scene(tmp_path / "out.glb")
    np.testing.assert_allclose(world_triangles(scene)[..., 2], 1, 1e-5)
    assert (decode_image(scene.materials[0].base_color_texture.image)[..., :3] == 5).all()


@pytest.mark.parametrize("name", ["sheet_vdisp.ptx", "other.ptx"])
def test_vectors_turn_and_scale_with_the_cage(command, tmp_path, name):
    saved(tmp_path / "sheet.obj", SHEET_OBJ)
    saved(tmp_path / name, painted(SHEET, flat(1, -2, 3), np.float32))
    command(
        "convert sheet.obj out.glb --subdivide 1 --up z --unit cm" + f" --displacement-map {name}" * (name[0] == "o")
    )
    corner = world_triangles(read_scene(tmp_path / "out.glb")).min(axis=(0, 1))
    np.testing.assert_allclose(corner, (0.01, 0.03, 0.01), atol=1e-5)


def test_a_bake_gives_back_what_made_its_high_poly(command, tmp_path):
    text = obj_of() + "t crease 2/1/0 0 1 1.5\nt hole 1/0/0 6\n"
    saved(tmp_path / "head.obj", text)
    saved(tmp_path / "low/cage.obj", text)
    saved(tmp_path / "head_color.ptx", painted(cut_cube(), rainbow))
    saved(tmp_path / "head_height.ptx", painted(cut_cube(), flat(0.05), np.float32))
    report = command("bake head.obj low/cage.obj -o out --ptex --texture-size 64 --maps color,height,normal,position")
    assert report["ptex"]["faces"] == 21 and 2048 < report["ptex"]["texels"] <= 4096
    assert report["ptex"]["displaced_distance"]["mean"] < 1e-3
    maps = {name: decode_ptex((tmp_path / "out" / file).read_bytes()) for name, file in report["ptex"]["maps"].items()}
    faces, places = texel_places(maps["color"].log_sizes[:-3])
    mesh = cage(POINTS, FACES, {(0, 1): 1.5})
    points, along_u, along_v = evaluate(analyse(mesh), mesh.positions, np.int32(faces), np.float32(places))
    normals = np.cross(along_u, along_v)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    expected = {
        "color": (rainbow(points_at(mesh, faces, places)), 4),
        "height": (0.05, 0.002),
        "normal": (127.5 + 127.5 * normals, 3),
        "position": (points + 0.05 * normals, 0.015),  # rays keep a tenth of a texel from the edges of triangles
    }
    for name, (values, tolerance) in expected.items():
        assert np.percentile(np.abs(maps[name].texels[: len(faces)] - values), 99) < tolerance, name
    # With no cage beside them, they are a model.
    command("convert out/cage_color.ptx again.glb --subdivide 2")
    command("convert head.obj first.glb --subdivide 2")
    one, other = (world_triangles(read_scene(tmp_path / name)) for name in ("again.glb", "first.glb"))
    assert np.abs(np.sort(one.ravel()) - np.sort(other.ravel())).max() < 0.005


@pytest.mark.parametrize(
    ("flags", "words"),
    [("--map-format exr", "is for images"), ("--maps bent-normal", "tangent space"), ("--maps height", "source")],
)
def test_bakes_that_are_refused(command, sheet, flags, words):
    saved(sheet.with_name("high.obj"), SHEET_OBJ)
    assert words in command(f"bake high.obj sheet.obj -o . --ptex --texture-size 32 {flags}", code=2)["error"]


def test_a_bake_may_be_done_again_beside_its_cage(command, tmp_path):
    saved(tmp_path / "high.obj", SHEET_OBJ.replace(" 0\n", " 0.01\n", 9))
    saved(tmp_path / "low.obj", SHEET_OBJ)
    for _ in range(2):
        command("bake high.obj low.obj -o . --ptex --texture-size 32 --maps height")
    np.testing.assert_allclose(decode_ptex((tmp_path / "low_height.ptx").read_bytes()).texels, 0.01, atol=1e-4)
