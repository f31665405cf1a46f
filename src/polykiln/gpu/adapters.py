"""The adapters that the machine offers, and the choice of one."""

import functools
import sys
from collections.abc import Sequence
from typing import Any

import wgpu

# Best first.
_HARDWARE, _MAYBE_SOFTWARE = ("DiscreteGPU", "IntegratedGPU"), ("Unknown", "CPU")


@functools.cache
def all_adapters() -> Sequence[Any]:
    from wgpu.backends.wgpu_native.extras import set_instance_extras

    # OpenGL is slow to start, and does not always say whether it is software.
    # By default each pass with an indirect call gets one more to check it. Only Direct3D needs that, for its built-ins.
    set_instance_extras(backends=["Primary"], flags=["Default"] if sys.platform == "win32" else [])
    return list(wgpu.gpu.enumerate_adapters_sync())


def best_adapter(adapters: Sequence[Any], *, allow_software: bool) -> Any:
    kinds = _HARDWARE + _MAYBE_SOFTWARE if allow_software else _HARDWARE
    usable = [adapter for adapter in adapters if adapter.info["adapter_type"] in kinds]
    return min(usable, key=lambda adapter: kinds.index(adapter.info["adapter_type"]), default=None)
