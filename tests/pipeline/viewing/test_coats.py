"""Coats on a floor that is seen from straight above under an even white light, so that a pixel shows its colour."""

import json

import numpy as np
import PIL.Image
import pytest
import trimesh
from drawn import normals_in, on_floor, view
from wang_sources import wang_place

from polykiln.core.errors import PolykilnError
from polykiln.formats.flipbook import Flipbook, encode_flipbook
from polykiln.geometry.color import srgb_to_linear
from polykiln.gpu.context import shared_gpu
from polykiln.pipeline.synth.noise.maps import noise_maps
from polykiln.pipeline.synth.noise.presets import PRESETS
from polykiln.pipeline.synth.noise.recipe import read_noise
from polykiln.pipeline.synth.wang.stored import encode_tile_set
from polykiln.pipeline.viewing.coat_tables import CoatTable
from polykiln.pipeline.viewing.coating import coated_levels
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime.renderer import Renderer
from polykiln.synth.wang.lookup import arrangement_of

pytestmark = pytest.mark.long
SIZE = 128, 128
ABOVE = view((0, 100, 0.001), field_of_view_deg=2.2)
X, _, Z = np.moveaxis(on_floor(ABOVE, size=SIZE), 2, 0)
GREY = 0.3
FLOOR = f'[sun]\nstrength = 0\n[environment]\nfile = "white.png"\n[ground]\nsize = 4\ncolor = {[GREY] * 3}\n'
BLOTCHES = '[[layers]]\npattern = "perlin"\ncells = 4\nheight = [0, 1]\ncolor = ["#404040", "#c0c0c0"]\n'
# So that every test has live noise and images of both sizes, and lavapipe compiles the shading once.
IDLE = "".join(
    f"[[ground.coats]]\n{each}\nstrength = 0\n" for each in ('noise = "blotches.noise.toml"', 'file = "idle"')
)


@pytest.fixture
def folder(tmp_path):
    save(tmp_path / "white.png", np.full((4, 8, 3), 255))
    (tmp_path / "blotches.noise.toml").write_text(BLOTCHES)
    (tmp_path / "idle").mkdir()
    for role, side in (("color", 256), ("normal", 8)):
        save(tmp_path / "idle" / f"idle_{role}.png", np.zeros((side, side, 3)))
    return tmp_path


def save(path, pixels):
    PIL.Image.fromarray(np.asarray(pixels, np.uint8)).save(path)


def write(folder, files):
    for name, data in files.items():
        (folder / name).write_bytes(data)


def setting_of(folder, text, shelf=None):
    (folder / "scene.toml").write_text(text)
    return load_setting(folder / "scene.toml", ViewingOptions(), shelf or Shelf())


def coated(folder, keys):
    return Renderer(shared_gpu(), setting_of(folder, f"{FLOOR}{IDLE}[[ground.coats]]\n{keys}").world, SIZE)


def colors(renderer, seconds=0.0):
    """Linear, without the 4% that a surface mirrors square on."""
    renderer.draw(ABOVE, seconds)
    return (srgb_to_linear(renderer.pixels() / 255) - 0.035) / 0.965


def test_a_mask_covers_its_share_and_leaves_the_rest_alone(folder):
    save(folder / "red.png", np.full((8, 8, 3), [200, 0, 0]))
    for coverage in (0, 0.2, 0.7, 1):
        keys = f'file = "red.png"\nmask = "blotches.noise.toml"\nmask_scale = 0.7\ncoverage = {coverage}'
        green = colors(coated(folder, keys))[:, :, 1]
        assert np.mean(green < GREY / 2) == pytest.approx(coverage, abs=0.08 * (0 < coverage < 1))
        assert np.mean(abs(green - GREY) < 0.02) >= 1 - coverage - 0.15


def test_detail_varies_a_colour_and_keeps_its_mean_and_never_repeats(folder):
    shown = colors(coated(folder, 'noise = "blotches.noise.toml"\nblend = "detail"\nsize = 1'))[:, :, 0]
    assert shown.mean() == pytest.approx(GREY, abs=0.02) and shown.std() > 0.04
    lag = round(1 / (X[0, 1] - X[0, 0]))
    assert abs(np.corrcoef(shown[:, lag:].ravel(), shown[:, :-lag].ravel())[0, 1]) < 0.25


@pytest.mark.parametrize("preset", PRESETS)
def test_slopes_and_masks_come_from_the_same_heights_as_colours(preset):
    texture = read_noise(preset)
    np.testing.assert_array_equal(noise_maps(texture.heights_alone(), 32).height, noise_maps(texture, 32).height)


def test_a_noise_s_normals_are_those_of_its_heights(folder):
    """Its colour is its height, which is 0.1 m at the most."""
    (folder / "hills.noise.toml").write_text(
        'size = 4\nrelief = 0.1\n[[layers]]\npattern = "perlin"\ncells = 3\nheight = [0, 1]\n'
        "color = [[0, 0, 0], [0.6, 0.6, 0.6]]\n"
    )
    renderer = coated(folder, 'noise = "hills.noise.toml"')
    heights = colors(renderer)[:, :, 0] / 0.6 * 0.1
    renderer.draw(ABOVE, 0.0, "normals")
    normals, step = normals_in(renderer.pixels().astype(float)), X[0, 1] - X[0, 0]
    for axis, along in ((1, 0), (0, 2)):
        slopes = (np.roll(heights, -2, axis) - np.roll(heights, 2, axis))[4:-4, 4:-4] / (4 * step)
        leans = -(normals[:, :, along] / normals[:, :, 1])[4:-4, 4:-4]
        assert np.polyfit(slopes.ravel(), leans.ravel(), 1)[0] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("laid", ["size = 1", "tiling = 4"])
def test_a_normal_map_leans_right_and_up_its_image(folder, laid):
    (folder / "set").mkdir()
    save(folder / "set" / "a_color.png", np.full((8, 8, 3), 128))
    save(folder / "set" / "a_normal.png", np.full((8, 8, 3), np.rint(127.5 + 127.5 * np.array([0.36, 0.48, 0.8]))))
    renderer = coated(folder, f'file = "set"\n{laid}')
    renderer.draw(ABOVE, 0.0, "normals")
    np.testing.assert_allclose(normals_in(renderer.pixels().mean(axis=(0, 1))), [0.36, 0.8, -0.48], atol=0.01)


def test_wang_tiles_lie_where_the_lookup_says(folder):
    atlas = np.random.default_rng(0).integers(60, 200, (4, 4, 3)).repeat(64, 0).repeat(64, 1).astype(np.uint8)
    arrangement = arrangement_of(4, 5)
    write(folder, encode_tile_set("rock", {"color": atlas}, arrangement, tiles_across=2.0, aspect=1.0))
    tiles = np.stack([X, Z], axis=-1) * 2
    column, row, _ = np.moveaxis(wang_place(tiles, arrangement) * 256, 2, 0).astype(int)
    is_inner = (abs(tiles % 1 - 0.5) < 0.35).all(axis=2)
    shown = colors(coated(folder, 'file = "rock.wang.json"'))
    np.testing.assert_allclose(shown[is_inner], srgb_to_linear(atlas[row, column] / 255)[is_inner], atol=0.02)


def blob_book():
    """Six frames, in each of which a blob is 6 texels further right and 3 further down."""
    y, x = np.indices((64, 64)) + 0.5
    frames = [200 * np.exp(-((x - 16 - 6 * at) ** 2 + (y - 20 - 3 * at) ** 2) / 12) for at in range(6)]
    frames = np.array(frames, np.uint8)[..., None].repeat(3, axis=3)
    return encode_flipbook("blob", Flipbook(frames, 4.0, np.full((6, 64, 64, 2), [6.0, 3.0])))


@pytest.mark.parametrize(("seconds", "frame"), [(0, 0), (0.625, 2.5), (1.5 * 2400 + 1.0625, 4.25), (-0.5, 4)])
def test_a_flipbook_loops_and_its_motion_carries_it_between_frames(folder, seconds, frame):
    write(folder, blob_book())
    renderer = coated(folder, 'file = "blob.flipbook.json"')
    shown = colors(renderer, seconds)[:, :, 0].clip(0.02) - 0.02
    middle = [np.average((each + 2) * 16, weights=shown) for each in (X, Z)]
    np.testing.assert_allclose(middle, [16 + 6 * frame, 20 + 3 * frame], atol=0.25)
    assert shown.max() > 0.45 and renderer.duration == 1.5


def test_with_no_motion_the_last_frame_fades_into_the_first(folder):
    frames = np.uint8([40, 0, 200])[:, None, None, None] * np.ones((3, 64, 64, 3), np.uint8)
    write(folder, encode_flipbook("flat", Flipbook(frames, 4.0)))
    shown = colors(coated(folder, 'file = "flat.flipbook.json"\nspeed = 0.5'), 2.25 / 2)
    np.testing.assert_allclose(shown, srgb_to_linear(np.array(160 / 255)), atol=0.02)


@pytest.mark.parametrize(("tile", "axis"), [("x", 1), ("y", 0), ("both", 0)])
def test_a_flipbook_that_tiles_is_filtered_across_its_edge(folder, tile, axis):
    """Its wave is steepest there. The third frame lies beside a blank cell, and under a black frame."""
    wave = 128 + 80 * np.sin(2 * np.pi * (np.indices((13, 13))[axis] + 0.5) / 13)
    frames = np.rint([0 * wave, 0 * wave, wave]).astype(np.uint8)[..., None].repeat(3, axis=3)
    write(folder, encode_flipbook("wave", Flipbook(frames, 1.0, tile=tile)))
    shown = colors(coated(folder, 'file = "wave.flipbook.json"\nsize = 4'), 2.0)[:, :, 0]
    along, beside = (Z, X)[axis], (X, Z)[axis]
    expected = srgb_to_linear((128 + 80 * np.sin(2 * np.pi * along / 4)) / 255)
    assert abs(shown - expected)[(abs(beside) > 0.5) | (tile == "both")].max() < 0.03


def test_a_metal_map_need_not_match_a_roughness_map_or_have_one(folder):
    def drawn(more=""):
        renderer = coated(folder, f'file = "set"\n{more}')
        renderer.draw(view((0, 1, 3)), 0.0)
        return renderer.pixels().astype(int)

    (folder / "set").mkdir()
    save(folder / "set" / "a_color.png", np.full((32, 32, 3), 128))
    save(folder / "set" / "a_metallic.png", np.full((4, 4), 255))
    own = setting_of(folder, FLOOR + IDLE).world.placements[0].scene.materials[0].roughness
    assert abs(drawn() - drawn(f"roughness = {own}")).max() <= 1 < abs(drawn() - drawn("roughness = 1")).max()
    save(folder / "set" / "a_roughness.png", np.full((32, 32), 51))
    assert abs(drawn() - drawn("roughness = 0.2")).max() <= 1


def test_detail_is_measured_against_the_colour_that_shows(folder):
    save(folder / "half.png", np.repeat([[[150, 150, 150, 255], [0, 0, 0, 0]]], 32, axis=1).repeat(64, axis=0))
    assert colors(coated(folder, 'file = "half.png"\nblend = "detail"')).max() == pytest.approx(GREY, abs=0.02)


def test_all_levels_of_copies_share_their_coats(folder):
    trimesh.creation.icosphere(0).export(folder / "ball.ply")
    shelf = Shelf()
    near, far = coated_levels(shelf.clustered(folder / "ball.ply") * 2, [CoatTable(file=folder / "idle")], shelf)
    assert near.materials[0].coats == far.materials[0].coats != ()


def test_alpha_paints_over_a_material_or_takes_its_place(folder):
    save(folder / "half.png", np.full((8, 8, 4), [0, 0, 0, 0]))
    assert colors(coated(folder, 'file = "half.png"')).mean() == pytest.approx(GREY, abs=0.02)
    assert colors(coated(folder, 'file = "half.png"\nblend = "replace"')).min() > 0.75
    keys = 'file = "half.png"\nblend = "replace"\nmask = "blotches.noise.toml"\ncoverage = 0'
    assert colors(coated(folder, keys)).mean() == pytest.approx(GREY, abs=0.02)


def test_every_file_that_a_coat_names_is_watched(folder):
    write(folder, blob_book())
    shelf, text = Shelf(), f'{FLOOR}[[ground.coats]]\nfile = "blob.flipbook.json"'

    def sheet():
        shelf.start_over()
        return setting_of(folder, text, shelf).world.placements[0].scene.materials[0].coats[0].source.color

    assert sheet() is (first := sheet()) and folder / "blob_motion.png" in shelf.stamps
    save(folder / "blob_color.png", np.zeros((6, 6, 3)))
    assert sheet() is not first


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("", "either a file or a noise"),
        ('noise = "mos"', "moss"),
        ('noise = "moss"\nsize = 1\ntiling = 2', "Drop one"),
        ('noise = "moss"\ncoverage = 0', "need a mask"),
        ('noise = "blotches.noise.toml"\nspeed = 2', "only a flipbook"),
        ('noise = "moss"\nmaterials = "Stone"', "no material Stone"),
        ('file = "gone.png"', "gone.png: there is no such file"),
        ('file = "later.flipbook.json"', "flipbooks of version 1, not 2"),
        ('file = "short.flipbook.json"', "5 frames do not fit"),
        ('file = "scene.toml"', "Run polykiln synth on it first"),
        ('file = "blotches.noise.toml"', "named by noise"),
        ('noise = "idle/idle_color.png"', "idle_color.png is neither"),
        ('file = "idle"\nseed = 1', "have a seed"),
    ],
)
def test_a_bad_coat_is_named(folder, keys, message):
    (folder / "later.flipbook.json").write_text('{"version": 2}')
    (folder / "short.flipbook.json").write_text(json.dumps({"columns": 2, "rows": 2, "frames": 5}))
    with pytest.raises(PolykilnError, match=message):
        setting_of(folder, f"{FLOOR}[[ground.coats]]\n{keys}")
