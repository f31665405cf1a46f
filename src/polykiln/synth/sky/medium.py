"""What the Earth's air is made of. Lengths are in kilometres, and triples are red, green and blue."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.gpu.structs import Struct
from polykiln.synth.sky.settings import Sky

SHADERS = Path(__file__).parent / "shaders"

PLANET_RADIUS, AIR_DEPTH = 6371.0, 100.0
SUN_RADIUS_RAD = math.radians(0.2666)
# The heights over which each thins by a factor of e.
RAYLEIGH_HEIGHT, MIE_HEIGHT = 8.0, 1.2
MIE_ALBEDO = 0.95
# The asymmetries of haze's two lobes, and the share of the narrow one, which makes the glare round the sun.
_BROAD_LOBE, _NARROW_LOBE, _NARROW_SHARE = 0.72, 0.96, 0.12
# The powers of the cosine at the sun's surface by which its disc darkens.
LIMB_POWERS = 0.41, 0.5, 0.64
OZONE_HEIGHT, OZONE_HALF_WIDTH = 25.0, 15.0

# Near the middles of sRGB's primaries.
_WAVELENGTHS_NM = np.array([630.0, 550.0, 450.0])
# At sea level. The exponent is a little over 4 because air's refractive index also rises towards blue.
_RAYLEIGH = 0.0116 * (550 / _WAVELENGTHS_NM) ** 4.09
_MIE_SHARES = (_WAVELENGTHS_NM[1] / _WAVELENGTHS_NM) ** 0.8
# The Chappuis band's optical depth for about 350 Dobson units, spread over the layer.
_OZONE = np.array([0.038, 0.029, 0.002]) / OZONE_HALF_WIDTH
# Past the most, the tables' few orders of scattering would not do. What is left over acts only on the line of sight.
_LEAST_MIE, _MOST_MIE = 0.001, 0.2
# From the Dead Sea to Everest.
_LOWEST_FLOOR, _HIGHEST_FLOOR = -0.5, 9.0

AIR = Struct(
    "Air",
    rayleigh="vec3f",  # scattering at the floor
    height="f32",  # of the camera above the floor
    mie="vec3f",  # extinction at the floor
    table_height="f32",  # that for which the view's tables were made
    ozone="vec3f",  # absorption in the middle of its layer
    thickening="f32",  # of the optical depth along a line of sight
    ground_color="vec3f",
    gain="f32",  # of the sun's light, and so of the sky's
    toward_sun="vec3f",
    seed="u32",
    sun_color="vec3f",  # the irradiance above the air
    cloud_shade="f32",
    is_plain="u32",
    place="vec2f",  # the camera's X and Z
    near_place="vec2f",  # the same within its own kilometre, which keeps its millimetres
)
_CONSTANTS = {
    "AIR_GROUND": PLANET_RADIUS,
    "AIR_DEPTH": AIR_DEPTH,
    "AIR_SUN_RADIUS": SUN_RADIUS_RAD,
    "AIR_RAYLEIGH_HEIGHT": RAYLEIGH_HEIGHT,
    "AIR_MIE_HEIGHT": MIE_HEIGHT,
    "AIR_MIE_ALBEDO": MIE_ALBEDO,
    "AIR_BROAD_LOBE": _BROAD_LOBE,
    "AIR_NARROW_LOBE": _NARROW_LOBE,
    "AIR_NARROW_SHARE": _NARROW_SHARE,
    **dict(zip(("AIR_LIMB_RED", "AIR_LIMB_GREEN", "AIR_LIMB_BLUE"), LIMB_POWERS, strict=True)),
    "AIR_OZONE_HEIGHT": OZONE_HEIGHT,
    "AIR_OZONE_HALF_WIDTH": OZONE_HALF_WIDTH,
}
MEDIUM_SHADERS = AIR, _CONSTANTS, SHADERS / "medium.wgsl"


def medium_of(sky: Sky) -> dict[str, Any]:
    """The fields of `AIR` that depend on neither the sun nor the camera."""
    rayleigh = _RAYLEIGH * math.exp(-min(max(sky.floor / 1000, _LOWEST_FLOOR), _HIGHEST_FLOOR) / RAYLEIGH_HEIGHT)
    wanted = math.log(20) / (sky.visibility / 1000)
    mie = min(max(wanted - rayleigh[1], _LEAST_MIE), _MOST_MIE)
    return {
        "rayleigh": tuple(rayleigh.tolist()),
        "mie": tuple((mie * _MIE_SHARES).tolist()),
        "ozone": tuple(_OZONE.tolist()),
        "thickening": round(float(wanted / (rayleigh[1] + mie)), 9),
        "ground_color": sky.ground_color,
        "cloud_shade": sky.cloud_shade,
        "is_plain": sky.is_plain,
        "seed": sky.seed,
    }
