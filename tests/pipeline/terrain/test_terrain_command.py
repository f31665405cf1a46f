"""`polykiln terrain`, from its flags and recipes to its files."""

import json
import os
import re
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from manual import flags_listed_under
from scipy.ndimage import gaussian_filter

from polykiln.cli.main import run
from polykiln.core.material import Image
from polykiln.core.terrain import GroundLayer, Rule
from polykiln.formats.images import decode_image, encode_png
from polykiln.formats.reading import read_scene
from polykiln.formats.terrain import TerrainWriter, read_terrain
from polykiln.geometry.terrain.surface import Surface
from polykiln.pipeline.options.declaration import flag_of
from polykiln.pipeline.output import scratch_in
from polykiln.pipeline.plant.stock import SPECIES
from polykiln.pipeline.terrain.options import TERRAIN_DECLARATIONS
from polykiln.pipeline.terrain.recipe import recipe_of
from polykiln.pipeline.terrain.tables import LayerTable, PlantTable, RoadTable
from polykiln.synth.terrain.materials import MATERIALS

STORED = (3000 + 9000 * gaussian_filter(np.random.default_rng(1).normal(size=(70, 150)), 7)).astype(np.uint16)
HEIGHTS = STORED.astype(np.float32) * np.float32(0.03) + np.float32(-20)
SCALES = "--cell-size", "4,5", "--height-scale", "0.03", "--height-offset", "-20"
TOP = 'source = "map.png"\ncell_size = [4, 5]\nheight_scale = 0.03\nheight_offset = -20\n'
QUICK = "--no-plants", "--outputs", "world"
PYRAMID = "v -1 0 -1\nv 1 0 -1\nv 0 0 1\nv 0 4 0\nf 1 2 3\nf 1 4 2\nf 2 4 3\nf 3 4 1\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Painting the built-in materials would take most of each test."""
    plain = Image("plain", pixels=np.full((4, 4, 3), 99, np.uint8))
    monkeypatch.setattr("polykiln.pipeline.terrain.layers.stock_layer", lambda name: GroundLayer(name, plain))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "map.png").write_bytes(encode_png(STORED[..., None]))
    return tmp_path


@pytest.fixture
def terrain(capsys):
    def call(*words, status=0):
        found = run(["terrain", *map(str, words), "--json"])
        result = json.loads(capsys.readouterr().out)
        assert found == status, result
        return result["error"] if status else result

    return call


@pytest.fixture
def world(folder, terrain):
    def compiled(tables, *flags):
        (folder / "a.terrain.toml").write_text(TOP + tables)
        return terrain("a.terrain.toml", "-o", "out", *(flags or QUICK)), read_terrain(folder / "out/terrain.pkterrain")

    return compiled


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def names_in(folder):
    return {path.name for path in Path(folder).iterdir()}


def paint(path, where):
    path.write_bytes(encode_png(255 * where.astype(np.uint8)[..., None]))


def test_one_command_writes_every_output_and_the_same_on_any_threads(folder, terrain):
    report = terrain("map.png", "-o", "out", "--no-plants", "--max-error", 0.25, *SCALES)
    files = files_in(folder / "out")
    assert json.loads(files.pop("terrain.report.json")) == report
    assert report["files"] == {name: len(data) for name, data in files.items()}
    assert names_in("out") == {
        "terrain.pkterrain",
        "terrain.glb",
        "terrain.report.json",
        "tiles",
        "unity",
        "unreal",
    }
    assert report["grid"] == {"rows": 70, "columns": 150, "cell_size": [4, 5], "size": [596, 345]}
    assert report["heights"] == [HEIGHTS.min(), HEIGHTS.max()] and report["assumptions"] == []
    assert 0 < report["outputs"]["glb"]["measured_error"] <= 0.25
    meshes = read_scene(folder / "out/terrain.glb").meshes
    assert sum(mesh.triangle_count for mesh in meshes) == report["outputs"]["glb"]["triangles"]
    made = read_terrain(folder / "out/terrain.pkterrain")
    assert np.array_equal(made.read_tile(0, 0, 1).heights[1:71, 1:23], HEIGHTS[:, 128:])
    assert len(made.layers) >= 16 and not made.plantings
    terrain(
        "map.png", "-o", "again", "--no-plants", "--max-error", 0.25, "--threads", 1, "--outputs", "glb,world", *SCALES
    )
    assert all(files_in(folder / "again")[name] == files[name] for name in ("terrain.pkterrain", "terrain.glb"))


def test_a_mesh_alone_makes_no_tile_and_says_what_was_assumed(capsys, monkeypatch):
    monkeypatch.delattr("polykiln.compiler.terrain.tiles.read_plane")
    assert run(["terrain", "map.png", "-o", "out", "--outputs", "glb"]) == 0
    said = capsys.readouterr().out
    assert names_in("out") == {"terrain.glb", "terrain.report.json"}
    assert all(words in said for words in ("150 by 70 samples", "Assumed:", "--cell-size", "triangles, within"))


def test_the_summary_names_what_an_earlier_run_left(terrain, capsys):
    terrain("map.png", "-o", "out", "--outputs", "unreal,glb", *SCALES)
    assert run(["terrain", "map.png", "-o", "out", "--outputs", "glb"]) == 0
    assert "earlier run made them: unreal/\n" in capsys.readouterr().out


def test_a_raw_file_s_voids_and_a_mask_both_make_holes(folder, terrain):
    stored, cut = STORED.copy(), np.zeros(STORED.shape, bool)
    stored[10:14, 20:24], cut[40:50, 100:120] = 7, True
    stored.tofile("map.raw")
    paint(folder / "holes.png", cut)
    flags = "map.raw", "--shape", "150x70", "--nodata", 7, "--holes", "holes.png", "-o", "out", *SCALES, *QUICK
    for voids, counts, holes in (("fill", [16, 0], [False, True, False]), ("hole", [0, 16], [True, True, False])):
        assert list(terrain(*flags, "--voids", voids)["voids"].values()) == counts
        surface = Surface(read_terrain(folder / "out/terrain.pkterrain"))
        assert np.isnan(surface.height_at([88, 440, 200], [60, 225, 200])).tolist() == holes
        assert surface.filled_height_at(88, 60) == pytest.approx(HEIGHTS[12, 22], abs=0.5)


def test_a_generated_map_offers_its_masks_to_layers(folder, terrain):
    flags = "--generate", "90x66", "--relief", 40, "--height-offset", 100, "--seed", 2**32 - 1
    report = terrain(*flags, "-o", "out", *QUICK)
    assert (report["grid"]["columns"], report["grid"]["rows"], report["heights"]) == (90, 66, [100, 140])
    recipe = folder / "a.terrain.toml"
    recipe.write_text(f'output = "own"\n[[layers]]\nmaterial = "mud"\nmask = "{report["masks"][-1]}"')
    terrain(recipe, *flags, *QUICK)
    assert read_terrain(folder / "own/terrain.pkterrain").layers[0].rule.mask == len(report["masks"]) - 1


def test_layers_take_images_masks_and_rules(folder, world):
    pixels = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
    (folder / "art").mkdir()
    (folder / "art/brick.png").write_bytes(encode_png(pixels))
    paint(folder / "town.png", np.arange(150) + np.zeros((70, 1)) > 99)
    _, made = world("""
        [[layers]]
        material = "sand"
        [[layers]]
        color_map = 'art\\brick.png'
        size = 2
        heights = [50, inf]
        slopes = [0, 20]
        mask = "town.png"
        invert_mask = true
        patch_seed = 4
    """)
    (sand, brick), rule = made.layers, Rule(heights=(50, 1e9), slopes_deg=(0, 20), mask=0, inverts_mask=True, seed=4)
    assert (sand.name, replace(sand.rule, seed=0), brick.name, brick.size, brick.rule) == (
        "sand",
        Rule(),
        "brick",
        2,
        rule,
    )
    assert np.array_equal(decode_image(brick.color), pixels)
    assert made.read_tile(0, 0, 0).masks[5, 99:103, 0].tolist() == [0, 0, 255, 255]


def test_with_the_defaults_kept_a_layer_of_their_name_takes_their_place(world):
    _, plain = world("")
    _, made = world('keep_defaults = true\n[[layers]]\nname = "rock"\nmaterial = "sand"\nsize = 9\ncover = 0.5')
    number = [layer.name for layer in plain.layers].index("rock")
    assert len(made.layers) == len(plain.layers) and made.layers[number].size == 9
    assert made.layers[number].rule == replace(plain.layers[number].rule, cover=0.5)


def test_roads_come_from_points_and_from_tagged_lines(folder, world):
    def line(z, **tags):
        return {
            "type": "Feature",
            "properties": tags,
            "geometry": {"type": "LineString", "coordinates": [[9, z], [500, z]]},
        }

    lines = [line(200, highway="track"), line(250, highway="primary", width="8 m"), line(300, waterway="river")]
    (folder / "roads.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": lines}))
    tables = '[[layers]]\nmaterial = "grass"\n[[roads]]\npoints = [[20, 30], [300, 90], [900, 40]]\nlines = false\n'
    report, made = world(tables + "[[roads]]\npoints = [[-9, 0], [-90, 0]]", "--roads", "roads.geojson", *QUICK)
    found = [(road.width, made.layers[road.layer].name, road.has_lines) for road in made.roads]
    assert found == [(6, "asphalt", False), (3, "dirt", False), (8, "asphalt", True)]
    assert [layer.rule is None for layer in made.layers] == [False, True, True]
    x, y, z = made.roads[0].points.T
    assert np.abs(Surface(made).filled_height_at(x, z + 2) - y).max() < 0.15
    assert "1 lines are left out" in report["warnings"][0] and "number 2: no road" in report["warnings"][1]


def test_any_model_can_be_planted_and_a_cave_carved(folder, world):
    (folder / "stone.obj").write_text(PYRAMID)
    tables = '[[plants]]\nfile = "stone.obj"\nscale = 2\n[[caves]]\npoints = [[100, 100], [125, 100]]\nvoxel = 1.5'
    report, made = world(tables, "--outputs", "world,glb")
    (stone,), (cave,) = made.plantings, made.caves
    assert (stone.name, stone.model[:4], stone.spacing, stone.distance) == ("stone", b"glTF", 4, 800)
    assert made.layers[cave.layer].name == "rock" and report["caves"] == 1
    assert cave.window.column < 25 < cave.window.column + cave.window.columns


@pytest.mark.parametrize(
    ("keys", "is_hidden"),
    [("depth = [20]", True), ("depth = [-20]", True), ('depth = [20]\nop = "add"', True), ("depth = [1]", False)],
)
def test_a_cave_that_nobody_would_find_earns_a_warning(world, keys, is_hidden):
    report, made = world(f'[[layers]]\nmaterial = "sand"\n[[caves]]\npoints = [[100, 100]]\nvoxel = 1.5\n{keys}')
    walls = made.layers[made.caves[0].layer]
    assert (report["layers"], walls.name, walls.rule) == (["sand", "rock"], "rock", None)
    assert ["number 1 never meets" in each for each in report["warnings"]] == [True] * is_hidden


def test_exports_show_a_forest_s_crowns_and_grow_no_tree(folder, world, terrain, monkeypatch):
    def colors():
        (material,) = read_scene(folder / "out/terrain.glb").materials
        return decode_image(material.base_color_texture.image)[:, [10, -10]].mean(axis=0)

    paint(folder / "wood.png", np.arange(150) + np.zeros((70, 1)) > 99)
    monkeypatch.setattr("polykiln.pipeline.plant.nursery.is_in_stock", lambda *_: True)
    monkeypatch.setattr("polykiln.pipeline.plant.nursery.stock_plant", lambda *_: b"tree")
    world('[[plants]]\nspecies = "conifer"\nmask = "wood.png"\nspacing = 6', "--outputs", "world,glb")
    with_world = colors()
    monkeypatch.delattr("polykiln.pipeline.plant.nursery.stock_plant")
    terrain("a.terrain.toml", "-o", "out", "--outputs", "glb")
    assert np.array_equal(colors(), with_world)
    # 97% of the conifer's colour, over a grey of 99.
    assert with_world == pytest.approx(np.array([[99, 99, 99], [48, 65, 36]]), abs=2)
    terrain("a.terrain.toml", "-o", "out", "--outputs", "glb", "--no-plants")
    assert colors() == pytest.approx(np.full((2, 3), 99), abs=1)


def test_plants_that_are_placed_alike_share_a_rule(folder, world):
    (folder / "stone.obj").write_text(PYRAMID)
    tables = "".join(f'[[plants]]\nfile = "stone.obj"\ncover = 0.5\nspacing = {spacing}\n' for spacing in (5, 9, 5))
    first, second, third = (each.rule for each in world(tables, "--outputs", "world")[1].plantings)
    assert first == third != second


@pytest.mark.parametrize(
    "name, cell_size, highest",
    [("srtm_N44W072_16bit.png", "66,92.6", 1908), ("fuji_terrain_rgb.png", 31, 3751), ("vinschgau.tif", 250, 3863)],
)
def test_real_maps_compile(folder, terrain, corpus, name, cell_size, highest):
    report = terrain(corpus / "terrain" / name, "-o", "out", "--cell-size", cell_size, *QUICK)
    low, high = read_terrain(folder / "out/terrain.pkterrain").heights
    assert report["heights"][1] == pytest.approx(highest, abs=0.1) and not report["warnings"]
    assert -100 < low <= report["heights"][0] and highest <= high < 1.05 * highest
    guessed = terrain(corpus / "terrain" / name, "-o", "out", *QUICK)
    assert guessed["heights"] == report["heights"] and not guessed["warnings"]
    assert 1 / 3 < guessed["grid"]["cell_size"][0] / report["grid"]["cell_size"][0] < 3


def test_the_docs_name_every_flag_and_key_and_their_recipe_is_sound(folder):
    guide = (Path(__file__).parents[3] / "docs/terrain.md").read_text(encoding="utf-8")
    assert set(flags_listed_under("Flags of `terrain`")) == {*map(flag_of, TERRAIN_DECLARATIONS), "--json"}
    keys = {each.name for table in (LayerTable, RoadTable, PlantTable) for each in fields(table)}
    assert {*keys, *MATERIALS, *SPECIES} <= set(re.findall(r"`(\w+)`", guide))
    (folder / "a.terrain.toml").write_text(re.search("```toml(.*?)```", guide, re.DOTALL)[1])
    assert len(recipe_of(folder / "a.terrain.toml", {}).layers) == 2


@pytest.mark.parametrize(
    "words, message",
    [
        ("-o out", "name an elevation file"),
        ("map.png", "-o DIR"),
        ("lost.png -o out", "lost.png: there is no such file"),
        ("map.png -o out --holes lost.png", "lost.png: there is no such file"),
        ("map.png -o out --generate 99", "--generate makes a map in place"),
        ("map.png -o out --relief 9", "--relief is for a generated map"),
        ("--generate 99 -o out --nodata 0", "--nodata is for an elevation file"),
        ("--generate 4,097 -o out", "thousands separators"),
        ("--generate 70000 -o out", "from 2 to 65,537"),
        ("map.png -o out --cell-size 0", "--cell-size must be"),
        ("map.png -o out --outputs gbl", "Did you mean glb?"),
        ("map.png -o out --bake 3000", "power of two"),
        ("map.png -o out --bake 512 --outputs glb", "--bake is for the world"),
        ("map.png -o out --height-scale 1e5", "map.png: its heights run from"),
        ("map.png -o map.png", "this is a file"),
    ],
)
def test_bad_flags_are_refused(terrain, words, message):
    assert message in terrain(*words.split(), status=2)
    assert names_in(".") == {"map.png"}


def test_a_bound_that_no_output_uses_is_warned_of(terrain):
    words = "map.png", "-o", "out", *SCALES, "--no-plants", "--max-error", "2", "--outputs"
    (warning,) = terrain(*words, "world")["warnings"]
    assert warning.startswith("--max-error was ignored")
    assert terrain(*words, "glb")["warnings"] == []


@pytest.mark.parametrize(
    "text, message",
    [
        ("version = 2", "of version 1, not 2"),
        ("max_eror = 1", "Did you mean max_error?"),
        ("[[layers]]\nmaterial = 'snow'\nseed = 1", "seed belongs at the top"),
        ("[[layers]]\nsize = 1", "in [[layers]] number 1, give either material or color_map"),
        ("[[layers]]\nmaterial = 'snow'\nheights = [9, 1]", "heights must be the least and the most"),
        ("[[layers]]\nmaterial = 'snow'\nmask = 'flow'", "no mask named flow"),
        ("[[layers]]\ncolor_map = 'a.terrain.toml'", "damaged or not an image"),
        ("[[layers]]\nmaterial = 'snow'\n" * 33, "the limit is 32"),
        ("[[roads]]\npoints = [[0, 0], [9, 9]]\nlayer = 'asfalt'", "Did you mean asphalt?"),
        ("[[roads]]\npoints = [[0, 0, 0], [9, 9, 9]]", "x and z in metres"),
        ("[[plants]]\nspecies = 'conifers'", "Did you mean conifer?"),
    ],
)
def test_bad_recipes_are_refused(folder, terrain, text, message):
    (folder / "a.terrain.toml").write_text(TOP + text)
    error = terrain("a.terrain.toml", "-o", "out/deep", status=2)
    assert error.startswith("a.terrain.toml: ") and message in error and not (folder / "out").exists()


@pytest.mark.parametrize("name", ["terrain.glb", "terrain.pkterrain", "terrain.report.json", "tiles/tileset.json"])
def test_another_program_s_file_is_never_replaced(folder, terrain, name):
    (folder / "out/tiles").mkdir(parents=True)
    (folder / "out" / name).write_bytes(b"glTF of mine")
    assert "Move it" in terrain("map.png", "-o", "out", "--no-plants", status=2)
    assert files_in(folder / "out") == {name: b"glTF of mine"}


def test_a_later_run_replaces_its_own_files_and_keeps_the_others(folder, terrain):
    first = terrain("map.png", "-o", "out", "--outputs", "unity", *SCALES)
    (folder / "out/unity/notes.txt").write_text("mine")
    assert terrain("map.png", "-o", "out", *QUICK)["earlier_files"] == sorted(first["files"])
    (folder / "a.terrain.toml").write_text(TOP + "[[layers]]\nmaterial = 'snow'")
    last = terrain("a.terrain.toml", "-o", "out", "--outputs", "unity")
    assert set(first["files"]) - set(last["files"])
    assert set(files_in(folder / "out")) == {
        *last["files"],
        "unity/notes.txt",
        "terrain.pkterrain",
        "terrain.report.json",
    }


def test_an_interrupted_run_leaves_the_last_one_as_it_was(folder, terrain, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    terrain("map.png", "-o", "out", *QUICK)
    before = files_in(folder / "out")
    monkeypatch.setattr(TerrainWriter, "finish", interrupt)
    terrain("map.png", "-o", "out", *SCALES, *QUICK, status=130)
    assert files_in(folder / "out") == before and len(names_in("out")) == 2


def test_scratch_that_a_killed_run_left_goes_but_not_a_running_one_s(folder):
    left = folder / f".{'0' * 16}.scratch"
    with scratch_in(folder) as running:
        left.mkdir()
        for path in (left, running):
            os.utime(path, (0, 0))
        with scratch_in(folder):
            assert running.exists() and not left.exists()
