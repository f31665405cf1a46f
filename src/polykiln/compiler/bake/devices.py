"""Chooses where a bake's rays are traced, and goes on with the CPU when a GPU fails."""

import contextlib
import threading
import weakref
from collections.abc import Callable
from typing import TypeVar

from polykiln.compiler.bake.source import BakeSource
from polykiln.compiler.bake.tracing import CpuTracing, Tracing
from polykiln.core.arrays import F32_2D
from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import thread_count
from polykiln.geometry.embree_packets import FacingHits
from polykiln.gpu.presence import may_have_gpu
from polykiln.gpu.protocol import GpuError

Result = TypeVar("Result")

# Occlusion rays that one core traces in a second; and what it takes to start a GPU and give it the source.
_RAYS_PER_CORE_SECOND = 3e6
_START_SECONDS, _UPLOAD_SECONDS_PER_FACE = 1.0, 5e-8


def gpu_pays(faces: int, gathered_rays: float) -> bool:
    """Mapping texels alone never does: their rays run side by side, and cost the CPU little more than a copy."""
    cpu_seconds = gathered_rays / (_RAYS_PER_CORE_SECOND * thread_count())
    return cpu_seconds > _START_SECONDS + faces * _UPLOAD_SECONDS_PER_FACE


def choose_tracing(source: BakeSource, device: str, gathered_rays: float) -> Tracing:
    cpu = CpuTracing(source.rays)
    if not _wants_gpu(device, len(source.mesh.faces), gathered_rays):
        return cpu
    try:
        gpu = _copy_of(source, allow_software=device == "gpu").tracing(source)
    except GpuError as error:
        cpu.warnings = (f"The GPU could not be used, so the CPU baked instead: {error}.",)
        return cpu
    if gpu is None and device == "gpu":
        raise PolykilnError(
            "no GPU with Vulkan, Metal or Direct3D 12 was found. Install or update its driver, or use --device cpu."
        )
    return WithFallback(gpu, cpu) if gpu else cpu


def warm_up(source: Callable[[], BakeSource], faces: int, device: str, gathered_rays: float) -> None:
    """If `choose_tracing` will take a GPU, start it now, beside the caller's work."""

    def start() -> None:
        with contextlib.suppress(Exception):  # the bake will meet the same fault, and report it
            choose_tracing(source(), device, gathered_rays)

    if _wants_gpu(device, faces, gathered_rays):
        # Not on the pool, since it mostly waits.
        threading.Thread(target=start, daemon=True).start()


def _wants_gpu(device: str, faces: int, gathered_rays: float) -> bool:
    return device == "gpu" or (device == "auto" and gpu_pays(faces, gathered_rays) and may_have_gpu())


class WithFallback:
    """What the GPU has finished is kept. The batch on which it fails, and all later ones, go to the CPU."""

    def __init__(self, gpu: Tracing, cpu: Tracing) -> None:
        self._gpu, self._cpu = gpu, cpu
        self.device = gpu.device
        self.warnings: tuple[str, ...] = ()

    def first_hits(self, rays: F32_2D) -> FacingHits:
        return self._attempt(lambda tracing: tracing.first_hits(rays))

    def gather(self, probes: F32_2D, *, distances: bool) -> F32_2D:
        return self._attempt(lambda tracing: tracing.gather(probes, distances=distances))

    def _attempt(self, work: Callable[[Tracing], Result]) -> Result:
        if not self.warnings:
            try:
                return work(self._gpu)
            except GpuError as error:
                self.device = f"{self._gpu.device}, then {self._cpu.device}"
                self.warnings = (f"The GPU failed, so the CPU finished the bake: {error}.",)
        return work(self._cpu)


class _GpuCopy:
    """A source on a GPU, made once for all of its bakes. A failure is remembered too."""

    def __init__(self, allow_software: bool) -> None:
        self._allow_software = allow_software
        self._lock = threading.Lock()
        self._tried = False
        self._tracing: Tracing | None = None
        self._failure: str | None = None

    def tracing(self, source: BakeSource) -> Tracing | None:
        from polykiln.compiler.bake.gpu_tracing import open_gpu_tracing

        with self._lock:
            if not self._tried:
                try:
                    self._tracing = open_gpu_tracing(source.bvh, allow_software=self._allow_software)
                except GpuError as error:
                    self._failure = str(error)
                self._tried = True
        if self._failure:
            raise GpuError(self._failure)
        return self._tracing


_copies: weakref.WeakKeyDictionary[BakeSource, dict[bool, _GpuCopy]] = weakref.WeakKeyDictionary()


def _copy_of(source: BakeSource, *, allow_software: bool) -> _GpuCopy:
    return _copies.setdefault(source, {}).setdefault(allow_software, _GpuCopy(allow_software))
