"""`polykiln synth wang`, and reading what it writes."""

import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from wang_sources import brickwork, pebbles

from polykiln.cli.main import run
from polykiln.core.errors import PolykilnError
from polykiln.formats.images import decode_image, encode_image, encode_png
from polykiln.pipeline.synth.wang.map_files import kind_of
from polykiln.pipeline.synth.wang.sources import read_source
from polykiln.pipeline.synth.wang.stored import encode_tile_set, read_tile_set
from polykiln.synth.wang.lookup import field_of

MAPS = pebbles((120, 150), 10)
SMALL = "version = 1\ntiles = 16\ntile_size = 64\n"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The files and the report need no good cuts, on which most of the time would go.
    monkeypatch.setattr("polykiln.synth.wang.cutting._MOST_TRIES", 8)


def save(folder="set", **pixels):
    Path(folder).mkdir(exist_ok=True)
    for name, each in pixels.items():
        Path(folder, f"{name}.png").write_bytes(encode_png(each))


def synth(capsys, *words):
    assert run(["synth", "wang", *words, "-o", "out", "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_whole_set_is_cut_and_read_back(capsys):
    save(**{f"pebbles.{role}": pixels for role, pixels in MAPS.items()}, notes=MAPS["color"])
    Path("shore.wang.toml").write_text(f"{SMALL}source = 'set'\nseed = 9")
    report = synth(capsys, "shore.wang.toml", "--seed", "5")
    assert list(report["maps"]) == list(MAPS) and "notes.png" in report["warnings"][0]
    manifest = json.loads(Path("out/shore.wang.json").read_text())
    assert [manifest[key] for key in ("version", "arrangement", "columns", "tile_size")] == [1, 5 * 4 + 1, 4, 64]
    assert manifest["tiles_across"] == pytest.approx(150 / 64, abs=1e-3)
    atlases = {role: np.atleast_3d(PIL.Image.open(f"out/{name}")) for role, name in manifest["maps"].items()}
    assert atlases["height"].dtype == np.uint16 and {each.shape[:2] for each in atlases.values()} == {(256, 256)}
    assert np.array_equal(PIL.Image.open("out/shore_preview.png"), field_of(atlases["color"], 21, 9, 16))

    stored = read_tile_set(Path("out/shore.wang.json"))
    packed = decode_image(stored.material.metallic_roughness_texture.image)
    assert np.array_equal(packed[:, :, 1:], np.dstack([atlases["roughness"], atlases["metallic"]]))
    assert (stored.arrangement, stored.material.metallic, len(stored.files)) == (21, 1, 7)
    assert np.array_equal(decode_image(stored.height), atlases["height"])


def test_a_photo_needs_no_recipe(capsys):
    PIL.Image.fromarray(MAPS["color"]).save("my gravel.jpg", quality=95)
    report = synth(capsys, "my gravel.jpg")
    assert (report["tiles"], Path(report["output"]).name) == (256, "my gravel.wang.json")
    assert report["maps"]["color"]["correlation"] < 0.06


def test_a_noise_is_a_source(capsys):
    layer = "[[layers]]\npattern = 'perlin'\ncells = 16\nheight = [0, 1]\ncolor = ['#202020', '#e0c090']"
    Path("a.noise.toml").write_text(f"version = 1\nresolution = 128\n{layer}")
    Path("a.toml").write_text(f"{SMALL}source = 'a.noise.toml'")
    assert list(synth(capsys, "a.toml")["maps"]) == ["color", "normal", "roughness", "height"]


def test_a_photo_is_turned_as_its_camera_says():
    wall, notes = brickwork((60, 90)), PIL.Image.Exif()
    notes[PIL.ExifTags.Base.Orientation] = 6
    PIL.Image.fromarray(np.rot90(wall)).save("wall.jpg", quality=98, exif=notes)
    assert np.abs(read_source(Path("wall.jpg"), {}).maps["color"].astype(int) - wall).mean() < 5


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("Metal032_2K-JPG_Color.jpg", "color"),
        ("Metal032_2K-JPG_NormalDX.jpg", "normal_down"),
        ("Metal032_2K-JPG_AmbientOcclusion.jpg", "occlusion"),
        ("rough_metal_plate_diff_4k.jpg", "color"),
        ("rough_metal_plate_nor_gl_4k.exr", "normal"),
        ("rough_metal_plate_arm_4k.jpg", "orm"),
        ("GroundForest003_COL_VAR1_3K.jpg", "color"),
        ("GroundForest003_DISP16_3K.tif", "height"),
        ("T_Wall_BaseColor.TGA", "color"),
        ("rock.bent-normal.png", "other"),
        ("IMG_0042.jpg", None),
    ],
)
def test_maps_are_known_by_the_names_that_sites_give(name, kind):
    assert kind_of(Path(name)) == kind


def test_other_conventions_give_the_same_maps():
    packed = np.dstack([MAPS[role] for role in ("occlusion", "roughness", "metallic")])
    turned = np.where([False, True, False], 255 - MAPS["normal"], MAPS["normal"])
    save("a", Metal=turned, Metal_Albedo=MAPS["color"], Metal_ARM=packed, Metal_NormalDX=turned)
    save("b", x_diffuse=MAPS["color"], x_gloss=255 - MAPS["roughness"], x_nor_gl=MAPS["normal"], x_nor_dx=packed)
    Path("b/x_disp.exr").write_bytes(encode_image(MAPS["height"] / np.float32(65_535), ".exr"))
    Path("b/._x_diffuse.png").write_bytes(b"a resource fork")
    for folder, count in (("a", 5), ("b", 4)):
        maps = read_source(Path(folder), {}).maps
        assert len(maps) == count and all(np.array_equal(pixels, MAPS[role]) for role, pixels in maps.items())


def test_a_recipe_settles_which_file_is_which():
    save(one_color=MAPS["color"], two_color=MAPS["normal"], bumps=MAPS["height"])
    source = read_source(Path("set"), {"color": Path("set/one_color.png"), "height": Path("set/bumps.png")})
    assert np.array_equal(source.maps["color"], MAPS["color"]) and not source.warnings


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (None, "name a photo, a folder of PBR maps or a recipe"),
        ("gone.jpg", "gone.jpg: there is no such file"),
        ("empty", "empty: it holds no colour map"),
        ("two", "both a_color.png and b_color.png look like its color map"),
        ("set/tiny.png", "tiny.png: it is 9 by 9 pixels"),
        ("x.wang.json", "it is a tile set already"),
        ("tiles = 16", "give a source"),
        ("source = 'r.toml'", "damaged or not an image"),
        ("source = 'set/photo.png'\ntiles = 81", "tiles must be one of 16, 64, 256"),
        ("source = 'set/photo.png'\ntiles = 256\ntile_size = 1024", "over 8192 a side"),
        ("source = 'set/photo.png'\ntiles_across = 1", "tiles_across must be from 2.09 to 16"),
        ("source = 'set/photo.png'\nheight_map = 'set/square.png'", "Give all maps one shape"),
        ("source = 'set/photo.png'\nnormal_map = 'set/tiny.png'", "holds no normals"),
    ],
)
def test_bad_input_is_explained(capsys, given, message):
    save(photo=MAPS["color"], tiny=MAPS["height"][:9, :9], square=MAPS["height"][:99, :99])
    save("empty")
    save("two", a_color=MAPS["color"], b_color=MAPS["color"])
    if given and "=" in given:
        Path("r.toml").write_text(given)
        given = "r.toml"
    assert run(["synth", "wang", *filter(None, [given]), "-o", "out"]) == 2
    assert message in " ".join(capsys.readouterr().err.split()) and not Path("out").exists()


def test_a_source_is_never_overwritten(capsys):
    save("out", a_color=MAPS["color"])
    Path("a.toml").write_text(f"{SMALL}source = 'out'")
    assert run(["synth", "wang", "a.toml", "-o", "out"]) == 2
    assert Path("out/a_color.png").read_bytes() == encode_png(MAPS["color"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "reads tile sets of version 1"),
        ({"arrangement": 8}, "names no size of atlas"),
        ({"aspect": "wide"}, "aspect must be"),
        ({"maps": []}, "name no color"),
        ({"maps": {"color": "gone.png"}}, "gone.png: there is no such file"),
    ],
)
def test_a_damaged_set_is_explained(change, message):
    files = encode_tile_set("a", {"color": MAPS["color"][:64, :64]}, 1, tiles_across=2, aspect=1)
    Path("a_color.png").write_bytes(files["a_color.png"])
    Path("a.wang.json").write_text(json.dumps(json.loads(files["a.wang.json"]) | change))
    with pytest.raises(PolykilnError, match=rf"^a\.wang\.json: .*{message}"):
        read_tile_set(Path("a.wang.json"))
