"""Sums and sorts on the GPU, beside NumPy's."""

import numpy as np
import pytest

from polykiln.gpu.context import shared_gpu
from polykiln.gpu.timers import Commands
from polykiln.synth.particles.sorting import Sorter, Sums


def run(job):
    commands = Commands(shared_gpu())
    with commands.frame(), commands.computing("test") as work:
        job.run(work)


@pytest.mark.parametrize("count", [1, 2047, 2048, 2049, 530_001])
def test_sums_are_numpys(count):
    gpu, tallies = shared_gpu(), np.random.default_rng(count).integers(0, 1000, count, np.uint32)
    sums = Sums(gpu, count)
    gpu.write(sums.tallies, tallies)
    run(sums)
    assert np.array_equal(gpu.read(sums.starts, np.uint32, count + 1), [0, *np.cumsum(tallies)])


@pytest.mark.parametrize("count", [1, 255, 257, 1023, 1025, 70_001])
@pytest.mark.parametrize("distinct", [1, 7, 100_000])
def test_the_sort_is_numpys_stable_one(count, distinct):
    gpu, random = shared_gpu(), np.random.default_rng(count)
    keys = random.choice(random.integers(0, 2**32, distinct, np.uint32), count)
    sorter = Sorter(gpu, count)
    gpu.write(sorter.items, np.column_stack([keys, np.arange(count, dtype=np.uint32)]))
    run(sorter)
    found, order = gpu.read(sorter.ordered, np.uint32, 2 * count).reshape(-1, 2), np.argsort(keys, kind="stable")
    assert np.array_equal(found, np.column_stack([keys[order], order]))


def test_a_shorter_list_is_sorted_after_a_longer_one():
    gpu, random = shared_gpu(), np.random.default_rng(0)
    sorter = Sorter(gpu, 12_000, key_bits=13)
    for count in (12_000, 1301, 0, 5):
        items = random.integers(0, 1 << 13, (count, 2), np.uint32)
        gpu.write(sorter.items, items)
        gpu.write(sorter.length, np.uint32([count]))
        run(sorter)
        found = gpu.read(sorter.ordered, np.uint32, 2 * count).reshape(-1, 2)
        assert np.array_equal(found, items[np.argsort(items[:, 0], kind="stable")])
