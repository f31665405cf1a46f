"""Pages of clusters, in a run of the index pool."""

import bisect
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from polykiln.core.arrays import F32_1D, U32_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.gpu.context import Gpu
from polykiln.gpu.timers import Commands
from polykiln.runtime.clusters.packing import Shelved, page_words, word_counts
from polykiln.runtime.pieces import Pools
from polykiln.runtime.streaming.arrivals import Arrivals
from polykiln.runtime.streaming.residency import Residency
from polykiln.runtime.streaming.staging import Staging
from polykiln.runtime.streaming.stock import ABSENT, Source, Stock

STATUS_WORDS = 24
_ALIGNMENT = 4
# Of the adapter's largest buffer, what is left for those who reserve later.
_SHARE_LEFT = 1 / 8
# The passes keep two flags above an address.
_MOST_WORDS = (1 << 30) - 1
# A root may be a dozen triangles, which is no likeness to show while pages are late. So each model's coarsest pages are
# always asked for: up to 256 KB, within a share of the pool for all models together.
_LIKENESS_WORDS, _LIKENESS_SHARE, _ALWAYS = 1 << 16, 1 / 32, np.float32(1e30)


class GeometryStore:
    """The models' pages are numbered one model after another."""

    name, frames_to_ask = "pages", 1

    def __init__(self, gpu: Gpu, pools: Pools, models: Sequence[Shelved], budget_bytes: int) -> None:
        self._gpu, models = gpu, sorted(models, key=lambda each: each.first_page)
        hierarchies = [each.model.hierarchy for each in models]
        counts = _joined([word_counts(each.model) for each in models], np.int64)
        sizes = counts + -counts % _ALIGNMENT
        parent_counts = _joined([np.diff(each.parent_starts) for each in hierarchies], np.int32)
        parents = _joined([each.model.hierarchy.parents + each.first_page for each in models], np.int32)
        is_on_disk = _joined([np.full(len(it.model.hierarchy), it.model.is_on_disk) for it in models], np.bool_)
        is_pinned = (parent_counts == 0) | ~is_on_disk
        self.unbudgeted_words = int(sizes[~is_on_disk].sum())
        self.first_state = pools.reserve_indices(2 * len(sizes))
        # With a word at least, since an address of 0 means that there is no page.
        pools.reserve_indices(_ALIGNMENT - pools.index_count % _ALIGNMENT)
        left = min(gpu.largest_buffer // 4, _MOST_WORDS) - pools.index_count - self.unbudgeted_words
        root_words = int(sizes[is_on_disk & is_pinned].sum())
        if 4 * root_words > budget_bytes:
            raise PolykilnError(
                f"its coarsest pages take {4 * root_words:,} bytes, and the budget for geometry is {budget_bytes:,}. "
                "Raise that budget."
            )
        allowed = max(int(left * (1 - _SHARE_LEFT)), root_words)
        self.budgeted_words = min(budget_bytes // 4, int(sizes[is_on_disk].sum()), allowed)
        room = self.unbudgeted_words + self.budgeted_words
        self._first_word = pools.reserve_indices(room)
        starts = np.concatenate([[0], np.cumsum(parent_counts)]).astype(np.int32)
        source = Source(partial(_read, models, counts), "That part is drawn coarser.")
        self.stock = Stock(sizes, starts, parents, is_pinned, room, source)
        self.wanted = gpu.buffer("frame", 4 * (len(sizes) + STATUS_WORDS))
        self._states, self._shown_end = np.zeros((len(sizes), 2), np.uint32), 0
        streamed = sum(each.model.is_on_disk for each in models)
        likeness = min(_LIKENESS_WORDS, _LIKENESS_SHARE * (self.budgeted_words - root_words) / max(streamed, 1))
        firsts = [each.first_page for each in models[1:]]
        running = _joined([np.cumsum(own) for own in np.split(sizes * ~is_pinned, firsts)], np.int64)
        self._least_urgency = _ALWAYS * (running <= likeness)

    def lie_in(self, indices: Any) -> None:
        self._indices = indices
        self._gpu.set_aside(indices, self.name, 4 * self.budgeted_words)

    def staging(self, residency: Residency) -> Staging:
        return Staging.into_pool(self._gpu, residency, self._indices, self._first_word)

    def show(self, arrivals: Arrivals, coarsening: float) -> None:
        # Coarse pages come first, so under a budget most of the table stays empty.
        is_usable = arrivals.usable != ABSENT
        end = len(is_usable) - int(is_usable[::-1].argmax()) if len(is_usable) else 0
        states, self._shown_end = self._states[: max(end, self._shown_end)], end
        states[:, 0] = (arrivals.usable[: len(states)] + self._first_word) * is_usable[: len(states)]
        states[:, 1] = arrivals.holds[: len(states)].view(np.uint32)
        self._gpu.write(self._indices, states, 4 * self.first_state)

    def ask(self, commands: Commands, frame: int | None) -> None:
        """Culling has."""

    def urgency(self, asked: F32_1D, frame: int | None) -> F32_1D:
        most: F32_1D = np.maximum(asked, self._least_urgency)
        return most


def _read(models: Sequence[Shelved], counts: Array, page: int) -> U32_1D:
    shelved = models[bisect.bisect_right(models, page, key=lambda each: each.first_page) - 1]
    words = page_words(shelved, page - shelved.first_page)
    if len(words) != counts[page]:
        raise PolykilnError(f"page {page - shelved.first_page:,} is not of the size that its model states.")
    return words


def _joined(arrays: Sequence[Array], dtype: Any) -> Array:
    return np.concatenate([np.zeros(0, dtype), *arrays], dtype=dtype)
