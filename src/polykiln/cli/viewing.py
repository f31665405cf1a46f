"""`render` and `view`: their arguments, and what they print."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from polykiln.cli.printing import print_json, print_lines, print_warnings
from polykiln.cli.progress import showing_progress
from polykiln.pipeline.viewing.options import parse_viewing_options

VIEWING_COMMANDS = {
    "render": "Draw a model or a scene.toml to a picture, a sequence or a video.",
    "view": "Show a model or a scene.toml in a window, and reload it when it is saved.",
}


def add_viewing_arguments(commands: Mapping[str, ArgumentParser]) -> None:
    for name in VIEWING_COMMANDS:
        commands[name].add_argument("file", type=Path, metavar="FILE", help="A model, a terrain or a scene.toml.")
    commands["render"].add_argument("-o", "--output", type=Path, metavar="OUT.png|.mp4|.webm", required=True)


def run_render(arguments: Namespace) -> int:
    options = parse_viewing_options(vars(arguments))
    from polykiln.pipeline.viewing.render import render

    with showing_progress() as observer:
        result = render(arguments.file, arguments.output, options, observer, timed=arguments.json)
    if arguments.json:
        print_json(result)
        return 0
    more, (width, height) = len(result["files"]) - 1, result["size"]
    print_warnings(result["warnings"])
    print_lines(
        f"Wrote {result['output']}{f' and {more:,} more' * bool(more)}: {width}x{height}, "
        f"{result['triangles']:,} triangles, on {result['adapter']}.",
        _camera_line(result["camera"]),
    )
    return 0


def run_view(arguments: Namespace) -> int:
    options = parse_viewing_options(vars(arguments))
    from polykiln.pipeline.viewing.view import view

    with showing_progress() as observer:
        result = view(arguments.file, options, observer)
    if arguments.json:
        print_json(result)
    else:
        print_lines(_camera_line(result["camera"]))
    return 0


def _camera_line(camera: Mapping[str, Any]) -> str:
    numbers = [*camera["position"], *camera["target"], camera["field_of_view"]]
    return f"For the same view, give --camera {','.join(map(repr, numbers))}"


VIEWING_RUNNERS = {"render": run_render, "view": run_view}
