"""A material as it is painted: heights in metres and linear colours, on a square that tiles."""

import zlib
from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import F32_2D, Array
from polykiln.core.material import Image
from polykiln.core.terrain import GroundLayer, Span
from polykiln.geometry.color import linear_to_srgb
from polykiln.synth.terrain.materials.fields import SIDE, noise
from polykiln.synth.terrain.materials.stamps import FACETS, Stamps, press

Color = tuple[float, float, float]
_LEVELS = 4095


class Canvas:
    def __init__(self, name: str, size: float) -> None:
        self.name, self.size = name, size
        self.chance = np.random.default_rng(zlib.crc32(name.encode()))
        self.heights = np.zeros((SIDE, SIDE), np.float32)
        self.colors = np.zeros((SIDE, SIDE, 3), np.float32)

    def noise(self, cells: int, octaves: int = 4, gain: float = 0.55, stretch: int = 1) -> F32_2D:
        return noise(self.chance, cells, octaves, gain, stretch)

    def paint(self, color: Color, share: Array | float = 1.0) -> None:
        self.colors += np.asarray(share, np.float32)[..., None] * (np.array(color, np.float32) - self.colors)

    def shade(self, stops: Array) -> None:
        self.colors *= np.exp2(stops, dtype=np.float32)[..., None]

    def warp(self, metres: float, cells: int, octaves: int = 4) -> None:
        """Moves everything about, so that no edge is straight."""
        down, across = (np.rint(metres / self.size * SIDE * self.noise(cells, octaves)).astype(int) for _ in range(2))
        taken = ((np.arange(SIDE)[:, None] + down) % SIDE) * SIDE + (np.arange(SIDE) + across) % SIDE
        self.heights, self.colors = self.heights.take(taken), self.colors.reshape(-1, 3).take(taken, axis=0)

    def places(self, count: int, shares: Array | None = None) -> Array:
        """In texels. With `shares`, each is kept with the chance that it has there."""
        places = self.chance.uniform(0, SIDE - 1e-3, (count, 2))
        return places if shares is None else places[self.chance.random(count) < at_places(shares, places)]

    def strew(
        self,
        places: Array,
        palette: Sequence[Color],
        lengths: Span,
        *,
        aspect: float = 0.75,
        dome: float = 0.0,
        lift: Span = (0.0, 0.0),
        tilt: float = 0.0,
        bend: float = 0.0,
        turns: Array | None = None,
        variety: float = 0.25,
        is_broken: bool = False,
        tip_light: float = 0.0,
    ) -> None:
        """Things whose `lengths` and `lift` off the ground are in metres. `dome` and `tilt` are shares of their width.

        Each has a colour between two neighbours in the palette, lighter or darker by about `variety` stops.
        """
        chance, count = self.chance, len(places)
        # Small ones are commoner.
        metres = lengths[0] * (lengths[1] / lengths[0]) ** chance.random(count) ** 1.6
        widths = metres * aspect * chance.uniform(0.8, 1.2, count)
        floors = at_places(self.heights, places) + chance.uniform(*lift, count)
        picks = chance.uniform(0, len(palette) - 1, count)
        colors = np.stack([np.interp(picks, range(len(palette)), each) for each in zip(*palette, strict=True)], 1)
        sides = (np.arange(FACETS * is_broken) + chance.uniform(-0.4, 0.4, (count, FACETS * is_broken))) / FACETS
        facets = np.stack([np.cos(2 * np.pi * sides), np.sin(2 * np.pi * sides)], 2)
        fields = (
            places,
            np.stack([metres, widths], 1) * (SIDE / self.size / 2),
            chance.uniform(0, 2 * np.pi, count) if turns is None else turns,
            chance.uniform(-bend, bend, count),
            np.stack([floors, dome * widths, *(tilt * widths * chance.uniform(-1, 1, (2, count)))], 1),
            colors * np.exp2(chance.normal(0, variety, (count, 1))),
            facets / chance.uniform(0.6, 0.95, (*sides.shape, 1)),
        )
        where, radii, turned, bends, heights, tints, outlines = (np.ascontiguousarray(f, np.float32) for f in fields)
        press(Stamps(where, radii, turned, bends, heights, tints, outlines, tip_light), self.heights, self.colors)

    def layer(self, albedo: Color, roughness: float, softness: float = 0.0) -> GroundLayer:
        """Its colours are scaled so that their mean is `albedo`."""
        scale = (_LEVELS * np.array(albedo) / self.colors[::3, ::3].mean((0, 1), dtype=np.float64)).astype(np.float32)
        encoded = np.rint(255 * linear_to_srgb(np.linspace(0, 1, _LEVELS + 1))).astype(np.uint8)
        colors = encoded[np.clip(self.colors * scale + 0.5, 0, _LEVELS).astype(np.uint16)]
        low, high = float(self.heights.min()), float(self.heights.max())
        heights = np.rint((self.heights - low) * (65535 / (high - low))).astype(np.uint16)[..., None]
        return GroundLayer(
            self.name,
            Image(self.name, pixels=colors),
            Image(f"{self.name} height", pixels=heights),
            roughness=roughness,
            size=self.size,
            relief=round(high - low, 3),
            softness=softness,
        )


def at_places(field: Array, places: Array) -> Array:
    return np.asarray(field[places[:, 1].astype(int) % SIDE, places[:, 0].astype(int) % SIDE])
