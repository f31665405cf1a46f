"""The cached stages of `--as displaced`. A build of any other form imports none of their code."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from polykiln.compiler.bake.matching import Matcher
from polykiln.compiler.bake.tracing import Tracing
from polykiln.compiler.simplify import simplify
from polykiln.compiler.simplify.hard_edges import reduced_normals
from polykiln.core.mesh import Mesh
from polykiln.measure.distance import SurfaceDistance
from polykiln.pipeline.atlases import Atlased
from polykiln.pipeline.graph import Graph, Keyed

if TYPE_CHECKING:
    from polykiln.compiler.displace import Displaced

# Heights need fewer texels than normals do. Below this size, the gutters would be too narrow to filter in.
_HEIGHT_SHARE, _LEAST_SHRUNK_SIZE = 3 / 4, 1024
# The error is measured at the highest rate, up to 5, that gives no more triangles than this.
_MOST_MEASURED_TRIANGLES, _MOST_MEASURED_LEVEL = 1_000_000, 5


@dataclass(frozen=True)
class MeasuredDisplacement:
    displaced: "Displaced"
    level: int  # of subdivision, at which the `distance` holds
    distance: SurfaceDistance


def is_displaced(graph: Graph) -> bool:
    return graph.options.as_ == "displaced" and not graph.is_preview and not graph.plan.keeps_triangles


def as_base(graph: Graph, shape: Keyed[Mesh]) -> Keyed[Mesh]:
    """A shape that was held to an error bound stays as it was checked."""
    if not is_displaced(graph):
        return shape

    def compute() -> Mesh:
        from polykiln.compiler.displace import fit_base, with_slits_closed

        if graph.max_error is not None:
            return shape.value
        bvh = graph.high_poly().bvh
        with graph.stages.running("displace", "base"):
            base = with_slits_closed(shape.value, bvh, graph.guide.locked_in(shape.value))
            if base is not shape.value:
                base = simplify(base, triangles=len(shape.value.faces), guide=graph.guide)
            base = fit_base(base, bvh, graph.guide.locked_in(base))
            return replace(base, normals=reduced_normals(base, graph.source.mesh))

    return graph.pull("base", (shape.key,), compute, ("displace",))


def height_size(size: int) -> int:
    return max(round(size * _HEIGHT_SHARE), min(size, _LEAST_SHRUNK_SIZE))


def displacement_of(graph: Graph, target: Keyed[Atlased]) -> MeasuredDisplacement:
    base, pages = target.value.mesh, target.value.pages
    sizes = [height_size(page.size) for page in pages]
    # The vectors' UVs take the second set, where engines expect the lightmap's.
    allows_vectors = not graph.options.lightmap_size

    def compute() -> MeasuredDisplacement:
        from polykiln.compiler.displace import displace
        from polykiln.geometry.splitting import split_evenly, split_points

        high_poly = graph.high_poly()
        source, locked = high_poly.for_baking, graph.guide.locked_in(base)
        with graph.stages.running("displace"):
            displaced = displace(source, base, sizes, locked=locked, allows_vectors=allows_vectors)
            level = int(np.clip(np.log2(_MOST_MEASURED_TRIANGLES / len(base.faces)) // 2, 1, _MOST_MEASURED_LEVEL))
            surface = displaced.surface()
            split = split_evenly(surface.owners, 2**level)
            fine = Mesh(positions=split_points(surface, split, surface.own_points), faces=split.triangles)
            return MeasuredDisplacement(displaced, level, high_poly.distance_to(fine))

    return graph.pull("displace", (target.key, sizes, allows_vectors), compute, ("displace",)).value


def matcher_for(graph: Graph, level: int, target: Keyed[Atlased]) -> Callable[[Tracing], Matcher] | None:
    """None where a bake's own rays will do."""
    if level or not is_displaced(graph):
        return None
    from polykiln.compiler.displace.matching import OverhangMatcher

    source, overhangs = graph.high_poly().for_baking, displacement_of(graph, target).displaced.overhangs
    return lambda tracing: OverhangMatcher(source, target.value.mesh, tracing, overhangs)
