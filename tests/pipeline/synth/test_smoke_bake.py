import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import map_coordinates

from polykiln.cli.main import run
from polykiln.gpu.context import shared_gpu
from polykiln.pipeline.synth.smoke.run import SmokeRecipe
from polykiln.pipeline.synth.smoke.table import ShapeTable, SmokeTable
from polykiln.pipeline.viewing.shelf import Shelf

SMALL = "version = 1\nresolution = 64\nframe_size = 128\nframes = 24\n"


def baked(folder, recipe, *words):
    """The report, the frames from 0 to 1, and the motion in pixels, all read as another engine would."""
    folder.mkdir(exist_ok=True)
    (folder / "puff.smoke.toml").write_text(recipe)
    assert run(["synth", "smoke", str(folder / "puff.smoke.toml"), "-o", str(folder / "out"), *words]) == 0
    manifest = json.loads((folder / "out" / "puff.flipbook.json").read_text())

    def cut(role):
        sheet = np.array(Image.open(folder / "out" / manifest[role]), float)
        cells = [cell for row in np.vsplit(sheet, manifest["rows"]) for cell in np.hsplit(row, manifest["columns"])]
        return np.array(cells[: manifest["frames"]])

    frames = cut("color") / 255
    motion = (cut("motion")[..., :2] - 128) / 127 * manifest["motion_scale"] * frames.shape[2:0:-1]
    return json.loads((folder / "out" / "puff.report.json").read_text()), frames, motion


@pytest.fixture(scope="module")
def chimney(tmp_path_factory):
    return baked(tmp_path_factory.mktemp("chimney"), SMALL)


def test_the_seam_is_an_ordinary_step_and_no_step_stands_out(chimney):
    report, frames, _ = chimney
    over_black = 255 * frames[..., :3] * frames[..., 3:]
    steps = np.abs(np.roll(over_black, -1, axis=0) - over_black).mean(axis=(1, 2, 3))
    assert 0.5 < steps[-1] <= np.median(steps) and steps.max() < 1.5 * np.median(steps)
    assert report["steps"]["seam"] == pytest.approx(steps[-1], rel=1e-3)
    cover = frames[..., 3].mean(axis=(1, 2))
    assert cover.min() > 0.7 * cover.max()


def test_the_vectors_carry_each_frame_to_the_next_and_the_last_to_the_first(chimney):
    _, frames, motion = chimney
    alphas, (y, x) = frames[..., 3], np.indices(frames.shape[1:3])
    for now, following, moves in zip(alphas, np.roll(alphas, -1, axis=0), motion, strict=True):
        arrived = map_coordinates(following, (y + moves[..., 1], x + moves[..., 0]), order=1, mode="nearest")
        assert np.abs(arrived - now).mean() < 0.6 * np.abs(following - now).mean()


def test_alpha_is_straight_and_clear_at_the_border_and_has_colour_under_it(chimney):
    report, frames, _ = chimney
    assert frames.shape == (24, 128, 80, 4) and report["size"] == [7.5, 12] and report["anchor"] == [0.5, 0.95]
    alphas = frames[..., 3]
    assert alphas.max() > 0.9 and not (alphas[:, [0, -1]].any() or alphas[:, :, [0, -1]].any())
    faint, clear = (frames[chosen][:, :3].mean(axis=0) for chosen in ((alphas > 0) & (alphas < 0.1), alphas == 0))
    assert clear == pytest.approx(faint, abs=0.05) and clear.min() > 0.4


def test_a_seed_repeats_and_the_wind_bends_the_plume(tmp_path):
    recipe = "version = 1\nresolution = 64\nframe_size = 32\nframes = 4\nfps = 2\nwind = [1, 0]\nseed = 5\n"
    first, again, other = (
        baked(tmp_path / name, recipe, *words)
        for name, words in (("a", ()), ("b", ("--seed", "5")), ("c", ("--seed", "6")))
    )
    assert np.array_equal(first[1], again[1]) and not np.array_equal(first[1], other[1])
    alphas = first[1][..., 3].sum(axis=0)
    high, low = (np.average(np.arange(20), weights=part.sum(axis=0)) for part in (alphas[:20], alphas[26:]))
    assert high > low + 3


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ('preset = "chimny"', "Did you mean chimney?"),
        ("size = [1, 9]", "8 times the other"),
        ("size = 1\nspeed = 3", "2 m/s at most"),
        ("current = [1, 0]", "Smoke takes a wind"),
        ('preset = "eddies"\nwind = [1, 0]', "eddies have no wind"),
        ('preset = "eddies"\ncurrent = [0, 0]', "not zero"),
        ("wind = [1, 1]", "along X only"),
        ("fps = 1000", "fps is from 1.33 to 42.7"),
        ("frames = 256\nframe_size = 2048", "do not fit on a sheet"),
        ("[[sources]]\nradius = 1\nposition = [0, 20]", "number 1 of its sources is off the sheet"),
        ("[[obstacles]]\nradius = 1\nsize = 2", "either a radius"),
        ('mask = "absent.png"', "absent.png: there is no such file"),
        ('mask = "black.png"', "black.png: none of it is bright"),
        ('mask = "dim.png"', "dim.png: none of it is bright"),
        ('mask = "white.png"', "white.png: all of it is bright"),
        ("resolution = 4096", "Lower its resolution"),
    ],
)
def test_a_bad_recipe_is_explained_and_writes_nothing(tmp_path, capsys, monkeypatch, recipe, message):
    monkeypatch.setattr(shared_gpu(), "largest_buffer", 2**27)
    Image.fromarray(100 * np.eye(8, dtype=np.uint8)).save(tmp_path / "dim.png")
    Image.new("L", (8, 8), 255).save(tmp_path / "white.png")
    Image.new("L", (8, 8)).save(tmp_path / "black.png")
    (tmp_path / "bad.toml").write_text(f"version = 1\n{recipe}\n")
    assert run(["synth", "smoke", str(tmp_path / "bad.toml"), "-o", str(tmp_path / "out")]) == 2
    said = " ".join(capsys.readouterr().err.split())
    assert message in said and "bad.toml" in said and not list(tmp_path.glob("out/*"))


def test_the_rates_that_a_refusal_names_are_accepted():
    assert [SmokeRecipe(fps=each).fps for each in (1.33, 42.7)] == [1.33, 42.7]


def test_a_misspelt_preset_is_not_taken_for_a_file(tmp_path, capsys):
    assert run(["synth", "smoke", "stem", "-o", str(tmp_path)]) == 2
    assert "Did you mean steam?" in capsys.readouterr().err


def test_the_manual_names_every_key_and_the_example_is_valid():
    root = Path(__file__).parents[3]
    manual = (root / "docs/smoke.md").read_text()
    for each in (*fields(SmokeTable), *fields(SmokeRecipe), *fields(ShapeTable)):
        assert f"| `{each.name}` |" in manual or f"[[smoke.{each.name}]]" in manual
    assert len(Shelf().description(root / "examples/smoke/scene.toml").smoke) == 3
