"""Sews a patchwork of loose panels into one sheet, where the budget has too few triangles to keep them apart."""

import math
from dataclasses import replace

import numpy as np

from polykiln.compiler.simplify.cards import Pieces
from polykiln.core.arrays import BOOL_1D, Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.geometry.compact import drop_unused_vertices, map_attributes
from polykiln.geometry.grouping import first_equal_rows
from polykiln.geometry.topology import face_components
from polykiln.geometry.union_find import lowest_connected

# With fewer triangles each, panels start to lose corners.
FEWEST_TRIANGLES_PER_PANEL = 4
# The widest gap that closes, in the goal's typical edges.
WIDEST_GAP = 0.15
# In a patchwork, this share of the border edges find a partner. In a kitbash few do, and joining them only bends parts.
LEAST_SEWN_SHARE = 0.6
# A pair that one grid parts, another holds in one cell.
_GRID_SHIFTS = (0.0, 0.25, 0.5, 0.75)
# A closed surface has two faces to a vertex, and a border takes one away. So scans are told apart at no cost.
_MOST_FACES_PER_VERTEX = 1.9


def sewn(mesh: Mesh, triangles: int, spared: Array) -> Mesh:
    """`mesh` itself unless it is such a patchwork. Pieces with a `spared` vertex, and different parts, stay apart."""
    if len(mesh.faces) > _MOST_FACES_PER_VERTEX * len(mesh.positions):
        return mesh
    if face_components(mesh.faces, len(mesh.positions))[1] * FEWEST_TRIANGLES_PER_PANEL <= triangles:
        return mesh
    pieces = Pieces(mesh)
    edges = pieces.border
    is_free = np.ones(pieces.count, np.bool_)
    is_free[pieces.of_vertex[spared]] = False
    edges = edges[is_free[pieces.of_vertex[edges[:, 0]]]]
    border = np.flatnonzero(np.bincount(edges.reshape(-1)))
    if len(border) == 0:
        return mesh
    owners = pieces.of_vertex[border]
    # A gap as wide as the border's own edges would chain whole borders into points.
    spacing = float(np.median(np.linalg.norm(np.diff(mesh.positions[edges], axis=1), axis=2)))
    points = mesh.positions[border] / max(
        min(WIDEST_GAP * math.sqrt(2 * pieces.areas.sum() / triangles), 0.5 * spacing), 1e-7
    )
    links = np.vstack([_pairs_in_cells(points + shift, owners, pieces.parts[owners]) for shift in _GRID_SHIFTS])
    targets = lowest_connected(border[links].astype(np.int32), len(mesh.positions))
    ends = np.sort(targets[edges])
    firsts = first_equal_rows(ends)
    if np.mean((np.bincount(firsts)[firsts] == 2) & (ends[:, 0] != ends[:, 1])) < LEAST_SEWN_SHARE:
        return mesh
    counts = np.maximum(np.bincount(targets, minlength=len(targets)), 1)
    positions = np.column_stack([np.bincount(targets, axis, len(targets)) / counts for axis in mesh.positions.T])
    seamed = map_attributes(mesh, lambda attribute: Attribute(attribute.values, attribute.rows(mesh.faces)))
    faces = targets[mesh.faces]
    has_area: BOOL_1D = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    if not has_area.any():
        return mesh
    return drop_unused_vertices(
        replace(seamed, positions=positions.astype(np.float32), faces=faces).take_faces(has_area)
    )


def _pairs_in_cells(points: Array, pieces: Array, parts: Array) -> Array:
    """The first point of each piece in a unit cell, with the first of the cell."""
    cells = first_equal_rows(np.floor(points).astype(np.int32), parts)
    firsts = first_equal_rows(cells[:, None], pieces)
    chosen = np.flatnonzero((firsts == np.arange(len(points))) & (firsts != cells))
    return np.column_stack([chosen, cells[chosen]])
