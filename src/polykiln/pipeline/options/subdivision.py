"""The options that take the source for a subdivision cage."""

from dataclasses import dataclass
from pathlib import Path

from polykiln.pipeline import values
from polykiln.pipeline.options.declaration import option
from polykiln.pipeline.options.forms import SUBDIVIDE


@dataclass(frozen=True, kw_only=True)
class SubdivisionOptions:
    subdivide: int | None = option(
        None,
        "Subdivision",
        SUBDIVIDE,
        "N",
        "Split each face 4^N ways: by Catmull-Clark and its displacement map, or along a displaced asset's maps.",
    )
    displacement_map: Path | None = option(
        None,
        "Subdivision",
        values.PATH,
        "FILE",
        "The cage's height or vector map, in place of any that its materials name. The name may hold <UDIM>.",
    )
    displacement_scale: float | None = option(
        None,
        "Subdivision",
        values.number(-1e9, 1e9),
        "S",
        "How far a step from black to white moves the cage, in its file's units. Default: what the file says, or 1.",
    )
    displacement_midpoint: float | None = option(
        None,
        "Subdivision",
        values.number(-1e9, 1e9),
        "M",
        "The map's value that moves nothing. Default: what the file says, or 0.5, or 0 for most float maps.",
    )

    @property
    def map_options(self) -> tuple[Path | None, float | None, float | None]:
        return self.displacement_map, self.displacement_scale, self.displacement_midpoint
