"""What decides a layer of clouds. Lengths are in metres."""

from dataclasses import dataclass

from polykiln.core.arrays import F32_2D

# Up to this, a weather map counts as black, so that the specks of a lossy file make no clouds.
CLEAR = 0.02


@dataclass(frozen=True, eq=False)
class Clouds:
    seed: int = 0
    coverage: float = 0.3  # the share of the ground that lies under cloud
    altitude: float = 1400.0  # of their bases
    thickness: float = 1800.0  # from there to the highest tops
    density: float = 0.06  # the extinction inside them, per metre
    erosion: float = 1.0  # at 0 they have the weather map's own smooth shape, and are uniform within it
    wind_speed: float = 10.0  # in metres a second
    wind_direction_deg: float = 90.0  # the azimuth that it blows towards
    weather: F32_2D | None = None  # from 0, clear, to 1, the whole thickness. Its top row lies towards -Z
    weather_size: float | None = None  # along X, after which it repeats
