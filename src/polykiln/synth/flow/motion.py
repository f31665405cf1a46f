"""The clip's steady velocity, by ensemble correlation with window deformation, as in particle image velocimetry.

Windows' correlations are summed over many pairs of frames before a peak is sought, so a texture that changes as it
moves, or that repeats, still gives one answer. Each pass warps the pairs together by the last one's result.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from polykiln.core.arrays import Array
from polykiln.core.parallel import parallel_map
from polykiln.synth.flow.fields import at, blurred, pixel_points, span_of
from polykiln.synth.flow.footage import Footage

# Motion is measured on a copy reduced to about this span. The windows below are in its pixels.
_SPAN = 256
# Each pass's window, and the farthest that it looks.
_PASSES = ((80, 28), (48, 8), (32, 4), (24, 2))
_MOST_FRAMES, _MOST_PAIRS = 60, 16
# Slower than this, in pixels a frame, pairs are taken farther apart.
_SLOW = 0.75


def measure_velocity(footage: Footage) -> Array:
    """In pixels a frame, for every pixel. Over banks it continues that of the flow nearby."""
    shape = footage.still.shape[:2]
    factor = max(1, min(round(span_of(shape) / _SPAN), min(shape) // 16))
    flowing = _reduced(footage.flowing, factor) > 0.25

    def change(frame: Array) -> Array:
        difference = np.einsum("yxc->yx", frame - footage.still.astype(np.float32))
        small = _reduced(difference * footage.flowing, factor)
        # Reducing leaves aliases, which do not move with the rest.
        return blurred(small, 0.7) if factor > 1 else small

    changes = np.stack(parallel_map(change, footage.frames[:_MOST_FRAMES]))
    # Evened out, so that a glint does not outvote the dim water round it.
    energy = blurred(np.square(changes).mean(axis=0), 4)
    changes /= np.sqrt(energy + 0.05 * energy.mean() + 1e-6)
    velocity = _velocity_over(changes, 1)
    usual = float(np.median(np.abs(velocity[flowing]))) if flowing.any() else _SLOW
    if usual < _SLOW and (lag := min(round(2 * _SLOW / max(usual, 0.1)), len(changes) // 4)) > 1:
        velocity = _velocity_over(changes, lag)
    return (factor * at(velocity, (pixel_points(shape) - (factor - 1) * (0.5 + 0.5j)) / factor)).astype(np.complex64)


def _reduced(picture: Array, factor: int) -> Array:
    height, width = (side // factor for side in picture.shape)
    rows = picture[: height * factor, : width * factor].reshape(height, factor, -1).mean(axis=1)
    small: Array = rows.reshape(height, width, factor).mean(axis=2)
    return small


def _velocity_over(changes: Array, lag: int) -> Array:
    firsts = np.unique(np.linspace(0, len(changes) - 1 - lag, _MOST_PAIRS).round().astype(int))
    points = pixel_points(changes.shape[1:])
    shift = np.zeros_like(points)
    for window, reach in _PASSES:
        stride = window // 3
        spectrum, energies = _cross_spectra(changes[firsts], changes[firsts + lag], shift, window, stride)
        rest, trust = _peaks(spectrum, energies, window, reach)
        nodes = at(shift, pixel_points(rest.shape) * stride) + rest
        shift = blurred(at(_agreed(nodes, trust), points / stride), stride / 3)
    return shift / lag


def _cross_spectra(earlier: Array, later: Array, shift: Array, window: int, stride: int) -> tuple[Array, Array]:
    """For windows centred every `stride` pixels from the corner: the summed cross spectrum, and the mean power."""
    points = pixel_points(shift.shape)
    taper = np.outer(*[np.sin(np.pi * (np.arange(window) + 0.5) / window)] * 2).astype(np.float32)
    inside = at(np.ones(shift.shape, np.float32), np.stack([points - shift / 2, points + shift / 2]), "constant")

    def spectra(picture: Array, way: float) -> Array:
        warped = at(picture, points + way * shift) * inside[0] * inside[1]
        windows = sliding_window_view(np.pad(warped, window // 2), (window, window))[::stride, ::stride]
        transformed: Array = fft.rfft2(windows * taper)
        return transformed

    def pair(index: int) -> tuple[Array, Array]:
        first, second = spectra(earlier[index], -0.5), spectra(later[index], 0.5)
        return second * first.conj(), (np.abs(first) ** 2 + np.abs(second) ** 2) / 2

    crosses, powers = zip(*parallel_map(pair, range(len(earlier))), strict=True)
    return np.sum(crosses, axis=0), np.sum(powers, axis=0)


def _peaks(cross: Array, power: Array, window: int, reach: int) -> tuple[Array, Array]:
    """Each window's shift, and how far to trust it."""
    # Half whitened: the peak is narrow, yet fine detail, which changes soonest, does not decide alone.
    whitening = 1 / np.sqrt(power + 0.1 * power.mean(axis=(2, 3), keepdims=True) + 1e-9)
    whitening[..., 0, 0] = 0
    near = np.arange(-reach - 1, reach + 2)
    surface = fft.irfft2(cross * whitening, (window, window))[..., near[:, None], near]
    perfect = fft.irfft2(power * whitening, (window, window))[..., 0, 0]
    best = surface[..., 1:-1, 1:-1].reshape(*perfect.shape, -1).argmax(axis=2)
    y, x = (each + 1 for each in np.divmod(best, 2 * reach + 1))
    rows, columns = np.indices(best.shape)
    peak = surface[rows, columns, y, x]

    def vertex(down: int, right: int) -> Array:
        before, after = surface[rows, columns, y - down, x - right], surface[rows, columns, y + down, x + right]
        offset: Array = np.clip((after - before) / np.maximum(2 * (2 * peak - before - after), 1e-9), -1, 1)
        return offset

    likeness = np.maximum(peak, 0) / (perfect + 0.25 * perfect.max() + 1e-9)
    return near[x] + vertex(0, 1) + 1j * (near[y] + vertex(1, 0)), likeness**2


def _agreed(nodes: Array, trust: Array) -> Array:
    """Replaces outliers and blanks from their neighbours, and smooths a little."""
    trust = trust + 1e-12
    around = _spread(nodes, trust, 1.2)
    for _ in range(3):
        kept = trust / (1 + (np.abs(nodes - around) / (0.5 + 0.25 * np.abs(around))) ** 4)
        around = _spread(nodes, kept, 1.2)
    return _spread(nodes, kept, 0.7)


def _spread(nodes: Array, trust: Array, sigma: float) -> Array:
    """A weighted mean, which reaches farther where nothing near is trusted."""
    total, weight = np.zeros_like(nodes), np.zeros_like(trust)
    for times, share in ((1, 1), (3, 1e-2), (12, 1e-4)):
        total += share * ndimage.gaussian_filter(nodes * trust, sigma * times)
        weight += share * ndimage.gaussian_filter(trust, sigma * times)
    mean: Array = total / weight
    return mean
