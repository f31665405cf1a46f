"""A flow as a loop of pictures, with motion vectors.

The forces repeat with the loop, and the sources give smoke for exactly one turn of it. That smoke is followed until it
has gone, and wound round the loop. So nothing fades into anything else, and the seam is a step like any other.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates, zoom

from polykiln.core.arrays import Array
from polykiln.core.progress import Progress, unreported
from polykiln.geometry.color import linear_to_srgb
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.synth.smoke.fluid import Fluid, Life, steps_per_crossing
from polykiln.synth.smoke.generations import Spans
from polykiln.synth.smoke.grid import SHADERS
from polykiln.synth.smoke.portraits import BODY, VOLUME_PARTS, Portraits, Sitting
from polykiln.synth.smoke.settings import Smoke

# Where there is no smoke, the vectors are the air's, so that filtering at an edge meets no jump.
_AIR_WEIGHT = 1e-4
# A round moves a vector by half a cell at most, and hardly at all where the opacity changes by less than this a cell.
_MATCHING_ROUNDS, _FAINTEST_SLOPE = 4, 0.02


class Loop(NamedTuple):
    """The top row comes first."""

    frames: Array  # (count, height, width, 4) sRGB bytes, with straight alpha
    motion: Array  # (count, height, width, 2): the pixels, right and down, that each moves by the next frame


def looped(
    gpu: Gpu, smoke: Smoke, size: tuple[int, int], count: int, fps: float, progress: Progress = unreported
) -> Loop:
    frames_per_crossing = smoke.crossing_seconds * fps
    stride = max(round(steps_per_crossing(smoke.flow) / frames_per_crossing), 1)
    fluid, commands = Fluid(gpu, smoke.flow, stride * frames_per_crossing), Commands(gpu)
    portraits = Portraits(gpu, [(fluid, fluid)], size, is_water=smoke.flow.is_water)
    spans = Spans.of(smoke.flow, stride * frames_per_crossing)._replace(reign=count * stride)
    fluid.run_until(commands, spans.spin_up, Life(0, spans.spin_up, spans.spin_up + spans.reign, spans.reign))
    cells = fluid.grid.height, fluid.grid.width
    amounts = np.zeros((count, size[1], size[0]), np.float32)
    weights, moves = np.zeros((count, *cells, 1), np.float32), np.zeros((count, *cells, 2), np.float32)
    for number in range(total := math.ceil((spans.reign + spans.tail) / stride)):
        with commands.frame(), commands.computing("smoke: portray") as work:
            portraits.portray(work, 0, [Sitting(fluid.age, 1.0, spans.smoke_share(fluid.age)), Sitting()])
        amounts[number % count] += (amount := gpu.read_layer(portraits.texture, np.float16)[..., 0].astype(np.float32))
        weight = gaussian_filter(_resized(amount, cells), 1.0)[..., None] + _AIR_WEIGHT
        weights[number % count] += weight
        moves[number % count] += weight * _followed(fluid, commands, stride)
        progress((number + 1) / (total + count / 4))
    opacities = [1 - np.exp(-smoke.density * _resized(each, cells)) for each in amounts]
    pixels = np.divide(size, cells[::-1]) * (1, -1)
    motion = np.empty((*amounts.shape, 2), np.float32)
    for number in range(count):
        rows_first = np.moveaxis(moves[number] / weights[number], -1, 0)[::-1]
        matched = _matched(rows_first, opacities[number], opacities[(number + 1) % count])[::-1]
        for axis in (0, 1):
            motion[number, ..., axis] = pixels[axis] * _resized(matched[axis], size[::-1])
    return Loop(_lit(gpu, commands, portraits, smoke, amounts)[:, ::-1], motion[:, ::-1])


def _resized(values: Array, shape: tuple[int, ...]) -> Array:
    return np.asarray(zoom(values, np.divide(shape, values.shape), order=1, mode="nearest", grid_mode=True))


def _followed(fluid: Fluid, commands: Commands, steps: int) -> Array:
    """Runs those steps. Returns how far what was in each cell has moved."""
    starts = np.indices((fluid.grid.height, fluid.grid.width), np.float32)
    moved, stepped = np.zeros_like(starts), None
    for _ in range(steps):
        fluid.run_until(commands, fluid.age + 1)
        traces = np.moveaxis(fluid.read_traces(), -1, 0)[::-1]
        # A trace belongs to the cell in which it ends, which the step before helps to guess.
        ends = starts + moved + (traces if stepped is None else stepped)
        stepped = np.array([map_coordinates(each, ends, order=1, mode="nearest") for each in traces])
        moved += stepped
    return np.moveaxis(moved[::-1], 0, -1)


def _matched(moved: Array, now: Array, following: Array) -> Array:
    """Smoke also spreads, which looks like motion. Thirion's demons add that to the flow's. Rows come first."""
    starts = np.indices(now.shape, np.float32)
    for _ in range(_MATCHING_ROUNDS):
        arrived = map_coordinates(following, starts + moved, order=1, mode="nearest")
        slope, missing = np.array(np.gradient((arrived + now) / 2)), now - arrived
        nudge = missing * slope / (np.square(slope).sum(axis=0) + np.square(missing) + _FAINTEST_SLOPE**2)
        moved = moved + gaussian_filter(nudge, (0, 1, 1))
    return moved


def _lit(gpu: Gpu, commands: Commands, portraits: Portraits, smoke: Smoke, amounts: Array) -> Array:
    """Clear pixels have the colour that faint smoke would have there."""
    _, height, width = amounts.shape
    program = program_of(gpu, *VOLUME_PARTS, SHADERS / "relight.wgsl")
    lit = gpu.texture("smoke", (width, height, 1), "rgba16float", "STORAGE_BINDING|COPY_SRC")
    body = gpu.buffer("smoke", BODY.one(size=smoke.flow.size, density=smoke.density, depth=smoke.depth), "UNIFORM")
    bound = program.bind(portraits=portraits.view, portrait_sampler=portraits.sampler, body=body, lit=lit.create_view())
    frames, texels = np.empty((*amounts.shape, 4), np.uint8), np.zeros((height, width, 4), np.float16)
    for frame, amount in zip(frames, amounts, strict=True):
        texels[..., 0] = amount
        gpu.write_layer(portraits.texture, texels)
        with commands.frame(), commands.computing("smoke: light") as work:
            portraits.blur(work)
            program.dispatch(work, "relight", bound, groups_for(width, 8), groups_for(height, 8))
        shown = gpu.read_layer(lit, np.float16)[..., :2].astype(np.float32)
        frame[..., :3] = np.rint(
            255 * linear_to_srgb(np.minimum(shown[..., :1] * np.array(smoke.color, np.float32), 1))
        )
        frame[..., 3] = np.rint(255 * shown[..., 1])
    return frames
