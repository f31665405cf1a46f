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
from polykiln.pipeline.symmetry import Symmetry

# A second material and its textures are worth it only when the seams cost this many times the error.
_TOLERATED_ERROR_RATIO = 3.0
# In diagonals: half a pixel when the model fills a 1080p screen.
_INVISIBLE_ERROR = 5e-4


@dataclass(frozen=True)
class Level:
    mesh: Mesh
    distance: SurfaceDistance
    free_because: str | None = None  # why it has left LOD0's UVs and materials behind
    # For switch distances where LOD0 is mirrored or a proxy: what every level lacks, no switch shows.
    from_finest: SurfaceDistance | None = None
    kind: str = "mesh"  # or "proxy", or "impostor"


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
    """LOD0 and the lower levels, with a proxy for each of those that one would better."""
    finest, *lower = levels
    if finest.kind == "proxy":
        # What a proxy has closed in is no part of its error, nor of the levels that were reduced from it.
        measure = proxies().distance_to
        finest, *lower = (replace(level, distance=measure(level.mesh)) for level in measured_from_finest(levels))
    for index, (level, budget) in enumerate(zip(lower, budgets, strict=False)):
        if is_shattered(level.mesh) and (proxy := proxies().instead_of(bare(level.mesh), budget)):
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


def lower_levels(
    finest: Level,
    budgets: Sequence[int],
    measure: Callable[[Mesh], SurfaceDistance],
    symmetry: Symmetry | None,
    *,
    all_free: bool,
    guide: Guide | None = None,
    keep_uvs: bool = False,
    listed: int = 0,
) -> list[Level]:
    """They stop where the locks forbid a budget, unless it is among the first `listed`, which the user gave."""
    levels: list[Level] = []
    try:
        for level in _lower_levels(finest, budgets, measure, symmetry, all_free, guide, keep_uvs):
            levels.append(level)
    except LocksForbidError:
        if len(levels) < listed:
            raise
    return levels


def _lower_levels(
    finest: Level,
    budgets: Sequence[int],
    measure: Callable[[Mesh], SurfaceDistance],
    symmetry: Symmetry | None,
    all_free: bool,
    guide: Guide | None,
    keep_uvs: bool,
) -> Iterator[Level]:
    reduce = functools.partial(simplify_mirrored, symmetry) if symmetry else simplify
    reduce_on_atlas = functools.partial(reduce_mirrored, symmetry) if symmetry else reduce_keeping_uvs

    def reduce_freely(budget: int, because: str) -> Level:
        mesh = reduce(bare(finest.mesh), triangles=budget, guide=guide)
        return Level(mesh, measure(mesh), because)

    if all_free or not budgets:
        yield from (reduce_freely(budget, "it was asked for") for budget in budgets)
        return
    if keep_uvs:
        kept = (simplify_keeping_uvs(finest.mesh, triangles=budget, guide=guide) for budget in budgets)
        yield from (Level(mesh, measure(mesh)) for mesh in kept)
        return
    for budget, reduced in zip(budgets, reduce_on_atlas(finest.mesh, budgets, guide), strict=True):
        if reduced is None:
            yield reduce_freely(budget, "LOD0's seams would hold it above its budget")
            continue
        level = Level(reduced, measure(reduced))
        # On a smooth surface, the error of a free reduction doubles as its triangles halve.
        expected = finest.distance.rms * len(finest.mesh.faces) / budget
        if level.distance.rms > max(_TOLERATED_ERROR_RATIO * expected, _INVISIBLE_ERROR):
            free = reduce_freely(budget, "LOD0's seams would multiply its error")
            if level.distance.rms > _TOLERATED_ERROR_RATIO * free.distance.rms:
                level = free
        yield level
