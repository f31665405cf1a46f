"""The ground's texture in pictures: settled, live, baked and in relief."""

from dataclasses import replace

import numpy as np
import pytest
from drawn import renderer_of, view
from painted_ground import MIXED, hills, lumpy, plain
from terrains import terrain_of

from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import BakedPages, Crater, Track
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.terrain.baking import bake_pages
from polykiln.runtime.terrain.meshing import mesher
from polykiln.runtime.terrain.texture.layouts import PAGE_BYTES
from polykiln.runtime.world import Budgets, Land, Sun

pytestmark = pytest.mark.long
TERRAIN = terrain_of(hills(257), 2.0, layers=MIXED)
ABOVE, LOW, ELSEWHERE = (
    view((250, 700, 255), (250, 500, 250), 50),
    view((60, 545, 60), (90, 500, 80), 50),
    view((420, 540, 400), (380, 500, 390), 50),
)


@pytest.fixture(autouse=True)
def _small_room(monkeypatch):
    monkeypatch.setattr(mesher, "ROOM_BYTES", 12_000_000)


def renderer_with(land, pages=100, **budgets):
    sun = Sun(casts_shadows=False)
    return renderer_of(land=land, sun=sun, budgets=Budgets(ground_bytes=pages * PAGE_BYTES, **budgets))


def settled(renderer, seen_from, seconds=0.0, mode="shaded"):
    renderer.draw_settled(seen_from, seconds, mode)
    return renderer.pixels().astype(int)


def live(renderer, seen_from, seconds=0.0):
    """As the window draws, until nothing is due."""
    for _ in range(300):
        renderer.draw(seen_from, seconds)
        pixels = renderer.pixels().astype(int)
        if not renderer.is_busy:
            return pixels
    raise AssertionError("it never came to rest")


def test_the_cache_holds_its_budget_through_a_teleport_and_a_settled_picture_forgets_it():
    renderer = renderer_with(Land(TERRAIN), pages=12)
    texture, first = renderer.landscape.texture, settled(renderer, LOW)
    live(renderer, ELSEWHERE)
    figures = texture.statistics()
    assert figures["evicted"] > 0 and figures["coarsening"] > 1 and figures["missing"] == 0
    assert 8 * PAGE_BYTES < figures["peak_bytes"] <= texture.composer.slot_count * PAGE_BYTES <= 12 * PAGE_BYTES
    assert np.array_equal(settled(renderer, LOW), first)


def test_live_frames_come_to_the_settled_picture():
    renderer = renderer_with(Land(TERRAIN))
    renderer.draw(LOW)
    first = renderer.pixels().astype(int)
    last, goal = live(renderer, LOW), settled(renderer, LOW)
    assert np.abs(last - goal).mean() < 0.5 and np.abs(first - goal).mean() > 2


def test_a_budget_with_no_room_for_a_page_is_refused():
    with pytest.raises(PolykilnError, match="Raise that budget"):
        renderer_with(Land(TERRAIN), pages=0)


def test_baked_pages_agree_with_live_ones_and_give_way_to_damage_and_craters(tmp_path):
    baked, reads = bake_pages(TERRAIN, 256, tmp_path, Observer()), []

    def read(*place):
        reads.append(place)
        return baked.read(*place)[: 99 if place == (1, 0, 1) else None]

    craters = (Crater(195, 305, 22, 9, seconds=1.0),)
    composed = renderer_with(Land(TERRAIN, craters=craters))
    terrain = replace(TERRAIN, baked=BakedPages(baked.depth, read))
    streamed = renderer_with(Land(terrain, craters=craters))
    for seconds in (0.0, 2.0):
        assert np.array_equal(settled(streamed, ABOVE, seconds), settled(composed, ABOVE, seconds))
    assert sorted(reads) == [(0, 0, 0), (1, 0, 0), (1, 0, 1), (1, 1, 0), (1, 1, 1)]
    assert streamed.warnings == ["a page of its bake is damaged. That part is composed from its layers."]
    assert streamed.landscape.texture.statistics()["damaged"] == 1
    # Live, the loader's thread reads them, through RAM that holds one.
    reads.clear()
    flown = renderer_with(Land(terrain), ram_bytes=1)
    assert np.abs(live(flown, ABOVE) - settled(composed, ABOVE)).mean() < 0.5
    assert len(set(reads)) == 5 and flown.warnings == streamed.warnings
    assert flown.streamer.statistics()["peak_ram_bytes"] == PAGE_BYTES


def test_a_track_and_a_crater_show_once_they_are_added():
    terrain = terrain_of(np.zeros((65, 65), np.float32), 1.0, layers=(plain(200, softness=0.15), plain(9, rule=None)))
    track = Track(np.array([[29, 26, 1], [29, 38, 2.0]]))
    renderer, seen_from = renderer_with(Land(terrain, tracks=(track,))), view((32, 12, 32.01), (32, 0, 32), 50)
    bare, tracked = live(renderer, seen_from), live(renderer, seen_from, 3.0)
    renderer.landscape.ground.add_crater(Crater(36, 32, 1.5, 0.4))
    cratered = live(renderer, seen_from, 3.0)
    # A metre is 6.4 pixels.
    assert set(np.flatnonzero(np.abs(tracked - bare).mean((0, 2)) > 8)) & set(range(26, 32))
    assert np.abs(tracked - bare)[:, 36:].max() <= 2
    assert cratered[36, 73].mean() < 0.65 * bare[36, 73].mean() and np.abs(cratered - tracked)[:, :50].max() <= 2


def test_parallax_shows_relief_where_tessellation_puts_it():
    terrain = terrain_of(np.zeros((65, 65), np.float32), 1.0, layers=(lumpy(size=16.0, relief=0.5),))
    seen_from = view((32, 2, 30), (32, 0, 32), 12)
    raised, marched, flat = (
        settled(renderer_with(Land(terrain, displacement=way)), seen_from) for way in ("tessellate", "parallax", "off")
    )
    assert np.abs(raised - marched).mean() < 0.3 * np.abs(raised - flat).mean()
