"""Which pieces are drawn in a frame, at what level and where: the records, and the draws that show them."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F64_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.formats.posing import MIRROR, are_mirrors
from polykiln.runtime.actors import Actor
from polykiln.runtime.assets import Asset
from polykiln.runtime.batches import Batch
from polykiln.runtime.deforming import Deformation
from polykiln.runtime.layouts import DRAWINGS, RECORD
from polykiln.runtime.level_choice import LevelChoice
from polykiln.runtime.pieces import Piece, Pools
from polykiln.runtime.roles import Role, roles_of
from polykiln.runtime.world import Placement, View

# A dispatch has no more rows.
_MOST_DEFORMED_PARTS = 65_535
# Of a clip, for the curvature that it gives a cage.
_SAMPLED_POSES = 12
_BATCHED = [DRAWINGS.index(name) for name in ("plain", "parallax", "impostor")]


@dataclass(frozen=True)
class Staging:
    """A frame's geometry. Role N has record N + 1, whether it is shown or not. Record 0 is the background's."""

    records: Array
    shown: Array  # the numbers of the roles that are
    batches: list[Batch]  # of what is drawn as it is stored
    deformations: list[Deformation]
    bounds: Array  # each lead's lowest and highest corner, relative to the camera


class Cast:
    def __init__(self, placements: Sequence[Placement], pools: Pools, *, is_sun_up: bool = True) -> None:
        """Understudies come last."""
        self._is_sun_up = is_sun_up
        keys = [Asset.key_of(each) for each in placements]
        assets = {key: Asset(each, pools) for key, each in dict(zip(keys, placements, strict=True)).items()}
        self.actors = [
            Actor(each, assets[key]) for each, key in zip(placements, keys, strict=True) if assets[key].parts
        ]
        self.leads = [actor for actor in self.actors if not actor.placement.is_understudy]
        self.warnings = [warning for asset in assets.values() for warning in asset.warnings]
        self.roles = roles_of(self.actors, pools)
        self._actor_of = np.array([role.actor for role in self.roles], int)
        self._controls = {(r.actor, r.part.node): at for at, r in enumerate(self.roles) if r.drawing == "control"}
        self._levels = np.array([(r.part.levels.start, r.part.levels.stop) for r in self.roles], int).reshape(-1, 2)
        self._deformed = [
            at for at, role in enumerate(self.roles) if role.part.deforms and role.actor < len(self.leads)
        ]
        if len(self._deformed) > _MOST_DEFORMED_PARTS:
            raise PolykilnError(
                f"it has more than {_MOST_DEFORMED_PARTS:,} skinned or morphing parts, with their levels."
            )
        self._moving = [number for number, role in enumerate(self.roles) if self.actors[role.actor].moves]
        self._playing: dict[Hashable, list[int]] = {}  # the actors that move, by their clips
        for number, actor in enumerate(self.actors):
            if actor.moves:
                self._playing.setdefault(actor.clip_key, []).append(number)
        self._world_from_meshes = np.array([self._world_from_mesh(role) for role in self.roles]).reshape(-1, 4, 4)
        self._bounds = self._all_bounds()
        self._casters = np.flatnonzero([not (actor.placement.is_floor and is_sun_up) for actor in self.leads])
        floors = (float(actor.outline[:, 1].min()) for actor in self.leads if actor.placement.is_floor)
        self.floor_height = min(floors, default=None)
        self._level_choice = LevelChoice(self.leads)
        self.most_levels = self._level_choice.most_levels
        self._records = RECORD.zeros(1 + len(self.roles))
        records = self._records[1:]
        records["material"] = [role.part.piece.material for role in self.roles]
        records["first_index"] = [role.part.piece.first_index for role in self.roles]
        records["base_vertex"] = [role.base_vertex for role in self.roles]
        records["drawing"] = [DRAWINGS.index(role.drawing) for role in self.roles]
        records["level"] = self._levels[:, 0]
        self._last_levels: bytes | None = None

    def outline(self) -> F64_2D:
        return np.concatenate([actor.outline for actor in self.leads])

    def widen(self, outlines: Mapping[Piece, tuple[Array, Array]]) -> None:
        """Takes in the points that displacement moves pieces to, each with a vertex that it moves with."""
        for asset in {actor.asset for actor in self.actors}:
            asset.widen(outlines)
        for actor in self.actors:
            actor.outline = actor.asset.outline(actor.matrices)
        self._bounds = self._all_bounds()

    @property
    def moves(self) -> bool:
        return bool(self._moving)

    def caster_bounds(self) -> Array:
        """In the world, as they were last staged."""
        bounds: Array = self._bounds[self._casters]
        return bounds

    def is_mirrored(self, number: int) -> bool:
        return bool(np.linalg.det(self._world_from_meshes[number, :3, :3]) < 0)

    def all_deformations(self) -> list[Deformation]:
        return [self.deformation(number) for number in self._deformed]

    def control_of(self, role: Role) -> int:
        """The role that poses the cage whose faces this one shows."""
        return self._controls[role.actor, role.part.node]

    def poses_of(self, controls: Sequence[int]) -> Iterator[Array]:
        """Of these roles' one cage: its control points through each of their clips, at its own size."""
        by_clip = {(self.actors[self.roles[at].actor].clip_key, self.roles[at].part.node): at for at in controls}
        for number in (at for at in by_clip.values() if self.roles[at].part.deforms):
            actor = self.actors[self.roles[number].actor]
            times = np.linspace(0, actor.duration, _SAMPLED_POSES if actor.moves else 1)
            for seconds in times - actor.placement.clip_offset_seconds:
                actor.move_to(seconds)
                self._world_from_meshes[number] = self._world_from_mesh(self.roles[number])
                deformation = self.deformation(number)
                yield deformation.positions() / max(deformation.scale, 1e-30)
            actor.move_to(0.0)

    def stage(self, view: View, seconds: float) -> Staging:
        for numbers in self._playing.values():
            Actor.move_together([self.actors[number] for number in numbers], seconds)
            self._bounds[numbers] = [self.actors[number].bounds() for number in numbers]
        for number in self._moving:
            self._world_from_meshes[number] = self._world_from_mesh(self.roles[number])
        bounds, records = self._bounds - view.position, self._records.copy()
        matrices = self._world_from_meshes[:, :3].copy()
        matrices[:, :, 3] -= view.position
        records["world_from_mesh"][1:] = matrices
        levels = self._level_choice.levels_from(view, bounds)
        # A clip may mirror a part, which moves it to another draw.
        if self._moving or levels.tobytes() != self._last_levels:
            self._last_levels = levels.tobytes()
            levels = np.append(levels, [-1] * (len(self.actors) - len(self.leads)))[self._actor_of]
            self._is_shown = (self._levels[:, 0] <= levels) & (levels < self._levels[:, 1])
            self._shown = shown = np.flatnonzero(self._is_shown)
            self._drawn = self._batches(records[1:], shown[np.isin(records["drawing"][1 + shown], _BATCHED)])
        deformations = [self.deformation(number) for number in self._deformed if self._is_shown[number]]
        return Staging(records, self._shown, self._drawn, deformations, bounds)

    def _all_bounds(self) -> Array:
        return np.array([actor.bounds() for actor in self.leads]).reshape(-1, 2, 3)

    def _batches(self, records: Array, shown: Array) -> list[Batch]:
        is_mirrored = np.linalg.det(self._world_from_meshes[shown, :3, :3]) < 0
        keys = np.column_stack(
            [shown - np.arange(len(shown)), *(records[key][shown] for key in ("base_vertex", "drawing")), is_mirrored]
        )
        starts = np.flatnonzero(np.diff(keys, axis=0, prepend=-1).any(axis=1)).tolist()
        batches = []
        for start, stop in zip(starts, [*starts[1:], len(shown)], strict=False):
            actor, part, base_vertex, _ = role = self.roles[first := int(shown[start])]
            state = role.state._replace(is_mirrored=bool(is_mirrored[start]))
            if self.actors[actor].placement.is_floor and self._is_sun_up:
                state = state._replace(casts_shadow=False)
            batches.append(
                Batch(state, part.piece.index_count, part.piece.first_index, base_vertex, first + 1, stop - start)
            )
        return batches

    def _world_from_mesh(self, role: Role) -> F64_2D:
        """A skin is posed round its first joint, since 32 bits would not hold a place far from the origin."""
        actor = self.actors[role.actor]
        if role.part.skeleton is None:
            return np.asarray(actor.matrices[role.part.node])
        joints = actor.matrices[actor.asset.joints_of(role.part.skeleton)]
        anchor = (MIRROR if are_mirrors(joints) else np.eye(4)).copy()
        anchor[:3, 3] = joints[0, :3, 3]
        return anchor

    def deformation(self, number: int) -> Deformation:
        role = self.roles[number]
        actor, skeleton = self.actors[role.actor], role.part.skeleton
        joints = actor.matrices[slice(0) if skeleton is None else actor.asset.joints_of(skeleton)]
        if len(joints):
            joints = np.linalg.inv(self._world_from_meshes[number]) @ joints
        return Deformation(role.part.piece, role.base_vertex, joints, actor.morph_weights(role.part))
