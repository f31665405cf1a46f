"""What earlier batches built, from what: a JSON record for each asset, in `.polykiln` in the output folder."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeAlias

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.file_names import folded
from polykiln.pipeline.fingerprints import key_of
from polykiln.pipeline.output import publish

RECORD_VERSION = 1
LEDGER_FOLDER = ".polykiln"

# A file's hash, or None if it is missing; and a stamp that vouches for the hash while it stays the same.
State: TypeAlias = tuple[str | None, str | None]


@dataclass(frozen=True, kw_only=True)
class Record:
    home: Path
    source: Path  # stored relative to the home, so that the two can move together; likewise the folder
    folder: Path
    name: str
    stem: str
    target: str | None
    code: str
    options: str
    inputs: Mapping[str, State]  # relative to the source's folder
    neighbours: str  # changes when a file appears where a texture might be looked for
    files: Mapping[str, State]
    leftovers: Mapping[str, State]  # which earlier builds wrote, and the last one did not

    @property
    def slot(self) -> str:
        return slot_of(self.folder, self.name)


def slot_of(folder: Path, name: str) -> str:
    """Equal for names that some file system would not tell apart."""
    return folded(f"{folder}{os.sep}{name}")


def relative(path: Path, start: Path) -> str:
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:  # another drive
        return path.as_posix()


@contextlib.contextmanager
def locking(home: Path) -> Iterator[None]:
    """The system lets go of the lock when its process dies."""
    from filelock import FileLock, Timeout

    with contextlib.ExitStack() as stack:
        try:
            (home / LEDGER_FOLDER).mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(home / LEDGER_FOLDER / "lock", timeout=0))
        except Timeout:
            raise PolykilnError(f"{home}: another batch is writing there. Wait for it to end.") from None
        except OSError:
            pass  # each asset that needs to write there says why it cannot
        yield


def read_records(home: Path) -> Iterator[Record]:
    """A damaged record is passed over, and its asset is built again."""
    with contextlib.suppress(OSError):
        for path in sorted((home / LEDGER_FOLDER).glob("*.json")):
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
                stored = json.loads(path.read_bytes())
                if stored.pop("version") > RECORD_VERSION:
                    raise PolykilnError(f"{home}: a later polykiln built this. Upgrade, or write somewhere else.")
                if _file_name(record := _record_from(stored, home)) == path.name:
                    yield record


def _record_from(stored: dict[str, Any], home: Path) -> Record:
    for group in ("inputs", "files", "leftovers"):
        stored[group] = {name: (content, stamp) for name, (content, stamp) in stored[group].items()}
    # Pruning must never reach outside the output folder.
    for name in (stored["folder"], *stored["files"], *stored["leftovers"]):
        if ".." in (path := Path(name)).parts or path.anchor:
            raise ValueError(name)
    places = {"source": Path(os.path.normpath(home / stored["source"])), "folder": home / stored["folder"]}
    return Record(home=home, **stored | places)


def write_record(record: Record) -> None:
    stored = {each.name: getattr(record, each.name) for each in fields(record) if each.name != "home"}
    stored |= {"source": relative(record.source, record.home), "folder": relative(record.folder, record.home)}
    text = json.dumps({"version": RECORD_VERSION, **stored}) + "\n"
    publish(record.home / LEDGER_FOLDER, {_file_name(record): text.encode()}, [])


def delete_record(record: Record) -> None:
    (record.home / LEDGER_FOLDER / _file_name(record)).unlink(missing_ok=True)


def _file_name(record: Record) -> str:
    slot = folded(f"{record.folder.relative_to(record.home).as_posix()}/{record.name}")
    # As bytes, whose `repr` is the same in every Python.
    return f"{key_of(slot.encode(errors='surrogatepass'))[:32]}.json"
