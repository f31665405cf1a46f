"""`polykiln.open_ocean`."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.synth.ocean.recipe import read_ocean
from polykiln.pipeline.viewing.terrain_tables import TerrainTable
from polykiln.synth.ocean.twin import BedHeights, Twin, bed_off_map


class OpenOcean:
    """The waves that the renderer draws, in the scene's metres, with no GPU. Wakes, surf and eddies are left out."""

    def __init__(self, path: Path) -> None:
        recipe, ocean = read_ocean(path)
        self._twin = Twin(ocean, _bed_of(recipe.terrain) if recipe.terrain else None)

    def height_at(self, x: ArrayLike, z: ArrayLike, seconds: ArrayLike = 0.0) -> Array:
        """For numbers or arrays. Each distinct time costs a transform. It is NaN where any is not finite."""
        try:
            given = np.array(np.broadcast_arrays(x, z, seconds), np.float64)
        except (TypeError, ValueError):
            raise PolykilnError("x, z and seconds must be numbers, or arrays of them whose shapes agree.") from None
        flat = given.reshape(3, -1)
        heights, finite = np.full(flat.shape[1], np.nan), np.flatnonzero(np.isfinite(flat).all(axis=0))
        by_time = finite[np.argsort(flat[2, finite], kind="stable")]
        times, starts = np.unique(flat[2, by_time], return_index=True)
        for time, chosen in zip(times.tolist(), np.split(by_time, starts)[1:], strict=True):
            heights[chosen] = self._twin.heights(flat[:2, chosen], time)
        return heights.reshape(given.shape[1:])[()]


def _bed_of(table: TerrainTable) -> BedHeights:
    from polykiln.geometry.terrain.surface import Surface
    from polykiln.pipeline.viewing.shelf import Shelf

    terrain, (left, lift, top) = Shelf().terrain(table.file), table.position
    surface = Surface(terrain)

    def heights(x: Array, z: Array) -> Array:
        with blaming(table.file):
            edge = lift + surface.filled_height_at(x - left, z - top)
        return bed_off_map(edge, x - left, z - top, terrain.grid.size)

    return heights


def open_ocean(path: str | os.PathLike[str]) -> OpenOcean:
    """Of a scene that has an `[ocean]`, or of an ocean's recipe."""
    return OpenOcean(Path(path))
