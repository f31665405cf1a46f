"""Which kernels each part of the work calls, so that a first run waits for no others."""

import importlib
import pkgutil
import re
from collections.abc import Iterable
from typing import Any

import polykiln
from polykiln.core.kernels import KERNELS, Kernel

_OF_TERRAINS = r"((geometry|formats|synth|compiler)\.terrain|pipeline\.terrain\.exports)\b"
# Patterns of module names. The few other kernels that a part calls compile when they are called.
_MODULES = {
    "models": r"compiler\.(bake|clean|simplify|texture|unwrap|visibility)\b|geometry\.\w+$|measure\b"
    r"|formats\.(obj|ply|png|stl|surface_shading)\b|pipeline\.transforms$",
    "fields": r"synth\.sdf\b",
    "displacement": r"compiler\.(displace|drape)\b",
    "cages": r"(compiler\.subdiv|geometry\.subdivision)\b",
    "streams": r"(compiler\.cluster|formats\.stream|pipeline\.stream)\b",
    "drawing": r"formats\.stream\b|runtime\.(clusters|crowds|streaming|terrain)\b",
    "ground": rf"(?!.*\.(caves|landforms)\b)({_OF_TERRAINS}|(formats\.png|geometry\.vertex_cache)$)",
    "landforms": r"synth\.terrain\.landforms\b",
    "caves": r"(geometry|compiler)\.terrain\.caves\b",
    "plants": r"(synth\.plant\.bark|compiler\.texture\.bleeding|formats\.(png|surface_shading)"
    r"|geometry\.(bvh|embree_filter|grouping|rays|sorting|tangents|texture_sampling|topology|unique_rows"
    r"|vertex_cache))$",
}
_OF_FORMS = {
    "displaced": ["displacement"],
    "geometry-image": ["displacement"],
    "subdiv": ["displacement", "cages"],
    "stream": ["streams"],
}


def parts_to_build(forms: Iterable[str]) -> list[str]:
    """For these values of `--as`."""
    return ["models", *sorted({part for form in forms for part in _OF_FORMS.get(form, ())})]


def kernels_of(parts: Iterable[str]) -> list[Kernel[..., Any]]:
    needed = re.compile(rf"polykiln\.({'|'.join(_MODULES[part] for part in parts)})")
    for module in pkgutil.walk_packages(polykiln.__path__, "polykiln."):
        if needed.match(module.name):
            importlib.import_module(module.name)
    return [kernel for kernel in KERNELS if needed.match(kernel.function.__module__)]
