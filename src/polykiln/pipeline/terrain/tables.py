"""What a terrain's recipe says, checked but not yet loaded. Each class is a table, and each of its fields a key."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from polykiln.core.terrain import MOST_LAYERS, Span
from polykiln.geometry.terrain.strokes import VERGE
from polykiln.pipeline import values
from polykiln.pipeline.keys import SEED, SHARE, key, list_of, span, tables
from polykiln.pipeline.plant.stock import SPECIES
from polykiln.pipeline.synth.noise.presets import NOISE_RECIPE
from polykiln.pipeline.terrain.cave_tables import CaveTable
from polykiln.pipeline.terrain.options import TerrainOptions
from polykiln.pipeline.values import Kind
from polykiln.synth.terrain.materials import MATERIALS

MOST_PLANTINGS = 32
ROAD_WIDTH = values.number(0.2, 200)
_OPEN_END = 1e9
_PLACE = values.numbers("x and z in metres, such as [120, 80]", *[values.number(-1e8, 1e8)] * 2)


def _ends(least: float, most: float, example: str) -> Kind:
    wanted = f"the least and the most, such as {example}"

    def parse(value: object) -> Span:
        low, high = values.numbers(wanted, *[values.number(least, most)] * 2).parse(value)
        if low >= high:
            raise values.refuse(wanted, value)
        return max(low, -_OPEN_END), min(high, _OPEN_END)

    return Kind(parse, {})


def _parse_name(value: object) -> str:
    if not isinstance(value, str) or not 0 < len(value) <= 64:
        raise values.refuse("a name of up to 64 letters", value)
    return value


def _parse_mask(value: object) -> str | Path:
    """A bare word names what erosion left."""
    return value if isinstance(value, str) and re.fullmatch(r"\w+", value) else Path(values.PATH.parse(value))


def _one_of(table: object, first: str, second: str) -> None:
    if (getattr(table, first) is None) == (getattr(table, second) is None):
        raise ValueError(f"give either {first} or {second}.")


_NAME = Kind(_parse_name, {})


@dataclass(frozen=True, kw_only=True)
class RuleKeys:
    heights: Span | None = key(_ends(-math.inf, math.inf, "[1200, 1800] or [2000, inf]"), None)
    height_blend: float | None = key(values.number(0, 1e5), None)
    slopes: Span | None = key(_ends(0, 90, "[35, 90]"), None)
    slope_blend: float | None = key(values.number(0, 90), None)
    mask: str | Path | None = key(Kind(_parse_mask, {}), None)
    invert_mask: bool | None = key(values.SWITCH, None)
    cover: float | None = key(SHARE, None)
    patch_size: float | None = key(values.number(0.1, 1e6), None)
    patch_seed: int | None = key(SEED, None)

    def __post_init__(self) -> None:
        if self.invert_mask and self.mask is None:
            raise ValueError("invert_mask needs a mask.")


@dataclass(frozen=True, kw_only=True)
class LayerTable(RuleKeys):
    name: str | None = key(_NAME, None)
    material: str | None = key(values.choice(*MATERIALS), None)
    color_map: Path | None = key(values.PATH, None)
    height_map: Path | None = key(values.PATH, None)
    normal_map: Path | None = key(values.PATH, None)
    noise: Path | None = key(NOISE_RECIPE, None)
    tile_set: Path | None = key(values.PATH, None)
    wang: bool | None = key(values.SWITCH, None)
    roughness: float | None = key(SHARE, None)
    size: float | None = key(values.number(0.01, 1e4), None)
    relief: float | None = key(values.number(0, 10), None)
    softness: float | None = key(values.number(0, 10), None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(each is not None for each in (self.material, self.color_map, self.noise, self.tile_set)) != 1:
            raise ValueError("give either material or color_map, or else noise or tile_set.")
        if self.material and (self.height_map or self.normal_map):
            raise ValueError("a built-in material has its own maps. Give color_map in its place.")
        if not self.color_map and (self.height_map or self.normal_map):
            raise ValueError("a noise or a tile set has its own maps. Give color_map in its place.")
        if self.tile_set and self.wang is not None:
            raise ValueError("a tile set is cut already. Leave out wang.")


@dataclass(frozen=True, kw_only=True)
class RoadTable:
    points: tuple[Span, ...] | None = key(list_of(_PLACE, "points", 2, 100_000), None)
    file: Path | None = key(values.PATH, None)
    width: float | None = key(ROAD_WIDTH, None)
    layer: str | None = key(_NAME, None)
    lines: bool | None = key(values.SWITCH, None)
    spline: bool | None = key(values.SWITCH, None)

    def __post_init__(self) -> None:
        _one_of(self, "points", "file")


@dataclass(frozen=True, kw_only=True)
class PlantTable(RuleKeys):
    species: str | None = key(values.choice(*SPECIES), None)
    file: Path | None = key(values.PATH, None)
    spacing: float | None = key(values.number(0.05, 1e4), None)
    distance: float | None = key(values.number(1, 1e5), None)
    scale: Span | None = key(span(1e-3, 1e3, "[0.8, 1.2]"), None)
    clearance: float | None = key(values.number(0, VERGE), None)

    def __post_init__(self) -> None:
        super().__post_init__()
        _one_of(self, "species", "file")


@dataclass(frozen=True, kw_only=True)
class TerrainRecipe(TerrainOptions):
    source: Path | None = key(values.PATH, None)
    output: Path | None = key(values.PATH, None)
    keep_defaults: bool = key(values.SWITCH, False)
    layers: tuple[LayerTable, ...] = tables(LayerTable)
    roads: tuple[RoadTable, ...] = tables(RoadTable)
    plants: tuple[PlantTable, ...] = tables(PlantTable)
    caves: tuple[CaveTable, ...] = tables(CaveTable)

    def __post_init__(self) -> None:
        for name, most in (("layers", MOST_LAYERS), ("plants", MOST_PLANTINGS)):
            if (count := len(getattr(self, name))) > most:
                raise ValueError(f"it has {count:,} tables [[{name}]], and the limit is {most}.")
