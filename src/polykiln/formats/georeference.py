"""How a map's samples lie in a coordinate system, and so on Earth."""

from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import Place
from polykiln.formats.isolation import isolated

DEGREES = "EPSG:4326"  # longitudes and latitudes on WGS 84
WGS84 = 6_378_137.0, 1 / 298.257223563  # its radius and flattening
GEO_ADVICE = 'Install it with: pip install "polykiln[geo]"'


@dataclass(frozen=True, eq=False)
class Georeference:
    system: str  # an EPSG code or WKT
    map_from_sample: Array  # (2, 3), of a column, a row and 1
    middle_deg: tuple[float, float]
    # In a system of degrees, that of its middle: a map may cross the 180th meridian, or count from 0 to 360.
    own_longitude: float | None = None

    def to_degrees(self, columns: Array, rows: Array) -> tuple[Array, Array]:
        (a, b, c), (d, e, f) = self.map_from_sample
        longitudes, latitudes = reprojected(
            a * columns + b * rows + c, d * columns + e * rows + f, self.system, DEGREES
        )
        return (longitudes + 180) % 360 - 180, latitudes

    def to_samples(self, longitudes: Array, latitudes: Array) -> tuple[Array, Array]:
        x, y = reprojected(longitudes, latitudes, DEGREES, self.system)
        if self.own_longitude is not None:
            x = x - 360 * np.round((x - self.own_longitude) / 360)
        (a, b), (c, d) = np.linalg.inv(self.map_from_sample[:, :2])
        x, y = x - self.map_from_sample[0, 2], y - self.map_from_sample[1, 2]
        return a * x + b * y, c * x + d * y

    def place(self, cell_size: tuple[float, float]) -> Place:
        width, depth = cell_size

        def to_local(longitudes: Array, latitudes: Array) -> tuple[Array, Array]:
            columns, rows = self.to_samples(np.asarray(longitudes, float), np.asarray(latitudes, float))
            return columns * width, rows * depth

        def to_degrees(x: Array, z: Array) -> tuple[Array, Array]:
            return self.to_degrees(np.asarray(x, float) / width, np.asarray(z, float) / depth)

        return Place(*self.middle_deg, to_local, to_degrees)


def metres_per_degree(latitude_deg: float, ellipsoid: tuple[float, float] = WGS84) -> Array:
    """Of longitude and of latitude."""
    radius, flattening = ellipsoid
    eccentricity_squared, latitude = flattening * (2 - flattening), np.radians(latitude_deg)
    squeeze = 1 - eccentricity_squared * np.sin(latitude) ** 2
    radii: Array = radius / np.sqrt(squeeze) * np.array([np.cos(latitude), (1 - eccentricity_squared) / squeeze])
    return radii * np.pi / 180


def reprojected(x: Array, y: Array, source: str, target: str) -> tuple[Array, Array]:
    """Eastings or longitudes come first. A point that the target cannot show becomes NaN."""
    x, y = np.broadcast_arrays(x, y)
    if source == target:
        return x, y
    points = x.ravel(), y.ravel()
    found = isolated(
        f"{__name__}:reproject_here", *points, source, target, subject="a projection", size=x.nbytes, reuse=True
    )
    return found[0].reshape(x.shape), found[1].reshape(x.shape)


def reproject_here(x: Array, y: Array, source: str, target: str) -> Array:
    """Only for a child process."""
    try:
        from polykiln.formats.gdal import CRS, offline, transform
    except ImportError:
        raise PolykilnError(f"projected coordinates need an extra. {GEO_ADVICE}") from None
    with offline():
        try:
            systems = CRS.from_user_input(source), CRS.from_user_input(target)
        except ValueError:
            raise PolykilnError("its coordinate system is unknown. Export it again in WGS 84.") from None

        def convert(points: Array) -> Array:
            try:
                return np.array(transform(*systems, *points))
            except Exception:  # rasterio's classes for these are private, and one bad point fails them all
                if points.shape[1] < 2:
                    return np.full(points.shape, np.nan)
                return np.hstack([convert(half) for half in np.array_split(points, 2, axis=1)])

        found = convert(np.array([x, y]))
    return np.where(np.isfinite(found), found, np.nan)
