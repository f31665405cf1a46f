"""Compiles a job's kernels on its first run, in parallel processes, since Numba's compiler holds the GIL."""

import contextlib
import os
import queue
import subprocess
import types
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from polykiln.core import machine_code
from polykiln.core.kernels import Inline, Kernel
from polykiln.core.parallel import thread_count
from polykiln.core.processes import start_worker
from polykiln.core.progress import Progress
from polykiln.pipeline.fingerprints import code_version
from polykiln.pipeline.inputs import Model
from polykiln.pipeline.kernel_parts import kernels_of
from polykiln.pipeline.model_names import is_field
from polykiln.pipeline.observer import Observer

# Each holds its own copy of the compiler, and beyond this many the largest module alone sets the time.
_MOST_WORKERS = 8
_WORKER = "polykiln.pipeline.kernel_worker"


def ensure_kernels(observer: Observer, models: Iterable[Model] = (), *, parts: Sequence[str] = ("models",)) -> None:
    """A kernel that is skipped, or that a worker fails on, compiles when it is first called.

    Before a long wait the `models` are read once, so that nobody waits to learn that a file is damaged.
    """
    if os.environ.get("POLYKILN_LAZY_KERNELS") or all(_stamp(part).exists() for part in parts):
        return
    try:
        machine_code.folder().mkdir(parents=True, exist_ok=True)
        can_store = os.access(machine_code.folder(), os.W_OK)
    except OSError:
        can_store = False
    if not can_store:
        observer.announce("Compiling kernels, which cannot be kept. Set POLYKILN_CACHE_DIR to a writable folder.")
        return
    models = list(models)
    # Reading a field meshes it, so its kernels join the others instead.
    if fields := [model for model in models if any(map(is_field, model.files()))]:
        parts = [*parts, "fields"]
    missing = [kernel for kernel in kernels_of(parts) if not kernel.is_compiled()]
    if missing:
        for model in (model for model in models if model not in fields):
            model.read()
        missing = [kernel for kernel in missing if not kernel.is_compiled()]
    if missing:
        observer.announce("Compiling kernels for this machine. This happens once for each kind of job.")
        with observer.task("compiling kernels") as progress, contextlib.suppress(OSError):
            compile_in_workers(missing, progress)
    if all(kernel.is_compiled() for kernel in missing):
        with contextlib.suppress(OSError):
            for part in parts:
                _stamp(part).touch()


def _stamp(part: str) -> Path:
    return machine_code.folder() / f"complete-{code_version()[:16]}-{part}"


def compile_in_workers(kernels: list[Kernel[..., Any]], progress: Progress) -> None:
    """A module's kernels go to one worker, which compiles their helpers once. The largest modules go first."""
    sizes = {kernel.name: _code_size(kernel.function, set()) for kernel in kernels}
    modules: dict[str, list[str]] = defaultdict(list)
    for kernel in kernels:
        modules[kernel.function.__module__].append(kernel.name)
    pending: queue.SimpleQueue[list[str]] = queue.SimpleQueue()
    for names in sorted(modules.values(), key=lambda names: -sum(map(sizes.__getitem__, names))):
        pending.put(names)
    done: list[int] = []

    def feed(worker: "subprocess.Popen[bytes]") -> None:
        assert worker.stdin and worker.stdout
        with contextlib.suppress(queue.Empty, OSError):
            while True:
                for name in pending.get_nowait():
                    worker.stdin.write(f"{name}\n".encode())
                    if not worker.stdout.readline():
                        return
                    done.append(sizes[name])
                    progress(sum(done) / sum(sizes.values()))

    count = min(thread_count(), len(modules), _MOST_WORKERS)
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(start_worker(_WORKER, buffered=False)) for _ in range(count)]
        feeders = stack.enter_context(ThreadPoolExecutor(count))
        for worker in workers:
            stack.callback(worker.kill)
        list(feeders.map(feed, workers))


def _code_size(function: Callable[..., Any], seen: set[object]) -> int:
    """The bytecode of a kernel and its helpers, which stands in for the time that it takes to compile."""
    if function in seen or not isinstance(function, types.FunctionType):
        return 0
    seen.add(function)
    reached = [function.__globals__.get(name) for name in function.__code__.co_names]
    helpers = [value.function for value in reached if isinstance(value, Inline)]
    return len(function.__code__.co_code) + sum(_code_size(helper, seen) for helper in helpers)
