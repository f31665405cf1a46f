"""The measured difference of two models that share a frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_2D, Array
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.color import linear_to_srgb
from polykiln.measure.camera import Camera, all_round, frame
from polykiln.measure.distance import SurfaceDistance, surface_distance
from polykiln.measure.sight import Sight, Subject

VIEW_COUNT = 24
_ANGLES = all_round(VIEW_COUNT)
# Each view has about this many rays, in a grid that just holds both models.
_RAYS_PER_VIEW = 100_000


@dataclass(frozen=True)
class Comparison:
    """Shares run from 0 to 1. The normal and colour figures are None if the models overlap in no view."""

    distance: SurfaceDistance  # in the models' units
    diagonal: float  # of the first model's bounding box
    normal_angle_deg: float | None  # the mean, with normal maps
    silhouette_share: float  # of the pixels that either model covers, those that only one does
    color_error: float | None  # the mean difference of base colour, in sRGB steps from 0 to 255
    back_face_share: float  # of the second model's pixels, those on the back of a single-sided face


def compare_models(a: Mesh, a_materials: Sequence[Material], b: Mesh, b_materials: Sequence[Material]) -> Comparison:
    """Look at both from fixed directions all round, and measure the distance between their surfaces."""
    first, second = parallel_map(lambda model: Subject(*model), [(a, a_materials), (b, b_materials)])
    outline = np.concatenate([outline_of(a.positions), outline_of(b.positions)])
    sums = np.sum(parallel_map(lambda view: _compare_view(first, second, outline, view), range(VIEW_COUNT)), axis=0)
    first_pixels, second_pixels, both, angles, color_errors, backs = map(float, sums)
    either = first_pixels + second_pixels - both
    return Comparison(
        distance=surface_distance(a.positions, a.faces, build_bvh(a.positions, a.faces), b),
        diagonal=first.diagonal,
        normal_angle_deg=math.degrees(angles / both) if both else None,
        silhouette_share=(either - both) / max(either, 1),
        color_error=255 * color_errors / both if both else None,
        back_face_share=backs / max(second_pixels, 1),
    )


def outline_of(positions: F32_2D) -> Array:
    """Enough vertices to frame a model by: they include the outermost in each view."""
    axes = np.concatenate([Camera(np.zeros(3), 1, 1, *angles).world_from_view.T for angles in _ANGLES])

    def outermost(span: tuple[int, int]) -> Array:
        some = positions[slice(*span)]
        reaches = axes.astype(np.float32) @ some.T
        chosen: Array = some.take(np.r_[reaches.argmin(axis=1), reaches.argmax(axis=1)], axis=0)
        return chosen

    return np.concatenate(parallel_map(outermost, ranges(len(positions), 16_384)))


def view_rays(outline: Array, view: int, count: int) -> tuple[F32_2D, F32_2D]:
    azimuth_deg, elevation_deg = _ANGLES[view]
    camera = frame(outline, azimuth_deg=azimuth_deg, elevation_deg=elevation_deg, field_of_view_deg=None)
    # All views have one pixel size, so that each counts by how much of the model it shows.
    pixel = np.linalg.norm(np.ptp(outline, axis=0)) / math.sqrt(3 * count) / camera.half_height
    reach = np.abs((outline - camera.target) @ camera.world_from_view[:, :2]).max(axis=0) / camera.half_height
    across, up = np.meshgrid(*(np.arange(-half + pixel / 3, half + pixel, pixel) for half in reach))
    return camera.rays(across.reshape(-1), up.reshape(-1))


def _compare_view(first: Subject, second: Subject, outline: Array, view: int) -> list[float]:
    rays = view_rays(outline, view, _RAYS_PER_VIEW)
    one, other = first.look(*rays), second.look(*rays)
    is_meant = np.zeros(len(rays[0]), np.bool_)
    is_meant[one.rays[first.culled(one)]] = True
    if not is_meant.any():
        return differences(one, other, second)
    # Where the first model shows a back that is not drawn, such as an outline hull's, what lies behind it counts.
    sums = np.zeros(6)
    for chosen, culling in ((~is_meant, False), (is_meant, True)):
        one, other = (each.look(rays[0][chosen], rays[1][chosen], culling=culling) for each in (first, second))
        sums += differences(one, other, second)
    return list(sums)


def differences(one: Sight, other: Sight, second: Subject) -> list[float]:
    both, in_one, in_other = np.intersect1d(one.rays, other.rays, assume_unique=True, return_indices=True)
    # The chord, unlike the dot product, keeps small angles exact.
    chords = one.normals.take(in_one, axis=0) - other.normals.take(in_other, axis=0)
    angles = 2 * np.arcsin(np.minimum(np.sqrt(np.einsum("ij,ij->i", chords, chords)) / 2, 1))
    colors = linear_to_srgb(one.colors.take(in_one, axis=0)) - linear_to_srgb(other.colors.take(in_other, axis=0))
    backs = second.culled(other)
    return [len(one.rays), len(other.rays), len(both), angles.sum(), np.abs(colors).sum() / 3, backs.sum()]
