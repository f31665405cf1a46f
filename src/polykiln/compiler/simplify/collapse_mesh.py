"""A mesh that edges can be collapsed in, cut into spatial chunks that threads work on side by side.

Each vertex lists its corners in a linked list, so any topology will do. Corner k of face f is numbered 4f + k.
"""

import itertools
from typing import NamedTuple

import numpy as np

from polykiln.compiler.simplify.chunking import spatial_chunks
from polykiln.compiler.simplify.quadrics import PART, RECORD_WIDTH
from polykiln.core.arrays import F32_2D, I32_1D, I32_2D, I64_2D, U8_1D, U16_2D, Array, aligned_words
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, run_ranges
from polykiln.geometry.grouping import take_rows
from polykiln.geometry.vectors import load, store

# Vertex flags. An irregular vertex lies on a border, a seam or a change of winding. A locked one never moves.
IRREGULAR, CHANGED, LOCKED, CARD_CORNER, REMOVED = 1, 2, 4, 8, 16
END = -1
# Edges wait for a vertex with more faces than this, which keeps the work on a fan linear.
MAX_VALENCE = 96
# Below this, the edges between chunks, which one thread collapses, would be over a tenth of all.
MIN_CHUNK_VERTICES = 12_000
MAX_CHUNKS = 128


class CollapseMesh(NamedTuple):
    vertices: F32_2D  # records, as `quadrics` lays them out
    flags: U8_1D
    first_corner: I32_1D
    successor: I32_1D  # of a removed vertex: the one that it was merged into
    faces: I32_2D  # a removed face starts with -1
    next_corner: I32_2D
    keys: U16_2D  # the cost of collapsing the edge that leaves each corner
    # Empty unless seams are kept: at each corner, which of its vertex's sides of the seams it is on.
    wedges: I32_2D
    wedge_values: F32_2D  # the first UV set, and whatever else is blended along with it
    bending: F32_2D  # per vertex, as `bending` lays them out; no columns unless the mesh deforms


class Chunk(NamedTuple):
    first_vertex: int
    stop_vertex: int
    first_face: int
    stop_face: int


@inline
def after(corner: int) -> int:
    """(corner + 1) % 3."""
    return (9 >> (2 * corner)) & 3


@inline
def before(corner: int) -> int:
    """(corner + 2) % 3."""
    return (18 >> (2 * corner)) & 3


def chunks_of(bounds: I64_2D) -> list[Chunk]:
    """`bounds` has a row of (vertex, face) at the start of each chunk, and one at the end."""
    rows = bounds.tolist()
    return [Chunk(start[0], stop[0], start[1], stop[1]) for start, stop in itertools.pairwise(rows)]


def create(
    mesh: Mesh, wedges: I32_2D, wedge_values: F32_2D, bending: F32_2D | None
) -> tuple[CollapseMesh, I64_2D, I32_1D]:
    """With no quadrics or flags yet. Also gives the chunks' bounds, and where each of the mesh's vertices is."""
    count = min(MAX_CHUNKS, max(1, len(mesh.positions) // MIN_CHUNK_VERTICES))
    vertex_order, face_order, bounds = spatial_chunks(mesh.positions, mesh.faces, count)
    work = _allocate(len(mesh.positions), len(mesh.faces), len(wedges) > 0, wedge_values)
    if bending is not None:
        work = work._replace(bending=take_rows(bending, vertex_order))
    slots = np.empty(len(mesh.positions), np.int32)
    run_ranges(_place_vertices, len(mesh.positions), mesh.positions, vertex_order, slots, work)
    run_ranges(_place_faces, len(mesh.faces), mesh.faces, mesh.part_ids, wedges, face_order, slots, work)
    del vertex_order, face_order
    _link(work, bounds)
    return work, bounds, slots


def compact(work: CollapseMesh, bounds: I64_2D) -> tuple[CollapseMesh, I64_2D, I32_1D]:
    """Drop what was removed. Also gives the new bounds, and where each vertex, or its successor, now is."""
    chunks = chunks_of(bounds)

    def count_kept(chunk: Chunk) -> tuple[int, int]:
        vertices = np.count_nonzero(work.flags[chunk.first_vertex : chunk.stop_vertex] < REMOVED)
        return int(vertices), int(np.count_nonzero(work.faces[chunk.first_face : chunk.stop_face, 0] >= 0))

    kept_bounds = np.cumsum([(0, 0), *parallel_map(count_kept, chunks)], axis=0)
    kept = _allocate(kept_bounds[-1, 0], kept_bounds[-1, 1], len(work.wedges) > 0, work.wedge_values)
    if work.bending.shape[1] > 0:
        kept = kept._replace(bending=work.bending.compress(work.flags < REMOVED, axis=0))
    slots = np.empty(len(work.vertices), np.int32)
    parallel_map(lambda i: _keep_vertices(chunks[i], kept_bounds[i, 0], work, kept, slots), range(len(chunks)))
    parallel_map(lambda i: _keep_faces(chunks[i], kept_bounds[i, 1], work, kept, slots), range(len(chunks)))
    while len(kept_bounds) > 2 and len(kept.vertices) < (len(kept_bounds) - 1) * MIN_CHUNK_VERTICES // 2:
        kept_bounds = np.vstack([kept_bounds[:-1:2], kept_bounds[-1:]])
    _link(kept, kept_bounds)
    return kept, kept_bounds, slots


def _allocate(vertex_count: int, face_count: int, has_seams: bool, wedge_values: F32_2D) -> CollapseMesh:
    return CollapseMesh(
        vertices=aligned_words(vertex_count * RECORD_WIDTH).view(np.float32).reshape(-1, RECORD_WIDTH),
        flags=np.empty(vertex_count, np.uint8),
        first_corner=np.full(vertex_count, END, np.int32),
        successor=np.empty(vertex_count, np.int32),
        faces=np.empty((face_count, 3), np.int32),
        next_corner=np.empty((face_count, 3), np.int32),
        keys=np.empty((face_count, 3), np.uint16),
        wedges=np.empty((face_count * has_seams, 3), np.int32),
        wedge_values=wedge_values,
        bending=np.empty((0, 0), np.float32),
    )


def _link(work: CollapseMesh, bounds: I64_2D) -> None:
    def link_inside(chunk: Chunk) -> Array:
        outside = np.empty(3 * (chunk.stop_face - chunk.first_face), np.int32)
        return outside[: _link_chunk(chunk, work, outside)].copy()

    _link_corners(np.concatenate(parallel_map(link_inside, chunks_of(bounds))), work)


@kernel
def _link_chunk(chunk: Chunk, work: CollapseMesh, outside: I32_1D) -> int:
    """Corners whose vertex belongs to another chunk are left in `outside`, and counted."""
    count = 0
    for face in range(chunk.first_face, chunk.stop_face):
        for k in range(3):
            vertex = work.faces[face, k]
            if chunk.first_vertex <= vertex < chunk.stop_vertex:
                work.next_corner[face, k], work.first_corner[vertex] = work.first_corner[vertex], 4 * face + k
            else:
                outside[count] = 4 * face + k
                count += 1
    return count


@kernel
def _link_corners(corners: I32_1D, work: CollapseMesh) -> None:
    for corner in corners:
        vertex = work.faces[corner >> 2, corner & 3]
        work.next_corner[corner >> 2, corner & 3], work.first_corner[vertex] = work.first_corner[vertex], corner


@kernel
def _place_vertices(start: int, stop: int, positions: F32_2D, order: I32_1D, slots: I32_1D, work: CollapseMesh) -> None:
    for slot in range(start, stop):
        slots[order[slot]] = slot
        store(work.vertices, slot, load(positions, order[slot]))


@kernel
def _place_faces(
    start: int,
    stop: int,
    faces: I32_2D,
    parts: I32_1D,
    wedges: I32_2D,
    order: I32_1D,
    slots: I32_1D,
    work: CollapseMesh,
) -> None:
    for slot in range(start, stop):
        face = order[slot]
        for k in range(3):
            work.faces[slot, k] = slots[faces[face, k]]
            if parts[face] != 0:
                work.vertices[work.faces[slot, k], PART] = parts[face]
            if len(wedges) > 0:
                work.wedges[slot, k] = wedges[face, k]


@kernel
def _keep_vertices(chunk: Chunk, slot: int, work: CollapseMesh, kept: CollapseMesh, slots: I32_1D) -> None:
    for vertex in range(chunk.first_vertex, chunk.stop_vertex):
        if work.flags[vertex] < REMOVED:
            for column in range(RECORD_WIDTH):
                kept.vertices[slot, column] = work.vertices[vertex, column]
            kept.flags[slot], slots[vertex] = work.flags[vertex], slot
            slot += 1


@kernel
def _keep_faces(chunk: Chunk, slot: int, work: CollapseMesh, kept: CollapseMesh, slots: I32_1D) -> None:
    for face in range(chunk.first_face, chunk.stop_face):
        if work.faces[face, 0] >= 0:
            for k in range(3):
                kept.faces[slot, k], kept.keys[slot, k] = slots[work.faces[face, k]], work.keys[face, k]
                if len(work.wedges) > 0:
                    kept.wedges[slot, k] = work.wedges[face, k]
            slot += 1
    for vertex in range(chunk.first_vertex, chunk.stop_vertex):
        heir = vertex
        while work.flags[heir] >= REMOVED:
            heir = work.successor[heir]
        if heir != vertex:
            slots[vertex] = slots[heir]
