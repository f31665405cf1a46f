"""TIFF and GeoTIFF, block by block. This runs only in a child process."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import ranges
from polykiln.formats.checks import damaged, quoted
from polykiln.formats.elevation.source import PIECE_SAMPLES, Piece, Source, Stated, check_shape
from polykiln.formats.elevation.tiff_layout import layout_of
from polykiln.formats.gdal import offline, rasterio

_METRES_BY_UNIT = {
    r"m|met(er|re)s?": 1.0,
    r"dm|decimet(er|re)s?": 0.1,
    r"cm|centimet(er|re)s?": 0.01,
    r"mm|millimet(er|re)s?": 0.001,
    r"km|kilomet(er|re)s?": 1000.0,
    r"ft|(international )?f(oo|ee)t": 0.3048,
    r"us[ -]?(survey )?f(oo|ee)?t|f(oo|ee)?t ?us": 1200 / 3937,
}


@contextlib.contextmanager
def open_tiff(path: Path, *, as_picture: bool) -> Iterator[Source]:
    """In a picture, a palette's colours count. In a map of heights, it only dresses the values."""
    try:
        with offline(), rasterio.open(path, driver="GTiff") as file:
            check_shape(file.height, file.width)
            if file.dtypes[0].startswith("complex"):
                raise PolykilnError("it holds complex numbers. Export its heights alone.")
            roles = [role.name for role in file.colorinterp]
            palette = _palette(file) if as_picture and roles[0] == "palette" else None
            bands = file.count - roles.count("alpha")
            is_color = palette is not None or (bands >= 3 and (roles[0] == "red" or file.dtypes[0] == "uint8"))
            has_alpha = any(flag.name == "per_dataset" for flag in file.mask_flag_enums[0])
            stated, flips = layout_of(file, path)
            stated = _with_heights(stated, file)
            if bands > 1 and not is_color:
                stated = replace(stated, warnings=(*stated.warnings, f"it has {bands} bands. The first is used."))
            dtype = np.dtype(file.dtypes[0] if palette is None else np.uint8)
            pieces = _pieces(file, [1, 2, 3] if is_color and palette is None else [1], palette, has_alpha, flips)
            yield Source(file.shape, dtype, pieces, is_color, has_alpha, stated)
    except rasterio.errors.RasterioError:
        raise damaged("it is a damaged TIFF, or cut short") from None


def _palette(file: Any) -> Any:
    colors = file.colormap(1)
    return np.array([colors[index][:3] for index in range(len(colors))], np.uint8)


def _with_heights(stated: Stated, file: Any) -> Stated:
    name, scale, offset = (file.units[0] or "").strip(), file.scales[0], file.offsets[0]
    if not (np.isfinite([scale, offset]).all() and scale):
        raise damaged(f"it states a scale of {scale:g} and an offset of {offset:g}")
    spelt = name.lower().replace("_", " ")
    unit = next((metres for names, metres in _METRES_BY_UNIT.items() if re.fullmatch(names, spelt)), None)
    if name and unit is None:
        stated = replace(stated, warnings=(*stated.warnings, f"its unit, {quoted(name)}, is no length that is known."))
    if unit is None and (scale, offset) != (1, 0):
        unit = stated.map_unit or 1.0
    if unit is not None:
        stated = replace(stated, height_scale=scale * unit, height_offset=offset * unit)
    return replace(stated, nodata=file.nodata)


def _pieces(file: Any, bands: list[int], palette: Any, has_alpha: bool, flips: tuple[bool, bool]) -> Iterator[Piece]:
    """Of whole blocks, so that none is decoded twice."""
    block_rows, block_columns = file.block_shapes[0]
    rows = max(PIECE_SAMPLES // file.width // block_rows, 1) * block_rows
    columns = max(PIECE_SAMPLES // rows // block_columns, 1) * block_columns
    order = tuple(slice(None, None, -1 if is_flipped else 1) for is_flipped in flips)
    for top, bottom in ranges(file.height, rows):
        for left, right in ranges(file.width, columns):
            window = (top, bottom), (left, right)
            values = np.moveaxis(file.read(bands, window=window), 0, 2)[order]
            yield Piece(
                file.height - bottom if flips[0] else top,
                file.width - right if flips[1] else left,
                values if palette is None else palette.take(values[:, :, 0], axis=0, mode="clip"),
                file.read_masks(1, window=window)[order] / np.float32(255) if has_alpha else None,
            )
