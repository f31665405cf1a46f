"""One level of an asset, with what several checks need to know of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, F32_2D, F32_3D, F64_2D, I32_1D, I32_2D, Array
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, Mesh
from polykiln.formats.surface_shading import SurfaceShader
from polykiln.geometry.grouping import first_equal_rows, number_firsts
from polykiln.geometry.sampling import face_areas, face_normals, unit_rows
from polykiln.geometry.topology import turned, twin_edges
from polykiln.inspection.doctor.findings import Place

_MOST_MARKS = 2000


@dataclass(frozen=True)
class Edges:
    """Edges between two faces, as corners: `here[:, k]` and `there[:, k]` meet at the edge's end k."""

    here: I32_2D
    there: I32_2D

    @classmethod
    def of(cls, faces: I32_2D, vertex_count: int) -> "Edges":
        twins = twin_edges(faces, vertex_count)
        first = np.flatnonzero(twins > np.arange(len(twins)))
        here, there = (np.c_[each, turned(each)] for each in (first, twins[first]))
        # Faces that wind against each other are the two sides of a card, or a fault of another kind.
        agree = faces.ravel()[here[:, 0]] == faces.ravel()[there[:, 1]]
        return cls(here[agree], there[agree, ::-1])

    @property
    def faces(self) -> I32_2D:
        return np.column_stack([self.here[:, 0] // 3, self.there[:, 0] // 3])


@dataclass(frozen=True, eq=False)
class Level:
    number: int
    mesh: Mesh  # as engines draw it, in a frame of diagonal 1: normals and tangents that the file lacks are made
    mikk_tangents: Attribute | None  # made in each mesh's own space, then placed
    states_normals: BOOL_1D  # per face
    states_tangents: BOOL_1D
    materials: Sequence[Material]
    part_names: Sequence[str]
    scene_from_working: F64_2D

    @cached_property
    def shader(self) -> SurfaceShader:
        return SurfaceShader(self.mesh, self.materials)

    @cached_property
    def mikk_shader(self) -> SurfaceShader:
        return SurfaceShader(replace(self.mesh, tangents=self.mikk_tangents), self.materials)

    @cached_property
    def areas(self) -> F32_1D:
        return face_areas(self.mesh.positions, self.mesh.faces)

    @cached_property
    def face_normals(self) -> F32_2D:
        return face_normals(self.mesh.positions, self.mesh.faces)

    @cached_property
    def corner_normals(self) -> F32_3D:
        assert self.mesh.normals
        return unit_rows(self.at_corners(self.mesh.normals))

    @cached_property
    def has_normal_map(self) -> BOOL_1D:
        mapped = np.array([self.shader.texture(material, "normal") is not None for material in self.materials])
        return mapped[self.mesh.material_ids]

    @cached_property
    def welded(self) -> I32_2D:
        """The faces, with each part's vertices at one place taken as one."""
        parts = np.zeros(len(self.mesh.positions), np.int32)
        parts[self.mesh.faces] = self.mesh.part_ids[:, None]
        welded: I32_2D = first_equal_rows(self.mesh.positions, parts)[self.mesh.faces]
        return welded

    @cached_property
    def edges(self) -> Edges:
        return Edges.of(self.welded, len(self.mesh.positions))

    def at_corners(self, attribute: Attribute) -> F32_3D:
        return np.nan_to_num(attribute.values[attribute.rows(self.mesh.faces)], posinf=0, neginf=0)

    def mask(self, faces: Array) -> BOOL_1D:
        chosen = np.zeros(len(self.mesh.faces), np.bool_)
        chosen[faces] = True
        return chosen

    def centers(self, faces: Array) -> F32_2D:
        centers: F32_2D = self.mesh.positions[self.mesh.faces[faces]].mean(axis=1)
        return centers

    def place(self, face: int, point: Array | None = None) -> Place:
        """By default at the face's centre."""
        point = self.centers(np.array([face]))[0] if point is None else point
        x, y, z = (self.scene_from_working @ np.r_[point, 1])[:3].tolist()
        return Place(
            level=self.number,
            part=self.part_names[self.mesh.part_ids[face]] or None,
            material=self.materials[self.mesh.material_ids[face]].name or None,
            position=(x, y, z),
        )


def scatter(weights: Array, count: int) -> tuple[I32_1D, F32_2D]:
    """Seeded points, dealt out in proportion to the faces' weights: the face and barycentrics of each."""
    random, reached = np.random.default_rng(0), np.cumsum(weights, dtype=np.float64)
    marks = (np.arange(count) + random.random(count)) * (reached[-1] / count)
    barycentrics = random.random((count, 2), np.float32)
    outside = barycentrics.sum(axis=1) > 1
    barycentrics[outside] = 1 - barycentrics[outside]
    return np.searchsorted(reached, marks, side="right").clip(max=len(weights) - 1).astype(np.int32), barycentrics


def degrees_between(first: Array, second: Array) -> Array:
    """Of unit vectors."""
    angles: Array = np.degrees(2 * np.arcsin((np.linalg.norm(first - second, axis=-1) / 2).clip(max=1)))
    return angles


def group_means(groups: Array, values: Array, count: int = 0) -> Array:
    means: Array = np.bincount(groups, values, count) / np.maximum(np.bincount(groups, minlength=count), 1)
    return means


def patches_of(points: Array, side: float) -> Array:
    """A number for each point, shared by those in one cell of a grid."""
    patches = first_equal_rows(np.floor(points / side).astype(np.int32))
    number_firsts(patches)
    return patches


def weighted_median(values: Array, weights: Array) -> float:
    return float(np.quantile(values, 0.5, weights=weights.astype(np.float64), method="inverted_cdf"))


def marks(points: Array) -> F32_2D:
    """Few enough to draw."""
    return points[:: len(points) // _MOST_MARKS + 1].astype(np.float32)
