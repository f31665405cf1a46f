"""The best closed manifold of so many triangles round one surface: wrap, reduce, measure, fit."""

import math

import numpy as np

from polykiln.compiler.proxy.outline_fit import error_of, fit_outline
from polykiln.compiler.proxy.pinches import without_pinches
from polykiln.compiler.simplify import simplify
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import bounds_of
from polykiln.geometry.voxels import distance_grid, wrap
from polykiln.measure.views import Likeness, Views

# A triangle of the result then spans about eight cells.
_CELLS_PER_ROOT_TRIANGLE = 4.0
# Along the diagonal. The most holds a grid to 1.7 million samples.
_FEWEST_CELLS, _MOST_CELLS = 48, 176
# In cells. A small ball keeps gaps open; a large one bridges them, and saves the triangles that they would take.
_FIRST_RADIUS, _SMALLER_RADII, _LARGER_RADII = 3.0, (1.6, 1.0), (6.0,)


def remesh(views: Views, triangles: int, to_beat: float) -> Mesh | None:
    """Positions and faces. None if no wrap stays closed at that count, or the first is worse than `to_beat`."""
    low, high = bounds_of(views.mesh.positions)
    cells = min(max(_CELLS_PER_ROOT_TRIANGLE * math.sqrt(triangles), _FEWEST_CELLS), _MOST_CELLS)
    grid = distance_grid(views.bvh, float(np.linalg.norm(high - low)) / cells, max(_LARGER_RADII))

    def attempt(radius: float) -> tuple[Mesh, Likeness] | None:
        positions, faces = wrap(grid, radius)
        mesh = without_pinches(simplify(Mesh(positions=positions, faces=faces), triangles=triangles))
        return None if mesh is None else (mesh, views.judge(mesh))

    best = attempt(_FIRST_RADIUS)
    if best and best[1].error > to_beat:
        return None
    for radii in (_SMALLER_RADII, _LARGER_RADII):
        for tried in filter(None, map(attempt, radii)):
            if best and error_of(tried[1]) >= error_of(best[1]):
                break
            best = tried
    return best and fit_outline(views, *best)[0]
