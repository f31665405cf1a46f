import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from libraries import QUICK, balls, batch, files_in, write
from model_files import image_file

import polykiln
from polykiln.cli.main import run
from polykiln.pipeline.handoff.project_files import GODOT_SCRIPT, UNITY_SCRIPT, UNREAL_SCRIPT
from polykiln.pipeline.library import freshness
from polykiln.pipeline.library.ledger import locking
from polykiln.pipeline.library.watching import watch_batch
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.options.parsing import parse_options

pytestmark = pytest.mark.usefixtures("kept_workers")

OPTIONS = {"triangles": 60, "lods": 1, "texture_size": 32, "maps": "normal", "no_cache": True}
TILE = "mtllib tile.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n"
TEXTURED = {"assets/tile.obj": TILE, "assets/tile.mtl": "newmtl a\nmap_Kd wood.png\n"}


def paint(name, grey):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(image_file(np.full((4, 4, 3), grey, np.uint8)))


def work(capsys, *words, **more):
    """What a dry run lists, by the output's name."""
    assets = batch(capsys, "--dry-run", *words, **more)["assets"]
    return {Path(each["name"]).as_posix(): each["because"].replace("\\", "/") for each in assets if "because" in each}


def everything():
    return {path: path.is_file() and path.stat().st_mtime_ns for path in Path().rglob("*")}


def test_a_tree_is_mirrored_and_its_broken_assets_are_named(capsys):
    balls("assets/a.ply", "assets/rocks/b.stl", "assets/rocks/deep/c.OBJ")
    write({"assets/empty.ply": "", "assets/rocks/bad.toml": "source = 'gone.ply'\nlosd = 2", "assets/notes.txt": "x"})
    assert run(["build", "assets", "-o", "out", "--jobs", "2", *QUICK]) == 1
    printed = capsys.readouterr()
    assert printed.out == "3 built, 0 up to date, 2 failed.\n"
    named = [line.partition(": ")[0] for line in printed.err.splitlines()[-2:]]
    assert named == [str(Path("assets/empty.ply")), str(Path("assets/rocks/bad.toml"))]
    assert files_in(pattern="*.glb") == ["a.glb", "rocks/b.glb", "rocks/deep/c.glb"]

    polykiln.build("assets/a.ply", "alone", **OPTIONS)
    assert Path("out/a.glb").read_bytes() == Path("alone/a.glb").read_bytes()
    times = [Path("out", name).stat().st_mtime_ns for name in files_in()]
    again = polykiln.build("assets", "out", **OPTIONS)
    assert (again["built"], again["up_to_date"], again["failed"]) == (0, 3, 2)
    assert again["assets"][0] == json.loads(Path("out/a.report.json").read_text())
    assert times == [Path("out", name).stat().st_mtime_ns for name in files_in()]


def test_each_kind_of_change_is_noticed_and_named(capsys, monkeypatch):
    balls("assets/a.ply", "assets/b.ply", "assets/c.ply", "assets/d.ply", "assets/e.ply")
    write(TEXTURED)
    paint("assets/textures/wood.png", 10)
    before = everything()
    assert set(work(capsys).values()) == {"it is new"}
    assert everything() == before
    batch(capsys)
    assert work(capsys, "--threads", "1", "--jobs", "3", "--fail-on", "rig") == {}

    status = Path("assets/a.ply").stat()
    shutil.copyfile("assets/b.ply", "assets/a.ply")
    os.utime("assets/a.ply", ns=(status.st_atime_ns, status.st_mtime_ns))
    Path("assets/b.ply").touch()
    Path("out/c.glb").unlink()
    Path("out/d.glb").write_bytes(Path("out/d.glb").read_bytes()[::-1])
    write({"assets/polykiln.toml": "[overrides.'e.*']\nunlit = true"})
    paint("assets/textures/wood.png", 20)
    assert work(capsys) == {
        "out/a": "assets/a.ply changed",
        "out/c": "out/c.glb is missing",
        "out/d": "out/d.glb changed",
        "out/e": "its options changed",
        "out/tile": "assets/textures/wood.png changed",
    }
    assert batch(capsys)["built"] == 5
    paint("assets/wood.png", 30)
    assert work(capsys) == {"out/tile": "assets/wood.png appeared"}
    monkeypatch.setattr(freshness, "code_version", lambda: "another")
    assert list(work(capsys).values()) == ["polykiln changed"] * 6


def test_a_missing_texture_that_turns_up_anywhere_is_noticed(capsys):
    write(TEXTURED)
    Path("textures").mkdir()
    batch(capsys)
    paint("textures/wood.png", 10)
    assert list(work(capsys)) == ["out/tile"]


def test_a_rerun_reads_no_model(capsys, monkeypatch):
    write(TEXTURED)
    paint("assets/wood.png", 10)
    for path in Path("assets").iterdir():
        os.utime(path, (0, 0))
    batch(capsys)
    monkeypatch.setattr(freshness, "content_of", None)
    monkeypatch.setattr(freshness, "files_of", None)
    assert batch(capsys)["up_to_date"] == 1


def test_a_library_that_moves_stays_up_to_date(capsys, monkeypatch):
    balls("assets/rock.ply", "assets/rock.stl")
    batch(capsys)
    Path("assets").rename("art")
    shutil.copytree("out", "copy")
    monkeypatch.chdir("art")
    result = batch(capsys, "--prune", sources=["."], output="../copy")
    assert (result["up_to_date"], result["pruned"]) == (2, [])
    assert Path(result["assets"][0]["output"]) == Path("../copy/rock-ply.glb")


def test_equal_names_stay_apart_and_a_newcomer_takes_none(capsys):
    balls("assets/rock.stl", "assets/Tree.ply", "assets/tree.stl", "assets/tree-stl.ply")
    batch(capsys)
    assert files_in(pattern="*.glb") == ["Tree-ply.glb", "assets-tree.glb", "rock.glb", "tree-stl.glb"]
    balls("assets/rock.ply", "more/rock.ply")
    Path("assets/Tree.ply").unlink()
    assert list(work(capsys)) == ["out/rock-ply"]
    assert list(work(capsys, sources=["more"])) == ["out/rock-ply"]


def test_side_files_stay_apart(capsys):
    words = "--maps", "height", "--lods", "2", "--bake-lods"
    balls("assets/rock.ply")
    assert "rock.lod1.height.png" in batch(capsys, *words)["assets"][0]["files"]
    balls("assets/rock.lod1.ply")
    newcomer, rock = batch(capsys, *words)["assets"]
    assert not newcomer["files"].keys() & rock["files"].keys()
    assert work(capsys, *words) == {}


def test_no_output_replaces_another_assets_texture(capsys):
    balls("assets/rock.ply")
    write(TEXTURED | {"assets/tile.mtl": "newmtl a\nmap_Kd ../out/rock.height.png\n"})
    paint("out/rock.height.png", 10)
    painted = Path("out/rock.height.png").read_bytes()
    assert "would overwrite" in batch(capsys, "--maps", "height", status=1)["assets"][0]["error"]
    assert Path("out/rock.height.png").read_bytes() == painted


def test_pruning_takes_only_our_own_unchanged_orphans(capsys):
    balls(*(f"assets/{name}.ply" for name in ("old/gone", "edited", "broken", "kept", "skipped", "faulty/a", "swap")))
    balls("other/b.ply")
    batch(capsys, "--maps", "normal,height")
    batch(capsys, sources=["other"])
    for name in ("old/gone", "edited", "swap"):
        Path(f"assets/{name}.ply").unlink()
    write({"out/edited.glb": "mine", "out/mine.glb": "mine", "assets/broken.ply": "?", "assets/swap.obj": "?"})
    write({"assets/polykiln.toml": "[overrides.'skipped.*']\nskip = true", "assets/faulty/polykiln.toml": "?"})
    before = files_in()
    assert batch(capsys, status=1)["pruned"] == []
    listed = batch(capsys, "--prune", "--dry-run", status=1)["pruned"]
    assert files_in() == before
    assert batch(capsys, "--prune", status=1)["pruned"] == listed
    whole = [f"{name}.{kind}" for name in ("old/gone", "skipped") for kind in ("glb", "height.png", "report.json")]
    assert set(before) - set(files_in()) == {*whole, "kept.height.png", "edited.height.png", "edited.report.json"}
    assert not Path("out/old").exists()


def test_nothing_is_pruned_when_the_library_is_not_there(capsys):
    balls("assets/a.ply")
    batch(capsys)
    Path("assets").rename("unmounted")
    assert "no such file" in batch(capsys, "--prune", "--dry-run", status=1)["assets"][0]["error"]
    assert batch(capsys, "--prune", status=1)["pruned"] == []


def test_an_orphan_that_became_a_texture_is_not_pruned(capsys):
    balls("assets/rock.ply")
    batch(capsys, "--maps", "height")
    Path("assets/rock.ply").unlink()
    write(TEXTURED | {"assets/tile.mtl": "newmtl a\nmap_Kd ../out/rock.height.png\n"})
    batch(capsys, "--prune")
    assert files_in(pattern="rock.*") == ["rock.height.png"]


def test_targets_are_kept_apart_and_one_that_is_not_asked_for_is_not_pruned(capsys):
    balls("assets/sub/a.ply")
    write({"assets/polykiln.toml": "[targets.one]\nunlit = true\n[targets.two]\noutput = '../game'"})
    assert [asset["target"] for asset in batch(capsys)["assets"]] == ["one", "two"]
    assert (files_in(pattern="*.glb"), files_in("game", "*.glb")) == (["one/sub/a.glb"], ["sub/a.glb"])
    assert batch(capsys, "--target", "two", "--prune")["pruned"] == []
    write({"assets/polykiln.toml": "[targets.two]\noutput = '../game'"})
    assert batch(capsys, "--prune")["up_to_date"] == 1
    assert files_in() == []


def test_a_target_that_fails_does_not_cost_the_others(capsys):
    balls("assets/a.ply")
    write({"assets/polykiln.toml": "[targets.one]\nmax_bytes = 10\n[targets.two]"})
    one, two = batch(capsys, status=1)["assets"]
    assert "target one: it cannot fit" in one["error"]
    assert ("error" in two, files_in(pattern="*.glb")) == (False, ["two/a.glb"])


def test_a_part_that_a_library_leaves_out_need_not_be_in_every_model(capsys):
    cards = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 1\no Body\nf 1 2 3\n"
    write({"assets/bare.obj": cards, "assets/caped.obj": cards + "o Cape\nf 2 4 3\n"})
    assert [each["source_triangles"] for each in batch(capsys, "--without", "Cape*")["assets"]] == [1, 1]


def test_an_engines_script_is_shared_and_its_settings_are_its_own(capsys):
    balls("assets/a.ply", "assets/b.ply")
    batch(capsys, "--preset", "godot")
    imported = Path("out/b.glb.import").read_text() + "nodes/root_scale=2.0\n"
    write({"out/b.glb.import": imported})
    assert work(capsys, "--preset", "godot") == {}
    Path("assets/a.ply").unlink()
    Path("out/b.glb").unlink()
    assert batch(capsys, "--preset", "godot", "--prune")["built"] == 1
    assert files_in() == ["b.glb", "b.glb.import", "b.godot.json", "b.report.json", "polykiln_godot.gd"]
    assert Path("out/b.glb.import").read_text() == imported


@pytest.mark.parametrize(
    ("engine", "script"), [("godot", GODOT_SCRIPT), ("unity", UNITY_SCRIPT), ("unreal", UNREAL_SCRIPT)]
)
def test_a_librarys_assets_share_their_folders_script(capsys, engine, script):
    balls("assets/a.ply", "assets/b.ply", "assets/sub/c.ply")
    batch(capsys, "--engine", engine, "--prune")
    Path("assets/a.ply").unlink()
    batch(capsys, "--engine", engine, "--prune")
    assert files_in(pattern="a.*") == []
    top, below = (Path("out", folder, script).read_bytes() for folder in ("", "sub"))
    assert (top != below) == (engine == "unity")


def test_a_record_cannot_lead_pruning_out_of_its_folder(capsys):
    balls("assets/a.ply", "assets/b.ply")
    batch(capsys)
    Path("assets/a.ply").unlink()
    shutil.copy("out/a.glb", "a.glb")
    for path in Path("out/.polykiln").glob("*.json"):
        path.write_text(path.read_text().replace('"a.glb"', '"../a.glb"'))
    batch(capsys, "--prune")
    assert Path("a.glb").exists()


def test_damaged_records_are_built_again_and_later_ones_refused(capsys):
    balls("assets/a.ply")
    batch(capsys)
    (record,) = Path("out/.polykiln").glob("*.json")
    text = record.read_text()
    for damaged in (text[:50], "[]", text.replace('"files"', '"flies"')):
        record.write_text(damaged)
        assert work(capsys) == {"out/a": "it is new"}
    record.write_text(text.replace('"version": 1', '"version": 2'))
    assert "a later polykiln" in batch(capsys, status=2)["error"]


def test_what_is_no_asset_is_passed_over(capsys):
    balls("assets/a.ply", "assets/.trash/b.ply", "assets/._a.ply", "assets/out/c.ply", "beside.ply", "far/d.ply")
    balls("assets/hero.ply", "assets/proxy.glb", "assets/walk.glb", "assets/sub/e.ply")
    recipe = "source = 'hero.ply'\nrig = 'proxy.glb'\nclips = ['walk.glb']"
    write({"assets/knight.toml": recipe, "assets/pyproject.toml": "[tool.coverage]\nsource = ['x']"})
    polykiln.build("assets/a.ply", "assets", **OPTIONS)
    for name, target in {"loop": ".", "up": "..", "alias": "sub", "linked": "../far", "knot": "knot"}.items():
        Path("assets", name).symlink_to(target)
    expected = [f"assets/out/{name}" for name in ("a", "hero", "linked/d", "sub/e")]
    assert list(work(capsys, output="assets/out")) == expected
    write({"assets/knight.toml": recipe + "\n= ="})
    assert list(work(capsys, output="assets/out", status=1)) == [name for name in expected if "hero" not in name]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("assets -o assets", "its own output folder"),
        ("empty -o out --prune", "holds no models"),
        ("assets", "no output folder"),
        ("assets -o out --preset wbe", "no preset wbe"),
        ("assets -o out --combine", "--combine takes files"),
        ("assets -o out --fail-on missing-files", "Did you mean missing-file?"),
        ("assets -o out --scheduler localhost", "must be an address"),
    ],
)
def test_bad_usage_writes_nothing(capsys, words, cause):
    balls("assets/a.ply")
    Path("empty").mkdir()
    before = everything()
    assert run(["build", *words.split()]) == 2
    assert cause in capsys.readouterr().err
    assert everything() == before


def test_two_batches_do_not_share_an_output_folder(capsys):
    balls("assets/a.ply")
    with locking(Path("out")):
        assert "another batch" in batch(capsys, status=2)["error"]


def test_chosen_warnings_fail_an_asset_whether_built_cached_or_up_to_date(capsys):
    write(TEXTURED)
    assert batch(capsys, "--fail-on", "budget,rig")["failed"] == 0
    result = batch(capsys, "--fail-on", "missing-file", status=1)
    assert (result["up_to_date"], result["failed"]) == (1, 1)
    assert "wood.png" in result["assets"][0]["error"]
    for _ in ("built", "cached"):
        assert run(["build", "assets/tile.obj", "-o", "one", "--cache-dir", "c", "--fail-on", "missing-file"]) == 1
    report = json.loads(Path("one/tile.report.json").read_text())
    assert (report["warning_kinds"], "clean" in report["cached"]) == (["missing-file", "ignored"], True)
    with pytest.raises(polykiln.PolykilnError, match=r"\[missing-file\] tile.obj: The texture"):
        balls("ball.ply")
        polykiln.build(["assets/tile.obj", "ball.ply"], "two", combine=True, fail_on="all", **OPTIONS)


def test_a_watched_folder_builds_what_is_added_or_saved():
    balls("assets/a.ply")
    results = watch_batch([Path("assets")], Path("assets/out"), parse_options(OPTIONS), Observer())
    assert next(results).count("built") == 1
    balls("assets/new/b.ply")
    assert [outcome.state for outcome in next(results).outcomes] == ["up to date", "built"]
    write({"assets/a.ply": "?"})
    assert [outcome.state for outcome in next(results).outcomes] == ["failed", "up to date"]
