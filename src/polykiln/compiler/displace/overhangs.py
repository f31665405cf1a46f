"""Finds where heights cannot reach the source, and there draws a fine net over it, for vectors to follow."""

from dataclasses import dataclass

import numpy as np

from polykiln.compiler.displace.heights import Sounder
from polykiln.core.arrays import F32_2D, I32_1D, I32_2D, Array
from polykiln.core.patches import lattice, lattice_cells, lattice_triangles
from polykiln.geometry.blending_matrix import blending_matrix
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import SurfacePoints, closest_points
from polykiln.geometry.displacing import blend_rows, owners_of
from polykiln.geometry.sampling import face_areas, face_normals, sample_faces
from polykiln.geometry.splitting import split_evenly
from polykiln.geometry.texture_sampling import corner_shares, interpolate
from polykiln.geometry.topology import BORDER, twin_edges
from polykiln.geometry.union_find import lowest_connected

# Of the net's mesh size. What is missed by less, finer heights would find.
_TOLERANCE = 0.15
# The cosine between a surface and its direction below which it is a wall, or worse.
_STEEP = 0.25
# In sizes of its face. Source that is farther from the net has vanished from the base, and is not detail on it.
_FARTHEST_PULL = 0.75
_STEPS, _CALM_STEPS, _UNTANGLING_PASSES = 32, 3, 2
_MOST_STRETCH, _PULL_KEPT = 50, 0.95
# A fold's claim on even spacing fades by this factor at each step. One below this many squared tolerances has none.
_TANGLE_KEPT, _SPECK = 0.75, 0.5
# Vectors take four times the memory of heights, so a patch of them must leave at most this share of the misfit.
_WORTHWHILE = 0.7
# A fold shows however near to the source it lies, so it counts as this far away.
_FOLD_TOLERANCES = 5


@dataclass(frozen=True)
class Overhangs:
    faces: I32_1D  # of the base, in rising order
    points: F32_2D  # the lattice of each of those faces in turn, on the source
    segments: int

    def near(self, places: Array, barycentrics: F32_2D) -> F32_2D:
        """Points of the net. `places` index `faces`."""
        cells, shares = lattice_cells(corner_shares(barycentrics).astype(np.float64), self.segments)
        rows = (places[:, None] * len(lattice(self.segments)) + cells).astype(np.int32)
        return blend_rows(self.points, rows, np.arange(len(rows)), shares).astype(np.float32)

    def areas(self) -> Array:
        size, triangles = len(lattice(self.segments)), lattice_triangles(self.segments)
        corners = (np.arange(len(self.faces))[:, None, None] * size + triangles).astype(np.int32)
        return np.asarray(face_areas(self.points, corners.reshape(-1, 3)).reshape(-1, len(triangles)).sum(axis=1))


@dataclass(frozen=True)
class _Net:
    """Some faces of the base, split evenly."""

    points: F32_2D
    triangles: I32_2D
    point_faces: I32_1D
    triangle_faces: I32_1D


def find_overhangs(sounder: Sounder, segments: int, allowed: Array) -> Overhangs:
    """Only faces that are `allowed` are taken."""
    base, source = sounder.base, sounder.source.mesh
    split = split_evenly(owners_of(base.faces, np.ones(len(base.faces), np.bool_)), segments)
    barycentrics = split.weights()[:, 1:].astype(np.float32)
    flat, directions = sounder.lines(split.faces, barycentrics)
    points = flat + sounder.heights(split.faces, barycentrics)[:, None] * directions
    net = _Net(points, split.triangles, split.faces, np.arange(len(base.faces), dtype=np.int32).repeat(segments**2))
    tolerance = _TOLERANCE * float(sounder.sizes.mean()) / segments

    sampled, samples = sample_faces(
        source.positions, source.faces, face_areas(source.positions, source.faces), len(points)
    )
    found = closest_points(build_bvh(points, net.triangles), samples)
    near = net.triangle_faces[found.faces]
    is_own = (sounder.parts[near] < 0) | (sounder.parts[near] == source.part_ids[sampled])
    is_own &= found.distances < _FARTHEST_PULL * sounder.sizes[near]
    is_seed = np.zeros(len(base.faces), np.bool_)
    missed = np.flatnonzero(is_own & (found.distances > tolerance))
    facing = np.vecdot(
        face_normals(source.positions, source.faces[sampled[missed]]), directions[net.triangles[found.faces[missed], 0]]
    )
    is_seed[near[missed[facing < _STEEP]]] = True
    is_seed |= _bridges_or_folds(sounder, net, directions, tolerance)

    # With a ring of faces more, from which the net can draw slack.
    is_taken = np.isin(base.faces, base.faces[is_seed]).any(axis=1) & allowed
    if is_taken.any():
        points, is_taken = _draped(sounder, net, flat, is_taken, samples[is_own & is_taken[near]], tolerance)
    faces = np.flatnonzero(is_taken).astype(np.int32)
    numbers = np.zeros((len(faces), len(lattice(segments))), np.int32)
    numbers[:, lattice_triangles(segments)] = net.triangles.reshape(len(base.faces), -1, 3)[faces]
    return Overhangs(faces, points[numbers.reshape(-1)], segments)


def _bridges_or_folds(sounder: Sounder, net: _Net, directions: F32_2D, tolerance: float) -> Array:
    """Per face of the base: whether its net spans a hollow, or lies on the source with its back out."""
    source, count = sounder.source.mesh, len(sounder.base.faces)
    normals, areas = face_normals(net.points, net.triangles), face_areas(net.points, net.triangles)
    is_wall = np.vecdot(normals, directions[net.triangles[:, 0]]) < _STEEP
    # A face that is folded as a whole has no walls, but a few of its triangles tell.
    tried = np.flatnonzero(is_wall | (np.arange(len(normals)) % 7 == 0))
    faces = net.triangle_faces[tried]
    found, _ = sounder.nearest(net.points[net.triangles[tried]].mean(axis=1), faces)
    is_folded = np.vecdot(normals[tried], face_normals(source.positions, source.faces[found.faces])) < 0
    is_bridge = is_wall[tried] & (found.distances > tolerance)
    bridges, folded = np.bincount(faces, is_bridge, count), np.bincount(faces, areas[tried] * is_folded, count)
    return np.asarray((bridges > 0) | (folded > areas.mean() / 2))


def _draped(
    sounder: Sounder, whole: _Net, flat: F32_2D, is_taken: Array, samples: F32_2D, tolerance: float
) -> tuple[F32_2D, Array]:
    """All the net's points, and which faces are better for it."""
    is_inside = is_taken[whole.triangle_faces]
    used, corners = np.unique(whole.triangles[is_inside], return_inverse=True)
    net = _Net(whole.points[used], corners.astype(np.int32), whole.point_faces[used], whole.triangle_faces[is_inside])
    is_held = np.zeros(len(whole.points), np.bool_)
    is_held[whole.triangles[~is_inside]] = True
    fitted = _relaxed(sounder, net, flat[used], np.flatnonzero(~is_held[used]), samples, tolerance)

    base = sounder.base
    patches = lowest_connected(base.faces[is_taken], len(base.positions))[base.faces[:, 0]]
    before, after = (
        np.bincount(
            patches[net.triangle_faces], _misfits(sounder, net, points, samples, tolerance), len(base.positions)
        )
        for points in (net.points, fitted)
    )
    points = whole.points.copy()
    points[used] = fitted
    return points, is_taken & (after < _WORTHWHILE * before)[patches]


def _relaxed(sounder: Sounder, net: _Net, flat: F32_2D, free: Array, samples: F32_2D, tolerance: float) -> F32_2D:
    """Each step slides the points towards stretched triangles and missed source, and then back onto the source.

    They keep the spacing that they have on the base, except near a fold, which only even spacing undoes (Tutte 1963).
    """
    source, points, triangles = sounder.source.mesh, net.points.copy(), net.triangles
    rest = face_areas(flat, triangles) + np.float32(1e-14)
    gather = blending_matrix(triangles, np.ones(triangles.shape, np.float32), len(points)).T
    valences, tangle = gather.sum(axis=1)[:, None], np.zeros((len(points), 1), np.float32)
    is_free = np.isin(np.arange(len(points)), free)[:, None]
    is_inner, speck = np.ones_like(is_free), _SPECK * tolerance**2
    is_inner[triangles[twin_edges(triangles, len(points)).reshape(-1, 3) == BORDER]] = False
    found = sounder.nearest(points, net.point_faces)[0]
    normals = face_normals(source.positions, source.faces[found.faces])
    pulls = np.zeros_like(points)
    for step in range(_STEPS):
        areas = face_areas(points, triangles)
        is_folded = (np.vecdot(face_normals(points, triangles), gather.T @ normals) < 0) & (areas > speck)
        # An open border would shrink for as long as it is evened out.
        tangle = np.maximum(tangle, gather @ (gather.T @ tangle) / (3 * valences)) * _TANGLE_KEPT * is_inner
        tangle[triangles[is_folded]] = 1
        stretch = np.maximum(areas / rest, 1).clip(max=_MOST_STRETCH)[:, None]
        wanted = flat + gather @ (stretch * (gather.T @ (points - flat))) / (3 * (gather @ stretch))
        even = points
        for _ in range(_UNTANGLING_PASSES):
            even = even + tangle * (gather @ (gather.T @ even) / (3 * valences) - even) * is_free
        wanted += tangle * (even - wanted)
        # Pulls last, or the net would spring back out of a hollow. The last steps add none, lest one leave a spike.
        pulls = (pulls + gather @ (gather.T @ pulls) / (3 * valences)) * (_PULL_KEPT / 2)
        if step < _STEPS - _CALM_STEPS:
            nearest = closest_points(build_bvh(points, triangles), samples, near_enough=tolerance)
            pulls += _pulls(points, triangles, samples, nearest, tolerance)
        wanted += pulls
        found, points[free] = sounder.nearest(wanted[free], net.point_faces[free])
        normals[free] = face_normals(source.positions, source.faces[found.faces])
    return points


def _pulls(points: F32_2D, triangles: I32_2D, samples: F32_2D, found: SurfacePoints, tolerance: float) -> Array:
    far = np.flatnonzero(found.distances > tolerance)
    gaps = samples[far] - interpolate(points, triangles, found.faces[far], found.barycentrics[far])
    spread = blending_matrix(triangles[found.faces[far]], corner_shares(found.barycentrics[far]), len(points)).T
    return np.asarray(spread @ gaps / (spread.sum(axis=1)[:, None] + 0.5))


def _misfits(sounder: Sounder, net: _Net, points: F32_2D, samples: F32_2D, tolerance: float) -> Array:
    """Per triangle: its area times its squared distance from the source, and the like for the source nearest to it."""
    source, areas = sounder.source.mesh, face_areas(points, net.triangles)
    nearest, _ = sounder.nearest(points[net.triangles].mean(axis=1), net.triangle_faces)
    facing = np.vecdot(face_normals(points, net.triangles), face_normals(source.positions, source.faces[nearest.faces]))
    misfits = areas * (nearest.distances.astype(np.float64) + _FOLD_TOLERANCES * tolerance * (facing < 0)) ** 2
    found = closest_points(build_bvh(points, net.triangles), samples)
    share = face_areas(net.points, net.triangles).sum(dtype=np.float64) / max(len(samples), 1)
    return np.asarray(misfits + share * np.bincount(found.faces, found.distances.astype(np.float64) ** 2, len(areas)))
