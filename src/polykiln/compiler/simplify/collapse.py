"""One pass: collapses the cheap edges in order, each vertex at most once.

A score is only a lower bound. What needs the faces around an edge is checked when its turn comes, and an edge that
then proves dearer keeps its true key for a later pass.
"""

import math
from typing import NamedTuple

from polykiln.compiler.simplify.bending import merge_functions, with_bending
from polykiln.compiler.simplify.collapse_mesh import (
    CHANGED,
    END,
    IRREGULAR,
    LOCKED,
    REMOVED,
    Chunk,
    CollapseMesh,
    after,
)
from polykiln.compiler.simplify.quadrics import AREA, EMPHASIS, Quadric, edge_quadric, moved, store_quadric
from polykiln.compiler.simplify.rings import (
    OUTSIDE_CHUNK,
    Edge,
    changes_topology,
    gather,
    inspect_faces,
    is_beside_lock,
    is_plain,
    on_edge,
    touches,
)
from polykiln.compiler.simplify.scoring import BLOCKED, key_of, new_offset
from polykiln.compiler.simplify.seams import (
    SeamRules,
    color_shift,
    merge_wedges,
    pair_wedges,
    place_on_edge,
    texture_slide,
)
from polykiln.core.arrays import I32_1D, I32_2D
from polykiln.core.kernels import inline, kernel
from polykiln.geometry.vectors import Vector, add, dot, load, store

# A change of topology is charged as if the surface had moved by this share of the longest edge nearby, squared.
TOPOLOGY_COST = 0.02


class Rules(NamedTuple):
    threshold: int  # the dearest key that may collapse
    least_area: float  # an error is charged over at least this area, so that a small patch cannot stray far
    seams: SeamRules
    forced: bool  # folds are allowed: the count could not be reached without


@kernel
def collapse_edges(chunk: Chunk, work: CollapseMesh, rules: Rules, quota: int, corners: I32_1D, ring: I32_2D) -> int:
    """Remove about `quota` faces at most, and count them. Only edges that leave the chunk stay in `corners`."""
    removed = 0
    for index in range(len(corners)):
        corner, corners[index] = corners[index], END
        face, k = corner >> 2, corner & 3
        if removed >= quota or work.faces[face, 0] < 0:
            continue
        a, b = work.faces[face, k], work.faces[face, after(k)]
        split = stop = OUTSIDE_CHUNK
        if min(a, b) >= chunk.first_vertex and max(a, b) < chunk.stop_vertex:
            if (work.flags[a] | work.flags[b]) & CHANGED:
                continue
            split = gather(work, chunk, a, ring, 0)
            stop = gather(work, chunk, b, ring, split) if split >= 0 else split
        if stop == OUTSIDE_CHUNK:
            corners[index] = corner
            continue
        key, faces = (BLOCKED, 0) if stop < 0 else _try(work, ring, Edge(a, b, split, stop), rules, quota - removed)
        work.keys[face, k] = key
        removed += faces
    return removed


@inline
def _try(work: CollapseMesh, ring: I32_2D, edge: Edge, rules: Rules, quota: int) -> tuple[int, int]:
    """Collapse the edge if its true key allows. Returns that key, and the number of faces removed."""
    quadric, middle, half = edge_quadric(work.vertices, edge.kept, edge.removed)
    if work.bending.shape[1] > 0:
        quadric = with_bending(quadric, work.vertices, work.bending, edge.kept, edge.removed, half)
    flags = work.flags[edge.kept] | work.flags[edge.removed]
    offset, along, strain, smears = new_offset(work, edge.kept, edge.removed, quadric, half), 0.0, 0.0, False
    if len(work.wedges) > 0:
        offset, along, strain, smears = _place_on_seams(work, ring, edge, rules.seams, quadric, middle, half, offset)
        if strain == math.inf:
            return BLOCKED, 0
    position, quadric = add(middle, offset), moved(quadric, offset)
    if flags & LOCKED:  # to the bit
        position = load(work.vertices, edge.kept if work.flags[edge.kept] & LOCKED else edge.removed)
    spoils, reach = inspect_faces(work, ring, edge, position)
    if spoils and not rules.forced:
        return BLOCKED, 0
    is_drastic = not (not flags & IRREGULAR and is_plain(ring, edge)) and changes_topology(ring, edge)
    if (spoils or is_drastic) and is_beside_lock(work, ring, edge):
        return BLOCKED, 0
    area = work.vertices[edge.kept, AREA] + work.vertices[edge.removed, AREA]
    penalty = TOPOLOGY_COST * area * max(reach, 4.0 * dot(half, half)) * (is_drastic + spoils + smears)
    key = key_of(work, edge.kept, edge.removed, quadric[3] + penalty + area * strain, half, rules.least_area)
    if key > rules.threshold:
        return key, 0
    for row in range(edge.split * is_drastic):
        quota -= on_edge(ring, edge, row)
    if quota < -1:  # so many faces meet here that the count would fall short, or even to nothing
        return BLOCKED, 0
    if len(work.wedges) > 0:
        merge_wedges(work, ring, edge, along)
    cancelled = _cancel_doubled_faces(work, ring, edge, quota) if is_drastic else 0
    return key, cancelled + _merge(work, ring, edge, position, quadric)


@inline
def _place_on_seams(
    work: CollapseMesh,
    ring: I32_2D,
    edge: Edge,
    rules: SeamRules,
    quadric: Quadric,
    middle: Vector,
    half: Vector,
    offset: Vector,
) -> tuple[Vector, float, float, bool]:
    """The offset, how far along the edge it is, the harm to the look per unit of area, and whether texels smear."""
    least, most = pair_wedges(work, ring, edge)
    is_locked = (work.flags[edge.kept] | work.flags[edge.removed]) & LOCKED != 0
    along, squared_length = 1.0 * (dot(offset, half) > 0.0), 4.0 * dot(half, half)
    drags = not least <= along <= most if is_locked else least > most
    if drags and squared_length > rules.squared_longest_drag:
        return offset, along, math.inf, False
    if not is_locked:
        if not drags:
            along = min(max(0.5 + 0.5 * dot(offset, half) / (dot(half, half) + 1e-300), least), most)
        offset = place_on_edge(work, ring, edge, quadric, half, along)
    slide = 0.0
    for column in range(0, min(rules.first_color, work.wedge_values.shape[1]), 2):
        slide = max(slide, texture_slide(work, ring, edge, along, add(middle, offset), column))
    smears = slide == math.inf and rules.may_smear
    if slide == math.inf and not smears:
        return offset, along, math.inf, False
    strain = rules.drag_cost * squared_length * (drags + smears) + (0.0 if smears else rules.slide_cost * slide)
    if rules.color_cost > 0.0 and rules.first_color < work.wedge_values.shape[1]:
        strain += rules.color_cost * color_shift(work, ring, edge, along, add(middle, offset), rules.first_color)
    return offset, along, strain, smears


@inline
def _cancel_doubled_faces(work: CollapseMesh, ring: I32_2D, edge: Edge, quota: int) -> int:
    """Faces that come to lie back to back enclose nothing, and both go. Of two that agree, one stays."""
    removed = 0
    for row in range(edge.split):
        for other in range(edge.split, edge.stop):
            first, second = ring[row, 0] >> 2, ring[other, 0] >> 2
            if touches(ring, other, ring[row, 1]) and touches(ring, other, ring[row, 2]):
                opposed = ring[row, 1] != ring[other, 1]
                if removed + opposed <= quota and work.faces[first, 0] >= 0 and work.faces[second, 0] >= 0:
                    work.faces[second, 0] = -1
                    work.faces[first, 0] = -1 if opposed else work.faces[first, 0]
                    removed += 1 + opposed
    return removed


@inline
def _merge(work: CollapseMesh, ring: I32_2D, edge: Edge, position: Vector, quadric: Quadric) -> int:
    removed, first = 0, END
    for row in range(edge.stop):
        face, k = ring[row, 0] >> 2, ring[row, 0] & 3
        if work.faces[face, 0] < 0:
            continue
        if on_edge(ring, edge, row):
            work.faces[face, 0] = -1
            removed += 1
        else:
            work.faces[face, k] = edge.kept
            work.next_corner[face, k], first = first, ring[row, 0]
    work.first_corner[edge.kept] = first
    if work.bending.shape[1] > 0:
        merge_functions(work.vertices, work.bending, edge.kept, edge.removed, position)
    store(work.vertices, edge.kept, position)
    store_quadric(work.vertices, edge.kept, quadric)
    kept, lost = work.vertices[edge.kept], work.vertices[edge.removed]
    kept[AREA] += lost[AREA]
    kept[EMPHASIS] += (lost[EMPHASIS] - kept[EMPHASIS]) * lost[AREA] / (kept[AREA] + 1e-30)
    work.flags[edge.kept] |= CHANGED | work.flags[edge.removed]
    work.flags[edge.removed] = REMOVED
    work.successor[edge.removed] = edge.kept
    return removed
