"""Takes the divergence out of velocities on a staggered grid."""

from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.synth.smoke.grid import SHADERS, Grid
from polykiln.synth.smoke.pressure import Dispatch, PressureSolver


class Projection:
    """From `moved` to `velocity`: each (height + 1, width + 1, 2), through the cells' left and lower faces."""

    def __init__(self, gpu: Gpu, grid: Grid, solid: Array | None = None, *, adapts: bool = True) -> None:
        self._gpu, self._shape = gpu, (grid.height + 1, grid.width + 1, 2)
        faces = {name: gpu.buffer("smoke", 4 * int(np.prod(self._shape))) for name in ("moved", "velocity")}
        self.solver = solver = PressureSolver(gpu, grid, solid, adapts=adapts)
        self.resources: dict[str, Any] = solver.resources | faces
        program = program_of(gpu, *solver.parts, SHADERS / "composite.wgsl", SHADERS / "project.wgsl")
        bound, (across, up) = program.bind(**self.resources), grid.blocks(0)
        groups = groups_for(across + 1, 16), groups_for(up + 1, 8)
        self.stages = {
            "divergence": [Dispatch(program, "diverge", bound, groups)],
            "tiles": solver.finding,
            "cycles": solver.cycling,
            "gradient": [Dispatch(program, "subtract_gradient", bound, groups)],
        }

    def read(self, name: str = "velocity") -> Array:
        return self._gpu.read(self.resources[name], np.float32, int(np.prod(self._shape))).reshape(self._shape)
