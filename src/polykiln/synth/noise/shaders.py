"""The noise in WGSL, as parts of a program. It declares no resource."""

from pathlib import Path

from polykiln.synth.noise.lattice import LATTICE_CONSTANTS

_FOLDER = Path(__file__).parent

# `gradient_noise`, `worley_noise` and `noise_key` of space.wgsl; `plane_noise` and the hash `stirred` of plane.wgsl.
NOISE_SHADERS = (LATTICE_CONSTANTS, _FOLDER / "plane.wgsl", _FOLDER / "space.wgsl")
