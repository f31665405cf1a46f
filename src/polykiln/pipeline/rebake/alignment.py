"""Refuses a low poly that does not lie on its high poly, and works out why it does not."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.measure.distance import sample_surface
from polykiln.pipeline.flatten import Frame

_POINTS = 400
# Mean distances, in diagonals of the smaller model. Between the two, only a far better placement proves a fault.
_PLAINLY_FITS, _PLAINLY_APART = 0.01, 0.25
_FAR_BETTER = 3.0
# Less may be meant: a card under a sculpt, or a shell around it.
_LEAST_SCALE, _LEAST_SHIFT = 1.5, 0.1
_FLAT = 1e-4
_SIGNS = list(itertools.product((1, -1), repeat=3))
_UNITS = {10: "cm and mm", 100: "m and cm", 1000: "m and mm", 2.54: "in and cm", 25.4: "in and mm", 39.37: "m and in"}
_UNITS |= {3.281: "m and ft", 12: "ft and in", 30.48: "ft and cm"}


class _Turn(NamedTuple):
    matrix: Array
    words: str


def check_alignment(high: Mesh, high_bvh: Bvh, high_frame: Frame, low: Mesh, low_frame: Frame) -> None:
    """Each mesh is in its own frame. One may be a piece of the other."""
    high_points, low_points = (sample_surface(mesh.positions, mesh.faces, _POINTS) for mesh in (high, low))
    low_bvh = build_bvh(low.positions, low.faces)

    def misfit(turn: Array, scale: float, shift: Array) -> float:
        onto_high = closest_points(high_bvh, scale * low_points @ turn.T + shift).distances.mean()
        onto_low = scale * closest_points(low_bvh, (high_points - shift) @ turn / scale).distances.mean()
        return float(min(onto_high, onto_low)) / min(scale, 1.0)

    scale, shift = (
        low_frame.diagonal / high_frame.diagonal,
        (low_frame.center - high_frame.center) / high_frame.diagonal,
    )
    distance, ratio = float(np.linalg.norm(shift)), max(scale, 1 / scale)
    # Far enough out, float32 could not tell one face from another.
    as_placed = misfit(np.eye(3), scale, shift) if max(distance, ratio) < 1e4 else np.inf
    if as_placed < _PLAINLY_FITS:
        return
    turns = list(_turns())
    misfits = [misfit(turn.matrix, 1.0, np.zeros(3)) for turn in turns]
    if _FAR_BETTER * min(misfits) > as_placed < _PLAINLY_APART:
        return
    # A symmetric model fits in several ways, and the simplest names the cause.
    enough = max(2 * min(misfits), _PLAINLY_FITS / _FAR_BETTER) if min(misfits) < _PLAINLY_APART / 4 else np.inf
    turn = next(turn for turn, each in zip(turns, misfits, strict=True) if each <= enough)
    causes = [turn.words] * bool(turn.words)
    if ratio > _LEAST_SCALE:
        units = [f", as between {names}" for factor, names in _UNITS.items() if abs(ratio / factor - 1) < 0.08]
        causes.insert(0, f"is {ratio:.3g} times {'larger' if scale > 1 else 'smaller'}{''.join(units[:1])}")
    if causes:
        way_out = "Export both with one unit and up axis, or give --unit and --up for an OBJ, PLY or STL."
        raise PolykilnError(f"it does not lie on the high poly: it {' and '.join(causes)}. {way_out}")
    # A card may lie at any height under what is baked onto it.
    sideways = float(np.linalg.norm(shift[np.ptp(low.positions, axis=0) > _FLAT]))
    if sideways > _LEAST_SHIFT or as_placed >= _PLAINLY_APART:
        raise PolykilnError(
            f"it does not lie on the high poly: its centre is {distance * high_frame.diagonal:.3g} m away, and the "
            f"high poly is {high_frame.diagonal:.3g} m across. Export both in the same position."
        )


def _turns() -> Iterator[_Turn]:
    """No turn, quarter turns about one axis, then every other way to lay the axes on each other."""
    yield _Turn(np.eye(3), "")
    for axis, sine in itertools.product(range(3), (1, -1)):
        matrix, plane = np.eye(3), [(axis + 1) % 3, (axis + 2) % 3]
        matrix[np.ix_(plane, plane)] = [[0, -sine], [sine, 0]]
        hint = ", as between Y up and Z up" * (axis == 0)
        yield _Turn(matrix, f"is turned by 90 degrees about the {'XYZ'[axis]} axis{hint}")
    others = (np.eye(3)[list(order)] * signs for order in itertools.permutations(range(3)) for signs in _SIGNS)
    for matrix in sorted(others, key=lambda each: -np.linalg.det(each)):
        yield _Turn(matrix, "is turned onto other axes" if np.linalg.det(matrix) > 0 else "is mirrored along an axis")
