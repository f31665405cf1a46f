"""Joins what a file holds in pieces, and leaves apart what only touches."""

from dataclasses import replace

import numpy as np

from polykiln.compiler.clean.stitches import stitches
from polykiln.core.arrays import I32_1D, I32_2D, Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.compact import map_attributes, take_vertices
from polykiln.geometry.grouping import first_equal_rows, number_firsts, numbers_below, rows_where, take_rows
from polykiln.geometry.union_find import lowest_connected


def weld(mesh: Mesh) -> tuple[Mesh, I32_1D | None]:
    """The welded mesh and, if vertices at one place were left apart, a number for each such place (-1 elsewhere).

    A triangle soup says nothing about what belongs together, so all of its equal positions are joined.
    Any other mesh is sewn along borders that coincide. Every vertex must be used.
    """
    is_soup = len(mesh.positions) == mesh.faces.size
    mesh, kinds = _separate_parts(mesh)
    for motion in _motions(mesh):
        kinds = first_equal_rows(motion, kinds)
    places = first_equal_rows(mesh.positions, kinds)
    if is_soup:
        return _merge(mesh, places), None
    copies = rows_where(np.not_equal, places, numbers_below(len(places)))
    if len(copies) == 0:
        return mesh, None
    shared = np.zeros(len(places), np.bool_)
    shared[copies] = shared[places[copies]] = True
    targets = lowest_connected(stitches(mesh, places, shared), len(places))
    apart = copies[take_rows(targets, copies) != take_rows(places, copies)]
    mesh = _merge(mesh, targets)
    if len(apart) == 0:
        return mesh, None
    coincident = np.full(len(mesh.positions), -1, np.int32)
    coincident[targets[apart]] = coincident[targets[places[apart]]] = places[apart]
    return mesh, coincident


def _separate_parts(mesh: Mesh) -> tuple[Mesh, I32_1D | None]:
    """Copy vertices that several parts use. Also gives each vertex's part, if there are several."""
    if len(mesh.faces) == 0 or mesh.part_ids.min() == mesh.part_ids.max():
        return mesh, None
    corner_parts = np.broadcast_to(mesh.part_ids[:, None], mesh.faces.shape)
    parts = _value_per_vertex(mesh.faces, corner_parts, len(mesh.positions))
    if parts is not None:
        return mesh, parts
    corners = first_equal_rows(mesh.faces.reshape(-1, 1), np.repeat(mesh.part_ids, 3))
    kept = number_firsts(corners)
    return take_vertices(mesh, mesh.faces.reshape(-1)[kept], corners.reshape(-1, 3)), mesh.part_ids[kept // 3]


def _value_per_vertex(faces: I32_2D, corner_values: Array, vertex_count: int) -> I32_1D | None:
    """The one integer that all of each vertex's corners have, or None if they differ anywhere."""
    values = np.zeros(vertex_count, np.int32)
    spans = [slice(*span) for span in ranges(len(faces), 65_536)]
    parallel_map(lambda some: values.put(faces[some], corner_values[some]), spans)
    agreed = parallel_map(lambda some: np.array_equal(values.take(faces[some]), corner_values[some]), spans)
    return values if all(agreed) else None


def _motions(mesh: Mesh) -> list[Array]:
    """Vertices that animate differently are at one place only for the moment."""
    skin = [] if mesh.skin is None else [mesh.skin.joints * (mesh.skin.weights > 0), mesh.skin.weights]
    return skin + [morph.positions for morph in mesh.morphs]


def _merge(mesh: Mesh, targets: I32_1D) -> Mesh:
    """Replace each vertex by its target. `targets` is renumbered in place."""
    kept = number_firsts(targets)
    if len(kept) == len(targets):
        return mesh

    def keep_seams(attribute: Attribute) -> Attribute:
        if attribute.indices is not None:
            return attribute
        merged = take_rows(attribute.values, kept)

        def agrees(span: tuple[int, int]) -> bool:
            return np.array_equal(merged.take(targets[slice(*span)], axis=0), attribute.values[slice(*span)])

        return (
            attribute
            if all(parallel_map(agrees, ranges(len(targets), 65_536)))
            else replace(attribute, indices=mesh.faces)
        )

    return take_vertices(map_attributes(mesh, keep_seams), kept, take_rows(targets, mesh.faces))
