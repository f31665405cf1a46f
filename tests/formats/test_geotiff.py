import numpy as np
import pytest
from elevation_files import HILLS, heights_of, opened, whole, write_tiff

from polykiln.core.errors import PolykilnError

rasterio = pytest.importorskip("rasterio")

UTM, NORTH_UP = "EPSG:32632", (30, 0, 499_985, 0, -30, 5_000_015)
# Where the first sample of that lies: on the zone's central meridian.
CORNER_DEG = 9.0, 45.1534772


@pytest.fixture
def tif(tmp_path):
    return tmp_path / "Höhe! #1.tif"


@pytest.mark.parametrize(
    "profile",
    [
        {},
        {"tiled": True, "blockxsize": 16, "blockysize": 16, "compress": "deflate"},
        {"bigtiff": "YES", "endianness": "BIG"},
    ],
)
def test_a_survey_grid_keeps_its_round_cells(tif, profile):
    elevation = opened(write_tiff(tif, HILLS, UTM, NORTH_UP, **profile))
    assert (whole(elevation.heights) == HILLS).all()
    assert (elevation.grid.cell_size, elevation.warnings) == ((30, 30), ())
    assert elevation.place.to_degrees(0, 0) == pytest.approx(CORNER_DEG, abs=1e-6)
    x, z = np.meshgrid([0.0, 700], [5.0, 1400])
    assert np.array(elevation.place.to_local(*elevation.place.to_degrees(x, z))) == pytest.approx(
        np.array([x, z]), abs=1e-3
    )


def test_a_given_cell_size_scales_the_place_too(tif):
    place = opened(write_tiff(tif, HILLS, UTM, NORTH_UP), cell_size=(3, 6)).place
    assert place.to_local(place.longitude_deg, place.latitude_deg) == pytest.approx((69 * 1.5, 47 * 3), abs=1e-3)


@pytest.mark.parametrize(
    ("crs", "transform", "cell_size"),
    [
        # At 60 degrees, a degree of longitude is 55,800 m and one of latitude 111,412 m.
        ("EPSG:4326", (0.001, 0, 10, 0, -0.001, 60.024), (55.8, 111.412)),
        ("EPSG:4269", (0.001, 0, -150, 0, -0.001, 60.024), (55.8, 111.412)),
        ("EPSG:3857", (100, 0, 1e6, 0, -100, 8_399_738 + 2400), (50.126, 50.042)),
        ("EPSG:3031", (100, 0, -3500, 0, -100, 2400), (100 / 0.972769,) * 2),
        ("+proj=longlat +R=3396190", (0.001, 0, 10, 0, -0.001, 60.024), (29.637, 59.275)),
        ("+proj=eqc +R=3396190", (200, 0, 0, 0, -200, 0), (200, 200)),
    ],
)
def test_cells_have_their_size_on_the_ground(tif, crs, transform, cell_size):
    elevation = opened(write_tiff(tif, HILLS, crs, transform))
    assert elevation.grid.cell_size == pytest.approx(cell_size, rel=1e-4)
    assert (elevation.place is None) == ("3396190" in crs)


def test_a_continent_in_degrees_is_called_stretched(tif):
    assert "Reproject" in opened(write_tiff(tif, HILLS, "EPSG:4326", (0.5, 0, 0, 0, -0.5, 60))).warnings[0]


def test_heights_share_the_feet_of_their_grid(tif):
    elevation = opened(write_tiff(tif, HILLS, "EPSG:2263", (10, 0, 1e6, 0, -10, 2e5)))
    assert elevation.grid.cell_size == pytest.approx((12_000 / 3937,) * 2)
    assert whole(elevation.heights) == pytest.approx(HILLS * 1200 / 3937)
    assert "0.304801 m" in elevation.assumptions[0]


def test_a_vertical_system_states_the_unit(tif):
    elevation = opened(write_tiff(tif, HILLS, "EPSG:26918+6360", NORTH_UP))
    assert whole(elevation.heights) == pytest.approx(HILLS * 1200 / 3937)
    assert elevation.assumptions == ()


def test_scale_offset_and_unit(tif):
    def describe(file):
        file.scales, file.offsets, file.units = [0.5], [100], ["ft"]

    write_tiff(tif, HILLS.astype(np.int16), UTM, NORTH_UP, then=describe)
    assert heights_of(tif) == pytest.approx((HILLS * 0.5 + 100) * 0.3048)
    assert heights_of(tif, height_scale=2, height_offset=5) == pytest.approx(HILLS * 2 + 30.48 + 5)


@pytest.mark.parametrize(
    ("dtype", "mark", "nodata"),
    [
        ("i2", 1, 1),
        ("u2", 0, 0),
        ("f4", -88.8, -88.8),
        ("f8", -1.7e308, -1.7e308),
        ("f4", np.nan, None),
        ("i4", -(2**31), None),
        ("i2", -32_768, -9999),
    ],
)
def test_nodata(tif, dtype, mark, nodata):
    values = HILLS.astype(dtype)
    values[5:9, 60:] = mark
    heights = heights_of(write_tiff(tif, values, UTM, NORTH_UP, nodata=nodata))
    np.testing.assert_array_equal(heights, np.where(values == HILLS, HILLS, np.nan))


def test_an_inner_mask(tif):
    write_tiff(tif, HILLS.astype(np.int16), UTM, NORTH_UP, then=lambda file: file.write_mask(HILLS > 900))
    np.testing.assert_array_equal(heights_of(tif), np.where(HILLS > 900, HILLS, np.nan))


@pytest.mark.parametrize(("down", "across"), [(-1, 1), (1, -1), (-1, -1)])
def test_reversed_axes_give_the_same_land(tif, down, across):
    transform = 30 * across, 0, 499_985 + 2100 * (across < 0), 0, -30 * down, 5_000_015 - 1440 * (down < 0)
    elevation = opened(write_tiff(tif, HILLS[::down, ::across], UTM, transform))
    assert (whole(elevation.heights) == HILLS).all()
    assert elevation.place.to_degrees(0, 0) == pytest.approx(CORNER_DEG, abs=1e-6)


def test_a_turned_grid_is_kept_and_a_sheared_one_refused(tif):
    elevation = opened(write_tiff(tif, HILLS, UTM, (24, 18, 499_979, 18, -24, 5_000_003)))
    assert elevation.grid.cell_size == (30, 30) and "turned by 36.9" in elevation.warnings[0]
    # Four cells along a row and three down a column lead 150 m due east.
    assert elevation.place.to_degrees(120, 90) == pytest.approx((9 + 150 / 78_605, CORNER_DEG[1]), abs=1e-5)
    with pytest.raises(PolykilnError, match="right angles"):
        opened(write_tiff(tif, HILLS, UTM, (30, 9, 5e5, 0, -30, 5e6)))


def test_a_plain_tiff_is_placed_by_files_beside_it(tif):
    plain = opened(write_tiff(tif, HILLS.astype(np.uint16)))
    assert (whole(plain.heights) == HILLS).all()
    assert (plain.grid.cell_size, plain.place, len(plain.assumptions)) == ((40, 40), None, 2)
    tif.with_suffix(".tfw").write_bytes(b"30\r\n0\r\n0\r\n-30\r\n500000\r\n5000000\r\n")
    assert opened(tif).grid.cell_size == (30, 30)
    tif.with_suffix(".prj").write_text(rasterio.CRS.from_string(UTM).to_wkt(version="WKT1_ESRI"))
    assert opened(tif).place.to_degrees(0, 0) == pytest.approx(CORNER_DEG, abs=1e-6)


def test_gdal_opens_no_other_file(tif):
    write_tiff(tif, HILLS, UTM, NORTH_UP)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open(tif, "r+") as file:
        file.write_mask(HILLS > 900)
    assert tif.with_name(tif.name + ".msk").exists()
    assert (heights_of(tif) == HILLS).all()
    (other := tif.with_name("other.tif")).write_text(
        '<VRTDataset rasterXSize="9" rasterYSize="9"><VRTRasterBand/></VRTDataset>'
    )
    with pytest.raises(PolykilnError, match=r"not a \.tif"):
        opened(other)


def test_a_cut_file_is_refused_at_once(tif):
    write_tiff(tif, HILLS, UTM, NORTH_UP, compress="lzw")
    tif.write_bytes(tif.read_bytes()[:-900])
    with pytest.raises(PolykilnError, match="cut short"):
        opened(tif)
