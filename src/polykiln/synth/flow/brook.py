"""A clip that needs no file: a second of a stony brook from above. It does not loop."""

import math

import numpy as np

from polykiln.core.arrays import F32_1D, Array
from polykiln.core.kernels import kernel
from polykiln.core.parallel import parallel_map
from polykiln.geometry.easing import smoothstep
from polykiln.synth.flow.fields import blurred
from polykiln.synth.noise.plane import ENDLESS, PLANE_SPREAD, plane_noise
from polykiln.synth.noise.worley import worley_squares

BROOK_FPS = 24.0
_SIDE, _FRAMES = 320, 24
# In sides a frame.
_SPEED = 0.009


def film_brook() -> Array:
    """(frames, height, width, 3) of sRGB bytes."""
    y, x = np.mgrid[:_SIDE, :_SIDE].astype(np.float32) / _SIDE
    across = x - 0.5 - 0.07 * np.sin(2 * np.pi * y / 0.875)
    ground, height = _ground(x, y)
    depth = 0.27 - np.abs(across) + 0.012 * _noise(1, 7 * x, 7 * y) - 0.05 * height
    wet, deep = smoothstep(0, 0.006, depth)[..., None], smoothstep(-0.04, 0.24, depth)[..., None]
    bed = ground * (1 - deep) ** 2 * (0.62, 0.8, 0.72) + deep * (0.03, 0.24, 0.29)
    bank = ground * (0.55 + 0.45 * smoothstep(0, 0.04, -depth))[..., None]

    def frame(index: int) -> Array:
        along, drift = y - _SPEED * index, 0.02 * index
        sway = 0.008 * _noise(2, 9 * across + drift, 9 * along), 0.008 * _noise(3, 9 * across - drift, 9 * along)
        u, v = across + sway[0], along + sway[1]
        swell = _noise(4, 12 * u, 9 * v + drift) + 0.35 * _noise(5, 31 * u, 22 * v - 2 * drift)
        caustics = np.exp(-14 * _stones(6, 17 * u, 12 * v, drift)[1])
        froth = (
            0.35 * _noise(7, 19 * u, 7 * v)
            + 0.35 * _noise(8, 45 * u, 20 * v + drift)
            + 0.25 * _noise(9, 120 * u, 80 * v)
        )
        foam = smoothstep(0.45, 1.9, froth + 0.9 * np.exp(-np.maximum(depth, 0) / 0.025))[..., None]
        focused = caustics * smoothstep(-2, 1.5, swell)
        water = bed * (1 + 0.12 * swell)[..., None] + focused[..., None] * (0.3, 0.42, 0.38)
        water += 0.9 * foam * (0.95 - water)
        levels: Array = np.rint(255 * np.clip(bank + wet * (water - bank), 0, 1)).astype(np.uint8)
        return levels

    return np.stack(parallel_map(frame, range(_FRAMES)))


def _ground(x: Array, y: Array) -> tuple[Array, Array]:
    """The colour of lit, mossy stones, and their height from 0 to 1."""
    warp = 0.006 * _noise(10, 18 * x, 18 * y)
    nearest, margin = _stones(11, 15 * (x + warp), 15 * (y - warp), 0)
    height = blurred(np.sqrt(np.clip(margin / 0.45, 0, 1)) * (1 - 0.5 * nearest**2), 1)
    grain = _noise(12, 130 * x, 130 * y)
    light = 0.42 + 0.75 * height + 1.3 * np.add(*np.gradient(height)) + 0.04 * grain
    stone = (0.52, 0.48, 0.42) + _noise(13, 11 * x, 11 * y)[..., None] * (0.06, 0.045, 0.03)
    moss = smoothstep(1.8, 3.4, _noise(14, 5 * x, 5 * y) + 0.4 * grain + 9 * np.abs(x - 0.5) - 1.5 * height)[..., None]
    return (stone + moss * ((0.3, 0.38, 0.18) - stone)) * light[..., None], height


def _noise(key: int, x: Array, y: Array) -> Array:
    """Of deviation 1."""
    values = np.empty(x.shape, np.float32)
    _fill_noise(key, x.astype(np.float32).ravel(), y.astype(np.float32).ravel(), values.ravel())
    return values


def _stones(key: int, x: Array, y: Array, z: float) -> tuple[Array, Array]:
    """The distance to the nearest of Worley's sites, and how much farther the second is."""
    nearest, margin = np.empty((2, *x.shape), np.float32)
    _fill_stones(key, x.astype(np.float32).ravel(), y.astype(np.float32).ravel(), z, nearest.ravel(), margin.ravel())
    return nearest, margin


@kernel
def _fill_noise(key: int, xs: F32_1D, ys: F32_1D, values: F32_1D) -> None:
    for at in range(len(xs)):
        # This noise takes no negative coordinates.
        values[at] = plane_noise(np.uint32(key), xs[at] + 256.0, ys[at] + 256.0, ENDLESS, ENDLESS) / PLANE_SPREAD


@kernel
def _fill_stones(key: int, xs: F32_1D, ys: F32_1D, z: float, nearest: F32_1D, margin: F32_1D) -> None:
    for at in range(len(xs)):
        first, second = worley_squares(np.uint32(key), (np.float64(xs[at]), np.float64(ys[at]), z))
        nearest[at], margin[at] = math.sqrt(first), math.sqrt(second) - math.sqrt(first)
