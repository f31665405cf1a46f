import numpy as np
import pytest

from polykiln.core.parallel import using_threads
from polykiln.geometry.grouping import first_equal_rows, group_by_key, number_firsts, rows_where, take_rows


def test_groups_by_hand():
    starts, items = group_by_key(np.array([2, 0, 2, 3], np.int32), 5)
    assert (starts.tolist(), items.tolist()) == ([0, 1, 1, 3, 4, 4], [1, 0, 2, 3])


@pytest.mark.parametrize("threads", [1, 3])
def test_groups_are_a_stable_sort(threads):
    keys = np.random.default_rng(0).integers(0, 1000, 900_000, np.int32)
    with using_threads(threads):
        starts, items = group_by_key(keys, 1000)
    assert np.array_equal(items, np.argsort(keys.astype(np.int16), kind="stable"))
    assert np.array_equal(np.diff(starts), np.bincount(keys))


def test_equal_rows_by_hand():
    rows = np.array([[0, 1], [1, 0], [-0.0, 1], [1, 0]], np.float32)
    assert first_equal_rows(rows).tolist() == [0, 1, 0, 1]
    assert first_equal_rows(rows, np.array([0, 0, 0, 1], np.int32)).tolist() == [0, 1, 0, 3]
    assert len(first_equal_rows(rows[:0])) == 0


def test_equal_rows_and_their_numbers_against_numpy():
    rows = np.random.default_rng(0).integers(0, 50, (150_000, 3), np.int32)
    _, first, inverse = np.unique(rows @ [2500, 50, 1], return_index=True, return_inverse=True)
    firsts = first_equal_rows(rows)
    assert np.array_equal(firsts, first[inverse])
    kept = number_firsts(firsts)
    assert np.array_equal(kept, np.sort(first))
    assert np.array_equal(take_rows(rows[kept], firsts), rows)


@pytest.mark.parametrize("count", [0, 200_000])
def test_rows_where_against_numpy(count):
    a, b = np.random.default_rng(0).random((2, count))
    assert np.array_equal(rows_where(np.less, a, b), np.flatnonzero(a < b))
