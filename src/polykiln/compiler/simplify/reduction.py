"""Runs collapse passes down to a face count: passes and a counting sort, not a heap, as in meshoptimizer."""

from collections.abc import Sequence

import numpy as np

from polykiln.compiler.simplify import collapse_mesh
from polykiln.compiler.simplify.collapse import Rules, collapse_edges
from polykiln.compiler.simplify.collapse_mesh import CARD_CORNER, CHANGED, LOCKED, MAX_VALENCE, Chunk, chunks_of
from polykiln.compiler.simplify.guide import Steering
from polykiln.compiler.simplify.planes import start_quadrics
from polykiln.compiler.simplify.quadrics import EMPHASIS, PART, QUADRIC
from polykiln.compiler.simplify.scoring import KEY_COUNT, UNSCORED, score_edges, sort_edges
from polykiln.compiler.simplify.seams import SeamRules
from polykiln.compiler.simplify.wedges import Wedges
from polykiln.core.arrays import BOOL_1D, F32_1D, F32_2D, I32_1D, I32_2D, Array
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges

_NO_WEDGES, _NO_UVS = np.zeros((0, 3), np.int32), np.zeros((0, 2), np.float32)
_FIRM_SEAMS = SeamRules()
# So many chunks have too many edges between them for one thread, so runs of chunks take most of those first.
_CHUNKS_WORTH_JOINING = 64


class Reduction:
    """A mesh on its way down. With `wedges`, it keeps the seams between them, and is `traced` from the start."""

    def __init__(
        self,
        mesh: Mesh,
        steering: Steering,
        wedges: Wedges | None = None,
        least_area: float = 0.0,
        traced: bool = False,
    ) -> None:
        corners, values = (wedges.corners, wedges.values.copy()) if wedges else (_NO_WEDGES, _NO_UVS)
        self._work, self._bounds, slots = collapse_mesh.create(mesh, corners, values, steering.bending)
        start_quadrics(self._work)
        self.descendants = slots if wedges or traced else np.zeros(0, np.int32)
        """Where each vertex that there was at `start_lineage` has gone, in the last `mesh()`."""
        self._least_area = least_area
        self.face_count = len(mesh.faces)
        self._work.flags[slots[steering.locked]] |= LOCKED
        self._work.flags[slots[steering.card_corners]] |= CARD_CORNER
        if steering.emphasis is not None:
            self._work.vertices[slots, EMPHASIS] = steering.emphasis - 1

    def mesh(self) -> Mesh:
        """Vertices that lost all their faces are still there."""
        self._compact()
        vertices, faces = self._work.vertices, self._work.faces
        part_ids = vertices[faces[:, 0], PART].astype(np.int32)
        return Mesh(positions=vertices[:, :3].copy(), faces=faces.copy(), part_ids=part_ids)

    def wedges(self) -> tuple[I32_2D, F32_2D]:
        self._compact()
        return self._work.wedges.copy(), self._work.wedge_values.copy()

    def locked(self) -> BOOL_1D:
        """For each vertex of `mesh()`."""
        self._compact()
        return self._work.flags & LOCKED > 0

    def bending(self) -> F32_2D | None:
        """Likewise."""
        self._compact()
        return self._work.bending.copy() if self._work.bending.size else None

    def start_lineage(self) -> None:
        self._compact()
        self.descendants = np.arange(len(self._work.vertices), dtype=np.int32)

    def weigh(self, importance: F32_1D) -> None:
        """Scale the error at each vertex of `mesh()`. Its area is scaled too, or the worst distance grows."""
        self._work.vertices[:, QUADRIC:PART] *= importance[:, None]
        self._work.flags[:] |= CHANGED

    def charge_over(self, least_area: float) -> None:
        self._least_area = least_area
        self._work.flags[:] |= CHANGED

    def reduce(self, triangles: int, *, share: float, may_fold: bool = True, seams: SeamRules = _FIRM_SEAMS) -> bool:
        """Each pass tries the cheapest `share` of the edges: less is slower and truer. False if it got stuck."""
        forced = False
        count_when_refreshed = 2 * self.face_count
        while self.face_count > triangles:
            if 2 * self.face_count < len(self._work.faces):
                self._compact()
            if not self._run_pass(self.face_count - triangles, share, seams, forced):
                # Every edge is blocked. Look at all again, and if that gained little last time, allow folds.
                stuck = self.face_count > 0.99 * count_when_refreshed
                if stuck and (forced or not may_fold):
                    return False
                forced, count_when_refreshed = forced or stuck, self.face_count
                self._work.flags[:] |= CHANGED
        return True

    def _compact(self) -> None:
        if self.face_count < len(self._work.faces):
            self._work, self._bounds, slots = collapse_mesh.compact(self._work, self._bounds)
            self.descendants = slots[self.descendants]

    def _run_pass(self, excess: int, share: float, seams: SeamRules, forced: bool) -> bool:
        work, chunks = self._work, chunks_of(self._bounds)
        histograms = np.zeros((len(chunks), KEY_COUNT), np.int64)
        parallel_map(
            lambda i: score_edges(chunks[i].first_face, chunks[i].stop_face, work, self._least_area, histograms[i]),
            range(len(chunks)),
        )
        work.flags[:] &= 255 - CHANGED
        totals = histograms[:, :UNSCORED].sum(0).cumsum()
        if totals[-1] == 0:
            return False
        # Near the goal, try as many edges as are still needed, but not so few that the passes never end.
        wanted = min(share * totals[-1], max(0.6 * excess, 0.005 * totals[-1]))
        rules = Rules(int(np.searchsorted(totals, wanted)), self._least_area, seams, forced)

        def collapse(chunk: Chunk, corners: I32_1D, quota: int) -> int:
            return collapse_edges(chunk, work, rules, quota, corners, np.empty((2 * MAX_VALENCE, 5), np.int32))

        def collapse_its_share(chunk: Chunk, corners: I32_1D) -> tuple[int, Array]:
            quota = excess * len(corners) // totals[rules.threshold]
            if quota < 8:  # rounding in many chunks would overshoot the goal
                return 0, corners
            return collapse(chunk, corners, quota - 4), corners[corners >= 0]

        def collapse_inside(index: int) -> tuple[int, Array]:
            counts = histograms[index, : rules.threshold + 1]
            corners = np.empty(counts.sum(), np.int32)
            sort_edges(chunks[index], work, rules.threshold, counts.cumsum() - counts, corners)
            return collapse_its_share(chunks[index], corners)

        def cheapest_first(lists: Sequence[Array]) -> I32_1D:
            corners = np.concatenate(lists)
            return corners[np.argsort(work.keys[corners >> 2, corners & 3], kind="stable")]

        def collapse_between(span: tuple[int, int]) -> tuple[int, Array]:
            first, last = chunks[span[0]], chunks[span[1] - 1]
            joined = Chunk(first.first_vertex, last.stop_vertex, first.first_face, last.stop_face)
            return collapse_its_share(joined, cheapest_first(left[slice(*span)]))

        removed, left = zip(*parallel_map(collapse_inside, range(len(chunks))), strict=True)
        if len(chunks) >= _CHUNKS_WORTH_JOINING:
            more, left = zip(*parallel_map(collapse_between, ranges(len(chunks), len(chunks) // 8)), strict=True)
            removed += more
        whole = Chunk(0, len(work.vertices), 0, len(work.faces))
        self.face_count -= sum(removed) + collapse(whole, cheapest_first(left), excess - sum(removed))
        return True
