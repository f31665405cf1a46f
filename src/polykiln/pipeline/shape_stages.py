"""The cached stages that make geometry: LOD0, and the collision shapes round it."""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import replace

from polykiln.compiler.bake import expect_bake
from polykiln.compiler.collision import Collision, collision_shapes
from polykiln.compiler.simplify import Guide, simplify, simplify_keeping_uvs
from polykiln.compiler.simplify.nearness import Nearness
from polykiln.core.arrays import F64_2D
from polykiln.core.mesh import Mesh
from polykiln.pipeline.exact import unrounded
from polykiln.pipeline.graph import Graph, Keyed
from polykiln.pipeline.levels import (
    Shape,
    bare,
    collapsed_or_proxy,
)
from polykiln.pipeline.mirror import in_partner_parts, partner_parts, simplify_mirrored
from polykiln.pipeline.motion.stages import worst_in_motion
from polykiln.pipeline.preview import clustered
from polykiln.pipeline.symmetry import Symmetry

# The search structures take about as much memory as the simplifier, so a larger source never has both at once.
_MOST_FACES_INDEXED_EARLY = 4_000_000
# Of its error bound: what a mirrored half is held to in turn, until the whole meets the bound.
_TIGHTER_SHARES = (0.8, 0.6, 0.4, 0.2)
# A reduction may stop a few triangles short of its count.
_AT_CEILING = 0.98


def finest_shape(graph: Graph) -> Keyed[Shape]:
    mesh, ceiling, symmetry = graph.source.mesh, graph.plan.ceiling, graph.symmetry
    if graph.plan.keeps_triangles:
        return Keyed(graph.source_key, Shape(bare(mesh)))
    if graph.plan.look == "source":
        return Keyed((kept := on_own_uvs(graph)).key, Shape(bare(kept.value)))

    def compute() -> Shape:
        # Otherwise they are built beside the unwrapper, which leaves more of the cores idle.
        if graph.plan.follows_detail and len(mesh.faces) <= _MOST_FACES_INDEXED_EARLY:
            graph.high_poly().start()
        if graph.plan.maps:
            expect_bake(
                lambda: graph.high_poly().for_baking,
                len(mesh.faces),
                size=graph.texture_size,
                maps=graph.plan.maps,
                device=graph.options.device,
                occlusion_rays=graph.options.occlusion_rays,
            )
        reduce = (
            functools.partial(simplify_mirrored, symmetry)
            if symmetry
            else functools.partial(simplify, worst_in_motion=_in_motion(graph))
        )
        with graph.stages.running("simplify"):
            start = clustered(mesh) if graph.is_preview else mesh
            reduce = functools.partial(reduce, start, triangles=ceiling, draft=graph.is_preview, guide=guide_of(graph))
            reduced = reduce(max_error=graph.max_error)
            if symmetry and graph.max_error:
                reduced = _mirrored_within_bound(graph, symmetry, reduced, reduce)
            if not allows_proxies(graph) or graph.max_error or ceiling is None:
                return Shape(reduced)
            return collapsed_or_proxy(reduced, ceiling, graph.high_poly().proxies)

    return graph.pull("simplify", (graph.source_key, ceiling, graph.max_error, symmetry), compute, ("simplify",))


def on_own_uvs(graph: Graph) -> Keyed[Mesh]:
    mesh, ceiling = graph.source.mesh, graph.plan.ceiling
    if graph.plan.keeps_triangles:
        return Keyed(graph.source_key, mesh)

    def compute() -> Mesh:
        with graph.stages.running("simplify"):
            return simplify_keeping_uvs(
                mesh, triangles=ceiling, max_error=graph.max_error, guide=graph.guide, worst_in_motion=_in_motion(graph)
            )

    return graph.pull("simplify", (graph.source_key, ceiling, graph.max_error, "own UVs"), compute, ("simplify",))


def _mirrored_within_bound(graph: Graph, symmetry: Symmetry, reduced: Mesh, reduce: Callable[..., Mesh]) -> Mesh:
    """The half was measured against its own side, at rest. The whole may need it to keep nearer than that."""
    source, bvh, bound = graph.source.mesh, graph.high_poly().bvh, graph.max_error
    assert bound is not None
    if symmetry.max_distance >= bound:
        return reduced

    def worst(mesh: Mesh) -> float:
        return worst_in_motion(graph, in_partner_parts(mesh, partner_parts(symmetry, mesh, bvh, source.part_ids)))

    nearness = replace(Nearness.to(source, bvh), worst_in_motion=worst if graph.deforms else None)
    ceiling = graph.plan.ceiling or math.inf
    tighter = (reduce(max_error=share * bound) for share in _TIGHTER_SHARES)
    for mesh in itertools.chain([reduced], tighter):
        if nearness.holds(mesh, bound):
            return mesh
        if len(mesh.faces) >= _AT_CEILING * ceiling:
            break
    return reduced


def in_own_pieces(graph: Graph, shape: Keyed[Mesh], meshes: list[Mesh]) -> list[Mesh]:
    """With each mirrored half in the piece that it stands for."""
    symmetry, parts = graph.symmetry, graph.source.mesh.part_ids
    if symmetry is None or len(graph.source.pieces) == 1:
        return meshes
    partners = graph.pull(
        "partners", (shape.key,), lambda: partner_parts(symmetry, shape.value, graph.high_poly().bvh, parts)
    )
    return [in_partner_parts(mesh, partners.value) for mesh in meshes]


def locked_points(graph: Graph) -> F64_2D:
    def compute() -> F64_2D:
        scene, layout = graph.model.read(up=graph.options.up, unit=graph.options.unit), graph.source.layout
        points = graph.source.mesh.positions[graph.guide.locked]
        return unrounded(points, scene, layout.frame.working_from_scene @ layout.scene_from_roots)

    return graph.pull("locks", (graph.source_key,), compute).value


def collision_of(graph: Graph, shape: Keyed[Mesh]) -> Collision | None:
    wanted = graph.options.collision
    if wanted is None or graph.is_preview:
        return None

    def compute() -> Collision:
        with graph.stages.running("collision"):
            return collision_shapes(shape.value, wanted)

    return graph.pull("collision", (shape.key, wanted), compute, ("collision",)).value


def _in_motion(graph: Graph) -> Callable[[Mesh], float] | None:
    return functools.partial(worst_in_motion, graph) if graph.deforms else None


def guide_of(graph: Graph) -> Guide:
    return graph.guide.mirrored(graph.symmetry.axis, graph.symmetry.offset) if graph.symmetry else graph.guide


def allows_proxies(graph: Graph) -> bool:
    """A proxy has none of the source's vertices or UVs, and would fuse a limb to what it rests on."""
    return not (
        graph.is_preview or graph.plan.mirror or graph.options.keep_uvs or graph.guide.has_locks or graph.deforms
    )
