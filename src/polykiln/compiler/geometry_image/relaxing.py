"""Lays a disk inside a convex outline with the least stretch (Sander et al. 2001), and never turns a face over.

Points of the plane are complex numbers. A face's map from the surface is `z -> a * z + b * conj(z)`, whose singular
values are `|a| + |b|` and `|a| - |b|`.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from polykiln.compiler.geometry_image.sheet import Sheet
from polykiln.core.arrays import Array

# Stretch alone would let a face spread without limit in one direction, and leave slivers in the grid.
_SPREADING_COST = 0.4
# Turning a face has negative curvature. A little of its size keeps the system definite and the steps modest.
_TURNING_SHARE = 0.02
_STEP_SIZES = 2.0 ** np.arange(2, -14, -1)
_SETTLED = 1e-3
_MOST_REWEIGHTINGS = 12


@dataclass(frozen=True)
class Rim:
    """The border's vertices and their places. Those with one number in `slides` move by one amount, each its way."""

    vertices: Array
    places: Array
    slides: Array  # negative for those that stay
    directions: Array


class Relaxer:
    def __init__(self, disk: Sheet, rim: Rim, *, area: float = 1.0) -> None:
        """`area` is that of the outline."""
        self._disk, self._rim = disk, rim
        ab, bc, ca = disk.soft_lengths.reshape(-1, 3).T
        along = (ab**2 + ca**2 - bc**2) / (2 * ab)
        corners = np.column_stack([np.zeros(len(ab)), ab, along + 1j * np.sqrt(ca**2 - along**2)])
        areas = ab * corners[:, 2].imag / 2
        self._corners = corners = corners * np.sqrt(area / areas.sum())
        self._shares = areas / areas.sum()
        opposite = np.roll(corners, -2, axis=1) - np.roll(corners, -1, axis=1)
        self._slopes = 1j * opposite / (4 * area * self._shares[:, None])  # half of each corner's weight's gradient
        self._inner = np.setdiff1d(np.arange(len(disk.positions)), rim.vertices)

    def stretch(self, places: Array) -> float:
        """The root mean square distance on the surface for each step in the plane: 1 at best, infinite if flipped."""
        return float(np.sqrt(np.sum(self._shares * self._squared_stretches(places))))

    def evened(self) -> Array:
        """A start. Mean value weights (Floater 2003) are positive, so no face can flip (Tutte 1963).

        The pull of stretched vertices is then weakened for as long as that helps (Yoshizawa et al. 2004).
        """
        weights = self._mean_value_weights()
        best = self._balanced(weights)
        for _ in range(_MOST_REWEIGHTINGS):
            squares = np.minimum(self._squared_stretches(best), 1e12)
            stretches = np.sqrt(self._at_vertices(self._shares * squares) / self._at_vertices(self._shares))
            weights = weights @ sparse.diags_array(stretches**-0.5)
            tried = self._balanced(weights)
            if self.stretch(tried) > self.stretch(best):
                break
            best = tried
        return best

    def relaxed(self, places: Array, steps: int, *, anchors: Array | None = None, pull: float = 0.0) -> Array:
        """By Newton's method. With a `pull`, each vertex also pays for its squared distance from its anchor."""
        moves, faces = self._moves(), self._disk.faces
        pulls = pull * self._at_vertices(self._shares) / 3
        homes = places if anchors is None else anchors

        def cost(tried: Array) -> float:
            large, small = self._singular_values(tried)
            if not small.min() > 0:
                return np.inf
            each = large**-2 + small**-2 + _SPREADING_COST * (large**2 + small**2)
            return float(np.sum(self._shares * each) + np.sum(pulls * np.abs(tried - homes) ** 2))

        columns = (2 * faces[:, :, None] + np.arange(2, dtype=np.int32)).reshape(-1, 6)
        entries = np.repeat(columns, 6, axis=1).reshape(-1), np.tile(columns, 6).reshape(-1)
        now = cost(places)
        for _ in range(steps if np.isfinite(now) else 0):
            gradients, hessians = self._derivatives(places)
            gradient = np.bincount(columns.reshape(-1), gradients.reshape(-1))
            gradient += (2 * pulls * (places - homes)).view(np.float64)
            hessian = sparse.csr_array((hessians.reshape(-1), entries)) + sparse.diags_array(np.repeat(2 * pulls, 2))
            step = (moves @ solved(moves.T @ hessian @ moves, -(moves.T @ gradient))).view(np.complex128)
            before, start = now, places
            for size in _STEP_SIZES:
                if (tried := cost(start + size * step)) < now:
                    now, places = tried, start + size * step
                elif now < before:
                    break
            if now > before * (1 - _SETTLED):
                break
        return places

    def _parts(self, places: Array) -> tuple[Array, Array]:
        corners = places[self._disk.faces]
        corners = corners[:, 1:] - corners[:, :1]
        slopes = self._slopes[:, 1:]
        return np.einsum("fk,fk->f", slopes.conj(), corners), np.einsum("fk,fk->f", slopes, corners)

    def _singular_values(self, places: Array) -> tuple[Array, Array]:
        a, b = map(np.abs, self._parts(places))
        return a + b, a - b

    def _squared_stretches(self, places: Array) -> Array:
        large, small = self._singular_values(places)
        return np.where(small > 0, (large.clip(1e-60) ** -2 + small.clip(1e-60) ** -2) / 2, np.inf)

    def _at_vertices(self, of_faces: Array) -> Array:
        return np.bincount(self._disk.tails, np.repeat(of_faces, 3))

    def _derivatives(self, places: Array) -> tuple[Array, Array]:
        """Of each face's cost by its six coordinates. The second are a sum over four modes, each made positive."""
        a, b = self._parts(places)
        of_a, of_b = np.exp(1j * np.angle(a))[:, None] * self._slopes, np.exp(1j * np.angle(b))[:, None]
        of_b = of_b * self._slopes.conj()
        modes = np.stack([of_a + of_b, of_a - of_b, 1j * of_b, 1j * of_a], axis=1).view(np.float64)
        large, small = values = np.array([np.abs(a) + np.abs(b), np.abs(a) - np.abs(b)])
        slopes = 2 * (_SPREADING_COST * values - values**-3)
        shearing = 4 * (_SPREADING_COST + (large**2 + large * small + small**2) / (large * small) ** 3)
        turning = _TURNING_SHARE * np.abs(slopes.sum(axis=0) / np.abs(a))
        curvatures = np.array([*(6 * values**-4 + 2 * _SPREADING_COST), shearing, turning]) * self._shares
        gradients = np.einsum("mf,fmk->fk", slopes * self._shares, modes[:, :2])
        return gradients, np.einsum("fmk,fml->fkl", modes * curvatures.T[:, :, None], modes)

    def _moves(self) -> sparse.csr_array:
        """From the unknowns to every vertex's two coordinates."""
        rim, inner = self._rim, (2 * self._inner[:, None] + np.arange(2)).reshape(-1)
        sliding = rim.slides >= 0
        vertices, directions = rim.vertices[sliding], rim.directions[sliding]
        unknowns = len(inner) + np.unique(rim.slides[sliding], return_inverse=True)[1]
        rows, columns = np.r_[inner, 2 * vertices, 2 * vertices + 1], np.r_[np.arange(len(inner)), unknowns, unknowns]
        amounts = np.r_[np.ones(len(inner)), directions.real, directions.imag]
        return sparse.csr_array(
            (amounts, (rows, columns)), shape=(2 * len(self._disk.positions), columns.max(initial=0) + 1)
        )

    def _mean_value_weights(self) -> sparse.csr_array:
        faces, corners = self._disk.faces, self._corners
        ahead, behind = (np.roll(corners, turn, axis=1) - corners for turn in (-1, 1))
        tangents = np.tan(np.angle(behind / ahead) / 2)
        weights = np.r_[tangents / np.abs(ahead), tangents / np.abs(behind)].reshape(-1)
        others = np.r_[np.roll(faces, -1, axis=1), np.roll(faces, 1, axis=1)].reshape(-1)
        return sparse.csr_array((weights, (np.tile(self._disk.tails, 2), others)))

    def _balanced(self, weights: sparse.csr_array) -> Array:
        """Every inner vertex at the weighted mean of its neighbours."""
        places = np.zeros(len(self._disk.positions), np.complex128)
        places[self._rim.vertices] = self._rim.places
        rows = weights[self._inner]
        system = sparse.diags_array(rows.sum(axis=1)) - rows[:, self._inner]
        pairs = solved(system, (rows @ places).view(np.float64).reshape(-1, 2))
        places[self._inner] = pairs[:, 0] + 1j * pairs[:, 1]
        return places


def solved(system: sparse.csr_array, right: Array) -> Array:
    """Definite and diagonally dominant systems are safe without pivoting, which would spoil the ordering."""
    options = {"SymmetricMode": True}
    factors = splu(sparse.csc_array(system), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)
    return np.asarray(factors.solve(right))
