"""UDIM textures: a file for each unit square of UV space, numbered from 1001 in rows of ten."""

import re
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import I32_1D, Array
from polykiln.core.mesh import PolyMesh
from polykiln.geometry.polygons import face_sizes, starts_of

FIRST_TILE = 1001
_ROWS = 100
# How Mari, Maya, Houdini, Blender and ZBrush mark the place, or else one tile's own number.
_TOKEN = re.compile(r"(?i:<udim>|%\(udim\)d|<uvtile>)|u<U>_v<V>|u<u>_v<v>")
_NUMBER = re.compile(r"(?<=[._-])1\d{3}(?=[._][^/\\]*$)")


class TileSet(NamedTuple):
    """A file name, cut where the tile goes."""

    before: str
    mark: str
    after: str

    @property
    def named_tile(self) -> int | None:
        return int(self.mark) if self.mark.isdigit() else None

    def name_of(self, tile: int) -> str:
        if self.named_tile or "udim" in self.mark.lower():
            return f"{self.before}{tile}{self.after}"
        row, column = divmod(tile - FIRST_TILE, 10)
        first = 0 if self.mark == "u<u>_v<v>" else 1
        return f"{self.before}u{column + first}_v{row + first}{self.after}"

    def names(self) -> dict[int, str]:
        return {tile: self.name_of(tile) for tile in range(FIRST_TILE, FIRST_TILE + 10 * _ROWS)}


def tile_set(name: str) -> TileSet | None:
    found = _TOKEN.search(name) or _NUMBER.search(name)
    return TileSet(name[: found.start()], found[0], name[found.end() :]) if found else None


def face_tiles(mesh: PolyMesh, uv_set: int) -> I32_1D:
    """The tile under each face's middle, or the nearest one."""
    uvs, sizes = mesh.uv_sets[uv_set], face_sizes(mesh)
    sums = np.add.reduceat(uvs.values[uvs.rows(mesh.corners)], starts_of(sizes)[:-1])
    u, v = np.nan_to_num(sums / sizes[:, None]).T
    tiles: Array = FIRST_TILE + np.floor(u).clip(0, 9) + 10 * np.floor(1 - v).clip(0, _ROWS - 1)
    return tiles.astype(np.int32)


def tile_offset(tile: int) -> tuple[float, float]:
    """What takes the tile's UVs, with v running down, to the unit square."""
    row, column = divmod(tile - FIRST_TILE, 10)
    return float(-column), float(row)
