"""Where the output flows, and where in the clip each part of it comes from. Edits and tiling change only this."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from polykiln.core.arrays import Array
from polykiln.geometry.easing import smoothstep
from polykiln.synth.flow.fields import at, blurred, pixel_points, span_of, unit
from polykiln.synth.flow.footage import Footage
from polykiln.synth.flow.lines import (
    SAMPLES,
    SPACING,
    coarse_points,
    follow,
    length_of,
    nearest,
    resampled,
    rounded,
    tangents,
)
from polykiln.synth.flow.sampling import colors_at

# As shares of the picture's span: how far a drawn corner is eased, and how wide two lines' territories blend.
_CORNER, _FEATHER = 1 / 25, 1 / 25
# The share of a side that tiling lays over the opposite one.
_OVERLAP = 1 / 8
# In pixels. Editors round the numbers of paths that nobody touched.
_UNMOVED = 0.5


@dataclass(frozen=True, eq=False)
class Layout:
    still: Array  # these three as in `Footage`
    flowing: Array
    amplitude: Array
    velocity: Array  # pixels a frame
    home: Array  # the point of the clip that each pixel shows
    turn: Array  # of length 1: a direction in the clip times this is the direction here
    wraps: tuple[bool, bool] = (False, False)  # in x and in y


class Route(NamedTuple):
    source: Array
    output: Array | None  # None leaves the source line as it is
    reach: float = np.inf  # how far to each side it may cover a bank


def as_filmed(footage: Footage, velocity: Array) -> Layout:
    home = pixel_points(velocity.shape)
    return Layout(footage.still, footage.flowing, footage.amplitude, velocity, home, np.ones_like(home))


def routes_of(sources: list[Array], outputs: list[list[Array]]) -> list[Route]:
    """`outputs` has the lines that carry each source's particles. A source with none stays as it is."""
    evens, routes = [resampled(source) for source in sources], []
    for index, (even, own) in enumerate(zip(evens, outputs, strict=True)):
        others = evens[:index] + evens[index + 1 :]
        reach = max(float(np.median(nearest(np.concatenate(others), even)[0])), 1) if others else np.inf
        for output in own or [sources[index]]:
            is_same = np.abs(resampled(output) - even).max() < _UNMOVED
            routes.append(Route(even, None if is_same else output, reach))
    return routes


def bent(layout: Layout, bend: Array) -> Layout:
    """The streamline from the bend's first point is laid along it, and takes all the flow with it."""
    even = resampled(bend)
    usual = layout.velocity[layout.flowing > 0.5].mean()
    # The trace of the mean keeps the streamline going where the clip's own motion dies away.
    source = follow(layout.velocity + 0.02 * usual, even[:1], length_of(even) / (SAMPLES - 1), SAMPLES - 1)[:, 0]
    return redirected(layout, [Route(rounded(source, span_of(layout.flowing.shape) / 6), bend)])


def redirected(layout: Layout, routes: list[Route]) -> Layout:
    """Each pixel goes with the nearest line. Of what is still, only the old bed and the new one change."""
    shape = layout.flowing.shape
    span, (grid, stride), points = span_of(shape), coarse_points(shape), pixel_points(shape)
    drawn = [rounded(route.source if route.output is None else route.output, _CORNER * span) for route in routes]
    distances = np.stack([nearest(line, grid)[0] for line in drawn])
    # An edited line keeps its own width where it crosses those that were left alone.
    edited = [index for index, route in enumerate(routes) if route.output is not None]
    left = [index for index, route in enumerate(routes) if route.output is None]
    distances[left] = np.maximum(distances[left], 0.75 * min(routes[index].reach for index in edited))
    shares = 1 - smoothstep(0, _FEATHER * span, distances - distances.min(axis=0))
    shares /= shares.sum(axis=0)
    strongest = at(1 - shares[edited].sum(axis=0), points / stride)
    bed, wet = _bed(layout.flowing), grid[at(layout.flowing, grid) > 0.5]
    still, flowing, amplitude = layout.still.astype(np.float32), layout.flowing.copy(), layout.amplitude.copy()
    velocity, home, turn = layout.velocity.copy(), layout.home.copy(), layout.turn.copy()
    for index in edited:
        share = at(shares[index], points / stride)
        here = share > 0
        share, cells = share[here], points[here] / stride
        origin, turned, steered = _carried(layout, routes[index].source, drawn[index], cells)
        distance = at(distances[index], cells)
        # A drawn source is only roughly where the clip flows, yet on its output line the flow must go where that does.
        steered += smoothstep(SPACING, 4 * SPACING, distance / span) * (turned - steered)
        carried = unit(steered) * at(layout.velocity, origin)
        # Beyond the flow's own width lie only its images in the clip's edges.
        width = np.max(nearest(resampled(routes[index].source), wet)[0], initial=1)
        within = 1 - smoothstep(0.75, 1.25, distance / min(routes[index].reach, 1.5 * width))
        cover = share * np.maximum(bed[here], at(bed, origin) * within)
        still[here] += cover[:, None] * (colors_at(layout.still, origin) - layout.still[here])
        flowing[here] += cover * (at(layout.flowing, origin) - layout.flowing[here])
        amplitude[here] += cover * (at(layout.amplitude, origin) - layout.amplitude[here])
        velocity[here] += share * (carried - layout.velocity[here])
        turn[here] += share * (turned * at(layout.turn, origin) - layout.turn[here])
        # Between two origins lies neither, so this one is chosen and not blended.
        home[here] = np.where(share > strongest[here], at(layout.home, origin), home[here])
        strongest[here] = np.maximum(strongest[here], share)
    return Layout(_bytes(still), flowing, np.maximum(amplitude, 0), velocity, home, unit(turn))


def tiled(layout: Layout, wraps: tuple[bool, bool]) -> Layout:
    """Each side that wraps loses its last eighth, which is blended into its first."""
    for axis in (axis for axis, wanted in zip((1, 0), wraps, strict=True) if wanted):
        layout = _wrapped(layout, axis)
    return replace(layout, wraps=wraps)


def _wrapped(layout: Layout, axis: int) -> Layout:
    # It is even, so that a video's sides stay so.
    overlap = 2 * round(layout.flowing.shape[axis] * _OVERLAP / 2)
    side = layout.flowing.shape[axis] - overlap
    ramp = smoothstep(0, overlap, np.arange(overlap, dtype=np.float32) + 0.5)

    def folded(field: Array, first: Array = ramp, last: Array = 1 - ramp) -> Array:
        lanes = np.moveaxis(field, axis, -1).copy()
        lanes[..., :overlap] = first * lanes[..., :overlap] + last * lanes[..., side:]
        return np.ascontiguousarray(np.moveaxis(lanes[..., :side], -1, axis))

    smooth = blurred(layout.still.astype(np.float32), overlap / 8)
    # The two ends' details are unrelated, so it is their squares that must sum to one.
    still = folded(smooth) + folded(layout.still - smooth, ramp / (norm := np.hypot(ramp, 1 - ramp)), (1 - ramp) / norm)
    flowing, amplitude, velocity = map(folded, (layout.flowing, layout.amplitude, layout.velocity))
    home = folded(layout.home, ramp >= 0.5, ramp < 0.5)
    return Layout(_bytes(still), flowing, amplitude, velocity, home, unit(folded(layout.turn)))


def _carried(layout: Layout, source: Array, output: Array, cells: Array) -> tuple[Array, Array, Array]:
    """Each sample of the line moves the plane rigidly, and the nearer count for more.

    At points of the coarse grid, gives the origin, the picture's turn, and the turn that lays the flow along the line.
    """
    shape = layout.flowing.shape
    span, grid = span_of(shape), coarse_points(shape)[0]
    source = rounded(source, _CORNER * span)
    turns = tangents(output) * tangents(source).conj()
    steers = tangents(output) * unit(at(layout.velocity, _mirrored(source, shape)) + 1e-3 * tangents(source)).conj()
    offsets = grid[..., None] - output.astype(np.complex64)
    weights = (np.abs(offsets / span) ** 2 + 0.02**2) ** -3
    weights /= weights.sum(axis=2, keepdims=True)
    origins = (weights * (source + offsets * turns.conj())).sum(axis=2)
    turned, steered = (unit(at((weights * each).sum(axis=2), cells)) for each in (turns, steers))
    return _mirrored(at(origins, cells), shape), turned, steered


def _mirrored(points: Array, shape: tuple[int, ...]) -> Array:
    bottom, right = shape[0] - 1, shape[1] - 1
    x, y = right - np.abs(points.real % (2 * right) - right), bottom - np.abs(points.imag % (2 * bottom) - bottom)
    inside: Array = x + 1j * y
    return inside


def _bed(flowing: Array) -> Array:
    """The flow and a soft margin of its banks, which move with it."""
    margin = span_of(flowing.shape) / 60
    return np.clip(blurred(ndimage.maximum_filter(flowing, 2 * round(2 * margin) + 1), margin / 1.5), 0, 1)


def _bytes(picture: Array) -> Array:
    levels: Array = np.rint(np.clip(picture, 0, 255)).astype(np.uint8)
    return levels
