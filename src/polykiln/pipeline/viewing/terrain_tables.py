"""The `[terrain]` table of a scene file."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polykiln.core.terrain import MOST_CRATERS, WIDEST_CRATER
from polykiln.pipeline import values
from polykiln.pipeline.keys import COORDINATE, LENGTH, ORIGIN, POINT, key, list_of, tables
from polykiln.pipeline.values import numbers
from polykiln.pipeline.viewing.options import DRAWING_KINDS, SECONDS, Triple
from polykiln.runtime.world import Land

_MOST_TRACK_METRES = 200_000
_SPOT = numbers("an x and a z, such as [120, 45]", COORDINATE, COORDINATE)


@dataclass(frozen=True, kw_only=True)
class CraterTable:
    position: tuple[float, float] = key(_SPOT)
    radius: float = key(values.number(0.05, WIDEST_CRATER), 4.0)
    depth: float | None = key(values.number(0, WIDEST_CRATER), None)
    time: float | None = key(SECONDS, None)


@dataclass(frozen=True, kw_only=True)
class TrackTable:
    points: tuple[tuple[float, float], ...] = key(list_of(_SPOT, "points", 2, 4096))
    width: float = key(values.number(0.05, 20), 0.4)
    time: float | None = key(SECONDS, None)
    speed: float = key(values.number(0.01, 1000), 1.4)

    @property
    def length(self) -> float:
        return sum(itertools.starmap(math.dist, itertools.pairwise(self.points)))


@dataclass(frozen=True, kw_only=True)
class TerrainTable:
    file: Path = key(values.PATH)
    position: Triple = key(POINT, ORIGIN)
    meshing: Any = key(values.choice("quadtree", "bisection"), Land.meshing)
    displacement: Any = key(DRAWING_KINDS["displacement"], Land.displacement)
    plants: bool = key(values.SWITCH, True)
    baked: bool = key(values.SWITCH, True)
    visibility: float | None = key(LENGTH, None)
    craters: tuple[CraterTable, ...] = tables(CraterTable)
    tracks: tuple[TrackTable, ...] = tables(TrackTable)

    def __post_init__(self) -> None:
        if len(self.craters) > MOST_CRATERS:
            raise ValueError(f"it has {len(self.craters):,} craters, past the limit of {MOST_CRATERS:,}.")
        if (length := sum(track.length for track in self.tracks)) > _MOST_TRACK_METRES:
            raise ValueError(f"its tracks run for {length:,.0f} m, past the limit of {_MOST_TRACK_METRES:,}.")
