"""Tangents as MikkTSpace defines them (Mikkelsen 2008, "Simulation of Wrinkled Surfaces Revisited")."""

import math

import numpy as np

from polykiln.core.arrays import F32_2D, I32_1D, I32_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.parallel import parallel_map, ranges, run_ranges
from polykiln.geometry.grouping import first_equal_rows, number_firsts, take_rows
from polykiln.geometry.normals import angle_of
from polykiln.geometry.topology import VertexCorners, corners_by_vertex, next_corner, previous_corner, twin_edges
from polykiln.geometry.union_find import find_root, join_sets
from polykiln.geometry.vectors import Vector, add_scaled, cross, dot, length, load, normalize, store, subtract


def mikk_tangents(mesh: Mesh, uv_set: int = 0) -> Attribute:
    """Unit tangents along u, with their own indices. `cross(normal, tangent) * w` points up the image, as in glTF.

    Corners share a tangent where position, normal and UV are equal, their faces meet edge to edge,
    and both or neither are mirrored. The mesh must have normals.
    """
    if mesh.normals is None:
        raise ValueError("tangents need normals")
    uvs = mesh.uv_sets[uv_set]
    normal_rows = mesh.normals.rows(mesh.faces).reshape(-1)
    wedges, wedge_count = _wedges(mesh, mesh.normals, uvs)
    around = corners_by_vertex(wedges, wedge_count)
    along_u = _face_tangents(mesh, uvs)
    fans = np.arange(wedges.size, dtype=np.int32)
    twins = twin_edges(wedges, wedge_count, around)
    run_ranges(_join_fans, wedge_count, wedges.reshape(-1), around, twins, along_u, fans)
    tangents = np.zeros((len(number_firsts(fans)), 4), np.float32)
    surface = mesh.positions, mesh.faces.reshape(-1), mesh.normals.values, normal_rows
    run_ranges(_sum_fans, wedge_count, *surface, around, along_u, fans, tangents)
    return Attribute(tangents, fans.reshape(-1, 3))


def _wedges(mesh: Mesh, normals: Attribute, uvs: Attribute) -> tuple[I32_2D, int]:
    """A number for each corner, shared by those with equal position, normal and UV."""
    attributes = Attribute(mesh.positions), normals, uvs
    rows = [take_rows(first_equal_rows(each.values), each.rows(mesh.faces).reshape(-1)) for each in attributes]
    wedges = first_equal_rows(np.stack(rows, axis=1))
    return wedges.reshape(-1, 3), len(number_firsts(wedges))


def _face_tangents(mesh: Mesh, uvs: Attribute) -> F32_2D:
    """Per face: the unit direction in which u grows, and the bitangent's sign. All zero where the UVs have no area."""
    tangents = np.empty((len(mesh.faces), 4), np.float32)

    def derive(span: tuple[int, int]) -> None:
        some = slice(*span)
        corners = mesh.positions[mesh.faces[some]].astype(np.float64)
        texels = np.nan_to_num(uvs.values[uvs.rows(mesh.faces)[some]]).astype(np.float64)
        edges, steps = corners[:, 1:] - corners[:, :1], texels[:, 1:] - texels[:, :1]
        sign = np.sign(steps[:, 1, 0] * steps[:, 0, 1] - steps[:, 0, 0] * steps[:, 1, 1])
        direction = (edges[:, 1] * steps[:, 0, 1:] - edges[:, 0] * steps[:, 1, 1:]) * sign[:, None]
        size = np.linalg.norm(direction, axis=1)
        tangents[some, :3], tangents[some, 3] = direction / np.maximum(size, 1e-300)[:, None], sign * (size > 0)

    parallel_map(derive, ranges(len(mesh.faces), 16_384))
    return tangents


@kernel
def _join_fans(
    start: int, stop: int, wedges: I32_1D, around: VertexCorners, twins: I32_1D, along_u: F32_2D, fans: I32_1D
) -> None:
    for wedge in range(start, stop):
        for slot in range(around.starts[wedge], around.starts[wedge + 1]):
            corner = around.corners[slot] + 0
            if twins[corner] < 0 or wedges[twins[corner]] == wedge:
                continue
            # A root stands for its fan's sign. A fan without one joins the first neighbour that it meets.
            first, second = find_root(fans, corner), find_root(fans, next_corner(twins[corner]))
            first_sign, second_sign = along_u[first // 3, 3], along_u[second // 3, 3]
            if first_sign == second_sign:
                join_sets(fans, first, second)
            elif first_sign == 0.0:
                fans[first] = second
            elif second_sign == 0.0:
                fans[second] = first
        for slot in range(around.starts[wedge], around.starts[wedge + 1]):
            fans[around.corners[slot]] = find_root(fans, around.corners[slot] + 0)


@inline
def _flatten(direction: Vector, normal: Vector) -> Vector:
    return normalize(add_scaled(direction, normal, -dot(direction, normal)))


@inline
def _normal_at(normals: Array, row: int) -> Vector:
    normal = load(normals, row)
    return normalize(normal) if math.isfinite(dot(normal, normal)) else (0.0, 0.0, 0.0)


@kernel
def _sum_fans(
    start: int,
    stop: int,
    positions: F32_2D,
    vertices: I32_1D,
    normals: F32_2D,
    normal_rows: I32_1D,
    around: VertexCorners,
    along_u: F32_2D,
    fans: I32_1D,
    tangents: F32_2D,
) -> None:
    for wedge in range(start, stop):
        corners = around.corners[around.starts[wedge] : around.starts[wedge + 1]]
        here, normal = load(positions, vertices[corners[0]]), _normal_at(normals, normal_rows[corners[0]])
        for corner in corners:
            ahead = _flatten(subtract(load(positions, vertices[next_corner(corner)]), here), normal)
            behind = _flatten(subtract(load(positions, vertices[previous_corner(corner)]), here), normal)
            angle = angle_of(length(cross(ahead, behind)) + 1e-9, dot(ahead, behind))
            fan, face = fans[corner], corner // 3
            store(tangents, fan, add_scaled(load(tangents, fan), _flatten(load(along_u, face), normal), angle))
            tangents[fan, 3] += along_u[face, 3]
        for corner in corners:
            fan = fans[corner]
            tangent = _flatten(load(tangents, fan), normal)
            if dot(tangent, tangent) < 0.5 or abs(dot(tangent, normal)) > 0.01:
                tangent = _flatten((1.0, 0.0, 0.0) if abs(normal[0]) < 0.7 else (0.0, 1.0, 0.0), normal)
            store(tangents, fan, tangent)
            tangents[fan, 3] = -1.0 if tangents[fan, 3] < 0.0 else 1.0
