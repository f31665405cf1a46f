"""A clear sky for scenes out of doors that name no panorama. It is painted, not simulated."""

import numpy as np

from polykiln.core.arrays import F32_3D
from polykiln.runtime.world import Triple

_ROWS = 256
_ZENITH, _HORIZON, _BELOW = np.array([(0.09, 0.19, 0.44), (0.38, 0.47, 0.58), (0.13, 0.17, 0.22)])
_NOON_GLOW, _DUSK_GLOW = np.array([(0.36, 0.33, 0.26), (0.9, 0.42, 0.14)])


def daylight(toward_sun: Triple) -> F32_3D:
    latitude, longitude = np.meshgrid(
        (0.5 - (np.arange(_ROWS) + 0.5) / _ROWS) * np.pi,
        ((np.arange(2 * _ROWS) + 0.5) / _ROWS - 1) * np.pi,
        indexing="ij",
    )
    level, up = np.cos(latitude), np.sin(latitude)[:, :, None]
    nearness = np.dstack([level * np.sin(longitude), up, -level * np.cos(longitude)]) @ toward_sun
    dusk = np.exp(-6 * max(toward_sun[1], 0))
    glow = np.exp(5 * (nearness - 1))[:, :, None] * (_NOON_GLOW + dusk * (_DUSK_GLOW - _NOON_GLOW))
    paleness = np.exp(-5 * up.clip(0))
    sky = (_ZENITH + paleness * (_HORIZON - _ZENITH)) * (1 - 0.65 * dusk) + glow * (0.5 + 0.5 * paleness)
    # Below the horizon lies haze, which dims towards what light the ground would send back.
    radiance = _BELOW * (1 - 0.65 * dusk) + np.exp(-5 * up.clip(None, 0) ** 2) * (sky - _BELOW * (1 - 0.65 * dusk))
    return np.asarray(radiance * np.exp(20 * min(toward_sun[1], 0)), np.float32)
