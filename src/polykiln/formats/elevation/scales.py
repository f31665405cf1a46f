"""The size of a cell and of a stored unit: as asked, or else as stated, or else as assumed."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.formats.elevation.source import Stated

# Floats from 0 to 1 get the proportions of a mountain range.
_RELIEF_PER_WIDTH = 0.15
# Half of the land is gentler than this even in the Himalaya.
_STEEPEST_USUAL_DEG = 55.0
_PLAUSIBLE_SLOPE = 0.3
_SMALLEST_CELL, _LARGEST_LENGTH = 1e-6, 1e9


class Scales(NamedTuple):
    cell_size: tuple[float, float]
    height_scale: float
    height_offset: float
    assumptions: tuple[str, ...]


def check_asked(cell_size: tuple[float, float] | None, height_scale: float | None, height_offset: float | None) -> None:
    if cell_size is not None and not all(_SMALLEST_CELL <= side <= _LARGEST_LENGTH for side in cell_size):
        raise PolykilnError(f"its cells cannot be {cell_size[0]:g} by {cell_size[1]:g} m. Give another --cell-size.")
    if height_scale is not None and not 0 < abs(height_scale) <= _LARGEST_LENGTH:
        raise PolykilnError(f"a stored unit cannot be {height_scale:g} m. Give another --height-scale.")
    if height_offset is not None and not abs(height_offset) <= _LARGEST_LENGTH:
        raise PolykilnError(f"its heights cannot be raised by {height_offset:g} m. Give another --height-offset.")


def scales_of(
    stated: Stated,
    shape: tuple[int, int],
    is_normalized: bool,
    cell_size: tuple[float, float] | None,
    height_scale: float | None,
    height_offset: float | None,
) -> Scales:
    assumptions = []
    if (cell_size := cell_size or stated.cell_size) is None:
        cell_size = 1.0, 1.0
        assumptions.append("It states no cell size, so cells are taken as 1 m. --cell-size sets that.")
    if (height_scale := height_scale or stated.height_scale) is None:
        if stated.map_unit is not None:
            height_scale = stated.map_unit
            cause = "It states no unit for its heights"
        elif is_normalized:
            width = max((shape[1] - 1) * cell_size[0], (shape[0] - 1) * cell_size[1])
            height_scale = _rounded(_RELIEF_PER_WIDTH * width)
            cause = "Its heights lie within 1 of zero"
        else:
            height_scale, cause = 1.0, "It states no height scale"
        assumptions.append(f"{cause}, so a stored unit is taken as {height_scale:g} m. --height-scale sets that.")
    offset = stated.height_offset + (height_offset or 0.0)
    check_asked(cell_size, height_scale, offset)
    return Scales((float(cell_size[0]), float(cell_size[1])), height_scale, offset, tuple(assumptions))


def steepness_warnings(patches: Array, scales: Scales) -> list[str]:
    """From (count, rows, columns) of metres. Flat samples are left out, since a sea says nothing of the scale."""
    corner = patches[:, :-1, :-1]
    rises = patches[:, :-1, 1:] - corner, patches[:, 1:, :-1] - corner
    slopes = np.hypot(rises[0] / scales.cell_size[0], rises[1] / scales.cell_size[1])
    sloping = slopes[slopes > 0]
    if sloping.size <= 0.05 * np.isfinite(slopes).sum():
        return []
    slope = float(np.median(sloping))
    if (angle_deg := math.degrees(math.atan(slope))) < _STEEPEST_USUAL_DEG:
        return []
    excess = slope / _PLAUSIBLE_SLOPE
    return [
        f"half of its slopes are over {math.floor(angle_deg)} degrees, so its scale is probably wrong. Hills would "
        f"have about --cell-size {_rounded(scales.cell_size[0] * excess):g}, "
        f"or --height-scale {_rounded(scales.height_scale / excess):g}."
    ]


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
