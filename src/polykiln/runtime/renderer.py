"""One frame: pose, deform, tessellate, draw the shadows and the visibility buffer, shade."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from polykiln.core.arrays import F64_2D, U8_3D, Array
from polykiln.core.errors import PolykilnError
from polykiln.gpu.context import Gpu
from polykiln.gpu.timers import Commands
from polykiln.runtime.batches import Batch
from polykiln.runtime.cascades import shadow_corners
from polykiln.runtime.cast import Staging
from polykiln.runtime.effects.effect import Moment
from polykiln.runtime.frames import Frames
from polykiln.runtime.framing import swept_outline
from polykiln.runtime.outfit import Outfit
from polykiln.runtime.pictures import MAX_SIDE
from polykiln.runtime.targets import Targets
from polykiln.runtime.world import Placement, View, World

# Reversed depth in floats loses nothing to a near plane this close: a share of the smallest asset.
_NEAR_SHARE, _FARTHEST_NEAR = 1e-4, 0.05


@dataclass(frozen=True)
class Statistics:
    triangles: int  # sent to the camera's passes
    draw_calls: int  # likewise
    cpu_ms: float  # to prepare the frame and submit it
    gpu_ms: dict[str, float] | None  # by pass, and the total; None where the adapter has no timestamps
    census: dict[str, int]  # of what the GPU placed in view; empty where it places nothing


class Renderer(Outfit):
    def __init__(self, gpu: Gpu, world: World, size: tuple[int, int]) -> None:
        super().__init__(gpu, world)
        populace, landscape = self.populace, self.landscape
        self._commands = Commands(gpu)
        self._has_layers = any(role.state.is_layer for role in self.cast.roles)
        diagonals = [actor.diagonal for actor in self.cast.leads] + ([populace.least_diagonal] if populace else [])
        self._frames = Frames(world, min(max(_NEAR_SHARE * min(diagonals, default=np.inf), 1e-12), _FARTHEST_NEAR))
        self._corners: F64_2D | None = None
        self.duration = max([actor.duration for actor in self.cast.leads] + [populace.duration if populace else 0.0])
        self.duration = max(self.duration, self._coats.duration, landscape.ground.duration if landscape else 0.0)
        self.moves = bool(self.duration or (populace and populace.moves) or self.effects.moves)
        self.resize(size)

    def resize(self, size: tuple[int, int]) -> None:
        if max(size) > MAX_SIDE:
            raise PolykilnError(f"a picture may be {MAX_SIDE:,} pixels a side at most.")
        self.targets = Targets(self.gpu, size, has_layers=self._has_layers)
        self._commands.forget_attachments()
        self._rasterizer.aim_at(self.targets)
        if self.populace:
            self.populace.instancer.aim_at(self.targets)
            self._resources |= self.populace.instancer.resources
        self._resources |= self.effects.resize(size)
        self._shader.aim_at(self.targets, self._resources, self.effects.aim_at(self.targets, self._resources))
        if self.landscape:
            self.landscape.aim_at(self.targets, self._resources, self._shader.parts)

    @property
    def warnings(self) -> list[str]:
        """So far: a damaged page is found only when it is needed."""
        return [*self.cast.warnings, *(self.streamer.warnings if self.streamer else ())]

    @property
    def is_busy(self) -> bool:
        """Whether the same frame, drawn again, would show more."""
        return any([each.is_busy for each in self._pagers]) or self.effects.is_busy  # noqa: C419

    def outline(self, subjects: Sequence[Placement]) -> F64_2D:
        """Points that span those placements and all that the GPU places, at any time. A terrain holds them all."""
        if self.landscape:
            return self.landscape.outdoors.outline()
        others = np.concatenate([self.effects.outline(), *([self.populace.outline()] if self.populace else [])])
        return swept_outline(self.cast, subjects, others if self.populace or len(others) else None)

    def draw(self, view: View, seconds: float = 0.0, mode: str = "shaded") -> Any:
        """Submits the frame without waiting for it. Returns its texture, of sRGB bytes."""
        start = time.perf_counter()
        if self.streamer:
            self.streamer.pause()
        staging = self.cast.stage(view, seconds)
        outdoors = self.landscape.outdoors if self.landscape else None
        ends = outdoors.cascade_ends(view.position) if outdoors else None
        corners = (outdoors.shadowed(view.position) if outdoors else self._shadow_corners()) - view.position
        frame = self._frames.row(view, self.targets.size, corners, mode, ends)
        self.gpu.write(self.buffers["frame"], frame)
        if self._props.change:
            self.gpu.write(self.buffers["props"], self._props.seen_from(view.position, seconds))
        with self._commands.frame():
            if self.populace:
                self.populace.prepare(self._commands, frame, view.position, seconds, float(corners[:, 1].min()))
            elif self.streamer:
                self.streamer.before_frame(self._commands)
            if self.landscape:
                self.landscape.before_passes(self._commands, view, frame, seconds)
            moved = self._deformer.run(self._commands, staging.deformations)
            if self.models:
                self.models.follow(self._commands, staging, moved)
            if self.tessellator:
                self.tessellator.run(self._commands, frame)
            if self.refiner:
                self.refiner.run(self._commands, staging, frame, moved)
            self.gpu.write(self.buffers["records"], staging.records)
            moment = Moment(view, seconds, frame)
            self.effects.simulate(self._commands, moment, mode)
            self._rasterize(frame, staging)
            self.effects.before_shading(self._commands, moment)
            self._shader.shade(self._commands)
            self.effects.composite(self._commands, moment)
            self._shader.present(self._commands, is_composited=self.effects.are_composited)
            for each in self._pagers:
                each.after_passes(self._commands)
        for each in self._pagers:
            each.after_submit()
        self.cpu_ms = 1000 * (time.perf_counter() - start)
        return self.targets.picture

    def draw_settled(self, view: View, seconds: float = 0.0, mode: str = "shaded") -> None:
        """Draws until no page that it wants and has room for is missing, so that the picture is always the same."""
        self.draw(view, seconds, mode)
        while self._settle():
            self.draw(view, seconds, mode)

    def pixels(self) -> U8_3D:
        """The last frame, as sRGB."""
        return self.gpu.read_layer(self.targets.picture, np.uint8)[:, :, :3]

    def statistics(self) -> Statistics:
        """Of the last frame, which it waits for."""
        batches = [batch for batch in self.batches if batch.state.is_seen]
        triangles = sum(batch.index_count // 3 * batch.record_count for batch in batches)
        triangles += self.tessellator.triangle_count() if self.tessellator else 0
        census = self.populace.census() if self.populace else {}
        triangles += census.pop("triangles", 0)
        return Statistics(
            triangles, len(batches) + 2 * bool(census), self.cpu_ms, self._commands.milliseconds(), census
        )

    def _settle(self) -> bool:
        """Pages first, since a terrain's mesh and texture are made from them."""
        if self.populace.settle() if self.populace else self.streamer and self.streamer.settle():
            return True
        return bool(self.landscape and self.landscape.settle()) or self.effects.is_busy

    def _rasterize(self, frame: Array, staging: Staging) -> None:
        commands, rasterizer = self._commands, self._rasterizer
        instancer = self.populace.instancer if self.populace else None
        rasterizer.project(frame)
        if instancer:
            instancer.run_first_phase(commands)
        for number, matrix in enumerate(frame["cascades"]["clip_from_world"][0, : frame["cascade_count"][0]]):
            larges = partial(instancer.larges.draw_shadow, number) if instancer else None
            rasterizer.draw_shadow(commands, number, self._batches_for(1 + number, matrix, staging), larges)
        self.batches = self._batches_for(0, frame["clip_from_world"][0], staging)
        larges = partial(instancer.larges.draw_view, 0) if instancer else None
        rasterizer.draw_solids(commands, self.batches, larges)
        if instancer:
            instancer.run_second_phase(commands)
            rasterizer.add_solids(commands, partial(instancer.larges.draw_view, 1))
        rasterizer.draw_layers(commands, self.batches)

    def _batches_for(self, pass_number: int, clip_from_world: Array, staging: Staging) -> list[Batch]:
        tessellated = self.tessellator.batches_for(pass_number) if self.tessellator else []
        refined = self.refiner.batches_within(clip_from_world) if self.refiner else []
        caves = self.landscape.batches() if self.landscape else []
        return staging.batches + tessellated + refined + caves

    def _shadow_corners(self) -> F64_2D:
        """In the world."""
        if self._corners is None or self.cast.moves:
            boxes = [self.cast.caster_bounds(), *([self.populace.herds.boxes] if self.populace else [])]
            floors = [each for each in (self.cast.floor_height, *self.effects.floor_heights) if each is not None]
            self._corners = shadow_corners(np.concatenate(boxes), self._frames.toward_sun, min(floors, default=None))
        return self._corners
