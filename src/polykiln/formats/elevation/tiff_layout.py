"""The true size of a GeoTIFF's cells, and where it lies. This runs only in a child process."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.formats.checks import damaged
from polykiln.formats.elevation.source import Stated
from polykiln.formats.gdal import CRS
from polykiln.formats.georeference import DEGREES, WGS84, Georeference, metres_per_degree, reproject_here

# Survey grids such as UTM are truer than this, and their users expect the round size that the file states.
_MOST_GRID_ERROR = 0.01
_MOST_STRETCH = 0.05  # across a map, before it earns a warning
_MOST_SHEAR = 0.1  # equal-area grids for a whole continent have a few hundredths
# With no coordinate system, smaller cells than this are likelier to be degrees than metres.
_LARGEST_CELL_DEG = 0.02
_LARGEST_SIDECAR = 1 << 16
_REPROJECT = "Reproject it, for example to UTM with gdalwarp."


def layout_of(file: Any, path: Path) -> tuple[Stated, tuple[bool, bool]]:
    """Also whether to reverse its rows and its columns, so that north is up and the land is not mirrored."""
    matrix = _world_file(path) if file.transform.is_identity else _at_centers(file.transform)
    if matrix is None:
        return Stated(), (False, False)
    if not (np.isfinite(matrix).all() and np.linalg.det(matrix[:, :2])):
        raise damaged("its georeferencing gives its cells no size")
    is_turned = bool(np.abs([matrix[0, 1], matrix[1, 0]]).max() > 1e-6 * np.abs(matrix[:, :2]).max())
    flips_columns = bool(matrix[0, 0] < 0) and not is_turned
    flips_rows = bool(np.linalg.det(matrix[:, :2]) > 0) != flips_columns
    for axis, is_flipped, count in ((0, flips_columns, file.width), (1, flips_rows, file.height)):
        if is_flipped:
            matrix[:, 2] += matrix[:, axis] * (count - 1)
            matrix[:, axis] *= -1
    stated = _measured(file.crs or _projection_file(path), matrix, file.shape)
    if is_turned:
        angle = math.degrees(math.atan2(matrix[1, 0], matrix[0, 0]))
        turned = f"its grid is turned by {angle:.3g} degrees. It is kept so, and -Z is not north."
        stated = replace(stated, warnings=(*stated.warnings, turned))
    return stated, (flips_rows, flips_columns)


def _at_centers(transform: Any) -> Array:
    """GDAL counts from a pixel's corner, whichever way the file does."""
    return np.asarray(np.reshape(transform[:6], (2, 3)) @ [[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])


def _sidecar(path: Path, *suffixes: str) -> Path | None:
    files = (path.with_suffix(spelt) for suffix in suffixes for spelt in (suffix, suffix.upper()))
    return next((file for file in files if file.is_file() and file.stat().st_size < _LARGEST_SIDECAR), None)


def _world_file(path: Path) -> Array | None:
    if (file := _sidecar(path, ".tfw", ".tifw", ".wld")) is None:
        return None
    try:
        return np.array(file.read_text("utf-8-sig").replace(",", ".").split(), float).reshape(3, 2).T
    except ValueError:
        raise PolykilnError(f"{file.name} beside it does not hold six numbers. Correct it, or remove it.") from None


def _projection_file(path: Path) -> Any:
    if (file := _sidecar(path, ".prj")) is None:
        return None
    try:
        return CRS.from_wkt(file.read_text("utf-8-sig"))
    except ValueError:
        raise PolykilnError(f"{file.name} beside it holds no coordinate system. Correct it, or remove it.") from None


def _measured(crs: Any, matrix: Array, shape: tuple[int, int]) -> Stated:
    rows, columns = shape
    if not crs:
        is_degrees = np.abs(matrix[:, :2]).max() < _LARGEST_CELL_DEG and (np.abs(matrix[:, 2]) <= (360, 90)).all()
        is_degrees &= np.abs(matrix[:, 2]).max() > 1  # a scan of something small starts near the origin
        stated = _measured(CRS.from_string(DEGREES), matrix, shape) if is_degrees else Stated(_sides(matrix[:, :2]))
        unit = "degrees" if is_degrees else "metres"
        return replace(stated, assumptions=(f"It names no coordinate system, so its cells are taken in {unit}.",))

    # The middle, then the middle of each side.
    spots = (
        matrix @ np.c_[np.array([[1, 1], [0, 1], [2, 1], [1, 0], [1, 2]]) * [columns - 1, rows - 1] / 2, np.ones(5)].T
    )
    system, unit = DEGREES if crs == CRS.from_string(DEGREES) else crs.to_wkt(), crs.units_factor[1]
    degrees = spots if system == DEGREES else reproject_here(spots[0], spots[1], system, DEGREES)
    if crs.is_geographic:
        unit_deg, map_unit = math.degrees(unit), 1.0
        if np.abs(spots[1] * unit_deg).max() > 91:
            raise damaged("it claims to be in degrees, but lies beyond a pole")
        cells = [
            metres_per_degree(at * unit_deg, _ellipsoid(crs))[:, None] * matrix[:, :2] * unit_deg for at in spots[1]
        ]
        steps = cells[0]
    else:
        steps, map_unit = matrix[:, :2] * unit, unit
        cells = [cell for spot in spots.T if np.isfinite(cell := _on_the_ground(spot, matrix, system, unit)).all()]
        if len(cells) == 5 and np.abs(_lengths(cells[0]) / _lengths(steps) - 1).max() > _MOST_GRID_ERROR:
            steps = cells[0]
    sides = _sides(steps)
    stretch = max((float(np.abs(_lengths(cell) / sides - 1).max()) for cell in cells), default=0.0)
    stretched = f"its cells' true size differs by {stretch:.0%} from its middle to its edge. {_REPROJECT}"
    stated = Stated(sides, map_unit=map_unit, warnings=(stretched,) if stretch > _MOST_STRETCH else ())
    if not np.isfinite(degrees[:, 0]).all():  # a local grid, or another planet
        return stated
    middle_deg = float(degrees[0, 0] + 180) % 360 - 180, float(degrees[1, 0])
    own_longitude = float(spots[0, 0]) if crs.is_geographic and math.isclose(math.degrees(unit), 1) else None
    return replace(stated, georeference=Georeference(system, matrix, middle_deg, own_longitude))


def _on_the_ground(spot: Array, matrix: Array, system: str, unit: float) -> Array:
    """(3, 2): a step along a row and one down a column, in metres and in space, so that a pole is no trouble."""
    x, y = spot[:, None] + np.c_[np.zeros(2), matrix[:, :2] * (share := 1 / (unit * _lengths(matrix[:, :2])))]
    longitudes, latitudes = np.radians(reproject_here(x, y, system, DEGREES))
    radius, squash = WGS84[0], (1 - WGS84[1]) ** 2
    outs, ups = np.cos(latitudes), np.sin(latitudes)
    points = np.array([outs * np.cos(longitudes), outs * np.sin(longitudes), squash * ups])
    points *= radius / np.sqrt(outs**2 + squash * ups**2)
    return np.asarray((points[:, 1:] - points[:, :1]) / share)


def _lengths(steps: Array) -> Array:
    return np.asarray(np.linalg.norm(steps, axis=0))


def _sides(steps: Array) -> tuple[float, float]:
    width, depth = _lengths(steps).tolist()
    if abs(steps[:, 0] @ steps[:, 1]) > _MOST_SHEAR * width * depth:
        raise PolykilnError(f"its rows and columns are not at right angles on the ground. {_REPROJECT}")
    return width, depth


def _ellipsoid(crs: Any) -> tuple[float, float]:
    found = re.search(r'(?:SPHEROID|ELLIPSOID)\["[^"]*",([\d.]+),([\d.]+)', crs.to_wkt())
    if found is None:
        return WGS84
    return float(found[1]), 1 / float(found[2]) if float(found[2]) else 0.0
