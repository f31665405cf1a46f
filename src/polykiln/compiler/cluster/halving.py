"""One group to half its triangles, with its border locked."""

from dataclasses import dataclass

import numpy as np

from polykiln.compiler.cluster.collapsing import collapse, conclude
from polykiln.compiler.cluster.frontier import WITNESSES, Frontier, into_clusters
from polykiln.compiler.cluster.patch import patch_of, trial_for
from polykiln.compiler.cluster.vertices import Columns
from polykiln.core.arrays import BOOL_1D, F32_2D, I32_1D
from polykiln.core.clusters import CLUSTER_TRIANGLES
from polykiln.geometry.unique_rows import unique_rows


@dataclass(frozen=True, eq=False)
class Halved:
    vertices: F32_2D  # the group's, then those that serve only as ancestors
    ancestors: I32_1D
    simplified: Frontier  # whose clusters have no source yet
    error: float


def halved(
    group: Frontier, places: I32_1D, is_locked: BOOL_1D, columns: Columns, errors: tuple[float, float]
) -> Halved:
    """`places` has a number for the place of each vertex, and `is_locked` is indexed by it. `errors` are bounds."""
    firsts, points = unique_rows(places[:, None])
    patch = patch_of(group, points, firsts, is_locked[places[firsts]], columns)
    error = collapse(patch, trial_for(patch), np.empty(len(firsts)), _goal(len(group.triangles)), *errors)
    ends, traces = np.empty_like(points), np.full_like(group.traces, np.nan)
    conclude(patch, points, ends, traces, np.empty(WITNESSES))

    # A wedge that found no counterpart has moved, and has kept its attributes.
    numbers = np.arange(len(points), dtype=np.int32)
    dragged = np.flatnonzero((patch.wedge_heirs == numbers) & (ends != points))
    vertices = np.concatenate([group.vertices, group.vertices[dragged]])
    vertices[len(points) :, :3] = patch.points[ends[dragged], :3]
    extras = np.arange(len(points), len(vertices), dtype=np.int32)
    numbers[dragged] = extras
    ancestors = np.concatenate([numbers[patch.wedge_heirs], extras])

    alive = np.flatnonzero(patch.is_alive)
    corners = ancestors.take(group.triangles.take(alive, axis=0)).reshape(-1, 1)
    used, triangles = unique_rows(corners)
    left, triangles = vertices.take(corners.take(used), axis=0), triangles.reshape(-1, 3)
    order, clusters = into_clusters(left, triangles)
    simplified = Frontier(left, triangles.take(order, axis=0), traces.take(alive[order], axis=0), clusters)
    return Halved(vertices, ancestors, simplified, error)


def _goal(triangles: int) -> int:
    """Half, in whole clusters where there are several."""
    if triangles < 4 * CLUSTER_TRIANGLES:
        return max(triangles // 2, 1)
    return CLUSTER_TRIANGLES * round(triangles / (2 * CLUSTER_TRIANGLES))
