"""The size of a cell and of a stored unit: as asked, or else as stated, or else as assumed."""

import math
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.formats.elevation.source import Stated

# Heights that are shares of a range get the proportions of mountains, up to the height of the Alps.
_RELIEF_PER_WIDTH, _MOST_RELIEF = 0.15, 3000.0
# Half of the land is gentler than the first even in the Himalaya. Nothing steeper than the second is ever assumed.
_STEEPEST_USUAL_DEG, _STEEPEST_ASSUMED_DEG = 55.0, 45.0
# In hill country, a tenth of the land is steeper than this.
_HILLSIDE_SLOPE = 0.5
# In metres from zero: Everest and the deepest trench, and Olympus Mons.
_HIGHEST_ON_EARTH, _DEEPEST_ON_EARTH, _HIGHEST_ANYWHERE = 9000, 11_000, 22_000
_SMALLEST_CELL, _LARGEST_LENGTH = 1e-6, 1e9


class Stored(NamedTuple):
    """A file's samples, before any scale."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    span: tuple[float, float]
    patches: Array  # (count, rows, columns), from all over the map


class Scales(NamedTuple):
    cell_size: tuple[float, float]
    height_scale: float
    height_offset: float
    assumptions: tuple[str, ...]
    warnings: tuple[str, ...]


def check_asked(cell_size: tuple[float, float] | None, height_scale: float | None, height_offset: float | None) -> None:
    if cell_size is not None and not all(_SMALLEST_CELL <= side <= _LARGEST_LENGTH for side in cell_size):
        raise PolykilnError(f"its cells cannot be {cell_size[0]:g} by {cell_size[1]:g} m. Give another --cell-size.")
    if height_scale is not None and not 0 < abs(height_scale) <= _LARGEST_LENGTH:
        raise PolykilnError(f"a stored unit cannot be {height_scale:g} m. Give another --height-scale.")
    if height_offset is not None and not abs(height_offset) <= _LARGEST_LENGTH:
        raise PolykilnError(f"its heights cannot be raised by {height_offset:g} m. Give another --height-offset.")


def scales_of(
    stated: Stated,
    stored: Stored,
    cell_size: tuple[float, float] | None,
    height_scale: float | None,
    height_offset: float | None,
) -> Scales:
    known_cell = cell_size or stated.cell_size
    cell_size, assumptions = known_cell or (1.0, 1.0), []
    if (height_scale := height_scale or stated.height_scale) is None:
        height_scale, cause = _assumed_unit(stated, stored, cell_size)
        assumptions.append(f"{cause}, so a stored unit is taken as {height_scale:g} m. --height-scale sets that.")
    if known_cell is None:
        side = _rounded(_excess(stored, cell_size, height_scale, _STEEPEST_ASSUMED_DEG), digits=1)
        cell_size, reason = (side, side), ", which gives the slopes of hills" * (side != 1)
        assumptions.insert(
            0, f"It states no cell size, so cells are taken as {side:g} m{reason}. --cell-size sets that."
        )
    offset = stated.height_offset + (height_offset or 0.0)
    check_asked(cell_size, height_scale, offset)
    warnings = []
    if (excess := _excess(stored, cell_size, height_scale, _STEEPEST_USUAL_DEG)) > 1:
        warnings.append(
            f"half of its slopes are over {_STEEPEST_USUAL_DEG:g} degrees, so its scale is probably wrong. Hills would "
            f"have about --cell-size {_rounded(cell_size[0] * excess):g}, "
            f"or --height-scale {_rounded(height_scale / excess):g}."
        )
    return Scales((float(cell_size[0]), float(cell_size[1])), height_scale, offset, tuple(assumptions), tuple(warnings))


def _assumed_unit(stated: Stated, stored: Stored, cell_size: tuple[float, float]) -> tuple[float, str]:
    """And the cause. Heights that may be metres are."""
    (low, high), (rows, columns) = stored.span, stored.shape
    if stated.map_unit is not None:
        return stated.map_unit, "It states no unit for its heights"
    if stored.dtype.kind == "f" and max(-low, high) <= 1.001:
        full_range, cause = 1, "Its heights lie within 1 of zero"
    elif stored.dtype.kind != "f" and stored.dtype.itemsize == 2 and not _may_be_metres(stored, cell_size):
        full_range, cause = 65_535, f"Its values, from {low:,.0f} to {high:,.0f}, are too great for metres"
    else:
        return 1.0, "It states no height scale"
    width = max((columns - 1) * cell_size[0], (rows - 1) * cell_size[1])
    unit = _rounded(min(_RELIEF_PER_WIDTH * width, _MOST_RELIEF) / full_range)
    return _rounded(unit / _excess(stored, cell_size, unit, _STEEPEST_ASSUMED_DEG)), cause


def _may_be_metres(stored: Stored, cell_size: tuple[float, float]) -> bool:
    low, high = stored.span
    if low >= -_DEEPEST_ON_EARTH and high <= _HIGHEST_ON_EARTH:
        return True
    return max(-low, high) <= _HIGHEST_ANYWHERE and _excess(stored, cell_size, 1, _STEEPEST_ASSUMED_DEG) == 1


def _excess(stored: Stored, cell_size: tuple[float, float], unit: float, limit_deg: float) -> float:
    """How many times steeper than hills it is, or 1 unless half of its slopes reach the limit.

    Flat samples are left out, since a sea says nothing of the scale.
    """
    patches = stored.patches.astype(np.float64) * unit
    corner = patches[:, :-1, :-1]
    slopes = np.hypot((patches[:, :-1, 1:] - corner) / cell_size[0], (patches[:, 1:, :-1] - corner) / cell_size[1])
    sloping = slopes[slopes > 0]
    if sloping.size <= 0.05 * np.isfinite(slopes).sum() or np.median(sloping) < math.tan(math.radians(limit_deg)):
        return 1.0
    return float(np.quantile(sloping, 0.9)) / _HILLSIDE_SLOPE


def _rounded(value: float, digits: int = 2) -> float:
    return float(f"{value:.{digits}g}")
