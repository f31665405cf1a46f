"""One step of Catmull-Clark subdivision. The children's numbers follow by arithmetic, so nothing is sorted.

- Vertices: each old vertex keeps its number. Then come the edges' points, then the faces'.
- Faces: corner `c` becomes quad `c`: its vertex, the point of the edge that leaves it, its face's point, and the point
  of the edge that arrives. A quad's children are turned so that child `i` has the old vertex at its corner `i`.
- Edges: end `2 * edge + side` becomes the edge from that end to the edge's point. Then comes one for each corner, from
  the point of the edge that leaves it to its face's point.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import INFINITELY_SHARP
from polykiln.core.parallel import run_ranges
from polykiln.geometry.subdivision.sharpness import SharpVertices, decay
from polykiln.geometry.subdivision.topology import Topology

# The weight of a face's point in that of a smooth edge, and a triangle's under Pixar's "smooth triangles".
FACE_WEIGHT, _SMOOTH_TRIANGLE_WEIGHT = 0.25, 0.47
_FACES_PER_TASK = 16_384


class Faces(NamedTuple):
    starts: I32_1D
    corners: I32_1D
    corner_edges: I32_1D
    ends: I32_1D
    vertex_count: int


def faces_of(topology: Topology) -> Faces:
    ends = topology.edges.reshape(-1)
    return Faces(topology.face_starts, topology.corners, topology.corner_edges, ends, topology.vertex_count)


class Step:
    def __init__(self, parent: Topology) -> None:
        self.parent = parent
        self.decay = decay(parent)
        self.vertex_count = parent.vertex_count + parent.edge_count + parent.face_count

    @cached_property
    def corners(self) -> I32_1D:
        """The child's, which cost far less than all of its topology."""
        corners = np.empty(4 * len(self.parent.corners), np.int32)
        run_ranges(_child_corners, self.parent.face_count, faces_of(self.parent), corners, grain=_FACES_PER_TASK)
        return corners

    @cached_property
    def child(self) -> Topology:
        parent, corners = self.parent, self.corners
        corner_edges = np.empty_like(corners)
        edges = np.empty((2 * parent.edge_count + len(parent.corners), 2), np.int32)
        outputs = corner_edges, edges.reshape(-1)
        run_ranges(_child_edges, parent.face_count, faces_of(parent), *outputs, grain=_FACES_PER_TASK)
        run_ranges(_halve_edges, parent.edge_count, faces_of(parent), edges.reshape(-1))
        edge_sharpness, vertex_sharpness = np.zeros(len(edges), np.float32), np.zeros(self.vertex_count, np.float32)
        edge_sharpness[2 * self.decay.edges[:, None] + (0, 1)] = self.decay.halves
        vertex_sharpness[: parent.vertex_count] = self.decay.vertex_sharpness
        if parent.is_bilinear:
            edge_sharpness[:] = vertex_sharpness[:] = INFINITELY_SHARP
        starts = np.arange(0, len(corners) + 1, 4, dtype=np.int32)
        sharpness = edge_sharpness, vertex_sharpness
        return Topology(corners, starts, corner_edges, edges, *sharpness, self.is_hole, parent.is_chaikin)

    @cached_property
    def is_hole(self) -> Array:
        holes = self.parent.is_hole
        return np.repeat(holes, self.parent.face_sizes) if holes.any() else np.zeros(len(self.parent.corners), np.bool_)

    @cached_property
    def odd_edges(self) -> tuple[Array, Array]:
        """The edges whose points do not take `FACE_WEIGHT` of each face's, and the weights that they take."""
        parent, sharp = self.parent, self.decay.edges
        if not parent.smooth_triangles:
            return sharp, FACE_WEIGHT * (1 - self.decay.midpoint_shares)
        of_faces = np.where(parent.face_sizes == 3, _SMOOTH_TRIANGLE_WEIGHT, FACE_WEIGHT)
        weights = np.bincount(parent.corner_edges, of_faces[parent.corner_faces]) / 2
        weights[sharp] *= 1 - self.decay.midpoint_shares
        return np.arange(parent.edge_count), weights

    def refine(self, values: F32_2D) -> F32_2D:
        """From a row for each old vertex, one for each new vertex."""
        parent, faces = self.parent, faces_of(self.parent)
        values = np.ascontiguousarray(values, np.float32)
        refined = np.zeros((self.vertex_count, values.shape[1]), np.float32)
        valences, flat = np.zeros(parent.vertex_count, np.int32), (values.reshape(-1), refined.reshape(-1))
        _sum_faces(faces, values.shape[1], *flat, valences)
        odd, weights = self.odd_edges
        pairs, face_sums = parent.edges[odd], refined[parent.vertex_count + odd]
        run_ranges(_finish_edges, parent.edge_count, faces, values.shape[1], *flat)
        run_ranges(_finish_vertices, parent.vertex_count, valences, values.shape[1], *flat)
        pair_sums, weights = values[pairs[:, 0]] + values[pairs[:, 1]], weights[:, None]
        refined[parent.vertex_count + odd] = weights * face_sums + (0.5 - weights) * pair_sums
        sharpen(refined, values, self.decay.vertices, 1 / 8)
        return refined


def sharpen(smooth: F32_2D, values: F32_2D, sharp: SharpVertices, end_weight: float) -> None:
    """In place. Along a crease, each of the two neighbours has `end_weight`."""
    own = values[sharp.vertices]
    along = values[sharp.crease_ends[:, 0]] + values[sharp.crease_ends[:, 1]] - 2 * own
    moves = sharp.smooth_shares[:, None] * (smooth[sharp.vertices] - own)
    smooth[sharp.vertices] = own + moves + end_weight * sharp.crease_shares[:, None] * along


@kernel
def _child_corners(start: int, stop: int, faces: Faces, children: I32_1D) -> None:
    first_face_point = faces.vertex_count + len(faces.ends) // 2
    for face in range(start, stop):
        first, end = faces.starts[np.uint64(face)], faces.starts[np.uint64(face + 1)]
        arriving = faces.corner_edges[np.uint64(end - 1)]
        for corner in range(first, end):
            leaving, turn = faces.corner_edges[np.uint64(corner)], (corner - first) * (end - first == 4)
            children[_slot(corner, turn)] = faces.corners[np.uint64(corner)]
            children[_slot(corner, turn + 1)] = faces.vertex_count + leaving
            children[_slot(corner, turn + 2)] = first_face_point + face
            children[_slot(corner, turn + 3)] = faces.vertex_count + arriving
            arriving = leaving


@kernel
def _child_edges(start: int, stop: int, faces: Faces, corner_edges: I32_1D, ends: I32_1D) -> None:
    first_inner, first_face_point = len(faces.ends), faces.vertex_count + len(faces.ends) // 2
    for face in range(start, stop):
        first, end = faces.starts[np.uint64(face)], faces.starts[np.uint64(face + 1)]
        previous = end - 1
        for corner in range(first, end):
            vertex, turn = faces.corners[np.uint64(corner)], (corner - first) * (end - first == 4)
            leaving, arriving = faces.corner_edges[np.uint64(corner)], faces.corner_edges[np.uint64(previous)]
            corner_edges[_slot(corner, turn)] = 2 * leaving + (faces.ends[np.uint64(2 * leaving)] != vertex)
            corner_edges[_slot(corner, turn + 1)] = first_inner + corner
            corner_edges[_slot(corner, turn + 2)] = first_inner + previous
            corner_edges[_slot(corner, turn + 3)] = 2 * arriving + (faces.ends[np.uint64(2 * arriving + 1)] == vertex)
            ends[np.uint64(2 * (first_inner + corner))] = faces.vertex_count + leaving
            ends[np.uint64(2 * (first_inner + corner) + 1)] = first_face_point + face
            previous = corner


@inline
def _slot(quad: int, place: int) -> np.uint64:
    return np.uint64(4 * quad + (place & 3))


@kernel
def _halve_edges(start: int, stop: int, faces: Faces, ends: I32_1D) -> None:
    for end in range(2 * start, 2 * stop):
        ends[np.uint64(2 * end)] = faces.ends[np.uint64(end)]
        ends[np.uint64(2 * end + 1)] = faces.vertex_count + (end >> 1)


@kernel
def _sum_faces(faces: Faces, width: int, values: F32_1D, refined: F32_1D, valences: I32_1D) -> None:
    """Each face's point is added to its edges' rows, and with the next vertex to its vertices' rows.

    On one thread, that is quicker than building the tables which would let all threads gather.
    """
    first_face_point = faces.vertex_count + len(faces.ends) // 2
    for face in range(len(faces.starts) - 1):
        first, end = faces.starts[face], faces.starts[face + 1]
        if width == 3 and end - first == 4:  # constants let the compiler unroll the usual case
            _sum_face(faces, first, 4, first_face_point + face, 3, values, refined, valences)
        else:
            _sum_face(faces, first, end - first, first_face_point + face, width, values, refined, valences)


@inline
def _sum_face(
    faces: Faces, first: int, size: int, point: int, width: int, values: Array, refined: Array, valences: Array
) -> None:
    for column in range(width):
        total = np.float32(0)
        for place in range(size):
            total += values[np.uint64(faces.corners[np.uint64(first + place)] * width + column)]
        centre = total / np.float32(size)
        refined[np.uint64(point * width + column)] = centre
        behind = faces.corners[np.uint64(first + size - 1)] * width + column
        for place in range(size):
            here = faces.corners[np.uint64(first + place)] * width + column
            refined[np.uint64(behind)] += centre + values[np.uint64(here)]
            edge_point = faces.vertex_count + faces.corner_edges[np.uint64(first + place)]
            refined[np.uint64(edge_point * width + column)] += centre
            behind = here
    for place in range(size):
        valences[np.uint32(faces.corners[np.uint64(first + place)])] += 1


@kernel
def _finish_edges(start: int, stop: int, faces: Faces, width: int, values: F32_1D, refined: F32_1D) -> None:
    for edge in range(start, stop):
        tail, head = faces.ends[np.uint64(2 * edge)] * width, faces.ends[np.uint64(2 * edge + 1)] * width
        for column in range(width):
            at = np.uint64((faces.vertex_count + edge) * width + column)
            pair = values[np.uint64(tail + column)] + values[np.uint64(head + column)]
            refined[at] = np.float32(FACE_WEIGHT) * (refined[at] + pair)


@kernel
def _finish_vertices(start: int, stop: int, valences: I32_1D, width: int, values: F32_1D, refined: F32_1D) -> None:
    for vertex in range(start, stop):
        share = np.float32(1) / np.float32(max(valences[np.uint64(vertex)], 1))
        for column in range(width):
            at = np.uint64(vertex * width + column)
            refined[at] = values[at] + share * (share * refined[at] - np.float32(2) * values[at])
