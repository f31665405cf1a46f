"""The cages that move: each has control points of its own, and the nearest keep their supports too."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from polykiln.core.arrays import Array
from polykiln.runtime.cast import Cast, Staging
from polykiln.runtime.deforming import Deformation
from polykiln.runtime.roles import Role
from polykiln.runtime.tessellation.models.cage_shapes import CageShape
from polykiln.runtime.words import NOWHERE

# Shared by a world's cages, at 16 bytes each. A far cage is read so seldom that keeping them would save it little.
MOST_KEPT_SUPPORTS = 2_000_000


@dataclass(eq=False)
class _Posed:
    actor: int
    job: Array
    instances: list[int] = field(default_factory=list)
    slot: int = NOWHERE  # its first support


class PosedCages:
    def __init__(self, cast: Cast, new_vectors: Callable[[int], int]) -> None:
        self._cast, self._new_vectors = cast, new_vectors
        self.controls: dict[CageShape, dict[int, None]] = defaultdict(dict)  # the control roles of each, moving or not
        self._posed: dict[CageShape, dict[int, _Posed]] = defaultdict(dict)  # by their first posed vertices
        self._slots: dict[CageShape, set[int]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._posed.values()))

    def add(self, instance: int, shape: CageShape, role: Role) -> int:
        """Returns the first vertex of its control points."""
        control = self._cast.roles[number := self._cast.control_of(role)]
        self.controls[shape][number], first = None, control.base_vertex
        if control.part.deforms:
            if first not in self._posed[shape]:
                job = shape.job(self._new_vectors(shape.plan_table.vertex_count), first, control.part.piece.base_vertex)
                self._posed[shape][first] = _Posed(role.actor, job)
            self._posed[shape][first].instances.append(instance)
        return first

    def take_room(self) -> None:
        wanted = sum(shape.plan_table.support_count * len(posed) for shape, posed in self._posed.items())
        for shape, posed in self._posed.items():
            count = max(1, int(len(posed) * min(MOST_KEPT_SUPPORTS / max(wanted, 1), 1)))
            self._slots[shape] = {self._new_vectors(shape.plan_table.support_count or 1) for _ in range(count)}

    def follow(self, instances: Array, staging: Staging, moved: Sequence[Deformation]) -> list[Array]:
        """Tells the instances where their points are. Returns the stencil jobs, for what has moved or got a slot."""
        sizes = np.ptp(staging.bounds, axis=1).max(axis=1).clip(min=1e-20)
        distances = np.linalg.norm(staging.bounds.mean(axis=1), axis=1) / sizes
        shown, poses = {each.destination for each in staging.deformations}, {each.destination: each for each in moved}
        jobs = []
        for shape, posed in self._posed.items():
            drawn = sorted(posed.keys() & shown, key=lambda first: (distances[posed[first].actor], first))
            nearest = set(drawn[: len(self._slots[shape])])
            for first in posed.keys() - nearest:
                posed[first].slot = NOWHERE
            free = self._slots[shape] - {each.slot for each in posed.values()}
            for first in drawn:
                cage = posed[first]
                if takes_slot := first in nearest and cage.slot == NOWHERE:
                    cage.slot = free.pop()
                if first in poses and cage.job["neighbours"][0] != NOWHERE:
                    cage.job["scale"] = poses[first].scale
                if takes_slot or first in poses:
                    cage.job["first_support"] = cage.slot
                    jobs.append(cage.job)
                instances["first_points"][cage.instances, 0] = cage.job["first_point"]
                instances["first_supports"][cage.instances, 0] = cage.slot
        return jobs
