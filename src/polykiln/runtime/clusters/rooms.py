"""How much room the frame's work lists get."""

from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import Array
from polykiln.runtime.clusters.herds import Herd
from polykiln.runtime.clusters.layouts import ENTRY_PAGES, LISTS, RUN_TRIANGLES
from polykiln.runtime.layouts import MOST_CASCADES

ENTRY_BYTES = 8
# In entries, beside what roots take. A million runs hold several triangles for each pixel of 1920 by 1080.
_DETAIL = {"page_list": 1 << 19, "view_runs": 1 << 20, "shadow_runs": 1 << 21, "late_clusters": 1 << 19}
_LEAST_ROOM = 4096
_MOST_ROOT_RUNS = 8


def list_rooms(herds: Sequence[Herd], most_bytes: int) -> Array:
    """No more than twice what every page of every instance would take, which leaves such a list under no pressure."""
    rooms = np.zeros(len(LISTS))
    counts = np.array([herd.placer.most_count for herd in herds], float)
    pages, clusters, runs, root_runs = counts @ np.array([_most_of(herd) for herd in herds])
    instances, eyes = counts.sum(), 1 + MOST_CASCADES
    for name, least, most in (
        ("page_list", instances, eyes * pages),
        ("view_runs", 2 * root_runs, runs),
        ("shadow_runs", 2 * root_runs, MOST_CASCADES * runs),
        ("late_instances", instances, instances),
        ("late_clusters", instances, clusters),
    ):
        rooms[LISTS.index(name)] = min(least + _DETAIL.get(name, 0), 2 * most) + _LEAST_ROOM
    return (rooms * min(most_bytes / (ENTRY_BYTES * rooms.sum()), 1)).astype(np.int64)


def _most_of(herd: Herd) -> tuple[float, float, float, float]:
    """For one instance: the entries of its pages, its clusters, its runs, and its last level's roots' runs."""
    hierarchies = [level.hierarchy for level in herd.levels]
    runs = [each.triangle_counts / RUN_TRIANGLES + each.cluster_counts for each in hierarchies]
    # An impostor has five runs of rows at most.
    return (
        max(len(each) for each in hierarchies) / ENTRY_PAGES + 1,
        max(each.cluster_counts.sum() for each in hierarchies),
        max(5, *(each.sum() for each in runs)),
        min(runs[-1][np.isinf(hierarchies[-1].errors)].sum(), _MOST_ROOT_RUNS),
    )
