"""Moves the vertices round which a reduced mesh is too pinched or folded for any one direction to serve."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from polykiln.compiler.displace.directions import cones_of, welded_borders
from polykiln.core.arrays import F32_2D, I32_2D, Array
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.sampling import face_areas, sample_faces, unit_rows

# Below this, a direction is within 20 degrees of some face, and its rays skim the source.
_GOOD_VISIBILITY = 0.35
_ROUNDS, _RANDOM_TRIES = 24, 3
# A try's length, as a share of the mean distance to the vertex's neighbours.
_STEP = 0.25
# The base is also drawn as it is, so a vertex may leave the source only as far as this share of the surface does.
_TOLERATED_PERCENTILE, _SAMPLES = 99, 4000


def fit_base(mesh: Mesh, source: Bvh, locked: Array) -> Mesh:
    """The faces stay, and so do the `locked` vertices and those that two parts share. The normals are left stale."""
    count, positions, random = len(mesh.positions), mesh.positions.copy(), np.random.default_rng(0)
    firsts = welded_borders(mesh)
    is_free = np.bincount(firsts)[firsts] == 1
    is_free[locked] = False
    pairs = mesh.faces.repeat(3, axis=1).reshape(-1), np.tile(mesh.faces, 3).reshape(-1)
    rings = sparse.csr_array((np.ones(len(pairs[0]), np.bool_), pairs), (count, count)).astype(np.float32)
    _, samples = sample_faces(positions, mesh.faces, face_areas(positions, mesh.faces), _SAMPLES)
    tolerance = np.percentile(closest_points(source, samples).distances, _TOLERATED_PERCENTILE)
    costs = _costs(positions, mesh.faces)
    for _ in range(_ROUNDS):
        # No two movers share a neighbour, so each one's gain is its own.
        ranks = random.random(count) * (is_free & (rings @ costs > 0)) * (1 + (costs > 0))
        movers = np.flatnonzero((ranks > 0) & (ranks == _ring_maxima(rings, _ring_maxima(rings, ranks))))
        if not len(movers):
            break
        around = rings[movers]
        is_felt = around.sum(axis=0) > 0
        faces, start, least = mesh.faces[is_felt[mesh.faces].any(axis=1)], positions[movers], around @ costs
        own = mesh.faces[np.isin(mesh.faces, movers).any(axis=1)]
        allowed = np.maximum(_strays(source, positions, own)[movers], tolerance)
        for step in _steps(positions, movers, around, random):
            tried = positions.copy()
            tried[movers] = start + step
            totals = around @ _costs(tried, faces)
            is_better = (totals < 0.95 * least) & (_strays(source, tried, own)[movers] <= allowed)
            # Nor may a tip or a border draw back from the source.
            is_better &= closest_points(build_bvh(tried, faces), mesh.positions[movers]).distances <= tolerance
            positions[movers[is_better]], least[is_better] = tried[movers[is_better]], totals[is_better]
        costs[is_felt] = _costs(positions, faces)[is_felt]
    return replace(mesh, positions=positions)


def _costs(positions: F32_2D, faces: I32_2D) -> Array:
    used, corners = np.unique(faces, return_inverse=True)
    costs = np.zeros(len(positions), np.float32)
    visibilities = cones_of(positions[used], corners.astype(np.int32)).visibilities
    costs[used] = np.maximum(_GOOD_VISIBILITY - np.maximum(visibilities, -1), 0) ** 2
    return costs


def _strays(source: Bvh, positions: F32_2D, faces: I32_2D) -> Array:
    """Per vertex: how far it, or the middle of one of these faces round it, is from the source."""
    strays, used = np.zeros(len(positions), np.float32), np.unique(faces)
    strays[used] = closest_points(source, positions[used]).distances
    np.maximum.at(strays, faces, closest_points(source, positions[faces].mean(axis=1)).distances[:, None])
    return strays


def _ring_maxima(rings: sparse.csr_array, values: Array) -> Array:
    maxima = np.zeros_like(values)
    used = np.flatnonzero(np.diff(rings.indptr))
    maxima[used] = np.maximum.reduceat(values[rings.indices], rings.indptr[used])
    return maxima


def _steps(positions: F32_2D, movers: Array, around: sparse.csr_array, random: np.random.Generator) -> list[Array]:
    """Towards the middle of the neighbours, which unfolds most, and then at random."""
    sizes = np.diff(around.indptr)
    spokes = positions[around.indices] - positions[movers].repeat(sizes, axis=0)
    inward = np.add.reduceat(spokes, around.indptr[:-1]) / sizes[:, None]
    reach = np.add.reduceat(np.linalg.norm(spokes, axis=1), around.indptr[:-1]) / sizes
    scatter = unit_rows(random.standard_normal((_RANDOM_TRIES, len(movers), 3))) * (_STEP * reach[:, None])
    return [inward, inward / 3, *(scatter * random.random((_RANDOM_TRIES, 1, 1)))]
