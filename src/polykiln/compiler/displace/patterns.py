"""Moves the inner points of a patch's even lattice to where its triangles stray least: onto ridges and creases."""

import math

import numpy as np

from polykiln.core.arrays import F32_3D, F64_2D, F64_3D, I32_2D, U16_3D
from polykiln.core.kernels import inline, kernel
from polykiln.core.patches import PATTERN_SEGMENTS, WHOLE, lattice, lattice_index

TABLE_SEGMENTS = 32
_CELL = TABLE_SEGMENTS // PATTERN_SEGMENTS
# None, and then counter-clockwise, as changes of the second and the third weight.
_MOVES = np.array([(0, 0), (1, 0), (0, 1), (-1, 1), (-1, 0), (0, -1), (1, -1)])
# In cells of the table.
_STEPS = np.array([1.4, 1.0, 0.7, 0.4])
# Finer tessellations go through the pattern too, so no triangle may shrink below this share of its even size.
_LEAST_AREA = 0.3
# A triangle's corners, and where it is compared with the surface, as the weights of its two outer corners.
_PROBES = np.array([(0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (0.5, 0.0), (1 / 3, 1 / 3), (0.5, 0.5)])


def fit_patterns(tables: F32_3D) -> U16_3D:
    """`tables` holds each patch's surface at the lattice of TABLE_SEGMENTS."""
    even = lattice(PATTERN_SEGMENTS)
    inner = even[(even > 0).all(axis=1), None, 1:] + _MOVES
    rings = lattice_index(inner[..., 0], inner[..., 1], PATTERN_SEGMENTS).astype(np.int32)
    places = np.tile(even[:, 1:] * float(_CELL), (len(tables), 1, 1))
    _fit(tables, rings, places, np.empty((len(_PROBES), 3)))
    weights = np.rint(places * (WHOLE / TABLE_SEGMENTS))
    return np.dstack([WHOLE - weights.sum(axis=2), weights]).astype(np.uint16)


@kernel
def _fit(tables: F32_3D, rings: I32_2D, places: F64_3D, probed: F64_2D) -> None:
    """A ring lists an inner point, and then its neighbours. Each loop has one body, which keeps compiling short."""
    for turn in range(len(tables) * len(_STEPS) * len(rings)):
        patch, ring = turn // (len(_STEPS) * len(rings)), turn % len(rings)
        step, point, least = _STEPS[turn // len(rings) % len(_STEPS)], rings[ring, 0], math.inf
        start_x, start_y = places[patch, point, 0], places[patch, point, 1]
        for way in range(len(_MOVES)):
            x, y, cost = start_x + step * _MOVES[way, 0], start_y + step * _MOVES[way, 1], 0.0
            for side in range(6):
                b, c = rings[ring, 1 + side], rings[ring, 1 + (side + 1) % 6]
                bx, by = places[patch, b, 0] - x, places[patch, b, 1] - y
                cx, cy = places[patch, c, 0] - x, places[patch, c, 1] - y
                if bx * cy - by * cx < _LEAST_AREA * _CELL * _CELL or cost >= least:
                    cost = math.inf
                    break
                for probe in range(len(_PROBES)):
                    u, v = _PROBES[probe, 0], _PROBES[probe, 1]
                    _look_up(tables, patch, x + u * bx + v * cx, y + u * by + v * cy, probed, probe)
                cost += _misfit(probed)
            if cost < least:
                places[patch, point, 0], places[patch, point, 1], least = x, y, cost


@inline
def _look_up(tables: F32_3D, patch: int, second: float, third: float, probed: F64_2D, probe: int) -> None:
    # A move that has left the patch is refused by a later side.
    row = min(max(int(third), 0), TABLE_SEGMENTS - 1)
    column = min(max(int(second), 0), TABLE_SEGMENTS - 1 - row)
    first, u, v = row * (2 * TABLE_SEGMENTS + 3 - row) // 2 + column, second - column, third - row
    beside, above = first + 1, first + TABLE_SEGMENTS + 1 - row
    if u + v > 1.0 and column + row < TABLE_SEGMENTS - 1:
        first, u, v = above + 1, 1.0 - v, 1.0 - u
    for axis in range(3):
        sides = u * tables[patch, beside, axis] + v * tables[patch, above, axis]
        probed[probe, axis] = sides + (1.0 - u - v) * tables[patch, first, axis]


@inline
def _misfit(probed: F64_2D) -> float:
    """The area of the triangle on the first three rows, times the others' squared distances from its plane."""
    x, y, z = probed[0, 0], probed[0, 1], probed[0, 2]
    bx, by, bz = probed[1, 0] - x, probed[1, 1] - y, probed[1, 2] - z
    cx, cy, cz = probed[2, 0] - x, probed[2, 1] - y, probed[2, 2] - z
    nx, ny, nz, squares = by * cz - bz * cy, bz * cx - bx * cz, bx * cy - by * cx, 0.0
    for probe in range(3, len(probed)):
        gap = (probed[probe, 0] - x) * nx + (probed[probe, 1] - y) * ny + (probed[probe, 2] - z) * nz
        squares += gap * gap
    return squares / (math.sqrt(nx * nx + ny * ny + nz * nz) + 1e-30)
