"""What waits on disk during a build."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError


class Spill:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._counts: dict[str, int] = {}

    def add(self, name: str, *arrays: Array) -> None:
        """After any that the name has already. Each name is for one thread at a time."""
        with (self.folder / name).open("ab") as file:
            for array in arrays:
                np.save(file, array)
        self._counts[name] = self._counts.get(name, 0) + len(arrays)

    def take(self, name: str) -> list[Array]:
        """All that were added under the name, which then has none."""
        if not (count := self._counts.pop(name, 0)):
            return []
        with (self.folder / name).open("rb") as file:
            arrays = [np.load(file) for _ in range(count)]
        (self.folder / name).unlink()
        return arrays


@contextlib.contextmanager
def spilling() -> Iterator[Spill]:
    try:
        with tempfile.TemporaryDirectory(prefix="polykiln-", ignore_cleanup_errors=True) as folder:
            yield Spill(Path(folder))
    except OSError as error:
        cause = f"its chunks cannot be kept in the temporary folder: {error.strerror or error}"
        raise PolykilnError(f"{cause}. Set TMPDIR to a folder with more room.") from None
