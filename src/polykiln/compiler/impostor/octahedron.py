"""Which way each frame looks. The sphere is an octahedron, unfolded into a square with +Y in the middle."""

import math
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F64_1D
from polykiln.measure.camera import Camera

# One more than a multiple of four, so that frames look exactly along each axis, and each diagonal between two.
GRID = 9
Frame = tuple[int, int]  # row and column


@dataclass(frozen=True)
class Ball:
    """What every frame holds, from edge to edge."""

    center: F64_1D
    radius: float

    def seen_from(self, direction: F64_1D) -> Camera:
        x, y, z = direction.tolist()
        azimuth, elevation = math.atan2(x, z), math.atan2(y, math.hypot(x, z))
        return Camera(self.center, self.radius, self.radius, math.degrees(azimuth), math.degrees(elevation))


def direction_of(frame: Frame) -> F64_1D:
    """From the model to the frame's camera. Frames on the atlas's border share theirs with a mirror image."""
    z, x = (2 * index / (GRID - 1) - 1 for index in frame)
    y = 1 - abs(x) - abs(z)
    if y < 0:
        x, z = math.copysign(1 - abs(z), x), math.copysign(1 - abs(x), z)
    # Adding zero turns -0 into 0, which has another azimuth.
    return np.array([each / math.hypot(x, y, z) + 0.0 for each in (x, y, z)])


def frames_around(direction: F64_1D) -> list[tuple[Frame, float]]:
    """Three frames, with weights that sum to one."""
    x, y, z = (direction / np.abs(direction).sum()).tolist()
    if y < 0:
        x, z = math.copysign(1 - abs(z), x), math.copysign(1 - abs(x), z)
    # Counted outward from the middle, so that cells are split along the octahedron's own edges.
    middle = GRID // 2
    row, column = (min(int(abs(each) * middle), middle - 1) for each in (z, x))
    down, across = abs(z) * middle - row, abs(x) * middle - column
    far = int(down + across > 1)
    weights = {(far, far): abs(1 - down - across), (1, 0): min(down, 1 - across), (0, 1): min(across, 1 - down)}
    return [
        ((middle + int(math.copysign(row + rows, z)), middle + int(math.copysign(column + columns, x))), weight)
        for (rows, columns), weight in weights.items()
    ]
