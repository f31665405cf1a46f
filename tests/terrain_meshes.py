"""A terrain's triangles, read back from the GPU, and what shows whether they make one surface."""

from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from drawn import SIZE, renderer_of
from tessellated import listed_triangles

from polykiln.gpu.context import shared_gpu
from polykiln.gpu.timers import Commands
from polykiln.runtime.frames import Frames
from polykiln.runtime.layouts import FRAME, RECORD, VERTEX
from polykiln.runtime.pieces import Pools
from polykiln.runtime.streaming.streamer import Streamer
from polykiln.runtime.terrain import landscape
from polykiln.runtime.terrain.ground import Ground
from polykiln.runtime.terrain.meshing import mesher
from polykiln.runtime.terrain.texture import texture
from polykiln.runtime.tessellation.room import Room
from polykiln.runtime.tessellation.tessellator import Tessellator
from polykiln.runtime.world import World

RIPPLES = Path(__file__).parent / "ripples.wgsl"
SMALL_ROOM = 12_000_000
_NO_RELIEF = SimpleNamespace(
    wgsl="""
    fn ground_relief(point: vec2i, distance: f32) -> f32 { return 0.0; }
    fn relief_error(distance: f32, spacing: f32) -> f32 { return 0.0; }"""
)
_PLAIN_LOOK = SimpleNamespace(
    wgsl="""
    struct Grounded { look: Look, surface: Surface }
    fn grounded(surface: Surface, record: Record) -> Grounded {
        let color = vec3f(0.2, 0.22, 0.12) * surface.color.r;
        return Grounded(Look(color, 1.0, surface.normal, 0.0, vec3f(), 0.9, 1.0), surface);
    }"""
)


def ripples_at(x, z, distance):
    return 0.04 * np.clip(2 - distance / 15, 0, 1) * np.sin(4 * np.pi * x) * np.sin(4 * np.pi * z)


def _plain_texture(*_):
    shaders = {"relief_parts": (_NO_RELIEF,), "shading_parts": (_PLAIN_LOOK,)}
    return Mock(**shaders, resources={}, images={}, pantry=None, is_busy=False, settle=lambda: False)


def land_renderer(land, *shown, size=SIZE, room_bytes=SMALL_ROOM, **world):
    """With a small room, and plain ground with no relief."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mesher, "ROOM_BYTES", room_bytes)
        for module in (texture, landscape):
            patch.setattr(module, "GroundTexture", _plain_texture, raising=False)
        return renderer_of(*shown, size=size, land=land, **world)


class Meshed:
    """A ground, streamed and tessellated, with no picture. The functions below take it for a renderer."""

    def __init__(self, land, size, relief, room_bytes=SMALL_ROOM, **world):
        self.world, self.size, self.gpu, pools = World((), land=land, **world), size, shared_gpu(), Pools()
        gpu, budgets = self.gpu, self.world.budgets
        self.ground, self._commands, self._frames = (
            Ground(gpu, land, pools, budgets),
            Commands(gpu),
            Frames(self.world, 0.05),
        )
        room = Room(gpu, pools)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(mesher, "ROOM_BYTES", room_bytes)
            self.mesher = mesher.Mesher(gpu, self.ground, pools, room, 1, budgets.error_pixels)
        self.tessellator = Tessellator(gpu, room, [self.mesher])
        self._streamer = Streamer(gpu, pools, [], budgets)
        records = RECORD.zeros(2)
        records["world_from_mesh"] = np.eye(4)[:3]
        self.buffers = self.ground.resources | {
            "vertices": gpu.buffer("meshes", pools.vertex_count * VERTEX.dtype.itemsize),
            "indices": gpu.buffer("meshes", 4 * pools.index_count),
            "records": gpu.buffer("frame", records),
            "frame": gpu.buffer("frame", FRAME.dtype.itemsize, "UNIFORM"),
        }
        for address, words in pools.tables.items():
            gpu.write(self.buffers["indices"], words, 4 * address)
        self.buffers |= self.tessellator.upload(self.buffers)
        self.ground.upload(self.buffers)
        self.mesher.upload(self.buffers, [relief])
        self._streamer.upload(self.buffers["indices"], self.ground.store)

    def draw(self, seen_from, seconds=0.0, mode="mask"):
        frame = self._frames.row(seen_from, self.size, np.array([[-6e3] * 3, [6e3] * 3]), mode, [20, 80, 320, 1280])
        self.frame = frame
        self.gpu.write(self.buffers["frame"], frame)
        with self._commands.frame():
            self._streamer.before_frame(self._commands)
            self.ground.prepare(seen_from.position, seconds)
            self.tessellator.run(self._commands, frame)
            self._streamer.after_passes(self._commands)
        self._streamer.after_submit()

    def draw_settled(self, seen_from, seconds=0.0, mode="mask"):
        self.draw(seen_from, seconds, mode)
        while self._streamer.settle() or self.mesher.settle():
            self.draw(seen_from, seconds, mode)


@contextmanager
def without_culling(renderer):
    own = renderer.mesher if isinstance(renderer, Meshed) else renderer.landscape.mesher
    own.culls = False
    renderer.tessellator.set_culling(False)
    yield
    own.culls = True
    renderer.tessellator.set_culling(True)


def ground_triangles(renderer, seen_from, seconds=0.0, *, settles=True):
    """All of a frame's, with those out of view and those that face away. `tessellated.open_edges` takes them."""
    with without_culling(renderer):
        (renderer.draw_settled if settles else renderer.draw)(seen_from, seconds, "mask")
    return listed_triangles(renderer)


def on_map(positions, renderer, seen_from):
    """From the camera's frame to the terrain's own."""
    return positions.astype(float) + (seen_from.position - renderer.world.land.position)


def are_on_outline(edges, low, high, tolerance):
    """Whether each of these edges, on the map, runs along a side of the rectangle between two corners of x and z."""
    ends = edges[..., ::2]
    is_within = ((ends >= np.subtract(low, tolerance)) & (ends <= np.add(high, tolerance))).all(axis=(1, 2))
    return is_within & np.any([(abs(ends - side) <= tolerance).all(axis=1) for side in (low, high)], axis=(0, 2))
