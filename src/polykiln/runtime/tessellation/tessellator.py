"""Has each source lay its tiles, once in a frame, and makes of them a culled list of triangles for each eye."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from polykiln.core.arrays import Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.structs import Struct
from polykiln.gpu.timers import Commands
from polykiln.runtime.batches import Batch
from polykiln.runtime.cascades import SHADOW_SIDE
from polykiln.runtime.layouts import COMMON
from polykiln.runtime.tessellation.layouts import (
    COUNTED_MARKS,
    EYES,
    LAID_HEADER_BYTES,
    LAID_IN_VIEW,
    LAYING_SHADERS,
    SHADERS,
)
from polykiln.runtime.tessellation.palette import palette_words
from polykiln.runtime.tessellation.room import Room

_LISTING = Struct(
    "Listing",
    **dict.fromkeys(("first_index", "index_room", "stream_count", "culls"), "u32"),
    mirrors="u32",  # a bit for each stream
)
_DRAW = Struct(
    "Draw", **dict.fromkeys(("index_count", "instance_count", "first_index", "base_vertex", "first_instance"), "u32")
)
# A group has a thread for each count of each stream.
_GROUP_SIZE, _MOST_GROUPS = 128, 1024


class Source(Protocol):
    """A kind of surface. It has taken a share of the room."""

    def dice(self, commands: Commands, frame: Array) -> Sequence[int]:
        """Chooses tiles, writes their vertices, and lays them by shaders/laying.wgsl. Returns the streams in use."""


class Tessellator:
    """It reserves its lists when it is made. The sources bind what `upload` returns."""

    def __init__(self, gpu: Gpu, room: Room, sources: Sequence[Source]) -> None:
        self._gpu, self.room, self._sources = gpu, room, sources
        self.first_index, self._run_room = room.reserve_lists(), sum(share.size.runs for share in room.shares)
        self._listing = _LISTING.one(
            first_index=self.first_index,
            index_room=room.index_count,
            stream_count=len(room.streams),
            culls=True,
            mirrors=sum(state.is_mirrored << number for number, state in enumerate(room.streams)),
        )
        self._shown: list[int] = []  # the last frame's streams

    def upload(self, buffers: Mapping[str, Any]) -> dict[str, Any]:
        gpu, room = self._gpu, self.room
        laid_bytes = LAID_HEADER_BYTES + sum(share.size.bytes_by_buffer["laid"] for share in room.shares)
        patterns = gpu.buffer("patch tables", np.concatenate(room.patterns.parts))
        gpu.set_aside(patterns, room.shares[0].purpose, palette_words().nbytes)
        shared = {"patterns": patterns, "laid": gpu.buffer("frame", laid_bytes)}
        self._buffers = {
            **buffers,
            **shared,
            "listing": gpu.buffer("frame", self._listing, "UNIFORM"),
            "draws": gpu.buffer("frame", len(room.streams) * EYES * _DRAW.dtype.itemsize, "STORAGE|INDIRECT"),
        }
        for share in room.shares:
            for name, byte_count in share.size.bytes_by_buffer.items():
                gpu.set_aside(self._buffers[name], share.purpose, byte_count)
        constants = {"GROUP_SIZE": _GROUP_SIZE, "SHADOW_SIDE": SHADOW_SIDE}
        files = (SHADERS / f"{name}.wgsl" for name in ("showing", "sift", "list"))
        self._program = program_of(gpu, *COMMON, *LAYING_SHADERS, constants, _LISTING, _DRAW, *files)
        self._bound = self._program.bind(**self._buffers)
        draws, stride = self._buffers["draws"], _DRAW.dtype.itemsize
        self._batches = [
            [Batch(state, indirect=(draws, stride * (EYES * at + eye))) for at, state in enumerate(room.streams)]
            for eye in range(EYES)
        ]
        return shared

    def run(self, commands: Commands, frame: Array) -> None:
        """With the frame written, and each source brought up to date."""
        commands.encoder.clear_buffer(self._buffers["laid"], 0, LAID_HEADER_BYTES)
        self._shown = [stream for source in self._sources for stream in source.dice(commands, frame)]
        if self._shown:
            groups = min(groups_for(self._run_room, _GROUP_SIZE), _MOST_GROUPS)
            with commands.computing("cull") as work:
                self._program.dispatch(work, "sift", self._bound, groups)
                self._program.dispatch(work, "list", self._bound, groups)

    def batches_for(self, eye: int) -> list[Batch]:
        return [self._batches[eye][stream] for stream in self._shown]

    def set_culling(self, culls: bool) -> None:
        """Without it, an eye's list has all that was laid for it. That is for whoever inspects the mesh."""
        self._listing["culls"] = culls
        self._gpu.write(self._buffers["listing"], self._listing)

    def draws(self) -> Array:
        """The last frame's, by the streams that it used and then by eye. It waits for that frame."""
        draws = self._gpu.read(self._buffers["draws"], _DRAW.dtype, len(self.room.streams) * EYES)
        return draws.reshape(-1, EYES)[self._shown]

    def triangle_count(self) -> int:
        """Laid for the view in the last frame, before culling. It waits for that frame."""
        counts = self._gpu.read(self._buffers["laid"], np.uint32, len(self.room.streams) * COUNTED_MARKS)
        return int(counts[LAID_IN_VIEW::COUNTED_MARKS].sum())
