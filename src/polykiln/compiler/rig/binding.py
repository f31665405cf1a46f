"""Gives a level the weights and morph offsets that, interpolated over its faces, best match the source's."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from polykiln.compiler.bake import BakeSource
from polykiln.compiler.bake.matching import Matcher
from polykiln.compiler.bake.tracing import CpuTracing
from polykiln.core.arrays import F32_2D, I32_2D, Array
from polykiln.core.mesh import Mesh, Morph, Skin
from polykiln.geometry.blending_matrix import blending_matrix
from polykiln.geometry.parts import vertex_parts
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.skinning import strongest
from polykiln.geometry.texture_sampling import corner_shares

# Six points that integrate a quartic over a triangle almost exactly.
_POINTS = np.array([[0.09, 0.09], [0.82, 0.09], [0.09, 0.82], [0.445, 0.445], [0.11, 0.445], [0.445, 0.11]], np.float32)
_POINT_SHARES = np.array([1, 1, 1, 2, 2, 2]) / 9
# Each step takes at least a quarter off what is left.
_STEPS = 12
# A point whose ray found nothing may have taken a neighbouring limb's.
_TRUST_IN_A_MISS = 0.01
_WIDEST = 8


def bind(source: BakeSource, level: Mesh, exact: Array) -> Mesh:
    """Each point follows the source's point that a bake would show there. The `exact` vertices are the source's own."""
    mesh = source.mesh
    faces = np.repeat(np.arange(len(level.faces), dtype=np.int32), len(_POINTS))
    barycentrics = np.tile(_POINTS, (len(level.faces), 1))
    found = Matcher(source, level, CpuTracing(source.rays)).match(faces, barycentrics)
    weights = np.outer(face_areas(level.positions, level.faces) + 1e-14, _POINT_SHARES).reshape(-1)
    weights[found.missed] *= _TRUST_IN_A_MISS

    on_level = _interpolation(level.faces[faces], barycentrics, len(level.positions))
    gathering = (on_level.T * weights).tocsr()
    masses = gathering @ on_level
    means = gathering @ _interpolation(mesh.faces[found.faces], found.barycentrics, len(mesh.positions))
    if len(exact):
        masses, means = _pinned(source, level, exact, masses, means)
    skin, morphs = _fitted(mesh, masses, means)
    return replace(level, skin=skin, morphs=morphs)


def to_control_points(limit: Mesh, rows: Any) -> tuple[Skin, tuple[Morph, ...]]:
    """What a cage needs for its `limit` to have these weights and offsets. Sparse `rows` lead from one to the other."""
    return _fitted(limit, (rows.T @ rows).tocsr(), rows.T.tocsr())


def _fitted(mesh: Mesh, masses: Any, means: Any) -> tuple[Skin, tuple[Morph, ...]]:
    assert mesh.skin is not None
    # Dividing by a row's whole mass, not its diagonal, makes Jacobi's iteration converge on any mesh.
    per_mass = sparse.diags_array(1 / np.maximum(masses.sum(axis=1), 1e-300))
    masses, means = (per_mass @ masses).astype(np.float32), (per_mass @ means).astype(np.float32)
    morphs = tuple(Morph(morph.name, _offsets(masses, means @ morph.positions)) for morph in mesh.morphs)
    return as_skin(_weights(masses, means @ as_matrix(mesh.skin)), _WIDEST), morphs


def as_matrix(skin: Skin) -> Any:
    """Sparse, as (vertices, bones)."""
    count, width = skin.joints.shape
    return sparse.csr_array((skin.weights.reshape(-1), skin.joints.reshape(-1), np.arange(count + 1) * width))


def as_skin(matrix: Any, influences: int) -> Skin:
    matrix = sparse.csr_array(matrix)
    counts = np.diff(matrix.indptr)
    is_filled = np.arange(max(counts.max(), 1)) < counts[:, None]
    joints, weights = np.zeros(is_filled.shape, np.int32), np.zeros(is_filled.shape, np.float32)
    joints[is_filled], weights[is_filled] = matrix.indices, matrix.data
    return strongest(joints, weights, influences)


def _interpolation(corners: I32_2D, barycentrics: F32_2D, vertex_count: int) -> Any:
    return blending_matrix(corners, corner_shares(barycentrics).clip(0, 1).astype(np.float64), vertex_count)


def _pinned(source: BakeSource, level: Mesh, exact: Array, masses: Any, means: Any) -> tuple[Any, Any]:
    """So that two pieces which meet at a locked border still do in motion."""
    parts = vertex_parts(level)
    found = source.locator.closest(level.positions[exact], parts[exact])
    placing = sparse.eye_array(len(parts), format="csc")[:, exact]
    pinning = placing @ placing.T
    own = placing @ _interpolation(source.mesh.faces[found.faces], found.barycentrics, len(source.mesh.positions))
    return masses - pinning @ masses + pinning, means - pinning @ means + own


def _weights(masses: Any, means: Any) -> Any:
    """Least squares, with no weight below zero, and no bone that the faces round a vertex lack."""
    fitted, allowed = means, means > 0
    for _ in range(_STEPS):
        fitted = fitted + means - (masses @ fitted) * allowed
        np.maximum(fitted.data, 0, out=fitted.data)
    return fitted


def _offsets(masses: Any, means: F32_2D) -> F32_2D:
    """Least squares, but what the morph leaves still stays exactly so."""
    moved = np.flatnonzero(means.any(axis=1))
    masses, wanted = masses[moved][:, moved], means[moved]
    fitted = wanted.copy()
    for _ in range(_STEPS):
        fitted += wanted - masses @ fitted
    means[moved] = fitted
    return means
