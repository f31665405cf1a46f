"""Renumbering of vertices, with everything that hangs on them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import BOOL_1D, I32_1D, I32_2D
from polykiln.core.kernels import kernel
from polykiln.core.mesh import Attribute, Mesh, Skin
from polykiln.core.parallel import run_ranges
from polykiln.geometry.grouping import places_of, rows_where, take_rows


def drop_unused_vertices(mesh: Mesh) -> Mesh:
    """Also drops the unused rows of attributes that have their own indices. Order is kept."""

    def compact(attribute: Attribute) -> Attribute:
        if attribute.indices is None:
            return attribute
        indices, kept = renumber_used(attribute.indices, len(attribute.values))
        return attribute if kept is None else Attribute(take_rows(attribute.values, kept), indices)

    faces, kept = renumber_used(mesh.faces, len(mesh.positions))
    if kept is not None:
        mesh = take_vertices(mesh, kept, faces)
    return map_attributes(mesh, compact)


def map_attributes(mesh: Mesh, change: Callable[[Attribute], Attribute]) -> Mesh:
    return replace(
        mesh,
        normals=mesh.normals and change(mesh.normals),
        tangents=mesh.tangents and change(mesh.tangents),
        uv_sets=tuple(map(change, mesh.uv_sets)),
        colors=mesh.colors and change(mesh.colors),
    )


def renumber_used(indices: I32_2D, row_count: int) -> tuple[I32_2D, I32_1D | None]:
    """Indices into the rows that are used, and those rows; None if all are."""
    used = np.zeros(row_count, np.bool_)
    run_ranges(_mark, indices.size, indices.reshape(-1), used, grain=1 << 20)
    if used.all():
        return indices, None
    kept = rows_where(np.asarray, used)
    return take_rows(places_of(kept, row_count), indices), kept


def take_vertices(mesh: Mesh, kept: I32_1D, faces: I32_2D) -> Mesh:
    """The mesh over the vertices that `kept` lists, which the new `faces` index."""

    def take(attribute: Attribute) -> Attribute:
        return Attribute(take_rows(attribute.values, kept)) if attribute.indices is None else attribute

    return replace(
        map_attributes(mesh, take),
        faces=faces,
        positions=take_rows(mesh.positions, kept),
        skin=mesh.skin and Skin(mesh.skin.joints[kept], mesh.skin.weights[kept]),
        shell=mesh.shell and mesh.shell.take(kept),
        morphs=tuple(morph.take(kept) for morph in mesh.morphs),
    )


@kernel
def _mark(start: int, stop: int, indices: I32_1D, used: BOOL_1D) -> None:
    for place in range(start, stop):
        used[indices[place]] = True
