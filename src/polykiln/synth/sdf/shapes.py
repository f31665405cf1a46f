"""The instructions for each primitive shape, in its own space."""

import numpy as np

from polykiln.core.arrays import F64_2D
from polykiln.synth.sdf import edits
from polykiln.synth.sdf.code import Code, chained, instruction, united
from polykiln.synth.sdf.curves import outline_edges, radii_along, spline_through
from polykiln.synth.sdf.edits import Triple
from polykiln.synth.sdf.program import (
    BOX,
    CLOSE,
    COLUMNS,
    CYLINDER,
    EDGE,
    EXTRUSION,
    LATHE,
    SIZES,
    SPHERE,
    TAPER,
    TORUS,
)


def shape_code(shape: edits.Shape, color: Triple) -> tuple[Code, float]:
    """With the radius of a ball about its origin that holds it."""
    match shape:
        case edits.Sphere(radius=radius):
            return instruction(SPHERE, 1, color=color, unit=radius), radius
        case edits.Ellipsoid(radii=radii):
            return instruction(SPHERE, 1, color=color, unit=radii), max(radii)
        case edits.Box(size=size):
            rounding = min(shape.rounding, min(size) / 2)
            return instruction(BOX, *(side / 2 - rounding for side in size), rounding, color=color), max(size)
        case edits.Cylinder(radius=radius, height=height):
            rounding = min(shape.rounding, radius, height / 2)
            return instruction(CYLINDER, radius, height / 2, rounding, color=color), radius + height
        case edits.Torus(radius=radius, tube_radius=tube_radius):
            return instruction(TORUS, radius, tube_radius, color=color), radius + tube_radius
        case edits.Cone(radius=radius, height=height):
            return _lathe(np.array([[radius, -height / 2], [shape.top_radius, height / 2]]), color)
        case edits.Lathe():
            points = np.array(shape.points)
            return _lathe(spline_through(points)[0] if shape.smooth else points, color)
        case edits.Extrusion():
            return _extrusion(shape, color)
    assert isinstance(shape, edits.Stroke)
    return _stroke(shape, color)


def _lathe(profile: F64_2D, color: Triple) -> tuple[Code, float]:
    profile = np.maximum(profile, [0, -np.inf])
    if not np.array_equal(profile[0], profile[-1]):
        profile = np.vstack([profile[0] * [0, 1], profile, profile[-1] * [0, 1]])
    code = _outline(LATHE, outline_edges(profile, is_turned=True), instruction(CLOSE, color=color))
    return code, _farthest(profile)


def _extrusion(shape: edits.Extrusion, color: Triple) -> tuple[Code, float]:
    points, half = np.array(shape.points), shape.thickness / 2
    if shape.smooth:
        points = spline_through(np.vstack([points, points[0]]))[0]
    close = instruction(CLOSE, half, min(shape.rounding, half), color=color)
    return _outline(EXTRUSION, outline_edges(points, is_turned=False), close), _farthest(points) + half


def _outline(kind: int, edges: F64_2D, close: Code) -> Code:
    rows = np.pad(edges, ((0, 0), (0, COLUMNS - edges.shape[1])))
    return chained([instruction(kind), Code(np.full(len(edges), EDGE, np.int32), rows), close])


def _stroke(shape: edits.Stroke, color: Triple) -> tuple[Code, float]:
    given = np.array(shape.points)
    points, places = spline_through(given) if shape.smooth else (given, np.arange(len(given), dtype=np.float64))
    radii = radii_along(given, shape.radius, places, smooth=shape.smooth)
    runs, narrowing = np.diff(points, axis=0), -np.diff(radii)
    lengths = np.linalg.norm(runs, axis=1)
    # Where one end's ball holds the other's, it is all that there is.
    is_ball = np.abs(narrowing) >= lengths * (1 - 1e-9)
    starts = np.arange(len(runs)) + (is_ball & (narrowing < 0))
    runs[is_ball], narrowing[is_ball], lengths[is_ball] = (0, 1, 0), 0, 1
    up, sine = runs / lengths[:, None], narrowing / lengths
    side = np.cross(up, np.eye(3)[np.abs(up).argmin(axis=1)])
    side /= np.linalg.norm(side, axis=1, keepdims=True)
    turns = np.stack([side, up, np.cross(side, up)], axis=1)
    code = instruction(TAPER, color=color)
    rows = np.repeat(code.rows, len(runs), axis=0)
    rows[:, :12] = np.dstack([turns, -np.einsum("nij,nj->ni", turns, points[starts])]).reshape(-1, 12)
    rows[:, SIZES : SIZES + 4] = np.c_[radii[starts], lengths * ~is_ball, sine, sine / np.sqrt(1 - sine**2)]
    return united(code.kinds, rows[:, None], 0.0), _farthest(points) + radii.max()


def _farthest(points: F64_2D) -> float:
    return float(np.linalg.norm(points, axis=1).max())
