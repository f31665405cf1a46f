"""`synth KIND`, and what each kind prints."""

from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from polykiln.cli.printing import print_json, print_lines, print_warnings, table_lines
from polykiln.cli.progress import showing_progress
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.options.commands import FLAGS
from polykiln.pipeline.options.declaration import parse_declared, parse_value
from polykiln.pipeline.synth.kinds import KIND

Report = Mapping[str, Any]


def _plant_summary(report: Report) -> list[str]:
    rows = [["Level", "Kind", "Triangles", "Coverage", "Colour error", "Silhouette error", "Down to"]]
    for index, level in enumerate(report["levels"]):
        color_error = max(abs(channel - 1) for channel in level["color"])
        shares = (f"{share:.0%}" for share in (level["coverage"], color_error, level["silhouette_error"]))
        pixels = level["screen_coverage"] * report["view"]["height_pixels"]
        rows.append([f"LOD{index}", level["kind"], f"{level['triangles']:,}", *shares, f"{pixels:.0f} px"])
    name, seconds = Path(report["output"]).stem, report["seconds"]["total"]
    wrote = f"Wrote {report['output']} ({report['size'][1]:.3g} m tall) and {name}.report.json in {seconds:.1f} s."
    return [*table_lines(rows), wrote]


def _made(
    kind: str, source: str | None, folder: Path, seed: int | None, observer: Observer
) -> tuple[Report, list[str]]:
    if kind == "plant":
        from polykiln.pipeline.plant.run import synthesize_plant

        report = synthesize_plant(source, folder, seed or 0, observer)
        return report, _plant_summary(report)
    from polykiln.pipeline.synth.job import Job, synthesize

    report, findings = synthesize(kind, Job(source, seed, observer), folder)
    print_warnings(report["warnings"])
    wrote = f"Wrote {', '.join(report['files'])} and a report to {folder} in {report['seconds']['total']:.1f} s."
    return report, [*findings, wrote]


def run_synth(arguments: Namespace) -> int:
    kind, flags = parse_value(KIND, "KIND", arguments.kind), parse_declared(FLAGS["synth"], vars(arguments))
    with showing_progress() as observer:
        report, lines = _made(kind, arguments.input, arguments.output, flags.get("seed"), observer)
    if arguments.json:
        print_json(report)
    else:
        print_lines(*lines)
    return 0
