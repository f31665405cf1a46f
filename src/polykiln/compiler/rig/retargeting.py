"""Plays one file's clips on another file's copy of the skeleton, whose unit, root and joint axes may differ."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from polykiln.core.arrays import F64_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.rig import Channel, Clip
from polykiln.core.scene import Node
from polykiln.formats.animation import Player, through_parents
from polykiln.geometry.sampling import unit_rows

# Two skeletons agree if this share of their bones point within this angle. Characters of other builds still do.
_AGREEING_SHARE, _AGREEING_DEG = 0.7, 25.0
_CURVE_SAMPLES_PER_SECOND, _MOST_CURVE_SAMPLES = 60, 100_000
_BEFORE_A_STEP = 1e-4
_STILL = 1e-5


class Retargeting:
    """`pairs` leads from the donor's nodes to ours."""

    def __init__(
        self, donor: Sequence[Node], nodes: Sequence[Node], pairs: Mapping[int, int], clips: Sequence[Clip]
    ) -> None:
        self._donor, self._nodes, self._pairs = donor, nodes, pairs
        self._player, self._rest = Player(donor, clips), np.array([node.parent_from_node for node in nodes])
        theirs, ours = through_parents(donor, self._player.rest), through_parents(nodes, self._rest)
        donor_of = {node: other for other, node in pairs.items()}
        self._bones = {
            node: parent for node in donor_of if (parent := nodes[node].parent) in donor_of and parent is not None
        }
        tips, roots = list(self._bones), list(self._bones.values())
        (their_bones, their_local), (our_bones, our_local) = (
            _bone_vectors(theirs, [donor_of[node] for node in tips], [donor_of[node] for node in roots]),
            _bone_vectors(ours, tips, roots),
        )
        lengths = np.linalg.norm([their_bones, our_bones], axis=2)
        is_long = (lengths > 0.01 * lengths.max(axis=1, initial=0, keepdims=True)).all(axis=0)
        size = float(np.median(lengths[1, is_long] / lengths[0, is_long])) if is_long.any() else 1.0
        self._placing = np.diag([size, size, size, 1.0])

        # The clip plays where the model's armature stands, and the way it faces, if the rest poses bear that out.
        top = min(donor_of)
        their_base, our_base = _ground(theirs, donor[donor_of[top]].parent), _ground(ours, nodes[top].parent)
        turn = our_base[:3, :3] @ their_base[:3, :3].T
        turned = their_bones @ turn.T
        if _agreement(turned[is_long], our_bones[is_long]) > _agreement(their_bones[is_long], our_bones[is_long]):
            self._placing[:3, :3], their_bones = size * turn, turned
        shift = (our_base - self._placing @ their_base)[:3, 3]
        gap = (ours[top] - self._placing @ theirs[donor_of[top]])[:3, 3]
        if np.linalg.norm(gap - shift) < np.linalg.norm(gap):
            self._placing[:3, 3] = shift
        theirs = (self._placing @ theirs)[list(pairs)]
        ours = ours[list(pairs.values())]

        # What turns each of the donor's joints into ours. With the same axes, the two may rest in different poses.
        self._corrections = np.tile(np.eye(4), (len(pairs), 1, 1))
        agreement = [
            _agreement(a[is_long], b[is_long]) for a, b in ((their_local, our_local), (their_bones, our_bones))
        ]
        if max(agreement) < _AGREEING_SHARE:
            raise PolykilnError(
                "its joints have other axes than the model's, and it rests in another pose. Export both from one rig."
            )
        if agreement[0] >= agreement[1]:
            self._corrections[:, :3, :3] *= (_scales(ours) / np.maximum(_scales(theirs), 1e-300))[:, None]
        else:
            self._corrections[:, :3, :3] = np.linalg.pinv(theirs[:, :3, :3]) @ ours[:, :3, :3]

    def channels(self, clip: Clip) -> Iterator[Channel]:
        played = [each for each in clip.channels if each.target != "weights"]
        if not played:
            return
        seconds = _times_of(played)
        own = self._player.matrices(clip, seconds)
        posed = self._placing @ through_parents(self._donor, own)[:, list(self._pairs)] @ self._corrections
        fixed = dict(zip(self._pairs.values(), posed.swapaxes(0, 1), strict=True))
        worlds = through_parents(self._nodes, np.tile(self._rest, (len(seconds), 1, 1, 1)), fixed)
        for other, node in self._pairs.items():
            parent = self._nodes[node].parent
            local = worlds[:, node] if parent is None else np.linalg.pinv(worlds[:, parent]) @ worlds[:, node]
            # A bone that the clip does not stretch keeps this character's own length.
            slides = own[:, other, :3, 3] - self._player.rest[other, :3, 3]
            if node in self._bones and np.abs(slides).max() <= 100 * _STILL * np.abs(own[:, other, :3, 3]).max():
                local[:, :3, 3] = self._rest[node, :3, 3]
            yield from _keys(node, seconds, np.nan_to_num(local))


def _ground(worlds: Array, node: int | None) -> Array:
    """A node's place and heading. Its x axis tells the heading, since a change of the up axis leaves that alone."""
    ground = np.eye(4)
    if node is not None:
        angle = math.atan2(-worlds[node, 2, 0], worlds[node, 0, 0])
        ground[:3, :3], ground[:3, 3] = Rotation.from_euler("y", angle).as_matrix(), worlds[node, :3, 3]
        ground[:3, 2] *= -1 if np.linalg.det(worlds[node]) < 0 else 1
    return ground


def _bone_vectors(worlds: Array, tips: list[int], roots: list[int]) -> tuple[Array, Array]:
    """In the world, and in the axes of the joints that they start from."""
    vectors = worlds[tips, :3, 3] - worlds[roots, :3, 3]
    return vectors, np.einsum("nij,ni->nj", worlds[roots, :3, :3], vectors)


def _agreement(first: Array, second: Array) -> float:
    cosines = np.vecdot(unit_rows(first), unit_rows(second))
    return float(np.mean(cosines > math.cos(math.radians(_AGREEING_DEG)))) if len(cosines) else 1.0


def _scales(matrices: Array) -> Array:
    return np.asarray(np.linalg.norm(matrices[:, :3, :3], axis=1))


def _times_of(channels: Sequence[Channel]) -> F64_1D:
    """Those between which a straight line will do."""
    times = [each.seconds for each in channels]
    times += [each.seconds[1:] - _BEFORE_A_STEP for each in channels if each.interpolation == "step"]
    for first, last in {(each.seconds[0], each.seconds[-1]) for each in channels if each.interpolation == "cubic"}:
        times.append(
            np.linspace(
                first, last, min(math.ceil((last - first) * _CURVE_SAMPLES_PER_SECOND), _MOST_CURVE_SAMPLES) + 1
            )
        )
    return np.unique(np.concatenate(times).astype(np.float32)).astype(np.float64)


def _keys(node: int, seconds: F64_1D, matrices: Array) -> Iterator[Channel]:
    scales = _scales(matrices)
    scales[:, 0] *= np.where(np.linalg.det(matrices[:, :3, :3]) < 0, -1, 1)
    axes = matrices[:, :3, :3] / np.where(scales == 0, 1, scales)[:, None]
    axes[~(np.linalg.det(axes) > _STILL)] = np.eye(3)
    turns = Rotation.from_matrix(axes).as_quat()
    turns[1:] *= np.cumprod(np.where(np.vecdot(turns[1:], turns[:-1]) < 0, -1, 1))[:, None]
    for target, values in (("translation", matrices[:, :3, 3]), ("rotation", turns), ("scale", scales)):
        kept = slice(None if np.ptp(values, axis=0).max() > _STILL * np.abs(values).max() else 1)
        yield Channel(node, target, seconds[kept].astype(np.float32), values[kept].astype(np.float32))  # type: ignore[arg-type]
