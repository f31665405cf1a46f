"""`--help`, and what is said of a slip on the command line."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from polykiln.cli.arguments import make_parsers, parse_arguments
from polykiln.cli.commands import COMMANDS
from polykiln.cli.help import COMMAND_HELP
from polykiln.cli.main import run
from polykiln.cli.viewing import _camera_line
from polykiln.pipeline.options import DECLARATIONS
from polykiln.pipeline.options.commands import FLAGS
from polykiln.pipeline.options.declaration import flag_of, parse_declared
from polykiln.pipeline.options.parsing import parse_options
from polykiln.pipeline.rebake.options import BAKE_DECLARATIONS, parse_bake_options
from polykiln.pipeline.viewing.options import parse_viewing_options


def help_of(capsys, *words):
    with pytest.raises(SystemExit):
        run([*words, "--help"])
    return capsys.readouterr().out


def test_no_help_loads_a_heavy_library():
    program = (
        "import contextlib, sys\n"
        "from polykiln.cli.main import run\n"
        f"for words in {[[], *([name] for name in COMMANDS)]}:\n"
        "    with contextlib.suppress(SystemExit):\n"
        "        run([*words, '--help'])\n"
        "print(*sys.modules)"
    )
    *text, loaded = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    assert sum(line.startswith("usage: ") for line in text) == len(COMMANDS) + 1
    assert not {"numba", "wgpu", "numpy", "scipy", "rich"} & set(loaded.split())


@pytest.mark.parametrize("name", COMMANDS)
def test_help_opens_with_one_line_of_usage_and_explains_every_argument(capsys, name):
    usage, blank, *rest = help_of(capsys, name).splitlines()
    assert usage.startswith(f"usage: polykiln {name} ") and blank == ""
    assert all(f"  polykiln {name} {words}" in rest for words in COMMAND_HELP[name].examples)
    assert all(action.help for action in make_parsers()[1][name]._actions)


@pytest.mark.parametrize(
    ("name", "words"), [(name, words) for name, command in COMMAND_HELP.items() for words in command.examples]
)
def test_the_examples_hold_real_flags_and_values(name, words):
    given = vars(parse_arguments([name, *words.split()]))
    assert given["command"] == name
    parse_declared(FLAGS[name], given)
    if name in ("build", "demo"):
        parse_options({key: given[key] for key in DECLARATIONS}, flag_of)
    elif name == "bake":
        parse_bake_options({key: given[key] for key in BAKE_DECLARATIONS}, flag_of)
    elif name in ("render", "view"):
        parse_viewing_options(given)


def test_a_switch_takes_no_negative_value_from_its_namesake_in_another_command():
    assert list(map(str, parse_arguments(["build", "--report", "-1"]).sources)) == ["-1"]


def test_every_flag_comes_from_a_declaration():
    for name, parser in make_parsers()[1].items():
        flags = {action.option_strings[-1] for action in parser._get_optional_actions()}
        assert flags == {"--help", "--json", *map(flag_of, FLAGS[name])}


def test_demo_takes_the_flags_of_build_without_listing_them_again(capsys):
    assert "--lods" not in help_of(capsys, "demo")
    assert parse_arguments(["demo", "--lods", "2"]).lods == "2"


def test_the_presets_that_synth_names_exist():
    from polykiln.pipeline.synth.kinds import INPUTS
    from polykiln.pipeline.synth.noise.presets import PRESETS as NOISES
    from polykiln.pipeline.synth.smoke.presets import PRESETS as SMOKES

    for kind, presets in (("noise", NOISES), ("smoke", SMOKES)):
        assert set(INPUTS[kind].split("such as ")[1].replace(" or", ",").split(", ")) <= set(presets)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("", "name a COMMAND: build, bake,"),
        ("help", "See polykiln --help."),
        ("statue.ply -o out", "put build before it"),
        ("build a.ply -o out --tris 500", "Did you mean --triangles?"),
        ("build a.ply -o out --resolution=512", "Did you mean --texture-size?"),
        ("build a.ply -o out --zzz", "See polykiln build --help."),
        ("build a.ply -o out --report page.html", "takes no name"),
        ("bake a.ply -o out", "polykiln bake also needs LOW."),
        ("bake a.ply b.obj -o out --triangles 500", "It is for build."),
        ("convert a.ply -o b.glb", "polykiln convert SOURCE OUT"),
        ("convert a.ply b.glb --subdivde 2", "Did you mean --subdivide?"),
        ("doctor a.glb --sorce b.ply", "Did you mean --source?"),
        ("doctor a.glb --report", "--report needs a value: FILE.html."),
        ("terrain a.tif -o out --preset unity", "Did you mean --outputs?"),
        ("render a.glb -o a.png --lod 2", "Did you mean --level?"),
        ("view a.glb --frames 2", "It is for render."),
        ("render a.ply -o a.png --unit mm", "It is for build, bake and convert."),
        ("bake a.ply b.obj -o out --cage c.obj", "It needs none"),
        ("bake a.ply b.obj -o out --preset unreal", "use --green down."),
        ("bake a.ply b.obj -o out --maps ao", "Did you mean occlusion?"),
        ("bake a.ply b.obj -o out --green DirectX", "Did you mean down?"),
        ("build a.ply -o out --merge=true", "--merge is a switch, and takes no value."),
        ("terrain a.tif -o out --max-error 1%", "a number from 0 to 1,000,000, not"),
    ],
)
def test_a_slip_is_told_its_way_out(capsys, command, said):
    assert run(command.split()) == 2
    assert said in capsys.readouterr().err


@pytest.mark.parametrize("command", ["build _ -o out", "build a.ply -o out _", "doctor _", "render a.glb -o _"])
def test_an_unset_variable_is_not_the_current_folder(capsys, command):
    assert run([word.strip("_") for word in command.split()]) == 2
    assert "empty" in capsys.readouterr().err


def test_the_home_folder_is_expanded_where_the_shell_did_not():
    arguments = parse_arguments(["doctor", "~/a.glb", "--source=~/b.ply", "--report=~/c.html"])
    assert {arguments.file.parent, arguments.source.parent, arguments.report.parent} == {Path.home()}
    assert parse_arguments(["render", "a.glb", f"--output=~{os.sep}a.png"]).output == Path.home() / "a.png"


@pytest.mark.parametrize(
    ("position", "target", "printed"),
    [
        ([0.1 + 0.2, 1 / 3, 4.0], [-1e-17, 0.0, 0.0], "0.3,0.33333,4,0,0,0,30"),
        ([500_000.001234567, 0.0, 0.004], [500_000.0, 0.0, 0.0], "500000.00123457,0,0.004,500000,0,0,30"),
        ([1234.56789, 9000.0, 40_000.0], [0.0, 0.0, 0.0], "1234.6,9000,40000,0,0,0,30"),
    ],
)
def test_a_camera_is_printed_as_finely_as_its_view_needs(position, target, printed):
    assert _camera_line({"position": position, "target": target, "field_of_view": 30.0}).split()[-1] == printed


@pytest.mark.parametrize(("shown", "said"), [("", "with --outputs world."), ("tileset.json", "a set of 3D Tiles")])
def test_a_terrain_with_only_tiles_is_told_why_it_is_not_drawn(tmp_path, capsys, shown, said):
    (tmp_path / "terrain.report.json").write_text("{}")
    (tmp_path / "tileset.json").write_text('{"asset": {"version": "1.1"}, "geometricError": 1}')
    assert run(["render", str(tmp_path / shown), "-o", str(tmp_path / "out.png")]) == 2
    assert said in capsys.readouterr().err
