"""The search for what can be seen, in rounds that each look harder at what is still in doubt."""

from typing import NamedTuple

import numpy as np

from polykiln.compiler.visibility.lookout import Lookout
from polykiln.compiler.visibility.margin import Margin
from polykiln.compiler.visibility.sights import Sights, join_sights
from polykiln.compiler.visibility.stalls import Stalls
from polykiln.core.arrays import BOOL_1D, I32_1D, U8_1D, Array
from polykiln.core.mesh import Mesh
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.topology import face_components


class _Effort(NamedTuple):
    """Lines in one round."""

    per_area: int  # per square diagonal
    per_piece: int  # however small the loose piece is


# The first round puts this many lines on a square as wide as the margin, which settles most of what lies in the open.
_FIRST_LINES_PER_MARGIN = 4
_SECOND, _CLOSEST, _GUIDED = _Effort(60_000, 10), _Effort(400_000, 40), _Effort(60_000, 24)
_GUIDED_ROUNDS = 2
# A round has no more lines by area than this and one for each face, so a heap's great area costs no more.
_MOST_LINES = 400_000
# The depths of a heap soak those up, so it also gets up to this many from outside.
_MOST_LINES_FROM_OUTSIDE = 800_000
# Where few loose pieces are in doubt, each gets up to this many times its lines, while they add up to this many pieces.
_MOST_BONUS, _PIECES_WITH_BONUS = 100, 1000
# A loose piece of fewer faces gets fewer lines.
_FACES_OF_A_WHOLE_PIECE = 4
_TRIES_PER_SIGHT, _MOST_GENERATIONS = 24, 64


def search(mesh: Mesh, stalls: Stalls, stops: U8_1D | None, width: float) -> BOOL_1D:
    """The faces within `width` diagonals of a point that was seen."""
    margin = Margin(mesh, width * stalls.diagonal)
    lookout = Lookout(stalls.positions, mesh.faces, stops, reach=stalls.reach, lift=stalls.lift)
    areas = face_areas(mesh.positions, mesh.faces) / np.float32(stalls.diagonal**2)
    shares = _shares_of_pieces(mesh, areas)

    def doubtful(effort: _Effort) -> I32_1D:
        faces = margin.in_doubt()
        return _deal_lines(faces, areas[faces], shares[faces], effort)

    def follow(sights: Sights) -> list[Sights]:
        """All the news that comes of them."""
        news = [margin.add(sights)]
        while len(news[-1].faces) and len(news) < _MOST_GENERATIONS:
            news.append(margin.add(lookout.beside(news[-1], _TRIES_PER_SIGHT, margin.distances, margin.near)))
        return news

    in_the_open = lookout.from_faces(doubtful(_Effort(round(_FIRST_LINES_PER_MARGIN / width**2), 2)))
    margin.add(in_the_open)
    in_gaps = follow(lookout.from_faces(doubtful(_SECOND)))
    in_gaps += follow(lookout.from_faces(doubtful(_CLOSEST)))
    lacking = int(areas[margin.in_doubt()].sum(dtype=np.float64) * _CLOSEST.per_area) - _MOST_LINES
    if lacking > 0:
        tries = min(lacking, _MOST_LINES_FROM_OUTSIDE) // max(len(in_the_open.faces), 1)
        in_gaps += follow(lookout.beside(in_the_open, tries, margin.distances, margin.near))
    for _ in range(_GUIDED_ROUNDS):
        if len((known := join_sights(in_gaps)).faces):
            in_gaps += follow(lookout.guided(doubtful(_GUIDED), known))
    return margin.kept(areas * np.float32(stalls.diagonal**2))


def _deal_lines(faces: I32_1D, areas: Array, shares: Array, effort: _Effort) -> I32_1D:
    """Each face, once for every line that it gets."""
    per_area = min(effort.per_area, (_MOST_LINES + len(faces)) / (areas.sum(dtype=np.float64) + 1e-30))
    bonus = np.clip(_PIECES_WITH_BONUS / (shares.sum(dtype=np.float64) + 1e-30), 1, _MOST_BONUS)
    dealt: Array = np.cumsum(areas * per_area + shares * (effort.per_piece * bonus), dtype=np.float64).astype(np.int64)
    return np.repeat(faces, np.diff(dealt, prepend=0))


def _shares_of_pieces(mesh: Mesh, areas: Array) -> Array:
    """Each face's share of the lines that its loose piece is owed."""
    pieces, _ = face_components(mesh.faces, len(mesh.positions))
    owed = np.minimum(np.bincount(pieces) / _FACES_OF_A_WHOLE_PIECE, 1.0) / np.maximum(
        np.bincount(pieces, areas), 1e-30
    )
    shares: Array = areas * owed.astype(np.float32)[pieces]
    return shares
