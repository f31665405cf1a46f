"""The option that makes a geometry image repeat."""

from dataclasses import dataclass

from polykiln.pipeline import values
from polykiln.pipeline.options.declaration import option


@dataclass(frozen=True, kw_only=True)
class GeometryImageOptions:
    tileable: bool = option(
        False,
        "Form",
        values.SWITCH,
        "",
        "Turn a sculpted wall into a flat tile with a repeating displacement material.",
    )
