"""Charts with their halves, their halves' halves and so on, for the packer to fall back on where a whole will not fit.

A part of a flat chart is flat already, so a cut costs only its seam.
"""

from dataclasses import dataclass

import numpy as np

from polykiln.compiler.unwrap.borders import halve
from polykiln.compiler.unwrap.outlines import Outlines, boxes, outlines_of
from polykiln.compiler.unwrap.plane import C128_1D
from polykiln.compiler.unwrap.surface import FaceGraph
from polykiln.core.arrays import BOOL_1D, F64_1D, I32_1D, I64_1D

# Nothing with fewer faces or a smaller share of the atlas is cut: lower levels of detail would lose its halves.
MIN_FACES_TO_CUT = 16
MIN_SHARE_TO_CUT = 0.002
# The exception is a piece longer than this share of the atlas's side, which may hold the whole scale down.
MAX_LENGTH_SHARE = 0.7
MAX_DEPTH = 8
# A long, thin piece is as hard to place as a compact one with this much more area, in squares on its length.
LENGTH_BULK = 0.04


@dataclass(frozen=True)
class Pieces:
    outlines: Outlines
    parents: I64_1D  # -1 for a whole chart. A parent comes before its children
    cut_edges: I64_1D  # the seam that cutting each piece adds; 0 where it cannot be cut
    bulks: F64_1D  # how hard each is to place, as an area. Never more than its parent's
    atlases: I64_1D
    leaves: I64_1D  # per face: the smallest piece that holds it

    def owners(self, placed: BOOL_1D) -> I64_1D:
        """Per face: the piece that holds it, of those marked in `placed`."""
        pieces = np.arange(len(placed))
        for _ in range(MAX_DEPTH):
            pieces = np.where(placed[pieces], pieces, self.parents[pieces])
        return pieces[self.leaves]


def whole_pieces(graph: FaceGraph, labels: I32_1D, points: C128_1D, atlases: I64_1D) -> Pieces:
    """None of which may be cut."""
    outlines, parents = outlines_of(graph, labels, points), np.full(len(atlases), -1)
    return Pieces(outlines, parents, 0 * parents, _bulks(outlines, parents), atlases, labels.astype(np.int64))


def cut_pieces(graph: FaceGraph, labels: I32_1D, points: C128_1D, atlases: I64_1D, *, to_fill: bool = True) -> Pieces:
    """`atlases` is per chart. Unless it is `to_fill` gaps, only what is too long is cut."""
    levels = [outlines_of(graph, labels, points)]
    total, atlas_area = len(levels[0].areas), levels[0].areas.sum() / (atlases.max() + 1)
    parents, leaves = [np.full(total, -1)], labels.astype(np.int64)
    centres = points.reshape(-1, 3).mean(axis=1).view(np.float64).reshape(-1, 2)
    for _ in range(MAX_DEPTH):
        chosen, newest = np.zeros(total, np.bool_), slice(total - len(levels[-1].areas), total)
        chosen[newest] = _worth_cutting(levels[-1], np.bincount(leaves)[newest], atlas_area, to_fill)
        if not chosen.any():
            break
        is_cut = chosen[leaves]
        halves = halve(graph, leaves, chosen, centres)
        _, firsts, children = np.unique(halves[is_cut], return_index=True, return_inverse=True)
        parents.append(leaves[is_cut][firsts])
        atlases = np.concatenate([atlases, atlases[parents[-1]]])
        leaves[is_cut] = total + children
        levels.append(outlines_of(graph, np.where(is_cut, leaves - total, -1), points))
        total += len(firsts)
    counts = np.concatenate([np.diff(level.starts) for level in levels])
    columns = [np.concatenate(column) for column in list(zip(*levels, strict=True))[1:]]
    parent = np.concatenate(parents)
    added = np.bincount(parent + 1, counts, total + 1)[1:].astype(np.int64) - counts
    outlines = Outlines(np.concatenate([[0], np.cumsum(counts)]), *columns)
    return Pieces(outlines, parent, added.clip(0) // 2, _bulks(outlines, parent), atlases, leaves)


def _lengths(outlines: Outlines) -> F64_1D:
    return boxes(outlines.starts, outlines.tails, outlines.uprights)[1].real


def _bulks(outlines: Outlines, parents: I64_1D) -> F64_1D:
    bulks: F64_1D = outlines.areas + LENGTH_BULK * _lengths(outlines) ** 2
    for _ in range(MAX_DEPTH):
        bulks = np.minimum(bulks, np.where(parents < 0, np.inf, bulks[parents]))
    return bulks


def _worth_cutting(outlines: Outlines, sizes: I64_1D, atlas_area: float, to_fill: bool) -> BOOL_1D:
    too_long = (_lengths(outlines) ** 2 > MAX_LENGTH_SHARE**2 * atlas_area) & (sizes > 2)
    chosen: BOOL_1D = too_long | (
        to_fill & (sizes >= MIN_FACES_TO_CUT) & (outlines.areas > MIN_SHARE_TO_CUT * atlas_area)
    )
    return chosen
