"""Gives a mesh that was reduced on its UVs the source's attributes, each fitted to what the source has there."""

import math
from dataclasses import replace

import numpy as np

from polykiln.compiler.simplify.attribute_fit import AttributeFit, interpolate
from polykiln.compiler.simplify.fitting import Fitted
from polykiln.compiler.simplify.samples import Samples
from polykiln.compiler.simplify.wedges import Wedges, values_at
from polykiln.core.arrays import BOOL_1D, F32_2D, I32_1D, I32_2D, Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.geometry.compact import drop_unused_vertices
from polykiln.geometry.grouping import first_equal_rows, group_sums, take_rows
from polykiln.geometry.sampling import face_areas, face_normals, unit_rows
from polykiln.geometry.tangents import mikk_tangents
from polykiln.geometry.texture_sampling import corner_shares
from polykiln.geometry.topology import twin_edges
from polykiln.geometry.union_find import lowest_connected

# Where the source had a crease, faces whose own best normals differ by more than this get one too.
CREASE_DEG = 15.0
# Where it was smooth, they must differ by this much, and lie on two sides of a seam.
_KNIFE_EDGE_DEG = 60.0
# Of the surface, in faces with a normal that points inward. Less is a sculpt's stray folds, and is left smooth.
_MOST_INSIDE_OUT_SHARE = 0.05


class Transfer:
    def __init__(
        self, source: Mesh, wedges: Wedges, samples: Samples, fitted: Fitted, corners: I32_2D, values: F32_2D
    ) -> None:
        """`corners` and `values` are those of the `wedges` after the collapses."""
        self._source, self._wedges, self._samples = source, wedges, samples
        self._mesh, self._matches = fitted.mesh, fitted.matches
        # Of a high poly's wedges, few are left.
        left = np.unique(corners)
        self._corners, self._values = np.searchsorted(left, corners).astype(np.int32), values[left]
        self._source_corners = wedges.first_corners[left]
        charts = lowest_connected(wedges.corners, len(wedges.values))
        own_charts, found = charts[wedges.corners[samples.faces, 0]], fitted.matches.faces
        self._in_chart = (found >= 0) & (own_charts == charts[corners[found, 0]])

    def dressed(self, normals: Attribute | None) -> Mesh:
        source, wedges, corners = self._source, self._wedges, self._corners
        solver, wanted = self._problem(Attribute(wedges.values, wedges.corners), self._in_chart & self._is_near_in_uv())
        columns = [slice(2 * index, 2 * index + 2) for index in range(len(source.uv_sets))]
        uv_sets = [
            Attribute(_fit_uvs(solver, self._values[:, two], corners, wanted[:, two]), corners) for two in columns
        ]
        colors = None
        if source.colors:
            values = self._values[:, wedges.first_color :]
            rows = self._shared_rows(values)
            colors = Attribute(np.clip(solver.solve(values, rows, wanted[:, wedges.first_color :]), 0, 1), rows)
        materials = source.material_ids[self._source_corners[corners[:, 0]] // 3]
        mesh = replace(self._mesh, material_ids=materials, normals=normals, colors=colors, uv_sets=tuple(uv_sets))
        mesh = drop_unused_vertices(mesh)
        return replace(mesh, tangents=mikk_tangents(mesh)) if source.tangents and normals and uv_sets else mesh

    def normals_with_their_creases(self) -> Attribute | None:
        """For wedges that were split at the creases."""
        if self._source.normals is None:
            return None
        values = values_at(self._source, self._source.normals, self._source_corners)
        solver, wanted = self._problem(self._source.normals, self._in_chart)
        shared = _fit_normals(solver, wanted, values, rows := self._shared_rows(values))
        areas = face_areas(self._mesh.positions, self._mesh.faces)
        facing = face_normals(self._mesh.positions, self._mesh.faces)
        is_inside_out = (np.vecdot(shared.values[rows], facing[:, None]) < 0).any(axis=1)
        if areas[is_inside_out].sum() <= _MOST_INSIDE_OUT_SHARE * areas.sum():
            return shared
        own = _fit_normals(solver, wanted, values, self._corners).values
        return _fit_normals(solver, wanted, values, _parted_at_knife_edges(rows, self._corners, own, areas))

    def normals_creased_anew(self, heirs: I32_1D) -> Attribute | None:
        """`heirs` gives the vertex that each of the source's was merged into."""
        source, mesh, found = self._source, self._mesh, self._matches.faces
        if source.normals is None:
            return None
        flat = face_normals(mesh.positions, mesh.faces)
        # A sample from round a corner, or from the back of a thin wall, tells nothing of this face.
        solver, wanted = self._problem(
            source.normals, (found >= 0) & (np.vecdot(self._samples.normals, flat[found]) > 0.3)
        )
        vertices, rows = mesh.faces.reshape(-1), np.arange(mesh.faces.size, dtype=np.int32)
        own = _fit_normals(solver, wanted, np.repeat(flat, 3, axis=0), rows.reshape(-1, 3)).values
        is_creased = np.zeros(len(mesh.positions), np.bool_)
        is_creased[heirs[_creased_vertices(source, source.normals)]] = True
        rows = _joined_corners(mesh, own, is_creased[vertices])
        means = group_sums(rows, own)
        # Opposite normals cancel.
        means[rows] += 1e-6 * own[rows]
        return _fit_normals(solver, wanted, unit_rows(means).astype(np.float32), rows.reshape(-1, 3))

    def _problem(self, attribute: Attribute, usable: BOOL_1D) -> tuple[AttributeFit, Array]:
        """The solver for some of the samples, and the source's values at them."""
        samples, matches = self._samples, self._matches
        shares = corner_shares(matches.barycentrics[usable])
        rows = attribute.rows(self._source.faces)[samples.faces[usable]]
        wanted = interpolate(attribute.values, rows, corner_shares(samples.barycentrics[usable]))
        return AttributeFit(len(self._corners), matches.faces[usable], shares, samples.weights[usable]), wanted

    def _is_near_in_uv(self) -> BOOL_1D:
        """False for a sample from the other side of a cut, where a chart meets itself."""
        uvs, found = self._values[:, :2][self._corners], self._matches.faces
        gaps = self._wedges.values[self._wedges.corners[self._samples.faces], :2].mean(axis=1) - uvs.mean(axis=1)[found]
        near: BOOL_1D = np.abs(gaps).max(axis=1) <= 2 * np.ptp(uvs, axis=1).max(axis=1)[found]
        return near

    def _shared_rows(self, values: F32_2D) -> I32_2D:
        """One for each vertex and value, so that both sides of a UV seam keep one normal and one colour."""
        corners = self._corners.reshape(-1)
        return corners[first_equal_rows(values[corners], self._mesh.faces.reshape(-1))].reshape(-1, 3)


def _fit_normals(solver: AttributeFit, wanted: Array, values: F32_2D, rows: I32_2D) -> Attribute:
    return Attribute(unit_rows(solver.solve(values, rows, unit_rows(wanted))), rows)


def _parted_at_knife_edges(rows: I32_2D, wedges: I32_2D, normals: F32_2D, areas: Array) -> I32_2D:
    """The `rows`, but wedges whose own best `normals` are far apart no longer share one.

    When a thin wall's rounded rim collapses, its front and back meet at a seam that was smooth.
    """
    row_of = np.zeros(len(normals), np.int32)
    row_of[wedges] = rows
    parted, waiting = row_of.copy(), np.unique(wedges)
    waiting = waiting[np.argsort(-np.bincount(wedges.reshape(-1), np.repeat(areas, 3))[waiting], kind="stable")]
    while len(waiting):
        firsts, groups = np.unique(row_of[waiting], return_index=True, return_inverse=True)[1:]
        largest = waiting[firsts[groups]]
        parted[waiting] = largest
        is_apart = np.vecdot(normals[waiting], normals[largest]) < math.cos(math.radians(_KNIFE_EDGE_DEG))
        waiting = waiting[is_apart & (waiting != largest)]
    return parted[wedges]


def _creased_vertices(mesh: Mesh, normals: Attribute) -> Array:
    if normals.indices is None:
        return np.zeros(0, np.int32)
    rows = take_rows(first_equal_rows(normals.values), normals.indices)
    one_of_each = np.zeros(len(mesh.positions), np.int32)
    one_of_each[mesh.faces] = rows
    creased: Array = mesh.faces[take_rows(one_of_each, mesh.faces) != rows]
    return creased


def _joined_corners(mesh: Mesh, normals: F32_2D, is_creased: BOOL_1D) -> I32_1D:
    """For each corner, the first that shares its normal."""
    vertices, twins = mesh.faces.reshape(-1), twin_edges(mesh.faces, len(mesh.positions))
    following = np.roll(np.arange(len(twins)).reshape(-1, 3), -1, axis=1).reshape(-1)
    tails = np.flatnonzero((twins >= 0) & (vertices[twins] != vertices))
    across, heads = following[twins[tails]], following[tails]
    agreement = np.minimum(np.vecdot(normals[tails], normals[across]), np.vecdot(normals[heads], normals[twins[tails]]))
    is_soft = ~is_creased[heads] | (agreement > math.cos(math.radians(CREASE_DEG)))
    smooth = np.flatnonzero(~is_creased)
    links = [(tails[is_soft], across[is_soft]), (smooth, first_equal_rows(vertices[:, None])[smooth])]
    return lowest_connected(np.vstack([np.column_stack(pair) for pair in links]).astype(np.int32), len(vertices))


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
