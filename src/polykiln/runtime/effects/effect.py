"""What the renderer asks of an effect, and what it gives one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from polykiln.core.arrays import F64_2D, Array
from polykiln.gpu.programs import Part
from polykiln.gpu.timers import Commands
from polykiln.runtime.lights import Lights
from polykiln.runtime.world import View

if TYPE_CHECKING:
    from polykiln.runtime.terrain.landscape import Landscape

# Functions that one effect's shaders give to others. shaders/no_NAME.wgsl declares and explains each.
Offer = Literal["air", "clouds", "dome", "eddies"]


class Moment(NamedTuple):
    view: View
    seconds: float  # it may stand still, jump, or run backwards
    frame: Array  # a row of `FRAME`


@dataclass(frozen=True)
class Surroundings:
    lights: Lights
    landscape: "Landscape | None"
    floor_height: float | None  # of a scene's `[ground]`


class Effect:
    """Its methods are called in the order in which they stand. Those of a frame run only in the shaded mode."""

    moves = False
    lights_the_scene = False  # then `simulate` and `before_shading` run in every mode
    floor_height: float | None = None  # of a level surface of its own, on which shadows fall
    offers: Mapping[Offer, tuple[Part, ...]] = {}
    resources: Mapping[str, Any] = {}  # all that its offers declare, by the end of `resize`
    revision = 0  # it rises whenever its dome has changed

    def outline(self) -> F64_2D:
        """Points for a camera to frame. What is endless has none."""
        return np.zeros((0, 3))

    def enter(self, surroundings: Surroundings) -> None:
        """Compiles its programs."""

    def resize(self, size: tuple[int, int]) -> None:
        """Makes what follows the picture's size."""

    def bind(self, resources: Mapping[str, Any]) -> Mapping[str, Any]:
        """Returns any new `shaded` and `nearness` that `composite` writes, which later effects get in their place."""
        return {}

    def simulate(self, commands: Commands, moment: Moment) -> None:
        """Before anything is drawn."""

    def before_shading(self, commands: Commands, moment: Moment) -> None:
        """The shadows and `nearness` are ready."""

    def composite(self, commands: Commands, moment: Moment) -> None:
        """Over `shaded`, which is exposed and tone-mapped. Its alpha is the share of the pixel that surfaces cover."""

    def is_busy(self) -> bool:
        """Whether the same frame, drawn again, would show more."""
        return False
