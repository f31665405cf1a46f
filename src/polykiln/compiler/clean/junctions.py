"""Finds T-junctions: vertices of one border that lie along an edge of another."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.compiler.clean.splits import Splits, split_edges
from polykiln.compiler.clean.stitches import PRESSED_COSINE
from polykiln.core.arrays import F32_1D, I32_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.bvh import MAX_DEPTH, Bvh, bounds_of, build_bvh
from polykiln.geometry.grouping import rows_where, take_rows
from polykiln.geometry.topology import BORDER, turned
from polykiln.geometry.vectors import Vector, cross, dot, length, load, normalize, subtract

# As a share of the diagonal. A vertex and both ends of the edge may each have been rounded to five decimals.
_WIDEST_GAP = 2e-5
# However short an edge is, it runs along another only if the sine of their angle is less than this.
_MOST_SINE = 0.02
# Junctions that are both this rare and this short are a scan's pinholes, and not worth a second weld.
_FACES_PER_PINHOLE, _LONGEST_PINHOLE = 2000, 0.005
# A vertex splits one edge, or a few where solids touch. Both limits keep the time linear in a thicket of edges.
_MOST_EDGES_PER_VERTEX, _MOST_NODES_PER_VERTEX = 3, 600


class _Found(NamedTuple):
    edges: I32_1D
    vertices: I32_1D
    shares: F32_1D


def split_at_junctions(mesh: Mesh, twins: I32_1D) -> Mesh | None:
    """Give both sides of each seam the same vertices, ready to be welded. None if they have them."""
    edges = rows_where(lambda some: some == BORDER, twins)
    if len(edges) == 0:
        return None
    vertices = mesh.faces.reshape(-1)
    tails, heads, apexes = (take_rows(vertices, turned(edges, step)) for step in range(3))
    lines = build_bvh(mesh.positions, np.stack([tails, heads, heads], axis=1))
    diagonal, parts = math.dist(*bounds_of(mesh.positions)), take_rows(mesh.part_ids, edges // 3)
    gap = _WIDEST_GAP * diagonal

    def search(span: tuple[int, int]) -> list[Array]:
        room = 2 * _MOST_EDGES_PER_VERTEX * (span[1] - span[0])
        found = _Found(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32))
        count = _search(*span, lines, apexes, parts, gap, np.empty(MAX_DEPTH + 1, np.int32), found)
        return [column[:count].copy() for column in found]

    found = _Found(*map(np.concatenate, zip(*parallel_map(search, ranges(len(edges), 16_384)), strict=True)))
    order = np.lexsort((found.vertices, found.shares, found.edges))
    split, inserted, shares = (column[order] for column in found)
    lengths = np.linalg.norm(mesh.positions[heads[split]] - mesh.positions[tails[split]], axis=1)
    is_first = np.diff(split, prepend=-1) > 0
    if is_first.sum() * _FACES_PER_PINHOLE < len(mesh.faces) and (lengths < _LONGEST_PINHOLE * diagonal).all():
        return None
    is_distinct = is_first | (np.diff(shares, prepend=0) * lengths > gap)
    return split_edges(mesh, Splits(edges[split[is_distinct]], inserted[is_distinct], shares[is_distinct]))


@inline
def _is_near_box(boxes: Array, node: int, point: Vector, gap: float) -> bool:
    is_near = True
    for axis in range(3):
        is_near &= (boxes[node, axis] - gap <= point[axis]) & (point[axis] <= boxes[node, axis + 4] + gap)
    return is_near


@inline
def _share_along(lines: Bvh, apexes: Array, edge: int, end: int, other: int, gap: float) -> float:
    """How far along `other` one end of `edge` lies, or 0 if that is no junction."""
    positions, ends = lines.positions, lines.faces
    point, origin = load(positions, ends[edge, end]), load(positions, ends[other, 0])
    whole, offset = subtract(load(positions, ends[other, 1]), origin), subtract(point, origin)
    along, span = normalize(whole), length(whole)
    reached = dot(offset, along)
    if not gap < reached < span - gap or length(cross(offset, along)) > gap or apexes[other] == ends[edge, end]:
        return 0.0
    own = subtract(load(positions, ends[edge, 1 - end]), point)
    if length(cross(own, along)) > min(_MOST_SINE * length(own), 2.0 * gap * max(length(own) / span, 1.0)):
        return 0.0
    own_side = normalize(cross(along, subtract(load(positions, apexes[edge]), origin)))
    other_side = normalize(cross(along, subtract(load(positions, apexes[other]), origin)))
    return 0.0 if dot(own_side, other_side) > PRESSED_COSINE else reached / span


@kernel
def _search(
    start: int, stop: int, lines: Bvh, apexes: I32_1D, parts: I32_1D, gap: float, waiting: I32_1D, found: _Found
) -> int:
    count = 0
    for slot in range(2 * start, 2 * stop):
        edge, end = lines.order[slot >> 1] + 0, slot & 1
        point, full = load(lines.positions, lines.faces[edge, end]), count + _MOST_EDGES_PER_VERTEX
        waiting[0], pending = 0, 1
        for _ in range(_MOST_NODES_PER_VERTEX):
            if pending == 0:
                break
            pending -= 1
            node = waiting[pending] + 0
            if not _is_near_box(lines.boxes, node, point, gap):
                continue
            first, members = lines.links[node, 3], lines.links[node, 7]
            if members == 0:
                waiting[pending], waiting[pending + 1] = first, first + 1
                pending += 2
            for other in lines.order[first : first + members]:
                share = _share_along(lines, apexes, edge, end, other + 0, gap)
                if share > 0.0 and parts[other] == parts[edge] and count < full:
                    found.edges[count], found.vertices[count], found.shares[count] = (
                        other,
                        lines.faces[edge, end],
                        share,
                    )
                    count += 1
    return count
