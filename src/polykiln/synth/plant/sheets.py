"""Many small meshes of one layout, and their joining into a `Mesh`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.geometry.sampling import unit_rows

# How much of a leaf's own normal stays, beside the crown's.
_OWN_NORMAL = 0.5


class Sheets(NamedTuple):
    positions: Array  # (sheets, vertices, 3). The next three broadcast to that
    normals: Array
    uvs: Array
    colors: Array
    faces: Array  # of one sheet
    material: int


def both_sides(sheets: Sheets, outward: Array) -> list[Sheets]:
    """Viewers turn a normal round on the back of a double-sided face. With faces of their own, both lean `outward`."""
    sides = []
    for sign in (1, -1):
        own = sign * sheets.normals
        # A normal that pointed behind its face would be seen at a grazing angle, and glare.
        share = _OWN_NORMAL + np.maximum(-np.vecdot(outward, own), 0)[:, :, None]
        sides.append(sheets._replace(normals=unit_rows(outward + share * own), faces=sheets.faces[:, ::sign]))
    return sides


def strip_faces(corners: int) -> Array:
    """Of a convex polygon, in a zigzag from its first corner, so that it can bend along its length."""
    order = [(step + 1) // 2 if step % 2 else -step // 2 % corners for step in range(corners)]
    return np.sort([order[first : first + 3] for first in range(corners - 2)], axis=1)


def joined(every: Sequence[Sheets]) -> Mesh:
    def column(name: str) -> Array:
        tables = [(getattr(each, name), each.positions.shape[:2]) for each in every]
        rows = [
            np.broadcast_to(table, (*shape, table.shape[-1])).reshape(-1, table.shape[-1]) for table, shape in tables
        ]
        return np.concatenate(rows).astype(np.float32)

    faces, first = [], 0
    for each in every:
        count, vertices, _ = each.positions.shape
        faces.append(np.add.outer(first + vertices * np.arange(count), each.faces).reshape(-1, 3))
        first += count * vertices
    return Mesh(
        positions=column("positions"),
        faces=np.concatenate(faces).astype(np.int32),
        normals=Attribute(column("normals")),
        uv_sets=(Attribute(column("uvs")),),
        colors=Attribute(np.clip(column("colors"), 0, 1)),
        material_ids=np.repeat([each.material for each in every], list(map(len, faces))).astype(np.int32),
    )
