"""A height mesh's normals and tangents, and the normal map that gives it back the slopes that it lost."""

import numpy as np

from polykiln.compiler.terrain.mesh.measuring import point_in
from polykiln.compiler.terrain.mesh.scanning import columns_in, doubled_area, outline_of
from polykiln.core.arrays import F32_2D, F32_3D, F64_2D, I32_2D, U8_3D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.geometry.vectors import Vector, add_scaled, cross, dot, load, normalize, subtract


def vertex_normals(positions: F32_2D, faces: I32_2D) -> F32_2D:
    """By area, so that a thin triangle, whose slope says little, counts for little."""
    normals = np.zeros(positions.shape, np.float32)
    _sum_normals(positions, faces, normals)
    return normals


def tangents_of(normals: F32_2D) -> F32_2D:
    """Where u runs along +X and v along +Z."""
    length = np.hypot(normals[:, 0], normals[:, 1])
    return np.stack([normals[:, 1] / length, -normals[:, 0] / length, 0 * length, np.ones_like(length)], axis=1)


def normal_map(texels: Array, faces: I32_2D, normals: F32_2D, slopes: F32_3D) -> U8_3D:
    """`texels` are each vertex's column and row in `slopes`, which are the rises for a metre along X and Z."""
    pixels = np.empty((*slopes.shape[:2], 3), np.uint8)
    pixels[..., :2], pixels[..., 2] = 128, 255
    points = np.zeros((len(texels), 3))
    points[:, :2] = texels
    _encode_normals(points, faces, normals, tangents_of(normals), np.ascontiguousarray(slopes, np.float32), pixels)
    return pixels


@kernel
def _sum_normals(positions: F32_2D, faces: I32_2D, normals: F32_2D) -> None:
    for face in range(len(faces)):
        a = load(positions, faces[face, 0])
        normal = cross(subtract(load(positions, faces[face, 1]), a), subtract(load(positions, faces[face, 2]), a))
        for corner in range(3):
            for axis in range(3):
                normals[faces[face, corner], axis] += normal[axis]
    for vertex in range(len(normals)):
        normals[vertex, 0], normals[vertex, 1], normals[vertex, 2] = normalize(load(normals, vertex))


@inline
def _blended(rows: F32_2D, faces: I32_2D, face: int, shares: Vector) -> Vector:
    total = 0.0, 0.0, 0.0
    for corner in range(3):
        total = add_scaled(total, load(rows, faces[face, corner]), shares[corner])
    return normalize(total)


@kernel
def _encode_normals(
    points: F64_2D, faces: I32_2D, normals: F32_2D, tangents: F32_2D, slopes: F32_3D, pixels: U8_3D
) -> None:
    for face in range(len(faces)):
        a, b, c = point_in(points, faces[face, 0]), point_in(points, faces[face, 2]), point_in(points, faces[face, 1])
        outline = outline_of(a, b, c)
        for row in range(int(np.ceil(outline[0])), min(int(outline[2]) + 1, pixels.shape[0])):
            first, last = columns_in(outline, row)
            for column in range(first, min(last + 1, pixels.shape[1])):
                at = float(column), float(row), 0.0
                shares = doubled_area(b, c, at), doubled_area(a, b, at), doubled_area(c, a, at)
                normal, tangent = _blended(normals, faces, face, shares), _blended(tangents, faces, face, shares)
                wanted = -np.float64(slopes[row, column, 0]), 1.0, -np.float64(slopes[row, column, 1])
                local = normalize((dot(wanted, tangent), dot(wanted, cross(normal, tangent)), dot(wanted, normal)))
                for channel in range(3):
                    pixels[row, column, channel] = np.uint8(128.0 + 127.499 * local[channel])
