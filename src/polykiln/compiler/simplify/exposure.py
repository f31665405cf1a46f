"""How much error matters at each vertex: little where nobody looks, and most on outlines."""

import math

import numpy as np

from polykiln.compiler.simplify.samples import R2_STEP
from polykiln.core.arrays import F32_1D, F32_2D, U8_1D, Array
from polykiln.core.kernels import kernel
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.normals import shading_normals
from polykiln.geometry.occluders import occluders
from polykiln.geometry.rays import RayScene, Tracer, is_blocked
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.vectors import add, add_scaled, load, normalize, scale

# Neighbours pool their rays, so few will do.
RAYS_PER_VERTEX = 6
POOLING_ROUNDS = 3
# Clear of float32 rounding in the working frame.
_LIFT = 2e-5
# The least importance, that of a surface which sees no sky. A room or an opened door may yet show it.
HIDDEN_IMPORTANCE = 0.1
# What outlines weigh in all, against the visible surface.
OUTLINE_SHARE = 0.7
# A needle's tip would otherwise take all of that share.
MAX_OUTLINE_IMPORTANCE = 30.0


def vertex_importance(mesh: Mesh, stops: U8_1D | None) -> F32_1D:
    """About 1 in the open. A vertex is on an outline more often the more it bulges and the more sky it sees.

    `stops` are the sides from which each face hides others, as in `geometry.occluders`.
    """
    scene = occluders(RayScene(mesh.positions, mesh.faces), stops, toward_viewer=True)
    normals = shading_normals(mesh, 180.0).values
    count = len(mesh.positions)
    rays = np.empty(count, np.float32)
    parallel_map(lambda span: _look_out(*span, scene.tracer(), mesh.positions, normals, rays), ranges(count, 2048))
    tails, heads = mesh.faces.reshape(-1).astype(np.intp), np.roll(mesh.faces, -1, 1).reshape(-1).astype(np.intp)
    valences = np.maximum(np.bincount(tails, minlength=count), 1)
    seen: Array = rays
    for _ in range(POOLING_ROUNDS):
        seen = (np.bincount(tails, seen[heads], count) + seen) / (valences + 1)

    edges, turns = mesh.positions[heads] - mesh.positions[tails], normals[heads] - normals[tails]
    curvatures = np.einsum("nc,nc->n", turns, edges) / (np.einsum("nc,nc->n", edges, edges) + 1e-20)
    outline = np.bincount(tails, np.maximum(curvatures, 0), count) / valences * seen**3
    areas = np.bincount(tails, np.repeat(face_areas(mesh.positions, mesh.faces), 3), count)
    outline *= (seen * areas).sum() / max((outline * areas).sum(), 1e-30)
    importance: Array = HIDDEN_IMPORTANCE + seen + OUTLINE_SHARE * np.minimum(outline, MAX_OUTLINE_IMPORTANCE)
    return importance.astype(np.float32)


@kernel
def _look_out(start: int, stop: int, tracer: Tracer, positions: F32_2D, normals: F32_2D, seen: F32_1D) -> None:
    for vertex in range(start, stop):
        normal, escaped = load(normals, vertex), 0
        for _ in range(2):  # a sheet may be seen from behind only
            origin = add_scaled(load(positions, vertex), normal, _LIFT)
            for ray in range(vertex * RAYS_PER_VERTEX, (vertex + 1) * RAYS_PER_VERTEX):
                height, turn = 2.0 * (ray * R2_STEP[0] % 1.0) - 1.0, 2.0 * math.pi * (ray * R2_STEP[1] % 1.0)
                radius = math.sqrt(1.0 - height * height)
                # A point of the unit sphere, added to the normal, is a cosine-weighted direction.
                direction = normalize(add(normal, (radius * math.cos(turn), radius * math.sin(turn), height)))
                escaped += not is_blocked(tracer, origin, direction, 0.0, math.inf)
            if escaped > 0:
                break
            normal = scale(normal, -1.0)
        seen[vertex] = escaped / RAYS_PER_VERTEX
