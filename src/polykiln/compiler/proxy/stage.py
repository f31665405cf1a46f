"""Decides which parts of a collapsed level are better off as proxies, from the cheapest evidence to the dearest."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.proxy.remesh import remesh
from polykiln.compiler.simplify import simplify
from polykiln.core.arrays import Array
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.geometry.compact import drop_unused_vertices
from polykiln.geometry.rays import RayScene
from polykiln.geometry.topology import NON_MANIFOLD, face_components, twin_edges
from polykiln.measure.distance import SurfaceDistance
from polykiln.measure.views import Likeness, Views

# A piece of fewer faces has little left to give but itself.
_CRUMB_FACES = 32
# Of a level's faces, those in crumbs or on an edge that does not join exactly two.
_SHATTERED_SHARE = 0.25
# Of the model's silhouette. A proxy of an intricate model loses about this over the root of its triangles, so a part
# that loses less is not worth the attempt. At any count, more than the second share is.
_LIKELY_LOSS, _INTOLERABLE_LOSS = 2.0, 0.08
# Of the collapsed level's error: a proxy has to make up for its own material and bake.
_MOST_ERROR_KEPT = 0.75
_FEWEST_TRIANGLES = 4


@dataclass(frozen=True)
class Proxy:
    mesh: Mesh  # the whole level, with parts and normals
    distance: SurfaceDistance  # between what can be seen of it and of the source


def is_shattered(collapsed: Mesh) -> bool:
    """Whether a proxy may help. It looks at the level alone, so it costs next to nothing."""
    pieces, piece_count = face_components(collapsed.faces, len(collapsed.positions))
    twins = twin_edges(collapsed.faces, len(collapsed.positions))
    if piece_count <= 1 and NON_MANIFOLD not in twins:
        return False
    is_loose = (twins < 0).reshape(-1, 3).any(axis=1)
    return bool(np.mean(is_loose | (np.bincount(pieces)[pieces] < _CRUMB_FACES)) > _SHATTERED_SHARE)


class Proxies:
    """For any number of levels of one source, which is in the working frame."""

    def __init__(self, source: Mesh, materials: Sequence[Material], rays: RayScene, bvh: Bvh) -> None:
        self._source, self._materials = source, materials
        self._views = Views(source, rays, bvh)
        self._part_count = int(source.part_ids.max()) + 1
        self._seen = np.flatnonzero(self._views.covered)
        self._seen_parts = source.part_ids[self._views.hits.faces[self._seen]]

    def distance_to(self, mesh: Mesh) -> SurfaceDistance:
        return self._views.judge(mesh).distance

    def instead_of(self, collapsed: Mesh, triangles: int) -> Proxy | None:
        """None unless it measures clearly better. Each part gets a proxy of its own, or keeps its collapsed faces."""
        before = self._views.judge(collapsed)
        budgets = self._budgets(collapsed, before, triangles)
        made = {part: mesh for part, count in budgets.items() if (mesh := self._remesh(part, count, collapsed))}
        if not made:
            return None
        pieces = [replace(mesh, part_ids=np.full(len(mesh.faces), part, np.int32)) for part, mesh in made.items()]
        rest = drop_unused_vertices(collapsed.take_faces(~np.isin(collapsed.part_ids, list(made))))
        if len(rest.faces) and (left := triangles - sum(len(piece.faces) for piece in pieces)):
            pieces.append(simplify(_joined([rest]), triangles=left))
        mesh = simplify(_joined(pieces))  # for its normals
        after = self._views.judge(mesh)
        return Proxy(mesh, after.distance) if after.error < _MOST_ERROR_KEPT * before.error else None

    def _budgets(self, collapsed: Mesh, likeness: Likeness, triangles: int) -> dict[int, int]:
        """For the parts that lose much of the silhouette, by their share of the view or else of the faces."""
        covered = likeness.hits.faces >= 0
        lost = self._count(self._seen_parts[~covered[self._seen]])
        lost += self._count(collapsed.part_ids[likeness.hits.faces[covered & ~self._views.covered]])
        is_chosen = lost > min(_LIKELY_LOSS / math.sqrt(triangles), _INTOLERABLE_LOSS) * len(self._seen)
        is_chosen &= self._is_solid
        if not is_chosen.any():
            return {}
        faces = self._count(collapsed.part_ids) / len(collapsed.faces)
        by_view = self._count(self._seen_parts) / len(self._seen)
        shares = np.where(is_chosen, np.maximum(faces, by_view), faces)
        counts = (shares / shares.sum() * triangles).astype(int)
        return {part: int(counts[part]) for part in np.flatnonzero(is_chosen & (counts >= _FEWEST_TRIANGLES)).tolist()}

    @functools.cached_property
    def _is_solid(self) -> Array:
        """Not a part that can be seen through, nor one whose near side is culled, as an outline's hull is."""
        views = self._views
        materials = self._source.material_ids[views.hits.faces[self._seen]]
        is_clear = np.array([material.alpha_mode != "opaque" for material in self._materials])[materials]
        is_culled = np.array([material.double_sided is False for material in self._materials])[materials]
        passes = is_clear | (is_culled & views.from_behind(self._source, views.hits, self._seen))
        is_solid: Array = 2 * self._count(self._seen_parts[passes]) < self._count(self._seen_parts)
        return is_solid

    def _count(self, parts: Array) -> Array:
        return np.bincount(parts, minlength=self._part_count)

    def _remesh(self, part: int, triangles: int, collapsed: Mesh) -> Mesh | None:
        views, own = self._views_of(part), collapsed.take_faces(collapsed.part_ids == part)
        return remesh(views, triangles, views.judge(own).error if len(own.faces) else math.inf)

    def _views_of(self, part: int) -> Views:
        is_own = self._source.part_ids == part
        if is_own.all():
            return self._views
        own = drop_unused_vertices(Mesh(positions=self._source.positions, faces=self._source.faces[is_own]))
        return Views(own, RayScene(own.positions, own.faces), build_bvh(own.positions, own.faces))


def _joined(pieces: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0] + [len(piece.positions) for piece in pieces]).tolist()
    return Mesh(
        positions=np.concatenate([piece.positions for piece in pieces]),
        faces=np.concatenate([piece.faces + start for piece, start in zip(pieces, starts, strict=False)]),
        part_ids=np.concatenate([piece.part_ids for piece in pieces]),
    )
