"""Each vertex's direction: the axis of the narrowest cone round its faces' normals (Maggiordomo et al. 2023)."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, I32_2D
from polykiln.core.mesh import Mesh
from polykiln.geometry.grouping import first_equal_rows
from polykiln.geometry.sampling import face_normals, unit_rows
from polykiln.geometry.topology import BORDER, corners_by_vertex, twin_edges

_STEPS = 24
_LEAST_VISIBILITY = 0.05


class Cones(NamedTuple):
    axes: F32_2D
    # The least cosine between the axis and a face's normal. At or below zero, some face folds whichever way it goes.
    visibilities: F32_1D


def welded_borders(mesh: Mesh) -> I32_1D:
    """For each vertex, the first at its place on an open border. Parts that merely touch stay apart."""
    is_open = twin_edges(mesh.faces, len(mesh.positions)).reshape(-1, 3) == BORDER
    groups = np.arange(1, len(mesh.positions) + 1, dtype=np.int32)
    groups[mesh.faces[is_open | np.roll(is_open, 1, axis=1)]] = 0
    return first_equal_rows(mesh.positions, groups)


def directions_of(mesh: Mesh) -> F32_2D:
    firsts = welded_borders(mesh)
    faces = firsts[mesh.faces]
    axes, visibilities = cones_of(mesh.positions, faces)
    a, b, c = mesh.positions[faces.T]
    sums = np.zeros_like(axes)
    np.add.at(sums, faces, np.cross(b - a, c - a)[:, None])
    # Where some face must fold, let it be a small one.
    is_hopeless = (visibilities < _LEAST_VISIBILITY) & sums.any(axis=1)
    axes[is_hopeless] = unit_rows(sums[is_hopeless] / np.abs(sums[is_hopeless]).max(axis=1, keepdims=True))
    return axes[firsts]


def cones_of(positions: F32_2D, faces: I32_2D) -> Cones:
    """The axis points at the nearest point of the normals' convex hull, which Gilbert's steps approach."""
    around = corners_by_vertex(faces, len(positions))
    used = np.flatnonzero(np.diff(around.starts))
    starts, sizes = around.starts[used], np.diff(around.starts)[used]
    owners = np.repeat(np.arange(len(used)), sizes)
    normals = face_normals(positions, faces)[around.corners // 3]
    nearest = np.add.reduceat(normals, starts) / sizes[:, None].astype(np.float32)
    normals = np.where(normals.any(axis=1, keepdims=True), normals, unit_rows(nearest)[owners])
    best = Cones(np.zeros_like(positions), np.full(len(positions), -2, np.float32))
    for _ in range(_STEPS):
        axes = unit_rows(nearest)
        cosines = np.einsum("ij,ij->i", normals, axes[owners])
        least = np.minimum.reduceat(cosines, starts)
        is_better = (least > best.visibilities[used]) & axes.any(axis=1)
        best.axes[used[is_better]], best.visibilities[used[is_better]] = axes[is_better], least[is_better]
        worst = np.maximum.reduceat(np.where(cosines <= least[owners], np.arange(len(owners)), 0), starts)
        steps = normals[worst] - nearest
        shares = -np.einsum("ij,ij->i", nearest, steps) / (np.einsum("ij,ij->i", steps, steps) + np.float32(1e-20))
        nearest = nearest + shares.clip(0, 1)[:, None] * steps
    best.axes[~best.axes.any(axis=1), 1] = 1
    return best
