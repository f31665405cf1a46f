"""How much the sun and the sky are brightened as the sun sinks, as an eye or a camera would."""

import math

import numpy as np

from polykiln.synth.sky.medium import PLANET_RADIUS

# By the sun's elevation in degrees. They make up for only most of what is lost, so that dusk looks like dusk.
_ELEVATIONS = -12.0, -9.0, -6.0, -4.0, -2.0, 0.0, 2.0, 5.0, 10.0, 20.0, 46.0
# The last undoes the air at the default sun. The first keeps the sun's irradiance within 16-bit floats.
_STOPS = 13.0, 11.8, 8.8, 6.5, 4.7, 3.4, 2.5, 1.75, 1.1, 0.62, 0.22
# In kilometres. From well above this, the sunlit air beyond the horizon fills the view.
_DIP_HEIGHT = 20.0
# Too small to see. The sky's light need not be painted again while the gain stays on one step.
_STEP_STOPS = 0.01


def gain_at(sun_elevation_deg: float, height_km: float) -> float:
    dip = math.degrees(math.acos(PLANET_RADIUS / (PLANET_RADIUS + height_km)))
    seen_elevation = sun_elevation_deg + 2 * dip * height_km / (height_km + _DIP_HEIGHT)
    stops = float(np.interp(seen_elevation, _ELEVATIONS, _STOPS))
    return float(2 ** (round(stops / _STEP_STOPS) * _STEP_STOPS))
