"""`polykiln build` of a folder, or of several sources."""

import contextlib
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from polykiln.cli.next_steps import WATCHING
from polykiln.cli.printing import FINDINGS, print_error, print_failure, print_json, print_lines
from polykiln.cli.progress import Lines, showing_progress
from polykiln.core.errors import PolykilnError
from polykiln.pipeline.library.batch import build_batch
from polykiln.pipeline.library.outcomes import Outcome, Result
from polykiln.pipeline.library.watching import watch_batch


def build_library(sources: Sequence[Path], flags: dict[str, Any], arguments: Namespace) -> int:
    with showing_progress() as observer:
        request = sources, arguments.output, flags, observer, partial(_print_outcome, observer, arguments.json)
        if not flags.get("watch"):
            result = build_batch(*request)
            _print_result(result, as_json=arguments.json)
            return FINDINGS if result.failures else 0
        with contextlib.suppress(KeyboardInterrupt):
            for each in watch_batch(*request):
                if not isinstance(each, PolykilnError):
                    _print_result(each, as_json=arguments.json)
                else:
                    print_failure(str(each), as_json=arguments.json)
                print_error(WATCHING)
    return 0


def _print_outcome(observer: Lines, as_json: bool, outcome: Outcome, done: int, total: int) -> None:
    observer.finish(has_failed=False)
    described, count = outcome.described, f"[{done:{len(str(total))}}/{total}]"
    if outcome.state == "to build":
        if not as_json:
            print_lines(f"Would build {described['name']} from {outcome.source}, because {described['because']}.")
    elif outcome.state == "failed":
        print_error(f"{count} Failed: {outcome.source}")
    else:
        triangles, seconds = described["levels"][0]["triangles"], described["seconds"]["total"]
        print_error(f"{count} Wrote {described['output']} with {triangles:,} triangles in {seconds:.1f} s.")
        for kind, text in zip(described["warning_kinds"], described["warnings"], strict=True):
            print_error(f"Warning: {outcome.source}: [{kind}] {text}")


def _print_result(result: Result, *, as_json: bool) -> None:
    for path in result.not_pruned:
        print_error(f"Warning: {path} was not pruned, since it has been changed or cannot be deleted.")
    # At the end, where a long log is read from.
    for error in dict.fromkeys(outcome.described["error"] for outcome in result.failures):
        print_error(error)
    if as_json:
        print_json(result.as_json())
        return
    work = f"{result.count('to build'):,} to build" if result.is_dry_run else f"{result.count('built'):,} built"
    print_lines(
        *(f"{'Would prune' if result.is_dry_run else 'Pruned'} {path}." for path in result.pruned),
        *([f"Wrote {result.index}."] if result.index else []),
        f"{work}, {result.count('up to date'):,} up to date, {len(result.failures):,} failed.",
    )
