"""The bands on the GPU: an inverse FFT along rows, another along columns, and mips."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.structs import Struct
from polykiln.gpu.timers import Commands
from polykiln.synth.noise.shaders import NOISE_SHADERS
from polykiln.synth.ocean import foam
from polykiln.synth.ocean.bands import BAND_COUNT, LIVE_SECONDS, LOW_BANDS, LOW_MODES, SIDE, Band

_SHADERS = Path(__file__).parent / "shaders"
FFT_SHADERS = {"SIDE": SIDE}, _SHADERS / "fft.wgsl"
# Coarser ones would hold almost none of a band's waves.
_MIPS = 5
# Each band's slopes along X and Z, squeeze and foam; each low band's shifts along X, Y and Z; and patterns.
FIRST_SHIFT_LAYER, PATTERN_LAYER = BAND_COUNT, BAND_COUNT + LOW_BANDS
LAYOUT = {
    "WAVE_SIDE": SIDE,
    "WAVE_MIPS": _MIPS,
    "BAND_COUNT": BAND_COUNT,
    "LOW_BANDS": LOW_BANDS,
    "FIRST_SHIFT_LAYER": FIRST_SHIFT_LAYER,
    "PATTERN_LAYER": PATTERN_LAYER,
    "LEAST_SQUEEZE": foam.LEAST_SQUEEZE,
}
_MODE = Struct("Mode", amplitude="vec2f", harmonic="u32")
_RING = Struct("Ring", axis="vec2f", most="i32", strain="f32")
# A turn is a time, as a share of `LIVE_SECONDS` in 32 bits.
_CLOCK = Struct(
    "Clock",
    rings=(_RING, BAND_COUNT),
    **dict.fromkeys(("turn", "first_tick_turn", "tick_count", "seed"), "u32"),
    ticks_since="f32",
    choppiness="f32",
)
_TICK_TURN = round(foam.TICK_SECONDS / LIVE_SECONDS * 2**32)
_FOAM = {
    "LOW_MODES": LOW_MODES,
    "TICK_TURN": _TICK_TURN,
    "LASTING_TICKS": foam.LASTING_TICKS,
    "FADE_PER_TICK": foam.FADE_PER_TICK,
}
_LOW_ROWS = 2 * LOW_MODES + 1
_MIP_TILE = 16


class Simulation:
    def __init__(self, gpu: Gpu, bands: Sequence[Band], choppiness: float, seed: int) -> None:
        self._gpu, self._seconds = gpu, math.nan
        self._tick: int | None = None
        modes, self._clock = _MODE.zeros(BAND_COUNT * SIDE**2), _CLOCK.one(choppiness=choppiness, seed=seed)
        for number, (band, own) in enumerate(zip(bands, modes.reshape(-1, SIDE, SIDE), strict=True)):
            columns, rows = band.modes.T
            own["amplitude"][rows, columns] = band.amplitudes.view(np.float32).reshape(-1, 2)
            own["harmonic"][rows, columns] = band.harmonics
            self._clock["rings"][0, number] = math.tau * band.axes[0], rows.max(), band.strain
        size = SIDE, SIDE, PATTERN_LAYER + 1
        self.texture = gpu.texture("ocean", size, "rgba16float", "STORAGE_BINDING|COPY_SRC", mips=True)
        mips = [
            self.texture.create_view(dimension="2d-array", base_mip_level=mip, mip_level_count=1)
            for mip in range(_MIPS)
        ]
        lines = max(2 * BAND_COUNT * SIDE, groups_for(foam.LASTING_TICKS, 2) * _LOW_ROWS)
        self._buffers = {
            "modes": gpu.buffer("ocean", modes),
            "clock": gpu.buffer("ocean", self._clock, "UNIFORM"),
            "halfway": gpu.buffer("ocean", 16 * SIDE * lines),
            "lingering": gpu.buffer("ocean", 4 * SIDE**2),
        }
        files = (_SHADERS / f"{name}.wgsl" for name in ("waves", "lingering", "patterns"))
        self._waves = program_of(gpu, *FFT_SHADERS, *NOISE_SHADERS, LAYOUT, _FOAM, _MODE, _RING, _CLOCK, *files)
        self._waving = self._waves.bind(**self._buffers, finest=mips[0])
        self._mips = program_of(gpu, _SHADERS / "mips.wgsl")
        self._halving = self._mips.bind(**{f"mip_{number}": view for number, view in enumerate(mips)})
        repeating = dict.fromkeys(("address_mode_u", "address_mode_v"), "repeat")
        filters = dict.fromkeys(("mag_filter", "min_filter", "mipmap_filter"), "linear")
        self.resources: dict[str, Any] = {
            "waves": self.texture.create_view(dimension="2d-array", mip_level_count=_MIPS),
            "wave_sampler": gpu.device.create_sampler(**repeating, **filters),
        }

    def run(self, commands: Commands, seconds: float) -> None:
        if seconds == self._seconds:
            return
        tick, is_first = math.floor(seconds / foam.TICK_SECONDS), self._tick is None
        count = foam.LASTING_TICKS if self._tick is None or tick < self._tick else tick - self._tick
        count, self._tick, self._seconds = min(count, foam.LASTING_TICKS), tick, seconds
        self._clock["turn"] = round(seconds / LIVE_SECONDS * 2**32) % 2**32
        self._clock["first_tick_turn"], self._clock["tick_count"] = (tick - count + 1) * _TICK_TURN % 2**32, count
        self._clock["ticks_since"] = seconds / foam.TICK_SECONDS - tick
        self._gpu.write(self._buffers["clock"], self._clock)
        with commands.computing("ocean: waves") as work:
            if is_first:
                self._waves.dispatch(work, "draw_patterns", self._waving, SIDE // 8, SIDE // 8)
            if count:
                self._waves.dispatch(work, "tick_rows", self._waving, _LOW_ROWS, groups_for(count, 2))
                self._waves.dispatch(work, "tick_columns", self._waving, SIDE)
            self._waves.dispatch(work, "wave_rows", self._waving, SIDE, 2, BAND_COUNT)
            self._waves.dispatch(work, "wave_columns", self._waving, SIDE, BAND_COUNT)
            tiles = SIDE // _MIP_TILE
            self._mips.dispatch(work, "halve", self._halving, tiles, tiles, PATTERN_LAYER + is_first)
