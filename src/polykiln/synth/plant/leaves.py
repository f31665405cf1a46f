"""Foliage as meshes: a polygon for each spray, and a blade for each leaf that is in none."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.geometry.sampling import unit_rows
from polykiln.synth.plant.grammar import Leaf, Spray, colors_at, profile_at
from polykiln.synth.plant.growth import SEGMENTS, Parts, values_at
from polykiln.synth.plant.sheets import Sheets, strip_faces

# Lighter leaves are also yellower.
_LIGHTNESS_SPREAD, _HUE_SPREAD = 0.16, np.array([0.14, 0.03, -0.08])


def tints(parts: Parts) -> Array:
    """Factors about 1, so that no two leaves have one colour."""
    return np.asarray((1 + _LIGHTNESS_SPREAD * parts.draws[:, 2:3]) * (1 + _HUE_SPREAD * parts.draws[:, 3:]))


def rolled_sides(parts: Parts, most_deg: float, tangents: Array, sides: Array) -> Array:
    rolls = np.radians(most_deg * parts.draws[:, 1, None, None])
    return np.asarray(sides * np.cos(rolls) + np.cross(tangents, sides) * np.sin(rolls))


def spray_sheets(parts: Parts, rule: Spray, uvs: Array, places: Array, material: int, growth: float) -> Sheets:
    """`places` are the corners across and along the spray, in its lengths. It is enlarged by `growth`."""
    along = unit_rows(parts.points[:, -1:] - parts.points[:, :1])
    level = parts.sides[:, :1] - along * np.vecdot(parts.sides[:, :1], along)[:, :, None]
    across = rolled_sides(parts, rule.roll, along, unit_rows(level))
    upward = np.cross(across, along)
    x, y = places.T[:, :, None]
    # Half are mirrored. A larger one keeps its tip in place, and so the crown keeps its size.
    mirrors = np.where(parts.draws[:, :1, None] < 0, -1, 1)
    offsets = across * x * mirrors * growth + along * (0.8 + (y - 0.8) * growth)
    offsets -= upward * rule.droop * (2 * x**2 + y**2 - y / 2)
    positions = parts.points[:, :1] + offsets * parts.lengths[:, None, None]
    colors = tints(parts)[:, None] / (1 + _LIGHTNESS_SPREAD)
    return Sheets(positions, upward * mirrors, uvs, colors, strip_faces(len(uvs)), material)


def blade_sheets(parts: Parts, rule: Leaf, triangles: int, material: int, growth: float) -> Sheets:
    """Pointed at the tip, and also at the base if `triangles` is even. It is widened by `growth`."""
    pairs = (triangles + 1) // 2
    rungs = np.linspace(0, 1, pairs + 1)[:-1] if triangles % 2 else np.linspace(0, 1, pairs + 2)[1:-1]
    base = [] if triangles % 2 else [0.0]
    shares, signs = (
        np.concatenate([base, rungs, [1], rungs[::-1]]),
        np.repeat([0, 1, 0, -1], [len(base), pairs, 1, pairs]),
    )
    spine, tangents, sides = values_at(
        parts, np.arange(len(parts))[:, None], shares[None], (parts.points, parts.tangents, parts.sides)
    )
    across = rolled_sides(parts, rule.roll, tangents, sides)
    # However few its corners, it has the area of its outline.
    widths = np.maximum(profile_at(rule.outline, shares), 0.1) * np.abs(signs)
    area = np.trapezoid(widths[: len(base) + pairs + 1], shares[: len(base) + pairs + 1])
    widths *= profile_at(rule.outline, np.linspace(0, 1, 64)).mean() / area * rule.width * growth / 2
    positions = spine + across * (widths * signs)[:, None] * parts.lengths[:, None, None]
    colors = colors_at(rule.colors, shares) * tints(parts)[:, None]
    # One for the whole blade, or its light would change with its triangles.
    middle = slice(SEGMENTS // 2, SEGMENTS // 2 + 1)
    along = parts.tangents[:, middle]
    normals = np.cross(rolled_sides(parts, rule.roll, along, parts.sides[:, middle]), along)
    return Sheets(positions, normals, np.zeros(2), colors, strip_faces(len(shares)), material)
