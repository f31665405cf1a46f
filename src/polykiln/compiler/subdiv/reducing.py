"""Makes a cage for a source that has too many faces to be one."""

import math
from collections.abc import Callable

from polykiln.compiler.simplify import Guide, simplify
from polykiln.compiler.subdiv.creases import creased_net, hard_edges
from polykiln.compiler.subdiv.fitting import fitted
from polykiln.compiler.subdiv.pairing import quad_cage
from polykiln.compiler.subdiv.remeshing import remeshed
from polykiln.compiler.subdiv.surface import limit_mesh
from polykiln.core.mesh import Mesh, PolyMesh
from polykiln.core.parallel import parallel_map
from polykiln.geometry.parts import PartLocator
from polykiln.geometry.sampling import face_areas

# The remesher starts from a reduction with this many times the cage's triangles.
_HEADROOM = 4
# Rows of squares draw several times faster, and ripple less. They are worth this many times the error.
_WORTH_OF_ROWS = 2.5


def reduced_cage(
    source: Mesh, triangles: int, guide: Guide, locator: PartLocator, error_of: Callable[[Mesh], float]
) -> tuple[PolyMesh, str]:
    """With how it was made. A heap of small parts or thin walls is better off "reduced" than "remeshed"."""
    hard = hard_edges(source)
    spacing = math.sqrt(2 * float(face_areas(source.positions, source.faces).sum(dtype=float)) / triangles)
    start = simplify(source, triangles=_HEADROOM * triangles, guide=guide)

    def attempt(method: str) -> tuple[float, PolyMesh, str] | None:
        if method == "remeshed":
            net = remeshed(creased_net(start, source, hard, spacing), triangles)
        else:
            net = creased_net(simplify(start, triangles=triangles, guide=guide), source, hard, spacing)
        if net is None:
            return None
        cage = fitted(quad_cage(net), source, locator)
        return error_of(limit_mesh(cage, 2)) / (_WORTH_OF_ROWS if method == "remeshed" else 1), cage, method

    return min(filter(None, parallel_map(attempt, ["remeshed", "reduced"])), key=lambda each: each[0])[1:]
