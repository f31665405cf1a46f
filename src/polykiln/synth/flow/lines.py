"""Flow lines: polylines that run downstream. They are traced from a velocity, or drawn to guide it."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from polykiln.core.arrays import Array
from polykiln.geometry.easing import smoothstep
from polykiln.synth.flow.fields import at, pixel_points, span_of, unit

# As shares of the picture's span: the gap between traced lines, and the step along one.
SPACING, _STEP = 1 / 10, 1 / 100
# Every line is resampled to this many points, so that two lines correspond by their shares of length.
SAMPLES = 96
# In pixels a frame. The direction of anything slower is noise.
_SLOWEST = 0.03
# In radians. A hand is less exact than the measurement, which stands while they agree this well.
_ROUGHLY = 0.3, 0.6


def length_of(line: Array) -> float:
    return float(np.abs(np.diff(line)).sum())


def resampled(line: Array, count: int = SAMPLES) -> Array:
    along = np.concatenate([[0], np.cumsum(np.abs(np.diff(line)))])
    even: Array = np.interp(np.linspace(0, along[-1], count), along, line)
    return even


def rounded(line: Array, radius: float) -> Array:
    """Resampled, with its corners eased over about `radius`. Its ends stay where they are."""
    even = resampled(line)
    sigma = min(radius * SAMPLES / max(length_of(even), 1e-9), SAMPLES / 8)
    longer = np.pad(even, SAMPLES - 1, "reflect", reflect_type="odd")
    return resampled(ndimage.gaussian_filter1d(longer, max(sigma, 0.1))[SAMPLES - 1 : 1 - SAMPLES])


def tangents(line: Array) -> Array:
    return unit(np.gradient(line))


def nearest(line: Array, points: Array) -> tuple[Array, Array]:
    """The distance from each point to the line's nearest sample, and that sample's index."""
    distance, index = KDTree(np.stack([line.real, line.imag], -1)).query(np.stack([points.real, points.imag], -1))
    return distance, index


def follow(velocity: Array, starts: Array, step: float, count: int) -> Array:
    """(count + 1, starts): streamlines, in steps of one length. A negative step goes upstream."""
    path = [starts]
    for _ in range(count):
        middle = path[-1] + step / 2 * unit(at(velocity, path[-1]))
        path.append(path[-1] + step * unit(at(velocity, middle)))
    return np.stack(path)


def trace_lines(velocity: Array, flowing: Array) -> list[Array]:
    """Evenly spaced streamlines, in order across the flow. Each ends near a longer one (Jobard and Lefer 1997)."""
    span = span_of(flowing.shape)
    step, spacing, count = _STEP * span, SPACING * span, int(sum(flowing.shape) / (_STEP * span))
    stride = max(round(spacing / 3), 1)
    seeds = pixel_points(flowing.shape)[stride // 2 :: stride, stride // 2 :: stride].ravel()
    paths = np.concatenate([follow(velocity, seeds, -step, count)[:0:-1], follow(velocity, seeds, step, count)])
    is_free = (at(flowing, paths, "constant") > 0.5) & (np.abs(at(velocity, paths)) > _SLOWEST)
    # Round an eddy, half a turn each way from the seed closes the line. At a sink, it stops the dithering.
    turns = np.cumsum(np.angle(np.diff(paths, axis=0)[1:] * np.diff(paths, axis=0)[:-1].conj()), axis=0)
    is_free[1:-1] &= np.abs(turns - turns[count - 1]) < 0.95 * np.pi
    lines: list[Array] = []
    while True:
        is_free[count:] = np.logical_and.accumulate(is_free[count:])
        is_free[count::-1] = np.logical_and.accumulate(is_free[count::-1])
        lengths = is_free.sum(axis=0)
        best = int(lengths.argmax())
        if lengths[best] * step < 1.5 * spacing:
            across = 1j * np.conj(velocity[flowing > 0.5].sum())
            return sorted(lines, key=lambda line: (line.mean() * across).real)
        lines.append(paths[is_free[:, best], best])
        is_free[count] &= nearest(lines[-1], seeds)[0] > spacing
        is_free[:, ~is_free[count]] = False
        is_free[is_free] = nearest(lines[-1], paths[is_free])[0] > spacing / 2


def simplified(line: Array, tolerance: float) -> Array:
    """The few points that someone would want to drag (Douglas and Peucker)."""
    chord = line[-1] - line[0]
    away = np.abs(((line - line[0]) * np.conj(chord)).imag) / abs(chord) if abs(chord) > 0 else np.abs(line - line[0])
    worst = int(away.argmax())
    if away[worst] <= tolerance:
        return line[[0, -1]]
    return np.concatenate([simplified(line[: worst + 1], tolerance)[:-1], simplified(line[worst:], tolerance)])


def speed_along(line: Array, velocity: Array) -> float:
    """The mean, in pixels a frame. It is negative for a line drawn against the flow."""
    even = resampled(line)
    return float((at(velocity, even) * tangents(even).conj()).real.mean())


def coarse_points(shape: tuple[int, ...]) -> tuple[Array, int]:
    """A grid that covers the picture, for what varies slowly, and the pixels from each of its points to the next."""
    stride = max(round(span_of(shape) / 96), 1)
    return stride * pixel_points((shape[0] // stride + 2, shape[1] // stride + 2)), stride


def guided(velocity: Array, lines: list[Array]) -> Array:
    """Near drawn lines the flow takes their direction, if it strays, and the speed measured in that direction."""
    span, (grid, stride) = span_of(velocity.shape), coarse_points(velocity.shape)
    direction, closest = np.zeros(grid.shape, complex), np.full(grid.shape, np.inf)
    for line in lines:
        smooth = rounded(line, span / 30)
        distance, index = nearest(smooth, grid)
        direction += tangents(smooth)[index] / (distance / span + 0.01) ** 4
        closest = np.minimum(closest, distance)
    points = pixel_points(velocity.shape) / stride
    along = unit(at(unit(direction), points))
    hold = at(1 - smoothstep(SPACING / 2, 2 * SPACING, closest / span), points)
    hold *= smoothstep(*_ROUGHLY, np.abs(np.angle(velocity * along.conj())))
    steered: Array = velocity + hold * (along * (velocity * along.conj()).real - velocity)
    return steered.astype(np.complex64)
