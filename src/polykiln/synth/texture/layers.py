"""A stack of noises, as its recipe gives it. docs/noise.md says what each field means."""

from dataclasses import dataclass, replace
from pathlib import Path

PATTERNS = ("perlin", "ridged", "billowy", "worley", "edges", "cells", "stripes", "saw")
BLENDS = ("mix", "add", "multiply", "min", "max")

# Stops in rising order. Each is a place from 0 to 1, and one number or a linear colour.
Ramp = tuple[tuple[float, tuple[float, ...]], ...]


@dataclass(frozen=True)
class Warp:
    distance: tuple[float, float]  # the farthest along u and v, in repeats
    cells: tuple[int, int]
    octaves: int


@dataclass(frozen=True)
class Paint:
    ramp: Ramp | None  # None for the colours of the layer's image
    blend: str = "mix"


@dataclass(frozen=True, kw_only=True)
class Layer:
    """Its value comes from one of `pattern`, `image` and `source`, or is 1."""

    pattern: str | None = None
    image: Path | None = None
    source: str | None = None  # an earlier layer's name
    cells: tuple[int, int] = (1, 1)
    octaves: int = 1
    gain: float = 0.5
    jitter: float = 1.0
    seed: int = 0
    warp: Warp | None = None
    levels: tuple[float, float] = (0.0, 1.0)
    mask: str | None = None
    inverts_mask: bool = False
    opacity: Ramp | None = None
    name: str | None = None
    name_blend: str = "mix"
    color: Paint | None = None
    height: Paint | None = None
    roughness: Paint | None = None


@dataclass(frozen=True, kw_only=True)
class NoiseTexture:
    name: str
    layers: tuple[Layer, ...]
    seed: int = 0
    size: float = 1.0  # metres in one repeat
    relief: float = 0.01  # metres from a height of 0 to one of 1
    resolution: int = 2048  # of its baked maps
    recipe: Path | None = None

    @property
    def has_images(self) -> bool:
        """Such a texture can be baked, but no shader runs it."""
        return any(layer.image for layer in self.layers)

    def heights_alone(self) -> "NoiseTexture":
        """The same heights, from only the layers that they depend on."""
        kept: list[Layer] = []
        for layer in reversed(self.layers):
            if layer.height or (layer.name and any(layer.name in (each.mask, each.source) for each in kept)):
                kept.insert(0, replace(layer, color=None, roughness=None))
        return replace(self, layers=tuple(kept))

    @property
    def files(self) -> tuple[Path, ...]:
        """All that it is read from."""
        return tuple(dict.fromkeys(filter(None, [self.recipe, *(layer.image for layer in self.layers)])))
