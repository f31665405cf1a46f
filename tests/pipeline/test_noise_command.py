"""`polykiln synth noise`, and its recipes."""

import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from polykiln.cli.main import run
from polykiln.core.errors import PolykilnError
from polykiln.formats.png import encode_png
from polykiln.geometry.color import linear_to_srgb, srgb_to_linear
from polykiln.pipeline.synth.noise.maps import noise_maps
from polykiln.pipeline.synth.noise.presets import PRESETS, preset_path
from polykiln.pipeline.synth.noise.recipe import read_noise
from polykiln.pipeline.synth.noise.table import LayerTable
from polykiln.pipeline.synth.wang.map_files import maps_in
from polykiln.pipeline.terrain.recipe import recipe_of
from polykiln.synth.texture.layers import PATTERNS
from polykiln.synth.texture.lowering import noise_words

ROOT = Path(__file__).parents[2]
PLAIN = 'pattern = "perlin"\ncolor = ["#000000", "#ff8000"]\nheight = [0, 1]'
PHOTO = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)


def recipe(folder, *layers, top="resolution = 32"):
    path = folder / "stone.noise.toml"
    path.write_text(f"version = 1\n{top}\n" + "".join(f"[[layers]]\n{layer}\n" for layer in layers))
    return path


def bake(path, folder, *flags):
    assert run(["synth", "noise", str(path), "-o", str(folder), *flags]) == 0
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_the_files(tmp_path):
    path = recipe(tmp_path, PLAIN + "\nroughness = 0.2", top="resolution = 48\nsize = 2\nseed = 5")
    files = bake(path, tmp_path / "out")
    manifest, expected = json.loads(files["stone.noise.json"]), noise_maps(read_noise(path), 48)._asdict()
    assert [manifest[key] for key in ("version", "size", "relief", "resolution")] == [1, 2, 0.02, 48]
    found = maps_in(tmp_path / "out", {})[0]
    assert {role: file.name for role, file in found.items()} == manifest["maps"]
    for role, pixels in expected.items():
        assert np.array_equal(PIL.Image.open(found[role]), pixels)
    assert len(np.unique(expected["height"])) > 256 and (expected["roughness"] == 51).all()
    assert bake(path, tmp_path / "same", "--seed", "5")["stone_color.png"] == files["stone_color.png"]
    assert bake(path, tmp_path / "other", "--seed", "0")["stone_color.png"] != files["stone_color.png"]


def test_every_preset_is_listed_and_named_loosely():
    assert set(preset_path("").parent.glob("*.toml")) == set(map(preset_path, PRESETS))
    assert read_noise("Cracked-Mud").files == (preset_path("cracked_mud"),)
    with pytest.raises(PolykilnError, match="Did you mean granite"):
        read_noise("granit")


def test_a_layer_keeps_its_look_when_another_is_added(tmp_path):
    alone = noise_maps(read_noise(recipe(tmp_path, PLAIN)), 32)
    later = noise_maps(read_noise(recipe(tmp_path, 'pattern = "cells"\nroughness = [0, 1]', PLAIN)), 32)
    assert np.array_equal(alone.color, later.color) and not np.array_equal(alone.roughness, later.roughness)


def test_an_image_passes_through_whole_and_shrinks_in_linear_light(tmp_path):
    (tmp_path / "photo.png").write_bytes(encode_png(PHOTO))
    texture = read_noise(recipe(tmp_path, 'image = "photo.png"'))
    assert np.array_equal(noise_maps(texture, 32).color, PHOTO)
    assert texture.files == (tmp_path / "stone.noise.toml", tmp_path / "photo.png")
    halved = 255 * linear_to_srgb(srgb_to_linear(PHOTO / 255).reshape(16, 2, 16, 2, 3).mean(axis=(1, 3)))
    twice = noise_maps(read_noise(recipe(tmp_path, 'image = "photo.png"\ncells = 2')), 32).color
    assert twice == pytest.approx(np.tile(halved, (2, 2, 1)), abs=0.6)
    with pytest.raises(PolykilnError, match="must be baked"):
        noise_words(texture)


def test_images_as_heights_masks_and_decals(tmp_path):
    heights, left = PHOTO[:, :, 0].astype(np.uint16) * 251, np.tile(np.arange(32) < 16, (32, 1))
    opaque = left.astype(np.uint8) * 255
    for name, pixels in {"height": heights, "mask": opaque, "decal": np.dstack([PHOTO, opaque.T])}.items():
        (tmp_path / f"{name}.png").write_bytes(encode_png(pixels))
    layers = 'image = "height.png"\nheight = [0, 1]', 'image = "mask.png"\nname = "left"', 'color = "#102030"'
    maps = noise_maps(read_noise(recipe(tmp_path, *layers, 'image = "decal.png"\nmask = "left"')), 32)
    assert np.array_equal(maps.height, heights)
    assert np.array_equal(maps.color, np.where((left & left.T)[:, :, None], PHOTO, [16, 32, 48]))


def test_an_image_that_does_not_tile_is_reported_and_never_overwritten(tmp_path):
    ramp = encode_png(np.tile(np.arange(0, 256, 8, np.uint8), (32, 1)))
    (tmp_path / "stone_color.png").write_bytes(ramp)
    path = recipe(tmp_path, 'image = "stone_color.png"')
    assert "color map has a seam" in json.loads(bake(path, tmp_path / "out")["stone.report.json"])["warnings"][0]
    assert run(["synth", "noise", str(path), "-o", str(tmp_path)]) != 0
    assert (tmp_path / "stone_color.png").read_bytes() == ramp


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([], "it needs 1 to 32 layers"),
        ([PLAIN] * 33, "it needs 1 to 32 layers"),
        (['pattern = "perlim"'], "Did you mean perlin"),
        (['pattern = "perlin"'], "it changes nothing"),
        ([PLAIN + '\nimage = "a.png"'], "both pattern and image"),
        ([PLAIN + "\njitter = 0"], "jitter needs"),
        ([PLAIN + "\ngain = 0.7"], "gain needs octaves"),
        ([PLAIN + "\nwarp_cells = 3"], "warp_cells needs warp"),
        ([PLAIN + "\ncells = [4, 0]"], "cells must be 1 or more"),
        ([PLAIN + "\ncells = 2.5"], "cells must be a whole number"),
        ([PLAIN + "\ncells = 4000\noctaves = 6"], "128,000 cells"),
        ([PLAIN + '\nblend = { colour = "add" }'], "blend must be one blend"),
        ([PLAIN + "\nopacity = [[0.6, 0], [0.4, 1]]"], "places rise"),
        ([PLAIN + "\nroughness = [0, nan]"], "roughness has a stop that must be a number"),
        (['color = "image"'], "needs an image"),
        (['color = "red"'], 'color must be "#rrggbb"'),
        (["color = [200, 120, 40]"], "linear numbers from 0 to 1"),
        (['name = "wear"', PLAIN + '\nmask = "waer"'], "number 2, the mask 'waer' .* Did you mean wear"),
        ([*(f'name = "{n}"' for n in range(5)), *(f'mask = "{n}"\nheight = 1' for n in range(5))], "only 4 names"),
        (['image = "lost.png"'], "lost.png: there is no such image"),
        (['image = "stone.noise.toml"'], "damaged or not an image"),
    ],
)
def test_bad_recipes(tmp_path, layers, message):
    with pytest.raises(PolykilnError, match=message) as raised:
        noise_maps(read_noise(recipe(tmp_path, *layers)), 16)
    assert str(raised.value).startswith(str(tmp_path))


def test_the_manual_names_every_key_and_its_recipe_and_the_examples_are_valid(tmp_path):
    manual = (ROOT / "docs/noise.md").read_text(encoding="utf-8")
    for name in *(key.name for key in fields(LayerTable)), *PATTERNS, *PRESETS:
        assert f"`{name}`" in manual
    (tmp_path / "tiles.noise.toml").write_text(manual.split("```toml")[1].split("```")[0])
    for path in tmp_path / "tiles.noise.toml", ROOT / "examples/noise/ripples.noise.toml":
        assert np.ptp(noise_maps(read_noise(path), 64).height) > 20_000
    layers = recipe_of(ROOT / "examples/noise/desert.terrain.toml", {}).layers
    assert [read_noise(layer.noise).name for layer in layers] == ["cracked_mud", "ripples"]
