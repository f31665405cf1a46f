"""Where vertices end up after endless steps, and the surface's tangents there (Halstead et al. 1993).

As in OpenSubdiv, what is still sharp counts as infinitely sharp, the end of a crease counts as smooth, and a smooth
vertex with two edges stays where it is. Each further step shrinks what those three leave out.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, F64_2D, I32_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import Attribute
from polykiln.core.parallel import run_ranges
from polykiln.geometry.subdivision.sectors import Sectors, sectors_between
from polykiln.geometry.subdivision.sharpness import present_rules
from polykiln.geometry.subdivision.step import Faces, faces_of, sharpen
from polykiln.geometry.subdivision.topology import Topology
from polykiln.geometry.vectors import Vector, cross, dot

SMOOTH, CREASE, CORNER = range(3)
CREASE_END_WEIGHT = 1 / 6
# The squared sine below which two tangents are too near parallel for float32 to give their plane.
_LEAST_SINE_SQUARED = 1e-8


class TangentWeights(NamedTuple):
    """A corner has row `starts[sector] + place`: what it adds to its sector's two tangents.

    A row holds, for each tangent, the weights of three offsets from the vertex: to the next vertex, to the face's
    centre and to the previous vertex. The first tangent follows the sector's first edge, and the second is across it.
    """

    starts: I32_1D
    rows: F64_2D


class Limit:
    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self.sharp = present_rules(topology)

    @cached_property
    def vertex_kinds(self) -> Array:
        kinds, sharp = np.full(self.topology.vertex_count, SMOOTH, np.uint8), self.sharp
        kinds[sharp.vertices] = np.select([sharp.smooth_shares > 0, sharp.crease_shares > 0], [SMOOTH, CREASE], CORNER)
        return kinds

    @cached_property
    def sectors(self) -> Sectors:
        """Each has one normal."""
        topology = self.topology
        is_cut, sharp = np.zeros(topology.edges.shape, np.bool_), np.flatnonzero(topology.edge_sharpness > 0)
        is_cut[sharp] = self.vertex_kinds[topology.edges[sharp]] != SMOOTH
        tables = topology.corners, topology.face_starts, topology.corner_edges, topology.edges
        return sectors_between(*tables, is_cut.reshape(-1))

    @cached_property
    def sector_kinds(self) -> Array:
        kinds: Array = self.vertex_kinds[self.sectors.vertices]
        kinds[(kinds == SMOOTH) & (self.sectors.sizes < 3)] = CORNER
        return kinds

    @cached_property
    def tangent_weights(self) -> TangentWeights:
        shapes = 3 * self.sectors.sizes + self.sector_kinds
        used = np.flatnonzero(np.bincount(shapes))
        starts = np.zeros(used[-1] + 1, np.int32)
        starts[used] = np.cumsum(used // 3) - used // 3
        return TangentWeights(
            starts[shapes], np.concatenate([_sector_weights(*divmod(each, 3)) for each in used.tolist()])
        )

    def positions(self, values: F32_2D) -> F32_2D:
        """Of any values that have a row for each vertex."""
        values = np.ascontiguousarray(values, np.float32)
        limits, valences = np.zeros_like(values), np.zeros(len(values), np.int32)
        flat = values.shape[1], values.reshape(-1), limits.reshape(-1)
        _sum_rings(faces_of(self.topology), *flat, valences)
        run_ranges(_finish_limits, len(values), valences, *flat)
        sharpen(limits, values, self.sharp, CREASE_END_WEIGHT)
        return limits

    def normals(self, positions: F32_2D) -> Attribute:
        """From the cage's positions. Where there is no one tangent plane, as at a corner, the faces' mean is taken."""
        sectors, positions = self.sectors, np.ascontiguousarray(positions, np.float32)
        sums, normals = np.zeros((len(sectors.sizes), 9), np.float32), np.empty((len(sectors.sizes), 3), np.float32)
        # In the mesh's own size, so that products neither overflow nor vanish.
        scale = 1 / max(float(positions.max()) - float(positions.min()), 1e-30)
        _sum_tangents(faces_of(self.topology), sectors, self.tangent_weights, positions, scale, sums)
        run_ranges(_finish_normals, len(sums), sums, normals)
        if len(normals) > len(positions) or np.bincount(sectors.vertices).max() > 1:
            return Attribute(normals, sectors.of_corners)
        by_vertex = np.zeros_like(positions)
        by_vertex[:, 1], by_vertex[sectors.vertices] = 1, normals
        return Attribute(by_vertex)


def edge_angles(sizes: Array, kinds: Array) -> Array:
    """From one edge of a sector to the next, in the plane of its two tangents."""
    angles: Array = np.where(kinds == SMOOTH, 2 * np.pi, np.pi) / sizes
    return angles


def _sector_weights(size: int, kind: int) -> F64_2D:
    """The left eigenvectors of a step's matrix, scaled to give the derivatives where the sector is regular."""
    ahead, across, behind = np.zeros((3, size, 2))
    if kind == CREASE:
        ahead[0, 0], behind[-1, 0] = 0.5, -0.5
    if kind == CREASE and size == 1:
        ahead[0, 1] = behind[0, 1] = 0.5
    elif kind != CORNER:
        angle = float(edge_angles(np.array(size), np.array(kind)))
        of_edge = 1 + np.cos(angle) + np.cos(angle / 2) * np.sqrt(18 + 2 * np.cos(angle))
        scale = 2 / (size * (of_edge + 2 + 2 * np.cos(angle)))
        turns = angle * np.arange(size + 1)
        waves = scale * np.stack([np.cos(turns) * (kind == SMOOTH), np.sin(turns)], axis=1)
        ahead += of_edge * waves[:-1]
        across += waves[:-1] + waves[1:]
        if kind == CREASE:
            eigenvalue, inner = (of_edge + 4) / 16, (of_edge + 2) / np.tan(angle / 2)
            ahead[0, 1] = behind[-1, 1] = scale * (eigenvalue * np.sin(angle) - inner / 8) / (eigenvalue - 0.25)
    # Any polygon acts on a vertex as a quad with the same centre would.
    return np.stack([ahead - across, 4 * across, behind - across], axis=2).reshape(size, 6)


@kernel
def _sum_rings(faces: Faces, width: int, values: F32_1D, sums: F32_1D, valences: I32_1D) -> None:
    for face in range(len(faces.starts) - 1):
        first, end = faces.starts[face], faces.starts[face + 1]
        for column in range(width):
            total = np.float32(0)
            for corner in range(first, end):
                total += values[np.uint64(faces.corners[np.uint64(corner)] * width + column)]
            twice_centre = np.float32(2) * total / np.float32(end - first)
            behind = faces.corners[np.uint64(end - 1)] * width + column
            for corner in range(first, end):
                here = faces.corners[np.uint64(corner)] * width + column
                sums[np.uint64(behind)] += twice_centre + values[np.uint64(here)]
                behind = here
        for corner in range(first, end):
            valences[np.uint32(faces.corners[np.uint64(corner)])] += 1


@kernel
def _finish_limits(start: int, stop: int, valences: I32_1D, width: int, values: F32_1D, limits: F32_1D) -> None:
    for vertex in range(start, stop):
        valence = valences[vertex]
        for at in range(vertex * width, (vertex + 1) * width):
            move = (2.0 * limits[at] / valence - 6.0 * values[at]) / (valence + 5) if valence > 2 else 0.0
            limits[at] = values[at] + move


@kernel
def _sum_tangents(
    faces: Faces, sectors: Sectors, weights: TangentWeights, positions: F32_2D, scale: float, sums: F32_2D
) -> None:
    """A row of `sums` holds two tangents, and the sum of the corners' own normals."""
    for face in range(len(faces.starts) - 1):
        first, end = faces.starts[face], faces.starts[face + 1]
        x = y = z = 0.0
        for corner in range(first, end):
            point = positions[np.uint32(faces.corners[corner])]
            x, y, z = x + point[0], y + point[1], z + point[2]
        centre = x / (end - first), y / (end - first), z / (end - first)
        for corner in range(first, end):
            here = positions[np.uint32(faces.corners[corner])]
            ahead = _offset(positions[np.uint32(faces.corners[corner + 1 if corner + 1 < end else first])], here, scale)
            behind = _offset(
                positions[np.uint32(faces.corners[corner - 1 if corner > first else end - 1])], here, scale
            )
            middle, own_normal = _offset(centre, here, scale), cross(ahead, behind)
            sector = np.uint32(sectors.of_corners[corner])
            row, total = weights.rows[np.uint32(weights.starts[sector] + sectors.places[corner])], sums[sector]
            for axis in range(3):
                total[axis] += row[0] * ahead[axis] + row[1] * middle[axis] + row[2] * behind[axis]
                total[3 + axis] += row[3] * ahead[axis] + row[4] * middle[axis] + row[5] * behind[axis]
                total[6 + axis] += own_normal[axis]


@inline
def _offset(point: Array | Vector, origin: Array, scale: float) -> Vector:
    return (point[0] - origin[0]) * scale, (point[1] - origin[1]) * scale, (point[2] - origin[2]) * scale


@inline
def _squared(a: Vector) -> float:
    return a[0] * a[0] + a[1] * a[1] + a[2] * a[2]


@inline
def _vector(row: Array, start: int) -> Vector:
    return row[start] * 1.0, row[start + 1] * 1.0, row[start + 2] * 1.0


@kernel
def _finish_normals(start: int, stop: int, sums: F32_2D, normals: F32_2D) -> None:
    for sector in range(start, stop):
        along, across, mean = _vector(sums[sector], 0), _vector(sums[sector], 3), _vector(sums[sector], 6)
        normal = cross(along, across)
        is_flipped = dot(normal, mean) < 0
        if is_flipped or not _squared(normal) > _LEAST_SINE_SQUARED * max(_squared(along), _squared(across)) ** 2:
            normal = mean if _squared(mean) > 0 else (0.0, 1.0, 0.0)
        length = np.sqrt(_squared(normal))
        for axis in range(3):
            normals[sector, axis] = normal[axis] / length
