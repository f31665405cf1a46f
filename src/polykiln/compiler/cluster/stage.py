"""Rounds of grouping and halving. Each group that is halved becomes a page."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from polykiln.compiler.cluster.frontier import Frontier
from polykiln.compiler.cluster.grouping import contacts_of, grouped
from polykiln.compiler.cluster.halving import halved
from polykiln.compiler.cluster.spheres import around_points, around_spheres
from polykiln.compiler.cluster.vertices import MATERIAL, Columns
from polykiln.core.arrays import BOOL_1D, F32_1D, F32_2D, I32_1D, I64_1D, Array
from polykiln.core.clusters import MOST_PAGE_CLUSTERS, NO_PAGE, Page
from polykiln.core.parallel import parallel_map
from polykiln.geometry.unique_rows import unique_rows

Stored = TypeVar("Stored")

ROOT_TRIANGLES = 16
# A page begins to morph just after its last child has gone, and takes a quarter as far again at least, or it would pop.
_MORPH_DELAY, _LEAST_MORPH_SPAN, _MOST_MORPH_SPAN = 1.011, 1.25, 2.0
# A group that keeps more than this waits for other neighbours.
_STUCK_SHARE = 0.85
# A cluster this much coarser than the median sits a round out, or its error would hold back its finer neighbours.
_AHEAD = 3.0
# For the same reason, no group's error goes this far beyond that median. A halving doubles it, or less.
_MOST_LEAP = 5.0


@dataclass(frozen=True, eq=False)
class Record:
    """What the hierarchy needs of a page, under a name that stands in for its number."""

    name: int
    sources: I64_1D  # names, for each cluster
    error: float
    morph_error: float
    sphere: F32_1D
    bounds: F32_1D
    depth: int
    vertex_count: int
    triangle_count: int
    source_triangle_count: int


@dataclass(frozen=True, eq=False)
class Coarsened(Generic[Stored]):
    pages: list[tuple[Record, Stored]]
    left: Frontier | None


def coarsen(
    frontier: Frontier,
    columns: Columns,
    store: Callable[[Page], Stored],
    *,
    least_error: float,
    first_name: int = 0,
    pinned: F32_2D | None = None,
    goal: int | None = None,
) -> Coarsened[Stored]:
    """Make pages until about `goal` triangles are left, and never move the `pinned` places.

    With no goal it goes on to the root, and nothing is left. `store` gets each page with no sources, on any thread.
    """
    pages: list[tuple[Record, Stored]] = []
    names = itertools.count(first_name)
    pinned = np.zeros((0, 3), np.float32) if pinned is None else pinned
    is_selective = True
    while len(frontier.triangles) > (ROOT_TRIANGLES if goal is None else goal):
        errors, before = frontier.clusters["error"], len(frontier.triangles)
        usual = float(np.median(errors)) if is_selective and len(errors) > MOST_PAGE_CLUSTERS else math.inf
        usual = usual or math.inf
        is_due = errors <= _AHEAD * usual
        step = _Round(frontier, is_due, pinned, columns, (least_error, _MOST_LEAP * usual), store)
        results = parallel_map(step.halve, list(zip(step.groups, names, strict=False)))
        made = [page for page, _ in results if page]
        pages += made
        if not made and usual == math.inf:
            break
        waiting = [] if is_due.all() else [frontier.take(np.flatnonzero(~is_due), step.starts)[0]]
        frontier = Frontier.joined([left for _, left in results] + waiting)
        is_selective = len(frontier.triangles) < _STUCK_SHARE * before
    if goal is not None:
        return Coarsened(pages, frontier)
    step = _Round(frontier, np.ones(len(frontier.clusters), np.bool_), pinned, columns, (least_error, 0), store)
    return Coarsened(pages + [step.root(members, next(names)) for members in step.groups], None)


class _Round(Generic[Stored]):
    def __init__(
        self,
        frontier: Frontier,
        is_due: BOOL_1D,
        pinned: F32_2D,
        columns: Columns,
        errors: tuple[float, float],
        store: Callable[[Page], Stored],
    ) -> None:
        self.frontier, self.columns, self.store = frontier, columns, store
        self.least_error, self.most_error = errors
        self.starts = frontier.starts()
        firsts, places = unique_rows(np.concatenate([frontier.vertices[:, :3], pinned]))
        self.places = places[: len(frontier.vertices)]
        contacts = contacts_of(frontier, self.places)
        groups = grouped(frontier, contacts, is_due)
        self.is_locked = np.zeros(len(firsts), np.bool_)
        self.is_locked[places[len(self.places) :]] = True
        self.is_locked[contacts.points[groups[contacts.pairs[:, 0]] != groups[contacts.pairs[:, 1]]]] = True
        order = np.argsort(groups, kind="stable")[np.count_nonzero(~is_due) :]
        self.groups = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)

    def halve(self, task: tuple[Array, int]) -> tuple[tuple[Record, Stored] | None, Frontier]:
        group, vertices = self.frontier.take(task[0], self.starts)
        earliest = self._earliest_morph(group)
        errors = earliest * _LEAST_MORPH_SPAN, self.most_error
        result = halved(group, self.places[vertices], self.is_locked, self.columns, errors)
        if len(result.simplified.triangles) > _STUCK_SHARE * len(group.triangles):
            return None, group
        morph_error = max(earliest, result.error / _MOST_MORPH_SPAN)
        record, stored = self._page(group, task[1], result.vertices, result.ancestors, result.error, morph_error)
        clusters = result.simplified.clusters
        clusters["source"], clusters["error"] = record.name, record.error
        clusters["sphere"], clusters["depth"] = record.sphere, record.depth
        return (record, stored), result.simplified

    def root(self, members: Array, name: int) -> tuple[Record, Stored]:
        group = self.frontier.take(members, self.starts)[0]
        ancestors = np.arange(len(group.vertices), dtype=np.int32)
        return self._page(group, name, group.vertices, ancestors, math.inf, self._earliest_morph(group))

    def _earliest_morph(self, group: Frontier) -> float:
        return max(float(group.clusters["error"].max()) * _MORPH_DELAY, self.least_error / _LEAST_MORPH_SPAN)

    def _page(
        self, group: Frontier, name: int, vertices: F32_2D, ancestors: I32_1D, error: float, morph_error: float
    ) -> tuple[Record, Stored]:
        clusters, bounds = group.clusters, around_points(vertices)
        sphere = around_spheres(np.concatenate([bounds[None], clusters["sphere"][clusters["source"] != NO_PAGE]]))
        page = Page(
            ancestors=ancestors.astype(np.uint16),
            triangles=group.triangles.astype(np.uint16),
            cluster_sizes=clusters["size"].copy(),
            cluster_materials=vertices[group.triangles[group.starts(), 0], MATERIAL].astype(np.int32),
            cluster_sources=np.full(len(clusters), NO_PAGE, np.int32),
            **self.columns.attributes(vertices),
        )
        depth = int(clusters["depth"].max()) + 1
        counts = len(vertices), len(group.triangles), int(clusters["size"][clusters["source"] == NO_PAGE].sum())
        record = Record(name, clusters["source"].copy(), error, morph_error, sphere, bounds, depth, *counts)
        return record, self.store(page)
