"""What is cut from the ground, or added to it. Lengths are in metres, from the map's first sample."""

from collections.abc import Callable
from dataclasses import dataclass

from polykiln.core.arrays import BOOL_1D, F64_1D, F64_2D

VOXEL = 0.5
# A tunnel that is cut has a level floor, this many radii below its middle.
FLOOR_DEPTH = 0.65


@dataclass(frozen=True, eq=False)
class Tunnel:
    """A smooth curve through its points. One point makes a chamber."""

    points: F64_2D  # x, y and z of its middle
    radii: F64_1D
    is_depth: BOOL_1D  # for each point, whether its y is a depth below the ground, and not a height
    may_climb: bool = True  # if not, each point is lowered to the lowest before it


@dataclass(frozen=True, eq=False)
class Solid:
    # Of (n, 3) points, from any thread. It is negative inside, never overstates, and depends on each point alone.
    distances: Callable[[F64_2D], F64_1D]
    box: F64_2D  # its least and its greatest corner
    anchor: tuple[float, float] | None = None  # x and z of the ground from which its heights count, if not from zero


@dataclass(frozen=True, eq=False)
class Hollow:
    """Each applies to what those before it left."""

    shape: Tunnel | Solid
    adds: bool = False
    roughness: float = 1.0  # 0 keeps the shape as it is
    voxel: float = VOXEL  # hollows that share a cave get the least of theirs
    label: str = "a cave"  # what messages call it
