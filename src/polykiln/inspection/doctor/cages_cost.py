"""What a subdivision cage costs to draw adaptively, as it is and with other creases."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polykiln.core.arrays import F32_1D, Array
from polykiln.core.mesh import Creases, PolyMesh, Rules
from polykiln.core.plans import Plans
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.subdivision.adaptive import TooCostly, analyse, evaluate
from polykiln.geometry.subdivision.faces import Numbering, number_faces
from polykiln.geometry.subdivision.topology import Topology, topology_of

# A crease moves the surface most along itself: at a face's corners, and halfway along its sides.
_SAMPLES = np.array([(0, 0), (0.5, 0), (1, 0), (1, 0.5), (1, 1), (0.5, 1), (0, 1), (0, 0.5)])
# Every face reads at least a spline's points.
_SPLINE_POINTS = 16


@dataclass(frozen=True, eq=False)
class CageCost:
    mesh: PolyMesh

    @cached_property
    def topology(self) -> Topology:
        return topology_of(self.mesh)

    @cached_property
    def numbering(self) -> Numbering:
        return number_faces(self.mesh)

    @cached_property
    def plans(self) -> Plans | TooCostly:
        try:
            return analyse(self.mesh)
        except TooCostly as refusal:
            return refusal

    @cached_property
    def work(self) -> Array:
        """For each polygon, the points that are weighed and summed for one pose. Zeros if there are no plans."""
        if isinstance(self.plans, TooCostly):
            return np.zeros(self.topology.face_count)
        by_plan = (self.plans.support_counts * self.plans.ring_sizes.astype(np.int64)).clip(_SPLINE_POINTS)
        return np.bincount(self.numbering.polygons, np.append(by_plan, 0)[self.plans.face_plans])

    def with_sharpness(self, of_edges: F32_1D, of_vertices: F32_1D, *, is_chaikin: bool) -> "CageCost":
        creases = Creases(self.topology.edges, of_edges, np.arange(len(of_vertices), dtype=np.int32), of_vertices)
        holes = np.flatnonzero(self.topology.is_hole).astype(np.int32)
        rules = replace(self.mesh.rules or Rules(), is_chaikin=is_chaikin, holes=holes)
        return CageCost(replace(self.mesh, creases=creases, rules=rules))

    def moves_to(self, other: "CageCost", polygons: Array) -> Array:
        """By polygon, how far the other surface is off this one, in diagonals. Only `polygons` are measured."""
        moves = np.zeros(self.topology.face_count)
        if isinstance(self.plans, TooCostly) or isinstance(other.plans, TooCostly):
            return moves
        faces = np.repeat(np.flatnonzero(np.isin(self.numbering.polygons, polygons)), len(_SAMPLES))
        uv, points = np.resize(_SAMPLES, (len(faces), 2)), self.mesh.positions.astype(np.float64)
        points = (points - points.min(axis=0)) / np.linalg.norm(np.ptp(points, axis=0))
        here, by_u, by_v = evaluate(self.plans, points, faces, uv)
        there = evaluate(other.plans, points, faces, uv)[0]
        across = np.vecdot(there - here, unit_rows(np.cross(by_u, by_v)))
        np.maximum.at(moves, self.numbering.polygons[faces], np.nan_to_num(np.abs(across)))
        return moves

    def polygons_at(self, vertices: Array) -> Array:
        """Those that are drawn, with a corner at any of these."""
        polygons: Array = np.unique(self.topology.corner_faces[np.isin(self.topology.corners, vertices)])
        return polygons[~self.topology.is_hole[polygons]]


@dataclass(frozen=True)
class Waste:
    """A finding, before it is placed on a level."""

    code: str
    fault: str
    size: float
    unit: str
    fix: str
    polygons: Array
    worst: int  # one of them


def counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"
