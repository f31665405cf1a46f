"""A golden serpent that coils up the egg and looks out over its tip. Lengths are metres."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.geometry.sampling import unit_rows
from polykiln.synth.egg import GOLD, TARNISH, egg_radius
from polykiln.synth.ornament import (
    Tube,
    blur,
    bump,
    dome,
    lengths_along,
    mix,
    paint,
    repeat,
    resample,
    scales,
    smoothstep,
    soften,
)

_BODY_RADIUS = 0.0205
_HEAD_LENGTH = 0.1
_SCALES_AROUND = 13
_IVORY = paint("f0d9a0")
# From the back of the head (0) to the snout (1): half of the width and half of the depth, in neck radii.
_SKULL = np.array([(-0.2, 1, 1), (0, 1.02, 1), (0.25, 1.85, 1.3), (0.45, 1.8, 1.22), (0.7, 1.3, 0.92), (1, 0.85, 0.6)])
# After the coils: points of the neck, each with the direction of the back.
_NECK = np.array(
    [
        (0.095, 0.474, -0.008, 0.9, 0.4, -0.1),
        (0.098, 0.515, -0.035, 0.9, 0.2, -0.3),
        (0.094, 0.558, -0.04, 1, 0.2, -0.3),
        (0.062, 0.592, -0.025, 0.6, 0.8, -0.2),
        (0.015, 0.596, 0.005, 0, 1, 0),
        (-0.07, 0.566, 0.062, -0.25, 1, 0.2),
    ]
)


def serpent(rings: int, points: int, random: np.random.Generator) -> Tube:
    spine, back = _spine(rings)
    length = lengths_along(spine).astype(np.float32)[:, None]
    forward = unit_rows(np.gradient(spine, axis=0))
    side = unit_rows(np.cross(forward, back))
    back = np.cross(side, forward)

    total = float(length[-1, 0])
    head = 1 - (total - length) / _HEAD_LENGTH
    girth = _BODY_RADIUS * _girth(length / total)
    skull = soften(resample(_SKULL[:, 1:], _SKULL[:, 0], head[:, 0]), rings / 260).astype(np.float32)
    skull *= np.sqrt(1.004 - np.clip((head - 0.86) / 0.14, 0, 1) ** 2)

    around = np.arange(points, dtype=np.float32) / points
    sideways, upward = np.sin(2 * np.pi * around), np.cos(2 * np.pi * around)
    from_back = 1 - np.abs(repeat(around))
    rows = np.cumsum(np.gradient(length, axis=0) / (girth + 0.004), axis=0)
    relief, colors = _skin(around, from_back, rows, head, random)
    relief, colors = _face(relief * girth / _BODY_RADIUS, colors, from_back, head)
    width, depth = girth * skull[:, :1] + relief, girth * skull[:, 1:] + relief
    return Tube(
        spine[:, None] + (width * sideways)[..., None] * side[:, None] + (depth * upward)[..., None] * back[:, None],
        colors,
    )


def _girth(progress: Array) -> Array:
    girth: Array = (0.1 + 0.9 * np.sin(np.minimum(progress / 0.4, 1) * np.pi / 2)) * (
        1 - 0.24 * smoothstep(0.6, 0.95, progress)
    )
    return girth


def _spine(rings: int) -> tuple[Array, Array]:
    """Points along the middle of the body, twice as dense in the head, and the direction of the back at each."""
    progress = np.linspace(0, 1, 300)
    height = 0.228 + 0.225 * progress + 0.006 * np.sin(17 * progress)
    angle = 2 * np.pi * (0.2 - 1.93 * (1 - progress))
    slope = (egg_radius(height - 1e-3) - egg_radius(height + 1e-3)) / 2e-3
    outward = np.c_[np.sin(angle), np.zeros_like(angle), np.cos(angle)]
    back = unit_rows(outward + slope[:, None] * [0, 1, 0])
    coils = outward * egg_radius(height)[:, None] + height[:, None] * [0, 1, 0]
    coils += back * (0.005 + 0.62 * _BODY_RADIUS * _girth(0.88 * progress))[:, None]
    knots = np.concatenate([np.c_[coils, back], _NECK])
    lengths = lengths_along(knots[:, :3])
    even = np.linspace(0, lengths[-1], 3000)
    curve = soften(resample(knots, lengths, even), 55)
    density = np.cumsum(1 + smoothstep(even[-1] - 2 * _HEAD_LENGTH, even[-1] - _HEAD_LENGTH, even))
    curve = resample(curve, density, np.linspace(density[0], density[-1], rings)).astype(np.float32)
    return curve[:, :3], curve[:, 3:]


def _skin(
    around: Array, from_back: Array, rows: Array, head: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """Scales that point to the tail, with a chain of diamonds down the back, and plates across the belly."""
    tiles = scales(around, -3.4 * rows, _SCALES_AROUND, random, 0.17)
    belly = smoothstep(0.66, 0.72, from_back)
    plates = dome(repeat(2.2 * rows) ** 4)
    height = tiles.height + (plates - tiles.height) * belly
    # Counted in whole scales, so that each has one colour.
    column = np.rint(_SCALES_AROUND * (1 - np.abs(repeat(around - tiles.across / (2 * _SCALES_AROUND)))))
    diamond = np.abs(tiles.row % 10 - 5) + column
    on_body = smoothstep(0.1, 0.0, head)
    colors = mix(GOLD, paint("9c1c20"), ((diamond > 1.5) & (diamond < 5.5)) * on_body)
    colors = mix(mix(colors, _IVORY, (diamond < 1.5) * on_body), _IVORY, belly)
    colors = mix(TARNISH, colors, smoothstep(0.15, 0.68, height) * (0.8 + 0.2 * tiles.luck))
    relief = 0.0028 * blur(height) * (1 - 0.6 * smoothstep(0.0, 0.9, head)) * smoothstep(1.0, 0.95, head)
    return relief, blur(colors)


def _face(relief: Array, colors: Array, from_back: Array, head: Array) -> tuple[Array, Array]:
    along, across = (head - 0.6) / 0.085, (from_back - 0.33) / 0.105
    eye = dome(along**2 + across**2)
    brow = bump(from_back - 0.2 - 0.3 * (head - 0.58), 0.06) * bump(head - 0.56, 0.15)
    mouth = bump(from_back - 0.56 + 0.05 * np.sin(7 * head), 0.028) * smoothstep(0.25, 0.35, head)
    nostril = bump(head - 0.92, 0.02) * bump(from_back - 0.27, 0.06)
    is_eye = smoothstep(0.0, 0.2, eye)
    relief = relief * (1 - is_eye) + 0.0045 * eye + 0.0045 * brow - 0.002 * (mouth + nostril)
    socket = bump(np.hypot(along, across) - 1, 0.25)
    colors = mix(colors, paint("1c0d06"), np.minimum(mouth + nostril + socket, 1))
    return relief, mix(colors, mix(paint("18a878"), paint("080404"), bump(along, 0.24)), is_eye)
