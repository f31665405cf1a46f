"""Finds a surface's handles by a tree and a cotree (Eppstein 2003), and closes them from the smallest up."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from polykiln.compiler.geometry_image.sheet import Sheet, path_to_root
from polykiln.core.arrays import Array

# A loop is sought again from its own far side, until that no longer shortens it.
_MOST_TIGHTENINGS = 4


@dataclass(frozen=True)
class Basis:
    parents: Array  # of the shortest paths to the roots
    crossed: Array  # half-edges whose faces the cotree joins
    closing: Array  # half-edges in neither tree. Each closes a loop round a handle, or joins two borders


def basis_of(sheet: Sheet, roots: Array) -> Basis:
    """The shortest such loops through the roots (Erickson and Whittlesey 2005). Every border must be all roots."""
    distances, parents = sheet.shortest_paths(roots)
    tails, heads = sheet.tails[sheet.edges], sheet.heads[sheet.edges]
    free = sheet.edges[(parents[tails] != heads) & (parents[heads] != tails) & (sheet.twins[sheet.edges] >= 0)]
    loops = distances[sheet.tails[free]] + distances[sheet.heads[free]] + sheet.soft_lengths[free]
    free = free[np.argsort(-loops, kind="stable")]
    pairs = np.column_stack([free // 3, sheet.twins[free] // 3]).astype(np.int32)
    _, firsts = np.unique(pairs, axis=0, return_index=True)  # two faces may share several edges
    ranks = sparse.csr_array((firsts + 1.0, tuple(pairs[firsts].T)), shape=(len(sheet.faces),) * 2)
    is_crossed = np.zeros(len(free), np.bool_)
    is_crossed[csgraph.minimum_spanning_tree(ranks).data.astype(np.int64) - 1] = True
    return Basis(parents, free[is_crossed], free[~is_crossed])


def handle_loops(sheet: Sheet) -> list[tuple[float, Array]]:
    """Lengths and vertices of short loops that do not meet, and together do not part the surface. Shortest first."""
    closed = sheet.filled(sheet.borders)
    basis = basis_of(closed, np.zeros(1, np.int32))
    marks = _marks(closed, basis)
    found = [_tightened(closed, marks, int(root)) for root in np.unique(closed.tails[basis.closing])]
    is_taken = np.zeros(len(closed.positions), np.bool_)
    loops, independent = [], list[int]()
    for length, vertices, mark in sorted(found, key=lambda loop: loop[0]):
        for earlier in independent:
            mark = min(mark, mark ^ earlier)
        if mark and not is_taken[vertices].any():
            independent.append(mark)
            is_taken[vertices] = True
            loops.append((length, vertices))
    return loops


def with_handles_closed(sheet: Sheet, loops: list[Array]) -> Sheet:
    """Cuts along the loops and caps both sides, which severs a bridge and plugs a tunnel."""
    closed = sheet.filled(sheet.borders)
    is_cut = closed.along(np.concatenate(loops), np.concatenate([np.roll(loop, -1) for loop in loops]))
    parted = closed.cut_along(is_cut)
    capped = parted.filled(parted.borders)
    faces = np.arange(len(capped.faces))
    return capped.only((faces < len(sheet.faces)) | (faces >= len(closed.faces))).largest_piece()


def _marks(sheet: Sheet, basis: Basis) -> Array:
    """Bits for each half-edge, whose exclusive or along a loop is zero just where that loop bounds a region."""
    marks = np.zeros(len(sheet.tails), np.int64)
    bits = np.random.default_rng(0).integers(1, 1 << 62, len(basis.closing))
    marks[basis.closing] = marks[sheet.twins[basis.closing]] = bits
    is_unknown = np.zeros(len(marks), np.bool_)
    is_unknown[basis.crossed] = is_unknown[sheet.twins[basis.crossed]] = True
    waiting = is_unknown.reshape(-1, 3).sum(axis=1)
    leaves = np.flatnonzero(waiting == 1)
    while len(leaves):  # each face's marks must cancel, which settles the cotree from its leaves inwards
        edges = 3 * leaves + is_unknown.reshape(-1, 3)[leaves].argmax(axis=1)
        twins = sheet.twins[edges]
        marks[edges] = marks[twins] = np.bitwise_xor.reduce(marks.reshape(-1, 3)[leaves], axis=1)
        is_unknown[edges] = is_unknown[twins] = False
        waiting[leaves] = 0
        np.subtract.at(waiting, twins // 3, 1)
        leaves = np.unique(twins[waiting[twins // 3] == 1] // 3)
    return marks


def _tightened(sheet: Sheet, marks: Array, root: int) -> tuple[float, Array, int]:
    best = _loop_near(sheet, marks, root)
    for _ in range(_MOST_TIGHTENINGS):
        tried = _loop_near(sheet, marks, int(best[1][len(best[1]) // 3]))
        if tried[0] >= best[0] * (1 - 1e-9):
            break
        best = tried
    return best


def _loop_near(sheet: Sheet, marks: Array, root: int) -> tuple[float, Array, int]:
    """The shortest loop through `root` that bounds no region, less the stretch that it goes along twice."""
    distances, parents = sheet.shortest_paths(np.array([root]))
    upwards = np.flatnonzero(parents[sheet.tails] == sheet.heads)
    to_root, above = np.zeros(len(parents), np.int64), np.where(parents < 0, root, parents)
    to_root[sheet.tails[upwards]] = marks[upwards]
    while (above != root).any():
        to_root, above = to_root ^ to_root[above], above[above]
    around = to_root[sheet.tails] ^ to_root[sheet.heads] ^ marks
    edges = np.flatnonzero(around)
    lengths = distances[sheet.tails[edges]] + distances[sheet.heads[edges]] + sheet.soft_lengths[edges]
    edge = edges[lengths.argmin()]
    there, back = (path_to_root(parents, int(ends[edge])) for ends in (sheet.tails, sheet.heads))
    shared = len(np.intersect1d(there, back))
    vertices = np.r_[there[: len(there) - shared + 1], back[: len(back) - shared][::-1]]
    return float(lengths.min() - 2 * distances[there[-shared]]), vertices, int(around[edge])
