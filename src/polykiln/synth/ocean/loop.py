"""One tile of sea that repeats in space and in time, frame by frame, on the CPU."""

from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.parallel import parallel_map
from polykiln.synth.ocean import foam
from polykiln.synth.ocean.bands import Band, band_of
from polykiln.synth.ocean.settings import Ocean
from polykiln.synth.ocean.spectrum import Spectrum

# The shortest wave keeps this many texels, and this many frames, so that both can be read linearly.
_TEXELS_PER_WAVE, _FRAMES_PER_WAVE = 3, 3
_SPECTRUM_SAMPLES = 3
_LEAST_JACOBIAN = 0.3
# In deviations of the squeeze: foam starts so far short of breaking, and is whole so far past it.
_FIRST_FOAM, _WHOLE_FOAM = -0.35, 0.7


@dataclass(frozen=True, eq=False)
class Loop:
    """Each array is by frame, then along Z, then along X."""

    band: Band
    shifts: Array  # along X, Y and Z
    normals: Array
    foam: Array  # from 0 to 1


def looping_band(ocean: Ocean, size: float, side: int, seconds: float, frame_count: int) -> Band:
    counts = np.arange(1, side // _TEXELS_PER_WAVE + 1)
    turns = Spectrum(ocean).frequencies(2 * np.pi * counts / size) * seconds / (2 * np.pi)
    most = max(int(np.count_nonzero(turns * _FRAMES_PER_WAVE <= frame_count)), 1)
    return band_of(ocean, 0, size, 0.0, (0, most), seconds, _SPECTRUM_SAMPLES)


def loop_of(ocean: Ocean, band: Band, side: int, frame_count: int) -> Loop:
    shifts, normals = np.empty((2, frame_count, side, side, 3), np.float32)
    squeezes = np.empty((frame_count, side, side), np.float32)
    (along_x, along_z), (heading_x, heading_z) = band.wave_vectors.T, band.wave_vectors.T / band.wavenumbers
    stretches = -along_x * heading_x, -along_z * heading_z, -along_x * heading_z
    factors = np.array(
        [1j * heading_x, heading_x**0, 1j * heading_z, 1j * along_x, 1j * along_z, *stretches], np.complex64
    )

    def fill(frame: int) -> None:
        series = factors * band.coefficients(band.seconds * frame / frame_count)
        x, y, z, slope_x, slope_z, stretch_x, stretch_z, shear = (band.field(each, side) for each in series)
        squeezes[frame] = (1 - (1 + stretch_x) * (1 + stretch_z) + shear**2) / band.strain
        chop = ocean.choppiness
        # Engines hold them as half floats, and a file of those digits alone is far smaller.
        shifts[frame] = np.dstack([chop * x, y, chop * z]).astype(np.float16)
        wide, deep, skew = 1 + chop * stretch_x, 1 + chop * stretch_z, chop * shear
        up = np.maximum(wide * deep - skew**2, _LEAST_JACOBIAN)
        normal = np.array([skew * slope_z - deep * slope_x, up, skew * slope_x - wide * slope_z])
        normals[frame] = np.moveaxis(normal / np.sqrt(np.square(normal).sum(axis=0)), 0, -1)

    parallel_map(fill, range(frame_count))
    _linger(squeezes, foam.FADE_PER_TICK / foam.TICK_SECONDS * band.seconds / frame_count)
    excess = (squeezes - foam.breaking_squeeze(ocean) - _FIRST_FOAM) / (_WHOLE_FOAM - _FIRST_FOAM)
    return Loop(band, shifts, normals, excess.clip(0, 1))


def _linger(squeezes: Array, fade_per_frame: float) -> None:
    """Twice round, so that the first frames hold what the last ones left."""
    for frame in 2 * [*range(len(squeezes))]:
        np.maximum(squeezes[frame], squeezes[frame - 1] - fade_per_frame, out=squeezes[frame])
