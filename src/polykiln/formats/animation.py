"""Clips at any time, as glTF defines them, and rigs under a change of place and size."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.core.rig import Channel, Clip, Rig
from polykiln.core.scene import Node
from polykiln.formats.gltf.transforms import decompose

_AT_REST = {"translation": [0.0, 0.0, 0.0], "rotation": [0.0, 0.0, 0.0, 1.0], "scale": [1.0, 1.0, 1.0]}


def rest_transform(matrix: F64_2D) -> dict[str, list[float]]:
    return _AT_REST | decompose(matrix)[0]


def sample(channel: Channel, seconds: F64_1D) -> F64_2D:
    """A row for each time. Before the first key and after the last, those hold."""
    return _Bundle([channel]).at(seconds)[:, 0]


class _Bundle:
    """Channels with one target, one interpolation and the same key times. Together they cost little more than one."""

    def __init__(self, channels: Sequence[Channel]) -> None:
        self.nodes = [each.node for each in channels]
        self.target, self._interpolation = channels[0].target, channels[0].interpolation
        self._keys = channels[0].seconds.astype(np.float64)
        self._values = np.nan_to_num(np.stack([each.values for each in channels], axis=1, dtype=np.float64))

    def at(self, seconds: F64_1D) -> Array:
        """As (times, channels, components)."""
        keys, values = self._keys, self._values
        first = np.clip(np.searchsorted(keys, seconds, side="right") - 1, 0, len(keys) - 1)
        second = np.minimum(first + 1, len(keys) - 1)
        span = (keys[second] - keys[first])[:, None, None]
        share = np.clip((seconds - keys[first])[:, None, None] / np.where(span > 0, span, np.inf), 0, 1)
        if self._interpolation == "step":
            return np.asarray(values[first])
        if self._interpolation == "cubic":
            start, end, rest = values[3 * first + 1], values[3 * second + 1], 1 - share
            slopes = rest * values[3 * first + 2] - share * values[3 * second]
            return np.asarray(start + (end - start) * share**2 * (1 + 2 * rest) + span * share * rest * slopes)
        start, end = values[first], values[second]
        if self.target != "rotation":
            return np.asarray(start + share * (end - start))
        cosine = np.vecdot(start, end)[..., None]
        turn = np.arccos(np.minimum(np.abs(cosine), 1)) / np.pi
        # Left unnormalised. The sinc form holds at no angle too.
        return np.asarray(
            start * (1 - share) * np.sinc((1 - share) * turn) + np.copysign(share, cosine) * np.sinc(share * turn) * end
        )


def _bundles_of(clip: Clip) -> list[_Bundle]:
    """Of the channels that move nodes. Where two drive the same thing, the later counts."""
    groups = defaultdict(list)
    for channel in {(each.node, each.target): each for each in clip.channels if each.target != "weights"}.values():
        groups[channel.target, channel.interpolation, channel.seconds.tobytes()].append(channel)
    return [_Bundle(channels) for channels in groups.values()]


def composed(translation: Array, rotation: Array, scale: Array) -> Array:
    """Matrices, over any leading axes."""
    squared = np.vecdot(rotation, rotation)
    x, y, z, w = np.moveaxis(rotation / np.sqrt(np.maximum(squared, 1e-300))[..., None], -1, 0)
    crossing = np.stack([0 * x, -z, y, z, 0 * x, -x, -y, x, 0 * x], axis=-1).reshape(*x.shape, 3, 3)
    matrices = np.tile(np.eye(4), (*x.shape, 1, 1))
    matrices[..., :3, :3] += 2 * w[..., None, None] * crossing + 2 * crossing @ crossing
    matrices[..., :3, :3] *= scale[..., None, :]
    matrices[..., :3, 3] = translation
    return matrices


class Player:
    """Gives the nodes' own matrices, as (times, nodes, 4, 4)."""

    def __init__(self, nodes: Sequence[Node], clips: Sequence[Clip]) -> None:
        self.rest = np.array([node.parent_from_node for node in nodes], np.float64).reshape(-1, 4, 4)
        self.moved = sorted({each.node for clip in clips for each in clip.channels if each.target != "weights"})
        self._places = {node: place for place, node in enumerate(self.moved)}
        self._played: dict[int, tuple[Clip, list[_Bundle]]] = {}  # by identity, which holding the clip keeps unique
        transforms = [rest_transform(self.rest[node]) for node in self.moved]
        self._resting = {
            name: np.array([each[name] for each in transforms], float).reshape(-1, len(default))
            for name, default in _AT_REST.items()
        }

    def moved_matrices(self, clip: Clip, seconds: F64_1D) -> Array:
        """Only of the `moved` nodes."""
        values = {name: np.tile(rows, (len(seconds), 1, 1)) for name, rows in self._resting.items()}
        if id(clip) not in self._played:
            self._played[id(clip)] = clip, _bundles_of(clip)
        for bundle in self._played[id(clip)][1]:
            values[bundle.target][:, [self._places[node] for node in bundle.nodes]] = bundle.at(seconds)
        return composed(**values)

    def matrices(self, clip: Clip, seconds: F64_1D) -> Array:
        matrices = np.tile(self.rest, (len(seconds), 1, 1, 1))
        matrices[:, self.moved] = self.moved_matrices(clip, seconds)
        return matrices


def through_parents(nodes: Sequence[Node], matrices: Array, fixed: Mapping[int, F64_2D] | None = None) -> Array:
    """From (..., nodes, 4, 4) matrices in their parents' spaces, to the roots'. The `fixed` are there already."""
    worlds = matrices.copy()
    for index, node in enumerate(nodes):
        if fixed and index in fixed:
            worlds[..., index, :, :] = fixed[index]
        elif node.parent is not None:
            worlds[..., index, :, :] = worlds[..., node.parent, :, :] @ matrices[..., index, :, :]
    return worlds


def moved_rig(nodes: Sequence[Node], rig: Rig, similarity: F64_2D) -> tuple[tuple[Node, ...], Rig]:
    """Every pose moves by `similarity`, once the meshes have been scaled by as much.

    The scale goes into the bones' lengths, since engines take badly to a scaled skeleton.
    """
    scale = float(np.cbrt(np.linalg.det(similarity[:3, :3])))
    rigid = similarity @ np.diag([1 / scale] * 3 + [1])

    def stretched(matrices: Array) -> Array:
        result = matrices.astype(np.float64)
        result[..., :3, 3] *= scale
        return result

    def moved_node(node: Node) -> Node:
        own = stretched(node.parent_from_node)
        return replace(node, parent_from_node=rigid @ own if node.parent is None else own)

    def moved_keys(channel: Channel) -> Channel:
        if channel.target == "translation":
            channel = replace(channel, values=channel.values * np.float32(scale))
        return under(rigid, channel) if nodes[channel.node].parent is None else channel

    return tuple(map(moved_node, nodes)), Rig(
        tuple(replace(each, joint_from_bind=stretched(each.joint_from_bind)) for each in rig.skeletons),
        tuple(replace(clip, channels=tuple(map(moved_keys, clip.channels))) for clip in rig.clips),
    )


def under(similarity: F64_2D, channel: Channel) -> Channel:
    """The keys of a node whose own matrix has been multiplied, from the left, by `similarity`."""
    if channel.target == "weights" or np.array_equal(similarity, np.eye(4)):
        return channel
    outer, values = rest_transform(similarity), channel.values.astype(np.float64)
    if channel.target == "translation":
        values = values @ similarity[:3, :3].T
        values[slice(1, None, 3) if channel.interpolation == "cubic" else slice(None)] += similarity[:3, 3]
    elif channel.target == "scale":
        values *= outer["scale"]
    else:
        axis, w = np.array(outer["rotation"][:3]), outer["rotation"][3]
        turned = w * values[:, :3] + values[:, 3:] * axis + np.cross(axis, values[:, :3])
        values = np.column_stack([turned, w * values[:, 3] - values[:, :3] @ axis])
    return replace(channel, values=values.astype(np.float32))
