"""`[clouds]` in a scene, and in what `polykiln synth sky` bakes."""

import json
import re
from dataclasses import fields
from pathlib import Path

import numpy as np
import OpenImageIO
import pytest
from clouded import cloudy, looking, still
from PIL import Image

from polykiln.cli.main import run
from polykiln.core.errors import PolykilnError
from polykiln.pipeline.synth.clouds.table import CloudsTable
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.synth.clouds.settings import Clouds

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("polykiln.runtime.clouds.effect._DOME_SIZE", (32, 16))
    monkeypatch.setattr("polykiln.pipeline.viewing.render._REPEATS", 1)


def clouds_of(keys):
    Path("scene.toml").write_text(f"[clouds]\n{keys}")
    return load_setting(Path("scene.toml"), ViewingOptions(), Shelf()).world.clouds


def read(path):
    return OpenImageIO.ImageBuf(path).get_pixels(OpenImageIO.FLOAT)


def test_the_example_renders_and_the_page_lists_every_key():
    assert run(["render", str(ROOT / "examples/clouds/scene.toml"), "-o", "out.png", "--size", "96x54"]) == 0
    sky = np.array(Image.open("out.png"), int)[:40]
    assert np.mean(sky.min(axis=2) > 190) > 0.03 and np.mean(sky[:, :, 2] > 1.3 * sky[:, :, 0]) > 0.2
    keys = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/clouds.md").read_text().split("\n## ")[1], re.MULTILINE)
    assert keys == [each.name for each in fields(CloudsTable)]


@pytest.mark.parametrize("coverage", [0, 0.15, 0.5, 0.8, 1])
def test_coverage_is_the_share_of_the_ground_that_is_hidden_from_above(coverage):
    clouds = clouds_of(f"coverage = {coverage}")
    hidden = 1 - still(cloudy(clouds, size=(160, 160)), looking(0, -89.99, (0, 25_000, 0), 90.0))[:, :, 3]
    assert hidden.mean() == pytest.approx(coverage, abs=0.04)


def test_a_weather_map_reads_alike_however_it_was_saved():
    grey = np.uint8(np.outer(np.arange(16), np.arange(24)) % 16 * 17)
    Image.fromarray(grey).save("grey.png")
    Image.fromarray(grey.astype(np.uint16) * 257).save("deep.png")
    Image.fromarray(grey).convert("RGB").save("colour.tif")
    Image.fromarray(np.dstack([np.full_like(grey, 255)] * 3 + [grey])).save("on nothing.png")
    for name in ("grey.png", "deep.png", "colour.tif", "on nothing.png"):
        assert np.allclose(clouds_of(f'weather = "{name}"').weather, grey / 255, atol=1e-6)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("coverage = 40", "coverage must be a number from 0 to 1"),
        ("thickness = 0", "thickness must be a number from 10"),
        ('weather = "wide.png"\ncoverage = 0.5', "sets its own coverage"),
        ('weather = "none.png"', "none.png: there is no such file"),
        ('weather = "wide.png"', "wide.png: a weather map may have 4,096 pixels"),
        ('weather = "scene.toml"', "scene.toml"),
    ],
)
def test_bad_keys_are_named(keys, message):
    Image.new("L", (4097, 1)).save("wide.png")
    with pytest.raises(PolykilnError, match=message):
        clouds_of(keys)


def test_a_baked_sky_holds_them_and_its_files_make_them_again():
    Path("day.toml").write_text("version = 1\nwidth = 64\n[clouds]\n")
    Path("clear.toml").write_text("version = 1\nwidth = 64\n[clouds]\ncoverage = 0\n")
    assert run(["synth", "sky", "day.toml", "-o", "."]) == run(["synth", "sky", "clear.toml", "-o", "."]) == 0
    day, clear = (read(f"{name}_without_sun.exr")[:14, :, 0] for name in ("day", "clear"))
    assert 0.2 < np.mean(day > 1.5 * clear) < 0.8

    manifest = json.loads(Path("day.clouds.json").read_text())
    for volume in (manifest["shape"], manifest["detail"]):
        side, opened, sheet = volume["texels"], read(volume["volume"]), np.array(Image.open(volume["sheet"]))
        slices = (
            sheet.reshape(volume["rows"], side, volume["columns"], side, 4).swapaxes(1, 2).reshape(-1, side, side, 4)
        )
        # OpenImageIO reads a volume's header, but only its first slice.
        assert opened.shape == (side, side, side, 4) and np.array_equal(np.rint(255 * opened[0]), slices[0])
        assert Path(volume["volume"]).read_bytes()[128:] == slices[:side].tobytes() and slices[side - 1].std() > 25

    weather = manifest["weather"]
    painted = clouds_of(f'weather = "{weather["file"]}"\nweather_size = {weather["size"]}')
    first, again = (still(cloudy(each), looking(0, 35)) for each in (Clouds(), painted))
    assert np.abs(first - again).mean() < 1e-3 and first[:, :, 3].std() > 0.2
