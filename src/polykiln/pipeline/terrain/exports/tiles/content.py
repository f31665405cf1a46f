"""One tile's GLB."""

import numpy as np

from polykiln.compiler.terrain.mesh.shading import tangents_of, vertex_normals
from polykiln.core.arrays import F64_2D, I32_2D, Array
from polykiln.geometry.vertex_cache import cache_order
from polykiln.pipeline.terrain.exports.dressing import Maps
from polykiln.pipeline.terrain.exports.parts import Part
from polykiln.pipeline.terrain.exports.tiles.earth import Plane
from polykiln.pipeline.terrain.exports.tiles.quadtree import Tile
from polykiln.pipeline.terrain.exports.tiles.skirts import Skirts, borders_of, skirt_faces


def tile_part(tile: Tile, points: F64_2D, faces: I32_2D, maps: Maps, frame: Plane, skirts: Skirts) -> Part:
    """All tiles share one frame, so the vertices that two have in common are equal to the last bit."""
    normals = vertex_normals(frame.flat_positions(points).astype(np.float32), faces)
    sources, all_points = [np.arange(len(points))], [points]
    all_faces = [faces[cache_order(faces, len(points))]]
    for border in borders_of(tile.grid, tile.window, points, faces):
        # A tile knows only half of the triangles round these.
        normals[border.vertices] = _normals_of_ground(maps, points[border.vertices])
        if len(border.edges):
            all_faces.append(skirt_faces(border, sum(map(len, sources))))
            sources.append(border.vertices)
            all_points.append(skirts.hem(border, points))
    tangents, axes = tangents_of(normals), frame.axes(points)
    tangents[:, :3] = np.einsum("va,vab->vb", tangents[:, :3], axes)
    shared = {
        "NORMAL": np.einsum("va,vab->vb", normals, axes).astype(np.float32),
        "TANGENT": tangents,
        "TEXCOORD_0": maps.uvs_at(points),
    }
    attributes = {name: rows[np.concatenate(sources)] for name, rows in shared.items()}
    positions = frame.positions(np.concatenate(all_points)).astype(np.float32)
    return Part(np.concatenate(all_faces), {"POSITION": positions} | attributes, maps.material(points, faces, normals))


def _normals_of_ground(maps: Maps, points: F64_2D) -> Array:
    columns, rows = np.round(maps.texels_at(points)).astype(int).T
    normals = np.insert(-maps.slopes[rows, columns], 1, 1, axis=1)
    return np.asarray(normals / np.linalg.norm(normals, axis=1, keepdims=True))
