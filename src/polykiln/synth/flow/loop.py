"""From a studied clip and a layout to the frames of an endless loop, and what is measured of them."""

from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_2D, F64_1D, U8_3D, Array
from polykiln.core.kernels import kernel
from polykiln.core.parallel import parallel_map
from polykiln.core.progress import Progress, unreported
from polykiln.synth.flow.feathering import render_frames
from polykiln.synth.flow.footage import Footage
from polykiln.synth.flow.layout import Layout
from polykiln.synth.flow.particles import seed_particles

# A particle lives for so many frames, if the clip has them. Over longer, its patch drifts from the line that it left.
# A slow flow drifts less, and its particles live as long as their two fades need.
_USUAL_LIFE = 40
# A patch that faded faster than the clip itself changes would be seen to.
_FADE_PER_CHANGE = 4


@dataclass(frozen=True, eq=False)
class Loop:
    frames: list[Array]
    particles: int
    # Mean differences from one frame to the next where the picture flows, in levels of 255.
    steps: Array  # the first is the seam's, from the last frame
    clip_steps: Array
    sharpness: Array  # each frame's gradient energy where it flows, as a share of the clip's mean


def make_loop(
    footage: Footage, velocity: Array, layout: Layout, *, count: int, seed: int, progress: Progress = unreported
) -> Loop:
    unseen_fade = _FADE_PER_CHANGE * _frames_to_change(footage)
    life = min(len(footage.frames), max(_USUAL_LIFE, round(2 * unseen_fade)), count)
    fade = min(max(unseen_fade, life / 3), life / 2)
    particles = seed_particles(
        layout, velocity, count=count, clip_count=len(footage.frames), life=life, fade=fade, seed=seed
    )
    frames = render_frames(footage, layout, particles, count, progress)
    steps, energies = _measured(frames, layout.flowing)
    clip_steps, clip_energies = _measured(footage.frames, footage.flowing)
    # Any frame could come first. A player may stumble at the seam, so that goes where least happens.
    order = np.roll(np.arange(count), -int(steps.argmin()))
    sharpness = energies[order] / max(clip_energies.mean(), 1e-9)
    return Loop([frames[index] for index in order], len(particles.tracks), steps[order], clip_steps[1:], sharpness)


def _frames_to_change(footage: Footage) -> float:
    """How many ordinary steps make up the difference between frames far apart."""
    some = footage.frames[:, ::4, ::4][:, footage.flowing[::4, ::4] > 0].astype(np.int16)
    near, far = (np.abs(some[lag:] - some[:-lag]).sum() / (len(some) - lag) for lag in (1, len(some) // 2))
    return float(far / max(near, 1))


def _measured(frames: Array, flowing: Array) -> tuple[Array, Array]:
    """Each frame's step from the one before, and its mean squared difference between neighbouring pixels."""
    weights = (flowing / (max(flowing.sum(), 1) * frames.shape[3])).astype(np.float32)
    sums = np.zeros((len(frames), 2))
    parallel_map(lambda index: _measure(frames[index], frames[index - 1], weights, sums[index]), range(len(frames)))
    return sums[:, 0], sums[:, 1]


@kernel
def _measure(frame: U8_3D, before: U8_3D, weights: F32_2D, sums: F64_1D) -> None:
    steps = energies = 0.0
    for row in range(frame.shape[0]):
        for column in range(frame.shape[1]):
            step = energy = 0
            for channel in range(frame.shape[2]):
                level = int(np.int32(frame[row, column, channel]))
                down = level - frame[max(row - 1, 0), column, channel]
                across = level - frame[row, max(column - 1, 0), channel]
                step += abs(level - before[row, column, channel])
                energy += down * down + across * across
            steps += weights[row, column] * step
            energies += weights[row, column] * energy
    sums[0], sums[1] = steps, energies
