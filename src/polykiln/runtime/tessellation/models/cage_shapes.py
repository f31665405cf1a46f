"""A cage as a shape: its tables, and errors that hold through its poses."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Displacement
from polykiln.runtime.pieces import Piece
from polykiln.runtime.tessellation.models.gauges import covering
from polykiln.runtime.tessellation.models.layers import Layers
from polykiln.runtime.tessellation.models.measuring import DECAYS, Bench, measure, measure_pose
from polykiln.runtime.tessellation.models.plan_tables import PlanTable, add_neighbours
from polykiln.runtime.tessellation.models.shapes import Shape
from polykiln.runtime.tessellation.models.stencils import Stencils, job_of
from polykiln.runtime.words import NOWHERE, Words

# Of a patch's length: how far it may bow along the surface, which its errors leave out.
_SLIDE = 1 / 4


class CageShape(Shape):
    """Its pairs are for the cage, and for its UVs as a cage of their own."""

    least_sampled_depth = 4  # since a face beside a pole is far from quadratic

    def __init__(
        self,
        pieces: Sequence[Piece],
        surface: str,
        layers: Sequence[Sequence[Displacement]],
        first_patch: int,
        words: Words,
    ) -> None:
        super().__init__(pieces, surface, layers, first_patch, words)
        cage = pieces[0].cage
        assert cage and cage.plans
        sheets = [(cage.plans, cage.mesh.positions), *([cage.uvs] if cage.uvs else [])]
        self._sheets = [(PlanTable(plans, len(points), words), points) for plans, points in sheets]
        has_wrinkles = any(layer.tension for stack in layers for layer in stack)
        self._neighbours = add_neighbours(cage.mesh, words) if has_wrinkles else NOWHERE
        self.face_rows = [*(table.face_rows for table, _ in self._sheets), 0][:2]
        self.first_points, self.first_supports = [NOWHERE, NOWHERE], [NOWHERE, NOWHERE]  # at rest
        self.plan_table = self._sheets[0][0]

    def take_room(self, new_vectors: Callable[[int], int]) -> None:
        for at, (table, _) in enumerate(self._sheets):
            self.first_points[at] = new_vectors(table.vertex_count + table.support_count)
            self.first_supports[at] = self.first_points[at] + table.vertex_count

    def job(self, first_point: int, posed: int, resting: int) -> Array:
        return job_of(self.plan_table, first_point, posed, resting, self._neighbours)

    def gauge_in(
        self, poses: Iterable[Array], stencils: Stencils, bench: Bench, layers: Layers, first_instance: int
    ) -> Array:
        """As `gauge`, for the worst of these control points and its own, with every wrinkle whole."""
        (table, resting), first_point = self._sheets[0], self.first_points[0]
        for uv_table, uvs in self._sheets[1:]:
            stencils.settle(uv_table, self.first_points[1], uvs)

        sampling = self._sampling(layers, first_instance)
        stencils.settle(table, first_point, resting, tension=1)
        at_rest = measure(bench, sampling)
        worst, self.amplitude = list(self._errors(sampling, at_rest)), at_rest.amplitude
        # A loop ends as it began, and a clip may hold still.
        for points in {each.astype(np.float32).tobytes(): each for each in poses}.values():
            stencils.settle(table, first_point, points, tension=1)
            posed = measure_pose(bench, sampling, at_rest)
            worst = list(map(np.fmax, worst, self._errors(sampling, posed)))
            self.amplitude = max(self.amplitude, posed.amplitude)
        errors, lengths, margins = worst
        self._pack(errors, lengths, margins + _SLIDE * lengths)
        stencils.settle(table, first_point, resting)
        return at_rest.extremes

    def _with_stitches(self, errors: Array, stitches: Array) -> Array:
        """Past the depths that were measured, they fall as the even patterns' errors do."""
        known = stitches.shape[2]
        falls = errors[:, 3:, known:] / np.maximum(errors[:, 3:, known - 1 : known], 1e-37)
        stitches = np.concatenate([stitches, stitches[:, :, -1:] * falls.clip(max=1)], axis=2)
        return covering(errors, stitches, self.table.edge_owners)

    def _decay(self, errors: Array, depths: Array, beyond: Array) -> Array:
        """As over the last level that was sampled."""
        before, last = (np.take_along_axis(errors, depths[:, None, None] - back, axis=2) for back in (2, 1))
        return np.asarray((last / np.maximum(before, 1e-37)).clip(*DECAYS) ** beyond)
