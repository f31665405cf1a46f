"""Matches items with their records, and gives each a name that no other asset has."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from polykiln.pipeline.library.ledger import Record, slot_of
from polykiln.pipeline.library.planning import Item, Plan, Unplanned

_WORDED_NAMES = 4


class Names:
    def __init__(self, plan: Plan, records: Iterable[Record]) -> None:
        self._plan = plan
        self._unplanned = {each.place for each in plan.planned if isinstance(each, Unplanned)}
        unmatched = {record.slot: record for record in records}
        self.records: dict[Item, Record] = {}
        self._match(unmatched, have_moved=False)
        self._match(unmatched, have_moved=True)
        # What no asset makes any more. Their names are free.
        self.orphans = {slot: record for slot, record in unmatched.items() if self._is_orphan(record)}
        # Of other batches, and of sources that cannot be planned today.
        self.others = [record for slot, record in unmatched.items() if slot not in self.orphans]
        self._taken = {record.slot for record in (*self.records.values(), *self.others)}
        self.name_anew([item for item in plan.items if item not in self.records])

    def _match(self, unmatched: dict[str, Record], *, have_moved: bool) -> None:
        def key(source: Path, folder: Path, stem: str) -> object:
            return source.name if have_moved else source, folder, stem

        known = {
            key(record.source, record.folder, record.stem): record
            for record in unmatched.values()
            if not have_moved or _is_gone(record.source)
        }
        for item in self._plan.items:
            if item not in self.records and (record := known.pop(key(item.place, item.folder, item.stem), None)):
                self.records[item] = unmatched.pop(record.slot)
                item.job = replace(item.job, name=record.name)

    def _is_orphan(self, record: Record) -> bool:
        plan, within = self._plan, {record.source, *record.source.parents}
        # A library that is not there was taken for a file.
        if within & self._unplanned or not plan.places.isdisjoint(record.source.parents):
            return False
        if _is_gone(record.source):
            return True
        if plan.only_targets and record.target not in plan.only_targets:
            return False
        return record.source in plan.used or record.source in plan.places or not within.isdisjoint(plan.roots)

    def name_anew(self, items: Sequence[Item]) -> None:
        """Newcomers that want one name all get longer ones, so that none depends on the order."""
        for attempt in itertools.count():
            if not items:
                return
            wanted = {item: _name(item, attempt) for item in items}
            uses = Counter(slot_of(item.folder, name) for item, name in wanted.items())
            items = []
            for item, name in wanted.items():
                slot = slot_of(item.folder, name)
                if slot in self._taken or (uses[slot] > 1 and attempt < _WORDED_NAMES):
                    items.append(item)
                else:
                    self._taken.add(slot)
                    item.job = replace(item.job, name=name)


def _name(item: Item, attempt: int) -> str:
    stem, source = item.stem, item.place
    worded = stem, source.stem, f"{stem}-{source.suffix[1:]}", f"{source.parent.name}-{stem}"
    return worded[attempt] if attempt < _WORDED_NAMES else f"{stem}-{attempt - _WORDED_NAMES + 1}"


def _is_gone(path: Path) -> bool:
    """Not merely out of reach."""
    try:
        path.lstat()
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
