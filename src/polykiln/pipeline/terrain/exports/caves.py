"""Caves in terrain.glb. Each fills the window that was cut for it, and takes the ground's own vertices on its rim."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F32_2D, Array
from polykiln.core.material import Material
from polykiln.core.terrain import Cave, Grid, GroundLayer
from polykiln.geometry.color import srgb_to_linear
from polykiln.geometry.terrain.caves.meshes import cave_mesh
from polykiln.pipeline.terrain.exports.dressing import Maps
from polykiln.pipeline.terrain.exports.parts import Part
from polykiln.synth.terrain.colors import mean_color

# Of the colour that is left where no sky shows: the user may bring a light.
_DARKEST = 0.25


def cave_parts(
    cave: Cave, grid: Grid, layers: Sequence[GroundLayer], maps: Maps, ground_points: F32_2D, material: Material
) -> list[Part]:
    """The open ground in its window, which wears the ground's colour map, and its walls, which are painted."""
    mesh = cave_mesh(cave, grid, rim_bits=grid.cell_bits)
    points, heights = mesh.points / 2**grid.cell_bits, mesh.heights.copy()
    _join_rim(points[: mesh.rim_count], heights, ground_points, cave)
    positions = np.insert(points * grid.cell_size, 1, heights, axis=1).astype(np.float32)
    shared = {"POSITION": positions, "NORMAL": mesh.normals}
    light = np.repeat(_DARKEST + (1 - _DARKEST) * mesh.sky[:, None], 3, axis=1)
    material = replace(material, name="cave_ground", normal_texture=None)
    if maps.colors is None:
        return [Part(mesh.triangles, shared | {"COLOR_0": light}, material)]
    columns, rows = np.round(maps.texels_at(points)).astype(int).T
    outside = srgb_to_linear(maps.colors[rows, columns] / 255)
    paint = (outside + mesh.wall[:, None] * (mean_color(layers[cave.layer]) - outside)) * light
    # The factor holds as much of the colour as it can, for engines that pass over vertex colours.
    red, green, blue = brightest = np.maximum(paint.max(axis=0), 1e-3)
    walls = replace(material, name="cave_walls", base_color=(red, green, blue, 1.0), base_color_texture=None)
    is_wall = (mesh.wall > 0)[mesh.triangles].any(axis=1)
    parts = (
        Part(mesh.triangles[~is_wall], shared | {"TEXCOORD_0": maps.uvs_at(points), "COLOR_0": light}, material),
        Part(mesh.triangles[is_wall], shared | {"COLOR_0": (paint / brightest).astype(np.float32)}, walls),
    )
    return [_without_unused(part) for part in parts if len(part.faces)]


def _join_rim(rim: Array, heights: Array, ground_points: F32_2D, cave: Cave) -> None:
    top, left, rows, columns = cave.window
    x, z = ground_points[:, 0], ground_points[:, 1]
    near = ground_points[(x >= left) & (x < left + columns) & (z >= top) & (z < top + rows)]
    ground = np.full((rows, columns), np.nan, np.float32)
    ground[near[:, 1].astype(int) - top, near[:, 0].astype(int) - left] = near[:, 2]
    found = ground[rim[:, 1].astype(int) - top, rim[:, 0].astype(int) - left]
    # There is no ground beside a hole, or the map's edge.
    heights[: len(rim)] = np.where(np.isnan(found), heights[: len(rim)], found)


def _without_unused(part: Part) -> Part:
    used, corners = np.unique(part.faces, return_inverse=True)
    faces = corners.reshape(-1, 3).astype(np.int32)
    return Part(faces, {name: rows[used] for name, rows in part.attributes.items()}, part.material)
