"""Layers of Wang tiles and of noise: from a recipe, through the file, to the pages of the ground."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from terrains import terrain_of, write_terrain
from wang_sources import likeness_by_lag, pebbles

from polykiln.core.errors import PolykilnError
from polykiln.formats.images import decode_image, encode_png
from polykiln.formats.terrain import read_terrain
from polykiln.gpu.context import shared_gpu
from polykiln.pipeline.synth.wang.stored import encode_tile_set
from polykiln.pipeline.tables import parse_tables
from polykiln.pipeline.terrain.layer_sources import layer_of
from polykiln.pipeline.terrain.tables import LayerTable
from polykiln.runtime.terrain.texture.baking import Baker
from polykiln.runtime.terrain.texture.layouts import key_of
from polykiln.runtime.world import Land
from polykiln.synth.wang.lookup import field_of

FLAT = np.zeros((129, 129), np.float32)


def layer(folder=Path(), **keys):
    return layer_of(parse_tables(LayerTable, keys, folder))


@pytest.fixture(scope="module")
def tiled(tmp_path_factory):
    """Its tiles are 2 m wide."""
    folder, maps = tmp_path_factory.mktemp("maps"), pebbles((160, 160), 12)
    for role in ("color", "height"):
        (folder / f"{role}.png").write_bytes(encode_png(maps[role]))
    return layer(folder, color_map="color.png", height_map="height.png", wang=True, size=5)


def ground_of(own, depth, count):
    """So many pages a side, from the origin."""
    baker = Baker(shared_gpu(), Land(terrain_of(FLAT, 1.0, layers=(own,))))
    keys = np.array([key_of(depth, row, column) for row in range(count) for column in range(count)])
    pages = np.array(list(baker.pages(keys)))[:, :, 4:-4, 4:-4].reshape(count, count, 2, 128, 128, 4)
    return pages.transpose(2, 0, 3, 1, 4, 5).reshape(2, 128 * count, 128 * count, 4).astype(np.float32)


def test_the_ground_is_the_field_that_the_lookup_gives_and_does_not_repeat(tiled):
    assert tiled.size == pytest.approx(16 * 2) and tiled.arrangement == 3
    colors, shapes = ground_of(tiled, 4, 5)
    green, relief = colors[:, :, 1], shapes[:, :, 3]
    for found, image, channel in ((green, tiled.color, 1), (relief, tiled.height, 0)):
        mip = decode_image(image)[:, :, channel].reshape(512, 2, 512, 2).mean(axis=(1, 3))
        expected = field_of(mip, tiled.arrangement, 20, 20)
        assert np.corrcoef(*((each - gaussian_filter(each, 8)).ravel() for each in (found, expected)))[0, 1] > 0.97
        assert likeness_by_lag(found - gaussian_filter(found, 8))[::32, ::32].ravel()[1:].max() < 0.08
    # Normals and occlusion are derived from the atlas, and must not show its joins either.
    for plane in shapes.transpose(2, 0, 1):
        steps = np.abs(np.diff(plane, axis=1)).mean(axis=0)
        assert steps[31::32].mean() < 1.2 * steps.mean()


def test_a_stored_set_keeps_its_sources_scale(tmp_path):
    atlases = {"color": np.full((256, 256, 3), 99, np.uint8), "roughness": np.full((256, 256, 1), 51, np.uint8)}
    for name, data in encode_tile_set("wall", atlases, 4 * 7 + 1, tiles_across=2.5, aspect=1).items():
        (tmp_path / name).write_bytes(data)
    own = layer(tmp_path, tile_set="wall.wang.json", size=5)
    assert (own.name, own.arrangement, own.size, own.roughness) == ("wall", 29, 8, pytest.approx(0.2))


def test_a_noise_brings_its_size_relief_and_roughness(tmp_path):
    paint = "[[layers]]\npattern = 'perlin'\nheight = [0, 1]\nroughness = [0.4, 0.4]"
    (tmp_path / "a.noise.toml").write_text(f"version = 1\nresolution = 64\nsize = 7\nrelief = 0.3\n{paint}")
    own = layer(tmp_path, noise="a.noise.toml")
    assert (own.name, own.size, own.relief, own.roughness) == ("a", 7, 0.3, pytest.approx(0.4))
    assert np.ptp(decode_image(own.height)) > 20_000 and layer(tmp_path, noise="a.noise.toml", size=2).size == 2


def test_the_file_keeps_the_arrangement_and_one_without_any_still_opens(tiled, tmp_path):
    def stored(own):
        write_terrain(
            path := tmp_path / f"{len(list(tmp_path.iterdir()))}.pkterrain", terrain_of(FLAT, 1, layers=(own,))
        )
        return read_terrain(path).layers[0]

    assert stored(tiled).arrangement == 3
    with pytest.raises(PolykilnError, match="damaged"):
        stored(replace(tiled, arrangement=4))
    earlier = replace(tiled)
    del vars(earlier)["arrangement"]
    assert stored(earlier).arrangement == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"noise": "marble", "material": "rock"}, "give either material or color_map, or else noise or tile_set"),
        ({"noise": "marbel"}, "Did you mean marble"),
        ({"tile_set": "a.wang.json", "height_map": "a.png"}, "has its own maps"),
        ({"tile_set": "a.wang.json", "wang": True}, "cut already"),
        ({"tile_set": __file__}, "it is not the JSON of a tile set"),
    ],
)
def test_bad_keys_are_explained(keys, message):
    with pytest.raises(PolykilnError, match=message):
        layer(**keys)
