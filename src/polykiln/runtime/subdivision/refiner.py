"""Draws cages by global tables. Each instance takes the coarsest level that is within the error allowed."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.structs import Struct
from polykiln.gpu.timers import Commands
from polykiln.runtime.batches import Batch
from polykiln.runtime.cascades import box_corners
from polykiln.runtime.cast import Cast, Staging
from polykiln.runtime.deforming import Deformation, stretches_of
from polykiln.runtime.layouts import COMMON, VERTEX
from polykiln.runtime.pieces import Piece, Pools
from polykiln.runtime.subdivision.levels import MOST_QUADS, add_step, errors_of, levels_of
from polykiln.runtime.words import NOWHERE, Words
from polykiln.runtime.world import World

_JOB = Struct(
    "Job",
    **dict.fromkeys(("level", "steps", "limits", "uvs", "colors", "vertex_count", "point_count"), "u32"),
    **dict.fromkeys(("posed", "first_point", "first_vertex"), "u32"),
)
_GROUP_SIZE, _MOST_GROUPS = 64, 256
_MOST_VERTICES = 10_000_000


class Tables:
    """Of one cage. Its lists are by level, from the first that is drawn."""

    def __init__(self, control: Piece, poses: Sequence[Array], most_quads: int, words: Words, pools: Pools) -> None:
        assert control.cage
        self.levels = levels = levels_of(control.cage, most_quads)
        self.errors = errors_of(levels, [control.cage.mesh.positions, *poses])
        self.first_indices = [pools.reserve_indices(len(level.indices)) for level in levels]
        deepest, start = levels[-1].refinement, words.end
        counts = np.array([deepest.cage.vertex_count, *(step.vertex_count for step in deepest.steps)])
        stencils: list[int] = [0]
        self.jobs = _JOB.zeros(len(levels))
        self.byte_counts: list[int] = []  # of the tables and indices that each needs, with those before it
        for at, level in enumerate(levels):
            stencils += [add_step(deepest, number, words) for number in range(len(stencils) - 1, level.number)]
            sizes = level.vertex_count, counts[: level.number + 1].sum()
            self.jobs[at] = level.number, 0, *level.add_to(words), *sizes, 0, 0, 0
            self.byte_counts.append(4 * (words.end - start + sum(len(each.indices) for each in levels[: at + 1])))
        self.jobs["steps"] = words.add(np.column_stack([stencils, np.cumsum(counts) - counts, counts]))


class Refiner:
    def __init__(self, gpu: Gpu, world: World, cast: Cast, pools: Pools) -> None:
        self._gpu, self._cast, self._error_pixels, self._words = gpu, cast, world.error_pixels, Words()
        self._faces: dict[int, list[int]] = defaultdict(list)  # the roles that show each control role's cage
        for number, role in enumerate(cast.roles):
            if role.drawing == "refined":
                self._faces[cast.control_of(role)].append(number)
        for roles in self._faces.values():
            roles.sort(key=lambda at: cast.roles[at].part.piece.material)
        pieces = {control: cast.roles[control].part.piece for control in self._faces}
        most_quads = min(MOST_QUADS, (world.triangle_budget or 2 * MOST_QUADS) // 2)
        self.tables: dict[Piece, Tables] = {}
        for piece in dict.fromkeys(pieces.values()):
            poses = list(cast.poses_of([control for control, own in pieces.items() if own is piece]))
            self.tables[piece] = Tables(piece, poses, most_quads, self._words, pools)
        self._tables_of = {control: self.tables[piece] for control, piece in pieces.items()}
        samples = {piece: tables.levels[min(2, len(tables.levels) - 1)] for piece, tables in self.tables.items()}
        cast.widen(
            {piece: (level.limit_points(piece.mesh.positions), level.carriers()) for piece, level in samples.items()}
        )
        least, most = (sum(each.levels[at].vertex_count for each in self._tables_of.values()) for at in (0, -1))
        self._room = max(
            least, min(most, _MOST_VERTICES, gpu.largest_buffer // VERTEX.dtype.itemsize - pools.vertex_count)
        )
        self._first_vertex = pools.reserve_vertices(self._room)
        self._batches: list[Batch] = []
        self._made: dict[int, object] = {}  # the last frame's jobs, by their control roles
        self.chosen: dict[int, int] = {}  # likewise, the places in their tables' lists

    def upload(self, buffers: Mapping[str, Any]) -> None:
        gpu, every = self._gpu, self.tables.values()
        for tables in every:
            for level, first in zip(tables.levels, tables.first_indices, strict=True):
                gpu.write(buffers["indices"], level.indices, 4 * first)
                gpu.set_aside(buffers["indices"], "patch tables", level.indices.nbytes)
        gpu.set_aside(buffers["vertices"], "tessellated", self._room * VERTEX.dtype.itemsize)
        points_per_vertex = max((each.jobs["point_count"] / each.jobs["vertex_count"]).max() for each in every)
        self._jobs = gpu.buffer("frame", len(self._faces) * _JOB.dtype.itemsize)
        self._buffers = {
            "vertices": buffers["vertices"],
            "points": gpu.buffer("control points", 16 * math.ceil(self._room * points_per_vertex)),
            "tables": gpu.buffer("patch tables", np.concatenate(self._words.parts)),
            "jobs": self._jobs,
        }
        constants = {"GROUP_SIZE": _GROUP_SIZE, "NOWHERE": NOWHERE}
        self._program = program_of(gpu, *COMMON, _JOB, constants, Path(__file__).with_suffix(".wgsl"))
        self._rounds = [
            self._program.bind(level=gpu.buffer("frame", np.full(4, level, np.uint32), "UNIFORM"), **self._buffers)
            for level in range(1 + max(each.levels[-1].number for each in every))
        ]

    def run(self, commands: Commands, staging: Staging, frame: Array, moved: Sequence[Deformation]) -> None:
        """After the deformer. Points the staging's records at the levels that it makes."""
        self._batches, self._boxes = [], box_corners(staging.bounds)
        roles, self.chosen = self._cast.roles, self._choose(staging, frame[0])
        if not self.chosen:
            self._made = {}
            return
        jobs = np.array([self._tables_of[control].jobs[at] for control, at in self.chosen.items()], _JOB.dtype)
        jobs["posed"] = [roles[control].base_vertex for control in self.chosen]
        jobs["first_point"] = np.cumsum(jobs["point_count"]) - jobs["point_count"]
        jobs["first_vertex"] = self._first_vertex + np.cumsum(jobs["vertex_count"]) - jobs["vertex_count"]
        before, self._made = self._made, dict(zip(self.chosen, jobs.tolist(), strict=True))
        is_new = np.array([before.get(control) != job for control, job in self._made.items()])
        self._dispatch(commands, jobs[is_new | np.isin(jobs["posed"], [each.destination for each in moved])])
        for (control, at), first_vertex in zip(self.chosen.items(), jobs["first_vertex"].tolist(), strict=True):
            tables = self._tables_of[control]
            starts = (tables.first_indices[at] + tables.levels[at].index_starts).tolist()
            is_mirrored = bool(np.linalg.det(staging.records["world_from_mesh"][control + 1, :, :3]) < 0)
            for number, start, stop in zip(self._faces[control], starts, starts[1:], strict=False):
                staging.records[["first_index", "base_vertex"]][number + 1] = start, first_vertex
                state = roles[number].state._replace(is_mirrored=is_mirrored)
                self._batches.append(Batch(state, stop - start, start, first_vertex, number + 1, 1))

    def batches_within(self, clip_from_world: Array) -> list[Batch]:
        """The draws of the actors whose boxes reach into a pass."""
        clip = self._boxes @ clip_from_world[:, :3].T + clip_from_world[:, 3]
        is_outside = (np.dstack([clip[..., :2], -clip[..., :2]]) > clip[..., 3:]).all(axis=1).any(axis=1).tolist()
        return [each for each in self._batches if not is_outside[self._cast.roles[each.first_record - 1].actor]]

    def _choose(self, staging: Staging, frame: Array) -> dict[int, int]:
        """Where the levels would not fit, all allow more error."""
        controls = [control for control in staging.shown.tolist() if control in self._faces]
        skins = {each.destination: each.scale for each in staging.deformations}
        scales = stretches_of(staging.records["world_from_mesh"][np.array(controls, int) + 1, :, :3])
        wanted = []
        for control, scale in zip(controls, scales, strict=True):
            role = self._cast.roles[control]
            low, high = staging.bounds[role.actor]
            allowed = np.linalg.norm(np.clip(0, low, high)) * math.hypot(*frame["ray_down"]) * self._error_pixels
            pin, tables = self._cast.actors[role.actor].placement.tessellation, self._tables_of[control]
            if pin is None:
                wanted.append(tables.errors * scale * skins.get(role.base_vertex, 1) / max(allowed, 1e-30))
            else:
                wanted.append((pin / 2.0 ** tables.jobs["level"]) ** 2)
        for easing in (*2.0 ** np.arange(64), math.inf):
            chosen = {c: int(np.count_nonzero(each[:-1] > easing)) for c, each in zip(controls, wanted, strict=True)}
            if sum(self._tables_of[control].levels[at].vertex_count for control, at in chosen.items()) <= self._room:
                break
        return chosen

    def _dispatch(self, commands: Commands, jobs: Array) -> None:
        if not len(jobs):
            return
        jobs = jobs[np.argsort(-jobs["level"].astype(int), kind="stable")]
        self._gpu.write(self._jobs, jobs)
        across = min(groups_for(int(jobs["vertex_count"].max()), _GROUP_SIZE), _MOST_GROUPS)
        with commands.computing("subdivide") as work:
            for level in range(1 + int(jobs["level"][0])):
                self._program.dispatch(work, "refine", self._rounds[level], across, int((jobs["level"] >= level).sum()))
            self._program.dispatch(work, "finish", self._rounds[0], across, len(jobs))
