"""The cached stages that make the cage of `--as subdiv`: its faces, its atlas and its weights."""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.bake import surface_detail
from polykiln.compiler.bake.source import triangle_areas
from polykiln.compiler.rig.binding import bind, to_control_points
from polykiln.compiler.subdiv.fitting import fitted
from polykiln.compiler.subdiv.reducing import reduced_cage
from polykiln.compiler.subdiv.surface import as_fans, limit_rows, refined_triangles
from polykiln.compiler.subdiv.unwrapping import to_unwrap, unwrap_cage, with_uvs_of
from polykiln.compiler.subdiv.winding import facing_as
from polykiln.core.mesh import Mesh, PolyMesh
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.subdivision.topology import topology_of
from polykiln.geometry.subdivision.uniform import Refinement
from polykiln.geometry.topology import face_components
from polykiln.pipeline.atlases import Atlased, Page, lay_out, layout_size
from polykiln.pipeline.dressing.texture_sets import sheets_of
from polykiln.pipeline.file_names import distinct_file_names
from polykiln.pipeline.graph import Graph, Keyed
from polykiln.pipeline.motion.stages import skin_within_budgets
from polykiln.pipeline.names import material_names
from polykiln.pipeline.subdiv.start import Start, budget_of


@dataclass(frozen=True)
class Made:
    """A cage with the UVs and material ids of its look."""

    cage: PolyMesh
    method: str
    pages: tuple[Page, ...] = ()
    warnings: tuple[str, ...] = ()
    has_source_uvs: bool = True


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
