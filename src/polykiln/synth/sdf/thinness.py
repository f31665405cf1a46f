"""Which edits add something that can slip between the samples."""

from collections.abc import Iterator, Sequence

from polykiln.synth.sdf import edits
from polykiln.synth.sdf.edits import Edit


def thicknesses(listed: Sequence[Edit], scale: float = 1.0) -> Iterator[tuple[Edit, float]]:
    """Of each edit that adds, in the field's units. They are never understated, whatever the scales are."""
    for edit in (edit for edit in listed if edit.op == "add"):
        own = scale * max(map(abs, edit.scale))
        for repeat in edit.repeat:
            own *= max(repeat.scale, 1.0) ** (repeat.count - 1)
        yield from thicknesses(edit.members, own)
        if not (edit.blend or any(noise.depth for noise in edit.noise)):  # either may fatten it
            yield edit, own * min(_thickness(edit.shape), edit.hollow or float("inf"))


def _thickness(shape: edits.Shape) -> float:
    match shape:
        case edits.Sphere(radius=radius) | edits.Torus(tube_radius=radius):
            return 2 * radius
        case edits.Ellipsoid():
            return 2 * min(shape.radii)
        case edits.Box():
            return min(shape.size)
        case edits.Cylinder():
            return min(2 * shape.radius, shape.height)
        case edits.Cone():
            return min(2 * max(shape.radius, shape.top_radius), shape.height)
        case edits.Stroke():
            return 2 * max(shape.radius)
        case edits.Extrusion():
            return shape.thickness
    return float("inf")
