"""The levels after LOD0: on its UVs where that serves, and otherwise reduced freely or as proxies, and baked anew."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from polykiln.compiler.proxy import Proxies, is_shattered
from polykiln.compiler.simplify import Guide, LocksForbidError, reduce_keeping_uvs, simplify, simplify_keeping_uvs
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import build_bvh
from polykiln.measure.distance import SurfaceDistance, surface_distance
from polykiln.pipeline.mirror import reduce_mirrored, simplify_mirrored
from polykiln.pipeline.plan import Goal
from polykiln.pipeline.symmetry import Symmetry

# A second material and its textures are worth it only when the seams cost this many times the error.
TOLERATED_ERROR_RATIO = 3.0
# A lightmap's seams may cost a level with maps of its own this many times the error.
_CARRYING_ERROR_RATIO = 1.5
# In diagonals: half a pixel when the model fills a 1080p screen.
_INVISIBLE_ERROR = 5e-4
ASKED_FOR = "it was asked for"


@dataclass(frozen=True)
class Level:
    mesh: Mesh
    distance: SurfaceDistance
    free_because: str | None = None  # why it has left LOD0's UVs and materials behind
    # For switch distances where LOD0 is mirrored or a proxy: what every level lacks, no switch shows.
    from_finest: SurfaceDistance | None = None
    kind: str = "mesh"  # or "proxy", or "impostor"
    goal: Goal | None = None  # if it was given by its error


@dataclass(frozen=True)
class Shape:
    """LOD0, before it has UVs."""

    mesh: Mesh
    kind: str = "mesh"


def collapsed_or_proxy(collapsed: Mesh, triangles: int, proxies: Callable[[], Proxies]) -> Shape:
    """`proxies` is called only if the collapses have left a wreck."""
    proxy = proxies().instead_of(collapsed, triangles) if is_shattered(collapsed) else None
    return Shape(proxy.mesh, "proxy") if proxy else Shape(collapsed)


def with_proxies(levels: Sequence[Level], budgets: Sequence[int], proxies: Callable[[], Proxies]) -> list[Level]:
    """The levels, with a proxy for each that one would better, of the last ones, which have these `budgets`."""
    finest, *lower = levels
    if finest.kind == "proxy":
        # What a proxy has closed in is no part of its error, nor of the levels that were reduced from it.
        measure = proxies().distance_to
        finest, *lower = (replace(level, distance=measure(level.mesh)) for level in measured_from_finest(levels))
    for index, budget in enumerate(budgets, len(lower) - len(budgets)):
        if is_shattered(mesh := lower[index].mesh) and (proxy := proxies().instead_of(bare(mesh), budget)):
            lower[index] = Level(proxy.mesh, proxy.distance, "a proxy is truer than collapses", kind="proxy")
    return [finest, *lower]


def bare(mesh: Mesh) -> Mesh:
    """The shape and its shading, without what the materials use."""
    return Mesh(positions=mesh.positions, faces=mesh.faces, part_ids=mesh.part_ids, normals=mesh.normals)


def measured_from_finest(levels: Sequence[Level]) -> list[Level]:
    finest = levels[0].mesh
    measure = functools.partial(
        surface_distance, finest.positions, finest.faces, build_bvh(finest.positions, finest.faces)
    )
    return [levels[0], *(replace(level, from_finest=measure(level.mesh)) for level in levels[1:])]


@dataclass(frozen=True)
class Reducer:
    """The ways from LOD0 to a lower level."""

    finest: Level
    measure: Callable[[Mesh], SurfaceDistance]
    symmetry: Symmetry | None
    guide: Guide
    all_free: bool
    keep_uvs: bool
    carried: int = 0  # how many of the last UV sets even a level with maps of its own should keep
    bounds_worst: bool = False

    def freely(self, budget: int) -> Mesh:
        finest = self.finest.mesh
        reduce = functools.partial(simplify_mirrored, self.symmetry) if self.symmetry else simplify
        free = reduce(bare(finest), triangles=budget, guide=self.guide, bounds_worst=self.bounds_worst)
        if not self.carried:
            return free
        (kept,) = self._within_seams(replace(bare(finest), uv_sets=finest.uv_sets[-self.carried :]), [budget])
        return kept if kept and self.measure(kept).rms <= _CARRYING_ERROR_RATIO * self.measure(free).rms else free

    def on_uvs(self, budgets: Sequence[int]) -> Iterator[Mesh | None]:
        """None where the seams hold it above its budget."""
        if not self.keep_uvs:
            return iter(self._within_seams(self.finest.mesh, budgets))
        reduce = functools.partial(simplify_keeping_uvs, guide=self.guide, bounds_worst=self.bounds_worst)
        return (reduce(self.finest.mesh, triangles=budget) for budget in budgets)

    def _within_seams(self, mesh: Mesh, budgets: Sequence[int]) -> tuple[Mesh | None, ...]:
        reduce = functools.partial(reduce_mirrored, self.symmetry) if self.symmetry else reduce_keeping_uvs
        return reduce(mesh, budgets, self.guide, bounds_worst=self.bounds_worst)

    def to_counts(self, budgets: Sequence[int]) -> Iterator[Level]:
        def free_level(budget: int, because: str) -> Level:
            return Level(mesh := self.freely(budget), self.measure(mesh), because)

        if self.all_free or not budgets:
            yield from (free_level(budget, ASKED_FOR) for budget in budgets)
            return
        for budget, reduced in zip(budgets, self.on_uvs(budgets), strict=True):
            if reduced is None:
                yield free_level(budget, "LOD0's seams would hold it above its budget")
                continue
            level = Level(reduced, self.measure(reduced))
            # On a smooth surface, the error of a free reduction doubles as its triangles halve.
            expected = self.finest.distance.rms * len(self.finest.mesh.faces) / budget
            if not self.keep_uvs and level.distance.rms > max(TOLERATED_ERROR_RATIO * expected, _INVISIBLE_ERROR):
                free = free_level(budget, "LOD0's seams would multiply its error")
                if level.distance.rms > TOLERATED_ERROR_RATIO * free.distance.rms:
                    level = free
            yield level


def lower_levels(reducer: Reducer, budgets: Sequence[int], *, listed: int) -> list[Level]:
    """They stop where the locks forbid a budget, unless it is among the first `listed`, which the user gave."""
    levels: list[Level] = []
    try:
        for level in reducer.to_counts(budgets):
            levels.append(level)
    except LocksForbidError:
        if len(levels) < listed:
            raise
    return levels
