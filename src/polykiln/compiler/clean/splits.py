"""Splits faces at points on their edges."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, I32_1D, Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.geometry.compact import map_attributes, take_vertices
from polykiln.geometry.grouping import numbers_below
from polykiln.geometry.topology import turned


class Splits(NamedTuple):
    """In rising order of half-edge, and then of share."""

    edges: I32_1D
    vertices: I32_1D  # whose position, skin and morphs the new vertex copies, so that the two can be welded
    shares: F32_1D  # of the way along the edge, where normals, UVs and colours are read


def split_edges(mesh: Mesh, splits: Splits) -> Mesh:
    """A face's pieces take its place in the order, and its ids."""
    mesh = _with_new_rows(mesh, splits)
    faces, sides = np.divmod(splits.edges, 3)
    for side in range(3):
        chosen = np.flatnonzero(sides == side)
        if len(chosen) == 0:
            continue
        pieces = 1 + np.bincount(faces[chosen], minlength=len(mesh.faces))
        before = faces[chosen] + np.arange(len(chosen))
        mesh = mesh.take_faces(np.repeat(numbers_below(len(pieces)), pieces))
        for indices, row_count in _index_arrays(mesh):
            indices[before, (side + 1) % 3] = indices[before + 1, side] = row_count - len(sides) + chosen
        # In a fan over one side, the next side belongs to the last piece, and the other to the first.
        faces = np.cumsum(pieces)[faces] - np.where(sides == side + 1, 1, pieces[faces])
    return mesh


def _with_new_rows(mesh: Mesh, splits: Splits) -> Mesh:
    tails, heads = splits.edges, turned(splits.edges)

    def extend(attribute: Attribute) -> Attribute:
        rows = attribute.rows(mesh.faces).reshape(-1)
        first, last = attribute.values[rows[tails]], attribute.values[rows[heads]]
        values = np.concatenate([attribute.values, first + splits.shares[:, None] * (last - first)])
        return replace(attribute, values=values)

    copied = take_vertices(mesh, np.concatenate([numbers_below(len(mesh.positions)), splits.vertices]), mesh.faces)
    return replace(map_attributes(mesh, extend), positions=copied.positions, skin=copied.skin, morphs=copied.morphs)


def _index_arrays(mesh: Mesh) -> list[tuple[Array, int]]:
    """Each with the number of rows that it indexes."""
    attributes = filter(None, (mesh.normals, mesh.tangents, mesh.colors, *mesh.uv_sets))
    own = [(each.indices, len(each.values)) for each in attributes if each.indices is not None]
    return [(mesh.faces, len(mesh.positions)), *own]
