"""A batch's `index.html`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from polykiln.inspection.page.document import PAGE_SUFFIX, SIGNATURE, link_to
from polykiln.inspection.page.index import ICONS_WITHIN_BYTES, Entry, icons_in, index_page
from polykiln.pipeline.output import publish


def write_index(outcomes: Sequence[Mapping[str, Any]], folder: Path) -> Path:
    """Each outcome is a build's report, with `up_to_date` if it was skipped, or a `source` and its `error`.
    A report may have an `error` too, where a warning failed it.

    Returns the page's path, which is `polykiln-index.html` where another program's `index.html` is in the way.
    """
    entries = [_entry(outcome, folder) for outcome in outcomes if "levels" in outcome]
    failures = [outcome for outcome in outcomes if "error" in outcome]
    path = folder / "index.html"
    if os.path.lexists(path) and SIGNATURE not in _start_of(path):
        path = folder / "polykiln-index.html"
    publish(folder, {path.name: index_page(Path(os.path.realpath(folder)).name, entries, failures)}, [])
    return path


def _entry(report: Mapping[str, Any], folder: Path) -> Entry:
    model = Path(report["output"])
    # A page that an earlier build left would show another asset.
    start = _start_of(model.with_suffix(PAGE_SUFFIX)) if report.get("page") else b""
    target = model.with_suffix(PAGE_SUFFIX) if start else model
    try:
        relative = Path(os.path.relpath(target, folder))
    except ValueError:  # a recipe's output on another of Windows' drives
        return Entry(str(model.with_suffix("")), report, target.absolute().as_uri(), icons_in(start))
    return Entry((relative.parent / model.stem).as_posix(), report, link_to(relative), icons_in(start))


def _start_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(ICONS_WITHIN_BYTES)
    except OSError:
        return b""
