"""Faces as Ptex numbers them: one for a quad, and one for each corner of any other polygon."""

from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_2D, I32_1D, Array
from polykiln.core.mesh import PolyMesh

# `face_uvs` lays the faces out in rows of this many unit squares, with gaps as wide between them.
FACES_IN_A_ROW = 256


@dataclass(frozen=True)
class Numbering:
    firsts: I32_1D  # the first face of each polygon, then the number of faces
    polygons: I32_1D  # by face
    corners: I32_1D  # by face: which corner of its polygon is at (0, 0), so 0 for a quad

    @property
    def count(self) -> int:
        return len(self.polygons)


def number_faces(mesh: PolyMesh) -> Numbering:
    """Holes are numbered too."""
    sides = np.full(mesh.face_count, 3) if mesh.face_starts is None else np.diff(mesh.face_starts)
    counts = np.where(sides == 4, 1, sides)
    firsts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    polygons = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    return Numbering(firsts, polygons, np.arange(len(polygons), dtype=np.int32) - firsts[polygons])


def face_uvs(faces: Array, uv: Array) -> F32_2D:
    """A face and a point of it, as one pair of numbers that a UV set can hold. The two broadcast."""
    rows, columns = np.divmod(faces, FACES_IN_A_ROW)
    return np.asarray(2 * np.stack([columns, rows], axis=-1) + uv, np.float32)


def split_face_uvs(uvs: Array) -> tuple[I32_1D, F32_2D]:
    """The inverse of `face_uvs`. A point that rounding put just outside its face goes to the edge."""
    cells = np.floor(uvs / 2 + 0.25)
    faces = cells[..., 1].astype(np.int32) * FACES_IN_A_ROW + cells[..., 0].astype(np.int32)
    return faces, np.clip(uvs - 2 * cells, 0, 1).astype(np.float32)
