"""Shading normals: each corner's face normal, weighted by its angle (Thürmer and Wüthrich 1998), summed over a fan."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_2D, F64_2D, I32_1D, I32_2D, I64_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.parallel import parallel_map
from polykiln.geometry.creases import CreaseRule, crease_cosine, crease_rule
from polykiln.geometry.sorting import sort_prefix
from polykiln.geometry.topology import VertexCorners, corners_by_vertex, next_corner, previous_corner
from polykiln.geometry.union_find import find_root, join_sets
from polykiln.geometry.vectors import Vector, add_scaled, cross, dot, length, load, normalize, scale, store, subtract

# None is automatic: see `shading_normals`.
DEFAULT_CREASE_ANGLE_DEG: float | None = None

# A face that is thinner than a few float32 steps has no direction of its own.
_THINNEST = 3e-7
# On an edge with many faces, each is compared with this many others only, to keep the time linear.
_MOST_PARTNERS = 8


class _Scratch(NamedTuple):
    """Room for the corners of one vertex."""

    corners: F64_2D  # the face's unit normal, the corner's weight, the face's area
    sums: F64_2D
    fans: I32_1D
    edges: I64_1D


class _Splits(NamedTuple):
    """The fans after a vertex's first."""

    normals: F32_2D
    moves: I32_2D  # a corner, and its row in `normals`


def shading_normals(
    mesh: Mesh, creases: float | CreaseRule | None = DEFAULT_CREASE_ANGLE_DEG, around: VertexCorners | None = None
) -> Attribute:
    """Unit normals that are split where faces meet at more than the crease angle: 0 is faceted, 180 is smooth.

    None is automatic: it also weighs the faces' size, so that CAD is crisp and a scan's noise stays smooth.
    Row `v` of the values belongs to vertex `v`, and `indices` is None when no vertex is split.
    Pass `around` if it is at hand.
    """
    around = around or corners_by_vertex(mesh.faces, len(mesh.positions))
    rule = creases if isinstance(creases, CreaseRule) else crease_rule(mesh, around, creases)
    normals = np.empty_like(mesh.positions)

    def shade(span: tuple[int, int, int]) -> _Splits:
        start, stop, valence = span
        scratch = _Scratch(
            np.empty((valence, 5)), np.empty((valence, 3)), np.empty(valence, np.int32), np.empty(2 * valence, np.int64)
        )
        room = around.starts[stop] - around.starts[start]
        splits = _Splits(np.empty((room, 3), np.float32), np.empty((room, 2), np.int32))
        vertices = mesh.faces.reshape(-1)
        moved = _shade(start, stop, mesh.positions, vertices, around, rule, scratch, normals, splits)
        moves = splits.moves[:moved].copy()
        return _Splits(splits.normals[: moves[:, 1].max(initial=-1) + 1].copy(), moves)

    found = [splits for splits in parallel_map(shade, around.spans()) if len(splits.moves)]
    if not found:
        return Attribute(normals)
    indices, first_row = mesh.faces.copy(), len(normals)
    for splits in found:
        indices.reshape(-1)[splits.moves[:, 0]] = splits.moves[:, 1] + first_row
        first_row += len(splits.normals)
    return Attribute(np.concatenate([normals, *(splits.normals for splits in found)]), indices)


@inline
def angle_of(sine: float, cosine: float) -> float:
    """`atan2` of a positive sine, to 0.02 degrees and three times as fast: a continued fraction of the half angle."""
    half = sine / (math.sqrt(sine * sine + cosine * cosine) + abs(cosine))
    square = half * half
    acute = 2.0 * half * (945.0 + square * (735.0 + 64.0 * square)) / (945.0 + square * (1050.0 + 225.0 * square))
    return acute if cosine >= 0.0 else math.pi - acute


@inline
def _corner_position(positions: Array, vertices: Array, corner: int) -> Vector:
    # Unsigned indices spare the test for counting from the end.
    return load(positions, np.uint32(vertices[np.uint32(corner)]))


@inline
def _unit_or_up(direction: Vector) -> Vector:
    return normalize(direction) if dot(direction, direction) > 1e-24 else (0.0, 1.0, 0.0)


@inline
def _join_fans(scratch: _Scratch, vertices: Array, corners: Array, rule: CreaseRule, least: float) -> None:
    """Join one vertex's corners across its smooth edges, none of which has a cosine under `least`."""
    shapes, edges = scratch.corners, scratch.edges
    for local in range(len(corners)):
        scratch.fans[local] = local
        edges[2 * local] = vertices[next_corner(corners[local])] << 32 | 2 * local
        edges[2 * local + 1] = vertices[previous_corner(corners[local])] << 32 | 2 * local + 1
    sort_prefix(edges, 2 * len(corners))
    for slot in range(2 * len(corners)):
        for other in range(slot + 1, min(slot + 1 + _MOST_PARTNERS, 2 * len(corners))):
            if edges[slot] >> 32 != edges[other] >> 32:
                break
            first, second = (edges[slot] & 0xFFFFFFFF) >> 1, (edges[other] & 0xFFFFFFFF) >> 1
            a, b = load(shapes, first), load(shapes, second)
            # A sliver takes the side of the first face that it meets, so that it cannot bridge a crease.
            if dot(a, a) == 0.0:
                store(shapes, first, b)
            elif dot(b, b) == 0.0:
                store(shapes, second, a)
            elif dot(a, b) < max(least, crease_cosine(rule, max(shapes[first, 4], shapes[second, 4]))):
                continue
            join_sets(scratch.fans, first, second)


@kernel
def _shade(
    start: int,
    stop: int,
    positions: F32_2D,
    vertices: I32_1D,
    around: VertexCorners,
    rule: CreaseRule,
    scratch: _Scratch,
    normals: F32_2D,
    splits: _Splits,
) -> int:
    shapes, sums, fans = scratch.corners, scratch.sums, scratch.fans
    moved, rows = 0, 0
    for vertex in range(start, stop):
        corners = around.corners[around.starts[vertex] : around.starts[vertex + 1]]
        here = load(positions, vertex)
        step = _THINNEST**2 * dot(here, here)
        longest = 0.0
        for local in range(len(corners)):
            ahead = subtract(_corner_position(positions, vertices, next_corner(corners[local])), here)
            behind = subtract(_corner_position(positions, vertices, previous_corner(corners[local])), here)
            normal = cross(ahead, behind)
            sine, weight = length(normal), 0.0
            if sine * sine > step * max(dot(ahead, ahead), dot(behind, behind)):
                normal, weight = scale(normal, 1.0 / sine), angle_of(sine, dot(ahead, behind))
            else:
                normal = (0.0, 0.0, 0.0)
            store(shapes, local, normal)
            shapes[local, 3], shapes[local, 4] = weight, 0.5 * sine
            longest = max(longest, dot(ahead, ahead), dot(behind, behind))
        total, largest = (0.0, 0.0, 0.0), 0.0
        for local in range(len(corners)):
            area = weighed_area = shapes[local, 4]
            if len(rule.wall_areas) > 0:
                area = rule.wall_areas[corners[local] // 3]
                weighed_area = max(area, weighed_area)
            if longest > rule.wall_length**2:
                shapes[local, 3] *= weighed_area / longest
            total, largest = add_scaled(total, load(shapes, local), shapes[local, 3]), max(largest, area)
        total = _unit_or_up(total)
        store(normals, vertex, total)
        least = float(rule.vertex_cosines[vertex]) if len(rule.vertex_cosines) > 0 else -2.0
        cosine = max(least, crease_cosine(rule, largest))
        if cosine < -1.0:
            continue
        # No two faces can differ by the crease angle if all are within half of it from their mean.
        agreement = 1.0
        for local in range(len(corners)):
            agreement = min(agreement, dot(total, load(shapes, local)))
        if agreement >= math.sqrt(0.5 + 0.5 * cosine):
            continue
        if len(rule.wall_areas) > 0:
            shapes[:, 4] = largest  # or a face would reach the wall's normal by way of a sliver between them
        _join_fans(scratch, vertices, corners, rule, least)
        for local in range(len(corners)):
            root = fans[local] = find_root(fans, local)
            store(sums, local, (0.0, 0.0, 0.0))
            store(sums, root, add_scaled(load(sums, root), load(shapes, local), shapes[local, 3]))
        store(normals, vertex, _unit_or_up(load(sums, 0)))
        for local in range(1, len(corners)):
            if fans[local] == local:
                store(splits.normals, rows, _unit_or_up(load(sums, local)))
                scratch.edges[local] = rows
                rows += 1
            if fans[local] > 0:
                splits.moves[moved, 0], splits.moves[moved, 1] = corners[local], scratch.edges[fans[local]]
                moved += 1
    return moved
