"""What pages hold of each vertex: only what their materials show."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polykiln.compiler.cluster.vertices import Columns
from polykiln.core.material import TEXTURE_SLOTS, Material
from polykiln.core.mesh import Mesh
from polykiln.formats.unit_vectors import filled, has_direction
from polykiln.geometry.tangents import mikk_tangents


def columns_for(mesh: Mesh, materials: Sequence[Material]) -> Columns:
    return Columns.of(mesh, shows_uvs=any(getattr(each, slot) for each in materials for slot in TEXTURE_SLOTS))


def with_needed_tangents(mesh: Mesh, materials: Sequence[Material]) -> Mesh:
    worn = np.flatnonzero(np.bincount(mesh.material_ids)).tolist()
    if not mesh.uv_sets or not any(materials[number].normal_texture for number in worn):
        return replace(mesh, tangents=None)
    if mesh.tangents and has_direction(mesh.tangents.values[:, :3])[mesh.tangents.rows(mesh.faces)].all():
        return mesh
    return replace(mesh, tangents=filled(mesh.tangents, mikk_tangents(mesh), mesh.faces))
