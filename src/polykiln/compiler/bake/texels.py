"""Which point of the target each texel stands for."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polykiln.compiler.bake.source import triangle_areas
from polykiln.core.arrays import BOOL_1D, F32_1D, F32_2D, F64_3D, I32_1D, I32_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import Mesh
from polykiln.geometry.vectors import blend, closest_on_triangle

EMPTY = -1
# Bilinear filtering reads texels whose centres are up to the square root of 2 away.
RIM_TEXELS = 1.5
# Of a squared distance. Rounding must not give a stacked shell's rim to a later copy.
_CLEARLY_NEARER = 0.95
# Points keep this many texels from their face's edges, so that a ray at a sharp edge sees the right side of it.
_INSET_TEXELS, _MOST_INSET = 0.02, 0.2

# Columns of `Layout.corners`: the corner; its weight's gradient, and value at the origin; the gradient's length.
_X, _Y, _SLOPE_X, _SLOPE_Y, _INTERCEPT, _STEEPNESS = range(6)


class Window(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    def grown(self, margin: int) -> "Window":
        return Window(self.left - margin, self.top - margin, self.width + 2 * margin, self.height + 2 * margin)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


class Layout(NamedTuple):
    """The target's faces in one image, where texel centres are whole numbers."""

    corners: F64_3D  # (faces, 3, 6)
    bounds: I32_2D  # rows of the first column, first row, last column and last row that each face reaches
    texel_areas: F32_1D  # per face, on the target's surface


@dataclass(frozen=True)
class Samples:
    """Points of the target."""

    faces: I32_1D
    barycentrics: F32_2D
    texels: I32_2D  # column and row in the image
    per_texel: int = 1  # this many follow each other in each texel


@dataclass(frozen=True)
class Coverage:
    """A window's texels that lie in a face or on the rim around one, with a sample for each."""

    window: Window
    slots: I32_2D  # per texel of the window: its sample, or `EMPTY`
    samples: Samples
    inside: BOOL_1D  # per sample: not on the rim


def lay_out(target: Mesh, atlas: int, size: int) -> Layout:
    uvs = target.uv_sets[0]
    points = uvs.values[uvs.rows(target.faces)].astype(np.float64) * size - 0.5
    baked = (target.material_ids == atlas) & np.isfinite(points).all(axis=(1, 2))
    points[~baked] = 0
    following = np.roll(points, -1, axis=1)
    opposite = np.roll(points, -2, axis=1) - following
    twice_area = opposite[:, 1, 0] * opposite[:, 2, 1] - opposite[:, 1, 1] * opposite[:, 2, 0]
    has_area = np.abs(twice_area) > 1e-9
    slopes = opposite[..., ::-1] * [-1, 1] / np.where(has_area, twice_area, np.inf)[:, None, None]
    # A face without area has negative weights everywhere, so that it only ever owns a rim.
    intercepts = np.where(has_area[:, None], -np.vecdot(slopes, following), -1e-9)
    steepness = np.where(has_area[:, None], np.linalg.norm(slopes, axis=2), 1.0)
    low, high = np.ceil(points.min(axis=1) - RIM_TEXELS), np.floor(points.max(axis=1) + RIM_TEXELS)
    bounds = np.where(baked, np.r_[low.T.clip(0, size), high.T.clip(-1, size - 1)], [[size], [size], [-1], [-1]])
    areas, texels = triangle_areas(target.positions[target.faces]), np.abs(twice_area) / 2
    typical = areas[baked].sum() / max(texels.sum(), 1)
    texel_areas = np.where(texels > 0.1, areas / np.maximum(texels, 0.1), typical)
    corners = np.ascontiguousarray(np.dstack([points, slopes, intercepts, steepness]))
    return Layout(corners, np.ascontiguousarray(bounds, np.int32), texel_areas.astype(np.float32))


def cover(layout: Layout, window: Window) -> Coverage:
    """Where faces overlap, the first one counts."""
    left, top, right, bottom = layout.bounds
    reaching = (right >= window.left) & (left < window.left + window.width)
    reaching &= (bottom >= window.top) & (top < window.top + window.height)
    shape = window.height, window.width
    owners, gaps = np.full(shape, EMPTY, np.int32), np.full(shape, RIM_TEXELS**2, np.float32)
    _rasterize(layout, np.flatnonzero(reaching).astype(np.int32), window, owners, gaps)
    count = np.count_nonzero(owners != EMPTY)
    faces, texels, inside = np.empty(count, np.int32), np.empty((count, 2), np.int32), np.empty(count, np.bool_)
    _list_texels(window, owners, gaps, faces, texels, inside)
    barycentrics = np.empty((count, 2), np.float32)
    _place(layout, window, owners, faces, texels, 1, faces, barycentrics)
    return Coverage(window, owners, Samples(faces, barycentrics, texels), inside)


def subdivide(layout: Layout, coverage: Coverage, slots: Array, side: int) -> Samples:
    """`side` squared samples in each of these texels, no two in the same row or column."""
    texels, count = coverage.samples.texels.take(slots, axis=0), len(slots) * side * side
    faces, barycentrics = np.empty(count, np.int32), np.empty((count, 2), np.float32)
    _place(layout, coverage.window, coverage.slots, coverage.samples.faces, texels, side, faces, barycentrics)
    return Samples(faces, barycentrics, texels, side * side)


@inline
def _weight(corners: Array, corner: int, x: float, y: float) -> float:
    return float(corners[corner, _SLOPE_X] * x + corners[corner, _SLOPE_Y] * y + corners[corner, _INTERCEPT])


@inline
def _nearest(corners: Array, x: float, y: float) -> tuple[float, float, float]:
    """The `u` and `v` of the face's nearest point, and the squared distance to it."""
    a, b, c = (
        (corners[0, _X], corners[0, _Y], 0.0),
        (corners[1, _X], corners[1, _Y], 0.0),
        (corners[2, _X], corners[2, _Y], 0.0),
    )
    u, v = closest_on_triangle((x, y, 0.0), a, b, c)
    near_x, near_y, _ = blend(a, b, c, u, v)
    return u, v, (near_x - x) * (near_x - x) + (near_y - y) * (near_y - y)


@kernel
def _rasterize(layout: Layout, faces: I32_1D, window: Window, owners: I32_2D, gaps: F32_2D) -> None:
    """Each texel's nearest face, and its squared distance. Insides go first, so that few distances are needed."""
    bounds = layout.bounds
    for reach in (0.0, RIM_TEXELS):
        for face in faces:
            corners = layout.corners[face]
            for y in range(max(bounds[1, face], window.top), min(bounds[3, face] + 1, window.top + window.height)):
                first = float(max(bounds[0, face], window.left))
                last = float(min(bounds[2, face], window.left + window.width - 1))
                for corner in range(3):
                    slope = corners[corner, _SLOPE_X]
                    spare = _weight(corners, corner, 0.0, float(y)) + reach * corners[corner, _STEEPNESS]
                    if slope > 0.0:
                        first = max(first, -spare / slope)
                    elif slope < 0.0:
                        last = min(last, -spare / slope)
                    elif spare < 0.0:
                        last = -math.inf
                if first > last:
                    continue
                row = np.uint32(y - window.top)
                for x in range(math.ceil(first), math.floor(last) + 1):
                    column = np.uint32(x - window.left)
                    if gaps[row, column] > 0.0:
                        gap = _nearest(corners, float(x), float(y))[2] if reach else 0.0
                        if gap < _CLEARLY_NEARER * gaps[row, column]:
                            owners[row, column], gaps[row, column] = face, gap


@kernel
def _list_texels(window: Window, owners: I32_2D, gaps: F32_2D, faces: I32_1D, texels: I32_2D, inside: BOOL_1D) -> None:
    """Turns owners into slots. Strips three texels high keep each packet of rays compact."""
    slot = 0
    for strip in range(0, window.height, 3):
        for column in range(window.width):
            for row in range(strip, min(strip + 3, window.height)):
                if owners[row, column] != EMPTY:
                    faces[slot], inside[slot] = owners[row, column], gaps[row, column] < 1e-12
                    texels[slot, 0], texels[slot, 1] = window.left + column, window.top + row
                    owners[row, column] = slot
                    slot += 1


# A texel's own face is tried first, then those of its neighbours.
_AROUND = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
# Squared. A neighbour's face that is farther from the sample may be the chart across the gutter.
_NEIGHBOR_GAP = 0.1


@kernel
def _place(
    layout: Layout,
    window: Window,
    slots: I32_2D,
    slot_faces: I32_1D,
    texels: I32_2D,
    side: int,
    faces: I32_1D,
    barycentrics: F32_2D,
) -> None:
    sample, step = 0, 1.0 / side
    for texel in range(len(texels)):
        column, row = texels[texel, 0] - window.left, texels[texel, 1] - window.top
        for down in range(side):
            for across in range(side):
                x = texels[texel, 0] - 0.5 + (across + (down + 0.5) * step) * step
                y = texels[texel, 1] - 0.5 + (down + 1.0 - (across + 0.5) * step) * step
                face, u, v, least_gap = 0, 0.0, 0.0, math.inf
                for neighbor in range(1 if side == 1 else len(_AROUND)):
                    slot = slots[row + _AROUND[neighbor, 1], column + _AROUND[neighbor, 0]]
                    if slot == EMPTY or (neighbor and slot_faces[slot] == face):
                        continue
                    corners = layout.corners[slot_faces[slot]]
                    near_u, near_v, gap = _weight(corners, 1, x, y), _weight(corners, 2, x, y), 0.0
                    if min(near_u, near_v, 1.0 - near_u - near_v) < 0.0:
                        near_u, near_v, gap = _nearest(corners, x, y)
                    if gap < least_gap and (neighbor == 0 or gap < _NEIGHBOR_GAP):
                        face, u, v, least_gap = slot_faces[slot], near_u, near_v, gap
                    if gap == 0.0:
                        break
                corners = layout.corners[face]
                rest = max(1.0 - u - v, min(_INSET_TEXELS * corners[0, _STEEPNESS], _MOST_INSET))
                u = max(u, min(_INSET_TEXELS * corners[1, _STEEPNESS], _MOST_INSET))
                v = max(v, min(_INSET_TEXELS * corners[2, _STEEPNESS], _MOST_INSET))
                whole = 1.0 / (rest + u + v)
                faces[sample], barycentrics[sample, 0], barycentrics[sample, 1] = face, u * whole, v * whole
                sample += 1
