"""Nearly the least sphere round points or spheres, sure to hold them in float32."""

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D
from polykiln.core.kernels import inline, kernel
from polykiln.geometry.vectors import Vector, add_scaled, dot, length, load, subtract

# Each step moves the centre a smaller share of the way to the farthest point (Badoiu and Clarkson 2003).
_POINT_STEPS, _SPHERE_STEPS = 12, 60
# A few float32 steps of the radius and of the centre, for whoever tests the nesting in float32.
_RADIUS_MARGIN, _CENTRE_MARGIN = 1e-5, 5e-7


def around_points(rows: F32_2D) -> F32_1D:
    """Only the first three columns count."""
    sphere = np.empty(4, np.float32)
    _enclose(rows, False, _POINT_STEPS, sphere)
    return sphere


def around_spheres(spheres: F32_2D) -> F32_1D:
    sphere = np.empty(4, np.float32)
    _enclose(spheres, True, _SPHERE_STEPS, sphere)
    return sphere


@inline
def _farthest(rows: F32_2D, has_radii: bool, centre: Vector) -> tuple[int, float]:
    farthest, reach = 0, -1.0
    for row in range(len(rows)):
        offset = subtract(load(rows, row), centre)
        own = length(offset) + rows[row, 3] if has_radii else dot(offset, offset)
        if own > reach:
            farthest, reach = row, own
    return farthest, reach if has_radii else np.sqrt(reach)


@kernel
def _enclose(rows: F32_2D, has_radii: bool, steps: int, sphere: F32_1D) -> None:
    centre = (0.0, 0.0, 0.0)
    for row in range(len(rows)):
        centre = add_scaled(centre, load(rows, row), 1 / len(rows))
    least = np.inf
    for step in range(steps):
        centre = np.float64(np.float32(centre[0])), np.float64(np.float32(centre[1])), np.float64(np.float32(centre[2]))
        row, reach = _farthest(rows, has_radii, centre)
        if reach < least:
            least = reach
            sphere[0], sphere[1], sphere[2] = centre
            sphere[3] = reach * (1 + _RADIUS_MARGIN) + length(centre) * _CENTRE_MARGIN
        offset = subtract(load(rows, row), centre)
        centre = add_scaled(centre, offset, min(reach / (step + 8) / (length(offset) + 1e-300), 1.0))
