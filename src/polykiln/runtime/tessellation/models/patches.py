"""A mesh's triangles as patches: their corners in an order that neighbours share, and who owns what they share."""

import itertools
from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.patches import PATTERN_POINTS, PATTERN_SEGMENTS, lattice_index
from polykiln.formats.gltf.displacement import DIRECTION
from polykiln.geometry.displacing import owners_of
from polykiln.geometry.patterns import EDGES, even_pattern
from polykiln.geometry.unique_rows import unique_rows
from polykiln.runtime.pieces import Piece
from polykiln.runtime.tessellation.models.layouts import IS_FLIPPED, IS_HIDDEN, OWNS_FIRST_EDGE, PATCH, PIECE_SHIFT
from polykiln.runtime.vertices import POINT
from polykiln.runtime.words import NOWHERE, Words

_ORDERS = list(itertools.permutations(range(3)))


class PatchTable:
    """Of the pieces of one mesh. `first_patch` places it among all patches, and it adds its patterns to `words`."""

    def __init__(self, pieces: Sequence[Piece], is_displaced: Sequence[bool], first_patch: int, words: Words) -> None:
        self.pieces, self.first_patch = pieces, first_patch
        counts = [piece.index_count // 3 for piece in pieces]
        self.starts = np.cumsum([0, *counts])
        piece_of = np.repeat(np.arange(len(pieces)), counts)
        vertices = np.concatenate([piece.primitive.indices.reshape(-1, 3) for piece in pieces], dtype=np.int64)
        joined = vertices + np.cumsum([0, *(piece.vertex_count for piece in pieces)])[piece_of, None]
        points = unique_rows(np.concatenate([_weld_keys(piece) for piece in pieces]))[1][joined]
        order = np.argsort(points, axis=1, kind="stable")
        points, vertices, self._joined = (np.take_along_axis(each, order, 1) for each in (points, vertices, joined))
        owners = owners_of(points, np.array(is_displaced)[piece_of])
        self.edge_owners = owners.edges.reshape(-1, 3)
        edges = np.arange(points.size)
        is_owner, neighbours = owners.edges == edges, owners.edges.copy()
        neighbours[owners.edges[~is_owner]] = edges[~is_owner]

        self.rows = PATCH.zeros(len(points))
        self.rows["vertices"] = vertices
        self.rows["corners"] = owners.corners.reshape(-1, 3) + 3 * first_patch
        self.rows["edges"] = neighbours.reshape(-1, 3) + 3 * first_patch
        self.rows["flags"] = (
            IS_FLIPPED * ((order[:, 1] - order[:, 0]) % 3 != 1)
            | IS_HIDDEN * (np.diff(points, axis=1) == 0).any(axis=1)
            | OWNS_FIRST_EDGE * (is_owner.reshape(-1, 3) @ [1, 2, 4])
            | piece_of << PIECE_SHIFT
        )
        self._place_patterns(order, words)

    def span_of(self, piece: int) -> slice:
        return slice(*self.starts[piece : piece + 2])

    def edge_steps(self, name: str, width: int) -> Array:
        """How an attribute changes along each patch's edges. It is zero where there is none."""
        values = np.concatenate(
            [piece.primitive.attributes.get(name, np.zeros((piece.vertex_count, width))) for piece in self.pieces]
        )
        starts, ends = np.transpose(EDGES)
        steps: Array = values[self._joined[:, ends]] - values[self._joined[:, starts]]
        return steps

    def _place_patterns(self, order: Array, words: Words) -> None:
        """Each pattern, once for each order of corners that it is used with."""
        self.rows["pattern"] = NOWHERE
        for number, piece in enumerate(self.pieces):
            if (patches := piece.primitive.patches) is None:
                continue
            span = self.span_of(number)
            for corners in _ORDERS:
                faces = np.flatnonzero((patches.pattern_ids >= 0) & (order[span] == corners).all(axis=1))
                used, places = np.unique(patches.pattern_ids[faces], return_inverse=True)
                first = words.add(_pattern_words(patches.patterns[used], corners))
                self.rows["pattern"][span.start + faces] = first + PATTERN_POINTS * places


def _weld_keys(piece: Piece) -> Array:
    """Alike for the vertices that `geometry.displacing.welded_vertices` joins."""
    attributes = piece.primitive.attributes
    if POINT in attributes:
        return attributes[POINT]
    columns = [
        rows for name, rows in attributes.items() if name.startswith(("POSITION", "JOINTS", "WEIGHTS", DIRECTION))
    ]
    columns += [target["POSITION"] for target in piece.primitive.targets]
    return np.hstack(columns, dtype=np.float32) + np.float32(0)  # adding zero turns -0 into 0


def _pattern_words(patterns: Array, corners: tuple[int, ...]) -> Array:
    """Where each point (i, j) goes, in the same terms, for a patch whose corners are these of its face."""
    i, j = even_pattern(PATTERN_SEGMENTS).points.T
    weights = np.stack([PATTERN_SEGMENTS - i, i - j, j])[np.argsort(corners)]
    moved = patterns[:, lattice_index(weights[1], weights[2], PATTERN_SEGMENTS)][:, :, corners].astype(np.uint32)
    words: Array = (moved[..., 1] + moved[..., 2] | moved[..., 2] << 16).reshape(-1)
    return words
