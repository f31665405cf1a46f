"""The cached stages on a cage's limit surface: its heights, its errors, and the triangles that stand in for it."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.simplify import reduce_keeping_uvs
from polykiln.compiler.subdiv.heights import LimitSounder, height_map
from polykiln.compiler.subdiv.surface import as_fans, level_within, limit_mesh
from polykiln.core.arrays import I32_1D
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh, PolyMesh
from polykiln.formats.images import decode_image
from polykiln.geometry.subdivision.uniform import subdivide
from polykiln.geometry.tangents import mikk_tangents
from polykiln.measure.distance import SurfaceDistance
from polykiln.pipeline.atlases import Atlased
from polykiln.pipeline.displacement.stages import height_size
from polykiln.pipeline.expanding.displaced_cages import corner_tangents, displaced_positions, image_sampler
from polykiln.pipeline.graph import Graph, Keyed
from polykiln.pipeline.subdiv.authored import SMOOTH_TRIANGLES, Layers
from polykiln.pipeline.subdiv.cage_stages import Made, start_in
from polykiln.pipeline.subdiv.start import budget_of

_MOST_MEASURED_TRIANGLES = 1_000_000
# The stand-in is reduced from a tessellation with this many times its triangles, or up to four times as many again.
_HEADROOM = 3
# Distances are sampled, and a point's nearest need not be the one that it was moved from.
_REACH_MARGIN = 1.5


@dataclass(frozen=True)
class Relief:
    """A cage's displacement at rest, in the working frame's units."""

    layer_ids: I32_1D  # per face
    layers: tuple[Layers, ...]
    height_sizes: tuple[int, ...] = ()  # of the maps that were baked


@dataclass(frozen=True)
class Errors:
    level: int
    limit: SurfaceDistance
    displaced: SurfaceDistance


def bake_target(graph: Graph, made: Keyed[Made]) -> Keyed[Atlased]:
    """The limit surface, finely enough that its frames are the renderer's."""
    cage = made.value.cage
    if graph.plan.look == "source":
        cage = replace(cage, material_ids=start_in(graph).pages, uv_sets=cage.uv_sets[:1])

    def compute() -> Mesh:
        return limit_mesh(cage, level_within(cage, SMOOTH_TRIANGLES), tangents=True)

    mesh = graph.stages.pull("limit", made.key, compute, store=False)
    return Keyed(made.key, Atlased(mesh, made.value.pages, made.value.warnings))


def sounder_of(graph: Graph, made: Keyed[Made]) -> LimitSounder:
    level = level_within(made.value.cage, SMOOTH_TRIANGLES)
    target = bake_target(graph, made)
    return LimitSounder(graph.high_poly().for_baking, target.value.mesh, level, reach_of(graph, target))


def reach_of(graph: Graph, target: Keyed[Atlased]) -> float:
    """How far the source's own displacement may take it from its cage's limit surface. 0 if it has none."""
    if not start_in(graph).is_displaced:
        return 0.0
    return graph.pull(
        "reach", (target.key,), lambda: _REACH_MARGIN * graph.high_poly().distance_to(target.value.mesh).max
    ).value


def relief_of(graph: Graph, made: Keyed[Made]) -> Keyed[Relief]:
    """A cage that keeps its UVs and materials keeps its own layers, which no bake could better."""
    start, cage = start_in(graph), made.value.cage
    if start.authored and graph.plan.look == "source":
        return Keyed(made.key, Relief(start.authored.layer_ids, start.authored.layers))
    if start.has_source_faces and not start.is_displaced:
        return Keyed(made.key, Relief(np.zeros(cage.face_count, np.int32), ((),)))
    sizes = [height_size(page.size) for page in made.value.pages]

    def compute() -> Relief:
        sounder = sounder_of(graph, made)
        with graph.stages.running("displace"):
            maps = [height_map(sounder, atlas, size) for atlas, size in enumerate(sizes)]
        assert cage.material_ids is not None
        layers = tuple((each.layer("heights"),) if each else () for each in maps)
        return Relief(cage.material_ids, layers, tuple(len(each.pixels) for each in maps if each))

    return graph.pull("heights", (made.key, sizes), compute, ("displace",))


def displaced_mesh(cage: PolyMesh, relief: Relief, level: int) -> Mesh:
    """With the limit surface's normals."""
    still = replace(cage, skin=None, morphs=())
    quads = subdivide(replace(still, material_ids=np.arange(cage.face_count, dtype=np.int32)), level, limit=True)
    assert quads.material_ids is not None and cage.material_ids is not None
    if any(relief.layers):
        has_vectors = any(each.is_vector for layers in relief.layers for each in layers)
        framed = replace(quads, tangents=corner_tangents(quads, 0)) if has_vectors else quads
        materials = [Material(displacements=layers) for layers in relief.layers]
        framed = replace(framed, material_ids=relief.layer_ids[quads.material_ids])
        positions = displaced_positions(framed, materials, image_sampler(functools.cache(decode_image)))
        quads = replace(quads, positions=positions)
    return replace(as_fans(replace(quads, material_ids=cage.material_ids[quads.material_ids])), group_ids=None)


def errors_of(graph: Graph, made: Keyed[Made], relief: Keyed[Relief]) -> Errors:
    cage, is_displaced = made.value.cage, any(relief.value.layers)
    level = level_within(cage, _MOST_MEASURED_TRIANGLES if is_displaced else SMOOTH_TRIANGLES)

    def compute() -> Errors:
        measure = graph.high_poly().distance_to
        with graph.stages.running("levels", "limit"):
            limit = measure(limit_mesh(replace(cage, uv_sets=()), level_within(cage, SMOOTH_TRIANGLES)))
            return Errors(level, limit, measure(displaced_mesh(cage, relief.value, level)) if is_displaced else limit)

    return graph.pull("limit errors", (relief.key,), compute, ("levels",)).value


def stand_in_of(graph: Graph, made: Keyed[Made], relief: Keyed[Relief]) -> Keyed[Mesh]:
    """It lies on the displaced surface, and its normals are fitted to the limit's at the same texels."""
    cage, budget = made.value.cage, budget_of(graph.options)
    has_frames = "normal" in graph.plan.maps or any(each.normal_texture for each in graph.source.materials)

    def compute() -> Mesh:
        with graph.stages.running("simplify"):
            fine = displaced_mesh(cage, relief.value, level_within(cage, 4 * _HEADROOM * budget))
            mesh = reduce_keeping_uvs(fine, [budget], graph.guide)[0] or limit_mesh(cage, 0)
            return replace(mesh, tangents=mikk_tangents(mesh)) if has_frames and mesh.uv_sets else mesh

    return graph.pull("stand-in", (relief.key, budget, has_frames), compute, ("simplify",))
