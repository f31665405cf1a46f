"""Skins and morphs from the loose lists in which FBX and USD hold them."""

import numpy as np

from polykiln.core.arrays import I32_1D, Array
from polykiln.core.mesh import Skin
from polykiln.formats.checks import check_indices

# Twice what any engine takes. Every vertex pays for the widest one.
MAX_INFLUENCES = 32


def skin_of(vertices: Array, joints: Array, weights: Array, vertex_count: int, *, spare_joint: int) -> Skin:
    """From a row for each influence. A vertex with none follows `spare_joint`."""
    is_real = (vertices >= 0) & (vertices < vertex_count)
    totals = np.bincount(vertices[is_real], invalid_as_nan(weights[is_real]), vertex_count).astype(np.float32)
    is_felt = (weights > 0) & np.isfinite(weights) & is_real
    vertices, joints, weights = vertices[is_felt], joints[is_felt], weights[is_felt]
    check_indices(joints, spare_joint, "joint")
    order = np.lexsort((-weights, vertices))
    counts = np.bincount(vertices, minlength=vertex_count)
    places = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
    order, places = order[places < MAX_INFLUENCES], places[places < MAX_INFLUENCES]
    shape = (vertex_count, int(places.max(initial=0)) + 1)
    chosen, shares = np.zeros(shape, np.int32), np.zeros(shape)
    chosen[vertices[order], places], shares[vertices[order], places] = joints[order], weights[order]
    chosen[counts == 0, 0], shares[counts == 0, 0] = spare_joint, 1
    return Skin(chosen, (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32), totals)


def invalid_as_nan(weights: Array) -> Array:
    return np.where(np.isfinite(weights) & (weights >= 0), weights, np.nan)


def scattered(offsets: Array, vertices: I32_1D, vertex_count: int) -> Array:
    """A morph's offsets for every vertex, from those of the vertices that move."""
    is_real = (vertices >= 0) & (vertices < vertex_count)
    rows = np.zeros((vertex_count, 3), np.float32)
    rows[vertices[is_real]] = np.nan_to_num(offsets[is_real], posinf=0, neginf=0)
    return rows
