"""How one frame follows another: whether its clouds can be carried over, and how many more frames a still needs."""

import math
from typing import Literal

import numpy as np

from polykiln.core.arrays import F64_1D, Array
from polykiln.runtime.clouds.layouts import PAST_MOVED, PAST_NONE, PAST_SAME, SIGHT
from polykiln.runtime.effects.effect import Moment

# The same moment again; the next frame of a film; a still near the last one; or anything else.
Change = Literal["none", "step", "nudge", "cut"]
_PASTS = {"none": PAST_SAME, "step": PAST_MOVED, "nudge": PAST_MOVED, "cut": PAST_NONE}

# Diagonal neighbours follow each other, so that any two frames cover the picture evenly.
_CORNERS = (0, 0), (1, 1), (1, 0), (0, 1)
# The most that one frame of a film differs from the last: in seconds, in metres, and as a share of the field of view.
_LONGEST_STEP, _FARTHEST_STEP, _WIDEST_TURN = 0.126, 100.0, 0.25
# Within these, history is still used at first, or a window that had fallen behind would have more to do ever after.
_LONGEST_NUDGE, _FARTHEST_NUDGE = 2.0, 1000.0


class History:
    def __init__(self, wind: F64_1D) -> None:
        self._wind = wind
        self._last: Moment | None = None
        self._count = 0
        self._is_film = False
        self.frames_owed = 0

    def forget(self) -> None:
        self._last = None

    def advance(self, moment: Moment, *, is_scene_changing: bool) -> tuple[Change, Array]:
        """Returns a row of `SIGHT` too."""
        change = _change_between(self._last, moment) if self._last else "cut"
        last, self._last, self._count = self._last or moment, moment, self._count + 1
        self._is_film = self._is_film if change == "none" else change == "step"
        self.frames_owed = 0 if change in ("cut", "step") else max(self.frames_owed - 1, 0)
        # A still is done when every pixel has been marched since the camera, and the mountains, came to rest.
        if change == "nudge" or (is_scene_changing and not self._is_film):
            self.frames_owed = len(_CORNERS) - (not is_scene_changing)
        values = {
            "last_clip_from_world": last.frame["clip_from_world"][0],
            "shift": moment.view.position - last.view.position - self._wind * (moment.seconds - last.seconds),
            "past": _PASTS[change],
            "corner": _CORNERS[self._count % len(_CORNERS)],
        }
        return change, SIGHT.whole(values)


def _change_between(last: Moment, moment: Moment) -> Change:
    seconds, metres = moment.seconds - last.seconds, math.dist(moment.view.position, last.view.position)
    before, now = last.frame["clip_from_world"][0], moment.frame["clip_from_world"][0]
    if seconds == metres == 0 and np.array_equal(before, now):
        return "none"
    turn = math.dist(before[3], now[3]) / math.radians(moment.view.field_of_view_deg)
    zoom = abs(math.log(moment.view.field_of_view_deg / last.view.field_of_view_deg))
    if 0 < seconds <= _LONGEST_STEP and metres <= _FARTHEST_STEP and turn + zoom <= _WIDEST_TURN:
        return "step"
    return "nudge" if abs(seconds) <= _LONGEST_NUDGE and metres <= _FARTHEST_NUDGE else "cut"
