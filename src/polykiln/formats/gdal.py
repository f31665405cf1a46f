"""rasterio, kept to local files. Only child processes import this."""

import os
from typing import Any

# PROJ reads this once, and would otherwise fetch datum grids for a user who has turned that on elsewhere.
os.environ["PROJ_NETWORK"] = "OFF"

import rasterio
from rasterio.crs import CRS
from rasterio.warp import transform

__all__ = ["CRS", "offline", "rasterio", "transform"]

_CACHE_BYTES = 64 << 20  # each block is read once, so more would only cost memory


def offline() -> Any:
    """GDAL opens a file's sidecars with any of its drivers, some of which follow addresses, so it is shown none."""
    return rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR", GDAL_PAM_ENABLED="NO", GDAL_CACHEMAX=_CACHE_BYTES)
