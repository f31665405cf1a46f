"""Which of the ground's pages are kept and made, with no GPU."""

import numpy as np

from polykiln.core.terrain import Grid
from polykiln.runtime.terrain.texture.directory import Directory
from polykiln.runtime.terrain.texture.layouts import DEPTH_PARTS, KEY_BITS, PAGE_BYTES, finest_depth, key_of, places_of

GRID = Grid(16_385, 16_385, (30.0, 30.0))


def asks_at(x, z, ideal):
    """`x` and `z` are shares of the root tile."""
    x, z, ideal = np.broadcast_arrays(np.atleast_1d(x), z, ideal)
    parts = np.ceil(ideal * DEPTH_PARTS).astype(np.uint32)
    return np.column_stack(
        [(x * 2**KEY_BITS).astype(np.uint32) | parts << KEY_BITS, (z * 2**KEY_BITS).astype(np.uint32)]
    )


def view_from(x, z, sharpness=6.0):
    turns, octaves = np.random.default_rng(0).uniform((0, 4), (1.5, 17), (4000, 2)).T
    return asks_at(x + 2**-octaves * np.cos(turns), z + 2**-octaves * np.sin(turns), octaves + np.log2(sharpness))


def frame(directory, asks, most=32):
    directory.hear(asks)
    directory.slots_for(due := directory.due()[:most])
    directory.supply.advance()
    return directory.pages.keys[due]


def test_texels_reach_4_mm_on_a_map_of_490_km():
    assert 0.003 < GRID.size[0] / (128 << finest_depth(GRID)) < 0.005


def test_one_ask_wants_its_page_and_all_above_it_coarsest_first():
    directory = Directory(GRID, 50)
    made = frame(directory, asks_at(0.8, 0.3, 2.5))
    assert made.tolist() == [key_of(0, 0, 0), key_of(1, 0, 1), key_of(2, 1, 3), key_of(3, 2, 6)]
    rows = np.argsort(directory.pages.keys)[-4:]
    assert np.allclose(directory.pages.urgency[rows[1:]], 2 ** np.array([2.5, 1.5, 0.5]))
    assert directory.supply.arrivals.holds[rows].tolist() == [0, 1, 1, 1]
    for _ in range(6):
        assert not len(frame(directory, asks_at(0.8, 0.3, 2.5)))
    assert not directory.supply.is_changing


def test_the_budget_holds_through_teleports_with_coarser_pages():
    directory = Directory(GRID, 200)
    supply = directory.supply
    for place in (0.1, 0.7, 0.4):
        for _ in range(50):
            assert len(frame(directory, view_from(place, place))) <= 32
            directory.show()
            slots = directory.entries()[:, 2] >> 8
            assert len(set(slots)) == len(slots) == supply.statistics()["resident_bytes"] / PAGE_BYTES
            assert slots.max() < 200
        assert supply.statistics()["missing"] == 0 and 1.5 < supply.coarsening < 8
        assert np.count_nonzero(directory.pages.urgency >= supply.coarsening) > 140
    assert supply.statistics()["evicted"] > 200


def test_more_asks_than_there_is_room_to_know_are_all_heard():
    directory = Directory(GRID, 4)
    rows, columns = np.indices((64, 64)).reshape(2, -1)
    directory.hear(asks_at(columns / 64, rows / 64, 6.0), is_whole=True)
    keys = directory.pages.keys[directory.pages.keys >= 0]
    assert len(set(keys)) == len(keys) == (4**7 - 1) // 3


def test_a_change_stales_the_pages_that_it_touches_and_were_made_from_its_level():
    directory, asks = Directory(GRID, 50), asks_at([0.1, 0.9], 0.1, 9.0)
    frame(directory, asks)
    point = int(0.1 * 2**30)
    for level in (-1, 0, GRID.top_level):
        directory.note(np.array([[point, point, point + 1, point + 1, level]]))
        depths, _, columns = places_of(frame(directory, asks))
        assert sorted(depths) == list(range(GRID.top_level if level == 0 else 0, 10))
        assert (columns == (0.1 * 2**depths).astype(int)).all()


def test_no_stale_page_waits_for_ever_while_a_track_is_pressed():
    directory, asks = Directory(GRID, 50), asks_at(0.5, 0.5, 15.0)
    frame(directory, asks)
    remade = set()
    for _ in range(12):
        directory.note(np.array([[0, 0, 2**30, 2**30, -1]]))
        remade |= set(frame(directory, asks, 4))
    assert len(remade) == 16
