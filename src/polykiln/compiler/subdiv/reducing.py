"""Makes a cage for a source that has too many faces to be one.

It is laid out with a quarter of its faces, and then split once. That leaves only quads, with no two irregular vertices
on an edge, so a hundred plans serve the cage where thousands would be needed.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polykiln.compiler.simplify import Guide, simplify
from polykiln.compiler.subdiv.creases import creased_net, hard_edges
from polykiln.compiler.subdiv.edges import Net
from polykiln.compiler.subdiv.fitting import fitted
from polykiln.compiler.subdiv.pairing import quad_cage
from polykiln.compiler.subdiv.remeshing import remeshed
from polykiln.compiler.subdiv.surface import limit_mesh
from polykiln.core.mesh import Mesh, PolyMesh
from polykiln.core.parallel import parallel_map
from polykiln.geometry.parts import PartLocator
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.subdivision.topology import topology_of
from polykiln.geometry.subdivision.uniform import subdivide

# The remesher starts from a reduction with this many times its triangles.
_HEADROOM = 4
# A split makes four triangles of each in a quad, and six of one that is left alone.
_GROWTH = 4.3
_ATTEMPTS, _FEWEST_TRIANGLES, _LEAST_SHARE = 4, 12, 0.95
# Against a face with an irregular corner, what a regular one costs to draw, and what one with a plan of its own does.
_REGULAR_COST, _UNSHARED_COST = 0.1, 3.0


class _Way(NamedTuple):
    method: str
    is_split: bool = True
    has_creases: bool = True


def reduced_cage(
    source: Mesh, triangles: int, guide: Guide, locator: PartLocator, error_of: Callable[[Mesh], float]
) -> tuple[PolyMesh, str]:
    """With how it was made. Of several ways, it is the one with the least product of error and cost to draw."""
    hard, area = hard_edges(source), float(face_areas(source.positions, source.faces).sum(dtype=float))
    start = simplify(source, triangles=triangles, guide=guide)

    def net_of(way: _Way, count: int) -> Net | None:
        reduced = simplify(start, triangles=count * (_HEADROOM if way.method == "remeshed" else 1), guide=guide)
        net = creased_net(reduced, source, hard if way.has_creases else hard[:0], math.sqrt(2 * area / count))
        return remeshed(net, count) if way.method == "remeshed" else net

    def attempt(way: _Way) -> tuple[float, PolyMesh, str] | None:
        if not way.is_split:
            cage = quad_cage(creased_net(start, source, hard, math.sqrt(2 * area / triangles)))
        elif coarse := _to_split(lambda count: net_of(way, count), triangles):
            cage = subdivide(fitted(coarse, source, locator), 1)
        else:
            return None
        cage = fitted(cage, source, locator)
        return error_of(limit_mesh(cage, 1)) * (_cost(cage) if way.is_split else _UNSHARED_COST), cage, way.method

    ways = [_Way("remeshed"), _Way("reduced"), _Way("reduced", is_split=False)]
    if len(hard):  # those of a fine relief would take the faces that the shape needs
        ways.append(_Way("remeshed", has_creases=False))
    return min(filter(None, parallel_map(attempt, ways)), key=lambda each: each[0])[1:]


def _to_split(net_of: Callable[[int], Net | None], triangles: int) -> PolyMesh | None:
    """A cage that has nearly so many once it is split, and no more."""
    count, fitting = int(triangles / _GROWTH), []
    for _ in range(_ATTEMPTS):
        if count < _FEWEST_TRIANGLES or (net := net_of(count)) is None:
            break
        cage = quad_cage(net)
        if (share := 2 * len(cage.corners) / triangles) <= 1:
            fitting.append(cage)
        if _LEAST_SHARE <= share <= 1:
            break
        count = min(int(count * (1 + _LEAST_SHARE) / 2 / share), triangles // 2)
    return max(fitting, key=lambda cage: len(cage.corners), default=None)


def _cost(quads: PolyMesh) -> float:
    topology = topology_of(quads)
    is_irregular = np.bincount(quads.corners) != 4
    is_irregular[topology.edges[topology.edge_face_counts == 1]] = False
    if quads.creases:
        is_irregular[quads.creases.vertices] = True
    return _REGULAR_COST + float(is_irregular[quads.corners].reshape(-1, 4).any(axis=1).mean())
