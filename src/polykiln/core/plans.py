"""A cage's limit surface as tables: each face is a bicubic patch, or a quadtree of them (Brainerd et al. 2016).

"Faces" here are numbered as Ptex numbers them. A quad is one, with (0, 0), (1, 0), (1, 1) and (0, 1) at its corners.
Any other polygon is one for each corner, with (0, 0) there, (1, 0) halfway along the next edge, (1, 1) in its middle.

A face is first turned: `turns` times, (u, v) becomes (v, 1 - u). Its plan then gives a root code, and while the code is
a node, the point goes into one of its quarters, `(u >= 0.5) + 2 * (v >= 0.5)`, and takes that quarter's code.

| Kind | Its index names | The patch's 16 points, in rows along u |
|---|---|---|
| NODE | A row of `nodes` | |
| SPLINE | A row of `sharpness` | At the root, the face's ring. Else the quarter's 4 by 4 of its node's 5 by 5 |
| CAP | Its first support | 16 supports, as a Bézier patch |

A support is a weighted sum of the face's ring. A spline is the product of two cubic B-spline curves, each with the
creases of its two ends. Beyond an infinitely sharp end the point is extrapolated, so the one that is stored is unused.
"""

from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, I32_2D

FACE_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
# A code is `index << KIND_BITS | kind`.
NODE, SPLINE, CAP = range(3)
KIND_BITS = 2


@dataclass(frozen=True)
class Plans:
    # By face.
    face_plans: I32_1D  # -1 for a hole
    turns: I32_1D
    ring_starts: I32_1D  # into `rings`, for as many as its plan's `ring_sizes`
    rings: I32_1D  # vertices of the cage
    # By plan.
    roots: I32_1D  # codes
    ring_sizes: I32_1D
    support_counts: I32_1D  # none where the root is a spline
    weight_starts: I32_1D  # into `weights`, for a row of `ring_sizes` for each support
    weights: F32_1D
    nodes: I32_2D  # four codes, then the first of its 25 supports, which count from the plan's first
    sharpness: F32_2D  # at u = 0, u = 1, v = 0 and v = 1
