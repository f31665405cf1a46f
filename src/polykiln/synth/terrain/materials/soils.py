"""Loose ground, and snow and ice."""

import numpy as np

from polykiln.core.terrain import GroundLayer
from polykiln.geometry.easing import smoothstep
from polykiln.synth.terrain.materials.canvas import Canvas
from polykiln.synth.terrain.materials.fields import SIDE

_PEBBLES = ((0.15, 0.15, 0.155), (0.24, 0.23, 0.215), (0.27, 0.235, 0.19), (0.36, 0.34, 0.31))
_CLODS = ((0.13, 0.09, 0.055), (0.21, 0.15, 0.095))


def dirt() -> GroundLayer:
    canvas = Canvas("dirt", 2.4)
    canvas.heights += 0.007 * canvas.noise(4, 7, 0.56)
    canvas.paint((0.17, 0.12, 0.075))
    canvas.paint((0.23, 0.18, 0.12), smoothstep(-0.5, 2.0, canvas.noise(4, 6, 0.7)))
    canvas.strew(
        canvas.places(9000, smoothstep(-1.5, 1.5, canvas.noise(6))), _CLODS, (0.008, 0.035), dome=0.3, variety=0.15
    )
    stones = canvas.places(900, smoothstep(-1.0, 1.5, canvas.noise(4)))
    canvas.strew(stones, (_CLODS[1], *_PEBBLES[1:3]), (0.012, 0.07), dome=0.3, tilt=0.1, is_broken=True)
    canvas.shade(0.11 * canvas.noise(64, 3, 0.9))
    return canvas.layer((0.155, 0.12, 0.072), 0.97, 0.02)


def mud() -> GroundLayer:
    canvas = Canvas("mud", 3.0)
    lumps = canvas.noise(6, 6, 0.52)
    canvas.heights += 0.014 * np.maximum(lumps, -0.7 + 0.1 * lumps)
    canvas.paint((0.1, 0.072, 0.045))
    canvas.strew(
        canvas.places(2500, smoothstep(-0.5, 1.5, lumps)), _CLODS[:1] * 2, (0.012, 0.06), dome=0.25, variety=0.15
    )
    canvas.shade(0.55 * smoothstep(-1.0, 1.2, lumps) + 0.07 * canvas.noise(64, 3, 0.9))
    return canvas.layer((0.085, 0.063, 0.04), 0.55, 0.07)


def sand() -> GroundLayer:
    canvas = Canvas("sand", 2.4)
    phases = 2 * np.pi * (np.arange(SIDE) * 17 + np.arange(SIDE)[:, None] * 6) / SIDE + 2.6 * canvas.noise(4, 3, 0.4)
    ripples = np.sin(phases + 0.45 * np.cos(phases)) * smoothstep(-2.5, 1.0, canvas.noise(3, 2))
    canvas.heights += 0.005 * ripples + 0.005 * canvas.noise(3, 7, 0.45)
    canvas.paint((0.42, 0.34, 0.22))
    canvas.shade(0.04 * ripples + 0.035 * canvas.noise(4) + 0.07 * canvas.noise(128, 2, 1.0))
    canvas.strew(canvas.places(160), _PEBBLES[1:], (0.007, 0.02), dome=0.3)
    return canvas.layer((0.42, 0.34, 0.22), 0.97, 0.05)


def gravel() -> GroundLayer:
    canvas = Canvas("gravel", 2.2)
    canvas.heights += 0.006 * canvas.noise(4)
    canvas.paint((0.11, 0.098, 0.08))
    canvas.strew(canvas.places(24_000), _PEBBLES, (0.01, 0.03), dome=0.3, variety=0.2)
    stones = canvas.places(4200, smoothstep(-2.0, 1.5, canvas.noise(5, 3)))
    canvas.strew(stones, _PEBBLES, (0.025, 0.1), dome=0.28, lift=(-0.004, 0.0), tilt=0.1, is_broken=True, variety=0.2)
    canvas.shade(0.08 * canvas.noise(64, 3, 0.9))
    return canvas.layer((0.2, 0.182, 0.145), 0.97, 0.01)


def scree() -> GroundLayer:
    canvas = Canvas("scree", 4.0)
    canvas.heights += 0.012 * canvas.noise(4)
    canvas.paint((0.1, 0.095, 0.088))
    for count, lengths in ((13_000, (0.025, 0.08)), (2200, (0.08, 0.24)), (110, (0.2, 0.5))):
        places = canvas.places(count, smoothstep(-2.5, 1.0, canvas.noise(4, 2)))
        canvas.strew(places, _PEBBLES, lengths, dome=0.2, lift=(-0.005, 0.005), tilt=0.16, is_broken=True, variety=0.14)
    grain = canvas.noise(32, 4, 0.9)
    canvas.heights += 0.0015 * grain
    canvas.shade(0.15 * grain + 0.16 * canvas.noise(4, 3))
    return canvas.layer((0.22, 0.208, 0.19), 0.97, 0.005)


def snow() -> GroundLayer:
    canvas = Canvas("snow", 4.0)
    drifts = canvas.noise(4, 4, 0.42)
    crust, crystals = canvas.noise(24, 4, 0.7), canvas.noise(128, 2, 1.0)
    # Wind carves ledges, with loose grains beneath them.
    ledges = smoothstep(0.3, 0.5, canvas.noise(4, 6, 0.52, stretch=2))
    ledges += smoothstep(0.6, 0.85, canvas.noise(7, 5, 0.55, stretch=2))
    canvas.heights += 0.016 * drifts + 0.009 * ledges + 0.0014 * crust + 0.0006 * crystals
    canvas.paint((0.8, 0.82, 0.85))
    canvas.shade(0.012 * drifts + 0.035 * ledges + 0.035 * crystals)
    return canvas.layer((0.78, 0.78, 0.78), 0.65, 0.14)


def ice() -> GroundLayer:
    canvas = Canvas("ice", 5.0)
    cracks = smoothstep(0.09, 0.0, np.abs(canvas.noise(2, 6, 0.35, stretch=3)))
    cracks *= smoothstep(-0.5, 1.0, canvas.noise(4, 3))
    frost = smoothstep(-1.0, 1.6, canvas.noise(4, 7, 0.7))
    canvas.heights += 0.012 * canvas.noise(5, 5, 0.42) - 0.012 * cracks + 0.004 * frost
    canvas.heights += 0.0009 * frost * canvas.noise(64, 3, 0.9)
    canvas.paint((0.46, 0.57, 0.65))
    canvas.paint((0.72, 0.78, 0.82), frost)
    canvas.paint((0.16, 0.32, 0.44), 0.7 * cracks)
    return canvas.layer((0.56, 0.64, 0.7), 0.4)
