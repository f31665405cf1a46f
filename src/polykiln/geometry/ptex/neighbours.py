"""What lies across each edge of each face, and which of their corners meet.

Edges run anticlockwise from (0, 0), and edge k starts at corner k. An edge of a quad may meet two subfaces, so each
half of an edge has a link: `face << 5 | edge << 3 | kind`, or -1 at a border. A point `t` along an edge lies at
`start - rate * t` along the other, and `MEETINGS[kind]` holds that start and rate.
"""

import numpy as np

from polykiln.core.arrays import F32_2D, I32_1D, I32_2D, Array
from polykiln.core.mesh import PolyMesh
from polykiln.geometry.edge_keys import edge_keys
from polykiln.geometry.grouping import group_sums, number_firsts
from polykiln.geometry.subdivision.faces import number_faces
from polykiln.geometry.union_find import lowest_connected

# Each of the last two pairs is followed by its second half.
ALIKE, FIRST_HALF_TO_SUBFACE, SUBFACE_TO_FIRST_HALF = 0, 1, 3
MEETINGS = np.array([[1, 1], [1, 2], [2, 2], [0.5, 0.5], [1, 0.5]])


def split_links(links: Array) -> tuple[Array, Array, Array]:
    """The faces, the edges and the kinds."""
    return links >> 5, links >> 3 & 3, links & 7


class _Corners:
    """Each of these is per polygon corner, which also names the edge that leaves it."""

    def __init__(self, mesh: PolyMesh) -> None:
        starts = np.arange(0, len(mesh.corners) + 1, 3) if mesh.face_starts is None else mesh.face_starts
        numbering, sides = number_faces(mesh), np.diff(starts)
        self.face_count, self.polygons = numbering.count, np.repeat(np.arange(len(sides)), sides)
        self.sides, firsts = sides[self.polygons], starts[self.polygons]
        self.places = np.arange(len(firsts)) - firsts
        self.following, self.before = (firsts + (self.places + step) % self.sides for step in (1, -1))
        self.is_split = self.sides != 4
        self.faces = numbering.firsts[self.polygons] + self.places * self.is_split


def link_faces(mesh: PolyMesh) -> I32_2D:
    """(faces, 8). An edge that does not join exactly two faces of one winding is a border."""
    corners = _Corners(mesh)
    twins, is_split = _twins(mesh.corners, mesh.corners[corners.following]), corners.is_split
    halves = (
        (corners.faces, np.where(is_split, 0, corners.places)),
        (corners.faces[corners.following], np.where(is_split, 3, corners.places)),
    )
    links = np.full((corners.face_count, 4, 2), -1, np.int32)
    own = np.flatnonzero(twins >= 0)
    other, is_subface = twins[own], is_split[own]
    for half, (faces, edges) in enumerate(halves):
        far_faces, far_edges = halves[1 - half]
        unequal = np.where(is_subface, SUBFACE_TO_FIRST_HALF + 1 - half, FIRST_HALF_TO_SUBFACE + half)
        found = far_faces[other] << 5 | far_edges[other] << 3 | np.where(is_subface == is_split[other], ALIKE, unequal)
        links[faces[own], edges[own], half] = found
        links[faces[own[is_subface]], edges[own[is_subface]], 1 - half] = found[is_subface]
    subfaces, following = corners.faces[is_split], corners.faces[corners.following[is_split]]
    links[subfaces, 1], links[following, 2] = (following << 5 | 2 << 3)[:, None], (subfaces << 5 | 1 << 3)[:, None]
    return links.reshape(-1, 8)


def _twins(starts: Array, ends: Array) -> Array:
    keys = edge_keys(starts, ends)
    order = np.argsort(keys, kind="stable")
    runs = np.flatnonzero(np.diff(keys[order], prepend=-1, append=-1))
    pairs = runs[:-1][np.diff(runs) == 2]
    one, other = order[pairs], order[pairs + 1]
    is_opposed = starts[one] != starts[other]
    twins = np.full(len(keys), -1)
    twins[one[is_opposed]], twins[other[is_opposed]] = other[is_opposed], one[is_opposed]
    return twins


def face_points(mesh: PolyMesh) -> Array:
    """(faces, 4, 3): the corners of each face, on the polygons."""
    corners, points = _Corners(mesh), mesh.positions[mesh.corners].astype(np.float64)
    sums = group_sums(corners.polygons, points)
    centres, split = sums[corners.polygons] / corners.sides[:, None], corners.is_split
    ahead, behind = ((points + points[each]) / 2 for each in (corners.following, corners.before))
    result = np.empty((corners.face_count, 4, 3))
    result[corners.faces[~split], corners.places[~split]] = points[~split]
    result[corners.faces[split]] = np.stack([points, ahead, centres, behind], axis=1)[split]
    return result


def face_lengths(mesh: PolyMesh) -> F32_2D:
    """Along u and v, on the polygons."""
    points = face_points(mesh)
    edges = np.nan_to_num(np.linalg.norm(points - np.roll(points, -1, axis=1), axis=2), posinf=0)
    return np.asarray((edges[:, :2] + edges[:, 2:]) / 2, np.float32)


def shared_points(links: I32_2D) -> I32_1D:
    """One number for the face corners that meet, by `4 * face + corner`."""
    faces, edges, kinds = split_links(links[:, ::2].ravel())
    own = np.flatnonzero((faces >= 0) & (kinds != SUBFACE_TO_FIRST_HALF))
    pairs = np.column_stack([own, 4 * faces[own] + (edges[own] + 1) % 4]).astype(np.int32)
    points = lowest_connected(pairs, len(faces))
    number_firsts(points)
    return points
