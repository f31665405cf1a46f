"""A camera that moves smoothly through views at given times."""

from collections.abc import Callable, Mapping

import numpy as np

from polykiln.runtime.world import View

GroundHeight = Callable[[float, float], float]  # at an x and a z


class CameraPath:
    """Monotone cubics never overshoot, so a camera that comes down to the ground stays above it, and a hold holds."""

    def __init__(self, views: Mapping[float, View], ground: GroundHeight | None = None) -> None:
        """With a `ground`, their heights are measured from it, all along the way."""
        self._ground = ground
        times, self._first = list(views), next(iter(views.values()))
        self.start, self.duration = times[0], times[-1] - times[0]
        if self.duration:
            from scipy.interpolate import PchipInterpolator

            rows = [[*view.position, *view.target, view.field_of_view_deg] for view in views.values()]
            self._curve = PchipInterpolator(times, rows)

    def view_at(self, seconds: float) -> View:
        """It waits at either end."""
        view = self._as_given(seconds)
        if not self._ground:
            return view
        position, target = (it + np.array([0, self._ground(it[0], it[2]), 0]) for it in (view.position, view.target))
        return View(position, target, view.field_of_view_deg)

    def _as_given(self, seconds: float) -> View:
        if not self.duration:
            return self._first
        row = self._curve(min(max(seconds, self.start), self.start + self.duration))
        position, target = row[:3], row[3:6]
        if np.array_equal(position, target):  # it passes through what it looks at
            target = position + (self._first.target - self._first.position)
        return View(position, target, float(row[6]))
