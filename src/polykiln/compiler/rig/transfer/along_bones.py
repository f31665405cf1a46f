"""Weights inside a rough proxy's faces.

A face that runs from shoulder to elbow spreads each joint's blend over the whole arm, which then bends like rubber. So
between the corners, each bone's weight rises and falls as its nearness does. At the corners the weights are the
proxy's own, a face gains no bone, and the smaller a face is, the less changes.
"""

from dataclasses import dataclass

import numpy as np

from polykiln.compiler.rig.binding import as_matrix
from polykiln.compiler.rig.budgets import NO_PARENT
from polykiln.compiler.rig.transfer.matching import Matches, Target
from polykiln.core.arrays import F64_2D, I32_1D, Array
from polykiln.core.mesh import Skin
from polykiln.geometry.skinning import skin_at, strongest

# Nearness is this power of the distance, which blends a joint over about the limb's thickness.
_POWER = -4
# Keeps a ratio of two tiny shares from deciding anything.
_FLOOR = 0.02


@dataclass(frozen=True)
class Bones:
    heads: F64_2D
    parents: I32_1D


def weights_at(proxy: Target, bones: Bones, found: Matches) -> Skin:
    # Slightly off the edges, so that every corner's bones are listed.
    shares = found.shares * np.float32(1 - 3e-5) + np.float32(1e-5)
    split = skin_at(proxy.mesh, found.faces, shares[:, 1:])
    skin = strongest(split.joints, split.weights, split.joints.shape[1])
    mixed = np.flatnonzero(skin.weights[:, 1:].any(axis=1))
    if len(mixed) == 0:
        return skin
    joints, weights, shares = skin.joints[mixed], skin.weights[mixed], shares[mixed, :, None]
    corners, segments = proxy.mesh.positions[proxy.mesh.faces[found.faces[mixed]]], _Segments(proxy, bones)
    here = segments.nearness((corners * shares).sum(axis=1), joints, weights > 0)
    blended = sum(shares[:, at] * segments.nearness(corners[:, at], joints, weights > 0) for at in range(3))
    skin.weights[mixed] = (weights + _FLOOR) * (here + _FLOOR) / (blended + _FLOOR) - _FLOOR
    skin.weights[mixed] *= weights > 0
    return strongest(skin.joints, skin.weights, skin.joints.shape[1])


class _Segments:
    """A bone runs from its head to each child's. A leaf runs through the middle of its skin."""

    def __init__(self, proxy: Target, bones: Bones) -> None:
        mesh, count = proxy.mesh, len(bones.parents)
        assert mesh.skin is not None
        areas = np.bincount(mesh.faces.reshape(-1), np.repeat(proxy.areas, 3), len(mesh.positions))
        sums = as_matrix(mesh.skin).T @ (np.column_stack([mesh.positions, np.ones(len(areas))]) * areas[:, None])
        sums = np.pad(sums, ((0, count - len(sums)), (0, 0)))
        children = np.flatnonzero(bones.parents != NO_PARENT)
        leaves = np.setdiff1d(np.arange(count), bones.parents)
        owners = np.r_[bones.parents[children], leaves]
        tips = 2 * sums[leaves, :3] / (sums[leaves, 3:] + 1e-30) - bones.heads[leaves]
        spans = np.vstack([bones.heads[children], tips]) - bones.heads[owners]
        self._heads, self._spans = np.float32(bones.heads), np.float32(spans[np.argsort(owners, kind="stable")])
        self._counts = np.bincount(owners)

    def nearness(self, points: Array, joints: Array, is_used: Array) -> Array:
        """Shaped like `joints`, with rows that sum to one."""
        used = joints[is_used]
        counts = self._counts[used]
        starts = np.cumsum(counts) - counts
        segments = np.arange(counts.sum()) + np.repeat((np.cumsum(self._counts) - self._counts)[used] - starts, counts)
        arms = np.repeat(points[np.nonzero(is_used)[0]] - np.take(self._heads, used, axis=0), counts, axis=0)
        spans = np.take(self._spans, segments, axis=0)
        along = np.einsum("ij,ij->i", arms, spans) / (np.einsum("ij,ij->i", spans, spans) + 1e-20)
        arms -= along.clip(0, 1)[:, None] * spans
        nearness = np.zeros(joints.shape)
        nearness[is_used] = (np.minimum.reduceat(np.einsum("ij,ij->i", arms, arms), starts) + 1e-8) ** (_POWER / 2)
        return np.asarray(nearness / nearness.sum(axis=1, keepdims=True))
