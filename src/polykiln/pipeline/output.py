"""Writes a build's files: all of them whole, or none, and never over an input."""

import contextlib
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from itertools import takewhile
from pathlib import Path

from polykiln.core.errors import PolykilnError
from polykiln.core.files import move_into_place

# Ours name their generator within this many.
_START_BYTES = 512
# How each kind of model starts, and what only ours hold.
_MARKS = {
    ".glb": (b"glTF", b'"generator":"polykiln'),
    ".fbx": (b"", b"S\x08\0\0\0polykiln"),
    ".obj": (b"", b"# polykiln\n"),
    ".pkstream": (b"", b"\x89PKS"),
    ".pkterrain": (b"", b"\x89PKT"),
}
_PARTIAL = re.compile(r"\.[0-9a-f]{16}\.partial")
_SCRATCH = re.compile(r"\.[0-9a-f]{16}\.scratch")
# A build that is still writing changes one of its partial files sooner than this.
_ABANDONED_AFTER_SECONDS = 2.0

_held: ContextVar[dict[Path, dict[str, bytes]] | None] = ContextVar("held", default=None)


@contextlib.contextmanager
def holding_back() -> Iterator[dict[Path, dict[str, bytes]]]:
    """Collects, by folder, what would be published, so that it can be written later, or by another process."""
    held: dict[Path, dict[str, bytes]] = {}
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def check_output(folder: Path, names: Iterable[str], inputs: Iterable[Path]) -> None:
    """Find, before any work, what would stop `publish`. Leaves nothing behind."""
    try:
        _refuse_overwriting(folder, names, inputs)
        if _held.get() is not None:
            return
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise PolykilnError(f"{nearest}: this is a file, so it cannot hold the output. Name a folder.")
        # Not `tempfile`, which on Windows tries two billion names in a folder that it may not write to.
        probe = _partial_in(nearest)
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise _cannot_write(folder, error) from None


def spare_foreign_model(path: Path, inputs: Iterable[Path]) -> None:
    """Beside a source, a model of the same name that another program wrote is likely the artist's own."""
    with contextlib.suppress(OSError, ValueError), path.open("rb") as file:
        start = file.read(_START_BYTES)
        signature, ours = _MARKS[path.suffix]
        is_foreign = bool(start) and start.startswith(signature) and ours not in start
        if is_foreign and any(source.parent.samefile(path.parent) for source in inputs):
            raise PolykilnError(f"{path}: polykiln did not write this file. Move it, or write somewhere else.")


def publish(folder: Path, files: Mapping[str, bytes | Path], inputs: Iterable[Path]) -> None:
    """Every file is written under a temporary name before the first takes its own.

    A name may start with folders. A `Path` is a finished file on the same disk, which is moved.
    """
    if (held := _held.get()) is not None:
        _refuse_overwriting(folder, files, inputs)
        held.setdefault(folder, {}).update(
            {name: data.read_bytes() if isinstance(data, Path) else data for name, data in files.items()}
        )
        return
    homes = {folder, *((folder / name).parent for name in files)}
    made_folders = sorted({path for home in homes for path in _missing(home)}, key=lambda path: -len(path.parts))
    partials = {name: _partial_in(folder) for name in files}
    new_files: list[Path] = []
    try:
        _refuse_overwriting(folder, files, inputs)
        for home in homes:
            home.mkdir(parents=True, exist_ok=True)
        for name, partial in partials.items():
            if isinstance(data := files[name], Path):
                move_into_place(data, partial)
            else:
                partial.write_bytes(data)
        for name, partial in partials.items():
            if not (folder / name).exists():
                new_files.append(folder / name)
            move_into_place(partial, folder / name)
    except BaseException as error:
        for remove in [path.unlink for path in (*partials.values(), *new_files)] + [f.rmdir for f in made_folders]:
            with contextlib.suppress(OSError):
                remove()
        if isinstance(error, OSError):
            raise _cannot_write(folder, error) from None
        raise


@contextlib.contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """A hidden folder on the output's own disk. It goes at the end, as do those that killed builds left there."""
    from filelock import FileLock

    made_folders, scratch = _missing(folder), folder / f".{os.urandom(8).hex()}.scratch"
    try:
        for other in (path for path in folder.glob(".*.scratch") if _SCRATCH.fullmatch(path.name)):
            with contextlib.suppress(OSError):  # a build that is running holds its lock
                if time.time() - other.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    with FileLock(other / "lock", timeout=0):
                        pass
                    shutil.rmtree(other)
        scratch.mkdir(parents=True)
        with FileLock(scratch / "lock"):
            yield scratch
    except OSError as error:
        raise _cannot_write(folder, error) from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        for made in made_folders:
            with contextlib.suppress(OSError):
                made.rmdir()


def clear_partials(folders: Iterable[Path]) -> None:
    """Delete what killed builds left half-written. A folder in which a build is writing now is left alone."""
    found = {folder: partials for folder in set(folders) if (partials := _partials_in(folder))}
    if found:
        newest = max(changed for partials in found.values() for changed, _ in partials.values())
        time.sleep(min(max(newest + _ABANDONED_AFTER_SECONDS - time.time(), 0), _ABANDONED_AFTER_SECONDS))
    for folder, partials in found.items():
        for name in partials if _partials_in(folder) == partials else ():
            with contextlib.suppress(OSError):
                (folder / name).unlink()


def _partials_in(folder: Path) -> dict[str, tuple[float, int]]:
    with contextlib.suppress(OSError):
        statuses = {entry.name: entry.stat() for entry in os.scandir(folder) if _PARTIAL.fullmatch(entry.name)}
        return {name: (status.st_mtime, status.st_size) for name, status in statuses.items()}
    return {}


def _missing(folder: Path) -> list[Path]:
    return list(takewhile(lambda path: not path.exists(), (folder, *folder.parents)))


def _partial_in(folder: Path) -> Path:
    return folder / f".{os.urandom(8).hex()}.partial"


def _refuse_overwriting(folder: Path, names: Iterable[str], inputs: Iterable[Path]) -> None:
    taken = [folder / name for name in names if (folder / name).exists()]
    for path in taken:
        if path.is_dir():
            raise PolykilnError(f"{path}: a folder has the output's name. Move it, or write somewhere else.")
    for source in inputs:
        with contextlib.suppress(OSError, ValueError):  # a texture that is missing
            if any(source.samefile(path) for path in taken):
                raise PolykilnError(f"{source}: the output would overwrite this source. Write it somewhere else.")


def _cannot_write(folder: Path, error: OSError) -> PolykilnError:
    return PolykilnError(f"{folder}: cannot write there: {error.strerror}.")
