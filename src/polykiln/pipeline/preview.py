"""The rough asset that `--watch` writes first: one coarse level, with small maps baked from the real source."""

import math
from dataclasses import replace

import numpy as np

from polykiln.core.mesh import Mesh
from polykiln.geometry.compact import drop_unused_vertices
from polykiln.geometry.grouping import first_equal_rows, group_sums, number_firsts, take_rows
from polykiln.geometry.parts import vertex_parts
from polykiln.geometry.sampling import face_areas
from polykiln.pipeline.options import Options
from polykiln.pipeline.options.maps import DEFAULT_TEXTURE_SIZE
from polykiln.pipeline.plan import Plan

_TRIANGLES = 2_500
_TEXTURE_SIZE = 384
# These take one ray a texel.
_MAPS = ("normal", "color", "roughness", "metallic", "emissive")
# Enough that the simplifier, and not the grid, decides the shape.
_CLUSTERED_TRIANGLES = 12 * _TRIANGLES


def for_preview(options: Options, plan: Plan) -> tuple[Options, Plan]:
    size = min(options.texture_size or DEFAULT_TEXTURE_SIZE, _TEXTURE_SIZE)
    options = replace(options, max_error=None, pixels=None, lods=1, lightmap_size=None)
    options = replace(options, texture_size=size, texel_density=None, atlases=1, device="cpu")
    if plan.look == "source" and not plan.keeps_triangles:  # a small bake is quicker than keeping the UVs
        plan = replace(plan, look="baked", maps=("normal", "color"))
    maps = tuple(name for name in plan.maps if name in _MAPS) or ("normal",) * (plan.look == "baked")
    return options, replace(plan, ceiling=min(plan.ceiling or _TRIANGLES, _TRIANGLES), maps=maps, follows_detail=False)


def clustered(mesh: Mesh) -> Mesh:
    """The vertices in each cell of a grid become one (Rossignac and Borrel 1993): crude, but far quicker to reduce."""
    if len(mesh.faces) < 2 * _CLUSTERED_TRIANGLES:
        return mesh
    # A surface crosses about 1.5 cells for each cell's face of its area, and has two triangles to a vertex.
    cell = math.sqrt(3 * face_areas(mesh.positions, mesh.faces).sum(dtype=np.float64) / _CLUSTERED_TRIANGLES)
    parts = vertex_parts(mesh)
    clusters = first_equal_rows(np.floor(mesh.positions / np.float32(max(cell, 1e-6))).astype(np.int32), parts)
    number_firsts(clusters)
    sums = group_sums(clusters, mesh.positions)
    a, b, c = (faces := take_rows(clusters, mesh.faces)).T
    kept = np.flatnonzero((a != b) & (b != c) & (c != a))
    if len(kept) == 0:  # dust, each speck inside one cell
        return mesh
    positions = (sums / np.bincount(clusters)[:, None]).astype(np.float32)
    return drop_unused_vertices(Mesh(positions=positions, faces=faces[kept], part_ids=mesh.part_ids[kept]))
