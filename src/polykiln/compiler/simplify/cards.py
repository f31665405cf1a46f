"""Foliage: cards go whole, evenly, and the rest grow to cover as much (after Cook et al. 2007)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.simplify.chunking import spatial_chunks
from polykiln.compiler.simplify.locks import border_edges
from polykiln.core.arrays import BOOL_1D, Array
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.geometry.sampling import face_areas, face_normals
from polykiln.geometry.topology import face_components

# Fewer see-through pieces of one material are signs or panes, each with a place of its own.
FEWEST_CARDS = 24
# So are those of which half face in this many directions.
_FEW_DIRECTIONS = 2
# In diagonals.
_LARGEST_CARD = 0.35
# Of a budget, cards may always take the first share. Up to the second, they take their share of the area.
LEAST_SHARE, MOST_SHARE = 0.1, 0.75
# A leaf that is longer still no longer reads as a leaf, and stands out of the crown.
MOST_GROWTH = 4.0
# Less than this is the work of the fit, not a card that went.
_NOTICEABLE_LOSS = 1.03
_GOLDEN = (math.sqrt(5) - 1) / 2


class Pieces:
    """A mesh's connected components."""

    def __init__(self, mesh: Mesh) -> None:
        self.of_face, self.count = face_components(mesh.faces, len(mesh.positions))
        self.of_vertex, self.parts = np.zeros(len(mesh.positions), np.int32), np.zeros(self.count, np.int32)
        self.of_vertex[mesh.faces], self.parts[self.of_face] = self.of_face[:, None], mesh.part_ids
        areas = face_areas(mesh.positions, mesh.faces) + 1e-30
        self.areas = np.bincount(self.of_face, areas)
        middles = mesh.positions[mesh.faces].mean(axis=1)
        self.centers = np.column_stack([np.bincount(self.of_face, areas * axis) / self.areas for axis in middles.T])
        self.first_faces = np.unique(self.of_face, return_index=True)[1]
        self.on_a_face = middles[self.first_faces]
        self.is_open = np.zeros(self.count, np.bool_)
        self.border = border_edges(mesh)
        self.is_open[self.of_vertex[self.border[:, 0]]] = True


def foliage_faces(mesh: Mesh, materials: Sequence[Material]) -> BOOL_1D | None:
    """Those of small, open, see-through pieces that come in numbers and face every way. None if there are none."""
    see_through = np.array([material.alpha_mode != "opaque" for material in materials], np.bool_)
    if not see_through.any():
        return None
    pieces = Pieces(mesh)
    faces = pieces.first_faces
    is_card = pieces.is_open & (pieces.areas < _LARGEST_CARD**2)
    is_card[pieces.of_face[~see_through[mesh.material_ids]]] = False
    kinds, normals = mesh.material_ids[faces], face_normals(mesh.positions, mesh.faces[faces])
    # A sheet and its back are one direction.
    directions = np.round(8 * normals[:, [0, 1, 2, 0, 1, 2]] * normals[:, [0, 1, 2, 1, 2, 0]]).astype(np.int8)
    for kind in np.unique(kinds[is_card]):
        crowd = is_card & (kinds == kind)
        counts = np.sort(np.unique(directions[crowd], axis=0, return_counts=True)[1])
        is_card[crowd] = counts.sum() >= max(FEWEST_CARDS, 2 * counts[-_FEW_DIRECTIONS:].sum())
    return is_card[pieces.of_face] if is_card.any() else None


@dataclass(frozen=True)
class Cards:
    mesh: Mesh
    pieces: Pieces
    is_card: BOOL_1D  # for each piece
    kinds: Array  # its material in the source
    source_areas: Array  # of each material's cards

    def thinned(self, triangles: int) -> Mesh:
        """Without the cards that the budget has no room for. Those of a smaller budget are among these."""
        pieces, cards = self.pieces, np.flatnonzero(self.is_card)
        other_faces = np.count_nonzero(~self.is_card[pieces.of_face])
        by_area, by_count = pieces.areas[cards].sum() / pieces.areas.sum(), len(cards) / (len(cards) + other_faces / 2)
        room = max(triangles * max(LEAST_SHARE, min(max(by_area, by_count), MOST_SHARE)), triangles - other_faces)
        along_curve = spatial_chunks(pieces.centers[cards].astype(np.float32), np.zeros((0, 3), np.int32), 2)[0]
        cards = cards[along_curve]
        # Each card of a run along the curve is as likely to stay as it is large.
        cards = cards[np.argsort((np.arange(len(cards)) + 0.5) * _GOLDEN % 1 / pieces.areas[cards], kind="stable")]
        needs = np.minimum(np.bincount(pieces.of_face)[cards], 2)
        kept = np.ones(pieces.count, np.bool_)
        kept[cards[np.cumsum(needs) > max(room, 2)]] = False
        return self.mesh if kept.all() else self.mesh.take_faces(kept[pieces.of_face])

    def corners(self) -> Array:
        """Up to four vertices of each card, each as far as can be from those before it."""
        vertices = np.flatnonzero(self.is_card[self.pieces.of_vertex])
        cards = np.unique(self.pieces.of_vertex[vertices], return_inverse=True)[1]
        points = self.mesh.positions[vertices]
        distances = np.linalg.norm(points - self.pieces.centers[self.pieces.of_vertex[vertices]], axis=1)
        lasts, found = np.cumsum(np.bincount(cards)) - 1, []
        for index in range(4):
            found.append(np.lexsort((distances, cards))[lasts])
            # By the product, so that the corners of a long card come before the middles of its sides.
            distances = np.linalg.norm(points - points[found[-1]][cards], axis=1) * (distances if index else 1)
        return np.unique(vertices[np.concatenate(found)])

    def grown(self) -> Mesh:
        pieces, kinds = self.pieces, self.kinds[self.is_card]
        growth = np.zeros(pieces.count)
        wanted = self.source_areas[kinds] / np.bincount(kinds, pieces.areas[self.is_card])[kinds]
        growth[self.is_card] = np.sqrt(np.where(wanted > _NOTICEABLE_LOSS, wanted, 1)).clip(max=MOST_GROWTH) - 1
        spokes = self.mesh.positions - pieces.centers[pieces.of_vertex]
        positions = self.mesh.positions + spokes * growth[pieces.of_vertex, None]
        return replace(self.mesh, positions=positions.astype(np.float32))
