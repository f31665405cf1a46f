"""Random numbers that hang on a seed alone. `chance.wgsl` gives the same bits."""

import numpy as np

from polykiln.core.arrays import F64_1D, Array

_GOLDEN = 0x9E3779B9  # 2^32 over the golden ratio, whose multiples stay far apart


def _mixed(words: Array) -> Array:
    """MurmurHash3's last step, in which each bit of the input turns half of the output's."""
    words = (words ^ (words >> 16)) * np.uint32(0x85EBCA6B)
    words = (words ^ (words >> 13)) * np.uint32(0xC2B2AE35)
    return np.asarray(words ^ (words >> 16))


def random_word(seeds: Array | int, draws: Array | int) -> Array:
    """32 bits for each pair, in at least one dimension."""
    seeds, draws = (np.atleast_1d(each).astype(np.uint32, copy=False) for each in (seeds, draws))
    return _mixed(seeds ^ _mixed((draws + np.uint32(1)) * np.uint32(_GOLDEN)))


def random_share(seeds: Array | int, draws: Array | int) -> F64_1D:
    """From 0 to just under 1, in steps that a float32 holds exactly."""
    return (random_word(seeds, draws) >> 8) / float(1 << 24)


def stream_of(seed: int) -> int:
    """An arrangement's seed, stirred so that neighbouring ones share nothing. A copy's is a draw from it."""
    return int(random_word(seed, 0)[0])
