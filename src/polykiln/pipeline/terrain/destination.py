"""Which files in the output folder are an earlier run's, and so may be replaced."""

import contextlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.output import check_output, spare_foreign_model

WORLD, REPORT = "terrain.pkterrain", "terrain.report.json"
_MODELS = {"world": WORLD, "glb": "terrain.glb"}


class Destination:
    """A model says who wrote it. Any other file is ours if the last report lists it."""

    def __init__(self, folder: Path, inputs: Collection[Path]) -> None:
        self._folder, self._inputs = folder, inputs
        self._earlier: set[str] = set()
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            report = json.loads((folder / REPORT).read_bytes())
            if report["command"] == "terrain":
                self._earlier = {REPORT, *map(str, report["files"]), *map(str, report["earlier_files"])}

    def check_before_work(self, outputs: Collection[str]) -> None:
        self.check([REPORT, *(name for output, name in _MODELS.items() if output in outputs)])
        ours = {name.partition("/")[0] for name in self._earlier}
        # The other outputs are folders of their own names.
        for path in (self._folder / output for output in outputs if output not in {*_MODELS, *ours}):
            if path.is_file() or any(each.is_file() for each in path.glob("[!.]*")):
                raise _foreign(path)

    def check(self, names: Collection[str]) -> None:
        check_output(self._folder, names, self._inputs)
        for name in names:
            path = self._folder / name
            if name in _MODELS.values():
                spare_foreign_model(path, [path])
            elif name not in self._earlier and path.exists():
                raise _foreign(path)

    def left_by_earlier_runs(self, names: Collection[str]) -> tuple[list[str], list[Path]]:
        """The names of those that stay, and the files that are stale, since their export has been made anew."""
        renewed = {name.partition("/")[0] for name in names if "/" in name}
        left = sorted(filter(self._is_there, self._earlier - {REPORT, *names}))
        stale = {name for name in left if name.partition("/")[0] in renewed}
        return [name for name in left if name not in stale], [self._folder / name for name in stale]

    def remove(self, stale: Iterable[Path]) -> None:
        inputs = {path.resolve() for path in self._inputs}
        for path in stale:
            with contextlib.suppress(OSError):
                if path.resolve() not in inputs:
                    path.unlink()
                    path.parent.rmdir()

    def _is_there(self, name: str) -> bool:
        with contextlib.suppress(OSError, ValueError):
            path = self._folder / name
            return (
                ".." not in PurePosixPath(name).parts
                and path.resolve().is_relative_to(self._folder.resolve())
                and path.is_file()
            )
        return False


def _foreign(path: Path) -> PolykilnError:
    return PolykilnError(f"{path}: no {REPORT} lists this as polykiln's own. Move it, or write somewhere else.")


class Together(Mapping[str, bytes | Path]):
    """The files of several mappings, each read only when it is asked for."""

    def __init__(self, *parts: Mapping[str, bytes | Path]) -> None:
        self._homes = {name: part for part in parts for name in part}

    def __getitem__(self, name: str) -> bytes | Path:
        return self._homes[name][name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._homes)

    def __len__(self) -> int:
        return len(self._homes)
