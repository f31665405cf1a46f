"""The command line's grammar."""

import argparse
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NoReturn

from polykiln.cli.help import COMMAND_HELP, EXIT_CODES, OVERVIEW, Formatter, description_of, usage_of
from polykiln.cli.paths import clip_files, matches, path_argument
from polykiln.cli.slips import no_such_command, no_such_flag
from polykiln.cli.synth import add_synth_arguments
from polykiln.cli.terrain import add_terrain_arguments
from polykiln.cli.viewing import add_viewing_arguments
from polykiln.core.errors import PolykilnError
from polykiln.core.version import __version__
from polykiln.pipeline.option_parsing import flag_of
from polykiln.pipeline.options import CONVERT_OPTIONS, DECLARATIONS
from polykiln.pipeline.options.declaration import Declaration
from polykiln.pipeline.rebake.options import BAKE_DECLARATIONS
from polykiln.pipeline.terrain.options import TERRAIN_DECLARATIONS
from polykiln.pipeline.values import PATHS, SWITCH
from polykiln.pipeline.viewing.options import VIEWING_DECLARATIONS

DEMO_FOLDER = "polykiln-demo"
_OPTIONS = {
    "build": DECLARATIONS,
    "demo": DECLARATIONS,
    "bake": BAKE_DECLARATIONS,
    "terrain": TERRAIN_DECLARATIONS,
    **VIEWING_DECLARATIONS,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        for action in self._actions:
            if message == f"argument {'/'.join(action.option_strings)}: expected one argument":
                message = f"{action.option_strings[-1]} needs a value: {action.metavar}"
        message = message.replace("the following arguments are required:", f"{self.prog} also needs")
        raise PolykilnError(f"{message}. See {self.prog} --help.")


def make_parsers() -> tuple[argparse.ArgumentParser, Mapping[str, argparse.ArgumentParser]]:
    """The program's, and each command's by its name."""
    parser = _Parser(prog="polykiln", description=OVERVIEW, epilog=EXIT_CODES, formatter_class=Formatter)
    parser.add_argument("--version", action="version", version=f"polykiln {__version__}")
    subparsers = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND", required=True)
    commands = {
        name: subparsers.add_parser(
            name,
            help=command.summary,
            usage=usage_of(name),
            description=description_of(name),
            formatter_class=Formatter,
            allow_abbrev=False,  # they would turn ambiguous as flags are added, and break scripts
        )
        for name, command in COMMAND_HELP.items()
    }
    build, bake, demo, convert, compare = (commands[name] for name in ("build", "bake", "demo", "convert", "compare"))
    build.add_argument(
        "sources",
        nargs="+",
        type=path_argument,
        metavar="SOURCE",
        help="A model, a NAME.sdf.toml, a recipe.toml, or a folder.",
    )
    build.add_argument("-o", "--output", type=path_argument, metavar="DIR", help="The output folder.")
    bake.add_argument("high", type=path_argument, metavar="HIGH", help="The model whose detail is baked.")
    bake.add_argument("low", type=path_argument, metavar="LOW", help="The model with UVs. It may be the same file.")
    bake.add_argument("-o", "--output", type=path_argument, metavar="DIR", required=True, help="The output folder.")
    demo.add_argument(
        "-o",
        "--output",
        type=path_argument,
        metavar="DIR",
        default=DEMO_FOLDER,
        help=f"The output folder. Default: {DEMO_FOLDER}.",
    )
    demo.add_argument("--world", action="store_true", help="Build and show a whole coast in place of the sculpt.")
    convert.add_argument("source", type=path_argument, metavar="SOURCE", help="A model, or a scene.toml for a GLB.")
    convert.add_argument("target", type=path_argument, metavar="OUT", help="A .glb, .fbx, .obj or .ply file.")
    for name in CONVERT_OPTIONS:
        convert.add_argument(flag_of(name), metavar=DECLARATIONS[name].placeholder, help=DECLARATIONS[name].help)
    convert.add_argument("--limit", action="store_true", help="Move the subdivided vertices onto the limit surface.")
    convert.add_argument(
        "--vertex-animation", action="store_true", help="Write a still mesh, and textures that play its clips."
    )
    compare.add_argument("first", type=path_argument, metavar="A", help="The reference.")
    compare.add_argument("second", type=path_argument, metavar="B", help="The model that is measured against it.")
    compare.add_argument("--report", type=path_argument, metavar="FILE.html", help="Also write a page of pictures.")
    commands["doctor"].add_argument("file", type=path_argument, metavar="FILE", help="The asset.")
    commands["doctor"].add_argument(
        "--source", type=path_argument, metavar="HIGH", help="The high poly that it stands for."
    )
    commands["doctor"].add_argument(
        "--report", type=path_argument, metavar="FILE.html", help="Also write a page of pictures."
    )
    add_terrain_arguments(commands["terrain"])
    add_viewing_arguments(commands)
    add_synth_arguments(commands["synth"])
    for command in commands.values():
        command.add_argument("--json", action="store_true", help="Print one JSON object on stdout.")
    for name, declarations in _OPTIONS.items():
        _add_options(commands[name], declarations, is_listed=name != "demo")
    return parser, commands


def parse_arguments(words: Sequence[str]) -> argparse.Namespace:
    parser, commands = make_parsers()
    if not words:
        parser.error(f"name a COMMAND: {', '.join(commands)}")
    if words[0] not in commands and not words[0].startswith("-"):
        raise PolykilnError(no_such_command(words[0], commands))
    arguments, unknown = parser.parse_known_args(_with_negative_values_attached(words))
    command = commands[arguments.command]
    for word in unknown:
        if word.startswith("-"):
            raise PolykilnError(no_such_flag(word.partition("=")[0], arguments.command, commands))
        if arguments.command == "synth" and arguments.input is None:  # argparse gives up on it at the first flag
            arguments.input = word
        elif arguments.command == "build" and word:
            arguments.sources.append(path_argument(word))
        else:
            command.error(f"{word or 'an empty word'} is one argument too many")
    if arguments.command == "build":
        if any(flag == "--report" and word.lower().endswith(".html") for flag, word in pairwise(words)):
            command.error("build's --report takes no name: it writes NAME.report.html into the output folder")
        arguments.sources = [match for source in arguments.sources for match in matches(source)]
        arguments.clips = arguments.clips and [match for word in arguments.clips for match in clip_files(word)]
    return arguments


def _add_options(parser: argparse.ArgumentParser, declarations: Mapping[str, Declaration], *, is_listed: bool) -> None:
    titles = dict.fromkeys(declared.group for declared in declarations.values())
    groups = {title: parser.add_argument_group(title.lower()) for title in titles}
    for name, declared in declarations.items():
        text = declared.help.replace("%", "%%") if is_listed else argparse.SUPPRESS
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
