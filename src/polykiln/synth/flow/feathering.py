"""Blends the particles' patches into a frame, with no loss of contrast where they overlap.

Only what changes is carried, and it is added to the still picture. A mean of unrelated patches is flatter than any of
them, by a factor that their weights give. How far they are unrelated is measured where they meet.
"""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, F32_3D, I64_1D, U8_2D, U8_3D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import run_ranges
from polykiln.core.progress import Progress
from polykiln.synth.flow.fields import blurred, span_of
from polykiln.synth.flow.footage import Footage
from polykiln.synth.flow.layout import Layout
from polykiln.synth.flow.particles import SMALLEST, Particles
from polykiln.synth.flow.sampling import Color, color_at, mirrored
from polykiln.synth.flow.tracks import RADIUS, Patch, X, Y, claim, shortest

# A patch with under this share of the strongest claim has no weight, so most pixels show one patch or two.
_LEAST_CLAIM = 0.2
# What is summed for each pixel, after its channels.
_STRONGEST, _WEIGHT, _SQUARED_WEIGHT, _ENERGY, _OWN_ENERGY = range(4, 9)
# Correlation is measured in blocks of this side. A thread takes whole rows of them.
_BLOCK = 8
# In scores. A change that is smaller fades out.
_FAINTEST = 0.01
# In scores. Between these, a change such as foam comes to hide the bed, so it keeps its colour wherever it is taken.
_CLEAR, _OPAQUE = 0.6, 1.8


class _Clip(NamedTuple):
    rows: U8_3D  # all its frames, one below another
    still: U8_3D
    amplitude: F32_2D
    scores: F32_2D
    levels: U8_2D


class _Output(NamedTuple):
    still: U8_3D
    amplitude: F32_2D
    sums: F32_3D


def render_frames(footage: Footage, layout: Layout, particles: Particles, count: int, progress: Progress) -> Array:
    frames, (height, width) = np.empty((count, *layout.still.shape), np.uint8), layout.flowing.shape
    rows = footage.frames.reshape(-1, *footage.frames.shape[2:])
    clip = _Clip(rows, footage.still, footage.amplitude, footage.scores, footage.levels)
    output = _Output(layout.still, layout.amplitude, np.empty((height, width, _OWN_ENERGY + 1), np.float32))
    ages = np.arange(particles.tracks.shape[1])
    for index in range(count):
        alive, age = np.nonzero((particles.births[:, None] + ages) % count == index)
        states, shown = particles.tracks[alive, age], particles.starts[alive] + age
        blocks = np.zeros((height // _BLOCK + 2, width // _BLOCK + 2, 2), np.float32)
        run_ranges(_gather, height, clip, output, particles.patch, states, shown, blocks, grain=4 * _BLOCK)
        shared, possible = np.moveaxis(blurred(blocks, SMALLEST * span_of((height, width)) / 4 / _BLOCK), 2, 0)
        correlation = np.clip(shared / np.maximum(possible, 1e-9), 0, 1)
        run_ranges(_finish, height, clip, output, correlation, frames[index], grain=8 * _BLOCK)
        progress((index + 1) / count)
    return frames


@kernel
def _gather(
    start: int, stop: int, clip: _Clip, output: _Output, patch: Patch, states: F32_2D, shown: I64_1D, blocks: F32_3D
) -> None:
    height, width, sums = clip.still.shape[0], output.sums.shape[1], output.sums
    for row in range(start, stop):
        sums[row] = 0
        for is_adding in (False, True):
            for index in range(len(states)):
                state, frame = states[index], clip.rows[shown[index] * height : (shown[index] + 1) * height]
                down = shortest(row - state[Y], patch.period_y)
                half = math.sqrt(max(state[RADIUS] ** 2 - down * down, 0.0))
                centre = state[X] % patch.period_x if patch.period_x else state[X]
                first, last = math.ceil(centre - half), math.ceil(centre + half)
                if not patch.period_x:
                    first, last = max(first, 0), min(last, width)
                for unwrapped in range(first, last):
                    column = unwrapped if 0 <= unwrapped < width else unwrapped % width
                    strength, x, y = claim(patch, state, unwrapped - centre, down)
                    least = sums[row, column, _STRONGEST] * (_LEAST_CLAIM if is_adding else 1.0)
                    if strength <= least or output.amplitude[row, column] <= 0:
                        continue
                    # The first round finds the pixel's strongest claim, and the second adds those that come near it.
                    found = clip.amplitude[mirrored(int(y + 0.5), height), mirrored(int(x + 0.5), frame.shape[1])]
                    # A patch that shows a bank here gives way to those that show the flow.
                    strength *= min(max(1.5 * found / output.amplitude[row, column], 0.03), 1.0) ** 2
                    if strength > least and is_adding:
                        weight = (strength - least) / sums[row, column, _STRONGEST]
                        weight *= math.sqrt(weight)
                        _add(clip, frame, x, y, found, weight, output, row, column)
                    elif strength > least:
                        sums[row, column, _STRONGEST] = max(strength, 1e-30)
        for column in range(width):
            _correlate(sums[row, column], blocks[row // _BLOCK, column // _BLOCK])


@inline
def _add(
    clip: _Clip, frame: U8_3D, x: float, y: float, found: float, weight: float, output: _Output, row: int, column: int
) -> None:
    sums, wanted, channels = output.sums[row, column], output.amplitude[row, column], frame.shape[2]
    shown, filmed = _scored(clip.scores, color_at(frame, x, y)), _scored(clip.scores, color_at(clip.still, x, y))
    size = energy = 0.0
    for channel in range(channels):
        size += (shown[channel] - filmed[channel]) ** 2
    opacity = min(max((math.sqrt(size / channels) - _CLEAR) / (_OPAQUE - _CLEAR), 0.0), 1.0)
    gain = wanted / max(found, wanted / 1.5, _FAINTEST)
    for channel in range(channels):
        clear = gain * (shown[channel] - filmed[channel])
        opaque = min(2 * gain, 1.0) * (shown[channel] - clip.scores[channel, output.still[row, column, channel]])
        change = clear + opacity * (opaque - clear)
        sums[channel] += weight * change
        energy += change * change
    sums[_WEIGHT] += weight
    sums[_SQUARED_WEIGHT] += weight * weight
    sums[_ENERGY] += weight * energy
    sums[_OWN_ENERGY] += weight * weight * energy


@inline
def _scored(scores: F32_2D, color: Color) -> Color:
    last = _score(scores[len(scores) - 1], color[3])
    return _score(scores[0], color[0]), _score(scores[1], color[1]), _score(scores[2], color[2]), last


@inline
def _score(scores: F32_1D, level: float) -> float:
    below = int(level)
    return float(scores[below] + (level - below) * (scores[below + 1] - scores[below]))


@inline
def _correlate(sums: F32_1D, block: F32_1D) -> None:
    """Adds the energy that the pixel's patches share, and what they would share if they were alike."""
    if sums[_WEIGHT] > 0:
        mixed = sums[0] ** 2 + sums[1] ** 2 + sums[2] ** 2 + sums[3] ** 2
        block[0] += (mixed - sums[_OWN_ENERGY]) / sums[_WEIGHT] ** 2
        block[1] += (sums[_ENERGY] * sums[_WEIGHT] - sums[_OWN_ENERGY]) / sums[_WEIGHT] ** 2


@kernel
def _finish(start: int, stop: int, clip: _Clip, output: _Output, correlation: F32_2D, frame: U8_3D) -> None:
    last = clip.levels.shape[1] - 1
    for row in range(start, stop):
        for column in range(frame.shape[1]):
            own, gain = output.sums[row, column], 0.0
            if own[_WEIGHT] > 0:
                alike = correlation[row // _BLOCK, column // _BLOCK]
                gain = 1 / math.sqrt(own[_SQUARED_WEIGHT] * (1 - alike) + own[_WEIGHT] ** 2 * alike)
            for channel in range(frame.shape[2]):
                score = clip.scores[channel, output.still[row, column, channel]] + gain * own[channel]
                entry = int(score * last / clip.scores[channel, 255] + 0.5)
                frame[row, column, channel] = clip.levels[channel, min(max(entry, 0), last)]
