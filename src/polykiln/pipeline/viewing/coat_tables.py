"""The table of a scene file that lays a coat over materials."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polykiln.core.coats import BLENDS
from polykiln.pipeline import values
from polykiln.pipeline.keys import SEED, SHARE, factors, key
from polykiln.pipeline.synth.noise.presets import NOISE_RECIPE, NOISE_SUFFIX

_SIZE = values.number(1e-4, 1e6)


@dataclass(frozen=True, kw_only=True)
class CoatTable:
    file: Path | None = key(values.PATH, None)
    noise: Path | None = key(NOISE_RECIPE, None)
    materials: tuple[str, ...] | None = key(values.NAMES, None)
    blend: Any = key(values.choice(*BLENDS), "over")
    strength: float = key(SHARE, 1.0)
    size: float | None = key(_SIZE, None)
    tiling: tuple[float, float] | None = key(factors(2, "[4, 2]"), None)
    roughness: float | None = key(SHARE, None)
    speed: float | None = key(values.number(-100, 100), None)
    mask: Path | None = key(NOISE_RECIPE, None)
    mask_scale: float | None = key(_SIZE, None)
    coverage: float | None = key(SHARE, None)
    seed: int | None = key(SEED, None)

    def __post_init__(self) -> None:
        if bool(self.file) == bool(self.noise):
            raise ValueError('a coat takes either a file or a noise, such as noise = "moss".')
        if self.file and self.file.name.lower().endswith(NOISE_SUFFIX):
            raise ValueError(f"a {NOISE_SUFFIX} is named by noise, and not by file.")
        if self.file and self.file.suffix.lower() == ".toml":
            raise ValueError("file takes what is baked, and no recipe. Run polykiln synth on it first.")
        for name, path in (("noise", self.noise), ("mask", self.mask)):
            if path and path.suffix.lower() != ".toml":
                raise ValueError(f"{name} is a preset or a NAME{NOISE_SUFFIX}, and {path.name} is neither.")
        if self.size and self.tiling:
            raise ValueError("size projects the coat, and tiling lays it over the UVs. Drop one.")
        if not self.mask and (self.mask_scale or self.coverage is not None):
            raise ValueError('coverage and mask_scale need a mask, such as mask = "patches".')
