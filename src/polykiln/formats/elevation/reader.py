"""Any elevation file to an `Elevation`, or to one line that says why not."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import Elevation, Grid, Raster, Window
from polykiln.formats.checks import naming
from polykiln.formats.elevation.colors import DECODERS, color_encoding
from polykiln.formats.elevation.names import COLOR_ENCODINGS, ELEVATION_SUFFIXES, RAW_ENCODINGS, RAW_SUFFIXES
from polykiln.formats.elevation.raw import open_hgt, open_raw
from polykiln.formats.elevation.scales import Stored, check_asked, scales_of
from polykiln.formats.elevation.source import Stated, check_shape
from polykiln.formats.elevation.spilling import Spilled, image_suffix, spill, spill_image
from polykiln.formats.elevation.survey import Survey

_PATCHES, _PATCH_SIDE = 8, 48  # so many each way are enough to judge a map by
_TERRACED = "it has only 8 bits a sample, so slopes will show terraces. Export it with 16 bits, or as floats."


def open_elevation(
    path: Path,
    *,
    cell_size: tuple[float, float] | None = None,
    height_scale: float | None = None,
    height_offset: float | None = None,
    encoding: str | None = None,
    shape: tuple[int, int] | None = None,
    nodata: float | None = None,
    scratch: Path,
) -> Elevation:
    """`height_offset` adds to the file's own. `shape` is rows and columns, and `nodata` is in stored units."""
    with naming(path):
        check_asked(cell_size, height_scale, height_offset)
        samples, stated, survey = _spilled(path, encoding, shape, Survey(nodata), scratch)
        check_shape(*samples.shape, least=2)
        if shape not in (None, samples.shape):
            raise PolykilnError(f"it states its own size, {samples.shape[1]:,} by {samples.shape[0]:,}. Drop --shape.")
        if survey.is_packed:
            decode, stated = _colored(_patches(samples.raster), survey, stated, encoding)
        else:
            decode, stated = _plain(survey, stated, encoding)
        low, high = survey.span()
        if low > high:
            cause = "transparent or void" if survey.has_alpha else "void"
            raise PolykilnError(f"it holds no heights: every sample is {cause}. Export it again.")
        stored = Stored(samples.shape, survey.dtype, (low, high), decode(_patches(samples.raster)))
        scales = scales_of(stated, stored, cell_size, height_scale, height_offset)

        def read(window: Window) -> Array:
            heights = decode(samples.read(window))
            if (scales.height_scale, scales.height_offset) != (1, 0):
                heights *= np.float32(scales.height_scale)
                heights += np.float32(scales.height_offset)
            return heights

        grid, heights = Grid(*samples.shape, scales.cell_size), Raster(samples.shape, read)
        warnings = *stated.warnings, *scales.warnings
    return Elevation(
        grid,
        heights,
        stated.georeference.place(grid.cell_size) if stated.georeference else None,
        assumptions=stated.assumptions + scales.assumptions,
        warnings=tuple(f"{path.name}: {text}" for text in warnings),
    )


def _spilled(path: Path, encoding: str | None, shape: tuple[int, int] | None, survey: Survey, scratch: Path) -> Spilled:
    suffix = path.suffix.lower()
    allowed = RAW_ENCODINGS if suffix in RAW_SUFFIXES else () if suffix == ".hgt" else COLOR_ENCODINGS
    if encoding is not None and encoding not in allowed:
        advice = f"Give one of {', '.join(allowed)}." if allowed else "Drop --encoding."
        raise PolykilnError(f"--encoding {encoding} does not suit a {suffix} file. {advice}")
    if suffix in RAW_SUFFIXES:
        return spill(open_raw(path, encoding, shape), survey, scratch)
    if suffix == ".hgt":
        return spill(open_hgt(path), survey, scratch)
    if suffix in (".zip", ".gz", ".7z", ".tar"):
        raise PolykilnError("it is an archive. Unpack it, and name the elevation file in it.")
    if (content := image_suffix(path)) in (*ELEVATION_SUFFIXES, ".jpg"):
        return spill_image(path, content, survey, scratch)
    if suffix in ELEVATION_SUFFIXES:
        raise PolykilnError(f"it is not a {suffix} file inside. Download or export it again.")
    raise PolykilnError("it is not an elevation file. Use GeoTIFF, PNG, EXR, RAW or SRTM .hgt.")


def _plain(survey: Survey, stated: Stated, encoding: str | None) -> tuple[Callable[[Array], Array], Stated]:
    if encoding in COLOR_ENCODINGS and encoding != "grey":
        raise PolykilnError(f"--encoding {encoding} needs three channels of 8 bits, which it lacks. Drop --encoding.")
    wraps = survey.finish(may_wrap=encoding is None)
    undeclared = survey.undeclared()
    voids = [*survey.declared(), *undeclared]
    assumptions = [f"The value {mark:g} is taken to mean no data. --nodata changes that." for mark in undeclared]
    if wraps:
        assumptions.append("Its greatest values are taken as negative. --encoding changes that.")
    warnings = [_TERRACED] if survey.has_eight_bits() else []
    if survey.is_tinted and encoding is None:
        warnings.append("its channels differ. The first is used.")
    if survey.has_stray_zeros():
        warnings.append("some samples are 0, far below the rest. If they mean no data, give --nodata 0.")

    def decode(stored: Array) -> Array:
        heights = stored.astype(np.float32, copy=False)
        if wraps:
            heights[heights > 32_767] -= 65_536
        for value in voids:
            heights[heights == value] = np.nan
        return heights

    return decode, _noting(stated, assumptions, warnings)


def _colored(
    patches: Array, survey: Survey, stated: Stated, encoding: str | None
) -> tuple[Callable[[Array], Array], Stated]:
    name, nodata = encoding or color_encoding(patches, survey.is_tinted), survey.nodata

    def decode(packed: Array) -> Array:
        heights = DECODERS[name](packed)
        if nodata is not None:
            heights[heights == np.float32(nodata)] = np.nan
        return heights

    if name == "grey":
        return decode, _noting(stated, [], [_TERRACED])
    assumptions = [] if encoding else [f"Its colours are read as {name}. --encoding changes that."]
    return decode, _noting(replace(stated, height_scale=1.0, height_offset=0.0), assumptions, [])


def _noting(stated: Stated, assumptions: list[str], warnings: list[str]) -> Stated:
    return replace(stated, assumptions=(*stated.assumptions, *assumptions), warnings=(*stated.warnings, *warnings))


def _patches(raster: Raster) -> Array:
    rows, columns = (min(side, _PATCH_SIDE) for side in raster.shape)
    tops = np.unique(np.linspace(0, raster.shape[0] - rows, _PATCHES).astype(int))
    lefts = np.unique(np.linspace(0, raster.shape[1] - columns, _PATCHES).astype(int))
    return np.array([raster.read(Window(top, left, rows, columns)) for top in tops for left in lefts])
