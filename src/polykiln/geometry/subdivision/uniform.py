"""Refines every face of a mesh alike, with all that it carries."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from polykiln.core.arrays import F32_2D, I32_1D, Array
from polykiln.core.mesh import Attribute, Creases, Morph, PolyMesh, Rules, Skin
from polykiln.core.parallel import parallel_map
from polykiln.geometry.subdivision.limit import Limit
from polykiln.geometry.subdivision.skins import refined_skin
from polykiln.geometry.subdivision.step import Step
from polykiln.geometry.subdivision.topology import Topology, creases_of, topology_of
from polykiln.geometry.subdivision.uvs import seamed_cage


class Refinement:
    """The steps from a cage to one level. That level's own edges are found only if they are asked for."""

    def __init__(self, cage: Topology, levels: int) -> None:
        self.cage = cage
        self.steps: list[Step] = []
        for _ in range(levels):
            self.steps.append(Step(self.topology))

    @property
    def topology(self) -> Topology:
        return self.steps[-1].child if self.steps else self.cage

    @property
    def corners(self) -> I32_1D:
        return self.steps[-1].corners if self.steps else self.cage.corners

    @cached_property
    def limit(self) -> Limit:
        return Limit(self.topology)

    def refine(self, values: F32_2D, *, limit: bool = False) -> F32_2D:
        for step in self.steps:
            values = step.refine(values)
        return self.limit.positions(values) if limit else values

    def inherit(self, of_faces: Array) -> Array:
        """From a value for each face of the cage, one for each refined face."""
        return np.repeat(of_faces, self.cage.face_sizes * 4 ** (len(self.steps) - 1)) if self.steps else of_faces

    def creases(self) -> Creases | None:
        if self.steps and not (self.steps[-1].decay.halves.any() or self.steps[-1].decay.vertex_sharpness.any()):
            return None
        return None if self.cage.is_bilinear else creases_of(self.topology)


def subdivide(mesh: PolyMesh, levels: int, *, limit: bool = False, normals: bool = False) -> PolyMesh:
    """Quads in the order of `step`, less holes and the vertices that no face uses.

    With `limit`, all values are the limit surface's. That, or `normals`, gives the limit's normals, which are split at
    what is still sharp. The cage's own normals and tangents are dropped.
    """
    rules, refinement = mesh.rules or Rules(), Refinement(topology_of(mesh), levels)
    corners, points = refinement.corners, refinement.refine(mesh.positions)
    shading = refinement.limit.normals(points) if limit or normals else None

    def carried(values: F32_2D) -> F32_2D:
        return refinement.refine(values, limit=limit)

    def seamed(attribute: Attribute) -> Attribute:
        cage = seamed_cage(refinement.cage, attribute, rules.linear_uvs)
        own = Refinement(topology_of(cage), levels)
        values = own.refine(cage.positions, limit=limit)
        if attribute.indices is not None or len(values) != len(points):
            return Attribute(values, own.corners)
        by_vertex = np.zeros_like(values)
        by_vertex[corners] = values[own.corners]
        return Attribute(by_vertex)

    def morphed(morph: Morph) -> Morph:
        offsets, turns = refinement.refine(morph.positions), None
        if shading and morph.normals is not None:
            turns = refinement.limit.normals(points + offsets).values - shading.values
            if shading.indices is not None:
                turns, by_sector = np.zeros_like(points), turns
                turns[refinement.limit.sectors.vertices] = by_sector
        return replace(morph, positions=refinement.limit.positions(offsets) if limit else offsets, normals=turns)

    colors = mesh.colors
    refined = PolyMesh(
        positions=refinement.limit.positions(points) if limit else points,
        corners=corners,
        face_starts=np.arange(0, len(corners) + 1, 4, dtype=np.int32) if levels else mesh.face_starts,
        normals=shading,
        uv_sets=tuple(map(seamed, mesh.uv_sets)),
        colors=colors and (Attribute(carried(colors.values)) if colors.indices is None else seamed(colors)),
        skin=mesh.skin and refined_skin(mesh.skin, carried, len(points)),
        morphs=tuple(parallel_map(morphed, mesh.morphs)),
        material_ids=None if mesh.material_ids is None else refinement.inherit(mesh.material_ids),
        group_ids=None if mesh.group_ids is None else refinement.inherit(mesh.group_ids),
        group_names=mesh.group_names,
        creases=refinement.creases(),
        rules=mesh.rules and _rules_without_holes(rules),
        name=mesh.name,
        extras=mesh.extras,
    )
    if refinement.cage.is_hole.any() or not np.bincount(mesh.corners, minlength=len(mesh.positions)).all():
        return _only_faces(refined, ~refinement.inherit(refinement.cage.is_hole))
    return refined


def _rules_without_holes(rules: Rules) -> Rules:
    return replace(rules, holes=rules.holes[:0], boundary="edge-only" if rules.boundary == "none" else rules.boundary)


def _only_faces(mesh: PolyMesh, is_kept: Array) -> PolyMesh:
    """With only the vertices and rows that those use."""
    sizes = np.full(mesh.face_count, 3) if mesh.face_starts is None else np.diff(mesh.face_starts)
    kept_corners = np.repeat(is_kept, sizes)

    def used(indices: Array, count: int) -> tuple[Array, Array]:
        is_used = np.zeros(count, np.bool_)
        is_used[indices[kept_corners]] = True
        return is_used, np.cumsum(is_used, dtype=np.int32) - 1

    is_used, numbers = used(mesh.corners, len(mesh.positions))

    def trimmed(attribute: Attribute) -> Attribute:
        if attribute.indices is None:
            return Attribute(attribute.values[is_used])
        rows, row_numbers = used(attribute.indices, len(attribute.values))
        return Attribute(attribute.values[rows], row_numbers[attribute.indices[kept_corners]])

    return replace(
        mesh,
        positions=mesh.positions[is_used],
        corners=numbers[mesh.corners[kept_corners]],
        face_starts=None if mesh.face_starts is None else np.append(0, np.cumsum(sizes[is_kept])).astype(np.int32),
        normals=mesh.normals and trimmed(mesh.normals),
        uv_sets=tuple(map(trimmed, mesh.uv_sets)),
        colors=mesh.colors and trimmed(mesh.colors),
        skin=mesh.skin and Skin(mesh.skin.joints[is_used], mesh.skin.weights[is_used]),
        morphs=tuple(each.take(is_used) for each in mesh.morphs),
        material_ids=None if mesh.material_ids is None else mesh.material_ids[is_kept],
        group_ids=None if mesh.group_ids is None else mesh.group_ids[is_kept],
        creases=mesh.creases and mesh.creases.renumbered(np.where(is_used, numbers, -1)),
    )
