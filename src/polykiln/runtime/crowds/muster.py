"""The passes that pose a crowd, and cast its nearest characters as tessellated ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.runtime.cast import Cast
from polykiln.runtime.clusters.layouts import CUT_PARTS, GROUP_SIZE, HERD_STRUCTS, shaders
from polykiln.runtime.crowds.layouts import CHARACTER_CONSTANTS, CLIP, DISTANCE_BINS, SHADERS, TROOP, UNDERSTUDY
from polykiln.runtime.crowds.troop import Troop
from polykiln.runtime.deforming import Deformer, stretches_of
from polykiln.runtime.instancing.placing import PLACING_SHADERS
from polykiln.runtime.layouts import COMMON
from polykiln.runtime.tessellation.models.dicer import ModelDicer
from polykiln.runtime.tessellation.models.layouts import INSTANCE

_MOST_GROUPS = 4096


class Muster:
    def __init__(
        self,
        gpu: Gpu,
        troop: Troop,
        herd_number: int,
        cast: Cast,
        models: ModelDicer | None,
        resources: Mapping[str, Any],
    ) -> None:
        self._gpu, self.roll = gpu, gpu.buffer("frame", 4 * (2 + DISTANCE_BINS))
        row, count = troop.row.copy(), troop.herd.placer.candidate_count
        row["herd"] = herd_number
        self._pose_groups, self._groups = (
            min(groups_for(threads, GROUP_SIZE), _MOST_GROUPS) for threads in (count * len(troop.figure.at_rest), count)
        )
        parts = [*COMMON, *CUT_PARTS, CHARACTER_CONSTANTS, *PLACING_SHADERS, *HERD_STRUCTS, CLIP, TROOP]
        parts += [*shaders("words", "eyes"), SHADERS / "muster.wgsl"]
        own = {"roll": self.roll}
        self._deformer: Deformer | None = None
        if troop.understudies and models:
            parts += [UNDERSTUDY, INSTANCE, SHADERS / "enlist.wgsl"]
            own |= self._cast_understudies(troop, cast, models, row)
        self._program = program_of(gpu, *parts)
        self._bound = self._program.bind(**{**resources, **own}, troop=gpu.buffer("frame", row, "UNIFORM"))

    def _cast_understudies(self, troop: Troop, cast: Cast, models: ModelDicer, row: Any) -> dict[str, Any]:
        own = set(troop.understudies)
        numbers = [at for at, role in enumerate(cast.roles) if cast.actors[role.actor].placement in own]
        numbers.sort(key=lambda at: cast.roles[at].actor)
        row["part_count"] = len(numbers) // len(own)
        rows, deformations, floats = UNDERSTUDY.zeros(len(numbers)), [], 0
        for part, number in zip(rows, numbers, strict=True):
            role, is_mirrored = cast.roles[number], cast.is_mirrored(number)
            part["record"], part["first_joint"] = number + 1, troop.figure.first_joint(role.part)
            part["instance"], part["stream"] = models.keep_stream_for(number, is_mirrored=is_mirrored)
            part["mirror"], part["scale"], part["skin_scale"] = -1 if is_mirrored else 1, 1, 1
            if role.part.deforms:
                deformations.append(deformation := cast.deformation(number))
                part["joint_count"], part["first_float"] = len(deformation.joints), floats
                part["scale"] = stretches_of(deformation.joints[:, :3, :3]).max()
                part["skin_scale"] = deformation.scale
                floats += 12 * len(deformation.joints)
        self._deformer = Deformer(self._gpu, models.buffers["vertices"], deformations, models.shells)
        self._deformer.load(deformations)
        return {
            "understudies": self._gpu.buffer("frame", rows),
            "instances": models.buffers["instances"],
            "poses": self._deformer.poses,
        }

    def run(self, work: Any) -> None:
        """With `roll` cleared."""
        self._program.dispatch(work, "pose", self._bound, self._pose_groups)
        if self._deformer:
            self._program.dispatch(work, "enlist", self._bound, self._groups)
            self._deformer.dispatch(work)

    def tessellated(self) -> tuple[int, int]:
        """How many were, in the last frame, and at what rate."""
        count, rate = self._gpu.read(self.roll, np.uint32, 2).tolist()
        return count, rate
