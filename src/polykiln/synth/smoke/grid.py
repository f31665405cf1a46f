"""The cells of a simulation, and the coarser copies of them on which its pressure is solved."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import maximum_filter

from polykiln.core.arrays import Array

SHADERS = Path(__file__).parent / "shaders"
# With a halo of 4 cells, a tile fills a workgroup of 16 by 16 threads that hold 2 by 2 cells each.
TILE_CELLS = 24
# The levels past these have a fiftieth of the cells, and skipping any of them would save nothing.
SPARSE_LEVELS = 3
# One workgroup solves a level of this side outright.
_COARSEST_SIDE = 16


@dataclass(frozen=True)
class Grid:
    """Rows run upwards. Each side is an even number of the coarsest level's cells."""

    width: int
    height: int

    @staticmethod
    def covering(size: tuple[float, float], resolution: int) -> "Grid":
        """The nearest to that shape with at least so many cells along its longer side."""
        unit = 2 << _coarsest_level(resolution)
        longest = math.ceil(resolution / unit)
        width, height = (unit * max(round(longest * side / max(size)), 1) for side in size)
        return Grid(width, height)

    @property
    def longest(self) -> int:
        return max(self.width, self.height)

    @property
    def coarsest(self) -> int:
        return _coarsest_level(self.longest)

    def blocks(self, level: int) -> tuple[int, int]:
        """Of 2 by 2 cells."""
        return self.width >> level + 1, self.height >> level + 1

    def tiles(self, level: int) -> tuple[int, int]:
        return math.ceil((self.width >> level) / TILE_CELLS), math.ceil((self.height >> level) / TILE_CELLS)


def _coarsest_level(longest: int) -> int:
    return max(((longest - 1) // _COARSEST_SIDE).bit_length(), SPARSE_LEVELS)


def in_blocks(cells: Array) -> Array:
    """From (rows, columns) to the GPU's order: a row of four for each block."""
    rows, columns = cells.shape
    return cells.reshape(rows // 2, 2, columns // 2, 2).swapaxes(1, 2).reshape(-1, 4)


def open_faces(solid: Array) -> Array:
    """Laid out as velocities are."""
    fluid = np.pad(~solid, 1, mode="edge")
    return np.stack([fluid[1:, 1:] & fluid[1:, :-1], fluid[1:, 1:] & fluid[:-1, 1:]], axis=-1)


def openings_of(solid: Array, coarsest: int) -> Array:
    """For each cell of each level, four bytes: how open its left, right, lower and upper faces are."""
    is_open, levels = open_faces(solid), []
    across, up = is_open[:-1, :, 0].astype(np.float32), is_open[:, :-1, 1].astype(np.float32)
    for _ in range(coarsest + 1):
        faces = [np.ceil(255 * each).astype(np.uint8) for each in (across[:, :-1], across[:, 1:], up[:-1], up[1:])]
        levels.append(in_blocks(np.stack(faces, axis=-1).view(np.uint32)[..., 0]))
        across, up = _coarser(across), _coarser(up.T).T
    return np.concatenate(levels)


def _coarser(across: Array) -> Array:
    """A wall that would vanish inside a coarse cell is moved to one of its faces."""
    outer, inner = across[:, ::2].copy(), across[:, 1::2]
    outer[:, 1:] -= np.maximum(np.minimum(outer[:, :-1], outer[:, 1:]) - inner, 0)
    return np.asarray((outer[::2] + outer[1::2]) / 2)


def walled_tiles(solid: Array) -> Array:
    """Those in which something solid meets the fluid, and their neighbours."""
    padded = np.pad(solid, ((0, 1), (0, 1)), mode="edge")
    walls = (padded[:-1, 1:] != solid) | (padded[1:, :-1] != solid)
    for axis in (0, 1):
        walls = np.logical_or.reduceat(walls, np.arange(0, walls.shape[axis], TILE_CELLS), axis)
    return np.asarray(maximum_filter(walls, 3))
