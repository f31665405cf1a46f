"""Which of an OBJ's faces make a part of their own, and how its smoothing groups shade them."""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import I32_1D
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.formats.unit_vectors import finite
from polykiln.geometry.polygons import face_sizes, faces_by_id, take_polygons, without_unused_rows
from polykiln.geometry.unique_rows import unique_rows

_NOT_SMOOTH = ("off", "0")


def split_parts(mesh: PolyMesh, names: list[str], part_ids: I32_1D) -> list[PolyMesh]:
    """A part with no name takes the mesh's."""
    if not part_ids.any():
        return [replace(mesh, name=names[0] or mesh.name)]
    parts = []
    for part, faces in faces_by_id(part_ids):
        own = without_unused_rows(take_polygons(mesh, faces))
        parts.append(replace(_with_own_groups(own), name=names[part] or mesh.name))
    return parts


def _with_own_groups(part: PolyMesh) -> PolyMesh:
    used, ids = np.unique([0] if part.group_ids is None else part.group_ids, return_inverse=True)
    if len(used) == 1:
        return replace(part, group_ids=None, group_names=())
    return replace(part, group_ids=ids.astype(np.int32), group_names=tuple(part.group_names[each] for each in used))


def joined_groups(mesh: PolyMesh, group_ids: I32_1D) -> I32_1D:
    """For each face, the first of the groups that its own touches, directly or through others.

    Maya and 3ds Max write objects as groups, but ZBrush and CAD tools write patches of one surface so, and those
    would crack if they were reduced apart.
    """
    firsts, place_of_vertex = unique_rows(mesh.positions + np.float32(0))  # adding zero turns -0 into 0
    places, groups = place_of_vertex[mesh.corners], np.repeat(group_ids, face_sizes(mesh))
    owners = np.empty(len(firsts), np.int32)
    owners[places] = groups
    differs = owners[places] != groups
    pairs = np.stack([owners[places[differs]], groups[differs]], axis=1)
    leaders = list(range(group_ids.max() + 1))

    def leader(group: int) -> int:
        while leaders[group] != group:
            leaders[group] = leaders[leaders[group]]
            group = leaders[group]
        return group

    for pair in pairs[unique_rows(pairs)[0]].tolist():
        first, second = sorted(map(leader, pair))
        leaders[second] = first
    return np.array([leader(group) for group in range(len(leaders))], np.int32)[group_ids]


def smoothing_normals(mesh: PolyMesh, names: list[str], ids: I32_1D) -> Attribute | None:
    """None where one state covers all faces: exporters write that by default, whatever the artist meant."""
    is_flat = np.array([name.lower() in ("", *_NOT_SMOOTH) for name in names])
    if len(names) < 2 or is_flat.all():
        return None
    from polykiln.geometry.normals import shading_normals
    from polykiln.geometry.triangulate import triangulate

    patches = np.where(is_flat[ids], ~np.arange(len(ids), dtype=np.int32), ids)
    firsts, rows = unique_rows(np.stack([mesh.corners, np.repeat(patches, face_sizes(mesh))], axis=1))
    apart = PolyMesh(positions=finite(mesh.positions[mesh.corners[firsts]]), corners=rows, face_starts=mesh.face_starts)
    return Attribute(shading_normals(triangulate(apart), 180.0).values[: len(firsts)], rows)
