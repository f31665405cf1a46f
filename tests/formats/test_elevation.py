import sys

import numpy as np
import OpenImageIO as oiio
import PIL.Image
import pytest
from elevation_files import HILLS, heights_of, opened, whole, write_png

from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import Window
from polykiln.formats.elevation import open_mask
from polykiln.formats.elevation.names import RAW_ENCODINGS
from polykiln.formats.images import encode_image

SQUARE = HILLS[:, :48]


def digits(packed):
    packed = np.round(packed).astype(np.uint32)
    return np.dstack([packed >> 16, packed >> 8 & 255, packed & 255]).astype(np.uint8)


def test_a_png_says_what_was_assumed(tmp_path):
    elevation = opened(write_png(tmp_path, HILLS.astype(np.uint16)))
    np.testing.assert_array_equal(whole(elevation.heights), HILLS, strict=True)
    assert elevation.place is None and elevation.warnings == ()
    assert "--cell-size" in elevation.assumptions[0] and "--height-scale" in elevation.assumptions[1]


RAMP = np.linspace(0, 1, 101) + np.zeros((8, 1))


@pytest.mark.parametrize(
    ("values", "asked", "cell", "highest"),
    [
        pytest.param(RAMP * 1500, {}, 30, 1500, id="metres get wider cells"),
        pytest.param(RAMP * 1500, {"height_scale": 0.1}, 3, 150, id="so do the user's units"),
        pytest.param(RAMP * 1500, {"height_scale": 0.01}, 1, 15, id="gentle ground keeps a metre"),
        pytest.param(RAMP * 65_535, {}, 1, 15, id="all 16 bits become hills"),
        pytest.param(RAMP * 65_535, {"cell_size": (10, 10)}, 10, 150, id="hills as wide as the user's cells"),
        pytest.param(RAMP * 65_535, {"cell_size": (900, 900)}, 900, 3000, id="no higher than the Alps"),
        pytest.param(RAMP * 20_000, {}, 1, 4.6, id="part of 16 bits"),
        pytest.param(RAMP * 20_000, {"cell_size": (463, 463)}, 463, 20_000, id="Mars"),
        pytest.param(RAMP * 0 + 65_535, {}, 1, 15, id="plain white"),
    ],
)
def test_what_is_assumed_is_plausible(tmp_path, values, asked, cell, highest):
    elevation = opened(write_png(tmp_path, values.round().astype(np.uint16)), **asked)
    assert (elevation.grid.cell_size, elevation.warnings) == ((cell, cell), ())
    assert whole(elevation.heights).max() == pytest.approx(highest, rel=0.01)
    assert len(elevation.assumptions) == 2 - len(asked)


def test_a_cell_that_is_given_stays_under_metres_that_are_too_steep(tmp_path):
    elevation = opened(write_png(tmp_path, (RAMP * 1500).round().astype(np.uint16)), cell_size=(1, 1))
    assert (elevation.grid.cell_size, whole(elevation.heights).max()) == ((1, 1), 1500)
    assert "about --cell-size 30, or --height-scale 0.033" in elevation.warnings[0]


def test_given_scales_leave_nothing_to_assume(tmp_path):
    path = write_png(tmp_path, HILLS.astype(np.uint16))
    elevation = opened(path, cell_size=(30, 20), height_scale=0.5, height_offset=-100)
    assert (elevation.heights.read(Window(3, 5, 2, 4)) == HILLS[3:5, 5:9] / 2 - 100).all()
    assert (elevation.grid.cell_size, elevation.assumptions, elevation.warnings) == ((30, 20), (), ())


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_grey_in_any_channels_is_the_same_map(tmp_path, channels):
    pixels = np.dstack([HILLS] * channels).astype(np.uint16)
    assert (heights_of(write_png(tmp_path, pixels)) == HILLS).all()


@pytest.mark.parametrize("padding", [None, 256, 257])
def test_eight_bits_warn_of_terraces(tmp_path, padding):
    grey = (HILLS // 8).astype(np.uint8)
    elevation = opened(
        write_png(tmp_path, grey * np.uint16(padding) if padding else np.dstack([grey] * 3)), height_scale=1
    )
    assert (whole(elevation.heights) == HILLS // 8 * (padding or 1)).all()
    assert "terraces" in elevation.warnings[0]


def test_a_map_of_several_strips_keeps_its_order(tmp_path):
    values = (np.arange(70)[:, None] * 100 + np.arange(65_537) % 97).astype(np.uint16)
    assert (heights_of(write_png(tmp_path, values)) == values).all()


@pytest.mark.parametrize(
    ("name", "packed"), [("terrain-rgb", (HILLS + 10_000) * 10), ("terrarium", (HILLS + 32_768) * 256)]
)
def test_colour_codes_are_told_apart(tmp_path, name, packed):
    pixels = np.dstack([digits(packed), np.full(HILLS.shape, 255, np.uint8)])
    pixels[3, 4, 3], pixels[5, 6, :3], pixels[7, 8] = 0, 0, 255
    expected = HILLS.copy()
    expected[[3, 5, 7], [4, 6, 8]] = np.nan
    elevation = opened(write_png(tmp_path, pixels))
    np.testing.assert_array_equal(whole(elevation.heights), expected, strict=True)
    assert name in elevation.assumptions[0]


def test_terrain_rgb_in_webp(tmp_path):
    PIL.Image.fromarray(np.full((2, 2, 3), (1, 134, 161), np.uint8)).save(tmp_path / "tile.webp", lossless=True)
    assert heights_of(tmp_path / "tile.webp") == pytest.approx(np.full((2, 2), 0.1))


def test_a_tinted_picture_is_no_map_unless_it_is_called_grey(tmp_path):
    red = 100 + HILLS // 40
    path = write_png(tmp_path, np.dstack([red, red + 20, red - 30]).astype(np.uint8))
    with pytest.raises(PolykilnError, match="--encoding grey"):
        opened(path)
    assert (heights_of(path, encoding="grey") == red).all()


@pytest.mark.parametrize("tile", [0, 16])
def test_exr_with_a_window_of_its_own(tmp_path, tile):
    spec = oiio.ImageSpec(HILLS.shape[1], HILLS.shape[0], 1, oiio.FLOAT)
    spec.x, spec.y, spec.tile_width, spec.tile_height = 7, -3, tile, tile
    file = oiio.ImageOutput.create(name := str(tmp_path / "map.exr"))
    assert file.open(name, spec) and file.write_image(HILLS[:, :, None] - 900.25) and file.close()
    assert (heights_of(tmp_path / "map.exr") == HILLS - 900.25).all()


def test_floats_up_to_one_become_mountains(tmp_path):
    (path := tmp_path / "map.exr").write_bytes(encode_image(RAMP.astype("f4")[..., None], ".exr"))
    elevation = opened(path, cell_size=(10, 10))
    assert whole(elevation.heights).max() == 150
    assert "150 m" in elevation.assumptions[0]


@pytest.mark.parametrize("name", RAW_ENCODINGS)
def test_a_raw_file_tells_its_own_layout(tmp_path, name):
    values = SQUARE // 8 if name == "u8" else SQUARE * 30 if name[0] == "u" else (SQUARE - 1000) * 30
    values.astype(RAW_ENCODINGS[name]).tofile(tmp_path / "map.raw")
    elevation = opened(tmp_path / "map.raw", height_scale=1)
    assert (whole(elevation.heights) == values).all()
    assert f"48 by 48 samples of {name}" in elevation.assumptions[0]


@pytest.mark.parametrize(("name", "rows", "columns"), [("map.r16", 48, 70), ("map.raw", 32, 64)])
def test_an_oblong_raw_file_asks_for_its_shape(tmp_path, name, rows, columns):
    HILLS[:rows, :columns].astype("<u2").tofile(tmp_path / name)
    with pytest.raises(PolykilnError, match="--shape"):
        opened(tmp_path / name)
    elevation = opened(tmp_path / name, shape=(rows, columns), cell_size=(50, 50))
    assert (whole(elevation.heights) == HILLS[:rows, :columns]).all()
    assert not elevation.warnings


def test_a_shape_the_wrong_way_round_is_noticed(tmp_path):
    HILLS.astype("<u2").tofile(tmp_path / "map.r16")
    assert "may not be 48 samples wide" in opened(tmp_path / "map.r16", shape=HILLS.shape[::-1]).warnings[0]


@pytest.mark.parametrize(
    ("dtype", "mark"),
    [
        *[("<i2", mark) for mark in (-32_768, -32_767, -9999)],
        *[("<u2", mark) for mark in (32_768, 55_537, 65_535)],
        *[("<f4", mark) for mark in (-3.4e38, 3.4e38, -9999, -32_768, -99_999, np.inf, np.nan)],
    ],
)
def test_an_undeclared_mark_is_no_spike(tmp_path, dtype, mark):
    values = SQUARE.astype(dtype)
    values[20:23, 11] = values[0] = mark
    values.tofile(tmp_path / "map.raw")
    expected = np.where((values == SQUARE), SQUARE, np.nan)
    np.testing.assert_array_equal(heights_of(tmp_path / "map.raw"), expected)


def test_a_mark_among_true_heights_is_a_height(tmp_path):
    full = np.linspace(0, 65_535, 48 * 48).astype(np.uint16).reshape(48, 48)
    full[24, 0] = 32_768
    assert (heights_of(write_png(tmp_path, full), height_scale=1) == full).all()
    (trench := SQUARE - 11_000).clip(-9999).tofile(tmp_path / "map.r32")
    assert (heights_of(tmp_path / "map.r32") == trench.clip(-9999)).all()


def test_signed_heights_in_a_png_do_not_wrap_into_spikes(tmp_path):
    values = (HILLS - 700).astype(np.int16)
    values[4, 4] = -32_768
    heights = heights_of(write_png(tmp_path, values.view(np.uint16)))
    np.testing.assert_array_equal(heights, np.where(values == -32_768, np.nan, values))


def test_zeros_stay_until_they_are_named(tmp_path):
    path = write_png(tmp_path, np.pad(HILLS, 1).astype(np.uint16))
    assert "--nodata 0" in opened(path).warnings[0]
    assert heights_of(path).min() == 0
    np.testing.assert_array_equal(heights_of(path, nodata=0), np.pad(HILLS, 1, constant_values=np.nan))


@pytest.mark.parametrize(
    ("name", "side", "corner", "cell_size"),
    # At 45.5 degrees, a degree of longitude is 78,158 m and one of latitude 111,142 m.
    [("N45W072.hgt", 1201, (-72, 46), (65.13, 92.62)), ("s46e179.SRTMGL1.HGT", 3601, (179, -45), (21.71, 30.873))],
)
def test_an_srtm_tile_lies_where_its_name_says(tmp_path, name, side, corner, cell_size):
    values = np.full((side, side), 300, ">i2")
    values[0, :3] = -5, -32_768, 1908
    values.tofile(tmp_path / name)
    elevation = opened(tmp_path / name)
    np.testing.assert_array_equal(elevation.heights.read(Window(0, 0, 1, 4)), [[-5, np.nan, 1908, 300]])
    assert elevation.grid.cell_size == pytest.approx(cell_size, rel=2e-4)
    assert elevation.place.to_degrees(0, 0) == pytest.approx(corner)
    far_corner = (corner[0] + 1 + 180) % 360 - 180, corner[1] - 1
    assert elevation.place.to_local(*far_corner) == pytest.approx(elevation.grid.size)
    assert elevation.assumptions == ()


PNG = encode_image(HILLS.astype(np.uint16)[:, :, None], ".png")
BAD_FILES = {
    "empty.png": (b"", "empty"),
    "page.tif": (b"<html>Not found</html>", "not a .tif file"),
    "cut.png": (PNG[: len(PNG) // 2], "cut short"),
    "flipped.png": (PNG[:300] + bytes([PNG[300] ^ 4]) + PNG[301:], "damaged"),
    "wide.png": (encode_image(np.ones((2, 65_538, 1), np.uint16), ".png"), "limit is 65,537"),
    "line.png": (encode_image(np.ones((1, 70, 1), np.uint16), ".png"), "at least 2 by 2"),
    "N44W072.hgt.zip": (b"PK", "Unpack"),
    "N44W072.hgt": (bytes(1001), "1,201 or 3,601"),
    "void.r32": (np.full(16, -9999, "<f4").tobytes(), "every sample is void"),
    "model.obj": (b"v 0 0 0", "not an elevation file"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name):
    (tmp_path / name).write_bytes(BAD_FILES[name][0])
    with pytest.raises(PolykilnError, match=f"{name}: .*{BAD_FILES[name][1]}"):
        opened(tmp_path / name)
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == [name]


@pytest.mark.parametrize(
    "options",
    [
        {"cell_size": (0, 1)},
        {"height_scale": np.nan},
        {"encoding": "u16le"},
        {"encoding": "terrarium"},
        {"shape": (9, 9)},
    ],
)
def test_an_option_that_cannot_hold_is_named(tmp_path, options):
    with pytest.raises(PolykilnError, match="--" + next(iter(options)).replace("_", "-")):
        opened(write_png(tmp_path, HILLS.astype(np.uint16)), **options)


def test_a_renamed_file_goes_by_its_content(tmp_path):
    (tmp_path / "map.tif").write_bytes(PNG)
    assert (heights_of(tmp_path / "map.tif") == HILLS).all()


def test_without_the_extra_a_tiff_is_only_a_mask(tmp_path, monkeypatch):
    (tmp_path / "map.tif").write_bytes(encode_image(np.full((3, 3, 1), 77, np.uint8), ".tif"))
    monkeypatch.setitem(sys.modules, "rasterio", None)
    with pytest.raises(PolykilnError, match=r"polykiln\[geo\]"):
        opened(tmp_path / "map.tif")
    assert (
        whole(open_mask(tmp_path / "map.tif", opened(write_png(tmp_path, HILLS.astype("u2"))), tmp_path)) == 77
    ).all()


@pytest.mark.parametrize(
    ("name", "low", "high", "voids"),
    [
        ("vinschgau.tif", 388, 3863, 445),
        ("srtm_N44W072_16bit.png", 115, 1908, 0),
        ("fuji_terrain_rgb.png", 13.7, 3751, 0),
    ],
)
def test_real_files(corpus, tmp_path, name, low, high, voids):
    heights = heights_of(corpus / "terrain" / name, scratch=tmp_path)
    assert (np.nanmin(heights), np.nanmax(heights), np.isnan(heights).sum()) == pytest.approx((low, high, voids))
