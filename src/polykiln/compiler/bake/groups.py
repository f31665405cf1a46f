"""Matching in groups: each group of the target's faces sees its own faces of the source, and nothing else."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.bake.cage import aim_rays
from polykiln.compiler.bake.matching import Matcher, Matches
from polykiln.compiler.bake.source import BakeSource
from polykiln.compiler.bake.tracing import CpuTracing, Tracing
from polykiln.core.arrays import F32_2D, I32_1D, Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.geometry.bvh import bounds_of, build_bvh
from polykiln.geometry.compact import map_attributes
from polykiln.geometry.polygons import faces_by_id
from polykiln.geometry.rays import RayScene

# Of a group's diagonal. What an artist leaves out of a low poly is meant to be baked onto it, even if it stands tall.
_FARTHEST_SHARE = 0.25


@dataclass(frozen=True)
class Group:
    """One that has the whole source shares its search structures."""

    source: BakeSource
    source_faces: I32_1D | None  # where its faces are in the whole source
    target: Mesh

    @classmethod
    def of(cls, whole: BakeSource, source_faces: I32_1D, target: Mesh) -> "Group":
        target = _as_one_part(target)
        if len(source_faces) == len(whole.mesh.faces):
            return cls(whole, None, target)
        mesh = _as_one_part(whole.mesh.take_faces(source_faces))
        rays, bvh = RayScene(mesh.positions, mesh.faces), build_bvh(mesh.positions, mesh.faces)
        return cls(replace(whole, mesh=mesh, rays=rays, bvh=bvh), source_faces, target)


def _as_one_part(mesh: Mesh) -> Mesh:
    """Over a view of the vertices that it spans, so that many small groups cost no more than one large one."""
    first, last = int(mesh.faces.min()), int(mesh.faces.max())
    spanned = slice(first, last + 1)
    mesh = map_attributes(mesh, lambda each: Attribute(each.values[spanned]) if each.indices is None else each)
    parts = np.zeros(len(mesh.faces), np.int32)
    return replace(mesh, positions=mesh.positions[spanned], faces=mesh.faces - np.int32(first), part_ids=parts)


class GroupMatcher(Matcher):
    """Its `source` and `tracing` are the whole model's, so occlusion sees every part."""

    def __init__(
        self, source: BakeSource, tracing: Tracing, groups: Sequence[Group], group_ids: I32_1D, places: I32_1D
    ) -> None:
        """Each face that is baked stands for the face at `places` in the target of the group at `group_ids`."""
        self.source, self.tracing = source, tracing
        self._groups, self._group_ids, self._places = groups, group_ids, places
        self._matchers = [
            Matcher(
                group.source,
                group.target,
                tracing if group.source is source else CpuTracing(group.source.rays),
                farthest=_FARTHEST_SHARE * math.dist(*bounds_of(group.target.positions)),
            )
            for group in groups
        ]

    def match(self, faces: I32_1D, barycentrics: F32_2D) -> Matches:
        rays, places = np.empty((len(faces), 8), np.float32), self._places.take(faces)
        for group, points in faces_by_id(self._group_ids.take(faces)):
            rays[points] = aim_rays(self._matchers[group].cage, places[points], barycentrics[points])
        return self.follow(faces, rays)

    def follow(self, faces: I32_1D, rays: F32_2D) -> Matches:
        count, places = len(faces), self._places.take(faces)
        source_faces, barycentrics = np.empty(count, np.int32), np.empty((count, 2), np.float32)
        heights, areas = np.empty((2, count), np.float32)
        missed: Array = np.zeros(count, np.bool_)
        for group, points in faces_by_id(self._group_ids.take(faces)):
            found, in_whole = (
                self._matchers[group].follow(places[points], rays[points]),
                self._groups[group].source_faces,
            )
            source_faces[points] = found.faces if in_whole is None else in_whole.take(found.faces)
            barycentrics[points], heights[points], areas[points] = found.barycentrics, found.heights, found.face_areas
            missed[points[found.missed]] = True
        return Matches(source_faces, barycentrics, heights, areas, np.flatnonzero(missed), rays)
