"""Index and attribute arithmetic on a `PolyMesh`, whose faces may have any number of corners."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import I32_1D, Array
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.geometry.edge_keys import edge_keys
from polykiln.geometry.unique_rows import unique_rows


def starts_of(sizes: Array) -> I32_1D:
    starts = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=starts[1:])
    return starts


def face_starts_of(sizes: Array) -> I32_1D | None:
    return None if (sizes == 3).all() else starts_of(sizes)


def face_sizes(mesh: PolyMesh) -> Array:
    return np.broadcast_to(np.int32(3), mesh.face_count) if mesh.face_starts is None else np.diff(mesh.face_starts)


def spans(starts: Array, sizes: Array, step: int = 1) -> Array:
    """`start, start + step, ...` for each start and size, joined."""
    ends = np.cumsum(sizes, dtype=np.int64)
    joined: Array = np.repeat(starts - (ends - sizes) * step, sizes)
    joined += np.arange(0, len(joined) * step, step)
    return joined


def map_attributes(mesh: PolyMesh, change: Callable[[Attribute], Attribute]) -> PolyMesh:
    return replace(
        mesh,
        normals=mesh.normals and change(mesh.normals),
        tangents=mesh.tangents and change(mesh.tangents),
        colors=mesh.colors and change(mesh.colors),
        uv_sets=tuple(map(change, mesh.uv_sets)),
    )


def smallest_attribute(values: Array, indices: Array, corners: I32_1D, vertex_count: int) -> Attribute:
    """With a row per vertex, if each vertex's corners agree. Exporters often write one per corner regardless."""
    rows = np.zeros(vertex_count, np.int32)
    rows[corners] = indices
    chosen = rows[corners]
    others = np.flatnonzero(chosen != indices)
    if np.array_equal(values.take(chosen[others], axis=0), values.take(indices[others], axis=0)):
        return Attribute(values.take(rows, axis=0))
    return Attribute(values, indices.astype(np.int32, copy=False))


def take_polygons(mesh: PolyMesh, faces: Array) -> PolyMesh:
    """The faces at these indices, over the same vertices."""
    if mesh.face_starts is None:
        starts, sizes = 3 * faces, np.full(len(faces), 3, np.int32)
    else:
        starts, sizes = mesh.face_starts[faces], mesh.face_starts[faces + 1] - mesh.face_starts[faces]
    is_run = len(faces) > 0 and bool((np.diff(faces) == 1).all())
    corners = slice(starts[0], starts[-1] + sizes[-1]) if is_run else spans(starts, sizes)
    return replace(
        map_attributes(
            mesh, lambda each: each if each.indices is None else replace(each, indices=each.indices[corners])
        ),
        corners=mesh.corners[corners],
        face_starts=face_starts_of(sizes),
        material_ids=None if mesh.material_ids is None else mesh.material_ids[faces],
        group_ids=None if mesh.group_ids is None else mesh.group_ids[faces],
        patches=mesh.patches and mesh.patches.take(faces),
        rules=mesh.rules and replace(mesh.rules, holes=_places_among(faces, mesh.rules.holes)),
    )


def _places_among(faces: Array, chosen: Array) -> I32_1D:
    return np.flatnonzero(np.isin(faces, chosen) if len(chosen) else chosen).astype(np.int32)


def half_edges(mesh: PolyMesh) -> Array:
    """For each corner, its vertex and the next of its face."""
    starts, following = starts_of(face_sizes(mesh)), np.arange(1, len(mesh.corners) + 1)
    has_corners = np.diff(starts) > 0
    following[starts[1:][has_corners] - 1] = starts[:-1][has_corners]
    return np.stack([mesh.corners, mesh.corners[following]], axis=1)


def are_edges(mesh: PolyMesh, pairs: Array) -> Array:
    return np.isin(edge_keys(*pairs.T), edge_keys(*half_edges(mesh).T))


def rewound(mesh: PolyMesh) -> PolyMesh:
    sizes = face_sizes(mesh)
    backwards = spans(starts_of(sizes)[1:] - 1, sizes, -1)
    mesh = map_attributes(
        mesh, lambda each: each if each.indices is None else replace(each, indices=each.indices[backwards])
    )
    return replace(mesh, corners=mesh.corners[backwards], patches=mesh.patches and mesh.patches.swapped((2, 1, 0)))


def split_vertices(mesh: PolyMesh) -> PolyMesh:
    """With one row of every attribute per vertex, and so without creases. The mesh has no skin or morphs."""
    attributes = (mesh.normals, mesh.tangents, mesh.colors, *mesh.uv_sets)
    own_indices = [each.indices for each in attributes if each and each.indices is not None]
    if not own_indices:
        return mesh
    firsts, corners = unique_rows(np.stack([mesh.corners, *own_indices], axis=1))
    split = map_attributes(mesh, lambda each: Attribute(each.values[each.rows(mesh.corners)[firsts]]))
    return _over_vertices(replace(split, creases=None), mesh.corners[firsts], corners)


def without_unused_rows(mesh: PolyMesh) -> PolyMesh:
    """With only the vertices and attribute rows that faces use. The mesh has no skin or morphs."""
    vertices, corners = used_rows(mesh.corners)

    def trim(attribute: Attribute) -> Attribute:
        rows, indices = (vertices, None) if attribute.indices is None else used_rows(attribute.indices)
        return Attribute(attribute.values[rows], indices)

    if mesh.creases:
        numbers = np.full(len(mesh.positions), -1, np.int32)
        numbers[vertices] = np.arange(len(vertices))
        mesh = replace(mesh, creases=mesh.creases.renumbered(numbers))
    return _over_vertices(map_attributes(mesh, trim), vertices, corners)


def _over_vertices(mesh: PolyMesh, vertices: Array, corners: Array) -> PolyMesh:
    shell = mesh.shell and mesh.shell.take(vertices)
    return replace(mesh, positions=mesh.positions[vertices], corners=corners, shell=shell)


def without_lines(mesh: PolyMesh, warnings: list[str]) -> PolyMesh:
    """Drop the faces that have fewer than three corners."""
    if mesh.face_starts is None or (is_face := np.diff(mesh.face_starts) >= 3).all():
        return mesh
    warnings.append(f"Left out faces with fewer than three corners: {np.count_nonzero(~is_face):,}.")
    return take_polygons(mesh, np.flatnonzero(is_face))


def without_holes(mesh: PolyMesh) -> PolyMesh:
    """They still shape a subdivided surface, so the whole is kept as `uncut`."""
    if mesh.rules is None or len(mesh.rules.holes) == 0:
        return mesh
    return replace(take_polygons(mesh, np.delete(np.arange(mesh.face_count), mesh.rules.holes)), uncut=mesh)


def with_holes(mesh: PolyMesh) -> PolyMesh:
    if (whole := mesh.uncut) is None:
        return mesh
    assert whole.rules
    ids = None
    if mesh.material_ids is not None:
        ids = np.full(whole.face_count, mesh.material_ids[0], np.int32)
        ids[np.delete(np.arange(whole.face_count), whole.rules.holes)] = mesh.material_ids
    colors = mesh.colors and whole.colors
    return replace(whole, material_ids=ids, colors=colors, skin=mesh.skin, morphs=mesh.morphs, name=mesh.name)


def faces_by_id(ids: Array) -> list[tuple[int, Array]]:
    """Each id, in rising order, with its faces. Ids come in runs, so only the runs are sorted."""
    if len(ids) == 0:
        return []
    starts = np.concatenate([[0], np.flatnonzero(ids[1:] != ids[:-1]) + 1])
    sizes = np.diff(starts, append=len(ids))
    order = np.argsort(ids[starts], kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(ids[starts[order]])) + 1)
    return [(int(ids[starts[runs[0]]]), spans(starts[runs], sizes[runs])) for runs in groups]


def used_rows(indices: Array) -> tuple[Array, Array]:
    """The rows that `indices` name, in rising order, and `indices` counted among those alone."""
    low, high = (int(indices.min()), int(indices.max())) if indices.size else (0, 0)
    if high - low > 8 * indices.size:  # a small part of a large file must not cost as much as the file
        rows, renumbered = np.unique(indices, return_inverse=True)
        return rows, renumbered.astype(np.int32).reshape(indices.shape)
    used = np.zeros(high - low + 1, np.bool_)
    shifted = indices - low if low else indices
    used[shifted] = True
    renumbered = shifted if used.all() else (np.cumsum(used, dtype=np.int32) - 1)[shifted]
    return np.flatnonzero(used) + low, renumbered


def strip_triangles(indices: Array, places: Array) -> Array:
    """Triangles of strips, given each index's place in its strip. Those that only join two strips are left out."""
    last = np.flatnonzero(places >= 2)
    odd = places[last] & 1
    a, b, c = indices[last - 2], indices[last - 1 + odd], indices[last - odd]
    triangles: Array = np.stack([a, b, c], axis=1)[(a != b) & (b != c) & (a != c)]
    return triangles
