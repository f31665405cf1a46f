"""A batch of pages on its way into GPU memory: one write and one dispatch, however many they are."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import I32_1D, U32_1D
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, program_of
from polykiln.runtime.streaming.residency import Change, Residency

FOLDER = Path(__file__).parent
_ROW_WORDS = 4


class Batch(NamedTuple):
    addresses: I32_1D  # once it is delivered
    moved_count: int
    page_count: int


class Staging:
    """`parts` say how a word of this kind is read and written: see staging.wgsl."""

    def __init__(self, gpu: Gpu, residency: Residency, parts: Sequence[Part], **resources: Any) -> None:
        self._gpu, self._sizes = gpu, residency.stock.sizes
        most_words = residency.batch_words * (1 if residency.is_even else 2)
        most_pages = int(np.count_nonzero(np.cumsum(np.sort(self._sizes)) <= most_words))
        self._buffer = gpu.buffer("uploads", 4 * (most_words + _ROW_WORDS * most_pages))
        self._program = program_of(gpu, *parts, {"ROW_WORDS": _ROW_WORDS}, FOLDER / "staging.wgsl")
        self._bound = self._program.bind(staged=self._buffer, **resources)

    def stage(self, change: Change, words: Sequence[U32_1D]) -> Batch:
        """From any thread, once the last batch has been submitted."""
        moved, arrived = change.moved, change.arrived
        pages = np.concatenate([moved, arrived])
        counts = np.concatenate([self._sizes[moved], np.array([len(each) for each in words], np.int64)])
        # Those that arrive are staged first, so that the room of those that move need not be written.
        starts = np.roll(np.cumsum([0, *np.roll(counts, -len(moved))])[:-1], len(moved)) + _ROW_WORDS * len(pages)
        rows = np.stack([starts, counts, change.before[pages], change.after[pages]], axis=1).astype(np.uint32)
        self._gpu.write(self._buffer, np.concatenate([rows.ravel(), *words]))
        return Batch(change.after, len(moved), len(pages))

    def deliver(self, work: Any, batch: Batch) -> None:
        """Into the compute pass `work`."""
        if batch.moved_count:
            self._program.dispatch(work, "lift", self._bound, batch.moved_count)
        self._program.dispatch(work, "lay", self._bound, batch.page_count)
