"""Where each ray starts, which way it points and how far it goes: a cage that nobody has to draw.

Rays that share a direction along each edge leave no gaps, but skew what lies on a flat face. Rays along the face's
normal do the reverse. So they follow the normal, and turn to the shared direction only in a band beside each edge,
as wide as the source is far from that edge. Their lengths come from the source's measured offsets.
"""

from typing import NamedTuple

import numpy as np

from polykiln.compiler.bake.source import BakeSource
from polykiln.core.arrays import F32_2D, F32_3D, I32_1D, Array
from polykiln.core.kernels import kernel
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.texture_sampling import interpolate
from polykiln.geometry.topology import twin_edges
from polykiln.geometry.vectors import add_scaled, blend, dot, load, normalize

ANY_PART = -1

# Offsets are sampled, so the true extremes lie a little beyond those found.
_REACH_MARGIN = 1.5
_LEAST_REACH = 1e-4
# Source that is farther than this from the target has vanished from it, and is not detail on it.
_FARTHEST_DETAIL = 0.05
_SOURCE_POINTS_PER_FACE, _FEWEST_SOURCE_POINTS, _MOST_SOURCE_POINTS = 3, 16_000, 1_000_000
# Any narrower, and rays that turn by 45 degrees would cross before they reach the source.
_BAND_PER_REACH = 1.5
_LEAST_BAND = 1e-3
# Of half the angle at an edge: 20 degrees in all. Gentler edges, and shallower detail, hardly skew.
_SHARP_COSINE, _SHALLOW_REACH = 0.985, 0.003
_POINTS_PER_EDGE = 8
# A ray that grazes its own face would run far along the source.
_LEAST_COSINE = 0.25

# Columns of `Cage.corners`. Edge k runs from corner k to the next.
_POSITION, _CORNER_DIRECTION, _EDGE_DIRECTION = 0, 3, 6
_FRONT, _BACK, _BAND, _OVER_EDGE_HEIGHT, _CORNER_FALLOFF, _NEXT_CORNER_FALLOFF = range(9, 15)


class Cage(NamedTuple):
    corners: F32_3D  # (faces, 3, 15)
    face_normals: F32_2D
    parts: I32_1D  # the source's part that each face may show, or `ANY_PART`


def fit_cage(source: BakeSource, target: Mesh, farthest: float = 0.0) -> Cage:
    """`farthest` lets rays reach detail that would otherwise count as having vanished."""
    points = target.positions[target.faces].astype(np.float64)
    edges = np.roll(points, -1, axis=1) - points
    lengths = np.linalg.norm(edges, axis=2)
    area_normals = np.cross(edges[:, 0], edges[:, 1])
    normals = _unit(area_normals)
    corner_directions = _corner_directions(target, edges, normals)
    normals = np.where(normals.any(axis=1, keepdims=True), normals, corner_directions[:, 0])
    parts = parts_shown(source, target)
    front, back = _reach_at_corners(source, target, normals, parts, max(farthest, _FARTHEST_DETAIL))
    edge_directions = _edge_directions(target, normals)
    is_sharp = np.vecdot(edge_directions, normals[:, None]) < _SHARP_COSINE
    band = np.maximum(_BAND_PER_REACH * _depth_to_turn_in(source, target, is_sharp, back), _LEAST_BAND)

    corners = np.empty((len(points), 3, 15), np.float32)
    corners[..., _POSITION : _POSITION + 3] = points
    corners[..., _CORNER_DIRECTION : _CORNER_DIRECTION + 3] = _leaning_to(normals, corner_directions)
    corners[..., _EDGE_DIRECTION : _EDGE_DIRECTION + 3] = _leaning_to(normals, edge_directions)
    corners[..., _FRONT], corners[..., _BACK], corners[..., _BAND] = front, back, band
    corners[..., _OVER_EDGE_HEIGHT] = lengths / (np.linalg.norm(area_normals, axis=1, keepdims=True) + 1e-20)
    corners[..., _CORNER_FALLOFF] = np.maximum(lengths / band, 1)
    corners[..., _NEXT_CORNER_FALLOFF] = np.maximum(lengths / np.roll(band, -1, axis=1), 1)
    return Cage(corners, normals.astype(np.float32), parts)


def parts_shown(source: BakeSource, target: Mesh) -> I32_1D:
    """The source's part for each face. A target of one part may be many, merged, and so shows `ANY_PART`."""
    is_parted = np.ptp(target.part_ids) > 0 or source.movers is not None
    return target.part_ids if is_parted else np.full(len(target.faces), ANY_PART, np.int32)


def aim_rays(cage: Cage, faces: I32_1D, barycentrics: F32_2D) -> F32_2D:
    """For each point of the target: the origin, its height above the point, the direction, and the whole length."""
    rays = np.empty((len(faces), 8), np.float32)
    _aim(cage, faces, barycentrics, rays)
    return rays


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-60)[..., None])


def _corner_directions(target: Mesh, edges: Array, normals: Array) -> Array:
    """Each vertex's angle-weighted normal, whatever hard edges meet there."""
    along = _unit(edges)
    angles = np.arccos(np.clip(-np.vecdot(along, np.roll(along, 1, axis=1)), -1, 1))
    sums = [np.bincount(target.faces.ravel(), (angles * normals[:, axis, None]).ravel()) for axis in range(3)]
    return np.asarray(_unit(np.stack(sums, axis=1))[target.faces])


def _edge_directions(target: Mesh, normals: Array) -> Array:
    twins = twin_edges(target.faces, len(target.positions)).reshape(-1, 3)
    paired = (twins >= 0) & (target.faces.ravel()[twins] != target.faces)  # and wound alike
    return _unit(normals[:, None] + normals[twins // 3] * paired[..., None])


def _leaning_to(normals: Array, directions: Array) -> Array:
    shortfall = np.maximum(_LEAST_COSINE - np.vecdot(directions, normals[:, None]), 0)
    return _unit(directions + normals[:, None] * shortfall[..., None])


def _reach_at_corners(
    source: BakeSource, target: Mesh, normals: Array, parts: I32_1D, farthest: float
) -> tuple[Array, Array]:
    """How far in front of, and behind, each corner the source lies that the faces around it stand for."""
    faces, source_faces, offsets = _offset_samples(source, target)
    distances = np.linalg.norm(offsets, axis=1)
    same_part = (parts[faces] == ANY_PART) | (parts[faces] == source.mesh.part_ids[source_faces])
    own = same_part & (distances < farthest)
    in_front = np.vecdot(offsets, normals[faces]) > 0
    reaches = []
    for counted in (own & in_front, own):
        reach = np.zeros(len(target.positions), np.float32)
        np.maximum.at(reach, target.faces[faces[counted]].ravel(), np.repeat(distances[counted], 3))
        reaches.append(_REACH_MARGIN * reach[target.faces] + _LEAST_REACH)
    return reaches[0], reaches[1]


def _depth_to_turn_in(source: BakeSource, target: Mesh, is_sharp: Array, reach: Array) -> Array:
    """Per corner. At a sharp edge only the source at the edge itself counts, or a tall bolt would skew itself."""
    faces, starts = np.nonzero(is_sharp & (np.maximum(reach, np.roll(reach, -1, axis=1)) > _SHALLOW_REACH))
    if len(faces) == 0:
        return reach
    ends = np.stack([target.faces[faces, starts], target.faces[faces, (starts + 1) % 3]], axis=1)
    along = np.linspace(0, 1, _POINTS_PER_EDGE, dtype=np.float32)[:, None]
    points = target.positions[ends[:, :1]] * (1 - along) + target.positions[ends[:, 1:]] * along
    distances = closest_points(source.bvh, points.reshape(-1, 3)).distances.reshape(len(ends), -1).max(axis=1)
    at_edges = np.full(len(target.positions), -1, np.float32)
    np.maximum.at(at_edges, ends.ravel(), np.repeat(distances, 2))
    return np.where(at_edges[target.faces] < 0, reach, np.minimum(at_edges[target.faces], reach))


def _offset_samples(source: BakeSource, target: Mesh) -> tuple[Array, Array, Array]:
    """Pairs of nearest points, found from both surfaces: each one's target face, source face and offset."""
    mesh, generator = source.mesh, np.random.default_rng(0)
    count = min(max(_SOURCE_POINTS_PER_FACE * len(target.faces), _FEWEST_SOURCE_POINTS), _MOST_SOURCE_POINTS)
    # Even by face, not by area: small details have many faces. Most points lie near corners, where extremes are.
    source_faces = ((np.arange(count) + generator.random(count)) * (len(mesh.faces) / count)).astype(np.int32)
    source_faces = np.minimum(source_faces, len(mesh.faces) - 1)
    weights = generator.random((count, 3), np.float32) ** 3 + np.float32(1e-9)
    source_points = interpolate(mesh.positions, mesh.faces, source_faces, weights[:, 1:] / weights.sum(1)[:, None])
    on_target = closest_points(build_bvh(target.positions, target.faces), source_points)
    below = interpolate(target.positions, target.faces, on_target.faces, on_target.barycentrics)

    centers = target.positions[target.faces].mean(axis=1)
    on_source = closest_points(source.bvh, centers)
    above = interpolate(mesh.positions, mesh.faces, on_source.faces, on_source.barycentrics)
    return (
        np.r_[on_target.faces, np.arange(len(centers))],
        np.r_[source_faces, on_source.faces],
        np.r_[source_points - below, above - centers],
    )


@kernel
def _aim(cage: Cage, faces: I32_1D, barycentrics: F32_2D, rays: F32_2D) -> None:
    for point in range(len(faces)):
        face, u, v = np.uint32(faces[point]), np.float64(barycentrics[point, 0]), np.float64(barycentrics[point, 1])
        corners, weights = cage.corners[face], (1.0 - u - v, u, v)
        x, y, z = blend(load(corners, 0), load(corners, 1), load(corners, 2), u, v)
        front, back, band = blend(
            (corners[0, _FRONT] + 0.0, corners[0, _BACK] + 0.0, corners[0, _BAND] + 0.0),
            (corners[1, _FRONT] + 0.0, corners[1, _BACK] + 0.0, corners[1, _BAND] + 0.0),
            (corners[2, _FRONT] + 0.0, corners[2, _BACK] + 0.0, corners[2, _BAND] + 0.0),
            u,
            v,
        )
        normal = load(cage.face_normals, face)
        outward = normal
        for edge, following, opposite in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            # Infinite on the edge, where both faces must agree, and nothing beyond the band.
            pull = band * corners[edge, _OVER_EDGE_HEIGHT] / max(weights[opposite], 1e-9) - 1.0
            if pull > 0.0:
                start, end = corners[edge], corners[following]
                at_start = pull * max(1.0 - (1.0 - weights[edge]) * start[_CORNER_FALLOFF], 0.0)
                at_end = pull * max(1.0 - (1.0 - weights[following]) * start[_NEXT_CORNER_FALLOFF], 0.0)
                between, corner, side = pull - at_start - at_end, _CORNER_DIRECTION, _EDGE_DIRECTION
                outward = (
                    outward[0] + start[corner] * at_start + end[corner] * at_end + start[side] * between,
                    outward[1] + start[corner + 1] * at_start + end[corner + 1] * at_end + start[side + 1] * between,
                    outward[2] + start[corner + 2] * at_start + end[corner + 2] * at_end + start[side + 2] * between,
                )
        outward = normalize(outward)
        slant = 1.0 / max(dot(outward, normal), 2.0 * _LEAST_COSINE)
        rays[point, 0], rays[point, 1], rays[point, 2] = add_scaled((x, y, z), outward, front * slant)
        rays[point, 4], rays[point, 5], rays[point, 6] = -outward[0], -outward[1], -outward[2]
        rays[point, 3], rays[point, 7] = front * slant, (front + back) * slant
