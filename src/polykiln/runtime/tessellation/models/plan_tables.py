"""A cage's plans as words for the GPU, in which every index is a word's place."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.mesh import PolyMesh
from polykiln.core.plans import KIND_BITS, NODE, SPLINE, Plans
from polykiln.runtime.tessellation.models.layouts import TURNS_SHIFT
from polykiln.runtime.words import Words


class PlanTable:
    """Each face has a row of two words, and each irregular face one of five, as shaders/support.wgsl reads it."""

    def __init__(self, plans: Plans, vertex_count: int, words: Words) -> None:
        sharpness, rings = words.add(plans.sharpness), words.add(plans.rings)
        weights, nodes = words.add(_by_columns(plans)), words.end

        def placed(codes: Array) -> Array:
            index, kind = np.divmod(codes.astype(np.int64), 1 << KIND_BITS)
            index = np.select([kind == NODE, kind == SPLINE], [nodes + 5 * index, sharpness + 4 * index], index)
            return np.asarray(index << KIND_BITS | kind)

        words.add(np.column_stack([placed(plans.nodes[:, :4]), plans.nodes[:, 4]]))
        own = plans.face_plans.clip(min=0)
        counts = np.where(plans.face_plans < 0, 0, plans.support_counts[own]).astype(np.int64)
        own_rings, is_irregular = rings + plans.ring_starts[: len(own)], counts > 0
        rows = [
            own_rings,
            plans.ring_sizes[own],
            weights + plans.weight_starts[own],
            counts,
            np.cumsum(counts) - counts,
        ]
        self.irregulars = words.add(np.column_stack(rows)[is_irregular])
        sources = np.where(is_irregular, self.irregulars + 5 * (np.cumsum(is_irregular) - 1), own_rings)
        turns = plans.turns.astype(np.int64) << TURNS_SHIFT
        self.face_rows = words.add(np.column_stack([placed(plans.roots)[own], sources | turns]))
        self.irregular_count, self.support_count = int(is_irregular.sum()), int(counts.sum())
        self.vertex_count = vertex_count


def add_neighbours(mesh: PolyMesh, words: Words) -> int:
    """For each vertex where its list begins, then where the last ends, then the lists."""
    starts = np.arange(0, len(mesh.corners) + 1, 3) if mesh.face_starts is None else mesh.face_starts
    following = np.roll(mesh.corners, -1)
    following[starts[1:] - 1] = mesh.corners[starts[:-1]]
    pairs = np.unique(np.r_[np.c_[mesh.corners, following], np.c_[following, mesh.corners]], axis=0)
    lists = np.searchsorted(pairs[:, 0], np.arange(len(mesh.positions) + 1))
    return words.add(np.r_[words.end + len(lists) + lists, pairs[:, 1]])


def _by_columns(plans: Plans) -> Array:
    """Each plan's weights transposed, so that neighbouring threads read neighbouring words."""
    weights = plans.weights.copy()
    for start, count, size in zip(plans.weight_starts, plans.support_counts, plans.ring_sizes, strict=False):
        span = slice(start, start + count * size)
        weights[span] = plans.weights[span].reshape(count, size).T.reshape(-1)
    return weights
