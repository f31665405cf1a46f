"""Decides which borders that coincide are two sides of one seam."""

import math

import numpy as np

from polykiln.compiler.clean.faces import faces_touching
from polykiln.core.arrays import BOOL_1D, F32_2D, I32_1D, I32_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges, run_ranges
from polykiln.geometry.compact import renumber_used
from polykiln.geometry.grouping import first_equal_rows, group_by_key, rows_where, take_rows
from polykiln.geometry.topology import BORDER, next_corner, previous_corner, twin_edges
from polykiln.geometry.vectors import cross, dot, load, normalize, subtract

# Two borders whose faces lie within 6 degrees of each other are lips or the two sides of a sheet, not a seam.
PRESSED_COSINE = 0.995
# Angles are compared as `1 - cos` up to a half turn and `3 + cos` beyond, which needs no arc tangent.
_FULL_TURN = 4.0
# Four cubes round an edge. More faces than this are all joined, which keeps the time linear.
_MOST_FACES_ON_A_LINE = 8


def stitches(mesh: Mesh, places: I32_1D, shared: BOOL_1D) -> I32_2D:
    """Pairs of vertices to join: the ends of edges without length, and of border edges that coincide.

    `places` is the first vertex at each vertex's position, and `shared` says whether there is another.
    """
    faces = take_rows(mesh.faces, faces_touching(mesh.faces, shared))
    borders, lines, collapsed = _sort_out_edges(faces, places, shared)
    starts, members = group_by_key(first_equal_rows(lines), len(lines))
    edges, pairs = take_rows(borders, members), np.zeros((len(borders), 4), np.int32)
    run_ranges(_stitch, len(edges), mesh.positions, faces.reshape(-1), places, starts, edges, pairs)
    pairs = pairs.reshape(-1, 2)
    return np.concatenate([collapsed, take_rows(pairs, rows_where(np.not_equal, pairs[:, 0], pairs[:, 1]))])


def _sort_out_edges(faces: I32_2D, places: I32_1D, shared: BOOL_1D) -> list[Array]:
    """The half-edges that are borders, the two places that each joins, and the ends of edges without length."""
    local_faces, _ = renumber_used(faces, len(places))
    twins = twin_edges(local_faces, int(local_faces.max()) + 1).reshape(-1, 3)

    def sort_out(span: tuple[int, int]) -> tuple[Array, Array, Array]:
        some = faces[slice(*span)]
        tails, heads = some.reshape(-1), np.roll(some, -1, axis=1).reshape(-1)
        starts, ends = places.take(tails), places.take(heads)
        is_border = (twins[slice(*span)].reshape(-1) == BORDER) & (shared.take(tails) | shared.take(heads))
        borders, collapsed = np.flatnonzero(is_border & (starts != ends)), np.flatnonzero(starts == ends)
        lines = np.stack([np.minimum(starts, ends).take(borders), np.maximum(starts, ends).take(borders)], axis=1)
        return borders.astype(np.int32) + 3 * span[0], lines, np.stack([tails[collapsed], heads[collapsed]], axis=1)

    found = parallel_map(sort_out, ranges(len(faces), 32_768))
    return [np.concatenate(each) for each in zip(*found, strict=True)]


@inline
def _inner_angle(positions: Array, vertices: Array, edge: int, other: int) -> float:
    """From the back of one edge's face to the other's face. Faces that are pressed together are a full turn apart."""
    origin = load(positions, vertices[edge])
    along = subtract(load(positions, vertices[next_corner(edge)]), origin)
    normal = normalize(cross(along, subtract(load(positions, vertices[previous_corner(edge)]), origin)))
    to_other = subtract(load(positions, vertices[previous_corner(other)]), origin)
    cosine = dot(normal, normalize(cross(along, to_other)))
    return _FULL_TURN if cosine > PRESSED_COSINE else 1.0 - cosine if dot(normal, to_other) < 0.0 else 3.0 + cosine


@kernel
def _stitch(
    start: int,
    stop: int,
    positions: F32_2D,
    vertices: I32_1D,
    places: I32_1D,
    starts: I32_1D,
    edges: I32_1D,
    pairs: I32_2D,
) -> None:
    """`edges[starts[line] : starts[line + 1]]` coincide. Each gets a partner, and `pairs` the vertices to join."""
    for line in range(start, stop):
        first, last = starts[line] + 0, starts[line + 1]
        forward = 0
        for slot in range(first, last):
            forward += places[vertices[edges[slot]]] == places[vertices[edges[first]]]
        # Where a seam runs along two surfaces that touch, each face takes the next one through its own solid.
        are_solids = 2 * forward == last - first and 4 <= last - first <= _MOST_FACES_ON_A_LINE
        for slot in range(first, last):
            edge, partner, least = edges[slot] + 0, edges[first] + 0, math.inf
            for candidate in range(first, last if are_solids or last - first == 2 else first):
                other = edges[candidate] + 0
                if other != edge and not (are_solids and places[vertices[other]] == places[vertices[edge]]):
                    angle = _inner_angle(positions, vertices, edge, other)
                    if angle < least:
                        partner, least = other, angle
            if least != _FULL_TURN:
                tail, head = vertices[partner], vertices[next_corner(partner)]
                if places[tail] != places[vertices[edge]]:
                    tail, head = head, tail
                pairs[slot, 0], pairs[slot, 1] = vertices[edge], tail
                pairs[slot, 2], pairs[slot, 3] = vertices[next_corner(edge)], head
