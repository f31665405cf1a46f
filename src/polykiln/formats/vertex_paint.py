"""Vertex colours beside a texture, in formats that do not say how the two combine."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.geometry.polygons import face_sizes


def yield_to_textures(mesh: PolyMesh, materials: Sequence[Material], warnings: list[str]) -> PolyMesh:
    """Whiten the colours of textured faces: scanners store one photograph in both, and a `Scene` multiplies them."""
    if mesh.colors is None or mesh.material_ids is None or not mesh.uv_sets:
        return mesh
    is_textured = np.array([*(each.base_color_texture is not None for each in materials), False])[mesh.material_ids]
    if not is_textured.any():
        return mesh
    colors = mesh.colors.values
    if (colors != colors[0]).any():
        warnings.append("Vertex colours are left out where a texture gives the colour.")
    if is_textured.all():
        return replace(mesh, colors=None)
    rows = np.where(np.repeat(is_textured, face_sizes(mesh)), np.int32(len(colors)), mesh.colors.rows(mesh.corners))
    return replace(mesh, colors=Attribute(np.concatenate([colors, np.ones_like(colors[:1])]), rows))
