"""How many tiles are cut, how large, and at what scale."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.synth.wang.packing import COLUMNS
from polykiln.synth.wang.survey import spans_near, survey_of

TILE_SIZES = 64, 128, 256, 512, 1024, 2048
USUAL_ATLAS, WIDEST_ATLAS = 4096, 8192
SMALLEST_SOURCE = 32
# Along the source's longer side. The search takes time for every tile's worth of it.
MOST_TILES_ALONG = 16


class Plan(NamedTuple):
    columns: int
    tile_size: int
    shape: tuple[int, int]  # the source's, in texels of a tile
    wraps: tuple[bool, bool]  # whether the source does, down and across
    is_regular: bool
    spans: tuple[float, float]  # a tile's height and width, in texels of the source

    @property
    def tiles_across(self) -> float:
        return self.shape[1] / self.tile_size

    @property
    def aspect(self) -> float:
        """A tile's width over its height, where the source is not to be stretched."""
        return self.spans[1] / self.spans[0]


def plan_for(
    maps: Mapping[str, Array],
    *,
    tiles: int | None = None,
    tile_size: int | None = None,
    tiles_across: float | None = None,
    atlas_size: int = USUAL_ATLAS,
) -> Plan:
    """Unless told: 256 tiles or else 64, of a quarter of the source's side or more, and texel for texel if they fit."""
    height, width = maps["color"].shape[:2]
    if min(height, width) < SMALLEST_SOURCE or max(height, width) > MOST_TILES_ALONG / 2 * min(height, width):
        raise PolykilnError(
            f"it is {width:,} by {height:,} pixels. Tiles are cut from {SMALLEST_SOURCE} or more a side, "
            f"and up to {MOST_TILES_ALONG // 2} times as long as wide."
        )
    survey = survey_of(maps)
    least, most = max(height, width) / MOST_TILES_ALONG, min(survey.longest)
    if tiles_across and not least <= width / tiles_across <= most:
        raise PolykilnError(
            f"for this source, tiles_across must be from {math.ceil(100 * width / most) / 100:g} "
            f"to {math.floor(100 * width / least) / 100:g}."
        )
    # Stones and such are cut up by tiles of less than this.
    quarter = math.sqrt(height * width) / 4
    counts = [math.isqrt(tiles)] if tiles else COLUMNS[:0:-1]
    sizes = [tile_size] if tile_size else [atlas_size // count for count in counts]
    largest = next((size for size in sizes if size >= quarter), sizes[-1])
    usual = max(min(largest, 2 ** math.floor(math.log2(3 * quarter)), most), quarter)
    down, across, is_regular = spans_near(survey, width / tiles_across if tiles_across else max(usual, least))
    side = tile_size or min(max(2 ** math.ceil(math.log2(max(down, across)) - 0.3), TILE_SIZES[0]), largest)
    columns = math.isqrt(tiles) if tiles else min(max(atlas_size // side, COLUMNS[0]), COLUMNS[-1])
    shape = round(height * side / down), round(width * side / across)
    return Plan(columns, side, shape, survey.wraps, is_regular, (down, across))
