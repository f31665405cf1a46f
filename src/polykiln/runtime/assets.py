"""What all placements of one scene share: its parts at each level, its clips and its outline."""

import itertools
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from polykiln.core.arrays import F64_2D, F64_3D, Array
from polykiln.core.material import Material
from polykiln.core.scene import Scene
from polykiln.formats.animation import Player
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
