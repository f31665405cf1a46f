"""The option that decides what kind of asset is built."""

from dataclasses import dataclass

from polykiln.pipeline import values
from polykiln.pipeline.options.declaration import option


@dataclass(frozen=True, kw_only=True)
class FormOptions:
    as_: str = option(
        "lods",
        "Form",
        values.choice("lods", "displaced", "geometry-image"),
        "FORM",
        "lods: plain meshes. displaced: LOD0 also gets a displacement map. geometry-image: a displaced grid. "
        "Default: lods.",
    )
