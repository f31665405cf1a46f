"""An atlas for a cage. Seams follow its edges, and charts are packed by the outlines of their limits."""

import math
from dataclasses import replace

import numpy as np

from polykiln.compiler.subdiv.surface import as_fans, fan_corners, refined_triangles
from polykiln.compiler.unwrap import Unwrapped
from polykiln.compiler.unwrap.borders import halve
from polykiln.compiler.unwrap.charts import cut_charts
from polykiln.compiler.unwrap.flatten import MAX_WASTE, flatten
from polykiln.compiler.unwrap.groups import renumbered
from polykiln.compiler.unwrap.packing import pack
from polykiln.compiler.unwrap.pieces import cut_pieces, whole_pieces
from polykiln.compiler.unwrap.sharing import share_out
from polykiln.compiler.unwrap.stage import (
    GUTTER_SHARE,
    GUTTER_SLACK,
    MAX_GUTTER_OF_CHART,
    MIN_GUTTER_TEXELS,
    THICKENINGS,
    atlas_warnings,
    signed_areas,
)
from polykiln.compiler.unwrap.surface import FaceGraph, face_graph
from polykiln.core.arrays import F32_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Attribute, Mesh, PolyMesh, Rules
from polykiln.geometry.polygons import face_sizes
from polykiln.geometry.subdivision.topology import topology_of
from polykiln.geometry.subdivision.uniform import Refinement
from polykiln.geometry.subdivision.uvs import uv_cage
from polykiln.geometry.unique_rows import unique_rows

_DIAGONAL_COST = 8
_MOST_HALVINGS, _MOST_MENDS = 12, 3
# At this level, an outline is within a fraction of a texel of its limit.
_LEVEL = 2


def to_unwrap(cage: PolyMesh) -> Mesh:
    """Its fans, at their limit positions. Sharp creases are hard edges."""
    limit = Refinement(topology_of(cage), 0).limit
    shaded = replace(cage, positions=limit.positions(cage.positions), normals=limit.normals(cage.positions))
    return as_fans(replace(shaded, uv_sets=(), colors=None, skin=None, morphs=()))


def with_uvs_of(cage: PolyMesh, fans: Mesh) -> PolyMesh:
    """And with their atlases for materials. A rule that pinned more corners would fold the concave ones."""
    (uvs,), rows, pages = fans.uv_sets, np.empty_like(cage.corners), np.empty(cage.face_count, np.int32)
    rows[fan_corners(cage)], pages[fans.group_ids] = uvs.rows(fans.faces), fans.material_ids
    rules = replace(cage.rules or Rules(), linear_uvs="corners-only")
    return replace(cage, uv_sets=(Attribute(uvs.values, rows),), colors=None, material_ids=pages, rules=rules)


def unwrap_cage(
    cage: PolyMesh, fans: Mesh, *, texture_size: int, detail: F32_1D | None = None, atlases: int = 1
) -> Unwrapped:
    """As `unwrap`, for whole polygons of `to_unwrap(cage)`."""
    assert fans.group_ids is not None
    wanted = max(GUTTER_SHARE, MIN_GUTTER_TEXELS / texture_size)
    charts = _Charts(cage, fans.group_ids, face_graph(fans, THICKENINGS[0], detail), wanted, atlases)
    faces, limit, labels = charts.limit()
    gutter = min(wanted, MAX_GUTTER_OF_CHART / math.ceil(math.sqrt(np.bincount(charts.atlases).max())))
    outlined = Mesh(positions=np.column_stack([limit.real, limit.imag, 0 * limit.real]), faces=faces)
    pieces = whole_pieces(face_graph(outlined, THICKENINGS[0]), labels, limit[faces].ravel(), charts.atlases)
    turns, shifts = pack(pieces, gutter * GUTTER_SLACK)

    owners = charts.labels.repeat(3)
    uvs = charts.attribute((charts.points * turns[owners] + shifts[owners]).conj() + 1j)
    used = float((signed_areas(limit[faces].ravel()) * np.abs(turns[labels]) ** 2).sum())
    return Unwrapped(
        mesh=replace(fans, uv_sets=(uvs,), material_ids=charts.atlases[charts.labels].astype(np.int32)),
        charts=len(turns),
        used_share=used / atlases,
        texels_per_unit=texture_size * math.sqrt(used / charts.graph.areas.sum()),
        gutter_texels=gutter * texture_size,
        warnings=atlas_warnings(len(turns), used / atlases, gutter, wanted),
    )


class _Charts:
    """The unwrapper's, with each polygon whole. `labels` go by triangle, and `points` by corner."""

    def __init__(self, cage: PolyMesh, polygons: Array, graph: FaceGraph, gutter: float, atlases: int) -> None:
        self._cage, self._polygons = cage, polygons
        self._firsts, self._is_own = np.searchsorted(polygons, polygons), np.isin(np.arange(cage.face_count), polygons)
        if self._is_own.sum() < atlases:
            raise PolykilnError(f"{self._is_own.sum():,} faces cannot fill {atlases:,} atlases. Ask for fewer atlases.")
        self._corners = fan_corners(cage)[self._is_own.repeat(face_sizes(cage) - 2)]
        is_diagonal = (graph.links >= 0) & (polygons[graph.links // 3] == polygons.repeat(3))
        self.graph = replace(
            graph, cut_costs=graph.cut_costs * np.where(is_diagonal, _DIAGONAL_COST, 1).astype(np.int32)
        )
        self._flatten(gutter * math.sqrt(graph.areas.sum() / atlases))
        labels, of_charts = share_out(self.graph, self.labels, signed_areas(self.points), atlases)
        pieces = cut_pieces(self.graph, labels, self.points, of_charts, to_fill=False)
        self._relabel(pieces.leaves)
        for _ in range(_MOST_MENDS):
            if not self._mend():
                break
        self.atlases = np.zeros(self.labels.max() + 1, np.int64)
        self.atlases[self.labels] = pieces.atlases[pieces.leaves[self._firsts]]

    def _relabel(self, labels: Array) -> None:
        """One for each connected piece, with each polygon in its first triangle's."""
        connected = self.graph.connected(labels[self._firsts].astype(np.int32))
        self.labels = np.unique(connected[self._firsts], return_inverse=True)[1].astype(np.int32)

    def _flatten(self, gutter: float) -> None:
        graph = self.graph
        charts = cut_charts(graph, gutter)
        self.points, is_pending = charts.points, charts.labels != charts.labels[self._firsts]
        self._relabel(charts.labels)
        for _ in range(_MOST_HALVINGS):
            pending, areas = np.bincount(self.labels, is_pending) > 0, np.bincount(self.labels, graph.areas)
            if not pending.any():
                return
            wastes = flatten(graph, renumbered(pending)[self.labels], MAX_WASTE * areas[pending], gutter, self.points)
            pending[pending] = np.isinf(wastes)
            is_pending, halved = pending[self.labels], pending & (np.bincount(self.labels) > 1)
            if halved.any():
                self._relabel(halve(graph, self.labels, halved, graph.centroids))
        self._set_apart(is_pending)

    def _mend(self) -> bool:
        """Whether the limit of any polygon was folded."""
        faces, limit, _ = self.limit()
        sizes = face_sizes(self._cage)[self._is_own] * 2 * 4 ** (_LEVEL - 1)
        is_folded = np.minimum.reduceat(signed_areas(limit[faces].ravel()), np.cumsum(sizes) - sizes) <= 0
        self._set_apart(np.isin(self._polygons, np.flatnonzero(self._is_own)[is_folded]))
        return bool(is_folded.any())

    def _set_apart(self, chosen: Array) -> None:
        """These polygons become charts of their own, and regular."""
        sides, areas = face_sizes(self._cage)[self._polygons], np.bincount(self._firsts, self.graph.areas)[self._firsts]
        radii = np.sqrt(2 * areas / (sides * np.sin(2 * np.pi / sides)))
        regular = radii[:, None] * np.exp(2j * np.pi * (self._corners - self._corners[:, :1]) / sides[:, None])
        self.points.reshape(-1, 3)[chosen] = regular[chosen]
        self._relabel(np.where(chosen, self.labels.max() + 1 + self._firsts, self.labels))

    def attribute(self, points: Array) -> Attribute:
        """A row for each vertex in each chart."""
        values = points.astype(np.complex64).view(np.float32).reshape(-1, 2)
        flat = self.points.astype(np.complex64).view(np.int32).reshape(-1, 2)
        firsts, rows = unique_rows(np.column_stack([flat, self.graph.faces.ravel(), self.labels.repeat(3)]))
        return Attribute(values[firsts], rows.reshape(-1, 3))

    def limit(self) -> tuple[Array, Array, Array]:
        """Fine triangles, their vertices in the plane, and their charts."""
        cage, own = self._cage, self.attribute(self.points)
        rows, labels = np.full_like(cage.corners, len(own.values)), np.zeros(cage.face_count, np.int32)
        rows[self._corners], labels[self._polygons] = own.indices, self.labels
        uvs = Attribute(np.pad(own.values, ((0, 1), (0, 0))), rows)
        flat = uv_cage(replace(cage, uv_sets=(uvs,), rules=replace(cage.rules or Rules(), linear_uvs="corners-only")))
        refinement = Refinement(topology_of(flat), _LEVEL)
        limit, is_own = refinement.refine(flat.positions, limit=True), refinement.inherit(self._is_own).repeat(2)
        points = limit[:, 0].astype(np.float64) + 1j * limit[:, 1]
        return refined_triangles(refinement)[is_own], points, refinement.inherit(labels).repeat(2)[is_own]
