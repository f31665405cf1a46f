"""PNG, OpenEXR and other images, in strips. This runs only in a child process."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio

from polykiln.core.arrays import Array
from polykiln.core.parallel import ranges
from polykiln.formats.checks import damaged
from polykiln.formats.elevation.source import PIECE_SAMPLES, Piece, Source, check_shape

# OpenEXR compresses rows in groups of up to this many.
_ROW_GROUP = 32


@contextlib.contextmanager
def open_image(path: Path, suffix: str) -> Iterator[Source]:
    """`suffix` is that of its content, whatever its name."""
    settings = oiio.ImageSpec()
    settings.attribute("oiio:UnassociatedAlpha", 1)
    oiio.attribute("try_all_readers", int(suffix not in (path.suffix.lower(), ".tga")))
    oiio.attribute("threads", 1)
    oiio.attribute("exr_threads", -1)
    file = oiio.ImageInput.open(str(path), settings)
    if file is None:
        raise damaged("it is damaged, or not an image")
    try:
        spec = file.spec()
        check_shape(spec.height, spec.width)
        dtype = np.dtype({"uint8": np.uint8, "uint16": np.uint16}.get(str(spec.format), np.float32))
        has_alpha = 0 < spec.alpha_channel < spec.nchannels
        is_color = spec.nchannels - has_alpha >= 3
        pieces = (
            Piece(row, 0, values[:, :, : 3 if is_color else 1], _share(values[:, :, spec.alpha_channel]))
            if has_alpha
            else Piece(row, 0, values[:, :, : 3 if is_color else 1])
            for row, values in _strips(file, dtype)
        )
        yield Source((spec.height, spec.width), dtype, pieces, is_color, has_alpha)
    finally:
        file.close()


def _strips(file: Any, dtype: np.dtype[Any]) -> Iterator[tuple[int, Array]]:
    spec = file.spec()
    group = spec.tile_height or _ROW_GROUP
    kind = 0, spec.nchannels, "float" if dtype.kind == "f" else dtype.name
    for start, stop in ranges(spec.height, max(PIECE_SAMPLES // spec.width // group, 1) * group):
        rows = spec.y + start, spec.y + stop
        if spec.tile_width:
            values = file.read_tiles(0, 0, spec.x, spec.x + spec.width, *rows, spec.z, spec.z + 1, *kind)
        else:
            values = file.read_scanlines(0, 0, *rows, spec.z, *kind)
        if values is None:
            raise damaged("it is damaged or cut short")
        yield start, values.reshape(stop - start, spec.width, spec.nchannels)


def _share(alpha: Array) -> Array:
    return alpha if alpha.dtype.kind == "f" else alpha / np.float32(np.iinfo(alpha.dtype).max)
