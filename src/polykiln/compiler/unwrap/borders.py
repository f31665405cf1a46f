"""Draws the borders between charts: straightens them by minimum cuts, and halves charts."""

from typing import NamedTuple

import numpy as np

from polykiln.compiler.unwrap.groups import group_starts, order_by, renumbered
from polykiln.compiler.unwrap.surface import FaceGraph
from polykiln.core.arrays import I32_1D, I64_1D, Array
from polykiln.core.kernels import inline, kernel

# A border moves within a band that is this many faces deep on each side,
BAND_DEPTH = 6
# and that holds at most this share of either chart, so that neither is swallowed.
BAND_SHARE = 0.4
POWER_ITERATIONS = 3
# A piece with fewer faces than this, and less than this share of those that were cut, is not worth a seam.
STRAY_FACES, STRAY_SHARE = 16, 0.1


class _Band(NamedTuple):
    links: I32_1D
    hard_neighbours: I32_1D
    cut_costs: I32_1D
    labels: I32_1D
    sizes: I64_1D  # per label
    faces: I32_1D  # those in the band
    depths: I32_1D  # per face: 0 outside the band
    spare: I32_1D  # per half-edge: how much more may flow out of its face
    entries: I32_1D  # per face: the half-edge by which the search came in, or -1
    queue: I32_1D


def straighten(graph: FaceGraph, labels: Array, families: Array | None = None) -> I32_1D:
    """Move each border to the cheapest cut near it; with `families`, only those inside a family. Relabels."""
    labels = labels.astype(np.int32)
    links = graph.links if families is None else graph.links_within(families)
    own, other = np.repeat(labels, 3), labels.take(links // 3)
    seams = np.flatnonzero((links >= 0) & (own != other))
    low, high = np.minimum(own[seams], other[seams]), np.maximum(own[seams], other[seams])
    order = np.lexsort((high, low))
    faces, depths, entries, queue = np.zeros((4, len(labels)), np.int32)
    sizes, spare = np.bincount(labels), np.empty_like(links)
    band = _Band(links, graph.hard_neighbours, graph.cut_costs, labels, sizes, faces, depths, spare, entries, queue)
    starts = np.flatnonzero(np.diff(low[order], prepend=-1, append=-1) | np.diff(high[order], prepend=-1, append=-1))
    _recut_borders(starts, seams[order] // 3, low[order], high[order], band)
    return graph.connected(labels)


def halve(graph: FaceGraph, labels: Array, chosen: Array, features: Array) -> I32_1D:
    """Cut each chosen chart across the axis along which its faces' features spread most. Relabels.

    Each chart gives at least two pieces, of similar size as a rule, so halving again and again ends soon.
    """
    faces = np.flatnonzero(chosen[labels])
    faces = faces[order_by(labels[faces])]
    groups = (np.cumsum(chosen) - 1)[labels[faces]]
    starts = group_starts(groups, int(chosen.sum()))
    firsts, sizes = starts[:-1], np.diff(starts)
    offsets = features.take(faces, axis=0)
    offsets -= np.repeat(np.add.reduceat(offsets, firsts) / sizes[:, None], sizes, axis=0)
    axes = offsets[order_by(groups, np.einsum("nc,nc->n", offsets, offsets))[starts[1:] - 1]]
    for _ in range(POWER_ITERATIONS):
        axes = np.add.reduceat(offsets * np.einsum("nc,nc->n", offsets, axes.take(groups, axis=0))[:, None], firsts)
        axes /= np.abs(axes).max(axis=1, keepdims=True) + 1e-300
    order = order_by(groups, np.einsum("nc,nc->n", offsets, axes.take(groups, axis=0)))
    halves = 2 * labels
    halves[faces[order]] += np.arange(len(faces)) >= (firsts + sizes // 2)[groups]
    return _without_strays(graph, straighten(graph, halves, labels), labels)


def _without_strays(graph: FaceGraph, labels: I32_1D, families: Array) -> I32_1D:
    """A cut across a ragged outline also lops off its tips. Each goes back to a larger neighbour in its family."""
    sizes = np.bincount(labels)[labels]
    is_stray = sizes < np.minimum(STRAY_SHARE * np.bincount(families)[families], STRAY_FACES)
    # Where a whole half is in tips, returning them would undo the cut.
    is_stray &= np.bincount(families, ~is_stray / sizes)[families] > 1.5
    faces = np.repeat(np.flatnonzero(is_stray), 3)
    others = graph.links.reshape(-1, 3)[is_stray].ravel() // 3
    adopts = (others >= 0) & (families[others] == families[faces]) & ~is_stray[others]
    strays, firsts = np.unique(labels[faces[adopts]], return_index=True)
    joined = np.arange(labels.max() + 1)
    joined[strays] = labels[others[adopts][firsts]]
    return renumbered(joined == np.arange(len(joined)))[joined][labels]


@inline
def _gather_band(seeds: I64_1D, source: int, sink: int, band: _Band) -> int:
    source_room, sink_room = int(BAND_SHARE * band.sizes[source]), int(BAND_SHARE * band.sizes[sink])
    count = step = 0
    # The seeds are tried first, then the three neighbours of each face taken.
    while step < len(seeds) + 3 * count:
        if step < len(seeds):
            face, depth = seeds[step], 1
        else:
            parent = band.faces[(step - len(seeds)) // 3]
            face, depth = band.links[3 * parent + (step - len(seeds)) % 3] // 3, band.depths[parent] + 1
        step += 1
        if face < 0 or depth > BAND_DEPTH or band.depths[face] > 0:
            continue
        label = band.labels[face]
        free = (label == source and source_room > 0) or (label == sink and sink_room > 0)
        for edge in range(3 * face, 3 * face + 3):
            across = band.hard_neighbours[edge]
            if across >= 0 and (band.labels[across] == source or band.labels[across] == sink):
                free = False
            if band.links[edge] >= 0:
                band.spare[edge] = band.spare[band.links[edge]] = band.cut_costs[edge]
        if free:
            band.faces[count], band.depths[face] = face, depth
            count += 1
            source_room -= label == source
            sink_room -= label == sink
    return count


@inline
def _push_along(last: int, band: _Band) -> int:
    """Send what fits along the path by which the search reached the half-edge `last`."""
    edge, amount = last, band.spare[last]
    while band.depths[edge // 3] > 0 and amount > 0:
        edge = band.entries[edge // 3]
        amount = min(amount, band.spare[edge])
    edge = last
    while amount > 0:
        band.spare[edge] -= amount
        band.spare[band.links[edge]] += amount
        if band.depths[edge // 3] == 0:
            break
        edge = band.entries[edge // 3]
    return int(amount)


@inline
def _push_flow(faces: I32_1D, source: int, sink: int, band: _Band) -> int:
    """One breadth-first search from the source's side, which uses every path that it finds."""
    head = tail = pushed = 0
    for face in faces:
        band.entries[face] = -1
        for edge in range(3 * face, 3 * face + 3):
            twin = band.links[edge]
            if twin >= 0 and band.depths[twin // 3] == 0 and band.labels[twin // 3] == source and band.spare[twin] > 0:
                band.entries[face] = twin
        if band.entries[face] >= 0:
            band.queue[tail] = face
            tail += 1
    while head < tail:
        face = band.queue[head]
        head += 1
        for edge in range(3 * face, 3 * face + 3):
            other = band.links[edge] // 3
            if other < 0 or band.spare[edge] == 0:
                continue
            if band.depths[other] == 0:
                if band.labels[other] == sink:
                    pushed += _push_along(edge, band)
            elif band.entries[other] < 0:
                band.entries[other], band.queue[tail] = edge, other
                tail += 1
    return pushed


@kernel
def _recut_borders(starts: I64_1D, seeds: I64_1D, sources: I32_1D, sinks: I32_1D, band: _Band) -> None:
    for border in range(len(starts) - 1):
        source, sink = sources[starts[border]], sinks[starts[border]]
        faces = band.faces[: _gather_band(seeds[starts[border] : starts[border + 1]], source, sink, band)]
        pushed = 1
        while pushed > 0:
            pushed = _push_flow(faces, source, sink, band)
        for face in faces:
            band.sizes[band.labels[face]] -= 1
            band.labels[face], band.depths[face] = source if band.entries[face] >= 0 else sink, 0
            band.sizes[band.labels[face]] += 1
