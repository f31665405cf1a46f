"""Joins what a file holds in pieces, and leaves apart what only touches."""

from dataclasses import replace

import numpy as np

from polykiln.compiler.clean.faces import faces_touching
from polykiln.core.arrays import F32_2D, I32_1D, I32_2D, Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.compact import map_attributes, renumber_used, take_vertices, value_per_vertex
from polykiln.geometry.grouping import first_equal_rows, number_firsts, take_rows
from polykiln.geometry.topology import BORDER, lowest_connected, twin_edges

# Two borders whose faces lie within 6 degrees of each other are lips or the two sides of a sheet, not a seam.
_PRESSED_COSINE = 0.995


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
        return _merge(mesh, places)[0], None
    copies = np.flatnonzero(places != np.arange(len(places), dtype=np.int32))
    if len(copies) == 0:
        return mesh, None
    shared = np.zeros(len(places), np.bool_)
    shared[copies] = shared[places[copies]] = True
    targets = lowest_connected(_stitches(mesh, faces_touching(mesh.faces, shared), places, shared), len(places))
    apart = copies[targets[copies] != places[copies]]
    mesh, _ = _merge(mesh, targets)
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
    parts = value_per_vertex(mesh.faces, corner_parts, len(mesh.positions))
    if parts is not None:
        return mesh, parts
    corners = first_equal_rows(mesh.faces.reshape(-1, 1), np.repeat(mesh.part_ids, 3))
    kept = number_firsts(corners)
    return take_vertices(mesh, mesh.faces.reshape(-1)[kept], corners.reshape(-1, 3)), mesh.part_ids[kept // 3]


def _motions(mesh: Mesh) -> list[Array]:
    """Vertices that animate differently are at one place only for the moment."""
    skin = [] if mesh.skin is None else [mesh.skin.joints * (mesh.skin.weights > 0), mesh.skin.weights]
    return skin + [morph.positions for morph in mesh.morphs]


def _stitches(mesh: Mesh, nearby: I32_1D, places: I32_1D, shared: Array) -> I32_2D:
    """Pairs of vertices to join: the ends of edges without length, and of border edges that coincide."""
    faces = take_rows(mesh.faces, nearby)
    tails, heads = faces.reshape(-1), np.roll(faces, -1, axis=1).reshape(-1)
    has_length = take_rows(places, tails) != take_rows(places, heads)
    collapsed = np.stack([tails[~has_length], heads[~has_length]], axis=1)

    is_border = twin_edges(renumber_used(faces, len(places))[0], len(tails)) == BORDER
    is_border &= has_length & (take_rows(shared, tails) | take_rows(shared, heads))
    ends = np.stack([tails[is_border], heads[is_border]], axis=1)
    tips = np.roll(faces, -2, axis=1).reshape(-1)[is_border]
    backward = places[ends[:, 0]] > places[ends[:, 1]]
    ends[backward] = ends[backward, ::-1]
    firsts = first_equal_rows(take_rows(places, ends))
    later = np.flatnonzero(firsts != np.arange(len(firsts), dtype=np.int32))
    is_pair = np.bincount(firsts)[firsts[later]] == 2
    later = later[~(is_pair & _are_pressed(mesh.positions, ends[later], tips[later], tips[firsts[later]]))]
    return np.concatenate([collapsed, np.stack([ends[later].reshape(-1), ends[firsts[later]].reshape(-1)], axis=1)])


def _are_pressed(positions: F32_2D, edges: I32_2D, tips: I32_1D, other_tips: I32_1D) -> Array:
    """Whether the two faces on each edge lie on one another."""

    def test(span: tuple[int, int]) -> Array:
        some = slice(*span)
        origin = positions[edges[some, 0]].astype(np.float64)
        along = positions[edges[some, 1]] - origin
        one, other = (np.cross(along, positions[each[some]] - origin) for each in (tips, other_tips))
        sizes = np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1)
        pressed: Array = np.einsum("ij,ij->i", one, other) > _PRESSED_COSINE * sizes
        return pressed

    return np.concatenate([np.zeros(0, np.bool_), *parallel_map(test, ranges(len(edges), 65_536))])


def _merge(mesh: Mesh, targets: I32_1D) -> tuple[Mesh, I32_1D]:
    """Replace each vertex by its target, which is overwritten. Also gives the vertices that remain."""
    kept = number_firsts(targets)
    if len(kept) == len(targets):
        return mesh, kept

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

    return take_vertices(map_attributes(mesh, keep_seams), kept, take_rows(targets, mesh.faces)), kept
