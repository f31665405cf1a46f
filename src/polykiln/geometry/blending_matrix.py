"""Interpolation over triangles as a sparse matrix, for least squares."""

import numpy as np
from scipy import sparse

from polykiln.core.arrays import Array


def blending_matrix(corners: Array, shares: Array, vertex_count: int) -> sparse.csr_array:
    """From vertices to points, each of which has three `corners` and a share of each."""
    starts = np.arange(len(corners) + 1) * 3
    return sparse.csr_array((shares.reshape(-1), corners.reshape(-1), starts), (len(corners), vertex_count))
