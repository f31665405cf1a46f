"""What decides an ocean. Lengths are in metres."""

import math
from dataclasses import dataclass
from typing import Literal

SpectrumName = Literal["jonswap", "pierson-moskowitz", "phillips"]
# Every pixel of water looks at each of them.
MOST_WAKES = 16


@dataclass(frozen=True)
class Wake:
    points: tuple[tuple[float, float], ...]  # X and Z. If the last is the first, they make a loop
    speed: float = 6.0
    width: float = 3.0  # of the hull
    seconds: float = 0.0  # when the bow passes the first point


@dataclass(frozen=True)
class Ocean:
    seed: int = 0
    level: float = 0.0
    spectrum: SpectrumName = "jonswap"
    wind: tuple[float, float] = (9.0, 3.6)  # along X and Z, in metres a second, ten metres up
    fetch: float = 100_000.0
    depth: float = 1000.0
    spread_deg: float = 25.0  # the deviation of the tallest waves' directions
    choppiness: float = 1.2
    foam: float = 1.0  # times the whitecaps that such a wind makes
    color: tuple[float, float, float] = (0.003, 0.018, 0.04)  # the albedo of deep water
    clarity: float = 15.0  # the depth at which a white bed is lost to sight
    wakes: tuple[Wake, ...] = ()

    @property
    def wind_speed(self) -> float:
        return math.hypot(*self.wind)
