"""The noises that clouds are made of, computed on the GPU from a seed."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import F32_3D, Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import program_of
from polykiln.gpu.timers import Commands
from polykiln.synth.noise.shaders import NOISE_SHADERS

SHAPE_SIDE, DETAIL_SIDE, WEATHER_SIDE = 128, 64, 512
# Fewer would show the facets of trilinear filtering.
FINEST_CELL_TEXELS = 4
# Of one less the squared distance to Worley's nearest site. The tests measure it.
MEAN_BILLOW = 0.70


class Noises(NamedTuple):
    shape: Any  # a 3D texture
    detail: Any
    plan: F32_3D  # of the weather: how much each place favours a cloud, and how tall one may grow


@functools.lru_cache(maxsize=2)
def noises_of(gpu: Gpu, seed: int) -> Noises:
    constants = {"FINEST_CELL_TEXELS": FINEST_CELL_TEXELS, "MEAN_BILLOW": MEAN_BILLOW, "WEATHER_SIDE": WEATHER_SIDE}
    program = program_of(gpu, constants, *NOISE_SHADERS, Path(__file__).parent / "volumes.wgsl")
    plan = gpu.buffer("clouds", 8 * WEATHER_SIDE**2)
    resources = {"seed": gpu.buffer("clouds", np.full(4, seed, np.uint32), "UNIFORM"), "plan": plan}
    commands, volumes = Commands(gpu), []
    with commands.frame(), commands.computing("clouds: noise") as work:
        for side in (SHAPE_SIDE, DETAIL_SIDE):
            volumes.append(gpu.volume("clouds", (side, side, side), "rgba8unorm", "STORAGE_BINDING|COPY_SRC"))
            bound = program.bind(**resources, volume=volumes[-1].create_view())
            program.dispatch(work, "fill_volume", bound, side // 8, side // 4, side // 2)
        program.dispatch(work, "fill_plan", bound, WEATHER_SIDE // 8, WEATHER_SIDE // 8)
    rows = gpu.read(plan, np.float32, 2 * WEATHER_SIDE**2)
    return Noises(volumes[0], volumes[1], rows.reshape(WEATHER_SIDE, WEATHER_SIDE, 2))


def texels_of(gpu: Gpu, volume: Any) -> Array:
    """(depth, height, width, 4) bytes."""
    side = volume.size[0]
    data = gpu.device.queue.read_texture(
        {"texture": volume}, {"bytes_per_row": 4 * side, "rows_per_image": side}, volume.size
    )
    return np.frombuffer(data, np.uint8).reshape(side, side, side, 4)
