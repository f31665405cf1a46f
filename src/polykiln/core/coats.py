"""What a scene lays over a material as it is drawn: noise, maps, Wang tiles or a flipbook. See docs/coats.md."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from polykiln.core.arrays import U32_1D

if TYPE_CHECKING:
    from polykiln.core.material import Image

Blend = Literal["over", "detail", "replace"]
BLENDS: tuple[Blend, ...] = ("over", "detail", "replace")


@dataclass(frozen=True, eq=False)
class LiveNoise:
    words: U32_1D  # its program
    height_words: U32_1D  # a shorter one, for masks and slopes
    relief: float  # from a height of 0 to one of 1, in repeats


@dataclass(frozen=True, eq=False)
class Maps:
    color: "Image"
    normal: "Image | None" = None
    metallic_roughness: "Image | None" = None  # roughness in green and metallic in blue, if it has each
    occlusion: "Image | None" = None
    has_roughness: bool = False
    has_metal: bool = False
    arrangement: int = 0  # of Wang tiles, if these are their atlases
    tiles: tuple[float, float] = (1.0, 1.0)  # how many of those make one repeat


@dataclass(frozen=True, eq=False)
class Sheets:
    """A flipbook."""

    color: "Image"
    frames: int
    columns: int
    rows: int
    fps: float
    motion: "Image | None" = None
    motion_scale: float = 0.0
    wraps: tuple[bool, bool] = (False, False)  # whether a frame's opposite edges meet: across, and down
    gutter: tuple[float, float] = (0.0, 0.0)  # the share of a cell that lies on each side of its frame


@dataclass(frozen=True, eq=False)
class Mask:
    noise: LiveNoise
    repeats: tuple[float, float]  # as a coat's
    edge: tuple[float, float]  # the heights between which the coat comes in


@dataclass(frozen=True, eq=False)
class Coat:
    source: LiveNoise | Maps | Sheets
    repeats: tuple[float, float]  # in a metre if it `is_projected`, or else from UV 0 to 1
    is_projected: bool
    blend: Blend = "over"
    strength: float = 1.0
    mean_color: tuple[float, float, float] = (1.0, 1.0, 1.0)  # which detail is measured against
    roughness: float | None = None  # in place of the source's
    mask: Mask | None = None
