"""Moves a cage's points, by least squares, until its limit surface lies on the source (after Hoppe et al. 1994)."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from polykiln.compiler.subdiv.surface import lifts_of, limit_rows, refined_triangles
from polykiln.core.arrays import Array
from polykiln.core.mesh import Attribute, Mesh, PolyMesh
from polykiln.geometry.blending_matrix import blending_matrix
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.parts import PartLocator
from polykiln.geometry.sampling import face_areas, face_normals, sample_faces, unit_rows
from polykiln.geometry.subdivision.stencils import limit_stencils
from polykiln.geometry.subdivision.topology import topology_of
from polykiln.geometry.subdivision.uniform import Refinement
from polykiln.geometry.subdivision.uvs import uv_cage
from polykiln.geometry.texture_sampling import corner_shares, interpolate

_ROUNDS, _STEPS = 6, 10
# The price of a point's distance from its own limit. Detail is better left to the heights: a cage that zigzags after
# it has rippled normals, which the triangle levels cannot follow.
_FAIRNESS = 1.0
# The source's points pull less than the surface's own, so that an outgrowth that no quad covers bends little.
_OUTREACH = 0.5
_SAMPLES_PER_FACE = 6
_UNSHRINKING_STEPS = 8


def through_its_points(cage: PolyMesh) -> PolyMesh:
    """So that its limit nearly passes through the points and the UVs that it had."""

    def unshrunk(mesh: PolyMesh) -> Array:
        limit, points = limit_stencils(topology_of(mesh)), mesh.positions.astype(np.float64)
        for _ in range(_UNSHRINKING_STEPS):
            points += mesh.positions - limit @ points
        return points.astype(np.float32)

    flat = [uv_cage(cage, index) for index in range(len(cage.uv_sets))]
    uv_sets = tuple(Attribute(np.ascontiguousarray(unshrunk(each)[:, :2]), each.corners) for each in flat)
    return replace(cage, positions=unshrunk(cage), uv_sets=uv_sets)


def fitted(cage: PolyMesh, source: Mesh, locator: PartLocator, *, is_even: bool = False) -> PolyMesh:
    """A cage `is_even` with its source if that was subdivided from one like it, and so needs no restraint."""
    fairness = _FAIRNESS * (not is_even)
    assert cage.group_ids is not None
    refinement = Refinement(topology_of(cage), 1)
    rows, faces = limit_rows(refinement), refined_triangles(refinement)
    face_parts = refinement.inherit(cage.group_ids).repeat(2)
    parts, count = np.zeros(rows.shape[0], np.int32), len(cage.positions)
    parts[faces] = face_parts[:, None]
    areas = face_areas(source.positions, source.faces)
    sampled, samples = sample_faces(source.positions, source.faces, areas, _SAMPLES_PER_FACE * cage.face_count)
    sample_normals = face_normals(source.positions, source.faces[sampled])
    roughness = (sparse.eye_array(count) - rows[:count]).tocsr()
    is_sharp = np.zeros(len(parts), np.bool_)
    is_sharp[refinement.topology.edges[refinement.topology.edge_sharpness > 0]] = True

    points = cage.positions.astype(np.float64)
    for _ in range(_ROUNDS):
        limit = (rows @ points).astype(np.float32)
        facing = face_normals(limit, faces)
        normals = unit_rows(
            np.column_stack([np.bincount(faces.ravel(), axis.repeat(3), len(limit)) for axis in facing.T])
        )
        near = locator.closest(limit, parts)
        targets = interpolate(source.positions, source.faces, near.faces, near.barycentrics)
        # The far side of a thin wall is no target. There, a point is held where it is.
        is_own = is_sharp | (np.vecdot(face_normals(source.positions, source.faces[near.faces]), normals) > 0)
        targets = np.where(is_own[:, None], targets, limit)

        back = closest_points(build_bvh(limit, faces), samples)
        is_met = (np.vecdot(facing[back.faces], sample_normals) > 0) & (
            face_parts[back.faces] == source.part_ids[sampled]
        )
        met = faces[back.faces[is_met]]
        shares = corner_shares(back.barycentrics[is_met])
        blend = blending_matrix(met, shares, len(limit))
        lowered = samples[is_met] - lifts_of(limit[met], normals[met] * ~is_sharp[met, None], shares)
        system = rows.T @ (rows + _OUTREACH * (blend.T @ blend) @ rows) + fairness * (roughness.T @ roughness)
        points = _solved(system.tocsr(), rows.T @ (targets + _OUTREACH * (blend.T @ lowered)), points)
    return replace(cage, positions=points.astype(np.float32))


def _solved(system: Any, wanted: Array, guess: Array) -> Array:
    """A few conjugate gradients. SciPy's would sum by BLAS, whose rounding depends on its threads."""
    scales = 1 / np.maximum(system.diagonal(), 1e-12)[:, None]
    residual = wanted - system @ guess
    direction = scales * residual
    size = (residual * direction).sum()
    for _ in range(_STEPS):
        if size < 1e-30:
            break
        pushed = system @ direction
        step = size / (direction * pushed).sum()
        guess, residual = guess + step * direction, residual - step * pushed
        size, before = (residual * scales * residual).sum(), size
        direction = scales * residual + size / before * direction
    return guess
