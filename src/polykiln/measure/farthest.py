"""The vertex of one surface that is farthest from another. Samples would miss it: it is the tip of some small spike."""

import math

import numpy as np

from polykiln.core.arrays import BOOL_1D
from polykiln.core.kernels import kernel
from polykiln.core.parallel import parallel_map
from polykiln.geometry.bvh import Bvh
from polykiln.geometry.closest import closest_point, new_stack
from polykiln.geometry.vectors import (
    add,
    length,
    load,
    load_face,
    nearest_on,
    scale,
    subtract,
)

_TASKS = 64


def farthest_vertex_distance(surface: Bvh, other: Bvh, at_least: float = 0.0) -> float:
    """Exact, where it exceeds `at_least`. The nearer that is to the answer, the less is searched."""
    roots = np.zeros(1, np.int32)
    while len(roots) < _TASKS and (inner := surface.links[roots, 7] == 0).any():
        children = surface.links[roots[inner], 3]
        roots = np.concatenate([roots[~inner], children, children + 1])
    done, found = np.zeros(len(surface.positions), np.bool_), [at_least]
    parallel_map(lambda root: found.append(_search(root, surface, other, done, max(found))), roots.tolist())
    # What a task knows when it starts is chance, and rounding to float32 hides the last bits that this could change.
    return float(np.float32(max(found)))


@kernel
def _search(root: int, surface: Bvh, other: Bvh, done: BOOL_1D, farthest: float) -> float:
    """The face that was last found nearest is still near, and rules out most boxes and vertices at little cost."""
    a, b, c = load_face(other.positions, other.faces, 0)
    stack, high_corners = new_stack(), surface.boxes[:, 4:]
    stack[0], waiting = root, 1
    while waiting > 0:
        waiting -= 1
        node = int(stack[waiting])
        low, high = load(surface.boxes, node), load(high_corners, node)
        center = scale(add(low, high), 0.5)
        if math.sqrt(nearest_on(center, a, b, c)[0]) + length(subtract(high, center)) <= farthest:
            continue
        first, count = surface.links[node, 3] + 0, surface.links[node, 7]
        if count == 0:
            stack[waiting], stack[waiting + 1] = first + 1, first
            waiting += 2
        for corner in range(3 * first, 3 * (first + count)):
            vertex = surface.faces[surface.order[corner // 3], corner % 3]
            if done[vertex]:
                continue
            point, done[vertex] = load(surface.positions, vertex), True
            known = math.sqrt(nearest_on(point, a, b, c)[0])
            if known > farthest:
                face, _, _, distance = closest_point(other, point, known)
                farthest = max(farthest, min(distance, known))
                if distance < math.inf:
                    a, b, c = load_face(other.positions, other.faces, face)
    return farthest
