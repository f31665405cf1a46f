"""From a stack of layers to the words that code.py lays out."""

import math
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.synth.noise.lattice import stirred
from polykiln.synth.texture import code
from polykiln.synth.texture.layers import BLENDS, PATTERNS, Layer, NoiseTexture, Ramp, Warp


class Statistics(NamedTuple):
    """Of one octave. The tests measure them."""

    mean: float
    spread: float  # half the width of the shape that its values resemble
    shape: int
    fineness: float  # about twice the cycles in a cell


class Plane(NamedTuple):
    image: Path
    channel: str  # red, green, blue, alpha or grey
    cells: tuple[int, int]


STATISTICS = {
    "perlin": Statistics(0.5, 0.407, code.TRIANGLE, 1.0),
    "ridged": Statistics(0.73, 0.48, code.TRIANGLE, 1.7),
    "billowy": Statistics(0.27, 0.48, code.TRIANGLE, 1.7),
    "worley": Statistics(0.43, 0.46, code.TRIANGLE, 1.3),
    "edges": Statistics(0.325, 0.325, code.FOLDED, 2.3),
    "cells": Statistics(0.5, 0.5, code.BOX, 1.0),
    "stripes": Statistics(0.5, 0.5, code.FOLDED, 1.8),
    "saw": Statistics(0.5, 0.5, code.FOLDED, 2.0),
}
# Worley's mean and spread with no jitter. Between, they go as its square.
_ON_A_GRID = 0.383, 0.35
# A step in a ramp is this wide, so that rounding cannot flip a texel.
_NARROWEST_SEGMENT = 1e-3
_IDENTITY: Ramp = (0.0, (0.0,)), (1.0, (1.0,))
_WARP_SEEDS = 1 << 16, 1 << 17  # past any layer's


def noise_words(texture: NoiseTexture, *, wraps: bool = True) -> Array:
    """For `noise_texel` in WGSL. Unless it `wraps`, it never repeats."""
    if texture.has_images:
        raise PolykilnError(f"{texture.name} has images among its layers, so it must be baked.")
    return lowered(texture, wraps=wraps)[0]


def lowered(texture: NoiseTexture, *, wraps: bool = True) -> tuple[Array, list[Plane]]:
    """Its words, and the planes of images that they number."""
    program = _Program(texture.seed)
    for number, layer in enumerate(texture.layers):
        wanted = {name for later in texture.layers[number + 1 :] for name in (later.mask, later.source) if name}
        program.add(layer, wanted)
    words = [code.HEADER_WORDS + len(program.words), int(wraps), *program.words]
    return np.array(words, np.uint32), program.planes


def statistics_of(pattern: str, jitter: float) -> Statistics:
    stated = STATISTICS[pattern]
    if pattern != "worley":
        return stated
    mean, spread = (grid + (free - grid) * jitter**2 for grid, free in zip(_ON_A_GRID, stated[:2], strict=True))
    return stated._replace(mean=mean, spread=spread)


class _Program:
    def __init__(self, seed: int) -> None:
        self.words: list[int] = []
        self.planes: list[Plane] = []
        self._seed = seed
        self._fields: dict[str, int] = {}
        self._shapes: dict[str | None, int] = {}
        self._warp: Warp | None = None
        self._warped_axes: set[int] = set()

    def add(self, layer: Layer, wanted: set[str]) -> None:
        """`wanted` holds the names that later layers read."""
        shape = self._source(layer)
        self._fields = {name: field for name, field in self._fields.items() if name in wanted}
        name = layer.name if layer.name in wanted else None
        is_first = name not in self._fields
        if name and is_first:
            self._ramp(self._new_field(name), code.REPLACE, _IDENTITY, layer, shape)
            self._shapes[name] = shape
        if layer.opacity:
            self._ramp(code.OPACITY, code.MULTIPLY, layer.opacity, layer, shape)
        if name and not is_first:
            self._ramp(self._fields[name], BLENDS.index(layer.name_blend), _IDENTITY, layer, shape)
            self._shapes[name] = code.TRIANGLE
        for target, paint in (code.COLOR, layer.color), (code.HEIGHT, layer.height), (code.ROUGHNESS, layer.roughness):
            if paint and paint.ramp:
                self._ramp(target, BLENDS.index(paint.blend), paint.ramp, layer, shape)
            elif paint:
                for place, channel in enumerate(("red", "green", "blue")):
                    self._plane(layer, channel, place)
                self._step(code.INK, [target, BLENDS.index(paint.blend)])

    def _source(self, layer: Layer) -> int:
        """Returns the shape of its spread."""
        mask = [self._fields[layer.mask] if layer.mask else code.NOTHING, layer.inverts_mask]
        if layer.warp:
            self._warp_by(layer.warp)
        if layer.pattern:
            return self._pattern(layer, mask, code.NOTHING)
        self._step(code.RECALL, [*mask, self._fields[layer.source] if layer.source else code.NOTHING])
        if layer.image:
            self._plane(layer, "grey", code.NOTHING)
            self._plane(layer, "alpha", 0)
            self._step(code.INK, [code.OPACITY, code.MULTIPLY])
        return self._shapes.get(layer.source, code.TRIANGLE)

    def _warp_by(self, warp: Warp) -> None:
        """Layers in a row that are warped alike share the work."""
        if not self._warp or (warp.cells, warp.octaves) != (self._warp.cells, self._warp.octaves):
            self._warp, self._warped_axes = warp, set()
        for axis, target in enumerate((code.WARP_U, code.WARP_V)):
            if warp.distance[axis] and axis not in self._warped_axes:
                noise = Layer(pattern="perlin", cells=warp.cells, octaves=warp.octaves, seed=_WARP_SEEDS[axis])
                self._pattern(noise, [code.NOTHING, False], target)
                self._warped_axes.add(axis)

    def _pattern(self, layer: Layer, mask: list[int], target: int) -> int:
        pattern = str(layer.pattern)
        mean, spread, shape, fineness = statistics_of(pattern, layer.jitter)
        if shape != code.TRIANGLE and layer.octaves > 1:  # a sum is heaped in the middle
            spread, shape = spread * math.sqrt(2), code.TRIANGLE
        # The sum varies as much as one octave does, so that levels hold when octaves are added. That would cut off
        # creases, which lie at the very end of the range.
        gains = [layer.gain**octave for octave in range(layer.octaves)]
        weight = 1 / (sum(gains) if pattern in ("ridged", "billowy", "edges") else math.hypot(*gains))
        fineness *= math.hypot(*layer.cells) if pattern in ("stripes", "saw") else max(layer.cells)
        # Not from its place in the stack, so that a layer keeps its look when others come and go.
        seed = _hashed(self._seed, layer.seed, *layer.cells)
        floats = _bits(*_warp_of(layer), layer.jitter, layer.gain, weight, mean, spread, fineness)
        self._step(code.PATTERN, [*mask, PATTERNS.index(pattern), target], layer.octaves)
        self.words += [seed, *(count % 2**32 for count in layer.cells), *floats]
        return shape

    def _plane(self, layer: Layer, channel: str, place: int) -> None:
        assert layer.image
        if (plane := Plane(layer.image, channel, layer.cells)) not in self.planes:
            self.planes.append(plane)
        self._step(code.PLANE, [place], self.planes.index(plane))
        self.words += [*layer.cells, *_bits(*_warp_of(layer))]

    def _ramp(self, target: int, blend: int, ramp: Ramp, layer: Layer, shape: int) -> None:
        """The layer's levels are folded into it, so that both are filtered as one."""
        low, high = layer.levels
        segments = [(before, after) for before, after in pairwise(ramp) if before[1] != after[1]]
        self._step(code.RAMP, [target, blend, shape], len(segments))
        self.words += _bits(*ramp[0][1])
        for (start, before), (stop, after) in segments:
            width = math.copysign(max((stop - start) * abs(high - low), _NARROWEST_SEGMENT), high - low)
            self.words += _bits(low + start * (high - low), 1 / width, *np.subtract(after, before))

    def _new_field(self, name: str) -> int:
        free = sorted(set(range(code.FIELDS)) - set(self._fields.values()))
        if not free:
            raise PolykilnError(
                f"only {code.FIELDS} names can be in use at once, and {', '.join(self._fields)} all are when {name} "
                "is given. Move the layers that use one of them before it."
            )
        self._fields[name] = free[0]
        return free[0]

    def _step(self, kind: int, arguments: list[int], count: int = 0) -> None:
        nibbles = sum(int(each) << 4 * place for place, each in enumerate([kind, *arguments]))
        self.words.append(nibbles | count << code.COUNT_SHIFT)


def _warp_of(layer: Layer) -> tuple[float, float]:
    return layer.warp.distance if layer.warp else (0.0, 0.0)


def _bits(*numbers: float) -> list[int]:
    return list(np.array(numbers, np.float32).view(np.uint32).tolist())


def _hashed(*numbers: int) -> int:
    bits = np.uint32(0)
    with np.errstate(over="ignore"):
        for number in numbers:
            bits = stirred(bits + np.uint32(number % 2**32) + np.uint32(1))
    return int(bits)
