"""The roles that are tessellated, as instances of shapes: what is settled before any buffer is made."""

from collections import defaultdict

import numpy as np

from polykiln.core.arrays import Array
from polykiln.runtime.cast import Cast, Staging
from polykiln.runtime.deforming import stretches_of
from polykiln.runtime.pieces import Piece, Pools
from polykiln.runtime.roles import Role
from polykiln.runtime.tessellation.models.budget import size_for
from polykiln.runtime.tessellation.models.cage_shapes import CageShape
from polykiln.runtime.tessellation.models.layers import Layers
from polykiln.runtime.tessellation.models.layouts import INSTANCE, MOST_DEPTH, SURFACES
from polykiln.runtime.tessellation.models.posed_cages import PosedCages
from polykiln.runtime.tessellation.models.shapes import Shape, shell_rows
from polykiln.runtime.tessellation.room import Room
from polykiln.runtime.words import NOWHERE
from polykiln.runtime.world import Placement, World


class Troupe:
    def __init__(self, world: World, cast: Cast, pools: Pools, room: Room) -> None:
        self._materials, self._words = pools.materials, room.patterns
        self._shapes: dict[tuple[Piece, str, bool], Shape] = {}
        self._patch_count = 0
        # By instance.
        self.roles: list[Role] = []
        self.shape_of: list[Shape] = []
        numbers: list[int] = []
        pieces: list[int] = []
        for group in _meshes_shown(cast):
            roles = [cast.roles[number] for number in group]
            shape = self._shape([role.part.piece for role in roles], cast.actors[roles[0].actor].placement)
            self.roles += roles
            self.shape_of += [shape] * len(roles)
            numbers += group
            pieces += range(len(roles))
        self.shapes = list(self._shapes.values())
        self.layers = Layers(
            {
                piece.material: layers
                for shape in self.shapes
                for piece, layers in zip(shape.table.pieces, shape.layers, strict=True)
                if layers
            }
        )
        self._numbers = np.array(numbers)
        self.at_rest = INSTANCE.zeros(len(numbers))
        self.vector_count = 0
        self.shells: dict[int, Array] = {}  # by their places among the vectors
        for shape in self.shapes:
            if isinstance(shape, CageShape):
                shape.take_room(self._new_vectors)
        self._resting_shells: dict[Piece, int] = {}
        for at, (role, shape, piece) in enumerate(zip(self.roles, self.shape_of, pieces, strict=True)):
            self.at_rest[at] = self._instance(role, shape, piece, cast.actors[role.actor].placement)[0]
        counts = [role.part.piece.index_count // 3 for role in self.roles]
        self.root_count = sum(counts)
        self.at_rest["record"], self.at_rest["first_root"] = self._numbers + 1, np.cumsum([0, *counts[:-1]])
        size = size_for(room, counts, self.at_rest["pin"].tolist(), world.triangle_budget)

        self.posed = self.at_rest.copy()
        self.posed["base_vertex"] = [role.base_vertex for role in self.roles]
        # By the first vertex of a posed copy: its instances, and where its directions are at rest and in the pose.
        self._posed_by: dict[int, list[int]] = defaultdict(list)
        self.skinned_shells: dict[int, tuple[int, int]] = {}
        self.cages = PosedCages(cast, self._new_vectors)
        for at, (role, shape) in enumerate(zip(self.roles, self.shape_of, strict=True)):
            if isinstance(shape, CageShape):
                self._posed_by[self.cages.add(at, shape, role)].append(at)
            elif role.part.skeleton is not None:
                self._posed_by[role.base_vertex].append(at)
                if (resting := int(self.at_rest["first_shell"][at])) != NOWHERE:
                    self.posed["first_shell"][at] = copy = self._new_shell(role.part.piece)
                    self.skinned_shells[role.base_vertex] = resting, copy
        self.cages.take_room()
        # Each state has a stream for what is mirrored, after one for what is not.
        states = list(dict.fromkeys(role.state for role in self.roles))
        streams = [state._replace(is_mirrored=each) for state in states for each in (False, True)]
        self.share = room.take("tessellated", size, streams)
        self._first_streams = np.array([self.share.first_stream + 2 * states.index(role.state) for role in self.roles])

    def instance_of(self, role_number: int) -> tuple[int, int]:
        """With the first of its two streams."""
        instance = int(np.flatnonzero(self._numbers == role_number)[0])
        return instance, int(self._first_streams[instance])

    def staged(self, staging: Staging) -> Array:
        rows = self.posed
        is_shown = np.zeros(len(staging.records), bool)
        is_shown[staging.shown] = True
        if not is_shown[self._numbers].any():
            rows["stream"] = NOWHERE
            return rows
        rows["world_from_mesh"] = staging.records["world_from_mesh"][self._numbers + 1]
        linear = rows["world_from_mesh"][:, :, :3].astype(np.float64)
        rows["stream"] = np.where(is_shown[self._numbers], self._first_streams + (np.linalg.det(linear) < 0), NOWHERE)
        rows["scale"] = stretches_of(linear)
        for deformation in staging.deformations:
            if (at := self._posed_by.get(deformation.destination)) and len(deformation.joints):
                stretches = stretches_of(deformation.joints[:, :3, :3])
                rows["scale"][at] *= stretches.max()
                rows["skin_scale"][at] = stretches.mean()
        return rows

    def _shape(self, pieces: list[Piece], placement: Placement) -> Shape:
        first = pieces[0]
        is_displaced = bool(first.is_of_displaced_mesh or first.cage) and placement.displacement == "tessellate"
        surface = "limit" if first.cage else "displaced" if is_displaced else str(placement.smoothing)
        if (key := (first, surface, is_displaced)) not in self._shapes:
            layers = [self._materials[piece.material].displacements * is_displaced for piece in pieces]
            kind = CageShape if first.cage else Shape
            self._shapes[key] = shape = kind(pieces, surface, layers, self._patch_count, self._words)
            self._patch_count += len(shape.table.rows)
        return self._shapes[key]

    def _new_vectors(self, count: int) -> int:
        self.vector_count += count
        return self.vector_count - count if count else NOWHERE

    def _new_shell(self, piece: Piece) -> int:
        if (first := self._new_vectors(len(rows := shell_rows(piece)))) != NOWHERE:
            self.shells[first] = rows
        return first

    def _instance(self, role: Role, shape: Shape, number: int, placement: Placement) -> Array:
        piece, layers = role.part.piece, shape.layers[number]
        if layers and piece not in self._resting_shells:
            self._resting_shells[piece] = self._new_shell(piece)
        first_shell = self._resting_shells[piece] if layers else NOWHERE
        has_normal_map = self._materials[piece.material].normal_texture is not None
        is_cage = isinstance(shape, CageShape)
        return INSTANCE.one(
            piece=number,
            first_patch=shape.table.first_patch + shape.table.starts[number],
            base_vertex=piece.base_vertex,
            first_shell=first_shell,
            surface=SURFACES.index(shape.surface),
            first_layer=self.layers.spans[piece.material].start if layers else 0,
            layer_count=len(layers),
            has_own_normals=any(not has_normal_map or (is_cage and layer.tension) for layer in layers),
            has_normal_map=has_normal_map,
            is_two_sided=role.state.is_two_sided,
            is_fitted=not is_cage and (first_shell != NOWHERE or any(layer.is_vector for layer in layers)),
            face_rows=shape.face_rows if isinstance(shape, CageShape) else 0,
            first_points=shape.first_points if isinstance(shape, CageShape) else NOWHERE,
            first_supports=shape.first_supports if isinstance(shape, CageShape) else NOWHERE,
            pin=0 if placement.tessellation is None else min(max(placement.tessellation, 1), 2**MOST_DEPTH),
            skin_scale=1,
        )


def _meshes_shown(cast: Cast) -> list[list[int]]:
    """The numbers of the roles that show each mesh on each actor's node, in the order of its pieces."""
    groups = defaultdict(list)
    for number, role in enumerate(cast.roles):
        if role.drawing == "tessellated":
            groups[role.actor, role.part.node, role.part.levels].append(number)
    return [sorted(group, key=lambda at: cast.roles[at].part.piece.first_index) for group in groups.values()]
