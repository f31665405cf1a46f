"""`polykiln.build` of a folder."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.library.batch import build_batch
from polykiln.pipeline.library.outcomes import Result
from polykiln.pipeline.library.watching import watch_batch
from polykiln.pipeline.observer import Observer


def build_library(sources: Sequence[Path], output: Path | None, flags: Mapping[str, Any]) -> dict[str, Any]:
    if not flags.get("watch"):
        return build_batch(sources, output, flags, Observer()).as_json()
    latest: Result | None = None
    try:
        for each in watch_batch(sources, output, flags, Observer()):
            if isinstance(each, PolykilnError):
                errors = [str(each)]
            else:
                latest, errors = each, [failure.described["error"] for failure in each.failures]
            for error in errors:
                logging.getLogger("polykiln").error("%s", error)
    except KeyboardInterrupt:
        if latest is None:
            raise
    return latest.as_json() if latest else {}
