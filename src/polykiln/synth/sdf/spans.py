"""The least and the most that one step of a field can give within a ball."""

from polykiln.core.arrays import Array
from polykiln.core.kernels import inline
from polykiln.geometry.vectors import Vector, length
from polykiln.synth.noise.fractal import fractal_range
from polykiln.synth.sdf import formulas
from polykiln.synth.sdf.program import (
    BLEND,
    BOX,
    CYLINDER,
    DEPTH,
    ELLIPSOID,
    EMBOSS,
    GAIN,
    HOLLOW,
    NEGATE,
    OUTER_SIGN,
    PAINT,
    SIZES,
    SPHERE,
    TORUS,
    matrix_of,
    sizes_of,
    to_local,
)

Span = tuple[float, float]


@inline
def signed(span: Span, sign: float) -> Span:
    return span if sign > 0.0 else (-span[1], -span[0])


@inline
def shape_span(kind: int, row: Array, point: Vector, radius: float) -> Span:
    sizes = sizes_of(row)
    if kind == ELLIPSOID:
        return _ellipsoid_span(point, sizes, radius)
    if kind == SPHERE:
        value = formulas.sphere(point, sizes)
    elif kind == BOX:
        value = formulas.box(point, sizes)
    elif kind == CYLINDER:
        value = formulas.cylinder(point, sizes)
    else:
        value = formulas.torus(point, sizes) if kind == TORUS else formulas.taper(point, sizes)
    return row[GAIN] * value - radius, row[GAIN] * value + radius


@inline
def _ellipsoid_span(point: Vector, sizes: formulas.Sizes, radius: float) -> Span:
    """It can be steeper than a distance, so its two terms are bounded apart."""
    levels, (least, most) = ellipsoid_ranges(point, sizes, radius)
    low, high = levels[0] - 1.0, levels[1] - 1.0
    return low * (least if low > 0.0 else most), high * (most if high > 0.0 else least)


@inline
def ellipsoid_ranges(point: Vector, sizes: formulas.Sizes, radius: float) -> tuple[Span, Span]:
    """Of the level, which is 1 on its surface, and the factor from levels to distances. Its first axis is shortest."""
    reach = radius * sizes[0], radius * sizes[1], radius * sizes[2]
    near = max(abs(point[0]) - reach[0], 0.0), max(abs(point[1]) - reach[1], 0.0), max(abs(point[2]) - reach[2], 0.0)
    far = abs(point[0]) + reach[0], abs(point[1]) + reach[1], abs(point[2]) + reach[2]
    levels = max(length(near), length(point) - reach[0]), min(length(far), length(point) + reach[0])
    # The factor falls along the shortest axis, rises along the longest, and does either along the third.
    least = min(_factor(far[0], near[1], near[2], sizes), _factor(far[0], far[1], near[2], sizes))
    most = max(_factor(near[0], near[1], far[2], sizes), _factor(near[0], far[1], far[2], sizes))
    return levels, (least, most)


@inline
def _factor(x: float, y: float, z: float, sizes: formulas.Sizes) -> float:
    return length((x, y, z)) / length((x * sizes[0], y * sizes[1], z * sizes[2]))


@inline
def changed_span(kind: int, row: Array, span: Span, center: Vector, radius: float) -> Span:
    low, high, depth = span[0], span[1], row[DEPTH]
    if kind == NEGATE:
        return -high, -low
    if kind == HOLLOW:
        return max(max(low, -high - depth), -0.5 * depth), max(high, -low - depth)
    if depth == 0.0:
        return span
    point = to_local(matrix_of(row), center[0], center[1], center[2])
    least, most = fractal_range(formulas.fractal_of(row), point, radius / row[GAIN])
    if row[SIZES] == formulas.VEINS_KIND:
        least, most = formulas.veined(max(most, -least)), formulas.veined(max(max(least, -most), 0.0))
    return low + min(depth * least, depth * most), high + max(depth * least, depth * most)


@inline
def joined_span(kind: int, row: Array, left: Span, right: Span) -> Span:
    blend, depth = row[BLEND], row[DEPTH]
    if kind == PAINT:
        return left
    if kind == EMBOSS:
        right = formulas.raised(left[0], right[0], blend, depth), formulas.raised(left[1], right[1], blend, depth)
    span = formulas.smooth_min(left[0], right[0], blend), formulas.smooth_min(left[1], right[1], blend)
    return signed(span, row[OUTER_SIGN])
