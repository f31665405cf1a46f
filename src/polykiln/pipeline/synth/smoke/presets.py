"""The kinds of smoke that come with polykiln."""

from typing import NamedTuple

from polykiln.synth.smoke.settings import Temper


class Preset(NamedTuple):
    size: tuple[float, float]
    speed: float
    radius: float  # of its source, or of a wake's obstacle, as a share of the longer side
    lifetime: float  # in crossings
    color: tuple[float, float, float]
    density: float
    depth: float
    temper: Temper


PRESETS = {
    "chimney": Preset(
        (7.5, 12.0), 2.0, 0.026, 1.1, (0.6, 0.59, 0.58), 12.0, 0.09,
        Temper(updraught=0.55, diffusion=0.45, jet=1.3, buoyancy=5, cooling=1.0, swirl=0.12, turbulence=30, eddy=0.045, gusts=0.08, puffing=0.4, mixing=0.5),
    ),
    "incense": Preset(
        (0.25, 0.5), 0.15, 0.006, 2.0, (0.72, 0.8, 0.92), 3.0, 0.05,
        Temper(updraught=0.6, diffusion=0, jet=0.8, buoyancy=5, cooling=0.5, swirl=0.0, turbulence=4, eddy=0.12, gusts=0.1, puffing=0.15, mixing=0),
    ),
    "steam": Preset(
        (1.25, 2.0), 0.7, 0.07, 0.6, (0.95, 0.95, 0.95), 1.3, 0.1,
        Temper(updraught=0.5, diffusion=0.4, jet=0.6, buoyancy=5, cooling=2, swirl=0.06, turbulence=24, eddy=0.07, gusts=0.12, puffing=1.0, mixing=0.2),
    ),
    "wake": Preset(
        (40.0, 20.0), 1.5, 0.03, 0.9, (0.9, 0.9, 0.9), 1.5, 0.03,
        Temper(updraught=0, diffusion=0.05, jet=0, buoyancy=0, cooling=0, swirl=0.02, turbulence=0, eddy=0.06, gusts=0.08, puffing=0.5, mixing=0.15),
    ),
}  # fmt: skip
