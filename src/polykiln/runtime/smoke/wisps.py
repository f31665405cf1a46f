"""Upright sheets of smoke that turn to the camera, laid over the picture from back to front."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.core.arrays import F64_2D
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.structs import Struct
from polykiln.gpu.timers import Commands
from polykiln.runtime.lights import Lights
from polykiln.runtime.smoke.gallery import Gallery
from polykiln.runtime.world import View
from polykiln.synth.smoke.portraits import VOLUME_PARTS
from polykiln.synth.smoke.settings import Smoke

SHADERS = Path(__file__).parent / "shaders"
_WISP = Struct(
    "Wisp",
    position="vec3f",
    length="f32",
    axis="vec3f",
    density="f32",
    color="vec3f",
    depth="f32",
    size="vec2f",
    anchor="vec2f",
    layer="u32",
    side="f32",  # -1 mirrors it
    count="u32",
)


class Wisps:
    def __init__(self, gpu: Gpu, gallery: Gallery) -> None:
        self._gpu, self.gallery, smokes = gpu, gallery, gallery.smokes
        self._positions = np.array([each.position for each in smokes], float)
        self._rows = np.concatenate(
            [
                _row(each, layer, is_mirrored=gallery.layers[:number].count(layer) % 2 == 1)
                for number, (each, layer) in enumerate(zip(smokes, gallery.layers, strict=True))
            ],
            dtype=_WISP.dtype,
        )
        self._rows["count"] = len(smokes)
        self._buffer = gpu.buffer("smoke", self._rows)

    def outline(self) -> F64_2D:
        rows = self._rows
        width, height = (rows["size"] * rows["length"][:, None]).T[:, :, None]
        middles = self._positions + 0.6 * height * rows["axis"]
        sides = (middles + 0.4 * width * each for each in ((1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1)))
        return np.concatenate([self._positions, self._positions + 0.85 * height * rows["axis"], *sides])

    def compile(self, lights: Lights) -> None:
        parts = *lights.for_effects(), _WISP, *VOLUME_PARTS, SHADERS / "shadows.wgsl", SHADERS / "wisps.wgsl"
        self._program = program_of(self._gpu, *parts)

    def resize(self, size: tuple[int, int]) -> None:
        self._groups = [groups_for(side, 16) for side in size]
        self._smoked = self._gpu.texture("targets", (*size, 1), "rgba16float", "STORAGE_BINDING|COPY_SRC")

    def bind(self, resources: Mapping[str, Any]) -> Any:
        """Returns the view that it draws into."""
        portraits, smoked = self.gallery.portraits, self._smoked.create_view()
        own = {"wisps": self._buffer, "portraits": portraits.view, "portrait_sampler": portraits.sampler}
        self._bound = self._program.bind(**{**resources, **own, "smoked": smoked})
        return smoked

    def place(self, view: View) -> None:
        self._rows["position"] = offsets = self._positions - view.position
        # Upright sheets hide each other by how far they are on the map.
        self._gpu.write(self._buffer, self._rows[np.argsort(-np.hypot(offsets[:, 0], offsets[:, 2]), kind="stable")])

    def draw(self, commands: Commands) -> None:
        with commands.computing("smoke: wisps") as work:
            self._program.dispatch(work, "lay_wisps", self._bound, *self._groups)


def _row(smoke: Smoke, layer: int, *, is_mirrored: bool) -> Any:
    """Every other copy is mirrored, unless its user has laid it out."""
    flow, axis = smoke.flow, (smoke.wind[0], smoke.speed, smoke.wind[1])
    is_plain = not (flow.obstacles or flow.mask) and [each.middle for each in flow.sources] == [smoke.anchor]
    return _WISP.one(
        length=smoke.length,
        axis=np.divide(axis, math.hypot(*axis)),
        density=smoke.density,
        color=smoke.color,
        depth=smoke.depth,
        size=flow.size,
        anchor=smoke.anchor,
        layer=layer,
        side=-1 if is_mirrored and is_plain else 1,
    )
