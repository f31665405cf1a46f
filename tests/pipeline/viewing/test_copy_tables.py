import os
import re
import time
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from built_scenes import ball, write
from PIL import Image
from rigged_scenes import arm, saved

import polykiln
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Material
from polykiln.core.scene import Node
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.viewing import copy_tables
from polykiln.pipeline.viewing.live import LiveFiles
from polykiln.pipeline.viewing.models import CLAY
from polykiln.pipeline.viewing.options import parse_viewing_options
from polykiln.pipeline.viewing.places import read_places
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime.instancing.placing import Placer
from polykiln.runtime.world import Budgets

BALLS, ARMS = '[[instances]]\nfile = "ball.glb"\n', '[[crowds]]\nfile = "arm.glb"\n'
AREA = "count = 400\nsize = [20, 10]\n"
PATH = "[[crowds.paths]]\npoints = [[0, 0, 0], [9, 0, 0]]\n"


@pytest.fixture(autouse=True)
def _beside_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, [Node("ball", mesh=0)], [ball()], [Material()], "ball")
    saved(tmp_path, arm(), "arm")
    Image.new("L", (2, 2)).save("black.png")


def setting_of(text, shelf=None, **flags):
    Path("scene.toml").write_text(text, encoding="utf-8")
    return load_setting(Path("scene.toml"), parse_viewing_options(flags), shelf or Shelf())


def matrices(copies):
    return Placer(copies.arrangement, np.zeros(3)).placed().world_from_models


def test_places_follow_the_models_own_rotation_and_the_tables_scale_and_position():
    keys = "rotation = [-90, 0, 0]\nscale = 2\nposition = [0, 1, 0]\nplaces = [[1, 2, 3], [5, 0, 0, 90, 3]]\n"
    first, second = setting_of(BALLS + keys + BALLS + AREA).world.instances
    assert matrices(first) @ [1, 0, 1, 1] == pytest.approx(np.array([[3, 5, 3, 1], [5, 7, -6, 1]]))
    assert first.levels[0] is second.levels[0]


def test_levels_that_are_only_named_switch_as_an_assets_do():
    write(Path(), [Node(f"ball_LOD{level}", mesh=level) for level in range(3)], [ball()] * 3, [Material()], "ball")
    (balls,) = setting_of(BALLS + AREA).world.instances
    assert (len(balls.levels), balls.coverages) == (3, (0.5, 0.25))


def test_a_stream_is_opened_once_and_drawn_in_clay():
    polykiln.build("ball.glb", "out", as_="stream", maps="none")
    asset = '[[assets]]\nfile = "out/ball.pkstream"\n'
    setting = setting_of(f"{asset}{asset}position = [4, 0, 0]\n{asset}level = 1")
    both, pinned = setting.world.instances
    assert matrices(both)[:, 0, 3].tolist() == [0, 4] and pinned.level == 1 and not setting.subjects
    assert both.levels[0] is pinned.levels[0] and both.levels[0].materials[0].base_color[:3] == CLAY
    (alone,) = load_setting(Path("out/ball.pkstream"), parse_viewing_options({}), Shelf(), plays=True).world.instances
    assert matrices(alone).tolist() == [np.eye(4).tolist()]


def test_a_csv_file_tilts_before_it_turns_and_is_read_again_when_saved():
    shelf, text = Shelf(), f"{ARMS}places = '.\\at.csv'"
    Path("at.csv").write_text("name,x,y,z,turn,tilt_x\nfirst,1,0,0,90,90\n")
    setting = setting_of(text, shelf)
    assert matrices(setting.world.crowds[0])[0] @ [0, 1, 0, 1] == pytest.approx([2, 0, 0, 1])
    assert "and not 'name'" in setting.warnings[0]
    Path("at.csv").write_text("x,y,z\n1,0,0\n2,0,0\n")
    os.utime("at.csv", (1, 1))
    shelf.start_over()
    assert len(matrices(setting_of(text, shelf).world.crowds[0])) == 2


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z,scale\n1.5,0,-2,\n1000,3,4,0.25",
        "\ufeffRocks\r\n\r\nZ; Y; X; Scale;\r\n-2;0;1,5;;\r\n;;;;\r\n4;3;1000;0,25;\r\n",
        'sep=,\rx,y,z,scale\r"1,5",0,\N{MINUS SIGN}2\r1E+03,3,4,"0,25"\r',
        "x\ty\tz\tscale\n1.5\t0\t-2\t1\n1000\t3\t4\t.25\n",
    ],
)
def test_places_as_spreadsheets_save_them(text):
    rows, warnings = read_places(text.encode(), Path("at.csv"))
    assert (rows.tolist(), warnings) == ([[1.5, 0, -2, 0, 1, 0, 0], [1000, 3, 4, 0, 0.25, 0, 0]], ())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3", "no header that names the columns x, y and z"),
        ("x,y,z", "from 1 to 1,000,000 places"),
        ("x,y,z,X\n1,2,3,4", "names the column x twice"),
        ("x,y,z\n1,5,2,3", "line 2 has more cells than the header"),
        ("x,y,z\n\n1,,3", "on line 3, y must be a number, not empty"),
        ("x,y,z\n1,nan,3", "y must be a number, not 'nan'"),
        ("x,y,z,scale\n1,2,3,0", "scale must be a number above 0"),
        ('x,y,z\n"1,234",2,3', "line 2 has '1,234', whose ',' may part thousands or decimals"),
        ("x;y;z\n1.234;2,5;3", "may part thousands or decimals"),
    ],
)
def test_faulty_places_are_refused_by_line(text, message):
    with pytest.raises(PolykilnError, match=re.escape(message)):
        read_places(text.encode(), Path("at.csv"))


def test_a_density_map_lies_as_seen_from_above_and_counts_its_alpha():
    pixels = np.full((2, 2, 4), (0, 255, 0, 0), np.uint8)
    pixels[0, 1, 3] = 255
    Image.fromarray(pixels).save("map.png")
    setting = setting_of(f'{ARMS}{AREA}density = "map.png"')
    x, _, z = matrices(setting.world.crowds[0])[:, :3, 3].T
    assert (x >= 0).all() and (z <= 0).all() and len(x) == pytest.approx(400, abs=20) and not setting.warnings
    Image.fromarray(np.pad(np.uint8([[255]]), (0, 15))).save("map.png")
    assert "holds about 103 of the 400" in setting_of(f'{ARMS}{AREA}density = "map.png"').warnings[0]


def test_a_crowd_and_its_budgets():
    text = (
        f'{ARMS}count = 5\nposition = [0, 2, 0]\nspeed = 3\ntints = ["#ffffff", [0, 0.5, 1]]\nskins = "black.png"\n'
        f'tessellated = 3\n{PATH}[streaming]\ngeometry = "2MiB"\nram = "1 GB"\nframe_ms = 8'
    )
    world = setting_of(text).world
    (crowd,) = world.crowds
    assert (crowd.clips, crowd.tints, len(crowd.skins), crowd.tessellated) == ((0,), ((1, 1, 1), (0, 0.5, 1)), 1, 3)
    assert crowd.arrangement.speeds == (3, 3) and matrices(crowd)[:, 1, 3] == pytest.approx([2] * 5)
    assert world.budgets == Budgets(geometry_bytes=2 << 20, ram_bytes=10**9, frame_ms=8)
    (crowd,) = setting_of(text, clip="none", level="1", displacement="off").world.crowds
    assert (crowd.clips, crowd.level, crowd.tessellated) == ((), 1, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{BALLS}count = 3", "in [[instances]] number 1, nothing says where the copies go"),
        (f"{BALLS}count = 1e9\nsize = 1", "count must be a whole number from 1 to 10,000,000"),
        (f"{BALLS}places = [[0, 0, 0]]\njitter = 0", "jitter has no meaning beside places"),
        (f"{BALLS}places = [[0, 0, 0], [1, 2]]", "places is a list of places, of which number 2 must be [x, y, z]"),
        (f'{BALLS}places = "none.csv"', "none.csv: there is no such file"),
        (f"{BALLS}{AREA}scale = [2, 1]", "or the least and the most"),
        (f'{BALLS}{AREA}density = "black.png"', "black.png: it is black or clear all over"),
        (f'{BALLS}{AREA}tints = ["#ffffff"]', "It belongs in [[crowds]]"),
        (f"{ARMS}{PATH}", "count is missing"),
        (f"{ARMS}{AREA}{PATH}", "size has no meaning beside [[crowds.paths]]"),
        (f"{ARMS}{AREA}speed = 2", "a speed needs a [[crowds.paths]]"),
        (f'{ARMS}{AREA}clips = ["flx"]', "arm.glb: it has no clip flx. Did you mean flex?"),
        (f"{ARMS}count = 2\n[[crowds.paths]]\npoints = [[0, 0, 0], [0, 5, 0]]", "the points are all at one place"),
        (f"{ARMS}{AREA}[streaming]\ngeometry = 64", 'geometry must be a size of at least 100KB, such as "64MB"'),
        (f'[[crowds]]\nfile = "a.pkstream"\n{AREA}', "a.pkstream: a stream holds no rig"),
        ('[[assets]]\nfile = "a.pkstream"\nclip = 0', "a stream takes only position, rotation, scale, level"),
    ],
)
def test_a_faulty_table_is_refused_by_name(text, message):
    with pytest.raises(PolykilnError, match=re.escape(message)):
        setting_of(text)


@pytest.mark.parametrize(("name", "count"), [("crowd", 9700), ("meadow", 1_002_000), ("statues", 1600)])
def test_the_examples_are_valid_scenes(name, count):
    described = Shelf().description(Path(__file__).parents[3] / "examples" / name / "scene.toml")
    assert sum(each.count or 0 for each in (*described.instances, *described.crowds)) == count


def test_the_docs_list_every_key():
    docs = Path(__file__).parents[3] / "docs"
    scenes = "".join((docs / name).read_text(encoding="utf-8") for name in ("scenes.md", "coats.md"))
    tables = [kind for name, kind in vars(copy_tables).items() if name.endswith("Table")]
    assert [key.name for kind in tables for key in fields(kind) if not re.search(rf"[`.]{key.name}[`\]]", scenes)] == []


def test_in_the_wipe_a_stream_gives_way_to_its_source():
    polykiln.build("ball.glb", "out", as_="stream", maps="none", height=6, no_cache=True)
    stream = 'file = "out/ball.pkstream"\n'
    Path("scene.toml").write_text(f"[[assets]]\n{stream}position = [7, 0, 0]\n[[instances]]\n{stream}{AREA}")
    for file, across, fields_left in (("out/ball.pkstream", 0, 0), ("scene.toml", 7, 1)):
        live = LiveFiles(Path(file), parse_viewing_options({}), Observer())
        live.load()
        live.poll({}, with_source=True)
        while (show := live.poll({}, with_source=True)) is None:
            time.sleep(0.01)
        (source,) = show.source.placements
        assert (len(show.source.instances), source.world_from_asset[0, 3]) == (fields_left, pytest.approx(across))
        assert np.ptp(source.scene.meshes[0].positions[:, 1]) * source.world_from_asset[1, 1] == pytest.approx(6)


def test_glass_among_copies_gets_a_warning():
    write(Path(), [Node("ball", mesh=0)], [ball()], [Material(base_color=(1, 1, 1, 0.3), alpha_mode="blend")], "glass")
    glass = 'file = "glass.glb"\n'
    assert not setting_of(f"[[assets]]\n{glass}{BALLS}{AREA}").warnings
    (warning,) = setting_of(f"[[instances]]\n{glass}{AREA}[[crowds]]\n{glass}{AREA}").warnings
    assert "glass.glb: " in warning and "cut-out" in warning


def test_copies_alone_have_nothing_to_wipe_against():
    Path("scene.toml").write_text(BALLS + AREA)
    with pytest.raises(PolykilnError, match="have a source to wipe against"):
        LiveFiles(Path("scene.toml"), replace(parse_viewing_options({}), source=Path("ball.glb")), Observer()).load()
