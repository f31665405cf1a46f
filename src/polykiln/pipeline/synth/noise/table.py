"""The keys of a NAME.noise.toml."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from polykiln.pipeline import values
from polykiln.pipeline.keys import COLOR, NAME, SEED, SHARE, key, tables
from polykiln.pipeline.values import Kind
from polykiln.synth.texture.layers import BLENDS, PATTERNS, Ramp

MOST_LAYERS, MOST_STOPS, MOST_IMAGES, MOST_CELLS, MOST_RESOLUTION = 32, 16, 8, 4096, 8192
# Across one repeat. A shader's floats still part such a cell into 256 places.
FINEST_CELLS = 65_536
OWN_COLORS = "image"
_BLENDED = ("color", "height", "roughness", "name")
_OCTAVES = values.whole_number(1, 12)


def _pair(item: Kind, wanted: str) -> Kind:
    """One number stands for both."""
    both = values.numbers(wanted, item, item, least=1)
    return Kind(lambda value: (both.parse(value) * 2)[:2], {})


def _ramp(item: Kind, wanted: str) -> Kind:
    def parse(value: object) -> Ramp:
        try:
            return ((0.0, item.parse(value)),)
        except ValueError:
            if not isinstance(value, list) or not 1 <= len(value) <= MOST_STOPS:
                raise values.refuse(wanted, value) from None
        try:
            if all(isinstance(stop, list) and len(stop) == 2 for stop in value):
                stops = tuple((SHARE.parse(place), item.parse(ink)) for place, ink in value)
            else:
                stops = tuple((number / max(len(value) - 1, 1), item.parse(ink)) for number, ink in enumerate(value))
        except ValueError as error:
            raise ValueError(f"has a stop that {error}") from None
        if any(before[0] > after[0] for before, after in pairwise(stops)):
            raise values.refuse("a ramp whose places rise", value)
        return stops

    return Kind(parse, {})


def _number_ramp(least: float) -> Kind:
    number = values.number(least, 1)
    wanted = f"a number from {least:g} to 1, or a ramp of up to {MOST_STOPS}, such as [0, 1] or [[0.4, 0], [0.6, 1]]"
    return _ramp(Kind(lambda value: (number.parse(value),), {}), wanted)


def _parse_color(value: object) -> object:
    wanted = f'"#rrggbb", or a ramp of up to {MOST_STOPS}, such as ["#000000", "#ffffff"], or "{OWN_COLORS}"'
    return value if value == OWN_COLORS else _ramp(COLOR, wanted).parse(value)


def _parse_blend(value: object) -> dict[str, str]:
    given = value if isinstance(value, dict) else dict.fromkeys(_BLENDED, value)
    if not set(given) <= set(_BLENDED):
        raise values.refuse(f"one blend, or a table of them for {', '.join(_BLENDED)}", value)
    return {channel: values.choice(*BLENDS).parse(blend) for channel, blend in given.items()}


def _counts(least: int) -> Kind:
    wanted = f"a whole number from 1 to {MOST_CELLS:,}, or one across and one down, such as [32, 4]"
    return _pair(values.whole_number(least, MOST_CELLS), wanted)


_WARP = _pair(SHARE, "a share of the repeat from 0 to 1, or one across and one down, such as [0.1, 0]")


@dataclass(frozen=True, kw_only=True)
class LayerTable:
    pattern: str | None = key(values.choice(*PATTERNS), None)
    image: Path | None = key(values.PATH, None)
    source: str | None = key(NAME, None)
    cells: tuple[int, int] | None = key(_counts(-MOST_CELLS), None)
    octaves: int | None = key(_OCTAVES, None)
    gain: float | None = key(SHARE, None)
    jitter: float | None = key(SHARE, None)
    seed: int | None = key(values.whole_number(0, 65_535), None)
    warp: tuple[float, float] | None = key(_WARP, None)
    warp_cells: tuple[int, int] | None = key(_counts(1), None)
    warp_octaves: int | None = key(_OCTAVES, None)
    levels: tuple[float, float] = key(values.numbers("two numbers from 0 to 1", SHARE, SHARE), (0.0, 1.0))
    name: str | None = key(NAME, None)
    mask: str | None = key(NAME, None)
    invert_mask: bool | None = key(values.SWITCH, None)
    opacity: Ramp | None = key(_number_ramp(0), None)
    blend: dict[str, str] | None = key(Kind(_parse_blend, {}), None)
    color: Any = key(Kind(_parse_color, {}), None)
    height: Ramp | None = key(_number_ramp(-1), None)
    roughness: Ramp | None = key(_number_ramp(-1), None)

    def __post_init__(self) -> None:
        if len(sources := [name for name in ("pattern", "image", "source") if getattr(self, name)]) > 1:
            raise ValueError(f"it has both {sources[0]} and {sources[1]}. Give each a layer of its own.")
        self._needs(self.pattern, "a pattern", "octaves", "gain", "seed")
        self._needs(self.pattern or self.image, "a pattern or an image", "cells", "warp")
        self._needs(self.pattern in ("worley", "edges", "cells"), "the pattern worley, edges or cells", "jitter")
        self._needs(self.octaves, "octaves", "gain")
        self._needs(self.warp, "warp", "warp_cells", "warp_octaves")
        self._needs(self.mask, "a mask", "invert_mask")
        if self.color == OWN_COLORS and not self.image:
            raise ValueError(f'color = "{OWN_COLORS}" needs an image.')
        if self.cells and (not any(self.cells) or (min(self.cells) < 1 and self.pattern not in ("stripes", "saw"))):
            raise ValueError("cells must be 1 or more. Only stripes and saw take less, along one axis.")
        if not (self.name or self.color or self.height or self.roughness or self.image):
            raise ValueError("it changes nothing. Give it a color, a height, a roughness or a name.")

    def _needs(self, is_met: object, what: str, *names: str) -> None:
        for name in names:
            if not is_met and getattr(self, name) is not None:
                raise ValueError(f"{name} needs {what}.")


@dataclass(frozen=True, kw_only=True)
class NoiseRecipe:
    seed: int = key(SEED, 0)
    size: float = key(values.number(0.01, 1e4), 1.0)
    relief: float | None = key(values.number(0, 10), None)
    resolution: int = key(values.whole_number(16, MOST_RESOLUTION), 2048)
    layers: tuple[LayerTable, ...] = tables(LayerTable)

    def __post_init__(self) -> None:
        if not 1 <= len(self.layers) <= MOST_LAYERS:
            raise ValueError(f"it needs 1 to {MOST_LAYERS} layers, each of which starts with the line [[layers]].")
        if sum(bool(layer.image) for layer in self.layers) > MOST_IMAGES:
            raise ValueError(f"{MOST_IMAGES} of its layers at most may be images.")
