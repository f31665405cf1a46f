"""The streamer on a real device, under a frame that only asks for pages."""

import gc
import itertools
import threading
import time

import numpy as np
import pytest
from paged import Bench, family, is_closed, numbered_model

from polykiln.core.errors import PolykilnError
from polykiln.gpu.context import shared_gpu
from polykiln.runtime.world import Budgets


def leaves(count, first, stop, urgency=8):
    return urgency * ((first <= np.arange(count)) & (np.arange(count) < stop))


def test_pages_reach_the_pool_whole_through_evictions_and_moves():
    models = numbered_model(5, is_on_disk=False), numbered_model(200)
    bench, random = Bench(models, Budgets(geometry_bytes=100_000, ram_bytes=50_000)), np.random.default_rng(0)
    has_moved, before = False, bench.states()[0]
    assert before[:6].all()
    assert not before[9:].any()
    for number in range(50):
        # Whether a page is moved depends on how the thread's batches fall.
        if number >= 4 and has_moved:
            break
        urgency = random.uniform(0.3, 9, 205) * (random.random(205) < 0.04)
        for addresses, holds in bench.frames(urgency):
            assert is_closed(addresses[5:] != 0, *family(200), is_ready=(addresses != 0)[5:] & (holds == 0)[5:])
            has_moved |= ((before != addresses) & (before != 0) & (addresses != 0)).any()
            before = addresses
        bench.assert_intact()
        assert addresses[urgency >= bench.streamer.coarsening].all()
        assert not holds.any()
    figures = bench.streamer.statistics()
    assert has_moved
    assert figures["evicted"] > 0
    assert figures["missing"] == 0
    assert 90_000 < figures["peak_bytes"] <= 100_000
    assert figures["peak_ram_bytes"] <= 50_000


def test_coarsening_rises_until_the_active_pages_fit_and_falls_back():
    bench, urgency = Bench([numbered_model(100)], Budgets(geometry_bytes=80_000)), 200 / np.arange(1, 101)
    rising = [bench.streamer.coarsening for _ in bench.frames(urgency)]
    assert rising == sorted(rising)
    assert rising[-1] > 4
    assert bench.streamer.statistics()["missing"] == 0
    falling = [bench.streamer.coarsening for _ in bench.frames(urgency / 100)]
    assert falling == sorted(falling, reverse=True)
    assert falling[-1] == 1


def test_the_coarsest_pages_are_there_from_the_first_frame_and_stay():
    bench = Bench([numbered_model(200), numbered_model(201)], Budgets(geometry_bytes=700_000))
    likenesses = np.flatnonzero(bench.states()[0])
    assert {0, 1, 2, 200, 201, 202} <= set(likenesses.tolist())
    assert bench.streamer.statistics()["resident_bytes"] < 700_000 / 20
    bench.draw(leaves(401, 300, 401))
    bench.streamer.settle()
    assert bench.states()[0][likenesses].all()


def test_frames_go_on_while_the_disk_hangs():
    is_released = threading.Event()
    bench = Bench([numbered_model(9, before_reading=lambda page: page and is_released.wait(60))], Budgets())
    for addresses, _ in itertools.islice(bench.frames(np.full(9, 9)), 10):
        assert np.flatnonzero(addresses).tolist() == [0]
    assert bench.streamer.is_busy
    is_released.set()
    assert list(bench.frames(np.full(9, 9)))[-1][0].all()


def test_settling_loads_everything_at_once_and_gives_the_same_whatever_went_before():
    outcomes = []
    for earlier in (leaves(100, 0, 1), leaves(100, 50, 100, 40)):
        bench = Bench([numbered_model(100)], Budgets(geometry_bytes=80_000))
        list(itertools.islice(bench.frames(earlier), 8))
        urgency = 200 / np.arange(1, 101)
        for is_stale in (True, True, False):
            bench.draw(urgency)
            assert bench.streamer.settle() == is_stale
        addresses, holds = bench.states()
        assert addresses[urgency >= bench.streamer.coarsening].all()
        assert not holds.any()
        bench.assert_intact()
        outcomes.append(bench.streamer.coarsening)
    assert outcomes[0] == outcomes[1] > 4


def test_the_status_comes_back_and_full_lists_coarsen():
    bench = Bench([numbered_model(3)], Budgets())
    streamer = bench.streamer
    for _ in range(60):
        bench.draw(np.zeros(3), status=[3200 / streamer.coarsening**2])
        bench.states()
        streamer.note_pressure(streamer.status[0] / 1000)
    assert 640 <= streamer.status[0] <= 800


def test_a_fake_clock_holds_the_frame_time():
    now, frame_seconds = [0.0], [0.0]

    def clock():
        """It is read as a frame is submitted, and as it is seen to be done."""
        now[0] += frame_seconds[0]
        return now[0]

    bench = Bench([numbered_model(3)], Budgets(frame_ms=10), clock=clock)
    for full_ms, coarsenings in ((40, (2, 2.4)), (5, (1, 1))):
        for _ in range(50):
            frame_seconds[0] = full_ms / 1000 / bench.streamer.coarsening**2
            bench.draw(np.zeros(3))
            bench.states()
        assert coarsenings[0] <= bench.streamer.coarsening <= coarsenings[1]


@pytest.mark.parametrize(("frame_ms", "coarsens"), [(1e-9, True), (1e9, False)])
def test_the_devices_own_times_are_heeded(frame_ms, coarsens):
    bench = Bench([numbered_model(3)], Budgets(frame_ms=frame_ms))
    for _ in range(10):
        bench.draw(np.zeros(3))
        bench.states()
    assert (bench.streamer.coarsening > 1) == coarsens


def test_a_budget_too_small_for_the_roots_is_refused():
    with pytest.raises(PolykilnError, match=r"coarsest pages take [\d,]+ bytes, and the budget for geometry is 100\."):
        Bench([numbered_model(3)], Budgets(geometry_bytes=100))


def test_a_fault_in_the_loader_reaches_the_frame():
    bench = Bench([numbered_model(3, before_reading=lambda page: 1 / (page - 2))], Budgets())
    with pytest.raises(ZeroDivisionError):
        list(bench.frames(np.full(3, 9)))


def test_its_threads_end_and_its_memory_is_freed_with_it(request):
    """With no cycle collector, since the loader may end only after a window that reloads has run that."""
    gc.collect()
    gc.disable()
    request.addfinalizer(gc.enable)
    before, memory = set(threading.enumerate()), shared_gpu().memory()
    bench = Bench([numbered_model(3)], Budgets(frame_ms=10), clock=time.perf_counter)
    threads = [each for each in set(threading.enumerate()) - before if each.name.startswith("polykiln-")]
    bench.draw(np.full(3, 9))
    del bench
    for thread in threads:
        thread.join(30)
    assert len(threads) == 2
    assert not any(thread.is_alive() for thread in threads)
    assert shared_gpu().memory() == memory
