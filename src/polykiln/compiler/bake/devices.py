"""Chooses where a bake's rays are traced, and goes on with the CPU when a GPU fails."""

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
_RAYS_PER_CORE_SECOND = 2e6
_START_SECONDS, _UPLOAD_SECONDS_PER_FACE = 1.5, 5e-8
# Indexing a source while it is simplified adds half to the peak memory, which a larger one cannot spare.
_MOST_FACES_COPIED_EARLY = 20_000_000


def gpu_pays(faces: int, gathered_rays: float) -> bool:
    """Mapping texels alone never does: their rays run side by side, and cost the CPU little more than a copy."""
    cpu_seconds = gathered_rays / (_RAYS_PER_CORE_SECOND * thread_count())
    return cpu_seconds > _START_SECONDS + faces * _UPLOAD_SECONDS_PER_FACE


def choose_tracing(source: BakeSource, device: str, gathered_rays: float) -> Tracing:
    cpu = CpuTracing(source.rays)
    if not _wants_gpu(device, len(source.mesh.faces), gathered_rays):
        return cpu
    from polykiln.compiler.bake.gpu_copies import copy_of

    try:
        gpu = copy_of(source, allow_software=device == "gpu").tracing(source.bvh)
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
    if faces <= _MOST_FACES_COPIED_EARLY and _wants_gpu(device, faces, gathered_rays):
        from polykiln.compiler.bake.gpu_copies import copy_early

        copy_early(source, allow_software=device == "gpu")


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
