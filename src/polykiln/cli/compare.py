"""`compare`, and what it prints."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from polykiln.cli.printing import (
    motion_text,
    print_json,
    print_lines,
    print_page,
    print_warnings,
)
from polykiln.cli.progress import showing_progress


def run_compare(arguments: Namespace) -> int:
    from polykiln.pipeline.compare import compare

    with showing_progress() as observer:
        result = compare(arguments.first, arguments.second, observer, arguments.report)
    if arguments.json:
        print_json(result)
    else:
        _print_comparison(result)
        print_page(arguments.report)
    return 0


def _print_comparison(result: Mapping[str, Any]) -> None:
    def distance(name: str) -> str:
        length = result["surface_distance"][name]
        return f"{length:.3g} ({length / result['diagonal']:.3%} of the diagonal)"

    def shown(name: str, pattern: str) -> str:
        return "-" if result[name] is None else pattern.format(result[name])

    rows = {
        "Triangles": "{:,} and {:,}".format(*result["triangles"]),
        "Mean distance": distance("mean"),
        "99th percentile": distance("percentile_99"),
        "Max distance": distance("max"),
        "Normals": shown("normal_angle_deg", "{:.2f} degrees apart on average"),
        "Colour": shown("color_error", "{:.2f} of 255 apart on average"),
        "Silhouette": shown("silhouette_share", "{:.2%} of the pixels differ"),
        "Back faces": shown("back_face_share", "{:.2%} of B's pixels would be holes"),
    }
    if result["motion"]:
        rows["In motion"] = motion_text(result["motion"], result["diagonal"])
    print_warnings(result["warnings"])
    print_lines(*(f"{name:<17}{value}" for name, value in rows.items()))
