"""What both engines need: the map as square sheets of a size that they take, and 16-bit heights on each."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polykiln.compiler.terrain.mesh.stage import Relief
from polykiln.core.arrays import U16_2D, Array
from polykiln.core.parallel import parallel_map
from polykiln.core.terrain import Grid, GroundLayer, Span
from polykiln.geometry.color import linear_to_srgb
from polykiln.pipeline.terrain.exports.lattice import Lattice, blocks_of, holes_of_cells, sampled
from polykiln.synth.terrain.colors import mean_color

VERSION = 1
_BLOCK_SIDE = 1024
# A map up to this many times as long as it is wide is one sheet, if any holds it.
_MOST_STRETCH = 4
# In samples: what one more sheet to import is reckoned to cost.
_SHEET_COST = 2048**2
# A sheet's samples may be this much further apart than the map's, so that 4,097 become Unreal's 4,033, not 8,129.
_MOST_THINNING = 1.02


@dataclass(frozen=True)
class Sheet:
    """It shares its edges with its neighbours. Spans are in the map's cells."""

    prefix: str  # of its files
    rows: Span
    columns: Span

    def lattice(self, samples: int) -> Lattice:
        return Lattice.across(*self.rows, *self.columns, (samples, samples))


def sheets_of(grid: Grid, sizes: Sequence[int]) -> tuple[int, list[Sheet]]:
    """The samples along a sheet's side, and the sheets."""
    rows, columns = grid.rows - 1, grid.columns - 1

    def counts(size: int) -> tuple[int, int]:
        return math.ceil(rows / (size - 1) / _MOST_THINNING), math.ceil(columns / (size - 1) / _MOST_THINNING)

    whole = [
        size for size in sizes if counts(size) == (1, 1) and max(rows, columns) <= _MOST_STRETCH * min(rows, columns)
    ]
    size = min(whole or sizes, key=lambda size: math.prod(counts(size)) * (size**2 + _SHEET_COST))
    down, across = counts(size)
    return size, [
        Sheet(
            f"r{row}c{column}_" if down * across > 1 else "",
            (rows * row / down, rows * (row + 1) / down),
            (columns * column / across, columns * (column + 1) / across),
        )
        for row in range(down)
        for column in range(across)
    ]


def height_span(relief: Relief) -> Span:
    """In whole metres, which are easy to type."""

    def span_of(heights: Array) -> Span:
        return float(heights.min()), float(heights.max())

    spans = parallel_map(lambda window: span_of(relief.heights.read(window)), blocks_of(relief.heights))
    low = math.floor(min(low for low, _ in spans))
    return float(low), math.floor(max(high for _, high in spans)) + 1.0


def encoded_heights(relief: Relief, lattice: Lattice, span: Span) -> U16_2D:
    """Both engines take 65,536 for the top of the span."""
    values = np.empty(lattice.shape, "<u2")

    def encode(part: tuple[tuple[slice, slice], Lattice]) -> None:
        place, block = part
        levels = (sampled(relief.heights, block) - np.float32(span[0])) * np.float32(65_536 / (span[1] - span[0]))
        values[place] = np.clip(np.rint(levels, out=levels), 0, 65_535, out=levels)

    parallel_map(encode, lattice.blocks(_BLOCK_SIDE))
    return values


def hole_map(relief: Relief, lattice: Lattice) -> Array | None:
    """255 where a point lies in a hole. None if none does."""
    if relief.holes is None:
        return None
    holes = holes_of_cells(relief.holes, lattice)
    return holes.view(np.uint8) * np.uint8(255) if holes.any() else None


def file_stems(layers: Sequence[GroundLayer]) -> dict[GroundLayer, str]:
    """A layer's name is the user's text, so its number keeps two that come out alike apart."""
    return {
        layer: f"layer{number:02}_{re.sub(r'[^A-Za-z0-9]+', '-', layer.name)[:40]}"
        for number, layer in enumerate(layers)
    }


def described_layer(layer: GroundLayer) -> dict[str, Any]:
    color = np.round(255 * linear_to_srgb(np.array(mean_color(layer)))).astype(np.uint8)
    return {"name": layer.name, "color": f"#{color.tobytes().hex()}", "tile_size": layer.size}


def settings_file(settings: dict[str, Any]) -> bytes:
    text = json.dumps({"version": VERSION} | settings, indent=2, ensure_ascii=False)
    return f"{text}\n".encode(errors="replace")


def rounded(*values: float) -> list[float]:
    return [round(float(value), 6) + 0.0 for value in values]
