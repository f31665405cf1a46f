"""The command line's grammar."""

import argparse
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, NoReturn

from polykiln.cli.help import COMMAND_HELP, EXIT_CODES, OVERVIEW, Formatter, description_of, usage_of
from polykiln.cli.paths import clip_files, matches, path_argument
from polykiln.cli.slips import no_such_command, no_such_flag
from polykiln.core.errors import PolykilnError
from polykiln.core.version import __version__
from polykiln.pipeline.options.commands import FLAGS
from polykiln.pipeline.options.declaration import REQUIRED, Declaration, flag_of
from polykiln.pipeline.synth.kinds import INPUTS
from polykiln.pipeline.terrain.options import RECIPE_SUFFIX
from polykiln.pipeline.values import PATH, PATHS, SWITCH


class _Argument(NamedTuple):
    name: str
    placeholder: str
    help: str
    nargs: str | None = None
    parse: Callable[[str], object] = path_argument


_SHOWN = _Argument("file", "FILE", "A model, a terrain or a scene.toml.")
_INPUTS = "".join(f"{kind}: {taken}.\n" for kind, taken in INPUTS.items())
_ARGUMENTS = {
    "build": [_Argument("sources", "SOURCE", "A model, a NAME.sdf.toml, a recipe.toml, or a folder.", "+")],
    "bake": [
        _Argument("high", "HIGH", "The model whose detail is baked."),
        _Argument("low", "LOW", "The model with UVs. It may be the same file."),
    ],
    "convert": [
        _Argument("source", "SOURCE", "A model, or a scene.toml for a GLB."),
        _Argument("target", "OUT", "A .glb, .fbx, .obj or .ply file."),
    ],
    "compare": [
        _Argument("first", "A", "The reference."),
        _Argument("second", "B", "The model that is measured against it."),
    ],
    "doctor": [_Argument("file", "FILE", "The asset.")],
    "terrain": [_Argument("file", "DEM", f"An elevation file, or a NAME{RECIPE_SUFFIX}.", "?")],
    "render": [_SHOWN],
    "view": [_SHOWN],
    "synth": [
        _Argument("kind", "KIND", f"One of: {', '.join(INPUTS)}.", parse=str),
        _Argument("input", "INPUT", f"{_INPUTS}Only wang needs one.", "?", str),
    ],
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        for action in self._actions:
            if message == f"argument {'/'.join(action.option_strings)}: expected one argument":
                message = f"{action.option_strings[-1]} needs a value: {action.metavar}"
            elif message.startswith(f"argument {'/'.join(action.option_strings)}: ignored explicit argument"):
                message = f"{action.option_strings[-1]} is a switch, and takes no value"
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
    for name, command in commands.items():
        for each in _ARGUMENTS.get(name, ()):
            command.add_argument(each.name, metavar=each.placeholder, help=each.help, nargs=each.nargs, type=each.parse)
        _add_flags(command, FLAGS[name], lists_groups=name != "demo")
        command.add_argument("--json", action="store_true", help="Print one JSON object on stdout.")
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


def _add_flags(parser: argparse.ArgumentParser, flags: Mapping[str, Declaration], *, lists_groups: bool) -> None:
    """One that is not given is None, so that a recipe can set it."""
    titles = dict.fromkeys(declared.group for declared in flags.values())
    groups = {title: parser.add_argument_group(title.lower()) if title else parser for title in titles}
    for name, declared in flags.items():
        spellings, how = [flag_of(name)], dict[str, Any](metavar=declared.placeholder)
        if declared.kind is SWITCH:
            how = {"action": "store_true", "default": None}
        elif declared.kind is PATHS:
            how |= {"nargs": "+", "action": "extend"}
        elif declared.kind is PATH:
            how["type"] = path_argument
        if name == "output":
            spellings.insert(0, "-o")
            how |= {"required": True} if declared.default is REQUIRED else {"default": declared.default}
        text = declared.help.replace("%", "%%") if lists_groups or not declared.group else argparse.SUPPRESS
        groups[declared.group].add_argument(*spellings, dest=name, help=text, **how)


def _with_negative_values_attached(words: Sequence[str]) -> list[str]:
    """argparse would take the value in `--rotate -90,0,0` for a flag."""
    valued = {flag_of(name) for name, declared in FLAGS.get(words[0], {}).items() if declared.kind is not SWITCH}
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in valued and re.match(r"-([\d.]|inf|nan)", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined
