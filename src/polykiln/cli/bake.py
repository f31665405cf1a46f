"""`bake`, and what it prints."""

from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from polykiln.cli.next_steps import folder_warnings
from polykiln.cli.printing import (
    print_json,
    print_lines,
    print_warnings,
    size_text,
    table_lines,
)
from polykiln.cli.progress import showing_progress
from polykiln.pipeline.options.declaration import flag_of
from polykiln.pipeline.rebake.options import BAKE_DECLARATIONS, parse_bake_options


def run_bake(arguments: Namespace) -> int:
    options = parse_bake_options({name: getattr(arguments, name) for name in BAKE_DECLARATIONS}, flag_of)
    print_warnings(folder_warnings(arguments.output))
    from polykiln.pipeline.rebake import run

    with showing_progress() as observer:
        report = run.run_bake(arguments.high, arguments.low, arguments.output, options, observer)
    (print_json if arguments.json else _print_bake)(report)
    return 0


def _print_ptex_bake(report: Mapping[str, Any]) -> None:
    ptex, (least, most) = report["ptex"], report["ptex"]["sides"]
    lines = [f"{ptex['faces']:,} faces have {ptex['texels']:,} texels, from {least:,} to {most:,} a side."]
    if distance := ptex["displaced_distance"]:
        mean, worst = (distance[name] / report["diagonal"] for name in ("mean", "max"))
        lines.append(
            f"Displaced, the cage is {mean:.3%} of the diagonal from HIGH on average, and {worst:.3%} at most."
        )
    folder, seconds = Path(report["output"]).parent, report["seconds"]["total"]
    print_warnings(report["warnings"])
    print_lines(*lines, f"Wrote {', '.join(report['files'])} and a report to {folder} in {seconds:.1f} s.")


def _print_bake(report: Mapping[str, Any]) -> None:
    if "ptex" in report:
        return _print_ptex_bake(report)
    rows = [("Texture set", "Tile", "Triangles", "Texels used", "Stacked", "Missed rays", "Normal error")]
    rows += [
        (
            atlas["material"] or "-",
            str(atlas["tile"] or "-"),
            f"{atlas['triangles']:,}",
            f"{atlas['used_share']:.0%}",
            f"{atlas['stacked_share']:.0%}",
            f"{atlas['missed_rays']:.2%}",
            f"{atlas['normal_error_deg']['mean']:.2f} deg" if atlas["normal_error_deg"] else "-",
        )
        for atlas in report["atlases"]
    ]
    mean, worst = (report["surface_distance"][name] / report["diagonal"] for name in ("mean", "max"))
    name, *loose = report["files"]
    print_warnings(report["warnings"])
    print_lines(
        *table_lines(rows),
        f"The two surfaces are {mean:.3%} of the diagonal apart on average, and {worst:.3%} at most.",
        f"Wrote {report['output']} ({size_text(report['files'][name])}), "
        f"{len(loose)} loose map{'s' * (len(loose) != 1)}, "
        f"and {Path(name).stem}.report.json in {report['seconds']['total']:.1f} s.",
    )
