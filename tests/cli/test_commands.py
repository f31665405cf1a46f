import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from built_assets import Asset, blob, save
from coarse import coarse

from polykiln.cli.main import run

QUICK = ["--triangles", "200", "--texture-size", "64", "--maps", "normal", "--lods", "2", "--no-cache"]
HEADER = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
FACES = "element face {}\nproperty list uchar int vertex_indices\n"
POINTS = "end_header\n0 0 0\n1 0 0\n0 1 0\n"


@pytest.fixture(autouse=True)
def _beside_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("ball.ply", *blob(2))


def refusal(capsys, *words):
    """The one line of a command that must leave everything as it was."""
    before = sorted(Path().rglob("*"))
    assert run(words) == 2
    printed = capsys.readouterr()
    assert printed.out == ""
    assert sorted(Path().rglob("*")) == before
    (line,) = printed.err.splitlines()
    return line


def result(capsys, *words, status=0):
    assert run([*words, "--json"]) == status
    return json.loads(capsys.readouterr().out)


def test_build_prints_a_table_and_its_progress(capsys):
    assert run(["build", "ball.ply", "-o", "out", *QUICK, "--rotate", "-90,0,0", "--mirror", "auto"]) == 0
    printed = capsys.readouterr()
    _, first, second, last = printed.out.splitlines()
    assert (first.split()[:2], second.split()[:2]) == (["LOD0", "200"], ["LOD1", "100"])
    assert last.startswith(f"Wrote {Path('out/ball.glb')}")
    assert "simplify: " in printed.err


def test_a_byte_budget_says_which_try_it_is_on(capsys):
    assert run(["build", "ball.ply", "-o", "out", *QUICK, "--max-bytes", "12KB"]) == 0
    tries = re.findall(r"^measure \(try (\d+), up to (\d+) triangles\): ", capsys.readouterr().err, re.MULTILINE)
    trials = json.loads(Path("out/ball.report.json").read_text())["budget"]["trials"]
    assert tries == sorted(dict(tries).items()) and len(tries) == len(trials) > 1
    assert [int(most) for _, most in tries] == pytest.approx([each["triangles"] for each in trials], abs=1)


def test_build_states_the_size_and_what_to_do_in_the_engine(capsys):
    trimesh.creation.box((200, 300, 600)).export("crate.stl")
    assert (
        run(["build", "crate.stl", "-o", "out", "--maps", "none", "--lods", "1", "--preset", "godot", "--no-cache"])
        == 0
    )
    *_, wrote, step = capsys.readouterr().out.splitlines()
    assert "700 m from corner to corner" in wrote
    assert step.startswith("For Godot, ")


@pytest.mark.parametrize(("folder", "is_warned"), [("ball.glb", True), ("v1.2", False)])
def test_an_output_folder_that_is_named_like_a_model_is_warned_of(capsys, folder, is_warned):
    assert run(["build", "ball.ply", "-o", folder, "--dry-run"]) == 0
    assert ("-o names a folder" in capsys.readouterr().err) == is_warned


def test_json_is_the_report(capsys):
    assert result(capsys, "build", "ball.ply", "-o", "out", *QUICK) == json.loads(
        Path("out/ball.report.json").read_text()
    )


def test_json_holds_an_error_too(capsys):
    assert result(capsys, "build", "none.ply", "-o", "out", status=2)["error"].startswith("none.ply: there is no such")


def test_neither_a_faulty_recipe_nor_a_failed_asset_stops_a_batch(capsys):
    Path("bad.toml").write_text('source = "ball.ply"\ntrinagles = 5')
    sources = ["bad.toml", "none.ply", "ball.ply"]
    faulty, failed, built = result(capsys, "build", *sources, "-o", "out", *QUICK, "--jobs", "1", status=1)["assets"]
    assert (faulty["source"], failed["source"], list(built["files"])) == ("bad.toml", "none.ply", ["ball.glb"])
    assert "Did you mean triangles?" in faulty["error"]
    assert "no such file" in failed["error"]


def test_wildcards_that_the_shell_left_are_expanded(capsys):
    for name in ("rock[1]b.ply", "rock[1]a.ply", "rock1.ply"):
        save(name, *blob(1))
    assets = result(capsys, "build", "rock[1]*.ply", "-o", "out", "--dry-run")["assets"]
    assert [asset["source"] for asset in assets] == ["rock[1]a.ply", "rock[1]b.ply"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        ("", "empty"),
        (HEADER + FACES.format(2) + POINTS + "3 0 1 2\n", "promises 2 faces"),
        ("solid a\nfacet normal 0 0 1\n", "STL"),
        (HEADER + FACES.format(1) + POINTS + "3 0 1 7\n", "out of range"),
        (HEADER + POINTS, "point cloud"),
        (HEADER + FACES.format(2_000_000_000) + POINTS, "2,000,000,000"),
        (HEADER + FACES.format(1) + POINTS + "3 0 1 1\n", "no face has"),
    ],
)
@pytest.mark.parametrize("command", ["build bad.ply -o out --no-cache", "compare ball.ply bad.ply"])
def test_a_bad_file_is_named_with_its_cause(capsys, command, content, cause):
    if content is not None:
        Path("bad.ply").write_text(content)
    line = refusal(capsys, *command.split())
    assert line.startswith("bad.ply: ")
    assert cause in line


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--triangles 0", "--triangles must be a whole number from 4 to"),
        ("--triangles 10,000", "without thousands separators"),
        ("--triangles 100,200", "falls from each level"),
        ("--triangles 200,100 --lods 3", "lists 2 levels but --lods is 3"),
        ("--max-error -1", "--max-error must be a length above 0"),
        ("--texture-size 100000", "from 32 to 16,384"),
        ("--texture-size 64 --texel-density 9", "both size the maps"),
        ("--maps normal,ao", "--maps must be one of"),
        ("--maps none --bake-lods", "nothing to bake"),
        ("--crease-angle nan", "from 0 to 180"),
        ("--metallic 2", "from 0 to 1"),
        ("--rotate 90", "three angles"),
        ("--crop 1,0,0,0,1,1", "low corner followed by"),
        ("--mirror w", "one of auto, x, y, z"),
        ("--threads 0", "--threads must be"),
        ("--triangles 8 --atlases 64 --no-cache", "cannot fill 64 atlases"),
    ],
)
def test_an_option_out_of_range(capsys, flags, cause):
    line = refusal(capsys, "build", "ball.ply", "-o", "out", *flags.split())
    assert line.startswith("ball.ply: ")
    assert cause in line


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "COMMAND"),
        ("biuld ball.ply", "Did you mean build?"),
        ("build ball.ply", "no output folder"),
        ("build ball.ply -o out --texturesize 64", "Did you mean --texture-size?"),
        ("build ball.ply -o ball.ply/out", "this is a file"),
        ("build ball.ply --output=", "name is empty"),
        ("build *.stl -o out", "*.stl: there is no such file"),
        ("convert ball.ply ball.ply", "would overwrite this source"),
        ("convert ball.ply ball.dae", "must end in one of"),
        ("compare ball.ply ball.ply ball.ply", "one argument too many"),
    ],
)
def test_bad_usage(capsys, command, cause):
    assert cause in refusal(capsys, *command.split())


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
@pytest.mark.parametrize("command", ["build loop.ply -o out", "build ball.ply -o loop.ply"])
def test_a_loop_of_links_is_refused(capsys, command):
    Path("loop.ply").symlink_to("loop.ply")
    assert refusal(capsys, *command.split(), *QUICK).startswith("loop.ply: ")


def test_control_characters_in_a_name_stay_text(capsys):
    assert refusal(capsys, "build", "a\n\x1b[2J.ply", "-o", "out").startswith(r"a\n\x1b[2J.ply: ")


@pytest.mark.parametrize("suffix", ["glb", "obj", "ply"])
def test_convert_keeps_the_surface(capsys, suffix):
    assert result(capsys, "convert", "ball.ply", f"out/copy.{suffix}")["triangles"] == 320
    positions, faces = blob(2)
    assert trimesh.load_mesh(f"out/copy.{suffix}").triangles == pytest.approx(positions[faces], abs=1e-6)


def test_convert_names_what_the_format_cannot_hold(capsys):
    result(capsys, "build", "ball.ply", "-o", "out", *QUICK)
    (warning,) = result(capsys, "convert", "out/ball.glb", "flat.ply")["warnings"]
    assert "lower levels of detail" in warning


def test_compare_measures_in_the_models_units(capsys):
    for radius in (10, 11):
        trimesh.creation.icosphere(3, radius).export(f"{radius}.stl")
    measured = result(capsys, "compare", "10.stl", "11.stl")
    assert measured["surface_distance"]["mean"] == pytest.approx(1, rel=0.01)
    assert measured["silhouette_share"] == pytest.approx(1 - 100 / 121, rel=0.02)
    assert measured["diagonal"] == pytest.approx(20 * np.sqrt(3))


@coarse("pages")
def test_demo_sculpts_a_million_coloured_triangles_and_builds_them(capsys):
    report = result(capsys, "demo", "-o", "demo", "--texture-size", "64", "--lods", "1", "--no-cache")
    assert 1_000_000 < report["source_triangles"] < 2_000_000
    assert 9900 <= len(Asset(report).corners()) <= 10_000
    assert "color" in report["atlases"][0]["maps"]
    assert Path(report["page"]).samefile("demo/demo_sculpt.report.html")


def test_a_build_needs_no_console():
    program = "import sys, polykiln.cli.main as cli; sys.stdout = sys.stderr = None; cli.main()"
    subprocess.run([sys.executable, "-c", program, "build", "ball.ply", "-o", "out", *QUICK], check=True)
    assert Path("out/ball.glb").exists()


def test_watch_prints_each_build_and_ends_cleanly():
    command = [sys.executable, "-m", "polykiln", "build", "ball.ply", "-o", "out", *QUICK, "--watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert json.loads(process.stdout.readline())["source_triangles"] == 320
            save("next.ply", *blob(3))
            Path("next.ply").replace("ball.ply")
            assert [json.loads(process.stdout.readline())["preview"] for _ in range(2)] == [True, False]
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0 or sys.platform == "win32"  # where a signal kills
