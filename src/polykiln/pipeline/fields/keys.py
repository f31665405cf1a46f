"""The kind of value that each key of a distance field takes."""

from typing import Any

from polykiln.pipeline import values
from polykiln.pipeline.keys import COLOR, SEED, SHARE, factors
from polykiln.pipeline.values import SWITCH, Kind, choice, number, numbers, whole_number
from polykiln.synth.sdf import edits

MOST_RESOLUTION = 4096
_MOST_POINTS = 1000

_COORDINATE, _SIZE, _SIZE_OR_ZERO = number(-1e9, 1e9), number(1e-9, 1e9), number(0, 1e9)
_POINT = numbers("three numbers, such as [0, 1.5, 0]", *[_COORDINATE] * 3)
_SIZES = numbers("three numbers above 0, such as [1, 2, 1]", *[_SIZE] * 3)
_AXIS = choice(*edits.AXES)


def _list_of(wanted: str, item: Kind, least: int) -> Kind:
    def parse(value: object) -> tuple[Any, ...]:
        if not least <= len(items := values.items_of(value)) <= _MOST_POINTS:
            raise values.refuse(f"{least} to {_MOST_POINTS:,} {wanted}", value)
        return tuple(map(item.parse, items))

    return Kind(parse, {})


def _parse_axes(value: object) -> tuple[str, ...]:
    return tuple(sorted(set(map(_AXIS.parse, values.items_of(value)))))


def _parse_name(value: object) -> str:
    if not isinstance(value, str):
        raise values.refuse("text in quotes", value)
    return value


_PATH = _list_of("points", numbers("points of three numbers each, such as [0, 1.5, 0]", *[_COORDINATE] * 3), 2)
_OUTLINE = _list_of("points", numbers("points of two numbers each, such as [0, 1.5]", *[_COORDINATE] * 2), 3)
_PROFILE = _list_of("points", numbers("pairs of a radius from 0 and a height", _SIZE_OR_ZERO, _COORDINATE), 2)

SHAPES: dict[str, tuple[type, dict[str, Kind]]] = {
    "sphere": (edits.Sphere, {"radius": _SIZE}),
    "ellipsoid": (edits.Ellipsoid, {"radii": _SIZES}),
    "box": (edits.Box, {"size": _SIZES, "rounding": _SIZE_OR_ZERO}),
    "cylinder": (edits.Cylinder, {"radius": _SIZE, "height": _SIZE, "rounding": _SIZE_OR_ZERO}),
    "cone": (edits.Cone, {"radius": _SIZE, "height": _SIZE, "top_radius": _SIZE_OR_ZERO}),
    "torus": (edits.Torus, {"radius": _SIZE, "tube_radius": _SIZE}),
    "stroke": (edits.Stroke, {"points": _PATH, "radius": _list_of("numbers", _SIZE_OR_ZERO, 1), "smooth": SWITCH}),
    "lathe": (edits.Lathe, {"points": _PROFILE, "smooth": SWITCH}),
    "extrusion": (
        edits.Extrusion,
        {"points": _OUTLINE, "thickness": _SIZE, "rounding": _SIZE_OR_ZERO, "smooth": SWITCH},
    ),
    "group": (edits.Group, {}),
}
EDIT = {
    "name": Kind(_parse_name, {}),
    "op": choice(*edits.OPERATIONS),
    "blend": _SIZE_OR_ZERO,
    "depth": _SIZE,
    "color": COLOR,
    "hollow": _SIZE,
    "scale": factors(3, "[1, 2, 1]"),
    "rotation": values.ANGLES,
    "position": _POINT,
    "mirror": Kind(_parse_axes, {}),
}
NOISE = {
    "kind": choice(*edits.NOISE_KINDS),
    "size": _SIZE,
    "depth": _COORDINATE,
    "octaves": whole_number(1, 8),
    "seed": SEED,
    "color": COLOR,
    "cover": number(0.001, 1),
}
REPEAT = {
    "count": whole_number(1, 100_000),
    "step": _POINT,
    "around": _AXIS,
    "angle": number(-360, 360),
    "scale": number(1e-3, 1e3),
    "center": _POINT,
}
FIELD = {"resolution": whole_number(8, MOST_RESOLUTION), "color": COLOR, "roughness": SHARE, "metallic": SHARE}
