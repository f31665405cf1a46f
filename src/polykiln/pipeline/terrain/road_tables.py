"""A recipe's roads, from its points and from GeoJSON files."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polykiln.compiler.terrain.road_plans import distances_along
from polykiln.compiler.terrain.roads import MOST_GRADE, Course, lay_roads
from polykiln.core.arrays import Array
from polykiln.core.terrain import Place, Road
from polykiln.formats.geojson import read_lines
from polykiln.geometry.terrain.surface import Surface
from polykiln.pipeline.terrain.layers import Layers
from polykiln.pipeline.terrain.tables import ROAD_WIDTH, RoadTable

_PLAIN = 6.0, "asphalt"
# By OpenStreetMap's `highway` tag.
_KINDS = {
    **dict.fromkeys(("motorway", "trunk"), (9.0, "asphalt")),
    **dict.fromkeys(("primary", "secondary"), (7.0, "asphalt")),
    **dict.fromkeys(("residential", "unclassified", "living_street"), (4.5, "asphalt")),
    **dict.fromkeys(("service", "cycleway"), (3.0, "asphalt")),
    **dict.fromkeys(("path", "footway", "bridleway", "steps"), (1.2, "dirt")),
    "track": (3.0, "dirt"),
}
_LEAST_WIDTH_WITH_LINES = 5.0
# Joining another road may add a little to the limit.
_NOTABLE_GRADE = 2 * MOST_GRADE


def roads_of(
    tables: Sequence[RoadTable], surface: Surface, place: Place | None, layers: Layers, warnings: list[str]
) -> tuple[Road, ...]:
    courses: list[Course] = []
    owners: list[int] = []
    for number, table in enumerate(tables):
        lines = _lines_of(table, place, warnings)
        courses += [_course(table, points, tags, layers) for points, tags in lines]
        owners += [number] * len(lines)
    laid = lay_roads(surface, courses)
    on_the_map = {owner for owner, stretches in zip(owners, laid, strict=True) if stretches}
    width, depth = surface.terrain.grid.size
    for number, table in enumerate(tables):
        if number not in on_the_map:
            name = table.file.name if table.file else f"[[roads]] number {number + 1}"
            warnings.append(f"{name}: no road lies on the map, where x runs to {width:g} m and z to {depth:g} m.")
    roads = tuple(road for stretches in laid for road in stretches)
    if (grade := describe_roads(roads)["steepest_grade"]) > _NOTABLE_GRADE:
        warnings.append(f"A road climbs by {grade:.0%}, as the land under it does. Lead it across the slope in bends.")
    return roads


def describe_roads(roads: Sequence[Road]) -> dict[str, Any]:
    length = steepest = 0.0
    for road in roads:
        along = distances_along(road.points[:, ::2])
        length += float(along[-1])
        steepest = max(steepest, float(np.abs(np.diff(road.points[:, 1]) / np.maximum(np.diff(along), 1)).max()))
    return {"count": len(roads), "length": round(length, 1), "steepest_grade": round(steepest, 3)}


def _lines_of(table: RoadTable, place: Place | None, warnings: list[str]) -> Sequence[tuple[Array, dict[str, Any]]]:
    if not table.file:
        return [(np.array(table.points), {})]
    lines = read_lines(table.file, place)
    # An extract of OpenStreetMap has rivers and borders among its lines too.
    roads = [line for line in lines if line.properties.get("highway")] or lines
    roads = [line for line in roads if line.properties.get("tunnel") not in ("yes", True)]
    if len(roads) < len(lines):
        warnings.append(
            f"{table.file.name}: {len(lines) - len(roads):,} lines are left out: tunnels, or with no highway tag."
        )
    return roads


def _course(table: RoadTable, points: Array, tags: Mapping[str, Any], layers: Layers) -> Course:
    width, layer = _KINDS.get(str(tags.get("highway")), _PLAIN)
    with contextlib.suppress(ValueError):
        width = ROAD_WIDTH.parse(str(tags.get("width")).removesuffix("m"))
    width, layer = table.width or width, table.layer or layer
    has_lines = layer == "asphalt" and width >= _LEAST_WIDTH_WITH_LINES if table.lines is None else table.lines
    is_spline = table.file is None if table.spline is None else table.spline
    return Course(points, width, layers.number_of(layer), is_spline, has_lines)
