"""How a build tells its caller what it is doing."""

import contextlib
from collections.abc import Iterator

from polykiln.core.progress import Progress, unreported


class Observer:
    """Shows no progress; the command line's subclasses do. Tasks may overlap, on any thread."""

    def announce(self, message: str) -> None:
        """Explain a wait that would otherwise look like a hang."""
        import logging

        logging.getLogger("polykiln").warning("%s", message)

    @contextlib.contextmanager
    def task(self, label: str) -> Iterator[Progress]:
        yield unreported
