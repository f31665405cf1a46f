"""Flows that lie on the ocean: their pressure raises it, and their dye is foam."""

from typing import Any

import numpy as np

from polykiln.core.arrays import F64_2D
from polykiln.gpu.context import Gpu
from polykiln.gpu.structs import Struct
from polykiln.runtime.smoke.gallery import Gallery
from polykiln.runtime.smoke.wisps import SHADERS
from polykiln.runtime.world import View
from polykiln.synth.ocean.spectrum import GRAVITY

_SHEET = Struct("EddySheet", middle="vec2f", size="vec2f", head="f32", foam="f32", layer="u32", count="u32")
EDDY_PARTS = _SHEET, SHADERS / "eddies.wgsl"


class Eddies:
    def __init__(self, gpu: Gpu, gallery: Gallery, level: float) -> None:
        self._gpu, self.gallery, smokes = gpu, gallery, gallery.smokes
        self._middles = np.array([(each.position[0], level, each.position[2]) for each in smokes], float)
        self._rows = rows = _SHEET.zeros(len(smokes))
        for row, smoke, layer in zip(rows, smokes, gallery.layers, strict=True):
            simulation = gallery.simulations[layer]
            cell_speed = smoke.length / simulation.fluids[0].grid.longest / simulation.step_seconds
            # Water stands as high as its pressure will hold it.
            row["head"], row["size"] = cell_speed**2 / GRAVITY, np.multiply(smoke.flow.size, smoke.length)
            row["foam"], row["layer"], row["count"] = smoke.density, layer, len(smokes)
        self.resources: dict[str, Any] = {
            "eddy_sheets": gpu.buffer("smoke", rows),
            "eddy_portraits": gallery.portraits.view,
            "eddy_sampler": gallery.portraits.sampler,
        }

    def outline(self) -> F64_2D:
        halves = np.insert(self._rows["size"] / 2, 1, 0, axis=1)
        return np.concatenate([self._middles + halves * (x, 0, z) for x in (-1, 1) for z in (-1, 1)])

    def place(self, view: View) -> None:
        self._rows["middle"] = (self._middles - view.position)[:, ::2]
        self._gpu.write(self.resources["eddy_sheets"], self._rows)
