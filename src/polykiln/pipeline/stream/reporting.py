"""What a build's report says of its stream, as measured on the file that was written."""

import math
from typing import Any

import numpy as np

from polykiln.core.arrays import F32_2D
from polykiln.core.clusters import ClusteredModel
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.cuts import cut

# Shares of the diagonal: one pixel, where the model is 4,000 pixels across, then 1,000, 250 and 60.
_CUT_SHARES = (0.00025, 0.001, 0.004, 0.016)
# A cut whose pages hold more is left out, so that measuring needs no more memory than a chunk does.
_MOST_OPEN_TRIANGLES = 600_000


def describe_stream(model: ClusteredModel, samples: F32_2D, step: float) -> dict[str, Any]:
    pages, diagonal = model.hierarchy, math.dist(*model.box)
    errors = [share * diagonal for share in _CUT_SHARES]
    errors = [error for error in errors if pages.triangle_counts[pages.errors > error].sum() <= _MOST_OPEN_TRIANGLES]
    return {
        # Rounding moves a point by a quarter of a step on average along any one direction, such as its normal.
        "snapping": {"mean": step / 4, "max": step * math.sqrt(3) / 2},
        "pages": len(pages),
        "clusters": int(pages.cluster_counts.sum()),
        "triangles": int(pages.triangle_counts.sum()),
        "root_triangles": int(pages.triangle_counts[np.isinf(pages.errors)].sum()),
        "depth": int(pages.depths.max()),
        "grid_step": step,
        "cuts": [_measured(model, samples, error) for error in errors],
    }


def _measured(model: ClusteredModel, samples: F32_2D, error: float) -> dict[str, Any]:
    mesh = cut(model, error)
    distances = closest_points(build_bvh(mesh.positions, mesh.faces), samples).distances.astype(np.float64)
    measured = {"mean": distances.mean(), "percentile_99": np.percentile(distances, 99), "max": distances.max()}
    return {
        "error": error,
        "triangles": len(mesh.faces),
        "surface_distance": {name: float(value) for name, value in measured.items()},
    }
