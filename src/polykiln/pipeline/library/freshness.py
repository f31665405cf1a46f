"""Whether an asset is up to date. Hashes decide; stamps only spare the hashing of files that nobody touched."""

import contextlib
import functools
import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path

from polykiln.pipeline.build import files_of
from polykiln.pipeline.fingerprints import code_version, content_of, key_of
from polykiln.pipeline.handoff.project_files import GODOT_SETTINGS_SUFFIX
from polykiln.pipeline.jobs import Job
from polykiln.pipeline.library.discovery import is_model, real
from polykiln.pipeline.library.ledger import Record, State, relative
from polykiln.pipeline.library.planning import Item, named_files
from polykiln.pipeline.options.library import LibraryOptions
from polykiln.pipeline.options.running import RunningOptions

_NOT_DECIDING = {each.name for group in (LibraryOptions, RunningOptions) for each in fields(group)}
# The coarsest clock of a file system. A file saved twice within one tick may keep its stamp.
_TICK_SECONDS = 2.0


def stamp_of(path: Path, *, must_have_settled: bool = False) -> str | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    if must_have_settled and abs(time.time() - status.st_mtime) < _TICK_SECONDS:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def state_of(path: Path, known: State = (None, None)) -> State:
    if known[0] and known[1] and stamp_of(path) == known[1]:
        return known
    # The stamp comes first, so that a save during the hashing is noticed next time.
    stamp = stamp_of(path, must_have_settled=True)
    return content_of(path), stamp


def input_states(job: Job, source: Path) -> dict[str, State]:
    return {_name_of(path, source): state_of(path) for path in files_of(job)}


def _name_of(path: Path, source: Path) -> str:
    """The way to it from the source's folder. Links are followed first, since `..` would follow them too."""
    return path.name if path.parent == source.parent else relative(real(path.parent) / path.name, real(source.parent))


def options_key(item: Item) -> str:
    """The same wherever the library lies, and however its path is spelled."""

    def portable(value: object) -> object:
        if isinstance(value, tuple):
            return [portable(member) for member in value]
        return _name_of(value, item.source) if isinstance(value, Path) else value

    job = item.job
    deciding = {name: portable(value) for name, value in vars(job.options).items() if name not in _NOT_DECIDING}
    return key_of(deciding, job.options.device == "gpu", job.target, job.tags, portable(tuple(named_files(job))))


class Freshness:
    """For one batch, since it lists each folder once."""

    def __init__(self) -> None:
        self._listing = functools.cache(_listing_key)

    def neighbours(self, source: Path, inputs: Iterable[str]) -> str:
        folders = {os.path.dirname(name) for name in inputs if not is_model(name)}  # noqa: PTH120 (for speed)
        return key_of(*(self._listing(source.parent / name) for name in sorted(folders | {""}) if folders))

    def check(self, item: Item, record: Record | None) -> str | Record:
        """Why it must be built, or else its record with fresh stamps."""
        if record is None:
            return "it is new"
        if record.code != code_version():
            return "polykiln changed"
        if record.options != options_key(item):
            return "its options changed"
        inputs = _unchanged(item.source.parent, record.inputs)
        if isinstance(inputs, str):
            return inputs
        neighbours = self.neighbours(item.source, inputs)
        # Reading a model for the names in it is slow, so only where they may now lead to other files.
        if neighbours != record.neighbours or any(content is None for content, _ in inputs.values()):
            for path in files_of(item.job):
                if _name_of(path, item.source) not in inputs:
                    return f"{path} appeared"
        files = _unchanged(item.job.folder, record.files)
        if isinstance(files, str):
            return files
        return replace(record, source=item.place, inputs=inputs, neighbours=neighbours, files=files)


def _unchanged(folder: Path, known: Mapping[str, State]) -> dict[str, State] | str:
    states = {}
    for name, before in known.items():
        states[name] = state_of(folder / name, before)
        if name.endswith(GODOT_SETTINGS_SUFFIX) and states[name][0]:  # which Godot rewrites when it imports
            states[name] = before
        elif states[name][0] != before[0]:
            what = "appeared" if before[0] is None else "is missing" if states[name][0] is None else "changed"
            return f"{folder / name} {what}"
    return states


def _listing_key(folder: Path) -> str:
    with contextlib.suppress(OSError, ValueError):
        return key_of(*sorted(name for each in os.scandir(folder) if not is_model(name := each.name)))
    return ""
