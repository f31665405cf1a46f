"""A bounding volume hierarchy over triangles: sorted along a Morton curve, split where the codes first differ.

After Lauterbach et al. 2009, "Fast BVH Construction on GPUs".
"""

from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import F32_2D, F64_1D, I32_1D, I32_2D, I64_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import parallel_map, ranges, run_ranges
from polykiln.geometry.sorting import sorted_keys

# Leaves then hold about four faces, which keeps the tree under 20 bytes per face. A shader has 3 bits for this.
MAX_LEAF_FACES = 6
# Every split uses up a bit of a 63-bit key, so a traversal never has more nodes waiting than this.
MAX_DEPTH = 64
# A subtree of this size is one task, and its faces stay in the cache.
_FACES_PER_TASK = 32_768


class Bvh(NamedTuple):
    """Node 0 is the root. A node is 32 bytes, as WGSL lays out `low: vec3f, first: u32, high: vec3f, count: u32`.

    Where `count` is 0, the node's children are nodes `first` and `first + 1`.
    Otherwise it is a leaf with the faces `order[first : first + count]`.
    """

    boxes: F32_2D  # (nodes, 8): the low corner in columns 0 to 2, the high corner in columns 4 to 6
    links: I32_2D  # the same memory: `first` in column 3, `count` in column 7
    order: I32_1D
    positions: F32_2D  # the caller's array, not a copy
    faces: I32_2D  # likewise


def build_bvh(positions: F32_2D, faces: I32_2D) -> Bvh:
    """There must be a face, and positions must be finite."""
    if len(faces) == 0:
        raise ValueError("a BVH needs at least one face")
    keys, face_bits = _morton_order(positions, faces)
    top = _split_range(keys, 0, len(faces), _FACES_PER_TASK)
    roots = np.flatnonzero(top[:, 1])
    subtrees = parallel_map(lambda root: _split_range(keys, top[root, 0], top[root, 1], MAX_LEAF_FACES), roots)
    offsets = np.cumsum([len(top)] + [len(subtree) - 1 for subtree in subtrees])
    order = np.empty(len(faces), np.int32)
    np.bitwise_and(keys, (1 << face_bits) - 1, out=order, casting="unsafe")
    keys = keys[:0].copy()  # to free them before the nodes are allocated
    boxes = np.empty((offsets[-1], 8), np.float32)
    bvh = Bvh(boxes, boxes.view(np.int32), order, positions, faces)
    parallel_map(lambda task: _fit(bvh, subtrees[task], roots[task], offsets[task], False), range(len(roots)))
    _fit(bvh, top, 0, 1, True)
    return bvh


def bounds_of(positions: F32_2D) -> tuple[F64_1D, F64_1D]:
    """The lowest and the highest coordinates."""

    def extremes(span: tuple[int, int]) -> Array:
        columns = np.ascontiguousarray(positions[slice(*span)].T)  # NumPy is slow across short rows
        return np.stack([columns.min(axis=1), columns.max(axis=1)])

    found = np.concatenate(parallel_map(extremes, ranges(len(positions), 65_536))).astype(np.float64)
    return found.min(axis=0), found.max(axis=0)


def _morton_order(positions: F32_2D, faces: I32_2D) -> tuple[I64_1D, int]:
    """Each face's Morton code, above its index."""
    face_bits = len(faces).bit_length()
    low, high = bounds_of(positions)
    keys = np.empty(len(faces), np.int64)
    run_ranges(_morton_keys, len(faces), positions, faces, low, max((high - low).max(), 1e-30), face_bits, keys)
    return sorted_keys(keys), face_bits


def _split_range(keys: I64_1D, first: int, count: int, most_faces: int) -> I32_2D:
    """The `first` and `count` of a tree's nodes, with children numbered within that tree."""
    # Each split halves the keys' range, so one level has few nodes that are large enough to split again.
    capacity = 2 * min(count, MAX_DEPTH * (count // most_faces) + 1)
    nodes = np.empty((capacity, 2), np.int32)
    nodes[0] = first, count
    return nodes[: _split(keys, most_faces, nodes)].copy()


def _spread_table() -> Array:
    """Each 7-bit number with two zeros put after every bit."""
    bits = np.arange(7)
    table: Array = ((np.arange(128)[:, None] >> bits & 1) << 3 * bits).sum(axis=1)
    return table


_SPREAD = _spread_table()


@kernel
def _morton_keys(
    start: int, stop: int, positions: F32_2D, faces: I32_2D, low: F64_1D, extent: float, face_bits: int, keys: I64_1D
) -> None:
    cells_per_unit = (2**21 - 1) / extent
    for face in range(start, stop):
        code = 0
        for axis in range(3):
            a, b, c = _corner_coordinates(positions, faces, face, axis)
            cell = int((0.5 * min(a, b, c) + 0.5 * max(a, b, c) - low[axis]) * cells_per_unit)
            code |= (_SPREAD[cell & 127] | _SPREAD[cell >> 7 & 127] << 21 | _SPREAD[cell >> 14 & 127] << 42) << axis
        keys[face] = code >> face_bits << face_bits | face


@inline
def _corner_coordinates(positions: Array, faces: Array, face: int, axis: int) -> tuple[Any, Any, Any]:
    return (
        positions[np.uint32(faces[face, 0]), axis],
        positions[np.uint32(faces[face, 1]), axis],
        positions[np.uint32(faces[face, 2]), axis],
    )


@kernel
def _split(keys: I64_1D, most_faces: int, nodes: I32_2D) -> int:
    node, node_count = 0, 1
    while node < node_count:
        first, count = nodes[node, 0], nodes[node, 1]
        if count > most_faces:
            # A key belongs to the second child if it differs less from the last key than from the first.
            first_key, last_key = keys[first], keys[first + count - 1]
            below, remaining = first + 0, count - 1
            while remaining > 1:
                half = remaining >> 1
                key = keys[np.uint64(below + half)]
                below += half * (key ^ first_key < key ^ last_key)
                remaining -= half
            nodes[node, 0], nodes[node, 1] = node_count, 0
            nodes[node_count, 0], nodes[node_count, 1] = first, below + 1 - first
            nodes[node_count + 1, 0], nodes[node_count + 1, 1] = below + 1, first + count - below - 1
            node_count += 2
        node += 1
    return node_count


@kernel
def _fit(bvh: Bvh, nodes: I32_2D, root: int, offset: int, leaves_are_done: bool) -> None:
    """Write a tree into the hierarchy, children first: its root at `root`, the rest from `offset` on."""
    boxes = bvh.boxes
    for local in range(len(nodes) - 1, -1, -1):
        node = offset + local - 1 if local else root
        first, count = nodes[local, 0] + 0, nodes[local, 1]
        if count == 0:
            first += offset - 1
            for axis in range(3):
                boxes[node, axis] = min(boxes[first, axis], boxes[first + 1, axis])
                boxes[node, axis + 4] = max(boxes[first, axis + 4], boxes[first + 1, axis + 4])
        elif leaves_are_done:
            continue
        else:
            for axis in range(3):
                low, high = np.float32(np.inf), np.float32(-np.inf)
                for slot in range(first, first + count):
                    a, b, c = _corner_coordinates(bvh.positions, bvh.faces, bvh.order[slot], axis)
                    low, high = min(low, a, b, c), max(high, a, b, c)
                boxes[node, axis], boxes[node, axis + 4] = low, high
        bvh.links[node, 3], bvh.links[node, 7] = first, count
