"""How much room the frame's work lists get, and how many groups run over them."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for
from polykiln.runtime.clusters.herds import Herd, Herds
from polykiln.runtime.clusters.layouts import ENTRY_PAGES, GROUP_SIZE, LISTS, RUN_TRIANGLES, TALLIES
from polykiln.runtime.layouts import MOST_CASCADES

ENTRY_BYTES = 8
# In entries, beside what roots take. A million runs hold several triangles for each pixel of 1920 by 1080.
_DETAIL = {"page_list": 1 << 19, "view_runs": 1 << 20, "shadow_runs": 1 << 21, "late_clusters": 1 << 19}
# Plants have levels, and so need only this share of that.
_PLANTS_DETAIL = 1 / 4
# Half a million patches cover a picture of 1920 by 1080 a hundred times.
_FILL = {"view_patches": 1 << 20, "shadow_patches": 1 << 20, "billboards": 1 << 19}
# One triangle's patches, or one impostor's bands, on the whole of the largest picture.
_MOST_PATCH_ENTRIES, _MOST_BANDS = 1 << 14, 1 << 10
_LEAST_ROOM = 4096
_MOST_ROOT_RUNS = 8
# Threads stride through each list, whose length only the GPU knows. They must be many: lavapipe ends a thread's
# loops after 65,535 rounds in all.
_MOST_GROUPS = 16384
# There, though, even a group with nothing to do takes long, so a full list takes each thread this many strides.
_SOFTWARE_STRIDES = 16
_FILLED_LISTS = [at for at, name in enumerate(LISTS) if not name.startswith("late")]


class Rooms:
    def __init__(self, gpu: Gpu, herds: Herds) -> None:
        self._herds, self._strides = herds, _SOFTWARE_STRIDES if gpu.is_software else 1
        self.entries = _list_rooms(herds, gpu.largest_buffer)

    def pressure_of(self, counts: Array) -> float:
        """How full the fullest list is. What does not fit those of the second phase is just drawn in the first."""
        lengths, rooms = counts[: 2 * len(LISTS)].tolist(), self.entries.tolist()
        # Where every candidate has a record, those cannot run out.
        room = self._herds.plant_room
        plants = int(counts[TALLIES["plants"]]) / room if room < self._herds.sown_count else 0
        return float(max(plants, *((lengths[2 * at] + lengths[2 * at + 1]) / rooms[at] for at in _FILLED_LISTS)))

    def groups_over(self, name: str, threads_each: int = 1) -> int:
        return self.groups(int(self.entries[LISTS.index(name)]) * threads_each)

    def groups(self, threads: int) -> int:
        return min(groups_for(threads, GROUP_SIZE * self._strides), _MOST_GROUPS)


def _list_rooms(herds: Herds, most_bytes: int) -> Array:
    """No more than twice what every page of every instance would take, which leaves such a list under no pressure."""
    rooms = np.zeros(len(LISTS))
    counts = np.array([herd.most_count for herd in herds.herds], float)
    pages, clusters, runs, root_runs, cut_runs, impostors = counts @ np.array([_most_of(herd) for herd in herds.herds])
    instances, eyes = counts.sum(), 1 + MOST_CASCADES
    detail = {name: room * (1 if herds.placed else _PLANTS_DETAIL) for name, room in _DETAIL.items()} | _FILL
    for name, least, most in (
        ("page_list", instances - impostors, eyes * pages),
        ("view_runs", 2 * root_runs, runs),
        ("shadow_runs", 2 * root_runs, MOST_CASCADES * runs),
        ("late_instances", instances, instances),
        ("late_clusters", instances - impostors, clusters),
        ("view_patches", 0, _MOST_PATCH_ENTRIES * cut_runs),
        ("shadow_patches", 0, MOST_CASCADES * _MOST_PATCH_ENTRIES * cut_runs),
        ("billboards", 2 * impostors, eyes * _MOST_BANDS * impostors),
    ):
        rooms[LISTS.index(name)] = min(least + detail.get(name, 0), 2 * most) + _LEAST_ROOM
    # Even, since a patch takes two entries.
    return (rooms * min(most_bytes / (ENTRY_BYTES * rooms.sum()), 1)).astype(np.int64) & ~1


def _most_of(herd: Herd) -> tuple[float, ...]:
    """For one instance: its pages' entries, its clusters, its runs, its roots' runs, cut-out runs and impostors."""
    hierarchies = [level.hierarchy for level in herd.levels]
    runs = [each.triangle_counts / RUN_TRIANGLES + each.cluster_counts for each in hierarchies]
    # A character's impostor has five runs of rows at most.
    most_runs = max(5, *(each.sum() for each in runs))
    return (
        max(len(each) for each in hierarchies) / ENTRY_PAGES + 1,
        max(each.cluster_counts.sum() for each in hierarchies),
        most_runs,
        0 if herd.impostor else min(runs[-1][np.isinf(hierarchies[-1].errors)].sum(), _MOST_ROOT_RUNS),
        most_runs * any(each.alpha_mode != "opaque" for level in herd.levels for each in level.materials),
        bool(herd.impostor),
    )
