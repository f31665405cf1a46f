"""Shades a reduced mesh so that its normal map has little to undo, and flat walls none."""

import math

import numpy as np

from polykiln.core.arrays import F32_1D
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


def reduced_normals(mesh: Mesh) -> Attribute:
    beside_wall, elsewhere = (math.cos(math.radians(angle)) for angle in (_HARD_BESIDE_WALL_DEG, HARD_EDGE_DEG))
    return shading_normals(mesh, CreaseRule(beside_wall, _LEAST_WALL_AREA, elsewhere, 0.0, 0.0, _wall_areas(mesh)))


def _wall_areas(mesh: Mesh) -> F32_1D:
    """For each face, the area of the wall of two or more faces that it lies in, or 0."""
    normals, areas = face_normals(mesh.positions, mesh.faces), face_areas(mesh.positions, mesh.faces)
    twins = twin_edges(mesh.faces, len(mesh.positions))
    edges = np.flatnonzero(twins > np.arange(len(twins)))
    pairs = np.column_stack([edges // 3, twins[edges] // 3]).astype(np.int32)
    within = np.radians(np.where(areas[pairs].min(axis=1) > _BROAD_AREA, _BROAD_FLAT_WITHIN_DEG, _FLAT_WITHIN_DEG))
    is_flat = np.linalg.norm(normals[pairs[:, 0]] - normals[pairs[:, 1]], axis=1) < within
    walls = lowest_connected(pairs[is_flat], len(areas))
    totals = np.bincount(walls, areas)
    # Many slight bends may add up to a curve.
    facing = np.linalg.norm([np.bincount(walls, areas * axis) for axis in normals.T], axis=0)
    is_wall = (np.bincount(walls) > 1) & (facing >= totals * math.cos(math.radians(4 * _FLAT_WITHIN_DEG)))
    return np.asarray((totals * is_wall)[walls], np.float32)
