"""The faces around an edge's two ends, and what collapsing that edge would do to them.

A ring is a scratch table with a row per face: its corner at the end, then the vertices after and before it.
The rows of the kept end come first.
"""

from typing import NamedTuple

from polykiln.compiler.simplify.collapse_mesh import END, LOCKED, MAX_VALENCE, Chunk, CollapseMesh, after, before
from polykiln.core.arrays import I32_2D
from polykiln.core.kernels import inline
from polykiln.geometry.vectors import Vector, cross, dot, load, subtract

OUTSIDE_CHUNK, TOO_MANY_FACES = -1, -2
# cos(75 degrees) squared. A 90 degree limit lets a fold build up over several collapses.
MIN_TURN_COSINE_SQUARED = 0.067
# cos(25 degrees) squared, for a face left with three locked corners. It could else lie flat on a piece's end for good.
MIN_LAST_TURN_COSINE_SQUARED = 0.82
# The squared height over length of a sliver, whose normal float32 positions no longer settle.
SLIVER_ASPECT_SQUARED = 1e-6


class Edge(NamedTuple):
    kept: int
    removed: int
    split: int  # the first row of `removed`
    stop: int


@inline
def gather(work: CollapseMesh, chunk: Chunk, vertex: int, ring: I32_2D, start: int) -> int:
    """Fill rows from `start`, and return where they stop. Removed faces are unlinked on the way."""
    stop, previous, corner = start, END, work.first_corner[vertex]
    while corner != END:
        face, k = corner >> 2, corner & 3
        if not chunk.first_face <= face < chunk.stop_face:
            return OUTSIDE_CHUNK
        following = work.next_corner[face, k]
        if work.faces[face, 0] >= 0:
            ahead, behind = work.faces[face, after(k)], work.faces[face, before(k)]
            if min(ahead, behind) < chunk.first_vertex or max(ahead, behind) >= chunk.stop_vertex:
                return OUTSIDE_CHUNK
            if stop - start == MAX_VALENCE:
                return TOO_MANY_FACES
            ring[stop, 0], ring[stop, 1], ring[stop, 2] = corner, ahead, behind
            stop, previous = stop + 1, corner
        elif previous == END:
            work.first_corner[vertex] = following
        else:
            work.next_corner[previous >> 2, previous & 3] = following
        corner = following
    return stop


@inline
def touches(ring: I32_2D, row: int, vertex: int) -> bool:
    return bool((ring[row, 1] == vertex) | (ring[row, 2] == vertex))


@inline
def on_edge(ring: I32_2D, edge: Edge, row: int) -> bool:
    return touches(ring, row, edge.removed if row < edge.split else edge.kept)


@inline
def is_beside_lock(work: CollapseMesh, ring: I32_2D, edge: Edge) -> bool:
    flags = 0
    for row in range(edge.stop):
        flags |= work.flags[ring[row, 1]] | work.flags[ring[row, 2]]
    return flags & LOCKED != 0


@inline
def is_plain(ring: I32_2D, edge: Edge) -> bool:
    """The link condition, for ends that are both regular."""
    common = 0
    for row in range(edge.split):
        for other in range(edge.split, edge.stop):
            common += ring[row, 1] == ring[other, 1]
    return common == 2 and edge.stop > 6


@inline
def changes_topology(ring: I32_2D, edge: Edge) -> bool:
    """Whether a surface would be pinched, a tunnel closed, or a piece lost."""
    shared, ends_on_border = 0, 0
    for row in range(edge.stop):
        shared += on_edge(ring, edge, row)
        for column in range(1, 3):
            neighbour = ring[row, column]
            if neighbour == edge.kept or neighbour == edge.removed:
                continue
            at_kept, at_removed, lost = 0, 0, 0
            for other in range(edge.stop):
                if touches(ring, other, neighbour):
                    at_kept += other < edge.split
                    at_removed += other >= edge.split
                    lost += on_edge(ring, edge, other)
                    if row < edge.split <= other and touches(ring, other, ring[row, 3 - column]):
                        return True  # two faces would coincide
            remaining = at_kept + at_removed - lost
            if remaining == 0 or remaining > max(2, max(at_kept, at_removed)):
                return True
            ends_on_border |= (at_kept == 1) + 2 * (at_removed == 1)
    return shared > 2 and ends_on_border == 3


@inline
def inspect_faces(work: CollapseMesh, ring: I32_2D, edge: Edge, position: Vector) -> tuple[bool, float]:
    """Whether a face would fold or become a sliver, and the squared length of the longest new edge."""
    spoils, reach = False, 0.0
    for row in range(edge.stop):
        if on_edge(ring, edge, row):
            continue
        ahead, behind = load(work.vertices, ring[row, 1]), load(work.vertices, ring[row, 2])
        far, spoke = subtract(behind, ahead), subtract(ahead, position)
        was = cross(subtract(ahead, load(work.vertices, edge.kept if row < edge.split else edge.removed)), far)
        now = cross(spoke, far)
        size_was, size_now, turn = dot(was, was), dot(now, now), dot(was, now)
        longest = max(dot(far, far), dot(spoke, spoke))
        sliver = SLIVER_ASPECT_SQUARED * longest * longest
        folds = turn * abs(turn) < MIN_TURN_COSINE_SQUARED * size_was * size_now
        if work.flags[edge.removed if row < edge.split else edge.kept] & LOCKED:
            is_final = work.flags[ring[row, 1]] & work.flags[ring[row, 2]] & LOCKED != 0
            folds |= is_final & (turn * abs(turn) < MIN_LAST_TURN_COSINE_SQUARED * size_was * size_now)
        # A face that is already a sliver has no normal to keep, unless it is merely long and thin.
        spoils |= (folds & (size_was > 1e-4 * sliver)) | (size_now < min(sliver, 0.25 * size_was))
        reach = max(reach, longest)
    return spoils, reach
