import json

import numpy as np
import pytest

from polykiln.core.errors import PolykilnError
from polykiln.formats.geojson import read_lines
from polykiln.formats.georeference import DEGREES, Georeference

# A degree square from 9 east and 46 north, as 1,000 by 2,000 m.
PLACE = Georeference(DEGREES, np.array([[0.01, 0, 9], [0, -0.01, 46]]), (9.5, 45.5), 9.5).place((10, 20))
ROAD = {"type": "LineString", "coordinates": [[9, 46, 300], [9, 46], [9.5, 45.75]]}
RING = {"type": "Polygon", "coordinates": [[[0, 0], [50, 0], [0, 50], [0, 0]]]}


def line(*points, **members):
    return {"type": "LineString", "coordinates": points, **members}


def feature(geometry, properties=None):
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def read(folder, document, place=PLACE, encoding="utf-8"):
    text = document if isinstance(document, str) else json.dumps(document, ensure_ascii=False)
    (folder / "roads.geojson").write_text(text, encoding)
    return read_lines(folder / "roads.geojson", place)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_degrees_become_the_maps_metres(tmp_path, encoding):
    (road,) = read(tmp_path, feature(ROAD, {"name": "Straße"}), encoding=encoding)
    assert road.points == pytest.approx(np.array([[0, 0], [500, 500]]))
    assert road.properties == {"name": "Straße"}


def test_collections_are_opened_and_the_rest_passed_over(tmp_path):
    several = {"type": "MultiLineString", "coordinates": [ROAD["coordinates"], [], [[9, 45]], ROAD["coordinates"]]}
    mixed = {"type": "GeometryCollection", "geometries": [{"type": "Point", "coordinates": [9, 45]}, RING, ROAD]}
    features = [feature(several, {"width": 4}), feature(None), feature(mixed)]
    lines = read(tmp_path, {"type": "FeatureCollection", "features": features})
    assert [each.properties for each in lines] == [{"width": 4}, {"width": 4}, {}]


def test_with_no_place_they_are_metres_and_a_ring_alone_is_a_line(tmp_path):
    assert read(tmp_path, RING, None)[0].points.tolist() == RING["coordinates"][0]


@pytest.mark.parametrize(
    "crs",
    [
        {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32632"}},
        {"type": "EPSG", "properties": {"code": 32632}},
    ],
)
def test_a_legacy_crs(tmp_path, crs):
    pytest.importorskip("rasterio")
    (road,) = read(tmp_path, line([500_000, 5_000_000], [500_100, 5_000_000], crs=crs))
    assert road.points[0] == pytest.approx([0, (46 - 45.1534772) * 2000], abs=0.01)


@pytest.mark.parametrize(
    ("document", "place", "cause"),
    [
        ('{"type": "LineString",\n "coordinates": [[1, 2],]}', PLACE, "line 2"),
        ("[" * 100_000, PLACE, "not JSON"),
        ({"type": "Topology"}, PLACE, "'Topology'"),
        ({"type": "FeatureCollection"}, PLACE, "lacks a list"),
        ([feature(ROAD), feature(line([9, 45], [9]))], PLACE, "feature 2 .* not two numbers"),
        (line([9, 45], [9, None]), PLACE, "not two numbers"),
        (line(9, 45), PLACE, "not two numbers"),
        ({"type": "Point", "coordinates": [9, 45]}, PLACE, "no line"),
        (line([5e5, 5e6], [6e5, 5e6]), PLACE, "not a longitude"),
        (line([45.5, 9.5], [45.6, 9.5]), PLACE, "latitudes seem to come first"),
        (ROAD, None, "states no place"),
        (ROAD | {"crs": {"type": "link", "properties": {"href": "roads.prj"}}}, PLACE, "no EPSG code"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, document, place, cause):
    with pytest.raises(PolykilnError, match=f"roads.geojson: .*{cause}"):
        read(tmp_path, document, place)
