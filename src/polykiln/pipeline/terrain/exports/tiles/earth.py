"""Where a tile's points go: on a plane, or on the WGS 84 ellipsoid. Both frames have X east, Y up and Z south."""

import numpy as np

from polykiln.core.arrays import F64_2D, Array
from polykiln.core.terrain import Grid, Place, Raster, Window

_EQUATOR_RADIUS, _FLATTENING = 6_378_137.0, 1 / 298.257_223_563
_MEAN_RADIUS = _EQUATOR_RADIUS * (1 - _FLATTENING / 3)
_ECCENTRICITY_SQUARED = _FLATTENING * (2 - _FLATTENING)


class Plane:
    """Points are a column, a row, and a height that has been through `bent`."""

    transform: list[float] | None = None  # of the tileset, by columns

    def __init__(self, grid: Grid) -> None:
        self.grid = grid

    def bent(self, heights: Raster) -> Raster:
        return heights

    def flat_positions(self, points: F64_2D) -> F64_2D:
        return np.column_stack(
            [points[:, 0] * self.grid.cell_size[0], points[:, 2], points[:, 1] * self.grid.cell_size[1]]
        )

    def positions(self, points: F64_2D) -> F64_2D:
        return self.flat_positions(points)

    def axes(self, points: F64_2D) -> Array:
        """(points, 3, 3): where the map's X, Y and Z point there."""
        return np.broadcast_to(np.eye(3), (len(points), 3, 3))


class Globe(Plane):
    """Its origin is on the ellipsoid, under the map's middle."""

    def __init__(self, grid: Grid, place: Place) -> None:
        super().__init__(grid)
        self._place = place
        self._origin, up = _on_ellipsoid(np.array(place.longitude_deg), np.array(place.latitude_deg))
        longitude = np.radians(place.longitude_deg)
        east = np.array([-np.sin(longitude), np.cos(longitude), 0.0])
        north = np.cross(up, east)
        self._local_from_earth = np.array([east, up, -north])
        # A viewer first turns each GLB from Y up to Z up.
        self.transform = np.column_stack([[east, north, up, self._origin], [0, 0, 0, 1]]).reshape(-1).tolist()

    def bent(self, heights: Raster) -> Raster:
        """Lowered by the Earth's curve, so that a flat triangle's sag counts towards its error."""

        def read(window: Window) -> Array:
            columns, rows = window.column + np.arange(window.columns), window.row + np.arange(window.rows)
            return np.asarray(heights.read(window) - self._drop(columns, rows[:, None]), np.float32)

        return Raster(heights.shape, read)

    def flat_positions(self, points: F64_2D) -> F64_2D:
        positions = super().flat_positions(points)
        positions[:, 1] += self._drop(points[:, 0], points[:, 1])
        return positions

    def positions(self, points: F64_2D) -> F64_2D:
        x, heights, z = self.flat_positions(points).T
        ground, up = _on_ellipsoid(*self._place.to_degrees(x, z))
        return self._turned(ground - self._origin + heights[:, None] * up)

    def axes(self, points: F64_2D) -> Array:
        x, _, z = self.flat_positions(points).T
        ground, up = _on_ellipsoid(*self._place.to_degrees(x, z))
        along = _on_ellipsoid(*self._place.to_degrees(x + 1, z))[0] - ground
        along /= np.linalg.norm(along, axis=1, keepdims=True)
        return np.stack([self._turned(axis) for axis in (along, up, np.cross(along, up))], axis=1)

    def _turned(self, vectors: F64_2D) -> F64_2D:
        # Not a matrix product, whose rounding depends on the row: two tiles must put a shared point in one place.
        return np.asarray(sum(vectors[:, [axis]] * self._local_from_earth[:, axis] for axis in range(3)))

    def _drop(self, columns: Array, rows: Array) -> Array:
        x, z = (
            columns * self.grid.cell_size[0] - self.grid.size[0] / 2,
            rows * self.grid.cell_size[1] - self.grid.size[1] / 2,
        )
        return np.asarray(x * x / (2 * _MEAN_RADIUS) + z * z / (2 * _MEAN_RADIUS))


def _on_ellipsoid(longitudes_deg: Array, latitudes_deg: Array) -> tuple[Array, Array]:
    """Earth-centred positions, and which way is up."""
    longitudes, latitudes = np.radians(longitudes_deg), np.radians(latitudes_deg)
    up = np.stack(
        [np.cos(latitudes) * np.cos(longitudes), np.cos(latitudes) * np.sin(longitudes), np.sin(latitudes)], -1
    )
    radii = _EQUATOR_RADIUS / np.sqrt(1 - _ECCENTRICITY_SQUARED * up[..., 2:] ** 2)
    return up * radii * (1, 1, 1 - _ECCENTRICITY_SQUARED), up
