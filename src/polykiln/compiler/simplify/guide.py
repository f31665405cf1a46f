"""What the source asks of every reduction: its locks, its paint, its materials and its poses.

It is looked up by position, so it holds for any mesh that came from the source, at any level, however renumbered.
"""

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.simplify.bending import Bending, linear_functions
from polykiln.compiler.simplify.cards import Cards, Pieces, foliage_faces
from polykiln.compiler.simplify.locks import ON_PLANE, border_vertices, part_boxes
from polykiln.core.arrays import BOOL_1D, F32_1D, F32_2D, F64_2D, I32_1D, U8_1D, Array
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.rig import Pose
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.grouping import first_equal_rows
from polykiln.geometry.occluders import STOPS_AT_BOTH, face_stops
from polykiln.geometry.parts import PartLocator, vertex_parts
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.texture_sampling import corner_shares

# Paint from here up locks: a brush seldom reaches the very last step.
LOCKING_PAINT = 0.99
# How many times an error counts just below that. Each quarter of the scale then about doubles the triangles.
FULL_EMPHASIS = 1000.0
_DEEPEST_REBOUND = 1e-3
# How many times more an error counts where a reduction has strayed, and how far round, in the bounds that it broke.
_SORE_EMPHASIS, _SORE_REACH = 8.0, 1.5
_NO_VERTICES = np.zeros(0, np.intp)


@dataclass(frozen=True)
class Steering:
    """For the vertices of one mesh."""

    locked: Array
    card_corners: Array
    emphasis: F32_1D | None
    bending: F32_2D | None = None


class Guide:
    def __init__(
        self,
        source: Mesh,
        materials: Sequence[Material] = (),
        *,
        paint: F32_1D | None = None,
        lock_border: bool = False,
        bvh: Callable[[], Bvh] | None = None,
        poses: Sequence[Pose] = (),
        moving: BOOL_1D | None = None,
    ) -> None:
        """`paint` is from 0 to 1 at each vertex. `bvh` gives the source's, and is called only if that is needed.

        `poses` are for a source that deforms. `moving` marks the parts that do, or that travel.
        """
        self._bending, self._moving = Bending(source, poses) if poses else None, moving
        self._mirror: F64_2D | None = None
        self.source, self._materials, self._paint = source, materials, paint
        self._bvh = bvh or functools.cache(lambda: build_bvh(source.positions, source.faces))
        self._boxes = part_boxes(source) if lock_border else None
        self.border = np.flatnonzero(border_vertices(source)) if lock_border else _NO_VERTICES
        self.locked = self.border if paint is None else np.union1d(self.border, np.flatnonzero(paint >= LOCKING_PAINT))
        self._locked_places = _places(source, self.locked)
        self._share = 1.0
        self._sore_spots: tuple[tuple[F32_2D, float], ...] = ()

    @property
    def has_locks(self) -> bool:
        return len(self._locked_places) > 0

    def for_half(self, half: Mesh, also_locked: Array = _NO_VERTICES) -> "Guide":
        """For one half of a mirrored asset."""
        guide = copy.copy(self)
        guide._locked_places, guide._share = np.vstack([self._locked_places, _places(half, also_locked)]), 0.5
        return guide

    def steering(self, mesh: Mesh, card_corners: Array = _NO_VERTICES) -> Steering:
        paint = self._paint
        if paint is not None and mesh.positions is not self.source.positions:
            found = closest_points(self._bvh(), mesh.positions)
            paint = np.vecdot(corner_shares(found.barycentrics), paint[self.source.faces[found.faces]])
        emphasis = None if paint is None else FULL_EMPHASIS**paint
        if self._sore_spots:
            emphasis = self._soreness(mesh) * (1 if emphasis is None else emphasis)
        return Steering(self.locked_in(mesh), card_corners, emphasis, self._linear_functions(mesh))

    def minding(self, spots: F32_2D, max_error: float) -> "Guide":
        """With more care for the places where a reduction has strayed about that far."""
        guide = copy.copy(self)
        if self._mirror is not None:
            spots = np.vstack([spots, spots * np.diag(self._mirror)[:3] + self._mirror[:3, 3]], dtype=np.float32)
        guide._sore_spots = (*self._sore_spots, (spots, _SORE_REACH * max_error))
        return guide

    def _soreness(self, mesh: Mesh) -> F32_1D:
        bvh = self._bvh() if mesh.faces is self.source.faces else build_bvh(mesh.positions, mesh.faces)
        soreness = np.ones(len(mesh.positions), np.float32)
        for spots, reach in self._sore_spots:
            alone = np.repeat(np.arange(len(spots), dtype=np.int32)[:, None], 3, axis=1)
            is_sore = closest_points(build_bvh(spots, alone), mesh.positions, reach, near_enough=reach).faces >= 0
            # A broad face has no vertex near.
            below = closest_points(bvh, spots, reach).faces
            is_sore[mesh.faces[below[below >= 0]]] = True
            soreness[is_sore] *= _SORE_EMPHASIS
        return soreness

    @property
    def deforms(self) -> bool:
        return self._bending is not None

    def mirrored(self, axis: int, offset: float) -> "Guide":
        """For a mesh that must bend as its own side does, and as its mirror image's side does."""
        guide = copy.copy(self)
        guide._mirror = np.eye(4)
        guide._mirror[axis, [axis, 3]] = -1, 2 * offset
        return guide

    def _linear_functions(self, mesh: Mesh) -> F32_2D | None:
        if self._bending is None:
            return None
        if mesh.positions is self.source.positions:
            return linear_functions(mesh, self._bending.maps_at_vertices())
        found = self._locator.closest(mesh.positions, vertex_parts(mesh))
        maps = self._bending.maps_at(found.faces, found.barycentrics)
        if self._mirror is not None:
            images = closest_points(self._bvh(), mesh.positions * np.diag(self._mirror)[:3] + self._mirror[:3, 3])
            of_images = self._bending.maps_at(images.faces, images.barycentrics).reshape(len(maps), -1, 4)
            # In another order, or two sides that move alike could cancel.
            maps += np.einsum("vci,ij->vcj", np.roll(of_images, 1, axis=1), self._mirror).reshape(maps.shape)
        return linear_functions(mesh, maps)

    @functools.cached_property
    def _locator(self) -> PartLocator:
        return PartLocator(self.source, self._bvh())

    def locked_in(self, mesh: Mesh) -> Array:
        """A locked vertex never moves, so its position and its part name it."""
        count = len(self._locked_places)
        if count == 0:
            return _NO_VERTICES
        return np.flatnonzero(first_equal_rows(np.vstack([self._locked_places, _places(mesh)]))[count:] < count)

    def within_bounds(self, mesh: Mesh) -> Mesh:
        """With a locked border, no vertex may stand in a neighbour's space."""
        if self._boxes is None:
            return mesh
        parts = vertex_parts(mesh)
        inside = np.clip(mesh.positions, self._boxes[0][parts], self._boxes[1][parts])
        beyond = mesh.positions - inside
        # One that only rounding took off its plane goes back to it. Another would lay its faces flat there.
        inside -= np.where(np.abs(beyond) > ON_PLANE, beyond.clip(-_DEEPEST_REBOUND, _DEEPEST_REBOUND), 0)
        return replace(mesh, positions=np.clip(inside, self._boxes[0][parts], self._boxes[1][parts]))

    def stops(self, mesh: Mesh) -> U8_1D | None:
        """The sides from which each face hides others. None if that is both sides of every face."""
        stops = self._stops_by_material(mesh)
        if self._moving is None:
            return stops
        # What moves will not hide the same place for long.
        return np.where(self._moving[mesh.part_ids], 0, STOPS_AT_BOTH if stops is None else stops).astype(np.uint8)

    def _stops_by_material(self, mesh: Mesh) -> U8_1D | None:
        of_materials = face_stops(np.arange(len(self._materials), dtype=np.int32), self._materials)
        if of_materials is None:
            return None
        if (of_materials == of_materials[0]).all():
            return np.full(len(mesh.faces), of_materials[0])
        return face_stops(self._nearest_materials(mesh.positions[mesh.faces].mean(axis=1)), self._materials)

    def cards(self, mesh: Mesh) -> Cards | None:
        """The mesh's foliage, if it has any. A card with a locked vertex is none."""
        if self._foliage is None:
            return None
        pieces, source = Pieces(mesh), self.source
        # Only its centre is on the source once a card has grown, and a trunk's centre may be nearest to a leaf.
        at_center, on_face = (closest_points(self._bvh(), points) for points in (pieces.centers, pieces.on_a_face))
        nearest = np.where(at_center.distances < on_face.distances, at_center.faces, on_face.faces)
        is_card = pieces.is_open & self._foliage[nearest]
        kinds, locked = source.material_ids[nearest], np.unique(pieces.of_vertex[self.locked_in(mesh)])
        areas = self._share * np.bincount(
            source.material_ids, face_areas(source.positions, source.faces) * self._foliage
        )
        areas -= np.bincount(kinds[locked], (pieces.areas * is_card)[locked], len(areas))
        is_card[locked] = False
        return Cards(mesh, pieces, is_card, kinds, areas) if is_card.any() else None

    def with_coverage(self, mesh: Mesh) -> Mesh:
        """Surviving cards grow to the area that the source's had. That must follow a bake, which they would miss."""
        cards = self.cards(mesh)
        return mesh if cards is None else cards.grown()

    @functools.cached_property
    def _foliage(self) -> Array | None:
        return foliage_faces(self.source, self._materials)

    def _nearest_materials(self, points: Array) -> I32_1D:
        return self.source.material_ids[closest_points(self._bvh(), points).faces]


def _places(mesh: Mesh, vertices: Array | None = None) -> Array:
    if vertices is not None and len(vertices) == 0:
        return np.zeros((0, 4), np.float32)
    chosen = slice(None) if vertices is None else vertices
    return np.column_stack([mesh.positions[chosen], vertex_parts(mesh)[chosen].astype(np.float32)])
