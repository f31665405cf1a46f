"""Shades a reduced mesh so that its normal map has little to undo, and flat walls none."""

import math

import numpy as np

from polykiln.compiler.simplify.leans import mean_leans_deg, source_leans_deg
from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.geometry.creases import CreaseRule
from polykiln.geometry.normals import shading_normals
from polykiln.geometry.sampling import face_areas, face_normals
from polykiln.geometry.topology import twin_edges
from polykiln.geometry.union_find import lowest_connected

# Across a sharper edge, a smooth normal would lean further from its faces than a normal map can put right.
HARD_EDGE_DEG = 100.0
# Beside a flat wall any lean shows, as a gradient in the map that compression and mips turn into smears.
_HARD_BESIDE_WALL_DEG = 30.0
# Fitting leaves a wall's faces this far from one plane.
_FLAT_WITHIN_DEG = 0.5
# A wall with no triangles to spare for its bevels is twisted further. Only the plainest meshes have faces so broad.
_BROAD_AREA, _BROAD_FLAT_WITHIN_DEG = 0.02, 3.0
# In the working frame: about ten faces of a default LOD0, which a sculpt seldom has in one plane.
_LEAST_WALL_AREA = 1e-3

# A face is bent if its normals lean this far. A small one must lean further, to be worth the same vertices.
_BENT_DEG = 15.0
# It stands for something flat if the source leans by less than this share of that. Sharper edges then part from it.
_FLAT_SHARE, _HARD_BESIDE_BENT_DEG = 0.4, 50.0
# Unless those edges take this much off the mesh's mean lean, they are a sculpt's stray folds, and not worth seams.
_LEAST_RELIEF_DEG = 0.75


def reduced_normals(mesh: Mesh, source: Mesh) -> Attribute:
    """The normals of the `source`, if it has any, tell which faces stand for something flat."""
    facing, areas = face_normals(mesh.positions, mesh.faces), face_areas(mesh.positions, mesh.faces)
    twins = twin_edges(mesh.faces, len(mesh.positions))
    walls = _wall_areas(facing, areas, twins)
    rule = CreaseRule(_cosine(_HARD_BESIDE_WALL_DEG), _LEAST_WALL_AREA, _cosine(HARD_EDGE_DEG), 0.0, 0.0, walls)
    smooth = shading_normals(mesh, rule)
    if source.normals is None or not areas.any():
        return smooth
    leans, corners = mean_leans_deg(mesh, smooth, facing), _bent_corners(mesh, smooth, facing, twins)

    def hardened(faces: Array) -> Attribute | None:
        cosines = np.full(len(mesh.positions), -1, np.float32)
        cosines[mesh.faces[corners & faces[:, None]]] = _cosine(_HARD_BESIDE_BENT_DEG)
        normals = shading_normals(mesh, rule._replace(vertex_cosines=cosines))
        relief = np.average((leans - mean_leans_deg(mesh, normals, facing)) * faces, weights=areas)
        return normals if relief >= _LEAST_RELIEF_DEG else None

    is_bent = corners.any(axis=1) & (leans * np.minimum(areas / areas.mean(), 1) > _BENT_DEG)
    # Most sculpts end here, and are spared the search of their source.
    if hardened(is_bent) is None:
        return smooth
    return hardened(is_bent & (source_leans_deg(mesh, is_bent, source) < _FLAT_SHARE * leans)) or smooth


def _bent_corners(mesh: Mesh, normals: Attribute, facing: F32_2D, twins: I32_1D) -> Array:
    """Per face corner: whether its normal leans far, and is shared across a sharp edge."""
    rows, edges = normals.rows(mesh.faces), np.flatnonzero(twins >= 0)
    tails, across = rows.reshape(-1)[edges], np.roll(rows, -1, axis=1).reshape(-1)[twins[edges]]
    is_sharp = np.vecdot(facing[edges // 3], facing[twins[edges] // 3]) < _cosine(_HARD_BESIDE_BENT_DEG)
    spans_edge = np.zeros(len(normals.values), np.bool_)
    spans_edge[tails[is_sharp & (tails == across)]] = True
    bent: Array = spans_edge[rows] & (np.vecdot(normals.values[rows], facing[:, None]) < _cosine(_BENT_DEG))
    return bent


def _cosine(angle_deg: float) -> float:
    return math.cos(math.radians(angle_deg))


def _wall_areas(normals: F32_2D, areas: F32_1D, twins: I32_1D) -> F32_1D:
    """For each face, the area of the wall of two or more faces that it lies in, or 0."""
    edges = np.flatnonzero(twins > np.arange(len(twins)))
    pairs = np.column_stack([edges // 3, twins[edges] // 3]).astype(np.int32)
    within = np.radians(np.where(areas[pairs].min(axis=1) > _BROAD_AREA, _BROAD_FLAT_WITHIN_DEG, _FLAT_WITHIN_DEG))
    is_flat = np.linalg.norm(normals[pairs[:, 0]] - normals[pairs[:, 1]], axis=1) < within
    walls = lowest_connected(pairs[is_flat], len(areas))
    totals = np.bincount(walls, areas)
    # Many slight bends may add up to a curve.
    facing = np.linalg.norm([np.bincount(walls, areas * axis) for axis in normals.T], axis=0)
    is_wall = (np.bincount(walls) > 1) & (facing >= totals * _cosine(4 * _FLAT_WITHIN_DEG))
    return np.asarray((totals * is_wall)[walls], np.float32)
