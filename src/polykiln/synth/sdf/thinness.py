"""Which edits add something that can slip between the samples."""

import math
from collections.abc import Iterator, Sequence

from polykiln.synth.sdf import edits
from polykiln.synth.sdf.edits import Edit, Triple


def thicknesses(listed: Sequence[Edit], scale: float = 1.0) -> Iterator[tuple[Edit, float]]:
    """Of each edit that adds, in the field's units. They are never understated, whatever the scales are."""
    for edit in (edit for edit in listed if edit.op == "add"):
        outer = scale * math.prod(max(repeat.scale, 1.0) ** (repeat.count - 1) for repeat in edit.repeat)
        most = outer * max(map(abs, edit.scale))
        yield from thicknesses(edit.members, most)
        if not (edit.blend or any(noise.depth for noise in edit.noise)):  # either may fatten it
            flattest = min(outer * abs(own) * side for own, side in zip(edit.scale, _sides(edit.shape), strict=True))
            yield edit, min(flattest, most * min(_girth(edit.shape), edit.hollow or math.inf))


def _sides(shape: edits.Shape) -> Triple:
    """Of a box round it, as far as its keys state them."""
    match shape:
        case edits.Sphere(radius=radius):
            return 2 * radius, 2 * radius, 2 * radius
        case edits.Ellipsoid(radii=(x, y, z)):
            return 2 * x, 2 * y, 2 * z
        case edits.Box():
            return shape.size
        case edits.Cylinder(radius=radius):
            return 2 * radius, shape.height, 2 * radius
        case edits.Cone():
            width = 2 * max(shape.radius, shape.top_radius)
            return width, shape.height, width
        case edits.Torus():
            return math.inf, 2 * shape.tube_radius, math.inf
        case edits.Extrusion():
            return math.inf, math.inf, shape.thickness
    return math.inf, math.inf, math.inf


def _girth(shape: edits.Shape) -> float:
    return 2 * max(shape.radius) if isinstance(shape, edits.Stroke) else math.inf
