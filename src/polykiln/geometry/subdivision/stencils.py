"""A step and the limit as sparse float64 matrices, with a column for each vertex of the cage."""

import numpy as np
from scipy import sparse

from polykiln.core.arrays import Array
from polykiln.geometry.subdivision.limit import CORNER, CREASE_END_WEIGHT, Limit, edge_angles
from polykiln.geometry.subdivision.sharpness import SharpVertices, present_rules
from polykiln.geometry.subdivision.step import FACE_WEIGHT, Step
from polykiln.geometry.subdivision.topology import Topology


def step_stencils(step: Step) -> sparse.csr_array:
    """A row for each new vertex."""
    parent = step.parent
    centres, count = _centres(parent), parent.vertex_count
    weights = np.full(parent.edge_count, FACE_WEIGHT)
    weights[step.odd_edges[0]] = step.odd_edges[1]
    face_sums = _matrix(1.0, parent.corner_edges, parent.corner_faces, parent.edge_count, parent.face_count) @ centres
    pairs = _matrix(0.5 - weights[:, None], np.arange(len(weights))[:, None], parent.edges, len(weights), count)
    valences = np.bincount(parent.corners, minlength=count).clip(1)
    vertices = _vertex_rows(parent, centres, 1 / valences**2, 1 / valences**2, step.decay.vertices, 1 / 8)
    return _tidy(sparse.vstack([vertices, pairs + _scaled(weights, face_sums), centres], format="csr"))


def limit_stencils(topology: Topology) -> sparse.csr_array:
    """A row for each vertex's limit position."""
    valences = np.bincount(topology.corners, minlength=topology.vertex_count).clip(1)
    share, sharp = (valences > 2) / (valences * (valences + 5)), present_rules(topology)
    return _tidy(_vertex_rows(topology, _centres(topology), 2 * share, 4 * share, sharp, CREASE_END_WEIGHT))


def tangent_stencils(topology: Topology) -> tuple[sparse.csr_array, sparse.csr_array]:
    """A row for each corner: the limit's tangent towards its next vertex, and that towards its previous one.

    Where the vertex is regular they are the derivatives across a face of size 1. Their cross product faces the front.
    At a vertex that stays where it is, they are the edges themselves. Where a crease turns round one face, they are
    opposite.
    """
    limit, count = Limit(topology), len(topology.corners)
    sectors, table, every = limit.sectors, limit.tangent_weights, np.arange(count)

    def picking(vertices: Array) -> sparse.csr_array:
        return _matrix(1.0, every, vertices, count, topology.vertex_count)

    own = picking(topology.corners)
    ahead, behind = (
        picking(topology.corners[each]) - own for each in (topology.next_corners, topology.previous_corners)
    )
    offsets = sparse.vstack([ahead, _centres(topology)[topology.corner_faces] - own, behind], format="csr")
    rows, columns = table.rows[table.starts[sectors.of_corners] + sectors.places], every[:, None] + count * np.arange(3)
    along, across = (
        (_matrix(weights, sectors.of_corners[:, None], columns, len(sectors.sizes), 3 * count) @ offsets)[
            sectors.of_corners
        ]
        for weights in (rows[:, :3], rows[:, 3:])
    )
    angles = edge_angles(sectors.sizes, limit.sector_kinds)[sectors.of_corners]
    is_fixed = (limit.sector_kinds == CORNER)[sectors.of_corners]

    def towards(turns: Array, edges: sparse.csr_array) -> sparse.csr_array:
        return _tidy(_scaled(np.cos(turns), along) + _scaled(np.sin(turns), across) + _scaled(is_fixed * 1.0, edges))

    return towards(angles * sectors.places, ahead), towards(angles * (sectors.places + 1), behind)


def _vertex_rows(
    topology: Topology,
    centres: sparse.csr_array,
    of_edges: Array,
    of_faces: Array,
    sharp: SharpVertices,
    of_ends: float,
) -> sparse.csr_array:
    """Given the smooth rule's weights at each vertex. The vertex itself gets what is left of 1."""
    count, corners = topology.vertex_count, topology.corners
    shares = np.ones(count)
    shares[sharp.vertices] = sharp.smooth_shares
    others = (
        _matrix((shares * of_edges)[corners], corners, corners[topology.next_corners], count, count)
        + _matrix((shares * of_faces)[corners], corners, topology.corner_faces, count, topology.face_count) @ centres
        + _matrix(of_ends * sharp.crease_shares[:, None], sharp.vertices[:, None], sharp.crease_ends, count, count)
    )
    return others + sparse.diags_array(1 - others.sum(axis=1), format="csr")


def _centres(topology: Topology) -> sparse.csr_array:
    faces = topology.corner_faces
    return _matrix(1 / topology.face_sizes[faces], faces, topology.corners, topology.face_count, topology.vertex_count)


def _matrix(weights: Array | float, rows: Array, columns: Array, height: int, width: int) -> sparse.csr_array:
    weights, rows, columns = (each.ravel() for each in np.broadcast_arrays(weights, rows, columns))
    return sparse.csr_array((weights, (rows, columns)), shape=(height, width))


def _scaled(factors: Array, rows: sparse.csr_array) -> sparse.csr_array:
    return sparse.diags_array(factors, format="csr") @ rows


def _tidy(matrix: sparse.csr_array) -> sparse.csr_array:
    """Without the crumbs that rounding leaves where weights cancel."""
    matrix.sum_duplicates()
    matrix.data[np.abs(matrix.data) < 1e-14] = 0
    matrix.eliminate_zeros()
    return matrix
