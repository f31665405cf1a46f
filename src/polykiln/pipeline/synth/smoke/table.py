"""The keys of `[[smoke]]`, and of a smoke's recipe."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from polykiln.core.errors import PolykilnError
from polykiln.pipeline import values
from polykiln.pipeline.keys import COLOR, COORDINATE, ORIGIN, POINT, SEED, key, tables
from polykiln.pipeline.synth.site import Site
from polykiln.pipeline.synth.smoke.presets import PRESETS
from polykiln.pipeline.viewing.options import Triple
from polykiln.synth.smoke.scenery import solid_pixels
from polykiln.synth.smoke.settings import Flow, Pair, Shape, Smoke

_LENGTH, _FACTOR = values.number(1e-4, 1e5), values.number(0, 4)
_SIZE = values.numbers("one length or two, such as [4, 8]", _LENGTH, _LENGTH, least=1)
_OFFSET = values.numbers("two numbers, such as [0.5, 3]", COORDINATE, COORDINATE)
_VELOCITY = values.numbers("two speeds along X and Z, such as [1.5, 0]", *[values.number(-1000, 1000)] * 2)
_MOST_SHAPES, _MOST_ASPECT = 256, 8
# Times a preset's. More confinement or mixing breaks smoke into specks.
_MOST_FINE_STIRRING = 1.25
# Any quicker, and each frame would take many steps.
_LEAST_CROSSING_SECONDS = 0.5
# Shares of the sheet: how high a wisp's position is, and how far upstream the obstacle of eddies.
_FOOT, _UPSTREAM = 0.05, 0.28
# Of the longer side: a source in the air is at least this tall, so that no step jumps it.
_MOUTH_HEIGHT = 0.03


@dataclass(frozen=True, kw_only=True)
class ShapeTable:
    position: Pair = key(_OFFSET, (0.0, 0.0))
    radius: float | None = key(_LENGTH, None)
    size: tuple[float, ...] | None = key(_SIZE, None)
    turn: float = key(values.number(-360, 360), 0.0)

    def __post_init__(self) -> None:
        if (self.radius is None) == (self.size is None):
            raise ValueError("give either a radius, for a disc, or a size, for a box.")

    @property
    def extent(self) -> Pair:
        return (self.size[0], self.size[-1]) if self.size else (2 * (self.radius or 0),) * 2


@dataclass(frozen=True, kw_only=True)
class FlowTable:
    """What a scene's smoke and a recipe share."""

    preset: str = key(values.choice(*PRESETS), "chimney")
    size: tuple[float, ...] | None = key(_SIZE, None)
    speed: float | None = key(values.number(1e-4, 1000), None)
    wind: Pair | None = key(_VELOCITY, None)
    current: Pair | None = key(_VELOCITY, None)
    color: Triple | None = key(COLOR, None)
    density: float | None = key(values.number(0, 100), None)
    lifetime: float | None = key(values.number(1e-3, 1e6), None)
    turbulence: float = key(_FACTOR, 1.0)
    buoyancy: float | None = key(_FACTOR, None)
    resolution: int = key(values.whole_number(64, 4096), 256)
    seed: int = key(SEED, 0)
    mask: Path | None = key(values.PATH, None)
    sources: tuple[ShapeTable, ...] = tables(ShapeTable)
    obstacles: tuple[ShapeTable, ...] = tables(ShapeTable)

    def __post_init__(self) -> None:
        if self.is_water:
            for name in ("speed", "wind", "buoyancy", "color"):
                if getattr(self, name) is not None:
                    raise ValueError(f"eddies have no {name}: their foam is the ocean's, and moves with their current.")
            if self.pace < 1e-4:
                raise ValueError("eddies need a current that is not zero.")
        elif self.current:
            raise ValueError('current is for preset = "eddies". Smoke takes a wind.')
        if max(self.extent) > _MOST_ASPECT * min(self.extent):
            raise ValueError(f"one side of size may be {_MOST_ASPECT} times the other at most.")
        if self.pace > (fastest := max(self.extent) / _LEAST_CROSSING_SECONDS):
            raise ValueError(f"at this size it may move at {fastest:g} m/s at most. Slow it, or make it larger.")
        for name, shapes in (("sources", self.sources), ("obstacles", self.obstacles)):
            if len(shapes) > _MOST_SHAPES:
                raise ValueError(f"there may be {_MOST_SHAPES} {name} at most. Paint more in a mask.")
            for number, shape in enumerate(map(self._shape, shapes), 1):
                reach = math.hypot(*shape.size) / 2 if name == "obstacles" else 0
                if not all(-reach < at < side + reach for at, side in zip(shape.middle, self._shares, strict=True)):
                    raise ValueError(f"number {number} of its {name} is off the sheet. Move it, or raise size.")

    @property
    def is_water(self) -> bool:
        return self.preset == "eddies"

    @property
    def extent(self) -> Pair:
        """One number is the longer side."""
        width, height = own = PRESETS[self.preset].size
        if self.size and len(self.size) == 2:
            return self.size[0], self.size[1]
        scale = self.size[0] / max(own) if self.size else 1.0
        return width * scale, height * scale

    @property
    def pace(self) -> float:
        """What buoyancy drives goes as the root of its size."""
        preset = PRESETS[self.preset]
        usual = preset.speed * (1 if self.is_water else math.sqrt(max(self.extent) / max(preset.size)))
        given = math.hypot(*self.current) if self.current else self.speed
        return min(usual, max(self.extent) / _LEAST_CROSSING_SECONDS) if given is None else given

    def smoke(self, site: Site, position: Triple) -> Smoke:
        preset, length, speed = PRESETS[self.preset], max(self.extent), self.pace
        own, stirred = preset.temper, self.turbulence
        temper = replace(
            own,
            buoyancy=own.buoyancy * (1 if self.buoyancy is None else self.buoyancy),
            swirl=own.swirl * min(stirred, _MOST_FINE_STIRRING),
            mixing=own.mixing * min(stirred, _MOST_FINE_STIRRING),
            turbulence=own.turbulence * stirred,
            gusts=own.gusts * stirred,
        )
        sources, obstacles = (tuple(map(self._shape, each)) for each in (self.sources, self.obstacles))
        x, z = self.current or (speed, 0.0)
        wind, disc = ((x / speed, -z / speed) if self.is_water else (0.0, 0.0)), (2 * preset.radius,) * 2
        if not self.is_water:
            sources = sources or (Shape(self._anchor, (disc[0], 0), is_round=False),)
            sources = tuple(replace(each, size=(each.size[0], max(each.size[1], _MOUTH_HEIGHT))) for each in sources)
        if self.is_water and not (sources or obstacles or self.mask):
            width, height = self._shares
            obstacles = (Shape((width * (0.5 - _UPSTREAM * wind[0]), height * (0.5 - _UPSTREAM * wind[1])), disc),)
        mask = site.image(self.mask, is_color=False) if self.mask else None
        if mask and mask.pixels is not None and ((solid := solid_pixels(mask.pixels)).all() or not solid.any()):
            share = "all" if solid.any() else "none"
            raise PolykilnError(f"{self.mask}: {share} of it is bright and opaque. Paint obstacles white on black.")
        lifetime = self.lifetime * speed / length if self.lifetime else preset.lifetime
        flow = Flow(
            self._shares, temper, lifetime, self.resolution, sources, obstacles, mask, wind, self.is_water, self.seed
        )
        color, density = self.color or preset.color, preset.density if self.density is None else self.density
        return Smoke(flow, position, self._anchor, length, speed, color, density, preset.depth, self.wind or (0, 0))

    @property
    def _shares(self) -> Pair:
        """Rounded, so that larger and smaller copies are one flow."""
        width, height = self.extent
        return round(width / max(width, height), 6), round(height / max(width, height), 6)

    @property
    def _anchor(self) -> Pair:
        width, height = self._shares
        return width / 2, height * (0.5 if self.is_water else _FOOT)

    def _shape(self, shape: ShapeTable) -> Shape:
        """On water, up the sheet is -Z."""
        length, (x, y), (width, height) = max(self.extent), shape.position, shape.extent
        middle = self._anchor[0] + x / length, self._anchor[1] + (-y if self.is_water else y) / length
        return Shape(middle, (width / length, height / length), shape.size is None, shape.turn)


@dataclass(frozen=True, kw_only=True)
class SmokeTable(FlowTable):
    position: Triple = key(POINT, ORIGIN)
    above_ground: bool = key(values.SWITCH, False)

    def settings(self, site: Site) -> Smoke:
        return self.smoke(site, site.placed(self.position, above_ground=self.above_ground))
