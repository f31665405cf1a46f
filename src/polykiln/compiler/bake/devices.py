from polykiln.compiler.bake.source import BakeSource
from polykiln.compiler.bake.tracing import CpuTracing, Tracing


def choose_tracing(source: BakeSource, device: str, gathered_rays: float) -> Tracing:
    return CpuTracing(source.rays)
