"""Which clusters are simplified together: those that share the most border, so that the least of it is locked."""

from typing import NamedTuple

import numpy as np

from polykiln.compiler.cluster.frontier import Frontier
from polykiln.compiler.cluster.splitting import split_points
from polykiln.core.arrays import BOOL_1D, I32_1D, I32_2D, I64_1D, Array
from polykiln.core.clusters import CLUSTER_TRIANGLES, MOST_PAGE_CLUSTERS, MOST_PAGE_VERTICES
from polykiln.core.kernels import kernel

# At worst each corner has a vertex of its own, and another for its ancestor.
_MOST_TRIANGLES = MOST_PAGE_VERTICES // 6
# Only a small group may take another past the usual size.
_USUAL_TRIANGLES, _SMALL_TRIANGLES = 18 * CLUSTER_TRIANGLES, 7 * CLUSTER_TRIANGLES
# A group that touches no other looks this far along a spatial order for a partner.
_NEARBY = 4


class Contacts(NamedTuple):
    """A row for each point at which two clusters meet."""

    points: I32_1D
    pairs: I32_2D


def contacts_of(frontier: Frontier, points: I32_1D) -> Contacts:
    """`points` numbers the places of the frontier's vertices."""
    room = frontier.triangles.size
    found = Contacts(np.empty(room, np.int32), np.empty((room, 2), np.int32))
    sizes, latest = frontier.clusters["size"].copy(), np.full(len(points), -1, np.int32)
    count = _find_contacts(frontier.triangles.reshape(-1), sizes, points, latest, found)
    return Contacts(found.points[:count].copy(), found.pairs[:count].copy())


def grouped(frontier: Frontier, contacts: Contacts, is_due: BOOL_1D) -> I64_1D:
    """Each cluster's group, or -1 unless it `is_due`. Groups pair off, round after round, until none can grow."""
    due = np.flatnonzero(is_due)
    sizes = frontier.clusters["size"][due]
    centres = frontier.vertices[frontier.triangles[frontier.starts()[due], 0], :3]
    pairs = (np.cumsum(is_due) - 1)[contacts.pairs[is_due[contacts.pairs].all(axis=1)]]
    groups, count, weights = np.arange(len(due), dtype=np.int64), len(due), np.ones(len(pairs))
    while count > 1:
        pairs, weights = _summed(pairs, weights, count)
        triangles, members = np.bincount(groups, sizes).astype(np.int64), np.bincount(groups).astype(np.int64)
        borders = np.bincount(pairs.reshape(-1), np.repeat(weights, 2), count)
        # A share of each one's border, which favours small groups and round results.
        touching = pairs[np.argsort(-weights * (1 / borders[pairs]).sum(axis=1), kind="stable")]
        middles = np.stack([np.bincount(groups, axis) / members for axis in centres.T], axis=1).astype(np.float32)
        candidates = np.concatenate([touching, _near_pairs(middles, (borders == 0) & (triangles <= _SMALL_TRIANGLES))])
        partners = np.arange(count, dtype=np.int64)
        if _pair_off(candidates.astype(np.int32), triangles, members, partners) == 0:
            break
        kept, numbers = np.unique(np.minimum(partners, np.arange(count)), return_inverse=True)
        groups, pairs, count = numbers[groups], numbers[pairs], len(kept)
    result = np.full(len(is_due), -1, np.int64)
    result[due] = groups
    return result


def _summed(pairs: Array, weights: Array, count: int) -> tuple[Array, Array]:
    first, second = pairs.T
    apart = first != second
    keys, rows = np.unique((np.minimum(first, second) * count + np.maximum(first, second))[apart], return_inverse=True)
    return np.stack(np.divmod(keys, count), axis=1), np.bincount(rows, weights[apart], len(keys))


def _near_pairs(middles: Array, is_alone: BOOL_1D) -> Array:
    """Nearest first."""
    if not is_alone.any():
        return np.zeros((0, 2), np.int64)
    order = split_points(middles, 1)[0]
    pairs = np.concatenate([np.stack([order[:-gap], order[gap:]], axis=1) for gap in range(1, _NEARBY + 1)])
    pairs = pairs[is_alone[pairs].any(axis=1)]
    offsets = middles[pairs[:, 0]].astype(np.float64) - middles[pairs[:, 1]]
    return np.take(pairs, np.argsort((offsets * offsets).sum(axis=1), kind="stable"), axis=0)


@kernel
def _find_contacts(corners: I32_1D, sizes: I32_1D, points: I32_1D, latest: I32_1D, found: Contacts) -> int:
    start, count = 0, 0
    for cluster in range(len(sizes)):
        for corner in range(start, start + 3 * sizes[cluster]):
            point = points[corners[corner]]
            if 0 <= latest[point] < cluster:
                found.points[count], found.pairs[count, 0], found.pairs[count, 1] = point, latest[point], cluster
                count += 1
            latest[point] = cluster
        start += 3 * sizes[cluster]
    return count


@kernel
def _pair_off(candidates: I32_2D, triangles: I64_1D, members: I64_1D, partners: I64_1D) -> int:
    count = 0
    for row in range(len(candidates)):
        a, b = candidates[row, 0], candidates[row, 1]
        most = _MOST_TRIANGLES if min(triangles[a], triangles[b]) <= _SMALL_TRIANGLES else _USUAL_TRIANGLES
        fits = triangles[a] + triangles[b] <= most and members[a] + members[b] <= MOST_PAGE_CLUSTERS
        if fits and partners[a] == a and partners[b] == b:
            partners[a], partners[b] = b, a
            count += 1
    return count
