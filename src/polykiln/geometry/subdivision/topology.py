"""A cage's faces, edges and sharpness. A corner also names the half-edge from it to its face's next corner."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, I32_1D, I32_2D, Array
from polykiln.core.mesh import INFINITELY_SHARP, Creases, PolyMesh, Rules
from polykiln.geometry.edge_keys import edge_keys
from polykiln.geometry.subdivision.sectors import sectors_between


@dataclass(frozen=True, eq=False)
class Topology:
    """Borders and all that is not manifold are infinitely sharp here, so no rule needs to know more of them.

    An edge that is less sharp than that has two faces, which run along it in opposite directions.
    """

    corners: I32_1D  # the vertex at each
    face_starts: I32_1D
    corner_edges: I32_1D  # the edge that leaves each corner
    edges: I32_2D  # two vertices. `2 * edge + side` names one end
    edge_sharpness: F32_1D
    vertex_sharpness: F32_1D
    is_hole: BOOL_1D  # with the faces that the boundary rule "none" leaves out
    is_chaikin: bool = False
    smooth_triangles: bool = False
    is_bilinear: bool = False  # all is sharp, and so are all its children. From there on, sharpness alone does it

    @property
    def vertex_count(self) -> int:
        return len(self.vertex_sharpness)

    @property
    def edge_count(self) -> int:
        return len(self.edges)

    @property
    def face_count(self) -> int:
        return len(self.face_starts) - 1

    @cached_property
    def face_sizes(self) -> I32_1D:
        return np.diff(self.face_starts)

    @cached_property
    def corner_faces(self) -> I32_1D:
        return np.repeat(np.arange(self.face_count, dtype=np.int32), self.face_sizes)

    @cached_property
    def next_corners(self) -> I32_1D:
        return _next_corners(self.face_starts)

    @cached_property
    def previous_corners(self) -> I32_1D:
        previous = np.arange(-1, len(self.corners) - 1, dtype=np.int32)
        previous[self.face_starts[:-1]] = self.face_starts[1:] - 1
        return previous

    @cached_property
    def edge_face_counts(self) -> Array:
        return np.bincount(self.corner_edges, minlength=self.edge_count)


def topology_of(mesh: PolyMesh) -> Topology:
    """Vertices are joined by their numbers alone. A crease between two that share no edge has no effect."""
    rules, vertex_count = mesh.rules or Rules(), len(mesh.positions)
    corners = np.ascontiguousarray(mesh.corners, np.int32)
    starts = np.arange(0, len(corners) + 1, 3) if mesh.face_starts is None else mesh.face_starts
    starts = np.ascontiguousarray(starts, np.int32)
    corner_faces = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    edges, corner_edges, is_tangled = _edges(corners, corners[_next_corners(starts)], corner_faces)
    is_border = np.bincount(corner_edges, minlength=len(edges)) == 1
    edge_sharpness, vertex_sharpness = _stated_sharpness(mesh.creases, edges, vertex_count)

    def at_vertices(chosen_edges: Array) -> Array:
        return np.bincount(edges[chosen_edges].ravel(), minlength=vertex_count)

    is_hole = np.zeros(len(starts) - 1, np.bool_)
    is_hole[rules.holes] = True
    if rules.scheme == "bilinear":
        edge_sharpness[:] = vertex_sharpness[:] = INFINITELY_SHARP
    if rules.boundary == "none":
        is_hole[corner_faces[at_vertices(is_border & (edge_sharpness < INFINITELY_SHARP))[corners] > 0]] = True
    edge_sharpness[is_border | is_tangled] = INFINITELY_SHARP

    fans = sectors_between(corners, starts, corner_edges, edges, np.repeat(is_border | is_tangled, 2))
    face_counts = np.bincount(corners, minlength=vertex_count)
    valences, tangles = at_vertices(np.arange(len(edges))), at_vertices(is_tangled)
    is_manifold = (np.bincount(fans.vertices, minlength=vertex_count) == 1) & (tangles == 0)
    # Where fins meet along a line, the line stays a smooth curve.
    is_on_spine = (tangles == 2) & (at_vertices(is_border) == 0) & (face_counts > valences)
    vertex_sharpness[~(is_manifold | is_on_spine)] = INFINITELY_SHARP
    if rules.boundary == "edge-and-corner":
        vertex_sharpness[face_counts == 1] = INFINITELY_SHARP
    switches = rules.is_chaikin, rules.smooth_triangles, rules.scheme == "bilinear"
    return Topology(corners, starts, corner_edges, edges, edge_sharpness, vertex_sharpness, is_hole, *switches)


def creases_of(topology: Topology) -> Creases | None:
    """All its sharpness, but for that of borders, which goes without saying."""
    is_sharp = topology.edge_sharpness > 0
    edges = np.flatnonzero(is_sharp & (topology.edge_face_counts > 1) if is_sharp.any() else is_sharp)
    vertices = np.flatnonzero(topology.vertex_sharpness > 0).astype(np.int32)
    if len(edges) + len(vertices) == 0:
        return None
    return Creases(topology.edges[edges], topology.edge_sharpness[edges], vertices, topology.vertex_sharpness[vertices])


def _next_corners(face_starts: I32_1D) -> I32_1D:
    following = np.arange(1, face_starts[-1] + 1, dtype=np.int32)
    following[face_starts[1:] - 1] = face_starts[:-1]
    return following


def _edges(tails: I32_1D, heads: I32_1D, corner_faces: Array) -> tuple[I32_2D, I32_1D, BOOL_1D]:
    """The edges in the order of first use, that of each corner, and which are not manifold.

    A half-edge is an edge of its own if it has no length, or if its face has run along that edge before.
    """
    keys = edge_keys(tails, heads)
    order = np.argsort(keys, kind="stable")
    follows = np.diff(keys[order], prepend=-1) == 0
    leaders = order[~follows][np.cumsum(~follows) - 1]
    is_apart = (follows & (np.diff(corner_faces[order], prepend=-1) == 0)) | (tails == heads)[order]
    firsts = np.empty_like(order)
    firsts[order] = np.where(is_apart, order, leaders)
    is_first = firsts == np.arange(len(firsts))
    corner_edges = (np.cumsum(is_first, dtype=np.int32) - 1)[firsts]
    is_tangled = np.bincount(corner_edges) > 2
    is_tangled[corner_edges[~is_first & (tails == tails[firsts])]] = True
    is_tangled[corner_edges[order[is_apart]]] = is_tangled[corner_edges[leaders[is_apart]]] = True
    return np.stack([tails[is_first], heads[is_first]], axis=1), corner_edges, is_tangled


def _stated_sharpness(creases: Creases | None, edges: I32_2D, vertex_count: int) -> tuple[F32_1D, F32_1D]:
    """Of each edge and vertex. The last statement holds."""
    of_edges, of_vertices = np.zeros(len(edges), np.float32), np.zeros(vertex_count, np.float32)
    if creases is not None:
        of_vertices[creases.vertices] = creases.vertex_sharpness
    if creases is not None and len(creases.edges):
        stated, lasts = np.unique(edge_keys(*creases.edges[::-1].T), return_index=True)
        keys = edge_keys(*edges.T)
        places = np.searchsorted(stated, keys).clip(max=len(stated) - 1)
        of_edges[:] = np.where(stated[places] == keys, creases.edge_sharpness[::-1][lasts[places]], 0)
    return np.nan_to_num(of_edges).clip(0, INFINITELY_SHARP), np.nan_to_num(of_vertices).clip(0, INFINITELY_SHARP)
