"""Ground that plants cover. Colours are linear, and count only against each other until the albedo scales them."""

from collections.abc import Sequence

import numpy as np

from polykiln.core.terrain import GroundLayer, Span
from polykiln.geometry.easing import smoothstep
from polykiln.synth.terrain.materials.canvas import Canvas, Color, at_places

_GREENS = ((0.05, 0.11, 0.02), (0.09, 0.16, 0.03), (0.13, 0.19, 0.04), (0.17, 0.2, 0.055))
_STRAWS = ((0.16, 0.15, 0.05), (0.27, 0.22, 0.09), (0.38, 0.31, 0.15))
_LITTER = ((0.06, 0.035, 0.018), (0.12, 0.065, 0.028), (0.17, 0.1, 0.04), (0.24, 0.17, 0.07))
_BARK = ((0.05, 0.035, 0.025), (0.16, 0.13, 0.1))


def _soil(name: str, size: float, unevenness: float) -> Canvas:
    canvas = Canvas(name, size)
    canvas.heights += unevenness * canvas.noise(5, 4)
    canvas.paint((0.04, 0.033, 0.018))
    canvas.shade(0.3 * canvas.noise(40, 3, 0.8))
    return canvas


def _sward(canvas: Canvas, palette: Sequence[Color], count: int, lengths: Span, patchiness: float = 0.0) -> None:
    """Blades that lean with their neighbours."""
    places = canvas.places(count, smoothstep(patchiness - 2.5, patchiness, canvas.noise(8, 3)) if patchiness else None)
    turns = 1.3 * at_places(canvas.noise(5, 3), places) + canvas.chance.normal(0, 0.9, len(places))
    aspect = 0.0065 / lengths[0] / 1.3
    canvas.strew(places, palette, lengths, aspect=aspect, lift=(-1e-3, 4e-3), bend=0.25, turns=turns, tip_light=0.45)


def _tufts(canvas: Canvas, palette: Sequence[Color], count: int, blades: int, length: float) -> None:
    """Blades that spread from one root."""
    turns = canvas.chance.uniform(0, 2 * np.pi, count * blades)
    outward = np.stack([np.cos(turns), np.sin(turns)], 1) * canvas.chance.uniform(0.15, 0.6, (len(turns), 1))
    places = canvas.places(count).repeat(blades, 0) + outward * length / canvas.size * len(canvas.heights)
    lengths, aspect = (0.6 * length, 1.2 * length), 0.0065 / length
    canvas.strew(places, palette, lengths, aspect=aspect, lift=(0.002, 0.012), bend=0.25, turns=turns, tip_light=0.5)


def grass() -> GroundLayer:
    canvas = _soil("grass", 2.0, 0.008)
    _sward(canvas, _STRAWS[:2], 2500, (0.05, 0.12))
    _sward(canvas, _GREENS, 22_000, (0.04, 0.1))
    _tufts(canvas, _GREENS[:3], 110, 36, 0.1)
    canvas.shade(0.1 * canvas.noise(6, 3))
    return canvas.layer((0.095, 0.14, 0.04), 1.0, 0.015)


def meadow() -> GroundLayer:
    canvas = _soil("meadow", 2.2, 0.011)
    _sward(canvas, (*_GREENS, _STRAWS[1]), 17_000, (0.05, 0.13))
    clover = canvas.places(9000, smoothstep(0.3, 1.5, canvas.noise(6, 3)))
    canvas.strew(clover, _GREENS[:2], (0.015, 0.03), aspect=0.9, dome=0.1, lift=(0.002, 0.01))
    _tufts(canvas, _GREENS[1:], 90, 36, 0.14)
    for petals in ((0.75, 0.75, 0.68), (0.75, 0.55, 0.03), (0.3, 0.15, 0.45)):
        flowers = canvas.places(420, smoothstep(0.0, 2.0, canvas.noise(4, 2)))
        canvas.strew(flowers, (petals, petals), (0.012, 0.022), aspect=1.0, lift=(0.008, 0.012), variety=0.1)
    return canvas.layer((0.128, 0.158, 0.048), 1.0, 0.02)


def dry_grass() -> GroundLayer:
    canvas = _soil("dry_grass", 2.2, 0.01)
    canvas.paint((0.1, 0.075, 0.04), 0.7)
    _sward(canvas, _GREENS[1:], 6000, (0.04, 0.09))
    _sward(canvas, _STRAWS, 13_000, (0.06, 0.15), 0.3)
    _tufts(canvas, (_GREENS[3], *_STRAWS), 100, 40, 0.14)
    return canvas.layer((0.165, 0.16, 0.065), 1.0, 0.015)


def heath() -> GroundLayer:
    canvas = _soil("heath", 3.0, 0.014)
    _sward(canvas, (_GREENS[2], *_STRAWS[:2]), 26_000, (0.05, 0.1))
    stones = ((0.17, 0.17, 0.12), (0.25, 0.245, 0.17))
    canvas.strew(canvas.places(36), stones, (0.04, 0.22), dome=0.25, tilt=0.1, is_broken=True)
    cushions = smoothstep(0.1, 0.8, canvas.noise(5, 4, 0.65))
    canvas.heights += 0.05 * cushions
    shrubs = ((0.025, 0.05, 0.018), (0.05, 0.07, 0.025), (0.09, 0.045, 0.035))
    canvas.strew(canvas.places(100_000, cushions), shrubs, (0.012, 0.03), aspect=0.6, lift=(0.0, 0.008), variety=0.4)
    return canvas.layer((0.125, 0.12, 0.052), 1.0, 0.01)


def forest_floor() -> GroundLayer:
    canvas = _soil("forest_floor", 2.2, 0.009)
    for count, palette in ((3500, _LITTER[:2]), (2600, _LITTER)):
        places = canvas.places(count)
        canvas.strew(places, palette, (0.04, 0.1), aspect=0.55, dome=0.05, lift=(0.0, 0.006), tilt=0.12, bend=0.15)
    canvas.strew(canvas.places(50), _BARK, (0.15, 0.55), aspect=0.03, dome=0.6, lift=(0.003, 0.01), bend=0.15)
    herbs = canvas.places(9000, smoothstep(-0.7, 1.0, canvas.noise(5, 4, 0.8)))
    canvas.strew(herbs, _GREENS[:3], (0.025, 0.06), aspect=0.6, lift=(0.006, 0.016), tilt=0.1)
    return canvas.layer((0.112, 0.104, 0.04), 1.0, 0.02)


def needles() -> GroundLayer:
    canvas = _soil("needles", 2.0, 0.009)
    mossy = smoothstep(-0.7, 0.5, canvas.noise(4, 5, 0.7))
    canvas.heights += 0.012 * mossy
    canvas.strew(canvas.places(45_000, mossy), _GREENS[:3], (0.008, 0.02), aspect=0.6, lift=(0.0, 0.003))
    fallen = canvas.places(28_000, 1.04 - mossy)
    canvas.strew(fallen, _LITTER, (0.035, 0.07), aspect=0.085, lift=(0.0, 0.003), bend=0.1)
    canvas.strew(canvas.places(70), _BARK, (0.1, 0.5), aspect=0.03, dome=0.6, lift=(0.002, 0.006), bend=0.15)
    canvas.strew(canvas.places(26), _LITTER[:3], (0.05, 0.1), aspect=0.42, dome=0.6)
    return canvas.layer((0.095, 0.098, 0.036), 1.0, 0.015)


def moss() -> GroundLayer:
    canvas = _soil("moss", 2.0, 0.008)
    cushions = np.abs(canvas.noise(10, 3, 0.45))
    canvas.heights += 0.012 * cushions
    canvas.paint(_GREENS[0], 0.7)
    canvas.strew(canvas.places(50_000), _GREENS, (0.007, 0.016), aspect=0.7, lift=(0.0, 0.003))
    canvas.shade(0.6 * smoothstep(0.0, 1.0, cushions) + 0.15 * canvas.noise(5, 3))
    canvas.strew(canvas.places(500), _LITTER, (0.035, 0.07), aspect=0.085, lift=(0.002, 0.004))
    return canvas.layer((0.075, 0.112, 0.03), 1.0, 0.025)
