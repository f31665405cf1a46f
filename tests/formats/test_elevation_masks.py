import numpy as np
import PIL.Image
import pytest
from elevation_files import HILLS, opened, whole, write_png, write_tiff

from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import Elevation, Grid, Raster, Window
from polykiln.formats.elevation import open_mask
from polykiln.formats.images import encode_image

SHARES = np.random.default_rng(0).integers(0, 256, (6, 9), np.uint8)
BLACK, WHITE = np.zeros_like(SHARES), np.full_like(SHARES, 255)


def mask_on(shape, path):
    return open_mask(path, Elevation(Grid(*shape, (1, 1)), Raster.of(np.zeros(shape))), path.parent)


@pytest.mark.parametrize(
    ("pixels", "suffix"),
    [
        (SHARES, ".png"),
        (SHARES * np.uint16(257), ".png"),
        (np.dstack([BLACK, SHARES, BLACK]), ".png"),
        (np.dstack([WHITE, SHARES]), ".png"),
        (np.dstack([BLACK, BLACK, BLACK, SHARES]), ".png"),
        (np.dstack([SHARES, SHARES, SHARES, WHITE]), ".tif"),
        (SHARES / np.float32(255), ".exr"),
    ],
)
def test_paint_counts_however_it_was_saved(tmp_path, pixels, suffix):
    (path := tmp_path / f"mask{suffix}").write_bytes(encode_image(np.atleast_3d(pixels), suffix))
    np.testing.assert_array_equal(whole(mask_on(SHARES.shape, path)), SHARES, strict=True)


@pytest.mark.parametrize(
    ("mode", "name"), [("1", "a.png"), ("1", "a.tif"), ("P", "a.tif"), ("P", "a.gif"), ("L", "a.tga"), ("RGB", "a.bmp")]
)
def test_black_and_white_in_other_formats(tmp_path, mode, name):
    PIL.Image.fromarray(SHARES > 99).convert(mode).save(tmp_path / name)
    assert (whole(mask_on(SHARES.shape, tmp_path / name)) == 255 * (SHARES > 99)).all()


def test_one_means_true_and_opaque_black_means_nothing(tmp_path):
    assert (whole(mask_on((6, 9), write_png(tmp_path, SHARES // 128))) == SHARES // 128 * 255).all()
    assert not whole(mask_on((6, 9), write_png(tmp_path, np.dstack([BLACK, WHITE])))).any()


def test_a_small_mask_is_interpolated(tmp_path):
    assert (
        whole(mask_on((2, 4), write_png(tmp_path, np.array([[0, 200]], np.uint8)))).tolist() == [[0, 50, 150, 200]] * 2
    )


def test_a_large_mask_is_averaged(tmp_path):
    lines = np.zeros((50, 1000), np.uint8)
    lines[:, ::5] = 250
    assert (whole(mask_on((5, 20), write_png(tmp_path, lines))) == 50).all()


def test_a_window_is_part_of_the_whole(tmp_path):
    mask = mask_on((530, 600), write_png(tmp_path, SHARES))
    assert (mask.read(Window(500, 301, 30, 250)) == whole(mask)[500:, 301:551]).all()


def test_a_geotiff_lies_where_it_says(tmp_path):
    pytest.importorskip("rasterio")
    elevation = opened(write_tiff(tmp_path / "map.tif", HILLS, "EPSG:32632", (30, 0, 600_000, 0, -30, 5_000_000)))
    longitudes, latitudes = elevation.place.to_degrees(*np.meshgrid(np.arange(70) * 30.0, np.arange(48) * 30.0))
    west, north = elevation.place.longitude_deg, elevation.place.latitude_deg
    ramp = np.tile(np.arange(200, dtype=np.uint8) + 50, (200, 1))
    mask = whole(
        open_mask(
            write_tiff(tmp_path / "a.tif", ramp, "EPSG:4326", (1e-4, 0, west, 0, -1e-4, north)), elevation, tmp_path
        )
    )
    expected = np.where((longitudes > west) & (latitudes < north), 49.5 + (longitudes - west) / 1e-4, 0)
    assert np.abs(mask - expected).max() < 2
    with pytest.raises(PolykilnError, match="nowhere on the map"):
        open_mask(write_tiff(tmp_path / "b.tif", ramp, "EPSG:4326", (1e-4, 0, 20, 0, -1e-4, 45)), elevation, tmp_path)
