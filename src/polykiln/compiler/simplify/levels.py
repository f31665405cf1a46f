"""Coarser levels that keep a mesh's UVs and materials, so that they all draw with the same textures."""

import functools
import math
from collections.abc import Callable, Sequence

from polykiln.compiler.simplify.descent import area_per_triangle, is_assembly, is_searchable, with_room_for_cards
from polykiln.compiler.simplify.fitting import KEEPING_UVS, fit
from polykiln.compiler.simplify.guide import Guide, Steering
from polykiln.compiler.simplify.keeping_uvs import color_cost
from polykiln.compiler.simplify.reduction import Reduction
from polykiln.compiler.simplify.samples import sample_surface
from polykiln.compiler.simplify.seams import SeamRules
from polykiln.compiler.simplify.transfer import Transfer
from polykiln.compiler.simplify.wedges import find_wedges
from polykiln.core.arrays import BOOL_1D, F32_2D, I32_1D, I32_2D
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map

# Where seams meet this near each other, in the level's typical edges, they may merge and drag their texels along.
# Otherwise every crumb of a chart would hold its triangles to the last level.
LONGEST_DRAG = 0.4


def reduce_keeping_uvs(
    mesh: Mesh, budgets: Sequence[int], guide: Guide | None = None, *, bounds_worst: bool = False
) -> tuple[Mesh | None, ...]:
    """A level for each of the falling `budgets`, or None where the seams or the locks hold it above that.

    Its normals are fitted to the mesh's at the same texels, so that one normal map lights both alike.
    """
    guide = guide or Guide(mesh)
    if bounds_worst:  # cards are then neither thinned nor grown
        levels = _reduce(mesh, guide.steering(mesh), budgets, bounds_worst=True)
        return tuple(level and guide.within_bounds(level()) for level in levels)
    if guide.cards(mesh) is None:
        levels = _reduce(mesh, guide.steering(mesh), budgets)
    else:
        levels = [_reduce(*with_room_for_cards(mesh, budget, guide), [budget])[0] for budget in budgets]
    return tuple(parallel_map(lambda level: level and guide.with_coverage(guide.within_bounds(level())), levels))


def _reduce(
    mesh: Mesh, steering: Steering, budgets: Sequence[int], *, bounds_worst: bool = False
) -> list[Callable[[], Mesh] | None]:
    """The collapses run in turn. What is left to do for each level can run side by side."""
    wedges = find_wedges(mesh, split_normals=True)
    reduction = Reduction(mesh, steering, wedges, least_area=float(bounds_worst))

    def finish(reduced: Mesh, locked: BOOL_1D, heirs: I32_1D, corners: I32_2D, values: F32_2D) -> Mesh:
        if len(reduced.faces) == len(mesh.faces):
            return mesh
        samples = sample_surface(mesh, per_face=2, by_area=8 * len(reduced.faces))
        surface = mesh if bounds_worst or (is_searchable(mesh) and not is_assembly(mesh, len(reduced.faces))) else None
        fitted = fit(reduced, locked, surface, samples, heirs[mesh.faces[samples.faces, 0]], KEEPING_UVS)
        transfer = Transfer(mesh, wedges, samples, fitted, corners, values)
        return transfer.dressed(transfer.normals_with_their_creases())

    def level(budget: int) -> Callable[[], Mesh] | None:
        area = area_per_triangle(mesh, budget)
        longest_drag = LONGEST_DRAG * math.sqrt(2 * area)
        seams = SeamRules(longest_drag**2, first_color=wedges.first_color, color_cost=color_cost(area))
        if not reduction.reduce(budget, share=0.1, may_fold=False, seams=seams) or reduction.face_count == 0:
            return None
        return functools.partial(
            finish, reduction.mesh(), reduction.locked(), reduction.descendants, *reduction.wedges()
        )

    return [level(budget) for budget in budgets]
