"""Small maps, and short ways to write and open them."""

import warnings

import numpy as np

from polykiln.core.terrain import Window
from polykiln.formats.elevation import open_elevation
from polykiln.formats.png import encode_png

_ROWS, _COLUMNS = np.mgrid[:48, :70]
HILLS = np.round(1000 + 400 * np.sin(_COLUMNS / 23) * np.cos(_ROWS / 19) + 4 * _COLUMNS).astype(np.float32)


def whole(raster):
    return raster.read(Window(0, 0, *raster.shape))


def opened(path, **options):
    return open_elevation(path, **{"scratch": path.parent / "scratch"} | options)


def heights_of(path, **options):
    return whole(opened(path, **options).heights)


def write_png(folder, pixels, name="map.png"):
    (folder / name).write_bytes(encode_png(pixels))
    return folder / name


def write_tiff(path, values, crs=None, transform=None, *, then=lambda file: None, **profile):
    """`transform` has GDAL's six numbers in rasterio's order, from the first pixel's outer corner."""
    import rasterio

    bands = np.moveaxis(np.atleast_3d(values), 2, 0)
    count, height, width = bands.shape
    transform = transform and rasterio.Affine(*transform)
    with (
        warnings.catch_warnings(action="ignore"),
        rasterio.open(path, "w", "GTiff", width, height, count, crs, transform, bands.dtype, **profile) as file,
    ):
        file.write(bands)
        then(file)
    return path
