"""What a file's samples are like: their range, and any values that stand for no data without saying so."""

from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.formats.elevation.source import Piece, Source

_ABSURD = 1e9  # no height in floats is this large, in any unit
_NEGATIVE_MARKS = (-999_999.0, -99_999.0, -32_768.0, -32_767.0, -9999.0, -999.0, -1.0)
# Mostly the same, as they read when stored without a sign. A map that uses all 16 bits has these as true heights.
_POSITIVE_MARKS = (9999.0, 32_767.0, 32_768.0, 32_769.0, 55_537.0, 65_535.0, 99_999.0)
_MARKS = np.array([*_NEGATIVE_MARKS, 0.0, *_POSITIVE_MARKS], np.float32)
_HIGHEST_METRES, _DEEPEST_METRES = 9000, -11_000
_LEAST_GAP = 100  # between the true heights and a mark, in stored units
_MOST_TINT = 3  # between the channels of a grey pixel that has been dithered, or through a colour profile


def _is_extreme(values: Array) -> Array:
    if values.dtype.kind == "f":
        return ~(np.abs(values) < _ABSURD)
    if values.dtype.itemsize < 4:
        return np.zeros(values.shape, bool)
    limits = np.iinfo(values.dtype)
    return np.asarray((values == limits.max) | ((values < 0) & (values <= limits.min + 1)))


class Survey:
    """Three channels of 8 bits are kept as one number, which a float32 holds exactly. Voids are NaN or `nodata`."""

    def __init__(self, nodata: float | None) -> None:
        self.nodata = nodata
        self.is_packed = self.is_tinted = self.has_alpha = False
        self.dtype: np.dtype[Any] = np.dtype(np.float32)  # in the file
        self.marks: set[float] = set()  # that occur
        self.low, self.high = np.inf, -np.inf  # of the other values
        self._seen: Array | None = None  # for 16 bits, which values occur

    def begin(self, source: Source) -> np.dtype[Any]:
        self.dtype, self.has_alpha = source.dtype, source.has_alpha
        self.is_packed = source.is_color and source.dtype == np.uint8
        self._stated_nodata = source.stated.nodata
        self._declared = [value for value in (self.nodata, self._stated_nodata) if value is not None]
        if source.dtype.itemsize == 2 and source.dtype.kind != "f":
            self._seen = np.zeros(1 << 16, bool)
        self._is_float = self.is_packed or source.has_alpha or source.dtype.itemsize > 2
        return np.dtype(np.float32) if self._is_float else source.dtype

    def kept(self, piece: Piece) -> Array:
        values = piece.values[:, :, 0]
        if piece.values.shape[2] == 3:
            values = self._of_colors(piece)
        if self._is_float:
            is_void = _is_extreme(values)
            values = values.astype(np.float32, order="C")
            if piece.alpha is not None:
                is_void |= piece.alpha == 0
            values[is_void] = np.nan
        if self._seen is None:
            self._note(values)
        else:
            present = piece.values[:, :, 0] if piece.alpha is None else piece.values[:, :, 0][piece.alpha != 0]
            self._seen[present.view(np.uint16)] = True
        return values

    def _of_colors(self, piece: Piece) -> Array:
        red, green, blue = np.moveaxis(piece.values, 2, 0).astype(np.float32, order="C")
        if not self.is_tinted and (green.any() or blue.any()):
            is_tinted = np.maximum(np.abs(red - green), np.abs(red - blue)) > (
                _MOST_TINT * (1 if self.is_packed else np.abs(red) / 255)
            )
            self.is_tinted = bool((is_tinted if piece.alpha is None else is_tinted & (piece.alpha != 0)).any())
        if not self.is_packed:
            return np.asarray(red)
        packed: Array = red * 65_536 + green * 256 + blue
        if self._stated_nodata is not None:  # a TIFF's, which all three must have
            packed[packed == self._stated_nodata * 0x010101] = np.nan
        return packed

    def _note(self, values: Array) -> None:
        low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        special = [] if self.is_packed else [*_MARKS, *np.array(self._declared, np.float32)]
        is_ordinary = None
        for value in special:
            if low <= value <= high and (is_special := values == value).any():
                self.marks.add(float(value))
                is_ordinary = ~is_special if is_ordinary is None else is_ordinary & ~is_special
        if is_ordinary is not None:
            rest = np.where(is_ordinary, values, np.float32(np.nan))
            low, high = np.fmin.reduce(rest, axis=None), np.fmax.reduce(rest, axis=None)
        self.low, self.high = float(np.fmin(self.low, low)), float(np.fmax(self.high, high))

    def finish(self, *, may_wrap: bool) -> bool:
        """Whether signed heights were stored as unsigned, so that those below the sea wrap round to the top."""
        if self._seen is None or not self._seen.any():
            return False
        values = np.flatnonzero(self._seen).astype(np.uint16).view(self.dtype)
        signed = values[~np.isin(values, [*_MARKS, *self._declared])].view(np.int16)
        wraps = may_wrap and self.dtype == np.uint16 and len(signed) > 2
        wraps = wraps and _DEEPEST_METRES < signed.min() < 0 < signed.max() < _HIGHEST_METRES
        if wraps:
            self._declared = [value - 65_536 if value > 32_767 else value for value in self._declared]
        self._note((values.view(np.int16) if wraps else values).astype(np.float32))
        return bool(wraps)

    def declared(self) -> list[float]:
        return [value for value in np.array(self._declared, np.float32).tolist() if value in self.marks]

    def undeclared(self) -> list[float]:
        """The marks that lie far from every true height. Where the user names the value, only the plainest."""
        marks, span = sorted(self.marks - set(self.declared())), self.high - self.low
        if self.nodata is not None:
            marks = [mark for mark in marks if mark <= -9999]
        if span < 0:  # there is nothing else
            return [mark for mark in marks if mark < -_LEAST_GAP]
        below = [mark for mark in marks if mark < 0 and self.low - mark > max(_LEAST_GAP, span / 20)]
        if span == 0 or self.high > _HIGHEST_METRES:
            return below
        return below + [mark for mark in marks if mark > 0 and mark - self.high > max(_LEAST_GAP, span)]

    def span(self) -> tuple[float, float]:
        """Of all that is data. It is empty if nothing is."""
        heights = self.marks - {*self.declared(), *self.undeclared()}
        return min([self.low, *heights]), max([self.high, *heights])

    def has_eight_bits(self) -> bool:
        """Also if they were only padded to 16."""
        if self._seen is None:
            return self.dtype.itemsize == 1
        values = np.flatnonzero(self._seen)
        return len(values) > 16 and not all((values % step).any() for step in (256, 257))

    def has_stray_zeros(self) -> bool:
        """They may be the sea as well as a void, so they stay."""
        is_far = self.low > max(_LEAST_GAP, (self.high - self.low) / 10) and self.high > self.low
        return is_far and 0 in self.marks and 0 not in self.declared() and self.nodata is None
