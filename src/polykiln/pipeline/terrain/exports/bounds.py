"""The whole map's mesh at the user's bound, or at one that is chosen for it."""

from dataclasses import dataclass

from polykiln.compiler.terrain.mesh.chunk import HeightMesh
from polykiln.compiler.terrain.mesh.estimating import bound_for, estimated_triangles, rounded_up
from polykiln.compiler.terrain.mesh.stage import Relief, TooManyTriangles, mesh_relief
from polykiln.core.errors import PolykilnError
from polykiln.core.progress import Progress
from polykiln.core.terrain import Grid

USUAL_TRIANGLES = 500_000
# Such a GLB takes 0.4 GB, and nearly 2 GB to make.
MOST_TRIANGLES = 10_000_000
# A map this small is no burden whole.
_FEW_TRIANGLES = 60_000
_MOST_TRIES = 3


@dataclass(frozen=True, eq=False)
class Meshed:
    mesh: HeightMesh
    bound: float
    error: float


def cells_of(grid: Grid) -> int:
    return (grid.rows - 1) * (grid.columns - 1)


def usual_triangles(grid: Grid) -> int:
    return min(USUAL_TRIANGLES, max(cells_of(grid) // 2, _FEW_TRIANGLES))


def refuse_if_too_fine(relief: Relief, bound: float) -> None:
    """Quickly, from an estimate. Meshing stops at the limit too."""
    if 2 * cells_of(relief.grid) > MOST_TRIANGLES and estimated_triangles(relief, bound) > MOST_TRIANGLES:
        raise _too_fine(relief, bound)


def meshed_within(relief: Relief, max_error: float | None, progress: Progress) -> Meshed:
    if max_error is not None:
        return _meshed(relief, max_error, progress)
    wanted = usual_triangles(relief.grid)
    meshed = _meshed(relief, bound_for(relief, wanted), progress)
    # The patches that the bound was chosen on may have missed where the map is roughest.
    for _ in range(_MOST_TRIES):
        excess = len(meshed.mesh.faces) / wanted
        if excess < 1.05:
            break
        meshed = _meshed(relief, rounded_up(meshed.bound * excess * 1.1), progress)
        if len(meshed.mesh.faces) > 0.97 * excess * wanted:  # what is left is the outlines of holes
            break
    return meshed


def _meshed(relief: Relief, bound: float, progress: Progress) -> Meshed:
    try:
        mesh, error = mesh_relief(relief, bound, most_triangles=MOST_TRIANGLES, progress=progress)
    except TooManyTriangles:
        raise _too_fine(relief, bound) from None
    return Meshed(mesh, bound, error)


def _too_fine(relief: Relief, bound: float) -> PolykilnError:
    enough = max(bound_for(relief, 0.8 * MOST_TRIANGLES), rounded_up(1.25 * bound + 1e-3))
    if estimated_triangles(relief, enough) > MOST_TRIANGLES:
        way_out = "The outlines of its holes alone take that many: fill them"
    else:
        way_out = f"Use --max-error {enough:g} or more"
    return PolykilnError(
        f"terrain.glb: an error of {bound:g} m would take over {MOST_TRIANGLES:,} triangles, which is the limit. "
        f"{way_out}, or export tiles."
    )
