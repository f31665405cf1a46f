"""The README and each guide are followed to the letter, on small stand-ins for the files that they name."""

import copy
import json
import re
from pathlib import Path
from unittest import mock

import figures
import numpy as np
import pytest
import trimesh
from bake_models import plate, write_obj
from built_assets import blob, save
from coarse import coarse
from elevation_files import write_png, write_tiff
from manual import ROOT, blocks_of, commands_in, name_of, prose_of

from polykiln.cli.main import run
from polykiln.core.material import Image
from polykiln.core.terrain import GroundLayer
from polykiln.formats import native
from polykiln.formats.reading import read_scene
from polykiln.formats.writing import encode_scene
from polykiln.pipeline.synth.noise.maps import noise_maps
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf

GUIDES = [ROOT / "README.md", *sorted((ROOT / "docs/guides").glob("*.md"))]
# These only make the work small. A mask spares compiling the shaders that light a picture.
SMALL = {
    "build": "--triangles 200 --texture-size 64 --device cpu --no-cache --jobs 1",
    "bake": "--texture-size 64 --device cpu",
    "terrain": "--no-plants",
    "render": "--size 48x32 --mode mask",
}


@pytest.fixture(autouse=True)
def _small_pictures(monkeypatch):
    """Those that no flag shrinks."""
    plain = Image("plain", pixels=np.full((4, 4, 3), 99, np.uint8))
    monkeypatch.setattr("polykiln.pipeline.terrain.layers.stock_layer", lambda name: GroundLayer(name, plain))
    monkeypatch.setattr("polykiln.pipeline.synth.noise.run.noise_maps", lambda noise, *_: noise_maps(noise, 64))
    with coarse("appearance", "motion", "pages"):
        yield


@pytest.fixture(scope="module", autouse=True)
def _each_fbx_is_decoded_once():
    """Each takes a process of its own, and the pages share their stand-ins."""
    isolated, answers = native.isolated, {}

    def remembered(function, path, **limits):
        if (key := (function, path.name, path.read_bytes())) not in answers:
            answers[key] = isolated(function, path, **limits)
        return copy.deepcopy(answers[key])

    with mock.patch.object(native, "isolated", remembered):
        yield


def write_scene(name, scene):
    for file, data in encode_scene(scene, Path(name).name).items():
        Path(name).with_name(file).write_bytes(data)


def hills():
    rows, columns = np.mgrid[:33, :33]
    return 500 + 30 * np.sin(columns / 6) * np.cos(rows / 5)


def make_stand_ins():
    for folder in "parts", "assets/props":
        Path(folder).mkdir(parents=True)
    for name in "statue", "scan", "assets/props/rock":
        save(f"{name}.ply", *blob(2))
    save("sculpt.ply", *figures.body(rings=8, sides=8))
    for name in "blockout.fbx", "walk.fbx":
        write_scene(name, figures.rough())
    for name, height in ("base", 0), ("roof", 0.8):
        trimesh.creation.box((1 + height, 1, 1 - height / 2)).apply_translation((0, height, 0)).export("part.obj")
        write_scene(f"parts/{name}.fbx", read_scene(Path("part.obj")))
    for piece in plate("gun_high", 16, lambda x, y: 0.01 * np.sin(9 * x) * np.sin(7 * y)), plate("gun_low"):
        write_obj(Path("part.obj"), piece)
        write_scene(f"{piece.name}.fbx", read_scene(Path("part.obj")))
    write_tiff("valley.tif", np.float32(hills()), "EPSG:32632", (16, 0, 500_000, 0, -16, 5_200_000))
    write_png(Path(), np.uint16(100 * hills())[:, :, None], "hills.png")


def follow(words, capsys):
    command, *rest = [str(each) for word in words for each in (sorted(Path().glob(word)) if "*" in word else [word])]
    if command == "view":  # the window has tests of its own, so this only loads what it would show
        load_setting(Path(*rest), ViewingOptions(), Shelf())
        return
    status = run([command, *rest, *SMALL.get(command, "").split(), "--json"])
    result = json.loads(capsys.readouterr().out)
    assert status == 0 or (command == "doctor" and result["findings"]), f"polykiln {' '.join(words)}: {result}"


@pytest.mark.parametrize("page", GUIDES, ids=name_of)
def test_its_commands_run_and_write_the_files_that_it_names(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    make_stand_ins()
    for language, text in blocks_of(page, "sh", "toml", "python"):
        if language == "toml":
            Path(re.match(r"# (\S+)\n", text)[1]).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(text, {})
            capsys.readouterr()
        # The demos take no file, and have tests of their own.
        for words in (each for each in commands_in(text) if each[0] != "demo"):
            follow(words, capsys)
    promised = re.findall(r"`(\w+/[\w/]+\.[\w.]+)`", prose_of(page))
    assert [name for name in promised if not Path(name).exists() and not (ROOT / name).exists()] == []
