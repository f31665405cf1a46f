"""The lines of a GeoJSON file, in a map's own metres."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import F64_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import Place
from polykiln.formats.checks import damaged, naming, quoted
from polykiln.formats.georeference import DEGREES, reprojected

MOST_BYTES = 256 << 20
# How many lists lie between a geometry's coordinates and its lines. A ring may be a race track.
_NESTING = {"LineString": 0, "MultiLineString": 1, "Polygon": 1, "MultiPolygon": 2}
_POINTS = ("Point", "MultiPoint")
# Lines that all fit in a box of this side, within the range of degrees, are no roads in metres.
_LARGEST_SPAN_DEG = 2.0
_FARTHEST = 1e9


class Line(NamedTuple):
    points: F64_2D  # x and z, with none repeated straight away
    properties: dict[str, Any]


def read_lines(path: Path, place: Place | None) -> list[Line]:
    """At least one. Points are passed over, and so are polygons where there are lines too."""
    with naming(path):
        if (size := path.stat().st_size) > MOST_BYTES:
            raise PolykilnError(f"it has {size >> 20:,} MiB, and the limit is {MOST_BYTES >> 20}. Crop it to the map.")
        try:
            document = json.loads(path.read_bytes())
            found = list(_lines_in(document, {}, "it"))
        except json.JSONDecodeError as error:
            raise damaged(f"it is not JSON at line {error.lineno:,}, column {error.colno:,}: {error.msg}") from None
        except (ValueError, RecursionError):
            raise PolykilnError("it is not JSON in UTF-8. Export it again as GeoJSON.") from None
        lines = [line for is_ring, line in found if not is_ring] or [line for _, line in found]
        if not lines:
            raise PolykilnError("it holds no line of two points or more. Export the roads as LineString features.")
        points = _local(np.concatenate([line.points for line in lines]), _system_of(document), place)
        parts = np.split(points, np.cumsum([len(line.points) for line in lines])[:-1])
        return [Line(part, line.properties) for part, line in zip(parts, lines, strict=True)]


def _lines_in(item: Any, properties: dict[str, Any], where: str) -> Iterator[tuple[bool, Line]]:
    """With whether each is a polygon's ring."""
    kind = item.get("type") if isinstance(item, dict) else None
    if isinstance(item, list) or kind == "FeatureCollection":
        for number, feature in enumerate(_listed(item if kind is None else item.get("features"), where), 1):
            yield from _lines_in(feature, properties, f"feature {number:,}")
    elif kind == "Feature":
        own = item.get("properties")
        if item.get("geometry") is not None:
            yield from _lines_in(item["geometry"], own if isinstance(own, dict) else {}, where)
    elif kind == "GeometryCollection":
        for geometry in _listed(item.get("geometries"), where):
            yield from _lines_in(geometry, properties, where)
    elif isinstance(kind, str) and kind in _NESTING:
        parts = [item.get("coordinates")]
        for _ in range(_NESTING[kind]):
            parts = [inner for part in parts for inner in _listed(part, where)]
        for part in parts:
            if len(points := _points(_listed(part, where), where)) > 1:
                yield kind.endswith("Polygon"), Line(points, properties)
    elif kind not in _POINTS:
        cause = f"has the type {quoted(kind)}, which is not GeoJSON's" if isinstance(kind, str) else "has no type"
        raise PolykilnError(f"{where} {cause}. Export it again as GeoJSON.")


def _listed(value: Any, where: str) -> list[Any]:
    if not isinstance(value, list):
        raise damaged(f"{where} lacks a list of features, geometries or coordinates")
    return value


def _points(positions: list[Any], where: str) -> Array:
    """Heights and measures are dropped."""
    try:
        if not all(isinstance(position, list) for position in positions):
            raise TypeError
        points = np.array([position[:2] for position in positions], np.float64).reshape(len(positions), 2)
    except (TypeError, ValueError, OverflowError):
        points = np.full((1, 2), np.nan)
    if not (np.abs(points) < _FARTHEST).all():
        raise damaged(f"{where} has a position that is not two numbers")
    return points[np.diff(points, axis=0, prepend=np.inf).any(axis=1)]


def _system_of(document: Any) -> str | None:
    """From the `crs` member of GeoJSON before 2016, which QGIS and GDAL still write. A link is never followed."""
    if not isinstance(document, dict) or (crs := document.get("crs")) is None:
        return None
    named = crs.get("properties", crs) if isinstance(crs, dict) else {"name": crs}
    name = str(named.get("name") or f"EPSG:{named.get('code')}") if isinstance(named, dict) else ""
    if name.upper().endswith("CRS84"):
        return DEGREES
    if code := re.search(r"EPSG\b.*?([0-9]{4,6})$", name[-80:], re.IGNORECASE):
        return f"EPSG:{code[1]}"
    raise PolykilnError("its crs member names no EPSG code. Export it again in WGS 84.")


def _local(points: Array, system: str | None, place: Place | None) -> Array:
    is_outside = (np.abs(points) > (360, 90)).any(axis=1)
    if place is None:
        if system or (not is_outside.any() and np.ptp(points, axis=0).max() < _LARGEST_SPAN_DEG):
            raise PolykilnError(
                "its lines lie on Earth, but the map states no place. Use a GeoTIFF or a .hgt tile, "
                "or give the lines in metres from the map's first sample, with no crs member."
            )
        return points
    if system in (None, DEGREES) and is_outside.any():
        first, second = points[is_outside.argmax()]
        raise PolykilnError(
            f"({first:g}, {second:g}) is not a longitude and a latitude. Export it again in WGS 84, or with its crs."
        )
    local = np.column_stack(place.to_local(*reprojected(points[:, 0], points[:, 1], system or DEGREES, DEGREES)))
    if not np.isfinite(local).all():
        raise PolykilnError("some of its points lie too far from the map to be projected. Crop it to the map.")
    if system in (None, DEGREES):
        middle = np.array([place.longitude_deg, place.latitude_deg])
        away, swapped = (np.abs(each - middle).max(axis=1).min() for each in (points, points[:, ::-1]))
        if swapped < 1 and away > 3:
            raise PolykilnError("its latitudes seem to come first. Swap them: GeoJSON has the longitude first.")
    return local
