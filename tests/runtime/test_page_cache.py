"""Ranking and caching, with no GPU and no thread."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from paged import family, is_closed

from polykiln.core.errors import PolykilnError
from polykiln.runtime.streaming.arena import place
from polykiln.runtime.streaming.arrivals import Arrivals
from polykiln.runtime.streaming.cache import Demand, PageCache
from polykiln.runtime.streaming.frame_times import FrameTimes
from polykiln.runtime.streaming.governor import MOST_FOR_WORK, Band, at_rest, eased
from polykiln.runtime.streaming.ranks import ACTIVE, Ledger, ranking_of
from polykiln.runtime.streaming.residency import Residency
from polykiln.runtime.streaming.stock import ABSENT, Source, Stock

SEEDS = st.integers(0, 2**32 - 1)


def stock_of(sizes, room, relatives=None, damaged=(), reads=None):
    """Unless told otherwise, all are children of the first."""
    count = len(sizes)
    starts, parents = relatives or (np.maximum(np.arange(-1, count, dtype=np.int32), 0), np.zeros(count - 1, np.int32))

    def read(page):
        if reads is not None:
            reads.append(page)
        if page in damaged:
            raise PolykilnError(f"page {page} is damaged.")
        return np.full(sizes[page], page, np.uint32)

    return Stock(np.array(sizes, np.int64), starts, parents, np.diff(starts) == 0, room, Source(read, "It is coarser."))


def asking(count, urgencies):
    urgency = np.zeros(count, np.float32)
    urgency[list(urgencies)] = list(urgencies.values())
    return urgency


def steps(cache, *urgencies, coarsening=1.0):
    """What the loader does, until nothing is left to do."""
    cache.rank([Demand(each, coarsening) for each in urgencies])
    for _ in range(1000):
        pages = cache.to_read()[:7].tolist()
        for page in pages:
            cache.keep(page, cache.read(page))
        admitted = [cache.admit(kind) for kind in range(len(urgencies))]
        yield from filter(None, admitted)
        if not pages and not any(admitted):
            return
    raise AssertionError("it never comes to rest")


def resident_after(cache, urgencies):
    list(steps(cache, asking(len(cache.residencies[0].addresses), urgencies)))
    return set(np.flatnonzero(cache.residencies[0].addresses != ABSENT).tolist())


def assert_apart(addresses, sizes, room):
    present = np.flatnonzero(addresses != ABSENT)
    order = present[np.argsort(addresses[present])]
    assert (addresses[order] + sizes[order] <= [*addresses[order[1:]], room]).all()


def ranked(stock, asked, coarsening, is_damaged):
    ledger = Ledger(np.full(len(asked), ABSENT, np.int32), is_damaged, np.zeros(len(asked), np.int64))
    return ranking_of(stock, ledger, asked, coarsening, 1)


def test_urgency_rises_to_parents_and_stops_at_damage():
    stock = stock_of([1] * 7, 7, family(7))  # the parents of 1 to 6: 0; 0, 1; 1; 1, 2; 2; 2, 3
    asked, is_damaged = np.float32([0, 0, 0.5, 0, 3, np.nan, 2]), np.zeros(7, bool)
    assert ranked(stock, asked, 1.0, is_damaged).urgency.tolist() == [3, 3, 3, 2, 3, 0, 2]
    is_damaged[3] = True
    assert ranked(stock, asked, 1.0, is_damaged).urgency.tolist() == [3, 3, 3, 0, 3, 0, 0]


def test_ranks_follow_the_coarsening():
    ranking = ranked(stock_of([1] * 7, 7), np.float32([0, 0, 0.4, 0.6, 0.8, 2, 9]), 2.0, np.zeros(7, bool))
    assert ranking.ranks.tolist() == [3, 0, 0, 1, 2, 3, 3]
    assert ranking.absentees.tolist() == [0, 6, 5, 4, 3]


def test_each_rank_has_its_place():
    reads = []
    cache = PageCache([stock_of([10] * 5, 50, reads=reads)], 1000)
    assert resident_after(cache, {1: 0.3, 2: 0.8, 3: 2}) == {0, 2, 3}
    assert reads == [0, 3, 2, 1]
    assert resident_after(cache, {1: 2}) == {0, 1, 2, 3}
    assert reads == [0, 3, 2, 1]


@given(st.permutations(range(1, 6)))
def test_the_least_recently_used_leaves_first(order):
    cache = PageCache([stock_of([10] * 11, 60)], 0)
    for page in (*range(1, 6), *order):
        resident_after(cache, {page: 2})
    for gone in range(1, 6):
        assert resident_after(cache, {5 + gone: 2}) == {0, *order[gone:], *range(6, 6 + gone)}


def test_rank_comes_before_recency_and_an_equal_displaces_none():
    cache = PageCache([stock_of([10] * 6, 30)], 1000)
    resident_after(cache, {1: 2})
    resident_after(cache, {2: 2})
    assert resident_after(cache, {1: 0.3, 3: 2}) == {0, 1, 3}
    assert resident_after(cache, {1: 0.7, 3: 1.1, 4: 0.9}) == {0, 1, 3}
    assert resident_after(cache, {1: 1.1, 3: 1.1, 5: 9}) == {0, 1, 3}


def test_ram_keeps_the_most_recently_used_of_what_was_evicted():
    reads = []
    cache = PageCache([stock_of([10] * 9, 20, reads=reads)], 4 * 40)
    for page in (1, 2, 3, 4, 1, 5):
        resident_after(cache, {page: 2})
    reads.clear()
    resident_after(cache, {1: 2})
    resident_after(cache, {2: 2})
    assert reads == [2]


@given(SEEDS, st.integers(100, 3000), st.integers(0, 8000))
def test_closure_and_budgets_hold_at_every_step(seed, room, ram_bytes):
    random = np.random.default_rng(seed)
    stock = stock_of(random.integers(1, 100, 80), room, family(80), damaged=random.integers(1, 80, 2).tolist())
    cache, pool = PageCache([stock], ram_bytes), np.full(room, -1)
    [residency] = cache.residencies
    for _ in range(6):
        urgency = np.float32(random.exponential(2, 80) * (random.random(80) < 0.1))
        cache.rank([Demand(urgency, 1.0)])
        for change, words in steps(cache, urgency, coarsening=at_rest([residency.band])):
            lifted = [pool[change.before[page] :][: stock.sizes[page]].copy() for page in change.moved]
            for page, own in zip([*change.moved, *change.arrived], lifted + words, strict=True):
                pool[change.after[page] :][: len(own)] = own
            assert is_closed(change.after != ABSENT, stock.parent_starts, stock.parents)
            assert_apart(change.after, stock.sizes, room)
            assert cache.peak_ram_bytes <= max(ram_bytes, 4 * stock.sizes.max())
        assert (residency.addresses[residency.ranks == ACTIVE] != ABSENT).all()
        for page in np.flatnonzero(residency.addresses != ABSENT):
            assert (pool[residency.addresses[page] :][: stock.sizes[page]] == page).all()


def test_two_kinds_share_the_ram_and_keep_their_own_rooms():
    cache = PageCache([stock_of([10] * 5, 30), stock_of([20] * 4, 80)], 4 * 45)
    list(steps(cache, np.float32([0, 1, 2, 3, 4]), np.float32([0, 2, 0, 2])))
    assert [np.flatnonzero(each.addresses != ABSENT).tolist() for each in cache.residencies] == [[0, 3, 4], [0, 1, 3]]
    assert cache.peak_ram_bytes <= 4 * 45


def test_a_damaged_page_is_read_once_and_named_once():
    reads = []
    cache = PageCache([stock_of([10] * 7, 70, family(7), damaged=[3], reads=reads)], 1000)
    for _ in range(2):
        assert resident_after(cache, {4: 2, 6: 2}) == {0, 1, 2, 4}
    assert reads.count(3) == 1
    assert cache.warnings == ["page 3 is damaged. It is coarser."]


def test_a_file_that_is_all_damaged_gives_few_warnings():
    cache = PageCache([stock_of([1] * 99, 99, damaged=range(1, 99))], 1000)
    assert resident_after(cache, dict.fromkeys(range(99), 2)) == {0}
    assert len(cache.warnings) == 21


def test_a_damaged_root_is_an_error():
    with pytest.raises(PolykilnError, match="page 0 is damaged"):
        resident_after(PageCache([stock_of([1, 1], 2, damaged=[0])], 1000), {})


def test_what_the_gpu_makes_enters_only_once_active_and_a_stock_may_grow():
    def stock(count):
        return Stock.without_parents(np.arange(count) == 0, 10, 30, None)

    residency = Residency(stock(3))
    residency.rank(np.float32([0, 0.9, 2]), 1.0, 1)
    assert residency.admit(residency.entering).after.tolist() == [0, ABSENT, 10]
    residency.restock(stock(5))
    residency.rank(np.float32([0, 0.9, 0.5, 2, 3]), 1.0, 2)
    assert residency.admit(residency.entering).after.tolist() == [0, ABSENT, ABSENT, 20, 10]
    assert (residency.loaded, residency.evicted, residency.peak_words) == (4, 1, 30)


def test_the_tightest_gap_is_taken_and_the_fewest_words_are_moved():
    sizes, addresses = np.array([10, 2, 10, 3, 7]), np.int32([5, 18, 24, ABSENT, ABSENT])  # gaps of 5, 3, 4 and 0
    assert place(addresses.copy(), sizes, 34, np.array([3]), 0) == 1
    assert place(addresses, sizes, 34, np.array([4, 3]), 99) == 2
    assert addresses.tolist() == [5, 15, 24, 0, 17]


@given(SEEDS)
def test_a_page_that_fits_in_the_sum_of_the_gaps_gets_in(seed):
    random = np.random.default_rng(seed)
    sizes, gaps = random.integers(1, 50, 30), random.integers(0, 3, 30)
    addresses, room = np.int32([*(np.cumsum(sizes + gaps) - sizes), ABSENT]), int((sizes + gaps).sum())
    sizes = np.append(sizes, gaps.sum())
    assert any(place(addresses, sizes, room, np.array([30]), 50) for _ in range(30))
    assert_apart(addresses, sizes, room)


def test_late_pages_ease_in_one_level_after_another_and_early_ones_do_not():
    chain = np.int32([0, 0, 1, 2, 3]), np.int32([0, 1, 2])
    arrivals, holds = Arrivals(stock_of([1] * 4, 4, chain)), []
    arrivals.receive(np.int32([0, ABSENT, ABSENT, ABSENT]))
    arrivals.finish()
    arrivals.receive(np.int32([0, 1, 2, 3]))
    while arrivals.is_changing:
        arrivals.advance(np.float32([9, 6, 3, 0.7]), 1.0)
        holds.append(np.where(arrivals.usable == ABSENT, -1, arrivals.holds).tolist())
    assert holds == [[0, 1, -1, -1], [0, 0, 1, -1], [0, 0, 0.5, -1], [0, 0, 0, 0]]


def test_coarsening_moves_smoothly_into_its_band_and_back_to_one():
    values = [1.0]
    for band in [Band(3, 3.5)] * 40 + [Band(2.9, 3.2)] * 10 + [Band(0, 0)] * 40:
        values.append(eased(values[-1], [band]))
    assert values[40] == values[50] == 3
    assert values[-1] == 1
    assert np.abs(np.diff(np.log(values))).max() < 0.081


@pytest.mark.parametrize(("fixed_ms", "power"), [(0, 2), (6, 2), (2, 1)])
def test_the_frame_time_is_held_without_swinging_though_it_is_heard_late_and_scatters(fixed_ms, power):
    times, coarsenings, spent = FrameTimes(10), [1.0] * 3, []
    for noise in np.random.default_rng(0).uniform(0.97, 1.03, 200):
        spent.append((fixed_ms + 30 / coarsenings[-3] ** power) * noise)
        coarsenings.append(eased(coarsenings[-1], [times.note(spent[-1], coarsenings[-3])]))
    assert max(spent[100:]) <= 10
    assert min(spent[100:]) > 7
    assert all(one <= later for one, later in itertools.pairwise(coarsenings))


def test_a_lone_slow_frame_is_ignored_and_a_hopeless_budget_coarsens_only_so_far():
    times, coarsening = FrameTimes(10), 1.0
    assert [eased(1.0, [times.note(each, 1.0)]) for each in (500, 5, 5, 5, 500, 5)] == [1] * 6
    for _ in range(200):
        coarsening = eased(coarsening, [times.note(50, coarsening)])
    assert math.isclose(coarsening, MOST_FOR_WORK)
