"""Finds the plane across which a model mirrors itself, and measures how well it does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_2D
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.formats.surface_shading import SurfaceShader
from polykiln.geometry.bvh import Bvh, bounds_of
from polykiln.geometry.closest import closest_points
from polykiln.geometry.color import linear_to_srgb
from polykiln.geometry.sampling import face_areas, face_normals, sample_faces

_AXES = "xyz"
_SAMPLE_COUNT, _STEERING_STRIDE, _STEERING_ROUNDS = 12_000, 8, 10
# Lengths are in diagonals. A model that is thinner than this lies in the plane, and has no halves.
_LEAST_THICKNESS = 1e-4
# A mean difference beyond this is another pose or another shape, not the noise of a scan.
_MOST_MEAN_DIFFERENCE = 0.005
# About a pixel when the model fills the screen, and a step of sRGB that shows side by side.
_NOTICEABLE_DISTANCE, _NOTICEABLE_COLOR = 1e-3, 8.0
# Planes that differ by less are equally good, and the first is taken: characters mirror across X.
_TIE = 1e-4


@dataclass(frozen=True)
class Symmetry:
    """The plane is where coordinate `axis` equals `offset`. The rest compares the model with its mirror image."""

    axis: int
    offset: float
    mean_distance: float
    max_distance: float
    recolored_share: float  # of the surface

    @property
    def axis_name(self) -> str:
        return _AXES[self.axis]

    def reflect(self, points: F32_2D) -> F32_2D:
        reflected = points.copy()
        reflected[:, self.axis] = np.float32(2 * self.offset) - points[:, self.axis]
        return reflected

    def warnings(self) -> Iterator[str]:
        kept = f"Both now show the +{self.axis_name} half."
        if self.max_distance > _NOTICEABLE_DISTANCE:
            apart = f"{self.mean_distance:.3%} of the diagonal on average and {self.max_distance:.2%} at most"
            yield f"The mirrored halves differ by {apart}. {kept}"
        if self.recolored_share > 0.01:
            yield f"The mirrored halves differ in colour over {self.recolored_share:.0%} of the surface. {kept}"


def find_symmetry(mesh: Mesh, materials: Sequence[Material], bvh: Bvh, axis_name: str) -> Symmetry:
    """A named axis is taken however badly it fits. With "auto", a model that is not symmetric is refused."""
    low, high = bounds_of(mesh.positions)
    axes = [axis for axis in range(3) if axis_name in ("auto", _AXES[axis])]
    axes = [axis for axis in axes if high[axis] - low[axis] > _LEAST_THICKNESS]
    if not axes:
        raise PolykilnError(f"it is flat along {axis_name}, so it has no halves to mirror. Name another axis.")
    points = sample_faces(mesh.positions, mesh.faces, face_areas(mesh.positions, mesh.faces), _SAMPLE_COUNT)[1]
    shader = SurfaceShader(mesh, materials)
    found = [_measure(shader, bvh, points, axis, _offset(shader, bvh, points, axis)) for axis in axes]
    closest = min(found, key=lambda each: each.mean_distance)
    if axis_name == "auto" and closest.mean_distance > _MOST_MEAN_DIFFERENCE:
        raise PolykilnError(
            f"it is not symmetric: across {closest.axis_name}, the best axis, its halves differ by "
            f"{closest.mean_distance:.1%} of the diagonal on average. Rotate it onto an axis, name one, "
            "or build it unmirrored."
        )
    tied = [each for each in found if each.mean_distance <= closest.mean_distance + _TIE]
    return min(tied, key=lambda each: round(each.recolored_share, 2))


def _offset(shader: SurfaceShader, bvh: Bvh, points: F32_2D, axis: int) -> float:
    """From the middle of the bounds, which an earring would shift, by point-to-plane steps that ignore outliers."""
    points, offset = points[::_STEERING_STRIDE], 0.0
    for _ in range(_STEERING_ROUNDS):
        reflected = Symmetry(axis, offset, 0, 0, 0).reflect(points)
        found = closest_points(bvh, reflected)
        normals = face_normals(bvh.positions, bvh.faces[found.faces]).astype(np.float64)
        gaps = np.vecdot(shader.positions(found.faces, found.barycentrics) - reflected, normals)
        slopes = normals[:, axis]
        typical = np.average(found.distances, weights=slopes**2 + 1e-9)
        weights = slopes / (1 + (found.distances / (typical + 1e-9)) ** 2)
        step = float(weights @ gaps / (weights @ slopes + 1e-3 * len(points)) / 2)
        if abs(step) < 1e-6:
            break
        offset += step
    return float(np.float32(offset))


def _measure(shader: SurfaceShader, bvh: Bvh, points: F32_2D, axis: int, offset: float) -> Symmetry:
    here = closest_points(bvh, points)
    there = closest_points(bvh, Symmetry(axis, offset, 0, 0, 0).reflect(points))
    first, second = (linear_to_srgb(shader.base_color(each.faces, each.barycentrics)[:, :3]) for each in (here, there))
    recolored = 255 * np.abs(first - second).mean(axis=1) > _NOTICEABLE_COLOR
    return Symmetry(axis, offset, float(there.distances.mean()), float(there.distances.max()), float(recolored.mean()))
