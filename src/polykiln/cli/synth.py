"""`synth KIND`: its arguments, and what each kind prints."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from polykiln.cli.printing import print_json, print_lines, table_lines
from polykiln.cli.progress import showing_progress
from polykiln.core.errors import PolykilnError
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.plant.stock import GRAMMAR_SUFFIX, SPECIES
from polykiln.pipeline.values import choice, whole_number

SYNTH_COMMANDS = {"synth": "Make an asset from a description and a seed: a plant."}
_SEED = whole_number(0, 2**32 - 1)

Report = Mapping[str, Any]


class _Kind(NamedTuple):
    input_help: str
    make: Callable[[str | None, Path, int, Observer], Report]  # from INPUT, the output folder and the seed
    summary: Callable[[Report], list[str]]


def _make_plant(source: str | None, folder: Path, seed: int, observer: Observer) -> Report:
    from polykiln.pipeline.plant.run import synthesize_plant

    return synthesize_plant(source, folder, seed, observer)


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


_KINDS = {"plant": _Kind(f"a NAME{GRAMMAR_SUFFIX}, or one of {', '.join(SPECIES)}", _make_plant, _plant_summary)}


def add_synth_arguments(command: ArgumentParser, folder: Callable[[str], Path]) -> None:
    inputs = " ".join(f"For {name}: {kind.input_help}." for name, kind in _KINDS.items())
    command.add_argument("kind", metavar="KIND", help=f"One of: {', '.join(_KINDS)}.")
    command.add_argument("input", nargs="?", metavar="INPUT", help=inputs)
    command.add_argument("-o", "--output", type=folder, metavar="DIR", required=True, help="The output folder.")
    command.add_argument("--seed", default="0", metavar="N", help="The same seed gives the same files. Default: 0.")


def run_synth(arguments: Namespace) -> int:
    given = {}
    for name, value, kind in (("KIND", arguments.kind, choice(*_KINDS)), ("--seed", arguments.seed, _SEED)):
        try:
            given[name] = kind.parse(value)
        except ValueError as error:
            raise PolykilnError(f"{name} {error}") from None
    chosen = _KINDS[given["KIND"]]
    with showing_progress() as observer:
        report = chosen.make(arguments.input, arguments.output, given["--seed"], observer)
    if arguments.json:
        print_json(report)
    else:
        print_lines(*chosen.summary(report))
    return 0
