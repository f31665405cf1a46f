"""Keeps a source on a GPU for as long as the source lives."""

import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator

from polykiln.compiler.bake.gpu_tracing import GpuTracing, open_gpu
from polykiln.compiler.bake.source import BakeSource
from polykiln.compiler.bake.tracing import Tracing
from polykiln.geometry.bvh import Bvh
from polykiln.gpu.process import Gpu
from polykiln.gpu.protocol import Adapter, GpuError


class GpuCopy:
    """Made once for all of a source's bakes. A failure is remembered too."""

    def __init__(self, allow_software: bool) -> None:
        self._allow_software = allow_software
        self._lock = threading.Lock()
        self._has_looked = False
        self._opened: tuple[Gpu, Adapter] | None = None
        self._tracing: Tracing | None = None
        self._failure: str | None = None

    def open(self) -> None:
        with self._lock, self._noting_failure():
            if not self._has_looked and not self._failure:
                self._opened, self._has_looked = open_gpu(allow_software=self._allow_software), True

    def tracing(self, bvh: Bvh) -> Tracing | None:
        self.open()
        with self._lock, self._noting_failure():
            if self._opened and not self._tracing and not self._failure:
                self._tracing = GpuTracing(*self._opened, bvh)
        if self._failure:
            raise GpuError(self._failure)
        return self._tracing

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except GpuError as error:
            self._failure = str(error)


# Each by whether it may be software: those that were opened before their source was ready, and each source's own.
_early: dict[bool, GpuCopy] = {}
_copies: weakref.WeakKeyDictionary[BakeSource, dict[bool, GpuCopy]] = weakref.WeakKeyDictionary()
_assigning = threading.Lock()


def copy_of(source: BakeSource, *, allow_software: bool) -> GpuCopy:
    with _assigning:
        copies = _copies.setdefault(source, {})
        if allow_software not in copies:
            early = _early.pop(allow_software, None)
            copies[allow_software] = early or GpuCopy(allow_software)
        return copies[allow_software]


def copy_early(source: Callable[[], BakeSource], *, allow_software: bool) -> None:
    """Open a GPU now, and give it the source as soon as that is ready. Returns at once."""
    early = _early.setdefault(allow_software, GpuCopy(allow_software))

    def upload() -> None:
        with contextlib.suppress(Exception):  # the bake will meet the same fault, and report it
            ready = source()
            copy_of(ready, allow_software=allow_software).tracing(ready.bvh)
        _early.pop(allow_software, None)  # still there if the source had a copy already

    # Not on the pool, since they mostly wait.
    for work in early.open, upload:
        threading.Thread(target=work, daemon=True).start()
