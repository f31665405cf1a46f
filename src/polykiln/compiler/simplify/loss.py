"""What fitting minimises at each sample: mostly the distance itself, and steeply more for the few far ones."""

import math
from typing import NamedTuple

from polykiln.core.kernels import inline


class Loss(NamedTuple):
    typical: float  # the mean distance, which is the unit of the rest
    outlier: float  # from here on, the worst distance matters more than the mean
    outside: float  # the extra weight where the mesh stands outside the source


@inline
def loss_of(loss: Loss, squared_distance: float) -> float:
    squared = squared_distance / (loss.typical * loss.typical)
    return math.sqrt(squared + 0.1) + 0.25 * squared * squared / loss.outlier**3


@inline
def stiffness_of(loss: Loss, squared_distance: float) -> float:
    """The loss's slope over the distance: the sample's weight in a round of least squares."""
    squared = squared_distance / (loss.typical * loss.typical)
    return 1.0 / math.sqrt(squared + 0.1) + squared / loss.outlier**3
