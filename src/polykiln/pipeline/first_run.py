"""Compiles every kernel on the first run, in parallel processes, since Numba's compiler holds the GIL."""

import contextlib
import importlib
import os
import pkgutil
import queue
import re
import subprocess
import types
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import polykiln
from polykiln.core import machine_code
from polykiln.core.kernels import KERNELS, Inline, Kernel
from polykiln.core.parallel import thread_count
from polykiln.core.processes import start_worker
from polykiln.core.progress import Progress
from polykiln.pipeline.fingerprints import code_version
from polykiln.pipeline.inputs import Model
from polykiln.pipeline.model_names import is_field
from polykiln.pipeline.observer import Observer

# Each holds its own copy of the compiler, and beyond this many the largest module alone sets the time.
_MOST_WORKERS = 8
_WORKER = "polykiln.pipeline.kernel_worker"
# These declare no kernels that a plain build calls, and some would load Numba, or a library that may be missing.
_NOT_SEARCHED = (
    "polykiln.formats.fbx",
    "polykiln.formats.usd",
    "polykiln.formats.gdal",
    "polykiln.formats.elevation.geotiff",
    "polykiln.formats.elevation.images",
    "polykiln.formats.elevation.tiff_layout",
    "polykiln.__main__",
    "polykiln.cli",
    "polykiln.gpu",
    "polykiln.pipeline.library",
    "polykiln.pipeline.viewing",
    "polykiln.pipeline.scene_conversion",
    "polykiln.runtime.window",
    "polykiln.geometry.subdivision",
    "polykiln.geometry.ptex",
    "polykiln.formats.ptex",
    "polykiln.pipeline.ptex",
    "polykiln.pipeline.rebake.to_ptex",
    "polykiln.runtime.ptex_words",
    "polykiln.compiler.subdiv",
    "polykiln.pipeline.subdiv",
    "polykiln.pipeline.expanding",
    # Distance fields have kernels, but see to them when one is first meshed.
    "polykiln.pipeline.fields",
    "polykiln.synth",
    "polykiln.pipeline.synth",
    *(f"polykiln.runtime.{name}" for name in ("sky", "clouds", "ocean", "smoke", "particles")),
    _WORKER,
    "polykiln.core.kernel_compiler",
)
# Only who makes a terrain waits for these.
_OF_TERRAINS = r"polykiln\.((geometry|formats|synth|compiler)\.terrain|pipeline\.terrain\.exports)\b"
# The modules that each part of that work needs. The few other kernels that it calls compile when they are called.
_PARTS = {
    "ground": rf"(?!.*\.(caves|landforms)\b)({_OF_TERRAINS}|polykiln\.(formats\.png|geometry\.vertex_cache)$)",
    "landforms": r"polykiln\.synth\.terrain\.landforms\b",
    "caves": r"polykiln\.(geometry|compiler)\.terrain\.caves\b",
    "plants": r"polykiln\.(synth\.plant\.bark|compiler\.texture\.bleeding|formats\.(png|surface_shading)"
    r"|geometry\.(bvh|embree_filter|grouping|rays|sorting|tangents|texture_sampling|topology|unique_rows"
    r"|vertex_cache))$",
}


def ensure_kernels(observer: Observer, models: Iterable[Model] = (), *, parts: Sequence[str] = ()) -> None:
    """A kernel that is skipped, or that a worker fails on, compiles when it is first called.

    With no `parts`, it is for a build. Before a long wait the `models` are read once, so that nobody waits to learn
    that a file is damaged.
    """
    if os.environ.get("POLYKILN_LAZY_KERNELS") or _stamp(parts).exists():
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
        importlib.import_module("polykiln.synth.sdf.meshing")
    wanted = _kernels_of(parts) if parts else [it for it in all_kernels() if not re.match(_OF_TERRAINS, it.name)]
    missing = [kernel for kernel in wanted if not kernel.is_compiled()]
    if missing:
        for model in (model for model in models if model not in fields):
            model.read()
        missing = [kernel for kernel in missing if not kernel.is_compiled()]
    if missing:
        observer.announce("Compiling kernels for this machine. This happens once; later runs start at once.")
        with observer.task("compiling kernels") as progress, contextlib.suppress(OSError):
            compile_in_workers(missing, progress)
    if all(kernel.is_compiled() for kernel in missing):
        with contextlib.suppress(OSError):
            _stamp(parts).touch()


def _stamp(parts: Sequence[str] = ()) -> Path:
    return machine_code.folder() / "-".join(["complete", code_version()[:16], *parts])


def _kernels_of(parts: Sequence[str]) -> list[Kernel[..., Any]]:
    needed = re.compile("|".join(_PARTS[part] for part in parts))
    for module in pkgutil.walk_packages(polykiln.__path__, "polykiln."):
        if needed.match(module.name):
            importlib.import_module(module.name)
    return [kernel for kernel in KERNELS if needed.match(kernel.function.__module__)]


def all_kernels() -> list[Kernel[..., Any]]:
    for module in pkgutil.walk_packages(polykiln.__path__, "polykiln."):
        if not module.name.startswith(_NOT_SEARCHED):
            importlib.import_module(module.name)
    return [kernel for kernel in KERNELS if kernel.name.startswith("polykiln.")]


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
