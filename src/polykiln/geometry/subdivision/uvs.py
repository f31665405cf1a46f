"""Values that jump at seams, as a cage of their own. Its borders are the seams, and its corners keep them linear."""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F32_1D, I32_1D, Array
from polykiln.core.mesh import INFINITELY_SHARP, Attribute, Creases, LinearUvs, PolyMesh, Rules
from polykiln.geometry.grouping import first_equal_rows, number_firsts
from polykiln.geometry.subdivision.topology import Topology, topology_of

# The least that float32 still tells from a whole sharpness below 10.
_LEAST_SHARPNESS = 2.0**-20


def uv_cage(mesh: PolyMesh, uv_set: int = 0) -> PolyMesh:
    """With the same faces and holes, and UVs for positions (z = 0)."""
    uvs = mesh.uv_sets[uv_set]
    padded = Attribute(np.pad(uvs.values, ((0, 0), (0, 1))), uvs.indices)
    return seamed_cage(topology_of(mesh), padded, (mesh.rules or Rules()).linear_uvs)


def seamed_cage(surface: Topology, attribute: Attribute, linear: LinearUvs) -> PolyMesh:
    """Its positions are the attribute's values, of any width. A row that several vertices share is one for each."""
    rows = _joined_rows(attribute, surface.corners)
    corners = first_equal_rows(np.stack([surface.corners, rows], axis=1))
    firsts = number_firsts(corners)
    owners = surface.corners[firsts]
    pairs = np.stack([corners, corners[surface.next_corners]], axis=1)
    of_corners, of_values = surface.edge_sharpness[surface.corner_edges], surface.vertex_sharpness[owners]
    of_values = np.maximum(of_values, _seam_sharpness(surface, corners, owners, linear))
    sharp, pinned = np.flatnonzero(of_corners > 0), np.flatnonzero(of_values > 0).astype(np.int32)
    holes = np.flatnonzero(surface.is_hole).astype(np.int32)
    rules = Rules(is_chaikin=surface.is_chaikin, holes=holes, smooth_triangles=surface.smooth_triangles)
    return PolyMesh(
        positions=np.ascontiguousarray(attribute.values[rows[firsts]], np.float32),
        corners=corners,
        face_starts=surface.face_starts,
        creases=Creases(pairs[sharp], of_corners[sharp], pinned, of_values[pinned]),
        rules=replace(rules, scheme="bilinear") if linear == "all" or surface.is_bilinear else rules,
    )


def _joined_rows(attribute: Attribute, corners: I32_1D) -> I32_1D:
    """Indices state the seams. If no two corners share one they state nothing, and equal values are joined."""
    rows = attribute.rows(corners).astype(np.int32, copy=False)
    if attribute.indices is None or np.bincount(rows).max() > 1:
        return rows
    joined: I32_1D = first_equal_rows(attribute.values.astype(np.float32, copy=False))[rows]
    return joined


def _seam_sharpness(surface: Topology, corners: I32_1D, owners: I32_1D, linear: LinearUvs) -> F32_1D:
    """What a rule adds to each value's sharpness. `corners` holds values, and `owners` the vertex of each."""
    count, edges = len(owners), surface.corner_edges
    tails, heads = corners, corners[surface.next_corners]
    is_forward = surface.edges[edges, 0] == surface.corners
    ends = np.stack([np.where(is_forward, tails, heads), np.where(is_forward, heads, tails)], axis=1)
    some_ends = np.empty_like(surface.edges)
    some_ends[edges] = ends
    is_seam = np.zeros(surface.edge_count, np.bool_)
    is_seam[edges[(some_ends[edges] != ends).any(axis=1)]] = True
    is_border = surface.edge_face_counts == 1

    def at_values(of_edges: Array) -> Array:
        """How many sides of such edges each value lies on."""
        return np.bincount(ends[of_edges[edges]].ravel(), minlength=count)

    def at_vertex(of_values: Array) -> Array:
        return np.bincount(owners, of_values, minlength=surface.vertex_count)[owners]

    cuts, siblings, spans = at_values(is_seam | is_border), at_vertex(np.ones(count)), np.bincount(corners)
    is_pinned = (cuts > 0) & (linear == "boundaries")
    is_pinned |= at_vertex(at_values(is_seam) * at_values(surface.edge_face_counts > 2)) > 0
    is_pinned |= (spans == 1) & (linear != "none")
    if linear not in ("corners-plus1", "corners-plus2"):
        return (is_pinned * INFINITELY_SHARP).astype(np.float32)
    inner = np.where(is_seam | is_border, 0, surface.edge_sharpness)
    is_bent = (cuts > 2) | (at_values(inner == INFINITELY_SHARP) > 0)
    if linear == "corners-plus2":
        is_bent |= spans == 1
        is_pinned |= (siblings == 1) & (cuts > 0) & (at_values(is_border) == 0)
    is_pinned |= (siblings > 2) | ((siblings == 2) & (at_vertex(is_bent) > 0))
    # A semi-sharp crease that ends on one side of a seam holds the other side for as long.
    held = _lasting_sharpness(tails, inner[edges], count)
    borrowed = np.where((siblings == 2) & (held == 0) & (surface.vertex_sharpness[owners] == 0), at_vertex(held), 0)
    # Where a semi-sharp seam outlasts it, OpenSubdiv lets go only at the step after its last.
    along_seams = np.zeros(surface.vertex_count, np.float32)
    fading = is_seam & (surface.edge_sharpness < INFINITELY_SHARP)
    np.maximum.at(along_seams, surface.edges[fading], surface.edge_sharpness[fading, None])
    is_late = (borrowed > 0) & (along_seams[owners] > np.ceil(borrowed))
    borrowed = np.where(is_late, np.ceil(borrowed) + _LEAST_SHARPNESS, borrowed)
    return np.where(is_pinned, INFINITELY_SHARP, borrowed).astype(np.float32)


def _lasting_sharpness(values: I32_1D, sharpness: Array, count: int) -> Array:
    """For each value, the mean sharpness of those of its edges that stay sharp for the most steps."""
    steps = np.zeros(count, np.float32)
    np.maximum.at(steps, values, np.ceil(sharpness))
    is_last = np.ceil(sharpness) == steps[values]
    mean: Array = np.bincount(values, sharpness * is_last, count) / np.bincount(values, is_last, count)
    return mean
