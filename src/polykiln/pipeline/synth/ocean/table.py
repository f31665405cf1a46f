"""The `[ocean]` table, of a scene or a recipe."""

import itertools
import math
from dataclasses import dataclass
from typing import Any, get_args

from polykiln.pipeline import values
from polykiln.pipeline.keys import COLOR, COORDINATE, SEED, key, list_of, tables
from polykiln.pipeline.viewing.options import Triple
from polykiln.synth.ocean.settings import MOST_WAKES, Ocean, SpectrumName, Wake

# Past a hurricane's, the spectra describe nothing that has been measured.
_STRONGEST_WIND = 40
_SPOT = values.numbers("an x and a z, such as [120, 45]", COORDINATE, COORDINATE)
_WIND = values.numbers("metres a second along x and z, such as [9, 3.6]", COORDINATE, COORDINATE)
_CLOSEST_POINTS = 1e-3


@dataclass(frozen=True, kw_only=True)
class WakeTable:
    points: tuple[tuple[float, float], ...] = key(list_of(_SPOT, "points", 2, 256))
    speed: float = key(values.number(0.1, 50), Wake.speed)
    width: float = key(values.number(0.1, 100), Wake.width)
    time: float = key(values.number(-1e6, 1e6), Wake.seconds)

    def __post_init__(self) -> None:
        for number, (one, other) in enumerate(itertools.pairwise(self.points), 1):
            if math.dist(one, other) < _CLOSEST_POINTS:
                raise ValueError(f"points {number} and {number + 1} are the same. Drop one.")
        if self.points[0] == self.points[-1] and len(self.points) < 4:
            raise ValueError("a loop needs three points, and then the first again.")


@dataclass(frozen=True, kw_only=True)
class OceanTable:
    seed: int = key(SEED, Ocean.seed)
    level: float = key(COORDINATE, Ocean.level)
    spectrum: Any = key(values.choice(*get_args(SpectrumName)), Ocean.spectrum)
    wind: tuple[float, float] = key(_WIND, Ocean.wind)
    fetch: float | None = key(values.number(10, 1e8), None)
    depth: float = key(values.number(0.5, 12_000), Ocean.depth)
    spread: float = key(values.number(5, 90), Ocean.spread_deg)
    choppiness: float = key(values.number(0, 2), Ocean.choppiness)
    foam: float = key(values.number(0, 100), Ocean.foam)
    color: Triple = key(COLOR, Ocean.color)
    clarity: float = key(values.number(0.05, 100), Ocean.clarity)
    wakes: tuple[WakeTable, ...] = tables(WakeTable)

    def __post_init__(self) -> None:
        if (speed := math.hypot(*self.wind)) > _STRONGEST_WIND:
            raise ValueError(f"the wind blows at {speed:g} metres a second, past the limit of {_STRONGEST_WIND}.")
        if self.fetch and self.spectrum != "jonswap":
            raise ValueError(f"{self.spectrum} is a fully developed sea, which has no fetch. Drop it, or use jonswap.")
        if len(self.wakes) > MOST_WAKES:
            raise ValueError(f"it has {len(self.wakes):,} wakes, past the limit of {MOST_WAKES}.")

    def settings(self) -> Ocean:
        return Ocean(
            seed=self.seed,
            level=self.level,
            spectrum=self.spectrum,
            wind=self.wind,
            fetch=self.fetch or Ocean.fetch,
            depth=self.depth,
            spread_deg=self.spread,
            choppiness=self.choppiness,
            foam=self.foam,
            color=self.color,
            clarity=self.clarity,
            wakes=tuple(Wake(each.points, each.speed, each.width, each.time) for each in self.wakes),
        )
