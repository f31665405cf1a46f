"""Least-squares values at a reduced mesh's corners, so that what it interpolates matches the original."""

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, F32_2D, I32_2D, Array

_ITERATIONS = 12
# The pull to the old value, against the samples' own weight: it settles a corner that few samples reach.
_LOYALTY = 0.02


def interpolate(values: F32_2D, rows: I32_2D, shares: Array) -> Array:
    blended: Array = np.einsum("nk,nkc->nc", shares, values[rows])
    return blended


class AttributeFit:
    """For samples at `shares` of `faces`."""

    def __init__(self, face_count: int, faces: Array, shares: Array, weights: F32_1D) -> None:
        self._face_count, self._faces, self._weighted = face_count, faces.astype(np.intp), shares * weights[:, None]
        self._masses = self._sum_by_face(shares)

    def solve(self, values: F32_2D, rows: I32_2D, wanted: Array, fixed: BOOL_1D | None = None) -> F32_2D:
        """New `values`, which `rows` index per face corner, given the value `wanted` at each sample."""

        def sum_by_row(per_corner: Array) -> Array:
            columns = per_corner.reshape(rows.size, -1).T
            return np.stack([np.bincount(rows.reshape(-1), column, len(values)) for column in columns], axis=1)

        goal, mass = sum_by_row(self._sum_by_face(wanted)), sum_by_row(self._masses.sum(axis=2))
        loyalty = _LOYALTY * mass + 1e-3 * mass.mean() + 1e-30
        # Dividing by a row's whole mass, not its diagonal, makes Jacobi's iteration converge on any mesh.
        steps = (1.0 if fixed is None else ~fixed[:, None]) / (mass + loyalty)
        fitted = values.astype(np.float64)
        for _ in range(_ITERATIONS):
            fitted += steps * (goal - sum_by_row(self._masses @ fitted[rows]) + loyalty * (values - fitted))
        return fitted.astype(np.float32)

    def _sum_by_face(self, values: Array) -> Array:
        """(faces, corners, channels)."""
        sums = [[np.bincount(self._faces, w * v, self._face_count) for v in values.T] for w in self._weighted.T]
        return np.moveaxis(np.array(sums), 2, 0)
