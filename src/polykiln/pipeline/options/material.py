"""The options that override the material."""

from dataclasses import dataclass

from polykiln.pipeline import values
from polykiln.pipeline.options.declaration import option


@dataclass(frozen=True, kw_only=True)
class MaterialOptions:
    metallic: float | None = option(None, "Material", values.number(0, 1), "X", "Override metallic, from 0 to 1.")
    roughness: float | None = option(None, "Material", values.number(0, 1), "X", "Override roughness, from 0 to 1.")
    unlit: bool = option(False, "Material", values.SWITCH, "", "Mark the material unlit, as suits a photographed scan.")
