"""Where a wake's vessel is at any time."""

import numpy as np
from scipy.interpolate import CubicSpline

from polykiln.core.arrays import Array
from polykiln.synth.ocean.settings import Wake

_SAMPLES_PER_SPAN = 32


class Course:
    """A smooth curve through the points, at an even speed. Unless it is a loop, it runs straight on from both ends."""

    def __init__(self, wake: Wake) -> None:
        self._wake, points = wake, np.array(wake.points)
        self._is_loop = wake.points[0] == wake.points[-1]
        knots = np.cumsum([0, *np.linalg.norm(np.diff(points, axis=0), axis=1)])
        self._curve = CubicSpline(knots, points, bc_type="periodic" if self._is_loop else "natural")
        steps = np.arange((len(knots) - 1) * _SAMPLES_PER_SPAN + 1) / _SAMPLES_PER_SPAN
        self._samples = np.interp(steps, np.arange(len(knots)), knots)
        self._lengths = np.cumsum([0, *np.linalg.norm(np.diff(self._curve(self._samples), axis=0), axis=1)])

    def at(self, seconds: Array) -> tuple[Array, Array]:
        """The bow's places, and its unit headings."""
        run = (seconds - self._wake.seconds) * self._wake.speed
        run = run % self._lengths[-1] if self._is_loop else run
        along = np.interp(run, self._lengths, self._samples)
        headings = self._curve(along, 1)
        headings /= np.maximum(np.linalg.norm(headings, axis=1, keepdims=True), 1e-12)
        return self._curve(along) + headings * (run - run.clip(0, self._lengths[-1]))[:, None], headings
