"""A wedge is a vertex on one side of the seams: all its corners agree in their material and attributes."""

from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_2D, I32_1D, I32_2D, Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.geometry.grouping import first_equal_rows, number_firsts, take_rows


@dataclass(frozen=True)
class Wedges:
    corners: I32_2D  # the wedge at each
    first_corners: I32_1D
    values: F32_2D  # every UV set side by side, or two zeros, and then the colours
    first_color: int


def find_wedges(mesh: Mesh, *, split_normals: bool) -> Wedges:
    columns = [mesh.faces.reshape(-1, 1)]
    for attribute in (mesh.normals if split_normals else None, mesh.colors, *mesh.uv_sets):
        if attribute is not None and attribute.indices is not None:
            columns.append(take_rows(first_equal_rows(attribute.values), attribute.indices.reshape(-1, 1)))
    corners = first_equal_rows(np.hstack(columns), np.repeat(mesh.material_ids, 3))
    firsts = number_firsts(corners)
    values = [values_at(mesh, uv_set, firsts) for uv_set in mesh.uv_sets] or [np.zeros((len(firsts), 2), np.float32)]
    colors = [values_at(mesh, mesh.colors, firsts)] if mesh.colors else []
    return Wedges(corners.reshape(-1, 3), firsts, np.hstack(values + colors), 2 * len(values))


def values_at(mesh: Mesh, attribute: Attribute, corners: Array) -> Array:
    return take_rows(attribute.values, take_rows(attribute.rows(mesh.faces).reshape(-1), corners))
