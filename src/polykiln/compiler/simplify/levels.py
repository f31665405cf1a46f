"""Coarser levels that keep a mesh's UVs and materials, so that they all draw with the same textures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.simplify.attribute_fit import AttributeFit, corner_shares, interpolate
from polykiln.compiler.simplify.fitting import KEEPING_UVS, fit
from polykiln.compiler.simplify.reduction import Reduction
from polykiln.compiler.simplify.samples import sample_surface
from polykiln.core.arrays import BOOL_1D, F32_2D, I32_1D, I32_2D, Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.parallel import parallel_map
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.compact import drop_unused_vertices
from polykiln.geometry.grouping import first_equal_rows, number_firsts
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.tangents import mikk_tangents
from polykiln.geometry.topology import face_components, twin_edges

# Where seams meet this near each other, in the level's typical edges, they may merge and drag their texels along.
# Otherwise every crumb of a chart would hold its triangles to the last level.
LONGEST_DRAG = 0.4


@dataclass(frozen=True)
class _State:
    """A wedge is a vertex on one side of the seams: all its corners agree in every attribute."""

    mesh: Mesh
    wedges: I32_2D
    wedge_uvs: F32_2D
    descendants: I32_1D


def reduce_keeping_uvs(mesh: Mesh, budgets: Sequence[int]) -> tuple[Mesh | None, ...]:
    """A level for each of the falling `budgets`, or None where the seams hold it above that.

    Its normals are fitted to the mesh's at the same texels, so that one normal map lights both alike.
    """
    wedges, corner_of_wedge = _find_wedges(mesh)
    uvs = np.zeros((len(corner_of_wedge), 2), np.float32)
    if mesh.uv_sets:
        uvs = mesh.uv_sets[0].values[mesh.uv_sets[0].rows(mesh.faces).reshape(-1)[corner_of_wedge]]
    reduction = Reduction(mesh, wedges=wedges, wedge_uvs=uvs)
    reduction.start_lineage()

    def state() -> _State:
        return _State(reduction.mesh(), *reduction.wedges(), reduction.descendants)

    def level(reduced: _State | None) -> Mesh | None:
        if reduced is None or len(reduced.mesh.faces) == 0:
            return None
        return mesh if len(reduced.mesh.faces) == len(mesh.faces) else _dress(mesh, corner_of_wedge, start, reduced)

    def reaches(budget: int) -> bool:
        typical_edge = math.sqrt(2 * area / budget)
        return reduction.reduce(budget, share=0.1, may_fold=False, longest_drag=LONGEST_DRAG * typical_edge)

    start, area = state(), float(face_areas(mesh.positions, mesh.faces).sum(dtype=np.float64))
    states = [state() if reaches(budget) else None for budget in budgets]
    return tuple(parallel_map(level, states))


def _find_wedges(mesh: Mesh) -> tuple[I32_2D, I32_1D]:
    columns = [mesh.faces.reshape(-1, 1), np.repeat(mesh.material_ids, 3)[:, None]]
    for attribute in (mesh.normals, mesh.colors, *mesh.uv_sets):
        if attribute is not None and attribute.indices is not None:
            columns.append(first_equal_rows(attribute.values)[attribute.indices.reshape(-1, 1)])
    wedges = first_equal_rows(np.hstack(columns))
    return wedges.reshape(-1, 3), number_firsts(wedges)


def _dress(source: Mesh, corner_of_wedge: I32_1D, start: _State, reduced: _State) -> Mesh:
    """Fit the reduced mesh's positions, and then every attribute."""
    samples = sample_surface(start.mesh, per_face=2, by_area=8 * len(reduced.mesh.faces))
    heirs = reduced.descendants[start.mesh.faces[samples.faces, 0]]
    fitted = fit(reduced.mesh, build_bvh(start.mesh.positions, start.mesh.faces), samples, heirs, KEEPING_UVS)
    mesh, matches = fitted.mesh, fitted.matches

    chart_of_wedge = np.zeros(len(corner_of_wedge), np.int32)
    chart_of_wedge[start.wedges] = face_components(start.wedges, len(corner_of_wedge))[0][:, None]
    sampled_wedges = start.wedges[samples.faces]
    usable = (matches.faces >= 0) & (
        chart_of_wedge[sampled_wedges[:, 0]] == chart_of_wedge[reduced.wedges[matches.faces, 0]]
    )
    sampled_wedges, sampled_shares = sampled_wedges[usable], corner_shares(samples.barycentrics[usable])
    shares = corner_shares(matches.barycentrics[usable])
    solver = AttributeFit(len(mesh.faces), matches.faces[usable], shares, samples.weights[usable])

    def carry(attribute: Attribute, *, unit: bool = False) -> Attribute:
        # One row for each vertex and value, so that both sides of a UV seam keep one normal.
        own_rows = first_equal_rows(attribute.values)[attribute.rows(source.faces).reshape(-1)[corner_of_wedge]]
        rows = first_equal_rows(np.column_stack([own_rows, source.faces.reshape(-1)[corner_of_wedge]]))
        values = attribute.values[own_rows]
        wanted = interpolate(values, sampled_wedges, sampled_shares)
        values = solver.solve(values, rows[reduced.wedges], _unit(wanted) if unit else wanted)
        return Attribute(_unit(values) if unit else values, rows[reduced.wedges])

    uv_sets = tuple(map(carry, source.uv_sets[1:]))
    if source.uv_sets:
        wanted = interpolate(start.wedge_uvs, sampled_wedges, sampled_shares)
        uvs = _fit_uvs(solver, reduced.wedge_uvs, reduced.wedges, wanted)
        uv_sets = (Attribute(uvs, reduced.wedges), *uv_sets)
    colors = source.colors and carry(source.colors)
    mesh = replace(
        mesh,
        material_ids=source.material_ids[corner_of_wedge[reduced.wedges[:, 0]] // 3],
        normals=source.normals and carry(source.normals, unit=True),
        colors=colors and replace(colors, values=np.clip(colors.values, 0, 1)),
        uv_sets=uv_sets,
    )
    mesh = drop_unused_vertices(mesh)
    return replace(mesh, tangents=mikk_tangents(mesh)) if source.tangents and mesh.normals and uv_sets else mesh


def _fit_uvs(solver: AttributeFit, uvs: F32_2D, wedges: I32_2D, wanted: Array) -> F32_2D:
    """Charts keep their outlines, and no triangle flips or shrinks to less than half."""
    fixed: BOOL_1D = np.zeros(len(uvs), np.bool_)
    on_outline = twin_edges(wedges, len(uvs)).reshape(-1, 3) < 0
    fixed[wedges[on_outline | np.roll(on_outline, 1, axis=1)]] = True
    fitted, areas = solver.solve(uvs, wedges, wanted, fixed), _signed_areas(uvs, wedges)
    while len(spoiled := wedges[_signed_areas(fitted, wedges) * areas < 0.5 * areas * areas]):
        fitted[spoiled] = uvs[spoiled]
    return fitted


def _signed_areas(uvs: F32_2D, wedges: I32_2D) -> Array:
    first, second = (uvs[wedges[:, k]].astype(np.float64) - uvs[wedges[:, 0]] for k in (1, 2))
    areas: Array = first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]
    return areas


def _unit(vectors: Array) -> Array:
    unit: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-20)
    return unit
