"""Paints a spray's picture: the twigs and leaves that its rule grows, seen flat."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import PIL.Image
import PIL.ImageDraw

from polykiln.core.arrays import U8_3D, Array
from polykiln.core.errors import PolykilnError
from polykiln.geometry.color import linear_to_srgb
from polykiln.synth.plant.grammar import Leaf, Stem, colors_at, profile_at
from polykiln.synth.plant.growth import Parts, values_at
from polykiln.synth.plant.leaves import rolled_sides, tints

_SAMPLES_PER_SIDE, _MARGIN = 3, 0.02
# By their boxes. Painting takes time in proportion.
_MOST_COATS = 200
# A leaf is painted in bands, each of one colour.
_BANDS, _POINTS_PER_BAND = 4, 8
_NEEDLE_WIDTH = 0.2
# Painted leaves all share their polygon's light, so they must differ more in colour.
_TINT_POWER = 1.7
# The brightness of what lies farthest back, and the difference between the halves of a folded leaf.
_DEEPEST_SHADE, _FOLD_SHADE = 0.7, 0.1
_CONTACT_TEXELS, _CONTACT_SHADE = (1, 3, 6), 0.42
_LOBE_DEPTH = 0.55


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: U8_3D  # RGBA. The spray's base is at the bottom
    low: Array  # x and y of its bottom left corner, from the base, in lengths of the spray
    size: Array


def paint_spray(grown: Sequence[Parts], side: int) -> Picture:
    shapes = [shape for parts in grown for shape in _shapes(parts)]
    points = np.concatenate([polygons.reshape(-1, 3) for polygons, _, _ in shapes])
    low, high = points.min(axis=0), points.max(axis=0)
    size = np.maximum(high - low, 1e-6)
    corner, extent = (low - _MARGIN * size)[:2], size[:2] * (1 + 2 * _MARGIN)
    fine = side * _SAMPLES_PER_SIDE
    if (
        sum(np.ptp(polygons[:, :, :2], axis=1).prod(axis=1).sum() for polygons, _, _ in shapes)
        > _MOST_COATS * extent.prod()
    ):
        raise PolykilnError(f"the parts of {grown[0].name} cover its picture over {_MOST_COATS} times. Grow fewer.")
    strokes: list[tuple[float, list[float], list[int]]] = []
    for polygons, colors, depths in shapes:
        places = (polygons[:, :, :2] - corner) / extent * [fine, -fine] + [0, fine]
        shades = profile_at((_DEEPEST_SHADE, 1.1, 1.3), (depths - low[2]) / size[2])
        fills = np.rint(linear_to_srgb(np.clip(colors * shades[:, None], 0, 1)) * 255).astype(int)
        strokes += zip(depths.tolist(), places.reshape(len(places), -1).tolist(), fills.tolist(), strict=True)
    canvas, relief = PIL.Image.new("RGBA", (fine, fine)), PIL.Image.new("F", (fine, fine), low[2])
    brush, chisel = PIL.ImageDraw.Draw(canvas), PIL.ImageDraw.Draw(relief)
    for depth, polygon, fill in sorted(strokes, key=lambda stroke: stroke[0]):
        brush.polygon(polygon, (*fill, 255))
        chisel.polygon(polygon, depth)
    pixels = np.array(canvas.reduce(_SAMPLES_PER_SIDE))
    middles = slice(_SAMPLES_PER_SIDE // 2, None, _SAMPLES_PER_SIDE)
    pixels[:, :, :3] = pixels[:, :, :3] * _contact_shades(np.asarray(relief)[middles, middles])[:, :, None]
    length = max(high[1], size[1] / 2)
    return Picture(pixels, corner / length, extent / length)


def _contact_shades(nearness: Array) -> Array:
    """Darker beside whatever lies in front, which parts one leaf from the next."""
    offsets = [
        (reach * down, reach * right) for reach in _CONTACT_TEXELS for down in (-1, 0, 1) for right in (-1, 0, 1)
    ]
    hidden = np.mean([np.roll(nearness, offset, (0, 1)) > nearness for offset in offsets], axis=0)
    return np.asarray(1 - _CONTACT_SHADE * hidden)


def _shapes(parts: Parts) -> Iterator[tuple[Array, Array, Array]]:
    """Polygons, a colour for each, and how near each is."""
    rule, owners = parts.rule, np.arange(len(parts))[:, None]
    depths = parts.points[:, :, 2].mean(axis=1)
    is_broad = isinstance(rule, Leaf) and rule.width > _NEEDLE_WIDTH
    bands = _BANDS if is_broad or isinstance(rule, Stem) else 1
    for band in range(bands):
        shares = (band + np.linspace(0, 1, _POINTS_PER_BAND + 1)) / bands
        spine, tangents, sides, radii = values_at(
            parts, owners, shares[None], (parts.points, parts.tangents, parts.sides, parts.radii[:, :, None])
        )
        middle = np.array((band + 0.5) / bands)
        if isinstance(rule, Stem) and rule.radius:
            reach = np.cross(tangents, [0, 0, 1]) * radii
            yield (
                _between(spine - reach, spine + reach),
                np.tile(colors_at(rule.colors, middle), (len(parts), 1)),
                depths,
            )
        elif isinstance(rule, Leaf):
            widths = profile_at(rule.outline, shares) * rule.width / 2
            widths *= 1 - _LOBE_DEPTH * bool(rule.lobes) * (1 - np.abs(np.sin(np.pi * rule.lobes * shares)))
            reach = rolled_sides(parts, rule.roll, tangents, sides) * widths[:, None] * parts.lengths[:, None, None]
            colors = colors_at(rule.colors, middle) * tints(parts) ** _TINT_POWER
            if not is_broad:
                yield _between(spine - reach, spine + reach), colors, depths
            for sign in (1, -1) * is_broad:
                fold = 1 + sign * np.copysign(_FOLD_SHADE, parts.draws[:, :1])
                yield _between(spine, spine + sign * reach), colors * fold, depths


def _between(left: Array, right: Array) -> Array:
    return np.concatenate([left, right[:, ::-1]], axis=1)
