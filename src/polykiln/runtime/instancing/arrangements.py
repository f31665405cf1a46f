"""The ways in which many copies are placed."""

from dataclasses import dataclass
from typing import TypeAlias

from polykiln.core.arrays import F32_2D, F64_2D, F64_3D
from polykiln.core.terrain import Grid, Planting


@dataclass(frozen=True, eq=False)
class Listed:
    world_from_models: F64_3D
    seed: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Scattered:
    """Over a level rectangle, on a grid: one to each cell, or as many as a map says."""

    count: int
    size: tuple[float, float]  # along X and Z
    center: tuple[float, float, float] = (0.0, 0.0, 0.0)
    density: F32_2D | None = None  # from 0 to 1, with columns along +X and rows along +Z
    jitter: float = 1.0  # the share of its cell in which each may stand
    turn_deg: float = 360.0  # the range of headings
    scales: tuple[float, float] = (1.0, 1.0)
    model_matrix: F64_2D | None = None  # applied first
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Route:
    points: F64_2D  # of a closed curve
    width: float = 0.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Walking:
    """Along routes, which share them by area. A model faces +Z."""

    count: int
    routes: tuple[Route, ...]
    speeds: tuple[float, float] = (1.0, 1.4)
    scales: tuple[float, float] = (1.0, 1.0)
    model_matrix: F64_2D | None = None  # applied first
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Sown:
    """Over the world's terrain, by one planting of a bed. Each cell of a bed's grid holds one plant at most."""

    grid: Grid
    bed: tuple[Planting, ...]  # of one spacing. Their instances follow one another in the world, in this order
    number: int = 0

    @property
    def planting(self) -> Planting:
        return self.bed[self.number]


Arrangement: TypeAlias = Listed | Scattered | Walking
