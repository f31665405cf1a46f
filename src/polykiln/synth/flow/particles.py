"""Fills a loop with particles: one is born wherever a frame would be thinly covered.

Those of the first frame are of all ages, since particles that were in step would pulse. Time is circular: they were
born in the last frames, and those of the last frames live on in the first.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from polykiln.core.arrays import F32_1D, F32_2D, F32_3D, I64_1D, I64_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.synth.flow.fields import at, blurred, pixel_points, span_of
from polykiln.synth.flow.layout import Layout
from polykiln.synth.flow.lines import coarse_points
from polykiln.synth.flow.tracks import EDGE, RADIUS, STRENGTH, Fields, Patch, X, Y, claim, launch, shortest

# Radii, as shares of the picture's span. Large patches keep waves whole, and small ones follow a bend.
SMALLEST, _LARGEST = 0.22, 0.4
# In radians: how far the flow may be turned, from a patch's middle to its rim.
_MOST_TURN = 0.4
# No point of the loop is left with its strongest patch under this.
_LEAST_COVER = 0.27
_CELLS_PER_RADIUS = 5


class Particles(NamedTuple):
    patch: Patch
    tracks: Array  # (particles, life, columns)
    births: Array  # the frame of the loop in which each is born
    starts: Array  # the frame of the clip that it shows then


def seed_particles(
    layout: Layout, clip_velocity: Array, *, count: int, clip_count: int, life: int, fade: float, seed: int
) -> Particles:
    """For a loop of `count` frames. Each lives for `life`, and takes `fade` of them to come, and as many to go."""
    random, (height, width) = np.random.default_rng(seed), layout.flowing.shape
    radii = _radii(layout)
    patch = Patch(width * layout.wraps[0], height * layout.wraps[1], *clip_velocity.shape[::-1])
    rows, columns = (math.ceil(side / radii.min() * _CELLS_PER_RADIUS) + 1 for side in (height, width))
    cover = np.zeros((count, rows, columns), np.float32)
    # A particle covers dozens of cells in each frame of its life, so this is far more than enough.
    tracks = np.empty((cover.size // min(life, count) + rows * columns, life, EDGE + 1), np.float32)
    order = random.permuted(np.indices((count, rows * columns))[1], axis=1)
    from_an_end = np.minimum(np.arange(life) + 1, life - np.arange(life))
    strengths = np.sin(np.pi / 2 * np.minimum(from_an_end / (fade + 1), 1)).astype(np.float32)
    grown = int(np.argmax(strengths > 0.75 * strengths.max()))
    # Uneven, or each would be replaced as long after as the last, and the loop would have a beat.
    ages = random.integers(grown, max(life // 2, grown) + 1, order.shape)
    ages[0] = random.integers(grown, life - grown, rows * columns)
    births = np.empty(len(tracks), np.int64)
    fields = (layout.velocity, layout.home, layout.turn, clip_velocity)
    velocity, home, turn, filmed = (each.astype(np.complex64)[..., None].view(np.float32) for each in fields)
    born = _cover(Fields(velocity, home, turn, filmed, radii), patch, order, ages, strengths, cover, tracks, births)
    return Particles(patch, tracks[:born], births[:born], random.integers(0, clip_count - life + 1, born))


def _radii(layout: Layout) -> Array:
    """For a particle born at each pixel."""
    shape = layout.flowing.shape
    span, (grid, stride) = span_of(shape), coarse_points(shape)
    turning = np.hypot(*np.abs(np.gradient(at(layout.turn, grid), stride)))
    turning = ndimage.maximum_filter(blurred(turning, 2), round(SMALLEST * span / stride))
    radii = np.clip(_MOST_TURN / np.maximum(turning, 1e-9), SMALLEST * span, _LARGEST * span)
    # Near the clip's edge, only a small patch finds enough to show.
    home = at(layout.home, grid)
    room = np.minimum(np.minimum(home.real, shape[1] - home.real), np.minimum(home.imag, shape[0] - home.imag))
    is_moved = np.abs(home - np.minimum(grid.real, shape[1] - 1) - 1j * np.minimum(grid.imag, shape[0] - 1)) > 0.5
    radii = np.where(is_moved | any(layout.wraps), np.minimum(radii, np.maximum(room, 0) + SMALLEST * span), radii)
    for side, wraps in zip(shape[::-1], layout.wraps, strict=True):
        radii = np.minimum(radii, side / 2 if wraps else np.inf)
    return at(radii, pixel_points(shape) / stride).astype(np.float32)


@kernel
def _cover(
    fields: Fields,
    patch: Patch,
    order: I64_2D,
    ages: I64_2D,
    strengths: F32_1D,
    cover: F32_3D,
    tracks: F32_3D,
    births: I64_1D,
) -> int:
    """Visits each frame's cells in `order`. A particle that one calls for is there at that cell's age."""
    count, rows, columns = cover.shape
    step_y, step_x = (fields.home.shape[0] - 1) / (rows - 1), (fields.home.shape[1] - 1) / (columns - 1)
    born, life = 0, tracks.shape[1]
    for frame in range(count):
        for cell in order[frame]:
            row, column = divmod(cell, columns)
            if cover[frame, row, column] >= _LEAST_COVER or born == len(tracks):
                continue
            launch(fields, patch, round(column * step_x), round(row * step_y), ages[frame, cell], tracks[born])
            births[born] = (frame - ages[frame, cell]) % count
            for age in range(life):
                tracks[born, age, STRENGTH] = strengths[age]
                _mark(cover[(births[born] + age) % count], step_x, step_y, patch, tracks[born, age])
            born += 1
    return born


@inline
def _mark(cover: F32_2D, step_x: float, step_y: float, patch: Patch, state: F32_1D) -> None:
    for row in range(cover.shape[0]):
        down = shortest(row * step_y - state[Y], patch.period_y)
        for column in range(cover.shape[1] if abs(down) < state[RADIUS] else 0):
            across = shortest(column * step_x - state[X], patch.period_x)
            cover[row, column] = max(cover[row, column], claim(patch, state, across, down)[0])
