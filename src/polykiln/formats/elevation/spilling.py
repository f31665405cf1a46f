"""One pass over a file, into a scratch raster. It finds any damage at once, and leaves cheap random access."""

import contextlib
import importlib.util
import os
import shutil
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.formats.elevation.source import Piece, Source, Stated, check_shape
from polykiln.formats.georeference import GEO_ADVICE
from polykiln.formats.image_headers import suffix_of
from polykiln.formats.isolation import allow, isolated
from polykiln.formats.scratch_raster import ScratchRaster

# A flat map compresses to nothing, yet takes as long to decode as a file with a byte for this many samples.
_SAMPLES_PER_BYTE = 16


class Keeper(Protocol):
    """Makes one channel of a file's pieces, and notes what it has seen of them."""

    def begin(self, source: Source) -> np.dtype[Any]: ...
    def kept(self, piece: Piece) -> Array: ...


class Spilled(NamedTuple):
    samples: ScratchRaster
    stated: Stated
    keeper: Any  # after the last piece


def image_suffix(path: Path) -> str:
    """By its content, since files are often renamed."""
    with path.open("rb") as file:
        return suffix_of(file.read(16))


def spill(source: Source, keeper: Keeper, scratch: Path, file: Any = None) -> Spilled:
    check_shape(*source.shape)
    samples = ScratchRaster(scratch, source.shape, keeper.begin(source), file)
    if (size := source.shape[0] * source.shape[1] * samples.dtype.itemsize) > shutil.disk_usage(scratch).free:
        raise PolykilnError(f"reading it takes {size / 1e9:.1f} GB in {scratch}. Make room on that disk.")
    for piece in source.pieces:
        samples.write(piece.row, piece.column, keeper.kept(piece))
    return Spilled(samples, source.stated, keeper)


def spill_image(path: Path, suffix: str, keeper: Keeper, scratch: Path, *, as_picture: bool = False) -> Spilled:
    """A child process decodes it, as with every native decoder, into a file that both have open."""
    uses_gdal = suffix == ".tif" and importlib.util.find_spec("rasterio") is not None
    if suffix == ".tif" and not uses_gdal and not as_picture:
        raise PolykilnError(f"TIFF needs an extra. {GEO_ADVICE}")
    scratch.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(tempfile.NamedTemporaryFile(dir=scratch, buffering=0))
        job = path.absolute(), suffix, uses_gdal, as_picture, keeper, Path(file.name).absolute()
        shape, dtype, stated, keeper = isolated(
            f"{__name__}:_decode", *job, subject="it", size=path.stat().st_size, reuse=True
        )
        # A second handle outlives the name, so the scratch folder may be removed at any time.
        return Spilled(ScratchRaster(scratch, shape, dtype, os.fdopen(os.dup(file.fileno()), "r+b", 0)), stated, keeper)


def _decode(path: Path, suffix: str, uses_gdal: bool, as_picture: bool, keeper: Keeper, target: Path) -> Any:
    opening: AbstractContextManager[Source]
    if uses_gdal:
        from polykiln.formats.elevation.geotiff import open_tiff

        opening = open_tiff(path, as_picture=as_picture)
    else:
        from polykiln.formats.elevation.images import open_image

        opening = open_image(path, suffix)
    # Windows shares a temporary file only with those who would delete it too.
    flags = os.O_RDWR | getattr(os, "O_TEMPORARY", 0) | getattr(os, "O_BINARY", 0)
    with opening as source, os.fdopen(os.open(target, flags), "r+b", 0) as file:
        allow(path.stat().st_size + source.shape[0] * source.shape[1] // _SAMPLES_PER_BYTE)
        samples, stated, keeper = spill(source, keeper, target.parent, file)
    return samples.shape, samples.dtype, stated, keeper
