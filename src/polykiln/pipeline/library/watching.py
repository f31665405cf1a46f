"""`--watch` on a folder: the batch runs again whenever something in it is saved, added or removed."""

import contextlib
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.fingerprints import stamps_of
from polykiln.pipeline.library.batch import build_batch
from polykiln.pipeline.library.discovery import walk
from polykiln.pipeline.library.ledger import read_records
from polykiln.pipeline.library.outcomes import Listener, Result
from polykiln.pipeline.library.planning import plan_library
from polykiln.pipeline.observer import Observer

# Each look stamps every file in the tree. A save counts once the tree has stood still from one look to the next.
_POLL_SECONDS = 0.5


def watch_batch(
    sources: Sequence[Path],
    output: Path | None,
    flags: Mapping[str, Any],
    observer: Observer,
    listener: Listener = lambda *_: None,
) -> Iterator[Result | PolykilnError]:
    """Each batch's result or error, without end. Bad usage raises at once."""
    plan = plan_library(sources, output, flags)

    def look(elsewhere: Sequence[Path]) -> dict[Path, object]:
        listings = (listing for source in sources for listing in walk(source, plan.homes))
        inside = [folder / name for folder, names in listings if isinstance(names, list) for name in names]
        return stamps_of([*inside, *(source for source in sources if not source.is_dir()), *elsewhere])

    def inputs() -> list[Path]:
        """Textures, rigs and presets may lie outside the tree."""
        found = {path for item in plan.items for path in item.job.settings}
        with contextlib.suppress(PolykilnError):
            records = (record for home in plan.homes for record in read_records(home))
            found.update(record.source.parent / name for record in records for name in record.inputs)
        return list(found)

    while True:
        before = look(inputs())
        try:
            plan = plan_library(sources, output, flags)
            yield build_batch(sources, output, flags, observer, listener)
        except PolykilnError as error:
            yield error
        elsewhere = inputs()
        before = stamps_of(elsewhere) | before
        last, now = None, look(elsewhere)
        while now != last or all(before.get(path) == now.get(path) for path in before.keys() | now.keys()):
            time.sleep(_POLL_SECONDS)
            last, now = now, look(elsewhere)
