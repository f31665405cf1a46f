"""Whether maps can be baked on a cage's own UVs."""

from dataclasses import replace

import numpy as np

from polykiln.compiler.bake.source import triangle_areas
from polykiln.compiler.bake.texels import cover, lay_out
from polykiln.compiler.bake.tiles import tiles_of
from polykiln.compiler.subdiv.surface import limit_mesh
from polykiln.core.arrays import I32_1D
from polykiln.core.mesh import Mesh, PolyMesh
from polykiln.geometry.sampling import face_areas

_SIZE = 512
# Shares of the surface: that may lack texels of its own, and of the square that it must use.
_MOST_FAULTY, _LEAST_USED = 0.02, 0.1
_MARGIN = 2e-3


def own_pages(cage: PolyMesh, most: int) -> I32_1D | None:
    """Each face's atlas: one for all, or else one for each material. None where UVs tile, overlap or are missing."""
    if not cage.uv_sets or cage.material_ids is None:
        return None
    by_material = np.unique(cage.material_ids, return_inverse=True)[1].astype(np.int32)
    for pages in (0 * by_material, by_material)[: 1 + (0 < by_material.max() < most)]:
        mesh = limit_mesh(replace(cage, material_ids=pages, uv_sets=cage.uv_sets[:1]), 1)
        if all(_is_usable(mesh, page) for page in range(pages.max() + 1)):
            return pages
    return None


def _is_usable(mesh: Mesh, page: int) -> bool:
    is_own, (uvs,) = mesh.material_ids == page, mesh.uv_sets
    corners, areas = uvs.values[uvs.rows(mesh.faces)[is_own]], face_areas(mesh.positions, mesh.faces[is_own])
    flat = triangle_areas(corners)
    if not (np.abs(corners - 0.5) <= 0.5 + _MARGIN).all() or flat.sum() < _LEAST_USED:
        return False
    layout = lay_out(mesh, page, _SIZE)
    covered = sum(int(cover(layout, tile).inside.sum()) for tile in tiles_of(_SIZE)) / _SIZE**2
    return bool(covered > (1 - _MOST_FAULTY) * flat.sum() and areas[flat == 0].sum() <= _MOST_FAULTY * areas.sum())
