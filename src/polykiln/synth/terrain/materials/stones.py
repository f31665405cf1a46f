"""Bedrock and paving. On a steep face, a picture's top is up."""

import numpy as np
from scipy.ndimage import gaussian_filter

from polykiln.core.terrain import GroundLayer, Span
from polykiln.geometry.easing import smoothstep
from polykiln.synth.terrain.materials.canvas import Canvas
from polykiln.synth.terrain.materials.fields import SIDE

_GREYS = ((0.19, 0.19, 0.19), (0.22, 0.21, 0.195), (0.25, 0.225, 0.19))


def _fracture(
    canvas: Canvas, count: int, lengths: Span, aspect: float, dip: float, spread: float, tilt: float = 0.16
) -> None:
    """Tilted slabs, half sunk in what is there, whose long sides follow the bedding."""
    places, turns = canvas.places(count), canvas.chance.normal(dip, spread, count)
    sunk = -0.06 * aspect * lengths[0]
    canvas.strew(
        places,
        _GREYS,
        lengths,
        aspect=aspect,
        dome=0.07,
        lift=(sunk, 0),
        tilt=tilt,
        turns=turns,
        is_broken=True,
        variety=0.1,
    )


def _weather(canvas: Canvas, lichen: float) -> None:
    canvas.warp(0.0025 * canvas.size, 8, 5)
    # Joints: a dark line at the foot of each step.
    steps = gaussian_filter(canvas.heights, 1.2, mode="wrap") - canvas.heights
    joints = smoothstep(0.0002 * canvas.size, 0.0012 * canvas.size, steps)
    grain, grit = canvas.noise(12, 4, 0.7), canvas.noise(128, 2, 1.0)
    flakes = smoothstep(0.3, 0.45, canvas.noise(10, 5, 0.7)) + smoothstep(0.5, 0.7, canvas.noise(20, 4, 0.7))
    pits = smoothstep(1.7, 2.3, canvas.noise(96, 2, 0.8) + 0.5 * canvas.noise(6, 2))
    cracks = smoothstep(0.04, 0.0, np.abs(canvas.noise(3, 6, 0.5))) * smoothstep(0.2, 1.0, canvas.noise(4, 2))
    canvas.heights += canvas.size * (0.0005 * grain + 0.0002 * grit + 0.0011 * flakes - 0.001 * pits - 0.002 * cracks)
    raised = (canvas.heights - canvas.heights.mean()) / canvas.heights.std()
    canvas.paint((0.22, 0.16, 0.1), 0.22 * smoothstep(0.7, 1.5, canvas.noise(3, 7, 0.75)))
    for color in ((0.34, 0.35, 0.3), (0.07, 0.07, 0.06)):
        canvas.paint(color, lichen * smoothstep(1.6, 1.75, canvas.noise(24, 4, 0.9) + 0.6 * canvas.noise(4, 2)))
    canvas.shade(0.05 * grain + 0.2 * grit + 0.09 * (raised + flakes) - 0.6 * pits - np.maximum(cracks, 0.8 * joints))


def _bedrock(name: str, size: float) -> Canvas:
    canvas = Canvas(name, size)
    canvas.paint(_GREYS[0])
    canvas.heights += 0.004 * size * canvas.noise(3, 3)
    return canvas


def rock() -> GroundLayer:
    canvas = _bedrock("rock", 4.0)
    _fracture(canvas, 70, (0.9, 2.0), 0.65, 0.3, 0.7)
    _fracture(canvas, 160, (0.25, 0.8), 0.6, 0.3, 0.7)
    _fracture(canvas, 420, (0.08, 0.3), 0.6, 0.3, 0.9)
    _weather(canvas, 0.7)
    return canvas.layer((0.172, 0.165, 0.145), 0.9)


def crag() -> GroundLayer:
    canvas = _bedrock("crag", 5.0)
    _fracture(canvas, 130, (1.0, 2.6), 0.4, 1.0, 0.3)
    _fracture(canvas, 420, (0.3, 1.0), 0.4, 1.0, 0.45)
    _fracture(canvas, 800, (0.12, 0.4), 0.45, 1.0, 0.5)
    _weather(canvas, 0.45)
    return canvas.layer((0.15, 0.142, 0.135), 0.9)


def cliff() -> GroundLayer:
    canvas = _bedrock("cliff", 5.0)
    _fracture(canvas, 46, (1.4, 2.8), 0.8, 0.1, 0.25, 0.22)
    _fracture(canvas, 110, (0.6, 1.8), 0.45, 0.1, 0.12, 0.2)
    _fracture(canvas, 500, (0.15, 0.6), 0.45, 0.1, 0.2)
    beds, stains = canvas.noise(1, 5, 0.8, stretch=12), canvas.noise(1, 4, 0.7, stretch=10).T
    canvas.heights += 0.002 * beds
    canvas.shade(0.05 * beds - 0.25 * smoothstep(0.2, 2.0, stains))
    _weather(canvas, 0.25)
    return canvas.layer((0.19, 0.175, 0.148), 0.9)


def asphalt() -> GroundLayer:
    canvas = Canvas("asphalt", 2.0)
    canvas.paint((0.05, 0.05, 0.052))
    chips = ((0.05, 0.05, 0.05), (0.085, 0.083, 0.08), (0.13, 0.125, 0.115))
    canvas.strew(canvas.places(45_000), chips, (0.005, 0.013), dome=0.14)
    cracks = smoothstep(0.03, 0.0, np.abs(canvas.noise(2, 7, 0.55))) * smoothstep(0.7, 1.4, canvas.noise(2, 2))
    canvas.heights += 0.0006 * canvas.noise(6) - 0.003 * cracks
    canvas.shade(0.06 * canvas.noise(3, 5, 0.7) - 0.9 * cracks)
    return canvas.layer((0.125, 0.12, 0.112), 0.88)


def cobbles() -> GroundLayer:
    canvas, rows, columns = Canvas("cobbles", 2.4), 18, 14
    canvas.paint((0.075, 0.065, 0.045))
    canvas.paint((0.05, 0.075, 0.025), smoothstep(0.2, 1.2, canvas.noise(4)))
    down, across = np.indices((rows, columns))
    places = np.stack([(across + canvas.chance.random((rows, 1))) / columns, down / rows], 2).reshape(-1, 2) * SIDE
    places += canvas.chance.normal(0, 1.0, places.shape)
    turns = canvas.chance.normal(0, 0.12, len(places))
    canvas.strew(places, _GREYS, (0.16, 0.19), aspect=0.76, dome=0.17, tilt=0.02, turns=turns)
    canvas.warp(0.005, 16, 2)
    grain = canvas.noise(32, 4, 0.8)
    canvas.heights += 0.0006 * grain + 0.003 * canvas.noise(3, 2)
    canvas.shade(0.13 * grain)
    return canvas.layer((0.17, 0.16, 0.142), 0.7)
