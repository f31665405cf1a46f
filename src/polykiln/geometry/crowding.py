"""How dear a ray is that starts on a mesh."""

import numpy as np

from polykiln.core.arrays import F32_2D, I32_2D

# Well above that of dirty CAD, whose long slivers have large boxes.
USUAL_CROWDING = 25.0
_ORIGINS, _BOXES = 256, 2048


def crowding(positions: F32_2D, faces: I32_2D) -> float:
    """An estimate of how many other faces' boxes hold a face's middle, all of which a ray from there may have to try.

    It is a handful on a real surface, but grows with the count where faces stand round one edge like pages.
    """
    random = np.random.default_rng(0)
    origins, others = random.integers(len(faces), size=_ORIGINS), random.integers(len(faces), size=_BOXES)
    middles, corners = positions[faces[origins]].mean(axis=1), positions[faces[others]]
    is_inside = origins[:, None] != others
    for axis in range(3):
        middle, reached = middles[:, axis, None], corners[:, :, axis]
        is_inside &= (reached.min(axis=1) <= middle) & (middle <= reached.max(axis=1))
    return float(is_inside.mean()) * len(faces)
