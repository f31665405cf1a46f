"""What the rasteriser is asked to draw."""

from typing import Any, NamedTuple

from polykiln.runtime.pieces import RasterState


class Batch(NamedTuple):
    """One draw: of a run of records, or with the five arguments of an indexed draw in `indirect`."""

    state: RasterState
    index_count: int = 0
    first_index: int = 0
    base_vertex: int = 0
    first_record: int = 0
    record_count: int = 0
    indirect: tuple[Any, int] | None = None  # a buffer and an offset
