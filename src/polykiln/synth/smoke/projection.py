"""Takes the divergence out of velocities on a staggered grid."""

from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.synth.smoke.grid import SHADERS, Grid, open_faces
from polykiln.synth.smoke.pressure import Dispatch, PressureSolver, run

_CYCLES = 2
# Coarse levels see obstacles only roughly. These counts are tried in turn, and all but the first extrapolate.
_CYCLES_WITH_OBSTACLES = 4, 6, 9, 13, 18, 26, 40
# A hundredfold is promised, of any flow.
_LEAST_TRIAL_CUT = 1000


class Projection:
    """From `moved` to `velocity`: each (height + 1, width + 1, 2), through the cells' left and lower faces."""

    def __init__(self, gpu: Gpu, grid: Grid, solid: Array | None = None, *, adapts: bool = True) -> None:
        self._gpu, self._shape = gpu, (grid.height + 1, grid.width + 1, 2)
        faces = {name: gpu.buffer("smoke", 4 * int(np.prod(self._shape))) for name in ("moved", "velocity")}
        self.solver = solver = PressureSolver(gpu, grid, solid, faces["moved"], adapts=adapts)
        self.resources: dict[str, Any] = solver.resources | faces
        program = program_of(
            gpu, *solver.parts, *(SHADERS / f"{name}.wgsl" for name in ("outflow", "composite", "project"))
        )
        bound, (across, up) = program.bind(**self.resources), grid.blocks(0)
        groups = groups_for(across + 1, 16), groups_for(up + 1, 8)
        self._subtracting = Dispatch(program, "subtract_gradient", bound, groups)
        if solid is None:
            self.dispatches = [*solver.dispatches(_CYCLES), self._subtracting]
        else:
            self._suit(solid)

    def read(self, name: str = "velocity") -> Array:
        return self._gpu.read(self.resources[name], np.float32, int(np.prod(self._shape))).reshape(self._shape)

    def _suit(self, solid: Array) -> None:
        """Takes as many cycles as a trial flow needs, since no simple rule tells hard layouts from easy ones."""
        y, x = (each / np.float32(max(solid.shape)) for each in np.indices(self._shape[:2], np.float32, sparse=True))
        trial = np.stack([0.5 + np.sin(11 * x + 4 * y), 1 + np.sin(13 * y - 5 * x)], axis=-1) * open_faces(solid)
        self._gpu.write(self.resources["moved"], trial)
        commands, most_left = Commands(self._gpu), divergence_norm(trial) / _LEAST_TRIAL_CUT
        for number, cycles in enumerate(_CYCLES_WITH_OBSTACLES):
            self.dispatches = [*self.solver.dispatches(cycles, extrapolates=number > 0), self._subtracting]
            with commands.frame(), commands.computing("smoke: trial") as work:
                run(work, self.dispatches)
            if divergence_norm(self.read()) <= most_left:
                return


def divergence_norm(velocity: Array) -> float:
    outflow = np.diff(velocity[:-1, :, 0], axis=1) + np.diff(velocity[:, :-1, 1], axis=0)
    return float(np.sqrt(np.square(outflow).sum(dtype=np.float64)))
