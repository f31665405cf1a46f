"""`synth KIND`: its arguments, and what each kind prints."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from polykiln.cli.paths import path_argument
from polykiln.cli.printing import print_json, print_lines, print_warnings, table_lines
from polykiln.cli.progress import showing_progress
from polykiln.core.errors import PolykilnError
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.plant.stock import GRAMMAR_SUFFIX, SPECIES
from polykiln.pipeline.values import choice, whole_number

_SEED = whole_number(0, 2**32 - 1)

# What each kind takes for INPUT.
_KINDS = {
    "plant": f"a NAME{GRAMMAR_SUFFIX}, or one of {', '.join(SPECIES)}",
    "sky": "a scene or a recipe",
    "ocean": "a scene or a recipe",
    "smoke": "a recipe, or a preset such as chimney, incense or steam",
    "noise": "a recipe, or a preset such as marble, rust, wood or moss",
    "wang": "a photo, a folder of PBR maps, or a recipe",
    "flow": "a clip, or a recipe with flow lines",
}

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


def add_synth_arguments(command: ArgumentParser) -> None:
    inputs = "\n".join(f"{name}: {taken}." for name, taken in _KINDS.items())
    command.add_argument("kind", metavar="KIND", help=f"One of: {', '.join(_KINDS)}.")
    command.add_argument("input", nargs="?", metavar="INPUT", help=f"{inputs}\nOnly wang and flow need one.")
    command.add_argument("-o", "--output", type=path_argument, metavar="DIR", required=True, help="The output folder.")
    command.add_argument("--seed", metavar="N", help="The same seed gives the same files. Default: a recipe's, or 0.")


def run_synth(arguments: Namespace) -> int:
    given: dict[str, Any] = {}
    for name, value, kind in (("KIND", arguments.kind, choice(*_KINDS)), ("--seed", arguments.seed, _SEED)):
        try:
            given[name] = None if value is None else kind.parse(value)
        except ValueError as error:
            raise PolykilnError(f"{name} {error}") from None
    with showing_progress() as observer:
        report, lines = _made(given["KIND"], arguments.input, arguments.output, given["--seed"], observer)
    if arguments.json:
        print_json(report)
    else:
        print_lines(*lines)
    return 0
