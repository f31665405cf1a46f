"""Incompressible flow on a staggered grid, and the smoke and the heat that it carries on a finer one."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.gpu.context import Gpu
from polykiln.gpu.passes import ComputePass
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.structs import Struct
from polykiln.gpu.timers import Commands
from polykiln.synth.noise.shaders import PLANE_SHADERS
from polykiln.synth.smoke.grid import SHADERS, Grid
from polykiln.synth.smoke.pressure import Dispatch, run
from polykiln.synth.smoke.projection import Projection
from polykiln.synth.smoke.scenery import emission_of, solid_cells
from polykiln.synth.smoke.settings import Flow

# In cells and steps.
STIRRING = Struct(
    "Stirring",
    size="vec2i",
    wind="vec2f",
    fineness="i32",
    is_water="u32",
    key="u32",
    period="i32",
    first_phase="i32",
    emits_from="f32",
    emits_until="f32",
    handover="f32",
    crossing="f32",
    speed="f32",
    jet="f32",
    buoyancy="f32",
    heat_kept="f32",
    smoke_kept="f32",
    swirl="f32",
    turbulence="f32",
    eddy="f32",
    gusts="f32",
    puffing="f32",
    mixing="f32",
    drag="f32",
    patchiness="f32",
    spreading="f32",
    diffusion="f32",
)
# Longer steps blur less and cost less, until eddies turn too far in one.
_CELLS_PER_STEP, _MOST_STEPS_PER_CROSSING = 8 / 3, 192
# Past this, smoke on a finer grid than the flow's would add only memory.
_LONGEST_REFINED = 1024
# In crossings. The drag stands for the still air before and behind a sheet, without which eddies would only grow.
_HANDOVER, _DRAG_IN_AIR, _DRAG_IN_WATER = 0.08, 0.6, 0.15
# Unseen eddies carry smoke into the sheet and out of it: by this many e-folds while one turns.
_PATCHINESS = 2.5
# Smaller ones would be noise on a coarse grid.
_LEAST_EDDY_CELLS = 6
# A clock that wraps keeps its digits.
LONG_PERIOD = 1 << 16


class Life(NamedTuple):
    """In steps from its start."""

    first_phase: int  # of the random forces
    emits_from: float
    emits_until: float
    period: int = LONG_PERIOD  # after which those forces repeat


def steps_per_crossing(flow: Flow) -> int:
    return min(round(Grid.covering(flow.size, flow.resolution).longest / _CELLS_PER_STEP), _MOST_STEPS_PER_CROSSING)


class Fluid:
    def __init__(self, gpu: Gpu, flow: Flow, crossing_steps: float) -> None:
        self._gpu, self.age = gpu, 0
        self.grid = grid = Grid.covering(flow.size, flow.resolution)
        fineness = 2 if grid.longest <= _LONGEST_REFINED else 1
        self.dye_size, cell_count = (fineness * grid.width, fineness * grid.height), grid.width * grid.height
        # The state before the last step is kept beside the one after it. No other buffer is larger.
        if (dye_bytes := 2 * 8 * fineness**2 * cell_count) > gpu.largest_buffer:
            raise PolykilnError(
                f"smoke of {grid.width} by {grid.height} cells is too much for {gpu.name}. Lower its resolution."
            )
        self.solid = solid = solid_cells(flow, grid)
        self.projection = projection = Projection(gpu, grid, solid)
        self._stirring = _stirring_of(flow, grid, crossing_steps, fineness)
        self.resources = resources = projection.resources | {
            "stirring": gpu.buffer("smoke", self._stirring, "UNIFORM"),
            "clock": gpu.buffer("smoke", 4),
            "carried": gpu.buffer("smoke", projection.resources["moved"].size),
            "traces": gpu.buffer("smoke", 16 * cell_count),
            "emission": gpu.buffer("smoke", emission_of(flow, grid, solid)),
            "dye": gpu.buffer("smoke", dye_bytes),
        }
        shared = *projection.solver.parts, STIRRING, SHADERS / "staggered.wgsl"
        trace = program_of(gpu, *shared, SHADERS / "composite.wgsl", SHADERS / "trace.wgsl")
        stir = program_of(gpu, *shared, *PLANE_SHADERS, *(SHADERS / f"{name}.wgsl" for name in ("forces", "advect")))
        tracing, stirring = trace.bind(**resources), stir.bind(**resources)
        faces = groups_for(grid.width + 1, 16), groups_for(grid.height + 1, 8)
        fine = groups_for(self.dye_size[0], 16), groups_for(self.dye_size[1], 8)
        self._clearing = [Dispatch(stir, "clear_dye", stirring, fine), Dispatch(trace, "settle", tracing, faces)]
        self.advection = [
            Dispatch(trace, "trace", tracing, faces),
            Dispatch(stir, "advect_dye", stirring, fine),
            Dispatch(stir, "advect_velocity", stirring, faces),
        ]

    def start(self, work: ComputePass, life: Life) -> None:
        """Once at most in a submission."""
        for name, value in life._replace(first_phase=life.first_phase % life.period)._asdict().items():
            self._stirring[name] = value
        self._gpu.write(self.resources["stirring"], self._stirring)
        run(work, self._clearing)
        self.age = 0

    def step(self, work: ComputePass) -> None:
        run(work, self.advection)
        run(work, self.projection.dispatches)
        self.age += 1

    def run_until(self, commands: Commands, age: int, life: Life | None = None) -> None:
        """In submissions of its own, each too short to trip a driver's watchdog. With a `life`, it starts afresh."""
        at_once = max(min(2**22 // (self.grid.width * self.grid.height), 32), 1)
        while life or self.age < age:
            with commands.frame(), commands.computing("smoke: catch up") as work:
                if life:
                    self.start(work, life)
                    life = None
                for _ in range(min(age - self.age, at_once)):
                    self.step(work)

    def read_traces(self) -> Array:
        """(height, width, 2): how far what is in each cell moved in the last step."""
        shape = self.grid.height, self.grid.width, 4
        return self._gpu.read(self.resources["traces"], np.float32, math.prod(shape)).reshape(shape)[..., :2]


def _stirring_of(flow: Flow, grid: Grid, steps: float, fineness: int) -> Array:
    temper, speed = flow.temper, grid.longest / steps
    eddy = max(temper.eddy * grid.longest, _LEAST_EDDY_CELLS)
    return STIRRING.one(
        size=(grid.width, grid.height),
        wind=np.add(flow.wind, (0, temper.updraught)) * (grid.width, grid.height) / flow.size / steps,
        fineness=fineness,
        is_water=flow.is_water,
        key=flow.seed,
        handover=_HANDOVER * steps,
        crossing=steps,
        speed=speed,
        jet=temper.jet * speed,
        buoyancy=temper.buoyancy * speed / steps,
        heat_kept=math.exp(-temper.cooling / steps),
        smoke_kept=0.1 ** (1 / (flow.lifetime * steps)),
        swirl=temper.swirl * min(speed, _CELLS_PER_STEP),
        turbulence=temper.turbulence * speed / steps,
        eddy=eddy,
        gusts=temper.gusts * speed,
        diffusion=temper.diffusion,
        spreading=temper.spreading * speed * fineness,
        patchiness=_PATCHINESS * temper.mixing * speed / eddy,
        puffing=temper.puffing,
        mixing=temper.mixing * speed,
        drag=(_DRAG_IN_WATER if flow.is_water else _DRAG_IN_AIR) / steps,
    )
