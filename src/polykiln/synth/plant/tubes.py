"""Stems as tubes, with the sides and rings that a budget allows. The thinnest are left out."""

from collections.abc import Iterator, Sequence

import numpy as np

from polykiln.core.arrays import Array
from polykiln.synth.plant.grammar import Stem, colors_at
from polykiln.synth.plant.growth import SEGMENTS, Parts
from polykiln.synth.plant.sheets import Sheets

_STRIDES = np.array([1, 2, 4, 8, 16])
_MOST_SIDES = 16
# A bend that is cut short shows less than a flat side does, and a missing stem shows more.
_BEND_TOLERANCE, _LEAST_RADIUS = 5.0, 0.7
_BARK_METRES = 0.7
# A flare is ribbed where roots leave it.
_ROOTS, _RIB_DEPTH = 5, 0.45


def tube_sheets(stems: Sequence[Parts], triangles: int, material: int) -> list[Sheets]:
    bends = [np.stack([_bend_error(parts, stride) for stride in _STRIDES], axis=1) for parts in stems]

    def layouts(tolerance: float) -> list[Array]:
        return [_layout(parts, errors, tolerance) for parts, errors in zip(stems, bends, strict=True)]

    fine, coarse = 1e-5, 1e3
    for _ in range(24):
        middle = (fine * coarse) ** 0.5
        count = sum((2 * sides * (SEGMENTS // strides)).sum() for sides, strides in layouts(middle))
        fine, coarse = (fine, middle) if count <= triangles else (middle, coarse)
    return [
        each for parts, layout in zip(stems, layouts(coarse), strict=True) for each in _tubes(parts, layout, material)
    ]


def _bend_error(parts: Parts, stride: int) -> Array:
    """How far each stem's surface moves, if only every so many of its points are kept."""
    knots, curves = parts.knots, np.dstack([parts.points, _BEND_TOLERANCE * parts.radii])
    before = np.minimum(np.arange(SEGMENTS + 1) // stride * stride, SEGMENTS - stride)
    beyond = ((knots - knots[before]) / (knots[before + stride] - knots[before]))[:, None]
    kept = curves[:, before] * (1 - beyond) + curves[:, before + stride] * beyond
    return np.asarray(np.linalg.norm(curves - kept, axis=2).max(axis=1))


def _layout(parts: Parts, bend_errors: Array, tolerance: float) -> Array:
    """Sides, which are none for a stem that is left out, and strides."""
    radii = parts.radii[:, : SEGMENTS // 2].mean(axis=1)
    sides = np.clip(np.pi * np.sqrt(radii / (2 * tolerance)), 3, _MOST_SIDES).astype(np.intp)
    fitting = (bend_errors[:, 1:] <= _BEND_TOLERANCE * tolerance).cumprod(axis=1).sum(axis=1)
    return np.stack([sides * (radii > _LEAST_RADIUS * tolerance), _STRIDES[fitting]])


def _tubes(parts: Parts, layout: Array, material: int) -> Iterator[Sheets]:
    assert isinstance(parts.rule, Stem)
    for sides, stride in np.unique(layout[:, layout[0] > 0], axis=1).T.tolist():
        chosen = (layout[0] == sides) & (layout[1] == stride)
        points, tangents, across, radii = (
            table[chosen, ::stride, None] for table in (parts.points, parts.tangents, parts.sides, parts.radii)
        )
        knots, around = parts.knots[::stride], np.linspace(0, 1, sides + 1)
        angles = 2 * np.pi * (around % 1)
        normals = across * np.cos(angles)[:, None] + np.cross(tangents, across) * np.sin(angles)[:, None]
        ribs = _RIB_DEPTH * min(parts.rule.flare, 1) * np.outer(np.exp(-25 * knots), np.cos(_ROOTS * angles))
        # A polygon with a circle's perimeter is as wide as it, on average.
        reaches = radii * (1 + ribs * (sides > 2 * _ROOTS)) * np.pi / (sides * np.sin(np.pi / sides))
        girths = 2 * np.pi * parts.radii[chosen, : SEGMENTS // 2].mean(axis=1)[:, None, None]
        repeats = np.maximum(np.rint(girths / _BARK_METRES), 1)
        rises = parts.lengths[chosen, None, None] * knots[:, None] / np.maximum(girths / repeats, _BARK_METRES / 3)
        uvs = np.stack(np.broadcast_arrays(around * repeats, parts.draws[chosen, 1, None, None] - rises), axis=-1)
        colors = np.repeat(colors_at(parts.rule.colors, knots), sides + 1, axis=0)
        firsts = np.add.outer(np.arange(len(knots) - 1) * (sides + 1), np.arange(sides)).reshape(-1)
        faces = np.add.outer(firsts, [0, 1, sides + 2, 0, sides + 2, sides + 1]).reshape(-1, 3)
        tables = (points + normals * reaches[..., None], normals, uvs)
        positions, normals, uvs = (table.reshape(len(table), len(colors), -1) for table in tables)
        yield Sheets(positions, normals, uvs, colors, faces, material)
