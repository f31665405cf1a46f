"""The vertices where a modular piece meets its neighbours."""

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_2D, I32_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Mesh
from polykiln.geometry.parts import vertex_parts
from polykiln.geometry.topology import BORDER, twin_edges

# In diagonals. An artist's snapping, and the transforms since, leave a vertex this near its plane.
ON_PLANE = 1e-5


class LocksForbidError(PolykilnError):
    def __init__(self, least: int) -> None:
        super().__init__(
            f"its locked vertices need at least {least:,} triangles. Allow that many in every level, or lock less."
        )
        self.least = least


def part_boxes(mesh: Mesh) -> tuple[F32_2D, F32_2D]:
    """The lowest and the highest corner of each part."""
    parts, count = vertex_parts(mesh), int(mesh.part_ids.max()) + 1
    low, high = np.full((3, count), np.inf, np.float32), np.full((3, count), -np.inf, np.float32)
    for axis in range(3):
        np.minimum.at(low[axis], parts, mesh.positions[:, axis])
        np.maximum.at(high[axis], parts, mesh.positions[:, axis])
    return low.T, high.T


def border_vertices(mesh: Mesh) -> BOOL_1D:
    """Those on an open border, and those where the surface leaves a plane of its part's bounding box."""
    locked = np.zeros(len(mesh.positions), np.bool_)
    locked[border_edges(mesh)] = True
    parts = vertex_parts(mesh)
    planes = np.zeros(len(parts), np.uint8)
    for side, corners in enumerate(part_boxes(mesh)):
        for axis in range(3):
            planes[np.abs(mesh.positions[:, axis] - corners[parts, axis]) <= ON_PLANE] |= 1 << (3 * side + axis)
    at_corners = planes[mesh.faces]
    of_faces: Array = at_corners[:, 0] & at_corners[:, 1] & at_corners[:, 2]
    locked[mesh.faces[at_corners != of_faces[:, None]]] = True
    return locked


def border_edges(mesh: Mesh) -> I32_2D:
    faces, corners = np.divmod(np.flatnonzero(twin_edges(mesh.faces, len(mesh.positions)) == BORDER), 3)
    return np.column_stack([mesh.faces[faces, corners], mesh.faces[faces, (corners + 1) % 3]])
