"""Each instruction's value at one point of its own space. Distances are negative inside."""

import math

from polykiln.core.arrays import Array
from polykiln.core.kernels import inline
from polykiln.geometry.vectors import Vector, dot, length
from polykiln.synth.noise.fractal import BORDERS, CELLS, GRADIENT, Fractal
from polykiln.synth.sdf.program import SIZES

Sizes = tuple[float, float, float, float]

# As in `edits.NOISE_KINDS`.
PERLIN_KIND, VEINS_KIND, CELLS_KIND, CRACKS_KIND = range(4)
VEIN_SLOPE = 4.0


@inline
def sphere(point: Vector, sizes: Sizes) -> float:
    return length(point) - sizes[0]


@inline
def ellipsoid(point: Vector, sizes: Sizes) -> float:
    """The unit sphere's distance over its gradient, which is true near the surface. Sizes are 1 over each radius."""
    slope, level = (point[0] * sizes[0], point[1] * sizes[1], point[2] * sizes[2]), dot(point, point)
    return (math.sqrt(level) - 1.0) * math.sqrt((level + 1e-30) / (dot(slope, slope) + 1e-30 * sizes[0] * sizes[0]))


@inline
def box(point: Vector, sizes: Sizes) -> float:
    """The sizes are half of each side less the rounding, and the rounding."""
    x, y, z = abs(point[0]) - sizes[0], abs(point[1]) - sizes[1], abs(point[2]) - sizes[2]
    return length((max(x, 0.0), max(y, 0.0), max(z, 0.0))) + min(max(x, max(y, z)), 0.0) - sizes[3]


@inline
def extruded(sideways: float, along: float, half: float, rounding: float) -> float:
    """From the distance to an outline, and the coordinate across its plane."""
    x, y = sideways + rounding, abs(along) - half + rounding
    return _hypotenuse(max(x, 0.0), max(y, 0.0)) + min(max(x, y), 0.0) - rounding


@inline
def cylinder(point: Vector, sizes: Sizes) -> float:
    return extruded(from_axis(point) - sizes[0], point[1], sizes[1], sizes[2])


@inline
def torus(point: Vector, sizes: Sizes) -> float:
    return _hypotenuse(from_axis(point) - sizes[0], point[1]) - sizes[1]


@inline
def taper(point: Vector, sizes: Sizes) -> float:
    """A ball swept up the y axis: its radius, how far it goes, and the sine and tangent of its narrowing."""
    radius, height, sine, tangent = sizes
    out = from_axis(point)
    nearest = min(max(point[1] - out * tangent, 0.0), height)
    return _hypotenuse(out, point[1] - nearest) - radius + sine * nearest


@inline
def edge_of(row: Array) -> tuple[Sizes, Sizes, float]:
    """Its start and its run; the outward directions at its two ends; and 1 over its squared length."""
    return (row[0], row[1], row[2], row[3]), (row[4], row[5], row[6], row[7]), row[8]


@inline
def signed_square(edge: tuple[Sizes, Sizes, float], x: float, y: float) -> float:
    """The squared distance to an edge of an anticlockwise outline. Its sign holds if no other edge is nearer."""
    (start_x, start_y, run_x, run_y), ends, inverse = edge
    x, y = x - start_x, y - start_y
    share = min(max((x * run_x + y * run_y) * inverse, 0.0), 1.0)
    x, y = x - share * run_x, y - share * run_y
    out_x = ends[0] if share <= 0.0 else ends[2] if share >= 1.0 else run_y
    out_y = ends[1] if share <= 0.0 else ends[3] if share >= 1.0 else -run_x
    return math.copysign(x * x + y * y, x * out_x + y * out_y)


@inline
def closed(square: float, across: float, sizes: Sizes) -> float:
    """From the nearest edge's `signed_square`. The sizes are half the thickness (0 for a lathe) and the rounding."""
    sideways = math.copysign(math.sqrt(abs(square)), square)
    return extruded(sideways, across, sizes[0], sizes[1]) if sizes[0] > 0.0 else sideways


@inline
def from_axis(point: Vector) -> float:
    return _hypotenuse(point[0], point[2])


@inline
def _hypotenuse(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@inline
def smooth_min(left: float, right: float, blend: float) -> float:
    """Rises with both, and is exactly the lesser once they differ by `blend`, which is what lets tapes be pruned."""
    overlap = max(blend - abs(left - right), 0.0)
    return min(left, right) - overlap * overlap * (0.25 / max(blend, 1e-300))


@inline
def raised(left: float, right: float, blend: float, depth: float) -> float:
    """The part of `right` that lies within `depth` of `left`."""
    return -smooth_min(depth - left, -right, blend)


@inline
def hollowed(distance: float, wall: float) -> float:
    return max(distance, -distance - wall)


@inline
def fractal_of(row: Array) -> Fractal:
    kind = int(row[SIZES])
    basis = CELLS if kind == CELLS_KIND else BORDERS if kind == CRACKS_KIND else GRADIENT
    return Fractal(basis, int(row[SIZES + 1]), int(row[SIZES + 2]))


@inline
def veined(noise: float) -> float:
    """1 along the lines where gradient noise is zero."""
    return max(1.0 - VEIN_SLOPE * abs(noise), -1.0)


@inline
def ease(share: float) -> float:
    share = min(max(share, 0.0), 1.0)
    return share * share * (3.0 - 2.0 * share)
