"""A crowd's character on the CPU: its clips as tables of joints, and its levels as meshes on those joints."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_2D, F64_2D, I32_1D, I32_2D, U16_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.scene import Scene
from polykiln.formats.animation import through_parents
from polykiln.formats.posing import are_mirrors
from polykiln.runtime.assets import Asset, Part
from polykiln.runtime.crowds.layouts import MOST_CLIPS
from polykiln.runtime.deforming import influences_of
from polykiln.runtime.pieces import Pools
from polykiln.runtime.vertices import pack_colors
from polykiln.runtime.world import Crowd, Placement

# Matrices are blended between steps, which shortens a limb that turns far in one.
_STEPS_PER_SECOND, _MOST_STEPS = 60, 2048
# Bounds come from so many poses of each clip, of the first level this light, or else from a sample of the last.
_BOUNDED_POSES, _LIGHT_VERTICES, _SAMPLED_VERTICES = 32, 5000, 20_000


class Body(NamedTuple):
    """One level in its bind pose. A rigid part's vertices follow its node, as a joint."""

    positions: F32_2D
    normals: F32_2D
    joints: U16_2D
    weights: F32_2D
    others: dict[str, Array]  # by the names of a page's optional fields
    triangles: I32_2D  # by material
    materials: I32_1D

    def posed(self, joints: Array) -> F32_2D:
        """With one pose's (count, 3, 4) matrices."""
        blends = np.einsum("nk,nkij->nij", self.weights, joints[self.joints])
        return np.ascontiguousarray(np.einsum("nij,nj->ni", blends[:, :, :3], self.positions) + blends[:, :, 3])


class Reel(NamedTuple):
    """A clip, at even steps that include both its ends."""

    seconds: float
    poses: Array  # (steps + 1, joints, 3, 4)


class Figure:
    def __init__(self, crowd: Crowd) -> None:
        if len(crowd.clips) > MOST_CLIPS:
            raise PolykilnError(f"a crowd may play {MOST_CLIPS} clips.")
        self.scene = _without_morphs(crowd.scene)
        pools = Pools()
        asset = Asset(Placement(self.scene, subdivision="off"), pools)
        self.materials, self.diagonal = tuple(pools.materials), asset.diagonal
        level_count = min((part.levels.start for part in asset.parts if part.piece.impostor), default=asset.level_count)
        parts = [part for part in asset.parts if part.levels.start < level_count and part.piece.index_count]
        if not any(0 in part.levels for part in parts):
            raise PolykilnError("a crowd's model has no faces to draw.")
        self.coverages = tuple(asset.coverages[: level_count - 1].tolist())
        # Of the asset's matrices, only those that carry something are posed.
        self._asset, self._carriers = asset, sorted({at for part in parts for at in self._range_of(asset, part)})
        self.at_rest = self._joints(asset.at_rest)
        self.reels = [self._reel(number) for number in crowd.clips] or [Reel(0.0, np.stack([self.at_rest] * 2))]
        shown = ([part for part in parts if level in part.levels] for level in range(level_count))
        self.bodies = [self._body(each) for each in shown if each]
        self.box, self.sphere = self._bounds()

    def first_joint(self, part: Part) -> int:
        """Of its skeleton, or else its node's."""
        return self._carriers.index(self._range_of(self._asset, part).start)

    @staticmethod
    def _range_of(asset: Asset, part: Part) -> range:
        joints = slice(part.node, part.node + 1) if part.skeleton is None else asset.joints_of(part.skeleton)
        return range(joints.start, joints.stop)

    def _joints(self, scene_from_nodes: Array) -> Array:
        return self._asset.with_joints(scene_from_nodes)[self._carriers, :3].astype(np.float32)

    def _reel(self, number: int) -> Reel:
        assert self.scene.rig
        clip = self.scene.rig.clips[number]
        seconds = max((float(each.seconds[-1]) for each in clip.channels), default=0.0)
        times = np.linspace(0, seconds, 1 + min(max(math.ceil(seconds * _STEPS_PER_SECOND), 1), _MOST_STEPS))
        poses = through_parents(self.scene.nodes, self._asset.player.matrices(clip, times))
        return Reel(seconds, np.stack([self._joints(pose) for pose in poses]))

    def _body(self, parts: list[Part]) -> Body:
        held = [part.piece.primitive.attributes for part in parts]
        counts = [part.piece.vertex_count for part in parts]

        def joined(key: str, blank: tuple[float, ...]) -> Array:
            rows = (each.get(key, np.tile(blank, (count, 1))) for each, count in zip(held, counts, strict=True))
            return np.concatenate(list(rows), dtype=np.float32)

        others = {
            name: joined(key, blank)
            for name, key, blank in (("uvs", "TEXCOORD_0", (0, 0)), ("tangents", "TANGENT", (1, 0, 0, 1)))
            if any(key in each for each in held)
        }
        if any("COLOR_0" in each for each in held):
            colors = (each.get("COLOR_0", np.ones((count, 3))) for each, count in zip(held, counts, strict=True))
            others["colors"] = np.concatenate(list(map(pack_colors, colors))).view(np.uint8).reshape(-1, 4)
        influences = np.concatenate(list(map(self._influences, parts)))
        triangles = [self._triangles(part) + first for part, first in zip(parts, np.cumsum([0, *counts]), strict=False)]
        materials = np.repeat([part.piece.material for part in parts], list(map(len, triangles))).astype(np.int32)
        order = np.argsort(materials, kind="stable")
        return Body(
            joined("POSITION", ()),
            joined("NORMAL", (0, 1, 0)),
            influences[:, :, 0].astype(np.uint16),
            np.ascontiguousarray(influences[:, :, 1]),
            others,
            np.concatenate(triangles).astype(np.int32)[order],
            materials[order],
        )

    def _triangles(self, part: Part) -> Array:
        first = self.first_joint(part)
        is_mirrored = are_mirrors(self.at_rest[first : first + len(self._range_of(self._asset, part))])
        return part.piece.primitive.indices.astype(np.int64).reshape(-1, 3)[:, :: -1 if is_mirrored else 1]

    def _influences(self, part: Part) -> Array:
        """The strongest four (joint, weight) pairs of each vertex."""
        pairs = np.zeros((part.piece.vertex_count, 4, 2), np.float32)
        if part.skeleton is not None:
            given = influences_of(part.piece)
            strongest = np.argsort(-given[:, :, 1], axis=1, kind="stable")[:, :4, None]
            pairs[:, : strongest.shape[1]] = np.take_along_axis(given, strongest, axis=1)
        pairs[:, 0, 1] += pairs[:, 0, 1] <= 0
        pairs[:, :, 0] += self.first_joint(part)
        pairs[:, :, 1] /= pairs[:, :, 1].sum(axis=1, keepdims=True)
        return pairs

    def _bounds(self) -> tuple[F64_2D, Array]:
        """Through all its clips, with a margin for the poses between those tried, and for displacement."""
        steps = (np.unique(np.linspace(0, len(reel.poses) - 1, _BOUNDED_POSES).astype(int)) for reel in self.reels)
        poses = [pose for reel, chosen in zip(self.reels, steps, strict=True) for pose in reel.poses[chosen]]
        body = next((each for each in self.bodies if len(each.positions) <= _LIGHT_VERTICES), self.bodies[-1])
        stride = max(len(body.positions) // _SAMPLED_VERTICES, 1)
        points = np.concatenate([body.posed(pose)[::stride] for pose in poses])
        box = np.array([points.min(axis=0), points.max(axis=0)], np.float64)
        radius = max(float(np.linalg.norm(points - box.mean(axis=0), axis=1).max()), 1e-20)
        return box + np.array([[-0.03], [0.03]]) * radius, np.append(box.mean(axis=0), 1.06 * radius)


def _without_morphs(scene: Scene) -> Scene:
    return replace(scene, meshes=tuple(replace(mesh, morphs=()) if mesh.morphs else mesh for mesh in scene.meshes))
