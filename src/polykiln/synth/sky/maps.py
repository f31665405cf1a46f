"""A sky as pictures for other engines: a panorama, its sun, and the four tables as docs/sky.md lays them out."""

import math

import numpy as np

from polykiln.core.arrays import F32_3D, Array
from polykiln.gpu.context import Gpu
from polykiln.synth.sky.atmosphere import Atmosphere
from polykiln.synth.sky.medium import AIR_DEPTH, LIMB_POWERS, PLANET_RADIUS, SUN_RADIUS_RAD
from polykiln.synth.sky.probe import Probe
from polykiln.synth.sky.tables import DEPTH_COLUMNS, DEPTH_ROWS

_SKY_VIEW_SIZE, _AERIAL_SIZE = (256, 192), (32, 64)
AERIAL_SLICES, AERIAL_REACH = 32, 128_000.0
_DISC_POINTS = 16_384


def directions_of(size: tuple[int, int]) -> F32_3D:
    """Of a panorama's texels. Its middle looks down -Z."""
    longitude = ((np.arange(size[0], dtype=np.float32) + 0.5) / size[0] - 0.5) * (2 * math.pi)
    polar = (np.arange(size[1], dtype=np.float32)[:, None] + 0.5) / size[1] * math.pi
    level = np.sin(polar)
    return np.dstack(np.broadcast_arrays(level * np.sin(longitude), np.cos(polar), -level * np.cos(longitude)))


def solid_angles(size: tuple[int, int]) -> Array:
    """Of a texel in each row: (height, 1, 1)."""
    return np.asarray(-np.diff(np.cos(np.linspace(0, math.pi, size[1] + 1))) * 2 * math.pi / size[0])[:, None, None]


def sun_disc(atmosphere: Atmosphere, probe: Probe, size: tuple[int, int]) -> F32_3D:
    """Equal parts of the disc are each added to their texel, so that its energy is right at any size."""
    squares, turns = (np.arange(_DISC_POINTS) + 0.5) / _DISC_POINTS, np.arange(_DISC_POINTS) * math.pi * (3 - 5**0.5)
    offsets = SUN_RADIUS_RAD * np.sqrt(squares)[:, None] * np.column_stack([np.cos(turns), np.sin(turns)])
    across = np.linalg.svd(np.array([atmosphere.toward_sun]))[2][1:]
    points = atmosphere.toward_sun + offsets @ across
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    shares = (1 - squares[:, None]) ** (np.array(LIMB_POWERS) / 2)
    light = shares / shares.sum(axis=0) * probe.sky(points).transmittance * atmosphere.sun_color * atmosphere.gain
    x, y, z = points.T
    columns = ((np.arctan2(x, -z) / (2 * math.pi) + 0.5) * size[0]).astype(int) % size[0]
    rows = np.minimum(np.arccos(y) / math.pi * size[1], size[1] - 1).astype(int)
    disc = np.zeros((size[1], size[0], 3), np.float32)
    np.add.at(disc, (rows, columns), light / solid_angles(size)[rows, 0])
    return disc


def table_pictures(gpu: Gpu, atmosphere: Atmosphere, probe: Probe) -> dict[str, F32_3D]:
    """By name. An analytic sky has none."""
    if not atmosphere.tables:
        return {}
    heights = AIR_DEPTH * np.linspace(0, 1, DEPTH_ROWS)[:, None] ** 2
    horizons = -np.sqrt(1 - (PLANET_RADIUS / (PLANET_RADIUS + heights)) ** 2)
    cosines = horizons + (1 - horizons) * np.linspace(0, 1, DEPTH_COLUMNS) ** 2
    distances = AERIAL_REACH * np.linspace(0, 1, AERIAL_SLICES)[:, None] ** 2
    haze = probe.haze(_view_directions(atmosphere, _AERIAL_SIZE)[:, None], distances)
    slices = np.concatenate([haze.added, haze.transmittance.mean(axis=-1, keepdims=True)], axis=-1)
    return {
        "transmittance": probe.transmittance(cosines[..., None] * [0, 1, 0], 1000 * heights),
        "multiple_scattering": np.exp2(
            gpu.read_layer(atmosphere.tables.lasting.bounces, np.float16)[..., :3], dtype="f"
        ),
        "sky_view": probe.sky(_view_directions(atmosphere, _SKY_VIEW_SIZE)).added,
        "aerial_perspective": slices.reshape(len(slices), -1, 4),
    }


def _view_directions(atmosphere: Atmosphere, size: tuple[int, int]) -> Array:
    x, _, z = atmosphere.toward_sun
    azimuths = math.atan2(x, z) + np.linspace(0, math.pi, size[0])
    horizon = -math.acos(PLANET_RADIUS / (PLANET_RADIUS + atmosphere.height))
    roots = np.linspace(1, -1, size[1])[:, None]
    elevations = horizon + (np.copysign(math.pi / 2, roots) - horizon) * roots**2
    level = np.cos(elevations)
    return np.dstack(np.broadcast_arrays(level * np.sin(azimuths), np.sin(elevations), level * np.cos(azimuths)))
