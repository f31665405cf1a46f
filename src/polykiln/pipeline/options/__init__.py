"""Every option of a build, declared once: the flag, the recipe key, the Python keyword, the schema and the help."""

from dataclasses import dataclass

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.options.declaration import declarations_of
from polykiln.pipeline.options.forms import (
    FormOptions,
    refuse_what_cannot_be_a_cage,
    refuse_what_cannot_be_displaced,
    refuse_what_cannot_be_streamed,
)
from polykiln.pipeline.options.geometry_image import GeometryImageOptions
from polykiln.pipeline.options.handoff import HandoffOptions
from polykiln.pipeline.options.levels import LevelOptions
from polykiln.pipeline.options.library import LibraryOptions
from polykiln.pipeline.options.loose_maps import LooseMapOptions
from polykiln.pipeline.options.maps import MapOptions
from polykiln.pipeline.options.material import MaterialOptions
from polykiln.pipeline.options.parts import PartOptions
from polykiln.pipeline.options.placement import PlacementOptions
from polykiln.pipeline.options.platforms import PlatformOptions
from polykiln.pipeline.options.reporting import ReportingOptions
from polykiln.pipeline.options.rig import RigOptions
from polykiln.pipeline.options.running import RunningOptions
from polykiln.pipeline.options.subdivision import SubdivisionOptions


# The help lists the last base first.
@dataclass(frozen=True, kw_only=True)
class Options(
    ReportingOptions,
    RunningOptions,
    LibraryOptions,
    HandoffOptions,
    MaterialOptions,
    PlacementOptions,
    LooseMapOptions,
    MapOptions,
    RigOptions,
    PartOptions,
    SubdivisionOptions,
    GeometryImageOptions,
    FormOptions,
    LevelOptions,
    PlatformOptions,
):
    """Checked values. None leaves the choice to the build."""

    def __post_init__(self) -> None:
        if self.as_ == "stream":
            refuse_what_cannot_be_streamed(self)
        # Only now, since a recipe may give one and a flag the other.
        if self.rigid and not self.rig:
            raise PolykilnError("--rigid binds parts to the skeleton of --rig. Give that too.")
        if self.map_options != (None, None, None) and not self.subdivide and self.as_ != "subdiv":
            raise PolykilnError("a displacement map moves a subdivided cage. Give --subdivide too.")
        if self.wrinkles and self.as_ != "subdiv":
            raise PolykilnError("--wrinkles show where a pose compresses a cage. Give --as subdiv too.")
        if self.wrinkle_depth and not self.wrinkles:
            raise PolykilnError("--wrinkle-depth scales the map of --wrinkles. Give that too.")
        if self.as_ == "subdiv":
            refuse_what_cannot_be_a_cage(**vars(self))
        if self.as_ == "displaced":
            refuse_what_cannot_be_displaced(keep_uvs=self.keep_uvs, mirror=self.mirror, maps=self.maps)


DECLARATIONS = declarations_of(Options)
