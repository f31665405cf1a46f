"""Hierarchies whose pages hold nothing but their own numbers, and a frame that only asks for them."""

import time

import numpy as np

from polykiln.core.clusters import NO_PAGE, ClusteredModel, Hierarchy, Page
from polykiln.core.material import Material
from polykiln.gpu.context import shared_gpu
from polykiln.gpu.timers import Commands
from polykiln.runtime.clusters.packing import Shelved, page_words
from polykiln.runtime.pieces import Pools
from polykiln.runtime.streaming.streamer import Streamer


def family(count):
    """A binary tree in which each page has its parent's neighbour for a second parent."""
    lists = [sorted({(page - 1) // 2, page // 2} - {page}) if page else [] for page in range(count)]
    starts = np.cumsum([0, *map(len, lists)]).astype(np.int32)
    return starts, np.array([parent for each in lists for parent in each], np.int32)


def is_closed(is_present, starts, parents, is_ready=None):
    """Whether the parents of every page that is present are ready."""
    return (is_present if is_ready is None else is_ready)[parents[np.repeat(is_present, np.diff(starts))]].all()


def numbered_model(count, *, vertices=(20, 200), is_on_disk=True, before_reading=lambda page: None):
    vertex_counts = np.random.default_rng(count).integers(*vertices, count).astype(np.int32)
    ones, spheres = np.ones(count, np.int32), np.zeros((count, 4), np.float32)
    errors = 1 / np.arange(1, count + 1, dtype=np.float32)
    hierarchy = Hierarchy(errors, errors / 2, spheres, spheres, ones, *family(count), vertex_counts, ones, ones)

    def read_page(page):
        before_reading(page)
        positions = page + np.arange(3 * vertex_counts[page], dtype=np.float32).reshape(-1, 3)
        ancestors, triangle = np.zeros(len(positions), np.uint16), np.array([[0, 1, 2]], np.uint16)
        return Page(positions, positions, ancestors, triangle, ones[:1], ones[:1] - 1, ones[:1] * NO_PAGE)

    return ClusteredModel(hierarchy, read_page, frozenset(), (Material(),), np.zeros((2, 3)), is_on_disk=is_on_disk)


class Bench:
    """Stands where the renderer does."""

    def __init__(self, models, budgets, **options):
        self.gpu, pools = shared_gpu(), Pools()
        firsts = np.cumsum([0, *(len(model.hierarchy) for model in models)]).tolist()
        self.shelved = [Shelved(model, first, 0) for model, first in zip(models, firsts, strict=False)]
        self.count = firsts[-1]
        self.streamer = Streamer(self.gpu, pools, self.shelved, budgets, **options)
        self.indices = self.gpu.buffer("meshes", 4 * pools.index_count)
        self.streamer.upload(self.indices)
        self.commands, self._asked = Commands(self.gpu), self.gpu.buffer("frame", self.streamer.wanted.size)

    def draw(self, urgency, status=()):
        self.gpu.write(self._asked, np.concatenate([np.float32(urgency).view(np.uint32), np.uint32(status)]))
        with self.commands.frame():
            self.streamer.before_frame(self.commands)
            self.commands.encoder.copy_buffer_to_buffer(self._asked, 0, self.streamer.wanted, 0, self._asked.size)
            with self.commands.computing("nothing"):
                pass
            self.streamer.after_passes(self.commands)
        self.streamer.after_submit()

    def frames(self, urgency, status=()):
        """The states after each frame, until more frames would change nothing."""
        deadline = time.monotonic() + 60
        while True:
            self.draw(urgency, status)
            yield self.states()
            if not self.streamer.is_busy:
                return
            assert time.monotonic() < deadline
            time.sleep(0.001)

    def states(self):
        words = self.gpu.read(self.indices, np.uint32, 2 * self.count, 4 * self.streamer.first_state).reshape(-1, 2)
        return words[:, 0], words[:, 1].view(np.float32)

    def assert_intact(self):
        pool, addresses = self.gpu.read(self.indices, np.uint32, self.indices.size // 4), self.states()[0]
        for shelved in self.shelved:
            for page in range(len(shelved.model.hierarchy)):
                if address := addresses[shelved.first_page + page]:
                    words = page_words(shelved, page)
                    assert np.array_equal(pool[address : address + len(words)], words)
