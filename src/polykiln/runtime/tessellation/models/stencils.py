"""Applies stencils to posed cages, in compute."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.structs import Struct
from polykiln.gpu.timers import Commands
from polykiln.runtime.layouts import COMMON
from polykiln.runtime.tessellation.models.layouts import SHADERS
from polykiln.runtime.tessellation.models.plan_tables import PlanTable
from polykiln.runtime.words import NOWHERE

_JOB = Struct(
    "Job",
    **dict.fromkeys(("posed", "resting", "vertex_count", "irregulars", "irregular_count"), "u32"),
    first_point="u32",
    first_support="u32",  # nowhere if they are not kept
    neighbours="u32",  # nowhere if no layer needs its tension
    scale="f32",  # by which its skin has scaled it, which is no tension
)
_GROUP_SIZE, _MOST_GROUPS = 32, 4096


def job_of(table: PlanTable, first_point: int, posed: int = 0, resting: int = 0, neighbours: int = NOWHERE) -> Array:
    return _JOB.one(
        posed=posed,
        resting=resting,
        vertex_count=table.vertex_count,
        first_point=first_point,
        first_support=first_point + table.vertex_count,
        irregulars=table.irregulars,
        irregular_count=table.irregular_count,
        neighbours=neighbours,
    )


class Stencils:
    def __init__(self, gpu: Gpu, buffers: Mapping[str, Any], most_jobs: int) -> None:
        self._gpu, self._vectors = gpu, buffers["vectors"]
        self._jobs = gpu.buffer("frame", most_jobs * _JOB.dtype.itemsize)
        constants = {"GROUP_SIZE": _GROUP_SIZE, "NOWHERE": NOWHERE}
        self._program = program_of(gpu, *COMMON, _JOB, constants, SHADERS / "support.wgsl", SHADERS / "stencils.wgsl")
        self._bound = self._program.bind(jobs=self._jobs, **buffers)

    def settle(self, table: PlanTable, first_point: int, points: Array, tension: float = 0.0) -> None:
        """At once, from control points in two or three dimensions. The supports follow those."""
        rows = np.zeros((len(points), 4), np.float32)
        rows[:, : points.shape[1]] = points
        rows.view(np.float16)[:, 6:] = tension
        self._gpu.write(self._vectors, rows, 16 * first_point)
        self._gpu.write(self._jobs, job_of(table, first_point))
        commands = Commands(self._gpu)
        with commands.frame(), commands.computing("subdivide") as work:
            self._program.dispatch(work, "support", self._bound, min(table.irregular_count, _MOST_GROUPS), 1)

    def run(self, commands: Commands, jobs: Sequence[Array]) -> None:
        if not jobs:
            return
        rows = np.concatenate(jobs, dtype=_JOB.dtype)
        self._gpu.write(self._jobs, rows)
        groups = groups_for(int(rows["vertex_count"].max()), _GROUP_SIZE), int(rows["irregular_count"].max())
        with commands.computing("subdivide") as work:
            for entry_point, count in zip(("gather", "support"), groups, strict=True):
                self._program.dispatch(work, entry_point, self._bound, min(count, _MOST_GROUPS), len(rows))
