"""Channels as straight segments between keys, with rotations as Euler angles. Every importer plays those alike."""

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.core.rig import Channel
from polykiln.formats.animation import composed, sample

# A third of a millimetre at the end of a limb a metre long.
MAX_TURN_ERROR_DEG = 0.02
# Blender blends the keys' quaternions in a straight line, which over this angle stays within that error.
_MAX_SEGMENT_DEG = 20.0
# Of the range that a cubic channel's values span.
_MAX_ERROR_SHARE = 2e-4
# Blender ignores a key's interpolation, so a step is a ramp this short. It merges keys that are much nearer.
STEP_SECONDS = 1e-3
_MOST_HALVINGS = 14
# An S-curve meets its chord in the middle.
_PROBES = np.array([0.25, 0.5, 0.75])
# Below this cosine of the middle angle, the outer two turn about one axis.
_GIMBAL_LOCK = 1e-7


def straight_keys(channel: Channel) -> tuple[F64_1D, F64_2D]:
    """The channel's own keys, and as many between them as it takes to follow it."""
    keys = channel.seconds.astype(np.float64).clip(min=0)
    seconds = np.unique(keys)
    jumps = (
        seconds[1:] if channel.interpolation == "step" else np.intersect1d(keys[1:][np.diff(keys) == 0], seconds[1:])
    )
    gaps = jumps - seconds[np.searchsorted(seconds, jumps) - 1]
    ramp_starts = jumps - np.minimum(STEP_SECONDS, gaps / 2)
    seconds = np.union1d(seconds, ramp_starts)
    values = _values(channel, seconds)
    is_curved = channel.interpolation == "cubic" or (channel.target, channel.interpolation) == ("rotation", "linear")
    for _ in range(_MOST_HALVINGS if is_curved else 0):
        strays = _strays(channel, seconds, values) & ~np.isin(seconds[:-1], ramp_starts)
        if not strays.any():
            break
        seconds = np.union1d(seconds, (seconds[:-1] + seconds[1:])[strays] / 2)
        values = _values(channel, seconds)
    return seconds, values


def _values(channel: Channel, seconds: F64_1D) -> F64_2D:
    values = sample(channel, seconds)
    return _continuous(euler_degrees(values)) if channel.target == "rotation" else values


def _strays(channel: Channel, seconds: F64_1D, values: F64_2D) -> Array:
    """Whether each segment leaves the channel."""
    times = seconds[:-1, None] + np.diff(seconds)[:, None] * _PROBES
    straight = values[:-1, None] + np.diff(values, axis=0)[:, None] * _PROBES[:, None]
    true = sample(channel, times.ravel())
    straight = straight.reshape(len(true), values.shape[1])
    if channel.target == "rotation":
        cosines = np.abs(np.vecdot(_quaternions(straight), true))
        is_off = cosines < np.cos(np.radians(MAX_TURN_ERROR_DEG) / 2) * np.linalg.norm(true, axis=1)
        keys = _quaternions(values)
        is_long = np.abs(np.vecdot(keys[:-1], keys[1:])) < np.cos(np.radians(_MAX_SEGMENT_DEG) / 2)
        is_off |= np.repeat(is_long, len(_PROBES))
    else:
        reach = np.ptp(np.vstack([true, values]), axis=0).max()
        is_off = np.abs(straight - true).max(axis=1) > _MAX_ERROR_SHARE * reach
    return np.asarray(is_off.reshape(-1, len(_PROBES)).any(axis=1))


def euler_degrees(quaternions: Array) -> Array:
    """About X, then Y, then Z, over any leading axes."""
    ones = np.ones_like(quaternions[..., :3])
    (xx, xy, xz), (yx, yy, yz), (zx, _, _) = np.moveaxis(
        composed(ones, quaternions, ones)[..., :3, :3], (-2, -1), (0, 1)
    )
    level = np.hypot(xx, yx)
    z = np.where(level > _GIMBAL_LOCK, np.arctan2(yx, xx), 0.0)
    # X is whatever Z leaves, so the rotation is right even where Z is mostly rounding.
    x = np.arctan2(np.sin(z) * xz - np.cos(z) * yz, np.cos(z) * yy - np.sin(z) * xy)
    return np.asarray(np.degrees(np.stack([x, np.arctan2(-zx, level), z], axis=-1)))


def _continuous(angles: F64_2D) -> F64_2D:
    """Of the two triples for each rotation, and their whole turns, the one nearest to the key before."""

    def distance(differences: Array) -> Array:
        return np.asarray(np.abs((differences + 180) % 360 - 180).sum(axis=1))

    others = angles * [1, -1, 1] + 180
    swaps = distance(others[1:] - angles[:-1]) < distance(angles[1:] - angles[:-1])
    takes_other = np.concatenate([[0], np.cumsum(swaps)]) % 2 == 1
    return np.unwrap(np.where(takes_other[:, None], others, angles), period=360, axis=0)


def _quaternions(degrees: F64_2D) -> F64_2D:
    halves = np.radians(degrees.T) / 2
    (cx, cy, cz), (sx, sy, sz) = np.cos(halves), np.sin(halves)
    parts = [sx * cy * cz - cx * sy * sz, cx * sy * cz + sx * cy * sz, cx * cy * sz - sx * sy * cz]
    return np.stack([*parts, cx * cy * cz + sx * sy * sz], axis=1)
