"""The pass that finds which pages a picture needs. It leaves a list of asks: a place and a depth in two words each."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polykiln.core.arrays import U32_2D
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, groups_for, program_of
from polykiln.gpu.structs import Struct
from polykiln.gpu.timers import Commands
from polykiln.runtime.terrain.texture.composer import PASS_NAME
from polykiln.runtime.terrain.texture.layouts import KEY_BITS, SHADERS

# A frame asks through about so many pixels, and others in the next. A settled picture asks through more.
_LIVE_ASKS, _SETTLED_ASKS = 4096, 262_144
# Round the camera, so many pages a side at each depth may be asked for, seen or not, for their relief.
_RING_SIDE = 5
_RING_ASKS = _RING_SIDE**2 * (KEY_BITS + 1)
_SIEVE = Struct("Sieve", first_pixel="vec2u", size="vec2u", stride="u32")


class Survey:
    """`parts` are shading's."""

    def __init__(self, gpu: Gpu, parts: Sequence[Part], resources: Mapping[str, Any], size: tuple[int, int]) -> None:
        self._gpu, self._size = gpu, size
        self._program = program_of(
            gpu, *parts, _SIEVE, {"RING_SIDE": _RING_SIDE, "RING_ASKS": _RING_ASKS}, SHADERS / "survey.wgsl"
        )
        self._live, self._settled = (_stride(size, count) for count in (_LIVE_ASKS, _SETTLED_ASKS))
        self.live_bytes = 8 * self._count(self._live)
        self.asks = gpu.buffer("frame", 8 * self._count(self._settled))
        self._sieve = gpu.buffer("frame", _SIEVE.dtype.itemsize, "UNIFORM")
        self._bound = self._program.bind(**resources, page_asks=self.asks, sieve=self._sieve)

    def run(self, commands: Commands, frame: int) -> None:
        # These steps spread the phases evenly over the square between two asks.
        phase = [int(self._live * (frame * step % 1)) for step in (0.7549, 0.5698)]
        self._dispatch(commands, phase, self._live)

    def whole(self, commands: Commands) -> U32_2D:
        """Of the last frame, which it waits for."""
        with commands.frame():
            self._dispatch(commands, [self._settled // 2] * 2, self._settled)
        return self._gpu.read(self.asks, np.uint32, 2 * self._count(self._settled)).reshape(-1, 2)

    def _dispatch(self, commands: Commands, phase: list[int], stride: int) -> None:
        across, down = (groups_for(side, stride) for side in self._size)
        self._gpu.write(self._sieve, np.array([*phase, across, down, stride], np.uint32))
        with commands.computing(PASS_NAME) as work:
            self._program.dispatch(work, "ask_in_view", self._bound, groups_for(across, 8), groups_for(down, 8))
            self._program.dispatch(work, "ask_round_camera", self._bound, groups_for(_RING_ASKS, 64))

    def _count(self, stride: int) -> int:
        return _RING_ASKS + groups_for(self._size[0], stride) * groups_for(self._size[1], stride)


def _stride(size: tuple[int, int], count: int) -> int:
    return int(np.ceil(np.sqrt(size[0] * size[1] / count)))
