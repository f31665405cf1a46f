"""The command line's grammar."""

import argparse
import glob
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from polykiln.cli.synth import SYNTH_COMMANDS, add_synth_arguments
from polykiln.cli.terrain import add_terrain_arguments
from polykiln.cli.viewing import VIEWING_COMMANDS, add_viewing_arguments
from polykiln.core.errors import PolykilnError
from polykiln.core.version import __version__
from polykiln.pipeline.option_parsing import flag_of
from polykiln.pipeline.options import CONVERT_OPTIONS, DECLARATIONS
from polykiln.pipeline.options.declaration import Declaration
from polykiln.pipeline.rebake.options import BAKE_DECLARATIONS
from polykiln.pipeline.terrain.options import TERRAIN_DECLARATIONS
from polykiln.pipeline.values import PATHS, SWITCH, did_you_mean
from polykiln.pipeline.viewing.options import VIEWING_DECLARATIONS

DEMO_FOLDER = "polykiln-demo"
_COMMANDS = {
    "build": "Turn high-poly sources into engine-ready assets.",
    "bake": "Bake a high poly's maps onto your own low poly and UVs.",
    "demo": "Build a sculpt that comes with polykiln; needs no file.",
    "convert": "Change a model's format, with no cleaning or reduction.",
    "compare": "Measure the difference between two models.",
    "doctor": "Find the faults in any asset: what, where, which stage made them, and the fix.",
    "terrain": "Turn an elevation file into a world to fly over, and into meshes and maps for engines.",
    **VIEWING_COMMANDS,
    **SYNTH_COMMANDS,
    "schema": "Print the JSON Schema of recipes.",
}

_OPTIONS = {
    "build": DECLARATIONS,
    "demo": DECLARATIONS,
    "bake": BAKE_DECLARATIONS,
    "terrain": TERRAIN_DECLARATIONS,
    **VIEWING_DECLARATIONS,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise PolykilnError(f"{message}. See {self.prog} --help.")


def parse_arguments(words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="polykiln", description="Compile high-poly sources into engine-ready assets.")
    parser.add_argument("--version", action="version", version=f"polykiln {__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    # Abbreviations would turn ambiguous as flags are added, and break scripts.
    commands = {
        name: subparsers.add_parser(name, help=text, description=text, allow_abbrev=False)
        for name, text in _COMMANDS.items()
    }
    build, bake, demo, convert, compare = (commands[name] for name in ("build", "bake", "demo", "convert", "compare"))
    build.add_argument(
        "sources", nargs="+", type=Path, metavar="SOURCE", help="A model, a NAME.sdf.toml, a recipe.toml, or a folder."
    )
    build.add_argument("-o", "--output", type=_folder, metavar="DIR", help="The output folder.")
    bake.add_argument("high", type=Path, metavar="HIGH", help="The model whose detail is baked.")
    bake.add_argument("low", type=Path, metavar="LOW", help="The model with UVs. It may be the same file.")
    bake.add_argument("-o", "--output", type=_folder, metavar="DIR", required=True, help="The output folder.")
    demo.add_argument(
        "-o", "--output", type=_folder, metavar="DIR", default=DEMO_FOLDER, help=f"Default: {DEMO_FOLDER}."
    )
    convert.add_argument("source", type=Path, metavar="SOURCE", help="A model, or a scene.toml for a GLB.")
    convert.add_argument("target", type=Path, metavar="OUT.glb|.fbx|.obj|.ply")
    for name in CONVERT_OPTIONS:
        convert.add_argument(flag_of(name), metavar=DECLARATIONS[name].placeholder, help=DECLARATIONS[name].help)
    convert.add_argument("--limit", action="store_true", help="Move the subdivided vertices onto the limit surface.")
    convert.add_argument(
        "--vertex-animation", action="store_true", help="Write a still mesh, and textures that play its clips."
    )
    compare.add_argument("first", type=Path, metavar="A", help="The reference.")
    compare.add_argument("second", type=Path, metavar="B")
    compare.add_argument("--report", type=Path, metavar="FILE.html", help="Also write a page of pictures.")
    commands["doctor"].add_argument("file", type=Path, metavar="FILE", help="The asset.")
    commands["doctor"].add_argument("--source", type=Path, metavar="HIGH", help="The high poly that it stands for.")
    commands["doctor"].add_argument("--report", type=Path, metavar="FILE.html", help="Also write a page of pictures.")
    add_terrain_arguments(commands["terrain"], _folder)
    add_viewing_arguments(commands)
    add_synth_arguments(commands["synth"], _folder)
    for command in commands.values():
        command.add_argument("--json", action="store_true", help="Print one JSON object on stdout.")
    for name, declarations in _OPTIONS.items():
        _add_options(commands[name], declarations)

    if words and words[0] not in commands and not words[0].startswith("-"):
        hint = did_you_mean(words[0], commands) or " See polykiln --help."
        raise PolykilnError(f"there is no command {words[0]}.{hint}")
    arguments, unknown = parser.parse_known_args(_with_negative_values_attached(words))
    for word in unknown:
        if word.startswith("-"):
            flag = word.partition("=")[0]
            known = [*map(flag_of, _OPTIONS[arguments.command]), "--output"] if arguments.command in _OPTIONS else []
            raise PolykilnError(f"{arguments.command} has no flag {flag}.{did_you_mean(flag, [*known, '--json'])}")
        if arguments.command == "synth" and arguments.input is None:  # argparse gives up on it at the first flag
            arguments.input = word
            continue
        if arguments.command != "build":
            commands[arguments.command].error(f"{word} is one argument too many")
        arguments.sources.append(Path(word))
    if arguments.command == "build":
        arguments.sources = [match for source in arguments.sources for match in _matches(source)]
        arguments.clips = arguments.clips and [match for word in arguments.clips for match in _clip_files(word)]
    return arguments


def _folder(text: str) -> Path:
    """An unset shell variable must not stand for the current folder."""
    if not text:
        raise argparse.ArgumentTypeError("the folder's name is empty")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (the method raises for a name such as ~drafts)


def _clip_files(word: str) -> list[Path]:
    """Commas part the items, as in every other list, unless they are in a file's name."""
    items = [word] if os.path.lexists(word) else word.split(",")
    return [match for item in items for match in _matches(Path(item))]


def _matches(source: Path) -> list[Path]:
    """Windows shells leave wildcards to the program. Brackets stay text, as they do there."""
    if os.path.lexists(source) or not {"*", "?"} & set(str(source)):
        return [source]
    return sorted(map(Path, glob.glob(str(source).replace("[", "[[]")))) or [source]  # noqa: PTH207 (may be absolute)


def _add_options(parser: argparse.ArgumentParser, declarations: Mapping[str, Declaration]) -> None:
    titles = dict.fromkeys(declared.group for declared in declarations.values())
    groups = {title: parser.add_argument_group(title.lower()) for title in titles}
    for name, declared in declarations.items():
        text = declared.help.replace("%", "%%")
        if declared.kind is SWITCH:
            groups[declared.group].add_argument(flag_of(name), action="store_true", default=None, help=text)
        elif declared.kind is PATHS:
            groups[declared.group].add_argument(
                flag_of(name), metavar=declared.placeholder, nargs="+", action="extend", help=text
            )
        else:
            groups[declared.group].add_argument(flag_of(name), dest=name, metavar=declared.placeholder, help=text)


def _with_negative_values_attached(words: Sequence[str]) -> list[str]:
    """argparse would take the value in `--rotate -90,0,0` for a flag."""
    valued = {flag_of(name) for each in _OPTIONS.values() for name in each if each[name].kind is not SWITCH}
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in valued and re.match(r"-([\d.]|inf|nan)", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined
