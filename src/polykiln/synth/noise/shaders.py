"""The noise in WGSL, as parts of a program. It declares no resource."""

from pathlib import Path

from polykiln.synth.noise.lattice import LATTICE_CONSTANTS

_FOLDER = Path(__file__).parent

# The hash `stirred`, `noise_key` and `plane_noise`; and with those, `gradient_noise` and `worley_noise`.
PLANE_SHADERS = LATTICE_CONSTANTS, _FOLDER / "plane.wgsl"
NOISE_SHADERS = *PLANE_SHADERS, _FOLDER / "space.wgsl"
