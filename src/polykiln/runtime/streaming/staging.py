"""A batch of pages on its way into GPU memory: one copy and one dispatch, however many they are.

The loader fills buffers that are already mapped. A call into wgpu would stall it whenever the frame's thread waits.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import I32_1D, U32_1D
from polykiln.core.errors import PolykilnError
from polykiln.gpu.context import Gpu
from polykiln.gpu.passes import ComputePass, Descriptor, copy
from polykiln.gpu.programs import Part, program_of
from polykiln.runtime.streaming.mapping import Mappable, poll
from polykiln.runtime.streaming.residency import Change, Residency

FOLDER = Path(__file__).parent
_ROW_WORDS = 4
# One is filled while the GPU has yet to read the others.
_TRAYS = 3
# Timestamps would cost more than all the rest of the pass.
_UNTIMED = Descriptor(None, None, 0)


class Batch(NamedTuple):
    addresses: I32_1D  # once it is delivered
    tray: Mappable
    word_count: int
    moved_count: int
    page_count: int


class Staging:
    """`parts` say how a word of this kind is read and written: see staging.wgsl."""

    def __init__(self, gpu: Gpu, residency: Residency, parts: Sequence[Part], **resources: Any) -> None:
        self._gpu, self._sizes = gpu, residency.stock.sizes
        moved_words = 0 if residency.is_even else residency.batch_words
        most_pages = int(np.count_nonzero(np.cumsum(np.sort(self._sizes)) <= residency.batch_words + moved_words))
        tray_words = residency.batch_words + _ROW_WORDS * max(most_pages, 1)
        self._buffer = gpu.buffer("uploads", 4 * (tray_words + moved_words))
        self._trays = [Mappable(gpu, 4 * tray_words, is_read=False) for _ in range(_TRAYS)]
        for tray in self._trays:
            tray.map()
        self._program = program_of(gpu, *parts, {"ROW_WORDS": _ROW_WORDS}, FOLDER / "staging.wgsl")
        self._program.prepare("lay", *["lift"] * bool(moved_words))
        self._bound = self._program.bind(staged=self._buffer, **resources)

    @staticmethod
    def into_pool(gpu: Gpu, residency: Residency, indices: Any, first_word: int) -> "Staging":
        """For pages that lie in a run of the index pool."""
        first = gpu.buffer("frame", np.array([first_word], np.uint32), "UNIFORM")
        return Staging(gpu, residency, [FOLDER / "pool_words.wgsl"], indices=indices, first_word=first)

    @property
    def is_ready(self) -> bool:
        return any(tray.words is not None for tray in self._trays)

    def wait(self) -> None:
        """Until it is ready."""
        while (is_pending := any(tray.is_pending for tray in self._trays)) and not self.is_ready:
            poll(self._gpu, waits=True)
        if not (is_pending or self.is_ready):
            raise PolykilnError(f"{self._gpu.name} was lost, or its driver crashed.")

    def stage(self, change: Change, words: Sequence[U32_1D]) -> Batch:
        """From any thread, once it is ready and the last batch has been submitted."""
        moved, arrived = change.moved, change.arrived
        pages = np.concatenate([moved, arrived])
        counts = np.concatenate([self._sizes[moved], np.array([len(each) for each in words], np.int64)])
        # Those that arrive are staged first, so that the room of those that move need not be written.
        starts = np.roll(np.cumsum([0, *np.roll(counts, -len(moved))])[:-1], len(moved)) + _ROW_WORDS * len(pages)
        rows = np.stack([starts, counts, change.before[pages], change.after[pages]], axis=1).astype(np.uint32)
        tray, room = next((tray, tray.words) for tray in self._trays if tray.words is not None)
        word_count = rows.size + sum(map(len, words))
        np.concatenate([rows.ravel(), *words], out=room[:word_count])
        return Batch(change.after, tray, word_count, len(moved), len(pages))

    def deliver(self, encoder: Any, batch: Batch) -> None:
        """Its tray is to be mapped again once that is submitted."""
        batch.tray.unmap()
        copy(encoder, batch.tray.buffer, 4 * batch.word_count, self._buffer)
        with ComputePass(encoder, _UNTIMED) as work:
            if batch.moved_count:
                self._program.dispatch(work, "lift", self._bound, batch.moved_count)
            self._program.dispatch(work, "lay", self._bound, batch.page_count)
