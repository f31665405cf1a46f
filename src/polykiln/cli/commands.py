"""Each command calls the pipeline, prints its result and returns the exit code."""

import contextlib
import json
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from polykiln.cli.diagnosis import print_diagnosis
from polykiln.cli.next_steps import folder_warnings
from polykiln.cli.printing import (
    print_bake,
    print_comparison,
    print_error,
    print_json,
    print_lines,
    print_page,
    print_summary,
    print_warnings,
)
from polykiln.cli.progress import showing_progress
from polykiln.cli.synth import run_synth
from polykiln.cli.terrain import run_terrain
from polykiln.cli.viewing import VIEWING_RUNNERS
from polykiln.core.errors import PolykilnError
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.jobs import Job
from polykiln.pipeline.library.routing import plan_unless_batch
from polykiln.pipeline.library.verdict import judged
from polykiln.pipeline.option_parsing import flag_of, parse_options
from polykiln.pipeline.options import CONVERT_OPTIONS, DECLARATIONS
from polykiln.pipeline.rebake.options import BAKE_DECLARATIONS, parse_bake_options
from polykiln.pipeline.recipe_schema import recipe_schema

_FAILED_ASSET = 1


def _flags(arguments: Namespace) -> dict[str, Any]:
    return parse_options({name: getattr(arguments, name) for name in DECLARATIONS}, flag_of)


def _build(arguments: Namespace) -> int:
    with blaming(arguments.sources[0] if len(arguments.sources) == 1 else "polykiln build"):
        flags = _flags(arguments)
    print_warnings(folder_warnings(arguments.output))
    return _build_sources(arguments.sources, flags, arguments)


def _demo(arguments: Namespace) -> int:
    flags = _flags(arguments)
    if arguments.world:
        return _demo_world(flags, arguments)
    from polykiln.pipeline.demo import write_demo_source

    return _build_sources([write_demo_source(arguments.output)], {"report": True} | flags, arguments)


def _demo_world(flags: dict[str, Any], arguments: Namespace) -> int:
    if flags:
        raise PolykilnError(
            f"{flag_of(next(iter(flags)))} does not go with --world. Change the recipes that it writes instead."
        )
    from polykiln.pipeline.demo_world.run import make_world, show_world

    with showing_progress() as observer:
        result = make_world(arguments.output, observer)
    if arguments.json:
        print_json(result)
        return 0
    print_warnings(result["warnings"])
    print_lines(f"The scene is {result['scene']}, beside its sources, and its picture is {result['still']}.")
    with showing_progress() as observer:
        why_not = show_world(Path(result["scene"]), observer)
    if why_not:
        print_lines(f"It stops there, since {why_not}", f"To fly through it: polykiln view {result['scene']}")
    return 0


def _build_sources(sources: Sequence[Path], flags: dict[str, Any], arguments: Namespace) -> int:
    jobs = plan_unless_batch(sources, arguments.output, flags)
    if jobs is None:
        from polykiln.cli.library import build_library

        return build_library(sources, flags, arguments)
    if any(job.options.watch for job in jobs):
        return _watch(jobs, flags, arguments)
    from polykiln.pipeline.build import run_together

    with showing_progress() as observer:
        reports = list(map(judged, run_together(jobs, observer), (job.options for job in jobs)))
    if arguments.json:
        print_json(reports[0] if len(reports) == 1 else {"assets": reports})
    for report in () if arguments.json else reports:
        print_summary(report)
    errors = [report["error"] for report in reports if "error" in report]
    for error in errors:
        print_error(error)
    return _FAILED_ASSET if errors else 0


def _watch(jobs: Sequence[Job], flags: dict[str, Any], arguments: Namespace) -> int:
    from polykiln.pipeline.watch import watch

    with showing_progress() as observer, contextlib.suppress(KeyboardInterrupt):
        for outcome in watch(jobs, arguments.output, flags, observer):
            observer.finish(has_failed=isinstance(outcome, PolykilnError))
            if isinstance(outcome, PolykilnError):
                print_error(str(outcome))
                if arguments.json:
                    print_json({"error": str(outcome)})
            else:
                (print_json if arguments.json else print_summary)(outcome)
            if isinstance(outcome, PolykilnError) or not outcome["preview"]:
                print_error("Watching for changes. Press Ctrl-C to stop.")
    return 0


def _bake(arguments: Namespace) -> int:
    options = parse_bake_options({name: getattr(arguments, name) for name in BAKE_DECLARATIONS}, flag_of)
    print_warnings(folder_warnings(arguments.output))
    from polykiln.pipeline.rebake.run import run_bake

    with showing_progress() as observer:
        report = run_bake(arguments.high, arguments.low, arguments.output, options, observer)
    (print_json if arguments.json else print_bake)(report)
    return 0


def _convert(arguments: Namespace) -> int:
    from polykiln.pipeline.convert import convert

    flags = {name: getattr(arguments, name) for name in CONVERT_OPTIONS}
    flags |= {"limit": arguments.limit, "vertex_animation": arguments.vertex_animation}
    with showing_progress() as observer:
        result = convert(arguments.source, arguments.target, observer, **flags)
    if arguments.json:
        print_json(result)
    else:
        print_warnings(result["warnings"])
        print_lines(f"Wrote {result['output']} with {result['triangles']:,} triangles.")
    return 0


def _compare(arguments: Namespace) -> int:
    from polykiln.pipeline.compare import compare

    with showing_progress() as observer:
        result = compare(arguments.first, arguments.second, observer, arguments.report)
    if arguments.json:
        print_json(result)
    else:
        print_comparison(result)
        print_page(arguments.report)
    return 0


def _doctor(arguments: Namespace) -> int:
    from polykiln.pipeline.pages.doctor import doctor_with_page

    with showing_progress() as observer:
        diagnosis = doctor_with_page(arguments.file, arguments.source, arguments.report, observer)
    if arguments.json:
        print_json(diagnosis.report)
    else:
        print_diagnosis(diagnosis.report)
        print_page(arguments.report)
    return 1 if diagnosis.findings else 0


def _schema(arguments: Namespace) -> int:
    print(json.dumps(recipe_schema(), indent=2))
    return 0


COMMANDS: dict[str, Callable[[Namespace], int]] = {
    "build": _build,
    "bake": _bake,
    "demo": _demo,
    "convert": _convert,
    "compare": _compare,
    "doctor": _doctor,
    "terrain": run_terrain,
    **VIEWING_RUNNERS,
    "synth": run_synth,
    "schema": _schema,
}
