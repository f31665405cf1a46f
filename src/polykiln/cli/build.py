"""`build` and `demo`."""

import contextlib
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from polykiln.cli.build_summary import print_summary
from polykiln.cli.next_steps import WATCHING, folder_warnings
from polykiln.cli.printing import FINDINGS, print_error, print_failure, print_json, print_lines, print_warnings
from polykiln.cli.progress import showing_progress
from polykiln.core.errors import PolykilnError
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.jobs import Job
from polykiln.pipeline.library.routing import plan_unless_batch
from polykiln.pipeline.library.verdict import judged
from polykiln.pipeline.options import DECLARATIONS
from polykiln.pipeline.options.declaration import flag_of
from polykiln.pipeline.options.parsing import parse_options


def _flags(arguments: Namespace) -> dict[str, Any]:
    return parse_options({name: getattr(arguments, name) for name in DECLARATIONS}, flag_of)


def run_build(arguments: Namespace) -> int:
    with blaming(arguments.sources[0] if len(arguments.sources) == 1 else "polykiln build"):
        flags = _flags(arguments)
    print_warnings(folder_warnings(arguments.output))
    return _build_sources(arguments.sources, flags, arguments)


def run_demo(arguments: Namespace) -> int:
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
    return FINDINGS if errors else 0


def _watch(jobs: Sequence[Job], flags: dict[str, Any], arguments: Namespace) -> int:
    from polykiln.pipeline.watch import watch

    with showing_progress() as observer, contextlib.suppress(KeyboardInterrupt):
        for outcome in watch(jobs, arguments.output, flags, observer):
            observer.finish(has_failed=isinstance(outcome, PolykilnError))
            if isinstance(outcome, PolykilnError):
                print_failure(str(outcome), as_json=arguments.json)
            else:
                (print_json if arguments.json else print_summary)(outcome)
            if isinstance(outcome, PolykilnError) or not outcome["preview"]:
                print_error(WATCHING)
    return 0
