"""Any image, as a share from 0 to 255 at each sample of a map."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import Elevation, Raster
from polykiln.formats.checks import naming
from polykiln.formats.elevation.resampling import resampled
from polykiln.formats.elevation.source import Piece, Source, Stated
from polykiln.formats.elevation.spilling import image_suffix, spill_image
from polykiln.formats.scratch_raster import ScratchRaster

# Between so many points each way, one projection differs from another by far less than a cell.
_LATTICE = 65


class _Coverage:
    """The brightest channel times alpha, so that paint of any colour counts. Or else alpha alone."""

    def __init__(self, *, is_alpha: bool = False) -> None:
        self.is_alpha, self.is_partly_clear = is_alpha, False
        self.brightest = 0.0

    def begin(self, source: Source) -> np.dtype[Any]:
        self._nodata = source.stated.nodata
        is_kept = source.dtype in (np.uint8, np.uint16) and not self.is_alpha
        self._dtype = source.dtype if is_kept else np.dtype(np.float32)
        return self._dtype

    def kept(self, piece: Piece) -> Array:
        values = np.moveaxis(piece.values, 2, 0).astype(self._dtype, order="C").max(axis=0)
        values[(values == self._nodata) | ~(values > 0) | (values > 1e9)] = 0
        if piece.alpha is not None:
            self.is_partly_clear |= bool(piece.alpha.min() < 1)
            values = np.nan_to_num(piece.alpha).clip(0, 1) * (1 if self.is_alpha else values)
        self.brightest = max(self.brightest, float(values.max()))
        return np.asarray(values)

    def white(self) -> float:
        """GIS tools write 1 for true, whatever the type."""
        if self.brightest <= 1 or (self._dtype.kind == "f" and self.brightest < 2):
            return 1.0
        return 255.0 if self.brightest <= 255 else max(65_535.0, self.brightest)


def open_mask(path: Path, elevation: Elevation, scratch: Path) -> Raster:
    """It is stretched over the map, unless both say where they lie. Then what it does not reach is 0."""
    with naming(path):
        suffix = image_suffix(path)
        samples, stated, coverage = spill_image(path, suffix, _Coverage(), scratch, as_picture=True)
        if coverage.is_partly_clear and coverage.brightest == 0 and not stated.cell_size:  # black paint on nothing
            samples, stated, coverage = spill_image(path, suffix, _Coverage(is_alpha=True), scratch, as_picture=True)
        shape = elevation.grid.rows, elevation.grid.columns
        return resampled(
            samples.raster,
            255 / coverage.white(),
            _lattice(samples.shape, stated, elevation),
            shape,
            partial(ScratchRaster, scratch),
        )


def _lattice(mask_shape: tuple[int, int], stated: Stated, elevation: Elevation) -> Array:
    """(2, n, n): the mask's row and column under points that are spread evenly over the map."""
    grid = elevation.grid
    if stated.georeference is None or elevation.place is None:
        sides = zip(mask_shape, (grid.rows, grid.columns), strict=True)
        spans = [np.linspace(0.5, to - 0.5, 2) * of / to - 0.5 for of, to in sides]
        return np.array(np.meshgrid(*spans, indexing="ij"))
    x, z = np.meshgrid(*(np.linspace(0, side, _LATTICE) for side in grid.size))
    lattice = np.array(stated.georeference.to_samples(*elevation.place.to_degrees(x, z))[::-1])
    low, high = lattice.min(axis=(1, 2)), lattice.max(axis=(1, 2))
    if not ((high > -0.5) & (low < np.array(mask_shape) - 0.5)).all():
        raise PolykilnError("it lies nowhere on the map. Check its georeferencing, or save it as a PNG.")
    return lattice
