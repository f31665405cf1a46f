"""lavapipe 22.3 crashes on a large shader that branches on its fourth uniform buffer, so none is put there."""

from pathlib import Path

from polykiln.gpu.programs import Part
from polykiln.runtime.ocean.layouts import SHADERS

_SAFE_UNIFORMS = 3


def with_spare_slot(*parts: Part) -> tuple[Part, ...]:
    """Any uniform buffer may be bound as `spare_slot`."""
    count = 0
    for at, part in enumerate(parts):
        count += part.read_text(encoding="utf-8").count("var<uniform>") if isinstance(part, Path) else 0
        if count > _SAFE_UNIFORMS:
            return *parts[:at], SHADERS / "spare_slot.wgsl", *parts[at:]
    return parts
