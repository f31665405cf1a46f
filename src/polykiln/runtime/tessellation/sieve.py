"""Culls the diced triangles for each pass in compute, which is far quicker than a rasteriser rejects them."""

from collections.abc import Mapping, Sequence
from typing import Any

from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.structs import Struct
from polykiln.gpu.timers import Commands
from polykiln.runtime.cascades import SHADOW_SIDE
from polykiln.runtime.cast import Batch
from polykiln.runtime.layouts import COMMON, MOST_CASCADES
from polykiln.runtime.pieces import RasterState
from polykiln.runtime.tessellation.layouts import CHOICE, DRAW, MOST_STREAMS, SHADERS
from polykiln.runtime.tessellation.room import Room

_SIEVE = Struct(
    "Sieve",
    number="u32",  # of its pass
    offset="u32",  # from a stream's indices to those that are kept
    fronts=("vec4f", MOST_STREAMS),  # the sign of the area of each stream's front faces, or 0 if both sides show
)
_RUN, _GROUP_SIZE, _MOST_GROUPS, DRAW_WORDS = 8, 64, 2048, 5
SHOWING_SHADERS = {"DRAW_WORDS": DRAW_WORDS, "SHADOW_SIDE": SHADOW_SIDE}, SHADERS / "showing.wgsl"


class Sieve:
    """Pass 0 is the view, and the cascades follow. Each overwrites what the last kept, so the view must come last."""

    def __init__(self, gpu: Gpu, buffers: Mapping[str, Any], streams: Sequence[RasterState], room: Room) -> None:
        self._streams = streams
        self._groups = min(groups_for(room.triangle_room, _RUN * _GROUP_SIZE), _MOST_GROUPS)
        self._draws = gpu.buffer("frame", 4 * DRAW_WORDS * MOST_STREAMS * (1 + MOST_CASCADES), "STORAGE|INDIRECT")
        constants = {"RUN": _RUN, "MOST_STREAMS": MOST_STREAMS}
        self._program = program_of(
            gpu, *COMMON, constants, DRAW, CHOICE, _SIEVE, *SHOWING_SHADERS, SHADERS / "sieve.wgsl"
        )
        self._bound = []
        for number in range(1 + MOST_CASCADES):
            row = _SIEVE.one(number=number, offset=room.first_kept_index - room.first_index)
            row["fronts"][0, : len(streams), 0] = [(1 - 2 * s.is_mirrored) * (not s.is_two_sided) for s in streams]
            self._bound.append(
                self._program.bind(sieve=gpu.buffer("frame", row, "UNIFORM"), draws=self._draws, **buffers)
            )

    def clear(self, commands: Commands) -> None:
        commands.encoder.clear_buffer(self._draws)

    def run(self, commands: Commands, number: int, shown: Sequence[int]) -> list[Batch]:
        """The pass's draws of the streams that are `shown`."""
        with commands.computing("cull") as work:
            self._program.dispatch(work, "sift", self._bound[number], self._groups, 1 + max(shown))
        starts = (4 * DRAW_WORDS * (MOST_STREAMS * number + stream) for stream in shown)
        return [Batch(self._streams[s], indirect=(self._draws, start)) for s, start in zip(shown, starts, strict=True)]
