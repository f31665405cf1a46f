"""A placed asset over time: where its nodes are, which level it shows, and what it covers."""

import itertools
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from polykiln.core.arrays import F32_1D, F64_2D, F64_3D, Array
from polykiln.core.material import Material
from polykiln.core.scene import Scene
from polykiln.formats.animation import Player, sample, through_parents
from polykiln.runtime.pieces import Piece, Pools
from polykiln.runtime.world import Placement

if TYPE_CHECKING:
    from polykiln.runtime.subdivision.cages import DrawnCage

_AXES = np.array([axis for axis in itertools.product((-1, 0, 1), repeat=3) if axis > (0, 0, 0)], np.float32)
# For a file that has levels but no coverages: the first switch, after which each comes at half the size.
_FIRST_COVERAGE = 0.5


def coverages_of(scene: Scene, level_count: int) -> tuple[float, ...]:
    halving = (_FIRST_COVERAGE / 2**level for level in range(level_count - 1))
    return scene.screen_coverages[: level_count - 1] or tuple(halving)


@dataclass(frozen=True)
class Part:
    """A piece on a node, shown at a range of the asset's levels."""

    node: int
    piece: Piece
    levels: range
    skeleton: int | None

    @property
    def deforms(self) -> bool:
        follows_control_points = self.piece.cage is not None and not self.piece.is_control
        return (self.skeleton is not None and not follows_control_points) or bool(self.piece.primitive.targets)


class Asset:
    """A scene in the pools."""

    def __init__(self, placement: Placement, pools: Pools) -> None:
        """It serves every placement with the same `key_of`."""
        self.scene = scene = placement.scene
        materials = pools.add_materials(scene.materials)
        chains = {at: (node.mesh, *node.lods) for at, node in enumerate(scene.nodes) if node.mesh is not None}
        cages = _cages_of(placement, pools.materials[materials.start :])
        self.warnings = [cage.warning for cage in cages.values() if cage.warning]
        pieces = {
            mesh: pools.add_cage(cages[mesh], materials)
            if mesh in cages
            else pools.add_mesh(scene.meshes[mesh], materials)
            for mesh in sorted({*itertools.chain(*chains.values())})
        }
        self.level_count = max(map(len, chains.values()), default=1)
        self.parts = [
            Part(
                node,
                piece,
                range(level, self.level_count if level == len(chain) - 1 else level + 1),
                scene.nodes[node].skeleton if piece.mesh.skin else None,
            )
            for node, chain in chains.items()
            for level, mesh in enumerate(chain)
            for piece in pieces[mesh]
        ]
        self.coverages = np.array(coverages_of(scene, self.level_count))
        for impostor in filter(None, (part.piece.impostor for part in self.parts if part.levels.start > 0)):
            # The file's last switch is for its cards. The true impostor holds up nearer.
            self.coverages[-1] = max(self.coverages[-1], min([impostor.screen_coverage, *(self.coverages[:-1] * 0.8)]))
        # By part: how far each morph target moves any vertex.
        self.morph_reaches = [
            (part, np.array([np.linalg.norm(each["POSITION"], axis=1).max() for each in part.piece.primitive.targets]))
            for part in self.parts
            if part.piece.primitive.targets and 0 in part.levels
        ]
        self.player = Player(scene.nodes, scene.rig.clips if scene.rig else ())
        self.at_rest = scene.scene_from_nodes()
        self._skeletons = scene.rig.skeletons if scene.rig else ()
        self._first_joints = np.cumsum([len(scene.nodes), *(len(each.joints) for each in self._skeletons)])
        self._outline: Array = np.zeros((0, 3))
        self._carriers: Array = np.zeros(0, int)
        known = (part.piece for part in self.parts if part.piece.is_control or not part.piece.cage)
        self.widen({piece: _points_of(piece) for piece in known})
        resting = self.outline(self.with_joints(self.at_rest))
        self.diagonal = float(np.linalg.norm(np.ptp(resting, axis=0))) if len(resting) else 0.0

    @staticmethod
    def key_of(placement: Placement) -> Hashable:
        return id(placement.scene), _way_with_cages(placement)

    def widen(self, points: Mapping[Piece, tuple[Array, Array | slice]]) -> None:
        """Takes points of pieces into the outline, each with the vertex that it moves with."""
        parts = (part for part in self.parts if 0 in part.levels and part.piece in points)
        outlines = [self._outline_of(part, *points[part.piece]) for part in parts]
        self._outline = np.concatenate([self._outline, *(outermost for outermost, _ in outlines)])
        self._carriers = np.concatenate([self._carriers, *(carriers for _, carriers in outlines)])

    def with_joints(self, scene_from_nodes: F64_3D) -> F64_3D:
        """The nodes' matrices, then each skeleton's skinning matrices."""
        joints = (scene_from_nodes[list(each.joints)] @ each.joint_from_bind for each in self._skeletons)
        return np.concatenate([scene_from_nodes, *joints])

    def joints_of(self, skeleton: int) -> slice:
        return slice(*self._first_joints[skeleton : skeleton + 2])

    def outline(self, matrices: F64_3D) -> F64_2D:
        """Points that about span LOD0, given what `with_joints` gives."""
        carrying = matrices[self._carriers]
        points: F64_2D = np.einsum("nij,nj->ni", carrying[:, :3, :3], self._outline) + carrying[:, :3, 3]
        return points

    def _outline_of(self, part: Part, points: Array, vertices: Array | slice) -> tuple[Array, Array]:
        """The outermost points, for each joint that has the most say in some, and the matrices that carry them."""
        attributes = part.piece.primitive.attributes
        if part.skeleton is None:
            groups = {part.node: points}
        else:
            joints, first = attributes["JOINTS_0"][vertices, 0], self.joints_of(part.skeleton).start
            groups = {first + joint: points[joints == joint] for joint in np.unique(joints).tolist()}
        outermost = [_outermost(each) for each in groups.values()]
        return np.concatenate(outermost), np.repeat(list(groups), list(map(len, outermost)))


def _way_with_cages(placement: Placement) -> tuple[object, ...]:
    """Empty where it draws none."""
    takes_any = placement.smoothing == "catmull-clark"
    if placement.subdivision == "off" or not (takes_any or any(mesh.cage for mesh in placement.scene.meshes)):
        return ()
    return placement.subdivision, takes_any, placement.displacement == "parallax", placement.shows_uvs


def _cages_of(placement: Placement, materials: Sequence[Material]) -> dict[int, "DrawnCage"]:
    if not _way_with_cages(placement):
        return {}
    from polykiln.runtime.subdivision.cages import cages_of

    return cages_of(placement, materials)


def _points_of(piece: Piece) -> tuple[Array, slice]:
    return piece.cage.limit_points if piece.cage else piece.primitive.attributes["POSITION"], slice(None)


def _outermost(points: Array) -> Array:
    ends = [end for axis in _AXES for reaches in [points @ axis] for end in (reaches.argmin(), reaches.argmax())]
    chosen: Array = points[np.unique(ends)]
    return chosen


class Actor:
    """After `move_to`, its matrices and bounds are in the world, in 64 bits."""

    def __init__(self, placement: Placement, asset: Asset) -> None:
        self.placement, self.asset = placement, asset
        rig = asset.scene.rig
        self._clip = rig.clips[placement.clip] if rig and placement.clip is not None else None
        channels = self._clip.channels if self._clip else ()
        self.duration = max((float(each.seconds[-1]) for each in channels), default=0.0)
        self._morphing = {each.node: each for each in channels if each.target == "weights"}
        self._world_from_scene = placement.world_from_asset.copy()
        self._world_from_scene[:3, 3] += placement.world_from_asset[:3, :3] @ asset.scene.origin
        self.diagonal = asset.diagonal * float(np.linalg.norm(placement.world_from_asset[:3, :3], 2))
        self._seconds = np.zeros(1)
        self._place(asset.at_rest)
        self.move_to(0.0)

    @property
    def moves(self) -> bool:
        return self._clip is not None

    @property
    def clip_key(self) -> Hashable:
        """Equal for actors that go through the same poses."""
        return self.asset, self.placement.clip

    def move_to(self, seconds: float) -> None:
        Actor.move_together([self], seconds)

    @staticmethod
    def move_together(actors: Sequence["Actor"], seconds: float) -> None:
        """They have one `clip_key`. Sampling a clip at many times costs little more than at one."""
        first = actors[0]
        if first._clip is None:
            return
        times = seconds + np.array([each.placement.clip_offset_seconds for each in actors])
        times = np.where((times >= 0) & (times <= first.duration), times, times % (first.duration or 1))
        poses = through_parents(first.asset.scene.nodes, first.asset.player.matrices(first._clip, times))
        for actor, time, pose in zip(actors, times[:, None], poses, strict=True):
            actor._seconds = time
            actor._place(pose)

    def _place(self, scene_from_nodes: F64_3D) -> None:
        self.matrices: F64_3D = self._world_from_scene @ self.asset.with_joints(scene_from_nodes)
        self.outline = self.asset.outline(self.matrices)

    def morph_weights(self, part: Part) -> F32_1D:
        defaults = np.array([morph.default_weight for morph in part.piece.mesh.morphs], np.float32)
        channel = self._morphing.get(part.node)
        if channel is None or channel.values.shape[1] != len(defaults):
            return defaults
        weights: F32_1D = sample(channel, self._seconds)[0].astype(np.float32)
        return weights

    def bounds(self) -> F64_2D:
        """Its lowest and highest corner, with room for what its morphs add to the outline."""
        margin = 0.0
        for part, reaches in self.asset.morph_reaches:
            carriers = [part.node] if part.skeleton is None else self.asset.joints_of(part.skeleton)
            scale = np.linalg.norm(self.matrices[carriers, :3, :3], axis=1).max()
            margin = max(margin, float(scale * np.abs(self.morph_weights(part)) @ reaches))
        return np.array([self.outline.min(axis=0) - margin, self.outline.max(axis=0) + margin])
