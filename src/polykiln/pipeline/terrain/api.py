"""`polykiln.open_terrain`."""

import math
import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import CRATER_DEPTH_SHARE, MOST_CRATERS, WIDEST_CRATER, Crater
from polykiln.formats.terrain import read_terrain
from polykiln.geometry.terrain.surface import Surface
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.model_names import terrain_file


class OpenTerrain:
    """The surface that the renderer draws, in metres from the map's first sample. Tiles are read as they are needed."""

    def __init__(self, path: Path) -> None:
        with blaming(path):
            self._path, self._surface = path, Surface(read_terrain(path))

    @property
    def size(self) -> tuple[float, float]:
        """Along X and Z."""
        return self._surface.terrain.grid.size

    def height_at(self, x: ArrayLike, z: ArrayLike) -> Array:
        """For numbers or arrays. It is NaN off the map and in holes."""
        with blaming(self._path):
            return self._surface.height_at(np.asarray(x), np.asarray(z))[()]

    def raycast(self, origins: ArrayLike, directions: ArrayLike) -> Array:
        """How many of its direction's lengths each ray goes before it enters the ground. It is infinite for a miss."""
        if np.shape(origins)[-1:] != (3,) or np.shape(directions)[-1:] != (3,):
            raise PolykilnError("an origin and a direction are three numbers each.")
        with blaming(self._path):
            return self._surface.raycast(np.asarray(origins), np.asarray(directions))[()]

    def add_crater(self, x: float, z: float, radius: float, depth: float | None = None) -> None:
        """The file is not changed."""
        depth = CRATER_DEPTH_SHARE * radius if depth is None else depth
        if not (math.isfinite(x + z) and 0 < radius <= WIDEST_CRATER and 0 <= depth <= WIDEST_CRATER):
            raise PolykilnError(
                f"a crater needs a finite place, and a radius and a depth of up to {WIDEST_CRATER:,} m."
            )
        if len(self._surface.craters) == MOST_CRATERS:
            raise PolykilnError(f"a terrain may have {MOST_CRATERS:,} craters at most.")
        self._surface.add_crater(Crater(x, z, radius, depth))


def open_terrain(path: str | os.PathLike[str]) -> OpenTerrain:
    """Of a `.pkterrain`, or of the folder that `polykiln terrain` wrote it to."""
    return OpenTerrain(terrain_file(Path(path)) or Path(path))
