"""What fitting minimises at each sample: mostly the distance itself, and steeply more for the few far ones.

Distances count in units of `typical`, their mean.
"""

import math
from typing import Any

from polykiln.core.kernels import inline

# From this many typical distances on, the worst distance matters more than the mean.
OUTLIER = 3.5
# Rounds the loss off near zero, where its slope over the distance would be infinite.
_ROUNDING = 0.1


@inline
def outlier_loss(squared: Any) -> Any:
    return 0.25 * squared * squared / OUTLIER**3


@inline
def loss_of(typical: float, squared_distance: float) -> float:
    squared = squared_distance / (typical * typical)
    return float(math.sqrt(squared + _ROUNDING) + outlier_loss(squared))


@inline
def stiffness_of(typical: float, squared_distance: float) -> float:
    """The loss's slope over the distance: the sample's weight in a round of least squares."""
    squared = squared_distance / (typical * typical)
    return 1.0 / math.sqrt(squared + _ROUNDING) + squared / OUTLIER**3
