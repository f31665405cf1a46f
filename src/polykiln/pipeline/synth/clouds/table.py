"""The keys of `[clouds]`, in a scene or a recipe."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from polykiln.core.arrays import F32_2D
from polykiln.core.errors import PolykilnError
from polykiln.pipeline import values
from polykiln.pipeline.keys import SEED, SHARE, key
from polykiln.pipeline.synth.site import Site
from polykiln.synth.clouds.settings import CLEAR, Clouds

_LARGEST_MAP = 4096


@dataclass(frozen=True, kw_only=True)
class CloudsTable:
    coverage: float | None = key(SHARE, None)
    altitude: float = key(values.number(0, 20_000), Clouds.altitude)
    thickness: float = key(values.number(10, 15_000), Clouds.thickness)
    density: float = key(values.number(1e-6, 1), Clouds.density)
    erosion: float = key(SHARE, Clouds.erosion)
    wind_speed: float = key(values.number(0, 1000), Clouds.wind_speed)
    wind_direction: float = key(values.number(-360, 360), Clouds.wind_direction_deg)
    weather: Path | None = key(values.PATH, None)
    weather_size: float | None = key(values.number(1000, 1e6), None)
    seed: int = key(SEED, 0)

    def __post_init__(self) -> None:
        if self.weather and self.coverage is not None:
            raise ValueError("a weather map sets its own coverage. Drop coverage, or weather.")

    def settings(self, site: Site) -> Clouds:
        weather = _weather_in(self.weather, site) if self.weather else None
        coverage = self.coverage if weather is None else float(np.mean(weather > CLEAR))
        return Clouds(
            seed=self.seed,
            coverage=Clouds.coverage if coverage is None else coverage,
            altitude=self.altitude,
            thickness=self.thickness,
            density=self.density,
            erosion=self.erosion,
            wind_speed=self.wind_speed,
            wind_direction_deg=self.wind_direction,
            weather=weather,
            weather_size=self.weather_size,
        )


def _weather_in(path: Path, site: Site) -> F32_2D:
    """The brightest channel, as it is stored, times alpha."""
    from polykiln.formats.images import decode_image

    pixels = decode_image(site.image(path, is_color=False))
    if max(pixels.shape[:2]) > _LARGEST_MAP:
        raise PolykilnError(f"{path}: a weather map may have {_LARGEST_MAP:,} pixels on a side at most. Scale it down.")
    white, has_alpha = np.float32(np.iinfo(pixels.dtype).max), pixels.shape[2] % 2 == 0
    weather: F32_2D = pixels[:, :, : pixels.shape[2] - has_alpha].max(axis=2) / white
    return weather * (pixels[:, :, -1] / white) if has_alpha else weather
