"""What fitting minimises at each sample: mostly the distance itself, and steeply more for the few far ones.

Distances count in units of `typical`, their mean.
"""

import math
from typing import Any, NamedTuple

from polykiln.core.kernels import inline

# From this many typical distances on, the worst distance matters more than the mean.
OUTLIER = 3.5
# Rounds the loss off near zero, where its slope over the distance would be infinite.
_ROUNDING = 0.1


class Loss(NamedTuple):
    typical: float
    outliers: float  # 1, or 0 where far samples are lost details that must not pull on what is left


@inline
def outlier_loss(squared: Any) -> Any:
    return 0.25 * squared * squared / OUTLIER**3


@inline
def loss_of(loss: Loss, squared_distance: float) -> float:
    squared = squared_distance / (loss.typical * loss.typical)
    return float(math.sqrt(squared + _ROUNDING) + loss.outliers * outlier_loss(squared))


@inline
def stiffness_of(loss: Loss, squared_distance: float) -> float:
    """The loss's slope over the distance: the sample's weight in a round of least squares."""
    squared = squared_distance / (loss.typical * loss.typical)
    return 1.0 / math.sqrt(squared + _ROUNDING) + loss.outliers * squared / OUTLIER**3
