"""terrain.glb: the whole map as one textured mesh."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polykiln.compiler.terrain.mesh.chunk import HeightMesh
from polykiln.compiler.terrain.mesh.shading import tangents_of, vertex_normals
from polykiln.compiler.terrain.mesh.stage import Relief
from polykiln.core.arrays import F32_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import Background
from polykiln.core.terrain import Cave, Grid
from polykiln.geometry.vertex_cache import cache_order
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.terrain.exports.bounds import cells_of, meshed_within
from polykiln.pipeline.terrain.exports.caves import cave_parts
from polykiln.pipeline.terrain.exports.cover import Cover
from polykiln.pipeline.terrain.exports.dressing import Maps
from polykiln.pipeline.terrain.exports.parts import Part, glb_of

# A mesh with a vertex at more of its samples than this has lost too little to need a normal map.
_DENSE_SHARE = 0.4


def whole_glb(
    relief: Relief, cover: Cover, caves: Sequence[Cave], max_error: float | None, observer: Observer
) -> tuple[bytes, dict[str, Any]]:
    """And its report."""
    grid, start = relief.grid, time.perf_counter()
    with observer.task("mesh") as progress:
        meshed = meshed_within(replace(relief, cutouts=[cave.window for cave in caves]), max_error, progress)
    mesh, mesh_seconds = meshed.mesh, time.perf_counter() - start
    if not len(mesh.faces):
        raise PolykilnError("terrain.glb: every cell of the map is a hole, so there is nothing to export.")
    with observer.task("terrain.glb"):
        ordering = Background(lambda: mesh.faces.take(cache_order(mesh.faces, len(mesh.points)), axis=0))
        maps = Maps.of(relief, cover, cover.lattice)
        parts = [_ground(HeightMesh(mesh.points, ordering.result()), grid, maps)]
        for cave in caves:
            parts += cave_parts(cave, grid, cover.layers, maps, mesh.points, parts[0].material)
        data = glb_of(parts)
    return data, {
        "max_error": meshed.bound,
        "is_chosen": max_error is None,
        "measured_error": meshed.error,
        "triangles": sum(len(part.faces) for part in parts),
        "vertices": sum(len(part.attributes["POSITION"]) for part in parts),
        "mesh_seconds": round(mesh_seconds, 3),
    }


def _positions_of(points: Array, grid: Grid) -> F32_2D:
    positions = np.empty(points.shape, np.float32)
    positions[:, 0], positions[:, 2] = (points[:, axis] * np.float64(grid.cell_size[axis]) for axis in range(2))
    positions[:, 1] = points[:, 2]
    return positions


def _ground(mesh: HeightMesh, grid: Grid, maps: Maps) -> Part:
    positions = _positions_of(mesh.points, grid)
    normals = vertex_normals(positions, mesh.faces)
    attributes = {"POSITION": positions, "NORMAL": normals, "TEXCOORD_0": maps.uvs_at(mesh.points)}
    if len(positions) > _DENSE_SHARE * min(cells_of(grid), maps.slopes[..., 0].size):
        return Part(mesh.faces, attributes, maps.material(mesh.points, mesh.faces, None))
    attributes["TANGENT"] = tangents_of(normals)
    return Part(mesh.faces, attributes, maps.material(mesh.points, mesh.faces, normals))
