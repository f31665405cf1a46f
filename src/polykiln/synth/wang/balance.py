"""Keeps shared patches unlike each other, as busy as the source, and free of landmarks, or their grid would show."""

import numpy as np

from polykiln.core.arrays import F32_2D, F32_3D, Array
from polykiln.synth.wang.windows import Place, window
from polykiln.synth.wang.zones import Kind, showing_of

# As shares of the source's own. A calm spot is harder to remember than a busy one.
_BUSYNESS, _LANDMARKS = 0.95, 0.9


class Balance:
    def __init__(self, guide: F32_3D, edges: F32_2D, kind: Kind, cells: int) -> None:
        self._guide, self._cells = guide, cells
        self._showing = showing_of(kind, cells)[:, :, None] / max(float((guide**2).sum(axis=2).mean()), 1e-9)
        # The eye remembers strong edges, and rare ones most.
        self._landmarks = (edges / max(float(edges.mean()), 1e-9)) ** 4
        self._landmarks /= max(float(self._landmarks.mean()), 1e-9)
        self._weights = showing_of(kind, cells)
        axes = {"top": [0], "left": [1]}.get(kind, [0, 1])
        self._usual_steps = {axis: np.abs(np.diff(guide, axis=axis)).mean(axis=(0, 1)) + 1e-6 for axis in axes}
        self._leans = np.zeros(len(axes))
        self._sum, self._count = np.zeros((cells, cells, guide.shape[2]), np.float32), 0

    def costs(self, places: list[Place]) -> Array:
        """About 1 for a copy of the last patch, or for one with no contrast."""
        earlier, costs = self._sum / max(self._count, 1) ** 0.5, []
        for place in places:
            patch = window(self._guide, place, self._cells)
            shown = patch * self._showing
            likeness, power = (float(np.einsum("yxi,yxi->", shown, each)) for each in (earlier, patch))
            landmarks = float((window(self._landmarks, place, self._cells) * self._weights).sum())
            lean = float(np.abs(self._leans + self._lean_of(patch)).sum())
            costs.append(likeness + lean + 0.7 * abs(power - _BUSYNESS) + max(landmarks - _LANDMARKS, 0))
        return np.array(costs)

    def add(self, place: Place) -> None:
        patch = window(self._guide, place, self._cells)
        self._sum += patch
        self._leans += self._lean_of(patch)
        self._count += 1

    def _lean_of(self, patch: F32_3D) -> Array:
        """By what share the steps across the joins that run through it exceed the source's usual ones."""
        half, leans = self._cells // 2, []
        for axis, usual in self._usual_steps.items():
            lines, weights = patch.swapaxes(0, axis), self._weights.sum(axis=axis)
            leans.append(weights @ np.abs(lines[half] - lines[half - 1]) / usual - 1)
        return np.asarray(np.mean(leans, axis=1))
