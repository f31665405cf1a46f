"""Gauges: for each edge and each patch's inside, the error that each level takes away, packed for factors.wgsl."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.runtime.tessellation.models.layouts import CODE_OF_ONE, CODES_PER_OCTAVE, MORPH_CODES, MOST_DEPTH

_MOST_DROP = MORPH_CODES + 15


def shared(values: Array, edge_owners: Array) -> Array:
    """By patch, then edge or inside. An edge takes the most of its sides', and the inside no less than its edges."""
    most = np.zeros(edge_owners.size, values.dtype)
    np.maximum.at(most, edge_owners, values[:, :3])
    return np.column_stack([most[edge_owners], np.maximum(values[:, 3], most[edge_owners].max(axis=1))])


def covering(errors: Array, stitches: Array, edge_owners: Array) -> Array:
    """Raised so that, of any edges left coarser than the inside, one is halved before that pattern strays too far.

    `stitches` are by patch, then those edges as bits, the first edge's highest, then depth.
    """
    errors, patches = errors.copy(), np.arange(len(errors))
    for depth in range(MOST_DEPTH):
        # Lone edges come first, since what they are raised to may do for the others.
        for choices in (1, 2, 4), (3, 5, 6), (7,):
            own = shared(errors[:, :, depth], edge_owners)
            for bits in choices:
                edges = np.flatnonzero([bits & 4, bits & 2, bits & 1])
                worst = patches, edges[own[:, edges].argmax(axis=1)]
                own[worst] = np.maximum(own[worst], stitches[:, bits, depth])
            errors[:, :3, depth] = own[:, :3]
    return errors


def pack_gauges(errors: Array, lengths: Array, margins: Array, edge_owners: Array) -> tuple[Array, Array]:
    """A patch's `gauges` and `margins`, from its errors, its longest edge, and how far it strays from its corners."""
    codes = _nested(_codes_of(errors), edge_owners)
    counts = np.count_nonzero(codes, axis=2)
    for depth in range(1, MOST_DEPTH):
        codes[..., depth] = np.maximum(codes[..., depth], codes[..., depth - 1] - _MOST_DROP)
    drops = (-np.diff(codes, axis=2) - MORPH_CODES).clip(0, 15)
    reaches, margins = (shared(_codes_of(each)[:, None].repeat(4, 1), edge_owners) for each in (lengths, margins))
    words = np.stack([codes[..., 0].clip(max=255) | reaches << 8 | counts << 16, np.zeros_like(counts)], axis=2)
    for depth in range(MOST_DEPTH - 1):
        words[..., int(depth < 8)] |= drops[..., depth].astype(np.int64) << (4 * depth if depth < 8 else 4 * depth - 12)
    return words.astype(np.uint32), (margins @ (1 << 8 * np.arange(4))).astype(np.uint32)


def depths_of(gauges: Array) -> Array:
    """The deepest level that each patch can come to."""
    depths: Array = (gauges[..., 0] >> 16 & 15).max(axis=1).astype(np.int64)
    return depths


def _codes_of(lengths: Array) -> Array:
    """Rounded up. Zero stands for no length."""
    with np.errstate(divide="ignore"):
        codes: Array = (np.ceil(CODES_PER_OCTAVE * np.log2(lengths)) + CODE_OF_ONE).clip(0, 255).astype(np.int32)
    return codes


def _nested(codes: Array, edge_owners: Array) -> Array:
    """Raised so that a level has grown in, all round a point, before the next begins there. Nothing then folds."""
    below = np.zeros(len(codes), np.int32)
    for depth in reversed(range(MOST_DEPTH)):
        least = np.where(below > 0, below + MORPH_CODES, 0)
        codes[..., depth] = shared(np.maximum(codes[..., depth], least[:, None]), edge_owners)
        below = codes[:, 3, depth]
    return codes
