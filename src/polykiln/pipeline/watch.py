"""Builds again whenever an input is saved.

It polls a handful of files, which works alike on every system, on network drives and across rename-over saves.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.core.progress import Progress
from polykiln.pipeline.build import Build, Report, files_of
from polykiln.pipeline.fingerprints import stamps_of
from polykiln.pipeline.jobs import Job, plan_model, plan_source
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.stages import Memory

# A save counts once a file has stood still this long. A slower writer costs an error, then another build.
_POLL_SECONDS = 0.05


class _Superseded(Exception):
    """An input was saved again, so nobody wants the rest of this build."""


class _Abandoning(Observer):
    """Stops a stale build at its next stage, or at its next report of progress."""

    def __init__(self, shown: Observer, is_stale: Callable[[], bool]) -> None:
        self._shown, self._is_stale = shown, is_stale
        self._building_thread = threading.current_thread()

    def announce(self, message: str) -> None:
        self._shown.announce(message)

    @contextlib.contextmanager
    def task(self, label: str) -> Iterator[Progress]:
        self._check()
        with self._shown.task(label) as progress:

            def advance(share_done: float) -> None:
                self._check()
                progress(share_done)

            yield advance

    def _check(self) -> None:
        # Background work runs on, since the next build may well want it.
        if threading.current_thread() is self._building_thread and self._is_stale():
            raise _Superseded


class Watcher:
    def __init__(self, job: Job, replan: Callable[[], Job], observer: Observer) -> None:
        self._job = job
        self._replan = replan
        self._observer = _Abandoning(observer, lambda: stamps_of(self._built_from) != self._built_from)
        self._memory = Memory()
        self._built_from: dict[Path, object] = {}
        self._last_seen: dict[Path, object] = {}
        self._content_key: str | None = None
        self._once_filled: set[Path] = set()

    def poll(self) -> Iterator[Report | PolykilnError]:
        """Build if this is the first call, or if something was saved and has stood still since the last one."""
        before, self._last_seen = self._last_seen, stamps_of(self._built_from)
        if self._built_from and (self._last_seen == self._built_from or self._last_seen != before):
            return
        try:
            yield from self._build()
        except _Superseded:
            return
        except PolykilnError as error:
            yield error

    def _build(self) -> Iterator[Report]:
        # Each file is stamped before it is read, so that a save during the build starts another.
        self._built_from = stamps_of([*self._built_from, *self._job.settings])
        self._job = self._replan()
        settings = {path: stamp for path, stamp in self._built_from.items() if path in self._job.settings}
        self._built_from = stamps_of([*self._job.settings, *files_of(self._job)]) | settings
        self._refuse_emptied_files()
        build = Build(self._job, self._observer, self._memory)
        has_preview = self._job.options.as_ != "stream"
        if has_preview and self._content_key not in (None, build.content_key) and not build.is_cached():
            yield build.run(preview=True)
        self._content_key = build.content_key
        yield build.run()

    def _refuse_emptied_files(self) -> None:
        """A save starts by emptying its file, and a build would take an empty texture or MTL for a missing one."""
        for path in self._built_from:
            with contextlib.suppress(OSError, ValueError):
                if path.stat().st_size > 0:
                    self._once_filled.add(path)
                elif path in self._once_filled:
                    raise PolykilnError(f"{path}: the file is empty. Save it again.")


def watch(
    jobs: Sequence[Job], output: Path | None, flags: Mapping[str, Any], observer: Observer
) -> Iterator[Report | PolykilnError]:
    """Each build's report or error, without end."""

    def replanning(job: Job) -> Callable[[], Job]:
        def replan() -> Job:
            if not job.settings:
                return job
            if job.recipe:
                planned = plan_source(job.recipe, output, flags)
            else:
                planned = plan_model(job.model, job.name, output, flags)
            fresh = next((each for each in planned if each.target == job.target), None)
            if fresh is None:
                raise PolykilnError(f"{job.recipe}: its targets have changed. Start the watch again.")
            return replace(fresh, name=job.name, other_models=job.other_models) if job.other_models else fresh

        return replan

    watchers = [Watcher(job, replanning(job), observer) for job in jobs]
    while True:
        for watcher in watchers:
            yield from watcher.poll()
        time.sleep(_POLL_SECONDS)
