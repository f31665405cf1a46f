"""Cut-out cards, for viewers that have no impostor shader. Each shows one frame, and only to those who face it."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from polykiln.compiler.impostor.octahedron import GRID, Ball, Frame, direction_of, frames_around
from polykiln.core.arrays import U8_3D, Array
from polykiln.core.mesh import Attribute, Mesh

_AXES = [(1, 0, 0), (0, 0, 1), (0, 1, 0)]
_UPRIGHT_DIAGONALS = [(1, 0, 1), (1, 0, -1)]
# In radii: a renderer that culls nothing then still meets the side that faces it first.
_PARTING = 1e-3
# A steeper card would smear its texels down a step in depth.
_STEEPEST = 0.7


class _Card(NamedTuple):
    frame: Frame
    corners: Array  # (4, 2): down and across, as shares of the frame's side
    heights: Array  # of the corners, in radii towards the frame's camera


def arrangements(ball: Ball, color: U8_3D, normal: U8_3D) -> Iterator[Mesh]:
    """Three crossed planes and five, as suit a tree; and six cards that lie on the surface, as suit a house."""
    side = len(color) // GRID

    def shown(axis: Array) -> tuple[Frame, Array, Array]:
        frame = max(frames_around(axis), key=lambda each: each[1])[0]
        window = tuple(slice(index * side, (index + 1) * side) for index in frame)
        return frame, color[window][:, :, 3] / 255, normal[window][:, :, 3] / 127.5 - 1

    pairs = [[shown(sign * np.array(axis, float)) for sign in (1, -1)] for axis in _AXES + _UPRIGHT_DIAGONALS]
    crossed = []
    for pair in pairs:
        front, back = (np.sum(coverage * heights) / max(coverage.sum(), 1e-9) for _, coverage, heights in pair)
        for (frame, coverage, _), height in zip(pair, (front - back, back - front), strict=True):
            crossed.append(_Card(frame, _corners_around(coverage), np.full(4, height / 2)))
    yield _mesh(ball, crossed[: 2 * len(_AXES)])
    yield _mesh(ball, crossed)
    yield _mesh(ball, [_leaning(*each) for pair in pairs[: len(_AXES)] for each in pair])


def _corners_around(coverage: Array) -> Array:
    """Top left, top right, bottom left and bottom right of what is covered."""
    texels = np.nonzero(coverage) if coverage.any() else np.full((2, 1), len(coverage) // 2)
    ends = [(each.min() / len(coverage), (each.max() + 1) / len(coverage)) for each in texels]
    return np.array(list(itertools.product(*ends)))


def _leaning(frame: Frame, coverage: Array, heights: Array) -> _Card:
    """In the plane that fits the frame's depths best."""
    corners, own = _corners_around(coverage), coverage > 0
    if not own.any():
        return _Card(frame, corners, np.zeros(4))
    places = (np.argwhere(own) + 0.5) / len(coverage)
    middle, level = places.mean(axis=0), heights[own].mean()
    offsets = 2 * (places - middle)  # in radii
    spread = np.einsum("ni,nj->ij", offsets, offsets) + 1e-6 * np.eye(2)
    slope = np.linalg.solve(spread, np.einsum("ni,n->i", offsets, heights[own] - level))
    slope /= max(np.linalg.norm(slope) / _STEEPEST, 1)
    return _Card(frame, corners, level + 2 * (corners - middle) @ slope)


def _mesh(ball: Ball, cards: Sequence[_Card]) -> Mesh:
    """However a card leans, its frame's axes are its tangent space."""
    rows = []
    for frame, corners, heights in cards:
        right, up, toward = ball.seen_from(direction_of(frame)).world_from_view.T
        for (down, across), height in zip(corners, heights + _PARTING, strict=True):
            point = ball.center + ball.radius * ((2 * across - 1) * right + (1 - 2 * down) * up + height * toward)
            rows.append([*point, *toward, *right, 1, (frame[1] + across) / GRID, (frame[0] + down) / GRID])
    positions, normals, tangents, uvs = map(np.ascontiguousarray, np.hsplit(np.array(rows, np.float32), [3, 6, 10]))
    return Mesh(
        positions=positions,
        faces=np.add.outer(np.arange(0, len(rows), 4), [0, 2, 3, 0, 3, 1]).reshape(-1, 3).astype(np.int32),
        normals=Attribute(normals),
        tangents=Attribute(tangents),
        uv_sets=(Attribute(uvs),),
    )
