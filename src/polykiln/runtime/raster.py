"""The draws: depth for the shadows, each sample's triangle, and each pixel's list of layers."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from polykiln.core.arrays import Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.passes import Attachments, RenderPass
from polykiln.gpu.programs import Program, program_of
from polykiln.gpu.structs import Struct
from polykiln.gpu.timers import Commands
from polykiln.runtime.batches import Batch
from polykiln.runtime.cascades import SHADOW_SIDE
from polykiln.runtime.layouts import COMMON, MOST_CASCADES, SAMPLES, SHADERS
from polykiln.runtime.materials import material_shaders
from polykiln.runtime.pieces import RasterState
from polykiln.runtime.targets import LAYER, Targets

Purpose = Literal["shadow", "visibility", "layers"]
Drawer = Callable[[Any], None]  # of draws of its own, into a pass

COVERAGE_SHADERS = SHADERS / "cut_outs.wgsl", SHADERS / "coverage.wgsl"
_PROJECTION = Struct("Projection", clip_from_world="mat4x4f")
_UNIFORM_ALIGNMENT = 256


class Rasterizer:
    def __init__(self, gpu: Gpu, resources: Mapping[str, Any], *, has_shadows: bool) -> None:
        self._gpu, self._resources = gpu, resources
        # Without that feature, only a draw with no index buffer can tell a fragment its triangle.
        self._is_indexed = "primitive-index" in gpu.features
        numbering = SHADERS / ("triangles_indexed.wgsl" if self._is_indexed else "triangles_pulled.wgsl")
        parts = (
            numbering,
            *COMMON,
            *material_shaders(resources),
            *COVERAGE_SHADERS,
            _PROJECTION,
            SHADERS / "raster.wgsl",
        )
        self._solid = program_of(gpu, *parts, draws=True)
        self._layered = program_of(gpu, *parts, LAYER, SHADERS / "layers.wgsl", draws=True)
        self._matrices = np.zeros((1 + MOST_CASCADES, _UNIFORM_ALIGNMENT // 4), np.float32)
        self._projection_buffer = gpu.buffer("frame", self._matrices, "UNIFORM")
        self._projections = [
            {"buffer": self._projection_buffer, "offset": at * _UNIFORM_ALIGNMENT, "size": _PROJECTION.dtype.itemsize}
            for at in range(len(self._matrices))
        ]
        self._bound = [self._solid.bind(projection=each, **resources) for each in self._projections]
        side = SHADOW_SIDE if has_shadows else 1
        self._shadows = gpu.texture("shadows", (side, side, MOST_CASCADES), "depth32float", "RENDER_ATTACHMENT")
        self._shadow_layers = [
            self._shadows.create_view(dimension="2d", base_array_layer=at, array_layer_count=1)
            for at in range(MOST_CASCADES)
        ]
        self.resources = {
            "shadow_maps": self._shadows.create_view(dimension="2d-array"),
            "shadow_sampler": gpu.device.create_sampler(
                mag_filter="linear", min_filter="linear", compare="greater-equal"
            ),
        }

    def aim_at(self, targets: Targets) -> None:
        self._targets = targets
        self._layers_bound = self._layered.bind(projection=self._projections[0], **self._resources, **targets.resources)

    def project(self, frame: Array) -> None:
        self._matrices[0, :16] = frame["clip_from_world"].reshape(-1)
        self._matrices[1:, :16] = frame["cascades"]["clip_from_world"].reshape(-1, 16)
        self._gpu.write(self._projection_buffer, self._matrices)

    def draw_shadow(self, commands: Commands, cascade: int, batches: Sequence[Batch], more: Drawer | None) -> None:
        with commands.drawing("shadows", Attachments(self._shadow_layers[cascade])) as work:
            self._draw(work, "shadow", self._bound[1 + cascade], [each for each in batches if each.state.casts_shadow])
            if more:
                more(work)

    def draw_solids(self, commands: Commands, batches: Sequence[Batch], more: Drawer | None) -> None:
        with self._visibility(commands, clears=True) as work:
            solids = [batch for batch in batches if batch.state.is_seen and not batch.state.is_layer]
            self._draw(work, "visibility", self._bound[0], solids)
            if more:
                more(work)

    def add_solids(self, commands: Commands, more: Drawer) -> None:
        with self._visibility(commands, clears=False) as work:
            more(work)

    def draw_layers(self, commands: Commands, batches: Sequence[Batch]) -> None:
        views = self._targets.resources
        if self._targets.has_layers:
            commands.encoder.clear_buffer(views["layer_heads"])
        if layers := [batch for batch in batches if batch.state.is_seen and batch.state.is_layer]:
            with commands.drawing("layers", Attachments(views["depths"], is_depth_read_only=True)) as work:
                self._draw(work, "layers", self._layers_bound, layers)

    def _visibility(self, commands: Commands, *, clears: bool) -> RenderPass:
        views = self._targets.resources
        return commands.drawing("visibility", Attachments(views["depths"], views["visibility"], clears))

    def _draw(self, work: Any, purpose: Purpose, bound: Any, batches: Sequence[Batch]) -> None:
        if not batches:
            return
        work.set_bind_group(0, bound)
        work.set_indices(self._resources["indices"])
        state, program = None, self._layered if purpose == "layers" else self._solid
        for batch in batches:
            if batch.state != state:
                state = batch.state
                work.set_pipeline(pipeline_of(self._gpu, program, purpose, state))
            if batch.indirect:
                # The pulled draw reads four of the five: its first vertex is the first index, and its base is 0.
                (work.draw_indexed_indirect if self._is_indexed else work.draw_indirect)(*batch.indirect)
            elif self._is_indexed:
                work.draw_indexed(
                    batch.index_count, batch.record_count, batch.first_index, batch.base_vertex, batch.first_record
                )
            else:
                work.draw(batch.index_count, batch.record_count, batch.first_index, batch.first_record)


@functools.cache
def pipeline_of(gpu: Gpu, program: Program, purpose: Purpose, state: RasterState) -> Any:
    """Like its program, it is compiled once and serves every later renderer."""
    is_shadow = purpose == "shadow"
    entry_point = purpose + "_cut_out" * (state.is_cut_out and purpose != "layers")
    targets = [{"format": "rgba16uint"}] if purpose == "visibility" else []
    fragment = {"module": program.module, "entry_point": entry_point, "targets": targets}
    depth = {"format": "depth32float", "depth_compare": "greater", "depth_write_enabled": purpose != "layers"}
    return gpu.device.create_render_pipeline(
        layout=program.layout,
        vertex={"module": program.module, "entry_point": "place"},
        fragment=None if entry_point == "shadow" else fragment,
        primitive={
            # An open sheet casts its shadow whichever side the sun is on.
            "cull_mode": "none" if state.is_two_sided or is_shadow else "back",
            "front_face": "cw" if state.is_mirrored else "ccw",
        },
        depth_stencil=depth | ({"depth_bias_slope_scale": -1.5} if is_shadow else {}),
        multisample={"count": 1 if is_shadow else SAMPLES},
    )
