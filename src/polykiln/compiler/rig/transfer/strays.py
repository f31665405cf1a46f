"""Finds the bones whose skin is not where the sculpt is."""

from dataclasses import dataclass

import numpy as np

from polykiln.compiler.rig.transfer.matching import Target
from polykiln.core.arrays import BOOL_1D, F32_2D, I32_1D
from polykiln.geometry.closest import closest_points
from polykiln.geometry.rays import RayScene
from polykiln.geometry.sampling import unit_rows

_SAMPLES, _RAYS = 3000, 24
# In diagonals: a limb's thickness. A proxy that is only rough stays nearer.
_ASTRAY = 0.025
# The share of its view that the sculpt fills, from which a point is under it. At a robe's hem, that is half.
_COVERED = 0.42
# Shares of the surface. Less than this is a strap or an ear that the sculpt does without.
_NOTICED = 0.004


@dataclass(frozen=True)
class Strays:
    bones: I32_1D  # of which a good part is astray
    share: float  # of the proxy's surface
    is_elsewhere: bool  # the sculpt has about as much that the proxy does not explain


def find_strays(proxy: Target, sculpt: Target, rays: RayScene) -> Strays | None:
    """What the sculpt adds is none, and nor is what it covers, as a skirt does legs."""
    assert proxy.mesh.skin is not None
    faces, (points, _) = proxy.samples(_SAMPLES)
    is_astray = _is_far(points, sculpt)
    is_astray[is_astray] = ~_is_covered(points[is_astray], rays)
    if is_astray.mean() < _NOTICED:
        return None
    corners = proxy.mesh.faces[faces]
    joints, weights = proxy.mesh.skin.joints[corners].reshape(-1), proxy.mesh.skin.weights[corners]
    astray, held = (np.bincount(joints, own.reshape(-1)) for own in (weights * is_astray[:, None, None], weights))
    bones = np.flatnonzero(astray > 0.25 * held + 1).astype(np.int32)
    if astray[bones].sum() < _NOTICED * held.sum():
        return None
    unexplained = _is_far(sculpt.samples(_SAMPLES)[1].positions, proxy).mean() * sculpt.areas.sum()
    return Strays(
        bones,
        float(is_astray.mean()),
        bool(unexplained > 0.25 * min(is_astray.mean() * proxy.areas.sum(), sculpt.areas.sum())),
    )


def _is_far(points: F32_2D, surface: Target) -> BOOL_1D:
    return closest_points(surface.bvh, points, _ASTRAY).faces < 0


def _is_covered(points: F32_2D, rays: RayScene) -> BOOL_1D:
    directions = unit_rows(np.random.default_rng(0).standard_normal((len(points), _RAYS // 2, 3)))
    blocked = rays.occluded(np.repeat(points, _RAYS, axis=0), np.hstack([directions, -directions]))
    return np.asarray(blocked.reshape(-1, _RAYS).mean(axis=1) >= _COVERED)
