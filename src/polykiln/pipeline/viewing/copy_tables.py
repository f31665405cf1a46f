"""The tables of a scene file that place many copies, and that budget for them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from polykiln.pipeline import values
from polykiln.pipeline.keys import COLOR, COORDINATE, LENGTH, ORIGIN, POINT, SEED, SHARE, key, list_of, span, tables
from polykiln.pipeline.options.sizes import SIZES
from polykiln.pipeline.values import Kind, numbers
from polykiln.pipeline.viewing.coat_tables import CoatTable
from polykiln.pipeline.viewing.options import DRAWING_KINDS, Triple
from polykiln.runtime.instancing.lanes import distinct_points
from polykiln.runtime.world import Budgets, Crowd

MOST_INSTANCES, MOST_CHARACTERS, MOST_PLACES = 10_000_000, 100_000, 1_000_000
MOST_ROUTES, MOST_ROUTE_POINTS, MOST_LOOKS = 64, 256, 64
_AREA_KEYS = ("size", "density", "jitter", "turn")

_PLACE = numbers(
    "[x, y, z], perhaps with a turn and then a scale above 0",
    *[COORDINATE] * 3,
    values.number(-360, 360),
    LENGTH,
    least=3,
)
_PLACE_LIST = list_of(_PLACE, "places", 1, MOST_PLACES)
_PLACES = Kind(lambda value: (values.PATH if isinstance(value, str) else _PLACE_LIST).parse(value), {})
_IMAGES = list_of(values.PATH, "images", 0, MOST_LOOKS)


def _parse_sides(value: object) -> tuple[float, float]:
    sides = numbers("a length above 0, or one each for X and Z", LENGTH, LENGTH, least=1).parse(value)
    return sides[0], sides[-1]


def _parse_budget(value: object) -> int:
    try:
        (size,) = SIZES.parse(value)
    except ValueError:
        size = 0
    # A bare 64 was surely not meant as bytes.
    if size < 100_000:
        raise values.refuse('a size of at least 100KB, such as "64MB" or "1.5GiB"', value)
    return int(size)


_BUDGET = Kind(_parse_budget, {})


@dataclass(frozen=True, kw_only=True)
class CopiesTable:
    file: Path = key(values.PATH)
    rotation: Triple = key(values.ANGLES, ORIGIN)
    scale: tuple[float, float] = key(span(1e-9, 1e9, "[0.8, 1.2]"), (1.0, 1.0))
    position: Triple = key(POINT, ORIGIN)
    level: int | None = key(DRAWING_KINDS["level"], None)
    seed: int = key(SEED, 0)
    places: Path | tuple[tuple[float, ...], ...] | None = key(_PLACES, None)
    count: int | None = key(values.whole_number(1, MOST_INSTANCES), None)
    size: tuple[float, float] | None = key(Kind(_parse_sides, {}), None)
    density: Path | None = key(values.PATH, None)
    jitter: float | None = key(SHARE, None)
    turn: float | None = key(values.number(0, 360), None)
    coats: tuple[CoatTable, ...] = tables(CoatTable)

    def __post_init__(self) -> None:
        if self.places:
            self._refuse_beside("places", "count", *_AREA_KEYS)
        elif not (self.count and self.size):
            raise ValueError(f"nothing says where the copies go. Give {self._ways()}.")

    def _ways(self) -> str:
        return "a count and a size, or places"

    def _refuse_beside(self, chosen: str, *others: str) -> None:
        for name in others:
            if getattr(self, name) is not None:
                raise ValueError(f"{name} has no meaning beside {chosen}. Drop one.")


@dataclass(frozen=True, kw_only=True)
class RouteTable:
    points: tuple[Triple, ...] = key(list_of(POINT, "points", 2, MOST_ROUTE_POINTS))
    width: float = key(values.number(0, 1e6), 0.0)

    def __post_init__(self) -> None:
        if len(distinct_points(np.array(self.points))) < 2:
            raise ValueError("seen from above, the points are all at one place. Move them apart along X or Z.")


@dataclass(frozen=True, kw_only=True)
class CrowdTable(CopiesTable):
    count: int | None = key(values.whole_number(1, MOST_CHARACTERS), None)
    paths: tuple[RouteTable, ...] = tables(RouteTable)
    speed: tuple[float, float] | None = key(span(0, 1000, "[1, 1.4]"), None)
    clips: tuple[str, ...] | None = key(list_of(DRAWING_KINDS["clip"], "clips", 0, MOST_LOOKS), None)
    tints: tuple[Triple, ...] = key(list_of(COLOR, "colours", 0, MOST_LOOKS), ())
    skins: tuple[Path, ...] = key(_IMAGES, ())
    decals: tuple[Path, ...] = key(_IMAGES, ())
    decal_count: int = key(values.whole_number(0, 8), Crowd.decal_count)
    decal_size: float | None = key(LENGTH, None)
    tessellated: int = key(values.whole_number(0, 256), Crowd.tessellated)
    tessellation: int = key(DRAWING_KINDS["tessellation"], Crowd.tessellation)
    tessellation_distance: float | None = key(LENGTH, None)

    def __post_init__(self) -> None:
        if not self.paths:
            if self.speed:
                raise ValueError("a speed needs a [[crowds.paths]] to walk along.")
            super().__post_init__()
            return
        self._refuse_beside("[[crowds.paths]]", "places", *_AREA_KEYS)
        if not self.count:
            raise ValueError("count is missing.")
        if len(self.paths) > MOST_ROUTES:
            raise ValueError(f"it has {len(self.paths):,} paths, past the limit of {MOST_ROUTES}.")

    def _ways(self) -> str:
        return f"a count and a [[crowds.paths]], or {super()._ways()}"


@dataclass(frozen=True, kw_only=True)
class StreamingTable:
    geometry: int = key(_BUDGET, Budgets.geometry_bytes)
    textures: int = key(_BUDGET, Budgets.texture_bytes)
    heights: int = key(_BUDGET, Budgets.height_bytes)
    ground: int = key(_BUDGET, Budgets.ground_bytes)
    ram: int = key(_BUDGET, Budgets.ram_bytes)
    frame_ms: float | None = key(values.number(0.1, 10_000), None)
    error_pixels: float = key(values.number(0.01, 1000), Budgets.error_pixels)
