"""Where two models differ in a view, and the colours that show it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter

from polykiln.core.arrays import F32_1D, F32_2D, U8_3D, Array
from polykiln.geometry.bvh import Bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.texture_sampling import interpolate
from polykiln.inspection.page.pictures import on_stage
from polykiln.measure.snapshot import Snapshot

# Each is lighter than the last, so the order survives colour blindness and a grey printer.
RAMP = ((62, 80, 134), (120, 72, 164), (206, 76, 122), (248, 144, 66), (253, 240, 150))
# Where only one of the models is seen, so that there is no angle.
ALONE = (70, 226, 214)
_COLORS = np.stack([np.interp(np.linspace(0, 4, 256), range(5), each) for each in np.array(RAMP).T], 1).astype("f4")


@dataclass(frozen=True)
class Scale:
    """Colour follows the square root, so that a fine level and a coarse one can share a scale."""

    top: float

    @classmethod
    def holding(cls, value: float) -> "Scale":
        """The least whose marks are round numbers."""
        power = 10.0 ** math.floor(math.log10(value / 16))
        return cls(16 * power * next(step for step in (1, 1.5, 2, 3, 5, 7.5, 10, 15) if 16 * power * step >= value))

    def marks(self, unit: float = 1.0) -> list[float]:
        """The value at each of the ramp's colours."""
        return [self.top / unit * (step / 4) ** 2 for step in range(len(RAMP))]

    def colors(self, values: Array) -> F32_2D:
        steps: Array = (np.sqrt(np.minimum(values / self.top, 1)) * 255 + 0.5).astype(np.int32)
        return _COLORS.take(steps, axis=0)


def distances(first: Snapshot, first_bvh: Bvh, second: Snapshot, second_bvh: Bvh) -> F32_1D:
    """For each pixel, from whichever surface is in front to the nearest point of the other. So lost parts show too."""
    width, height = first.size
    depths, seen = np.full((2, width * height), np.inf, np.float32), []
    back = first.camera.world_from_view[:, 2].astype(np.float32)
    for depth, sight, bvh in zip(depths, (first.sight, second.sight), (first_bvh, second_bvh), strict=True):
        seen.append(interpolate(bvh.positions, bvh.faces, sight.faces, sight.barycentrics))
        depth[sight.rays] = -(seen[-1] @ back)
    # A search costs more than a ray, so most pixels take their neighbours' answers.
    rows, columns = np.ogrid[:height, :width]
    is_measured = ((rows % 3 == 0) & (columns % 3 == 0)).reshape(-1) | (np.isinf(depths[0]) != np.isinf(depths[1]))
    values, known = np.zeros((2, width * height), np.float32)
    for sight, points, other, is_in_front in (
        (first.sight, seen[0], second_bvh, depths[0] < depths[1]),
        (second.sight, seen[1], first_bvh, depths[0] >= depths[1]),
    ):
        chosen = np.flatnonzero((is_measured & is_in_front)[sight.rays])
        values[sight.rays[chosen]], known[sight.rays[chosen]] = closest_points(other, points[chosen]).distances, 1
    return _spread(values, known, first.size)


def angles_deg(first: Snapshot, second: Snapshot) -> tuple[F32_1D, Array]:
    """For each pixel, between the shading normals; and whether just one of the models is seen there."""
    rows = np.full((2, len(first.alpha)), -1, np.int32)
    for own, shot in zip(rows, (first, second), strict=True):
        own[shot.sight.rays] = np.arange(len(shot.sight.rays))
    is_seen = rows >= 0
    both = np.flatnonzero(is_seen[0] & is_seen[1])
    chords = first.sight.normals.take(rows[0, both], axis=0) - second.sight.normals.take(rows[1, both], axis=0)
    values, known = np.zeros(rows.shape, np.float32)
    values[both] = np.degrees(2 * np.arcsin(np.minimum(np.sqrt(np.einsum("ij,ij->i", chords, chords)) / 2, 1)))
    known[both] = 1
    return _spread(values, known, first.size), np.abs(first.alpha - second.alpha) > 0.5


def heat_map(first: Snapshot, second: Snapshot, values: F32_1D, scale: Scale, alone: Array | None = None) -> U8_3D:
    """Lit only a little, so that the colours still match the legend."""
    alpha = np.maximum(first.alpha, second.alpha)
    pixels = np.flatnonzero(alpha)
    colors = scale.colors(values[pixels])
    if alone is not None:
        colors[alone[pixels]] = ALONE
    clay = np.where(second.alpha >= first.alpha, second.clay, first.clay)[pixels] / alpha[pixels]
    return on_stage(first.size, pixels, colors * (0.62 + 0.45 * np.clip(clay, 0, 0.84))[:, None], alpha[pixels])


def normal_turns_deg(shot: Snapshot) -> F32_1D:
    """How far the shading normal turns from each pixel to the next, across and down together."""
    width, height = shot.size
    planes = np.zeros((4, width * height), np.float32)
    planes[:3, shot.sight.rays], planes[3, shot.sight.rays] = shot.sight.normals.T, 1
    squares = np.zeros(width * height, np.float32)
    for step in (1, width):
        change = planes[:3, step:] - planes[:3, :-step]
        squares[:-step] += np.einsum("ij,ij->j", change, change) * planes[3, step:] * planes[3, :-step]
    turns: F32_1D = np.degrees(np.sqrt(squares))
    return turns


def _spread(values: F32_1D, known: F32_1D, size: tuple[int, int]) -> F32_1D:
    """A pixel that is not known takes the mean of its neighbours that are."""
    # Twice, which between the points of a grid is bilinear.
    planes = np.stack([values, known]).reshape(2, size[1], size[0])
    sums, counts = uniform_filter(uniform_filter(planes, (1, 3, 3)), (1, 3, 3)).reshape(2, -1)
    return np.where(known > 0, values, np.maximum(sums, 0) * (counts > 0.01) / np.maximum(counts, 0.01))
