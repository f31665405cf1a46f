"""`polykiln synth sky`, and the keys of `[sky]`."""

import json
import math
import re
from dataclasses import fields
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import pytest
import sky_oracle
from PIL import Image
from terrains import terrain_of, write_terrain

from polykiln.cli.main import run
from polykiln.pipeline.synth.sky.table import SkyTable
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime.framing import direction_of

ROOT = Path(__file__).parents[2]
EVENING = "[sky]\n[sun]\nazimuth = 60\nelevation = 12\n"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("polykiln.pipeline.viewing.render._REPEATS", 1)
    # The one that lights a scene is no part of a baked map.
    monkeypatch.setattr("polykiln.runtime.clouds.effect._DOME_SIZE", (32, 16))


def baked(text, *words, folder="out"):
    Path("bay.sky.toml").write_text(text)
    assert run(["synth", "sky", "bay.sky.toml", "-o", folder, *words]) == 0
    manifest = json.loads(Path(folder, "bay.sky.json").read_text())
    return manifest, {role: oiio.ImageBuf(f"{folder}/{name}").get_pixels() for role, name in manifest["files"].items()}


def world_of(text):
    Path("scene.toml").write_text(text)
    return load_setting(Path("scene.toml"), ViewingOptions(), Shelf()).world


@pytest.mark.parametrize("width", [32, 512])
def test_the_sun_has_its_place_and_its_energy_at_any_size(width):
    manifest, maps = baked(f"width = {width}\n{EVENING}")
    disc = maps["environment"] - maps["without_sun"]
    row, column = np.unravel_index(disc[..., 1].argmax(), disc.shape[:2])
    assert (row + 0.5, column + 0.5) == pytest.approx((width * 78 / 360, width * 300 / 360), abs=1)
    areas = np.sin((np.arange(width // 2) + 0.5) * 2 * math.pi / width) * (2 * math.pi / width) ** 2
    expected = 2.9 * manifest["gain"] * sky_oracle.transmittance(0.006, direction_of(60, 12))
    assert (disc * areas[:, None, None]).sum(axis=(0, 1)) == pytest.approx(expected, rel=0.01)
    assert manifest["sun"]["irradiance"] == pytest.approx(expected, rel=0.01)


def test_the_map_draws_as_the_live_sky_does():
    manifest, _ = baked(f"width = 512\n{EVENING}")
    Path("live.toml").write_text(EVENING)
    Path("map.toml").write_text(
        f'exposure = {manifest["exposure"]}\n[environment]\nfile = "out/bay.exr"\n[[assets]]\nfile = "speck.obj"\n'
    )
    Path("speck.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 0 1\nf 1 2 3\n")
    for name in ("live", "map"):
        assert (
            run(["render", f"{name}.toml", "-o", f"{name}.png", "--size", "48x24", "--camera", "0,6,0,3,12,9,50"]) == 0
        )
    live, drawn = (np.array(Image.open(f"{name}.png"), int) for name in ("live", "map"))
    assert np.ptp(live) > 100 and np.abs(live - drawn).mean() < 1


def test_the_tables_are_laid_out_as_the_docs_say():
    manifest, maps = baked(f"width = 16\n{EVENING}")
    height = 100 * (20 / 63) ** 2
    horizon = -math.sqrt(1 - (6371 / (6371 + height)) ** 2)
    cosine = horizon + (1 - horizon) * (90 / 255) ** 2
    expected = sky_oracle.transmittance(height, (math.sqrt(1 - cosine**2), cosine, 0))
    assert maps["transmittance"][20, 90] == pytest.approx(expected, rel=0.01)

    dip = math.degrees(math.acos(6371 / 6371.006))
    direction = direction_of(60 + 180 * 100 / 255, -dip + (90 + dip) * (1 - 2 * 40 / 191) ** 2)
    traced = sky_oracle.traced([direction], direction_of(60, 12), albedo=(0.12, 0.14, 0.07), paths=20_000)[0]
    assert maps["sky_view"][40, 100] == pytest.approx(traced * manifest["sun"]["above_air"], rel=0.05)

    slices = maps["aerial_perspective"].reshape(64, 32, 32, 4)
    extinctions = np.array([sum(sky_oracle.coefficients(channel, 90)[:2]) for channel in range(3)])
    assert slices[31, 8, 5, 3] == pytest.approx(np.exp(-extinctions * 128 * (8 / 31) ** 2).mean(), rel=0.01)
    assert (slices[:, 0] == (0, 0, 0, 1)).all()
    assert (np.diff(maps["multiple_scattering"][0, 8:20], axis=0) > 0).all()


def test_clouds_are_in_the_map_and_follow_the_seed():
    text = "width = 32\n[clouds]\n"
    first, again, other = (baked(text, "--seed", seed, folder=name)[1] for seed, name in zip("112", "abc", strict=True))
    clear = baked("width = 32")[1]["without_sun"]
    assert (first["without_sun"][:7, :, 0] > 2 * clear[:7, :, 0]).mean() > 0.1
    assert (first["environment"] == again["environment"]).all() and (first["without_sun"] != other["without_sun"]).any()
    assert Path("a/bay.clouds.json").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("width = 33", "cannot be 33"),
        ("width = 100000", "width"),
        ('[sky]\nmodel = "painted"', "in [sky], model"),
        ("[sky]\nvisibility = 0", "in [sky], visibility"),
        ("[sun]\nstrength = 0", "its sun is out"),
        ('[environment]\nfile = "a.exr"', "a panorama already"),
    ],
)
def test_a_faulty_recipe_is_refused_by_name(text, message, capsys):
    Path("bad.toml").write_text(text)
    assert run(["synth", "sky", "bad.toml", "-o", "out"]) == 2
    error = " ".join(capsys.readouterr().err.split())
    assert "bad.toml" in error and message in error and not Path("out").exists()


def test_the_sky_suits_its_scene_unless_it_is_told_otherwise():
    write_terrain(Path("hill.pkterrain"), terrain_of(np.full((9, 9), 700, np.float32), 4.0))
    terrain = '[terrain]\nfile = "hill.pkterrain"\nposition = [0, 50, 0]\nvisibility = 5000\n'
    sky = world_of(terrain).sky
    assert (sky.visibility, sky.floor) == pytest.approx((5000, 750), abs=1)
    sky = world_of(f'{terrain}[sky]\nvisibility = 800\nmodel = "analytic"\nadapt = false').sky
    assert (sky.visibility, sky.model, sky.adapts) == (800, "analytic", False)
    sky = world_of("[sky]\n[ground]\nheight = -3\ncolor = [0.3, 0.2, 0.1]").sky
    assert (sky.floor, sky.ground_color, sky.is_plain) == (-3, (0.3, 0.2, 0.1), True)


def test_the_default_sun_reaches_the_ground_as_it_does_in_a_studio():
    manifest, _ = baked("width = 16")
    assert manifest["sun"]["irradiance"] == pytest.approx([2.9, 2.72, 2.45], rel=0.06)
    assert world_of("[sky]\n[sun]\ncolor = [1, 0.5, 0]\nstrength = 2").sun.color == (2, 1, 0)


def test_the_example_is_valid_and_the_docs_list_every_key():
    assert Shelf().description(ROOT / "examples/sky/scene.toml").sky
    page = (ROOT / "docs/sky.md").read_text(encoding="utf-8")
    assert [key.name for key in fields(SkyTable) if not re.search(f"`{key.name}`", page)] == []
