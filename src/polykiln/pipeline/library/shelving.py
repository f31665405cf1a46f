"""Puts a built asset's files in the output folder, never over another asset's or over an input."""

import functools
import hashlib
from collections import defaultdict
from pathlib import Path

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.build import files_of
from polykiln.pipeline.file_names import folded
from polykiln.pipeline.fingerprints import code_version, content_of
from polykiln.pipeline.handoff.project_files import GODOT_SETTINGS_SUFFIX, SCRIPTS, fitted_to_folder
from polykiln.pipeline.library.discovery import real
from polykiln.pipeline.library.freshness import Freshness, options_key, stamp_of
from polykiln.pipeline.library.ledger import Record, slot_of, write_record
from polykiln.pipeline.library.naming import Names
from polykiln.pipeline.library.planning import Item, Plan, named_files
from polykiln.pipeline.library.tasks import Built
from polykiln.pipeline.output import publish


class NameTaken(PolykilnError):
    """A side file's name is known only once it is built."""


class Shelves:
    def __init__(self, plan: Plan, names: Names, freshness: Freshness) -> None:
        self._plan, self._names, self._freshness = plan, names, freshness
        # For each file, the records that list it, by their slots.
        self._owners: dict[str, dict[str, Record]] = defaultdict(dict)
        for record in (*names.records.values(), *names.others):
            self._claim(record)

    def _claim(self, record: Record) -> None:
        for name in record.files:
            self._owners[slot_of(record.folder, name)][record.slot] = record

    def is_in_use(self, folder: Path, name: str) -> bool:
        return bool(self._owners.get(slot_of(folder, name))) or _place_of(folder / name) in self._known_inputs

    @functools.cached_property
    def _known_inputs(self) -> set[str]:
        records = *self._names.records.values(), *self._names.others
        return self._models | {_place_of(record.source.parent / name) for record in records for name in record.inputs}

    def put(self, item: Item, built: Built) -> None:
        slot = slot_of(item.folder, item.job.name)
        before = self._names.records.get(item) or self._names.orphans.get(slot)
        earlier = {**before.leftovers, **before.files} if before else {}
        hashes = {name: hashlib.sha256(data).hexdigest() for name, data in built.files.items()}
        for name, content in hashes.items():
            self._refuse_taking(item, name, content, slot)
            if (path := item.job.folder / name).exists() and self._is_input(path, is_ours=name in earlier):
                raise PolykilnError(f"{path}: the output would overwrite this source. Write it somewhere else.")
        # A worker on another machine cannot see the settings that Godot keeps here.
        settings = {name: data for name, data in built.files.items() if name.endswith(GODOT_SETTINGS_SUFFIX)}
        files = built.files | fitted_to_folder(settings, item.job.folder, Path())
        # Writing a script again would have the engine compile it again.
        present = {name for name in SCRIPTS if name in hashes and content_of(item.folder / name) == hashes[name]}
        publish(item.job.folder, {name: data for name, data in files.items() if name not in present}, [])
        record = Record(
            home=item.home,
            source=item.place,
            folder=item.folder,
            name=item.job.name,
            stem=item.stem,
            target=item.job.target,
            code=code_version(),
            options=options_key(item),
            inputs=built.inputs,
            neighbours=self._freshness.neighbours(item.source, built.inputs),
            files={name: (content, stamp_of(item.folder / name)) for name, content in hashes.items()},
            leftovers={name: state for name, state in earlier.items() if name not in hashes},
        )
        for name in earlier:
            self._owners[slot_of(item.folder, name)].pop(slot, None)
        self._claim(record)
        self._names.records[item] = record
        self._names.orphans.pop(slot, None)
        write_record(record)

    def _refuse_taking(self, item: Item, name: str, content: str, slot: str) -> None:
        for owner in self._owners[slot_of(item.folder, name)].values():
            is_renewed_script = name in SCRIPTS and owner.code != code_version()
            if owner.slot != slot and owner.files.get(name, (None,))[0] != content and not is_renewed_script:
                taken = f"{item.job.folder / name} belongs to {owner.source.name}"
                raise NameTaken(f"{item.source}: {taken}. Rename one of the two, or give their files other names.")

    def _is_input(self, path: Path, *, is_ours: bool) -> bool:
        """Finding every texture means reading every model, which a file that we wrote does not call for."""
        place = _place_of(path)
        return place in self._models or (not is_ours and place in self._linked_files)

    @functools.cached_property
    def _models(self) -> set[str]:
        return {_place_of(path) for item in self._plan.items for path in (item.source, *named_files(item.job))}

    @functools.cached_property
    def _linked_files(self) -> set[str]:
        jobs = {item.place: item.job for item in self._plan.items}.values()
        return {_place_of(path) for job in jobs for path in files_of(job)}


def _place_of(path: Path) -> str:
    return folded(str(real(path)))
