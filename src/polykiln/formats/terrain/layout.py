"""What the writer and the reader agree on. The header is laid out as a stream's is."""

import itertools
import math
from collections.abc import Iterator, Sequence

from polykiln.core.terrain import TILE_CELLS, Grid

SUFFIX = ".pkterrain"
MAGIC = b"\x89PKT\r\n\x1a\n"
VERSION = 1
MOST_BAKED_DEPTH = 16


class Pyramid:
    """Numbers the tiles or the pages of several levels: level after level, and row after row."""

    def __init__(self, shapes: Sequence[tuple[int, int]]) -> None:
        self.shapes = shapes
        self.starts = [0, *itertools.accumulate(map(math.prod, shapes))]

    @staticmethod
    def of_tiles(grid: Grid) -> "Pyramid":
        return Pyramid([grid.tiles_of(level) for level in range(grid.top_level + 1)])

    @staticmethod
    def of_pages(grid: Grid, finest: int) -> "Pyramid":
        """Those that cover some of the map."""
        root_cells = TILE_CELLS << grid.top_level
        return Pyramid(
            [
                (-(-((grid.rows - 1) << depth) // root_cells), -(-((grid.columns - 1) << depth) // root_cells))
                for depth in range(finest + 1)
            ]
        )

    def __len__(self) -> int:
        return self.starts[-1]

    def __iter__(self) -> Iterator[tuple[int, int, int]]:
        for level, (rows, columns) in enumerate(self.shapes):
            yield from itertools.product([level], range(rows), range(columns))

    def number(self, level: int, row: int, column: int) -> int:
        rows, columns = self.shapes[level] if 0 <= level < len(self.shapes) else (0, 0)
        if not (0 <= row < rows and 0 <= column < columns):
            raise IndexError(f"level {level} has nothing in row {row} and column {column}")
        return self.starts[level] + row * columns + column
