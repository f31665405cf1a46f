"""The corners around each vertex, in counter-clockwise runs from one cut to the next."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, I32_1D, I32_2D
from polykiln.core.kernels import kernel


class Sectors(NamedTuple):
    of_corners: I32_1D
    places: I32_1D  # of each corner in its sector. The edge that leaves corner 0 is the cut
    vertices: I32_1D  # of each sector
    sizes: I32_1D


def sectors_between(
    corners: I32_1D, face_starts: I32_1D, corner_edges: I32_1D, edges: I32_2D, is_cut: BOOL_1D
) -> Sectors:
    """`is_cut` is for each end of each edge. A vertex with no cut has a sector that goes all the way round."""
    count = len(corners)
    found = Sectors(np.full(count, -1, np.int32), *(np.empty(count, np.int32) for _ in range(3)))
    leaving, following = np.full(edges.size, -1, np.int32), np.empty(count, np.int32)
    _link_corners(corners, face_starts, corner_edges, edges.reshape(-1), is_cut, leaving, following, found.places)
    sector_count = _walk_sectors(corners, following, found)
    return found._replace(vertices=found.vertices[:sector_count].copy(), sizes=found.sizes[:sector_count].copy())


@kernel
def _link_corners(
    corners: I32_1D,
    face_starts: I32_1D,
    corner_edges: I32_1D,
    ends: I32_1D,
    is_cut: BOOL_1D,
    leaving: I32_1D,
    following: I32_1D,
    places: I32_1D,
) -> None:
    """`places` becomes 0 where a corner comes after a cut, and 1 elsewhere."""
    for corner in range(len(corners)):
        end = np.uint32(2 * corner_edges[corner])
        end = np.uint32(end + (ends[end] != corners[corner]))
        leaving[end], places[corner] = corner, not is_cut[end]
    for face in range(len(face_starts) - 1):
        arriving = corner_edges[face_starts[face + 1] - 1]
        for corner in range(face_starts[face], face_starts[face + 1]):
            end = np.uint32(2 * arriving)
            end = np.uint32(end + (ends[end] != corners[corner]))
            following[corner] = -1 if is_cut[end] else leaving[end]
            arriving = corner_edges[corner]


@kernel
def _walk_sectors(corners: I32_1D, following: I32_1D, found: Sectors) -> int:
    count = 0
    for is_closed in range(2):
        for first in range(len(corners)):
            if found.of_corners[first] >= 0 or found.places[first] > is_closed:
                continue
            corner, size = np.int64(first), 0
            while corner >= 0 and found.of_corners[corner] < 0:
                found.of_corners[corner], found.places[corner] = count, size
                corner, size = np.int64(following[corner]), size + 1
            found.vertices[count], found.sizes[count] = corners[first], size
            count += 1
    return count
