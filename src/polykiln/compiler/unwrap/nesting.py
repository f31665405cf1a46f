"""Nests pieces into unit squares at one scale: bulkiest first, each turned so that it sinks lowest.

A piece that finds no room gives way to its halves.
"""

import math
from typing import NamedTuple

import numpy as np

from polykiln.compiler.unwrap.outlines import Outlines, Placement
from polykiln.compiler.unwrap.pieces import Pieces
from polykiln.compiler.unwrap.plane import C128_1D, scaled
from polykiln.compiler.unwrap.spans import Shape, Space, empty_shape, empty_space, occupy, slide, trace, turn_over
from polykiln.core.arrays import BOOL_1D, F64_1D, I64_1D
from polykiln.core.kernels import inline, kernel

# Rows cost each piece about one of them in height, so many small pieces need more of them.
MIN_ROWS = 512
ROWS_PER_PIECE = 12
# Pieces share this many turns in each atlas by the roots of their areas, in fours so as to keep right angles.
TURNS = 2400
MIN_TURNS, MAX_TURNS = 4, 48
# The search climbs by this share of a piece's size, and then comes down again by halves.
STRIDE_SHARE = 0.1
# Beyond this many charts, a piece starts its search just below the last one, so long as its bulk is much the same.
MANY_CHARTS = 400
SAME_BULK = 0.7
FOLLOW = 0.3


class _Job(NamedTuple):
    order: I64_1D
    parents: I64_1D
    cut_edges: I64_1D
    bulks: F64_1D
    turn_counts: I64_1D
    was_cut: BOOL_1D
    same_bulk: float
    scale: float  # rows per unit
    margin: float  # half the gutter, in rows


def nest(pieces: Pieces, scale: float, gutter: float) -> tuple[Placement, int] | None:
    """The placement and the seam edges that its cuts add, or None if a piece that cannot be cut finds no room."""
    outlines, count = pieces.outlines, len(pieces.parents)
    across = math.isqrt(int(np.bincount(pieces.atlases[pieces.parents < 0]).max()))
    rows = max(MIN_ROWS, ROWS_PER_PIECE * across)
    margin, same_bulk = gutter * rows / 2, SAME_BULK if across**2 > MANY_CHARTS else math.inf
    strokes = np.abs(outlines.heads - outlines.tails) * scale * rows + 2 * margin + 3
    shape = empty_shape(rows, int(np.add.reduceat(strokes, outlines.starts[:-1]).max()))
    sides = np.sqrt(outlines.areas)
    shares = sides / np.bincount(pieces.atlases, sides * (pieces.parents < 0))[pieces.atlases]
    turn_counts = (TURNS * shares).astype(np.int64).clip(MIN_TURNS, MAX_TURNS) & ~3
    order = np.argsort(-pieces.bulks, kind="stable")
    was_cut, placed = np.zeros(count, np.bool_), Placement(*np.zeros((2, count), np.complex128))
    for atlas in range(pieces.atlases.max() + 1):
        own = order[pieces.atlases[order] == atlas]
        job = _Job(
            own, pieces.parents, pieces.cut_edges, pieces.bulks, turn_counts, was_cut, same_bulk, scale * rows, margin
        )
        if _nest(outlines, job, shape, empty_space(rows, 32 + 3 * across), placed) > 0:
            return None
    return Placement(placed.turns / rows, placed.shifts / rows), int(pieces.cut_edges[was_cut].sum())


@inline
def _stand(tails: C128_1D, turn: complex, margin: float) -> tuple[complex, int]:
    """The shift that brings the turned outline's margin against both axes, and the rows that it then covers."""
    left, low, high = math.inf, math.inf, -math.inf
    for tail in tails:
        point = tail * turn
        left, low, high = min(left, point.real), min(low, point.imag), max(high, point.imag)
    return complex(margin - left, margin - low), int(high - low + 2 * margin) + 1


@inline
def _sink(shape: Shape, count: int, lowest: int, highest: int, stride: int, space: Space) -> tuple[float, int]:
    """The x and the row of a low place for the shape, between two rows. x is negative if there is none."""
    step = int(0.38 * count) + 1  # the golden section spreads the spans best
    while math.gcd(step, count) > 1:
        step += 1
    best_x, fits, misfits, span = -1.0, highest + 1, lowest - 1, 0
    while misfits + 1 < fits:
        floor = min(max(misfits + stride, lowest), highest) if best_x < 0.0 else (misfits + fits) // 2
        x, span = slide(shape, count, step, floor, span, space)
        if x < 0.0:
            misfits = floor
        else:
            best_x, fits = x, floor
    return best_x, fits


@inline
def _place(
    piece: int, lowest: int, outlines: Outlines, job: _Job, shape: Shape, space: Space, placed: Placement
) -> int:
    """The row on which the piece now stands, or -1."""
    first, stop = outlines.starts[piece], outlines.starts[piece + 1]
    tails, heads = outlines.tails[first:stop], outlines.heads[first:stop]
    side = math.sqrt(outlines.areas[piece]) * job.scale + 2 * job.margin
    size, traces = len(space.counts), job.turn_counts[piece] // 2
    best_height, best_turn, best_over, best_floor, best_x = float(size), 0j, 0, -1, 0.0
    # One more pass traces the winner again, in order to occupy its place.
    for attempt in range(traces + 1):
        # Right angles come first, so that they win ties.
        angle = 0.5 * math.pi * (attempt % 2 + attempt // 2 * 2 / traces)
        turn = scaled(outlines.uprights[piece] * complex(math.cos(angle), math.sin(angle)), job.scale)
        turn = best_turn if attempt == traces else turn
        shift, rows = _stand(tails, turn, job.margin)
        height = (outlines.centroids[piece] * turn + shift).imag
        if turn == 0j or rows > size or (attempt < traces and lowest + min(height, rows - height) >= best_height):
            continue
        count = trace(tails, heads, turn, shift, job.margin, rows, shape)
        for over in range(2 if attempt < traces else 1 + best_over):
            if over:
                shift, height = complex(turn_over(shape, count, rows), rows) - shift, rows - height
            if attempt < traces:
                highest = min(size - rows, math.floor(best_height - height - 1e-6))
                x, floor = _sink(shape, count, lowest, highest, int(STRIDE_SHARE * max(side, rows)) + 1, space)
                if x >= 0.0:
                    best_height, best_turn, best_over, best_floor, best_x = floor + height, turn, over, floor, x
            elif over == best_over:
                occupy(shape, count, best_floor, best_x, 2 * job.margin, space)
                placed.turns[piece] = -turn if over else turn
                placed.shifts[piece] = shift + complex(best_x, best_floor)
    return best_floor


@kernel
def _nest(outlines: Outlines, job: _Job, shape: Shape, space: Space, placed: Placement) -> int:
    """Returns how many pieces are left when one fails."""
    index, lowest, restart_bulk = 0, 0, math.inf
    while index < len(job.order):
        piece = job.order[index]
        if job.parents[piece] < 0 or job.was_cut[job.parents[piece]]:
            if job.bulks[piece] < restart_bulk:
                lowest, restart_bulk = 0, job.same_bulk * job.bulks[piece]
            floor = _place(piece, lowest, outlines, job, shape, space, placed)
            if floor >= 0:
                # Following only part of the way keeps one awkward piece from lifting all that come after it.
                lowest = max(int(lowest + FOLLOW * (floor - lowest) - 1), 0)
            elif lowest > 0:
                lowest = 0
                continue
            elif job.cut_edges[piece] > 0:
                job.was_cut[piece] = True
            else:
                break
        index += 1
    return len(job.order) - index
