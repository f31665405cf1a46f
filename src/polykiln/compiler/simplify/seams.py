"""Collapses that keep a UV layout: a vertex slides only along its seam, and no triangle flips in the atlas."""

import math
from typing import NamedTuple

from polykiln.compiler.simplify.collapse_mesh import CollapseMesh, after, before
from polykiln.compiler.simplify.quadrics import Quadric, multiply
from polykiln.compiler.simplify.rings import Edge, on_edge
from polykiln.core.arrays import I32_2D
from polykiln.core.kernels import inline
from polykiln.geometry.vectors import Vector, add, add_scaled, area_normal, blend, dot, load, normalize, scale, subtract

# Two more columns of a ring: the wedge at the face's corner, and the one across the edge that it merges with.
WEDGE, PARTNER = 3, 4
NO_PARTNER = -1
# A triangle that keeps less than this of its texels per unit of area would show them smeared.
MIN_DENSITY_KEPT = 0.25
# A step of linear colour shows more in the dark, down to about here.
_DARKEST = 0.02


class SeamRules(NamedTuple):
    """Costs are against 1 for a surface that moves as far."""

    squared_longest_drag: float = 0.0  # an edge with both ends pinned by seams may collapse only if it is this short
    drag_cost: float = 0.0
    # A texel that moves counts for less than a surface that does: it is one point, not a mean, and no outline changes.
    slide_cost: float = 0.05
    may_smear: bool = False  # a triangle may flip or starve in the atlas, at the price of a change of topology
    first_color: int = 1 << 30  # among the wedges' values
    color_cost: float = 0.0

    def roughly(self) -> "SeamRules":
        """For a mesh that is still far finer than its goal: a cost that no score foresees makes many tries vain."""
        return self._replace(slide_cost=0.0, color_cost=0.0)


@inline
def pair_wedges(work: CollapseMesh, ring: I32_2D, edge: Edge) -> tuple[float, float]:
    """Fill the ring's wedge columns. Returns the range, 0 at the kept end, where the new vertex may lie.

    A wedge that the edge does not touch pins its end. With both pinned, the range is empty.
    """
    least, most = 0.0, 1.0
    for row in range(edge.stop):
        ring[row, WEDGE] = work.wedges[ring[row, 0] >> 2, ring[row, 0] & 3]
    if _are_two_wedges(ring, edge):
        for row in range(edge.stop):
            ring[row, PARTNER] = ring[edge.split if row < edge.split else 0, WEDGE]
        return least, most
    for row in range(edge.stop):
        partner, pinned = NO_PARTNER, False
        for other in range(edge.stop):
            if ring[other, WEDGE] == ring[row, WEDGE] and on_edge(ring, edge, other):
                face, k = ring[other, 0] >> 2, ring[other, 0] & 3
                is_ahead = ring[other, 1] == edge.kept or ring[other, 1] == edge.removed
                across = work.wedges[face, after(k) if is_ahead else before(k)]
                pinned |= partner != NO_PARTNER and partner != across  # a cut ends here
                partner = across
        ring[row, PARTNER] = NO_PARTNER if pinned else partner
        if ring[row, PARTNER] == NO_PARTNER:
            least, most = (least, 0.0) if row < edge.split else (1.0, most)
    return least, most


@inline
def _are_two_wedges(ring: I32_2D, edge: Edge) -> bool:
    agree = True
    for row in range(edge.stop):
        agree &= ring[row, WEDGE] == ring[0 if row < edge.split else edge.split, WEDGE]
    return agree


@inline
def place_on_edge(work: CollapseMesh, ring: I32_2D, edge: Edge, quadric: Quadric, half: Vector, along: float) -> Vector:
    """The best offset from the edge's middle straight above the point `along` it, so that no texture slides."""
    normal = (0.0, 0.0, 0.0)
    for row in range(edge.stop):
        end = load(work.vertices, edge.kept if row < edge.split else edge.removed)
        normal = add(normal, area_normal(end, load(work.vertices, ring[row, 1]), load(work.vertices, ring[row, 2])))
    normal, offset = normalize(normal), scale(half, 2.0 * along - 1.0)
    slope = dot(normal, add(quadric[2], multiply(quadric[0], quadric[1], offset)))
    weight = quadric[0][0] + quadric[0][1] + quadric[0][2]
    stiffness = dot(normal, multiply(quadric[0], quadric[1], normal)) + 0.01 * weight + 1e-300
    return add_scaled(offset, normal, -slope / stiffness)


@inline
def merged_value(work: CollapseMesh, ring: I32_2D, edge: Edge, row: int, along: float, column: int) -> float:
    own, partner = ring[row, WEDGE], ring[row, PARTNER]
    share = 0.0 if partner == NO_PARTNER else along if row < edge.split else 1.0 - along
    value = work.wedge_values[own, column]
    return float(value + share * (work.wedge_values[partner, column] - value))


@inline
def texture_slide(work: CollapseMesh, ring: I32_2D, edge: Edge, along: float, position: Vector, first: int) -> float:
    """How far the texels at the edge's ends would move, squared; infinite if a triangle would flip or smear.

    The UV set starts at the `first` of the wedges' values.
    """
    uvs, slide = work.wedge_values[:, first:], 0.0
    for row in range(edge.stop):
        if on_edge(ring, edge, row):
            continue
        face, k = ring[row, 0] >> 2, ring[row, 0] & 3
        own, ahead, behind = ring[row, WEDGE], work.wedges[face, after(k)], work.wedges[face, before(k)]
        u, v = merged_value(work, ring, edge, row, along, first), merged_value(work, ring, edge, row, along, first + 1)
        own_u, own_v = uvs[own, 0] - u, uvs[own, 1] - v
        b_u, b_v, c_u, c_v = uvs[ahead, 0] - u, uvs[ahead, 1] - v, uvs[behind, 0] - u, uvs[behind, 1] - v
        was, now = (b_u - own_u) * (c_v - own_v) - (b_v - own_v) * (c_u - own_u), b_u * c_v - b_v * c_u
        end = load(work.vertices, edge.kept if row < edge.split else edge.removed)
        b, c = load(work.vertices, ring[row, 1]), load(work.vertices, ring[row, 2])
        area_was, area_now = area_normal(end, b, c), area_normal(position, b, c)
        starved = now * now * dot(area_was, area_was) < MIN_DENSITY_KEPT**2 * was * was * dot(area_now, area_now)
        if was * now < 0.0 or starved:
            return math.inf
        share_b, share_c = (own_u * c_v - own_v * c_u) / now, (b_u * own_v - b_v * own_u) / now
        if share_b > -0.01 and share_c > -0.01 and share_b + share_c < 1.01:  # NaN, and so false, without UVs
            gap = subtract(end, blend(position, b, c, share_b, share_c))
            slide = max(slide, dot(gap, gap))
    return slide


@inline
def color_shift(work: CollapseMesh, ring: I32_2D, edge: Edge, along: float, position: Vector, first: int) -> float:
    """How much the colour at the edge's ends would change, squared, about as the eye sees it."""
    values, shift = work.wedge_values, 0.0
    for row in range(edge.stop):
        if on_edge(ring, edge, row):
            continue
        end = subtract(load(work.vertices, edge.kept if row < edge.split else edge.removed), position)
        b = subtract(load(work.vertices, ring[row, 1]), position)
        c = subtract(load(work.vertices, ring[row, 2]), position)
        bb, bc, cc, eb, ec = dot(b, b), dot(b, c), dot(c, c), dot(end, b), dot(end, c)
        share_b, share_c = (eb * cc - ec * bc) / (bb * cc - bc * bc), (ec * bb - eb * bc) / (bb * cc - bc * bc)
        if share_b > -0.01 and share_c > -0.01 and share_b + share_c < 1.01:
            face, k = ring[row, 0] >> 2, ring[row, 0] & 3
            ahead, behind, squared = work.wedges[face, after(k)], work.wedges[face, before(k)], 0.0
            for column in range(first, values.shape[1]):
                was, now = values[ring[row, WEDGE], column], merged_value(work, ring, edge, row, along, column)
                now += share_b * (values[ahead, column] - now) + share_c * (values[behind, column] - now)
                squared += (now - was) ** 2 / (abs(now + was) + _DARKEST)
            shift = max(shift, squared)
    return shift


@inline
def merge_wedges(work: CollapseMesh, ring: I32_2D, edge: Edge, along: float) -> None:
    """The pinned end's wedges survive; with neither pinned, the kept end's."""
    keeps_first = along < 1.0
    for row in range(edge.stop):
        partner = ring[row, PARTNER]
        if partner == NO_PARTNER:
            continue
        if (row < edge.split) != keeps_first:
            work.wedges[ring[row, 0] >> 2, ring[row, 0] & 3] = partner
            continue
        is_first = True
        for earlier in range(row):
            is_first &= ring[earlier, WEDGE] != ring[row, WEDGE]
        if is_first:
            for column in range(work.wedge_values.shape[1]):
                work.wedge_values[ring[row, WEDGE], column] = merged_value(work, ring, edge, row, along, column)
