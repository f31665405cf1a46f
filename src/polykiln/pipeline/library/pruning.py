"""Deletes the files that we wrote and that no asset makes any more."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.library.freshness import state_of
from polykiln.pipeline.library.ledger import Record, delete_record, write_record


def prune(
    living: Iterable[Record], orphans: Iterable[Record], is_in_use: Callable[[Path, str], bool], *, dry_run: bool
) -> tuple[list[Path], list[Path]]:
    """The files that were deleted, and those that were kept because somebody changed them or they would not go."""
    pruned: dict[Path, None] = {}
    kept: dict[Path, None] = {}
    emptied = [replace(each, files={}, leftovers={**each.leftovers, **each.files}) for each in orphans]
    for record in (*emptied, *(record for record in living if record.leftovers)):
        remaining = {}
        for name, state in record.leftovers.items():
            path = record.folder / name
            if is_in_use(record.folder, name) or (content := state_of(path)[0]) is None:
                continue
            if content == state[0] and not path.is_symlink() and (dry_run or _delete(path, record.home)):
                pruned[path] = None
            else:
                kept[path], remaining[name] = None, state
        if not dry_run:
            with contextlib.suppress(OSError, PolykilnError):  # a record that lists too much does no harm
                if record.files or remaining:
                    write_record(replace(record, leftovers=remaining))
                else:
                    delete_record(record)
    return list(pruned), [path for path in kept if path not in pruned]


def _delete(path: Path, home: Path) -> bool:
    try:
        path.unlink()
    except OSError:
        return False
    with contextlib.suppress(OSError):  # which ends it at the first folder that is not empty
        for folder in path.relative_to(home).parents[:-1]:
            (home / folder).rmdir()
    return True
