"""What decides a sky."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Sky:
    model: Literal["physical", "analytic"] = "physical"
    visibility: float = 90_000.0  # the distance at which haze on the ground leaves a twentieth of what lies behind it
    ground_color: tuple[float, float, float] = (0.12, 0.14, 0.07)
    is_plain: bool = False  # whether the planet is all of that colour, with no woods, seas or weather
    cloud_shade: float = 0.0  # the mean share of the sun that clouds keep from the ground
    floor: float = 0.0  # the world's Y at the planet's surface, where the haze is thickest
    adapts: bool = True  # whether the sun and the sky are brightened as the sun sinks
    seed: int = 0  # of the stars and the planet's face
