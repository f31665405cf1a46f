"""Finds the faces that add nothing to a surface."""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import BOOL_1D, I32_1D, I32_2D, Array
from polykiln.core.mesh import Mesh
from polykiln.geometry.compact import map_attributes
from polykiln.geometry.grouping import first_equal_rows, rows_where, take_rows
from polykiln.geometry.topology import NON_MANIFOLD, face_components


def faces_touching(faces: I32_2D, marked: BOOL_1D) -> I32_1D:
    def touches(some: Array) -> Array:
        at = marked.take(some)
        touching: Array = at[:, 0] | at[:, 1] | at[:, 2]
        return touching

    return rows_where(touches, faces)


def drop_faces(mesh: Mesh, dropped: I32_1D) -> Mesh:
    if len(dropped) == 0:
        return mesh
    kept = np.ones(len(mesh.faces), np.bool_)
    kept[dropped] = False
    order = rows_where(np.asarray, kept)
    mesh = map_attributes(
        mesh, lambda each: each if each.indices is None else replace(each, indices=take_rows(each.indices, order))
    )
    return replace(
        mesh,
        faces=take_rows(mesh.faces, order),
        part_ids=_take_ids(mesh.part_ids, order),
        material_ids=_take_ids(mesh.material_ids, order),
        group_ids=None if mesh.group_ids is None else _take_ids(mesh.group_ids, order),
    )


def _take_ids(ids: I32_1D, order: I32_1D) -> I32_1D:
    # Zeros that are never written take up no memory.
    return take_rows(ids, order) if ids.any() else np.zeros(len(order), np.int32)


def non_finite_faces(mesh: Mesh) -> I32_1D:
    coordinates = rows_where(lambda some: ~np.isfinite(some), mesh.positions.reshape(-1))
    if len(coordinates) == 0:
        return coordinates
    marked = np.zeros(len(mesh.positions), np.bool_)
    marked[coordinates // 3] = True
    return faces_touching(mesh.faces, marked)


def degenerate_faces(faces: I32_2D) -> I32_1D:
    """Those that repeat a vertex. A sliver with three vertices stays, because dropping it would open a hole."""
    return rows_where(lambda f: (f[:, 0] == f[:, 1]) | (f[:, 1] == f[:, 2]) | (f[:, 2] == f[:, 0]), faces)


def duplicate_faces(mesh: Mesh, twins: I32_1D, coincident: I32_1D | None, single_sided: BOOL_1D) -> I32_1D:
    """Faces that repeat an earlier one. Back to back is no repeat if the material is `single_sided`.

    `coincident` gives vertices that were left apart a common number, and others -1. A piece that was left apart
    goes only if all of it is a repeat, so that two solids that touch both stay closed.
    """

    def repeats(candidates: I32_1D, corners: I32_2D) -> I32_1D:
        a, b, c = corners.T
        rising = (a < b) ^ (b < c) ^ (c < a)
        side = single_sided.take(mesh.material_ids[candidates], mode="wrap") * (1 + rising)
        firsts = first_equal_rows(np.sort(corners, axis=1), side.astype(np.int32))
        found: I32_1D = candidates[firsts != np.arange(len(candidates), dtype=np.int32)]
        return found

    def may_repeat(some: Array) -> Array:
        first, second = some[:, 0], some[:, 1]
        possible: Array = (
            (first == NON_MANIFOLD) | (second == NON_MANIFOLD) | ((first >= 0) & (first // 3 == second // 3))
        )
        return possible

    candidates = rows_where(may_repeat, twins.reshape(-1, 3))
    welded = repeats(candidates, mesh.faces[candidates])
    if coincident is None:
        return welded
    shared = coincident >= 0
    candidates = rows_where(lambda some: shared.take(some[:, 0]), mesh.faces)
    candidates = candidates[shared[mesh.faces[candidates]].all(axis=1)]
    apart = np.setdiff1d(repeats(candidates, coincident[mesh.faces[candidates]]), welded, assume_unique=True)
    if len(apart) == 0:
        return welded
    pieces, count = face_components(mesh.faces, len(mesh.positions))
    repeated = np.bincount(pieces[apart], minlength=count) + np.bincount(pieces[welded], minlength=count)
    is_copy = repeated == np.bincount(pieces, minlength=count)
    return np.concatenate([welded, apart[is_copy[pieces[apart]]]])
