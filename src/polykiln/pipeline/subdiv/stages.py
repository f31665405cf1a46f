"""The cached stages of `--as subdiv`: the cage, its atlas, its layers, its weights and the triangles that stand in."""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.bake import surface_detail
from polykiln.compiler.bake.source import triangle_areas
from polykiln.compiler.rig.binding import bind, to_control_points
from polykiln.compiler.simplify import reduce_keeping_uvs
from polykiln.compiler.subdiv.fitting import fitted
from polykiln.compiler.subdiv.heights import LimitSounder, height_map
from polykiln.compiler.subdiv.reducing import reduced_cage
from polykiln.compiler.subdiv.surface import as_fans, level_within, limit_mesh, limit_rows, refined_triangles
from polykiln.compiler.subdiv.unwrapping import to_unwrap, unwrap_cage, with_uvs_of
from polykiln.compiler.subdiv.winding import facing_as
from polykiln.core.arrays import I32_1D
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh, PolyMesh
from polykiln.formats.images import decode_image
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.subdivision.topology import topology_of
from polykiln.geometry.subdivision.uniform import Refinement, subdivide
from polykiln.geometry.tangents import mikk_tangents
from polykiln.geometry.topology import face_components
from polykiln.measure.distance import SurfaceDistance
from polykiln.pipeline.atlases import Atlased, Page, lay_out, layout_size
from polykiln.pipeline.displacement.stages import height_size
from polykiln.pipeline.dressing.texture_sets import sheets_of
from polykiln.pipeline.expanding.displaced_cages import corner_tangents, displaced_positions, image_sampler
from polykiln.pipeline.file_names import distinct_file_names
from polykiln.pipeline.graph import Graph, Keyed
from polykiln.pipeline.motion.stages import skin_within_budgets
from polykiln.pipeline.names import material_names
from polykiln.pipeline.subdiv.authored import SMOOTH_TRIANGLES, Layers
from polykiln.pipeline.subdiv.start import Start, budget_of

_MOST_MEASURED_TRIANGLES = 1_000_000
# The stand-in is reduced from a tessellation with this many times its triangles, or up to four times as many again.
_HEADROOM = 3
# Distances are sampled, and a point's nearest need not be the one that it was moved from.
_REACH_MARGIN = 1.5


@dataclass(frozen=True)
class Made:
    """A cage with the UVs and material ids of its look."""

    cage: PolyMesh
    method: str
    pages: tuple[Page, ...] = ()
    warnings: tuple[str, ...] = ()
    has_source_uvs: bool = True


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


def start_in(graph: Graph) -> Start:
    assert graph.subdiv is not None
    return graph.subdiv


def _bare_cage(graph: Graph) -> Keyed[Made]:
    start, budget, is_baked = start_in(graph), budget_of(graph.options), graph.plan.look == "baked"

    def compute() -> Made:
        if start.cage and start.method == "kept" and not is_baked:
            return Made(start.cage, start.method)
        high_poly = graph.high_poly()
        source, locator = graph.source.mesh, high_poly.for_baking.locator
        with graph.stages.running("cage"):
            if start.cage is None:
                return Made(*reduced_cage(source, budget, graph.guide, locator, lambda m: high_poly.distance_to(m).rms))
            if start.method == "kept":
                return Made(facing_as(start.cage, source, locator), start.method)
            return Made(fitted(start.cage, source, locator, is_even=start.method == "unsubdivided"), start.method)

    return graph.pull("cage", (graph.source_key, budget, start.method, is_baked), compute, ("cage",))


def cage_with_uvs(graph: Graph) -> Keyed[Made]:
    bare, options, start, size = _bare_cage(graph), graph.options, start_in(graph), graph.texture_size
    cage = bare.value.cage
    lays_out = options.texel_density or options.atlases > 1 or options.texture_sets
    if graph.plan.look == "source" or (start.pages is not None and not lays_out):
        if graph.plan.look == "baked":
            cage = replace(cage, material_ids=start.pages, uv_sets=cage.uv_sets[:1], colors=None)
        pages = _own_pages(graph, start) if graph.plan.maps else ()
        return Keyed(f"{bare.key} {graph.plan.look}", replace(bare.value, cage=cage, pages=pages))
    fans = to_unwrap(cage)
    density = options.texel_density and options.texel_density * graph.placement(fans).diagonal
    parts_blend_modes = options.merge and len({piece.alpha_mode for piece in graph.source.pieces}) > 1
    side = size if density or parts_blend_modes else layout_size(size)

    def compute() -> Atlased:
        high_poly = graph.high_poly()
        assert fans.group_ids is not None
        sheets = sheets_of(high_poly, fans, by=options.texture_sets, parts_blend_modes=parts_blend_modes)
        with graph.stages.running("unwrap", "LOD0"):
            return lay_out(
                fans,
                replace(sheets, of_faces=sheets.of_faces[np.searchsorted(fans.group_ids, fans.group_ids)]),
                size=side,
                texels_per_unit=density,
                atlases=options.atlases,
                detail=surface_detail(high_poly.for_baking, fans) if graph.plan.follows_detail else None,
                symmetry=None,
                unwrap=functools.partial(unwrap_cage, cage),
            )

    inputs = bare.key, side, density, options.atlases, options.texture_sets, graph.plan.follows_detail
    laid = graph.pull("unwrap cage", inputs, compute, ("unwrap",))
    pages = laid.value.pages if side == size else laid.value.resized(size).pages
    return Keyed(
        laid.key, Made(with_uvs_of(cage, laid.value.mesh), bare.value.method, pages, laid.value.warnings, False)
    )


def _own_pages(graph: Graph, start: Start) -> tuple[Page, ...]:
    assert start.cage and start.cage.material_ids is not None and start.pages is not None
    fans, size = as_fans(replace(start.cage, material_ids=start.pages)), graph.texture_size
    names, uvs = distinct_file_names(material_names(graph.source.materials)), fans.uv_sets[0]
    labels = [names[each] for each in np.unique(start.cage.material_ids)] if start.pages.any() else [""]

    def page(number: int) -> Page:
        is_own = fans.material_ids == number
        rows, area = uvs.rows(fans.faces)[is_own], float(face_areas(fans.positions, fans.faces[is_own]).sum())
        used = float(triangle_areas(uvs.values[rows]).sum())
        return Page(
            labels[number], size, face_components(rows, len(uvs.values))[1], used, size * math.sqrt(used / area)
        )

    return tuple(map(page, range(len(labels))))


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


def weighted_cage(graph: Graph, made: Keyed[Made]) -> PolyMesh:
    cage = made.value.cage
    if not graph.poses:
        return replace(cage, skin=None, morphs=())

    def compute() -> PolyMesh:
        with graph.stages.running("rig", "cage"):
            bound = cage if cage.skin else _bound(graph, cage)
            return replace(bound, skin=skin_within_budgets(graph, as_fans(bound), 0))

    return graph.pull("rig cage", (made.key, graph.options.bones, graph.options.influences), compute, ("rig",)).value


def _bound(graph: Graph, cage: PolyMesh) -> PolyMesh:
    assert cage.group_ids is not None
    refinement = Refinement(topology_of(cage), 1)
    rows, parts = limit_rows(refinement), refinement.inherit(cage.group_ids).repeat(2)
    limit = Mesh(
        positions=(rows @ cage.positions).astype(np.float32), faces=refined_triangles(refinement), part_ids=parts
    )
    skin, morphs = to_control_points(bind(graph.high_poly().for_baking, limit, np.zeros(0, np.int32)), rows)
    return replace(cage, skin=skin, morphs=morphs)
