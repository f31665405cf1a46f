"""An FBX mesh's polygons and attributes."""

from collections.abc import Callable

import numpy as np
import ufbx

from polykiln.core.arrays import F64_1D, I32_1D, Array
from polykiln.core.mesh import INFINITELY_SHARP, Attribute, Creases, PolyMesh, Rules
from polykiln.formats.checks import check_indices, check_size
from polykiln.formats.fbx.binding import Held, integers, numbers
from polykiln.formats.values import flip_v, linear_colors, positions_and_origin, stack_columns
from polykiln.geometry.polygons import face_starts_of, smallest_attribute, without_holes, without_lines


def read_mesh(mesh: Held, warnings: list[str], *, is_from_blender: bool) -> tuple[PolyMesh, F64_1D]:
    """With the point that its positions are measured from. Its material ids are places in a node's own list."""
    check_size(triangles=mesh.num_triangles, vertices=mesh.num_vertices)
    columns = list(numbers(mesh.vertices).T)
    positions, origin = (stack_columns(columns), np.zeros(3)) if mesh.skin_deformers else positions_and_origin(columns)
    sizes = numbers(mesh.faces)[:, 1].astype(np.int32)
    corners = integers(mesh.vertex_indices)[: sizes.sum()]
    check_indices(corners, len(positions))

    def attribute(source: Held, convert: Callable[[Array], Array]) -> Attribute | None:
        if not source.exists or not source.values:
            return None
        values, indices = convert(numbers(source.values)), integers(source.indices)[: len(corners)]
        if (is_unset := (indices < 0) | (indices >= len(values))).any():
            indices[is_unset] = len(values)
            values = np.concatenate([values, np.full_like(values[:1], convert is _colors)])
        return smallest_attribute(values, indices, corners, len(positions))

    normals = attribute(mesh.vertex_normal, _floats)
    tangents = normals and attribute(mesh.vertex_tangent, _floats)
    bitangents = tangents and attribute(mesh.vertex_bitangent, _floats)
    uv_sets = [attribute(each.vertex_uv, lambda uvs: flip_v(_floats(uvs))) for each in mesh.uv_sets]
    if len(mesh.color_sets) > 1:
        warnings.append("Only the first set of vertex colours was read.")
    read = PolyMesh(
        positions=positions,
        corners=corners,
        face_starts=face_starts_of(sizes),
        normals=normals if normals and normals.values.any() else None,
        tangents=_signed(normals, tangents, bitangents, corners) if normals and tangents and bitangents else None,
        uv_sets=tuple(each or Attribute(np.zeros((len(positions), 2), np.float32)) for each in uv_sets),
        colors=attribute(mesh.vertex_color, _colors),
        material_ids=integers(mesh.face_material) if mesh.face_material else np.zeros(len(sizes), np.int32),
        group_ids=integers(mesh.face_group) if len(mesh.face_groups) > 1 else None,
        group_names=tuple(group.name or str(group.id) for group in mesh.face_groups),
        creases=_creases(mesh, corners),
        rules=_rules(mesh, is_from_blender),
        name=mesh.name,
    )
    return without_holes(without_lines(read, warnings)), origin


def _rules(mesh: Held, is_from_blender: bool) -> Rules:
    """FBX does not say how UVs subdivide, so they follow the exporting tool's default."""
    return Rules(
        boundary="edge-and-corner"
        if mesh.subdivision_boundary == ufbx.SubdivisionBoundary.SHARP_CORNERS
        else "edge-only",
        linear_uvs="boundaries" if is_from_blender else "corners-plus1",
        is_stated=mesh.subdivision_display_mode != ufbx.SubdivisionDisplayMode.DISABLED,
        holes=np.flatnonzero(numbers(mesh.face_hole) if mesh.face_hole else []).astype(np.int32),
    )


def _signed(normals: Attribute, tangents: Attribute, bitangents: Attribute, corners: I32_1D) -> Attribute:
    normal, tangent, bitangent = (each.values[each.rows(corners)] for each in (normals, tangents, bitangents))
    signs = np.where(np.vecdot(np.cross(normal, tangent), bitangent) < 0, np.float32(-1), np.float32(1))
    return Attribute(np.column_stack([tangent, signs]), np.arange(len(corners), dtype=np.int32))


def _floats(rows: Array) -> Array:
    return rows.astype(np.float32)


def _colors(rows: Array) -> Array:
    return linear_colors(list(rows.T), 1.0)


def _creases(mesh: Held, corners: I32_1D) -> Creases | None:
    """ufbx gives sharpness from 0 to 1, and an edge as two corners."""
    of_edges, of_vertices = numbers(mesh.edge_crease), np.zeros(mesh.num_vertices)
    if mesh.vertex_crease.exists:
        of_vertices[corners] = numbers(mesh.vertex_crease.values)[integers(mesh.vertex_crease.indices)[: len(corners)]]
    edges, vertices = np.flatnonzero(of_edges > 0), np.flatnonzero(of_vertices > 0)
    if not len(edges) + len(vertices):
        return None
    return Creases(
        corners[numbers(mesh.edges)[edges]].reshape(-1, 2),
        _floats(of_edges[edges].clip(max=1) * INFINITELY_SHARP),
        vertices.astype(np.int32),
        _floats(of_vertices[vertices].clip(max=1) * INFINITELY_SHARP),
    )
