"""The kinds of smoke that come with polykiln."""

from typing import NamedTuple

from polykiln.synth.smoke.settings import Temper


class Preset(NamedTuple):
    size: tuple[float, float]
    speed: float
    radius: float  # of its source, or on water its obstacle, as a share of the longer side
    lifetime: float  # in crossings
    color: tuple[float, float, float]
    density: float
    depth: float
    temper: Temper


PRESETS = {
    "chimney": Preset(
        size=(7.5, 12.0), speed=2.0, radius=0.022, lifetime=0.65, color=(0.62, 0.61, 0.6), density=4.5, depth=0.09,
        temper=Temper(
            updraught=0.6, jet=1.4, buoyancy=1.8, cooling=1.0, diffusion=0.12, spreading=0.1,
            swirl=0.33, turbulence=30.0, eddy=0.028, gusts=0.04, puffing=0.55, mixing=0.45,
        ),
    ),
    "incense": Preset(
        size=(0.25, 0.5), speed=0.15, radius=0.005, lifetime=2.0, color=(0.72, 0.8, 0.92), density=2.2, depth=0.05,
        temper=Temper(
            updraught=0.55, jet=0.8, buoyancy=7.0, cooling=0.5, diffusion=0.0, spreading=0.0,
            swirl=0.0, turbulence=6.0, eddy=0.12, gusts=0.12, puffing=0.1, mixing=0.0,
        ),
    ),
    "steam": Preset(
        size=(1.25, 2.0), speed=0.7, radius=0.055, lifetime=0.7, color=(0.95, 0.95, 0.95), density=0.8, depth=0.1,
        temper=Temper(
            updraught=0.5, jet=0.6, buoyancy=4.0, cooling=2.0, diffusion=0.35, spreading=0.035,
            swirl=0.1, turbulence=20.0, eddy=0.06, gusts=0.1, puffing=0.8, mixing=0.25,
        ),
    ),
    "eddies": Preset(
        size=(40.0, 20.0), speed=1.5, radius=0.03, lifetime=1.5, color=(0.9, 0.9, 0.9), density=1.8, depth=0.03,
        temper=Temper(
            updraught=0.0, jet=0.0, buoyancy=0.0, cooling=0.0, diffusion=0.05, spreading=0.0,
            swirl=0.02, turbulence=0.0, eddy=0.06, gusts=0.08, puffing=0.5, mixing=0.15,
        ),
    ),
}  # fmt: skip
