"""`polykiln.build`."""

import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.arrays import ModelArrays
from polykiln.pipeline.build import run_together
from polykiln.pipeline.inputs import Model
from polykiln.pipeline.jobs import plan_model
from polykiln.pipeline.library.routing import plan_unless_batch
from polykiln.pipeline.library.verdict import judged
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.options.parsing import parse_options, parse_path
from polykiln.pipeline.watch import watch


def build(
    source: str | os.PathLike[str] | Sequence[Any] | Mapping[str, Any],
    output: str | os.PathLike[str] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Build an asset into the folder `output`, and return what `NAME.report.json` holds.

    `source` is a model's or a recipe's path, a list of paths to `combine`, a `(positions, faces)` pair of arrays, a
    dict of those two with any of `normals`, `colors`, `uvs` and `name`, or a distance field: a dict with `edits`, as
    its TOML would have. Each flag of `polykiln build` is a keyword, as in `texture_size=1024`.

    Several targets, or a folder, give `{"assets": [report, ...]}`. A failed asset in a folder has an `error` there.
    Bad input raises `PolykilnError`. With `watch=True`, it returns on Ctrl-C.
    """
    flags = parse_options(options)
    folder = None if output is None else parse_path("output", output)
    source = [source] if isinstance(source, str | os.PathLike) else source
    if isinstance(source, list | tuple) and source and isinstance(source[0], str | os.PathLike):
        if len(source) > 1 and not flags.get("combine"):
            raise PolykilnError("a list of paths needs combine=True. Otherwise build each by itself.")
        paths = [parse_path("source", each) for each in source]
        if (jobs := plan_unless_batch(paths, folder, flags)) is None:
            from polykiln.pipeline.library.api import build_library

            return build_library(paths, folder, flags)
    elif folder is None or any(map(flags.get, ("watch", "dry_run", "prune"))) or _is_for_workers(flags):
        raise PolykilnError("arrays and edits need an output folder, and cannot be watched or built as a batch.")
    else:
        model = _model_in_memory(source)
        jobs = plan_model(model, model.label, folder, flags)
    if not any(job.options.watch for job in jobs):
        reports = list(map(judged, run_together(jobs, Observer()), (job.options for job in jobs)))
        for report in reports:
            if "error" in report:
                raise PolykilnError(report["error"])
        return reports[0] if len(reports) == 1 else {"assets": reports}

    latest: dict[str, Any] | None = None
    try:
        for outcome in watch(jobs, folder, flags, Observer()):
            if isinstance(outcome, PolykilnError):
                logging.getLogger("polykiln").error("%s", outcome)
            else:
                latest = outcome
    except KeyboardInterrupt:
        if latest is None:
            raise
    return latest or {}


def _is_for_workers(flags: Mapping[str, Any]) -> bool:
    return bool(flags.get("scheduler")) and flags.get("as_") != "stream"


def _model_in_memory(source: object) -> Model:
    if isinstance(source, Mapping) and "edits" in source:
        from polykiln.pipeline.fields.reading import ModelField

        return ModelField(source)
    return ModelArrays(source)
