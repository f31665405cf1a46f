"""`render` and `view`, and what they print."""

import math
from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from polykiln.cli.printing import print_json, print_lines, print_warnings
from polykiln.cli.progress import showing_progress
from polykiln.pipeline.viewing.options import parse_viewing_options

# The camera is rounded to this share of the view's height, or finer: a twentieth of a pixel at 8,192.
_CAMERA_STEP = 1e-5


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
    position, target, field_of_view = camera["position"], camera["target"], camera["field_of_view"]
    # By decimal places, since significant digits would lose a small model that stands far from the origin.
    step = _CAMERA_STEP * math.dist(position, target) * math.radians(field_of_view)
    places = -math.floor(math.log10(step))
    numbers = [*(round(value, places) for value in (*position, *target)), round(field_of_view, 5)]
    return f"For the same view, give --camera {','.join(repr(value + 0.0).removesuffix('.0') for value in numbers)}"
