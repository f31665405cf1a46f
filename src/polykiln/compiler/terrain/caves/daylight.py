"""How much of the sky's light reaches each vertex of a cave: straight from it, and by bouncing in from the mouth."""

import numpy as np
from scipy import sparse

from polykiln.core.arrays import F32_2D, I32_2D, Array
from polykiln.core.parallel import ranges
from polykiln.geometry.rays import MISS, RayScene
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.terrain.caves.volume import DARKEST

_RAYS, _BOUNCES = 24, 10
# More than rock reflects. It stands in for the sun's bounces too, and for the eye, which opens in the dark.
_REFLECTED = 0.8
# In voxels: within this distance, rock shades its neighbours from that last light too.
_CREVICE = 4.0
_VERTICES_AT_ONCE = 1 << 15
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def sky_shares(positions: F32_2D, normals: Array, triangles: I32_2D, is_open: Array, voxel: float) -> Array:
    """`is_open` is 1 on ground that is far from any hollow, which is as bright as the height field round it."""
    scene, count = RayScene(positions, triangles), len(positions)
    shaded = np.flatnonzero(is_open < 1)
    # One more vertex stands for the sky.
    seen, room = np.empty((len(shaded), _RAYS), np.int32), np.ones(count, np.float32)
    for start, stop in ranges(len(shaded), _VERTICES_AT_ONCE):
        own = shaded[start:stop]
        origins = np.repeat(positions[own] + 0.3 * voxel * normals[own], _RAYS, axis=0)
        hits = scene.first_hits(origins, _directions(normals[own], own))
        seen[start:stop] = np.where(hits.faces == MISS, count, triangles[hits.faces, 0]).reshape(-1, _RAYS)
        room[own] = np.minimum(hits.distances / (_CREVICE * voxel), 1).reshape(-1, _RAYS).mean(axis=1)
    starts = np.arange(len(shaded) + 1) * _RAYS
    gather = sparse.csr_array((np.full(seen.size, 1 / _RAYS, np.float32), seen.ravel(), starts), (len(seen), count + 1))
    light = is_open.astype(np.float32)
    for _ in range(_BOUNCES):
        light[shaded] = gather @ np.append(_REFLECTED * light, np.float32(1))
        light += is_open * (1 - light)
    # Neighbours cast their rays in different directions, so their mean has far less noise.
    blur = _blur(triangles, count)
    for _ in range(6):
        light = blur @ light
    last_light = DARKEST * (blur @ room) ** 2
    shares = last_light + (1 - last_light) * light
    return np.asarray(shares + is_open * (1 - shares))


def _directions(normals: Array, numbers: Array) -> Array:
    """A spiral that is denser towards the normal, as the cosine is. Each vertex turns and stretches its own."""
    rays = np.arange(_RAYS)
    squares = (rays + (numbers * 0.7548776662 % 1)[:, None]) / _RAYS
    angles = rays * _GOLDEN_ANGLE + 2 * np.pi * (numbers * 0.5698402910 % 1)[:, None]
    across = unit_rows(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
    weights = np.sqrt(squares) * np.cos(angles), np.sqrt(squares) * np.sin(angles), np.sqrt(1 - squares)
    axes = across, np.cross(normals, across), normals
    return np.asarray(sum(weight[:, :, None] * axis[:, None] for weight, axis in zip(weights, axes, strict=True)))


def _blur(triangles: I32_2D, count: int) -> sparse.csr_array:
    starts, ends = (np.r_[np.arange(count), corners.ravel()] for corners in (triangles, np.roll(triangles, 1, axis=1)))
    weights = (1 / np.bincount(starts)[starts]).astype(np.float32)
    return sparse.csr_array((weights, (starts, ends)), (count, count))
