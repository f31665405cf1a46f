"""Frames that follow each other, against stills of the same moments."""

import functools

import numpy as np
import pytest
from clouded import cloudy, looking, still
from drawn import alone, floor

from polykiln.core.material import Material
from polykiln.runtime.clouds.history import History
from polykiln.synth.clouds.settings import Clouds

pytestmark = pytest.mark.long
FPS, FRAMES = 30, 8
SHOTS = {
    "a slow turn": lambda frame: looking(0.37 * frame, 18, field_of_view_deg=30.0),
    "a fast turn": lambda frame: looking(2 * frame, 18 + 0.3 * frame, field_of_view_deg=30.0),
    "a flight": lambda frame: looking(0, -20, (30 * frame, 4000, 0), 30.0),
}


@pytest.fixture(scope="module")
def renderer():
    return cloudy(Clouds(), size=(160, 90))


def filmed(renderer, shot):
    renderer.draw_settled(shot(0))
    for frame in range(1, FRAMES + 1):
        renderer.draw(shot(frame), frame / FPS)
        assert not renderer.is_busy
    return renderer.pixels().astype(float)


def smear(frame, goal):
    """The RMS error in levels of 255, and the share of the still's edges that the frame has in the same place."""
    edges, wanted = (np.array(np.gradient(each, axis=(0, 1))) for each in (frame, goal))
    return np.sqrt(np.mean((frame - goal) ** 2)), np.sum(edges * wanted) / np.sum(wanted**2)


def is_crisp(error, sharpness):
    return error < 3 and sharpness > 0.9


@functools.cache
def last_as_a_still(renderer, shot):
    renderer.effects.all[1]._history.forget()
    renderer.draw_settled(shot(FRAMES), FRAMES / FPS)
    return renderer.pixels().astype(float)


@pytest.mark.parametrize("name", SHOTS)
def test_a_moving_camera_leaves_no_smear(renderer, name):
    found = smear(filmed(renderer, SHOTS[name]), last_as_a_still(renderer, SHOTS[name]))
    assert is_crisp(*found)


@pytest.mark.parametrize("fault", ["history stays where it was", "history is lost"])
def test_that_measure_fails_when_reprojection_is_defeated(renderer, monkeypatch, fault):
    shot, advance = SHOTS["a slow turn"], History.advance
    goal = last_as_a_still(renderer, shot)

    def faulty(history, moment, **keywords):
        change, sight = advance(history, moment, **keywords)
        sight["last_clip_from_world"] = moment.frame["clip_from_world"]
        # A cloud that came from so far outside the picture leaves only the fresh quarter of the pixels to go by.
        sight["shift"] = 1e9 * (fault == "history is lost")
        return change, sight

    monkeypatch.setattr(History, "advance", faulty)
    found = smear(filmed(renderer, shot), goal)
    assert not is_crisp(*found)


def test_a_still_is_the_same_whatever_came_before_and_however_often_it_is_drawn():
    seen_from, first, second = looking(0, 10), cloudy(Clouds(), size=(65, 37)), cloudy(Clouds(), size=(30, 30))
    first.draw_settled(seen_from, 7.0)
    goal = first.pixels()
    second.resize((65, 37))
    for before, seconds in ((looking(3, 10), 7.0), (seen_from, 7.05), (looking(90, -5, (0, 2000, 0)), 500.0)):
        second.draw(before, seconds)
        second.draw_settled(seen_from, 7.0)
        assert np.array_equal(second.pixels(), goal)
    second.draw(seen_from, 7.0)
    assert not second.is_busy and np.array_equal(second.pixels(), goal)


def test_the_wind_carries_them_and_they_change_as_they_go():
    """After an hour, and a thousand kilometres out, a camera that drifts with them sees nearly what it saw."""
    renderer = cloudy(Clouds(wind_speed=100, wind_direction_deg=90))

    def seen(drift, seconds):
        return still(renderer, looking(0, -40, (1e6 + drift, 5000, 0)), 3600 + seconds)[:, :, 3]

    start = seen(0, 0)
    following, staying, later = (np.abs(seen(*each) - start).mean() for each in ((300, 3), (0, 3), (30_000, 300)))
    assert following < 0.1 * staying and later > 5 * following


def test_another_seed_gives_other_clouds():
    one, other = (still(cloudy(Clouds(seed=seed)), looking(0, 30))[:, :, 3] for seed in (0, 1))
    assert np.abs(one - other).mean() > 0.15


def test_a_mirror_shows_them_and_a_film_relights_the_scene_only_now_and_then():
    mirror = alone(floor(50), Material(metallic=1.0, roughness=0.0))

    def blueness(coverage):
        renderer = cloudy(Clouds(coverage=coverage), mirror, size=(6, 6))
        renderer.draw_settled(looking(-80, -50))
        red, _, blue = renderer.pixels().mean(axis=(0, 1))
        return renderer, blue / red

    (_, clear), (renderer, overcast) = blueness(0), blueness(1)
    assert clear > 1.4 and overcast < 1.25
    for frame in range(1, 10):
        renderer.draw(looking(-80, -50), frame / FPS)
    assert renderer.effects.all[1].revision == 2
