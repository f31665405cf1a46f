"""Whether a request is a batch. One asset is built in the caller's process, and imports none of the rest."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.jobs import Job, plan_combined, plan_source


def plan_unless_batch(sources: Sequence[Path], output: Path | None, flags: Mapping[str, Any]) -> list[Job] | None:
    if any(map(os.path.isdir, sources)):
        return None
    if len(sources) > 1 and not flags.get("combine"):
        return _plan_if_watched(sources, output, flags)
    jobs = plan_combined(sources, output, flags) if len(sources) > 1 else plan_source(sources[0], output, flags)
    return None if any(map(_needs_batch, jobs)) else jobs


def _needs_batch(job: Job) -> bool:
    """One stream spreads its own chunks over a cluster."""
    options = job.options
    return options.dry_run or options.prune or bool(options.scheduler and options.as_ != "stream")


def _plan_if_watched(sources: Sequence[Path], output: Path | None, flags: Mapping[str, Any]) -> list[Job] | None:
    """Files that are watched get previews, under the names that a batch would give them."""
    from polykiln.pipeline.library.ledger import read_records
    from polykiln.pipeline.library.naming import Names
    from polykiln.pipeline.library.planning import Unplanned, plan_library

    plan = plan_library(sources, output, flags)
    if not any(item.job.options.watch and not item.job.options.dry_run for item in plan.items):
        return None
    for each in plan.planned:
        if isinstance(each, Unplanned):
            raise PolykilnError(each.error)
    Names(plan, (record for home in plan.homes for record in read_records(home)))
    models = tuple(dict.fromkeys(item.job.model for item in plan.items))
    return [replace(item.job, other_models=models) for item in plan.items]
