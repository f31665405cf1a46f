"""The Ptex files in a material's networks, which may be the preview's or RenderMan's."""

from collections import deque
from typing import Any

import numpy as np
from pxr import Usd, UsdShade

from polykiln.formats.material_plans import FaceMapPlan
from polykiln.formats.ptex_names import is_ptex_name
from polykiln.formats.usd.layers import Layers

_ROLES = {
    "diffuseColor": "color",
    "baseColor": "color",
    "emissiveColor": "emissive",
    "glowColor": "emissive",
    "presence": "opacity",
    "dispScalar": "displacement",
    "dispVector": "displacement",
    **{role: role for role in ("opacity", "roughness", "metallic", "occlusion", "normal", "displacement")},
}
_TIME = Usd.TimeCode.EarliestTime()


def plan_face_maps(material: Any, layers: Layers, packed: dict[str, bytes]) -> dict[str, FaceMapPlan]:
    """By role. Whatever lies between a file and the input that it feeds is left out."""
    plans = {}
    for context in ("ri", ""):
        ends = material.ComputeSurfaceSource(context)[0], material.ComputeDisplacementSource(context)[0]
        for end in filter(None, ends):
            for key, role in _ROLES.items():
                if found := _upstream(end.GetInput(key)):
                    holder = next(spec.layer for spec in found.GetPropertyStack(_TIME))
                    name, beside = layers.texture(holder, found.Get(_TIME).path, packed)
                    plans[role] = FaceMapPlan(name, beside, _stated(end, UsdShade.Shader(found.GetPrim())))
    return plans


def _upstream(start: Any) -> Any:
    """The nearest attribute that names a Ptex file."""
    waiting, seen = deque([start] if start else []), set()
    while waiting:
        for producer in waiting.popleft().GetValueProducingAttributes():
            if not UsdShade.Output.IsOutput(producer):
                if is_ptex_name(getattr(producer.Get(_TIME), "path", "")):
                    return producer
            elif producer.GetPrimPath() not in seen:
                seen.add(producer.GetPrimPath())
                waiting += UsdShade.Shader(producer.GetPrim()).GetInputs()
    return None


def _stated(end: Any, reader: Any) -> tuple[float, float] | None:
    amount, scale, bias = _number(end, "dispAmount"), _number(reader, "scale"), _number(reader, "bias")
    if amount is scale is bias is None:
        return None
    amount = 1.0 if amount is None else amount
    return amount * (1.0 if scale is None else scale), amount * (bias or 0.0)


def _number(shader: Any, key: str) -> float | None:
    given = shader.GetInput(key)
    value = given.Get(_TIME) if given else None
    return None if value is None else float(np.nan_to_num(np.array(value, np.float64), posinf=0, neginf=0).flat[0])
