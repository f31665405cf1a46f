"""Normals for a low poly that has none: hard at sharp edges, but only where its UVs are cut.

The texels along any other edge serve both of its faces, and could not undo two different normals.
"""

import numpy as np

from polykiln.core.mesh import Attribute, Mesh
from polykiln.formats.unit_vectors import finite
from polykiln.geometry.grouping import first_equal_rows
from polykiln.geometry.normals import shading_normals
from polykiln.geometry.union_find import lowest_connected

# An edge that bends by less than 15 degrees looks much the same hard or smooth.
_SHARP_COSINE = np.cos(np.radians(15))


def guess_normals(mesh: Mesh) -> tuple[Attribute, bool]:
    """And whether any sharp edge was made smooth."""
    positions, uvs = finite(mesh.positions), mesh.uv_sets[0]
    creased = shading_normals(Mesh(positions=positions, faces=mesh.faces))
    rows, vertices = creased.rows(mesh.faces).ravel(), mesh.faces.ravel()
    # By position, since a file may repeat a vertex for each of its faces.
    sharers = first_equal_rows(uvs.values[uvs.rows(mesh.faces).ravel()], first_equal_rows(positions)[vertices])
    normals = creased.values[rows]
    is_torn = (normals != normals[sharers]).any(axis=1)
    if not is_torn.any():
        return creased, False
    corners = np.arange(len(rows), dtype=np.int32)
    fans = lowest_connected(np.column_stack([corners, sharers, first_equal_rows(rows[:, None])]), len(rows))
    joined = Mesh(positions=positions[vertices], faces=fans.reshape(-1, 3))
    smooth = shading_normals(joined, 180.0)
    indices = np.where(np.isin(fans, fans[is_torn]), smooth.rows(joined.faces).ravel() + len(creased.values), rows)
    mended = Attribute(np.concatenate([creased.values, smooth.values]), indices.reshape(-1, 3))
    return mended, bool((np.vecdot(normals, normals[sharers]) < _SHARP_COSINE).any())
